/* Runs the blocks of search.md, api.md and profiling.md on four grains in a row. The first touches
 * the second, and the last across the box's face; the third is alone. */
#include "expect.h"

#include <string.h>

#undef CHECK
#include "search/fprintf.inc"

typedef struct grain {
  double x[3], radius, force[3];
} grain;

enum { GRAINS = 4, MAX_SLOTS = 6 };

static void line_up(grain grains[GRAINS]) {
  const double x[GRAINS] = {0.25, 1, 5, 9.75};
  for (int i = 0; i < GRAINS; i++) grains[i] = (grain){.x = {x[i], 5, 5}, .radius = 0.5};
}

static void search(abut_grid *grid, const abut_particles *particles, const abut_reach *reach,
                   abut_result *result, abut_pairs *pairs) {
  CHECK(abut_build(grid, particles, reach, &error));
  CHECK(abut_search(grid, NULL, result, &error));
  CHECK(abut_result_fetch(result, pairs, &error));
}

static int64_t slot_of(const abut_pairs *pairs, int32_t i, int32_t j) {
  int64_t k = 0;
  while (k < pairs->count && (pairs->i[k] != i || pairs->j[k] != j)) k++;
  EXPECT(k < pairs->count);
  return k;
}

static int64_t ended_ids[2] = {-1, -1};

static void on_contact_ended(int64_t i, int64_t j) {
  ended_ids[0] = i;
  ended_ids[1] = j;
}

static int64_t track(abut_grid *grid, const abut_result *result, abut_tracker *tracker,
                     const double *old_springs, void *new_springs) {
#include "search/abut_carry.inc"
  return events.begun_count;
}

static void checkpoint(abut_tracker *tracker, abut_tracker *restarted) {
#include "search/abut_tracker_save.inc"
}

static void keeps_history(abut_grid *grid, abut_result *result, abut_particles particles,
                          abut_reach reach, grain *grains) {
  abut_pairs pairs = {.size = sizeof pairs};
  double first[3 * MAX_SLOTS] = {0}, second[3 * MAX_SLOTS] = {0};
#include "search/abut_tracker_create.inc"
  search(grid, &particles, &reach, result, &pairs);
  EXPECT(track(grid, result, tracker, first, second) == 2);
  second[3 * slot_of(&pairs, 0, 3)] = 7;

  abut_tracker *restarted;
  CHECK(abut_tracker_create(grid, &contacts, &restarted, &error));
  checkpoint(tracker, restarted);
  grains[1].x[0] = 2;
  search(grid, &particles, &reach, result, &pairs);
  EXPECT(track(grid, result, restarted, second, first) == 0);
  EXPECT(ended_ids[0] == 0 && ended_ids[1] == 1 && first[3 * slot_of(&pairs, 0, 3)] == 7);
  abut_tracker_destroy(restarted);
  abut_tracker_destroy(tracker);
}

static abut_pairs refresh(abut_grid *grid, abut_result *result, abut_particles particles,
                          abut_reach reach) {
  abut_pairs pairs = {.size = sizeof pairs};
#include "search/abut_refresh.inc"
  return pairs;
}

static void keeps_a_skin(abut_grid *grid, abut_result *result, abut_particles particles,
                         abut_reach reach, grain *grains) {
  abut_pairs pairs = {.size = sizeof pairs};
  reach.margin = 0.2;
  grains[1].x[0] = 1.3;
  search(grid, &particles, &reach, result, &pairs);
  EXPECT(pairs.count == 2 && !pairs.touching[slot_of(&pairs, 0, 1)]);
  grains[1].x[0] = 1.22;
  pairs = refresh(grid, result, particles, reach);
  EXPECT(pairs.count == 2 && pairs.touching[slot_of(&pairs, 0, 1)]);
  grains[1].x[0] = 4.5;
  pairs = refresh(grid, result, particles, reach);
  EXPECT(pairs.count == 2 && pairs.touching[slot_of(&pairs, 1, 2)]);
}

static void excludes_a_bond(abut_grid *grid, abut_result *result, abut_particles particles,
                            abut_reach reach) {
  abut_pairs pairs = {.size = sizeof pairs};
#include "search/exclusions.inc"
  search(grid, &particles, &reach, result, &pairs);
  EXPECT(pairs.count == 1 && slot_of(&pairs, 0, 3) == 0);
}

static void answers_queries(abut_grid *grid, abut_result *result) {
  abut_pairs pairs = {.size = sizeof pairs};
#include "search/queries.inc"
  CHECK(abut_result_fetch(result, &pairs, &error));
  EXPECT(pairs.count == 3 && pairs.distance[slot_of(&pairs, 0, 2)] == 0);
  EXPECT(pairs.distance[slot_of(&pairs, 1, 0)] == 0.25);
  EXPECT(pairs.distance[slot_of(&pairs, 1, 3)] == 0.25);
}

static void gives_statistics(abut_grid *grid) {
#include "profiling/abut_grid_statistics.inc"
  int32_t k = 0;
  while (k < count && strcmp(statistics[k].name, "pairs") != 0) k++;
  EXPECT(k < count && statistics[k].value == 2);
}

static void *pool_allocate(void *pool, int64_t bytes) {
  *(int64_t *)pool += bytes;
  return malloc((size_t)bytes);
}

static void pool_release(void *pool, void *block, int64_t bytes) {
  *(int64_t *)pool -= bytes;
  free(block);
}

static void uses_a_pool(abut_grid_options options) {
  int64_t held = 0, *pool = &held;
  abut_grid *grid;
#include "api/abut_allocator.inc"
  CHECK(abut_grid_create(&options, &grid, &error));
  EXPECT(held > 0);
  abut_grid_destroy(grid);
  EXPECT(held == 0);
}

int main(void) {
  const int64_t count = GRAINS;
  const double stiffness = 8;
  grain grains[GRAINS];
  line_up(grains);
#include "search/abut_grid_create.inc"
#include "search/radius_stride.inc"
#include "search/stiffness.inc"
  EXPECT(grains[0].force[0] == 2 && grains[1].force[0] == 2);
  EXPECT(grains[2].force[0] == 0 && grains[3].force[0] == -4);

  answers_queries(grid, result);
  gives_statistics(grid);
  excludes_a_bond(grid, result, particles, reach);
  keeps_history(grid, result, particles, reach, grains);
  keeps_a_skin(grid, result, particles, reach, grains);
  uses_a_pool(options);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return 0;
}
