/* The inner loop of both search kernels: it applies the float32 prefilter to up to 32 consecutive
 * candidates, and returns a bit mask. abut/detail/prefilter.h derives the error bound. */
#pragma once

#include "core/build/cell_list.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/variant.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <cassert>
#include <cmath>
#include <cstdint>

namespace abut {

/* A candidate word is up to 32 consecutive sorted indices. Bit b of its masks stands for the index
 * `first + b`. So that two floats can be loaded at once, `first` is even unless `count` is 0. */
struct candidate_word {
  uint32_t first, count;
  uint32_t in_range; /* the bits that belong to the range from which the word was taken */
};

/* Removes the first word of a range, which may be empty, by advancing `begin`. A range that begins
 * at an odd index gives a word that begins one earlier, with bit 0 out of range. The funnel shift
 * sets the lowest `count` bits, and unlike << it is defined for a count of 32. */
__device__ __forceinline__ candidate_word pop_word(uint32_t &begin, uint32_t end) {
  assert(begin <= end);
  const uint32_t odd = begin < end ? begin & 1 : 0, first = begin - odd;
  const uint32_t count = min(end - first, uint32_t{warp_size});
  begin = first + count;
  return {first, count, __funnelshift_lc(all_lanes, 0, count) & ~odd};
}

struct prefilter_result {
  uint32_t mask; /* the candidates that are certainly within reach */
  bool certain;  /* No candidate is uncertain, so `mask` holds all the hits. */
};

/* This holds four consecutive elements of an array, from element 2 * `pair` on. `Pair` is float2 or
 * int2. The L1 cache limits the speed of a search, and serves a warp best in loads of two
 * values. */
template <typename Pair>
struct four_values {
  Pair low{}, high{};
  four_values() = default;
  __device__ four_values(const void *array, uint32_t pair)
      : low(__ldg(static_cast<const Pair *>(array) + pair)),
        high(__ldg(static_cast<const Pair *>(array) + pair + 1)) {}
  __device__ auto operator[](int k) const {
    return k == 0 ? low.x : k == 1 ? low.y : k == 2 ? high.x : high.y;
  }
};

/* From Hopper on, the minimum of three integers is one instruction. */
__device__ __forceinline__ uint32_t min3(uint32_t a, uint32_t b, uint32_t c) {
#if __CUDA_ARCH__ >= 900
  return __vimin3_u32(a, b, c);
#else
  return min(min(a, b), c);
#endif
}

/* Returns R to a candidate of this radius. With types, `cutoffs` is the query's row of the table,
 * and the prefilter has had abut_prefilter_take_cutoffs. */
template <reach_form Reach>
__device__ __forceinline__ float reach_to(const abut_prefilter &prefilter, const float *cutoffs,
                                          float radius) {
  if (Reach == reach_form::cutoff) return prefilter.min_reach;
  if (Reach == reach_form::types)
    radius = __ldg(cutoffs + __float_as_uint(radius) % ABUT_MAX_TYPES);
  return fmaxf(fmaf(radius, prefilter.weight, prefilter.add), prefilter.min_reach);
}

/* Prefilters a word without a branch on any candidate. With E the error bound, it computes
 * v = d*d - R*R + E for each. The candidate is inside if v < 0, outside if v > 2 E, and otherwise
 * uncertain. An infinite E makes every candidate uncertain.
 *
 * The sign bit of v is thus the candidate's bit of the mask. A funnel shift moves it in from below,
 * so the loop runs from the last candidate to the first. As unsigned integers, non-negative floats
 * keep their order and negative ones lie above them all. So no candidate is uncertain if the
 * unsigned minimum of all the v exceeds 2 E.
 *
 * The loop takes four candidates at a time, and so reads up to three beyond the word, which
 * ABUT_PADDING allows. Those can make a word uncertain, but never enter its mask. With
 * `AboveFloor`, a hit's particle index must also exceed `floor`: the sign bit of floor - index must
 * be set too. */
template <reach_form Reach, bool AboveFloor = false>
__device__ __forceinline__ prefilter_result prefilter_word(const abut_view &view,
                                                           const abut_prefilter &prefilter,
                                                           const float *cutoffs, float error_bound,
                                                           const candidate_word &word,
                                                           int32_t floor = 0) {
  static_assert(ABUT_PADDING >= 3);
  const uint32_t first_pair = word.first / 2;
  uint32_t mask = 0, min_bits = UINT32_MAX;
#pragma unroll 1
  for (uint32_t pair = first_pair + (word.count + 3) / 4 * 2; pair != first_pair;) {
    pair -= 2;
    const four_values<float2> x(view.x, pair), y(view.y, pair), z(view.z, pair);
    four_values<float2> radius;
    if (Reach == reach_form::types || (Reach == reach_form::radii && view.radius))
      radius = {view.radius, pair};
    uint32_t v_bits[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const float dx = x[k] - prefilter.shifted[0], dy = y[k] - prefilter.shifted[1],
                  dz = z[k] - prefilter.shifted[2];
      const float reach = reach_to<Reach>(prefilter, cutoffs, radius[k]);
      v_bits[k] = __float_as_uint(
          fmaf(dz, dz, fmaf(dy, dy, fmaf(dx, dx, fmaf(-reach, reach, error_bound)))));
    }
    min_bits = min3(min3(min_bits, v_bits[0], v_bits[1]), v_bits[2], v_bits[3]);
    if constexpr (AboveFloor) {
      const four_values<int2> index(view.order, pair);
#pragma unroll
      for (int k = 0; k < 4; ++k) v_bits[k] &= static_cast<uint32_t>(floor) - index[k];
    }
#pragma unroll
    for (int k = 3; k >= 0; --k) mask = __funnelshift_l(v_bits[k], mask, 1);
  }
  return {mask & word.in_range,
          min_bits > __float_as_uint(2 * error_bound) && error_bound < INFINITY};
}

/* Returns the mask of the word's candidates that are inside or uncertain. It serves the few words
 * that prefilter_word leaves uncertain. */
template <reach_form Reach>
__device__ __forceinline__ uint32_t not_outside(const abut_view &view,
                                                const abut_prefilter &prefilter,
                                                const float *cutoffs, const candidate_word &word) {
  uint32_t mask = 0;
#pragma unroll 1
  for (uint32_t bit = 0; bit < word.count; ++bit) {
    const uint32_t at = word.first + bit;
    const float dx = view.x[at] - prefilter.shifted[0], dy = view.y[at] - prefilter.shifted[1],
                dz = view.z[at] - prefilter.shifted[2];
    const float reach = reach_to<Reach>(
        prefilter, cutoffs, Reach != reach_form::cutoff && view.radius ? view.radius[at] : 0);
    mask |= uint32_t{!(dx * dx + dy * dy + dz * dz - reach * reach > prefilter.error_bound)} << bit;
  }
  return mask & word.in_range;
}

/* Returns those hits of `mask` whose particle index exceeds `floor`. */
__device__ __forceinline__ uint32_t keep_above(const abut_view &view, uint32_t first, uint32_t mask,
                                               int32_t floor) {
  for (uint32_t rest = mask; rest;) {
    const uint32_t bit = abut_highest_bit(rest);
    rest ^= 1U << bit;
    if (__ldg(view.order + (first + bit)) <= floor) mask ^= 1U << bit;
  }
  return mask;
}

} // namespace abut
