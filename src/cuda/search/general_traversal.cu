/* The kernel of the general traversal, which serves grids whose stencils may cross a periodic face
 * twice, query points that reach beyond a stencil, and lists that must store images. Each thread
 * takes one query at a time through its ranges of candidates, and pauses whenever its warp must
 * write out its hits. */
#include "core/build/binning.h"
#include "core/runtime/call.h"
#include "core/search/general_traversal.h"
#include "core/search/pair_test.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include "cuda/functions.h"
#include "cuda/list/pair_buffer.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/block_size.cuh"
#include "cuda/search/prefilter.cuh"
#include "cuda/search/query_points.cuh"
#include "cuda/search/traversals.cuh"
#include <abut/detail/cell_iterator.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <cstdint>

namespace abut {
namespace {

/* The kernel's registers are limited so that this many blocks fit on a multiprocessor. */
constexpr int resident_blocks = 4;

/* These say which of a query's ranges are searched: those with no shift, or those with one. */
enum range_selection { PRIMARY_RANGES = 1, SHIFTED_RANGES = 2, ALL_RANGES = 3 };

/* This is one thread's search for one query. All the lanes of a warp call `search` together. */
template <typename Buffer, bool Periodic>
class query_traversal {
public:
  /* The thread takes one of so many parts of the search; see abut_traversal. */
  __device__ query_traversal(const abut_search_args &args, Buffer &buffer, uint32_t part,
                             uint32_t parts, bool is_crowded)
      : args_(args), buffer_(buffer) {
    traversal_.part = part;
    traversal_.parts = parts;
    traversal_.is_crowded = is_crowded;
  }

  /* Coincident particles may be tested in dozens of shifted images, where they have no hits, before
   * the primary image, where they all do. So a count that may stop at a limit goes there first. A
   * query that is set aside gets an empty row for now. */
  __device__ __forceinline__ void search(bool exists, int32_t item, bool is_set_aside) {
    const bool primary_first = Buffer::is_count_pass && Periodic && buffer_.has_limit();
    bool begun = false;
#pragma unroll 1
    for (int round = 0; round <= int{primary_first}; ++round) {
      const bool wanted = exists && !buffer_.is_over_limit();
      if (wanted) abut_traversal_begin(&traversal_, &args_, variant(), item);
      if (round == 0) buffer_.begin_row(wanted, traversal_.i);
      begun |= wanted;
      search_ranges(wanted && !is_set_aside, !primary_first ? ALL_RANGES
                                             : round        ? SHIFTED_RANGES
                                                            : PRIMARY_RANGES);
    }
    if (Buffer::is_count_pass || Buffer::is_padded) buffer_.end_row(begun, traversal_.i, true);
  }

private:
  __device__ static constexpr abut_variant variant() { return {Periodic, true}; }

  /* Searches the selected ranges, and leaves the buffer drained. A lane that is not `active` only
   * helps the others to write. */
  __device__ __forceinline__ void search_ranges(bool active, int selection) {
    /* A count's buffer is never full. Draining it this often keeps the total up to date, so that
     * the pass can stop at its limit. */
    constexpr int words_between_drains = 1024;
    abut_particle_range &range = traversal_.range;
    do {
      for (int k = 0; k < words_between_drains && active && !buffer_.is_full(); ++k) {
        if (range.begin == range.end &&
            !(active = abut_traversal_next(&traversal_, &args_, variant())))
          break;
        if (Periodic &&
            !(selection & (abut_is_primary_image(&range) ? PRIMARY_RANGES : SHIFTED_RANGES)))
          range.begin = range.end;
        const candidate_word word = pop_word(range.begin, range.end);
        buffer_.note_distance_tests(word.count);
        buffer_.add(test_word(word), word.first, range.image);
      }
      buffer_.drain(traversal_.i);
      active = active && !buffer_.is_over_limit();
    } while (__any_sync(all_lanes, active));
  }

  /* Returns the mask of the word's candidates that belong in the query's row. */
  __device__ __forceinline__ uint32_t test_word(const candidate_word &word) {
    const abut_view &view = args_.grid.view;
    /* This is the query's own bit in the word, or 32 or more if it is not in the word. */
    const uint32_t self = abut_traversal_self(&traversal_, variant()) - word.first;
    auto [mask, certain] = prefilter_word<reach_form::radii>(
        view, traversal_.prefilter, nullptr, abut_error_bound_or_infinity(&traversal_.prefilter),
        word);
    if (!certain) mask = word.in_range;
    if (self < warp_size) mask &= ~(1U << self);
    if (!certain || traversal_.needs_pair_test) return test_one_by_one(word.first, mask);
    if (args_.list_kind != ABUT_KIND_HALF_BY_INDEX) return mask;
    return keep_above(view, word.first, mask,
                      abut_index_floor(traversal_.i, traversal_.range.image));
  }

  __device__ __forceinline__ uint32_t test_one_by_one(uint32_t first, uint32_t candidates) {
    const abut_hit_masks hits = abut_test_mask(&args_, variant(), &traversal_, first, candidates);
    buffer_.add_reverse_pairs(hits.row_j, first, abut_traversal_query(&traversal_));
    return hits.row_i;
  }

  const abut_search_args &args_;
  Buffer &buffer_;
  abut_traversal traversal_{};
};

/* Returns true if a query point reaches so many cells that one thread would take too long. */
__device__ bool is_wide(const abut_search_args &args, int32_t i) {
  constexpr double max_cells = 512;
  const abut_grid_params &params = *args.grid.view.params;
  if (!abut_is_active(&args.queries, i)) return false;
  const double radius = abut_get_point(&args.queries, i).radius;
  for (int index = 0; index < params.level_count; ++index) {
    const abut_level &level = params.levels[index];
    const double width = 2 * fmax(abut_bound_between(&args.bound, radius, level.radius), 0.0);
    double cells = 1;
    ABUT_EACH_AXIS(k) cells *= width * level.scale[k] + 1;
    if (cells > max_cells) return true;
  }
  return false;
}

/* Returns true if a query point's own cell has too many particles for one thread. */
__device__ bool is_crowded(const abut_search_args &args, int32_t i) {
  constexpr uint32_t max_particles = 512;
  const abut_grid_params &params = *args.grid.view.params;
  if (!abut_is_active(&args.queries, i)) return false;
  const abut_point point = abut_get_point(&args.queries, i);
  const uint32_t *const start =
      args.grid.view.starts +
      abut_bin_in_level(&params, finest_level(params), {args.grid.periodic, false}, &point).bucket;
  return start[1] - start[0] > max_particles;
}

__device__ void set_aside(const query_scratch &scratch, int32_t i) {
  const peers all(0);
  const uint32_t first = all.rank() ? 0 : atomicAdd(scratch.wide_count, all.count());
  scratch.wide_points[all.from_first(first) + all.rank()] = i;
}

/* A second launch takes the `wide` or crowded query points that the first has set aside. It splits
 * each into as many parts as keep all its threads busy, and a crowded one into at least 32. */
template <typename Buffer, bool Periodic>
__global__ void __launch_bounds__(search_threads, resident_blocks)
    general_traversal(const __grid_constant__ abut_search_args args,
                      const __grid_constant__ typename Buffer::output output, bool wide) {
  constexpr uint32_t max_parts = 4096, min_crowded_parts = 32;
  __shared__ typename Buffer::shared_storage shared;
  typename Buffer::local_storage local;
  Buffer buffer(args, output, shared, local);
  await_previous_kernel();
  if (takes_fast_traversal(args)) return;
  const bool has_points = !Buffer::half_list_only && args.list_kind == ABUT_KIND_QUERIES;
  const uint32_t queries =
      has_points && wide ? *query_scratch(args).wide_count : abut_query_count(&args);
  if (!queries) return;
  const uint32_t parts =
      has_points && wide ? min(static_cast<uint32_t>(2 * thread_count()) / queries + 1, max_parts)
                         : 1;
  const uint32_t crowded_parts = has_points && wide ? max(parts, min_crowded_parts) : 1;
  const uint64_t all_work = uint64_t{queries} * crowded_parts;
  if (has_points && wide) buffer.share_queries();
  /* The loop tests lane 0's work, so that all the lanes of a warp leave it together. They take the
   * same part of consecutive queries, and so read the same candidates. */
  for (uint64_t work = thread_index(); work - lane() < all_work; work += thread_count()) {
    bool exists = work < all_work;
    const auto part = static_cast<uint32_t>(has_points && wide ? work / queries : 0);
    auto item = static_cast<int32_t>(work - uint64_t{part} * queries);
    if (has_points && exists)
      item = wide ? query_scratch(args).wide_points[item] : query_point_at(args, item);
    const bool may_share = has_points && exists && args.scratch;
    const bool crowded = may_share && is_crowded(args, item);
    const bool is_set_aside = may_share && !wide && (crowded || is_wide(args, item));
    if (is_set_aside) set_aside(query_scratch(args), item);
    exists &= crowded || part < parts;
    if (!__any_sync(all_lanes, exists)) continue;
    query_traversal<Buffer, Periodic>(args, buffer, part, crowded ? crowded_parts : parts, crowded)
        .search(exists, item, is_set_aside);
  }
}

/* The launch has few blocks, since it seldom has anything to do. */
template <typename Buffer, bool Periodic>
void launch_instance(abut_call *call, const abut_search_args &args,
                     const typename Buffer::output &output) {
  const launch_shape full = {int64_t{resident_blocks} * call->context->multiprocessors,
                             search_threads};
  const launch_shape size = {
      ABUT_MIN(one_thread_each(args.queries.count, search_threads).blocks, full.blocks),
      search_threads};
  const bool sets_aside = args.list_kind == ABUT_KIND_QUERIES && args.scratch;
  if (sets_aside) abut_cuda_zero(call, args.scratch, sizeof(uint32_t));
  launch(call, general_traversal<Buffer, Periodic>, size, args, output, false);
  if (sets_aside) launch(call, general_traversal<Buffer, Periodic>, full, args, output, true);
}

/* Only a periodic search has images to write, and only such a one appends here. */
void launch_for(abut_call *call, const abut_search_args &args, const abut_append_output &output) {
  with_flag(output.images, [&](auto images) {
    launch_instance<append_buffer<images()>, true>(call, args, output);
  });
}

void launch_for(abut_call *call, const abut_search_args &args, const abut_count_output &output) {
  if (output.distance_tests) return launch_instance<count_buffer<true>, true>(call, args, output);
  with_flag(args.grid.periodic, [&](auto periodic) {
    launch_instance<count_buffer<false>, periodic()>(call, args, output);
  });
}

void launch_for(abut_call *call, const abut_search_args &args, const abut_fill_output &output) {
  with_flag(!output.offsets, [&](auto padded) {
    constexpr bool is_padded = decltype(padded)::value;
    if (output.images)
      return launch_instance<fill_buffer<true, is_padded>, true>(call, args, output);
    with_flag(args.grid.periodic, [&](auto periodic) {
      launch_instance<fill_buffer<false, is_padded>, periodic()>(call, args, output);
    });
  });
}

} // namespace

template <typename Output>
void launch_general_traversal(abut_call *call, const abut_search_args &args, const Output &output) {
  launch_for(call, args, output);
}

template void launch_general_traversal(abut_call *, const abut_search_args &,
                                       const abut_append_output &);
template void launch_general_traversal(abut_call *, const abut_search_args &,
                                       const abut_count_output &);
template void launch_general_traversal(abut_call *, const abut_search_args &,
                                       const abut_fill_output &);

} // namespace abut
