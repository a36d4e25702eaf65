/* Selects the particles of a block that may be near a wall, in loops that the compiler vectorises.
 * It may select more than abut_select_particle does, which also serves any block that has bad data
 * or meets many periodic images. */
#ifndef ABUT_CPU_WALLS_SELECTION_H
#define ABUT_CPU_WALLS_SELECTION_H

#include "core/build/ingest_kernels.h"
#include "core/walls/closest_point.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_query.h"
#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BLOCK_SIZE = 128, MAX_BLOCK_IMAGES = 12 };

typedef struct sphere_block {
  _Alignas(64) double x[3][BLOCK_SIZE];
  double radius[BLOCK_SIZE];
  int32_t is_selected[BLOCK_SIZE];
  int32_t count;
} sphere_block;

ABUT_INLINE void load_numbers(sphere_block *block, const abut_particles *particles, int32_t first,
                              bool is_float32) {
  const abut_particles from = *particles;
  for (int32_t k = 0, count = block->count; k < count; ++k) {
    const int64_t i = first + k;
    block->x[0][k] = abut_read_number(from.x, i * from.stride, is_float32);
    block->x[1][k] = abut_read_number(from.y, i * from.stride, is_float32);
    block->x[2][k] = abut_read_number(from.z, i * from.stride, is_float32);
    block->radius[k] = abut_read_number(from.radii, i * from.radius_stride, is_float32);
  }
}

/* Returns false unless the block's numbers are all ordinary. A particle that is not owned may hold
 * anything, so it gets the numbers of one that is. */
ABUT_INLINE bool load_block(sphere_block *block, const abut_wall_pass *pass, int32_t first) {
  const abut_particles *particles = &pass->particles;
  const uint8_t *roles = particles->roles ? particles->roles + first : NULL;
  const double margin = pass->margin;
  int32_t owned = 0, is_unusual = 0;
  if (particles->type == ABUT_FLOAT32)
    load_numbers(block, particles, first, true);
  else
    load_numbers(block, particles, first, false);
  while (roles && owned < block->count - 1 && roles[owned]) ++owned;
  for (int32_t k = 0; roles && k < block->count; ++k) {
    if (!roles[k]) continue;
    is_unusual |= roles[k] > ABUT_ROLE_INACTIVE;
    ABUT_EACH_AXIS(a) block->x[a][k] = block->x[a][owned];
    block->radius[k] = block->radius[owned];
  }
  for (int32_t k = 0, count = block->count; k < count; ++k) {
    const double radius = block->radius[k];
    const double sum = fabs(block->x[0][k]) + fabs(block->x[1][k]) + fabs(block->x[2][k]) + radius;
    is_unusual |= !((sum + fabs(margin) <= ABUT_MAX_REACH) & (radius >= 0) &
                    (fabs(radius + margin) >= ABUT_MIN_REACH));
    block->is_selected[k] = 0;
  }
  return !is_unusual;
}

ABUT_INLINE abut_fractional_bounds bounds_of_block(const sphere_block *block, const abut_box *box,
                                                   double margin) {
  double low[3], high[3], centre[3], radius = 0;
  for (int a = 0; a < 3; ++a) {
    double least = INFINITY, most = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : most, radius)
    for (int32_t k = 0; k < block->count; ++k) {
      least = ABUT_MIN(least, block->x[a][k]);
      most = ABUT_MAX(most, block->x[a][k]);
      radius = ABUT_MAX(radius, block->radius[k]);
    }
    low[a] = least;
    high[a] = most;
    centre[a] = (least + most) / 2;
  }
  abut_fractional_bounds bounds = abut_bounds_of_ball(box, centre, fmax(radius + margin, 0));
  ABUT_EACH_AXIS(k) ABUT_EACH_AXIS(a) {
    const double half =
        0.501 * (high[a] - low[a]) * fabs(box->normal[k][a]) * box->inverse_height[k];
    bounds.low[k] -= half;
    bounds.high[k] += half;
  }
  return bounds;
}

/* The structs are passed by value, so that they cannot alias the block. */
ABUT_INLINE void select_near_mesh(sphere_block *block, abut_wall_shape shape,
                                  abut_placement placement, const double moved[3], double margin,
                                  const uint8_t *distances) {
  const double no_offset[3] = {0, 0, 0};
  const int32_t count = block->count;
  int32_t cells[BLOCK_SIZE];
  float to_field[BLOCK_SIZE], to_cell_centre[BLOCK_SIZE], squared_radii[BLOCK_SIZE];
  for (int32_t k = 0; k < count; ++k) {
    const double x[3] = {block->x[0][k], block->x[1][k], block->x[2][k]};
    double local[3];
    abut_to_local(&placement, moved, x, local);
    const abut_tree_ball ball =
        abut_ball_in_tree(&shape, local, no_offset, block->radius[k] + margin);
    const abut_field_place place = abut_place_in_field(&shape, ball.centre);
    cells[k] = place.cell;
    to_field[k] = place.to_field;
    to_cell_centre[k] = place.to_cell_centre;
    squared_radii[k] = ball.squared_radius;
  }
  for (int32_t k = 0; k < count; ++k) cells[k] = distances[cells[k]];
  for (int32_t k = 0; k < count; ++k) {
    const abut_field_place place = {0, to_field[k], to_cell_centre[k]};
    block->is_selected[k] |= abut_least_squared_distance(place, cells[k]) <= squared_radii[k];
  }
}

ABUT_INLINE void select_near_analytic(sphere_block *block, abut_element element, int32_t kind,
                                      abut_placement placement, double margin) {
  const double not_moved[3] = {0, 0, 0};
  for (int32_t k = 0, count = block->count; k < count; ++k) {
    const double x[3] = {block->x[0][k], block->x[1][k], block->x[2][k]};
    double local[3];
    abut_to_local(&placement, not_moved, x, local);
    ABUT_EACH_AXIS(a) local[a] -= element.origin[a];
    const abut_closest_point closest = abut_closest_point_of(&element, kind, local);
    const double reach = block->radius[k] + margin;
    block->is_selected[k] |= abut_dot(closest.gap, closest.gap) < 1.001 * reach * reach;
  }
}

/* Returns false if the block meets too many images of a wall. */
ABUT_INLINE bool select_in_block(sphere_block *block, const abut_wall_pass *pass) {
  const abut_placed_walls *walls = &pass->walls;
  abut_fractional_bounds bounds = {0};
  if (walls->periodic) bounds = bounds_of_block(block, walls->box, pass->margin);
  for (int32_t wall = 0; wall < walls->set.count; ++wall) {
    const abut_wall_shape *shape = &walls->set.shapes[wall];
    const abut_element *element = &walls->set.elements[shape->first_element];
    const abut_placement *placement = &walls->placements[wall];
    if (shape->kind == ABUT_WALL_PLANE)
      select_near_analytic(block, *element, ABUT_WALL_PLANE, *placement, pass->margin);
    if (shape->kind == ABUT_WALL_CYLINDER)
      select_near_analytic(block, *element, ABUT_WALL_CYLINDER, *placement, pass->margin);
    if (shape->kind != ABUT_WALL_MESH) continue;
    abut_shift_range range = {0};
    const int32_t images = walls->periodic ? abut_shifts_within(placement, &bounds, &range) : 1;
    if (images < 0 || images > MAX_BLOCK_IMAGES) return false;
    for (int32_t image = 0; image < images; ++image) {
      int32_t shift[3];
      double moved[3];
      abut_shift_at(&range, image, shift);
      abut_translation(walls->box, shift, moved);
      select_near_mesh(block, *shape, *placement, moved, pass->margin,
                       walls->set.distances + shape->first_cell);
    }
  }
  return true;
}

/* Writes the selected ones among `count` particles to `selected`, and returns their number. */
static int32_t select_particles(const abut_wall_pass *pass, int32_t first, int32_t count,
                                int32_t selected[BLOCK_SIZE]) {
  const uint8_t *roles = pass->particles.roles;
  sphere_block block;
  int32_t found = 0;
  block.count = count;
  if (!load_block(&block, pass, first) || !select_in_block(&block, pass))
    for (int32_t k = 0; k < count; ++k)
      block.is_selected[k] = abut_select_particle(pass, first + k);
  for (int32_t k = 0; roles && k < count; ++k) block.is_selected[k] &= !roles[first + k];
  for (int32_t k = 0; k < count; k += LANES) {
    const uint32_t lanes =
        sign_mask(-load_ints(block.is_selected + k)) & first_lanes((uint32_t)(count - k));
    compress(selected + found, lane_numbers() + (first + k), lanes);
    found += (int32_t)count_lanes(lanes);
  }
  return found;
}

#endif
