/* The vector operations for AVX-512. portable.h says what each one does. */
#ifndef ABUT_CPU_SIMD_AVX512_H
#define ABUT_CPU_SIMD_AVX512_H

#include "cpu/simd/vector_types.h"
#include <abut/detail/compiler.h>
#include <immintrin.h>
#include <stdint.h>

ABUT_INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return _mm512_fmadd_ps(a, b, c); }
ABUT_INLINE vfloat vmaxf(vfloat a, vfloat b) { return _mm512_max_ps(a, b); }
ABUT_INLINE vint vmini(vint a, vint b) { return (vint)_mm512_min_epi32((__m512i)a, (__m512i)b); }
ABUT_INLINE vint vmaxi(vint a, vint b) { return (vint)_mm512_max_epi32((__m512i)a, (__m512i)b); }
ABUT_INLINE uint32_t sign_mask(vint a) { return _mm512_movepi32_mask((__m512i)a); }
ABUT_INLINE uint32_t count_lanes(uint32_t mask) { return (uint32_t)__builtin_popcount(mask); }
ABUT_INLINE vdouble vmaxd(vdouble a, vdouble b) { return _mm512_max_pd(a, b); }
ABUT_INLINE uint32_t at_most(vdouble a, vdouble b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }

/* This compresses in a register and then stores, because compressing straight to memory is very
 * slow on Zen 4. */
ABUT_INLINE void compress(void *to, vint values, uint32_t mask) {
  const __m512i all = (__m512i)values;
  _mm512_storeu_si512(to, _mm512_mask_compress_epi32(all, (__mmask16)mask, all));
}

ABUT_INLINE void store_first(int32_t *to, vint values, uint32_t count) {
  _mm512_mask_storeu_epi32(to, (__mmask16)first_lanes(count), (__m512i)values);
}

ABUT_INLINE void stream(int32_t *to, vint values) {
  _mm512_stream_si512((void *)to, (__m512i)values);
}
ABUT_INLINE void end_streams(void) { _mm_sfence(); }

ABUT_INLINE vint load_first(const int32_t *from, uint32_t count, int32_t rest) {
  return (vint)_mm512_mask_loadu_epi32(_mm512_set1_epi32(rest), (__mmask16)first_lanes(count),
                                       from);
}

/* Each mask selects the lanes whose numbers have `bit` set. */
ABUT_INLINE vint vmin_or_max(vint a, vint b, int bit) {
  const __mmask16 max_lanes = bit == 1 ? 0xAAAA : bit == 2 ? 0xCCCC : bit == 4 ? 0xF0F0 : 0xFF00;
  return (vint)_mm512_mask_max_epi32((__m512i)vmini(a, b), max_lanes, (__m512i)a, (__m512i)b);
}

ABUT_INLINE uint32_t both_less(vint a, vint b, vuint c, vuint d) {
  return _mm512_mask_cmplt_epi32_mask(_mm512_cmplt_epu32_mask((__m512i)c, (__m512i)d), (__m512i)a,
                                      (__m512i)b);
}

ABUT_INLINE vint sum_of_byte_squares(vuint bytes) {
  const __m512i sizes = _mm512_abs_epi8((__m512i)bytes);
  return (vint)_mm512_madd_epi16(_mm512_maddubs_epi16(sizes, sizes), _mm512_set1_epi16(1));
}

/* Whole records are loaded and then transposed, which is faster than four gathers. */
ABUT_INLINE void load_columns(vuint columns[4], const void *records, const int32_t *indices) {
  const __m128i *from = records;
  __m512i rows[4];
  UNROLLED for (int k = 0; k < 4; ++k) {
    rows[k] = _mm512_castsi128_si512(from[indices[k]]);
    rows[k] = _mm512_inserti32x4(rows[k], from[indices[k + 4]], 1);
    rows[k] = _mm512_inserti32x4(rows[k], from[indices[k + 8]], 2);
    rows[k] = _mm512_inserti32x4(rows[k], from[indices[k + 12]], 3);
  }
  UNROLLED for (int k = 0; k < 4; k += 2) {
    const __m512i first =
        k ? _mm512_unpackhi_epi32(rows[0], rows[1]) : _mm512_unpacklo_epi32(rows[0], rows[1]);
    const __m512i second =
        k ? _mm512_unpackhi_epi32(rows[2], rows[3]) : _mm512_unpacklo_epi32(rows[2], rows[3]);
    columns[k] = (vuint)_mm512_unpacklo_epi64(first, second);
    columns[k + 1] = (vuint)_mm512_unpackhi_epi64(first, second);
  }
}

#endif
