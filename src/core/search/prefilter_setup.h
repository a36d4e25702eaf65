/* Sets up the float32 prefilter for the grid's own particles, from their float32 positions. */
#ifndef ABUT_CORE_SEARCH_PREFILTER_SETUP_H
#define ABUT_CORE_SEARCH_PREFILTER_SETUP_H

#include "core/build/binning.h"
#include "core/search/search_args.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <math.h>
#include <stdint.h>

/* Sets R and the rounding errors for a query of this float32 radius in its own level. With a cutoff
 * the radius is ignored, so all the particles can share the result. */
ABUT_INLINE void abut_prefilter_for_level(abut_prefilter *prefilter, const abut_search_args *args,
                                          abut_variant variant, const abut_level *level,
                                          float radius) {
  const abut_grid_params *params = args->grid.view.params;
  if (!variant.has_radii_or_filters || args->rule.kind == ABUT_REACH_CUTOFF)
    abut_prefilter_set_reach(
        prefilter, ABUT_REACH_CUTOFF,
        abut_float32_length(params, fmax(args->rule.cutoff + args->rule.margin, 0.0)), 0, 0);
  else
    abut_prefilter_set_reach(prefilter, abut_bound_of(&args->rule).formula.kind, radius,
                             abut_float32_length(params, args->rule.margin), level->radius32);
  prefilter->rounding = params->rounding;
  prefilter->tolerance = params->tolerance32;
}

/* With cutoffs by type, the functions above give the prefilter of the reach bound, whose error
 * bound also holds for the lesser R. This makes it test R itself, if it is then given each
 * candidate's entry of abut_cutoffs32 in place of its radius. */
ABUT_INLINE void abut_prefilter_take_cutoffs(abut_prefilter *prefilter,
                                             const abut_search_args *args) {
  prefilter->weight = (float)args->grid.view.params->unit;
  prefilter->add = abut_float32_length(args->grid.view.params, args->rule.margin);
}

/* Moves the query to face an image whose components are -1, 0 or 1. Unlike abut_prefilter_set_image
 * it works in float32, so the error bound must come from abut_shifted_error_bound. */
ABUT_INLINE void abut_prefilter_shift(abut_prefilter *prefilter, const float box[3][3],
                                      const int32_t image[3]) {
  ABUT_EACH_AXIS(k) {
    prefilter->shifted[k] = prefilter->primary[k];
    ABUT_EACH_AXIS(a) prefilter->shifted[k] -= (float)image[a] * box[a][k];
  }
}

/* Returns the error bound after abut_prefilter_shift. Six roundings each err by at most u times |p|
 * + box_size: those of the query, the box vectors, three subtractions and the candidate. */
ABUT_INLINE float abut_shifted_error_bound(const abut_prefilter *prefilter, float box_size) {
  return abut_prefilter_error_bound(prefilter,
                                    6 * (abut_float32_max_norm(prefilter->primary) + box_size));
}

/* Returns the error bound, or infinity where float32 can decide nothing. Every candidate then
 * compares as uncertain, so the inner loop needs no special case. */
ABUT_INLINE float abut_error_bound_or_infinity(const abut_prefilter *prefilter) {
  return prefilter->error_bound < 0 ? INFINITY : prefilter->error_bound;
}

#endif
