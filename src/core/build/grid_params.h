/* The first half of choosing the grid parameters, which runs in the back end after the ingest. It
 * calls abut_begin_params for the box and the error bounds, and abut_take_sample for each of a few
 * positions. It then sorts the sample along each normal, calls abut_choose_origin, and goes on with
 * cell_layout.h. The sample affects only speed, never which pairs are found. */
#ifndef ABUT_CORE_BUILD_GRID_PARAMS_H
#define ABUT_CORE_BUILD_GRID_PARAMS_H

#include "core/build/box_setup.h"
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

enum {
  ABUT_SAMPLES = 64,
  ABUT_MIN_BUCKETS = 128 /* in a level: enough for the widest stencil, of 7 x 3 x 3 cells */
};

/* A back end's tuning gives thresholds on the mean number of particles in a cell. Splitting crowded
 * cells along x shortens a stencil's rows from 3 cell widths to 2.5 or 2.33. */
typedef struct abut_tuning {
  float split_from[ABUT_MAX_SPLIT - 1]; /* From these on, cells are split in two and in three. */
  float merge_up_to;                    /* Up to this, neighbouring size classes share a level. */
} abut_tuning;

typedef struct abut_build_args {
  abut_ingest_args ingest;
  abut_box_input box;
  abut_rule rule;   /* only recorded, for abut/neighbours.h */
  double cell_size; /* the caller's least cell width, or 0 */
  uint32_t buckets; /* of all levels together */
  abut_tuning tuning;
  abut_grid_params *params;
} abut_build_args;

/* A sample holds the components of some wrapped positions along each normal. */
typedef struct abut_sample {
  double along_normal[3][ABUT_SAMPLES];
} abut_sample;

/* Returns true if every pair within `reach` lies in its nearest image. The box must be more than
 * twice as wide as the reach, with room for the rounding of both positions, each of which is below
 * `tolerance`. */
ABUT_INLINE bool abut_has_nearest_images(const abut_grid_params *params, double reach,
                                         double tolerance) {
  return 2 * abut_padded_reach(params, reach, 2 * tolerance) *
             abut_max_norm(params->box.inverse_height) <
         1;
}

/* Sets the tolerances, the float32 scale and the other parameters that depend on how large the
 * coordinates and the box are. It sets the error flag if the box is beyond a limit. */
ABUT_INLINE void abut_set_error_bounds(abut_grid_params *params,
                                       const abut_particle_data *particles) {
  const abut_box *box = &params->box;
  const double limit = params->reach > 0 ? ABUT_MAX_REACHES * params->reach : INFINITY;
  const double extent = ABUT_MIN(params->extent, limit);
  const abut_box_scale scale = abut_scale_of_box(box);
  const double longest = scale.longest;
  params->shift_may_overflow = box->periodic && abut_shift_may_overflow(box, extent);
  params->relative_tolerance = scale.relative_tolerance;
  params->tolerance = params->relative_tolerance * extent + params->relative_tolerance * longest;

  const double size = params->reach > 0 ? params->reach : ABUT_MAX(extent / 1024, ABUT_MIN_REACH);
  /* This negates the exponent of `size`, whose bias is 1023, so that 1 <= size * unit < 2. */
  params->unit = abut_double_of((UINT64_C(2046) - (abut_bits_of(size) >> 52)) << 52);
  params->rounding = particles->is_float32 && !box->periodic ? 0 : ABUT_FLOAT32_ROUNDING;
  params->tolerance32 =
      box->periodic
          ? abut_float32_length(params, params->tolerance + params->relative_tolerance * size)
          : 0;

  if (longest > limit) params->error_flag = abut_error_flag(ABUT_CAUSE_BOX_LENGTH, -1);
  const double padded = abut_padded_reach(params, params->reach, params->tolerance);
  if (!params->error_flag) params->error_flag = abut_check_images(box, params->reach, padded);
  params->single_wrap = !params->shift_may_overflow && params->reach > 0 &&
                        padded * abut_max_norm(box->inverse_height) < 1;
  params->nearest_images = !params->shift_may_overflow &&
                           abut_has_nearest_images(params, params->reach, params->tolerance);
  for (int a = 0; box->periodic && a < 3; ++a) {
    ABUT_EACH_AXIS(k) params->box32[a][k] = abut_float32_length(params, box->vectors[a][k]);
    params->box32_size += abut_float32_max_norm(params->box32[a]);
  }
}

/* Sets the parameters that need no sample. `params` must be all zeros. After an error, or with no
 * active particles, params->count stays 0 and the back end must skip the remaining steps. */
ABUT_INLINE void abut_begin_params(const abut_build_args *args, const abut_input_stats *stats,
                                   abut_grid_params *params) {
  const uint64_t box_error = abut_set_up_box(&args->box, &params->box);
  params->error_flag = ABUT_MAX(box_error, stats->error_flag);
  params->rule = args->rule;
  params->bound = args->ingest.bound;
  params->reach =
      stats->active || !args->ingest.to.has_radii ? abut_largest_reach(stats, &params->bound) : 0;
  params->extent = abut_double_of(stats->extent);
  const abut_particle_data *particles = &args->ingest.to;
  params->particles = *particles;
  params->first_ghost = particles->count - (int32_t)stats->from_first_ghost;
  params->first_filtered = abut_has_filters_beyond_roles(particles) ? 0 : params->first_ghost;
  if (!params->error_flag) abut_set_error_bounds(params, particles);
  if (!params->error_flag) params->count = (int32_t)stats->active;
}

/* Returns a pseudo-random index below `live`, for one attempt at one sample. A regular stride could
 * fall in step with a lattice. The multiply and shift scale 32 random bits to the range. */
ABUT_INLINE int32_t abut_sample_index(int index, uint64_t attempt, uint64_t live) {
  return (int32_t)((abut_mix64(attempt * ABUT_SAMPLES + (uint64_t)index) >> 32) * live >> 32);
}

/* Finds the components of x along each normal, once wrapped. Returns false if x is beyond a limit.
 */
ABUT_INLINE bool abut_wrap_sample(const abut_grid_params *params, const double x[3],
                                  double along_normal[3]) {
  abut_wrapped_position wrapped;
  if (abut_check_position(&params->box, params->reach, x, 0)) return false;
  abut_wrap_position(&params->box, params->box.periodic, x, &wrapped);
  ABUT_EACH_AXIS(k) along_normal[k] = wrapped.along_normal[k];
  return true;
}

/* Stores x as sample `index`. Returns false, and stores nothing, if x is beyond a limit. */
ABUT_INLINE bool abut_store_sample(const abut_grid_params *params, const double x[3], int index,
                                   abut_sample *sample) {
  double along_normal[3];
  if (!abut_wrap_sample(params, x, along_normal)) return false;
  ABUT_EACH_AXIS(k) sample->along_normal[k][index] = along_normal[k];
  return true;
}

/* Takes sample `index` from a random active particle. If 16 attempts find none, the sample counts
 * as infinitely far away, which rules out a dense layout. */
ABUT_INLINE void abut_take_sample(const abut_build_args *args, const abut_grid_params *params,
                                  int index, abut_sample *sample) {
  const abut_particle_data *particles = &args->ingest.to;
  const int32_t *live_count = args->ingest.from.live_count;
  const uint64_t live = (uint64_t)(live_count ? *live_count : particles->count);
  ABUT_EACH_AXIS(k) sample->along_normal[k][index] = index % 2 ? INFINITY : -INFINITY;
  for (uint64_t attempt = 1; attempt <= 16; ++attempt) {
    const int32_t i = abut_sample_index(index, attempt, live);
    if (!abut_is_active(particles, i)) continue;
    const abut_point point = abut_get_point(particles, i);
    if (abut_store_sample(params, point.x, index, sample)) return;
  }
}

/* Puts the origin of the float32 positions at the sample's median, where most particles then have
 * the least rounding error. Float32 input in open space keeps the origin 0, and so stays exact. */
ABUT_INLINE void abut_choose_origin(abut_grid_params *params, const abut_sample *sorted_sample) {
  const abut_box *box = &params->box;
  if (params->rounding == 0) return;
  ABUT_EACH_AXIS(a) {
    const double median = sorted_sample->along_normal[a][ABUT_SAMPLES / 2];
    if (!abut_is_finite(median)) continue;
    ABUT_EACH_AXIS(k) {
      params->origin[k] += abut_is_periodic(box, a)
                               ? median * box->inverse_height[a] * box->vectors[a][k]
                               : median * box->normal[a][k];
    }
  }
}

#endif
