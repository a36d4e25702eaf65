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
} abut_wall_query;

ABUT_INLINE bool abut_admits(const abut_wall_query *query, const abut_wall_shape *shape) {
  return (query->category & shape->mask) && (shape->category & query->mask);
}

/* These are inclusive bounds on the shifts of a wall's images. */
typedef struct abut_shift_range {
  int32_t low[3], high[3];
} abut_shift_range;

enum { ABUT_MAX_WALL_IMAGES = 1000000 };

/* Finds the images of a wall that may lie within a query's reach. Returns their number, or -1 if
 * they are beyond a limit. */
ABUT_INLINE int32_t abut_find_shifts(const abut_placed_walls *walls, const abut_wall_query *query,
                                     int32_t wall, abut_shift_range *range) {
  ABUT_EACH_AXIS(k) range->low[k] = range->high[k] = 0;
  if (!walls->periodic || walls->set.shapes[wall].kind != ABUT_WALL_MESH) return 1;
  const abut_placement *placement = &walls->placements[wall];
  const double reach = 1.001 * query->reach + 0x1p-40 * abut_max_norm(query->centre);
  double images = 1;
  ABUT_EACH_AXIS(k) {
    const double centre = abut_fractional(walls->box, query->centre, k);
    const double radius = reach * walls->box->inverse_height[k];
    const double low = centre - radius - placement->high[k],
                 high = centre + radius - placement->low[k];
    if (!(fabs(low) < 0x1p30 && fabs(high) < 0x1p30)) return -1;
    range->low[k] = -(int32_t)abut_floor(-low);
    range->high[k] = (int32_t)abut_floor(high);
    images *= (double)range->high[k] - range->low[k] + 1;
  }
  return images > ABUT_MAX_WALL_IMAGES ? -1 : (int32_t)images;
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

/* Gives a query's centre in the frame of one image of a wall. */
ABUT_INLINE void abut_local_centre(const abut_placed_walls *walls, const abut_wall_query *query,
                                   int32_t wall, const int32_t shift[3], double local[3]) {
  const abut_placement *placement = &walls->placements[wall];
  double moved[3] = {0, 0, 0};
  if (walls->periodic) abut_translation(walls->box, shift, moved);
  ABUT_EACH_AXIS(k) moved[k] = query->centre[k] - moved[k] - placement->translation[k];
  ABUT_EACH_AXIS(a) local[a] = abut_dot(placement->axes[a], moved);
}

/* This is a ball in the coordinates of a mesh's tree. Its radius allows for the rounding of both.
 */
typedef struct abut_tree_ball {
  float centre[3], squared_radius;
} abut_tree_ball;

ABUT_INLINE abut_tree_ball abut_ball_in_tree(const abut_wall_shape *shape, const double local[3],
                                             const double offset[3], double radius) {
  abut_tree_ball ball;
  float magnitude = 0;
  ABUT_EACH_AXIS(k) {
    ball.centre[k] = (float)((local[k] - shape->corner[k] + offset[k]) * shape->unit);
    magnitude += fabsf(ball.centre[k]) + shape->size[k];
  }
  const float padded = (float)(radius * shape->unit) * (1 + 0x1p-20F) + 0x1p-21F * magnitude;
  ball.squared_radius = padded * padded;
  return ball;
}

/* Returns false if the distance field shows that a ball is clear of a mesh. The mesh lies in its
 * bounding box, so the distance to that box and the distance on from there add in squares. */
ABUT_INLINE bool abut_may_reach_mesh(const abut_wall_set *set, const abut_wall_shape *shape,
                                     const abut_tree_ball *ball) {
  float outside = 0, off_centre = 0;
  int32_t cell[3];
  ABUT_EACH_AXIS(k) {
    const float above = ball->centre[k] > 0 ? ball->centre[k] : 0;
    const float inside = ABUT_MIN(above, shape->size[k]);
    cell[k] = (int32_t)inside;
    const float from_centre = inside - (float)cell[k] - 0.5F;
    outside += (ball->centre[k] - inside) * (ball->centre[k] - inside);
    off_centre += from_centre * from_centre;
  }
  const uint8_t steps =
      set->distances[shape->first_cell +
                     ((cell[2] * shape->cells[1] + cell[1]) * shape->cells[0] + cell[0])];
  const float clearance = (float)steps * (1.0F / ABUT_DISTANCE_STEPS) - sqrtf(off_centre);
  return outside + (clearance > 0 ? clearance * clearance : 0) <= ball->squared_radius;
}

#endif
