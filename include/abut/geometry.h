/* Gives the geometry of an entry of the list that abut_update keeps, in the caller's own CUDA
 * kernel or OpenMP loop. This is much faster than storing the geometry, and it stays right when the
 * caller wraps its particles or deforms its box.
 *
 *     abut_geometry32 pair;
 *     if (abut_entry_geometry32(&view, i, j, spheres[i], spheres[j], &pair) == ABUT_TOUCHING) ...
 *
 * The rules of abut/neighbours.h on compiler flags and memory hold here too. */
#ifndef ABUT_GEOMETRY_H
#define ABUT_GEOMETRY_H

#include "abut.h"
#include "detail/compiler.h"
#include "detail/nearest_image.h"
#include "detail/pair_rule.h"
#include "neighbours.h"
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Implements abut_result_geometry. It returns ABUT_ERROR_VERSION, and writes nothing, unless the
 * library serves `version`. */
ABUT_API abut_status abut_result_geometry_checked(const abut_result *result, int32_t version,
                                                  abut_geometry_view *view, abut_error *error);

#ifdef __cplusplus
}
#endif

/* Describes a result that abut_update has filled, or that is reserved for it, without blocking. A
 * view is a plain value that can be passed to a kernel, and its members are private. It lasts until
 * the next update; in a reserved result, through all updates and replays with the same arrays and
 * reach. A periodic list that stores shifts or vectors has no view, since its box may be narrow. */
static inline abut_status abut_result_geometry(const abut_result *result, abut_geometry_view *view,
                                               abut_error *error) {
  return abut_result_geometry_checked(result, ABUT_VIEW_VERSION, view, error);
}

/* A sphere is a particle as the latest abut_update saw it. In two dimensions x[2] is 0. A reach
 * with a cutoff ignores the radius. With cutoffs by type, give both spheres half the pair's cutoff
 * as their radius. */
typedef struct abut_sphere32 {
  float x[3], radius;
} abut_sphere32;

typedef struct abut_sphere64 {
  double x[3], radius;
} abut_sphere64;

/* The vector leads from i to the nearest image of j. Each of its components is the pair rule's,
 * rounded to float32. */
typedef struct abut_geometry32 {
  float vector[3];
  float distance_squared;
} abut_geometry32;

/* This geometry is the pair rule's own, to the last bit. */
typedef struct abut_geometry64 {
  double vector[3];
  double distance_squared;
  int32_t shift[3];
} abut_geometry64;

typedef enum abut_proximity {
  ABUT_APART = 0,
  ABUT_TOUCHING = 1, /* The pair rule holds without the margin. */
  ABUT_ABSENT = 2    /* One of the two has been removed since the rebuild. The geometry is 0. */
} abut_proximity;

/* Sets the geometry of the entry (i, j), whose indices are as the list holds them. */
ABUT_INLINE abut_proximity abut_entry_geometry64(const abut_geometry_view *view, int32_t i,
                                                 int32_t j, abut_sphere64 from, abut_sphere64 to,
                                                 abut_geometry64 *geometry) {
  const bool is_absent = abut_is_absent(view, i, j);
  abut_separation separation = ABUT_ZEROED;
  if (!is_absent) abut_separate_nearest(&view->current->box, from.x, to.x, &separation);
  geometry->distance_squared = separation.squared;
  ABUT_EACH_AXIS(k) {
    geometry->vector[k] = separation.vector[k];
    geometry->shift[k] = separation.shift[k];
  }
  if (is_absent) return ABUT_ABSENT;
  const double contact_distance = abut_formula_contact(&view->rule, from.radius, to.radius);
  return abut_within(separation.squared, contact_distance) ? ABUT_TOUCHING : ABUT_APART;
}

/* Does the same for float32 particles. It turns to float64 only for an entry that crosses a
 * periodic face or is within rounding of touching, so it decides just as the pair rule does. */
ABUT_INLINE abut_proximity abut_entry_geometry32(const abut_geometry_view *view, int32_t i,
                                                 int32_t j, abut_sphere32 from, abut_sphere32 to,
                                                 abut_geometry32 *geometry) {
  float *d = geometry->vector;
  ABUT_EACH_AXIS(k) d[k] = to.x[k] - from.x[k];
  const float squared = geometry->distance_squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
  const float contact = abut_contact_distance32(view, from.radius, to.radius);
  const bool is_within = squared < abut_surely_within(contact);
  const bool is_beyond = squared > abut_surely_beyond(contact);
#ifdef __CUDA_ARCH__
  /* This is the same as the two tests below, with one branch for nearly every entry. */
  if (ABUT_LIKELY((is_within | (is_beyond & (squared < view->current->unwrapped_limit))) &
                  !view->absent))
    return is_within ? ABUT_TOUCHING : ABUT_APART;
#endif
  if (is_within && !abut_is_absent(view, i, j)) return ABUT_TOUCHING;
  if (is_beyond && squared < view->current->unwrapped_limit && !abut_is_absent(view, i, j))
    return ABUT_APART;

  abut_sphere64 wide_from, wide_to;
  abut_geometry64 exact;
  ABUT_EACH_AXIS(k) {
    wide_from.x[k] = abut_widen(from.x[k]);
    wide_to.x[k] = abut_widen(to.x[k]);
  }
  wide_from.radius = abut_widen(from.radius);
  wide_to.radius = abut_widen(to.radius);
  const abut_proximity proximity = abut_entry_geometry64(view, i, j, wide_from, wide_to, &exact);
  ABUT_EACH_AXIS(k) d[k] = (float)exact.vector[k];
  geometry->distance_squared = (float)exact.distance_squared;
  return proximity;
}

#endif
