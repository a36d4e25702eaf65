#include "core/walls/wall_tracker.h"

#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include "core/walls/wall_match_kernels.h"
#include "core/walls/walls.h"
#include <abut/detail/compiler.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

/* Allocates all that a step needs, and enqueues nothing. The remembered contacts and their history
 * survive a failure. */
static abut_wall_track_args prepare(abut_call *call, abut_tracker *tracker, int64_t slots) {
  abut_buffer *buffers = tracker->buffers;
  abut_wall_track_args args = {.format = tracker->verlet.format};
  if (slots > ABUT_MAX_TRACKED / 2)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT,
                   "%" PRId64 " wall contacts are beyond a tracker's limit of 2e9", slots);
  for (int k = 0; k < 2; ++k)
    args.saved[k] =
        abut_grow_keeping(call, &buffers[ABUT_TRACKER_PAIRS + k], slots, sizeof *args.saved[k]);
  if (args.format.bytes) {
    args.rows = abut_grow_keeping(call, &buffers[ABUT_TRACKER_ROWS], slots, args.format.bytes);
    args.old_rows = abut_array(call, &buffers[ABUT_TRACKER_SAVED_ROWS], slots, args.format.bytes);
    tracker->verlet.rows = buffers[ABUT_TRACKER_ROWS].data;
  }
  args.links = abut_array(call, &buffers[ABUT_TRACKER_LINKS], slots, 2 * sizeof *args.links);
  abut_prepare_track(call, tracker, slots, 0);
  args.heads = buffers[ABUT_TRACKER_TABLE].data;
  args.head_mask = (uint64_t)abut_table_entries(slots) - 1;
  args.track = tracker->args;
  return args;
}

static void enqueue(abut_call *call, abut_tracker *tracker, const abut_wall_track_args *args) {
  const abut_tracker_state *state = args->track.state;
  const int64_t slots = tracker->allocated_slots;
  abut_begin_stage(call, ABUT_STAGE_TRACK);
  ABUT_RUN(call, zero, args->heads, 4 * (int64_t)(args->head_mask + 1));
  ABUT_ONCE(call, abut_begin_wall_track, args);
  ABUT_FOR_EACH(call, abut_enter_wall_slot, args, abut_up_to(slots, &state->max_slots));
  ABUT_FOR_EACH(call, abut_match_wall_contacts, args, abut_up_to(slots, &state->slots));
  abut_prepare_commit(call, tracker);
  abut_enqueue_events(call, tracker);
  if (args->ids || call->dry_run) ABUT_ONCE(call, abut_share_wall_failure, args);
  /* The summary's count is 0 after a failure, so the rows then stay as they are. */
  const abut_carry_args carry = {.state = state,
                                 .previous = args->track.previous,
                                 .sign = args->track.sign,
                                 .previous_rows = args->old_rows,
                                 .rows = args->rows,
                                 .format = args->format,
                                 .base = args->track.base};
  if (args->rows)
    ABUT_FOR_EACH(call, abut_carry_row, &carry, abut_up_to(slots, &state->summary.count));
}

abut_wall_track_args abut_prepare_wall_track(abut_call *call, const abut_wall_search *search) {
  const abut_result *result = search->result;
  abut_tracker *tracker = search->tracker;
  int64_t slots = tracker->allocated_slots;
  if (!tracker->step.reserved)
    tracker->args.capacity = slots =
        ABUT_MAX(result->host_state.summary.count, tracker->host_state.previous_count);
  tracker->args.list = result->list;
  abut_wall_track_args args = prepare(call, tracker, slots);
  if (call->status == ABUT_ERROR_MEMORY)
    abut_drop_events(call, tracker, abut_error_flag(ABUT_CAUSE_MEMORY, -1));
  args.ids = result->wall_ids;
  args.merging_cosine = search->walls->set.merging_cosine;
  return args;
}

void abut_track_walls(abut_call *call, const abut_wall_search *search) {
  const abut_wall_track_args args = abut_prepare_wall_track(call, search);
  if (!abut_ok(call)) return;
  search->tracker->step.stream = call->stream;
  enqueue(call, search->tracker, &args);
}

void abut_reserve_wall_tracker(abut_call *call, int64_t particles, int64_t capacity,
                               abut_tracker *tracker) {
  abut_download_state(call, &tracker->step);
  if (!abut_ok(call)) return;
  const abut_wall_track_args args =
      prepare(call, tracker, ABUT_MAX(capacity, tracker->host_state.previous_count));
  if (call->status == ABUT_ERROR_LIMIT) return;
  ABUT_DRY_RUN(call, enqueue(call, tracker, &args));
  abut_end_reserve(call, particles, capacity, tracker);
}

const abut_saved_wall_contact *abut_remembered_contacts(const abut_tracker *tracker) {
  return tracker->buffers[ABUT_TRACKER_PAIRS + tracker->host_state.buffer_index].data;
}

/* The contacts are checked among the current ones, which become the remembered ones only if they
 * pass. */
void abut_restore_wall_contacts(abut_call *call, abut_tracker *tracker,
                                const abut_saved_wall_contact *contacts, int64_t count) {
  abut_tracker_state *state = &tracker->host_state;
  abut_begin_restore(call, tracker, count);
  const abut_wall_track_args args = prepare(
      call, tracker,
      tracker->step.reserved ? tracker->allocated_slots : ABUT_MAX(count, state->previous_count));
  if (!abut_ok(call) && call->status != ABUT_ERROR_MEMORY) return;
  abut_copy_now(call, args.saved[!state->buffer_index], contacts,
                count * (int64_t)sizeof *contacts);
  ABUT_FOR_EACH(call, abut_check_restored_contact, &args, abut_exactly(count));
  if (abut_accept_restored(call, tracker, count) && args.rows)
    ABUT_RUN(call, zero, args.rows, count * args.format.bytes);
  abut_drop_events(call, tracker, 0);
}
