/* The ingest, which is the first stage of a build. It checks each of the caller's particles, copies
 * it, and adds it to the input statistics from which the grid parameters are chosen. */
#ifndef ABUT_CORE_BUILD_INGEST_KERNELS_H
#define ABUT_CORE_BUILD_INGEST_KERNELS_H

#include "common/particle_columns.h"
#include "core/build/box_setup.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Between these limits R*R neither underflows nor overflows. */
#define ABUT_MIN_REACH 1e-150
#define ABUT_MAX_REACH 1e150

/* Each member is an atomic sum or maximum, and must be zero before an ingest. Lengths are stored as
 * the bits of doubles; see abut_bits_of. */
typedef struct abut_input_stats {
  uint64_t error_flag;
  uint64_t extent, radius;   /* the largest absolute coordinate, and the largest radius */
  uint64_t active;           /* the number of active particles */
  uint64_t from_first_ghost; /* the count minus the first ghost's index; 0 with no ghost */
  uint64_t finished_blocks;  /* used by CUDA's fused ingest to count finished blocks */
  uint64_t one_sided_span;   /* see abut_grid_params */
  /* These hold the number of particles and the largest radius in each size class. */
  uint64_t class_counts[ABUT_SIZE_CLASSES], class_radii[ABUT_SIZE_CLASSES];
  /* CUDA sets bit c of element k if a level of the classes from c to c + k would be crowded. */
  uint64_t crowded_levels[ABUT_CLASSES_IN_LEVEL];
} abut_input_stats;

/* One thread gathers these statistics, and adds them to the shared ones with abut_merge_stats. */
typedef struct abut_partial_stats {
  uint64_t error_flag;
  double extent, radius;
  int32_t active, from_first_ghost;
} abut_partial_stats;

typedef struct abut_ingest_args {
  abut_particles from; /* with y, z and the strides filled in, where the back end can read it */
  abut_particle_data to;
  abut_reach_bound bound;
  int32_t targets; /* how many particles the exclusions may name */
  int32_t type_count;
  const float *type_radii; /* with types */
  abut_input_stats *stats;
} abut_ingest_args;

/* Copies the number at `offset` bytes from `first` to element `slot` of `to`, and returns it. The
 * host uses memcpy because its arrays may be misaligned, as in a packed struct. */
ABUT_INLINE double abut_copy_number(const void *first, int64_t offset, bool is_float32, void *to,
                                    int64_t slot) {
  const char *from = (const char *)first + offset;
#ifdef __CUDA_ARCH__
  if (is_float32) return ((float *)to)[slot] = __ldg((const float *)from);
  return ((double *)to)[slot] = __ldg((const double *)from);
#else
  float narrow;
  double wide;
  if (is_float32) {
    memcpy(&narrow, from, sizeof narrow);
    return ((float *)to)[slot] = narrow;
  }
  memcpy(&wide, from, sizeof wide);
  return ((double *)to)[slot] = wide;
#endif
}

/* Returns the number at `offset` bytes from `first`, as abut_copy_number reads it. */
ABUT_INLINE double abut_read_number(const void *first, int64_t offset, bool is_float32) {
  float narrow;
  double wide;
  return abut_copy_number(first, offset, is_float32, is_float32 ? (void *)&narrow : (void *)&wide,
                          0);
}

/* Returns the caller's particle i, unchecked. */
ABUT_INLINE abut_point abut_read_point(const abut_particles *from, bool is_float32, int32_t i) {
  const int64_t offset = i * from->stride;
  abut_point point;
  point.x[0] = abut_read_number(from->x, offset, is_float32);
  point.x[1] = abut_read_number(from->y, offset, is_float32);
  point.x[2] = from->dimensions == 2 ? 0 : abut_read_number(from->z, offset, is_float32);
  point.radius =
      from->radii ? abut_read_number(from->radii, i * from->radius_stride, is_float32) : 0;
  return point;
}

/* Returns the role of the caller's particle i, unchecked. `live` is the live count. */
ABUT_INLINE int abut_role_in(const abut_particles *from, int32_t live, int32_t i) {
  const int role = i >= live ? (int)ABUT_ROLE_INACTIVE : from->roles ? from->roles[i] : 0;
  return role == ABUT_ROLE_OWNED && i >= from->count - from->ghost_count ? (int)ABUT_ROLE_GHOST
                                                                         : role;
}

ABUT_INLINE void abut_note_error(abut_partial_stats *partial, abut_error_cause cause,
                                 int64_t index) {
  partial->error_flag = ABUT_MAX(partial->error_flag, abut_error_flag(cause, index));
}

/* A reach that is not positive is allowed, and finds no pairs. */
ABUT_INLINE bool abut_reach_is_allowed(double reach) {
  return reach <= 0 || (reach >= ABUT_MIN_REACH && reach <= ABUT_MAX_REACH);
}

/* Checks the type of particle i, and returns the radius of that type. */
ABUT_INLINE float abut_ingest_type(const abut_ingest_args *args, int32_t i,
                                   abut_partial_stats *partial) {
  const uint32_t type = (uint32_t)args->from.types[i] - (uint32_t)args->to.base;
  if (type < (uint32_t)args->type_count) return args->type_radii[type];
  abut_note_error(partial, ABUT_CAUSE_TYPE, i);
  return 0;
}

ABUT_INLINE void abut_store_number(void *to, int64_t slot, bool is_float32, float value) {
  if (is_float32)
    ((float *)to)[slot] = value;
  else
    ((double *)to)[slot] = value;
}

/* Copies and checks the position and radius of active particle i. `is_float32` and `has_radii`
 * equal those of args->to; they are parameters so that callers can pass constants. */
ABUT_INLINE void abut_ingest_point(const abut_ingest_args *args, bool is_float32, bool has_radii,
                                   int32_t i, abut_partial_stats *partial) {
  assert(is_float32 == args->to.is_float32 && has_radii == args->to.has_radii);
  const abut_particles *from = &args->from;
  const int64_t offset = i * from->stride, slot = (int64_t)i * (3 + has_radii);
  const bool is_2d = from->dimensions == 2;
  double x[3], radius = 0;
  x[0] = abut_copy_number(from->x, offset, is_float32, args->to.values, slot);
  x[1] = abut_copy_number(from->y, offset, is_float32, args->to.values, slot + 1);
  x[2] = is_2d ? 0 : abut_copy_number(from->z, offset, is_float32, args->to.values, slot + 2);
  if (is_2d) abut_store_number(args->to.values, slot + 2, is_float32, 0);
  if (has_radii && from->types) {
    radius = abut_ingest_type(args, i, partial);
    abut_store_number(args->to.values, slot + 3, is_float32, (float)radius);
  } else if (has_radii) {
    radius = abut_copy_number(from->radii, i * from->radius_stride, is_float32, args->to.values,
                              slot + 3);
  }

  if (!(abut_is_finite(x[0]) && abut_is_finite(x[1]) && abut_is_finite(x[2]))) {
    abut_note_error(partial, ABUT_CAUSE_POSITION, i);
  } else if (has_radii && !(abut_is_finite(radius) && radius >= 0)) {
    abut_note_error(partial,
                    abut_is_finite(radius) ? ABUT_CAUSE_NEGATIVE_RADIUS : ABUT_CAUSE_RADIUS, i);
  } else if (has_radii && !abut_reach_is_allowed(abut_own_reach(&args->bound, radius))) {
    abut_note_error(partial, ABUT_CAUSE_REACH, i);
  } else {
    const double magnitude = abut_max_norm(x);
    partial->extent = ABUT_MAX(magnitude, partial->extent);
    if (has_radii) partial->radius = ABUT_MAX(radius, partial->radius);
  }
  ++partial->active;
}

/* Copies and checks exclusion e, of particle i. Returns the key that it names. */
ABUT_INLINE int64_t abut_ingest_exclusion(const abut_ingest_args *args, int32_t i, int64_t e,
                                          abut_partial_stats *partial) {
  const abut_particle_data *to = &args->to;
  if (to->exclusion_tags) {
    to->exclusion_tags[e] = args->from.exclusion_tags[e];
    if (args->from.exclusion_tags[e] > ABUT_MAX_TAG) abut_note_error(partial, ABUT_CAUSE_TAG, i);
  }
  if (to->excluded_ids) return to->excluded_ids[e] = args->from.excluded_ids[e];
  const int32_t other = to->exclusions[e] = args->from.exclusions[e];
  if (other < to->base || other - to->base >= args->targets)
    abut_note_error(partial, ABUT_CAUSE_EXCLUSION, i);
  return other;
}

/* The particle's id must have been copied already. */
ABUT_INLINE void abut_ingest_exclusions(const abut_ingest_args *args, int32_t i,
                                        abut_partial_stats *partial) {
  const int64_t base = args->to.base, *offsets = args->from.exclusion_offsets;
  const int64_t begin = offsets[i], end = offsets[i + 1],
                key = abut_key_in(&args->to, &args->to, i);
  uint64_t farthest = 0;
  if (begin < base || end < begin || end > args->from.exclusion_count + base) {
    abut_note_error(partial, ABUT_CAUSE_EXCLUSION_OFFSETS, i);
    return;
  }
  for (int64_t e = begin - base; e < end - base; ++e) {
    const int64_t other = abut_ingest_exclusion(args, i, e, partial);
    const uint64_t distance = (uint64_t)ABUT_MAX(key, other) - (uint64_t)ABUT_MIN(key, other);
    farthest = ABUT_MAX(farthest, distance);
  }
  const abut_exclusion_span span = {(uint16_t)key,
                                    (uint16_t)ABUT_MIN(farthest, (uint64_t)UINT16_MAX)};
  args->to.exclusion_spans[i] = span;
}

/* Copies and checks particle i's attributes, which are all its data but the position and radius.
 * `live` is the live count. Returns true if the particle is active. */
ABUT_INLINE bool abut_ingest_attributes(const abut_ingest_args *args, int32_t live, int32_t i,
                                        abut_partial_stats *partial) {
  const abut_particles *from = &args->from;
  const abut_particle_data *to = &args->to;
  const int role = abut_role_in(from, live, i);
  if (to->roles) to->roles[i] = (uint8_t)role;
  if (to->exclusion_offsets && i < live) {
    to->exclusion_offsets[i] = from->exclusion_offsets[i];
    if (i == live - 1) to->exclusion_offsets[live] = from->exclusion_offsets[live];
  }
  if (role == ABUT_ROLE_INACTIVE) return false;
  if (role > ABUT_ROLE_INACTIVE) abut_note_error(partial, ABUT_CAUSE_ROLE, i);
  if (role == ABUT_ROLE_GHOST)
    partial->from_first_ghost = ABUT_MAX(partial->from_first_ghost, to->count - i);
#define ABUT_COPY_COLUMN(CONSTANT, member, ...)                                                    \
  if (ABUT_COLUMN_##CONSTANT != ABUT_COLUMN_ROLES && to->member) to->member[i] = from->member[i];
  ABUT_PARTICLE_COLUMNS(ABUT_COPY_COLUMN)
#undef ABUT_COPY_COLUMN
  if (to->exclusion_offsets) abut_ingest_exclusions(args, i, partial);
  return true;
}

/* Returns true if any filter but the roles may keep two of the particles from pairing. Every column
 * but the ids and the types counts as a filter. */
ABUT_INLINE bool abut_has_filters_beyond_roles(const abut_particle_data *particles) {
#define ABUT_IS_FILTER(CONSTANT, member, ...)                                                      \
  || (ABUT_COLUMN_##CONSTANT != ABUT_COLUMN_IDS && ABUT_COLUMN_##CONSTANT != ABUT_COLUMN_ROLES &&  \
      ABUT_COLUMN_##CONSTANT != ABUT_COLUMN_TYPES && particles->member)
  return particles->exclusion_offsets ABUT_PARTICLE_COLUMNS(ABUT_IS_FILTER);
#undef ABUT_IS_FILTER
}

ABUT_INLINE bool abut_has_attributes(const abut_particle_data *particles) {
  return particles->roles || particles->ids || particles->types || particles->has_filters;
}

/* Returns how many of the particles exist. An invalid live count is an error, and gives 0. */
ABUT_INLINE int32_t abut_live_count(const abut_ingest_args *args, abut_partial_stats *partial) {
  const int32_t live = args->from.live_count ? *args->from.live_count : args->to.count;
  if (live >= 0 && live <= args->to.count) return live;
  abut_note_error(partial, ABUT_CAUSE_LIVE_COUNT, -1);
  return 0;
}

ABUT_INLINE void abut_merge_stats(abut_input_stats *stats, const abut_partial_stats *partial) {
  abut_set_error(&stats->error_flag, partial->error_flag);
  abut_atomic_max(&stats->extent, abut_bits_of(partial->extent));
  if (partial->radius > 0) abut_atomic_max(&stats->radius, abut_bits_of(partial->radius));
  if (partial->from_first_ghost)
    abut_atomic_max(&stats->from_first_ghost, (uint64_t)partial->from_first_ghost);
  abut_atomic_add(&stats->active, (uint64_t)partial->active);
}

/* Returns a particle's size class: how many times its own reach can be doubled without exceeding
 * the `largest` reach. Class 0 thus holds the largest particles, and the last class all that are
 * very small. Subtracting the bits of two positive doubles leaves floor(log2(ratio)) in the
 * exponent. */
ABUT_INLINE int abut_size_class(const abut_reach_bound *bound, double largest, double radius) {
  const double own = abut_own_reach(bound, radius);
  if (!(own > 0)) return largest > 0 ? ABUT_SIZE_CLASSES - 1 : 0;
  const uint64_t doublings = (abut_bits_of(largest) - abut_bits_of(own)) >> 52;
  return (int)ABUT_MIN(doublings, (uint64_t)ABUT_SIZE_CLASSES - 1);
}

ABUT_INLINE double abut_largest_reach(const abut_input_stats *stats,
                                      const abut_reach_bound *bound) {
  const double radius = abut_double_of(stats->radius);
  return abut_own_reach(bound, radius);
}

#endif
