/* The flow of a search, from a built grid to a finished list. */
#ifndef ABUT_CORE_SEARCH_SEARCH_H
#define ABUT_CORE_SEARCH_SEARCH_H

#include "core/build/grid.h"
#include "core/list/result.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"
#include <abut/abut.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

/* A request is the caller's abut_search_options, after they have been checked. */
typedef struct abut_request {
  abut_rule rule;
  const abut_particles *queries; /* may be null */
  int64_t rows, ghost_rows;      /* The last `ghost_rows` of the rows are left out. */
  int64_t max_pairs;             /* 0 for no limit */
  bool ghosts_once;
  bool needs_row_indices; /* The list must have `i`, even in CSR. */
} abut_request;

void abut_run_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                     abut_result *result);

/* Allocates for searches of up to `capacity` entries, and leaves the result with empty rows. */
void abut_reserve_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                         int64_t capacity, abut_result *result);

/* Returns the arguments of a search from the grid's own particles, but for its error flag and its
 * scratch. */
abut_search_args abut_search_of(const abut_grid *grid, const abut_rule *rule, abut_list_kind kind);

/* Gives a search of `rows` rows the scratch that its back end needs. A reserved call uses what was
 * reserved, which may hold the workspaces of fewer threads than the call has. */
void abut_allocate_search_scratch(abut_call *call, abut_buffer *buffer, int64_t rows,
                                  abut_search_args *args);

#endif
