/* These are small inputs that neighbour searches often get wrong, with known pair counts. Each runs
 * in both precisions, in three units, on every back-end variant and with every kind of output. */
#include "support/harness/test.h"

enum { COUNT_FROM_ORACLE = -1 };

static const outputs every_output[] = {
    {ABUT_LAYOUT_PAIRS, 0, 0, .index_base = 0},
    {ABUT_LAYOUT_PAIRS, ABUT_LIST_SORTED, ALL_FIELDS, .index_base = 0},
    {ABUT_LAYOUT_PAIRS, ABUT_LIST_FULL, ABUT_FIELD_SHIFT, .index_base = 0},
    {ABUT_LAYOUT_CSR, 0, ABUT_FIELD_SHIFT, .index_base = 0},
    {ABUT_LAYOUT_CSR, ABUT_LIST_FULL, 0, .index_base = 0},
    {ABUT_LAYOUT_CSR, ABUT_LIST_FULL | ABUT_LIST_SORTED, ALL_FIELDS, .index_base = 0},
    {ABUT_LAYOUT_COUNTS, 0, 0, .index_base = 0}};

static void expect_in_unit(abut_grid *grid, const scene *s, abut_reach reach, int32_t type,
                           double unit, int64_t pairs) {
  scope outer = scope_open();
  reach.cutoff *= unit;
  reach.margin *= unit;
  s = scaled(rounded(scene_copy(s), type), unit);
  input_layout f = {.type = type, .where = unit == 1 ? IN_HOST : IN_DEVICE};
  note_scene("particles", s);
  note_layout("particles", f);
  note_reach("built", reach);
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  if (pairs != COUNT_FROM_ORACLE) EQUAL(expected->count, 2 * pairs);
  OK(abut_build, grid, &input_new(s, f)->particles, &reach);
  for (int k = 0; k < (unit == 1 ? LENGTH(every_output) : 2); k++)
    expect_search(grid, every_output[k], expected);
  scope_close(outer);
}

static void expect_as_type(const scene *s, abut_reach reach, int32_t type, int64_t pairs) {
  for (int k = 0; k < backend_variant_count(); k++) {
    scope outer = scope_open();
    abut_grid_options options = backend_variant(k);
    note_grid(&options);
    abut_grid *grid = new_grid(options);
    expect_in_unit(grid, s, reach, type, 1, pairs);
    if (!test_quick) expect_in_unit(grid, s, reach, type, 0x1p-60, pairs);
    if (!test_quick) expect_in_unit(grid, s, reach, type, 0x1p60, pairs);
    scope_close(outer);
  }
}

static void expect_reach(const scene *s, abut_reach reach, int64_t pairs) {
  expect_as_type(s, reach, ABUT_FLOAT64, pairs);
  expect_as_type(s, reach, ABUT_FLOAT32, pairs);
}

static void expect(const scene *s, double cutoff, int64_t pairs) {
  expect_reach(s, cutoff_reach(cutoff, 0), pairs);
}

/* Checks the number of pairs, and returns the sorted half list with every field. */
static abut_pairs details(const scene *s, abut_reach reach, int64_t pairs) {
  expect_reach(s, reach, pairs);
  abut_grid *grid = default_grid();
  build_scene(grid, s, reach);
  return expect_search(grid, every_output[1],
                       oracle((search_case){.particles = s, .reach = reach}));
}

static void expect_one_pair_in_kilobytes(const scene *s) {
  expect(s, 1, 1);
  abut_grid *grid = default_grid();
  build_scene(grid, s, cutoff_reach(1, 0));
  double bytes = statistic(grid, "bytes");
  if (bytes <= 0 || bytes > 65536) FAIL("the grid holds %g bytes", bytes);
}

static void negative_coordinates(void) {
  expect(ON_X(-0.3, 0.2), 0.6, 1);
  expect(ON_X(-1000.3, -999.8), 0.6, 1);
}

static void poor_hints(void) {
  static const double cell_sizes[] = {0, 1e-300, 0.1, 1, 1.05, 3, 1e30, 1e300};
  for (int64_t table_size = 1; table_size <= 1 << 16; table_size = table_size * 5 / 2)
    for (int k = 0; k < LENGTH(cell_sizes); k += (int)full_or_quick(1, 5)) {
      scope outer = scope_open();
      abut_grid_options options = backend_variant(k);
      options.table_size = table_size;
      options.cell_size = cell_sizes[k];
      note_grid(&options);
      expect_in_unit(new_grid(options), ON_X(0.9, 1.1), cutoff_reach(1, 0), ABUT_FLOAT64, 2, 1);
      scope_close(outer);
    }
}

static void a_box_of_two_cells(void) {
  EQUAL(details(in_cube(ON_X(0.75, 1.25), 2.5), cutoff_reach(1, 0), 1).shift[0], 0);
}

static void two_images_of_one_pair(void) {
  abut_pairs found = details(in_cube(ON_X(0, 0.5), 1), cutoff_reach(0.75, 0), 2);
  EQUAL(found.shift[0], -1);
  EQUAL(found.shift[3], 0);
}

static void own_images(void) {
  scene *s = in_cube(ON_X(0), 1);
  for (int handedness = 1; handedness >= -1; handedness -= 2) {
    s->box[2][2] = handedness;
    EQUAL(details(s, cutoff_reach(1.1, 0), 3).counts[0], 6);
    expect(s, 1.5, 9);
  }
}

static void on_the_faces(void) { expect(in_cube(ON_X(0, 10, -1e-17, 9.5), 10), 1, 6); }

static void unwrapped(void) {
  abut_pairs found = details(in_cube(ON_X(0.5, 25.5), 8), cutoff_reach(1.5, 0), 1);
  EQUAL(found.shift[0], -3);
  CHECK(found.distance[0] == 1);
}

static void a_primitive_cell(void) {
  scene *s = in_cube(ON_X(0), 1);
  memcpy(s->box, (point[]){{0, 0.5, 0.5}, {0.5, 0, 0.5}, {0.5, 0.5, 0}}, sizeof s->box);
  expect(s, 0.8, 6);
}

static void an_open_axis(void) {
  expect(in_cube(ON_X(0.05, 0.95), 1), 0.15, 1);
  expect(in_box(ON_X(0.05, 0.95), 1, ABUT_PERIODIC_Y | ABUT_PERIODIC_Z), 0.15, 0);
}

static void at_the_cutoff(void) {
  expect(ON_X(0, nextafterf(1, 0)), 1, 1);
  expect(ON_X(0, 1), 1, 0);
  expect(ON_X(0, nextafterf(1, 2)), 1, 0);
  expect_as_type(ON_X(0, nextafter(1, 0)), cutoff_reach(1, 0), ABUT_FLOAT64, 1);
  expect_as_type(ON_X(0, nextafter(1, 2)), cutoff_reach(1, 0), ABUT_FLOAT64, 0);
}

static void coincident(void) {
  abut_pairs found = details(with_radii(ON_X(3, 3), 1, 1), radius_reach(ABUT_REACH_CONTACT, 0), 1);
  CHECK(found.distance[0] == 0 && found.overlap[0] == 2 && found.touching[0]);
  CHECK(found.vector[0] == 0 && found.vector[1] == 0 && found.vector[2] == 0);
}

/* Of the two copies, the one in the positive direction is listed. */
static void a_particle_between_its_own_ghosts(void) {
  const abut_reach reach = cutoff_reach(1, 0);
  scene *s = ON_X(0, -0.5, 0.5);
  s->ids = (int64_t[]){7, 7, 7};
  s->roles = (uint8_t[]){ABUT_ROLE_OWNED, ABUT_ROLE_GHOST, ABUT_ROLE_GHOST};
  const expected_pairs *expected =
      oracle((search_case){.particles = s, .reach = reach, .ghosts = ABUT_GHOSTS_ONCE});
  EQUAL(expected->count, 2);
  abut_grid *grid = default_grid();
  build_scene(grid, s, reach);
  for (int k = 0; k < LENGTH(every_output); k++) expect_search(grid, every_output[k], expected);
  EQUAL(expect_search(grid, every_output[0], expected).j[0], 2);
}

/* The ghost has no row, so its pair across the face counts only in the owned particle's. */
static void a_counted_ghost_at_a_periodic_face(void) {
  scene *s = in_cube(ON_X(0.25, 9.75), 10);
  s->ghost_count = 1;
  const abut_reach reach = cutoff_reach(1, 0);
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  abut_grid *grid = default_grid();
  build_scene(grid, s, reach);
  for (int k = 0; k < LENGTH(every_output); k++)
    EQUAL(expect_search(grid, every_output[k], expected).count, 1);
}

static void a_far_outlier(void) {
  scene *s = ON_X(0, 0.5, 1e9);
  s->x[2][1] = s->x[2][2] = 1e9;
  expect_one_pair_in_kilobytes(s);
}

static void boxes_of_more_than_two_billion_cells(void) {
  expect_one_pair_in_kilobytes(in_cube(ON_X(0, 0.5), 1291));
  expect_one_pair_in_kilobytes(in_cube(ON_X(0, 0.5), 2048));
  expect_one_pair_in_kilobytes(in_cube(ON_X(0, 0.5), 1e7));
}

static void nothing_to_find(void) {
  expect(scene_new(0), 1, 0);
  expect(ON_X(5), 1, 0);
  expect(ON_X(5, 5), 0, 0);
  expect(in_cube(ON_X(5, 5), 1), 0, 0);
  expect_reach(with_radii(ON_X(5, 5), 0, 0), radius_reach(ABUT_REACH_CONTACT, 0), 0);
}

/* When lengths are scaled to the largest radius, the small particles' positions and radii are zero
 * in float32. */
static void tiny_radii_beside_a_huge_one(void) {
  const double r = 0x1p-87;
  scene *s = with_radii(ON_X(0, r, 4 * r, 0x1p66), r, r);
  s->radii[3] = 0x1p64;
  expect_reach(s, radius_reach(ABUT_REACH_CONTACT, 0), 1);
}

static void one_large_particle(void) {
  scene *s = with_radii(ON_X(0, 1000.5, 1002), 1, 1);
  s->radii[0] = 1000;
  expect_reach(s, radius_reach(ABUT_REACH_CONTACT, 0), 2);
}

static void a_negative_reach(void) {
  expect_reach(with_radii(ON_X(0, 0.5), 0.1, 0.1), radius_reach(ABUT_REACH_CONTACT, -1), 0);
  expect_reach(ON_X(0, 0.5), cutoff_reach(0.2, -1), 0);
  scene *s = with_radii(ON_X(0, 0.5, 2), 0.1, 0.1);
  s->radii[2] = 2.5;
  expect_reach(s, radius_reach(ABUT_REACH_CONTACT, -1), 1);
}

static void a_lattice_spaced_at_the_cutoff(void) {
  expect(scene_lattice(12, 11, full_or_quick(10, 2), 0.1), 0.1, COUNT_FROM_ORACLE);
  expect(in_cube(scene_lattice(10, 10, full_or_quick(10, 2), 0.1), 1), 0.1, COUNT_FROM_ORACLE);
  expect(scene_lattice(full_or_quick(4000, 300), 1, 1, 0.1), 0.1, COUNT_FROM_ORACLE);
}

/* Wrapping these positions has a far larger rounding error than float32 has within the cluster. */
static void a_cluster_scattered_over_a_million_boxes(void) {
  scene *s = in_cube(scene_lattice(8, 8, full_or_quick(8, 2), 0.1), 12345.678);
  for (int64_t i = 0; i < s->count; i++)
    for (int k = 0; k < 3; k++) {
      s->x[i][k] += 5000;
      move_by_box(s, s->x[i], k, (double)below(1000000));
    }
  expect_as_type(s, cutoff_reach(0.1, 0), ABUT_FLOAT64, COUNT_FROM_ORACLE);
}

/* If cells were exactly as wide as the cutoff, rounding would put some pairs two cells apart. */
static void pairs_that_straddle_a_cell(void) {
  const int64_t sites = full_or_quick(300, 30);
  double cutoff = uniform(0.1, 1);
  int axis = (int)below(3);
  scene *s = in_box(scene_new(4 * sites), (double)sites * cutoff, one_in(3) ? 1u << axis : 0);
  for (int64_t i = 0; i < s->count; i++) {
    int64_t site = i / 4;
    double *x = &s->x[i][axis];
    *x = nextafter((double)site * cutoff, INFINITY);
    for (int64_t steps = i % 4; steps > 0; steps--) *x = nextafter(*x, -INFINITY);
  }
  expect_in_unit(new_grid(backend_variant((int)below(9))), s, cutoff_reach(cutoff, 0), ABUT_FLOAT64,
                 2, COUNT_FROM_ORACLE);
}

static void a_sheet_a_line_and_two_clusters(void) {
  for (int axis = 0; axis < full_or_quick(3, 1); axis++) {
    scene *sheet = scene_gas(400, 20), *line = scene_gas(300, 200), *clusters = scene_gas(200, 3);
    for (int i = 0; i < sheet->count; i++) sheet->x[i][axis] /= 20;
    for (int i = 0; i < line->count; i++) line->x[i][axis] = line->x[i][(axis + 1) % 3] = 0;
    for (int i = 0; i < clusters->count; i += 2) clusters->x[i][axis] += 1e8;
    expect(sheet, 1, COUNT_FROM_ORACLE);
    expect(line, 1, COUNT_FROM_ORACLE);
    expect(clusters, 1, COUNT_FROM_ORACLE);
  }
}

/* One grid and one result go through scenes of very different sizes. */
static void nothing_stale(void) {
  const scene *scenes[] = {ON_X(0, 10, 20, 30), ON_X(7, 7, 7, 7), scene_new(300), scene_new(0),
                           ON_X(1)};
  const int64_t pairs[] = {0, 6, 300 * 299 / 2, 0, 0};
  abut_reach reach = cutoff_reach(1, 0);
  for (int k = 0; k < full_or_quick(LENGTH(every_output), 2); k++) {
    note_outputs(every_output[k]);
    abut_grid *grid = new_grid(backend_variant(k));
    abut_result *result = new_result(grid, every_output[k]);
    for (int step = 0; step < LENGTH(scenes); step++) {
      abut_particles null_arrays = {.size = sizeof null_arrays};
      OK(abut_build, grid, scenes[step]->count ? plain_input(scenes[step]) : &null_arrays, &reach);
      OK(abut_search, grid, NULL, result);
      abut_pairs found = fetched(result, ABUT_OK);
      const expected_pairs *expected =
          oracle((search_case){.particles = scenes[step], .reach = reach});
      EQUAL(expected->count, 2 * pairs[step]);
      expect_pairs(&found, every_output[k], expected);
    }
  }
}

TEST_MAIN(CASE(negative_coordinates), CASE(poor_hints), CASE(a_box_of_two_cells),
          CASE(two_images_of_one_pair), CASE(own_images), CASE(on_the_faces), CASE(unwrapped),
          CASE(a_primitive_cell), CASE(an_open_axis), CASE(at_the_cutoff), CASE(coincident),
          CASE(a_particle_between_its_own_ghosts), CASE(a_counted_ghost_at_a_periodic_face),
          CASE(a_far_outlier), CASE(boxes_of_more_than_two_billion_cells), CASE(nothing_to_find),
          CASE(tiny_radii_beside_a_huge_one), CASE(one_large_particle), CASE(a_negative_reach),
          CASE(a_lattice_spaced_at_the_cutoff), CASE(a_cluster_scattered_over_a_million_boxes),
          SEEDED(pairs_that_straddle_a_cell, 30), CASE(a_sheet_a_line_and_two_clusters),
          CASE(nothing_stale))
