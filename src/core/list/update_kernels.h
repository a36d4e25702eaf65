/* The kernels of abut_update that work on the list. The check decides whether a rebuild is due. It
 * reads the caller's arrays in place, and reports no error: anything amiss makes a rebuild due, and
 * the build then names it. */
#ifndef ABUT_CORE_LIST_UPDATE_KERNELS_H
#define ABUT_CORE_LIST_UPDATE_KERNELS_H

#include "common/particle_columns.h"
#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/list/list.h"
#include "core/list/skin.h"
#include "core/runtime/atomics.h"
#include "core/runtime/error_flag.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/nearest_image.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_update_args {
  abut_result_state *state;
  abut_grid_params *params;
  const void *const *tracked_list; /* in the tracker's state; null without a tracker */
  abut_update_key key;
  abut_reach_bound bound;
  abut_box_input box;
  abut_particles particles;     /* the current ones, where the back end can read them */
  abut_particle_data reference; /* the grid's copy, which is read only if the key matches */
  abut_current_step *current;
  uint8_t *absent;               /* null if no particle can be inactive */
  abut_error_cause narrow_cause; /* with which a narrow box fails, or 0 if it is allowed */
  uint64_t condition; /* CUDA's handle of the graph node that holds the rebuild, if there is one */
  bool has_condition;
  /* These members serve a rank of a domain, whose ghosts only their owners check. */
  bool rebuilds_on_removal;
  double largest_radius;
} abut_update_args;

/* All the threads of a check share this struct. */
typedef struct abut_update_check {
  abut_skin skin;
  double
      safe_squared; /* A particle that has only moved, by less than the root of this, has stayed. */
  int32_t live;
  bool has_columns; /* The particles have more than positions and radii. */
  bool is_due;      /* A rebuild is due whatever the particles have done. */
} abut_update_check;

/* Returns true if the result holds the list of an earlier update with the same arguments, and no
 * other call has used the grid or the tracker since. A build, a search and a restore each erase
 * their handle's part of this link. */
ABUT_INLINE bool abut_holds_updated_list(const abut_update_args *args) {
  const abut_result_state *state = args->state;
  uint64_t differences = state->status.error;
  ABUT_UNROLL(8) for (int k = 0; k < ABUT_UPDATE_KEY_WORDS; ++k) {
    differences |= state->update_key.words[k] ^ args->key.words[k];
  }
  differences |= (uintptr_t)args->params->updated_list ^ (uintptr_t)state;
  if (args->tracked_list) differences |= (uintptr_t)*args->tracked_list ^ (uintptr_t)state;
  return !differences;
}

ABUT_INLINE void abut_begin_check(const abut_update_args *args, abut_update_check *check) {
  const abut_particles *particles = &args->particles;
  const bool is_valid = abut_holds_updated_list(args);
  const uint64_t box_error = abut_set_up_box(&args->box, &check->skin.box);
  check->live = particles->live_count ? *particles->live_count : (int32_t)particles->count;
  check->has_columns = abut_has_attributes(&args->reference);
  check->is_due = !is_valid || box_error || check->live < 0 || check->live > particles->count;
  abut_set_up_skin(args->params, &args->bound, args->largest_radius, &check->skin);
  const abut_skin *skin = &check->skin;
  const double farthest = args->params->extent + fabs(skin->max_displacement);
  const double safe =
      skin->max_displacement - skin->tolerance - skin->relative_tolerance * farthest;
  check->safe_squared = safe > 0 && !skin->is_strained ? safe * safe : 0;
}

/* Tells abut/geometry.h the current box. The limit is a little below the square of half the least
 * width, to allow for float32 rounding, and it is 0 where that square would underflow. */
ABUT_INLINE void abut_publish_box(const abut_box *box, abut_current_step *current) {
  double half_width = 1e18;
  ABUT_EACH_AXIS(k) {
    if (abut_is_periodic(box, k)) half_width = ABUT_MIN(half_width, box->height[k] / 2);
  }
  current->box = *box;
  current->unwrapped_limit = half_width > 1e-15 ? (float)(0.9999 * half_width * half_width) : 0;
}

/* The reference's offsets are valid, so the current ones are too if they are the same. */
ABUT_INLINE bool abut_same_exclusions(const abut_particle_data *reference,
                                      const abut_particles *current, int32_t i) {
  if (!reference->exclusion_offsets) return true;
  const int64_t begin = reference->exclusion_offsets[i], end = reference->exclusion_offsets[i + 1];
  if (current->exclusion_offsets[i] != begin || current->exclusion_offsets[i + 1] != end ||
      end - reference->base > current->exclusion_count)
    return false;
  for (int64_t e = begin - reference->base; e < end - reference->base; ++e)
    if (abut_excluded_key(reference, e) !=
            (current->excluded_ids ? current->excluded_ids[e] : current->exclusions[e]) ||
        (reference->exclusion_tags && current->exclusion_tags[e] != reference->exclusion_tags[e]))
      return false;
  return true;
}

ABUT_INLINE bool abut_same_columns(const abut_particle_data *reference,
                                   const abut_particles *current, int32_t i) {
  ABUT_PARTICLE_COLUMNS(ABUT_REQUIRE_SAME)
  return abut_same_exclusions(reference, current, i);
}

/* Returns true if a particle has stayed within the skin. Most have only moved a little, so that is
 * tried first. */
ABUT_INLINE bool abut_has_stayed(const abut_update_args *args, const abut_update_check *check,
                                 const abut_point *reference, const abut_point *current) {
  const abut_skin *skin = &check->skin;
  double u[3];
  int32_t jump[3];
  ABUT_EACH_AXIS(k) u[k] = current->x[k] - reference->x[k];
  if (abut_dot(u, u) < check->safe_squared && current->radius == reference->radius) return true;
  if (!(current->radius >= 0)) return false;
  if (!skin->box.periodic) return abut_is_within_skin(skin, reference, current, u, false);
  if (abut_check_position(&skin->box, args->params->reach, current->x, 0)) return false;
  const bool unwrapped = abut_unwrap_displacement(skin, reference->x, u, jump);
  return abut_is_within_skin(skin, reference, current, u, unwrapped);
}

/* Does the same as abut_get_point. On a GPU it marks the data as read only once, so that the
 * caller's own arrays stay in the cache. */
ABUT_INLINE abut_point abut_stream_point(const abut_particle_data *particles, int32_t i) {
#ifdef __CUDA_ARCH__
  const auto number = [&](int k) -> double {
    const int64_t index = int64_t{i} * (3 + particles->has_radii) + k;
    return particles->is_float32 ? __ldcs(static_cast<const float *>(particles->values) + index)
                                 : __ldcs(static_cast<const double *>(particles->values) + index);
  };
  return {{number(0), number(1), number(2)}, particles->has_radii ? number(3) : 0};
#else
  return abut_get_point(particles, i);
#endif
}

/* Returns true if particle i makes a rebuild due. One that has been removed does not, and is marked
 * as absent. `is_float32` is the particles' type; it is a parameter so that callers can pass a
 * constant. */
ABUT_INLINE bool abut_needs_rebuild(const abut_update_args *args, const abut_update_check *check,
                                    bool is_float32, int32_t i) {
  const abut_particles *particles = &args->particles;
  abut_particle_data reference = args->reference;
  reference.is_float32 = is_float32;
  if (check->has_columns) {
    const int role = abut_role_in(particles, check->live, i),
              old_role = abut_get_role(&reference, i);
    const bool is_absent = role == ABUT_ROLE_INACTIVE;
    if (args->absent) args->absent[i] = is_absent;
    if (is_absent && old_role != role) {
      if (args->rebuilds_on_removal) return true;
      abut_raise_flag(&args->current->has_absent);
      if (i >= check->live) abut_raise_flag(&args->params->has_fewer_live);
    }
    if (is_absent) return false;
    if (role != old_role || !abut_same_columns(&reference, particles, i)) return true;
  }
  const abut_point then = abut_stream_point(&reference, i);
  abut_point now = abut_read_point(particles, is_float32, i);
  if (particles->types) now.radius = then.radius;
  return !abut_has_stayed(args, check, &then, &now);
}

/* This kernel runs between the build and the search of a rebuild, and fails the search if the box
 * is narrow. Rounding may choose the wrong image for a vector of almost half the box, so a contact
 * must stay clear of that. A skin ensures it. */
ABUT_INLINE void abut_check_box_width(const abut_update_args *args, int64_t unused_index) {
  (void)unused_index;
  const double slack = args->params->tolerance - ABUT_MAX(args->bound.formula.margin, 0.0);
  if (abut_is_narrow(args->params, &args->bound, ABUT_MAX(slack, 0.0)))
    args->state->status.pending = abut_error_flag(args->narrow_cause, -1);
}

/* Ends a rebuild. One that has failed leaves no link, so the next update tries again. */
ABUT_INLINE void abut_finalize_rebuild(const abut_update_args *args, int64_t unused_index) {
  abut_result_state *state = args->state;
  (void)unused_index;
  state->update_due = 0;
  if (state->status.error) return;
  state->update_key = args->key;
  args->params->updated_list = state;
  ++state->summary.rebuilds;
  abut_publish_box(&args->params->box, args->current);
  args->current->has_absent = 0;
}

#endif
