/* Runs the C blocks of walls.md on three balls: on the square's seam, at the plane, and free. */
#include "expect.h"

#include <string.h>

int main(void) {
  enum { capacity = 8 };
  const double x[][3] = {{1, 1, 0.25}, {-0.75, 5, 5}, {4, 4, 4}}, radii[] = {0.5, 0.5, 0.5};
  const abut_particles particles = {.size = sizeof particles, .count = 3, .x = x, .radii = radii};
  const abut_reach reach = {.size = sizeof reach, .margin = 0.1};
  const double stiffness = 8, slip_in_step = 0.5;
  double force[3][3] = {{0}}, saved_springs[capacity][3];
  abut_saved_wall_contact saved[capacity];
  int64_t impacts = 0;
  abut_grid *grid;
  abut_result *list;
  CHECK(abut_grid_create(
      &(abut_grid_options){.size = sizeof(abut_grid_options), .backend = ABUT_BACKEND_CPU}, &grid,
      &error));
  CHECK(abut_result_create(grid, NULL, &list, &error));
#include "walls/abut_walls_create.inc"

#include "walls/stiffness.inc"
  EXPECT(contacts.count == 2 && force[0][2] == 2 && force[1][0] == 2);
#include "walls/raises.inc"

#include "walls/abut_tracker_create.inc"
  EXPECT(impacts == 2 && contacts.overlap[0] == 0.375);
#include "walls/abut_tracker_save_walls.inc"

#include "walls/abut_update.inc"

#include "walls/abut_grid_reserve.inc"
  CHECK(abut_search_walls(grid, &particles, &search, &error));
  CHECK(abut_tracker_wait(search.tracker, &events, &error));
  EXPECT(events.count == 2 && !events.begun_count && *(double *)events.history == 5);
  abut_tracker_destroy(search.tracker);
  abut_result_destroy(search.result);
  abut_walls_destroy(walls);
  abut_result_destroy(list);
  abut_grid_destroy(grid);
  return 0;
}
