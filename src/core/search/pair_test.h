/* The narrow phase, for one candidate at a time. It applies the filters, the ownership of ghost
 * pairs and the exact pair rule, and says which rows the pair belongs in. */
#ifndef ABUT_CORE_SEARCH_PAIR_TEST_H
#define ABUT_CORE_SEARCH_PAIR_TEST_H

#include "core/build/binning.h"
#include "core/runtime/error_flag.h"
#include "core/search/image.h"
#include "core/search/search_args.h"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

/* This is a query's index, with the image in which it sees its current candidates. */
typedef struct abut_query_image {
  int32_t i;
  int32_t image[3];
  bool adds_reverse; /* The candidates' rows need these pairs too. */
} abut_query_image;

/* In ABUT_KIND_HALF_BY_INDEX, a hit belongs in the row of query i if its index exceeds the value
 * returned. That is i, or i - 1 in a positive image, where the row also holds i's pair with
 * itself. */
ABUT_INLINE int32_t abut_index_floor(int32_t i, const int32_t image[3]) {
  return i - (abut_pack_image(image) > 0);
}

/* A row mask says where a pair belongs: in the query's row, and reversed in the candidate's. */
enum { ABUT_ROW_I = 1, ABUT_ROW_J = 2 };

/* The same for up to 32 candidates, with a bit for each. */
typedef struct abut_hit_masks {
  uint32_t row_i; /* the pairs that belong in the query's row */
  uint32_t row_j; /* the pairs that belong in the candidate's row, reversed */
} abut_hit_masks;

/* Returns true if the first non-zero component is positive. */
ABUT_INLINE bool abut_is_positive(const double v[3]) {
  return v[0] != 0 ? v[0] > 0 : v[1] != 0 ? v[1] > 0 : v[2] > 0;
}

/* Returns true if a pair is listed by the owner of the first of its ids. The owner of the lower id
 * lists a pair whose ids have an odd sum, which shares the work evenly. */
ABUT_INLINE bool abut_lists_pair(int64_t id, int64_t other) {
  return (id < other) == (((uint64_t)id ^ (uint64_t)other) & 1);
}

/* Applies ABUT_GHOSTS_ONCE. Returns 1 if this rank lists the pair and 0 if not. For a particle and
 * a ghost with the same id it returns -1, and the direction of the vector between them decides. */
ABUT_INLINE int abut_owns_ghost_pair(const abut_search_args *args, int32_t i, int32_t j) {
  const abut_particle_data *grid = &args->grid.view.particles;
  const bool to_ghost = abut_get_role(grid, j) == ABUT_ROLE_GHOST;
  if (!to_ghost && abut_get_role(&args->queries, i) != ABUT_ROLE_GHOST) return 1;
  const int64_t from = abut_get_id(&args->queries, i), to = abut_get_id(grid, j);
  if (from == to) return -1;
  return abut_lists_pair(from, to) == to_ghost;
}

/* Applies the pair rule, and returns a row mask. Each direction has its own test, since a gather
 * reach is not symmetric. With `by_vector`, the vector towards the ghost must also be positive. */
ABUT_INLINE int abut_test_exact(const abut_search_args *args, const abut_box *box,
                                abut_variant variant, const abut_query_image *query_image,
                                int32_t j, bool by_vector) {
  const abut_view *view = &args->grid.view;
  const abut_point from = abut_get_point(&args->queries, query_image->i),
                   to = abut_get_point(&view->particles, j);
  abut_separation separation;
  if (!abut_separate(box, variant.periodic, &from, &to, query_image->image, &separation)) {
    abut_set_error(args->error_flag,
                   args->list_kind == ABUT_KIND_QUERIES
                       ? abut_error_flag(ABUT_CAUSE_SHIFT, query_image->i) | ABUT_FLAG_IN_QUERY
                       : abut_error_flag(ABUT_CAUSE_SHIFT, ABUT_MIN(query_image->i, j)));
    return 0;
  }
  const int row_mask =
      abut_within(separation.squared, abut_rule_reach(&args->rule, from.radius, to.radius)) *
          ABUT_ROW_I |
      (variant.has_radii_or_filters && query_image->adds_reverse &&
       abut_within(separation.squared, abut_rule_reach(&args->rule, to.radius, from.radius))) *
          ABUT_ROW_J;
  if (!by_vector) return row_mask;
  const double sign = abut_get_role(&view->particles, j) == ABUT_ROLE_GHOST ? 1 : -1;
  ABUT_EACH_AXIS(k) separation.vector[k] *= sign;
  return abut_is_positive(separation.vector) ? row_mask : 0;
}

/* Returns the row mask of candidate j, which is 0 if it is no pair. `known_inside` says that the
 * prefilter has proved it within reach, which usually spares the float64 test. */
ABUT_INLINE int abut_test_pair(const abut_search_args *args, const abut_box *box,
                               abut_variant variant, const abut_query_image *query_image, int32_t j,
                               bool known_inside) {
  int ownership = 1, row_mask = ABUT_ROW_I;
  if (variant.has_radii_or_filters) {
    if (args->has_filters &&
        !abut_passes_filters(&args->queries, query_image->i, &args->grid.view.particles, j,
                             args->list_kind != ABUT_KIND_QUERIES))
      return 0;
    if (args->ghosts_once) ownership = abut_owns_ghost_pair(args, query_image->i, j);
    if (!ownership) return 0;
    if (query_image->adds_reverse) row_mask |= ABUT_ROW_J;
    /* With a gather reach the prefilter tested the larger radius, which settles neither
     * direction. */
    known_inside = known_inside && ownership > 0 &&
                   !(query_image->adds_reverse && args->rule.kind == ABUT_REACH_GATHER);
  }
  if (!known_inside) row_mask = abut_test_exact(args, box, variant, query_image, j, ownership < 0);
  if (variant.has_radii_or_filters && query_image->adds_reverse)
    row_mask &=
        (query_image->i < args->owned_rows) * ABUT_ROW_I | (j < args->owned_rows) * ABUT_ROW_J;
  if (args->list_kind != ABUT_KIND_HALF_BY_INDEX) return row_mask;
  return row_mask &
         (j > abut_index_floor(query_image->i, query_image->image) ? ABUT_ROW_I : ABUT_ROW_J);
}

#endif
