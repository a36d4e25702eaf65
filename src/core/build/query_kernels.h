/* The kernel that applies a build's limits to query points, after their ingest. */
#ifndef ABUT_CORE_BUILD_QUERY_KERNELS_H
#define ABUT_CORE_BUILD_QUERY_KERNELS_H

#include "core/build/box_setup.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <abut/detail/prefilter.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* The check of the query points finds these out, for the passes of their search. */
typedef struct abut_query_facts {
  bool nearest_images; /* Every pair lies in its nearest image. */
  bool fit_stencils;   /* In each level, the stencil of a point's cell holds all its neighbours. */
} abut_query_facts;

typedef struct abut_query_check_args {
  abut_particle_data queries;
  abut_reach_bound bound; /* of the search */
  const abut_box *box;
  const abut_input_stats *stats;
  const abut_grid_params *params; /* of the queries */
  uint64_t *error_flag;
  abut_query_facts *facts;
} abut_query_check_args;

/* A level's cells allow for 2^-10 of its reach in rounding, and the queries may use a quarter of
 * that. */
ABUT_INLINE abut_query_facts abut_find_query_facts(const abut_query_check_args *args) {
  const abut_grid_params *params = args->params;
  const double radius = abut_double_of(args->stats->radius),
               extent = abut_double_of(args->stats->extent);
  const double rounding = params->relative_tolerance * extent;
  const bool shifts_fit =
      !params->shift_may_overflow && !abut_shift_may_overflow(args->box, extent);
  abut_query_facts facts;
  facts.nearest_images =
      shifts_fit && abut_has_nearest_images(
                        params, abut_bound_between(&args->bound, radius, params->levels[0].radius),
                        params->tolerance + rounding);
  facts.fit_stencils = shifts_fit && params->single_wrap;
  for (const abut_level *level = params->levels; level < params->levels + params->level_count;
       ++level) {
    const double own_reach = abut_own_reach(&params->bound, level->radius);
    facts.fit_stencils &= abut_bound_between(&args->bound, radius, level->radius) <= own_reach &&
                          rounding < own_reach / 4096;
  }
  return facts;
}

/* Applies a build's limits to query i. Element 0 also passes on any error of the ingest, checks
 * the number of images and finds the facts, so it must run even if there are no queries. */
ABUT_INLINE void abut_check_query(const abut_query_check_args *args, int64_t i) {
  const abut_grid_params *params = args->params;
  uint64_t error_flag = i == 0 ? args->stats->error_flag : 0;
  if (i == 0) *args->facts = abut_find_query_facts(args);
  if (!args->stats->error_flag && !params->error_flag && params->count && i < args->queries.count) {
    const double reach = abut_bound_between(&args->bound, abut_double_of(args->stats->radius),
                                            params->levels[0].radius);
    const double largest = ABUT_MAX(reach, params->reach);
    const double extent = fmin(abut_double_of(args->stats->extent), ABUT_MAX_REACHES * largest);
    const double tolerance = params->tolerance + params->relative_tolerance * extent;
    if (i == 0)
      error_flag = abut_check_images(args->box, reach, abut_padded_reach(params, reach, tolerance));
    if (!error_flag && abut_is_active(&args->queries, (int32_t)i)) {
      const abut_point point = abut_get_point(&args->queries, (int32_t)i);
      error_flag = abut_check_position(args->box, largest, point.x, (int32_t)i);
    }
  }
  if (error_flag) abut_set_error(args->error_flag, error_flag | ABUT_FLAG_IN_QUERY);
}

#endif
