/* A simulation on abut_update keeps its history through any other calls on its handles, and through
 * any allocation that fails. Calls on reserved handles allocate nothing. */
#include "sequences.h"

#include "stepping/simulation/simulation.h"
#include "support/fixtures/failing_calls.h"

typedef struct {
  simulation *sim;
  failing_calls calls;
} fixture;

static void expect_no_allocation_if_reserved(const fixture *fx) {
  if (fx->sim->options.mode != GROWING) CHECK(!latest_call_allocated(&fx->calls));
}

static void expect_out_of_memory(const simulation *sim) {
  abut_pairs pairs = {.size = sizeof pairs};
  RETURNS(ABUT_ERROR_MEMORY, abut_result_wait, sim->result, &pairs);
  EQUAL(pairs.count, 0);
  EQUAL(pairs.rebuilds, sim->rebuilds);
  RETURNS(ABUT_ERROR_MEMORY, abut_track, sim->grid, sim->result, sim->tracker);
  expect_remembered(sim);
}

/* The step's own update finds the list that this one has made, or tries again. */
static void step(fixture *fx) {
  simulation *sim = fx->sim;
  upload_scene(sim);
  if (!SUCCEEDS(&fx->calls, abut_update, sim->grid, &sim->input->particles, &sim->options.reach,
                &sim->options.search, sim->result, sim->tracker))
    expect_out_of_memory(sim);
  expect_no_allocation_if_reserved(fx);
  sim->rebuilds += !can_skip_rebuilds(sim);
  take_step(sim);
  RETRY_CALL(&fx->calls, abut_track, sim->grid, sim->result, sim->tracker);
  expect_no_allocation_if_reserved(fx);
}

static void small_step(fixture *fx) {
  jiggle(fx->sim, 0.02);
  step(fx);
}

static void step_with_other_particles(fixture *fx) {
  add_and_remove(fx->sim->moving);
  small_step(fx);
}

static void step_with_a_nan(fixture *fx) {
  scene *s = fx->sim->scene;
  const double width = s->box[0][0];
  s->box[0][0] = NAN;
  fail_step(fx->sim, ABUT_ERROR_DATA);
  s->box[0][0] = width;
  upload_scene(fx->sim);
}

static void step_and_reorder(fixture *fx) {
  enum { WIDE = 200 };
  const simulation *sim = fx->sim;
  const int64_t bytes = WIDE * sim->options.capacity;
  step(fx);
  RETRY_CALL(&fx->calls, abut_reorder, sim->grid,
             (&(abut_particle_array){to_device(NEW(char, bytes), bytes), WIDE}), 1);
  expect_no_allocation_if_reserved(fx);
  reorder_scene(fx->sim);
}

static void build_search_and_refresh(fixture *fx) {
  const simulation *sim = fx->sim;
  const abut_reach reach = radius_reach(ABUT_REACH_CONTACT, 0.05);
  if (!SUCCEEDS(&fx->calls, abut_build, sim->grid, &sim->input->particles, &reach) || one_in(3))
    return;
  if (!SUCCEEDS(&fx->calls, abut_search, sim->grid, NULL, sim->result) ||
      sim->options.mode != GROWING)
    return;
  SUCCEEDS(&fx->calls, abut_refresh, sim->grid, &sim->input->particles, sim->result);
}

/* A list with no skin still has each contact. */
static void update_without_skin(fixture *fx) {
  simulation *sim = fx->sim;
  const abut_reach reach = radius_reach(ABUT_REACH_CONTACT, 0);
  abut_pairs pairs = {.size = sizeof pairs};
  abut_tracker *tracker = one_in(2) ? sim->tracker : NULL;
  const bool succeeded = SUCCEEDS(&fx->calls, abut_update, sim->grid, &sim->input->particles,
                                  &reach, &sim->options.search, sim->result, tracker);
  RETURNS(succeeded ? ABUT_OK : ABUT_ERROR_MEMORY, abut_result_wait, sim->result, &pairs);
  sim->rebuilds = pairs.rebuilds;
}

static void save_and_restore(fixture *fx) {
  simulation *sim = fx->sim;
  contacts saved = {0, NEW(id_pair, sim->max_slots)};
  RETRY_CALL(&fx->calls, abut_tracker_save, sim->tracker, ABUT_MEMORY_HOST, saved.ids[0],
             sim->max_slots, &saved.count);
  if (!SUCCEEDS(&fx->calls, abut_tracker_restore, sim->tracker, ABUT_MEMORY_HOST, saved.ids[0],
                saved.count)) {
    expect_remembered(sim);
    OK(abut_tracker_restore, sim->tracker, ABUT_MEMORY_HOST, saved.ids[0], saved.count);
  }
  /* A tracker that ran out of memory is no longer reserved. */
  if (sim->options.mode != GROWING)
    OK(abut_tracker_reserve, sim->grid, event_buffers_for(sim->max_slots), sim->tracker);
  fill_restored_rows(sim, saved);
}

static void reserve(fixture *fx) {
  simulation *sim = fx->sim;
  const abut_buffers buffers = {
      .size = sizeof buffers, .capacity = sim->max_slots, .flags = ABUT_RESERVE_UPDATE};
  RETRY_CALL(&fx->calls, abut_grid_reserve, sim->grid, &sim->input->particles, &sim->options.reach);
  RETRY_CALL(&fx->calls, abut_result_reserve, sim->grid, NULL, &buffers, sim->result);
  if (!SUCCEEDS(&fx->calls, abut_tracker_reserve, sim->grid, event_buffers_for(sim->max_slots),
                sim->tracker)) {
    expect_remembered(sim);
    OK(abut_tracker_reserve, sim->grid, event_buffers_for(sim->max_slots), sim->tracker);
  }
  sim->options.mode = sim->options.layout.where == IN_HOST || one_in(2) ? RESERVED : CAPTURED;
  sim->graph = NULL;
  sim->rebuilds = 0;
  capture_again(sim);
}

static void overflow(fixture *fx) {
  if (fx->sim->options.mode == GROWING) return;
  reserve_slots(fx->sim, below(20));
  fail_step(fx->sim, ABUT_ERROR_CAPACITY);
  reserve_slots(fx->sim, fx->sim->max_slots);
}

static fixture start(simulation_options options) {
  fixture fx = {.calls = new_failing_calls(&options.grid)};
  options.capacity = 100;
  fx.sim = simulation_new(options);
  return fx;
}

/* Returns false if the scenario never reached that allocation. */
static bool fail_allocation(simulation_options options, int64_t allocation) {
  scope outer = scope_open();
  note("allocation %" PRId64 " fails", allocation);
  random_seed(1);
  fixture fx = start(options);
  scene *s = fx.sim->scene;
  const int64_t count = s->count;
  fx.calls.until_failure = allocation;
  s->count = count / 2; /* Every buffer must then grow in the next step. */
  step(&fx);
  s->count = count;
  step(&fx);
  small_step(&fx);
  step_and_reorder(&fx);
  save_and_restore(&fx);
  step(&fx);
  reserve(&fx);
  small_step(&fx);
  scope_close(outer);
  return fx.calls.until_failure < 0;
}

/* CUDA allocates slowly, and shares this code with the CPU, so it fails only some allocations. */
void fail_each_allocation_of_updates(void) {
  simulation_options options = full_simulation_options(GROWING);
  options.has_live_count = false;
  options.grid.threads = 1;
  if (options.tracking & ABUT_TRACK_TOUCHING) options.asked.fields = ALL_FIELDS;
  const int64_t stride = test_quick || on_cuda() ? 11 : 1;
  int64_t allocation = below(stride);
  while (fail_allocation(options, allocation)) allocation += stride;
  CHECK(allocation > 60);
}

void run_update_sequence(int calls) {
  static void (*const actions[])(fixture *) = {
      small_step,       small_step,          step_with_other_particles,
      step_with_a_nan,  step_and_reorder,    build_search_and_refresh,
      save_and_restore, update_without_skin, overflow};
  fixture fx = start(full_simulation_options((handle_mode)below(HANDLE_MODES)));
  upload_scene(fx.sim);
  for (int k = 0; k < calls; k++) {
    fx.calls.until_failure = one_in(2) ? below(30) : -1;
    (one_in(30) ? reserve : actions[below(LENGTH(actions))])(&fx);
  }
  small_step(&fx);
}
