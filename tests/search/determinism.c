/* Sorted output is the same bytes on 1, 2 and 7 threads, each instruction set, each CUDA sort, and
 * whatever the hints, the precision and the arrangement of the input. */
#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

static void expect_same(const char *name, const void *a, const void *b, int64_t bytes) {
  if (bytes && a && memcmp(a, b, (size_t)bytes) != 0) FAIL("the bytes of %s differ", name);
}

static void expect_same_bytes(const abut_pairs *a, const abut_pairs *b) {
  EQUAL(b->count, a->count);
  EQUAL(b->involved_count, a->involved_count);
#define SAME(array, length) expect_same(#array, a->array, b->array, (length) * sizeof *a->array)
  SAME(i, a->count), SAME(j, a->count), SAME(offsets, a->rows + 1), SAME(counts, a->rows);
  SAME(shift, 3 * a->count), SAME(vector, 3 * a->count), SAME(distance, a->count);
  SAME(overlap, a->count), SAME(touching, a->count);
  SAME(involved, a->involved_count), SAME(involved_counts, a->involved_count);
}

static abut_pairs search(abut_grid_options options, const expected_pairs *built, input_layout f,
                         outputs asked) {
  abut_grid *grid = new_grid(options);
  OK(abut_build, grid, &input_new(built->setup.particles, f)->particles, &built->setup.reach);
  abut_result *result = new_result(grid, asked);
  OK(abut_search, grid, NULL, result);
  return fetched(result, ABUT_OK);
}

static void compare_backend_variants(int64_t count) {
  scene_spec wanted = {.count = count};
  wanted.type = one_in(2), wanted.filtered = one_in(4);
  const expected_pairs *built = random_scene(wanted);
  outputs asked = {(int32_t)below(2), ABUT_LIST_SORTED, ALL_FIELDS, .index_base = 0};
  if (one_in(2) || built->setup.reach.kind == ABUT_REACH_GATHER) asked.flags |= ABUT_LIST_FULL;
  note_scene("particles", built->setup.particles);
  note_reach("built", built->setup.reach);
  note_outputs(asked);
  abut_grid_options plainest = {
      .backend = ABUT_BACKEND_CPU, .threads = 1, .isa = ABUT_ISA_PORTABLE};
  abut_pairs reference = search(plainest, built, (input_layout){0}, asked);
  expect_pairs(&reference, asked, built);
  for (int k = 0; k < (on_cuda() ? 2 : full_or_quick(9, 3)); k++) {
    scope outer = scope_open();
    abut_grid_options options = backend_variant(k), hints = random_grid_options(built);
    options.cell_size = hints.cell_size;
    options.table_size = hints.table_size;
    input_layout f = random_layout(count, k % 2 ? ABUT_FLOAT64 : wanted.type, 0);
    f.capacity = 0;
    note_grid(&options);
    note_layout("particles", f);
    abut_pairs found = search(options, built, f, asked);
    expect_same_bytes(&reference, &found);
    scope_close(outer);
  }
}

static void small_scenes(void) { compare_backend_variants((int64_t)log_uniform(2, 2000)); }
static void large_scenes(void) { compare_backend_variants(full_or_quick(30000, 3000)); }

/* These rows are far longer than a thread, a warp or a block can sort in one pass. */
static void long_rows(void) {
  scene *s = with_radii(scene_gas(full_or_quick(20000, 2500), 60), 0.1, 0.2);
  const double radii[] = {4, 6, 9, 14, 20, 30, 100};
  for (int k = 0; k < LENGTH(radii); k++) s->radii[k * 400] = radii[k];
  const expected_pairs *built =
      oracle((search_case){.particles = s, .reach = radius_reach(ABUT_REACH_CONTACT, 0)});
  abut_grid *grid = new_grid(backend_variant((int)below(9)));
  if (one_in(2))
    built = oracle((search_case){.particles = in_cube(s, 110), .reach = built->setup.reach});
  build_scene(grid, s, built->setup.reach);
  for (int k = 0; k < 8; k++)
    expect_search(
        grid,
        (outputs){k % 2, (uint32_t)k / 2, ABUT_FIELD_SHIFT | ABUT_FIELD_COUNTS, .index_base = 0},
        built);
}

TEST_MAIN(SEEDED(small_scenes, 24), SEEDED(large_scenes, 2), SEEDED(long_rows, 3))
