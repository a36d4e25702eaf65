/* The kernel of the fast traversal, which serves a search in which no stencil crosses a periodic
 * face twice. general_traversal.cu serves all else.
 *
 * Each thread takes one query, in cell order, so that the lanes of a warp read nearby memory. It
 * searches the stencil in the query's own level (stencil.cuh), and then any coarser levels
 * (coarser_levels.cuh). A query point's own level is the finest. Its hits go to the pass's buffer
 * (list/pair_buffer.cuh). */
#pragma once

#include "core/build/binning.h"
#include "core/build/cell_list.h"
#include "core/runtime/call.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include "cuda/list/count_cache.cuh"
#include "cuda/list/pair_buffer.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/block_size.cuh"
#include "cuda/search/coarser_levels.cuh"
#include "cuda/search/query_points.cuh"
#include "cuda/search/stencil.cuh"
#include "cuda/search/traversals.cuh"
#include "cuda/search/variant.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {

/* Returns the most blocks on a multiprocessor that leave the loops enough registers. The numbers
 * were tuned by measurement. */
template <typename Buffer, typename Variant>
constexpr int resident_blocks() {
  if (Variant::has_radii) return Variant::has_extras ? 6 : 7;
  if (Variant::has_extras) return 7;
  return Variant::periodic || Buffer::reads_count_cache || Buffer::is_padded
             ? 8
             : ABUT_MIN(9, max_resident_threads / search_threads);
}

/* This is the cell in which a query lies. */
struct query_cell {
  uint32_t bucket, boundary_flags;
};

template <typename Variant, typename Query>
__device__ query_cell load_particle(Query &query, uint32_t sorted_index) {
  const abut_cell_list &grid = query.args.grid;
  query.sorted_index = sorted_index;
  query.query_image.i = grid.view.order[sorted_index];
  query.prefilter.primary[0] = grid.view.x[sorted_index];
  query.prefilter.primary[1] = grid.view.y[sorted_index];
  query.prefilter.primary[2] = grid.view.z[sorted_index];
  if (Variant::has_radii) query.radius = grid.view.radius[sorted_index];
  return {grid.buckets[sorted_index], Variant::periodic ? grid.boundary_flags[sorted_index] : 0U};
}

template <typename Variant, typename Query>
__device__ query_cell load_query_point(Query &query, uint32_t item) {
  const abut_grid_params &params = query.params;
  query.query_image.i = query_point_at(query.args, item);
  const abut_point point = abut_get_point(&query.args.queries, query.query_image.i);
  const abut_binned_particle binned =
      abut_bin_in_level(&params, finest_level(params), Variant::shared(), &point);
  ABUT_EACH_AXIS(k) query.prefilter.primary[k] = binned.position[k];
  query.radius = binned.radius;
  if (Variant::periodic)
    query.prefilter.tolerance =
        abut_float32_length(&params, params.relative_tolerance * abut_max_norm(point.x));
  return {binned.bucket, binned.boundary_flags};
}

/* Sets the prefilter for the query's own level. A query point may have more rounding error than the
 * grid's particles. */
template <typename Variant, typename Query>
__device__ void enter_own_level(Query &query, const abut_level &level) {
  const float added_tolerance = query.prefilter.tolerance;
  query.enter_level(level);
  abut_prefilter_for_level(&query.prefilter, &query.args, {Variant::periodic, Variant::has_radii},
                           &level, query.radius);
  query.use_types();
  if (!query.is_query_point()) return;
  query.prefilter.tolerance += added_tolerance;
  if (!query.args.queries.is_float32) query.prefilter.rounding = ABUT_FLOAT32_ROUNDING;
}

template <typename Buffer, typename Variant>
__global__ void __launch_bounds__(search_threads, resident_blocks<Buffer, Variant>())
    search(const __grid_constant__ abut_search_args args,
           const __grid_constant__ typename Buffer::output output, count_cache cache) {
  __shared__ typename Buffer::shared_storage shared;
  typename Buffer::local_storage local;
  Buffer buffer(args, output, shared, local);
  await_previous_kernel();
  const abut_grid_params &params = *args.grid.view.params;
  const uint32_t item = blockIdx.x * search_threads + threadIdx.x;
  const uint32_t clamped = min(item, static_cast<uint32_t>(args.queries.count - 1));
  fast_query<Buffer, Variant> query(args, buffer);
  query_cell cell = query.is_query_point() ? load_query_point<Variant>(query, clamped)
                                           : load_particle<Variant>(query, clamped);
  const int32_t i = query.query_image.i;
  /* A thread without a query runs on, with no cells to search. An early return would make the loads
   * above wait for those of the grid's parameters. */
  const bool exists = (int64_t{item} < abut_query_count(&args) && !buffer.is_over_limit()) &
                      takes_fast_traversal(args);
  bool searches = exists;
  if (Variant::has_extras && exists) {
    searches = abut_is_active(&args.queries, i);
    if (searches) query.filters = query_filters(args, i);
    searches &= !query.filters.is_switched_off();
  }
  if (!searches) cell = {};
  /* A ghost with no row searches only the coarser levels, for their reverse pairs. */
  const bool has_row = !Variant::has_extras || i < args.owned_rows;
  if (!has_row) cell.boundary_flags = 0;

  const int level_index =
      Variant::has_radii && params.level_count > 1 ? abut_level_of_bucket(&params, cell.bucket) : 0;
  const abut_level &level = params.levels[level_index];
  buffer.begin_row(exists, i);
  enter_own_level<Variant>(query, level);
  own_level_search(query, level, cell.bucket, cell.boundary_flags, searches && has_row, cache)
      .search();
  if (Variant::has_radii && __any_sync(all_lanes, level_index))
    search_coarser_levels(query, level_index);
  buffer.end_row(exists, i, Variant::has_radii);
  if constexpr (Buffer::is_padded)
    if (search_pads_rows(args))
      pad_rows(output, i, exists && has_row ? buffer.length() : UINT32_MAX);
}

/* Returns the instance of the kernel for a search. A pass that `MayBeSlow` has fewer instances. */
template <typename Buffer, bool Periodic, bool MayBeSlow>
auto choose_search(const abut_search_args &args) {
  const bool has_radii = args.grid.view.radius || args.rule.kind != ABUT_REACH_CUTOFF;
  const bool has_extras = args.has_filters || args.list_kind == ABUT_KIND_QUERIES;
  if (args.rule.kind == ABUT_REACH_TYPES)
    return search<Buffer, search_variant<Periodic, reach_form::types, true>>;
  if (has_radii && (has_extras || MayBeSlow))
    return search<Buffer, search_variant<Periodic, reach_form::radii, true>>;
  if constexpr (!MayBeSlow) {
    if (has_radii) return search<Buffer, search_variant<Periodic, reach_form::radii, false>>;
    if (!has_extras) return search<Buffer, search_variant<Periodic, reach_form::cutoff, false>>;
  }
  return search<Buffer, search_variant<Periodic, reach_form::cutoff, true>>;
}

template <typename Buffer, bool MayBeSlow = false>
void launch_search(abut_call *call, const abut_search_args &args,
                   const typename Buffer::output &output) {
  with_flag(args.grid.periodic, [&](auto periodic) {
    launch(call, choose_search<Buffer, periodic(), MayBeSlow>(args),
           one_thread_each(args.queries.count, search_threads), args, output,
           count_cache_of(args, output));
  });
}

} // namespace abut
