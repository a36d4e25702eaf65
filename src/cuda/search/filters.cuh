/* Applies the filters to a word's hits, from their copies in cell order. A query that a filter
 * cannot affect skips that one. */
#pragma once

#include "core/build/cell_list.h"
#include "core/runtime/bits.h"
#include "core/search/search_args.h"
#include "cuda/build/sort_filters.cuh"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <cstdint>
#include <cstring>

namespace abut {

/* Loads a small struct through the read-only cache, as one word. */
template <typename Word, typename T>
__device__ __forceinline__ T load_as(const T *from) {
  static_assert(sizeof(Word) == sizeof(T));
  const Word word = __ldg(reinterpret_cast<const Word *>(from));
  T value;
  memcpy(&value, &word, sizeof value);
  return value;
}

/* Returns those hits whose element of `values` passes a test. It takes two hits in each step, so
 * that their loads overlap; the last may be taken twice. */
template <typename Word, typename T, typename Test>
__device__ __forceinline__ uint32_t select_hits(const T *values, uint32_t hits, Test test) {
  uint32_t selected = 0;
  while (hits) {
    const uint32_t first = abut_highest_bit(hits), first_bit = 1U << first;
    const uint32_t second = hits == first_bit ? first : abut_highest_bit(hits ^ first_bit),
                   second_bit = 1U << second;
    const T a = load_as<Word>(values + first), b = load_as<Word>(values + second);
    hits &= ~(first_bit | second_bit);
    if (test(a)) selected |= first_bit;
    if (test(b)) selected |= second_bit;
  }
  return selected;
}

/* Returns a plane's bits for the 32 sorted indices from `first` on. `planes` has `Planes` for each
 * group. */
template <int Planes>
__device__ __forceinline__ uint32_t plane_from(const uint32_t *planes, uint32_t first,
                                               uint32_t index = 0) {
  const uint32_t *const plane = planes + (first / ABUT_PLANE_WIDTH * Planes + index);
  return __funnelshift_r(__ldg(plane), __ldg(plane + Planes), first);
}

/* Returns the hits that have any of these bits. */
__device__ __forceinline__ uint32_t having_any(const uint32_t *planes, uint32_t first,
                                               uint32_t hits, uint32_t bits) {
  uint32_t rest = hits;
#pragma unroll 1
  for (; bits && rest; bits &= bits - 1)
    rest &= ~plane_from<32>(planes, first, abut_lowest_bit(bits));
  return hits ^ rest;
}

/* Returns the candidates whose bodies have this hash. */
__device__ __forceinline__ uint32_t having_hash(const uint32_t *planes, uint32_t first,
                                                uint32_t hash) {
  constexpr int vectors = ABUT_BODY_PLANES / 4;
  const uint4 *const group =
      reinterpret_cast<const uint4 *>(planes) + first / ABUT_PLANE_WIDTH * vectors;
  uint32_t differs[2] = {};
#pragma unroll
  for (int v = 0; v < 2 * vectors; ++v) {
    const uint4 four = __ldg(group + v);
    const auto own = [&](int k) { return -(hash >> (v % vectors * 4 + k) & 1); };
    differs[v / vectors] |=
        (four.x ^ own(0)) | (four.y ^ own(1)) | (four.z ^ own(2)) | (four.w ^ own(3));
  }
  return ~__funnelshift_r(differs[0], differs[1], first);
}

/* This holds the filters of one query. */
class query_filters {
public:
  query_filters() = default;

  /* The query must be active. */
  __device__ query_filters(const abut_search_args &args, int32_t i)
      : body_(args.queries.bodies ? args.queries.bodies[i] : -1),
        span_(args.queries.exclusion_spans ? args.queries.exclusion_spans[i]
                                           : abut_exclusion_span{}),
        is_ghost_(abut_get_role(&args.queries, i) == ABUT_ROLE_GHOST) {
    const filter_bits bits = filter_bits_of(args.queries, i);
    const uint32_t used = args.grid.filters.masks ? args.grid.view.params->used_categories : 1;
    const uint32_t admitted = args.grid.filters.masks ? bits.masks & used : bits.masks != 0;
    categories_ = admitted ? bits.categories : 0;
    restricted_to_ = admitted == used ? 0 : admitted;
  }

  __device__ bool is_switched_off() const { return !categories_; }

  /* Removes the hits that a role, a mask or a body separates from the query. */
  __device__ uint32_t keep_passing(const abut_sorted_filters &sorted, uint32_t first,
                                   uint32_t hits) const {
    if (sorted.ghosts && is_ghost_) hits &= ~plane_from<1>(sorted.ghosts, first);
    if (sorted.masks) {
      hits = having_any(sorted.masks, first, hits, categories_);
      if (restricted_to_) hits = having_any(sorted.categories, first, hits, restricted_to_);
    }
    if (sorted.bodies && body_ >= 0)
      hits ^= select_hits<int64_t>(sorted.bodies + first,
                                   hits & having_hash(sorted.body_hashes, first, body_hash(body_)),
                                   [&](int64_t other) { return other == body_; });
    return hits;
  }

  /* Returns the hits that only the pair test can decide, for an exclusion or ABUT_GHOSTS_ONCE. */
  __device__ uint32_t undecided(const abut_search_args &args, uint32_t first, uint32_t hits) const {
    const abut_sorted_filters &sorted = args.grid.filters;
    const bool has_query_points = args.list_kind == ABUT_KIND_QUERIES;
    if ((args.ghosts_once && is_ghost_) || (has_query_points && args.queries.exclusion_offsets))
      return hits;
    uint32_t found =
        args.ghosts_once && sorted.ghosts ? hits & plane_from<1>(sorted.ghosts, first) : 0;
    if (sorted.spans && !has_query_points)
      found |= select_hits<uint32_t>(sorted.spans + first, hits, [&](abut_exclusion_span other) {
        return abut_may_be_listed(span_, other);
      });
    return found;
  }

private:
  uint32_t categories_ = 0;
  uint32_t restricted_to_ = 0; /* the categories that the mask admits, or 0 if it admits all */
  int64_t body_ = -1;
  abut_exclusion_span span_{};
  bool is_ghost_ = false;
};

} // namespace abut
