/* The general traversal, which takes one query through its ranges of candidates on any grid. Each
 * back end also has a fast traversal for single-wrap grids; this one serves the caller's query
 * points, boxes smaller than the reach, and whatever else the fast one declines. A back end
 * prefilters each range in its own way, and passes the candidates that need more to abut_test_mask.
 *
 * One of the grid's particles searches its own level and then the coarser ones. A coarser particle
 * never finds such a pair, so where its row needs the pair, the traversal adds it as a reverse
 * pair. A caller's query point searches every level. */
#ifndef ABUT_CORE_SEARCH_GENERAL_TRAVERSAL_H
#define ABUT_CORE_SEARCH_GENERAL_TRAVERSAL_H

#include "core/build/binning.h"
#include "core/build/box_setup.h"
#include "core/build/cell_list.h"
#include "core/build/query_kernels.h"
#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include <abut/detail/box.h>
#include <abut/detail/cell_iterator.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <abut/detail/prefilter.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_traversal {
  abut_cell_iterator cells;
  abut_prefilter prefilter;
  abut_particle_range range; /* the current range of candidates */
  abut_query query;          /* valid once `located` is set */
  int32_t i;                 /* the query's index */
  int32_t levels_left;       /* The levels with lower indices than this are still to search. */
  uint32_t self;  /* the query's sorted index while in its own level; otherwise UINT32_MAX */
  uint32_t after; /* If not 0, the next range is cut to begin at this sorted index. */
  /* With more than one of `parts`, so many threads share a query point. Each takes every so many
   * cell rows, from its own `part` on. In a whole level, or if the query's cells are crowded, each
   * takes that part of every range instead. */
  uint32_t part, parts;
  bool is_crowded;
  bool in_level, located; /* `in_level` says that `cells` has been set up. */
  bool adds_reverse;      /* The candidates' rows need these pairs too. */
  bool exact;             /* Every hit needs the pair rule, for its types or its shift. */
  bool needs_pair_test;   /* Every hit must go through abut_test_mask. */
} abut_traversal;

/* Starts a particle's search of its own level, from the bucket, boundary flags and float32 position
 * that the build stored. A half list takes only the forward half of the stencil: it starts in the
 * centre cell, just after the particle itself. */
ABUT_INLINE void abut_traversal_own_level(abut_traversal *traversal, const abut_search_args *args,
                                          abut_variant variant, uint32_t sorted_index) {
  const abut_view *view = &args->grid.view;
  const uint32_t bucket = args->grid.buckets[sorted_index];
  const uint32_t boundary_flags = variant.periodic ? args->grid.boundary_flags[sorted_index] : 0;
  const bool half = args->list_kind == ABUT_KIND_HALF;
  traversal->levels_left =
      variant.has_radii_or_filters ? abut_level_of_bucket(view->params, bucket) : 0;
  const abut_level *level = &view->params->levels[traversal->levels_left];
  abut_cell_iterator *cells = &traversal->cells;
  cells->level = level;
  cells->key = bucket - level->first;
  ABUT_EACH_AXIS(k) {
    cells->high[k] = level->span[k];
    cells->low[k] = -level->span[k];
    cells->offset[k] = half ? 0 : cells->low[k];
    cells->below[k] = abut_cells_to_boundary(boundary_flags, k, 0);
    cells->above[k] = abut_cells_to_boundary(boundary_flags, k, 1);
  }
  traversal->prefilter.primary[0] = view->x[sorted_index];
  traversal->prefilter.primary[1] = view->y[sorted_index];
  traversal->prefilter.primary[2] = view->z[sorted_index];
  abut_prefilter_for_level(
      &traversal->prefilter, args, variant, level,
      variant.has_radii_or_filters && view->particles.has_radii ? view->radius[sorted_index] : 0);
  abut_prefilter_set_primary(&traversal->prefilter);
  traversal->i = view->order[sorted_index];
  traversal->self = sorted_index;
  traversal->in_level = view->params->reach > 0;
  traversal->after = half && traversal->in_level ? sorted_index + 1 : 0;
}

/* Starts a traversal. `item` is a sorted index, or with ABUT_KIND_QUERIES a query point's index. */
ABUT_INLINE void abut_traversal_begin(abut_traversal *traversal, const abut_search_args *args,
                                      abut_variant variant, int32_t item) {
  traversal->cells.kind = ABUT_CELLS_STENCIL;
  traversal->located = traversal->adds_reverse = false;
  traversal->exact = (variant.periodic && args->grid.view.params->shift_may_overflow) ||
                     args->rule.kind == ABUT_REACH_TYPES;
  traversal->needs_pair_test =
      (variant.has_radii_or_filters && args->has_filters) || traversal->exact;

  ABUT_EACH_AXIS(k) traversal->range.image[k] = 0;
  if (!variant.has_radii_or_filters || args->list_kind != ABUT_KIND_QUERIES) {
    abut_traversal_own_level(traversal, args, variant, (uint32_t)item);
  } else {
    traversal->i = item;
    traversal->self = UINT32_MAX;
    traversal->after = 0;
    traversal->in_level = false;
    traversal->levels_left =
        abut_is_active(&args->queries, item) ? args->grid.view.params->level_count : 0;
  }
  if (!variant.has_radii_or_filters || !args->has_filters) return;
  if ((traversal->in_level || traversal->levels_left) &&
      abut_is_switched_off(&args->queries, traversal->i)) {
    traversal->in_level = false;
    traversal->levels_left = 0;
  }
  /* A ghost with no row searches only the coarser levels, for their reverse pairs. */
  if (traversal->i >= args->owned_rows) traversal->in_level = false;
  if (!traversal->in_level) traversal->after = 0;
}

/* Returns true if no two cell rows of a wide block share a bucket in one image. The block can then
 * be searched as a stencil is. That holds for most blocks that are much smaller than the table. */
ABUT_INLINE bool abut_rows_are_apart(const abut_cell_iterator *cells) {
  const abut_level *level = cells->level;
  const uint32_t length = (uint32_t)(cells->high[0] - cells->low[0] + 1);
  const int32_t across = cells->high[1] - cells->low[1];
  /* In a dense layout, a block that is no larger than the layout needs no more tests. */
  if (length <= level->stride[1] && (across + UINT64_C(1)) * level->stride[1] <= level->stride[2] &&
      (cells->high[2] - cells->low[2] + UINT64_C(1)) * level->stride[2] <=
          level->mask + UINT64_C(1))
    return true;
  for (int32_t z = 0; z <= cells->high[2] - cells->low[2]; ++z) {
    for (int32_t y = z ? -across : 1; y <= across; ++y) {
      const uint32_t ahead = abut_key(level, 0, (uint32_t)y, (uint32_t)z) & level->mask;
      if (ahead < length || level->mask + 1 - ahead < length) return false;
    }
  }
  return length <= level->mask + 1;
}

ABUT_INLINE bool abut_shares_ranges(const abut_traversal *traversal) {
  return traversal->parts > 1 &&
         (traversal->is_crowded || traversal->cells.kind == ABUT_CELLS_WHOLE_LEVEL);
}

ABUT_INLINE bool abut_shares_cell_rows(const abut_traversal *traversal) {
  return traversal->parts > 1 && traversal->in_level && !abut_shares_ranges(traversal);
}

/* Moves the iterator ahead by whole cell rows, or to its end. */
ABUT_INLINE void abut_skip_cell_rows(abut_cell_iterator *cells, uint32_t rows) {
  const uint32_t across = (uint32_t)(cells->high[1] - cells->low[1] + 1);
  const uint32_t ahead = (uint32_t)(cells->offset[1] - cells->low[1]) + rows;
  cells->offset[1] = cells->low[1] + (int32_t)(ahead % across);
  cells->offset[2] += (int32_t)(ahead / across);
  if (cells->offset[2] > cells->high[2]) ABUT_EACH_AXIS(k) cells->offset[k] = cells->high[k] + !k;
}

/* Moves on to the next coarser level. The first such move locates the query in float64. */
ABUT_INLINE void abut_traversal_next_level(abut_traversal *traversal, const abut_search_args *args,
                                           abut_variant variant) {
  const abut_grid_params *params = args->grid.view.params;
  assert(traversal->levels_left > 0);
  if (!traversal->located) {
    const abut_point point = abut_get_point(&args->queries, traversal->i);
    abut_locate_query(&traversal->query, &traversal->prefilter, params, &point);
    traversal->exact |=
        variant.periodic && abut_shift_may_overflow(args->grid.box, abut_max_norm(point.x));
    traversal->adds_reverse =
        args->list_kind == ABUT_KIND_HALF_BY_INDEX || args->list_kind == ABUT_KIND_FULL;
    traversal->needs_pair_test |= traversal->adds_reverse || traversal->exact;
    traversal->located = true;
    traversal->self = UINT32_MAX;
  }
  const abut_level *level = &params->levels[--traversal->levels_left];
  traversal->in_level = abut_enter_level(&traversal->query, params, &args->bound, level,
                                         &traversal->cells, &traversal->prefilter);
  if (traversal->in_level && traversal->cells.kind == ABUT_CELLS_WIDE) {
    if (abut_rows_are_apart(&traversal->cells))
      traversal->cells.kind = ABUT_CELLS_STENCIL;
    else
      traversal->needs_pair_test = true;
  }
  if (abut_shares_cell_rows(traversal)) abut_skip_cell_rows(&traversal->cells, traversal->part);
  ABUT_EACH_AXIS(k) traversal->range.image[k] = 0;
}

/* Moves `range` and `prefilter` on to the next range, which may be empty. Returns false at the
 * end. */
ABUT_INLINE bool abut_traversal_next(abut_traversal *traversal, const abut_search_args *args,
                                     abut_variant variant) {
  const abut_view *view = &args->grid.view;
  const bool was_primary = !variant.periodic || abut_is_primary_image(&traversal->range);
  if (abut_shares_cell_rows(traversal) && traversal->cells.offset[0] > traversal->cells.high[0])
    abut_skip_cell_rows(&traversal->cells, traversal->parts - 1);
  while (!traversal->in_level ||
         !abut_next_range(&traversal->cells, view->starts, variant.periodic, &traversal->range)) {
    if (!variant.has_radii_or_filters || !traversal->levels_left) return false;
    abut_traversal_next_level(traversal, args, variant);
  }
  if (abut_shares_ranges(traversal)) {
    abut_particle_range *range = &traversal->range;
    const uint32_t share = (range->end - range->begin) / traversal->parts + 1;
    range->begin += ABUT_MIN(share * traversal->part, range->end - range->begin);
    range->end = ABUT_MIN(range->end, range->begin + share);
  }
  if (traversal->after) traversal->range.begin = traversal->after;
  traversal->after = 0;
  if (variant.periodic && !(was_primary && abut_is_primary_image(&traversal->range)))
    abut_prefilter_set_image(&traversal->prefilter, view->params, &traversal->range);
  return true;
}

/* Returns the sorted index that the current range must skip because it is the query itself, or
 * UINT32_MAX. A particle may pair with itself in any image but the primary one. */
ABUT_INLINE uint32_t abut_traversal_self(const abut_traversal *traversal, abut_variant variant) {
  return !variant.periodic || abut_is_primary_image(&traversal->range) ? traversal->self
                                                                       : UINT32_MAX;
}

/* Returns true if particle j lies in the current range's cells, and is not a hash collision. */
ABUT_INLINE bool abut_traversal_contains(const abut_search_args *args,
                                         const abut_traversal *traversal, int32_t j) {
  const abut_point point = abut_get_point(&args->grid.view.particles, j);
  return abut_range_contains(&traversal->cells, &traversal->range, args->grid.box, &point);
}

/* Returns the query, as the pair test needs it for the current range. */
ABUT_INLINE abut_query_image abut_traversal_query(const abut_traversal *traversal) {
  const int32_t *image = traversal->range.image;
  const abut_query_image query_image = {
      traversal->i, {image[0], image[1], image[2]}, traversal->adds_reverse};
  return query_image;
}

/* Tests some candidates of the current range one by one: bit b of `candidates` stands for the
 * sorted index `first + b`. */
ABUT_INLINE abut_hit_masks abut_test_mask(const abut_search_args *args, abut_variant variant,
                                          const abut_traversal *traversal, uint32_t first,
                                          uint32_t candidates) {
  const uint32_t self = abut_traversal_self(traversal, variant);
  const abut_query_image query_image = abut_traversal_query(traversal);
  abut_hit_masks hits = {0, 0};
  for (; candidates; candidates &= candidates - 1) {
    const int bit = abut_lowest_bit(candidates);
    const uint32_t sorted_index = first + (uint32_t)bit;
    const int answer = abut_prefilter_test(&traversal->prefilter, &args->grid.view, sorted_index);
    if (answer == ABUT_OUTSIDE || sorted_index == self) continue;
    const int32_t j = args->grid.view.order[sorted_index];
    const int row_mask = abut_test_pair(args, args->grid.box, variant, &query_image, j,
                                        answer == ABUT_INSIDE && !traversal->exact);
    if (!row_mask ||
        (traversal->cells.kind == ABUT_CELLS_WIDE && !abut_traversal_contains(args, traversal, j)))
      continue;
    if (row_mask & ABUT_ROW_I) hits.row_i |= UINT32_C(1) << bit;
    if (row_mask & ABUT_ROW_J) hits.row_j |= UINT32_C(1) << bit;
  }
  return hits;
}

#endif
