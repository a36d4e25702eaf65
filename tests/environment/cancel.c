/* The cancel flag stops a CPU search in any of its passes, and leaves the handles usable. */
#include "support/harness/test.h"

#include <pthread.h>
#include <time.h>

typedef struct {
  int32_t flag;
  double delay; /* The delay is in seconds. */
  pthread_t thread;
} canceller;

static void set_flag(canceller *c, int32_t value) {
  __atomic_store_n(&c->flag, value, __ATOMIC_RELAXED);
}

static void *set_flag_later(void *argument) {
  canceller *c = argument;
  nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * c->delay)}, NULL);
  set_flag(c, 1);
  return NULL;
}

static void cancel_after(canceller *c, double delay) {
  c->delay = fmin(delay, 0.5);
  CHECK(pthread_create(&c->thread, NULL, set_flag_later, c) == 0);
}

static void reset(canceller *c) {
  CHECK(pthread_join(c->thread, NULL) == 0);
  set_flag(c, 0);
}

static abut_grid *cancellable_grid(canceller *c, int variant) {
  abut_grid_options options = backend_variant(variant);
  options.cancel = &c->flag;
  return new_grid(options);
}

/* The flag is set at a random time, so that over the seeds each pass is cancelled part-way. */
static void at_any_moment(void) {
  canceller *c = NEW(canceller, 1);
  const int64_t count = full_or_quick(6000, 500);
  scene *s = with_radii(scene_gas(count, cbrt((double)count)), 0.2, one_in(2) ? 0.8 : 1.5);
  search_case setup = {.particles = one_in(2) ? in_cube(s, cbrt((double)count)) : s,
                       .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
  const expected_pairs *expected = oracle(setup);
  outputs wanted = {(int32_t)below(3), (uint32_t)below(4), 0, .index_base = 0};
  if (one_in(2)) wanted.fields = wanted.layout == ABUT_LAYOUT_COUNTS ? 0 : ALL_FIELDS;
  note_outputs(wanted);
  abut_grid *grid = cancellable_grid(c, (int)below(9));
  build_scene(grid, s, setup.reach);
  abut_result *result =
      one_in(2) ? new_result(grid, wanted) : reserved_result(grid, wanted, expected->count, 0);
  const double start = seconds_now();
  OK(abut_search, grid, NULL, result);
  const double duration = seconds_now() - start;
  for (int attempt = 0; attempt < 8; attempt++) {
    cancel_after(c, duration * attempt / 8);
    const abut_status status = CALL(abut_search, grid, NULL, result);
    reset(c);
    CHECK(status == ABUT_OK || status == ABUT_ERROR_CANCELLED);
    abut_pairs pairs = fetched(result, status);
    if (status)
      expect_failed(&pairs, wanted, status);
    else
      expect_pairs(&pairs, wanted, expected);
    OK(abut_result_clear, result);
  }
  OK(abut_search, grid, NULL, result);
  abut_pairs pairs = fetched(result, ABUT_OK);
  expect_pairs(&pairs, wanted, expected);
}

/* If it ignored the flag, each of these searches would run for hours, and the case would time
 * out. */
static void searches_that_would_take_hours(void) {
  canceller *c = NEW(canceller, 1);
  scene *const scenes[] = {scene_gas(2000000, 0.5), in_cube(scene_gas(20000, 0.03), 0.03)};
  for (int k = 0; k < LENGTH(scenes); k++) {
    abut_grid *grid = cancellable_grid(c, k);
    const abut_statistic *statistics;
    int32_t count;
    build_scene(grid, scenes[k], cutoff_reach(1, 0));
    for (int32_t layout = ABUT_LAYOUT_PAIRS; layout <= ABUT_LAYOUT_COUNTS; layout++) {
      cancel_after(c, 0.01);
      RETURNS(ABUT_ERROR_CANCELLED, abut_search, grid, NULL,
              new_result(grid, (outputs){.layout = layout}));
      ERROR_NAMES(-1, "cancel");
      reset(c);
    }
    cancel_after(c, 0.01);
    RETURNS(ABUT_ERROR_CANCELLED, abut_grid_statistics, grid, &statistics, &count);
    reset(c);
    expect_usable(grid);
  }
}

static void a_cancelled_step_loses_no_contact(void) {
  canceller *c = NEW(canceller, 1);
  abut_grid *grid = cancellable_grid(c, 0);
  abut_result *result = new_result(grid, (outputs){0});
  abut_tracker *tracker = new_tracker(grid, 0);
  abut_events events = {.size = sizeof events};
  for (int step = 0; step < 3; step++) {
    const abut_status status = step == 1 ? ABUT_ERROR_CANCELLED : ABUT_OK;
    set_flag(c, step == 1);
    build_scene(grid, ON_X(0, 0.5, 1.25), cutoff_reach(1, 0));
    RETURNS(status, abut_search, grid, NULL, result);
    RETURNS(status, abut_track, grid, result, tracker);
    RETURNS(status, abut_tracker_wait, tracker, &events);
    EQUAL(events.begun_count, step ? 0 : 2);
    EQUAL(events.ended_count, 0);
  }
}

static void cuda_ignores_the_flag(void) {
  canceller *c = NEW(canceller, 1);
  set_flag(c, 1);
  abut_grid *grid = cancellable_grid(c, 0);
  expect_usable(grid);
  EQUAL((int64_t)statistic(grid, "pairs"), 1);
}

TEST_MAIN({"at_any_moment", at_any_moment, 40, ABUT_BACKEND_CPU},
          CPU_CASE(searches_that_would_take_hours), CPU_CASE(a_cancelled_step_loses_no_contact),
          CUDA_CASE(cuda_ignores_the_flag))
