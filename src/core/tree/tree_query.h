/* One query as a tree sees it: its system, the periodic images that it may reach, and the exact
 * test of a candidate. A search of a tree works in float64, on wrapped positions. Only a candidate
 * within the rounding error of the reach, or one that a filter may drop, goes to the pair test. */
#ifndef ABUT_CORE_TREE_TREE_QUERY_H
#define ABUT_CORE_TREE_TREE_QUERY_H

#include "core/build/binning.h"
#include "core/build/box_setup.h"
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "core/tree/system_kernels.h"
#include "core/tree/tree.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum abut_tree_pass_kind {
  ABUT_TREE_COUNT,
  ABUT_TREE_FILL,
  ABUT_TREE_NEAREST, /* fills a padded list */
  ABUT_TREE_GEOMETRY
} abut_tree_pass_kind;

/* A pass has an item for each row. One searcher finds all of a row, so there are no reverse pairs.
 */
typedef struct abut_tree_pass {
  abut_search_args search;
  abut_tree tree;
  const int32_t *system_of; /* of each query, or null */
  abut_tree_pass_kind kind;
  abut_count_output count;
  abut_fill_output fill;
  abut_list list;
  bool fills_geometry; /* A fill computes the geometry of each row as it ends it. */
  bool is_of_nearest;  /* The list holds the nearest, so an empty slot is infinitely far. */
} abut_tree_pass;

typedef struct abut_tree_query {
  abut_query_image at;    /* its index, and the image that is being searched */
  int32_t self;           /* its sorted index, or -1 for a query point */
  abut_tree_range system; /* the particles to search, of which there may be none */
  const abut_box *box;
  double wrapped[3];
  double centre[3]; /* the wrapped position, less the translation of the image */
  /* The bound on R to a particle of radius r is the larger of base + slope * r, and least. */
  double base, slope, least, largest_reach;
  double relative_tolerance, tolerance;
  bool needs_pair_test; /* even for a candidate that is surely within the bound */
} abut_tree_query;

ABUT_INLINE void abut_set_query_reach(const abut_tree_pass *pass, double radius,
                                      abut_tree_query *query) {
  const abut_rule *rule = &pass->search.bound.formula;
  const bool is_gather = pass->search.rule.kind == ABUT_REACH_GATHER;
  const double other = abut_double_of(*pass->tree.largest_radius);
  query->least = (rule->kind == ABUT_REACH_CUTOFF ? rule->cutoff : radius) + rule->margin;
  query->slope = rule->kind != ABUT_REACH_CUTOFF && !is_gather;
  query->base = rule->kind == ABUT_REACH_LARGEST && !is_gather ? rule->margin : query->least;
  query->largest_reach = ABUT_MAX(query->base + query->slope * other, query->least);
  /* The constant allows for squares that underflow. */
  query->tolerance = 0x1p-50 * (radius + query->slope * other + fabs(rule->margin)) + 1e-155;
}

/* A tree's own particles are taken in its order, so that consecutive items read the same memory. */
ABUT_INLINE int32_t abut_row_of_item(const abut_tree_pass *pass, int32_t item) {
  const abut_search_args *search = &pass->search;
  return search->grid.view.params->count && search->list_kind != ABUT_KIND_QUERIES
             ? pass->tree.order[item]
             : item;
}

/* Returns the query of an item. Its `at.i` is the row, even if it has nothing to search. */
ABUT_INLINE abut_tree_query abut_tree_query_of(const abut_tree_pass *pass, int32_t item) {
  const abut_search_args *search = &pass->search;
  const abut_tree *tree = &pass->tree;
  const bool has_tree = search->grid.view.params->count,
             is_point = search->list_kind == ABUT_KIND_QUERIES;
  abut_tree_query query = ABUT_ZEROED;
  const int32_t i = query.at.i = abut_row_of_item(pass, item);
  if (!has_tree || abut_atomic_load(search->error_flag) || i >= search->owned_rows ||
      !abut_is_active(&search->queries, i) || abut_is_switched_off(&search->queries, i))
    return query;

  const int32_t index = abut_system_in(pass->system_of, i), end = tree->starts[index + 1];
  const abut_system *system = &tree->systems[index];
  const abut_point point = abut_get_point(&search->queries, i);
  abut_wrapped_position wrapped;
  query.self = is_point ? -1 : item;
  query.box = &system->box;
  abut_wrap_position(query.box, query.box->periodic, point.x, &wrapped);
  ABUT_EACH_AXIS(k) query.wrapped[k] = wrapped.position[k];
  abut_set_query_reach(pass, point.radius, &query);
  query.relative_tolerance = system->relative_tolerance;
  query.needs_pair_test = search->has_filters || search->rule.kind == ABUT_REACH_TYPES;
  if (query.box->periodic) {
    const double extent = ABUT_MAX(abut_double_of(system->extent), abut_max_norm(point.x));
    query.tolerance += 4 * system->relative_tolerance * extent;
    query.needs_pair_test |= abut_shift_may_overflow(query.box, extent);
  }
  query.system.first = tree->starts[index];
  /* A small system keeps the caller's order, so a half list can skip its lower indices. */
  if (search->list_kind == ABUT_KIND_HALF_BY_INDEX && end - query.system.first <= ABUT_SMALL_SYSTEM)
    query.system.first = i;
  query.system.count = query.largest_reach > 0 ? end - query.system.first : 0;
  return query;
}

/* Returns the rounding error of a distance of about this size. */
ABUT_INLINE double abut_tolerance_of(const abut_tree_query *query, double distance) {
  return query->tolerance + query->relative_tolerance * distance;
}

/* A small system may be searched in an image list, whose float32 positions are in units of the
 * reach. This returns true if a query's float64 positions are precise enough for that. */
ABUT_INLINE bool abut_suits_image_list(const abut_tree_query *query, double reach) {
  return abut_tolerance_of(query, reach) <= 0x1p-24 * reach;
}

/* Returns a bound on the error of a squared distance near 1 in such a list. Let m be the query's
 * largest coordinate, and u be 2^-24. A member near the reach has coordinates of at most m + 2, so
 * each difference is wrong by under (2m + 4) u, and by u more from the tolerance of the float64
 * positions. The squared distance is then wrong by under (7m + 24) u with its own rounding, and the
 * bound is over twice that. */
ABUT_INLINE float abut_image_list_error_bound(float m) { return 0x1p-20F * (m + 4); }

typedef struct abut_image_range {
  int32_t low[3], high[3];
} abut_image_range;

/* Finds the images that may have a particle within a distance, and lie at most `limit` boxes away.
 * Returns false, and fails the search, if there are too many. */
ABUT_INLINE bool abut_find_images(const abut_tree_pass *pass, const abut_tree_query *query,
                                  double distance, double limit, abut_image_range *range) {
  const abut_box *box = query->box;
  const double padded = distance + 2 * abut_tolerance_of(query, distance);
  double images = 1;
  ABUT_EACH_AXIS(k) {
    range->low[k] = range->high[k] = 0;
    if (!abut_is_periodic(box, k)) continue;
    const double fraction = abut_fractional(box, query->wrapped, k);
    const double boxes = ABUT_MIN(padded * box->inverse_height[k], ABUT_MAX_IMAGES);
    const double below = ABUT_MIN(abut_round_down(boxes + 1 - fraction), limit);
    const double above = ABUT_MIN(abut_round_down(boxes + fraction), limit);
    range->low[k] = -(int32_t)below;
    range->high[k] = (int32_t)above;
    images *= below + above + 1;
  }
  if (images < 2 * ABUT_MAX_IMAGES) return true;
  const uint64_t in_query = query->self < 0 ? ABUT_FLAG_IN_QUERY : 0;
  const uint64_t error_flag = abut_error_flag(ABUT_CAUSE_IMAGES, query->at.i) | in_query;
  abut_set_error(pass->search.error_flag,
                 abut_blame_member(pass->system_of, error_flag, query->at.i));
  return false;
}

/* Moves a query to the first image of a range, or on to the next. Returns false after the last. */
ABUT_INLINE bool abut_step_image(const abut_image_range *range, bool is_first,
                                 abut_tree_query *query) {
  int32_t *image = query->at.image;
  bool carries = true;
  ABUT_EACH_AXIS(k) {
    if (!carries) continue;
    carries = is_first || image[k] == range->high[k];
    image[k] = carries ? range->low[k] : image[k] + 1;
  }
  double translation[3] = {0, 0, 0};
  if (query->box->periodic) abut_translation(query->box, image, translation);
  ABUT_EACH_AXIS(k) query->centre[k] = query->wrapped[k] - translation[k];
  return is_first || !carries;
}

#define ABUT_EACH_IMAGE(range, query)                                                              \
  for (bool is_first_image = true; abut_step_image(range, is_first_image, query);                  \
       is_first_image = false)

/* Returns false if the query's current image lies beyond a distance. That rules out the corners of
 * a range of images, if the box's faces are at right angles. */
ABUT_INLINE bool abut_may_reach_image(const abut_tree_query *query, double distance) {
  const abut_box *box = query->box;
  const double padded = distance + 2 * abut_tolerance_of(query, distance);
  double squared = 0;
  if (!box->periodic || box->triclinic) return true;
  ABUT_EACH_AXIS(k) {
    const double gap = ABUT_MAX(-query->centre[k], query->centre[k] - box->height[k]);
    squared += abut_is_periodic(box, k) && gap > 0 ? gap * gap : 0;
  }
  return squared <= padded * padded;
}

/* Returns the sorted index that the query must skip in its current image, or -1. */
ABUT_INLINE int32_t abut_self_in_image(const abut_tree_query *query) {
  const int32_t *image = query->at.image;
  return image[0] | image[1] | image[2] ? -1 : query->self;
}

ABUT_OUT_OF_LINE bool abut_passes_pair_test(const abut_search_args *search, const abut_box *box,
                                            abut_query_image at, int32_t j) {
  const abut_variant variant = {box->periodic != 0, true};
  return abut_test_pair(search, box, variant, &at, j, false) & ABUT_ROW_I;
}

/* Returns true if candidate j belongs in the query's row. `is_inside` says that it is surely within
 * the bound on R. */
ABUT_INLINE bool abut_is_entry(const abut_tree_pass *pass, const abut_tree_query *query, int32_t j,
                               bool is_inside) {
  const abut_search_args *search = &pass->search;
  if (search->list_kind == ABUT_KIND_HALF_BY_INDEX &&
      j <= abut_index_floor(query->at.i, query->at.image))
    return false;
  return (is_inside && !query->needs_pair_test) ||
         abut_passes_pair_test(search, query->box, query->at, j);
}

/* Returns the slots that a fill has for a row, whose entries are `padding.entry_stride` apart if it
 * is padded. */
ABUT_INLINE abut_slots abut_room_in_row(const abut_fill_output *fill, int32_t row) {
  const abut_slots padded = {abut_padded_slot(&fill->padding, row, 0), fill->padding.width};
  return fill->offsets ? abut_filled_row(fill, row) : padded;
}

ABUT_INLINE int64_t abut_entry_stride(const abut_padding *padding) {
  return padding->width ? padding->entry_stride : 1;
}

/* Records the length of a row that a pass has searched. Returns what to add to the total. */
ABUT_INLINE uint64_t abut_end_tree_row(const abut_tree_pass *pass, int32_t row, int64_t length) {
  int32_t *lengths = pass->kind == ABUT_TREE_COUNT ? pass->count.row_lengths : pass->fill.lengths;
  if (pass->kind != ABUT_TREE_COUNT && pass->fill.offsets) return 0;
  if (length > INT32_MAX)
    abut_set_error(pass->search.error_flag, abut_error_flag(ABUT_CAUSE_ROW, row));
  if (lengths) lengths[row] = (int32_t)ABUT_MIN(length, (int64_t)INT32_MAX);
  if (pass->kind == ABUT_TREE_FILL && length > pass->fill.padding.width)
    abut_atomic_max(pass->fill.needed_width, (uint64_t)length);
  return (uint64_t)length;
}

ABUT_INLINE abut_entry_total abut_total_of(const abut_tree_pass *pass) {
  return pass->kind == ABUT_TREE_COUNT ? pass->count.total : pass->fill.total;
}

#endif
