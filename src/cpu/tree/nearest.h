/* Fills the row of one query of a tree with its nearest entries. They are kept in order, and the
 * children of each node are taken nearest first. */
#ifndef ABUT_CPU_TREE_NEAREST_H
#define ABUT_CPU_TREE_NEAREST_H

#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/tree/nearest.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cpu/simd/simd.h"
#include "cpu/tree/distances.h"
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct nearest_search {
  const abut_tree_pass *pass;
  abut_tree_query query;
  abut_near_entry *entries;
  int32_t length, width;
  abut_near_entry last; /* An entry must be nearer than this. */
  double limit;         /* abut_squared_limit of `last` */
  int32_t home;         /* the first particle of the node that is already searched, or -1 */
} nearest_search;

ABUT_INLINE void insert_entry(nearest_search *search, abut_near_entry entry) {
  abut_near_entry *entries = search->entries;
  search->length += search->length < search->width;
  int32_t at = search->length - 1;
  for (; at && entry.squared < entries[at - 1].squared; --at) entries[at] = entries[at - 1];
  for (; at && abut_is_nearer(&entry, &entries[at - 1]); --at) entries[at] = entries[at - 1];
  entries[at] = entry;
  if (search->length == search->width) search->last = entries[search->length - 1];
}

static void take_points(nearest_search *search, abut_tree_range points) {
  const abut_tree *tree = &search->pass->tree;
  const abut_tree_query *query = &search->query;
  double squared[ABUT_TREE_WIDTH];
  uint32_t near = 0;
  for (int32_t k = 0; k < points.count; k += WIDE_LANES) {
    const vdouble some =
        squared_to_points(tree->points + points.first + k, tree->point_stride, query->centre);
    store_doubles(squared + k, some);
    near |= at_most(some, broadcast_double(search->limit)) << k;
  }
  near &= first_children(points.count) & ~bit_among(points, abut_self_in_image(query));
  if (!near) return;
  for (; near; near &= near - 1) {
    const int k = abut_lowest_bit(near);
    const abut_near_entry entry =
        abut_candidate_entry(search->pass, query, true, tree->order[points.first + k], squared[k]);
    if (abut_is_nearer(&entry, &search->last)) insert_entry(search, entry);
  }
  search->limit = abut_squared_limit(query, &search->last);
}

/* Removes and returns the nearest of some children, and drops those beyond a limit. Returns -1 if
 * none is left. */
ABUT_INLINE int take_nearest(const double *squared, double limit, uint32_t *children) {
  int nearest = -1;
  double least = INFINITY;
  for (uint32_t left = *children; left; left &= left - 1) {
    const int k = abut_lowest_bit(left);
    *children ^= (uint32_t)(squared[k] > limit) << k;
    nearest = squared[k] < least ? k : nearest;
    least = ABUT_MIN(least, squared[k]);
  }
  if (!*children) return -1;
  *children ^= UINT32_C(1) << nearest;
  return nearest;
}

static void take_nodes(nearest_search *search, int level, abut_tree_range nodes) {
  const abut_tree *tree = &search->pass->tree;
  const abut_tree_query *query = &search->query;
  const double *first = tree->nodes + tree->first_node[level] + nodes.first;
  double squared[ABUT_TREE_WIDTH];
  uint32_t near = 0;
  for (int32_t k = 0; k < nodes.count; k += WIDE_LANES) {
    const vdouble some = squared_to_nodes(first + k, tree->node_stride, query->centre);
    store_doubles(squared + k, some);
    near |= at_most(some, broadcast_double(search->limit)) << k;
  }
  near &= first_children(nodes.count);
  for (int k; (k = take_nearest(squared, search->limit, &near)) >= 0;) {
    if (abut_is_spent_pile(search->pass, query, level, nodes.first + k, &search->last)) continue;
    const abut_tree_range children = abut_children_of(query->system, level, nodes.first + k);
    if (level > 1)
      take_nodes(search, level - 1, children);
    else if (children.first != search->home)
      take_points(search, children);
  }
}

static void take_image(nearest_search *search, int top_level) {
  const abut_tree_range system = search->query.system;
  const abut_tree_range home = abut_home_of(&search->query);
  search->home = abut_self_in_image(&search->query) < 0 ? -1 : home.first;
  if (search->home >= 0) take_points(search, home);
  if (top_level) take_nodes(search, top_level, abut_nodes_over(system, top_level));
  for (int32_t done = 0; !top_level && done < system.count; done += ABUT_TREE_WIDTH)
    take_points(search, (abut_tree_range){system.first + done,
                                          ABUT_MIN(system.count - done, ABUT_TREE_WIDTH)});
}

/* Finds the entries that precede `last`, or as many of them as fit. */
static void take_all_images(nearest_search *search, abut_near_entry last) {
  const int top_level = abut_top_level(search->query.system);
  abut_shell shell = abut_primary_shell();
  search->length = 0;
  search->last = last;
  search->limit = abut_squared_limit(&search->query, &last);
  do {
    ABUT_EACH_IMAGE(&shell.range, &search->query) {
      if (abut_is_in_shell(&shell, search->query.at.image)) take_image(search, top_level);
    }
  } while (abut_next_shell(search->pass, &search->query, search->length, &search->last, &shell));
}

/* Returns the row's length. `typical` is a running mean of the squared distance to the last entry
 * of the thread's earlier rows, or 0. A first attempt looks only a little farther than that, which
 * spares most insertions. */
static int64_t search_nearest(const abut_tree_pass *pass, const abut_tree_query *query,
                              double *typical) {
  const abut_fill_output *fill = &pass->fill;
  abut_near_entry entries[ABUT_MAX_NEAREST];
  nearest_search search = {
      .pass = pass, .query = *query, .entries = entries, .width = fill->padding.width};
  const abut_near_entry at_reach = abut_entry_at_reach(query);
  const abut_near_entry guess = {*typical * (1 + 1.4 / sqrt(search.width)), 0, -1};
  const bool guesses = guess.squared > 0 && guess.squared < at_reach.squared &&
                       query->system.count > ABUT_SMALL_SYSTEM;
  if (guesses) take_all_images(&search, guess);
  if (search.length < search.width) take_all_images(&search, at_reach);
  if (search.length == search.width) {
    const double reached = search.last.squared;
    *typical = reached < 2 * *typical && 2 * reached > *typical ? 0.75 * *typical + 0.25 * reached
                                                                : reached;
  }

  for (int32_t k = 0; k < search.length; ++k) {
    const int64_t slot = abut_padded_slot(&fill->padding, query->at.i, k);
    fill->j[slot] = entries[k].j + fill->base;
    if (fill->images) fill->images[slot] = entries[k].image;
  }
  return search.length;
}

#endif
