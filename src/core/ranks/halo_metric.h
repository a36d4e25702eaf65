/* Bounding boxes in a periodic box, for choosing ghosts. The test is cheap and conservative: it may
 * find two bounding boxes in reach when no pair joins them, but never the reverse.
 *
 * The bounding boxes are aligned with three unit normals, and a point's coordinates are its
 * projections on those. On a periodic axis the normal is that of the periodic box's face, so a
 * shift changes the coordinate by a whole number of periods. No projection of a pair's separation
 * is longer than the separation, so a pair is within its reach R, modulo the period, on each axis.
 */
#ifndef ABUT_CORE_RANKS_HALO_METRIC_H
#define ABUT_CORE_RANKS_HALO_METRIC_H

#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>

/* The normals, periods and reach with which bounding boxes are compared. It is the same on every
 * rank, bit for bit. */
typedef struct abut_halo_metric {
  double normal[3][3];
  double period[3], inverse_period[3]; /* Both are 0 on an open axis. */
  double box_length_sum;               /* the summed lengths of the periodic box vectors */
  double relative_error; /* a bound on a coordinate's error, relative to the size of its inputs */
  bool sums_radii;       /* R uses the sum of two radii if this is set, and otherwise the larger. */
  double fixed_reach;    /* the part of R that does not depend on the radii */
} abut_halo_metric;

/* The axis-aligned bounding box of some particles' centres, and their largest radius. */
typedef struct abut_aabb {
  double low[3], high[3];
  double max_radius;
} abut_aabb;

/* Widens the reach by what rounding can lose, here or in the pair rule, provided that no particle's
 * radius plus the 1-norm of its position exceeds `magnitude`. */
ABUT_INLINE void abut_add_tolerance(abut_halo_metric *m, double magnitude) {
  m->fixed_reach += m->relative_error * (magnitude + m->box_length_sum + fabs(m->fixed_reach));
}

/* Returns the multiple of the axis's period that is nearest to `u`, or 0 on an open axis. Adding
 * 1.5 * 2^52 rounds to an integer, and vectorises on any x86-64. It needs the default rounding
 * mode.
 */
ABUT_INLINE double abut_nearest_multiple(const abut_halo_metric *m, int axis, double u) {
  return ((u * m->inverse_period[axis] + 0x1.8p52) - 0x1.8p52) * m->period[axis];
}

/* Returns the coordinate of the point's image that is nearest to `centre`. That keeps a compact
 * subdomain in one piece, whether it straddles a face or its particles have been wrapped. */
ABUT_INLINE double abut_nearest_coordinate(const abut_halo_metric *m, int axis, double centre,
                                           const double x[3]) {
  const double u = abut_dot(m->normal[axis], x);
  return u - abut_nearest_multiple(m, axis, u - centre);
}

ABUT_INLINE abut_aabb abut_empty_aabb(void) {
  const abut_aabb empty = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, -1};
  return empty;
}

ABUT_INLINE bool abut_aabb_is_empty(const abut_aabb *a) { return !(a->max_radius >= 0); }

ABUT_INLINE void abut_merge_aabb(abut_aabb *a, const abut_aabb *other) {
  for (int k = 0; k < 3; k++) {
    a->low[k] = ABUT_MIN(a->low[k], other->low[k]);
    a->high[k] = ABUT_MAX(a->high[k], other->high[k]);
  }
  a->max_radius = ABUT_MAX(a->max_radius, other->max_radius);
}

/* Returns the largest R between the particles of two bounding boxes. */
ABUT_INLINE double abut_reach_between(const abut_halo_metric *m, const abut_aabb *a,
                                      const abut_aabb *b) {
  return m->fixed_reach +
         (m->sums_radii ? a->max_radius + b->max_radius : ABUT_MAX(a->max_radius, b->max_radius));
}

/* Returns whether a pair could join two bounding boxes that are not empty. The result is the same
 * for (b, a), bit for bit, so two ranks always agree on whether they are neighbours. */
ABUT_INLINE bool abut_aabbs_in_reach(const abut_halo_metric *m, const abut_aabb *a,
                                     const abut_aabb *b) {
  const double reach = abut_reach_between(m, a, b);
  bool in_reach = true;
  for (int k = 0; k < 3; k++) {
    double distance = fabs(0.5 * ((a->low[k] + a->high[k]) - (b->low[k] + b->high[k])));
    double half_widths = 0.5 * ((a->high[k] - a->low[k]) + (b->high[k] - b->low[k]));
    in_reach &= fabs(distance - abut_nearest_multiple(m, k, distance)) - half_widths < reach;
  }
  return in_reach;
}

#endif
