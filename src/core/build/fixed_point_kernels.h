/* The kernel that ends a build with ABUT_GRID_VISITS. It writes the fixed-point positions of
 * abut/detail/fixed_point.h, and decides which particles the stencil collector can serve. */
#ifndef ABUT_CORE_BUILD_FIXED_POINT_KERNELS_H
#define ABUT_CORE_BUILD_FIXED_POINT_KERNELS_H

#include "core/build/cell_list.h"
#include "core/runtime/bits.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/fixed_point.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_fixed_point_args {
  abut_view view;
  abut_fixed_params *params;
  abut_fine_position *fine;
  uint32_t *coarse;
} abut_fixed_point_args;

/* Returns true if the stencil collector, and the error bound of fixed_point.h, hold for a grid. The
 * limits on the reach keep the square of a unit, and of a distance, among the normal float32s. */
ABUT_INLINE bool abut_suits_fixed_point(const abut_grid_params *params, double scale) {
  const double radii_and_margin = 2 * params->levels[0].radius + fabs(params->rule.margin);
  return params->single_wrap && params->level_count == 1 && params->rule.kind != ABUT_REACH_TYPES &&
         params->reach >= 0x1p-40 && params->reach <= 0x1p60 &&
         params->box32_size * scale <= ABUT_QUERY_RANGE * params->unit &&
         params->tolerance32 * scale <= ABUT_WRAPPING_ERROR * params->unit &&
         (params->rule.kind == ABUT_REACH_CUTOFF || radii_and_margin <= 4 * params->reach);
}

ABUT_INLINE abut_fixed_params abut_fixed_params_of(const abut_view *view, double scale) {
  const abut_grid_params *grid = view->params;
  const bool is_cutoff = grid->rule.kind == ABUT_REACH_CUTOFF;
  abut_fixed_params params = ABUT_ZEROED;
  params.view = *view;
  if (!abut_suits_fixed_point(grid, scale)) return params;
  params.scale = scale;
  params.unit = (float)(1 / scale);
  params.radius_scale = (float)(scale / grid->unit);
  params.margin = is_cutoff ? 0 : (float)(grid->rule.margin * scale);
  params.largest_radius = is_cutoff ? 0 : (float)(grid->levels[0].radius * scale);
  return params;
}

/* Encodes the particle at a sorted index. Element 0 also writes the parameters. */
ABUT_INLINE void abut_encode_position(const abut_fixed_point_args *args, int64_t sorted_index) {
  const abut_view *view = &args->view;
  const abut_grid_params *params = view->params;
  if (params->error_flag || sorted_index >= params->count) return;
  const double scale = params->reach > 0 ? ABUT_FIXED_REACH / params->reach : 0;
  if (sorted_index == 0) *args->params = abut_fixed_params_of(view, scale);

  ABUT_PREFETCH(ahead, sorted_index, params->count,
                abut_point_address(&view->particles, view->order[ahead]));
  const abut_point point = abut_get_point(&view->particles, view->order[sorted_index]);
  abut_wrapped_position wrapped;
  abut_wrap_position(&params->box, params->box.periodic, point.x, &wrapped);
  abut_fine_position fine = abut_encode_wrapped(params, scale, &wrapped);
  if (!abut_suits_fixed_point(params, scale)) fine.blocks |= ABUT_NEEDS_GENERAL_COLLECTOR;
  args->fine[sorted_index] = fine;
  args->coarse[sorted_index] = abut_coarse_position_of(&fine);
}

#endif
