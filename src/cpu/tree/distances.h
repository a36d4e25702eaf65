/* The squared distances from a query to a vector of a tree's particles or nodes. They round as the
 * pair rule does, so in open space a particle's is the rule's own, and a node's is never above it.
 */
#ifndef ABUT_CPU_TREE_DISTANCES_H
#define ABUT_CPU_TREE_DISTANCES_H

#include "core/tree/tree.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <stdint.h>

/* Returns the mask of the first `count` of a node's children. */
ABUT_INLINE uint32_t first_children(int32_t count) {
  return (uint32_t)((UINT64_C(1) << count) - 1);
}

/* Returns the bit of a sorted index among some children, or 0 if it is not one of them. */
ABUT_INLINE uint32_t bit_among(abut_tree_range children, int32_t index) {
  const uint32_t place = (uint32_t)index - (uint32_t)children.first;
  return place < ABUT_TREE_WIDTH ? UINT32_C(1) << place : 0;
}

ABUT_INLINE vdouble squared_length(const vdouble d[3]) {
  return (d[0] * d[0] + d[1] * d[1]) + d[2] * d[2];
}

ABUT_INLINE vdouble squared_to_points(const double *first, int64_t stride, const double centre[3]) {
  vdouble d[3];
  ABUT_EACH_AXIS(k) d[k] = load_doubles(first + k * stride) - centre[k];
  return squared_length(d);
}

ABUT_INLINE vdouble squared_to_nodes(const double *first, int64_t stride, const double centre[3]) {
  vdouble d[3];
  ABUT_EACH_AXIS(k) {
    const vdouble below = load_doubles(first + (ABUT_TREE_LOW + k) * stride) - centre[k];
    const vdouble above = centre[k] - load_doubles(first + (ABUT_TREE_HIGH + k) * stride);
    d[k] = vmaxd(vmaxd(below, above), broadcast_double(0));
  }
  return squared_length(d);
}

#endif
