/* The wall rule, applied as it is written: to every element and image, in the world's frame and in
 * long double. Its results differ from the library's by rounding. */
#ifndef TESTS_ORACLE_WALLS_H
#define TESTS_ORACLE_WALLS_H

#include "support/scenes/scene.h"
#include "support/scenes/wall_scene.h"

#include <stdbool.h>

/* An entry is a near point or a contact. Its indices count from 0. */
typedef struct {
  int32_t wall, triangle, shift[3];
  point at, normal;
  double overlap;
} wall_entry;

typedef struct {
  wall_entry *near_points, *contacts; /* both in the rule's order */
  int64_t near_count, contact_count;
  bool is_borderline; /* Rounding could have changed one of the rule's decisions. */
} expected_walls;

/* `rounding` is the error in a position that a decision must be safe from. A mesh's images are
 * taken up to `images` boxes from the one that is nearest the particle. */
expected_walls expect_walls_at(const wall_scene *w, const scene *s, int64_t i, double margin,
                               int images, double rounding);

/* Gives where a point of a wall's own frame lies in one of its images. */
void place_on_wall(const wall_scene *w, const scene *s, int wall, const int32_t shift[3],
                   const point local, point to);

#endif
