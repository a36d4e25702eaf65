/* This file holds the time step and the calls to abut, which are the same on both back ends. */
#include "simulation.h"

#include "../backend/backend.h"
#include "handles.h"
#include "loops.h"

#include <inttypes.h>

/* The host looks for an overflow after each batch of steps, and reorders after some of them. */
enum { BATCH_STEPS = 100, REORDER_STEPS = 10 * BATCH_STEPS };

struct simulation {
  dem_state w;
  int64_t *ids; /* A grain keeps its id, and so its contacts, when its index changes. */
  double box[9];
  abut_particles particles;
  abut_grid *grid;
  abut_result *list;
  abut_tracker *tracker;
  abut_wall_search wall_search; /* It holds the list and the tracker of the wall contacts. */
  abut_search_options options;
  recorded_step *step;
  step_costs costs;
  grain *grains_by_id; /* These are the snapshot's, in host memory. */
};

/* On the CPU a call returns an overflow at once, while on CUDA it has only enqueued its work. Both
 * leave it in the result, where finish_batch finds it. */
static abut_status defer_overflow(abut_status status) {
  return status == ABUT_ERROR_CAPACITY ? ABUT_OK : status;
}

/* Does the same as CHECK, and adds the time of the call's work to abut's share. */
#define CLOCKED(sim, call)                                                                         \
  do {                                                                                             \
    backend_add_clock(&(sim)->w.now->abut_nanoseconds, -1);                                        \
    CHECK(defer_overflow(call));                                                                   \
    backend_add_clock(&(sim)->w.now->abut_nanoseconds, 1);                                         \
  } while (0)

/* On CUDA this is captured as one graph. The device decides when to rebuild the list, and reads the
 * wall's pose from its own memory. */
static void step(void *data) {
  simulation *sim = data;
  run_move_grains(&sim->w);
  CLOCKED(sim, abut_update(sim->grid, &sim->particles, &reach, &sim->options, sim->list,
                           sim->tracker, &error));
  run_apply_contacts(&sim->w);
  run_apply_wall_contacts(&sim->w);
  CLOCKED(sim, abut_track(sim->grid, sim->list, sim->tracker, &error));
  run_end_step(&sim->w);
}

/* The tracker keeps its springs, but all the arrays may move. */
static void reserve_pairs(simulation *sim, int64_t capacity) {
  const abut_buffers entries = {
      .size = sizeof entries, .capacity = capacity, .flags = ABUT_RESERVE_UPDATE};
  const abut_event_buffers slots = {.size = sizeof slots, .capacity = capacity};
  CHECK(abut_result_reserve(sim->grid, NULL, &entries, sim->list, &error));
  CHECK(abut_tracker_reserve(sim->grid, &slots, sim->tracker, &error));
  CHECK(abut_result_view(sim->list, &sim->w.pairs, &error));
  CHECK(abut_result_geometry(sim->list, &sim->w.geometry, &error));
  CHECK(abut_tracker_view(sim->tracker, &sim->w.events, &error));
  sim->w.capacity = capacity;
}

static void reserve_wall_contacts(simulation *sim, int64_t capacity) {
  const abut_wall_search *search = &sim->wall_search;
  const abut_buffers entries = {.size = sizeof entries, .capacity = capacity};
  const abut_event_buffers slots = {.size = sizeof slots, .capacity = capacity};
  CHECK(abut_result_reserve(sim->grid, &sim->options, &entries, search->result, &error));
  CHECK(abut_tracker_reserve(sim->grid, &slots, search->tracker, &error));
  CHECK(abut_result_view(search->result, &sim->w.wall_contacts, &error));
  CHECK(abut_tracker_view(search->tracker, &sim->w.wall_events, &error));
  sim->w.wall_capacity = capacity;
}

/* Waits for a list. Returns the room that it needs if it has overflowed, and otherwise 0. */
static int64_t room_needed(abut_result *list) {
  abut_pairs pairs = {.size = sizeof pairs};
  abut_error failure;
  const abut_status status = abut_result_wait(list, &pairs, &failure);
  if (defer_overflow(status) != ABUT_OK) exit_with_error(&failure);
  return status == ABUT_OK ? 0 : failure.needed;
}

static abut_summary summary_of(const abut_pairs *view) {
  abut_summary summary;
  backend_copy(&summary, view->summary, 1, sizeof summary);
  return summary;
}

/* Waits for the steps in flight. If they have stalled, it makes more room, and records the step
 * again with the new arrays. */
static void finish_batch(simulation *sim) {
  const int64_t pairs = room_needed(sim->list),
                wall_contacts = room_needed(sim->wall_search.result);
  if (!pairs && !wall_contacts) return;
  sim->costs.overflows++;
  destroy_step(sim->step);
  if (pairs) {
    sim->costs.rebuilds += summary_of(&sim->w.pairs).rebuilds; /* A reserve starts this again. */
    reserve_pairs(sim, 2 * pairs);
  }
  if (wall_contacts) reserve_wall_contacts(sim, 2 * wall_contacts);
  sim->step = record_step(step, sim);
}

/* Puts grains that are near each other in space near each other in memory. Those that are not yet
 * live stay at the end. */
static void reorder(simulation *sim) {
  const abut_particle_array arrays[] = {{sim->w.grains, sizeof(grain)},
                                        {sim->ids, sizeof(int64_t)}};
  CLOCKED(sim, abut_reorder(sim->grid, arrays, 2, &error));
}

static void create_handles(simulation *sim, const abut_wall *wall) {
  const abut_grid_options where = grid_options();
  CHECK(abut_grid_create(&where, &sim->grid, &error));
  CHECK(abut_grid_reserve(sim->grid, &sim->particles, &reach, &error));
  sim->list = create_list(sim->grid);
  sim->tracker = create_tracker(sim->grid);
  sim->wall_search = create_wall_search(sim->grid, wall, sim->w.now);
  sim->options = (abut_search_options){.size = sizeof sim->options, .walls = &sim->wall_search};
}

static int64_t *upload_ids(size_t count) {
  int64_t *ids = zeros(count, sizeof *ids);
  for (size_t i = 0; i < count; i++) ids[i] = (int64_t)i;
  int64_t *uploaded = backend_upload(ids, count, sizeof *ids);
  free(ids);
  return uploaded;
}

simulation *simulation_create(const dem_params *params, const grain *grains,
                              const abut_wall *wall) {
  const size_t count = (size_t)params->count;
  simulation *sim = zeros(1, sizeof *sim);
  *sim = (simulation){.w = first_state(params),
                      .ids = upload_ids(count),
                      .box = {params->side, 0, 0, 0, params->side},
                      .grains_by_id = zeros(count, sizeof *grains)};
  sim->w.grains = backend_upload(grains, count, sizeof *grains);
  sim->particles = particles_of(sim->w.grains, sim->ids, params->count);
  sim->particles.live_count = &sim->w.now->live;
  sim->particles.periodic = params->side > 0 ? ABUT_PERIODIC_X | ABUT_PERIODIC_Y : 0;
  sim->particles.box = sim->box;
  create_handles(sim, wall);
  reserve_pairs(sim, 1);
  reserve_wall_contacts(sim, 1);
  sim->step = record_step(step, sim);
  return sim;
}

static snapshot take_snapshot(simulation *sim, step_counters now) {
  const size_t live = (size_t)now.live;
  grain *grains = zeros(live, sizeof *grains);
  int64_t *ids = zeros(live, sizeof *ids), contact_ends = 0;
  backend_copy(grains, sim->w.grains, live, sizeof *grains);
  backend_copy(ids, sim->ids, live, sizeof *ids);
  for (size_t i = 0; i < live; i++) {
    sim->grains_by_id[ids[i]] = grains[i];
    contact_ends += grains[i].contacts;
  }
  free(grains);
  free(ids);
  snapshot state = {now, sim->grains_by_id, contact_ends / 2,
                    summary_of(&sim->w.wall_contacts).count, sim->costs};
  state.costs.rebuilds += summary_of(&sim->w.pairs).rebuilds;
  return state;
}

snapshot simulation_advance(simulation *sim, int64_t steps) {
  const double start = seconds_now();
  step_counters now;
  backend_copy(&now, sim->w.now, 1, sizeof now);
  for (const int64_t last = now.step + steps; now.step < last;) {
    const int64_t batch = BATCH_STEPS - now.step % BATCH_STEPS, left = last - now.step;
    const int64_t first = now.step;
    replay_step(sim->step, batch < left ? batch : left);
    finish_batch(sim);
    backend_copy(&now, sim->w.now, 1, sizeof now);
    sim->costs.particle_steps += (double)(now.step - first) * now.live;
    if (!now.is_stalled && now.step % REORDER_STEPS == 0) reorder(sim);
  }
  sim->costs.seconds += seconds_now() - start;
  return take_snapshot(sim, now);
}

void simulation_destroy(simulation *sim) {
  destroy_step(sim->step);
  destroy_wall_search(&sim->wall_search);
  abut_tracker_destroy(sim->tracker);
  abut_result_destroy(sim->list);
  abut_grid_destroy(sim->grid);
  backend_free(sim->w.now);
  backend_free(sim->w.grains);
  backend_free(sim->ids);
  free(sim->grains_by_id);
  free(sim);
}

void print_costs(const snapshot *state) {
  const step_costs *costs = &state->costs;
  printf("The list of pairs was rebuilt %" PRId64 " times, and a list outgrew its room %d times.\n",
         costs->rebuilds, costs->overflows);
  printf("A step took %.1f microseconds, %.0f%% of it in calls to abut.\n",
         1e6 * costs->seconds / (double)state->now.step,
         1e-7 * (double)state->now.abut_nanoseconds / costs->seconds);
  printf("That is %.1f million particle-steps a second.\n",
         1e-6 * costs->particle_steps / costs->seconds);
}
