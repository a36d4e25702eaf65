/* The end of a search: publishes its count and status, and empties the rows of a failed one. */
#ifndef ABUT_CORE_LIST_STATUS_KERNELS_H
#define ABUT_CORE_LIST_STATUS_KERNELS_H

#include "core/list/list.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/step_status.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct abut_finalize_args {
  abut_list list;
  const abut_grid_params *params;
  const bool *nearest_images; /* see abut_search_args */
  uint64_t capacity, limit;   /* the most entries that fit, and the largest total allowed */
  bool halved;                /* The total counts each pair twice. */
  bool reserved;              /* If not, a list that overflows will grow and search again. */
} abut_finalize_args;

/* Decides how a search went, once its entries are counted. Returns how many rows abut_zero_counts
 * must visit. That is all of them if the search has failed and will not be retried, or if no query
 * ran and so no count was written. Otherwise it is none. */
ABUT_INLINE int32_t abut_finalize_search(const abut_finalize_args *args) {
  abut_result_state *state = args->list.state;
  const uint64_t count = state->total >> args->halved;
  uint64_t error = args->params->error_flag ? args->params->error_flag : state->status.pending;
  if (!error && state->total > args->limit) error = abut_error_flag(ABUT_CAUSE_MAX_PAIRS, -1);
  const bool overflows = !error && count > args->capacity;
  if (overflows) error = abut_error_flag(ABUT_CAUSE_CAPACITY, -1);
  const bool is_too_narrow = !error && state->needed_width;
  if (is_too_narrow) error = abut_error_flag(ABUT_CAUSE_WIDTH, -1);
  abut_end_step(&state->status, error, (int64_t)(is_too_narrow ? state->needed_width : count),
                args->reserved);
  ABUT_PUBLISH_STATUS(state);
  const int64_t padded_slots = (int64_t)args->list.owned_rows * args->list.padding.width;
  state->summary.count = error ? 0 : (int64_t)count;
  state->listed = error || !padded_slots ? state->summary.count : padded_slots;
  state->without_images = *args->nearest_images ? state->listed : 0;
  state->summary.involved_count = state->listed_involved = 0;
  state->summary.rebuild_due = 0;
  state->search_error = error;
  state->search_needed = state->status.needed;
  state->rows_masked = false;
  state->update_key.words[0] = 0;
  state->wall_step = NULL;
  state->total = state->counts_total = state->needed_width = 0;
  const bool no_query_ran = !count && !(args->params->count && args->params->reach > 0);
  const bool fails = error && (args->reserved || !overflows);
  return (fails || no_query_ran) && (args->list.counts || args->list.lengths) ? args->list.rows : 0;
}

ABUT_INLINE void abut_zero_counts(const abut_list *list, int64_t row) {
  if (list->counts) list->counts[row] = 0;
  if (list->lengths) list->lengths[row] = 0;
}

#endif
