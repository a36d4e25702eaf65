/* Applies the filters to a word's hits, from their copies in cell order. Each filter has a short
 * loop of its own, and a query that a filter cannot affect skips that one. */
#pragma once

#include "core/build/cell_list.h"
#include "core/build/filter_kernels.h"
#include "core/search/search_args.h"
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

/* This holds the filters of one query. */
class query_filters {
public:
  query_filters() = default;

  /* The query must be active. */
  __device__ query_filters(const abut_search_args &args, int32_t i)
      : bits_(abut_filter_bits_of(&args.queries, i)),
        body_(args.queries.bodies ? args.queries.bodies[i] : -1),
        span_(args.queries.exclusion_spans ? args.queries.exclusion_spans[i]
                                           : abut_exclusion_span{}),
        is_ghost_(abut_get_role(&args.queries, i) == ABUT_ROLE_GHOST) {}

  __device__ bool is_switched_off() const { return !bits_.categories || !bits_.masks; }

  /* Removes the hits that a role, a mask or a body separates from the query. */
  __device__ uint32_t keep_passing(const abut_sorted_filters &sorted, uint32_t first,
                                   uint32_t hits) const {
    if (sorted.roles && is_ghost_) hits ^= ghosts_among(sorted, first, hits);
    if (sorted.bits)
      hits = select_hits<uint2>(sorted.bits + first, hits, [&](abut_filter_bits other) {
        return (bits_.categories & other.masks) && (other.categories & bits_.masks);
      });
    if (sorted.bodies && body_ >= 0)
      hits = select_hits<int64_t>(sorted.bodies + first, hits,
                                  [&](int64_t other) { return other != body_; });
    return hits;
  }

  /* Returns the hits that only the pair test can decide, for an exclusion or ABUT_GHOSTS_ONCE. */
  __device__ uint32_t undecided(const abut_search_args &args, uint32_t first, uint32_t hits) const {
    const abut_sorted_filters &sorted = args.grid.filters;
    const bool has_query_points = args.list_kind == ABUT_KIND_QUERIES;
    if ((args.ghosts_once && is_ghost_) || (has_query_points && args.queries.exclusion_offsets))
      return hits;
    uint32_t found = args.ghosts_once && sorted.roles ? ghosts_among(sorted, first, hits) : 0;
    if (sorted.spans && !has_query_points)
      found |= select_hits<uint32_t>(sorted.spans + first, hits, [&](abut_exclusion_span other) {
        return abut_may_be_listed(span_, other);
      });
    return found;
  }

private:
  __device__ static uint32_t ghosts_among(const abut_sorted_filters &sorted, uint32_t first,
                                          uint32_t hits) {
    return select_hits<uint8_t>(sorted.roles + first, hits,
                                [](uint8_t role) { return role == ABUT_ROLE_GHOST; });
  }

  abut_filter_bits bits_{};
  int64_t body_ = -1;
  abut_exclusion_span span_{};
  bool is_ghost_ = false;
};

} // namespace abut
