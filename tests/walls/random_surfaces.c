/* Searches random surfaces, and compares each particle's entries with the oracle's. */
#include "support/drivers/extreme_values.h"
#include "support/drivers/random_walls.h"
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

/* A sphere that rounding could decide is not compared, so there must be few. */
static void search_and_compare(int64_t spheres, bool periodic) {
  CHECK(run_wall_search(spheres, periodic) <= 3 + spheres / 10);
}

static void in_open_space(void) { search_and_compare(below(120), false); }
static void in_periodic_boxes(void) { search_and_compare(below(24), true); }

/* Each sphere is near hundreds of triangles, and a few near thousands. */
static void triangles_far_smaller_than_the_spheres(void) {
  wall_case t = {WALLS(cut_again(valley(ONE_OF(double, 0, 10, 25, 90)), 5)), scene_gas(6, 4), 0,
                 1e-12};
  with_radii(t.spheres, 6, 14);
  for (int i = 0; i < 6; i++) {
    t.spheres->x[i][0] -= 0.4 * t.spheres->radii[i];
    t.spheres->x[i][2] = uniform(0.7, 0.95) * t.spheres->radii[i];
  }
  abut_grid *grid = default_grid();
  const abut_wall_search search = new_wall_search(grid, t.walls);
  const abut_pairs found = wall_contacts(grid, &search, t.spheres);
  CHECK(found.count >= 6);
  CHECK(expect_wall_list(&t, &found, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS}) <= 3);
}

static abut_pairs sorted_list(const wall_case *t, abut_grid_options options, int32_t layout) {
  const scene *s = t->spheres;
  const input_layout in_host = {.where = IN_HOST};
  abut_grid *grid = new_grid(options);
  abut_wall_search search = new_wall_search(grid, t->walls);
  search.margin = t->margin;
  search.result = new_result(grid, (outputs){layout, ABUT_LIST_SORTED, WALL_FIELDS, 0, 0, 0});
  OK(abut_search_walls, grid, &input_new(s, in_host)->particles, &search);
  return fetched(search.result, ABUT_OK);
}

static void sorted_lists_have_the_same_bytes(void) {
  const wall_case t = random_wall_case(full_or_quick(6000, 300), one_in(3), ABUT_FLOAT64);
  const int32_t layout = one_in(4) ? ABUT_LAYOUT_NEAR_WALLS : ABUT_LAYOUT_WALL_CONTACTS;
  const abut_grid_options portable = {
      .backend = ABUT_BACKEND_CPU, .threads = 1, .isa = ABUT_ISA_PORTABLE};
  const abut_pairs a = sorted_list(&t, portable, layout),
                   b = sorted_list(&t, backend_variant((int)below(100)), layout);
  expect_same_wall_lists(a, b);
}

TEST_MAIN(SEEDED(in_open_space, 200), SEEDED(in_periodic_boxes, 48),
          SEEDED(triangles_far_smaller_than_the_spheres, 8),
          SEEDED(sorted_lists_have_the_same_bytes, 32), SEEDED(try_extreme_walls, 400))
