/* An update is a check of the skin and, if that finds one due, a rebuild: a build, a search and the
 * move of the history rows. A result that stores geometry is then refreshed.
 *
 * Who acts on the check depends on the call. If the call may wait, the host does. If it may not,
 * the rebuild is a conditional node: in the caller's graph, or else in one that the result keeps.
 * Where CUDA has no such nodes, each of those calls rebuilds. */
#include "core/history/update.h"

#include "common/particle_columns.h"
#include "core/build/particle_store.h"
#include "core/history/verlet_tracker.h"
#include "core/list/list.h"
#include "core/list/refresh.h"
#include "core/list/update_kernels.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/graph.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include <abut/detail/grid.h>
#include <abut/detail/nearest_image.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct update {
  const abut_update_request *request;
  abut_rule rule; /* the request's, as the grid has adopted it */
  abut_update_args args;
} update;

bool abut_stores_images(const abut_result *result) {
  return result->options.fields & (ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR | ABUT_FIELD_VECTOR32);
}

/* Returns all that decides which list an update makes, other than the values in the caller's
 * arrays. */
static abut_update_key key_of(const update *u) {
  const abut_update_request *request = u->request;
  const abut_particles *particles = &request->particles;
  const abut_rule *rule = &u->rule;
  uint64_t form = (uint64_t)rule->kind;
  form = form << 2 | (uint64_t)particles->dimensions;
  form = form << 3 | particles->periodic;
  const bool flags[] = {
      particles->type,         particles->live_count,     particles->exclusion_offsets,
      particles->excluded_ids, particles->exclusion_tags, request->search.ghosts_once};
  for (size_t k = 0; k < sizeof flags / sizeof *flags; ++k) form = form << 1 | flags[k];
  for (int column = 0; column < ABUT_COLUMN_COUNT; ++column)
    form = form << 1 | (abut_get_column(particles, column) != NULL);
  return (abut_update_key){{(uintptr_t)u->args.params, (uintptr_t)u->args.tracked_list, form,
                            abut_bits_of(u->args.bound.formula.cutoff), abut_bits_of(rule->margin),
                            (uint64_t)particles->ghost_count << 32 | (uint64_t)particles->count,
                            (uint64_t)request->search.max_pairs}};
}

/* Allocates what abut/geometry.h reads, and describes it in the result. */
static void prepare_view(abut_call *call, const abut_particles *particles, const abut_rule *rule,
                         abut_result *result) {
  abut_buffer *buffers = result->buffers;
  const abut_rule formula = abut_bound_of(rule).formula;
  const abut_geometry_view view = {
      .current = abut_array(call, &buffers[ABUT_RESULT_CURRENT_STEP], 1, sizeof(abut_current_step)),
      .absent = abut_array_if(call, particles->roles || particles->live_count,
                              &buffers[ABUT_RESULT_ABSENT], particles->count, 1),
      .rule = formula,
      .cutoff32 = (float)ABUT_MIN(formula.cutoff, 1e30),
      .base = call->context->base};
  if (!abut_ok(call)) return;
  result->geometry_view = view;
  result->has_view = !(particles->periodic && abut_stores_images(result));
}

/* Allocates all that the check needs, and enqueues nothing. */
static update prepare(abut_call *call, const abut_update_request *request) {
  abut_grid *grid = request->grid;
  abut_result *result = request->result;
  const abut_particles *particles = &request->particles;
  const abut_tracker *tracker = request->tracker;
  update u = {.request = request,
              .args = {.state = result->list.state,
                       .tracked_list = tracker ? &tracker->args.state->tracked_list : NULL,
                       .bound = abut_bound_of(&request->search.rule),
                       .box = abut_read_box(call, particles),
                       .particles = *particles,
                       .reference = grid->cell_list.view.particles}};
  abut_check_particle_memory(call, particles);
  u.rule = abut_adopt_rule(call, grid, request->search.rule);
  if (!abut_ok(call)) return u;
  abut_prepare_staging(call, &grid->store, particles);
  /* A graph may be replayed after later builds, so the reference is what this update would store.
   */
  if (grid->reserved)
    u.args.reference = abut_store_prepare(call, &grid->store, particles, &u.rule).to;
  /* A reserved result must refuse before the build, or the grid would no longer match its list. */
  if (result->step.reserved && abut_has_geometry(result))
    abut_prepare_refresh(call, grid, particles, &u.rule, result);
  u.args.params = abut_array(call, &grid->buffers[ABUT_GRID_PARAMS], 1, sizeof *u.args.params);
  prepare_view(call, particles, &request->search.rule, result);
  u.args.current = result->buffers[ABUT_RESULT_CURRENT_STEP].data;
  u.args.absent = result->geometry_view.absent ? result->buffers[ABUT_RESULT_ABSENT].data : NULL;
  if (particles->periodic && (tracker || !abut_stores_images(result)))
    u.args.narrow_cause = tracker ? ABUT_CAUSE_NARROW_BOX : ABUT_CAUSE_AMBIGUOUS_IMAGE;
  u.args.key = key_of(&u);
  return u;
}

/* A failure on the data passes from each part to the next in the back end's memory, and the search
 * reports it. */
static void rebuild(abut_call *call, void *data) {
  const update *u = data;
  const abut_update_request *request = u->request;
  abut_enqueue_build(call, request->grid, &u->args.particles, &u->rule);
  request->grid->particle_desc.memory = request->particles.memory;
  if (u->args.narrow_cause) ABUT_ONCE(call, abut_check_box_width, &u->args);
  if (request->tracker)
    abut_check_verlet_ids(call, request->grid, request->result, request->tracker);
  if (abut_ok(call)) {
    abut_request search = request->search;
    search.rule = u->rule;
    call->cancel = request->grid->options.cancel;
    abut_run_search(call, request->grid, &search, request->result);
    call->cancel = NULL;
  }
  if (request->tracker) abut_move_history(call, request->result, request->tracker);
  ABUT_ONCE(call, abut_finalize_rebuild, &u->args);
  if (abut_ok(call)) return;

  /* A rebuild that the host has given up must leave nothing for a later step to find. */
  abut_call cleanup = abut_cleanup_call(call);
  ABUT_RUN(&cleanup, zero, &u->args.state->update_due, sizeof u->args.state->update_due);
  ABUT_RUN(&cleanup, zero, &u->args.state->status.pending, sizeof u->args.state->status.pending);
}

static void check(abut_call *call, const update *u) {
  abut_begin_stage(call, ABUT_STAGE_REFRESH);
  ABUT_RUN(call, check_update, &u->args);
}

static void refresh_geometry(abut_call *call, const update *u) {
  const abut_update_request *request = u->request;
  if (abut_ok(call) && abut_has_geometry(request->result))
    abut_run_refresh(call, request->grid, &u->args.particles, false, request->result);
}

static bool holds_latest_search(const abut_update_request *request) {
  const abut_grid *grid = request->grid;
  const abut_result *result = request->result;
  return grid->built && result->grid == grid && result->generation == grid->generation;
}

static void decide_on_host(abut_call *call, update *u) {
  abut_result *result = u->request->result;
  bool is_due = !holds_latest_search(u->request);
  if (!is_due) {
    check(call, u);
    abut_download_state(call, &result->step);
    is_due = result->host_state.update_due;
  }
  if (!abut_ok(call)) return;
  if (is_due) {
    rebuild(call, u);
    abut_download_state(call, &result->step);
  } else {
    refresh_geometry(call, u);
  }
}

/* The call's stream must be being captured. */
static void decide_on_device(abut_call *call, void *data) {
  update *u = data;
  const abut_graphs *graphs = call->context->graphs;
  u->args.condition = graphs->create_condition(call);
  u->args.has_condition = true;
  check(call, u);
  graphs->capture_if(call, u->args.condition, u->request->result->graph.rebuild_stream,
                     (abut_work){rebuild, u});
  refresh_geometry(call, u);
  /* A stage that began in a capture has no start time, so it must not end outside one. */
  abut_begin_stage(call, ABUT_STAGE_NONE);
}

/* Returns all that the host puts into an update's graph. */
static abut_graph_inputs inputs_of(const update *u) {
  const abut_update_request *request = u->request;
  return (abut_graph_inputs){.key = u->args.key,
                             .particles = u->args.particles,
                             .box = u->args.box,
                             .grid_generation = request->grid->generation,
                             .tracker_generation =
                                 request->tracker ? request->tracker->generation : 0};
}

/* Launches the result's own graph, after recording it again if anything in it has changed. */
static void decide_in_own_graph(abut_call *call, update *u) {
  const abut_graphs *graphs = call->context->graphs;
  abut_result *result = u->request->result;
  abut_update_graph *graph = &result->graph;
  const abut_graph_inputs inputs = inputs_of(u);
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false difference only costs time. */
  const bool has_changed = memcmp(&inputs, &graph->inputs, sizeof inputs) != 0;
  if (!graph->executable || !result->is_updated || has_changed) {
    graphs->record(call, graph->stream, (abut_work){decide_on_device, u}, &graph->executable);
    graph->inputs = inputs_of(u);
  }
  graphs->launch(call, graph->executable);
}

/* The check, the build and the refresh all read one staged copy of host particles. */
static void stage_and_decide(abut_call *call, update *u) {
  abut_particle_store *store = &u->request->grid->store;
  abut_begin_staging(call, store, &u->args.particles);
  if (abut_backend_of(call)->device) u->args.particles.memory = ABUT_MEMORY_DEVICE;
  if (!abut_is_asynchronous(call))
    decide_on_host(call, u);
  else if (!call->context->graphs)
    rebuild(call, u);
  else if (call->capturing)
    decide_on_device(call, u);
  else
    decide_in_own_graph(call, u);
  abut_end_staging(call, store, &u->request->particles);
}

void abut_run_update(abut_call *call, const abut_update_request *request) {
  abut_result *result = request->result;
  update u = prepare(call, request);
  if (!abut_ok(call) && call->status != ABUT_ERROR_MEMORY) return;
  if (abut_ok(call)) stage_and_decide(call, &u);
  /* Whichever handle lacked the memory, the list may no longer suit the particles or the history.
   */
  if (call->status == ABUT_ERROR_MEMORY && !result->step.reserved)
    abut_result_fail_for_memory(call, result);

  result->step.stream = call->stream;
  /* abut_track may follow a failure that the result's state records, and then fails likewise. */
  result->is_updated =
      abut_ok(call) || (!abut_is_asynchronous(call) && result->host_state.status.error);
  result->updated_tracker = result->is_updated ? request->tracker : NULL;
  if (!request->tracker) return;
  request->tracker->step.stream = call->stream;
  request->tracker->updated_result = result;
}

bool abut_owned_need_rebuild(abut_call *call, const abut_update_request *request,
                             double largest_radius) {
  abut_grid *grid = request->grid;
  abut_result *result = request->result;
  abut_tracker *tracker = request->tracker;
  abut_result_state *state = result->list.state;
  if (!holds_latest_search(request) || !result->is_updated) return true;
  update u = {.args = {.state = state,
                       .params = grid->buffers[ABUT_GRID_PARAMS].data,
                       .tracked_list = tracker ? &tracker->args.state->tracked_list : NULL,
                       .key = result->host_state.update_key,
                       .bound = abut_bound_of(&result->rule),
                       .box = abut_read_box(call, &request->particles),
                       .particles = request->particles,
                       .reference = grid->cell_list.view.particles,
                       .current = result->buffers[ABUT_RESULT_CURRENT_STEP].data,
                       .largest_radius = largest_radius,
                       .rebuilds_on_removal = true}};
  abut_check_particle_memory(call, &request->particles);
  abut_prepare_staging(call, &grid->store, &request->particles);
  abut_begin_staging(call, &grid->store, &u.args.particles);
  check(call, &u);
  abut_end_staging(call, &grid->store, &request->particles);
  result->step.stream = call->stream;
  if (tracker) tracker->step.stream = call->stream;
  abut_download_state(call, &result->step);
  return result->host_state.update_due;
}

void abut_reserve_update(abut_call *call, const abut_grid *grid, abut_result *result) {
  abut_particles particles = grid->particle_desc;
  particles.count = grid->capacity;
  prepare_view(call, &particles, &result->rule, result);
  const update u = {.args = {.particles = particles}};
  ABUT_DRY_RUN(call, check(call, &u));
  ABUT_DRY_RUN(
      call, abut_backend_of(call)->for_each->abut_check_box_width(call, &u.args, abut_exactly(1)));
  ABUT_DRY_RUN(
      call, abut_backend_of(call)->for_each->abut_finalize_rebuild(call, &u.args, abut_exactly(1)));
  result->reserved_for_updates = abut_ok(call);
  if (!call->context->graphs || !abut_ok(call)) return;
  result->graph.stream = abut_backend_of(call)->device->create_stream(call);
  result->graph.rebuild_stream = abut_backend_of(call)->device->create_stream(call);
}
