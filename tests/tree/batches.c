/* A batch gives the pairs of its systems taken singly, with every reach, filter and output. */
#include "support/drivers/random_batch.h"
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"
#include "support/oracle/batch.h"

static void small_systems(void) { run_batch_searches(0, 400); }
static void large_systems(void) { run_batch_searches(400, full_or_quick(8000, 2000)); }

/* ---- Known answers and errors ---- */

static const double cubes[3][9] = {
    {4, 0, 0, 0, 4, 0, 0, 0, 4}, {4, 0, 0, 0, 4, 0, 0, 0, 4}, {8, 0, 0, 0, 8, 0, 0, 0, 8}};
static const outputs with_shifts = {ABUT_LAYOUT_PAIRS, ABUT_LIST_SORTED, ABUT_FIELD_SHIFT,
                                    .index_base = 0};

static abut_particles batch_of(const scene *s, const int64_t *systems, int64_t count) {
  return (abut_particles){.size = sizeof(abut_particles),
                          .count = s->count,
                          .x = s->x,
                          .systems = systems,
                          .system_count = count};
}

static abut_pairs pairs_of(abut_grid *grid, abut_particles particles) {
  const abut_reach reach = cutoff_reach(1, 0);
  abut_result *result = new_result(grid, with_shifts);
  OK(abut_build, grid, &particles, &reach);
  OK(abut_search, grid, NULL, result);
  return fetched(result, ABUT_OK);
}

static void empty_systems(void) {
  abut_grid *grid = default_grid();
  const abut_pairs found =
      pairs_of(grid, batch_of(ON_X(0, 0.5, 0, 0.25), (int64_t[]){0, 0, 2, 2}, 4));
  CHECK(found.count == 2 && found.i[0] == 0 && found.j[0] == 1 && found.i[1] == 2 &&
        found.j[1] == 3);
  for (int k = 0; k < 5; k++) EQUAL(found.system_offsets[k], ((int[]){0, 1, 1, 2, 2})[k]);

  const abut_particles queries = batch_of(ON_X(0, 0, 0, 0), (int64_t[]){0, 1, 2, 3}, 0);
  abut_result *result = new_result(grid, (outputs){.layout = ABUT_LAYOUT_COUNTS});
  OK(abut_search, grid,
     (&(abut_search_options){.size = sizeof(abut_search_options), .queries = &queries}), result);
  for (int k = 0; k < 4; k++) EQUAL(fetched(result, ABUT_OK).counts[k], k % 2 ? 0 : 2);
  expect_usable(grid);
}

static void periodic_and_open_systems(void) {
  abut_particles particles =
      batch_of(ON_X(0.25, 3.75, 0.25, 3.75, 0.25, 3.75), (int64_t[]){0, 0, 1, 1, 2, 2}, 3);
  particles.boxes = cubes[0];
  particles.periodic_axes = (uint32_t[]){ABUT_PERIODIC_XYZ, 0, ABUT_PERIODIC_XYZ};
  const abut_pairs found = pairs_of(default_grid(), particles);
  CHECK(found.count == 1 && found.j[0] == 1 && found.shift[0] == -1 && !found.shift[1]);
}

static void an_open_axis(void) {
  scene *s = scene_new(4);
  for (int i = 0; i < 4; i++) s->x[i][2] = ((double[]){-0.25, 0.25, 0.25, 4.5})[i];
  abut_particles particles = batch_of(s, (int64_t[]){0, 0, 1, 1}, 2);
  particles.box = cubes[0];
  particles.periodic = ABUT_PERIODIC_X | ABUT_PERIODIC_Y;
  const abut_pairs found = pairs_of(default_grid(), particles);
  CHECK(found.count == 1 && found.j[0] == 1 && !found.shift[2]);
}

static void bad_batches(void) {
  abut_grid *grid = default_grid();
  const abut_reach reach = cutoff_reach(1, 0);
  double boxes[3][9];
  scene *s;
  abut_particles p;
#define REFUSED(change, status, index, words)                                                      \
  s = ON_X(0, 0.5, 8, 0.75);                                                                       \
  p = batch_of(s, (int64_t[]){0, 1, 1, 2}, 3);                                                     \
  p.boxes = memcpy(boxes, cubes, sizeof boxes);                                                    \
  p.periodic = ABUT_PERIODIC_XYZ;                                                                  \
  change;                                                                                          \
  RETURNS(status, abut_build, grid, &p, &reach);                                                   \
  ERROR_NAMES(index, words)
  REFUSED(p.systems = ((int64_t[]){0, 1, 0, 1}), ABUT_ERROR_DATA, 2, "sort a batch");
  REFUSED(p.systems = ((int64_t[]){0, 1, 3, 3}), ABUT_ERROR_DATA, 2, "not one of the batch");
  REFUSED(p.systems = ((int64_t[]){-1, 1, 1, 2}), ABUT_ERROR_DATA, 0, "not one of the batch");
  REFUSED(s->x[2][1] = NAN, ABUT_ERROR_DATA, 2, "particle 2, in system 1: its position");
  REFUSED(s->x[3][1] = 1e11, ABUT_ERROR_LIMIT, 3, "particle 3, in system 2");
  REFUSED(boxes[2][4] = 0, ABUT_ERROR_DATA, 2, "system 2: the periodic box is flat");
  REFUSED(boxes[1][0] = NAN, ABUT_ERROR_DATA, 1, "system 1: a periodic box vector");
  REFUSED(boxes[1][0] = 1e-9, ABUT_ERROR_LIMIT, 1, "system 1: too many periodic images");
  REFUSED(p.periodic_axes = ((uint32_t[]){7, 7, 8}), ABUT_ERROR_DATA, 2, "system 2: its periodic");
  REFUSED(p.systems = NULL, ABUT_ERROR_ARGUMENT, -1, "systems");
  REFUSED(p.system_count = 0, ABUT_ERROR_ARGUMENT, -1, "system_count");
  REFUSED(p.system_count = 1 << 24, ABUT_ERROR_LIMIT, -1, "2^24");
  REFUSED(p.boxes = NULL, ABUT_ERROR_ARGUMENT, -1, "box");
#undef REFUSED
  expect_usable(grid);
}

static void bad_queries_and_other_calls(void) {
  abut_grid *grid = default_grid();
  const abut_reach reach = cutoff_reach(1, 0);
  const abut_particles particles = batch_of(ON_X(0, 0.5), (int64_t[]){1, 1}, 2);
  abut_particles queries = batch_of(ON_X(0, NAN), (int64_t[]){0, 1}, 0);
  const abut_search_options options = {.size = sizeof options, .queries = &queries};
  abut_result *result = new_result(grid, with_shifts);
  EQUAL(pairs_of(grid, particles).count, 1);
  RETURNS(ABUT_ERROR_DATA, abut_search, grid, &options, result);
  ERROR_NAMES(1, "query 1, in system 1");
  queries.systems = NULL;
  REFUSED_FOR("systems", abut_search, grid, &options, result);
  OK(abut_search, grid, NULL, result);
  REFUSED_FOR("no cells", abut_refresh, grid, &particles, result);
  REFUSED_FOR("no cells", abut_track, grid, result, new_tracker(grid, 0));
  REFUSED_FOR("no cells", abut_reorder, grid, NULL, 0);
  REFUSED_FOR("no cells", abut_grid_cells, grid, &(abut_cells){.size = sizeof(abut_cells)});
  REFUSED_FOR("batch", abut_update, grid, &particles, &reach, NULL, result, NULL);
  OK(abut_grid_reserve, grid, &particles, &reach);
  REFUSED_FOR("reserve", abut_build, grid, plain_input(ON_X(0)), &reach);
}

/* The test allocator fills the systems' boxes with NaNs, which the search must not read. */
static void a_grid_that_is_only_reserved_is_empty(void) {
  abut_grid_options grid_options = {0};
  use_test_allocator(test_allocator_new(), &grid_options);
  abut_grid *grid = new_grid(grid_options);
  const abut_reach reach = cutoff_reach(1, 0);
  const abut_particles particles = batch_of(ON_X(0, 0.5), (int64_t[]){0, 1}, 2);
  const abut_particles queries = batch_of(ON_X(0, 0.5), (int64_t[]){0, 1}, 0);
  const abut_search_options options = {.size = sizeof options, .queries = &queries};
  abut_result *result = new_result(grid, with_shifts);
  OK(abut_grid_reserve, grid, &particles, &reach);
  OK(abut_search, grid, &options, result);
  EQUAL(fetched(result, ABUT_OK).count, 0);
}

typedef struct {
  abut_grid *grid;
  abut_particles particles;
  abut_result *result;
} captured_batch;

static void build_and_search(void *argument) {
  const captured_batch *step = argument;
  const abut_reach reach = cutoff_reach(1, 0);
  OK(abut_build, step->grid, &step->particles, &reach);
  OK(abut_search, step->grid, NULL, step->result);
}

/* Each replay has other positions, and systems of other sizes. */
static void in_a_graph(void) {
  enum { COUNT = 1500, SYSTEMS = 4 };
  const abut_reach reach = cutoff_reach(1, 0);
  const outputs asked = {ABUT_LAYOUT_CSR, ABUT_LIST_FULL, ABUT_FIELD_SHIFT, .index_base = 0};
  scene *s = in_cube(scene_gas(COUNT, 8), 8);
  batch b = random_batch(s, SYSTEMS);
  input *in = input_new(s, (input_layout){.where = IN_DEVICE});
  add_batch(in, &b, b.of_particles, COUNT);
  captured_batch step = {default_grid(), in->particles, NULL};
  OK(abut_grid_reserve, step.grid, &step.particles, &reach);
  step.result = reserved_result(step.grid, asked, 50000, 0);
  captured_step *captured = capture_step(build_and_search, &step);
  for (int k = 0; k < 3; k++) {
    input_update(in, s = in_cube(scene_gas(COUNT, 8), 8));
    b.of_particles = random_systems(COUNT, SYSTEMS);
    memory_copy((void *)step.particles.systems, b.of_particles, 8 * (int64_t)COUNT);
    replay(captured);
    const abut_pairs found = fetched(step.result, ABUT_OK);
    expect_pairs(&found, asked,
                 batch_oracle((search_case){.particles = s, .reach = reach}, &b, INT32_MAX));
  }
}

TEST_MAIN(SEEDED(small_systems, 160), SEEDED(large_systems, 48), CASE(empty_systems),
          CASE(periodic_and_open_systems), CASE(an_open_axis), CASE(bad_batches),
          CASE(bad_queries_and_other_calls), CASE(a_grid_that_is_only_reserved_is_empty),
          SEEDED(in_a_graph, 3))
