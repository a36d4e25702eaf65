/* Finds the shortest vector x that has x . normal >= depth for each of some feet. At most three
 * feet decide it. So it keeps those, and takes in one violated foot at a time. */
#ifndef ABUT_CORE_WALLS_LEAST_MOVE_H
#define ABUT_CORE_WALLS_LEAST_MOVE_H

#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_constraint {
  double normal[3], depth;
} abut_constraint;

typedef struct abut_least_move {
  double x[3];
  abut_constraint active[3]; /* those that x meets with equality */
  int32_t count;
} abut_least_move;

ABUT_INLINE double abut_violation(const abut_constraint *constraint, const double x[3]) {
  return constraint->depth - abut_dot(constraint->normal, x);
}

/* Sets x to the shortest vector that meets the active constraints with equality. Each in turn moves
 * x along the part of its normal that is perpendicular to the earlier ones. Returns false if a
 * normal has no such part. */
ABUT_INLINE bool abut_meet_active(abut_least_move *move) {
  double parts[3][3], squares[3];
  ABUT_EACH_AXIS(k) move->x[k] = 0;
  for (int c = 0; c < move->count; ++c) {
    ABUT_EACH_AXIS(k) parts[c][k] = move->active[c].normal[k];
    for (int earlier = 0; earlier < c; ++earlier) {
      const double share = abut_dot(parts[c], parts[earlier]) / squares[earlier];
      ABUT_EACH_AXIS(k) parts[c][k] -= share * parts[earlier][k];
    }
    squares[c] = abut_dot(parts[c], parts[c]);
    if (!(squares[c] > 0x1p-80)) return false;
    const double step = abut_violation(&move->active[c], move->x) / squares[c];
    ABUT_EACH_AXIS(k) move->x[k] += step * parts[c][k];
  }
  return true;
}

/* Makes x meet one more constraint, which it violates. That one is then active, so this tries it
 * with each choice of up to two others, and takes the shortest x that meets the rest within
 * `tolerance`. Returns false if rounding leaves no longer x, which ends the search. */
ABUT_OUT_OF_LINE bool abut_add_constraint(abut_least_move *move, const abut_constraint *added,
                                          double tolerance) {
  const abut_least_move old = *move;
  double least = INFINITY;
  for (int chosen = 0; chosen < ABUT_MIN(1 << old.count, 7); ++chosen) {
    abut_least_move trial = {{0, 0, 0}, {*added}, 1};
    for (int c = 0; c < old.count; ++c)
      if (chosen >> c & 1) trial.active[trial.count++] = old.active[c];
    bool is_feasible = abut_meet_active(&trial);
    for (int c = 0; c < old.count; ++c)
      is_feasible =
          is_feasible && (chosen >> c & 1 || abut_violation(&old.active[c], trial.x) <= tolerance);
    if (!is_feasible || !(abut_dot(trial.x, trial.x) < least)) continue;
    least = abut_dot(trial.x, trial.x);
    *move = trial;
  }
  return abut_dot(move->x, move->x) > abut_dot(old.x, old.x);
}

#endif
