/* The iterator and the visits give the rows of the full list, under the same pair rule. */
#include "iterator_checks.h"

#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

/* Builds a grid for each back-end variant, with the hints of `options`, and visits it. */
static void expect_scene(abut_grid_options options, const scene *s, abut_reach reach) {
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  CHECK(expected->count > 0);
  for (int k = 0; k < backend_variant_count(); k++) {
    scope outer = scope_open();
    abut_grid_options variant = backend_variant(k);
    variant.table_size = options.table_size, variant.cell_size = options.cell_size;
    note_scene("particles", s), note_reach("built", reach);
    abut_grid *grid = grid_for_visits(variant);
    build_scene(grid, s, reach);
    expect_every_way(visitors_of(grid, NULL), expected, s->count);
    scope_close(outer);
  }
}

static const abut_grid_options no_hints = {0};

/* The iterator needs no ABUT_GRID_VISITS, so some of these grids lack it. */
static void random_geometry(void) {
  scene_spec wanted = {.count = (int64_t)log_uniform(1, (double)full_or_quick(4000, 500)) - 1};
  wanted.type = one_in(2), wanted.filtered = one_in(3), wanted.molecular = one_in(3);
  const expected_pairs *built = random_scene(wanted);
  abut_grid_options options = random_grid_options(built);
  input *in = input_new(built->setup.particles,
                        random_layout(wanted.count, wanted.type, options.index_base));
  note_scene("particles", built->setup.particles), note_layout("particles", in->layout);
  note_reach("built", built->setup.reach);
  const bool has_visits = !one_in(4);
  abut_grid *grid = has_visits ? grid_for_visits(options) : new_grid(options);
  OK(abut_build, grid, &in->particles, &built->setup.reach);
  input_check_and_poison(in);
  if (has_visits) {
    expect_every_way(visitors_of(grid, NULL), built, in->particles.count);
  } else {
    visitors only_view = {0};
    note_grid(&options);
    OK(abut_grid_view, grid, &only_view.own.view);
    expect_visit(BY_ITERATOR, only_view, built, in->particles.count);
  }
}

/* Fast arithmetic flushes these float32 values to zero. */
static void subnormal_coordinates(void) {
  scene *s = rounded(scene_gas(300, 6e-41), ABUT_FLOAT32);
  search_case setup = {.particles = s, .reach = cutoff_reach(1e-41, 0)};
  abut_grid *grid = grid_for_visits(no_hints);
  OK(abut_build, grid, &input_new(s, (input_layout){.type = ABUT_FLOAT32})->particles,
     &setup.reach);
  expect_every_way(visitors_of(grid, NULL), oracle(setup), s->count);
}

/* The short rows end in several images, and the long ones take several batches. */
static void break_continue_return_and_nesting(void) {
  const search_case setups[] = {
      {.particles = in_cube(scene_gas(400, 4), 4), .reach = cutoff_reach(1, 0)},
      {.particles = scene_gas(full_or_quick(800, 200), 1.6), .reach = cutoff_reach(1, 0)},
      {.particles = in_cube(with_radii(scene_gas(60, 1.5), 0.01, 1), 1.5),
       .reach = radius_reach(ABUT_REACH_GATHER, 0)}};
  for (int k = 0; k < LENGTH(setups); k++) {
    abut_grid *grid = grid_for_visits(no_hints);
    build_scene(grid, setups[k].particles, setups[k].reach);
    expect_visit(BY_CONTROL_FLOW, visitors_of(grid, NULL), oracle(setups[k]),
                 setups[k].particles->count);
  }
}

/* These stencils have more candidates, and these rows more neighbours, than one batch holds. */
static void dense_scenes(void) {
  const int64_t count = full_or_quick(800, 300);
  expect_scene(no_hints, scene_gas(count, 1.6), cutoff_reach(1, 0));
  expect_scene(no_hints, in_cube(scene_gas(count, 2.5), 2.5), cutoff_reach(1, 0));
  expect_scene(no_hints, with_radii(scene_gas(count, 1.8), 0.01, 0.6),
               radius_reach(ABUT_REACH_CONTACT, 0));
  expect_scene((abut_grid_options){.cell_size = 100}, scene_gas(3 * count, 12), cutoff_reach(1, 0));
}

/* Returns copies of one small cloud at these offsets along each axis in turn. */
static scene *clouds_at(const double *offsets, int count) {
  enum { CLOUD = 12 };
  scene *s = scene_gas(INT64_C(3) * count * CLOUD, 1.5);
  for (int64_t i = s->count; i--;) {
    memmove(s->x[i], s->x[i % CLOUD], sizeof(point));
    s->x[i][i / CLOUD % 3] += offsets[i / CLOUD / 3];
  }
  return s;
}

/* With so few buckets, distant cells share them all. The clouds lie where their coarse positions,
 * the low bits of their fine ones, or the fields of their blocks wrap round to the same values. */
static void a_tiny_table(void) {
  const double block = 0x1p30 / ABUT_FIXED_REACH;
  const double offsets[] = {0,         block / 64, block,       2 * block,   3 * block,   4 * block,
                            8 * block, -4 * block, 128 * block, 512 * block, 1024 * block};
  for (int64_t size = 1; size <= 256; size *= 16) {
    const abut_grid_options tiny = {.table_size = size};
    expect_scene(tiny, clouds_at(offsets, LENGTH(offsets)), cutoff_reach(1, 0));
    expect_scene(tiny, in_cube(clouds_at(offsets, 8), 12 * block), cutoff_reach(1, 0));
    expect_scene(tiny, in_cube(scene_gas(1000, 9), 9), cutoff_reach(1, 0));
  }
}

/* The spacing is the reach, so the rounding of each coordinate decides its pairs. */
static void a_lattice_that_touches_by_the_last_bit(void) {
  scene *s = scene_lattice(9, 9, 9, 0.1);
  expect_scene(no_hints, s, cutoff_reach(0.1, 0));
  expect_scene(no_hints, in_cube(s, 0.9), cutoff_reach(0.1, 0));
  expect_scene(no_hints, with_radii(s, 0.05, 0.05), radius_reach(ABUT_REACH_CONTACT, 0));
  expect_scene(no_hints, scene_lattice(9, 9, 9, 1), cutoff_reach(nextafter(1, 2), 0));
}

/* The float32 geometry is as good far from the rest as among them. A line of particles also crosses
 * the end of the fixed-point range, wherever that is. */
static void far_outliers(void) {
  const double offsets[] = {0, 0, 0, 1e3, -4e4, 5e4, 99e3, -1e5, 1e7, -1e10};
  expect_scene(no_hints, clouds_at(offsets, LENGTH(offsets)), cutoff_reach(1, 0));
  expect_scene(no_hints, in_cube(clouds_at(offsets, LENGTH(offsets)), 3e4), cutoff_reach(1, 0));
  scene *line = scene_gas(full_or_quick(300000, 1000), 0.3);
  for (int64_t i = 0; i < line->count; i++) line->x[i][0] += 0.7 * (double)i;
  const search_case setup = {.particles = line, .reach = cutoff_reach(1, 0)};
  abut_grid *grid = grid_for_visits(no_hints);
  build_scene(grid, line, setup.reach);
  expect_visit(BY_VISIT32, visitors_of(grid, NULL), oracle(setup), line->count);
}

typedef struct {
  abut_grid *grid;
  const input *in;
  abut_reach reach;
  visitors of;
  visit visits[BY_VISIT64 + 1];
} reserved_step;

static void build_and_visit(void *argument) {
  const reserved_step *step = argument;
  OK(abut_build, step->grid, &step->in->particles, &step->reach);
  for (int k = 0; k < LENGTH(step->visits); k++) enqueue_visit(step->of, step->visits[k]);
}

enum { CAPACITY = 1000 };

static reserved_step reserve_step(input *in) {
  reserved_step step = {.grid = grid_for_visits(backend_variant((int)below(6))),
                        .in = in,
                        .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
  OK(abut_grid_reserve, step.grid, &in->particles, &step.reach);
  OK(abut_build, step.grid, &in->particles, &step.reach);
  step.of = visitors_of(step.grid, NULL);
  return step;
}

/* The radii of every other scene are so mixed that its grid has levels. */
static scene *changing_scene(int step) {
  const double side = 9 + step;
  return in_cube(with_radii(scene_gas(below(CAPACITY), side), step % 2 ? 0 : 0.6, 1), side);
}

static input *changing_input(void) {
  return input_new(
      changing_scene(0),
      (input_layout){.where = IN_DEVICE, .box_where = IN_DEVICE, .capacity = CAPACITY});
}

static void a_visitor_of_a_reserved_grid_lasts(void) {
  input *in = changing_input();
  const reserved_step step = reserve_step(in);
  search_case setup = {.reach = step.reach};
  for (int k = 0; k < 3; k++) {
    setup.particles = changing_scene(k);
    input_update(in, setup.particles);
    OK(abut_build, step.grid, &in->particles, &setup.reach);
    expect_every_way(step.of, oracle(setup), CAPACITY);
  }
  note("after a failed build");
  input_update(in, in_cube(with_radii(ON_X(0, 0.5, NAN), 1, 1), 8));
  ENQUEUES(ABUT_ERROR_DATA, abut_build, step.grid, &in->particles, &setup.reach);
  setup.particles = scene_new(0);
  expect_every_way(step.of, oracle(setup), CAPACITY);
}

/* One graph holds a build and its visits, whose rows have room for any of these scenes. */
static void a_graph_replays_on_new_particles(void) {
  enum { ROW = 100 };
  input *in = changing_input();
  reserved_step step = reserve_step(in);
  expected_pairs room = {.pairs = NEW(pair, ROW * CAPACITY), .count = ROW * CAPACITY};
  for (int32_t k = 0; k < room.count; k++) room.pairs[k].i = k / ROW;
  for (visit_way way = BY_ITERATOR; way <= BY_VISIT64; way++) {
    step.visits[way] = visit_new(way, &room, CAPACITY);
    enqueue_visit(step.of, step.visits[way]); /* This loads the kernel before the capture. */
  }
  captured_step *graph = capture_step(build_and_visit, &step);
  for (int k = 0; k < 4; k++) {
    const search_case setup = {.particles = changing_scene(k), .reach = step.reach};
    input_update(in, setup.particles);
    for (int way = 0; way < LENGTH(step.visits); way++)
      memory_copy(step.visits[way].counts, NEW(int32_t, CAPACITY + 1), INT64_C(4) * (CAPACITY + 1));
    replay(graph);
    const expected_pairs *expected = oracle(setup);
    for (int way = 0; way < LENGTH(step.visits); way++) expect_visited(step.visits[way], expected);
  }
}

static void refusals(void) {
  abut_grid *plain = default_grid(), *grid = grid_for_visits(no_hints);
  abut_visitor visitor;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_view, plain, &visitor.view);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_visitor, grid, &visitor);
  expect_usable(plain), expect_usable(grid);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_visitor, plain, &visitor);
  ERROR_NAMES(-1, "ABUT_GRID_VISITS");
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_visitor, NULL, &visitor);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_visitor, grid, NULL);
  const int32_t versions[] = {0, ABUT_VIEW_VERSION + 1};
  for (int k = 0; k < LENGTH(versions); k++) {
    RETURNS(ABUT_ERROR_VERSION, abut_grid_view_checked, grid, versions[k], &visitor.view);
    RETURNS(ABUT_ERROR_VERSION, abut_grid_visitor_checked, grid, versions[k], &visitor);
  }
}

static void refusals_of_blocks(void) {
  abut_grid *grid = grid_for_visits((abut_grid_options){.index_base = 1}), *plain = default_grid();
  int64_t offsets[4];
  const abut_row_block good = {.size = sizeof good, .capacity = 1, .offsets = offsets};
  int32_t rows;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 1, 3, &good, &rows);
  build_scene(grid, ON_X(0, 0.6, 1.2), cutoff_reach(1, 0));
  expect_usable(plain);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, plain, NULL, 1, 3, &good, &rows);
  ERROR_NAMES(-1, "ABUT_GRID_VISITS");
  RETURNS(on_cuda() ? ABUT_ERROR_ARGUMENT : ABUT_OK, abut_visit_rows, grid, NULL, 4, INT32_MAX,
          &good, &rows);
  EQUAL(rows, 0);
  if (on_cuda()) return;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 0, 3, &good, &rows);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 1, -1, &good, &rows);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 1, 3, NULL, &rows);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 1, 3, &good, NULL);
  abut_row_block bad[] = {good, good, good, good, good};
  bad[0].size = 0, bad[1].type = 2, bad[2].unused = 1, bad[3].capacity = -1, bad[4].offsets = NULL;
  for (int k = 0; k < LENGTH(bad); k++)
    RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, grid, NULL, 1, 3, &bad[k], &rows);
  abut_row_block only_offsets = good;
  only_offsets.capacity = 4;
  OK(abut_visit_rows, grid, NULL, 1, 3, &only_offsets, &rows);
  CHECK(rows == 3 && offsets[3] == 5);
}

TEST_MAIN(SEEDED(random_geometry, 300), CASE(subnormal_coordinates),
          CASE(break_continue_return_and_nesting), CASE(dense_scenes), CASE(a_tiny_table),
          CASE(a_lattice_that_touches_by_the_last_bit), CASE(far_outliers),
          SEEDED(a_visitor_of_a_reserved_grid_lasts, 2),
          SEEDED(a_graph_replays_on_new_particles, 2), CASE(refusals), CASE(refusals_of_blocks))
