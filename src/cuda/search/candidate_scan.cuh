/* A query of the fast traversal, and how it scans one range of candidates: it prefilters them a
 * word at a time, applies the pair test where that is needed, and hands the hits to its pair
 * buffer. stencil.cuh and coarser_levels.cuh choose the ranges.
 *
 * The scan takes votes across the warp, so all the lanes must call it together. A lane with nothing
 * to search passes an empty range. */
#pragma once

#include "core/build/type_table.h"
#include "core/search/pair_test.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/filters.cuh"
#include "cuda/search/prefilter.cuh"
#include "cuda/search/variant.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <cstdint>

namespace abut {

/* These are the particles of some consecutive buckets of a level. Buckets that would lie beyond the
 * level's end wrap round to its start, and are scanned afterwards. */
struct particle_range {
  uint32_t begin, end;      /* sorted indices, as far as the level's end */
  uint32_t wrapped_buckets; /* the number of buckets that remain at the level's start */
};

constexpr uint32_t no_index = UINT32_MAX;

/* Applies the pair test to each candidate in `mask`. If `inside`, the prefilter has already shown
 * that they are all within reach. The function is kept out of line, so that its float64 arithmetic
 * costs the scan's loop no registers. */
template <bool Periodic, bool HasRadiiOrFilters>
__device__ __noinline__ abut_hit_masks test_hits(const abut_search_args *args,
                                                 abut_query_image query_image, bool inside,
                                                 uint32_t first, uint32_t mask) {
  abut_hit_masks hits = {mask, 0};
  for (uint32_t rest = mask; rest;) {
    const uint32_t bit = abut_highest_bit(rest);
    const int32_t j = __ldg(args->grid.view.order + (first + bit));
    const int row_mask = abut_test_pair(args, args->grid.box, {Periodic, HasRadiiOrFilters},
                                        &query_image, j, inside);
    rest ^= 1U << bit;
    if (!(row_mask & ABUT_ROW_I)) hits.row_i ^= 1U << bit;
    if (HasRadiiOrFilters && row_mask & ABUT_ROW_J) hits.row_j |= 1U << bit;
  }
  return hits;
}

/* This is the state of one thread's query. */
template <typename Buffer, typename Variant>
class fast_query {
public:
  using buffer_type = Buffer;
  static constexpr bool periodic = Variant::periodic;

  const abut_search_args &args;
  Buffer &buffer;
  const abut_grid_params &params;
  uint32_t sorted_index = no_index; /* A query point has none. */
  float radius = 0;                 /* in float32; 0 without radii */
  abut_query_image query_image{};
  abut_prefilter prefilter{};
  query_filters filters;

  __device__ fast_query(const abut_search_args &search, Buffer &pairs)
      : args(search), buffer(pairs), params(*search.grid.view.params) {}

  __device__ bool is_query_point() const {
    return Variant::has_extras && !Buffer::half_list_only && args.list_kind == ABUT_KIND_QUERIES;
  }

  /* Follows each change to the prefilter's reach. */
  __device__ void use_types() {
    if (Variant::reach != reach_form::types) return;
    abut_prefilter_take_cutoffs(&prefilter, &args);
    cutoffs_ =
        abut_cutoffs32(&args.rule, static_cast<int32_t>(__float_as_uint(radius) % ABUT_MAX_TYPES));
  }

  __device__ bool is_half() const {
    return Buffer::half_list_only || args.list_kind == ABUT_KIND_HALF;
  }

  __device__ void enter_level(const abut_level &level) {
    first_bucket_ = level.first;
    key_mask_ = level.mask;
  }

  /* Puts the query in the primary image, and sets the error bound. With `crosses_face`, the bound
   * is the wider one that also holds after move_to_image. */
  __device__ void reset_image(bool crosses_face) {
    abut_prefilter_set_primary(&prefilter);
    if (periodic && crosses_face)
      prefilter.error_bound = abut_shifted_error_bound(&prefilter, params.box32_size);
    prefilter.error_bound = abut_error_bound_or_infinity(&prefilter);
    ABUT_EACH_AXIS(k) query_image.image[k] = 0;
  }

  /* Moves the query to face the image that the caller has stored in `query_image`. */
  __device__ void move_to_image() {
    abut_prefilter_shift(&prefilter, params.box32, query_image.image);
  }

  /* Returns the particles of `cells` consecutive cells of the current level, from the cell with
   * this key on. With no radii there is only one level, whose first bucket is 0. */
  __device__ particle_range look_up(uint32_t key, uint32_t cells) const {
    const uint32_t *const starts = args.grid.view.starts + (Variant::has_radii ? first_bucket_ : 0);
    const uint32_t first = key & key_mask_, end = min(first + cells, key_mask_ + 1);
    return {__ldg(starts + first), __ldg(starts + end), first + cells - end};
  }

  __device__ void add_hits(uint32_t mask, uint32_t first) {
    buffer.add(mask, first, query_image.image);
  }

  /* Scans a range, but for the sorted index `self`. It passes the hits of the range's first word to
   * `on_first_word`, for the count cache. */
  template <typename OnFirstWord>
  __device__ void search(particle_range range, uint32_t self, OnFirstWord on_first_word) {
    bool is_first_word = true;
    do {
      const candidate_word word = pop_word(range.begin, range.end);
      const uint32_t mask = test(word, self);
      buffer.note_distance_tests(word.count);
      if (is_first_word) on_first_word(mask);
      is_first_word = false;
      add_hits(mask, word.first);
    } while (advance(range));
  }

  __device__ void search(particle_range range) {
    search(range, no_index, [](uint32_t) {});
  }

private:
  /* In a half list by index, the prefilter drops the lower indices at once, unless they may be
   * reverse pairs. */
  __device__ prefilter_result run_prefilter(const candidate_word &word) const {
    const abut_view &view = args.grid.view;
    if (Buffer::half_list_only || args.list_kind != ABUT_KIND_HALF_BY_INDEX || adds_reverse())
      return prefilter_word<Variant::reach>(view, prefilter, cutoffs_, prefilter.error_bound, word);
    const int32_t floor =
        periodic ? abut_index_floor(query_image.i, query_image.image) : query_image.i;
    return prefilter_word<Variant::reach, true>(view, prefilter, cutoffs_, prefilter.error_bound,
                                                word, floor);
  }

  __device__ bool adds_reverse() const {
    return Variant::has_radii && !Buffer::half_list_only && query_image.adds_reverse;
  }

  /* Returns the mask of the word's candidates that belong in the query's row, and adds any reverse
   * pairs to the buffer. */
  __device__ uint32_t test(const candidate_word &word, uint32_t self) {
    const uint32_t first = word.first;
    auto [mask, certain] = run_prefilter(word);
    /* The funnel shift gives the query's own bit, or 0 if `self` is not in the word. With
     * ABUT_KIND_HALF, no range in the primary image includes the query. */
    const uint32_t not_self =
        Buffer::half_list_only ? all_lanes : ~__funnelshift_lc(0, 1, self - first);
    mask &= not_self;
    uint32_t undecided = 0;
    if (Variant::has_extras && args.has_filters) {
      mask = filters.keep_passing(args.grid.filters, first, mask);
      undecided = filters.undecided(args, first, mask);
    }
    if (adds_reverse()) {
      /* A coarser particle has the larger radius. So with a gather reach each hit is a reverse
       * pair, and the query's own reach, which is the prefilter's least, finds its own row. */
      prefilter_result own = {mask, true};
      if (args.rule.kind == ABUT_REACH_GATHER && mask)
        own = prefilter_word<reach_form::cutoff>(args.grid.view, prefilter, nullptr,
                                                 prefilter.error_bound, word);
      if (certain && own.certain && !undecided && args.list_kind == ABUT_KIND_FULL &&
          args.owned_rows == args.queries.count) {
        buffer.add_reverse_pairs(mask, first, query_image);
        mask &= own.mask;
      } else {
        undecided = mask;
      }
    }
    /* The whole warp makes the call if any lane needs it, which lets the compiler keep the loop in
     * registers. */
    if (__builtin_expect(__any_sync(all_lanes, !certain || undecided), false)) {
      if (!certain)
        mask = undecided =
            not_outside<Variant::reach>(args.grid.view, prefilter, cutoffs_, word) & not_self;
      const abut_hit_masks hits = test_hits<periodic, Variant::shared().has_radii_or_filters>(
          &args, query_image, certain, first, undecided);
      if (Variant::has_radii) buffer.add_reverse_pairs(hits.row_j, first, query_image);
      mask ^= undecided ^ hits.row_i;
    }
    return mask;
  }

  /* Prepares for the next word, and returns true if any lane has one. It flushes the warp's buffers
   * if any is full, and moves on to the wrapped buckets once all lanes have reached their `end`. A
   * warp that is over the limit skips the rest of the range. Most ranges are a single word, and
   * need only the first vote. */
  __device__ bool advance(particle_range &range) {
    const bool full = buffer.is_full();
    if (!__any_sync(all_lanes, full || range.begin != range.end || range.wrapped_buckets))
      return false;
    if (__any_sync(all_lanes, full)) buffer.flush(query_image.i);
    const bool stops = buffer.warp_is_over_limit();
    if (__any_sync(all_lanes, range.begin != range.end)) return !stops;
    if (!__any_sync(all_lanes, range.wrapped_buckets)) return false;
    range = look_up(0, range.wrapped_buckets);
    return true;
  }

  uint32_t first_bucket_ = 0, key_mask_ = 0; /* the current level's `first` and `mask` */
  const float *cutoffs_ = nullptr;           /* the query's row of the table, with types */
};

} // namespace abut
