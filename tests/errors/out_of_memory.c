/* These cases fail each allocation of a scenario in turn. The call must report it, nothing may
 * leak, and the same call must then work with the history intact. */
#include "search/iterator_checks.h"
#include "support/fixtures/prepared_search.h"
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/oracle/nearest.h"
#include "support/scenes/moving_scene.h"

enum { STEPS = 2 };

typedef struct {
  test_allocator *allocator;
  bool reserved;
  /* The caller destroys its handles after the failure, and does not retry. */
  bool stops_at_failure;
  abut_grid_options options;
  outputs asked;
  prepared_search builds[STEPS], queries;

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

static bool is_tracked(const scenario *s) {
  return has_cells(s->queries.kind) && s->asked.layout != ABUT_LAYOUT_PADDED;
}

static bool create(scenario *s) {
  abut_result_options wanted = {.size = sizeof wanted,
                                .layout = s->asked.layout,
                                .flags = s->asked.flags,
                                .fields = s->asked.fields,
                                .width = s->asked.width,
                                .filler = s->asked.filler};
  abut_ticket_options overlap = {.size = sizeof overlap,
                                 .flags = s->reserved ? ABUT_TICKET_OVERLAP : 0};
  ATTEMPT(abut_grid_create, &s->options, &s->grid);
  ATTEMPT(abut_result_create, s->grid, &wanted, &s->result);
  ATTEMPT(abut_tracker_create, s->grid, NULL, &s->tracker);
  ATTEMPT(abut_ticket_create, s->grid, &overlap, &s->ticket);
  return true;
}

static bool reserve(scenario *s, int step) {
  const prepared_search *build = &s->builds[step];
  abut_buffers buffers = {.size = sizeof buffers,
                          .capacity = s->asked.width ? 0 : build->expected->count};
  if (has_cells(build->kind))
    buffers.flags = is_tracked(s) ? ABUT_RESERVE_REFRESH : ABUT_RESERVE_UPDATE;
  ATTEMPT(abut_grid_reserve, s->grid, build->input, &build->setup.reach);
  ATTEMPT(abut_result_reserve, s->grid, NULL, &buffers, s->result);
  if (is_tracked(s))
    ATTEMPT(abut_tracker_reserve, s->grid, event_buffers_for(buffers.capacity), s->tracker);
  ATTEMPT(abut_ticket_reserve, s->result, s->tracker, s->ticket);
  return true;
}

static void expect_success(abut_ticket *ticket, abut_status status, void *user) {
  CHECK(ticket && status == ABUT_OK && !user);
}

/* A padded list of a grid with cells comes from an update. */
static bool make_list(scenario *s, const prepared_search *build) {
  if (has_cells(build->kind) && !is_tracked(s)) {
    ATTEMPT(abut_update, s->grid, build->input, &build->setup.reach, NULL, s->result, NULL);
    return true;
  }
  ATTEMPT(abut_build, s->grid, build->input, &build->setup.reach);
  ATTEMPT(abut_search, s->grid, NULL, s->result);
  if (is_tracked(s)) ATTEMPT(abut_refresh, s->grid, build->input, s->result);
  return true;
}

static bool take_step(scenario *s, int step) {
  const prepared_search *build = &s->builds[step];
  abut_pairs pairs = {.size = sizeof pairs};
  abut_events events = {.size = sizeof events};
  if (!make_list(s, build)) return false;
  if (s->options.flags & ABUT_GRID_VISITS)
    expect_visit(BY_VISIT32, visitors_of(s->grid, NULL), build->expected, build->input->count);
  ATTEMPT(abut_readback, s->result, s->ticket, expect_success, NULL);
  ATTEMPT(abut_ticket_pairs, s->ticket, &pairs);
  expect_prepared(&pairs, s->asked, build);
  ATTEMPT(abut_result_fetch, s->result, &pairs);
  expect_prepared(&pairs, s->asked, build);
  if (!is_tracked(s)) return true;
  contacts now = contacts_in(&pairs, s->asked, build->setup.particles, false);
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
  if (has_cells(s->queries.kind)) ATTEMPT(abut_grid_statistics, s->grid, &statistics, &length);
  abut_search_options options = {.size = sizeof options, .queries = s->queries.input};
  const abut_buffers buffers = {.size = sizeof buffers,
                                .capacity = s->asked.width ? 0 : s->queries.expected->count};
  abut_pairs pairs = {.size = sizeof pairs};
  if (s->reserved) ATTEMPT(abut_result_reserve, s->grid, &options, &buffers, s->result);
  ATTEMPT(abut_search, s->grid, &options, s->result);
  ATTEMPT(abut_result_fetch, s->result, &pairs);
  expect_prepared(&pairs, s->asked, &s->queries);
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
  if (allocation % 2) make_stream_ordered(s.allocator);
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

static void fail_each_allocation(bool reserved, search_kind kind, outputs asked, int64_t count) {
  scenario s = {.reserved = reserved, .options = backend_variant(asked.layout), .asked = asked};
  if (kind == MOLECULAR) s.options.flags = ABUT_GRID_VISITS;
  if (kind != PLAIN && !on_cuda()) s.options.threads = 1;
  s.options.size = sizeof s.options;
  s.options.backend = test_backend;
  s.options.stream = test_stream();
  const moving_scene *all = moving_scene_new(count, ABUT_PERIODIC_X);
  for (int step = 0; step < STEPS; step++) {
    scene *some = scene_copy(all->scene);
    if (step == 0) some->count /= 4; /* Every buffer must then grow in the next step. */
    s.builds[step] = prepare_build(kind, some, (input_layout){.where = IN_HOST});
  }
  s.queries = prepare_queries(&s.builds[STEPS - 1], with_radii(scene_gas(250, all->side), 0.1, 0.5),
                              (input_layout){.where = IN_DEVICE});
  /* CUDA allocates slowly, so beyond the plain kind it fails only some allocations. */
  const int64_t stride = on_cuda() ? full_or_quick(kind == PLAIN ? 1 : 7, 23) : full_or_quick(1, 7);
  int64_t allocation = 0;
  for (; run_failing(s, allocation); allocation += stride) {
    scenario without_retry = s;
    without_retry.stops_at_failure = true;
    run_failing(without_retry, allocation);
  }
  CHECK(allocation >= 8);
}

static const outputs pair_list = {.layout = ABUT_LAYOUT_PAIRS, .fields = ALL_FIELDS};
static const outputs sorted_pairs = {
    .layout = ABUT_LAYOUT_PAIRS, .flags = ABUT_LIST_SORTED, .fields = ALL_FIELDS};
static const outputs sorted_rows = {
    .layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_SORTED, .fields = ALL_FIELDS};

static void growing_pairs(void) { fail_each_allocation(false, PLAIN, pair_list, 200); }
static void growing_sorted_rows(void) { fail_each_allocation(false, PLAIN, sorted_rows, 200); }
static void reserved_sorted_pairs(void) { fail_each_allocation(true, PLAIN, sorted_pairs, 200); }

static void growing_and_reserved(search_kind kind, outputs asked, int64_t count) {
  fail_each_allocation(false, kind, asked, count);
  fail_each_allocation(true, kind, asked, count);
}

static void types_tags_and_visits(void) {
  const outputs asked = {.layout = ABUT_LAYOUT_CSR, .fields = FLOAT32_FIELDS | ABUT_FIELD_TAG};
  growing_and_reserved(MOLECULAR, asked, 200);
}

static void updates_of_padded_rows(void) {
  const outputs asked = {.layout = ABUT_LAYOUT_PADDED,
                         .flags = ABUT_LIST_FULL | ABUT_LIST_TAGS_IN_J,
                         .width = 40,
                         .filler = -1};
  growing_and_reserved(MOLECULAR, asked, 200);
}

/* A tree sorts only systems of more than 256 particles, and allocates for that when it finds one.
 */
static void batches(void) { growing_and_reserved(BATCH, sorted_pairs, 900); }
static void nearest(void) { growing_and_reserved(NEAREST, rows_of_width(5, 0), 320); }

TEST_MAIN(CASE(growing_pairs), CASE(growing_sorted_rows), CASE(reserved_sorted_pairs),
          CASE(types_tags_and_visits), CASE(updates_of_padded_rows), CASE(batches), CASE(nearest))
