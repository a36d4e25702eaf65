/* These cases fail each allocation of a scenario in turn. The call must report it, nothing may
 * leak, and the same call must then work with the history intact. */
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/scenes/moving_scene.h"

enum { STEPS = 2 };

typedef struct {
  test_allocator *allocator;
  bool reserved;
  /* The caller destroys its handles after the failure, and does not retry. */
  bool stops_at_failure;
  abut_grid_options options;
  outputs asked;
  const expected_pairs *expected[STEPS], *queried;
  const abut_particles *inputs[STEPS], *queries;

  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker;
  abut_ticket *ticket;
  contacts before;
} scenario;

#define ATTEMPT(...)                                                                               \
  do {                                                                                             \
    int64_t refusals = s->allocator->refusals;                                                     \
    abut_status status = CALL(__VA_ARGS__);                                                        \
    bool refused = s->allocator->refusals > refusals;                                              \
    check_status(__FILE__, __LINE__, #__VA_ARGS__, status, refused ? ABUT_ERROR_MEMORY : ABUT_OK); \
    if (refused && s->stops_at_failure) return false;                                              \
    if (refused) OK(__VA_ARGS__);                                                                  \
  } while (0)

static bool create(scenario *s) {
  abut_result_options wanted = {.size = sizeof wanted,
                                .layout = s->asked.layout,
                                .flags = s->asked.flags,
                                .fields = s->asked.fields};
  abut_ticket_options overlap = {.size = sizeof overlap,
                                 .flags = s->reserved ? ABUT_TICKET_OVERLAP : 0};
  ATTEMPT(abut_grid_create, &s->options, &s->grid);
  ATTEMPT(abut_result_create, s->grid, &wanted, &s->result);
  ATTEMPT(abut_tracker_create, s->grid, NULL, &s->tracker);
  ATTEMPT(abut_ticket_create, s->grid, &overlap, &s->ticket);
  return true;
}

static bool reserve(scenario *s, int step) {
  const expected_pairs *expected = s->expected[step];
  abut_buffers buffers = {
      .size = sizeof buffers, .capacity = expected->count, .flags = ABUT_RESERVE_REFRESH};
  ATTEMPT(abut_grid_reserve, s->grid, s->inputs[step], &expected->setup.reach);
  ATTEMPT(abut_result_reserve, s->grid, NULL, &buffers, s->result);
  ATTEMPT(abut_tracker_reserve, s->grid, event_buffers_for(buffers.capacity), s->tracker);
  ATTEMPT(abut_ticket_reserve, s->result, s->tracker, s->ticket);
  return true;
}

static void expect_success(abut_ticket *ticket, abut_status status, void *user) {
  CHECK(ticket && status == ABUT_OK && !user);
}

static bool take_step(scenario *s, int step) {
  const expected_pairs *expected = s->expected[step];
  abut_pairs pairs = {.size = sizeof pairs};
  abut_events events = {.size = sizeof events};
  ATTEMPT(abut_build, s->grid, s->inputs[step], &expected->setup.reach);
  ATTEMPT(abut_search, s->grid, NULL, s->result);
  ATTEMPT(abut_refresh, s->grid, s->inputs[step], s->result);
  ATTEMPT(abut_readback, s->result, s->ticket, expect_success, NULL);
  ATTEMPT(abut_result_fetch, s->result, &pairs);
  expect_pairs(&pairs, s->asked, expected);
  contacts now = contacts_in(&pairs, s->asked, expected->setup.particles, false);
  ATTEMPT(abut_ticket_pairs, s->ticket, &pairs);
  expect_pairs(&pairs, s->asked, expected);
  ATTEMPT(abut_track, s->grid, s->result, s->tracker);
  ATTEMPT(abut_tracker_fetch, s->tracker, &events);
  expect_events(&events, s->before, now, 0);
  ATTEMPT(abut_readback_events, s->tracker, s->ticket, NULL, NULL);
  s->before = now;
  return true;
}

static bool finish(scenario *s) {
  int64_t *ids = NEW(int64_t, 2 * s->before.count), count;
  ATTEMPT(abut_tracker_save, s->tracker, ABUT_MEMORY_HOST, ids, s->before.count, &count);
  ATTEMPT(abut_tracker_restore, s->tracker, ABUT_MEMORY_HOST, ids, count);
  const abut_statistic *statistics;
  int32_t length;
  ATTEMPT(abut_grid_statistics, s->grid, &statistics, &length);
  if (s->reserved) return true;
  abut_search_options options = {.size = sizeof options, .queries = s->queries};
  abut_pairs pairs = {.size = sizeof pairs};
  ATTEMPT(abut_search, s->grid, &options, s->result);
  ATTEMPT(abut_result_fetch, s->result, &pairs);
  expect_pairs(&pairs, s->asked, s->queried);
  return true;
}

/* Runs the scenario with one allocation failing. Returns false if it never reached that
 * allocation. */
static bool run_failing(scenario s, int64_t allocation) {
  scope outer = scope_open();
  note("allocation %" PRId64 " fails; the caller %s", allocation,
       s.stops_at_failure ? "gives up" : "retries");
  s.allocator = test_allocator_new();
  s.allocator->refuse_from = allocation;
  s.allocator->refuse_to = s.stops_at_failure ? INT64_MAX : allocation + 1;
  use_test_allocator(s.allocator, &s.options);
  bool ok = create(&s);
  for (int step = 0; ok && step < STEPS; step++)
    ok = (!s.reserved || reserve(&s, step)) && take_step(&s, step);
  if (ok) finish(&s);
  abut_grid_destroy(s.grid);
  abut_result_destroy(s.result);
  abut_tracker_destroy(s.tracker);
  abut_ticket_destroy(s.ticket);
  bool failed = s.allocator->refusals > 0;
  scope_close(outer);
  return failed;
}

static void fail_each_allocation(bool reserved, int32_t layout, uint32_t flags) {
  scenario s = {.reserved = reserved,
                .options = backend_variant(layout),
                .asked = {layout, flags, .fields = ALL_FIELDS}};
  s.options.size = sizeof s.options;
  s.options.backend = test_backend;
  s.options.stream = test_stream();
  scene *all = moving_scene_new(200, ABUT_PERIODIC_X)->scene;
  search_case setup = {.reach = radius_reach(ABUT_REACH_CONTACT, 0.1)};
  for (int step = 0; step < STEPS; step++) {
    scene *some = scene_copy(all);
    if (step == 0) some->count /= 4; /* Every buffer must then grow in the next step. */
    setup.particles = some;
    s.expected[step] = oracle(setup);
    s.inputs[step] = &input_new(some, (input_layout){.where = IN_HOST})->particles;
  }
  setup.queries = with_radii(scene_gas(250, 5), 0.1, 0.5);
  s.queried = oracle(setup);
  s.queries = plain_input(setup.queries);
  int64_t allocation = 0;
  for (; run_failing(s, allocation); allocation += full_or_quick(1, 7)) {
    scenario without_retry = s;
    without_retry.stops_at_failure = true;
    run_failing(without_retry, allocation);
  }
  CHECK(allocation >= 8);
}

static void growing_pairs(void) { fail_each_allocation(false, ABUT_LAYOUT_PAIRS, 0); }
static void growing_sorted_rows(void) {
  fail_each_allocation(false, ABUT_LAYOUT_CSR, ABUT_LIST_SORTED);
}
static void reserved_sorted_pairs(void) {
  fail_each_allocation(true, ABUT_LAYOUT_PAIRS, ABUT_LIST_SORTED);
}

TEST_MAIN(CASE(growing_pairs), CASE(growing_sorted_rows), CASE(reserved_sorted_pairs))
