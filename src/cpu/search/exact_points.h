/* The float64 pair rule for a vector of listed candidates, in open space. It serves clusters in
 * which float32 decides little: lattices whose spacing equals the reach, and particles very far
 * from the origin. The candidates' own values are loaded once, and all the cluster's particles then
 * scan them. */
#ifndef ABUT_CPU_SEARCH_EXACT_POINTS_H
#define ABUT_CPU_SEARCH_EXACT_POINTS_H

#include "core/build/cell_list.h"
#include "core/search/search_args.h"
#include "cpu/runtime/cache.h"
#include "cpu/search/candidate_list.h"
#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Entry k is that of the candidate list, in the caller's units. The last vector is padded. */
typedef struct exact_points {
  _Alignas(ABUT_CACHE_LINE) double x[3][MAX_CANDIDATES + LANES];
  double radius[MAX_CANDIDATES + LANES];
  int32_t is_pair[MAX_CANDIDATES + LANES]; /* all ones or zero, for the latest query */
  uint32_t cluster_end;                    /* of the cluster that they belong to, or 0 */
} exact_points;

/* With float32 input in open space, the float32 positions are the caller's own values times a power
 * of two. */
ABUT_INLINE bool positions32_are_exact(const abut_search_args *args) {
  return args->grid.view.params->rounding == 0;
}

ABUT_INLINE void set_exact_point(exact_points *points, size_t at, abut_point point) {
  ABUT_EACH_AXIS(k) points->x[k][at] = point.x[k];
  points->radius[at] = point.radius;
}

ABUT_INLINE abut_point exact_point_at(const exact_points *points, bool has_radii, size_t at) {
  return (abut_point){{points->x[0][at], points->x[1][at], points->x[2][at]},
                      has_radii ? points->radius[at] : 0};
}

/* Recovers the caller's values from exact float32 positions, which avoids a cache miss for each.
 * Returns false if one was scaled down to FLT_MIN or less, and so may have underflowed. */
ABUT_INLINE bool unscale_candidates(exact_points *points, const candidate_list *list,
                                    bool has_radii, double scale) {
  int32_t tiny = 0;
  for (size_t at = 0, count = list->count; at < count; ++at) {
    const float x = list->x[at], y = list->y[at], z = list->z[at];
    const float radius = has_radii ? list->radius[at] : 1;
    tiny |=
        (fabsf(x) <= FLT_MIN) | (fabsf(y) <= FLT_MIN) | (fabsf(z) <= FLT_MIN) | (radius <= FLT_MIN);
    set_exact_point(points, at, (abut_point){{x * scale, y * scale, z * scale}, radius * scale});
  }
  return !(tiny && scale > 1);
}

/* Prefetches the values that the rule will read. They are in the caller's order and a search goes
 * in cell order, so each may miss the cache. A point may straddle two lines, so both its ends are
 * fetched. The function is always inlined, because gcc drops calls to one that only prefetches. */
ABUT_INLINE void prefetch_exact_points(const abut_search_args *args, const candidate_list *list) {
  const abut_particle_data *particles = &args->grid.view.particles;
  if (positions32_are_exact(args) || list->count > MAX_CANDIDATES) return;
  for (uint32_t at = 0; at < list->count; ++at) {
    __builtin_prefetch(abut_point_address(particles, list->index[at]));
    __builtin_prefetch(abut_point_address(particles, list->index[at] + INT64_C(1)) - 1);
  }
}

ABUT_INLINE void load_exact_points(exact_points *points, const abut_search_args *args,
                                   const candidate_list *list, bool has_radii) {
  const abut_view *view = &args->grid.view;
  const size_t count = list->count;
  if (!positions32_are_exact(args) ||
      !unscale_candidates(points, list, has_radii, 1 / view->params->unit))
    for (size_t at = 0; at < count; ++at)
      set_exact_point(points, at, abut_get_point(&view->particles, list->index[at]));
  for (size_t at = count; at < count + LANES; ++at)
    set_exact_point(points, at, (abut_point){{INFINITY}, 0});
  points->cluster_end = list->cluster.end;
}

/* Sets `is_pair` for the first `count` entries, with entry `query`. */
ABUT_INLINE void test_exact(exact_points *points, abut_rule rule, bool has_radii, size_t query,
                            size_t count) {
  const abut_point from = exact_point_at(points, has_radii, query);
  if (!has_radii) rule.kind = ABUT_REACH_CUTOFF;
  for (size_t at = 0; at < count; ++at) {
    const abut_point to = exact_point_at(points, has_radii, at);
    abut_separation separation;
    abut_separate(NULL, false, &from, &to, (const int32_t[3]){0}, &separation);
    points->is_pair[at] =
        -abut_within(separation.squared, abut_formula_reach(&rule, from.radius, to.radius));
  }
}

#endif
