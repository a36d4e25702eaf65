/* Relaxed atomic operations that compile for the host and for the device. */
#ifndef ABUT_CORE_RUNTIME_ATOMICS_H
#define ABUT_CORE_RUNTIME_ATOMICS_H

#include "core/runtime/bits.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* The linter cannot see that the built-ins write. NOLINTBEGIN(readability-non-const-parameter) */

ABUT_INLINE uint64_t abut_atomic_load(const uint64_t *word) {
#ifdef __CUDA_ARCH__
  return *(const volatile uint64_t *)word;
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

ABUT_INLINE bool abut_flag_is_set(const volatile int32_t *flag) {
#ifdef __CUDA_ARCH__
  return *flag;
#else
  return __atomic_load_n(flag, __ATOMIC_RELAXED);
#endif
}

/* Both additions return the previous value. */
ABUT_INLINE uint64_t abut_atomic_add(uint64_t *word, uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd((unsigned long long *)word, (unsigned long long)value);
#else
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
#endif
}

ABUT_INLINE int32_t abut_atomic_add32(int32_t *word, int32_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(word, value);
#else
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
#endif
}

ABUT_INLINE void abut_atomic_max(uint64_t *word, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicMax((unsigned long long *)word, (unsigned long long)value);
#else
  uint64_t seen = abut_atomic_load(word);
  while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

/* Raises a word that holds the abut_ordered_bits of a maximum. Most values leave it as it is. */
ABUT_INLINE void abut_raise_maximum(uint64_t *bound, double value) {
  const uint64_t bits = abut_ordered_bits(value);
  if (bits > abut_atomic_load(bound)) abut_atomic_max(bound, bits);
}

/* Sets a flag that many threads may set at once. */
ABUT_INLINE void abut_raise_flag(uint32_t *flag) {
#ifdef __CUDA_ARCH__
  if (!*(volatile uint32_t *)flag) atomicOr(flag, 1);
#else
  if (!__atomic_load_n(flag, __ATOMIC_RELAXED)) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

/* Stores `value`, and returns the word's previous value. */
ABUT_INLINE uint32_t abut_atomic_exchange(uint32_t *word, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicExch(word, value);
#else
  return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
#endif
}

/* Stores `value` if the word holds `expected`, and returns the word's previous value. The host
 * reads first, since a failed exchange would still take the cache line from other threads. */
ABUT_INLINE uint32_t abut_atomic_cas(uint32_t *word, uint32_t expected, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(word, expected, value);
#else
  const uint32_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  if (seen != expected) return seen;
  __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

/* NOLINTEND(readability-non-const-parameter) */

#endif
