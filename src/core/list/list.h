/* A result's list and state, as kernels see them in the back end's memory. An entry is one (i, j)
 * of the list, its slot is its position there, and row i is all the entries with that i. */
#ifndef ABUT_CORE_LIST_LIST_H
#define ABUT_CORE_LIST_LIST_H

#include "core/build/query_kernels.h"
#include "core/outputs.h"
#include "core/runtime/step_status.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

enum { ABUT_UPDATE_KEY_WORDS = 7 };

/* A key holds the arguments of an update that decide which list it makes. */
typedef struct abut_update_key {
  uint64_t words[ABUT_UPDATE_KEY_WORDS];
} abut_update_key;

/* A padded list has `width` slots for each row. Entry k of row i lies in the slot
 * i * row_stride + k * entry_stride. */
typedef struct abut_padding {
  int32_t width; /* 0 if the list is not padded */
  int32_t filler, row_stride, entry_stride;
} abut_padding;

ABUT_INLINE int64_t abut_padded_slot(const abut_padding *padding, int64_t row, int64_t entry) {
  return row * padding->row_stride + entry * padding->entry_stride;
}

typedef struct abut_result_state {
  abut_step_status status;
  abut_summary summary;

  /* The passes of a search add their entries to these totals, which are 0 between steps. The second
   * takes those of the extra pass that finds the counts of a half list. */
  uint64_t total, counts_total;
  uint64_t needed_width; /* of a padded list that has a row too long; 0 between steps too */
  abut_query_facts query_facts;

  /* These members describe the latest search. A failed refresh does not change them. */
  uint64_t search_error;
  int64_t search_needed;
  int64_t listed, listed_involved; /* the slots in use, and the involved particles */
  int64_t without_images; /* `listed`, while each entry's image is the nearest and is not stored */

  /* A failed refresh must show empty rows, so it saves the offsets and counts and masks them. */
  bool rows_masked;
  int64_t rows_to_change; /* how many rows abut_mask_rows must mask or restore */

  abut_update_key update_key; /* of the update that made the list; any other search erases it */
  uint64_t update_due;   /* not 0 from a check that asks for a rebuild until that rebuild ends */
  const void *wall_step; /* of the search of walls whose skin goes with this list, or null */
} abut_result_state;

/* Arrays that are not in use are null. Indices and offsets include the caller's index base. */
typedef struct abut_list {
  abut_result_state *state;
  ABUT_PAIR_OUTPUTS(ABUT_OUTPUT_POINTER)
  int64_t *images;  /* of each entry: the packed image between its two wrapped positions */
  int64_t capacity; /* in entries */
  /* The caller sees only the first `owned_rows`. The others are those of ghosts, and are empty. */
  int32_t rows, owned_rows;
  int32_t systems; /* of a batch that is not padded, and otherwise 0 */
  int32_t base;
  abut_padding padding;
} abut_list;

/* Returns the row that owns a slot of a padded list, or -1 if the slot holds the filler. */
ABUT_INLINE int32_t abut_padded_row(const abut_list *list, int64_t slot) {
  const abut_padding *padding = &list->padding;
  const bool row_major = padding->row_stride == padding->width && padding->entry_stride == 1;
  const int32_t stride = row_major ? padding->row_stride : padding->entry_stride;
  const int64_t major = slot <= UINT32_MAX ? (uint32_t)slot / (uint32_t)stride : slot / stride;
  const int64_t minor = slot - major * stride;
  const int64_t row = row_major ? major : minor, entry = row_major ? minor : major;
  return entry < list->lengths[row] ? (int32_t)row : -1;
}

/* Returns the row of a slot, counted from 0, or -1 for padding. A CSR list has no `i`, so its
 * offsets are bisected. */
ABUT_INLINE int32_t abut_list_row(const abut_list *list, int64_t slot) {
  assert(slot >= 0 && slot < list->capacity);
  if (list->i) return list->i[slot] - list->base;
  if (list->padding.width) return abut_padded_row(list, slot);
  int32_t low = 0, high = list->rows;
  while (high - low > 1) {
    const int32_t middle = low + (high - low) / 2;
    if (list->offsets[middle] - list->base <= slot)
      low = middle;
    else
      high = middle;
  }
  return low;
}

#endif
