/* The kernels with which the MPI library chooses ghosts; see mpi/halo_bins.h for the method. */
#ifndef ABUT_CORE_RANKS_HALO_KERNELS_H
#define ABUT_CORE_RANKS_HALO_KERNELS_H

#include "core/build/grid_params.h"
#include "core/ranks/halo_metric.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { ABUT_NO_BIN = UINT16_MAX };

/* Along each axis, the first and last bins take the outliers, which lie well beyond most particles.
 * The next bin at each end is a thin surface layer. The others are equally wide. */
typedef struct abut_bin_grid {
  int32_t bins_per_axis;
  double inner_low[3], inverse_width[3];
  double outlier_low[3], outlier_high[3];
} abut_bin_grid;

/* Each member is a maximum of abut_ordered_bits, or 0 in an empty bin. */
typedef struct abut_bin_maxima {
  uint64_t high[3], negated_low[3], radius, norm;
} abut_bin_maxima;

/* A bin's particles go to a neighbour rank if they are in reach of `bounds`, which covers that
 * rank's bins near this one. */
typedef struct abut_send_region {
  abut_aabb bounds;
  int32_t neighbour;
} abut_send_region;

typedef struct abut_halo_args {
  /* These members describe the owned particles, which are packed. */
  const void *positions, *radii;
  const uint8_t *roles;
  int32_t count, dimensions;
  bool is_float32, periodic;

  abut_halo_metric metric;
  double centre[3]; /* Each particle is taken at its image nearest to these coordinates. */
  abut_point *sample;
  abut_aabb interior;
  double interior_norm; /* In a periodic box, the interior has no position with a larger 1-norm. */
  int32_t block_size;   /* how many particles each element of abut_flag_surface takes */
  uint8_t *flags;       /* as in abut_selection_args */

  const int32_t *surface; /* the active particles outside the interior */
  uint16_t *surface_bins; /* the bin of each of those */
  abut_bin_grid grid;
  abut_bin_maxima *bins;

  const int32_t *first_regions; /* [bins + 1]: each bin's send regions, by ascending neighbour */
  const abut_send_region *regions;
  int32_t first_neighbour, neighbours; /* the up to 32 for which particles are being flagged */
  int64_t plane_bytes;
} abut_halo_args;

ABUT_INLINE double abut_packed_number(const void *array, bool is_float32, int64_t index) {
  return is_float32 ? ((const float *)array)[index] : ((const double *)array)[index];
}

/* `is_float32` and `dimensions` are the particles' own, passed so that they can be constants. */
ABUT_INLINE abut_point abut_owned_point(const abut_halo_args *args, bool is_float32,
                                        int32_t dimensions, int64_t i) {
  abut_point point;
  ABUT_EACH_AXIS(k) {
    point.x[k] =
        k < dimensions ? abut_packed_number(args->positions, is_float32, i * dimensions + k) : 0;
  }
  point.radius = args->radii ? abut_packed_number(args->radii, is_float32, i) : 0;
  return point;
}

ABUT_INLINE double abut_one_norm(const double x[3]) { return fabs(x[0]) + fabs(x[1]) + fabs(x[2]); }

/* Returns the bounding box of one particle, in the metric's coordinates. */
ABUT_INLINE abut_aabb abut_aabb_of_point(const abut_halo_args *args, bool periodic,
                                         const abut_point *point) {
  abut_aabb bounds;
  ABUT_EACH_AXIS(k) {
    bounds.low[k] = bounds.high[k] =
        periodic ? abut_nearest_coordinate(&args->metric, k, args->centre[k], point->x)
                 : point->x[k];
  }
  bounds.max_radius = point->radius;
  return bounds;
}

/* Returns false for a particle that the grid's build will refuse, and that no rank needs. */
ABUT_INLINE bool abut_has_valid_numbers(const abut_point *point) {
  return abut_is_finite(abut_one_norm(point->x) + point->radius) && point->radius >= 0;
}

/* A sample that is inactive or invalid gets a negative radius. */
ABUT_INLINE void abut_sample_owned(const abut_halo_args *args, int64_t k) {
  const int32_t i = abut_sample_index((int)k, 1, (uint64_t)args->count);
  abut_point point = abut_owned_point(args, args->is_float32, args->dimensions, i);
  if (args->roles[i] == ABUT_ROLE_INACTIVE || !abut_has_valid_numbers(&point)) point.radius = -1;
  args->sample[k] = point;
}

ABUT_INLINE void abut_flag_block(const abut_halo_args *shared, bool is_float32, int32_t dimensions,
                                 bool periodic, int64_t block) {
  const abut_halo_args args = *shared; /* The flags cannot alias this copy. */
  const int64_t first = block * args.block_size,
                end = ABUT_MIN(first + args.block_size, (int64_t)args.count);
  for (int64_t i = first; i < end; ++i) {
    const abut_point point = abut_owned_point(&args, is_float32, dimensions, i);
    const abut_aabb own = abut_aabb_of_point(&args, periodic, &point);
    bool is_inside = own.max_radius <= args.interior.max_radius &&
                     (!periodic || abut_one_norm(point.x) <= args.interior_norm);
    ABUT_EACH_AXIS(k) {
      is_inside =
          is_inside && own.low[k] >= args.interior.low[k] && own.low[k] <= args.interior.high[k];
    }
    args.flags[i] = !is_inside && args.roles[i] != ABUT_ROLE_INACTIVE;
  }
}

/* This is the only kernel that reads every particle, so the usual cases have loops of their own. */
ABUT_INLINE void abut_flag_surface(const abut_halo_args *args, int64_t block) {
  if (args->periodic || args->dimensions != 3)
    abut_flag_block(args, args->is_float32, args->dimensions, args->periodic, block);
  else if (args->is_float32)
    abut_flag_block(args, true, 3, false, block);
  else
    abut_flag_block(args, false, 3, false, block);
}

ABUT_INLINE int32_t abut_bin_on_axis(const abut_bin_grid *grid, int axis, double u) {
  const double unclamped = (u - grid->inner_low[axis]) * grid->inverse_width[axis] + 1;
  const double above = unclamped > 0 ? unclamped : 0, last = grid->bins_per_axis - 3;
  return (int32_t)ABUT_MIN(above, last) + (u >= grid->outlier_low[axis]) +
         (u > grid->outlier_high[axis]);
}

ABUT_INLINE void abut_bin_surface(const abut_halo_args *args, int64_t k) {
  const abut_point point =
      abut_owned_point(args, args->is_float32, args->dimensions, args->surface[k]);
  const abut_aabb own = abut_aabb_of_point(args, args->periodic, &point);
  args->surface_bins[k] = ABUT_NO_BIN;
  if (!abut_has_valid_numbers(&point)) return;
  int32_t index = 0;
  ABUT_EACH_AXIS(a) {
    index = index * args->grid.bins_per_axis + abut_bin_on_axis(&args->grid, a, own.low[a]);
  }
  abut_bin_maxima *bin = &args->bins[index];
  args->surface_bins[k] = (uint16_t)index;
  ABUT_EACH_AXIS(a) {
    abut_raise_maximum(&bin->high[a], own.low[a]);
    abut_raise_maximum(&bin->negated_low[a], -own.low[a]);
  }
  abut_raise_maximum(&bin->radius, point.radius);
  abut_raise_maximum(&bin->norm, abut_one_norm(point.x));
}

/* Flags a particle of the surface for each neighbour rank that needs it. */
ABUT_INLINE void abut_flag_ghost(const abut_halo_args *args, int64_t k) {
  const int32_t bin = args->surface_bins[k];
  uint32_t flags = 0;
  if (bin != ABUT_NO_BIN && args->first_regions[bin] < args->first_regions[bin + 1]) {
    const abut_point point =
        abut_owned_point(args, args->is_float32, args->dimensions, args->surface[k]);
    const abut_aabb own = abut_aabb_of_point(args, args->periodic, &point);
    for (int32_t r = args->first_regions[bin]; r < args->first_regions[bin + 1]; ++r) {
      const int32_t bit = args->regions[r].neighbour - args->first_neighbour;
      if (bit >= 0 && bit < args->neighbours)
        flags |= (uint32_t)abut_aabbs_in_reach(&args->metric, &own, &args->regions[r].bounds)
                 << bit;
    }
  }
  for (int32_t bit = 0; bit < args->neighbours; bit += 8)
    args->flags[bit / 8 * args->plane_bytes + k] = (uint8_t)(flags >> bit);
}

#endif
