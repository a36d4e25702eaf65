/* A run among walls keeps its history through any other calls on its handles, and through any
 * allocation that fails. Each step's list is compared with the oracle's. */
#include "sequences.h"

#include "support/drivers/wall_run.h"
#include "support/fixtures/failing_calls.h"
#include "support/harness/test.h"
#include "support/oracle/compare_walls.h"

/* The oracle tries every sphere with every triangle. */
enum { SPHERES = 20, MAX_TRIANGLES = 20 };

typedef struct {
  wall_run *run;
  failing_calls calls;
  abut_ticket *ticket;
  /* These replace the run's own, and each is destroyed before the next is made. */
  abut_walls *walls;
  abut_result *pairs;
} fixture;

static void destroy_replacements(void *fx) {
  abut_walls_destroy(((fixture *)fx)->walls);
  abut_result_destroy(((fixture *)fx)->pairs);
}

static void capture_again(wall_run *r) {
  if (r->step) capture_wall_step(r);
}

static void set_count(wall_run *r, int64_t count) {
  r->spheres->count = count;
  upload_wall_run(r);
}

/* Checks that the tracker holds the contacts and the rows of the latest step that succeeded. */
static void expect_remembered(const wall_run *r) {
  scope checks = scope_open();
  abut_saved_wall_contact *saved = NEW(abut_saved_wall_contact, r->known_count);
  int64_t count;
  OK(abut_tracker_save_walls, r->search.tracker, ABUT_MEMORY_HOST, saved, r->known_count, &count);
  EQUAL(count, r->known_count);
  const int64_t *rows = to_host(wall_events_of(r).history, 8 * count);
  for (int64_t slot = 0; slot < count; slot++) {
    const known_contact *known = &r->known[slot];
    EQUAL(rows[slot], known->serial);
    EQUAL(saved[slot].wall, known->serial ? known->wall : ABUT_NO_WALL);
    if (!known->serial) continue;
    EQUAL(saved[slot].id, known->id);
    for (int k = 0; k < 3; k++) CHECK(saved[slot].normal[k] == known->normal[k]);
  }
  scope_close(checks);
}

/* ---- Steps ---- */

/* An update whose list of pairs has failed does not search the walls. */
static void expect_out_of_memory(const wall_run *r) {
  abut_pairs pairs = {.size = sizeof pairs};
  abut_events events = {.size = sizeof events};
  expect_remembered(r);
  if (r->pairs && CALL(abut_result_wait, r->pairs, &pairs) == ABUT_ERROR_MEMORY) return;
  EQUAL(fetched(r->search.result, ABUT_ERROR_MEMORY).count, 0);
  RETURNS(ABUT_ERROR_MEMORY, abut_tracker_wait, r->search.tracker, &events);
  EQUAL(events.count + events.begun_count + events.ended_count, 0);
}

static void expect_contacts(const wall_run *r, const abut_pairs *found) {
  const wall_case searched = {r->walls, r->spheres, r->search.margin, 1e-13};
  expect_wall_list(&searched, found, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS});
}

/* On reserved handles a step is called or replayed, and allocates nothing. */
static void take_step(fixture *fx, bool may_replay) {
  wall_run *r = fx->run;
  upload_wall_run(r);
  if (may_replay && r->step && one_in(2)) {
    replay(r->step);
  } else if (SUCCEEDS(&fx->calls, call_wall_step, r)) {
    CHECK(!r->step || !latest_call_allocated(&fx->calls));
  } else {
    CHECK(!r->step);
    expect_out_of_memory(r);
    OK(call_wall_step, r);
  }
  const abut_pairs found = fetched(r->search.result, ABUT_OK);
  expect_contacts(r, &found);
  check_wall_step(r);
}

/* The moves of several such steps stay within the skin. */
static void small_step(fixture *fx) {
  move_wall_run(fx->run, 0.008, 0);
  take_step(fx, true);
}

static void large_step(fixture *fx) {
  move_wall_run(fx->run, 0.1, 10);
  take_step(fx, true);
}

static void step_without_an_update(fixture *fx) {
  abut_result *pairs = fx->run->pairs;
  fx->run->pairs = NULL;
  move_wall_run(fx->run, 0.03, 2);
  take_step(fx, false);
  fx->run->pairs = pairs;
}

static void step_with_another_count(fixture *fx) {
  set_count(fx->run, 1 + below(SPHERES));
  capture_again(fx->run);
  take_step(fx, true);
}

static void step_and_read_back(fixture *fx) {
  const wall_run *r = fx->run;
  const int64_t serials = r->serials;
  abut_pairs copy = {.size = sizeof copy};
  abut_events events = {.size = sizeof events};
  large_step(fx);
  if (one_in(2))
    RETRY_CALL(&fx->calls, abut_ticket_reserve, r->search.result, r->search.tracker, fx->ticket);
  RETRY_CALL(&fx->calls, abut_readback, r->search.result, fx->ticket, NULL, NULL);
  OK(abut_ticket_pairs, fx->ticket, &copy);
  expect_contacts(r, &copy);
  RETRY_CALL(&fx->calls, abut_readback_events, r->search.tracker, fx->ticket, NULL, NULL);
  OK(abut_ticket_events, fx->ticket, &events);
  EQUAL(events.begun_count, r->serials - serials);
}

static void step_with_a_bad_pose(fixture *fx) {
  double *entry = &fx->run->walls->poses[1][0][3], kept = *entry;
  *entry = NAN;
  fail_wall_step(fx->run, ABUT_ERROR_DATA);
  *entry = kept;
}

static void step_with_a_bad_particle(fixture *fx) {
  wall_run *r = fx->run;
  double *radius = &r->spheres->radii[below(r->spheres->count)];
  *radius = -*radius;
  run_wall_step(r, ABUT_ERROR_DATA);
  EQUAL(fetched(r->pairs ? r->pairs : r->search.result, ABUT_ERROR_DATA).count, 0);
  if (r->pairs) OK(abut_result_clear, r->pairs);
  OK(abut_result_clear, r->search.result);
  OK(abut_tracker_clear, r->search.tracker);
  *radius = -*radius;
}

/* ---- Other calls ---- */

/* The build is of other positions than any step's. */
static void build_and_reorder(fixture *fx) {
  wall_run *r = fx->run;
  const abut_particle_array array = {memory_new(IN_DEVICE, SPHERES), 1};
  move_wall_run(r, 0.1, 10);
  upload_wall_run(r);
  RETRY_CALL(&fx->calls, abut_build, r->grid, &r->in->particles, &r->reach);
  if (r->pairs && one_in(2)) RETRY_CALL(&fx->calls, abut_search, r->grid, NULL, r->pairs);
  if (one_in(2)) RETRY_CALL(&fx->calls, abut_reorder, r->grid, &array, 1);
}

/* The walls turn too, or an old facet and a new one could differ by exactly the angle up to which a
 * contact continues. */
static void replace_walls(fixture *fx) {
  wall_run *r = fx->run;
  move_wall_run(r, 0.008, 0);
  r->walls->surfaces[0] = tube(6 + (int)below(20), uniform(1, 2), 3);
  const abut_walls_options *options = walls_options_of(r->walls, 0);
  abut_walls_destroy(fx->walls);
  if (!SUCCEEDS(&fx->calls, abut_walls_create, r->grid, options, &fx->walls)) {
    CHECK(!fx->walls);
    OK(abut_walls_create, r->grid, options, &fx->walls);
  }
  r->search.walls = fx->walls;
  capture_again(r);
}

/* The new list counts its rebuilds from 0 again, and may lie where the old one did. */
static void replace_pairs(fixture *fx) {
  wall_run *r = fx->run;
  if (!r->step || !r->pairs || one_in(2)) {
    abut_result_destroy(fx->pairs);
    RETRY_CALL(&fx->calls, abut_result_create, r->grid, NULL, &fx->pairs);
    r->pairs = fx->pairs;
  }
  if (r->step)
    RETRY_CALL(&fx->calls, abut_result_reserve, r->grid, NULL, &r->pair_buffers, r->pairs);
  capture_again(r);
  large_step(fx);
}

/* The checkpoint keeps most of the contacts, and half the time goes to a new tracker. */
static void save_and_restore(fixture *fx) {
  wall_run *r = fx->run;
  abut_tracker *tracker = r->search.tracker;
  const memory_space where = one_in(2) ? IN_HOST : IN_DEVICE;
  const int32_t memory = memory_kind(where);
  abut_saved_wall_contact *saved = memory_new(where, WALL_SLOTS * sizeof *saved);
  int64_t count, *rows = NEW(int64_t, WALL_SLOTS);
  RETRY_CALL(&fx->calls, abut_tracker_save_walls, tracker, memory, saved, WALL_SLOTS, &count);
  count -= below(count / 4 + 1);
  if (one_in(2)) {
    r->search.tracker = tracker = new_wall_tracker(r->grid, r->flags, sizeof *rows);
    r->known_count = 0;
  }
  if (!SUCCEEDS(&fx->calls, abut_tracker_restore_walls, tracker, memory, saved, count)) {
    expect_remembered(r);
    OK(abut_tracker_restore_walls, tracker, memory, saved, count);
  }
  if (r->step) OK(abut_tracker_reserve, r->grid, event_buffers_for(WALL_SLOTS), tracker);
  const int64_t *zeros = to_host(wall_events_of(r).history, 8 * count);
  for (int64_t slot = 0; slot < count; slot++) {
    EQUAL(zeros[slot], 0);
    rows[slot] = r->known[slot].serial;
  }
  memory_copy(wall_events_of(r).history, rows, 8 * count);
  r->known_count = count;
  capture_again(r);
}

/* The checkpoint is longer than the tracker's state, so a growing tracker must make room for it. */
static void restore_a_bad_checkpoint(fixture *fx) {
  const int64_t count = fx->run->known_count + 100;
  abut_saved_wall_contact *saved = NEW(abut_saved_wall_contact, count);
  for (int64_t slot = 0; slot < count; slot++)
    saved[slot] = (abut_saved_wall_contact){slot, 0, {1, 0, 0}};
  saved[below(count)].normal[1] = ONE_OF(double, 1, NAN, INFINITY);
  CALL_FAILING(&fx->calls, only(ABUT_ERROR_DATA), abut_tracker_restore_walls,
               fx->run->search.tracker, ABUT_MEMORY_HOST, saved, count);
  capture_again(fx->run);
}

static void reserve(fixture *fx) {
  wall_run *r = fx->run;
  const abut_search_options options = {.size = sizeof options, .walls = &r->search};
  const abut_buffers buffers = {.size = sizeof buffers, .capacity = WALL_SLOTS};
  set_count(r, SPHERES);
  RETRY_CALL(&fx->calls, abut_grid_reserve, r->grid, &r->in->particles, &r->reach);
  if (r->pairs)
    RETRY_CALL(&fx->calls, abut_result_reserve, r->grid, NULL, &r->pair_buffers, r->pairs);
  RETRY_CALL(&fx->calls, abut_result_reserve, r->grid, &options, &buffers, r->search.result);
  if (!SUCCEEDS(&fx->calls, abut_tracker_reserve, r->grid, event_buffers_for(WALL_SLOTS),
                r->search.tracker)) {
    expect_remembered(r);
    OK(abut_tracker_reserve, r->grid, event_buffers_for(WALL_SLOTS), r->search.tracker);
  }
  capture_wall_step(r);
}

static void overflow(fixture *fx) {
  wall_run *r = fx->run;
  if (!r->step) return;
  reserve(fx);
  take_step(fx, true);
  if (!r->known_count) return;
  reserve_wall_run(r, below(r->known_count));
  fail_wall_step(r, ABUT_ERROR_CAPACITY);
  reserve(fx);
}

/* ---- Whole sequences ---- */

static fixture *start(abut_grid_options options) {
  fixture *fx = NEW(fixture, 1);
  fx->calls = new_failing_calls(&options);
  surface second;
  do second = random_surface(false);
  while (second.count > MAX_TRIANGLES);
  wall_run *r = fx->run = new_wall_run(SPHERES, second, options);
  fx->ticket = new_ticket(r->grid, one_in(2) ? ABUT_TICKET_OVERLAP : 0);
  move_wall_run(r, 0, 0);
  return defer(destroy_replacements, fx);
}

/* Returns false if the scenario never reached that allocation. */
static bool fail_allocation(uint64_t seed, int64_t allocation) {
  scope outer = scope_open();
  note("allocation %" PRId64 " fails", allocation);
  random_seed(seed);
  fixture *fx = start((abut_grid_options){.threads = 1});
  fx->calls.until_failure = allocation;
  set_count(fx->run, SPHERES / 4); /* Every buffer must then grow in the next step. */
  take_step(fx, false);
  set_count(fx->run, SPHERES);
  step_and_read_back(fx);
  replace_walls(fx);
  replace_pairs(fx);
  restore_a_bad_checkpoint(fx);
  save_and_restore(fx);
  reserve(fx);
  small_step(fx);
  const bool has_failed = fx->calls.until_failure < 0;
  scope_close(outer);
  return has_failed;
}

/* CUDA allocates slowly, and shares this code with the CPU, so it fails only some allocations. */
void fail_each_allocation_of_walls(void) {
  const uint64_t seed = (uint64_t)below(INT32_MAX);
  const int64_t stride = test_quick || on_cuda() ? 11 : 1;
  int64_t allocation = below(stride);
  while (fail_allocation(seed, allocation)) allocation += stride;
  CHECK(allocation > 60);
}

void run_wall_sequence(int calls) {
  static void (*const actions[])(fixture *) = {small_step,
                                               small_step,
                                               small_step,
                                               large_step,
                                               step_without_an_update,
                                               step_with_another_count,
                                               step_and_read_back,
                                               step_with_a_bad_pose,
                                               step_with_a_bad_particle,
                                               build_and_reorder,
                                               replace_walls,
                                               replace_pairs,
                                               save_and_restore,
                                               restore_a_bad_checkpoint,
                                               overflow};
  fixture *fx = start(backend_variant((int)below(9)));
  if (one_in(3)) reserve(fx);
  for (int k = 0; k < calls; k++) {
    fx->calls.until_failure = one_in(2) ? (int64_t)log_uniform(1, 30) - 1 : -1;
    (one_in(40) ? reserve : actions[below(LENGTH(actions))])(fx);
    expect_remembered(fx->run);
  }
  small_step(fx);
}
