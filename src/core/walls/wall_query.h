/* One sphere as the walls see it: the periodic images of each wall that it may reach, its place in
 * a wall's frame, and the test of a mesh's distance field. */
#ifndef ABUT_CORE_WALLS_WALL_QUERY_H
#define ABUT_CORE_WALLS_WALL_QUERY_H

#include "core/walls/pose_kernels.h"
#include "core/walls/wall_set.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* These are the walls as one search has placed them. */
typedef struct abut_placed_walls {
  abut_wall_set set;
  const abut_placement *placements;
  const abut_box *box;
  bool periodic;
} abut_placed_walls;

typedef struct abut_wall_query {
  double centre[3], radius, reach; /* The reach includes the margin. */
  uint32_t category, mask;
  /* If this is not null, it holds every leaf that the query may reach, and stands in for the trees.
   * Each wall's leaves follow a heading, and a last heading names a wall beyond all the others. */
  const abut_tree_node *leaves;
} abut_wall_query;

ABUT_INLINE abut_tree_node abut_heading_of(int32_t wall, int32_t leaves) {
  const abut_tree_node heading = {{0, 0, 0}, wall, {0, 0, 0}, 0, (uint16_t)leaves};
  return heading;
}

ABUT_INLINE bool abut_admits(const abut_wall_query *query, const abut_wall_shape *shape) {
  return (query->category & shape->mask) && (shape->category & query->mask);
}

/* These are inclusive bounds on the shifts of a wall's images. */
typedef struct abut_shift_range {
  int32_t low[3], high[3];
} abut_shift_range;

enum { ABUT_MAX_WALL_IMAGES = 1000000 };

/* This is a range of fractional coordinates along each axis. */
typedef struct abut_fractional_bounds {
  double low[3], high[3];
} abut_fractional_bounds;

/* Returns a range that holds a ball, with room for rounding. */
ABUT_INLINE abut_fractional_bounds abut_bounds_of_ball(const abut_box *box, const double centre[3],
                                                       double radius) {
  abut_fractional_bounds bounds;
  const double padded = 1.001 * radius + 0x1p-40 * abut_max_norm(centre);
  ABUT_EACH_AXIS(k) {
    bounds.low[k] = abut_fractional(box, centre, k) - padded * box->inverse_height[k];
    bounds.high[k] = abut_fractional(box, centre, k) + padded * box->inverse_height[k];
  }
  return bounds;
}

/* Finds the images of a mesh that meet some bounds. Returns their number, or -1 if they are beyond
 * a limit. */
ABUT_INLINE int32_t abut_shifts_within(const abut_placement *placement,
                                       const abut_fractional_bounds *bounds,
                                       abut_shift_range *range) {
  double images = 1;
  ABUT_EACH_AXIS(k) {
    const double low = bounds->low[k] - placement->high[k],
                 high = bounds->high[k] - placement->low[k];
    if (!(fabs(low) < 0x1p30 && fabs(high) < 0x1p30)) return -1;
    range->low[k] = -(int32_t)abut_floor(-low);
    range->high[k] = (int32_t)abut_floor(high);
    images *= (double)range->high[k] - range->low[k] + 1;
  }
  return images > ABUT_MAX_WALL_IMAGES ? -1 : (int32_t)images;
}

ABUT_INLINE bool abut_repeats(const abut_placed_walls *walls, int32_t wall) {
  return walls->periodic && walls->set.shapes[wall].kind == ABUT_WALL_MESH;
}

/* Does the same as abut_shifts_within, for any wall and the reach of one query. */
ABUT_INLINE int32_t abut_find_shifts(const abut_placed_walls *walls, const abut_wall_query *query,
                                     int32_t wall, abut_shift_range *range) {
  ABUT_EACH_AXIS(k) range->low[k] = range->high[k] = 0;
  if (!abut_repeats(walls, wall)) return 1;
  const abut_fractional_bounds bounds =
      abut_bounds_of_ball(walls->box, query->centre, query->reach);
  return abut_shifts_within(&walls->placements[wall], &bounds, range);
}

ABUT_INLINE bool abut_has_too_many_wall_images(const abut_placed_walls *walls,
                                               const abut_wall_query *query) {
  abut_shift_range range;
  for (int32_t wall = 0; walls->periodic && wall < walls->set.count; ++wall)
    if (abut_admits(query, &walls->set.shapes[wall]) &&
        abut_find_shifts(walls, query, wall, &range) < 0)
      return true;
  return false;
}

/* Gives the shift of one of a range's images, which are numbered in ascending order. */
ABUT_INLINE void abut_shift_at(const abut_shift_range *range, int32_t image, int32_t shift[3]) {
  ABUT_EACH_AXIS(k) shift[k] = range->low[k];
  if (!image) return;
  const int32_t across = range->high[1] - range->low[1] + 1,
                deep = range->high[2] - range->low[2] + 1;
  shift[0] += image / deep / across;
  shift[1] += image / deep % across;
  shift[2] += image % deep;
}

/* Gives a point in the frame of a wall whose image has been `moved` by whole box vectors. */
ABUT_INLINE void abut_to_local(const abut_placement *placement, const double moved[3],
                               const double x[3], double local[3]) {
  double from_origin[3];
  ABUT_EACH_AXIS(k) from_origin[k] = x[k] - moved[k] - placement->translation[k];
  ABUT_EACH_AXIS(a) local[a] = abut_dot(placement->axes[a], from_origin);
}

/* Gives the shift of one of the images of a wall that a query may reach. */
ABUT_INLINE void abut_shift_of_image(const abut_placed_walls *walls, const abut_wall_query *query,
                                     int32_t wall, int32_t image, int32_t shift[3]) {
  abut_shift_range range;
  abut_find_shifts(walls, query, wall, &range);
  abut_shift_at(&range, image, shift);
}

/* Gives a query's centre in the frame of one of those images. */
ABUT_INLINE void abut_local_centre(const abut_placed_walls *walls, const abut_wall_query *query,
                                   int32_t wall, int32_t image, double local[3]) {
  double moved[3] = {0, 0, 0};
  if (abut_repeats(walls, wall)) {
    int32_t shift[3];
    abut_shift_of_image(walls, query, wall, image, shift);
    abut_translation(walls->box, shift, moved);
  }
  abut_to_local(&walls->placements[wall], moved, query->centre, local);
}

/* Turns a vector into a wall's frame. Null stands for zero. */
ABUT_INLINE void abut_local_offset(const abut_placement *placement, const double offset[3],
                                   double local[3]) {
  ABUT_EACH_AXIS(a) local[a] = offset ? abut_dot(placement->axes[a], offset) : 0;
}

/* This is a ball in the coordinates of a mesh's tree. Near the mesh, the rounding of its centre is
 * covered by the padding of the boxes, and far from it by that of the radius. */
typedef struct abut_tree_ball {
  float centre[3], squared_radius;
} abut_tree_ball;

ABUT_INLINE abut_tree_ball abut_ball_in_tree(const abut_wall_shape *shape, const double local[3],
                                             const double offset[3], double radius) {
  abut_tree_ball ball;
  const float padded = (float)(radius * shape->unit) * (1 + 0x1p-20F);
  ABUT_EACH_AXIS(k)
  ball.centre[k] = (float)((local[k] - shape->corner[k] + offset[k]) * shape->unit);
  ball.squared_radius = padded * padded;
  return ball;
}

/* This says where a point lies in a mesh's distance field. One outside the field has the cell of
 * the nearest point inside. Both distances are squared. */
typedef struct abut_field_place {
  int32_t cell;
  float to_field, to_cell_centre;
} abut_field_place;

ABUT_INLINE abut_field_place abut_place_in_field(const abut_wall_shape *shape, const float x[3]) {
  abut_field_place place = {0, 0, 0};
  ABUT_UNROLL(3) for (int k = 2; k >= 0; --k) {
    const float above = x[k] > 0 ? x[k] : 0, inside = ABUT_MIN(above, shape->size[k]);
    const int32_t cell = (int32_t)inside;
    const float from_centre = inside - (float)cell - 0.5F;
    place.cell = place.cell * shape->cells[k] + cell;
    place.to_field += (x[k] - inside) * (x[k] - inside);
    place.to_cell_centre += from_centre * from_centre;
  }
  return place;
}

/* Returns a lower bound on the squared distance from a place to its mesh, given the `steps` of its
 * cell. The mesh lies inside the field, so the distance to the field and the distance on from there
 * add in squares. */
ABUT_INLINE float abut_least_squared_distance(abut_field_place place, int32_t steps) {
  const float onwards = (float)steps * (1.0F / ABUT_DISTANCE_STEPS) - sqrtf(place.to_cell_centre);
  return place.to_field + (onwards > 0 ? onwards * onwards : 0);
}

ABUT_INLINE bool abut_may_reach_mesh(const abut_wall_set *set, const abut_wall_shape *shape,
                                     const abut_tree_ball *ball) {
  const abut_field_place place = abut_place_in_field(shape, ball->centre);
  return abut_least_squared_distance(place, set->distances[shape->first_cell + place.cell]) <=
         ball->squared_radius;
}

#endif
