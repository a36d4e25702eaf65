/* The vector operations for AVX2 with FMA. portable.h says what each one does. */
#ifndef ABUT_CPU_SIMD_AVX2_H
#define ABUT_CPU_SIMD_AVX2_H

#include "cpu/simd/vector_types.h"
#include <abut/detail/compiler.h>
#include <immintrin.h>
#include <stdint.h>

ABUT_INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return _mm256_fmadd_ps(a, b, c); }
ABUT_INLINE vfloat vmaxf(vfloat a, vfloat b) { return _mm256_max_ps(a, b); }
ABUT_INLINE vint vmini(vint a, vint b) { return (vint)_mm256_min_epi32((__m256i)a, (__m256i)b); }
ABUT_INLINE vint vmaxi(vint a, vint b) { return (vint)_mm256_max_epi32((__m256i)a, (__m256i)b); }
ABUT_INLINE uint32_t sign_mask(vint a) { return (uint32_t)_mm256_movemask_ps((__m256)a); }
ABUT_INLINE uint32_t count_lanes(uint32_t mask) { return (uint32_t)__builtin_popcount(mask); }
ABUT_INLINE vdouble vmaxd(vdouble a, vdouble b) { return _mm256_max_pd(a, b); }
ABUT_INLINE uint32_t at_most(vdouble a, vdouble b) {
  return (uint32_t)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
}

/* AVX2 has no compress instruction, so set_lanes holds a permutation for each 8-bit mask: the
 * numbers of its set lanes, one to a byte. Lane k goes in the byte numbered by how many lower lanes
 * are set, and lane 0 needs no term because its number is 0.
 *
 * SET_BELOW counts those lanes in a constant expression. The multiplication and the AND put each
 * bit in a hexadecimal digit of its own, and the remainder modulo 15 is the sum of the digits. */
#define SET_BELOW(mask, k)                                                                         \
  ((((mask) & ((1U << (k)) - 1)) * 0x200040008001ULL & 0x111111111111111ULL) % 15)
#define LANE(mask, k) (((mask) >> (k)&1ULL) * (k) << 8 * (SET_BELOW(mask, k)))
#define LANES_OF(mask)                                                                             \
  (LANE(mask, 1) | LANE(mask, 2) | LANE(mask, 3) | LANE(mask, 4) | LANE(mask, 5) | LANE(mask, 6) | \
   LANE(mask, 7))
#define FOUR(mask) LANES_OF(mask), LANES_OF((mask) + 1), LANES_OF((mask) + 2), LANES_OF((mask) + 3)
#define SIXTEEN(mask) FOUR(mask), FOUR((mask) + 4), FOUR((mask) + 8), FOUR((mask) + 12)
#define SIXTY_FOUR(mask)                                                                           \
  SIXTEEN(mask), SIXTEEN((mask) + 16), SIXTEEN((mask) + 32), SIXTEEN((mask) + 48)
static const uint64_t set_lanes[256] = {SIXTY_FOUR(0U), SIXTY_FOUR(64U), SIXTY_FOUR(128U),
                                        SIXTY_FOUR(192U)};

ABUT_INLINE void compress(void *to, vint values, uint32_t mask) {
  const __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&set_lanes[mask]));
  store_ints(to, (vint)_mm256_permutevar8x32_epi32((__m256i)values, lanes));
}

/* A masked store is very slow on AMD's processors, so this uses plain ones. Four to seven lanes
 * take two half vectors that overlap. One to three lanes take three scalar stores, ordered so that
 * a later store overwrites any that was not wanted. */
ABUT_INLINE void store_first(int32_t *to, vint values, uint32_t count) {
  if (count >= LANES) {
    store_ints(to, values);
  } else if (count >= LANES / 2) {
    const vint last = lane_numbers() + (int32_t)(count - LANES / 2);
    const __m256i upper = _mm256_permutevar8x32_epi32((__m256i)values, (__m256i)last);
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128((__m256i)values));
    _mm_storeu_si128((void *)(to + count - LANES / 2), _mm256_castsi256_si128(upper));
  } else if (count) {
    to[count - 1] = values[2];
    to[count > 1] = values[1];
    to[0] = values[0];
  }
}

ABUT_INLINE void stream(int32_t *to, vint values) {
  _mm256_stream_si256((void *)to, (__m256i)values);
}
ABUT_INLINE void end_streams(void) { _mm_sfence(); }

ABUT_INLINE vint load_first(const int32_t *from, uint32_t count, int32_t rest) {
  const vint wanted = lane_numbers() < (int32_t)count;
  return (vint)_mm256_maskload_epi32(from, (__m256i)wanted) | (rest & ~wanted);
}

/* Each blend mask selects the lanes whose numbers have `bit` set. */
ABUT_INLINE vint vmin_or_max(vint a, vint b, int bit) {
  const __m256i low = (__m256i)vmini(a, b), high = (__m256i)vmaxi(a, b);
  if (bit == 1) return (vint)_mm256_blend_epi32(low, high, 0xAA);
  if (bit == 2) return (vint)_mm256_blend_epi32(low, high, 0xCC);
  return (vint)_mm256_blend_epi32(low, high, 0xF0);
}

ABUT_INLINE uint32_t both_less(vint a, vint b, vuint c, vuint d) {
  return sign_mask((a < b) & (vint)(c - d));
}

ABUT_INLINE vint sum_of_byte_squares(vuint bytes) {
  const __m256i sizes = _mm256_abs_epi8((__m256i)bytes);
  return (vint)_mm256_madd_epi16(_mm256_maddubs_epi16(sizes, sizes), _mm256_set1_epi16(1));
}

/* Whole records are loaded and then transposed, which is faster than four gathers. */
ABUT_INLINE void load_columns(vuint columns[4], const void *records, const int32_t *indices) {
  const __m128i *from = records;
  __m256i rows[4];
  UNROLLED for (int k = 0; k < 4; ++k) {
    rows[k] = _mm256_set_m128i(from[indices[k + 4]], from[indices[k]]);
  }
  UNROLLED for (int k = 0; k < 4; k += 2) {
    const __m256i first =
        k ? _mm256_unpackhi_epi32(rows[0], rows[1]) : _mm256_unpacklo_epi32(rows[0], rows[1]);
    const __m256i second =
        k ? _mm256_unpackhi_epi32(rows[2], rows[3]) : _mm256_unpacklo_epi32(rows[2], rows[3]);
    columns[k] = (vuint)_mm256_unpacklo_epi64(first, second);
    columns[k + 1] = (vuint)_mm256_unpackhi_epi64(first, second);
  }
}

#endif
