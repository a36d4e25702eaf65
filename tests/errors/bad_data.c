/* Bad values give a status, the cause and the lowest index, and leave the handles usable. */
#include "support/harness/test.h"

static const abut_reach cutoff = {.size = sizeof cutoff, .cutoff = 1};
static const abut_reach contact = {.size = sizeof contact, .kind = ABUT_REACH_CONTACT};

typedef struct {
  abut_grid *grid;
  input_layout layout;
  outputs asked;
  bool reserved;
} fixture;

static fixture random_fixture(void) {
  abut_grid_options options = backend_variant((int)below(9));
  options.index_base = one_in(3);
  fixture fx = {.grid = new_grid(options), .reserved = one_in(2)};
  fx.layout = (input_layout){.type = (int32_t)below(2), .index_base = options.index_base};
  fx.layout.arrangement = (arrangement)below(ARRANGEMENTS);
  fx.layout.where = one_in(3) ? IN_HOST : IN_DEVICE;
  fx.layout.box_where = one_in(2) ? IN_HOST : IN_DEVICE;
  fx.asked = (outputs){(int32_t)below(3), 0, ABUT_FIELD_INVOLVED, .index_base = options.index_base};
  note_grid(&options);
  note_layout(fx.reserved ? "reserved" : "growing", fx.layout);
  note_outputs(fx.asked);
  return fx;
}

static void expect_good_step(const fixture *fx, abut_result *result, const scene *good,
                             abut_reach reach) {
  OK(abut_result_clear, result);
  OK(abut_build, fx->grid, &input_new(good, fx->layout)->particles, &reach);
  OK(abut_search, fx->grid, NULL, result);
  abut_pairs found = fetched(result, ABUT_OK);
  /* The oracle is slow on large scenes, and the smaller ones show as much. */
  if (good->count > 1000) return;
  reach.kind = reach.kind ? reach.kind : ABUT_REACH_CUTOFF;
  expect_pairs(&found, fx->asked, oracle((search_case){.particles = good, .reach = reach}));
}

/* Takes a good step, the bad one, and the good one again. `index` counts from 0. */
static void expect_refusal(const fixture *fx, const scene *good, const abut_particles *bad,
                           abut_reach reach, int64_t index, const char *words) {
  if (index >= 0) index += fx->layout.index_base;
  if (fx->reserved)
    OK(abut_grid_reserve, fx->grid, &input_new(good, fx->layout)->particles, &reach);
  abut_result *result = fx->reserved ? reserved_result(fx->grid, fx->asked, 20 * good->count, 0)
                                     : new_result(fx->grid, fx->asked);
  expect_good_step(fx, result, good, reach);
  if (fx->reserved) {
    ENQUEUES(ABUT_ERROR_DATA, abut_build, fx->grid, bad, &reach);
    ENQUEUES(ABUT_ERROR_DATA, abut_search, fx->grid, NULL, result);
  } else {
    RETURNS(ABUT_ERROR_DATA, abut_build, fx->grid, bad, &reach);
    ERROR_NAMES(index, words);
    RETURNS(ABUT_ERROR_DATA, abut_search, fx->grid, NULL, result);
    ERROR_NAMES(index, words);
  }
  abut_pairs found = fetched(result, ABUT_ERROR_DATA);
  ERROR_NAMES(index, words);
  expect_failed(&found, fx->asked, ABUT_ERROR_DATA);
  abut_cells cells = {.size = sizeof cells};
  RETURNS(ABUT_ERROR_DATA, abut_grid_cells, fx->grid, &cells);
  expect_good_step(fx, result, good, reach);
}

static scene *good_scene(const fixture *fx) {
  int64_t count = ONE_OF(int64_t, 3, 70, 70, 300, 1000, 1000, full_or_quick(20000, 2000));
  double side = 3 + cbrt(4.0 * (double)count);
  scene *s = with_radii(in_box(scene_gas(count, side), side, (uint32_t)below(8)), 0.01, 0.5);
  return rounded(s, fx->layout.type);
}

/* Chooses three indices, which different threads are likely to check. The first is the lowest. */
static void random_bad_indices(const scene *s, int64_t indices[3]) {
  indices[0] = ONE_OF(int64_t, 0, s->count - 1, below(s->count), below(s->count));
  for (int k = 1; k < 3; k++) indices[k] = indices[0] + below(s->count - indices[0]);
}

static void positions_that_are_not_finite(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx), *bad = scene_copy(good);
  int64_t at[3];
  random_bad_indices(good, at);
  for (int k = 0; k < 3; k++) bad->x[at[k]][below(3)] = ONE_OF(double, NAN, INFINITY, -INFINITY);
  expect_refusal(&fx, good, &input_new(bad, fx.layout)->particles, one_in(2) ? cutoff : contact,
                 at[0], "nan|finite");
}

static void bad_radii(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx), *bad = scene_copy(good);
  int64_t at[3];
  random_bad_indices(good, at);
  for (int k = 0; k < 2; k++) bad->radii[at[k]] = ONE_OF(double, NAN, INFINITY, -1, -1e-40);
  if (at[2] > at[0]) bad->x[at[2]][0] = NAN;
  expect_refusal(&fx, good, &input_new(bad, fx.layout)->particles, contact, at[0], "radius");
}

static void bad_boxes(void) {
  fixture fx = random_fixture();
  scene *good = in_cube(good_scene(&fx), 100), *bad = scene_copy(good);
  int axis = (int)below(3), defect = (int)below(4);
  double *vector = bad->box[axis];
  if (defect == 0) vector[axis] = 0;
  if (defect == 1) memcpy(vector, bad->box[(axis + 1) % 3], sizeof(point));
  if (defect == 2) vector[0] = vector[1] = vector[2] = 50, vector[axis] = 0;
  if (defect == 3) vector[below(3)] = ONE_OF(double, NAN, INFINITY);
  note_scene("bad", bad);
  expect_refusal(&fx, good, &input_new(bad, fx.layout)->particles, cutoff, -1, "box");
}

static void bad_roles(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx);
  good->roles = NEW(uint8_t, good->count);
  scene *bad = scene_copy(good);
  int64_t at[3];
  random_bad_indices(good, at);
  for (int k = 0; k < 3; k++) bad->roles[at[k]] = ONE_OF(uint8_t, 3, 128, 255);
  expect_refusal(&fx, good, &input_new(bad, fx.layout)->particles, cutoff, at[0], "role");
}

static void overwrite(const void *array, int64_t index, const void *value, int64_t bytes) {
  memory_copy((char *)array + index * bytes, value, bytes);
}

static void bad_exclusions(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx);
  good->exclusion_offsets = NEW(int64_t, good->count + 1);
  good->exclusions = NEW(int32_t, good->count);
  for (int64_t i = 0; i <= good->count; i++) good->exclusion_offsets[i] = i;
  const abut_particles *bad = &input_new(good, fx.layout)->particles;
  int64_t i = below(good->count), base = fx.layout.index_base;
  int32_t partner = ONE_OF(int32_t, base - 1, good->count + base, INT32_MIN, INT32_MAX);
  int64_t end = ONE_OF(int64_t, i - 1 + base, good->count + 1 + base, INT64_MAX, INT64_MIN);
  if (one_in(2))
    overwrite(bad->exclusions, i, &partner, sizeof partner);
  else
    overwrite(bad->exclusion_offsets, i + 1, &end, sizeof end);
  expect_refusal(&fx, good, bad, cutoff, i, "exclusion");
}

static void bad_live_counts(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx);
  fx.layout.capacity = good->count;
  const abut_particles *bad = &input_new(good, fx.layout)->particles;
  int32_t live = ONE_OF(int32_t, -1, good->count + 1, INT32_MAX, INT32_MIN);
  overwrite(bad->live_count, 0, &live, sizeof live);
  expect_refusal(&fx, good, bad, cutoff, -1, "live");
}

static void bad_queries(void) {
  fixture fx = random_fixture();
  scene *good = good_scene(&fx), *bad = good_scene(&fx);
  int64_t at[3];
  random_bad_indices(bad, at);
  for (int k = 0; k < 3; k++) *(one_in(2) ? &bad->x[at[k]][k] : &bad->radii[at[k]]) = NAN;
  abut_result *result = new_result(fx.grid, fx.asked);
  expect_good_step(&fx, result, good, contact);
  bad->periodic = 0;
  abut_search_options options = {.size = sizeof options,
                                 .queries = &input_new(bad, fx.layout)->particles};
  RETURNS(ABUT_ERROR_DATA, abut_search, fx.grid, &options, result);
  ERROR_NAMES(at[0] + fx.layout.index_base, "quer");
  abut_pairs found = fetched(result, ABUT_ERROR_DATA);
  expect_failed(&found, fx.asked, ABUT_ERROR_DATA);
  expect_search(fx.grid, fx.asked, oracle((search_case){.particles = good, .reach = contact}));
}

TEST_MAIN(SEEDED(positions_that_are_not_finite, 24), SEEDED(bad_radii, 16), SEEDED(bad_boxes, 20),
          SEEDED(bad_roles, 6), SEEDED(bad_exclusions, 16), SEEDED(bad_live_counts, 8),
          SEEDED(bad_queries, 8))
