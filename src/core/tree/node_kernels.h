/* The kernel that makes one level of a tree's nodes from the level below. */
#ifndef ABUT_CORE_TREE_NODE_KERNELS_H
#define ABUT_CORE_TREE_NODE_KERNELS_H

#include "core/tree/tree.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_node_args {
  abut_tree tree;
  abut_particle_data particles;
  const abut_grid_params *params;
  const uint32_t *has_large_system;
  int32_t level;
} abut_node_args;

/* Returns the lowest particle of some children that all lie at one position, and otherwise -1. */
ABUT_INLINE int32_t abut_find_pile(const abut_node_args *args, abut_tree_range children) {
  const abut_tree *tree = &args->tree;
  const int32_t *lowest =
      (args->level == 1 ? tree->order : tree->piles + tree->first_node[args->level - 1]) +
      children.first;
  int32_t pile = lowest[0];
  for (int32_t child = 0; child < children.count && pile >= 0; ++child) {
    if (lowest[child] < 0 || !abut_is_active(&args->particles, lowest[child])) return -1;
    const abut_point a = abut_get_point(&args->particles, pile),
                     b = abut_get_point(&args->particles, lowest[child]);
    if (a.x[0] != b.x[0] || a.x[1] != b.x[1] || a.x[2] != b.x[2]) return -1;
    pile = ABUT_MIN(pile, lowest[child]);
  }
  return pile;
}

/* A node with no particle that pairs has its low corner at +infinity. */
ABUT_INLINE void abut_bound_node(const abut_node_args *args, int64_t node) {
  const abut_tree *tree = &args->tree;
  if (!args->params->count || !*args->has_large_system) return;
  const bool is_lowest = args->level == 1;
  const abut_tree_range all = {0, tree->count};
  const abut_tree_range children = abut_children_of(all, args->level, (int32_t)node);
  const int64_t stride = is_lowest ? tree->point_stride : tree->node_stride;
  const double *child =
      (is_lowest ? tree->points : tree->nodes + tree->first_node[args->level - 1]) + children.first;
  double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
  double radius = 0;
  ABUT_UNROLL(8) for (int32_t n = 0; n < children.count; ++n, ++child) {
    ABUT_EACH_AXIS(k) {
      const double top = child[(is_lowest ? k : ABUT_TREE_HIGH + k) * stride];
      low[k] = ABUT_MIN(low[k], child[k * stride]);
      high[k] = top > high[k] && top < INFINITY ? top : high[k];
    }
    if (args->particles.has_radii) radius = ABUT_MAX(radius, child[ABUT_TREE_RADIUS * stride]);
  }
  const int64_t at = tree->first_node[args->level] + node;
  ABUT_EACH_AXIS(k) {
    tree->nodes[(ABUT_TREE_LOW + k) * tree->node_stride + at] = low[k];
    tree->nodes[(ABUT_TREE_HIGH + k) * tree->node_stride + at] = high[k];
  }
  tree->nodes[ABUT_TREE_RADIUS * tree->node_stride + at] = radius;
  const bool is_point = low[0] == high[0] && low[1] == high[1] && low[2] == high[2];
  tree->piles[at] = is_point ? abut_find_pile(args, children) : -1;
}

#endif
