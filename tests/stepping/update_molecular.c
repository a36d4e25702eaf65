/* abut_update keeps a list with types, tags, ghosts by a count and padded rows, and rebuilds it for
 * a change in any of them. */
#include "support/harness/test.h"

enum { COUNT = 300, WIDTH = 64 };

typedef struct {
  scene *scene;
  input *input;
  abut_reach reach;
  outputs asked;
  abut_grid *grid;
  abut_result *result;
} run;

static scene *molecules(void) {
  scene *s = in_cube(scene_gas(COUNT, 7), 7);
  s->types = NEW(int32_t, COUNT);
  s->exclusion_offsets = NEW(int64_t, COUNT + 1);
  s->excluded_ids = NEW(int64_t, COUNT);
  s->exclusion_tags = NEW(uint8_t, COUNT);
  s->ghost_count = 50;
  for (int64_t i = 0; i < COUNT; i++) {
    s->types[i] = (int32_t)below(2);
    s->exclusion_offsets[i + 1] = i + 1;
    s->excluded_ids[i] = i ^ 1;
    s->exclusion_tags[i] = (uint8_t)(i / 2 % 4);
    for (int k = 0; i % 2 && k < 3; k++) s->x[i][k] = s->x[i - 1][k] + 0.2;
  }
  return s;
}

/* Updates the list, which must be that of `listed` after so many rebuilds. */
static void expect_update(const run *r, const scene *listed, int64_t rebuilds) {
  input_update(r->input, r->scene);
  OK(abut_update, r->grid, &r->input->particles, &r->reach, NULL, r->result, NULL);
  const abut_pairs found = fetched(r->result, ABUT_OK);
  if (found.rebuilds != rebuilds) FAIL("%d rebuilds, not %d", (int)found.rebuilds, (int)rebuilds);
  expect_pairs(&found, r->asked, oracle((search_case){.particles = listed, .reach = r->reach}));
}

static void each_change_rebuilds(void) {
  double table[] = {1.2, 0.8, 0.8, 1};
  const bool reserved = one_in(2) && !reserved_updates_always_rebuild();
  run r = {.scene = molecules(), .reach = type_reach(table, 2, 0.3), .grid = default_grid()};
  r.input = input_new(r.scene, (input_layout){.where = IN_DEVICE});
  r.asked = (outputs){.layout = ONE_OF(int32_t, ABUT_LAYOUT_CSR, ABUT_LAYOUT_PADDED),
                      .flags = ONE_OF(uint32_t, 0, ABUT_LIST_FULL) | ABUT_LIST_TAGS_IN_J};
  r.asked.width = r.asked.layout == ABUT_LAYOUT_PADDED ? WIDTH : 0;
  if (reserved) OK(abut_grid_reserve, r.grid, &r.input->particles, &r.reach);
  r.result = reserved
                 ? reserved_result(r.grid, r.asked, (int64_t)COUNT * WIDTH, ABUT_RESERVE_UPDATE)
                 : new_result(r.grid, r.asked);
  const scene *first = scene_copy(r.scene);
  expect_update(&r, first, 1);
  r.scene->x[0][0] += 0.14;
  expect_update(&r, first, 1);
  r.scene->x[0][0] += 0.02;
  expect_update(&r, r.scene, 2);
  r.scene->types[7] ^= 1;
  expect_update(&r, r.scene, 3);
  r.scene->exclusion_tags[4] = 1;
  expect_update(&r, r.scene, 4);
  r.scene->excluded_ids[1] = 9;
  expect_update(&r, r.scene, 5);
  r.scene->ghost_count = 20;
  expect_update(&r, r.scene, 6);
  expect_update(&r, r.scene, 6);
  table[0] = 1.1;
  if (!reserved) expect_update(&r, r.scene, 7);
}

/* The grid's reserve has a table of cutoffs, and its latest build has none, which CUDA refuses. */
static void an_update_follows_a_build_without_types(void) {
  const double table[] = {1.2, 0.8, 0.8, 1};
  run r = {.scene = molecules(), .reach = type_reach(table, 2, 0.3), .grid = default_grid()};
  r.input = input_new(r.scene, (input_layout){.where = IN_DEVICE});
  r.asked = (outputs){.layout = ABUT_LAYOUT_CSR, .fields = ABUT_FIELD_DISTANCE};
  OK(abut_grid_reserve, r.grid, &r.input->particles, &r.reach);
  r.result = reserved_result(r.grid, r.asked, (int64_t)COUNT * WIDTH, ABUT_RESERVE_UPDATE);
  const abut_reach without_types = cutoff_reach(1, 0);
  OK(abut_build, r.grid, &r.input->particles, &without_types);
  expect_update(&r, r.scene, 1);
}

TEST_MAIN(SEEDED(each_change_rebuilds, 12), CPU_CASE(an_update_follows_a_build_without_types))
