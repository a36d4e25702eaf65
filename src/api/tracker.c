/* The exported functions of a tracker: track, carry, reserve, save, restore, and access to
 * events. */
#include "core/history/tracker.h"
#include "api/context.h"
#include "api/readback.h"
#include "api/validate.h"
#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/history/carry_kernels.h"
#include "core/history/track_args.h"
#include "core/history/verlet_tracker.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/error.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/step_status.h"
#include "core/walls/wall_tracker.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Checks the members that describe a history row. The messages name them as members of `given`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): parentheses would appear in the messages. */
#define CHECK_ROW(given, error)                                                                    \
  do {                                                                                             \
    ABUT_CHECK_RANGE(given->row_bytes, INT32_MAX, error);                                          \
    ABUT_CHECK_RANGE(given->type, ABUT_FLOAT32, error);                                            \
    ABUT_CHECK_RANGE(given->signed_count,                                                          \
                     given->row_bytes / (given->type == ABUT_FLOAT32 ? 4 : 8), error);             \
  } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

static abut_status check_row(const abut_history *history, abut_error *error) {
  CHECK_ROW(history, error);
  return ABUT_OK;
}

/* Checks the options, and describes their history row in `row`. */
static abut_status check_options(const abut_tracker_options *options, abut_history *row,
                                 abut_error *error) {
  const uint32_t events = ABUT_TRACK_TOUCHING | ABUT_TRACK_REPORTED;
  ABUT_CHECK_RANGE(options->flags, events | ABUT_TRACK_UPDATES | ABUT_TRACK_WALLS, error);
  ABUT_CHECK_RANGE(options->unused, 0, error);
  CHECK_ROW(options, error);
  *row = (abut_history){.row_bytes = options->row_bytes,
                        .signed_count = options->signed_count,
                        .type = options->type};
  if ((options->flags & events) == events)
    return ABUT_REFUSE(error, "give ABUT_TRACK_TOUCHING or ABUT_TRACK_REPORTED, but not both");
  if (options->flags & ABUT_TRACK_WALLS &&
      options->flags & (ABUT_TRACK_UPDATES | ABUT_TRACK_REPORTED))
    return ABUT_REFUSE(error, "ABUT_TRACK_WALLS combines only with ABUT_TRACK_TOUCHING");
  if (!(options->flags & (ABUT_TRACK_UPDATES | ABUT_TRACK_WALLS)) &&
      (options->flags & ABUT_TRACK_REPORTED || options->row_bytes))
    return ABUT_REFUSE(error, "ABUT_TRACK_REPORTED and options->row_bytes need ABUT_TRACK_UPDATES");
  return ABUT_OK;
}

abut_status abut_tracker_create(abut_grid *grid, const abut_tracker_options *options,
                                abut_tracker **tracker, abut_error *error) {
  abut_tracker_options taken;
  abut_history row;
  ABUT_REQUIRE(tracker, error);
  *tracker = NULL;
  ABUT_REQUIRE(grid, error);
  ABUT_TRY(ABUT_TAKE(&taken, options, error));
  ABUT_TRY(check_options(&taken, &row, error));

  abut_call call = abut_blocking_call(grid->context, grid->options.stream, error);
  abut_tracker *created = ABUT_NEW_STEP_HANDLE(&call, grid->context, abut_tracker);
  if (created) {
    created->threads = grid->options.threads;
    created->args.touching = taken.flags & ABUT_TRACK_TOUCHING;
    created->args.base = grid->context->base;
    ABUT_PUBLISH_STATUS(&created->host_state);
    ABUT_CREATE_STATE(&call, &created->step, abut_tracker_state, &created->host_state);
    created->args.state = created->verlet.state = created->step.state.data;
    created->serves_updates = taken.flags & ABUT_TRACK_UPDATES;
    created->serves_walls = taken.flags & ABUT_TRACK_WALLS;
    created->has_events = taken.flags != ABUT_TRACK_UPDATES;
    created->verlet.format = abut_row_format_of(&row, 0);
  }
  if (abut_call_end(&call) == ABUT_OK)
    *tracker = created;
  else
    abut_tracker_destroy(created);
  return call.status;
}

void abut_tracker_destroy(abut_tracker *tracker) {
  if (!tracker) return;
  abut_call call = abut_call_begin(tracker->step.context, NULL);
  abut_release_all(tracker->step.context, tracker->buffers, ABUT_TRACKER_BUFFERS);
  abut_release_state(&tracker->step);
  abut_call_end(&call);
  abut_context_release(tracker->step.context, tracker->step.self);
}

/* A Verlet tracker has moved its history already, and only makes events. */
static abut_status track_updated(abut_grid *grid, const abut_result *result, abut_tracker *tracker,
                                 abut_error *error) {
  ABUT_REQUIRE(grid, error);
  ABUT_REQUIRE(result, error);
  ABUT_TRY(abut_check_trackable(grid, result, tracker, error));
  if (!tracker->has_events)
    return ABUT_REFUSE(error, "the tracker has no events: create it with ABUT_TRACK_REPORTED or "
                              "ABUT_TRACK_TOUCHING");
  if (result->updated_tracker != tracker || tracker->updated_result != result)
    return ABUT_REFUSE(error, "with ABUT_TRACK_UPDATES, abut_track must follow an abut_update of "
                              "the same result and tracker");
  abut_call call =
      abut_call_with(grid, tracker->step.context, abut_mode_for(tracker->step.reserved), error);
  abut_run_verlet_track(&call, result, tracker);
  return abut_call_end(&call);
}

abut_status abut_track(abut_grid *grid, const abut_result *result, abut_tracker *tracker,
                       abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  if (tracker->serves_walls)
    return ABUT_REFUSE(error, "with ABUT_TRACK_WALLS, abut_search_walls does the tracking");
  if (tracker->serves_updates) return track_updated(grid, result, tracker, error);
  tracker->refused = true; /* The step clears this once it is under way. */
  ABUT_TRY(abut_check_current(grid, result, error));
  ABUT_TRY(abut_check_trackable(grid, result, tracker, error));
  ABUT_TRY(abut_check_capacity(tracker->step.reserved, tracker->step.reserved_particles,
                               grid->particle_desc.count, error));
  abut_call call =
      abut_call_with(grid, tracker->step.context, abut_mode_for(tracker->step.reserved), error);
  if (abut_ok(&call)) abut_run_track(&call, grid, result, tracker);
  grid->tracked_by_index = !grid->particle_desc.ids;
  return abut_call_end(&call);
}

abut_status abut_carry(abut_tracker *tracker, const abut_history *history, abut_error *error) {
  abut_history rows;
  ABUT_REQUIRE(tracker, error);
  ABUT_REQUIRE(history, error);
  ABUT_TRY(ABUT_TAKE(&rows, history, error));
  ABUT_TRY(check_row(&rows, error));
  if (tracker->serves_updates)
    return ABUT_REFUSE(error, "with ABUT_TRACK_UPDATES, abut_update carries the history itself");
  if (tracker->serves_walls)
    return ABUT_REFUSE(error,
                       "with ABUT_TRACK_WALLS, abut_search_walls carries the history itself");
  if (tracker->refused)
    return ABUT_REFUSE(error, "the latest abut_track was refused, so there is no step to carry");
  if (tracker->collective_step)
    return ABUT_REFUSE(error, "after abut_mpi_track, only abut_mpi_carry can find all the rows");
  /* An array that has no rows may be null, but only a growing tracker can know that. */
  const abut_tracker_state *host_state = &tracker->host_state;
  if (tracker->step.reserved || host_state->rows_to_carry) ABUT_REQUIRE(history->current, error);
  if (tracker->step.reserved || (host_state->rows_to_carry && host_state->old_slots) ||
      (host_state->rows_to_carry && host_state->status.error))
    ABUT_REQUIRE(history->previous, error);
  if (rows.current && rows.current == rows.previous)
    return ABUT_REFUSE(error, "history->current and history->previous must not overlap");

  abut_call call = abut_call_begin(tracker->step.context, error);
  call.threads = tracker->threads;
  abut_call_on(&call, tracker->step.stream, NULL);
  abut_require_addressable(&call, rows.previous, 1, "history->previous");
  abut_require_addressable(&call, rows.current, 1, "history->current");
  abut_run_carry(&call, tracker, &rows);
  return abut_call_end(&call);
}

abut_status abut_tracker_reserve(abut_grid *grid, const abut_event_buffers *buffers,
                                 abut_tracker *tracker, abut_error *error) {
  abut_event_buffers taken;
  ABUT_REQUIRE(tracker, error);
  ABUT_TRY(abut_check_built(grid, error));
  ABUT_TRY(abut_check_compatible(grid->context, tracker->step.context, error));
  ABUT_TRY(ABUT_TAKE(&taken, buffers, error));
  ABUT_TRY(abut_check_range(taken.capacity, INT64_MAX, "buffers->capacity", error));
  abut_call call = abut_call_with(grid, tracker->step.context, ABUT_CALL_RESERVING, error);
  (tracker->serves_walls     ? abut_reserve_wall_tracker
   : tracker->serves_updates ? abut_reserve_verlet
                             : abut_reserve_track)(&call, grid->capacity, taken.capacity, tracker);
  if (abut_ok(&call)) tracker->step.stream = call.stream;
  return abut_call_end(&call);
}

/* Gives the caller the arrays that it writes, which lie in the back end's memory. */
static void describe_history(const abut_tracker *tracker, abut_events *events) {
  if (events->memory != abut_memory_of(&tracker->step, false) || !ABUT_HAS_MEMBER(events, contacts))
    return;
  events->history = tracker->verlet.rows;
  events->contacts = tracker->verlet.reported;
}

abut_status abut_tracker_view(const abut_tracker *tracker, abut_events *events, abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  ABUT_TRY(ABUT_CLEAR(events, error));
  const abut_copy_list outputs = abut_tracker_outputs(tracker, false);
  abut_describe_events(&outputs, NULL, abut_memory_of(&tracker->step, false), events);
  describe_history(tracker, events);
  return ABUT_OK;
}

static abut_status wait_for_events(abut_tracker *tracker, bool to_host, abut_events *events,
                                   abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  ABUT_TRY(ABUT_CLEAR(events, error));
  abut_copy_list outputs = abut_tracker_outputs(tracker, false);
  ABUT_TRY(abut_wait_for_outputs(&tracker->step, to_host, &outputs, error));
  abut_describe_events(&outputs, &tracker->host_state.summary,
                       abut_memory_of(&tracker->step, to_host), events);
  describe_history(tracker, events);
  return abut_report_status(&tracker->host_state.status, tracker->step.context->base, error);
}

abut_status abut_tracker_wait(abut_tracker *tracker, abut_events *events, abut_error *error) {
  return wait_for_events(tracker, false, events, error);
}

abut_status abut_tracker_fetch(abut_tracker *tracker, abut_events *events, abut_error *error) {
  return wait_for_events(tracker, true, events, error);
}

abut_status abut_tracker_clear(abut_tracker *tracker, abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  return abut_clear_first_failure(&tracker->step, error);
}

abut_status abut_tracker_save(abut_tracker *tracker, int32_t memory, int64_t *ids, int64_t capacity,
                              int64_t *count, abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  ABUT_REQUIRE(count, error);
  if (tracker->serves_walls)
    return ABUT_REFUSE(error, "a tracker of walls needs abut_tracker_save_walls");
  ABUT_TRY(abut_check_memory(tracker->step.context, memory, "memory", error));
  ABUT_CHECK_RANGE(capacity, INT64_MAX, error);
  abut_call call = abut_blocking_call(tracker->step.context, tracker->step.stream, error);
  *count = abut_begin_save(&call, tracker, ids ? capacity : INT64_MAX);
  if (memory == ABUT_MEMORY_DEVICE) abut_require_addressable(&call, ids, sizeof *ids, "ids");
  if (ids && tracker->serves_updates)
    abut_save_verlet_keys(&call, tracker, ids);
  else if (ids)
    abut_copy_now(&call, ids, tracker->args.keys[tracker->host_state.buffer_index], 16 * *count);
  return abut_call_end(&call);
}

abut_status abut_tracker_restore(abut_tracker *tracker, int32_t memory, const int64_t *ids,
                                 int64_t count, abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  ABUT_TRY(abut_check_memory(tracker->step.context, memory, "memory", error));
  if (tracker->serves_walls)
    return ABUT_REFUSE(error, "a tracker of walls needs abut_tracker_restore_walls");
  ABUT_CHECK_RANGE(count, INT64_MAX, error);
  if (count) ABUT_REQUIRE(ids, error);
  abut_call call = abut_blocking_call(tracker->step.context, tracker->step.stream, error);
  call.threads = tracker->threads;
  if (memory == ABUT_MEMORY_DEVICE) abut_require_addressable(&call, ids, sizeof *ids, "ids");
  (tracker->serves_updates ? abut_run_verlet_restore : abut_run_restore)(&call, tracker, ids,
                                                                         count);
  return abut_call_end(&call);
}
