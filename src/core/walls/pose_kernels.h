/* The kernel that starts a search of walls: it checks each wall's pose, and finds where that puts
 * the wall in the periodic box. It also decides whether a skin still holds. */
#ifndef ABUT_CORE_WALLS_POSE_KERNELS_H
#define ABUT_CORE_WALLS_POSE_KERNELS_H

#include "common/box_normals.h"
#include "core/build/box_setup.h"
#include "core/runtime/atomics.h"
#include "core/runtime/error_flag.h"
#include "core/walls/wall_set.h"
#include "core/walls/wall_skin.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* This lies in the back end's memory, and serves one search. */
typedef struct abut_wall_step {
  abut_box box;
  uint64_t error_flag; /* of the box or a pose; 0 between steps */
  /* On CUDA, these count the particles that may be near a wall, and those that need a whole warp.
   */
  uint64_t selected, set_aside;
  abut_wall_skin_state skin;
} abut_wall_step;

/* A pose is three rows of a rotation, each followed by that component of the translation. */
enum { ABUT_POSE_NUMBERS = 12, ABUT_POSES_IN_ARGS = 24 };

typedef struct abut_pose_args {
  abut_wall_set walls;
  abut_box_input box;
  abut_wall_step *step;
  abut_placement *placements;
  abut_wall_skin skin;
  double margin;
  const double *poses; /* of all the walls, in the back end's memory; or null, to use `values` */
  double values[ABUT_POSES_IN_ARGS * ABUT_POSE_NUMBERS];
  int32_t first; /* the wall that has the first of `values` */
} abut_pose_args;

/* A rotation that was computed in float32 is orthonormal within this. */
#define ABUT_RIGID_TOLERANCE 1e-5

/* Returns false unless the axes are nearly a rotation's. It then makes them one to the last few
 * bits, by two Newton steps, which leave an exact rotation as it is. */
ABUT_INLINE bool abut_make_rigid(double axes[3][3]) {
  double third[3];
  abut_cross(axes[0], axes[1], third);
  bool is_rigid = abut_dot(third, axes[2]) > 0;
  for (int step = 0; step < 2; ++step) {
    double errors[3][3];
    ABUT_EACH_AXIS(a) ABUT_EACH_AXIS(b) {
      errors[a][b] = abut_add(abut_dot(axes[a], axes[b]), -(a == b));
      is_rigid = is_rigid && fabs(errors[a][b]) <= ABUT_RIGID_TOLERANCE;
    }
    ABUT_EACH_AXIS(k) {
      const double halves[3] = {axes[0][k] / 2, axes[1][k] / 2, axes[2][k] / 2};
      ABUT_EACH_AXIS(a) axes[a][k] = abut_add(axes[a][k], -abut_dot(errors[a], halves));
    }
  }
  return is_rigid;
}

/* Returns true if a periodic box vector would move a plane or a cylinder, by more than a share of
 * its length. */
ABUT_INLINE bool abut_is_moved_by_box(const abut_element *element, int32_t kind,
                                      const abut_placement *placement, const abut_box *box,
                                      double share) {
  bool is_moved = false;
  for (int a = 0; a < 3; ++a) {
    double local[3], sideways[3];
    ABUT_EACH_AXIS(k) local[k] = abut_dot(placement->axes[k], box->vectors[a]);
    abut_cross(local, element->z_axis, sideways);
    const double across =
        kind == ABUT_WALL_PLANE ? fabs(abut_dot(local, element->z_axis)) : abut_max_norm(sideways);
    is_moved = is_moved || across > share * abut_max_norm(local);
  }
  return is_moved;
}

/* Sets the range of a mesh's fractional coordinates, from its bounding box. */
ABUT_INLINE void abut_find_range(const abut_wall_shape *shape, const abut_box *box,
                                 abut_placement *placement) {
  for (int k = 0; k < 3; ++k) {
    double low = abut_fractional(box, placement->translation, k), high = low;
    double magnitude = fabs(low);
    ABUT_EACH_AXIS(a) {
      const double slope = abut_fractional(box, placement->axes[a], k);
      const double start = slope * shape->corner[a], more = slope * shape->size[a] / shape->unit;
      low += start + ABUT_MIN(more, 0.0);
      high += start + ABUT_MAX(more, 0.0);
      magnitude += fabs(start) + fabs(more);
    }
    placement->low[k] = low - 0x1p-40 * magnitude;
    placement->high[k] = high + 0x1p-40 * magnitude;
  }
}

/* Returns the cause of an error, or 0. */
ABUT_INLINE int abut_read_pose(const abut_pose_args *args, int64_t index,
                               abut_placement *placement) {
  bool is_finite = true;
  ABUT_EACH_AXIS(k) ABUT_UNROLL(4) for (int a = 0; a < 4; ++a) {
    const int64_t at = ABUT_POSE_NUMBERS * index + 4 * (int64_t)k + a;
    const double given = args->values[args->poses ? 0 : at];
    const double value = args->poses ? args->poses[at] : given;
    is_finite = is_finite && abut_is_finite(value);
    if (a < 3) placement->axes[a][k] = value;
    if (a == 3) placement->translation[k] = value;
  }
  if (!is_finite) return ABUT_CAUSE_POSE;
  return abut_make_rigid(placement->axes) ? 0 : ABUT_CAUSE_NOT_RIGID;
}

/* Returns a bound on how far a wall's points have moved. A plane or a cylinder has no end, so only
 * its points within `distance` of the origin count. */
ABUT_INLINE double abut_wall_motion(const abut_wall_shape *shape, const abut_placement *before,
                                    const abut_placement *now, double distance) {
  double centre[3], half[3], moved[3], turned = 0;
  const bool is_mesh = shape->kind == ABUT_WALL_MESH;
  ABUT_EACH_AXIS(a) {
    half[a] = is_mesh ? shape->size[a] / shape->unit / 2 : 0;
    centre[a] =
        is_mesh ? shape->corner[a] + half[a] : -abut_dot(before->axes[a], before->translation);
  }
  ABUT_EACH_AXIS(k) {
    moved[k] = now->translation[k] - before->translation[k];
    ABUT_EACH_AXIS(a) {
      const double change = now->axes[a][k] - before->axes[a][k];
      moved[k] += change * centre[a];
      turned += change * change;
    }
  }
  /* The difference of two rotations has two equal singular values, and a third of 0. */
  return abut_normalise(moved) + sqrt(turned / 2) * (is_mesh ? abut_normalise(half) : distance);
}

/* Returns the selection that one wall needs. A skin does not allow for a deformed box, or for the
 * rounding of coordinates that are far larger than it is. */
ABUT_INLINE uint64_t abut_selection_for(const abut_pose_args *args, int64_t wall,
                                        const abut_placement *placement, const abut_box *box) {
  const abut_wall_skin *skin = &args->skin;
  const abut_wall_skin_state *state = &args->step->skin;
  const abut_wall_shape *shape = &args->walls.shapes[wall];
  const double distance = 2 * (skin->params->extent + skin->params->reach) + skin->width;
  const double magnitude = distance + abut_max_norm(placement->translation) +
                           (shape->kind == ABUT_WALL_MESH ? abut_max_norm(shape->corner) : 0);
  bool holds = !skin->pairs->status.error && 0x1p-36 * magnitude < skin->width;
  ABUT_EACH_AXIS(a) ABUT_EACH_AXIS(k) {
    holds = holds && box->vectors[a][k] == skin->params->box.vectors[a][k];
  }
  if (!holds || (box->periodic && shape->kind != ABUT_WALL_MESH &&
                 abut_is_moved_by_box(&args->walls.elements[shape->first_element], shape->kind,
                                      placement, box, 0x1p-44)))
    return ABUT_SELECTION_PLAIN;
  holds = skin->pairs->wall_step == args->step;
  for (int k = 0; k < ABUT_WALL_KEY_WORDS; ++k) holds = holds && state->key[k] == skin->key[k];
  return holds && abut_wall_motion(shape, &skin->placements[wall], placement,
                                   distance + fabs(args->margin)) < 0.49 * skin->width
             ? ABUT_SELECTION_KEPT
             : ABUT_SELECTION_WITH_SKIN;
}

/* The kernel runs at least once, even for a set with no walls. */
ABUT_INLINE void abut_place_wall(const abut_pose_args *args, int64_t index) {
  const int64_t wall = args->first + index;
  abut_wall_step *step = args->step;
  abut_box box;
  const uint64_t box_error = abut_set_up_box(&args->box, &box);
  if (!wall) {
    step->box = box;
    step->selected = step->set_aside = 0;
    abut_set_error(&step->error_flag, box_error);
  }
  if (box_error || wall >= args->walls.count) return;
  const abut_wall_shape *shape = &args->walls.shapes[wall];
  abut_placement placement = ABUT_ZEROED;
  int cause = abut_read_pose(args, index, &placement);
  if (!cause && box.periodic && shape->kind == ABUT_WALL_MESH)
    abut_find_range(shape, &box, &placement);
  else if (!cause && box.periodic &&
           abut_is_moved_by_box(&args->walls.elements[shape->first_element], shape->kind,
                                &placement, &box, 1e-6))
    cause = ABUT_CAUSE_MOVED_BY_BOX;
  if (cause) abut_set_error(&step->error_flag, abut_error_flag((abut_error_cause)cause, wall));
  args->placements[wall] = placement;
  const uint64_t selection =
      args->skin.width > 0 ? abut_selection_for(args, wall, &placement, &box) : 0;
  if (selection) abut_atomic_max(&step->skin.selection, selection);
  if (selection == ABUT_SELECTION_WITH_SKIN) abut_atomic_max(&step->skin.references, INT32_MAX);
}

#endif
