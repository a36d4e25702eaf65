/* Bit operations and prefetching that compile for the host and for the device. */
#ifndef ABUT_CORE_RUNTIME_BITS_H
#define ABUT_CORE_RUNTIME_BITS_H

#include <abut/detail/compiler.h>
#include <assert.h>
#include <stdint.h>
#include <string.h>

/* Returns the bits of a double. Non-negative doubles are ordered as their bits are, so an integer
 * atomic maximum finds the largest of them. */
ABUT_INLINE uint64_t abut_bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

ABUT_INLINE double abut_double_of(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Returns the position of the lowest set bit. `bits` must not be 0. */
ABUT_INLINE int abut_lowest_bit(uint32_t bits) {
  assert(bits);
#ifdef __CUDA_ARCH__
  return __ffs((int)bits) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

ABUT_INLINE int32_t abut_count_bits64(uint64_t bits) {
  return (int32_t)(abut_count_bits((uint32_t)bits) + abut_count_bits((uint32_t)(bits >> 32)));
}

/* Copies a word of `type` between two addresses that are aligned for it, and whose memory may hold
 * any type. nvcc would turn a memcpy into a copy of single bytes. */
#ifdef __CUDA_ARCH__
#define ABUT_COPY_WORD(type, to, from) (*(type *)(to) = *(const type *)(from))
#else
#define ABUT_COPY_WORD(type, to, from) memcpy(to, from, sizeof(type))
#endif

/* Returns the least power of two that is at least `value`. */
ABUT_INLINE uint64_t abut_power_of_two(uint64_t value) {
  if (value <= 1) return 1;
#ifdef __CUDA_ARCH__
  return UINT64_C(1) << (64 - __clzll((long long)(value - 1)));
#else
  return UINT64_C(1) << (64 - __builtin_clzll(value - 1));
#endif
}

/* Prefetches for the element that a loop will reach 24 iterations after `index`, if there is one.
 * The macro declares that element's index as `name`, for `address` to use. A GPU hides latency with
 * other threads instead. */
#ifdef __CUDA_ARCH__
#define ABUT_PREFETCH(name, index, count, address)
#else
#define ABUT_PREFETCH(name, index, count, address)                                                 \
  do {                                                                                             \
    const int64_t name = (index) + 24;                                                             \
    if ((name) < (count)) __builtin_prefetch(address);                                             \
  } while (0)
#endif

ABUT_INLINE int64_t abut_divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/* Hashes a number so that every bit of the input affects every bit of the output. The constants are
 * odd, with well-mixed bits. */
ABUT_INLINE uint64_t abut_mix64(uint64_t value) {
  value = (value ^ value >> 32) * UINT64_C(0x9E3779B97F4A7C15);
  value = (value ^ value >> 29) * UINT64_C(0xD6E8FEB86659FD93);
  return value ^ value >> 32;
}

/* Maps doubles to integers above 0 that are in the same order. The second function undoes it. */
ABUT_INLINE uint64_t abut_ordered_bits(double value) {
  const uint64_t bits = abut_bits_of(value), sign = UINT64_C(1) << 63;
  return bits & sign ? ~bits : bits | sign;
}
ABUT_INLINE double abut_ordered_value(uint64_t bits) {
  const uint64_t sign = UINT64_C(1) << 63;
  return abut_double_of(bits & sign ? bits ^ sign : ~bits);
}

#endif
