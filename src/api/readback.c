#include "api/readback.h"

#include "api/context.h"
#include "common/sized_struct.h"
#include "core/history/track_args.h"
#include "core/list/list.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include "core/runtime/device_count.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Returns the bytes that an item takes in a packed copy. */
static int64_t packed_bytes(const abut_copy_item *item) {
  return abut_aligned(item->count.capacity * item->width);
}

void abut_allocate_packed_copy(abut_call *call, abut_buffer *buffer, abut_memory_space space,
                               abut_copy_list *copies) {
  int64_t bytes = 0;
  for (int k = 0; k < copies->count; ++k) bytes += packed_bytes(&copies->items[k]);
  char *to = abut_ensure_capacity(call, buffer, space, bytes, 1);
  for (int k = 0; to && k < copies->count; to += packed_bytes(&copies->items[k++]))
    copies->items[k].to = to;
}

/* Returns the address of an item's actual count in a copy of the state. */
static const int64_t *count_in(const void *state_copy, const abut_copy_list *list,
                               const abut_copy_item *item) {
  const ptrdiff_t offset = (const char *)item->count.actual - (const char *)list->items[0].from;
  assert(offset >= 0 && offset < list->items[0].width);
  return (const int64_t *)((const char *)state_copy + offset);
}

abut_copy_list abut_packed_copy_of(const abut_copy_list *copies) {
  const void *state_copy = copies->items[0].to;
  abut_copy_list packed = *copies;
  for (abut_copy_item *item = packed.items; item < packed.items + packed.count; ++item) {
    item->from = item->to;
    if (item->count.actual && state_copy) item->count.actual = count_in(state_copy, copies, item);
  }
  return packed;
}

void abut_use_host_counts(abut_copy_list *outputs, const abut_step_handle *step) {
  for (abut_copy_item *item = outputs->items; item < outputs->items + outputs->count; ++item)
    if (item->count.actual) item->count = abut_exactly(*count_in(step->host_state, outputs, item));
}

abut_status abut_wait_for_outputs(abut_step_handle *step, bool to_host, abut_copy_list *outputs,
                                  abut_error *error) {
  abut_call call = abut_blocking_call(step->context, step->stream, error);
  abut_download_state(&call, step);
  abut_use_host_counts(outputs, step);
  if (to_host && abut_backend_of(&call)->device) {
    abut_allocate_packed_copy(&call, &step->fetched, ABUT_SPACE_PINNED, outputs);
    abut_begin_stage(&call, ABUT_STAGE_READBACK);
    ABUT_RUN(&call, copy_arrays, outputs);
    abut_synchronise(&call);
    *outputs = abut_packed_copy_of(outputs);
  }
  return abut_call_end(&call);
}

abut_status abut_clear_first_failure(const abut_step_handle *step, abut_error *error) {
  abut_call call = abut_call_begin(step->context, error);
  abut_call_on(&call, step->stream, NULL);
  abut_clear_step(&call, step);
  return abut_call_end(&call);
}

/* Sets the pointer of each output array in an abut_pairs or an abut_events of `size` bytes. */
static void set_pointers(const abut_copy_list *outputs, void *description, int64_t size) {
  for (const abut_copy_item *item = outputs->items + 1; item < outputs->items + outputs->count;
       ++item)
    if (item->field + (int64_t)sizeof item->from <= size)
      memcpy((char *)description + item->field, &item->from, sizeof item->from);
}

void abut_describe_pairs(const abut_copy_list *outputs, const abut_summary *counts, int64_t rows,
                         int32_t memory, abut_pairs *pairs) {
  set_pointers(outputs, pairs, pairs->size);
  pairs->summary = &((const abut_result_state *)outputs->items[0].from)->summary;
  pairs->count = counts ? counts->count : -1;
  pairs->involved_count = counts ? counts->involved_count : -1;
  pairs->rebuild_due = counts ? counts->rebuild_due : -1;
  if (ABUT_HAS_MEMBER(pairs, rebuilds)) pairs->rebuilds = counts ? counts->rebuilds : -1;
  pairs->rows = rows;
  pairs->memory = memory;
}

void abut_describe_events(const abut_copy_list *outputs, const abut_event_summary *counts,
                          int32_t memory, abut_events *events) {
  set_pointers(outputs, events, events->size);
  events->summary = &((const abut_tracker_state *)outputs->items[0].from)->summary;
  events->count = counts ? counts->count : -1;
  events->begun_count = counts ? counts->begun_count : -1;
  events->ended_count = counts ? counts->ended_count : -1;
  events->memory = memory;
}
