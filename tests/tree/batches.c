/* A batch gives the pairs of its systems taken singly, with every reach, filter and output. */
#include "support/harness/test.h"
#include "support/oracle/batch.h"
#include "support/scenes/random_scene.h"

enum { MAX_ENTRIES = 2000000 };

static void expect_system_offsets(const abut_pairs *found, outputs asked, const batch *b,
                                  const int64_t *systems) {
  EQUAL(found->system_offsets != NULL, asked.layout <= ABUT_LAYOUT_CSR);
  if (!found->system_offsets) return;
  const pair *listed = listed_pairs(found, asked);
  int64_t slot = 0;
  for (int64_t system = 0; system <= b->count; system++) {
    while (slot < found->count && systems[listed[slot].i] < system) slot++;
    EQUAL(found->system_offsets[system], slot + asked.index_base);
  }
}

static void search_batch(abut_grid *grid, const expected_pairs *single, batch b, scene_spec wanted,
                         int32_t base) {
  search_case setup = single->setup;
  abut_search_options options = {
      .size = sizeof options, .reach = &setup.reach, .ghosts = setup.ghosts};
  note_reach("searched", setup.reach);
  if (setup.queries) {
    note_scene("queries", setup.queries);
    input *in = input_new(setup.queries, random_layout(setup.queries->count, wanted.type, base));
    b.of_queries = random_systems(setup.queries->count, b.count);
    add_batch(in, &b, b.of_queries, setup.queries->count);
    options.queries = &in->particles;
  }
  setup.index_base = base;
  const expected_pairs *expected = batch_oracle(setup, &b, MAX_ENTRIES);
  if (!expected) return;
  outputs asked = random_outputs(&setup, base);
  vary_outputs(&asked, expected);
  note_outputs(asked);
  abut_result *result = new_result(grid, asked);
  const abut_buffers room = {.size = sizeof room,
                             .capacity = asked.width ? 0 : entries_in(expected, asked)};
  if (one_in(3)) OK(abut_result_reserve, grid, &options, &room, result);
  if (one_in(6)) options.max_pairs = entries_in(expected, asked);
  OK(abut_search, grid, &options, result);
  const abut_pairs found = fetched(result, ABUT_OK);
  expect_pairs(&found, asked, expected);
  expect_system_offsets(&found, asked, &b, setup.queries ? b.of_queries : b.of_particles);
}

static void random_batches_of(int64_t min_count, int64_t max_count) {
  scene_spec wanted = {.count = (int64_t)log_uniform((double)min_count + 1, (double)max_count) - 1};
  wanted.type = one_in(2) ? ABUT_FLOAT32 : ABUT_FLOAT64;
  wanted.filtered = one_in(2);
  wanted.molecular = wanted.ghost_count = one_in(2);
  const expected_pairs *built = random_scene(wanted);
  const scene *s = built->setup.particles;
  const abut_grid_options options = random_grid_options(built);
  abut_grid *grid = new_grid(options);
  note_grid(&options);
  note_scene("particles", s);
  note_reach("built", built->setup.reach);
  const batch b = random_batch(s, ONE_OF(int64_t, 1, 2, 3, 12));
  input *in = input_new(s, random_layout(s->count, wanted.type, options.index_base));
  add_batch(in, &b, b.of_particles, s->count);
  if (one_in(3)) OK(abut_grid_reserve, grid, &in->particles, &built->setup.reach);
  OK(abut_build, grid, &in->particles, &built->setup.reach);
  input_check_and_poison(in);
  for (int k = 0; k < 3; k++) {
    scope outer = scope_open();
    const expected_pairs *single = k == 0   ? built
                                   : k == 1 ? random_variation(built)
                                            : random_queries(built, wanted, options.index_base);
    if (single) search_batch(grid, single, b, wanted, options.index_base);
    scope_close(outer);
  }
}

static void small_systems(void) { random_batches_of(0, 400); }
static void large_systems(void) { random_batches_of(400, full_or_quick(8000, 2000)); }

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
                 batch_oracle((search_case){.particles = s, .reach = reach}, &b, MAX_ENTRIES));
  }
}

TEST_MAIN(SEEDED(small_systems, 160), SEEDED(large_systems, 48), CASE(empty_systems),
          CASE(periodic_and_open_systems), CASE(an_open_axis), CASE(bad_batches),
          CASE(bad_queries_and_other_calls), SEEDED(in_a_graph, 3))
