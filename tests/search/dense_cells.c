/* These cases have buckets and rows on both sides of the fast paths' fixed capacities. */
#include "support/harness/test.h"

static const outputs every_output[] = {
    {.fields = ABUT_FIELD_COUNTS},
    {.flags = ABUT_LIST_SORTED},
    {.flags = ABUT_LIST_FULL | ABUT_LIST_SORTED, .fields = ABUT_FIELD_SHIFT},
    {.layout = ABUT_LAYOUT_CSR, .fields = ABUT_FIELD_SHIFT},
    {.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_FULL}};

static void expect_every_output(abut_grid *grid, const scene *s, abut_reach reach) {
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  build_scene(grid, s, reach);
  for (size_t k = 0; k < sizeof every_output / sizeof *every_output; k++)
    expect_search(grid, every_output[k], expected);
}

/* A cell as wide as the scene puts every particle in one bucket. */
static void thousands_in_one_bucket(void) {
  abut_grid *grid = new_grid((abut_grid_options){.cell_size = 100, .sort = ABUT_SORT_COUNTING});
  expect_every_output(grid, scene_gas(4096, 20), cutoff_reach(1, 0));
  expect_every_output(grid, scene_gas(4097, 20), cutoff_reach(1, 0));
  expect_every_output(grid, scene_gas(8192, 25), cutoff_reach(1, 0));
  expect_every_output(grid, scene_gas(8193, 25), cutoff_reach(1, 0));
  const scene *grains = with_radii(scene_gas(9000, 20), 0.3, 0.5);
  expect_every_output(grid, grains, radius_reach(ABUT_REACH_CONTACT, 0));
}

/* When all particles are within reach, each row of a sorted half list is one shorter than the
 * last. */
static void rows_of_every_length(void) {
  abut_grid *grid = default_grid();
  expect_every_output(grid, scene_gas(300, 0.5), cutoff_reach(1, 0));
  expect_every_output(grid, in_cube(scene_gas(full_or_quick(2000, 500), 3.5), 3.5),
                      cutoff_reach(1, 0));
}

static void expect_on_every_variant(const scene *s, abut_reach reach, outputs asked) {
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  for (int k = 0; k < backend_variant_count(); k++) {
    scope outer = scope_open();
    abut_grid *grid = new_grid(backend_variant(k));
    build_scene(grid, s, reach);
    expect_search(grid, asked, expected);
    scope_close(outer);
  }
}

/* A dense cluster over several cells has unsorted rows, some too long for the CPU's merge sort. */
static void long_rows_out_of_order(void) {
  expect_on_every_variant(scene_gas(full_or_quick(2300, 300), 2), cutoff_reach(1.9, 0),
                          (outputs){.flags = ABUT_LIST_SORTED});
}

/* Beyond two million pairs, the CPU back end writes a list with non-temporal stores. */
static void a_long_pair_list(void) {
  expect_on_every_variant(scene_gas(full_or_quick(2200, 100), 0.5), cutoff_reach(1, 0),
                          (outputs){0});
}

/* When the radii and the margin nearly cancel, the float32 prefilter can decide no candidate. */
static void a_margin_that_cancels_the_radii(void) {
  const double huge = 0x1p51;
  scene *s = with_radii(scene_gas(600, 25), huge - 1, huge + 1);
  for (int64_t i = 0; i < s->count; i += 50) s->radii[i] = huge + 8;
  for (int k = 0; k < backend_variant_count(); k++)
    expect_every_output(new_grid(backend_variant(k)), k % 2 ? in_cube(scene_copy(s), 25) : s,
                        radius_reach(ABUT_REACH_CONTACT, -2 * huge));
}

/* Input that is already in cell order gives the sort long ranges of equal keys. */
static void input_in_cell_order(void) {
  const scene *s = in_cube(scene_lattice(24, 24, 24, 1), 24);
  expect_every_output(default_grid(), s, cutoff_reach(1.5, 0));
}

/* An earlier search's counts must not survive a search that finds no pair. */
static void counts_drop_to_zero(void) {
  const outputs counts = {.layout = ABUT_LAYOUT_COUNTS};
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, counts);
  const scene *dense = scene_gas(700, 2);
  const double margins[] = {0, -1, 0, -0.999999};
  for (int step = 0; step < 4; step++) {
    const search_case setup = {.particles = dense, .reach = cutoff_reach(1, margins[step])};
    build_scene(grid, dense, setup.reach);
    OK(abut_search, grid, NULL, result);
    const abut_pairs found = fetched(result, ABUT_OK);
    expect_pairs(&found, counts, oracle(setup));
  }
}

TEST_MAIN(CASE(thousands_in_one_bucket), CASE(rows_of_every_length), CASE(long_rows_out_of_order),
          CASE(a_long_pair_list), CASE(a_margin_that_cancels_the_radii), CASE(input_in_cell_order),
          CASE(counts_drop_to_zero))
