/* The general collector is the first phase of a visit, for any grid. It steps through each level
 * with the cell iterator, and pushes exactly the neighbours of one row on a hit stack.
 *
 * Row i is that of the grid's own particle i if `queries` is null. Otherwise it is that of particle
 * i in the grid of queries, whose parameters those are. */
#ifndef ABUT_DETAIL_GENERAL_COLLECTOR_H
#define ABUT_DETAIL_GENERAL_COLLECTOR_H

#include "cell_iterator.h"
#include "compiler.h"
#include "grid.h"
#include "hit_stack.h"
#include "pair_rule.h"
#include "particles.h"
#include "prefilter.h"
#include <stdbool.h>
#include <stdint.h>

/* A cursor says where a collection goes on after it has filled the stack. The collector works out
 * all else again, so that it holds no registers while the caller's code runs. */
typedef struct abut_collector_cursor {
  int32_t levels_left; /* The collection is complete when this is 0. */
  bool in_level;       /* The members below are set. */
  int32_t offset[3];   /* the cell iterator's, before it yielded the unfinished range */
  uint32_t begin;      /* the first sorted index of that range that is left */
} abut_collector_cursor;

/* Does the same as abut_separate, but does not read the image in open space. */
ABUT_INLINE bool abut_separate_in(const abut_box *box, const abut_point *from, const abut_point *to,
                                  const int32_t image[3], abut_separation *separation) {
  const int32_t primary[3] = {0, 0, 0};
  return box->periodic ? abut_separate(box, true, from, to, image, separation)
                       : abut_separate(box, false, from, to, primary, separation);
}

/* Applies the pair rule to i of `rows` and j of `particles` in an image, and sets their separation.
 * The image is not read in open space. */
ABUT_INLINE bool abut_is_pair(const abut_grid_params *params, const abut_particle_data *rows,
                              int32_t i, const abut_particle_data *particles, int32_t j,
                              const int32_t image[3], abut_separation *separation) {
  const abut_point from = abut_get_point(rows, i), to = abut_get_point(particles, j);
  return abut_separate_in(&params->box, &from, &to, image, separation) &&
         abut_within(separation->squared, abut_rule_reach(&params->rule, from.radius, to.radius));
}

/* The functions that work in float64 are not inlined. A compiler would hoist their loads out of the
 * loops, and a kernel would take twice the registers. */
ABUT_OUT_OF_LINE bool abut_is_particle_pair(const abut_grid_params *params, int32_t i, int32_t j,
                                            const int32_t image[3], abut_separation *separation) {
  return abut_is_pair(params, &params->particles, i, &params->particles, j, image, separation);
}

ABUT_OUT_OF_LINE bool abut_is_query_pair(const abut_grid_params *params,
                                         const abut_grid_params *queries, int32_t i, int32_t j,
                                         const int32_t image[3], abut_separation *separation) {
  return abut_is_pair(params, &queries->particles, i, &params->particles, j, image, separation);
}

/* This is the state of the search of one level. */
typedef struct abut_level_search {
  abut_cell_iterator cells;
  abut_prefilter prefilter;
  abut_particle_range range;
} abut_level_search;

/* Returns false if no particle of the level can be in reach of i of `rows`. */
ABUT_INLINE bool abut_begin_level_search(abut_level_search *search, const abut_grid_params *params,
                                         int32_t level, const abut_particle_data *rows, int32_t i) {
  const abut_point point = abut_get_point(rows, i);
  abut_query query;
  abut_locate_query(&query, &search->prefilter, params, &point);
  return abut_enter_level(&query, params, &params->bound, &params->levels[level], &search->cells,
                          &search->prefilter);
}

ABUT_OUT_OF_LINE bool abut_begin_particle_search(abut_level_search *search,
                                                 const abut_grid_params *params, int32_t level,
                                                 int32_t i) {
  return abut_begin_level_search(search, params, level, &params->particles, i);
}

ABUT_OUT_OF_LINE bool abut_begin_query_search(abut_level_search *search,
                                              const abut_grid_params *params, int32_t level,
                                              const abut_grid_params *queries, int32_t i) {
  return abut_begin_level_search(search, params, level, &queries->particles, i);
}

ABUT_OUT_OF_LINE bool abut_search_next_range(abut_level_search *search,
                                             const abut_grid_params *params,
                                             const uint32_t *starts) {
  if (!abut_next_range(&search->cells, starts, params->box.periodic, &search->range)) return false;
  if (params->box.periodic) abut_prefilter_set_image(&search->prefilter, params, &search->range);
  return true;
}

ABUT_OUT_OF_LINE bool abut_is_hash_collision(const abut_level_search *search,
                                             const abut_grid_params *params, int32_t j) {
  const abut_point point = abut_get_point(&params->particles, j);
  return !abut_range_contains(&search->cells, &search->range, &params->box, &point);
}

/* Returns true if some filter may keep a neighbour out of row i. */
ABUT_INLINE bool abut_is_filtered(const abut_view *view, const abut_grid_params *queries,
                                  int32_t i) {
  if (queries) return view->particles.has_filters || queries->particles.has_filters;
  return view->particles.has_filters && i >= view->params->first_filtered;
}

ABUT_INLINE bool abut_row_passes_filters(const abut_view *view, const abut_grid_params *queries,
                                         int32_t i, int32_t j) {
  return abut_passes_filters(queries ? &queries->particles : &view->particles, i, &view->particles,
                             j, !queries);
}

/* Does the same as abut_prefilter_excess for four consecutive candidates, with one branch. */
ABUT_INLINE void abut_prefilter_four(const abut_prefilter *prefilter, const abut_view *view,
                                     uint32_t first, float excess[4]) {
  const float *x = view->x + first, *y = view->y + first, *z = view->z + first;
  ABUT_IN_GLOBAL(x);
  ABUT_IN_GLOBAL(y);
  ABUT_IN_GLOBAL(z);
  ABUT_UNROLL(4) for (int b = 0; b < 4; ++b) {
    const float dx = x[b] - prefilter->shifted[0], dy = y[b] - prefilter->shifted[1],
                dz = z[b] - prefilter->shifted[2];
    excess[b] = dx * dx + dy * dy + dz * dz;
  }
  if (prefilter->weight > 0) {
    ABUT_UNROLL(4) for (int b = 0; b < 4; ++b) {
      const float reach = abut_prefilter_reach(prefilter, view->radius[first + b]);
      excess[b] -= reach * reach;
    }
  } else {
    ABUT_UNROLL(4)
    for (int b = 0; b < 4; ++b) excess[b] -= prefilter->min_reach * prefilter->min_reach;
  }
}

/* Returns a mask of the `count` candidates from `first` on that the prefilter does not reject, and
 * sets `certain` to the mask of those that it accepts. */
ABUT_INLINE uint32_t abut_prefilter_mask(abut_prefilter prefilter, const abut_view *view,
                                         uint32_t first, uint32_t count, uint32_t *certain) {
  const float bound = prefilter.error_bound;
  uint32_t misses = 0, sure = 0;
  *certain = 0;
  if (bound < 0) return abut_lowest_bits(count);
  /* The candidates are tested four at a time, which may reach into the arrays' padding. */
  ABUT_UNROLL(1) for (uint32_t left = (count + 3) & ~3U; left; left -= 4) {
    float excess[4];
    abut_prefilter_four(&prefilter, view, first + left - 4, excess);
    ABUT_UNROLL(4) for (int b = 3; b >= 0; --b) {
      misses = 2 * misses + (excess[b] > bound);
      sure = 2 * sure + (excess[b] < -bound);
    }
  }
  *certain = sure;
  return ~misses & abut_lowest_bits(count);
}

/* Returns a mask of row i's neighbours among the 32 candidates of the search's range from
 * `first` on. */
ABUT_INLINE uint32_t abut_neighbour_mask(const abut_view *view, const abut_grid_params *queries,
                                         int32_t i, const abut_level_search *search,
                                         uint32_t first) {
  const abut_grid_params *params = view->params;
  const abut_cell_iterator *cells = &search->cells;
  const uint32_t count = ABUT_MIN(search->range.end - first, (uint32_t)ABUT_MASK_BITS);
  uint32_t certain, hits = abut_prefilter_mask(search->prefilter, view, first, count, &certain);
  if (params->shift_may_overflow || params->rule.kind == ABUT_REACH_TYPES) certain = 0;
  const bool is_filtered = abut_is_filtered(view, queries, i),
             is_wide = cells->kind == ABUT_CELLS_WIDE;
  const bool may_hold_i =
      !queries && abut_is_primary_image(&search->range) &&
      (cells->kind != ABUT_CELLS_STENCIL || !(cells->offset[1] | cells->offset[2]));
  for (uint32_t rest = is_filtered || is_wide || may_hold_i ? hits : hits & ~certain; rest;) {
    const uint32_t bit = abut_highest_bit(rest);
    rest ^= 1U << bit;
    const int32_t j = view->order[first + bit];
    const int32_t *image = search->range.image;
    abut_separation separation;
    const bool is_neighbour =
        !(may_hold_i && j == i) &&
        (!is_filtered || abut_passes_filters(&(queries ? queries : params)->particles, i,
                                             &params->particles, j, !queries)) &&
        (certain >> bit & 1 ||
         (queries ? abut_is_query_pair(params, queries, i, j, image, &separation)
                  : abut_is_particle_pair(params, i, j, image, &separation))) &&
        !(is_wide && abut_is_hash_collision(search, params, j));
    hits ^= (uint32_t)!is_neighbour << bit;
  }
  return hits;
}

/* Pushes the neighbours of active particle or query i on the `depth` masks that the arrays hold,
 * until it has found them all or the arrays are full. Returns the new depth. */
ABUT_INLINE uint32_t abut_collect_general(const abut_view *view, const abut_grid_params *queries,
                                          int32_t i, abut_collector_cursor *cursor,
                                          abut_hit_arrays *arrays, uint32_t depth) {
  const abut_grid_params *params = view->params;
  for (; cursor->levels_left; --cursor->levels_left) {
    abut_level_search search;
    const int32_t level = cursor->levels_left - 1;
    if (!(queries ? abut_begin_query_search(&search, params, level, queries, i)
                  : abut_begin_particle_search(&search, params, level, i)))
      continue;
    if (cursor->in_level) ABUT_EACH_AXIS(k) search.cells.offset[k] = cursor->offset[k];
    for (;;) {
      ABUT_EACH_AXIS(k) cursor->offset[k] = search.cells.offset[k];
      if (!abut_search_next_range(&search, params, view->starts)) break;
      uint32_t first = cursor->in_level ? cursor->begin : search.range.begin;
      cursor->in_level = false;
      for (; first < search.range.end; first += ABUT_MASK_BITS) {
        if (depth == ABUT_MAX_MASKS) {
          cursor->in_level = true;
          cursor->begin = first;
          return depth;
        }
        const abut_hit_mask mask = {first, abut_neighbour_mask(view, queries, i, &search, first)};
        arrays->masks[depth] = mask;
        if (params->box.periodic)
          ABUT_EACH_AXIS(k) arrays->images[depth][k] = search.range.image[k];
        depth += mask.bits != 0;
      }
    }
  }
  return depth;
}

#endif
