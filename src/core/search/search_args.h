/* What a search looks for. All its passes share these arguments; where each pass writes is in
 * list/pass_output.h.
 *
 * A query is a particle whose neighbours are sought: one of the grid's own, or one of the caller's
 * query points. Its row is the part of the list that holds those neighbours. */
#ifndef ABUT_CORE_SEARCH_SEARCH_ARGS_H
#define ABUT_CORE_SEARCH_SEARCH_ARGS_H

#include "core/build/cell_list.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

/* The kind of a list says which rows hold each pair. */
typedef enum abut_list_kind {
  ABUT_KIND_HALF,          /* A pair is in one of its two rows, whichever is quicker. */
  ABUT_KIND_HALF_BY_INDEX, /* A pair is in the row of its lower index. */
  ABUT_KIND_FULL,          /* A pair is in both rows. */
  ABUT_KIND_QUERIES        /* The rows are those of the caller's query points. */
} abut_list_kind;

typedef struct abut_search_args {
  abut_cell_list grid;
  abut_particle_data queries; /* the grid's own particles, unless the kind is ABUT_KIND_QUERIES */
  abut_rule rule;             /* decides which candidates are pairs */
  abut_reach_bound bound;     /* decides which cells of other levels are visited */
  abut_list_kind list_kind;
  bool has_filters;   /* the particles or the queries have */
  int32_t owned_rows; /* Only the queries with lower indices have rows. */
  /* These flags lie in the back end's memory. The first says that every pair lies in its nearest
   * image, and the second that the fast traversal can serve all the queries. */
  const bool *nearest_images, *fit_stencils;
  bool needs_images; /* The list has geometry in a periodic box. */
  bool ghosts_once;  /* ABUT_GHOSTS_ONCE applies */
  /* A pass sets this flag if it fails, and does nothing if the flag is set beforehand. */
  uint64_t *error_flag;
  void *scratch; /* for the back end, as much as its search_scratch asked for */
  int64_t scratch_bytes;
  const struct abut_query_order *query_order; /* null, or what the back end's order_queries made */
} abut_search_args;

/* A gather reach is not symmetric. A pair across two levels is found from one side only, so that
 * side must look as far as either particle reaches. Returns the rule that does so. */
ABUT_INLINE abut_rule abut_symmetric_rule(abut_rule rule) {
  if (rule.kind == ABUT_REACH_GATHER) rule.kind = ABUT_REACH_LARGEST;
  return rule;
}

/* A particle searches its own level and the coarser ones, so a coarser particle never finds a finer
 * one. If its row needs that pair, the finer particle's search adds it there as a reverse pair.
 * Returns true if that can happen, whatever the number of levels turns out to be. */
ABUT_INLINE bool abut_may_add_reverse_pairs(const abut_search_args *args) {
  return args->grid.view.particles.has_radii &&
         (args->list_kind == ABUT_KIND_FULL || args->list_kind == ABUT_KIND_HALF_BY_INDEX);
}

/* Returns true if it does happen. Only code that runs in the back end can ask. */
ABUT_INLINE bool abut_adds_reverse_pairs(const abut_search_args *args) {
  return abut_may_add_reverse_pairs(args) && args->grid.view.params->level_count > 1;
}

/* Returns the number of queries to run, which is 0 if the grid is empty or the step has failed. */
ABUT_INLINE int32_t abut_query_count(const abut_search_args *args) {
  const abut_grid_params *params = args->grid.view.params;
  const int32_t count = params->count;
  if (params->error_flag | *args->error_flag | !count) return 0;
  return args->list_kind == ABUT_KIND_QUERIES ? args->queries.count : count;
}

#endif
