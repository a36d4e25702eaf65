/* The CPU's loop over the general traversal of core/search/general_traversal.h, which takes one
 * query at a time and prefilters its particle ranges where they lie in the cell list. It serves
 * what the fast traversal declines: the caller's query points, grids that are not single-wrap,
 * clusters with too many candidates, and positions too large for the prefilter. */
#ifndef ABUT_CPU_SEARCH_GENERAL_TRAVERSAL_H
#define ABUT_CPU_SEARCH_GENERAL_TRAVERSAL_H

#include "core/build/binning.h"
#include "core/runtime/bits.h"
#include "core/search/general_traversal.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/list/pair_buffer.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/search/prefilter.h"
#include "cpu/simd/simd.h"
#include <abut/detail/box.h>
#include <abut/detail/cell_iterator.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Applies the pair test to each candidate from `sorted_index` to `end` that the prefilter cannot
 * rule out. It leaves the query's hits at the buffer's tail, and returns their number. */
static uint32_t test_range_exact(pair_buffer *buffer, abut_traversal *traversal,
                                 uint32_t sorted_index, uint32_t end) {
  const abut_search_args *args = &buffer->pass.search;
  const bool uses_radii = traversal->prefilter.weight > 0,
             prefilter_unusable = traversal->prefilter.error_bound < 0;
  const vector_prefilter prefilter = broadcast_prefilter(&traversal->prefilter, uses_radii);
  const abut_query_image query = abut_traversal_query(traversal);
  uint32_t count = 0;
  for (; sorted_index < end; sorted_index += LANES) {
    const vint residuals =
        residuals_at(&prefilter, positions_of_view(&args->grid.view), uses_radii, sorted_index);
    const uint32_t possible =
        (prefilter_unusable ? UINT32_MAX : sign_mask(residuals)) & first_lanes(end - sorted_index);
    const abut_hit_masks hits = abut_test_mask(args, (abut_variant){args->grid.periodic, true},
                                               traversal, sorted_index, possible);
    const int32_t *indices = args->grid.view.order + sorted_index;
    compress(buffer_tail(buffer) + count, load_ints(indices), hits.row_i);
    count += count_lanes(hits.row_i);
    for (uint32_t rest = hits.row_j; rest; rest &= rest - 1)
      add_reverse_pair(buffer, &query, indices[abut_lowest_bit(rest)]);
  }
  return count;
}

/* Does the same with the prefilter alone, and starts again with test_range_exact if any hit is
 * uncertain. Without `stores_indices` it may only count the hits. */
ABUT_INLINE uint32_t scan_candidates(pair_buffer *buffer, abut_traversal *traversal,
                                     bool uses_radii, bool stores_indices, uint32_t begin,
                                     uint32_t end) {
  const abut_search_args *args = &buffer->pass.search;
  const vector_prefilter prefilter = broadcast_prefilter(&traversal->prefilter, uses_radii);
  const position_arrays positions = positions_of_view(&args->grid.view);
  const int32_t *order = args->grid.view.order;
  const int32_t index_floor = abut_index_floor(traversal->i, traversal->range.image);
  const bool by_index = args->list_kind == ABUT_KIND_HALF_BY_INDEX;
  int32_t *to = buffer_tail(buffer);
  scan_result result = {{0}, 0};
  for (size_t sorted_index = begin; sorted_index < end; sorted_index += LANES) {
    vint residuals = residuals_at(&prefilter, positions, uses_radii, sorted_index);
    if (sorted_index + LANES > end) residuals &= lane_numbers() < (int32_t)(end - sorted_index);
    if (by_index) residuals &= load_ints(order + sorted_index) > index_floor;
    add_to_scan(&result, residuals, order + sorted_index, stores_indices, to);
  }
  return sign_mask(uncertain_lanes(&prefilter, result.least_certain))
             ? test_range_exact(buffer, traversal, begin, end)
             : (uint32_t)result.hits;
}

/* Pushes the hits in a part of the traversal's current range, and returns their number. It takes
 * MAX_PUSH candidates at a time, so that their hits always fit in the buffer. */
static int64_t search_particle_range(pair_buffer *buffer, abut_traversal *traversal, uint32_t begin,
                                     uint32_t end) {
  const bool uses_radii = traversal->prefilter.weight > 0,
             stores_indices = keeps_hits(buffer->pass.kind);
  count_distance_tests(buffer, buffer->pass.kind, end - begin);
  int64_t found = 0;
  for (uint32_t count, stop; begin < end && !abut_is_cancelled(buffer->queue);
       begin = stop, found += count) {
    stop = ABUT_MIN(begin + MAX_PUSH, end);
    if (traversal->needs_pair_test || traversal->prefilter.error_bound < 0)
      count = test_range_exact(buffer, traversal, begin, stop);
    else if (uses_radii)
      count = scan_candidates(buffer, traversal, true, true, begin, stop);
    else
      count = stores_indices ? scan_candidates(buffer, traversal, false, true, begin, stop)
                             : scan_candidates(buffer, traversal, false, false, begin, stop);
    if (buffer->writes_images)
      set_images(buffer, 0, count, abut_pack_image(traversal->range.image));
    push_hits(buffer, buffer->pass.kind, traversal->i, count);
  }
  return found;
}

/* Along an axis that is shorter than the reach, a stencil spans the images that any particle may
 * need. This leaves out those that one at this float32 position cannot reach. On a GPU that would
 * only make the lanes of a warp read different ranges. */
ABUT_INLINE void trim_images(abut_cell_iterator *cells, const abut_grid_params *params,
                             const float position32[3]) {
  const abut_level *level = cells->level;
  const double scale = 1 / params->unit;
  const double rounding = 4 * ABUT_FLOAT32_ROUNDING * abut_float32_max_norm(position32) * scale;
  const double reach = abut_padded_reach(params, abut_own_reach(&params->bound, level->radius),
                                         3 * params->tolerance + rounding);
  double position[3];
  ABUT_EACH_AXIS(k) position[k] = position32[k] * scale + params->origin[k];
  ABUT_EACH_AXIS(k) {
    const double fraction = abut_fractional(&params->box, position, k),
                 boxes = reach * params->box.inverse_height[k];
    if (level->cells[k] != 1 || !(boxes >= 1)) continue;
    if (fraction - boxes > cells->low[k]) cells->low[k] = (int32_t)abut_floor(fraction - boxes);
    if (fraction + boxes < cells->high[k]) cells->high[k] = (int32_t)abut_floor(fraction + boxes);
    cells->offset[k] = ABUT_MAX(cells->offset[k], cells->low[k]);
  }
}

/* Finds all the neighbours of one query. `item` is a sorted index, or a query point's index. */
static void traverse_query(pair_buffer *buffer, int32_t item) {
  const abut_search_args *args = &buffer->pass.search;
  const abut_variant variant = {args->grid.periodic, true};
  abut_traversal traversal = {0};
  int64_t found = 0;
  abut_traversal_begin(&traversal, args, variant, item);
  if (traversal.in_level && !args->grid.view.params->single_wrap)
    trim_images(&traversal.cells, args->grid.view.params, traversal.prefilter.primary);
  begin_row(buffer, buffer->pass.kind, traversal.i);
  while ((uint64_t)found <= buffer->total.limit && !abut_is_cancelled(buffer->queue) &&
         abut_traversal_next(&traversal, args, variant)) {
    const uint32_t self = abut_traversal_self(&traversal, variant);
    uint32_t begin = traversal.range.begin;
    if (begin <= self && self < traversal.range.end) {
      found += search_particle_range(buffer, &traversal, begin, self);
      begin = self + 1;
    }
    found += search_particle_range(buffer, &traversal, begin, traversal.range.end);
  }

  end_row(buffer, buffer->pass.kind, true, traversal.i, found);
}

static void traverse_queries(pair_buffer *buffer, abut_chunk items) {
  for (int64_t item = items.begin; item < items.end && !buffer->stopped; ++item)
    traverse_query(buffer, (int32_t)item);
}

#endif
