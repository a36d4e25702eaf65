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
#include "core/walls/candidates.h"
#include "core/walls/closest_point.h"
#include "core/walls/near_point.h"
#include "core/walls/pose_kernels.h"
#include "core/walls/team.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_rule.h"
#include "core/walls/wall_skin.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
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
  abut_wall_skin skin;
  int32_t *selected;  /* the particles that may have entries; the CPU lists them only with a skin */
  int32_t *set_aside; /* on CUDA, the places in `selected` of those that need a whole warp */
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
  const abut_wall_query query = {
      {point.x[0], point.x[1], point.x[2]},  point.radius,
      point.radius + pass->margin,           abut_bits_or_all(particles->categories, i),
      abut_bits_or_all(particles->masks, i), NULL};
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

ABUT_INLINE void abut_fail_particle(const abut_wall_pass *pass, int cause, int32_t i) {
  abut_set_error(&pass->list.state->status.pending, abut_error_flag((abut_error_cause)cause, i));
}

/* Checks particle i, which is within the live count, and returns true if it is to be searched. A
 * ghost is not, since its owner finds its contacts. */
ABUT_INLINE bool abut_takes_part(const abut_wall_pass *pass, const abut_wall_query *query,
                                 int32_t i) {
  const int role = abut_role_in(&pass->particles, INT32_MAX, i);
  if (role == ABUT_ROLE_INACTIVE || role == ABUT_ROLE_GHOST) return false;
  const int cause = role ? (int)ABUT_CAUSE_ROLE : abut_check_wall_query(query);
  if (cause) abut_fail_particle(pass, cause, i);
  return !cause && query->reach > 0;
}

/* Returns true if a query may reach a wall in one of its first so many images. */
ABUT_INLINE bool abut_may_reach_wall(const abut_placed_walls *walls, const abut_wall_query *query,
                                     int32_t wall, int32_t images) {
  const abut_wall_shape *shape = &walls->set.shapes[wall];
  const double no_offset[3] = {0, 0, 0};
  if (shape->kind != ABUT_WALL_MESH) {
    const abut_wall_candidate whole = {wall, 0, 0, 0, 1};
    const abut_closest_point closest = abut_closest_on(walls, query, &whole, NULL);
    return abut_distance_of(&closest) < query->reach;
  }
  bool may_reach = false;
  for (int32_t image = 0; image < images && !may_reach; ++image) {
    double local[3];
    abut_local_centre(walls, query, wall, image, local);
    const abut_tree_ball ball = abut_ball_in_tree(shape, local, no_offset, query->reach);
    may_reach = abut_may_reach_mesh(&walls->set, shape, &ball);
  }
  return may_reach;
}

enum { ABUT_BEYOND_WALLS, ABUT_MAY_REACH_WALLS, ABUT_TOO_MANY_WALL_IMAGES };

ABUT_INLINE int abut_test_walls(const abut_placed_walls *walls, const abut_wall_query *query) {
  bool may_reach = false;
  for (int32_t wall = 0; wall < walls->set.count; ++wall) {
    abut_shift_range range;
    if (!abut_admits(query, &walls->set.shapes[wall])) continue;
    const int32_t images = abut_find_shifts(walls, query, wall, &range);
    if (images < 0) return ABUT_TOO_MANY_WALL_IMAGES;
    may_reach = may_reach || abut_may_reach_wall(walls, query, wall, images);
  }
  return may_reach ? ABUT_MAY_REACH_WALLS : ABUT_BEYOND_WALLS;
}

/* Checks particle i, and returns true if it may have entries. */
ABUT_INLINE bool abut_select_particle(const abut_wall_pass *pass, int32_t i) {
  const abut_wall_query query = abut_wall_query_of(pass, i);
  if (!abut_takes_part(pass, &query, i)) return false;
  const int answer = abut_test_walls(&pass->walls, &query);
  if (answer == ABUT_TOO_MANY_WALL_IMAGES) abut_fail_particle(pass, ABUT_CAUSE_WALL_IMAGES, i);
  return answer == ABUT_MAY_REACH_WALLS;
}

/* Returns true if the particles of a pass were selected with a skin. */
ABUT_INLINE bool abut_uses_skin(const abut_wall_pass *pass) {
  const abut_wall_skin_state *state = &pass->step->skin;
  if (pass->kind == ABUT_WALL_FILL) return state->has_leaves;
  return pass->skin.width > 0 && state->selection != ABUT_SELECTION_PLAIN;
}

/* Returns how many particles in `selected` a pass must examine. */
ABUT_INLINE int64_t abut_selected_count(const abut_wall_pass *pass) {
  const abut_wall_step *step = pass->step;
  if (pass->kind == ABUT_WALL_FILL)
    return pass->list.state->status.error ? 0 : (int64_t)step->skin.kept;
  if (step->error_flag) return 0;
  if (!abut_uses_skin(pass)) return (int64_t)step->selected;
  return (int64_t)(step->skin.selection ? step->skin.selected : step->skin.kept);
}

/* Gives the query of the particle at a place in `selected`. Returns false if a skin has selected
 * it, but it has since been removed or fails a check. */
ABUT_INLINE bool abut_selected_query(const abut_wall_pass *pass, const abut_placed_walls *walls,
                                     int64_t place, abut_wall_query *query) {
  const int32_t i = pass->selected[place];
  *query = abut_wall_query_of(pass, i);
  if (!abut_uses_skin(pass)) return true;
  const int32_t first_leaf = pass->skin.first_leaves[place];
  if (first_leaf >= 0) query->leaves = pass->skin.leaves + first_leaf;
  if (i >= abut_particles_in_pass(pass) || !abut_takes_part(pass, query, i)) return false;
  if (!abut_has_too_many_wall_images(walls, query)) return true;
  abut_fail_particle(pass, ABUT_CAUSE_WALL_IMAGES, i);
  return false;
}

/* Writes a near point's image, and where it lies in its wall's own frame and in its triangle. */
ABUT_OUT_OF_LINE void abut_write_optional_fields(const abut_wall_pass *pass, abut_wall_query query,
                                                 abut_near_point point, int64_t slot) {
  const abut_placed_walls *walls = &pass->walls;
  const abut_list *list = &pass->list;
  double local[3], normal[3], weights[3] = {0, 0, 0};
  int32_t shift[3];
  abut_shift_of_image(walls, &query, point.wall, point.image, shift);
  abut_local_centre(walls, &query, point.wall, point.image, local);
  abut_local_offset(&walls->placements[point.wall], point.normal, normal);
  if (list->barycentric && walls->set.shapes[point.wall].kind == ABUT_WALL_MESH) {
    const abut_wall_candidate whole = {point.wall, point.element, point.image, 0, 1};
    const abut_closest_point closest = abut_closest_on(walls, &query, &whole, NULL);
    abut_barycentric_of(abut_element_of(&walls->set, point.wall, point.element), &closest, weights);
  }
  ABUT_EACH_AXIS(k) {
    if (list->shift) list->shift[3 * slot + k] = shift[k];
    if (list->local_point) list->local_point[3 * slot + k] = local[k] - point.distance * normal[k];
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
  }
  if (list->shift || list->local_point || list->barycentric)
    abut_write_optional_fields(pass, *query, *point, slot);
}

/* Records that particle i has `count` entries. Returns the slot of the first, or -1 if the pass is
 * not to write them. */
ABUT_INLINE int64_t abut_claim_wall_slots(const abut_wall_pass *pass, int32_t i, int64_t count) {
  const abut_list *list = &pass->list;
  if (!count) return -1;
  if (pass->kind == ABUT_WALL_FILL) return list->offsets[i];
  if (count > INT32_MAX) abut_fail_particle(pass, ABUT_CAUSE_ROW, i);
  const int64_t first = (int64_t)abut_atomic_add(&list->state->total, (uint64_t)count);
  if (pass->kind == ABUT_WALL_COUNT) list->lengths[i] = (int32_t)count;
  return pass->kind == ABUT_WALL_APPEND && first + count <= list->capacity ? first : -1;
}

/* Lists the contacts of particle i. Returns false, and lists nothing, if `search` has too little
 * room. Only the first lane of a team writes. */
ABUT_INLINE bool abut_list_contacts(const abut_wall_pass *pass, abut_sphere_search *search,
                                    int32_t i, bool team) {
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

/* Lists the near points of particle i. It goes through them twice: to count, and to write. */
ABUT_INLINE void abut_list_near_points(const abut_wall_pass *pass, abut_wall_query query,
                                       int32_t i) {
  const abut_placed_walls *walls = &pass->walls;
  abut_wall_candidate batch[ABUT_WALL_BATCH];
  int64_t next = pass->kind == ABUT_WALL_FILL ? pass->list.offsets[i] : 0;
  ABUT_UNROLL(1)
  for (int writes = pass->kind == ABUT_WALL_FILL; writes < 2 && next >= 0; ++writes) {
    for (abut_candidate_cursor at = abut_before_first_wall(); !abut_is_past_walls(&at, walls);) {
      const int32_t count =
          abut_gather_candidates(&at, walls, &query, NULL, query.reach, false, batch);
      for (int32_t k = 0; k < count; ++k) {
        abut_near_point point;
        if (!abut_examine(walls, &query, batch[k], &point)) continue;
        const abut_constraint own = abut_constraint_of(&point, query.radius);
        if (writes) abut_write_wall_entry(pass, &query, i, &point, &own, next);
        ++next;
      }
    }
    if (!writes) next = abut_claim_wall_slots(pass, i, next);
  }
}

/* Records a step's selection, for its fill and for later steps. */
ABUT_INLINE void abut_keep_selection(const abut_wall_pass *pass) {
  abut_wall_skin_state kept = ABUT_ZEROED;
  kept.kept = (uint64_t)abut_selected_count(pass);
  kept.has_leaves = abut_uses_skin(pass) && !pass->step->error_flag;
  for (int k = 0; kept.has_leaves && k < ABUT_WALL_KEY_WORDS; ++k) kept.key[k] = pass->skin.key[k];
  if (kept.has_leaves) pass->skin.pairs->wall_step = pass->step;
  pass->step->skin = kept;
}

/* This kernel publishes the count and the status, after an append or a count. A growing list that
 * has been counted grows before its fill, and so cannot overflow. */
ABUT_INLINE void abut_finalize_walls(const abut_wall_pass *pass, int64_t unused_index) {
  abut_result_state *state = pass->list.state;
  const int64_t count = (int64_t)state->total;
  uint64_t error = pass->step->error_flag ? pass->step->error_flag : state->status.pending;
  (void)unused_index;
  if (!error && count > pass->list.capacity && (pass->reserved || pass->kind == ABUT_WALL_APPEND))
    error = abut_error_flag(ABUT_CAUSE_WALL_CAPACITY, -1);
  abut_end_step(&state->status, error, count, pass->reserved);
  ABUT_PUBLISH_STATUS(state);
  state->summary.count = error ? 0 : count;
  abut_keep_selection(pass);
  state->total = pass->step->error_flag = 0;
}

#endif
