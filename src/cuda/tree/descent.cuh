/* The descent of a tree by a warp, whose lanes each test one child of a node. All the lanes call
 * these functions together, with the same query or packet of queries. */
#pragma once

#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/compiler.h>
#include <cmath>
#include <cstdint>

namespace abut {

static_assert(ABUT_TREE_WIDTH == warp_size);

/* Returns the squared distance between a node and a box. It rounds as the pair rule does, so in
 * open space it is never above the rule's own for any two points in them. */
__device__ __forceinline__ double squared_between(const abut_tree &tree, int level, int32_t node,
                                                  const double low[3], const double high[3]) {
  const double *const columns = tree.nodes + tree.first_node[level] + node;
  double d[3];
  ABUT_EACH_AXIS(k) {
    const double below = __ldg(columns + (ABUT_TREE_LOW + k) * tree.node_stride) - high[k];
    const double above = low[k] - __ldg(columns + (ABUT_TREE_HIGH + k) * tree.node_stride);
    d[k] = below > 0 ? below : above > 0 ? above : 0;
  }
  return abut_dot(d, d);
}

/* These return the squared distance from a query to the lane's child, or infinity if it has none.
 * In open space a particle's is the pair rule's own. */
__device__ __forceinline__ double
squared_to_point(const abut_tree &tree, const abut_tree_query &query, abut_tree_range points) {
  const int32_t at = points.first + lane();
  if (lane() >= points.count || at == abut_self_in_image(&query)) return INFINITY;
  double d[3];
  ABUT_EACH_AXIS(k) d[k] = __ldg(tree.points + k * tree.point_stride + at) - query.centre[k];
  return abut_dot(d, d);
}

__device__ __forceinline__ double squared_to_node(const abut_tree &tree,
                                                  const abut_tree_query &query, int level,
                                                  abut_tree_range nodes) {
  if (lane() >= nodes.count) return INFINITY;
  return squared_between(tree, level, nodes.first + lane(), query.centre, query.centre);
}

/* Gives a search each group of particles that it may need in its query's current image. The search
 * has these members:
 *
 *   rank_nodes(level, nodes) returns a rank for the lane's node, or `no_rank` to skip the node;
 *   next_node(level, first, rank) returns the next node to enter, or -1, and updates the ranks;
 *   take_points(points) takes up to 32 particles. */
constexpr uint32_t no_rank = UINT32_MAX;

template <typename Search>
__device__ __forceinline__ void descend(Search &search, abut_tree_range system, int top_level) {
  /* Each level has the first of its current nodes, and the lane's rank among those. */
  int32_t firsts[ABUT_TREE_LEVELS];
  uint32_t ranks[ABUT_TREE_LEVELS];
  abut_tree_range children = abut_nodes_over(system, top_level);
  for (int level = top_level;;) {
    if (level) {
      firsts[level] = children.first;
      ranks[level] = search.rank_nodes(level, children);
    } else {
#pragma unroll 1
      for (int32_t done = 0; done < children.count; done += warp_size)
        search.take_points({children.first + done, min(children.count - done, warp_size)});
      ++level;
    }
    int32_t node = -1;
    while (level <= top_level && (node = search.next_node(level, firsts[level], ranks[level])) < 0)
      ++level;
    if (node < 0) return;
    children = abut_children_of(system, level--, node);
  }
}

} // namespace abut
