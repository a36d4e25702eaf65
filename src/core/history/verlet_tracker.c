#include "core/history/verlet_tracker.h"

#include "core/history/flag_kernels.h"
#include "core/history/id_kernels.h"
#include "core/history/row_kernels.h"
#include "core/history/track_args.h"
#include "core/history/verlet_args.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/scan.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

/* Returns a buffer of the tracker with room for `count` elements. It keeps its contents, and is
 * returned even if the call has failed, so that a failure loses nothing. */
static void *keep(abut_call *call, abut_tracker *tracker, int buffer, int64_t count,
                  int64_t width) {
  if (width) abut_grow_keeping(call, &tracker->buffers[buffer], count, width);
  return tracker->buffers[buffer].data;
}

static void *scratch(abut_call *call, abut_tracker *tracker, int buffer, int64_t count,
                     int64_t width) {
  return abut_array(call, &tracker->buffers[buffer], count, width);
}

static void prepare_events(abut_call *call, abut_tracker *tracker, int64_t slots) {
  abut_track_args *events = &tracker->args;
  abut_verlet_args *args = &tracker->verlet;
  args->was_contact = keep(call, tracker, ABUT_TRACKER_WAS_CONTACT, slots, 1);
  args->reported = keep(call, tracker, ABUT_TRACKER_REPORTED, slots, !events->touching);
  args->lost = scratch(call, tracker, ABUT_TRACKER_UNMATCHED_OLD, slots, 1);
  events->begun = keep(call, tracker, ABUT_OUTPUT_BEGUN, slots, 8);
  events->begun_ids = keep(call, tracker, ABUT_OUTPUT_BEGUN_IDS, slots, 16);
  events->ended = keep(call, tracker, ABUT_OUTPUT_ENDED, slots, 8);
  events->ended_ids = keep(call, tracker, ABUT_OUTPUT_ENDED_IDS, slots, 16);
  abut_prepare_selection(call, tracker, slots);
}

/* Allocates for lists of `slots` slots, whose entries name `indices` indices, and enqueues nothing.
 * The table serves the ids of `particles` particles first, and then the chains. */
static void prepare(abut_call *call, abut_tracker *tracker, int64_t slots, int64_t indices,
                    int64_t particles) {
  abut_verlet_args *args = &tracker->verlet;
  if (slots > ABUT_MAX_VERLET_SLOTS)
    ABUT_CALL_FAIL(
        call, ABUT_ERROR_LIMIT,
        "%" PRId64 " entries are beyond the limit of 2^31 - 1 for a tracker in an update", slots);
  for (int k = 0; k < 2; ++k) {
    args->ids[k] = tracker->args.keys[k] = keep(call, tracker, ABUT_TRACKER_KEYS + k, indices, 8);
    args->pairs[k] = keep(call, tracker, ABUT_TRACKER_PAIRS + k, slots, sizeof **args->pairs);
  }
  /* Rows of no bytes get an address too, since the kernels add offsets to it. */
  const int64_t rows = args->format.bytes ? slots : 0, row_bytes = ABUT_MAX(args->format.bytes, 1);
  args->rows = keep(call, tracker, ABUT_TRACKER_ROWS, rows, row_bytes);
  args->saved_rows = scratch(call, tracker, ABUT_TRACKER_SAVED_ROWS, rows, row_bytes);
  args->links = scratch(call, tracker, ABUT_TRACKER_LINKS, slots, sizeof *args->links);
  args->new_indices = scratch(call, tracker, ABUT_TRACKER_NEW_INDICES, indices, 4);
  if (tracker->has_events) prepare_events(call, tracker, slots);

  /* A stride of at least 3 spreads two layers of particles that face each other in reverse order.
   */
  const uint64_t least = abut_power_of_two((uint64_t)particles);
  const uint64_t wanted = ABUT_MAX(abut_power_of_two((uint64_t)slots / 2), 4 * least);
  const uint64_t heads = ABUT_MIN(wanted, UINT64_C(1) << 31);
  args->head_mask = (uint32_t)(heads - 1);
  args->head_stride = (uint32_t)(heads / least - 1) | 1;
  args->heads = keep(call, tracker, ABUT_TRACKER_TABLE,
                     ABUT_MAX((int64_t)heads, abut_table_entries(particles)), 4);
  args->current.table.entries = args->heads;
  if (!abut_ok(call)) return;
  tracker->allocated_slots = slots;
  tracker->allocated_indices = indices;
}

/* Makes a growing tracker large enough for the remembered list and for the next. Its arrays never
 * shrink, since they may hold the events of contacts that were lost from a longer list. */
static void grow(abut_call *call, abut_tracker *tracker, int64_t slots, int64_t particles) {
  prepare(call, tracker, ABUT_MAX(slots, tracker->allocated_slots),
          ABUT_MAX(particles, tracker->allocated_indices), particles);
}

void abut_check_verlet_ids(abut_call *call, const abut_grid *grid, const abut_result *result,
                           abut_tracker *tracker) {
  const abut_view *view = &grid->cell_list.view;
  abut_id_args *current = &tracker->verlet.current;
  if (!abut_ok(call)) return;
  if (!tracker->step.reserved) grow(call, tracker, 0, view->particles.count);
  current->particles = view->particles;
  current->params = view->params;
  current->error_flag = &result->list.state->status.pending;
  if (view->particles.ids)
    abut_check_ids(call, tracker, current, abut_exactly(view->particles.count));
}

static abut_flag_args flags_of(const abut_tracker *tracker, const uint8_t *now, uint8_t *before) {
  const abut_track_args *events = &tracker->args;
  return (abut_flag_args){.verlet = tracker->verlet,
                          .now = now,
                          .before = before,
                          .sizes = events->sizes,
                          .offsets = events->offsets,
                          .groups = events->groups,
                          .begun = events->begun,
                          .begun_ids = events->begun_ids,
                          .ended = events->ended,
                          .ended_ids = events->ended_ids};
}

static void select_changes(abut_call *call, const abut_tracker *tracker,
                           const abut_flag_args *args) {
  ABUT_FOR_EACH(call, abut_count_changes, args, abut_exactly(args->groups));
  abut_scan_groups(call, tracker);
  ABUT_FOR_EACH(call, abut_write_changes, args, abut_exactly(args->groups));
}

static void enqueue_move(abut_call *call, abut_tracker *tracker) {
  const abut_verlet_args *args = &tracker->verlet;
  const int64_t slots = tracker->allocated_slots;
  abut_move_end_args end = {.verlet = *args};
  abut_begin_stage(call, ABUT_STAGE_CARRY);
  ABUT_ONCE(call, abut_begin_move, args);
  ABUT_FOR_EACH(call, abut_renumber, args,
                abut_up_to(tracker->allocated_indices, &args->state->max_indices));
  abut_prepare_commit(call, tracker);
  ABUT_RUN(call, zero, args->heads, 4 * ((int64_t)args->head_mask + 1));
  ABUT_FOR_EACH(call, abut_set_row_aside, args, abut_up_to(slots, &args->state->old_slots));
  ABUT_FOR_EACH(call, abut_look_up_row, args, abut_up_to(slots, &args->state->slots));
  if (tracker->has_events && abut_ok(call)) {
    const abut_flag_args lost = flags_of(tracker, NULL, args->lost);
    select_changes(call, tracker, &lost);
    end.lost_count = lost.offsets + lost.groups;
  }
  ABUT_ONCE(call, abut_finalize_move, &end);
}

void abut_move_history(abut_call *call, const abut_result *result, abut_tracker *tracker) {
  if (!abut_ok(call)) return;
  if (!tracker->step.reserved)
    grow(call, tracker, result->host_state.summary.count, tracker->verlet.current.particles.count);
  tracker->verlet.list = result->list;
  enqueue_move(call, tracker);
  if (!abut_is_asynchronous(call)) abut_download_state(call, &tracker->step);
}

static void enqueue_track(abut_call *call, const abut_tracker *tracker) {
  const abut_verlet_args *verlet = &tracker->verlet;
  const abut_flag_args args =
      flags_of(tracker, tracker->args.touching ? verlet->list.touching : verlet->reported,
               verlet->was_contact);
  abut_begin_stage(call, ABUT_STAGE_TRACK);
  select_changes(call, tracker, &args);
  ABUT_ONCE(call, abut_finalize_changes, &args);
}

void abut_run_verlet_track(abut_call *call, const abut_result *result, abut_tracker *tracker) {
  /* An update that ran out of memory may have left some arrays unallocated. */
  if (!tracker->step.reserved) grow(call, tracker, 0, 0);
  if (!abut_ok(call)) return;
  tracker->verlet.list = result->list;
  tracker->step.stream = call->stream;
  enqueue_track(call, tracker);
  abut_finish_step(call, &tracker->step);
}

void abut_reserve_verlet(abut_call *call, int64_t particles, int64_t capacity,
                         abut_tracker *tracker) {
  abut_verlet_args *args = &tracker->verlet;
  const abut_tracker_state *state = &tracker->host_state;
  abut_download_state(call, &tracker->step);
  if (!abut_ok(call)) return;
  prepare(call, tracker, ABUT_MAX(capacity, state->previous_count + state->lost_count),
          ABUT_MAX(particles, state->previous_indices), particles);
  tracker->step.reserved = args->sticky = abut_ok(call);
  tracker->step.reserved_particles = particles;
  tracker->args.capacity = capacity;
  ABUT_DRY_RUN(call, abut_check_ids(call, tracker, &args->current, abut_exactly(0)));
  ABUT_DRY_RUN(call, enqueue_move(call, tracker));
  if (tracker->has_events) ABUT_DRY_RUN(call, enqueue_track(call, tracker));
  ABUT_DRY_RUN(call, abut_clear_step(call, &tracker->step));
  tracker->host_state.status.first_error = 0;
  abut_drop_events(call, tracker, 0);
}

void abut_run_verlet_restore(abut_call *call, abut_tracker *tracker, const int64_t *ids,
                             int64_t count) {
  abut_tracker_state *state = &tracker->host_state;
  const bool reserved = tracker->step.reserved;
  abut_begin_restore(call, tracker, count);
  if (!abut_ok(call)) return;
  keep(call, tracker, ABUT_TRACKER_TABLE, abut_table_entries(count), 4);
  prepare(call, tracker, ABUT_MAX(count, tracker->allocated_slots),
          ABUT_MAX(2 * count, tracker->allocated_indices),
          reserved ? tracker->step.reserved_particles : 0);
  tracker->step.reserved = tracker->verlet.sticky = reserved && abut_ok(call);
  if (abut_restore_keys(call, tracker, ids, count)) {
    state->previous_indices = 2 * count;
    state->lost_count = 0;
  }
  abut_drop_events(call, tracker, 0);
  ABUT_FOR_EACH(call, abut_import_key, &tracker->verlet, abut_exactly(count));
  abut_synchronise(call);
}

void abut_save_verlet_keys(abut_call *call, const abut_tracker *tracker, int64_t *ids) {
  const int64_t count = tracker->host_state.previous_count;
  abut_buffer keys = {0};
  const abut_export_args args = {tracker->verlet, abut_array(call, &keys, count, 16)};
  ABUT_FOR_EACH(call, abut_export_key, &args, abut_exactly(count));
  abut_copy_now(call, ids, args.keys, 16 * count);
  abut_release(call->context, &keys);
}
