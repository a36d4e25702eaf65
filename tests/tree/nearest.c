/* A row of nearest neighbours is the start of the full row, in order of (d.d, j, S). */
#include "support/oracle/nearest.h"
#include "support/drivers/random_nearest.h"
#include "support/harness/test.h"

static void few_particles(void) { run_nearest_search(0, 300); }
static void many_particles(void) { run_nearest_search(300, 1500); }

static abut_pairs nearest_of(const scene *s, int32_t k) {
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, rows_of_width(k, 0));
  build_scene(grid, s, nearest_within(0));
  OK(abut_search, grid, NULL, result);
  return fetched(result, ABUT_OK);
}

static void expect_entry(const abut_pairs *found, int64_t slot, int32_t j, const int32_t shift[3],
                         double distance) {
  EQUAL(found->j[slot], j);
  CHECK(!memcmp(found->shift + 3 * slot, shift, 12) && found->distance[slot] == distance);
}
#define ENTRY(slot, j, x, y, z, distance)                                                          \
  expect_entry(&found, slot, j, (int32_t[]){x, y, z}, distance)

static void beyond_half_the_box(void) {
  scene *s = in_cube(ON_X(0, 1), 4);
  s->box[1][1] = 5;
  s->box[2][2] = 6;
  const abut_pairs found = nearest_of(s, 4);
  ENTRY(0, 1, 0, 0, 0, 1), ENTRY(1, 1, -1, 0, 0, 3), ENTRY(2, 0, -1, 0, 0, 4),
      ENTRY(3, 0, 1, 0, 0, 4);
}

static void ties_go_to_the_lowest_shift(void) {
  scene *s = in_cube(ON_X(0, 1), 2);
  s->x[1][1] = s->x[1][2] = 1;
  const abut_pairs found = nearest_of(s, 6);
  for (int k = 0; k < 6; k++) ENTRY(k, 1, k / 4 - 1, k / 2 % 2 - 1, k % 2 - 1, sqrt(3));
}

static void a_twin_is_a_neighbour(void) {
  const abut_pairs found = nearest_of(in_cube(ON_X(1, 1, 3, 9.5), 10), 2);
  ENTRY(0, 1, 0, 0, 0, 0), ENTRY(1, 3, -1, 0, 0, 1.5);
}

static void rounded_fractions_are_not_the_nearest_image(void) {
  scene *s = in_cube(ON_X(0, 4, 0), 10);
  s->box[1][0] = 5;
  s->box[1][1] = 4;
  s->x[1][1] = 1.5;
  s->x[2][2] = 3;
  const abut_pairs found = nearest_of(s, 1);
  ENTRY(0, 1, 0, -1, 0, sqrt(7.25));
}

/* Trying every pair of these would take far longer than a case may. */
static void a_pile_is_not_quadratic(void) {
  const int64_t count = full_or_quick(400000, 5000);
  const abut_pairs found = nearest_of(in_cube(scene_new(count), 3), 2);
  ENTRY(0, 1, 0, 0, 0, 0), ENTRY(2 * count - 2, 0, 0, 0, 0, 0), ENTRY(2 * count - 1, 1, 0, 0, 0, 0);
}

static void four_levels_and_the_widest_row(void) {
  const batch none = {0};
  const scene *gas = scene_gas(full_or_quick(40000, 2000), 30), *few = in_cube(scene_gas(40, 3), 3);
  abut_pairs found = nearest_of(gas, 5);
  expect_nearest(&found, rows_of_width(5, 0), (search_case){.particles = gas}, &none, 3);
  found = nearest_of(few, 1024);
  expect_nearest(&found, rows_of_width(1024, 0), (search_case){.particles = few}, &none, 3);
}

static void a_reserved_result_serves_a_cutoff_too(void) {
  abut_grid *grid = default_grid();
  const search_case setup = {.particles = ON_X(0, 0.5, 3), .reach = cutoff_reach(1, 0)};
  const outputs asked = {.layout = ABUT_LAYOUT_PADDED, .flags = ABUT_LIST_FULL, .width = 2};
  build_scene(grid, setup.particles, nearest_within(0));
  abut_result *result = reserved_result(grid, asked, 0, 0);
  build_scene(grid, setup.particles, setup.reach);
  OK(abut_search, grid, NULL, result);
  const abut_pairs found = fetched(result, ABUT_OK);
  expect_pairs(&found, asked, oracle(setup));
}

static void refusals(void) {
  abut_grid *grid = default_grid();
  const abut_reach nearest = nearest_within(0), plain = cutoff_reach(1, 0);
  abut_search_options options = {.size = sizeof options, .reach = &nearest};
  build_scene(grid, ON_X(0, 0.5, 3), plain);
  REFUSED_FOR("not built", abut_search, grid, &options, new_result(grid, rows_of_width(1, 0)));
  build_scene(grid, ON_X(0, 0.5, 3), nearest);
  REFUSED_FOR("padded", abut_search, grid, NULL, new_result(grid, (outputs){0}));
  RETURNS(ABUT_ERROR_LIMIT, abut_search, grid, NULL, new_result(grid, rows_of_width(1025, 0)));
  abut_result *result = new_result(grid, (outputs){0});
  options.reach = &plain;
  OK(abut_search, grid, &options, result);
  EQUAL(fetched(result, ABUT_OK).count, 1);
  RETURNS(ABUT_ERROR_DATA, abut_build, grid, plain_input(ON_X(0, NAN)), &nearest);
  ERROR_NAMES(1, "nan");
  expect_usable(grid);
}

TEST_MAIN(SEEDED(few_particles, 400), SEEDED(many_particles, 64), CASE(beyond_half_the_box),
          CASE(ties_go_to_the_lowest_shift), CASE(a_twin_is_a_neighbour),
          CASE(rounded_fractions_are_not_the_nearest_image), CASE(a_pile_is_not_quadratic),
          CASE(four_levels_and_the_widest_row), CASE(a_reserved_result_serves_a_cutoff_too),
          CASE(refusals))
