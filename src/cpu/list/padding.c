/* Writes the filler to the slots that the rows of a padded list do not need. */
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/runtime/call.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <stdint.h>

static void pad_row_major(const abut_fill_output *list, abut_chunk rows) {
  const abut_padding padding = list->padding;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    int32_t *j = list->j + abut_padded_slot(&padding, row, 0);
    const uint32_t length = (uint32_t)list->lengths[row];
#pragma omp simd
    for (int64_t entry = length; entry < padding.width; ++entry) j[entry] = padding.filler;
  }
}

static void pad_column_major(const abut_fill_output *list, abut_chunk rows) {
  const abut_padding padding = list->padding;
  const int32_t *lengths = list->lengths;
  for (int32_t entry = 0; entry < padding.width; ++entry) {
    int32_t *j = list->j + abut_padded_slot(&padding, 0, entry);
#pragma omp simd
    for (int64_t row = rows.begin; row < rows.end; ++row)
      j[row] = entry < lengths[row] ? j[row] : padding.filler;
  }
}

static void pad_rows(const void *shared, abut_chunk_queue *queue) {
  const abut_fill_output *list = shared;
  for (abut_chunk rows; abut_take_chunk(queue, &rows);)
    list->padding.entry_stride == 1 ? pad_row_major(list, rows) : pad_column_major(list, rows);
}

void abut_cpu_pad_rows(abut_call *call, const abut_fill_output *output, int32_t rows) {
  abut_parallel_for(call, pad_rows, output, rows, ABUT_ROW_CHUNK);
}
