/* Binning: finds a particle's bucket, its float32 position and its boundary flags. */
#ifndef ABUT_CORE_BUILD_BINNING_H
#define ABUT_CORE_BUILD_BINNING_H

#include "core/build/box_setup.h"
#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/bits.h"
#include <abut/detail/boundary_flags.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

/* A variant says which features a loop is compiled for. Back ends pass constants, so that the
 * compiler drops the code for the others. */
typedef struct abut_variant {
  bool periodic;             /* If false, no axis is periodic. */
  bool has_radii_or_filters; /* If false, there is one cutoff, one level, no filter and no query. */
} abut_variant;

typedef struct abut_binned_particle {
  float position[3], radius; /* the float32 position and radius */
  uint32_t bucket;
  uint8_t boundary_flags;
} abut_binned_particle;

/* Returns a whole number modulo 2^32. Its magnitude must be below 2^51. Adding 1.5 * 2^52 leaves
 * the number in the low bits of the mantissa, in two's complement, and unlike a conversion to a
 * 64-bit integer it vectorises on every instruction set. */
ABUT_INLINE uint32_t abut_low_bits(double coordinate) {
  return (uint32_t)abut_bits_of(coordinate + 0x1.8p52);
}

/* Returns true if particle i's category or mask is 0, so that it pairs with nothing. It need not
 * search at all, which matters where many such particles wait at one point. */
ABUT_INLINE bool abut_is_switched_off(const abut_particle_data *particles, int32_t i) {
  return !abut_bits_or_all(particles->categories, i) || !abut_bits_or_all(particles->masks, i);
}

/* Returns true if some position may be beyond a limit, so that each needs abut_check_position. */
ABUT_INLINE bool abut_needs_range_check(const abut_grid_params *params) {
  return params->shift_may_overflow ||
         (params->reach > 0 && params->extent > ABUT_MAX_REACHES * params->reach);
}

ABUT_INLINE abut_binned_particle abut_bin_in_level(const abut_grid_params *params,
                                                   const abut_level *level, abut_variant variant,
                                                   const abut_point *point) {
  abut_binned_particle binned;
  abut_wrapped_position wrapped;
  uint32_t cell[3], boundary_flags = 0;
  abut_wrap_position(&params->box, variant.periodic, point->x, &wrapped);
  ABUT_EACH_AXIS(k) {
    const double coordinate = abut_cell(level, variant.periodic, wrapped.along_normal[k], k);
    if (variant.periodic) boundary_flags |= abut_boundary_flags(level, coordinate, k);
    cell[k] = abut_low_bits(coordinate);
    binned.position[k] = abut_float32_position(params, &wrapped, k);
  }
  binned.radius = variant.has_radii_or_filters ? abut_float32_length(params, point->radius) : 0;
  binned.bucket = level->first + (abut_key(level, cell[0], cell[1], cell[2]) & level->mask);
  binned.boundary_flags = (uint8_t)boundary_flags;
  return binned;
}

/* Bins a particle in the level that its radius belongs to. */
ABUT_INLINE abut_binned_particle abut_bin_particle(const abut_grid_params *params,
                                                   abut_variant variant, const abut_point *point) {
  const abut_level *level = params->levels;
  if (variant.has_radii_or_filters && params->level_count > 1)
    level += params->level_of_class[abut_size_class(&params->bound, params->reach, point->radius)];
  return abut_bin_in_level(params, level, variant, point);
}

/* Writes a binned particle to element i of the arrays. */
ABUT_INLINE void abut_store_binned(const abut_cell_list_arrays *to, abut_variant variant,
                                   const abut_binned_particle *binned, int64_t i) {
  to->buckets[i] = binned->bucket;
  to->x[i] = binned->position[0];
  to->y[i] = binned->position[1];
  to->z[i] = binned->position[2];
  if (variant.has_radii_or_filters) to->radius[i] = binned->radius;
  if (variant.periodic) to->boundary_flags[i] = binned->boundary_flags;
}

#endif
