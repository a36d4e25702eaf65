/* The test of whether a Verlet list, whose skin is the margin, still holds every contact.
 * "Reference" means as at the build, and "current" as at the refresh or the update.
 *
 * Let F be the linear map from the reference box to the current one. A particle that was at x is
 * now at F x + u, give or take whole box vectors, and its radius has grown by g >= 0. Let D be a
 * pair's contact distance at the build, which has since grown by at most g[i] + g[j].
 *
 * An unlisted pair was at least D + margin apart. F shortens no vector by more than the fraction
 * `shrink`, so the pair is now at least (1 - shrink) (D + margin) - |u[i]| - |u[j]| apart. It
 * therefore cannot touch as long as every particle has
 *
 *     |u| + g <= (margin - shrink * (largest D + margin)) / 2. */
#ifndef ABUT_CORE_LIST_SKIN_H
#define ABUT_CORE_LIST_SKIN_H

#include "common/particle_columns.h"
#include "core/build/box_setup.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_skin {
  abut_box box;                         /* the current box */
  double strain[3][3];                  /* F - I */
  double max_displacement;              /* the limit on |u| + g */
  double tolerance, relative_tolerance; /* those of the grid's parameters */
  bool is_strained;
} abut_skin;

/* Returns `shrink`. A unit vector v has |F v| >= 1 + v . (strain v), and the last term is at least
 * the least eigenvalue of the strain's symmetric part, which Gershgorin's circle theorem bounds. */
ABUT_INLINE double abut_max_shrink(double strain[3][3]) {
  double shrink = 0;
  ABUT_EACH_AXIS(r) {
    double least = strain[r][r];
    ABUT_EACH_AXIS(c) if (c != r) least -= fabs(strain[r][c] + strain[c][r]) / 2;
    shrink = ABUT_MAX(shrink, -least);
  }
  return shrink;
}

/* Sets all of a skin but its box, which must be set already. `bound` is the list's, and
 * `radius` is 0, or the largest of any particles beyond the grid's that could come to touch them.
 */
ABUT_INLINE void abut_set_up_skin(const abut_grid_params *params, const abut_reach_bound *bound,
                                  double radius, abut_skin *skin) {
  const abut_box *reference = &params->box;
  bool is_strained = false;
  /* F - I sums the change of each box vector times the reciprocal vector, normal / height. */
  ABUT_EACH_AXIS(r) ABUT_EACH_AXIS(c) {
    double sum = 0;
    ABUT_EACH_AXIS(a) {
      if (skin->box.periodic)
        sum += (skin->box.vectors[a][r] - reference->vectors[a][r]) * reference->normal[a][c] *
               reference->inverse_height[a];
    }
    skin->strain[r][c] = sum;
    is_strained = is_strained || sum != 0;
  }
  const double reach = abut_own_reach(bound, ABUT_MAX(params->levels[0].radius, radius));
  const double shrink = is_strained ? abut_max_shrink(skin->strain) : 0;
  skin->max_displacement = (bound->formula.margin - shrink * fmax(reach, 0.0)) / 2;
  skin->tolerance = params->tolerance;
  skin->relative_tolerance = params->relative_tolerance;
  skin->is_strained = is_strained;
}

/* Turns the `displacement` of a particle whose reference position is x into u. It subtracts the
 * box's deformation, and `jump`: the whole box vectors by which the caller has wrapped the
 * particle. Returns true if it subtracted anything. */
ABUT_INLINE bool abut_unwrap_displacement(const abut_skin *skin, const double x[3],
                                          double displacement[3], int32_t jump[3]) {
  double boxes[3];
  ABUT_EACH_AXIS(k) displacement[k] -= abut_dot(skin->strain[k], x);
  ABUT_EACH_AXIS(k) {
    const double nearest = abut_fractional(&skin->box, displacement, k) + 0.5;
    const double capped = nearest < INT32_MAX ? nearest : INT32_MAX;
    jump[k] = (int32_t)abut_floor(ABUT_MAX(capped, -(double)INT32_MAX));
  }
  abut_translation(&skin->box, jump, boxes);
  ABUT_EACH_AXIS(k) displacement[k] -= boxes[k];
  return skin->is_strained || jump[0] || jump[1] || jump[2];
}

/* Returns true if a particle with the displacement u is within the limit, and false for a NaN. One
 * that is exactly as it was, and was not `unwrapped`, has no rounding error, so it passes even with
 * a margin of 0. */
ABUT_INLINE bool abut_is_within_skin(const abut_skin *skin, const abut_point *reference,
                                     const abut_point *current, const double u[3], bool unwrapped) {
  const double growth = current->radius - reference->radius;
  const double rounding = skin->tolerance + skin->relative_tolerance * abut_max_norm(current->x);
  const double room = skin->max_displacement - ABUT_MAX(growth, 0.0) - rounding;
  if (room >= 0 && abut_dot(u, u) <= room * room) return true;
  return !unwrapped && u[0] == 0 && u[1] == 0 && u[2] == 0 && growth <= 0 &&
         skin->max_displacement >= 0;
}

/* Returns true if a periodic box is so narrow that two particles could be a pair in two images, if
 * their reach were longer by `slack`. */
ABUT_INLINE bool abut_is_narrow(const abut_grid_params *params, const abut_reach_bound *bound,
                                double slack) {
  if (!params->count) return false;
  const double reach = abut_own_reach(bound, params->levels[0].radius) + slack;
  ABUT_EACH_AXIS(k) {
    if (abut_is_periodic(&params->box, k) && params->box.height[k] < 2 * reach) return true;
  }
  return false;
}

/* This macro is a row of ABUT_PARTICLE_COLUMNS. It returns false if particle i differs in a column,
 * other than the roles, between `reference` and `current`, which have the same columns. */
#define ABUT_REQUIRE_SAME(CONSTANT, member, ...)                                                   \
  if (ABUT_COLUMN_##CONSTANT != ABUT_COLUMN_ROLES && reference->member &&                          \
      reference->member[i] != current->member[i])                                                  \
    return false;

#endif
