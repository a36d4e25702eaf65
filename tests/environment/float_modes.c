/* Simulators trap floating-point exceptions, and -ffast-math flushes subnormal numbers in a whole
 * program. Neither may affect the library, and a call leaves the caller's modes as they were. */
#include <abut/visit.h> /* It comes first, since the tests declare a type named `point`. */

#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

#include <stdlib.h>
#include <xmmintrin.h>

enum {
  MODES = 0xffc0, /* These bits of the SSE control register are modes, and the rest are flags. */
  USUAL = _MM_MASK_MASK,
  TRAPPING = USUAL & ~(_MM_MASK_INVALID | _MM_MASK_DIV_ZERO | _MM_MASK_OVERFLOW),
  FLUSHING = USUAL | _MM_FLUSH_ZERO_ON | 0x40,
  ROUNDING_DOWN = USUAL | _MM_ROUND_DOWN
};

/* Sets the modes in the OpenMP pool's threads too, as if they had been set before the pool
 * started. */
static void set_modes(unsigned modes) {
#pragma omp parallel num_threads(2)
  _mm_setcsr(modes);
  _mm_setcsr(modes); /* LLVM's runtime restores this thread's modes after a parallel region. */
}

static void expect_modes(unsigned modes) {
#pragma omp parallel num_threads(2)
  EQUAL(_mm_getcsr() & MODES, modes);
}

static void search_in(unsigned modes, const expected_pairs *expected, int32_t type) {
  abut_grid_options options = backend_variant((int)below(3));
  options.threads = 2;
  outputs asked = {ABUT_LAYOUT_CSR, ABUT_LIST_FULL, ALL_FIELDS, .index_base = 0};
  note_scene("particles", expected->setup.particles);
  note_reach("built", expected->setup.reach);
  const abut_particles *p =
      &input_new(expected->setup.particles, (input_layout){.type = type})->particles;
  abut_grid *grid = new_grid(options);
  abut_result *result = new_result(grid, asked);
  set_modes(modes);
  OK(abut_build, grid, p, &expected->setup.reach);
  OK(abut_search, grid, NULL, result);
  OK(abut_refresh, grid, p, result);
  statistic(grid, "pairs");
  expect_modes(modes);
  set_modes(USUAL);
  abut_pairs found = fetched(result, ABUT_OK);
  expect_pairs(&found, asked, expected);
}

static void random_search_in(unsigned modes) {
  scene_spec wanted = {.count = (int64_t)log_uniform(2, 3000)};
  wanted.type = one_in(2);
  search_in(modes, random_scene(wanted), wanted.type);
}

static void trapping(void) { random_search_in(TRAPPING); }
static void rounding_down(void) { random_search_in(ROUNDING_DOWN); }

static void flushing(void) {
  scene *s = rounded(scene_gas(10000, 2e-40), ABUT_FLOAT32);
  search_in(FLUSHING, oracle((search_case){.particles = s, .reach = cutoff_reach(1e-41, 0)}),
            ABUT_FLOAT32);
}

static void a_nan_is_an_error_and_not_a_trap(void) {
  abut_grid *grid = default_grid();
  const abut_particles *p = plain_input(ON_X(0, NAN));
  abut_reach reach = cutoff_reach(1, 0), bad_reach = cutoff_reach(1e308, 1e308);
  set_modes(TRAPPING);
  RETURNS(ABUT_ERROR_DATA, abut_build, grid, p, &reach);
  RETURNS(ABUT_ERROR_LIMIT, abut_build, grid, p, &bad_reach);
  expect_modes(TRAPPING);
  set_modes(USUAL);
}

/* Whatever the library leaves unwritten in these blocks is a signalling NaN. */
static void *allocate_signalling(void *user, int64_t bytes) {
  (void)user;
  uint32_t *block = malloc((size_t)bytes);
  for (int64_t k = 0; block && k < bytes / 4; k++) block[k] = 0x7FA00000;
  return block;
}

static void release_signalling(void *user, void *block, int64_t bytes) {
  (void)user, (void)bytes;
  free(block);
}

/* The loops behind a visit read past the last particle, into the padding of the arrays. */
static void visits_set_off_no_trap(void) {
  static const abut_allocator signalling = {
      sizeof signalling, allocate_signalling, release_signalling, NULL, 0, 0};
  const search_case setup = {.particles = scene_gas(200, 4), .reach = cutoff_reach(1, 0)};
  abut_grid *grid =
      new_grid((abut_grid_options){.flags = ABUT_GRID_VISITS, .host_allocator = &signalling});
  abut_visitor visitor;
  build_scene(grid, setup.particles, setup.reach);
  OK(abut_grid_visitor, grid, &visitor);
  int64_t entries = 0;
  set_modes(TRAPPING);
  for (int32_t k = 0; k < setup.particles->count; k++) {
    ABUT_FOR_EACH_NEIGHBOUR(abut_neighbour32, other, &visitor, k) { entries++; }
    ABUT_FOR_EACH_NEIGHBOUR(abut_neighbour64, other, &visitor, k) { entries++; }
  }
  expect_modes(TRAPPING);
  set_modes(USUAL);
  EQUAL(entries, 2 * oracle(setup)->count);
}

TEST_MAIN(SEEDED(trapping, 30), SEEDED(rounding_down, 30), CASE(flushing),
          CASE(a_nan_is_an_error_and_not_a_trap), CASE(visits_set_off_no_trap))
