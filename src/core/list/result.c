#include "core/list/result.h"

#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/graph.h"
#include "core/runtime/step_status.h"
#include <abut/abut.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* These say what an output array has one element for; see ABUT_PAIR_OUTPUTS. */
typedef enum array_length {
  PER_ENTRY,
  PER_ROW,
  PER_ROW_PLUS_ONE,
  PER_INVOLVED,
  PER_SYSTEM_PLUS_ONE
} array_length;

typedef struct output {
  const char *name;
  array_length length;
  int32_t alignment, width;             /* in bytes */
  uint32_t field;                       /* the ABUT_FIELD_* bit that asks for it, or 0 */
  size_t in_list, in_pairs, in_buffers; /* the offsets of its pointer in those three structs */
} output;

#define OUTPUT(CONSTANT, member, type, numbers, length, field)                                     \
  {"buffers." #member,                                                                             \
   length,                                                                                         \
   sizeof(type),                                                                                   \
   (numbers) * sizeof(type),                                                                       \
   field,                                                                                          \
   offsetof(abut_list, member),                                                                    \
   offsetof(abut_pairs, member),                                                                   \
   offsetof(abut_buffers, member)},
static const output outputs[ABUT_PAIR_OUTPUT_COUNT] = {ABUT_PAIR_OUTPUTS(OUTPUT)};
#undef OUTPUT

uint32_t abut_all_fields(void) {
  uint32_t fields = 0;
  for (int k = 0; k < ABUT_PAIR_OUTPUT_COUNT; ++k) fields |= outputs[k].field;
  return fields;
}

static void *pointer_at(const void *base, size_t offset) {
  void *pointer;
  memcpy(&pointer, (const char *)base + offset, sizeof pointer);
  return pointer;
}

static int64_t max_elements(const output *array, int64_t rows, int64_t systems, int64_t capacity) {
  if (array->length == PER_SYSTEM_PLUS_ONE) return systems + 1;
  return array->length == PER_ENTRY ? capacity : rows + (array->length == PER_ROW_PLUS_ONE);
}

static bool is_asked_for(const abut_result *result, int index) {
  const int32_t layout = result->options.layout;
  const bool of_walls = abut_lists_walls(&result->options);
  if (index >= ABUT_OUTPUT_WALL && index <= ABUT_OUTPUT_NORMAL) return of_walls;
  if (index == ABUT_OUTPUT_I) return layout == ABUT_LAYOUT_PAIRS || of_walls;
  if (index == ABUT_OUTPUT_J) return layout != ABUT_LAYOUT_COUNTS && !of_walls;
  if (index == ABUT_OUTPUT_SYSTEM_OFFSETS) return layout <= ABUT_LAYOUT_CSR;
  if (index == ABUT_OUTPUT_OFFSETS) return layout == ABUT_LAYOUT_CSR;
  if (index == ABUT_OUTPUT_LENGTHS) return layout == ABUT_LAYOUT_PADDED;
  return result->options.fields & outputs[index].field;
}

static bool is_needed(const abut_result *result, abut_list_needs needs, int index) {
  if (index == ABUT_OUTPUT_SYSTEM_OFFSETS) return needs.system_offsets;
  if (index == ABUT_OUTPUT_I && needs.row_indices) return true;
  if (index == ABUT_OUTPUT_LENGTHS && needs.row_offsets) return true;
  return index == ABUT_OUTPUT_OFFSETS ? needs.row_offsets : is_asked_for(result, index);
}

void abut_allocate_list(abut_call *call, abut_result *result, abut_list_needs needs,
                        abut_list *list) {
  abut_buffer *buffers = result->buffers;
  for (int k = 0; k < ABUT_PAIR_OUTPUT_COUNT; ++k) {
    const output *array = &outputs[k];
    void *data =
        abut_array_if(call, is_needed(result, needs, k), &buffers[k],
                      max_elements(array, list->rows, list->systems, list->capacity), array->width);
    memcpy((char *)list + array->in_list, &data, sizeof data);
  }
  list->images = abut_array_if(call, needs.images, &buffers[ABUT_RESULT_IMAGES], list->capacity, 8);
}

static void release_graph(const abut_context *context, abut_update_graph *graph) {
  if (graph->executable) context->graphs->destroy(graph->executable);
  if (graph->stream) context->backend->device->destroy_stream(graph->stream);
  if (graph->rebuild_stream) context->backend->device->destroy_stream(graph->rebuild_stream);
  *graph = (abut_update_graph){0};
}

void abut_result_empty(abut_result *result) {
  abut_step_handle *step = &result->step;
  release_graph(step->context, &result->graph);
  abut_store_release(step->context, &result->store);
  abut_release_all(step->context, result->buffers, ABUT_RESULT_BUFFERS);
  abut_release(step->context, &step->fetched);
  result->list = (abut_list){.state = step->state.data, .base = step->context->base};
  result->grid = NULL;
  result->updated_tracker = NULL;
  result->geometry_view = (abut_geometry_view){0};
  step->reserved = result->reserved_for_updates = result->is_updated =
      result->reserved_for_refresh = false;
}

static void set_state(const abut_call *call, abut_result *result, abut_result_state state) {
  result->host_state = state;
  ABUT_PUBLISH_STATUS(&result->host_state);
  abut_upload_state(call, &result->step);
}

void abut_result_reset_state(const abut_call *call, abut_result *result) {
  set_state(call, result, (abut_result_state){0});
}

void abut_result_fail_for_memory(const abut_call *call, abut_result *result) {
  const uint64_t error_flag = abut_error_flag(ABUT_CAUSE_MEMORY, -1);
  abut_result_empty(result);
  set_state(call, result,
            (abut_result_state){.status.error = error_flag,
                                .search_error = error_flag,
                                .summary.rebuilds = result->host_state.summary.rebuilds});
}

void abut_check_buffers(abut_call *call, const abut_result *result, const abut_buffers *buffers) {
  for (int k = 0; k < ABUT_PAIR_OUTPUT_COUNT; ++k)
    if (is_asked_for(result, k))
      abut_require_addressable(call, pointer_at(buffers, outputs[k].in_buffers),
                               outputs[k].alignment, outputs[k].name);
}

void abut_use_callers_buffers(abut_result *result, const abut_buffers *buffers, int64_t rows,
                              int64_t systems) {
  for (int k = 0; k < ABUT_PAIR_OUTPUT_COUNT; ++k) {
    const output *array = &outputs[k];
    void *data = pointer_at(buffers, array->in_buffers);
    assert(!result->buffers[k].data);
    if (data && is_asked_for(result, k))
      result->buffers[k] = (abut_buffer){
          .data = data,
          .bytes = max_elements(array, rows, systems, buffers->capacity) * array->width};
  }
}

abut_copy_list abut_result_outputs(const abut_result *result) {
  const abut_list *list = &result->list;
  const abut_summary *summary = &list->state->summary;
  const int64_t slots = (int64_t)list->owned_rows * list->padding.width;
  abut_copy_list copies = abut_list_state(&result->step);
  for (int k = 0; k < ABUT_PAIR_OUTPUT_COUNT; ++k) {
    const output *array = &outputs[k];
    const void *data = pointer_at(list, array->in_list);
    if (!data || !is_asked_for(result, k)) continue;
    const int64_t *actual = array->length == PER_ENTRY && !slots ? &summary->count
                            : array->length == PER_INVOLVED      ? &summary->involved_count
                                                                 : NULL;
    copies.items[copies.count++] = (abut_copy_item){
        .from = data,
        .count = abut_up_to(max_elements(array, list->owned_rows, list->systems,
                                         list->padding.width ? slots : list->capacity),
                            actual),
        .width = array->width,
        .field = (int32_t)array->in_pairs};
  }
  return copies;
}
