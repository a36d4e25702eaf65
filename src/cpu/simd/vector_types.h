/* The vector types, and the operations on them that are the same for every instruction set. Include
 * simd.h to get these together with the rest.
 *
 * A vector has LANES lanes of 32 bits. A mask is an integer with one bit for each lane. A
 * comparison of vectors gives all ones in the lanes where it holds, and zero in the others. */
#ifndef ABUT_CPU_SIMD_VECTOR_TYPES_H
#define ABUT_CPU_SIMD_VECTOR_TYPES_H

#include <abut/detail/compiler.h>
#include <stdint.h>
#include <string.h>

#if defined(ABUT_SIMD_AVX512)
enum { LANES = 16 };
#elif defined(ABUT_SIMD_AVX2)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vuint __attribute__((vector_size(4 * LANES)));

/* These have half as many lanes, of 64 bits. */
enum { WIDE_LANES = LANES / 2 };
typedef double vdouble __attribute__((vector_size(4 * LANES)));
typedef vdouble unaligned_vdouble __attribute__((aligned(8), may_alias));

ABUT_INLINE vdouble load_doubles(const double *from) { return *(const unaligned_vdouble *)from; }
ABUT_INLINE void store_doubles(double *to, vdouble values) { *(unaligned_vdouble *)to = values; }
ABUT_INLINE vdouble broadcast_double(double value) { return value - (vdouble){0}; }

#define UNROLLED _Pragma("GCC unroll 16")

/* These types may lie at any multiple of four bytes, and may alias other types. */
typedef vfloat unaligned_vfloat __attribute__((aligned(4), may_alias));
typedef vint unaligned_vint __attribute__((aligned(4), may_alias));

ABUT_INLINE vfloat load(const float *from) { return *(const unaligned_vfloat *)from; }
ABUT_INLINE vint load_ints(const int32_t *from) { return *(const unaligned_vint *)from; }
ABUT_INLINE void store(float *to, vfloat values) { *(unaligned_vfloat *)to = values; }
ABUT_INLINE void store_ints(int32_t *to, vint values) { *(unaligned_vint *)to = values; }
/* Subtracting a zero vector copies a scalar to every lane. Unlike adding, it keeps the sign of
 * -0. */
ABUT_INLINE vfloat broadcast(float value) { return value - (vfloat){0}; }
ABUT_INLINE vint broadcast_int(int32_t value) { return value - (vint){0}; }

ABUT_INLINE vint lane_numbers(void) {
  static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_ints(numbers);
}

/* Returns a vector whose lane k is lane k ^ flip of `values`. `flip` should be a constant. */
ABUT_INLINE vint flip_lanes(vint values, int flip) {
#ifdef __clang__
  vint flipped;
#pragma unroll
  for (int k = 0; k < LANES; ++k) flipped[k] = values[k ^ flip];
  return flipped;
#else
  return __builtin_shuffle(values, lane_numbers() ^ flip);
#endif
}

/* Returns a vector whose lane k is lane `lanes[k] % LANES` of `values`. */
ABUT_INLINE vint pick_lanes(vint values, vint lanes) {
#ifdef __clang__
  vint picked;
#pragma unroll
  for (int k = 0; k < LANES; ++k) picked[k] = values[lanes[k] & (LANES - 1)];
  return picked;
#else
  return __builtin_shuffle(values, lanes);
#endif
}

/* Returns the elements of an array of 32-bit values at LANES indices. */
ABUT_INLINE vint gather_ints(const void *array, const int32_t *indices) {
  typedef int32_t __attribute__((may_alias)) any_value;
  vint values = {0};
  UNROLLED for (int k = 0; k < LANES; ++k) values[k] = ((const any_value *)array)[indices[k]];
  return values;
}

/* Returns the mask of the first `count` lanes, or of all if `count` is larger. */
ABUT_INLINE uint32_t first_lanes(uint32_t count) {
  return (UINT32_C(1) << ABUT_MIN(count, (uint32_t)LANES)) - 1;
}

#endif
