/* These cases compare the oracle with searches of uneven scenes, which are large enough for a build
 * to measure its cells' occupancy and for a search to sort its query points. */
#include "support/harness/test.h"

static const outputs half_outputs[] = {{.fields = ABUT_FIELD_COUNTS},
                                       {.flags = ABUT_LIST_SORTED, .fields = ABUT_FIELD_SHIFT}};
static const outputs full_outputs[] = {
    {.layout = ABUT_LAYOUT_COUNTS, .flags = ABUT_LIST_FULL},
    {.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_FULL},
    {.flags = ABUT_LIST_FULL | ABUT_LIST_SORTED, .fields = PAIR_FIELDS}};

/* In a table this large, the CPU may give far heaps a tiled layout. */
enum { TILED_TABLE = 1 << 15 };

static abut_grid *any_grid(int64_t table_size) {
  abut_grid_options options = backend_variant((int)below(18));
  options.table_size = table_size;
  note_grid(&options);
  return new_grid(options);
}

static void expect_scene(const scene *s, abut_reach reach) {
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  abut_grid *grid = any_grid(ONE_OF(int64_t, 0, TILED_TABLE));
  note_scene("particles", s);
  note_reach("built", reach);
  CHECK(expected->count > 0);
  build_scene(grid, s, reach);
  for (int k = 0; k < LENGTH(full_outputs); k++) expect_search(grid, full_outputs[k], expected);
  for (int k = 0; k < LENGTH(half_outputs) && reach.kind != ABUT_REACH_GATHER; k++)
    expect_search(grid, half_outputs[k], expected);
}

static abut_reach any_reach_of_radii(void) {
  return radius_reach(ONE_OF(int32_t, ABUT_REACH_CONTACT, ABUT_REACH_LARGEST, ABUT_REACH_GATHER),
                      0);
}

/* Makes `count` particles, with about one in each unit of volume. */
static scene *unit_gas(int64_t count) { return scene_gas(count, cbrt((double)count)); }

/* Each factor of two in radius has a dense heap of its own, so only the limit on levels makes
 * classes share one. Some radii are below the last class. */
static void more_size_classes_than_levels(void) {
  const int64_t classes = 14 + below(42), heap = full_or_quick(60, 25);
  scene *s = with_radii(scene_gas(classes * heap, 1), 0.6, 1);
  for (int64_t i = 0; i < s->count; i++) {
    const double size = ldexp(1, -(int)(i / heap));
    s->radii[i] *= size;
    for (int k = 0; k < 3; k++) s->x[i][k] = (s->x[i][k] * 4 + 8) * size;
  }
  expect_scene(s, any_reach_of_radii());
}

/* The heaps lie far apart in open space, or are one heap across a periodic corner. */
static void heaps_of_mixed_sizes(void) {
  scene *s = with_radii(unit_gas(2000), 0.4, 0.6);
  const bool periodic = one_in(2);
  for (int64_t i = 0; i < s->count; i++) {
    if (one_in(30)) s->radii[i] = log_uniform(0.6, 4);
    for (int k = 0; k < 3; k++) s->x[i][k] += periodic ? -6 : 60 * (double)(i % 2);
  }
  expect_scene(periodic ? in_cube(s, log_uniform(13, 1e5)) : s, any_reach_of_radii());
}

static void a_huge_sphere_as_a_floor(void) {
  scene *s = with_radii(unit_gas(1500), 0.4, 0.6);
  s->radii[0] = log_uniform(1e3, 1e12);
  s->x[0][2] = -s->radii[0];
  expect_scene(s, radius_reach(ABUT_REACH_CONTACT, 0));
}

static void a_sphere_wider_than_a_thin_box(void) {
  scene *s = with_radii(in_cube(scene_gas(1500, 20), 20), 0.4, 0.6);
  const int64_t thin = below(3);
  s->box[thin][thin] = uniform(1.3, 5);
  s->radii[0] = uniform(1, 6);
  expect_scene(s, any_reach_of_radii());
}

/* Float32 cannot tell the particles of a clump apart. */
static void clumps_far_apart(void) {
  scene *s = with_radii(scene_gas(2000, 8), 0.4, 0.6);
  const double spacing = log_uniform(1e4, 1e9);
  for (int64_t i = 0; i < s->count; i++)
    for (int k = 0; k < 3; k++) s->x[i][k] += spacing * (double)((i + k) % 3);
  expect_scene(s, one_in(2) ? cutoff_reach(1, 0) : any_reach_of_radii());
}

/* Nearly every bond is listed at both its ends. The rest are listed at one, and join particles
 * whose indices differ by up to a random limit. */
static void bonds_listed_once_and_twice(void) {
  scene *s = scene_gas(400, 3);
  const int64_t mirrored = 1 + below(s->count / 2), limit = (int64_t)log_uniform(1, 400);
  int64_t used = 0;
  s->exclusion_offsets = NEW(int64_t, s->count + 1);
  s->exclusions = NEW(int32_t, 3 * s->count);
  for (int64_t i = 0; i < s->count; i++) {
    const int64_t others[] = {i - mirrored, i + mirrored,
                              one_in(10) ? i - limit + below(2 * limit + 1) : -1};
    for (int k = 0; k < LENGTH(others); k++)
      if (others[k] >= 0 && others[k] < s->count) s->exclusions[used++] = (int32_t)others[k];
    s->exclusion_offsets[i + 1] = used;
  }
  expect_scene(s, cutoff_reach(1.5, 0));
}

/* Pairs lie near half a box apart, on both sides of the width at which the nearest image is sure
 * to be the right one. */
static void a_box_about_twice_the_reach(void) {
  const double side = 2 * (1 + ONE_OF(double, -1, 1) * log_uniform(1e-6, 0.1));
  scene *s = in_cube(scene_gas(60, side), side);
  s->box[1][0] = one_in(2) ? 0 : uniform(-0.1, 0.1);
  for (int64_t i = 1; i < s->count; i += 2) {
    memcpy(s->x[i], s->x[i - 1], sizeof(point));
    s->x[i][below(3)] += side / 2 + uniform(-1e-3, 1e-3);
    move_by_box(s, s->x[i], (int)below(3), ONE_OF(double, 0, -1, 1e6));
  }
  expect_scene(s, cutoff_reach(1, 0));
}

/* A build on CUDA may keep the cells of the one before it, but only if they are still right. */
static void small_changes_from_build_to_build(void) {
  scene *s = unit_gas(full_or_quick(3000, 1000));
  search_case setup = {.particles = one_in(2) ? in_cube(s, 15) : s, .reach = cutoff_reach(1, 0)};
  const int32_t type = one_in(2);
  abut_grid *grid = default_grid();
  for (int step = 0; step < 12; step++) {
    scope outer = scope_open();
    const int64_t change = below(8);
    note("step %d, change %d", step, (int)change);
    for (int64_t i = 0; i < s->count; i++) s->x[i][below(3)] += uniform(-0.05, 0.05);
    if (change == 0) setup.reach.cutoff *= 1.02;
    if (change == 1) s->box[2][2] *= 0.99;
    if (change == 2) s->box[1][0] += 0.02 * s->box[0][0];
    if (change == 3) s->count -= 7;
    if (change == 4) s->x[0][0] = s->x[0][0] > 1e6 ? 0 : 1e7;
    OK(abut_build, grid,
       &input_new(rounded(s, type), (input_layout){.type = type, .where = IN_DEVICE})->particles,
       &setup.reach);
    expect_search(grid, half_outputs[0], oracle(setup));
    scope_close(outer);
  }
}

static void expect_queries(abut_grid *grid, abut_result *result, outputs asked,
                           const expected_pairs *expected) {
  const abut_search_options options = {.size = sizeof options,
                                       .reach = &expected->setup.reach,
                                       .queries = plain_input(expected->setup.queries)};
  note_outputs(asked);
  OK(abut_search, grid, &options, result);
  const abut_pairs found = fetched(result, ABUT_OK);
  expect_pairs(&found, asked, expected);
}

/* The queries reach from far less than a cell to many cells, and some lie just outside the
 * particles or far from them. A small table or an outlying heap makes cell rows share buckets. */
static void query_points_of_any_reach(void) {
  scene *s = with_radii(unit_gas(2000), 0.1, 0.3), *queries = scene_gas(1200, 12);
  const double reach = log_uniform(0.1, 3), spread = ONE_OF(double, 1, 1.6, 10);
  for (int64_t i = 0, apart = below(2); i < s->count; i++) {
    if (one_in(100)) s->radii[i] = log_uniform(0.3, 2);
    for (int k = 0; k < 3; k++) s->x[i][k] -= 1;
    if (apart && i % 4 == 0) s->x[i][1] += 1e3;
  }
  const double side = ONE_OF(double, 0, 0, 13, 100, 1e5);
  if (side > 0) in_box(s, side, (uint32_t)below(8));
  with_radii(queries, reach / ONE_OF(double, 1, 20), reach);
  for (int64_t i = 0; i < queries->count; i++)
    for (int k = 0; k < 3; k++) queries->x[i][k] = 6 + (queries->x[i][k] - 6) * spread;
  const search_case setup = {.particles = s,
                             .queries = queries,
                             .reach = one_in(4) ? cutoff_reach(reach, 0) : any_reach_of_radii()};
  const expected_pairs *expected = oracle(setup);
  abut_grid *grid = any_grid(ONE_OF(int64_t, 0, TILED_TABLE, 500));
  note_scene("particles", s);
  note_scene("queries", queries);
  note_reach("searched", setup.reach);
  build_scene(grid, s, radius_reach(ABUT_REACH_CONTACT, 0));
  for (int k = 0; k < LENGTH(full_outputs); k++)
    expect_queries(grid, new_result(grid, full_outputs[k]), full_outputs[k], expected);
}

/* A sheet of queries lies just within reach of the outermost particles. In a huge box, particles
 * beyond a face have poor float32 positions, though the queries that see them have good ones. */
static void query_points_at_the_edges(void) {
  scene *s = unit_gas(1000), *queries = unit_gas(2000);
  for (int64_t i = 0; i < s->count; i++) s->x[i][0] = i % 4 ? s->x[i][0] - 1 : -1;
  for (int64_t i = 0; i < queries->count; i++)
    queries->x[i][0] = i % 2 ? uniform(0, 0.5) : uniform(-2, -1.95);
  for (int periodic = 0; periodic < 2; periodic++) {
    const search_case setup = {.particles = periodic ? in_cube(s, 1e6) : s,
                               .queries = queries,
                               .reach = cutoff_reach(1, 0)};
    abut_grid *grid = any_grid(0);
    build_scene(grid, s, setup.reach);
    expect_queries(grid, new_result(grid, full_outputs[1]), full_outputs[1], oracle(setup));
  }
}

/* A GPU sorts rows of thousands of entries in several tiles. In a thin box they need images. */
static void boulders_with_long_rows(void) {
  scene *s = with_radii(unit_gas(full_or_quick(20000, 5000)), 0.1, 0.2);
  const double side = cbrt((double)s->count);
  for (int k = 0; k < 4; k++) s->radii[below(s->count)] = side * (k ? uniform(0.1, 0.4) : 0.8);
  const double box = side * ONE_OF(double, 0, 1, 4);
  if (box > 0) in_cube(s, box);
  const search_case setup = {.particles = s, .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
  const expected_pairs *expected = oracle(setup);
  abut_grid *grid = any_grid(0);
  build_scene(grid, s, setup.reach);
  expect_search(grid,
                (outputs){.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_FULL | ABUT_LIST_SORTED},
                expected);
  expect_search(grid, half_outputs[1], expected);
}

/* Many threads of a GPU share each of these queries. */
static void a_few_wide_query_points(void) {
  scene *s = unit_gas(full_or_quick(20000, 3000)), *queries = scene_gas(1 + below(6), 15);
  if (one_in(2)) in_box(s, cbrt((double)s->count), (uint32_t)below(8));
  const search_case setup = {.particles = s,
                             .queries = with_radii(queries, 0, 14),
                             .reach = radius_reach(ABUT_REACH_GATHER, 0)};
  const expected_pairs *expected = oracle(setup);
  const outputs padded = {.layout = ABUT_LAYOUT_PADDED,
                          .flags = ONE_OF(uint32_t, ABUT_LIST_SORTED, ABUT_LIST_COLUMN_MAJOR),
                          .width = longest_row(expected) + 1};
  abut_grid *grid = any_grid(0);
  build_scene(grid, s, cutoff_reach(uniform(0.5, 2), 0));
  for (int k = 0; k < LENGTH(full_outputs); k++)
    expect_queries(grid, new_result(grid, full_outputs[k]), full_outputs[k], expected);
  expect_queries(grid, new_result(grid, padded), padded, expected);
}

/* A GPU puts so many queries in cell order, whether or not they reach beyond the build. */
static void very_many_query_points(void) {
  scene *s = unit_gas(1000), *queries = scene_gas(70000, 14);
  abut_grid *grid = any_grid(0);
  build_scene(grid, one_in(2) ? in_cube(s, 10) : s, cutoff_reach(0.5, 0));
  for (int k = 0; k < 2; k++) {
    const search_case setup = {
        .particles = s, .queries = queries, .reach = cutoff_reach(k ? 0.8 : 0.5, 0)};
    expect_queries(grid, new_result(grid, full_outputs[1]), full_outputs[1], oracle(setup));
  }
}

/* Such a result has room for a copy of the queries, but none for their order. */
static void queries_in_a_result_reserved_for_refresh(void) {
  const scene *s = unit_gas(1000), *queries = unit_gas(1000);
  const search_case setup = {.particles = s, .queries = queries, .reach = cutoff_reach(1, 0)};
  const expected_pairs *expected = oracle(setup);
  const outputs asked = full_outputs[1];
  abut_grid *grid = default_grid();
  build_scene(grid, s, setup.reach);
  expect_queries(grid, reserved_result(grid, asked, expected->count, ABUT_RESERVE_REFRESH), asked,
                 expected);
}

TEST_MAIN(SEEDED(more_size_classes_than_levels, 12), SEEDED(heaps_of_mixed_sizes, 16),
          SEEDED(a_huge_sphere_as_a_floor, 6), SEEDED(a_sphere_wider_than_a_thin_box, 12),
          SEEDED(clumps_far_apart, 10), SEEDED(bonds_listed_once_and_twice, 16),
          SEEDED(a_box_about_twice_the_reach, 40), SEEDED(query_points_of_any_reach, 40),
          SEEDED(query_points_at_the_edges, 4), SEEDED(small_changes_from_build_to_build, 8),
          SEEDED(boulders_with_long_rows, 6), SEEDED(a_few_wide_query_points, 12),
          SEEDED(very_many_query_points, 2), CASE(queries_in_a_result_reserved_for_refresh))
