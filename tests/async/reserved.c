/* These cases test reserved handles: they do not allocate, their addresses are fixed, their first
 * failure is sticky, and their calls can be captured. On the CPU, a replay makes the calls
 * again. */
#include "support/fixtures/guarded_buffers.h"
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/oracle/refresh.h"
#include "support/scenes/moving_scene.h"

typedef struct {
  test_allocator *allocator;
  abut_grid *grid;
  input *input;
  abut_reach reach;
  abut_search_options options;
  outputs asked;
  abut_result *result;
  abut_tracker *tracker;
  abut_ticket *ticket;
  abut_history history;
  abut_status build_status, search_status; /* The next step's calls must end with these. */
} fixture;

static fixture *new_fixture(const scene *s, input_layout f, abut_reach reach, outputs asked) {
  fixture *fx = NEW(fixture, 1);
  *fx = (fixture){.allocator = test_allocator_new(),
                  .reach = reach,
                  .options.size = sizeof fx->options,
                  .asked = asked};
  abut_grid_options options = backend_variant((int)below(6));
  options.flags = one_in(4) ? ABUT_GRID_TIMED : 0;
  use_test_allocator(fx->allocator, &options);
  note_grid(&options), note_layout("particles", f), note_outputs(asked);
  fx->grid = new_grid(options);
  fx->input = input_new(s, f);
  OK(abut_grid_reserve, fx->grid, &fx->input->particles, &reach);
  return fx;
}

static fixture *plain_fixture(const scene *s, outputs asked, int64_t capacity) {
  fixture *fx = new_fixture(s, (input_layout){.where = IN_DEVICE}, cutoff_reach(1, 0), asked);
  fx->result = reserved_result(fx->grid, asked, capacity, 0);
  return fx;
}

static void step(void *argument) {
  const fixture *fx = argument;
  ENQUEUES(fx->build_status, abut_build, fx->grid, &fx->input->particles, &fx->reach);
  ENQUEUES(fx->search_status, abut_search, fx->grid, &fx->options, fx->result);
  if (fx->tracker) OK(abut_track, fx->grid, fx->result, fx->tracker);
  if (fx->history.size) OK(abut_carry, fx->tracker, &fx->history);
}

static abut_pairs replayed(const fixture *fx, captured_step *graph, const scene *s,
                           abut_status status) {
  input_update(fx->input, s);
  replay(graph);
  return fetched(fx->result, status);
}

static void the_callers_buffer_is_too_small(void) {
  abut_grid *grid = default_grid();
  build_scene(grid, ON_X(0, 1, 2), cutoff_reach(2.5, 0));
  for (int k = 0; k < 4; k++) {
    outputs asked = {k % 2, k / 2 ? ABUT_LIST_SORTED : 0, ALL_FIELDS, .index_base = 0};
    note_outputs(asked);
    guarded_buffers *own = guarded_buffers_new(asked, 1, 3, ~0u);
    abut_result *result = new_result(grid, asked);
    OK(abut_result_reserve, grid, NULL, &own->buffers, result);
    ENQUEUES(ABUT_ERROR_CAPACITY, abut_search, grid, NULL, result);
    abut_pairs found = fetched(result, ABUT_ERROR_CAPACITY);
    EQUAL(last_error.needed, 3);
    expect_failed(&found, asked, ABUT_ERROR_CAPACITY);
    expect_guards_intact(own, result);
  }
}

/* If a reserve counted as a search, a refresh would call the empty list complete, and a tracker
 * would end every contact. */
static void a_reserve_is_not_a_search(void) {
  abut_grid *grid = default_grid();
  const scene *s = ON_X(0, 0.5);
  build_scene(grid, s, cutoff_reach(1, 0.1));
  abut_result *result = reserved_result(grid, (outputs){0}, 10, ABUT_RESERVE_REFRESH);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_refresh, grid, plain_input(s), result);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_track, grid, result, new_tracker(grid, 0));
}

static void more_particles_than_were_reserved_for(void) {
  fixture *fx = plain_fixture(ON_X(0, 0.5), (outputs){.layout = ABUT_LAYOUT_CSR}, 10);
  const abut_particles *more = plain_input(scene_lattice(100, 1, 1, 2));
  RETURNS(ABUT_ERROR_CAPACITY, abut_build, fx->grid, more, &fx->reach);
  EQUAL(last_error.needed_particles, 100);
  OK(abut_grid_reserve, fx->grid, more, &fx->reach);
  OK(abut_build, fx->grid, more, &fx->reach);
  /* The result was reserved for fewer rows. */
  RETURNS(ABUT_ERROR_CAPACITY, abut_search, fx->grid, NULL, fx->result);
  EQUAL(last_error.needed_particles, 100);
  OK(abut_result_clear, fx->result);
  step(fx);
  EQUAL(fetched(fx->result, ABUT_OK).count, 1);
}

static void one_particle_too_many(void) {
  const abut_particles *three = plain_input(ON_X(0, 0.5, 9));
  fixture *fx = plain_fixture(ON_X(0, 0.5), (outputs){0}, 10);
  abut_result *refreshed = reserved_result(fx->grid, fx->asked, 10, ABUT_RESERVE_REFRESH);
  abut_tracker *tracker = new_tracker(fx->grid, 0);
  OK(abut_tracker_reserve, fx->grid, event_buffers_for(10), tracker);
#define LACKS_CAPACITY(...)                                                                        \
  RETURNS(ABUT_ERROR_CAPACITY, __VA_ARGS__), EQUAL(last_error.needed_particles, 3)
  step(fx);
  OK(abut_search, fx->grid, NULL, refreshed);
  LACKS_CAPACITY(abut_refresh, fx->grid, three, refreshed);
  LACKS_CAPACITY(abut_build, fx->grid, three, &fx->reach);
  abut_grid *larger = default_grid();
  abut_result *growing = new_result(larger, fx->asked);
  OK(abut_build, larger, three, &fx->reach);
  OK(abut_search, larger, NULL, growing);
  LACKS_CAPACITY(abut_search, larger, NULL, fx->result);
  LACKS_CAPACITY(abut_track, larger, growing, tracker);
  EQUAL(fetched(fx->result, ABUT_OK).count, 1);
}

static void a_graph_follows_the_particles(void) {
  fixture *fx = plain_fixture(ON_X(0, 0.5), (outputs){0}, 1);
  captured_step *graph = capture_step(step, fx);
  EQUAL(replayed(fx, graph, ON_X(0, 0.5), ABUT_OK).count, 1);
  EQUAL(replayed(fx, graph, ON_X(16, 16.5), ABUT_OK).count, 1);
  EQUAL(replayed(fx, graph, ON_X(16, -1e9), ABUT_OK).count, 0);
}

static void the_first_failure_is_sticky(void) {
  outputs asked = {(int32_t)below(2), (uint32_t)below(4), ALL_FIELDS, .index_base = 0};
  int64_t entries = asked.flags & ABUT_LIST_FULL ? 2 : 1;
  fixture *fx = plain_fixture(ON_X(0, 0.5, 9), asked, entries);
  captured_step *graph = capture_step(step, fx);
  fx->search_status = ABUT_ERROR_CAPACITY;
  abut_pairs found = replayed(fx, graph, ON_X(0, 0.5, 0.7), ABUT_ERROR_CAPACITY);
  expect_failed(&found, asked, ABUT_ERROR_CAPACITY);
  EQUAL(found.summary->needed, 3 * entries);
  fx->build_status = fx->search_status = ABUT_ERROR_DATA;
  found = replayed(fx, graph, ON_X(0, NAN, 9), ABUT_ERROR_DATA);
  expect_failed(&found, asked, ABUT_ERROR_DATA);
  fx->build_status = fx->search_status = ABUT_OK;
  found = replayed(fx, graph, ON_X(0, 0.5, 9), ABUT_ERROR_CAPACITY);
  EQUAL(last_error.needed, 3 * entries);
  EQUAL(found.summary->first_failure, ABUT_ERROR_CAPACITY);
  expect_pairs(&found, asked,
               oracle((search_case){.particles = ON_X(0, 0.5, 9), .reach = fx->reach}));
  OK(abut_result_clear, fx->result);
  EQUAL(fetched(fx->result, ABUT_OK).summary->first_failure, ABUT_OK);
}

static abut_pairs view_of(const abut_result *result) {
  abut_pairs view = {.size = sizeof view};
  OK(abut_result_view, result, &view);
  CHECK(view.count == -1 && view.involved_count == -1 && view.rebuild_due == -1);
  EQUAL(view.memory, memory_kind(IN_DEVICE));
  return view;
}

/* Reads through a view that was taken before the step, as a kernel of the caller's does. */
static abut_pairs read_through(abut_pairs view) {
  const abut_summary *summary = to_host(view.summary, sizeof *summary);
  view.count = summary->count;
  view.involved_count = summary->involved_count;
  view.rebuild_due = summary->rebuild_due;
  return pairs_to_host(&view);
}

/* Returns a scene whose count, box, radii and position differ from those at the capture. */
static scene *another_scene(int64_t capacity, uint32_t periodic, int32_t type, bool mixed) {
  int64_t count = ONE_OF(int64_t, 0, 1, below(capacity), below(capacity), capacity);
  double side = cbrt((double)count + 1) * ONE_OF(double, 0.9, 1, 2, 30), offset = one_in(3) * 1e4;
  scene *s = in_box(scene_gas(count, side), side, periodic);
  if (periodic & ABUT_PERIODIC_Y && one_in(2)) s->box[1][0] = 0.3 * side;
  for (int64_t i = 0; i < count; i++) s->x[i][2] += offset;
  if (mixed) with_radii(s, ONE_OF(double, 0, 0.3), 0.5);
  if (mixed && count > 500 && one_in(2)) s->radii[7] = 0.4 * side;
  return rounded(s, type);
}

static void a_graph_replays_on_anything_that_fits(void) {
  input_layout f = {.type = (int32_t)below(2), .where = IN_DEVICE, .box_where = IN_DEVICE};
  f.capacity = ONE_OF(int64_t, 50, 700, 700, full_or_quick(12000, 2000));
  uint32_t periodic = (uint32_t)ONE_OF(int64_t, 0, 7, below(8));
  bool mixed = one_in(2), queried = one_in(4);
  outputs asked = {(int32_t)below(3), (uint32_t)below(4), one_in(2) ? ALL_FIELDS : 0,
                   .index_base = 0};
  if (asked.layout == ABUT_LAYOUT_COUNTS) asked.fields &= ~(uint32_t)PAIR_FIELDS;
  search_case now = {.particles = another_scene(f.capacity, periodic, f.type, mixed)};
  now.reach = mixed ? radius_reach(ABUT_REACH_CONTACT, 0) : cutoff_reach(1, 0);
  fixture *fx = new_fixture(now.particles, f, now.reach, asked);
  input *queries = input_new(another_scene(f.capacity, 0, f.type, mixed), f);
  if (queried) fx->options.queries = &queries->particles;
  fx->result = new_result(fx->grid, asked);
  abut_buffers buffers = {.size = sizeof buffers, .capacity = 30 * f.capacity};
  OK(abut_result_reserve, fx->grid, &fx->options, &buffers, fx->result);
  int64_t requests = fx->allocator->requests;
  abut_pairs view = view_of(fx->result);
  captured_step *graph = capture_step(step, fx);
  for (int k = 0; k < 5; k++) {
    scope outer = scope_open();
    input_update(fx->input, now.particles = another_scene(f.capacity, periodic, f.type, mixed));
    if (queried) input_update(queries, now.queries = another_scene(f.capacity, 0, f.type, mixed));
    note_scene(queried ? "replayed, with queries, on" : "replayed on", now.particles);
    replay(graph);
    abut_pairs found = read_through(view);
    expect_pairs(&found, asked, oracle(now));
    scope_close(outer);
  }
  EQUAL(fx->allocator->requests, requests);
}

static void refresh_step(void *argument) {
  const fixture *fx = argument;
  OK(abut_refresh, fx->grid, &fx->input->particles, fx->result);
  OK(abut_track, fx->grid, fx->result, fx->tracker);
  OK(abut_carry, fx->tracker, &fx->history);
}

static fixture *tracking_fixture(const moving_scene *c, int64_t slots) {
  input_layout f = {.where = IN_DEVICE, .box_where = IN_DEVICE, .capacity = c->capacity};
  outputs asked = {.layout = (int32_t)below(2), .fields = PAIR_FIELDS};
  fixture *fx = new_fixture(c->scene, f, radius_reach(ABUT_REACH_CONTACT, 0.1), asked);
  fx->result = reserved_result(fx->grid, asked, slots, ABUT_RESERVE_REFRESH);
  fx->tracker = new_tracker(fx->grid, ABUT_TRACK_TOUCHING);
  OK(abut_tracker_reserve, fx->grid, event_buffers_for(slots), fx->tracker);
  int32_t *numbers = NEW(int32_t, slots);
  for (int32_t k = 0; k < slots; k++) numbers[k] = k + 1;
  fx->history = (abut_history){
      sizeof fx->history, to_device(numbers, 4 * slots), memory_new(IN_DEVICE, 4 * slots), 4, 0, 0};
  return fx;
}

/* Two graphs share a tracker: one searches and one refreshes. Each may be replayed any number of
 * times in a row, so the tracker cannot keep its buffer index on the host. */
static void graphs_refresh_track_and_carry(void) {
  moving_scene *c = moving_scene_new(400, (uint32_t)below(8));
  contacts before = {0, NEW(id_pair, 10 * c->capacity)};
  fixture *fx = tracking_fixture(c, 10 * c->capacity);
  captured_step *search = capture_step(step, fx), *refresh = capture_step(refresh_step, fx);
  verlet_list searched = {0};
  for (int k = 0; k < 14; k++) {
    bool searching = k == 0 || one_in(3);
    note("step %d %s", k, searching ? "searches" : "refreshes");
    move_particles(c, 0.02);
    shift_by_box_vectors(c, searching ? NULL : searched.image_flags);
    if (searching) add_and_remove(c);
    int64_t requests = fx->allocator->requests;
    input_update(fx->input, c->scene);
    replay(searching ? search : refresh);
    abut_pairs found = read_through(view_of(fx->result));
    EQUAL(fx->allocator->requests, requests);
    if (searching)
      searched = (verlet_list){found.count, listed_pairs(&found, fx->asked),
                               scoped_array(c->capacity, 12)};
    expect_refreshed(&found, fx->asked, searched,
                     (search_case){.particles = c->scene, .reach = fx->reach});
    contacts now = contacts_in(&found, fx->asked, c->scene, true);
    const int64_t *previous = expect_tracked(fx->tracker, before, now, 0).previous;
    const int32_t *carried = to_host(fx->history.current, 4 * now.count);
    for (int64_t slot = 0; slot < now.count; slot++) EQUAL(carried[slot], previous[slot] + 1);
    keep_contacts(&before, now);
  }
}

/* Each of these calls would break the capture if the library did not refuse it. */
static void uncapturable_calls(void *argument) {
  const fixture *fx = argument, *growing = fx + 1;
  abut_pairs pairs = {.size = sizeof pairs};
  abut_cells cells = {.size = sizeof cells};
  abut_buffers buffers = {.size = sizeof buffers, .capacity = 1};
  abut_particles on_host = fx->input->particles;
  on_host.memory = ABUT_MEMORY_HOST;
  on_host.x = (double[]){0, 0, 0, 5, 0, 0};
  step(argument);
  RETURNS(ABUT_ERROR_CAPTURE, abut_build, fx->grid, &on_host, &fx->reach);
  RETURNS(ABUT_ERROR_CAPTURE, abut_build, growing->grid, &fx->input->particles, &fx->reach);
  RETURNS(ABUT_ERROR_CAPTURE, abut_search, fx->grid, NULL, growing->result);
  RETURNS(ABUT_ERROR_CAPTURE, abut_track, fx->grid, fx->result, growing->tracker);
  RETURNS(ABUT_ERROR_CAPTURE, abut_grid_reserve, fx->grid, &fx->input->particles, &fx->reach);
  RETURNS(ABUT_ERROR_CAPTURE, abut_result_reserve, fx->grid, NULL, &buffers, fx->result);
  RETURNS(ABUT_ERROR_CAPTURE, abut_result_wait, fx->result, &pairs);
  RETURNS(ABUT_ERROR_CAPTURE, abut_result_fetch, fx->result, &pairs);
  RETURNS(ABUT_ERROR_CAPTURE, abut_grid_cells, fx->grid, &cells);
  RETURNS(ABUT_ERROR_CAPTURE, abut_readback, fx->result, growing->ticket, NULL, NULL);
}

static void what_cannot_be_captured_is_refused(void) {
  fixture fixtures[2] = {*plain_fixture(ON_X(0, 0.5), (outputs){0}, 1), {.grid = default_grid()}};
  fixtures[1].result = new_result(fixtures[1].grid, (outputs){0});
  fixtures[1].tracker = new_tracker(fixtures[1].grid, 0);
  fixtures[1].ticket = new_ticket(fixtures[1].grid, 0);
  EQUAL(replayed(fixtures, capture_step(uncapturable_calls, fixtures), ON_X(3, 3.5), ABUT_OK).count,
        1);
  expect_usable(fixtures[1].grid);
}

/* Radii enlarge the table beyond what the counting build can sort, yet fit in older buffers. */
static void a_reserve_does_not_force_its_sort(void) {
  abut_grid *grid = new_grid((abut_grid_options){.table_size = 1 << 25});
  scene *grains = with_radii(scene_gas(1500, 30), 0.01, 2);
  for (int64_t i = 0; i < grains->count; i += 5)
    for (int k = 0; k < 3; k++) grains->x[i][k] *= 1e4;
  const search_case setup = {.particles = grains, .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
  const abut_reach cutoff = cutoff_reach(1, 0);
  OK(abut_build, grid, plain_input(grains), &setup.reach);
  OK(abut_grid_reserve, grid, plain_input(scene_gas(1500, 30)), &cutoff);
  OK(abut_build, grid, plain_input(grains), &setup.reach);
  abut_grid_info info = {.size = sizeof info};
  OK(abut_grid_get_info, grid, &info);
  EQUAL(info.sort, on_cuda() ? ABUT_SORT_RADIX : 0);
  expect_search(grid, (outputs){0}, oracle(setup));
}

TEST_MAIN(CASE(a_reserve_does_not_force_its_sort), CASE(the_callers_buffer_is_too_small),
          CASE(a_reserve_is_not_a_search), CASE(more_particles_than_were_reserved_for),
          CASE(one_particle_too_many), SEEDED(a_graph_follows_the_particles, 2),
          SEEDED(the_first_failure_is_sticky, 8), SEEDED(a_graph_replays_on_anything_that_fits, 32),
          SEEDED(graphs_refresh_track_and_carry, 4), CUDA_CASE(what_cannot_be_captured_is_refused))
