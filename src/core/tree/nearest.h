/* What both back ends share of a search for the nearest: the order of entries, and the plan by
 * which a query's periodic images are searched. */
#ifndef ABUT_CORE_TREE_NEAREST_H
#define ABUT_CORE_TREE_NEAREST_H

#include "core/search/image.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_near_entry {
  double squared; /* d.d of the pair rule */
  int64_t image;  /* For one j, images are in the order of their shifts. */
  int32_t j;
} abut_near_entry;

ABUT_INLINE bool abut_is_nearer(const abut_near_entry *a, const abut_near_entry *b) {
  if (a->squared != b->squared) return a->squared < b->squared;
  return a->j != b->j ? a->j < b->j : a->image < b->image;
}

/* Returns what an entry must be nearer than while a row is not yet full: the reach itself. */
ABUT_INLINE abut_near_entry abut_entry_at_reach(const abut_tree_query *query) {
  const abut_near_entry entry = {abut_multiply(query->least, query->least), 0, -1};
  return entry;
}

/* Returns the greatest squared distance between wrapped positions that may precede `last`. In open
 * space those are the caller's own positions, and rounding keeps every order. */
ABUT_INLINE double abut_squared_limit(const abut_tree_query *query, const abut_near_entry *last) {
  if (!query->box->periodic) return last->squared;
  const double distance = sqrt(last->squared),
               padded = distance + abut_tolerance_of(query, distance);
  return padded * padded;
}

/* Returns the entry of particle j in the query's current image. */
ABUT_INLINE abut_near_entry abut_exact_entry(const abut_tree_pass *pass,
                                             const abut_tree_query *query, int32_t j) {
  const abut_point from = abut_get_point(&pass->search.queries, query->at.i),
                   to = abut_get_point(&pass->search.grid.view.particles, j);
  abut_separation separation;
  abut_separate(query->box, query->box->periodic, &from, &to, query->at.image, &separation);
  const abut_near_entry entry = {separation.squared, abut_pack_image(query->at.image), j};
  return entry;
}

/* Does the same for a candidate whose squared distance between wrapped positions is known. The
 * entry is infinitely far if a filter drops it. `may_repeat` is false if no box is periodic; it is
 * a parameter so that a caller can pass a constant. */
ABUT_INLINE abut_near_entry abut_candidate_entry(const abut_tree_pass *pass,
                                                 const abut_tree_query *query, bool may_repeat,
                                                 int32_t j, double squared) {
  abut_near_entry entry = {squared, 0, j};
  if (may_repeat && query->box->periodic) entry = abut_exact_entry(pass, query, j);
  if (!abut_is_entry(pass, query, j, true)) entry.squared = INFINITY;
  return entry;
}

/* Returns true if a node is a pile that holds nothing nearer than `last`. Its distance may tie with
 * that of `last`, so its box cannot rule it out. */
ABUT_INLINE bool abut_is_spent_pile(const abut_tree_pass *pass, const abut_tree_query *query,
                                    int level, int32_t node, const abut_near_entry *last) {
  const int32_t lowest = pass->tree.piles[pass->tree.first_node[level] + node];
  if (lowest < 0) return false;
  const abut_near_entry first = abut_exact_entry(pass, query, lowest);
  return !abut_is_nearer(&first, last);
}

/* Returns the particles that a query searches first: its neighbours in the sorted order, which give
 * a near bound. They are whole nodes of level 1, or none. */
ABUT_INLINE abut_tree_range abut_home_of(const abut_tree_query *query) {
  const abut_tree_range none = {-1, 0};
  if (query->self < 0 || query->system.count <= ABUT_SMALL_SYSTEM) return none;
  return abut_children_of(query->system, 1, query->self / ABUT_TREE_WIDTH);
}

/* Images are searched in shells round the primary one. Each shell is twice as thick as the last,
 * until the row is full, and then one more takes in all that could still hold a nearer entry. */
typedef struct abut_shell {
  abut_image_range range;
  int32_t inner,
      outer; /* It holds the images that are more than `inner` boxes away, up to `outer`. */
} abut_shell;

ABUT_INLINE abut_shell abut_primary_shell(void) {
  const abut_shell shell = {{{0, 0, 0}, {0, 0, 0}}, -1, 0};
  return shell;
}

ABUT_INLINE bool abut_is_in_shell(const abut_shell *shell, const int32_t image[3]) {
  bool is_beyond = false;
  ABUT_EACH_AXIS(k) is_beyond |= image[k] > shell->inner || -image[k] > shell->inner;
  return is_beyond;
}

/* Moves on to the next shell, or returns false if none is needed. Once the images next to the
 * primary one are done, every particle has been met, so a row that is still empty with no cutoff
 * will stay so. */
ABUT_INLINE bool abut_next_shell(const abut_tree_pass *pass, const abut_tree_query *query,
                                 int32_t length, const abut_near_entry *last, abut_shell *shell) {
  const int32_t farthest = (int32_t)ABUT_MAX_IMAGES;
  const bool is_unlimited = query->least >= ABUT_MAX_REACH;
  if (!query->box->periodic || shell->outer >= farthest ||
      (shell->outer && !length && is_unlimited))
    return false;
  shell->inner = shell->outer;
  shell->outer = length == pass->fill.padding.width ? farthest : ABUT_MAX(2 * shell->outer, 1);
  if (!abut_find_images(pass, query, sqrt(last->squared), shell->outer, &shell->range))
    return false;
  return abut_is_in_shell(shell, shell->range.low) || abut_is_in_shell(shell, shell->range.high);
}

#endif
