/* Iterates over the elements that lie within some distance of a point, in all the walls that a
 * query admits and all their periodic images. The point is the query's centre plus an offset.
 *
 * On CUDA the lanes of a warp may work as a team, and then each gets a part of the elements. */
#ifndef ABUT_CORE_WALLS_NEAR_ITERATOR_H
#define ABUT_CORE_WALLS_NEAR_ITERATOR_H

#include "core/walls/closest_point.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_set.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* A near point is an element's closest point to a query's centre. */
typedef struct abut_near_point {
  double distance, normal[3];
  int32_t wall, element; /* The element counts from the wall's first. */
  int32_t shift[3];
} abut_near_point;

/* Returns true if `a` comes before `b` in the order of the wall rule. */
ABUT_INLINE bool abut_precedes(const abut_near_point *a, const abut_near_point *b) {
  if (a->distance != b->distance) return a->distance < b->distance;
  if (a->wall != b->wall) return a->wall < b->wall;
  if (a->element != b->element) return a->element < b->element;
  ABUT_EACH_AXIS(k) if (a->shift[k] != b->shift[k]) return a->shift[k] < b->shift[k];
  return false;
}

typedef struct abut_near_iterator {
  double offset[3], reach;
  int32_t wall, image, images; /* the current wall, and its current image among so many */
  int32_t shift[3];
  double local[3], local_offset[3]; /* the query's centre and the offset, in that image's frame */
  abut_tree_ball ball;
  int32_t node, end; /* A plane or a cylinder counts as a tree of one node. */
  int32_t leaves;    /* how many have been examined */

  /* These members describe the latest element. */
  int32_t element;
  abut_closest_point closest;
  double distance;
} abut_near_iterator;

ABUT_INLINE abut_near_iterator abut_begin_near(const double offset[3], double reach) {
  abut_near_iterator it = ABUT_ZEROED;
  ABUT_EACH_AXIS(k) it.offset[k] = offset[k];
  it.reach = reach;
  it.wall = -1;
  return it;
}

/* Moves on to the next image of this wall or a later one. Returns false at the end. */
ABUT_INLINE bool abut_next_image(abut_near_iterator *it, const abut_placed_walls *walls,
                                 const abut_wall_query *query) {
  abut_shift_range range = ABUT_ZEROED;
  if (++it->image < it->images) abut_find_shifts(walls, query, it->wall, &range);
  while (it->image >= it->images) {
    if (++it->wall >= walls->set.count) return false;
    it->image = 0;
    it->images = abut_admits(query, &walls->set.shapes[it->wall])
                     ? abut_find_shifts(walls, query, it->wall, &range)
                     : 0;
  }
  const abut_wall_shape *shape = &walls->set.shapes[it->wall];
  abut_shift_at(&range, it->image, it->shift);
  abut_local_centre(walls, query, it->wall, it->shift, it->local);
  ABUT_EACH_AXIS(a) it->local_offset[a] = abut_dot(walls->placements[it->wall].axes[a], it->offset);
  it->node = 0;
  it->end = 1;
  if (shape->kind != ABUT_WALL_MESH) return true;
  it->ball = abut_ball_in_tree(shape, it->local, it->local_offset, it->reach);
  const int64_t cell = abut_cell_in_reach(&walls->set, shape, &it->ball);
  it->end = cell < 0 ? 0 : shape->node_count;
  if (cell < 0 || it->ball.squared_radius > ABUT_RANGE_REACH * ABUT_RANGE_REACH) return true;
  it->node = walls->set.ranges[cell].first;
  it->end = walls->set.ranges[cell].end;
  return true;
}

/* Goes through the current tree to the next leaf whose box is in reach. Returns false at its end.
 */
ABUT_INLINE bool abut_next_leaf(abut_near_iterator *it, const abut_tree_node *nodes,
                                abut_tree_node *leaf) {
  while (it->node < it->end) {
    *leaf = nodes[it->node++];
    const bool is_hit =
        abut_squared_distance_to_node(leaf, it->ball.centre) <= it->ball.squared_radius;
    if (is_hit && leaf->link < 0) return true;
    if (!is_hit && leaf->link >= 0) it->node = leaf->link;
  }
  return false;
}

#ifdef __CUDA_ARCH__
/* A team tests 32 consecutive nodes at once, and then skips every subtree that one of them rules
 * out. Returns true to each lane that has a leaf. */
__device__ __forceinline__ bool
abut_next_leaves(abut_near_iterator *it, const abut_tree_node *nodes, abut_tree_node *leaf) {
  const int32_t own = it->node + static_cast<int32_t>(threadIdx.x % 32);
  *leaf = nodes[min(own, it->end - 1)];
  const bool is_hit = own < it->end && abut_squared_distance_to_node(leaf, it->ball.centre) <=
                                           it->ball.squared_radius;
  it->node = max(it->node + 32, is_hit ? 0 : leaf->link);
  for (int distance = 16; distance; distance /= 2)
    it->node = max(it->node, __shfl_xor_sync(~0U, it->node, distance));
  return is_hit && leaf->link < 0;
}
#endif

ABUT_INLINE int abut_rank_in(bool team) {
#ifdef __CUDA_ARCH__
  if (team) return static_cast<int>(threadIdx.x % 32);
#endif
  (void)team;
  return 0;
}

/* Gives the closest point of an element of the current image, to the query's centre plus `offset`.
 * The offset is added last, so that it keeps its precision far from the origin. */
ABUT_INLINE abut_closest_point abut_closest_from(const abut_wall_set *set, int32_t wall,
                                                 int32_t index, const double local[3],
                                                 const double offset[3]) {
  const abut_wall_shape *shape = &set->shapes[wall];
  const abut_element *element = &set->elements[shape->first_element + index];
  double from_origin[3];
  ABUT_EACH_AXIS(k) from_origin[k] = local[k] - element->origin[k] + offset[k];
  return abut_closest_point_of(element, shape->kind, from_origin);
}

/* Takes one step, and returns false at the end. Otherwise it sets `found` to true if the step has
 * met an element within reach. A team's lanes all take the same steps. */
ABUT_INLINE bool abut_next_element(abut_near_iterator *it, const abut_placed_walls *walls,
                                   const abut_wall_query *query, bool team, bool *found) {
  *found = false;
  while (it->node >= it->end)
    if (!abut_next_image(it, walls, query)) return false;
  const abut_wall_shape *shape = &walls->set.shapes[it->wall];
  const abut_tree_node *nodes = walls->set.nodes + shape->first_node;
  abut_tree_node leaf = {{0, 0, 0}, ~0, {0, 0, 0}, 0, 1};
  if (shape->kind != ABUT_WALL_MESH) {
    ++it->node;
    if (abut_rank_in(team)) return true;
#ifdef __CUDA_ARCH__
  } else if (team) {
    if (!abut_next_leaves(it, nodes, &leaf)) return true;
#endif
  } else if (!abut_next_leaf(it, nodes, &leaf)) {
    return true;
  }
  ++it->leaves;
  it->element = ~leaf.link;
  it->closest = abut_closest_from(&walls->set, it->wall, it->element, it->local, it->local_offset);
  it->distance = abut_distance_of(&it->closest);
  *found = it->distance < it->reach &&
           abut_is_in_piece(&walls->set.elements[shape->first_element + it->element], &it->closest,
                            leaf.piece, leaf.pieces);
  return true;
}

/* Returns the element that an iterator with no offset has found. */
ABUT_INLINE abut_near_point abut_near_point_of(const abut_near_iterator *it,
                                               const abut_placed_walls *walls) {
  const abut_wall_shape *shape = &walls->set.shapes[it->wall];
  const abut_placement *placement = &walls->placements[it->wall];
  abut_near_point point = {
      it->distance, {0, 0, 0}, it->wall, it->element, {it->shift[0], it->shift[1], it->shift[2]}};
  double local[3];
  abut_normal_at(&walls->set.elements[shape->first_element + it->element], shape->kind,
                 &it->closest, it->distance, local);
  ABUT_EACH_AXIS(k) {
    const double row[3] = {placement->axes[0][k], placement->axes[1][k], placement->axes[2][k]};
    point.normal[k] = abut_dot(row, local) + 0.0; /* Adding 0 turns -0 into 0. */
  }
  return point;
}

#endif
