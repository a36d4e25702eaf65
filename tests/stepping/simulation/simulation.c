#include "simulation.h"

#include "support/scenes/random_scene.h"

void run_in_each_mode(void (*body)(handle_mode)) {
  for (handle_mode mode = GROWING; mode < HANDLE_MODES; mode++) {
    scope outer = scope_open();
    body(mode);
    scope_close(outer);
  }
}

static row_format random_row_format(void) {
  row_format row = {ONE_OF(int64_t, 0, 1, 3, 4, 7, 8, 12, 13, 16, 24, 33, 48), 0,
                    (int32_t)below(2)};
  row.signed_count = (int32_t)below(row.bytes / (row.type == ABUT_FLOAT32 ? 4 : 8) + 1);
  return row;
}

simulation_options random_simulation_options(void) {
  simulation_options o = {.track_interval = 1, .search.size = sizeof o.search};
  o.capacity = 100 + below(60);
  o.dimensions = one_in(4) ? 2 : 3;
  o.periodic = one_in(3) ? ABUT_PERIODIC_XYZ : (uint32_t)below(8);
  o.is_triclinic = one_in(2);
  o.has_ids = !one_in(5);
  o.has_roles = one_in(2);
  o.has_filters = one_in(4);
  o.has_exclusions = one_in(4);
  o.has_live_count = one_in(2);
  o.reach = one_in(5) ? cutoff_reach(0.8, 0.2) : radius_reach(ABUT_REACH_CONTACT, 0.2);
  if (one_in(10)) o.reach = radius_reach(ABUT_REACH_LARGEST, 0.2);
  o.search.ghosts = one_in(3) ? ABUT_GHOSTS_ONCE : ABUT_GHOSTS_ALWAYS;
  o.asked.layout = ONE_OF(int32_t, ABUT_LAYOUT_PAIRS, ABUT_LAYOUT_CSR);
  o.asked.flags = one_in(3) ? ABUT_LIST_SORTED : 0;
  o.asked.fields = one_in(3) ? (uint32_t)below(ALL_FIELDS + 1) : 0;
  o.asked.index_base = one_in(3);
  o.layout = random_layout(0, (int32_t)below(2), 0);
  o.layout.box_where = one_in(2) ? IN_DEVICE : IN_HOST;
  o.grid = backend_variant((int)below(18));
  o.grid.flags = ONE_OF(uint32_t, 0, 0, ABUT_GRID_TIMED, ABUT_GRID_VISITS);
  o.mode = (handle_mode)below(HANDLE_MODES);
  o.tracking = ABUT_TRACK_UPDATES |
               ONE_OF(uint32_t, 0, ABUT_TRACK_TOUCHING, ABUT_TRACK_REPORTED, ABUT_TRACK_REPORTED);
  o.row = random_row_format();
  if (one_in(3)) o.track_interval = ONE_OF(int64_t, 2, 7, 40);
  return o;
}

simulation_options full_simulation_options(handle_mode mode) {
  simulation_options o = random_simulation_options();
  o.mode = mode;
  o.dimensions = 3;
  o.periodic = ABUT_PERIODIC_XYZ;
  o.has_ids = o.has_roles = o.has_live_count = true;
  o.has_filters = o.has_exclusions = false;
  o.reach = radius_reach(ABUT_REACH_CONTACT, 0.2);
  o.layout.box_where = IN_DEVICE;
  o.tracking = ABUT_TRACK_UPDATES | ONE_OF(uint32_t, ABUT_TRACK_TOUCHING, ABUT_TRACK_REPORTED);
  o.row = (row_format){13, 2, ABUT_FLOAT32};
  o.track_interval = 1;
  return o;
}

static bool has_view(const simulation_options *o) {
  return !(o->periodic && o->asked.fields & (ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR));
}

static void reconcile(simulation_options *o) {
  if (o->scene) o->periodic = o->scene->periodic;
  if (o->scene) o->capacity = o->scene->count;
  if (!o->scene && o->dimensions == 2) o->periodic &= ~(uint32_t)ABUT_PERIODIC_Z;
  if (o->mode == CAPTURED && !o->scene) o->has_live_count = true;
  if (o->mode == CAPTURED && o->layout.where == IN_HOST) o->layout.where = IN_DEVICE;
  if (!has_view(o) || o->tracking & ABUT_TRACK_TOUCHING) o->asked.fields |= ABUT_FIELD_TOUCHING;
  if (!o->tracking) o->row = (row_format){0};
  o->layout.capacity = o->has_live_count ? o->capacity : 0;
  o->layout.index_base = o->grid.index_base = o->asked.index_base;
}

static void note_options(const simulation *sim) {
  static const char *const modes[] = {"growing", "reserved", "captured"};
  const simulation_options *o = &sim->options;
  note_scene("at first", sim->scene);
  note_reach("reach", o->reach);
  note_outputs(o->asked);
  note_grid(&o->grid);
  note_layout(modes[o->mode], o->layout);
  note("tracker: flags %u, rows of %" PRId64 " bytes with %d signed of type %d, interval %" PRId64,
       o->tracking, o->row.bytes, o->row.signed_count, o->row.type, o->track_interval);
}

static void destroy_tracker(void *tracker) { abut_tracker_destroy(tracker); }

abut_tracker *new_updated_tracker(const simulation *sim) {
  const row_format row = sim->options.row;
  abut_tracker_options options = {.size = sizeof options,
                                  .flags = sim->options.tracking,
                                  .row_bytes = row.bytes,
                                  .signed_count = row.signed_count,
                                  .type = row.type};
  abut_tracker *tracker;
  OK(abut_tracker_create, sim->grid, &options, &tracker);
  return defer(destroy_tracker, tracker);
}

static void allocate_arrays(simulation *sim) {
  const simulation_options *o = &sim->options;
  const int64_t slots = sim->max_slots = SLOTS_PER_SPHERE * o->capacity, count = sim->scene->count;
  /* An input keeps the size of its first scene. */
  if (!o->has_live_count) sim->scene->count = o->capacity;
  sim->input = input_new(sim->scene, o->layout);
  sim->scene->count = count;
  sim->touching.items = NEW(contact, slots);
  sim->tracked.items = NEW(contact, slots);
  sim->slots = NEW(pair, slots);
  sim->forces = (force_args){
      .has_view = has_view(o),
      .is_float32 = o->layout.type == ABUT_FLOAT32,
      .base = o->asked.index_base,
      .particles = memory_new(IN_DEVICE, o->capacity * (int64_t)sizeof(caller_particle)),
      .row = o->row,
      .seen = to_device(NEW(seen_entry, slots), slots * (int64_t)sizeof(seen_entry)),
      .seen_rows = memory_new(IN_DEVICE, slots * o->row.bytes)};
}

simulation *simulation_new(simulation_options options) {
  simulation *sim = NEW(simulation, 1);
  reconcile(&options);
  sim->options = options;
  sim->moving = options.scene ? NULL : scene_for(&options);
  sim->scene = options.scene ? options.scene : sim->moving->scene;
  note_options(sim);
  sim->grid = new_grid(options.grid);
  allocate_arrays(sim);
  sim->result = new_result(sim->grid, options.asked);
  if (options.tracking) sim->tracker = new_updated_tracker(sim);
  if (options.mode == GROWING) return sim;
  OK(abut_grid_reserve, sim->grid, &sim->input->particles, &options.reach);
  reserve_slots(sim, sim->max_slots);
  return sim;
}

void reserve_slots(simulation *sim, int64_t slots) {
  abut_buffers buffers = {.size = sizeof buffers, .capacity = slots, .flags = ABUT_RESERVE_UPDATE};
  OK(abut_result_reserve, sim->grid, &sim->options.search, &buffers, sim->result);
  if (sim->tracker) OK(abut_tracker_reserve, sim->grid, event_buffers_for(slots), sim->tracker);
  sim->rebuilds = 0;
  capture_again(sim);
}

void capture_again(simulation *sim) {
  if (sim->options.mode == CAPTURED) sim->graph = capture_step(enqueue_step, sim);
}

void upload_scene(simulation *sim) {
  const scene *s = rounded(sim->scene, sim->options.layout.type);
  const int64_t capacity = sim->options.capacity;
  caller_particle *particles = NEW(caller_particle, capacity);
  /* The spheres of removed particles hold NaN. */
  memset(particles, 0xff, (size_t)capacity * sizeof *particles);
  for (int64_t i = 0; i < s->count; i++) {
    if (role_of(s, i) == ABUT_ROLE_INACTIVE) continue;
    const double *x = s->x[i], radius = radius_of(s, i);
    particles[i] = (caller_particle){{{(float)x[0], (float)x[1], (float)x[2]}, (float)radius},
                                     {{x[0], x[1], x[2]}, radius},
                                     id_of(s, i, sim->options.asked.index_base)};
  }
  memory_copy((void *)sim->forces.particles, particles, capacity * (int64_t)sizeof *particles);
  input_update(sim->input, s);
}

static void apply_forces(simulation *sim) {
  force_args *f = &sim->forces;
  abut_events events = {.size = sizeof events};
  f->list.size = sizeof f->list;
  OK(abut_result_view, sim->result, &f->list);
  if (f->has_view) OK(abut_result_geometry, sim->result, &f->view);
  if (sim->tracker) OK(abut_tracker_view, sim->tracker, &events);
  f->history = events.history;
  f->contacts = events.contacts;
  if (on_cuda())
    CUDA_OK(apply_forces_on_cuda(f, test_stream()));
  else
    apply_forces_on_cpu(f);
}

static void track(const simulation *sim) {
  ENQUEUES(sim->expected_status, abut_track, sim->grid, sim->result, sim->tracker);
}

void enqueue_step(void *simulation_pointer) {
  simulation *sim = simulation_pointer;
  ENQUEUES(sim->expected_status, abut_update, sim->grid, &sim->input->particles,
           &sim->options.reach, &sim->options.search, sim->result, sim->tracker);
  apply_forces(sim);
  if (has_events(sim) && sim->options.track_interval == 1) track(sim);
}

/* Returns true if the step has events. */
static bool run_step(simulation *sim, abut_status status) {
  const int64_t interval = sim->options.track_interval;
  note("step %" PRId64, sim->steps++);
  sim->expected_status = status;
  upload_scene(sim);
  if (sim->graph)
    replay(sim->graph);
  else
    enqueue_step(sim);
  const bool is_tracked = has_events(sim) && sim->steps % interval == 0;
  if (is_tracked && interval > 1) track(sim);
  sim->expected_status = ABUT_OK;
  return is_tracked;
}

bool take_step(simulation *sim) {
  scope outer = scope_open();
  const bool is_tracked = run_step(sim, ABUT_OK), has_rebuilt = expect_step(sim);
  if (is_tracked) {
    abut_events events = {.size = sizeof events};
    OK(abut_tracker_fetch, sim->tracker, &events);
    expect_step_events(sim, &events);
  }
  scope_close(outer);
  return has_rebuilt;
}

void fail_step(simulation *sim, abut_status status) {
  scope outer = scope_open();
  if (run_step(sim, status)) {
    abut_events events = {.size = sizeof events};
    RETURNS(status, abut_tracker_fetch, sim->tracker, &events);
    CHECK(!events.count && !events.begun_count && !events.ended_count);
    OK(abut_tracker_clear, sim->tracker);
  }
  const abut_pairs found = fetched(sim->result, status);
  const abut_error failure = last_error;
  expect_failed(&found, sim->options.asked, status);
  EQUAL(found.rebuilds, sim->rebuilds);
  OK(abut_result_clear, sim->result);
  last_error = failure;
  scope_close(outer);
}

bool can_skip_rebuilds(const simulation *sim) {
  return sim->options.mode == GROWING || !reserved_updates_always_rebuild();
}
