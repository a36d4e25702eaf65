/* The vector operations for any processor, on 128-bit vectors and without intrinsics. The comments
 * here also describe the versions in avx2.h and avx512.h. */
#ifndef ABUT_CPU_SIMD_PORTABLE_H
#define ABUT_CPU_SIMD_PORTABLE_H

#include "cpu/simd/vector_types.h"
#include <abut/detail/compiler.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Returns `a` in the lanes where `condition` is all ones, and `b` where it is zero. */
ABUT_INLINE vint choose(vint condition, vint a, vint b) {
  return (condition & a) | (~condition & b);
}

/* multiply_add may or may not round the product before it adds. */
ABUT_INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return a * b + c; }
ABUT_INLINE vfloat vmaxf(vfloat a, vfloat b) { return (vfloat)choose(a > b, (vint)a, (vint)b); }
ABUT_INLINE vint vmini(vint a, vint b) { return choose(a < b, a, b); }
ABUT_INLINE vint vmaxi(vint a, vint b) { return choose(a > b, a, b); }
ABUT_INLINE vdouble vmaxd(vdouble a, vdouble b) {
  return (vdouble)choose((vint)(a > b), (vint)a, (vint)b);
}

/* Returns the mask of the wide lanes in which a <= b. */
ABUT_INLINE uint32_t at_most(vdouble a, vdouble b) {
  return (uint32_t)((a[0] <= b[0]) | (a[1] <= b[1]) << 1);
}

/* Returns the mask of the lanes whose sign bit is set. Each lane is reduced to its own bit of the
 * mask, and the lanes are then ORed together. */
ABUT_INLINE uint32_t sign_mask(vint a) {
  const vint bits = a >> 31 & (vint){1, 2, 4, 8};
  uint64_t halves[2];
  memcpy(halves, &bits, sizeof halves);
  const uint64_t both = halves[0] | halves[1];
  return (uint32_t)(both | both >> 32);
}

/* Returns the number of bits set in a mask. The constant is a table: its hexadecimal digit n, from
 * the right, is the answer for mask n. */
ABUT_INLINE uint32_t count_lanes(uint32_t mask) {
  return UINT64_C(0x4332322132212110) >> 4 * mask & 0xF;
}

/* Stores the lanes that `mask` selects, side by side. It may overwrite a whole vector. */
ABUT_INLINE void compress(void *first, vint values, uint32_t mask) {
  int32_t *to = first;
  for (int k = 0; k < LANES; ++k) {
    const int32_t value = values[k];
    memcpy(to, &value, sizeof value);
    to += mask >> k & 1;
  }
}

/* Stores the first `count` lanes, or all if `count` is larger, and touches nothing beyond them. */
ABUT_INLINE void store_first(int32_t *to, vint values, uint32_t count) {
  if (count >= LANES)
    store_ints(to, values);
  else
    for (uint32_t k = 0; k < count; ++k) to[k] = values[k];
}

/* `stream` stores to an aligned address, and may bypass the caches. Other threads are sure to see
 * the values only after end_streams. */
ABUT_INLINE void stream(int32_t *to, vint values) { store_ints(to, values); }
ABUT_INLINE void end_streams(void) {}

/* Loads the first `count` lanes, and fills any others with `rest`. */
ABUT_INLINE vint load_first(const int32_t *from, uint32_t count, int32_t rest) {
  return (vint){count > 0 ? from[0] : rest, count > 1 ? from[1] : rest, count > 2 ? from[2] : rest,
                count > 3 ? from[3] : rest};
}

/* Returns the maximum in the lanes whose numbers have `bit` set, and the minimum in the others. */
ABUT_INLINE vint vmin_or_max(vint a, vint b, int bit) {
  return choose((a < b) ^ ((lane_numbers() & bit) != 0), a, b);
}

/* Returns the mask of the lanes in which a < b and c < d. c and d must differ by less than 2^31. */
ABUT_INLINE uint32_t both_less(vint a, vint b, vuint c, vuint d) {
  return sign_mask((a < b) & (vint)(c - d));
}

/* Returns the sum of the squares of each lane's four signed bytes. A byte of -128 may make the sum
 * too small. */
ABUT_INLINE vint sum_of_byte_squares(vuint bytes) {
  typedef int16_t signed_halves __attribute__((vector_size(sizeof(vint))));
  typedef uint16_t halves __attribute__((vector_size(sizeof(vint))));
  const signed_halves odd = (signed_halves)bytes >> 8;
  const signed_halves even = (signed_halves)((halves)bytes << 8) >> 8;
  const vuint sums = (vuint)((halves)(odd * odd) + (halves)(even * even));
  return (vint)((sums & 0xFFFF) + (sums >> 16));
}

/* Loads a record of four 32-bit values for each lane, from `records` at that lane's index. Value k
 * goes to columns[k]. */
ABUT_INLINE void load_columns(vuint columns[4], const void *records, const int32_t *indices) {
  vuint rows[LANES];
  for (int lane = 0; lane < LANES; ++lane)
    rows[lane] = (vuint)load_ints((const int32_t *)records + (size_t)4 * (uint32_t)indices[lane]);
  for (int k = 0; k < 4; ++k) columns[k] = (vuint){rows[0][k], rows[1][k], rows[2][k], rows[3][k]};
}

#endif
