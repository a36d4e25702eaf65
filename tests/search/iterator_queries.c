/* A visit from a query point gives the row that a search gives it. The queries are the particles of
 * a second grid. */
#include "iterator_checks.h"

#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

/* The reach of a grid of queries only orders them. This one keeps them within a build's limits. */
static abut_reach reach_for_queries(const search_case *setup) {
  double length = fabs(largest_reach(setup));
  for (int64_t i = 0; i < setup->queries->count; i++)
    for (int k = 0; k < 3; k++) length = fmax(length, 0x1p-30 * fabs(setup->queries->x[i][k]));
  if (setup->reach.cutoffs)
    return type_reach(setup->reach.cutoffs, setup->reach.type_count, length);
  return setup->queries->radii ? radius_reach(ABUT_REACH_GATHER, length) : cutoff_reach(length, 0);
}

static void expect_queries(abut_grid_options options, const expected_pairs *expected,
                           input_layout particle_layout, input_layout query_layout) {
  const search_case *setup = &expected->setup;
  scope outer = scope_open();
  note_scene("particles", setup->particles), note_scene("queries", setup->queries);
  note_reach("built", setup->reach);
  const abut_particles *queries = &input_new(setup->queries, query_layout)->particles;
  const abut_reach query_reach = reach_for_queries(setup);
  abut_grid *grid = grid_for_visits(options);
  abut_grid *query_grid = new_grid((abut_grid_options){.index_base = options.index_base});
  OK(abut_build, grid, &input_new(setup->particles, particle_layout)->particles, &setup->reach);
  OK(abut_build, query_grid, queries, &query_reach);
  expect_every_way(visitors_of(grid, query_grid), expected, queries->count);
  scope_close(outer);
}

/* Returns random queries with the build's reach, and with only what a visit supports. */
static const expected_pairs *queries_for(const expected_pairs *built, scene_spec wanted) {
  const expected_pairs *searched = random_queries(built, wanted, 0);
  const abut_reach *reach = &built->setup.reach;
  if (!searched || searched->setup.reach.kind != reach->kind ||
      searched->setup.reach.cutoff != reach->cutoff ||
      searched->setup.reach.margin != reach->margin)
    return NULL;
  scene *queries = scene_copy(searched->setup.queries);
  queries->exclusion_offsets = NULL;
  return oracle((search_case){built->setup.particles, *reach, queries, ABUT_GHOSTS_ALWAYS, 0});
}

static scene_spec random_spec(void) {
  scene_spec wanted = {.count = (int64_t)log_uniform(1, (double)full_or_quick(3000, 400)) - 1};
  wanted.type = one_in(2), wanted.filtered = one_in(3), wanted.molecular = one_in(3);
  return wanted;
}

static void random_geometry(void) {
  for (;;) {
    const scene_spec particles = random_spec(), queries = random_spec();
    const expected_pairs *built = random_scene(particles), *expected = queries_for(built, queries);
    if (!expected) continue;
    const abut_grid_options options = random_grid_options(built);
    const input_layout layout = random_layout(particles.count, particles.type, options.index_base);
    expect_queries(options, expected, layout,
                   random_layout(queries.count, queries.type, options.index_base));
    return;
  }
}

static void expect_on_every_variant(const scene *particles, const scene *queries,
                                    abut_reach reach) {
  const expected_pairs *expected =
      oracle((search_case){.particles = particles, .reach = reach, .queries = queries});
  CHECK(expected->count > 0);
  for (int k = 0; k < backend_variant_count(); k++)
    expect_queries(backend_variant(k), expected, (input_layout){0}, (input_layout){0});
}

/* Each query lies on a particle, which is its neighbour, and the rest touch by the last bit. */
static void queries_on_a_lattice(void) {
  const scene *sites = scene_lattice(9, 9, 9, 0.1);
  expect_on_every_variant(sites, sites, cutoff_reach(0.1, 0));
  expect_on_every_variant(in_cube(scene_copy(sites), 0.9), sites, cutoff_reach(0.1, 0));
}

/* The smaller queries fit the grid's stencil, and the larger ones do not. */
static void queries_of_every_size(void) {
  const scene *queries = with_radii(scene_gas(300, 8), 0, 1.2);
  for (int32_t kind = ABUT_REACH_CONTACT; kind <= ABUT_REACH_GATHER; kind++)
    expect_on_every_variant(in_box(with_radii(scene_gas(1500, 8), 0.5, 0.6), 8, 5), queries,
                            radius_reach(kind, 0.1));
}

static void long_rows(void) {
  expect_on_every_variant(scene_gas(1500, 1.6), scene_gas(40, 2), cutoff_reach(1, 0));
}

/* Queries lie up to 2^29 boxes from a periodic box, and as far from particles in open space. */
static void distant_queries(void) {
  scene *queries = scene_gas(600, 5);
  for (int64_t i = 0; i < queries->count; i++)
    queries->x[i][i % 3] += i % 2 ? 0 : ldexp(i % 4 ? 5 : -5, (int)(i / 4 % 30));
  expect_on_every_variant(in_cube(scene_gas(500, 5), 5), queries, cutoff_reach(1, 0));
  expect_on_every_variant(scene_gas(500, 5), queries, cutoff_reach(1, 0));
}

/* A search refuses these queries: for too many boxes, too many reaches and too many images. */
static void queries_beyond_the_limits_have_no_neighbours(void) {
  scene *particles = in_box(with_radii(scene_gas(50, 2), 0.5, 0.5), 2, 3);
  scene *queries = with_radii(ON_X(1, 1e10, 1, 1), 0.5, 0.5);
  queries->x[2][2] = 1e100, queries->radii[3] = 1e9;
  search_case setup = {particles, radius_reach(ABUT_REACH_CONTACT, 0),
                       with_radii(ON_X(1), 0.5, 0.5), 0, 0};
  expected_pairs *expected = oracle(setup);
  CHECK(expected->count > 0);
  abut_grid *grid = grid_for_visits((abut_grid_options){0}), *query_grid = default_grid();
  build_scene(grid, particles, setup.reach);
  build_scene(query_grid, queries, radius_reach(ABUT_REACH_GATHER, 1e95));
  /* The float32 bound that the check allows follows the largest radius, so it gets the small one.
   */
  expected->setup.queries = with_radii(scene_copy(queries), 0.5, 0.5);
  expect_every_way(visitors_of(grid, query_grid), expected, queries->count);
}

/* The visitor of two reserved grids lasts through their builds, and through a failure of either. */
static void reserved_grids(void) {
  enum { CAPACITY = 500 };
  const input_layout layout = {.where = IN_DEVICE, .capacity = CAPACITY};
  const abut_reach reach = cutoff_reach(1, 0);
  abut_grid *grids[2] = {grid_for_visits((abut_grid_options){0}), default_grid()};
  input *inputs[2];
  for (int k = 0; k < 2; k++) {
    inputs[k] = input_new(scene_new(0), layout);
    OK(abut_grid_reserve, grids[k], &inputs[k]->particles, &reach);
    OK(abut_build, grids[k], &inputs[k]->particles, &reach);
  }
  const visitors of = visitors_of(grids[0], grids[1]);
  for (int step = 0; step < 4; step++) {
    const scene *scenes[2];
    for (int k = 0; k < 2; k++) {
      const bool fails = step == k + 1;
      scenes[k] = fails ? scene_new(0) : scene_gas(below(CAPACITY), 5);
      input_update(inputs[k], fails ? ON_X(1, NAN) : scenes[k]);
      ENQUEUES(fails ? ABUT_ERROR_DATA : ABUT_OK, abut_build, grids[k], &inputs[k]->particles,
               &reach);
    }
    expect_every_way(of, oracle((search_case){scenes[0], reach, scenes[1], 0, 0}), CAPACITY);
  }
}

static void expect_refused(const abut_grid *grid, const abut_grid *queries, const char *words) {
  abut_query_visitor visitor;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_query_visitor, grid, queries, &visitor);
  ERROR_NAMES(-1, words);
  if (!queries) return;
  int64_t offsets[2];
  int32_t rows;
  const abut_row_block block = {.size = sizeof block, .offsets = offsets};
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, queries, 0, 1, &block, &rows);
  ERROR_NAMES(-1, words);
}

static void refusals(void) {
  const abut_reach contact = radius_reach(ABUT_REACH_CONTACT, 0);
  scene *s = with_radii(ON_X(0, 1), 1, 1);
  abut_grid *grid = grid_for_visits((abut_grid_options){0}), *queries = default_grid();
  abut_grid *from_one = new_grid((abut_grid_options){.index_base = 1});
  build_scene(grid, s, contact);
  build_scene(from_one, s, contact);
  expect_refused(grid, NULL, "queries");
  expect_refused(grid, queries, "built");
  expect_refused(grid, from_one, "index base");
  build_scene(queries, s, cutoff_reach(1, 0));
  expect_refused(grid, queries, "radii");
  expect_refused(queries, grid, "ABUT_GRID_VISITS");
  s->dimensions = 2;
  build_scene(queries, s, contact);
  expect_refused(grid, queries, "dimensions");
  s->dimensions = 3;
  s->exclusion_offsets = (int64_t[]){0, 1, 1}, s->exclusions = (int32_t[]){1};
  build_scene(queries, s, contact);
  expect_refused(grid, queries, "exclusions");
  abut_query_visitor visitor;
  RETURNS(ABUT_ERROR_VERSION, abut_grid_query_visitor_checked, grid, grid, 0, &visitor);
}

TEST_MAIN(SEEDED(random_geometry, 300), CASE(queries_on_a_lattice), CASE(queries_of_every_size),
          CASE(long_rows), CASE(distant_queries),
          CASE(queries_beyond_the_limits_have_no_neighbours), CASE(reserved_grids), CASE(refusals))
