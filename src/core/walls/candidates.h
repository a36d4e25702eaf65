/* Finds the candidates of a ball: the elements whose boxes it meets, in all the walls that a query
 * admits and all their periodic images. The ball's centre is the query's plus an offset.
 *
 * Candidates come in batches, so that a GPU's lanes examine theirs together, and a CPU can prefetch
 * them. Each lane of a team gets a part of them. */
#ifndef ABUT_CORE_WALLS_CANDIDATES_H
#define ABUT_CORE_WALLS_CANDIDATES_H

#include "core/walls/team.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_set.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ABUT_ALIGNED(16) abut_wall_candidate {
  int32_t wall, element; /* The element counts from the wall's first. */
  int32_t image;         /* as abut_shift_at numbers them */
  uint16_t piece, pieces;
} abut_wall_candidate;

enum { ABUT_WALL_BATCH = 8 };

typedef struct abut_candidate_cursor {
  int32_t wall, image, images; /* the current wall, and its current image among so many */
  int32_t node, end;           /* A plane or a cylinder counts as a tree of one node. */
  abut_tree_ball ball;
  const abut_tree_node *nodes; /* the tree, or the query's own leaves of it */
} abut_candidate_cursor;

ABUT_INLINE abut_candidate_cursor abut_before_first_wall(void) {
  const abut_candidate_cursor cursor = {-1, 0, 0, 0, 0, {{0, 0, 0}, 0}, NULL};
  return cursor;
}

ABUT_INLINE bool abut_is_past_walls(const abut_candidate_cursor *at,
                                    const abut_placed_walls *walls) {
  return at->wall >= walls->set.count;
}

/* Moves on to the next image of this wall or of a later one, or past the last. */
ABUT_INLINE void abut_next_image(abut_candidate_cursor *at, const abut_placed_walls *walls,
                                 const abut_wall_query *query, const double offset[3],
                                 double radius) {
  abut_shift_range range;
  for (++at->image; at->image >= at->images; at->image = 0) {
    if (++at->wall >= walls->set.count) return;
    at->images = abut_admits(query, &walls->set.shapes[at->wall])
                     ? abut_find_shifts(walls, query, at->wall, &range)
                     : 0;
  }
  const abut_wall_shape *shape = &walls->set.shapes[at->wall];
  at->node = 0;
  at->end = 1;
  if (shape->kind != ABUT_WALL_MESH) return;
  at->nodes = walls->set.nodes + shape->first_node;
  at->end = shape->node_count;
  if (query->leaves) {
    const abut_tree_node *heading = query->leaves;
    while (heading->link < at->wall) heading += 1 + heading->pieces;
    at->nodes = heading + 1;
    at->end = heading->link == at->wall ? heading->pieces : 0;
  }
  if (!at->end) return;
  double local[3], local_offset[3];
  abut_local_centre(walls, query, at->wall, at->image, local);
  abut_local_offset(&walls->placements[at->wall], offset, local_offset);
  at->ball = abut_ball_in_tree(shape, local, local_offset, radius);
  if (query->leaves) return;
  const abut_field_place place = abut_place_in_field(shape, at->ball.centre);
  if (place.to_field > at->ball.squared_radius) at->end = 0;
  if (!at->end || at->ball.squared_radius > ABUT_RANGE_REACH * ABUT_RANGE_REACH) return;
  const abut_node_range nodes = walls->set.ranges[shape->first_cell + place.cell];
  at->node = nodes.first;
  at->end = nodes.end;
}

ABUT_INLINE void abut_prefetch_for_walls(const void *address) {
#if defined(__CUDA_ARCH__)
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
#else
  __builtin_prefetch(address);
#endif
}

/* Adds leaves of the current tree to a batch of `count`, until either ends, and returns the new
 * count. A team tests consecutive nodes at once, and then skips every subtree that one of them
 * rules out. */
ABUT_INLINE int32_t abut_gather_leaves(abut_candidate_cursor *at, const abut_wall_set *set,
                                       bool team, abut_wall_candidate *batch, int32_t count) {
  const abut_wall_shape *shape = &set->shapes[at->wall];
  const abut_tree_node *nodes = at->nodes;
  const abut_element *elements = set->elements + shape->first_element;
  const int32_t width = team ? ABUT_TEAM_SIZE : 1;
  while (at->node < at->end && !abut_any_in(team, count == ABUT_WALL_BATCH)) {
    const int32_t own = at->node + abut_rank_in(team);
    const abut_tree_node node = nodes[team ? ABUT_MIN(own, at->end - 1) : own];
    abut_prefetch_for_walls(
        &nodes[team ? ABUT_MIN(own + 2 * width, at->end - 1) : ABUT_MAX(node.link, own)]);
    const bool is_hit =
        (!team || own < at->end) &&
        abut_squared_distance_to_node(&node, at->ball.centre) <= at->ball.squared_radius;
    at->node = abut_max_in(team, is_hit ? at->node + width : ABUT_MAX(at->node + width, node.link));
    if (!is_hit || node.link >= 0) continue;
    const abut_wall_candidate leaf = {at->wall, ~node.link, at->image, node.piece, node.pieces};
    batch[count++] = leaf;
    abut_prefetch_for_walls(elements[leaf.element].origin);
    abut_prefetch_for_walls(elements[leaf.element].apex);
  }
  return count;
}

/* Fills a batch, and returns its size. There are no more once the cursor is past the walls. */
ABUT_INLINE int32_t abut_gather_candidates(abut_candidate_cursor *at,
                                           const abut_placed_walls *walls,
                                           const abut_wall_query *query, const double offset[3],
                                           double radius, bool team,
                                           abut_wall_candidate batch[ABUT_WALL_BATCH]) {
  const uint32_t lanes = abut_running_lanes(team);
  int32_t count = 0;
  while (!abut_is_past_walls(at, walls) && !abut_any_in(team, count == ABUT_WALL_BATCH)) {
    const uint32_t in_loop = abut_running_lanes(team);
    if (at->node >= at->end) abut_next_image(at, walls, query, offset, radius);
    if (at->node < at->end && walls->set.shapes[at->wall].kind == ABUT_WALL_MESH) {
      count = abut_gather_leaves(at, &walls->set, team, batch, count);
    } else if (at->node < at->end) {
      const abut_wall_candidate whole = {at->wall, 0, 0, 0, 1};
      if (!abut_rank_in(team)) batch[count++] = whole;
      at->node = at->end;
    }
    abut_converge(in_loop);
  }
  abut_converge(lanes);
  return count;
}

#endif
