/* A level range is the part of a chunk of queries that lies in one level. Its particles share one
 * error bound, computed for their largest coordinates and radius, so that the fast traversal need
 * not compute one for each particle. */
#ifndef ABUT_CPU_SEARCH_LEVEL_RANGE_H
#define ABUT_CPU_SEARCH_LEVEL_RANGE_H

#include "core/build/binning.h"
#include "core/build/cell_list.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include "cpu/runtime/parallel_for.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct level_range {
  uint32_t begin, end; /* sorted indices */
  const abut_level *level;
  int32_t kind;              /* ABUT_REACH_*, of a formula */
  float margin;              /* scaled like the float32 positions */
  abut_prefilter prefilter;  /* with the error bound for the primary image */
  float shifted_error_bound; /* for candidates that were shifted to another image */
  bool usable;               /* The fast traversal can serve it. */
} level_range;

/* Returns the largest absolute value in the range. Without their sign bits, floats order as their
 * bits do, and compilers vectorise a maximum of integers more readily than one of floats. */
static float largest_magnitude(const float *values, const level_range *range) {
  int32_t largest = 0;
  for (size_t k = range->begin; k < range->end; ++k) {
    int32_t bits;
    memcpy(&bits, values + k, sizeof bits);
    largest = ABUT_MAX(largest, bits & INT32_MAX);
  }
  float magnitude;
  memcpy(&magnitude, &largest, sizeof magnitude);
  return magnitude;
}

/* Returns true if the level, taken alone, would make a single-wrap grid. */
static bool wraps_once(const abut_grid_params *params, const abut_level *level) {
  const double reach = ABUT_MAX(abut_own_reach(&params->bound, level->radius), 0.0);
  return !params->shift_may_overflow && params->reach > 0 &&
         abut_padded_reach(params, reach, params->tolerance) *
                 abut_max_norm(params->box.inverse_height) <
             1;
}

/* Returns as much of the chunk as lies in the level of its first particle. */
static level_range first_level_range(const abut_search_args *args, abut_chunk chunk) {
  const abut_view *view = &args->grid.view;
  const abut_grid_params *params = view->params;
  const abut_level *level =
      &params->levels[abut_level_of_bucket(params, args->grid.buckets[chunk.begin])];
  level_range range = {
      .begin = (uint32_t)chunk.begin,
      .end = ABUT_MIN((uint32_t)chunk.end, view->starts[level->first + level->mask + 1]),
      .level = level,
      .kind = abut_bound_of(&args->rule).formula.kind,
      .margin = abut_float32_length(params, args->rule.margin)};
  abut_prefilter_for_level(&range.prefilter, args, (abut_variant){.has_radii_or_filters = true},
                           level, level->radius32);
  if (range.prefilter.rounding > 0) {
    range.prefilter.primary[0] = largest_magnitude(view->x, &range);
    range.prefilter.primary[1] = largest_magnitude(view->y, &range);
    range.prefilter.primary[2] = largest_magnitude(view->z, &range);
  }
  abut_prefilter_set_primary(&range.prefilter);
  range.shifted_error_bound = abut_shifted_error_bound(&range.prefilter, params->box32_size);
  abut_prefilter widest = range.prefilter;
  widest.bound += params->levels[0].radius32;
  range.usable =
      wraps_once(params, level) && abut_shifted_error_bound(&widest, params->box32_size) >= 0;
  assert(range.begin < range.end);
  return range;
}

/* Returns the prefilter for a query of this radius, without its position. `crosses` says that the
 * candidates may lie across a periodic face. */
ABUT_INLINE abut_prefilter prefilter_in_range(const level_range *range, bool crosses,
                                              bool has_radii, float radius) {
  abut_prefilter prefilter = range->prefilter;
  if (crosses) prefilter.error_bound = range->shifted_error_bound;
  if (has_radii) abut_prefilter_set_reach(&prefilter, range->kind, radius, range->margin, 0);
  return prefilter;
}

#endif
