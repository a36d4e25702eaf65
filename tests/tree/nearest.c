/* A row of nearest neighbours is the start of the full row, in order of (d.d, j, S). */
#include "support/harness/test.h"
#include "support/oracle/batch.h"
#include "support/scenes/random_scene.h"

#include <stdlib.h>

enum { FILLER = -1, FIELDS = ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR | ABUT_FIELD_DISTANCE };

static abut_reach nearest_within(double cutoff) {
  return (abut_reach){.size = sizeof(abut_reach), .kind = ABUT_REACH_NEAREST, .cutoff = cutoff};
}

static outputs rows_of_width(int32_t k, int32_t base) {
  return (outputs){ABUT_LAYOUT_PADDED, 0, FIELDS, base, k, FILLER};
}

static int compare_by_distance(const void *left, const void *right) {
  const pair *a = left, *b = right;
  const double x = dot(a->vector, a->vector), y = dot(b->vector, b->vector);
  return a->i == b->i && x != y ? (x > y) - (x < y) : compare_pairs(a, b);
}

/* The oracle lists all that lies just beyond a full row's last entry, and for a short row, all
 * within the cutoff or a few boxes. The row must be the first of those. */
static void expect_nearest(const abut_pairs *found, outputs asked, search_case setup,
                           const batch *b, double side) {
  scene *rows = scene_copy(rows_of(&setup));
  const int32_t k = asked.width;
  rows->radii = NEW(double, rows->count);
  for (int64_t i = 0; i < rows->count && i < found->rows; i++) {
    const int64_t *systems = setup.queries ? b->of_queries : b->of_particles;
    const bool is_periodic = b->count ? b->periodic[systems[i]] : setup.particles->periodic;
    const double beyond_last = found->distance[i * k + k - 1] * (1 + 1e-9) + 1e-100;
    rows->radii[i] = setup.reach.cutoff > 0   ? fmin(setup.reach.cutoff, beyond_last)
                     : found->lengths[i] == k ? beyond_last
                     : is_periodic            ? 3 * side
                                              : 1e20;
  }
  *(setup.queries ? &setup.queries : &setup.particles) = rows;
  setup.reach = radius_reach(ABUT_REACH_GATHER, 0);
  const expected_pairs *expected = batch_oracle(setup, b, INT32_MAX);
  if (expected->count)
    qsort(expected->pairs, (size_t)expected->count, sizeof(pair), compare_by_distance);

  int64_t total = 0;
  for (int64_t i = 0, next = 0; i < found->rows; total += found->lengths[i++]) {
    for (int64_t slot = i * k; slot < (i + 1) * k; slot++) {
      const bool exists = next < expected->count && expected->pairs[next].i == i;
      const pair want = exists ? expected->pairs[next++]
                               : (pair){.j = FILLER - asked.index_base, .distance = INFINITY};
      EQUAL(slot - i * k < found->lengths[i], exists);
      EQUAL(found->j[slot], want.j + asked.index_base);
      CHECK(found->distance[slot] == want.distance);
      for (int axis = 0; axis < 3; axis++)
        CHECK(found->shift[3 * slot + axis] == want.shift[axis] &&
              found->vector[3 * slot + axis] == want.vector[axis]);
    }
    while (next < expected->count && expected->pairs[next].i == i) next++;
  }
  EQUAL(found->count, total);
}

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

static void random_search_of(int64_t min_count, int64_t max_count) {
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

static void few_particles(void) { random_search_of(0, 300); }
static void many_particles(void) { random_search_of(300, 1500); }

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
          CASE(four_levels_and_the_widest_row), CASE(refusals))
