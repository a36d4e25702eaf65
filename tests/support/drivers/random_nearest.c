#include "random_nearest.h"

#include "support/harness/test.h"
#include "support/oracle/nearest.h"
#include "support/scenes/random_scene.h"

/* Makes particles at a density of about 1, with many ties, or with very uneven spacing. */
static scene *random_cloud(int64_t count, double side, bool may_spread) {
  scene *s = scene_gas(count, side);
  const int64_t kind = below(may_spread ? 7 : 4);
  note("cloud of kind %d", (int)kind);
  for (int64_t i = 0; i < count; i++) {
    const double scale = kind == 4 ? log_uniform(1e-9, 1e9) : kind == 5 && one_in(100) ? 1e12 : 1;
    const bool is_piled = kind == 2 && !one_in(3);
    for (int axis = 0; axis < 3; axis++) {
      double *x = &s->x[i][axis];
      if (kind == 1) *x = floor(*x);
      if (kind == 3) *x = axis == 2 ? 0 : *x - side * (double)below(3);
      if (kind == 6) *x += 1e9 * (double)(i % 3);
      *x = is_piled ? 0.25 * (double)(i % 2) : scale * *x;
    }
  }
  return s;
}

void run_nearest_search(int64_t min_count, int64_t max_count) {
  const int64_t count = (int64_t)log_uniform((double)min_count + 1, (double)max_count) - 1;
  const uint32_t periodic = ONE_OF(uint32_t, 0, 0, 7, 7, 3, 4);
  const double side = ceil(cbrt((double)count + 1));
  const int32_t type = one_in(2) ? ABUT_FLOAT32 : ABUT_FLOAT64;
  scene *s = rounded(in_box(random_cloud(count, side, !periodic), side, periodic), type);
  if (periodic & 2 && one_in(2)) s->box[1][0] = side * ONE_OF(double, 0.5, -0.3, 1.5);
  if (one_in(3)) add_random_filters(s, count);
  const int32_t k = ONE_OF(int32_t, 1, 2, 6, 16, 32, 33, 70, count < 100 ? 300 : 5);
  const abut_reach reach = nearest_within(one_in(3) ? ONE_OF(double, 1, 2, 0.7) : 0);
  abut_grid_options options = backend_variant((int)below(100));
  const int32_t base = options.index_base = (int32_t)below(2);
  note_grid(&options);
  note_scene("particles", s);
  note("k %d, cutoff %g", k, reach.cutoff);

  abut_grid *grid = new_grid(options);
  batch b = one_in(3) ? random_batch(s, 3) : (batch){0};
  input *in = input_new(s, random_layout(count, type, base));
  add_batch(in, &b, b.of_particles, count);
  if (one_in(3)) OK(abut_grid_reserve, grid, &in->particles, &reach);
  OK(abut_build, grid, &in->particles, &reach);

  search_case setup = {.particles = s, .reach = reach, .index_base = base};
  abut_search_options search = {.size = sizeof search};
  if (one_in(3)) {
    setup.queries = rounded(random_cloud(below(200), 1.2 * side, !periodic), type);
    note_scene("queries", setup.queries);
    in = input_new(setup.queries, random_layout(setup.queries->count, type, base));
    if (b.count) b.of_queries = random_systems(setup.queries->count, b.count);
    add_batch(in, &b, b.of_queries, setup.queries->count);
    search.queries = &in->particles;
  }
  const outputs asked = rows_of_width(k, base);
  abut_result *result = new_result(grid, asked);
  if (one_in(3)) OK(abut_result_reserve, grid, &search, NULL, result);
  OK(abut_search, grid, &search, result);
  const abut_pairs found = fetched(result, ABUT_OK);
  expect_nearest(&found, asked, setup, &b, side);
}
