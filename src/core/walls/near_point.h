/* Examines a candidate in float64, and orders the near points that come of that. */
#ifndef ABUT_CORE_WALLS_NEAR_POINT_H
#define ABUT_CORE_WALLS_NEAR_POINT_H

#include "core/walls/candidates.h"
#include "core/walls/closest_point.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_set.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A near point is an element's closest point to a query's centre. */
typedef struct abut_near_point {
  double distance, normal[3];
  int32_t wall, element, image; /* as in its candidate */
} abut_near_point;

/* Returns true if `a` comes before `b` in the order of the wall rule. */
ABUT_INLINE bool abut_precedes(const abut_near_point *a, const abut_near_point *b) {
  if (a->distance != b->distance) return a->distance < b->distance;
  if (a->wall != b->wall) return a->wall < b->wall;
  return a->element != b->element ? a->element < b->element : a->image < b->image;
}

ABUT_INLINE const abut_element *abut_element_of(const abut_wall_set *set, int32_t wall,
                                                int32_t index) {
  return &set->elements[set->shapes[wall].first_element + index];
}

/* Gives a candidate's closest point to the query's centre plus `offset`, which may be null. The
 * offset is added last, so that it keeps its precision far from the origin. */
ABUT_INLINE abut_closest_point abut_closest_on(const abut_placed_walls *walls,
                                               const abut_wall_query *query,
                                               const abut_wall_candidate *candidate,
                                               const double offset[3]) {
  const abut_element *element = abut_element_of(&walls->set, candidate->wall, candidate->element);
  double from_origin[3], local_offset[3];
  abut_local_centre(walls, query, candidate->wall, candidate->image, from_origin);
  abut_local_offset(&walls->placements[candidate->wall], offset, local_offset);
  ABUT_EACH_AXIS(k) from_origin[k] = from_origin[k] - element->origin[k] + local_offset[k];
  return abut_closest_point_of(element, walls->set.shapes[candidate->wall].kind, from_origin);
}

/* Returns true, and sets `point`, if a candidate has a near point. */
ABUT_INLINE bool abut_examine(const abut_placed_walls *walls, const abut_wall_query *query,
                              abut_wall_candidate candidate, abut_near_point *point) {
  const abut_element *element = abut_element_of(&walls->set, candidate.wall, candidate.element);
  const abut_placement *placement = &walls->placements[candidate.wall];
  const abut_closest_point closest = abut_closest_on(walls, query, &candidate, NULL);
  const double distance = abut_distance_of(&closest);
  if (!(distance < query->reach) ||
      !abut_is_in_piece(element, &closest, candidate.piece, candidate.pieces))
    return false;
  double local[3];
  abut_normal_at(element, walls->set.shapes[candidate.wall].kind, &closest, distance, local);
  ABUT_EACH_AXIS(k) {
    const double row[3] = {placement->axes[0][k], placement->axes[1][k], placement->axes[2][k]};
    point->normal[k] = abut_dot(row, local) + 0.0; /* Adding 0 turns -0 into 0. */
  }
  point->distance = distance;
  point->wall = candidate.wall;
  point->element = candidate.element;
  point->image = candidate.image;
  return true;
}

#endif
