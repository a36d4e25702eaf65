/* What a pass over the particles does for each one: it checks the particle, decides cheaply whether
 * it may be near a wall, and if so finds its entries and writes them.
 *
 * An unsorted list takes one pass, which appends. A sorted one takes a count and a fill. A
 * particle's entries are consecutive in both. */
#ifndef ABUT_CORE_WALLS_WALL_PASS_H
#define ABUT_CORE_WALLS_WALL_PASS_H

#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/list/list.h"
#include "core/runtime/atomics.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/step_status.h"
#include "core/walls/closest_point.h"
#include "core/walls/near_iterator.h"
#include "core/walls/pose_kernels.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_rule.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum abut_wall_pass_kind {
  ABUT_WALL_APPEND,
  ABUT_WALL_COUNT, /* writes the list's `lengths` */
  ABUT_WALL_FILL   /* reads its `offsets` */
} abut_wall_pass_kind;

typedef struct abut_wall_pass {
  abut_placed_walls walls;
  abut_wall_step *step;
  abut_particles particles; /* the caller's own, where the back end can read them */
  double margin;
  abut_list list;
  int32_t *selected, *set_aside; /* on CUDA, the particles that abut_wall_step counts */
  abut_wall_pass_kind kind;
  bool lists_near_points, reserved;
} abut_wall_pass;

/* Returns the number of particles that a pass must examine. */
ABUT_INLINE int32_t abut_particles_in_pass(const abut_wall_pass *pass) {
  const abut_particles *particles = &pass->particles;
  abut_step_status *status = &pass->list.state->status;
  const int32_t live = particles->live_count ? *particles->live_count : (int32_t)particles->count;
  if (pass->kind == ABUT_WALL_FILL ? status->error : pass->step->error_flag) return 0;
  if (live >= 0 && live <= particles->count) return live;
  abut_set_error(&status->pending, abut_error_flag(ABUT_CAUSE_LIVE_COUNT, -1));
  return 0;
}

ABUT_INLINE abut_wall_query abut_wall_query_of(const abut_wall_pass *pass, int32_t i) {
  const abut_particles *particles = &pass->particles;
  const abut_point point = abut_read_point(particles, particles->type == ABUT_FLOAT32, i);
  const abut_wall_query query = {{point.x[0], point.x[1], point.x[2]},
                                 point.radius,
                                 point.radius + pass->margin,
                                 abut_bits_or_all(particles->categories, i),
                                 abut_bits_or_all(particles->masks, i)};
  return query;
}

/* Returns the cause of an error in a particle's own numbers, or 0. */
ABUT_INLINE int abut_check_wall_query(const abut_wall_query *query) {
  const double *x = query->centre;
  if (!(abut_is_finite(x[0]) && abut_is_finite(x[1]) && abut_is_finite(x[2])))
    return ABUT_CAUSE_POSITION;
  if (!abut_is_finite(query->radius)) return ABUT_CAUSE_RADIUS;
  if (query->radius < 0) return ABUT_CAUSE_NEGATIVE_RADIUS;
  return abut_reach_is_allowed(query->reach) ? 0 : ABUT_CAUSE_REACH;
}

/* Returns true if one of the images of a wall may be within a query's reach. */
ABUT_INLINE bool abut_may_reach_wall(const abut_placed_walls *walls, const abut_wall_query *query,
                                     int32_t wall, const abut_shift_range *range, int32_t images) {
  const abut_wall_shape *shape = &walls->set.shapes[wall];
  const double no_offset[3] = {0, 0, 0};
  for (int32_t image = 0; image < images; ++image) {
    int32_t shift[3];
    double local[3];
    abut_shift_at(range, image, shift);
    abut_local_centre(walls, query, wall, shift, local);
    if (shape->kind != ABUT_WALL_MESH) {
      const abut_closest_point closest = abut_closest_from(&walls->set, wall, 0, local, no_offset);
      return abut_distance_of(&closest) < query->reach;
    }
    const abut_tree_ball ball = abut_ball_in_tree(shape, local, no_offset, query->reach);
    if (abut_cell_in_reach(&walls->set, shape, &ball) >= 0) return true;
  }
  return false;
}

/* Checks particle i, which is within the live count, and returns true if it may have entries. A
 * ghost has none, since its owner finds them. */
ABUT_INLINE bool abut_select_particle(const abut_wall_pass *pass, int32_t i) {
  const abut_placed_walls *walls = &pass->walls;
  const int role = abut_role_in(&pass->particles, INT32_MAX, i);
  if (role == ABUT_ROLE_INACTIVE || role == ABUT_ROLE_GHOST) return false;
  const abut_wall_query query = abut_wall_query_of(pass, i);
  int cause = role ? (int)ABUT_CAUSE_ROLE : abut_check_wall_query(&query);
  bool is_selected = false;
  for (int32_t wall = 0; wall < walls->set.count && !cause && query.reach > 0; ++wall) {
    abut_shift_range range;
    if (!abut_admits(&query, &walls->set.shapes[wall])) continue;
    const int32_t images = abut_find_shifts(walls, &query, wall, &range);
    if (images < 0) cause = ABUT_CAUSE_WALL_IMAGES;
    is_selected = is_selected || abut_may_reach_wall(walls, &query, wall, &range, images);
  }
  if (!cause) return is_selected;
  abut_set_error(&pass->list.state->status.pending, abut_error_flag((abut_error_cause)cause, i));
  return false;
}

/* Writes where a near point lies in its wall's own frame, and in its triangle. */
ABUT_OUT_OF_LINE void abut_write_local_fields(const abut_wall_pass *pass, abut_wall_query query,
                                              abut_near_point point, int64_t slot) {
  const abut_placed_walls *walls = &pass->walls;
  const abut_wall_shape *shape = &walls->set.shapes[point.wall];
  const abut_list *list = &pass->list;
  const double no_offset[3] = {0, 0, 0};
  double local[3], weights[3] = {0, 0, 0};
  abut_local_centre(walls, &query, point.wall, point.shift, local);
  if (list->barycentric && shape->kind == ABUT_WALL_MESH) {
    const abut_closest_point closest =
        abut_closest_from(&walls->set, point.wall, point.element, local, no_offset);
    abut_barycentric_of(&walls->set.elements[shape->first_element + point.element], &closest,
                        weights);
  }
  ABUT_EACH_AXIS(k) {
    const double along = abut_dot(walls->placements[point.wall].axes[k], point.normal);
    if (list->local_point) list->local_point[3 * slot + k] = local[k] - point.distance * along;
    if (list->barycentric) list->barycentric[3 * slot + k] = weights[k];
  }
}

ABUT_INLINE void abut_write_wall_entry(const abut_wall_pass *pass, const abut_wall_query *query,
                                       int32_t i, const abut_near_point *point,
                                       const abut_constraint *resolved, int64_t slot) {
  const abut_list *list = &pass->list;
  const bool is_mesh = pass->walls.set.shapes[point->wall].kind == ABUT_WALL_MESH;
  list->i[slot] = i + list->base;
  list->wall[slot] = point->wall + list->base;
  list->triangle[slot] = is_mesh ? point->element + list->base : ABUT_NO_TRIANGLE;
  list->overlap[slot] = resolved->depth;
  if (list->touching) list->touching[slot] = resolved->depth > 0;
  ABUT_EACH_AXIS(k) {
    list->point[3 * slot + k] = query->centre[k] - point->distance * point->normal[k];
    list->normal[3 * slot + k] = resolved->normal[k];
    if (list->shift) list->shift[3 * slot + k] = point->shift[k];
  }
  if (list->local_point || list->barycentric) abut_write_local_fields(pass, *query, *point, slot);
}

/* Records that particle i has `count` entries. Returns the slot of the first, or -1 if the pass is
 * not to write them. */
ABUT_INLINE int64_t abut_claim_wall_slots(const abut_wall_pass *pass, int32_t i, int64_t count) {
  const abut_list *list = &pass->list;
  if (!count) return -1;
  if (pass->kind == ABUT_WALL_FILL) return list->offsets[i];
  if (count > INT32_MAX)
    abut_set_error(&list->state->status.pending, abut_error_flag(ABUT_CAUSE_ROW, i));
  const int64_t first = (int64_t)abut_atomic_add(&list->state->total, (uint64_t)count);
  if (pass->kind == ABUT_WALL_COUNT) list->lengths[i] = (int32_t)count;
  return pass->kind == ABUT_WALL_APPEND && first + count <= list->capacity ? first : -1;
}

/* Lists the contacts of particle i. Returns false, and lists nothing, if `search` has too little
 * room. Only the first lane of a team writes. */
ABUT_INLINE bool abut_list_contacts(const abut_wall_pass *pass, abut_sphere_search *search,
                                    int32_t i, bool team) {
  search->walls = &pass->walls;
  search->query = abut_wall_query_of(pass, i);
  if (!abut_find_contacts(search, team)) return false;
  const int64_t first =
      abut_rank_in(team) ? -1 : abut_claim_wall_slots(pass, i, search->contact_count);
  for (int32_t k = 0; pass->kind != ABUT_WALL_COUNT && k < search->contact_count; ++k) {
    const abut_constraint resolved = abut_resolve_contact(search, k, team);
    if (first >= 0)
      abut_write_wall_entry(pass, &search->query, i, &search->contacts[k].first_foot, &resolved,
                            first + k);
  }
  return true;
}

ABUT_INLINE void abut_refuse_contacts(const abut_wall_pass *pass, int32_t i) {
  abut_set_error(&pass->list.state->status.pending, abut_error_flag(ABUT_CAUSE_WALL_CONTACTS, i));
}

/* Lists the near points of particle i. It goes through them twice: to count, and to write. */
ABUT_INLINE void abut_list_near_points(const abut_wall_pass *pass, int32_t i) {
  const abut_wall_query query = abut_wall_query_of(pass, i);
  const double no_offset[3] = {0, 0, 0};
  int64_t next = pass->kind == ABUT_WALL_FILL ? pass->list.offsets[i] : 0;
  ABUT_UNROLL(1)
  for (int writes = pass->kind == ABUT_WALL_FILL; writes < 2 && next >= 0; ++writes) {
    abut_near_iterator it = abut_begin_near(no_offset, query.reach);
    for (bool found; abut_next_element(&it, &pass->walls, &query, false, &found); next += found) {
      if (!found || !writes) continue;
      const abut_near_point point = abut_near_point_of(&it, &pass->walls);
      const abut_constraint own = {{point.normal[0], point.normal[1], point.normal[2]},
                                   query.radius - point.distance};
      abut_write_wall_entry(pass, &query, i, &point, &own, next);
    }
    if (!writes) next = abut_claim_wall_slots(pass, i, next);
  }
}

/* This kernel publishes the count and the status, after an append or a count. A growing list that
 * has been counted grows before its fill, and so cannot overflow. */
ABUT_INLINE void abut_finalize_walls(const abut_wall_pass *pass, int64_t unused_index) {
  abut_result_state *state = pass->list.state;
  const int64_t count = (int64_t)state->total;
  uint64_t error = pass->step->error_flag ? pass->step->error_flag : state->status.pending;
  (void)unused_index;
  if (!error && count > pass->list.capacity && (pass->reserved || pass->kind == ABUT_WALL_APPEND))
    error = abut_error_flag(ABUT_CAUSE_CAPACITY, -1);
  abut_end_step(&state->status, error, count, pass->reserved);
  ABUT_PUBLISH_STATUS(state);
  state->summary.count = error ? 0 : count;
  state->total = pass->step->error_flag = 0;
}

#endif
