#include "random_batch.h"

#include "support/harness/test.h"
#include "support/oracle/batch.h"
#include "support/scenes/random_scene.h"

enum { MAX_ENTRIES = 2000000 };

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

void run_batch_searches(int64_t min_count, int64_t max_count) {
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
