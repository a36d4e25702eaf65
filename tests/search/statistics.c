/* These cases test abut_grid_cells and abut_grid_statistics. */
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

static abut_cells cells_on_host(abut_grid *grid) {
  abut_cells cells = {.size = sizeof cells};
  OK(abut_grid_cells, grid, &cells);
  cells.order = to_host(cells.order, 4 * cells.count);
  cells.starts = to_host(cells.starts, 4 * (cells.table_size + 1));
  return cells;
}

static void expect_permutation(const abut_cells *cells, const scene *s) {
  int *occurrences = NEW(int, s->count);
  for (int64_t k = 0; k < cells->count; k++) {
    CHECK(cells->order[k] >= 0 && cells->order[k] < s->count);
    occurrences[cells->order[k]]++;
  }
  for (int64_t i = 0; i < s->count; i++) EQUAL(occurrences[i], role_of(s, i) != ABUT_ROLE_INACTIVE);
  EQUAL(cells->starts[0], 0);
  for (int64_t b = 0; b < cells->table_size; b++) CHECK(cells->starts[b] <= cells->starts[b + 1]);
  EQUAL(cells->starts[cells->table_size], cells->count);
}

static void expect_statistic(abut_grid *grid, const char *name, double expected) {
  double found = statistic(grid, name);
  if (!(fabs(found - expected) <= 1e-12 * fabs(expected)))
    FAIL("%s is %.15g, not %.15g", name, found, expected);
}

static void expect_occupancy(abut_grid *grid, const abut_cells *cells) {
  static const char *const bins[] = {"buckets_with_1",        "buckets_with_2",
                                     "buckets_with_3_to_4",   "buckets_with_5_to_8",
                                     "buckets_with_9_to_16",  "buckets_with_17_to_32",
                                     "buckets_with_33_to_64", "buckets_with_65_or_more"};
  double in_bin[LENGTH(bins)] = {0}, occupied = 0, largest = 0;
  for (int64_t b = 0; b < cells->table_size; b++) {
    double size = cells->starts[b + 1] - cells->starts[b];
    if (size == 0) continue;
    in_bin[(int)fmin(ceil(log2(size)), LENGTH(bins) - 1)]++;
    occupied++;
    largest = fmax(largest, size);
  }
  for (int k = 0; k < LENGTH(bins); k++) expect_statistic(grid, bins[k], in_bin[k]);
  expect_statistic(grid, "particles", (double)cells->count);
  expect_statistic(grid, "buckets", (double)cells->table_size);
  expect_statistic(grid, "occupied_buckets", occupied);
  expect_statistic(grid, "largest_occupancy", largest);
  expect_statistic(grid, "mean_occupancy", (double)cells->count / fmax(occupied, 1));
  expect_statistic(grid, "shared_bucket_share", (occupied - in_bin[0]) / fmax(occupied, 1));
}

static void random_geometry(void) {
  scene_spec wanted = {.count = (int64_t)log_uniform(1, (double)full_or_quick(3000, 300)) - 1};
  wanted.filtered = one_in(3);
  const expected_pairs *built = random_scene(wanted);
  abut_grid_options options = random_grid_options(built);
  note_scene("particles", built->setup.particles);
  note_grid(&options), note_reach("built", built->setup.reach);
  abut_grid *grid = new_grid(options);
  const input *in =
      input_new(built->setup.particles, random_layout(wanted.count, 0, options.index_base));
  OK(abut_build, grid, &in->particles, &built->setup.reach);
  abut_cells cells = cells_on_host(grid);
  expect_permutation(&cells, built->setup.particles);
  expect_occupancy(grid, &cells);
  double pairs = statistic(grid, "pairs"), candidates = statistic(grid, "candidates");
  if (built->setup.reach.kind != ABUT_REACH_GATHER) EQUAL(2 * (int64_t)pairs, built->count);
  CHECK(candidates >= pairs);
  expect_statistic(grid, "candidates_per_pair", candidates / fmax(pairs, 1));
  CHECK(statistic(grid, "mixed_bucket_share") <= statistic(grid, "shared_bucket_share"));
  expect_search(grid, (outputs){0, ABUT_LIST_FULL, 0, .index_base = options.index_base}, built);
}

static void mixed_buckets(void) {
  abut_grid *grid = new_grid((abut_grid_options){.table_size = 64});
  build_scene(grid, scene_new(50), cutoff_reach(1, 0.25));
  expect_statistic(grid, "shared_bucket_share", 1);
  expect_statistic(grid, "mixed_bucket_share", 0);
  expect_statistic(grid, "reach", 1.25);
  expect_statistic(grid, "levels", 1);
  CHECK(statistic(grid, "cell_size") >= 1.25);
  build_scene(grid, scene_gas(5000, 1e5), cutoff_reach(1, 0));
  CHECK(statistic(grid, "mixed_bucket_share") > 0.9);
}

static void bytes_are_those_allocated(void) {
  test_allocator *allocator = test_allocator_new();
  abut_grid_options options = {0};
  use_test_allocator(allocator, &options);
  abut_grid *grid = new_grid(options);
  int64_t count = full_or_quick(100000, 20000);
  input_layout f = {.type = ABUT_FLOAT32, .where = IN_DEVICE};
  abut_reach reach = cutoff_reach(1, 0);
  OK(abut_build, grid, &input_new(rounded(scene_gas(count, 50), f.type), f)->particles, &reach);
  double allocated = (double)allocator->bytes, reported = statistic(grid, "bytes");
  note("%g bytes allocated, %g reported", allocated, reported);
  CHECK(reported > 0.95 * allocated && reported <= (double)allocator->bytes);
  CHECK(allocated <= 80 * (double)count + 200000);
}

static void stages_are_timed_on_request(void) {
  static const char *const stages[] = {
      "seconds_ingest", "seconds_keys",    "seconds_sort",   "seconds_scan",  "seconds_gather",
      "seconds_count",  "seconds_offsets", "seconds_search", "seconds_order", "seconds_geometry"};
  abut_grid *grid = new_grid((abut_grid_options){.flags = ABUT_GRID_TIMED});
  const abut_particles *particles = plain_input(scene_gas(5000, 15));
  abut_reach reach = cutoff_reach(1, 0);
  abut_result *result =
      new_result(grid, (outputs){ABUT_LAYOUT_CSR, ABUT_LIST_SORTED, ALL_FIELDS, .index_base = 0});
  double start = seconds_now(), total = 0;
  OK(abut_build, grid, particles, &reach);
  OK(abut_search, grid, NULL, result);
  double elapsed = seconds_now() - start;
  for (int k = 0; k < LENGTH(stages); k++) {
    CHECK(statistic(grid, stages[k]) >= 0);
    total += statistic(grid, stages[k]);
  }
  CHECK(statistic(grid, "seconds_search") > 0 && total <= elapsed);
}

static void an_unbuilt_grid_has_nothing_to_show(void) {
  abut_grid *grid = default_grid();
  abut_cells cells = {.size = sizeof cells};
  const abut_statistic *statistics;
  int32_t count;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_cells, grid, &cells);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_statistics, grid, &statistics, &count);
}

/* Some of these cubes give a grid with no hash collisions that uses the table's last bucket. */
static void a_plain_grid_stays_within_its_table(void) {
  for (int64_t table = 128; table <= 4096; table *= 2) {
    abut_grid *grid = new_grid((abut_grid_options){.table_size = table});
    for (int side = 2; side < 17; side++) {
      scope outer = scope_open();
      note("a cube of side %d, in %" PRId64 " buckets", side, table);
      search_case setup = {.particles = scene_gas(300, side), .reach = cutoff_reach(1, 0)};
      abut_cells cells = {.size = sizeof cells};
      build_scene(grid, setup.particles, setup.reach);
      OK(abut_grid_cells, grid, &cells);
      CHECK(cells.table_size <= table);
      expect_search(grid, (outputs){0}, oracle(setup));
      scope_close(outer);
    }
  }
}

TEST_MAIN(CASE(a_plain_grid_stays_within_its_table), SEEDED(random_geometry, 40),
          CASE(mixed_buckets), CASE(bytes_are_those_allocated), CASE(stages_are_timed_on_request),
          CASE(an_unbuilt_grid_has_nothing_to_show))
