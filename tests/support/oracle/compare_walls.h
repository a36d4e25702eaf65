/* This function compares a list of walls with the oracle's entries for each sphere. */
#ifndef TESTS_COMPARE_WALLS_H
#define TESTS_COMPARE_WALLS_H

#include "compare.h"
#include "walls.h"

typedef struct {
  wall_scene *walls;
  scene *spheres;
  double margin, rounding; /* as in expect_walls_at */
} wall_case;

/* Checks a list in host memory. Returns the number of spheres whose entries it could not compare,
 * since rounding could have changed them. */
int64_t expect_wall_list(const wall_case *t, const abut_pairs *found, outputs asked);

#endif
