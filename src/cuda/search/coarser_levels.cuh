/* The fast traversal's search of the coarser levels, which hold larger particles than the query.
 * Their cells are wider than the query's own, so it visits only the part of each stencil that its
 * reach covers. All the lanes of a warp call these functions together. */
#pragma once

#include "core/search/stencil.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/candidate_scan.cuh"
#include <abut/detail/box.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <abut/detail/prefilter.h>
#include <cmath>
#include <cstdint>

namespace abut {

/* Searches the cell row at offsets (y, z), from offset x to the stencil's end. A periodic face may
 * split the row, and each round then takes the part in one image. A lane with no row to search
 * passes an x beyond the end. */
template <typename Query>
__device__ void search_row(Query &query, const abut_level &level, const abut_stencil &stencil,
                           int32_t x, int32_t y, int32_t z) {
  const uint32_t row = stencil.key + abut_key(&level, 0, y, z);
  do {
    const int32_t offset[3] = {x, y, z};
    uint32_t key = row + x;
    int32_t last = stencil.high[0];
    if (Query::periodic && stencil.crosses && x <= last) {
      last = abut_cross_faces(&stencil, level.key_period, offset, query.query_image.image, &key);
      query.move_to_image();
    }
    query.search(query.look_up(key, last + 1 - x));
    x = last + 1;
  } while (Query::periodic && __any_sync(all_lanes, x <= stencil.high[0]));
}

/* Searches each cell row of the stencil. A lane that is not `active`, or that has finished, goes on
 * with empty rows until the whole warp has. */
template <typename Query>
__device__ void search_stencil(Query &query, const abut_level &level, const abut_stencil &stencil,
                               bool active) {
  int32_t y = stencil.low[1], z = stencil.low[2];
  query.enter_level(level);
  query.reset_image(stencil.crosses);
  do {
    search_row(query, level, stencil, active ? stencil.low[0] : stencil.high[0] + 1, y, z);
    if (++y > stencil.high[1]) {
      y = stencil.low[1];
      active &= ++z <= stencil.high[2];
    }
  } while (__any_sync(all_lanes, active));
}

/* Searches the levels whose indices are below `own_level`. The warp goes through all those that any
 * of its lanes needs. The build stored no cell for the query in these levels, so that is found from
 * its float64 position. */
template <typename Query>
__device__ void search_coarser_levels(Query &query, int own_level) {
  const abut_grid_params &params = query.params;
  const abut_rule rule = query.args.bound.formula;
  const abut_point point =
      own_level ? abut_get_point(&query.args.queries, query.query_image.i) : abut_point{};
  abut_wrapped_position wrapped;
  abut_wrap_position(query.args.grid.box, Query::periodic, point.x, &wrapped);
  const double tolerance =
      query.is_query_point() ? abut_tolerance_at(&params, point.x) : params.tolerance;
  /* A coarser particle never finds this query, so the query must add the pairs that such a
   * particle's row needs. */
  query.query_image.adds_reverse = !query.is_half() && !query.is_query_point();
#pragma unroll 1
  for (int index = warp_max(own_level) - 1; index >= 0; --index) {
    const abut_level &level = params.levels[index];
    const double reach = abut_bound_between(&query.args.bound, point.radius, level.radius);
    const double padded = abut_padded_reach(&params, fmax(reach, 0.0), tolerance);
    /* A query point with a cutoff has the same R to every level. */
    if (rule.kind != ABUT_REACH_CUTOFF)
      abut_prefilter_set_reach(&query.prefilter, rule.kind, query.radius,
                               abut_float32_length(&params, rule.margin), level.radius32);
    query.use_types();
    search_stencil(query, level,
                   abut_stencil_near(&level, Query::periodic, wrapped.along_normal, padded),
                   index < own_level && reach > 0);
  }
}

} // namespace abut
