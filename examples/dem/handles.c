#include "handles.h"

#include "../backend/backend.h"

/* The margin is the skin. A wider one means fewer rebuilds, but more pairs that do not touch. */
const abut_reach reach = {.size = sizeof reach, .kind = ABUT_REACH_CONTACT, .margin = 0.5};

dem_state first_state(const dem_params *params) {
  const step_counters start = {.live = params->layer_size,
                               .wall_pose = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  return (dem_state){.params = *params,
                     .now = backend_upload(&start, 1, sizeof start),
                     .pairs = {.size = sizeof(abut_pairs)},
                     .wall_contacts = {.size = sizeof(abut_pairs)},
                     .events = {.size = sizeof(abut_events)},
                     .wall_events = {.size = sizeof(abut_events)}};
}

abut_particles particles_of(const grain *grains, const int64_t *ids, int64_t count) {
  return (abut_particles){.size = sizeof(abut_particles),
                          .count = count,
                          .memory = backend().memory,
                          .x = &grains->position,
                          .stride = sizeof(grain),
                          .radii = &grains->radius,
                          .radius_stride = sizeof(grain),
                          .ids = ids};
}

abut_grid_options grid_options(void) {
  return (abut_grid_options){
      .size = sizeof(abut_grid_options), .backend = backend().kind, .stream = backend().stream};
}

/* A sorted list makes the CPU's sums, and so its whole run, the same on any number of threads. A
 * grain's wall contacts need no sorting, since they always come in the same order. */
abut_result *create_list(abut_grid *grid) {
  const abut_result_options wanted = {
      .size = sizeof wanted, .flags = backend().kind == ABUT_BACKEND_CPU ? ABUT_LIST_SORTED : 0};
  abut_result *list;
  CHECK(abut_result_create(grid, &wanted, &list, &error));
  return list;
}

/* A spring changes sign if its two grains change places in the list. */
abut_tracker *create_tracker(abut_grid *grid) {
  const abut_tracker_options springs = {.size = sizeof springs,
                                        .flags = ABUT_TRACK_UPDATES | ABUT_TRACK_REPORTED,
                                        .row_bytes = sizeof(vec),
                                        .signed_count = 3,
                                        .type = ABUT_FLOAT64};
  abut_tracker *tracker;
  CHECK(abut_tracker_create(grid, &springs, &tracker, &error));
  return tracker;
}

abut_wall_search create_wall_search(abut_grid *grid, const abut_wall *wall,
                                    const step_counters *now) {
  const abut_wall ground = {.size = sizeof ground, .kind = ABUT_WALL_PLANE, .direction = {0, 0, 1}};
  const abut_walls_options set = {.size = sizeof set, .walls = wall ? wall : &ground, .count = 1};
  const abut_result_options wanted = {.size = sizeof wanted, .layout = ABUT_LAYOUT_WALL_CONTACTS};
  const abut_tracker_options springs = {
      .size = sizeof springs, .flags = ABUT_TRACK_WALLS, .row_bytes = sizeof(vec)};
  abut_wall_search search = {
      .size = sizeof search, .poses = now->wall_pose[0], .pose_memory = backend().memory};
  abut_walls *walls;
  CHECK(abut_walls_create(grid, &set, &walls, &error));
  search.walls = walls;
  CHECK(abut_result_create(grid, &wanted, &search.result, &error));
  CHECK(abut_tracker_create(grid, &springs, &search.tracker, &error));
  return search;
}

void destroy_wall_search(const abut_wall_search *search) {
  abut_tracker_destroy(search->tracker);
  abut_result_destroy(search->result);
  abut_walls_destroy((abut_walls *)search->walls);
}
