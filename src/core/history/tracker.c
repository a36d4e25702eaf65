#include "core/history/tracker.h"

#include "core/history/carry_kernels.h"
#include "core/history/event_kernels.h"
#include "core/history/match_kernels.h"
#include "core/history/pair_table.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/scan.h"
#include "core/runtime/step_status.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void abut_drop_events(const abut_call *call, abut_tracker *tracker, uint64_t error_flag) {
  const abut_tracker_state old = tracker->host_state;
  tracker->host_state = (abut_tracker_state){.status = {.error = error_flag,
                                                        .first_error = old.status.first_error,
                                                        .first_needed = old.status.first_needed},
                                             .previous_count = old.previous_count,
                                             .buffer_index = old.buffer_index,
                                             .rows_to_carry = error_flag ? old.previous_count : 0,
                                             .previous_indices = old.previous_indices,
                                             .lost_count = old.lost_count};
  if (tracker->serves_updates) tracker->host_state.summary.count = old.previous_count;
  tracker->refused = false;
  tracker->updated_result = NULL;
  tracker->collective_step = 0;
  tracker->generation = (uint64_t)abut_nanoseconds();
  ABUT_PUBLISH_STATUS(&tracker->host_state);
  abut_upload_state(call, &tracker->step);
}

int64_t abut_table_entries(int64_t keys) {
  return (int64_t)abut_power_of_two(2 * (uint64_t)keys + 16);
}

/* Returns a table for `keys` keys, with about one line for each of `particles`
 * ids. A line has from 1 to 1024 entries. */
static abut_pair_table table_for(const abut_tracker *tracker, int64_t keys, int64_t particles) {
  const uint64_t entries = (uint64_t)abut_table_entries(keys);
  const uint64_t line = entries / abut_power_of_two((uint64_t)particles);
  return (abut_pair_table){.entries = tracker->buffers[ABUT_TRACKER_TABLE].data,
                           .mask = entries - 1,
                           .slot_mask = (uint32_t)(abut_power_of_two((uint64_t)keys + 1) - 1),
                           .line = (uint32_t)ABUT_MIN(ABUT_MAX(line, 1U), 1024U)};
}

static void clear_table(abut_call *call, abut_tracker *tracker, int64_t keys, int64_t particles) {
  if (!abut_ok(call)) return;
  const abut_pair_table table = tracker->args.table = table_for(tracker, keys, particles);
  const int64_t bytes = 4 * (int64_t)(table.mask + 1);
  assert(bytes <= tracker->buffers[ABUT_TRACKER_TABLE].bytes);
  ABUT_RUN(call, zero, table.entries, bytes);
}

void abut_prepare_selection(abut_call *call, abut_tracker *tracker, int64_t slots) {
  abut_track_args *args = &tracker->args;
  abut_buffer *buffers = tracker->buffers;
  args->groups = abut_divide_up(slots, ABUT_EVENT_GROUP);
  args->sizes = abut_array(call, &buffers[ABUT_TRACKER_SIZES], 2 * args->groups, 4);
  args->offsets = abut_array(call, &buffers[ABUT_TRACKER_OFFSETS], 2 * args->groups + 1, 8);
  if (abut_ok(call))
    abut_array(call, &buffers[ABUT_TRACKER_SCAN_SCRATCH],
               abut_backend_of(call)->scan_scratch(call, 2 * args->groups), 1);
}

void abut_prepare_track(abut_call *call, abut_tracker *tracker, int64_t slots, int64_t particles) {
  abut_track_args *args = &tracker->args;
  abut_buffer *buffers = tracker->buffers;
  if (slots > ABUT_MAX_TRACKED)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT,
                   "%" PRId64 " contacts are beyond a tracker's limit of 4e9", slots);
  if (!abut_ok(call)) return;
  for (int k = 0; k < 2; ++k) {
    abut_grow_keeping(call, &buffers[ABUT_TRACKER_KEYS + k], slots, 16);
    args->keys[k] = buffers[ABUT_TRACKER_KEYS + k].data;
  }
  abut_array(call, &buffers[ABUT_TRACKER_TABLE], abut_table_entries(ABUT_MAX(slots, particles)), 4);
#define ALLOCATE(CONSTANT, member, type, numbers, ...)                                             \
  args->member =                                                                                   \
      abut_array(call, &buffers[ABUT_OUTPUT_##CONSTANT], slots, (numbers) * sizeof(type));
  ABUT_EVENT_OUTPUTS(ALLOCATE)
#undef ALLOCATE
  args->unmatched_new = abut_array(call, &buffers[ABUT_TRACKER_UNMATCHED_NEW], slots, 1);
  args->unmatched_old = abut_array(call, &buffers[ABUT_TRACKER_UNMATCHED_OLD], slots, 1);
  abut_prepare_selection(call, tracker, slots);
  if (abut_ok(call)) tracker->allocated_slots = slots;
}

/* Each id is a key alone and needs a line of only one entry, which the table gets by being told of
 * twice as many particles. */
void abut_check_ids(abut_call *call, abut_tracker *tracker, abut_id_args *args,
                    abut_device_count count) {
  clear_table(call, tracker, count.capacity, 2 * count.capacity + 16);
  args->table = tracker->args.table;
  ABUT_FOR_EACH(call, abut_check_id, args, count);
}

/* Matches the current contacts with the previous ones. Those that kept their slot or their order
 * are matched first, and only the rest go through the table. */
static void match_contacts(abut_call *call, abut_tracker *tracker) {
  const abut_track_args *args = &tracker->args;
  const int64_t slots = tracker->allocated_slots;
  ABUT_FOR_EACH(call, abut_store_key_and_match, args, abut_up_to(slots, &args->state->max_slots));
  if (abut_backend_of(call)->match_sequentially) ABUT_RUN(call, match_sequentially, args);
  clear_table(call, tracker, slots, args->particles.count);
  ABUT_FOR_EACH(call, abut_insert_contact, args, abut_up_to(slots, &args->state->slots));
  ABUT_FOR_EACH(call, abut_match_contact, args, abut_up_to(slots, &args->state->old_slots));
}

void abut_scan_groups(abut_call *call, const abut_tracker *tracker) {
  const abut_track_args *args = &tracker->args;
  const abut_scan_args scan = {.sizes = args->sizes,
                               .offsets = args->offsets,
                               .count = 2 * args->groups,
                               .scratch = tracker->buffers[ABUT_TRACKER_SCAN_SCRATCH].data};
  ABUT_RUN(call, scan, &scan);
}

void abut_prepare_commit(abut_call *call, abut_tracker *tracker) {
  const abut_work work = tracker->before_commit;
  tracker->collective_step = 0;
  if (work.enqueue && abut_ok(call)) work.enqueue(call, work.data);
}

void abut_enqueue_events(abut_call *call, const abut_tracker *tracker) {
  const abut_track_args *args = &tracker->args;
  ABUT_FOR_EACH(call, abut_count_events, args, abut_exactly(2 * args->groups));
  abut_scan_groups(call, tracker);
  ABUT_FOR_EACH(call, abut_write_events, args, abut_exactly(2 * args->groups));
  ABUT_ONCE(call, abut_finalize_track, args);
}

static void enqueue(abut_call *call, abut_tracker *tracker, bool has_ids) {
  const abut_track_args *args = &tracker->args;
  abut_id_args ids = {.particles = args->particles,
                      .params = args->params,
                      .error_flag = &args->state->status.pending};
  abut_begin_stage(call, ABUT_STAGE_TRACK);
  ABUT_ONCE(call, abut_begin_track, args);
  if (has_ids)
    abut_check_ids(call, tracker, &ids, abut_up_to(args->particles.count, &args->state->particles));
  match_contacts(call, tracker);
  abut_prepare_commit(call, tracker);
  abut_enqueue_events(call, tracker);
}

/* A growing tracker needs a slot for each entry of the current list and of the previous one. */
static int64_t slots_needed(abut_call *call, const abut_result *result,
                            const abut_tracker *tracker) {
  abut_summary summary = result->host_state.summary;
  if (result->step.reserved)
    abut_copy_now(call, &summary, &result->list.state->summary, sizeof summary);
  return ABUT_MAX(summary.count, tracker->host_state.previous_count);
}

void abut_run_track(abut_call *call, const abut_grid *grid, const abut_result *result,
                    abut_tracker *tracker) {
  abut_track_args *args = &tracker->args;
  int64_t slots = tracker->allocated_slots;
  if (!tracker->step.reserved) args->capacity = slots = slots_needed(call, result, tracker);
  abut_prepare_track(call, tracker, slots, grid->cell_list.view.particles.count);
  if (call->status == ABUT_ERROR_MEMORY)
    abut_drop_events(call, tracker, abut_error_flag(ABUT_CAUSE_MEMORY, -1));
  if (!abut_ok(call)) return;

  tracker->refused = false;
  tracker->step.stream = call->stream;
  tracker->threads = grid->options.threads;
  args->list = result->list;
  args->particles = grid->cell_list.view.particles;
  args->bound = abut_bound_of(&result->rule);
  args->params = grid->cell_list.view.params;
  enqueue(call, tracker, args->particles.ids);
  abut_finish_step(call, &tracker->step);
}

void abut_run_carry(abut_call *call, const abut_tracker *tracker, const abut_history *history) {
  const uintptr_t addresses = (uintptr_t)history->previous | (uintptr_t)history->current;
  const abut_carry_args args = {.state = tracker->args.state,
                                .previous = tracker->args.previous,
                                .sign = tracker->args.sign,
                                .previous_rows = history->previous,
                                .rows = history->current,
                                .format = abut_row_format_of(history, addresses),
                                .base = tracker->args.base};
  abut_begin_stage(call, ABUT_STAGE_CARRY);
  ABUT_FOR_EACH(call, abut_carry_row, &args,
                abut_up_to(tracker->allocated_slots, &args.state->rows_to_carry));
}

void abut_end_reserve(abut_call *call, int64_t particles, int64_t capacity, abut_tracker *tracker) {
  tracker->step.reserved = tracker->args.sticky = abut_ok(call);
  tracker->step.reserved_particles = particles;
  tracker->args.capacity = capacity;
  ABUT_DRY_RUN(call, abut_clear_step(call, &tracker->step));
  tracker->host_state.status.first_error = 0;
  abut_drop_events(call, tracker, 0);
}

void abut_reserve_track(abut_call *call, int64_t particles, int64_t capacity,
                        abut_tracker *tracker) {
  abut_track_args *args = &tracker->args;
  abut_download_state(call, &tracker->step);
  if (!abut_ok(call)) return;
  abut_prepare_track(call, tracker, ABUT_MAX(capacity, tracker->host_state.previous_count),
                     particles);
  if (call->status == ABUT_ERROR_LIMIT) return;
  args->particles = (abut_particle_data){.count = (int32_t)particles};
  ABUT_DRY_RUN(call, enqueue(call, tracker, true));
  ABUT_DRY_RUN(call, abut_run_carry(call, tracker, &(abut_history){0}));
  abut_end_reserve(call, particles, capacity, tracker);
}

int64_t abut_begin_save(abut_call *call, abut_tracker *tracker, int64_t capacity) {
  abut_download_state(call, &tracker->step);
  const int64_t count = tracker->host_state.previous_count;
  if (abut_ok(call) && count > capacity)
    call->status =
        abut_report_error(abut_error_flag(ABUT_CAUSE_CAPACITY, -1), count, 0, call->error);
  return count;
}

void abut_begin_restore(abut_call *call, abut_tracker *tracker, int64_t count) {
  abut_download_state(call, &tracker->step);
  if (abut_ok(call) && tracker->step.reserved && count > tracker->args.capacity)
    call->status =
        abut_report_error(abut_error_flag(ABUT_CAUSE_CAPACITY, -1), count, 0, call->error);
}

bool abut_accept_restored(abut_call *call, abut_tracker *tracker, int64_t count) {
  abut_tracker_state *state = &tracker->host_state;
  abut_download_state(call, &tracker->step);
  if (abut_ok(call))
    call->status = abut_report_error(state->status.pending, 0, tracker->args.base, call->error);
  if (!abut_ok(call)) return false;
  state->buffer_index ^= 1;
  state->previous_count = count;
  return true;
}

/* The restored keys are checked in the array of current keys, which becomes that of the previous
 * ones only if they pass. */
bool abut_restore_keys(abut_call *call, abut_tracker *tracker, const int64_t *ids, int64_t count) {
  const abut_track_args *args = &tracker->args;
  const abut_tracker_state *state = &tracker->host_state;
  assert(!state->status.pending);
  clear_table(call, tracker, count, 2 * count + 16);
  abut_copy_now(call, args->keys[!state->buffer_index], ids, 16 * count);
  ABUT_FOR_EACH(call, abut_check_restored_key, args, abut_exactly(count));
  return abut_accept_restored(call, tracker, count);
}

void abut_run_restore(abut_call *call, abut_tracker *tracker, const int64_t *ids, int64_t count) {
  abut_begin_restore(call, tracker, count);
  if (!tracker->step.reserved)
    abut_prepare_track(call, tracker, ABUT_MAX(count, tracker->host_state.previous_count), 0);
  if (!abut_ok(call) && call->status != ABUT_ERROR_MEMORY) return;
  abut_restore_keys(call, tracker, ids, count);
  abut_drop_events(call, tracker, 0);
}

abut_copy_list abut_tracker_outputs(const abut_tracker *tracker, bool for_readback) {
  const abut_track_args *args = &tracker->args;
  abut_copy_list copies = abut_list_state(&tracker->step);
#define LIST(CONSTANT, member, type, numbers, counter, read_back)                                  \
  if (args->member && ((read_back) || !for_readback))                                              \
    copies.items[copies.count++] = (abut_copy_item){                                               \
        .from = args->member,                                                                      \
        .count = abut_up_to(tracker->allocated_slots, &args->state->summary.counter),              \
        .width = (numbers) * sizeof(type),                                                         \
        .field = offsetof(abut_events, member)};
  ABUT_EVENT_OUTPUTS(LIST)
#undef LIST
  return copies;
}
