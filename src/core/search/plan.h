/* The plan of a search: which passes it takes, and the arrays that they use. search.c describes the
 * passes, and runs them. */
#ifndef ABUT_CORE_SEARCH_PLAN_H
#define ABUT_CORE_SEARCH_PLAN_H

#include "core/build/grid.h"
#include "core/build/ingest_kernels.h"
#include "core/list/involved_kernels.h"
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/list/result.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"
#include "core/tree/tree.h"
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

/* This is the host's state for one search, from its allocations to its last pass. */
typedef struct abut_search_plan {
  abut_call *call;
  abut_result *result;
  abut_search_args args;
  abut_ingest_args queries; /* with ABUT_KIND_QUERIES */
  abut_list list;
  abut_list_needs needs;
  abut_entry_total total;
  abut_count_cache cache;
  const abut_buffer *grid_scratch;
  abut_involved_args involved;
  void *scan_scratch;
  bool full;    /* Each row holds all its query's neighbours, so `lengths` equals `counts`. */
  bool appends; /* The list is made in one pass. */
  bool padded, nearest;
  const abut_tree *tree;       /* null for a cell list */
  int32_t *system_of, *starts; /* of the rows of a batch, as in abut_tree */
} abut_search_plan;

/* Allocates all that a search needs, and enqueues nothing. Only a growing list allocates later. */
abut_search_plan abut_plan_search(abut_call *call, const abut_grid *grid,
                                  const abut_request *request, abut_result *result);

/* Gives a growing list this capacity, and loses its entries. */
void abut_grow_list(abut_search_plan *s, int64_t capacity);

/* Returns the arguments of a search from the grid's own particles, but for its error flag and its
 * scratch. */
abut_search_args abut_search_of(const abut_grid *grid, const abut_rule *rule, abut_list_kind kind);

/* Gives a search of `rows` rows the scratch that its back end needs. A reserved call uses what was
 * reserved, which may hold the workspaces of fewer threads than the call has. */
void abut_allocate_search_scratch(abut_call *call, abut_buffer *buffer, int64_t rows,
                                  abut_search_args *args);

#endif
