/* The kernels that select particles with the skin of wall_skin.h, and store their leaves. */
#ifndef ABUT_CORE_WALLS_WALL_SKIN_KERNELS_H
#define ABUT_CORE_WALLS_WALL_SKIN_KERNELS_H

#include "core/runtime/atomics.h"
#include "core/walls/candidates.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_query.h"
#include "core/walls/wall_set.h"
#include "core/walls/wall_skin.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A particle that is near more leaves than this searches the trees in each step. */
enum { ABUT_MAX_KEPT_LEAVES = 96 };

ABUT_INLINE abut_wall_query abut_reference_query(const abut_wall_pass *pass, int32_t i) {
  const abut_particle_data *references = &pass->skin.references;
  const abut_point point = abut_get_point(references, i);
  const abut_wall_query query = {
      {point.x[0], point.x[1], point.x[2]},           point.radius,
      point.radius + pass->margin + pass->skin.width, abut_bits_or_all(references->categories, i),
      abut_bits_or_all(references->masks, i),         NULL};
  return query;
}

/* This kernel also keeps the placements, so it runs for at least as many indices as there are
 * walls. */
ABUT_INLINE void abut_select_reference(const abut_wall_pass *pass, int64_t index) {
  const abut_wall_skin *skin = &pass->skin;
  const int32_t i = (int32_t)index;
  if (pass->step->error_flag) return;
  if (i < pass->walls.set.count) skin->placements[i] = pass->walls.placements[i];
  if (i >= skin->references.count || abut_get_role(&skin->references, i) != ABUT_ROLE_OWNED) return;
  const abut_wall_query query = abut_reference_query(pass, i);
  if (query.reach > 0 && abut_test_walls(&pass->walls, &query) != ABUT_BEYOND_WALLS)
    pass->selected[abut_atomic_add(&pass->step->skin.selected, 1)] = i;
}

typedef struct abut_leaf_name {
  int32_t wall, node;
} abut_leaf_name;

/* Adds a leaf to some names, unless an earlier image has found it, and returns their number. They
 * stay in the tree's order, which is that of a list of near points. */
ABUT_INLINE int32_t abut_add_leaf_name(abut_leaf_name *names, int32_t count, abut_leaf_name leaf) {
  int32_t place = count;
  for (; place && names[place - 1].wall == leaf.wall && names[place - 1].node >= leaf.node; --place)
    if (names[place - 1].node == leaf.node) return count;
  for (int32_t n = count; n > place; --n) names[n] = names[n - 1];
  names[place] = leaf;
  return count + 1;
}

/* Finds the leaves near a query, and returns their number, or -1 if they are too many. */
ABUT_INLINE int32_t abut_name_leaves(const abut_placed_walls *walls, const abut_wall_query *query,
                                     abut_leaf_name names[ABUT_MAX_KEPT_LEAVES]) {
  abut_candidate_cursor at = abut_before_first_wall();
  int32_t count = 0;
  for (;;) {
    abut_next_image(&at, walls, query, NULL, query->reach);
    if (abut_is_past_walls(&at, walls)) return count;
    while (walls->set.shapes[at.wall].kind == ABUT_WALL_MESH && at.node < at.end) {
      const abut_tree_node node = at.nodes[at.node];
      const abut_leaf_name name = {at.wall, at.node};
      const bool is_hit =
          abut_squared_distance_to_node(&node, at.ball.centre) <= at.ball.squared_radius;
      at.node = is_hit ? at.node + 1 : ABUT_MAX(at.node + 1, node.link);
      if (!is_hit || node.link >= 0) continue;
      if (count == ABUT_MAX_KEPT_LEAVES) return -1;
      count = abut_add_leaf_name(names, count, name);
    }
  }
}

/* Stores the leaves of one selected particle, in the form that abut_wall_query describes. */
ABUT_INLINE void abut_keep_leaves(const abut_wall_pass *pass, int64_t k) {
  const abut_wall_skin *skin = &pass->skin;
  const abut_wall_set *set = &pass->walls.set;
  const abut_wall_query query = abut_reference_query(pass, pass->selected[k]);
  abut_leaf_name names[ABUT_MAX_KEPT_LEAVES];
  const int32_t count = abut_has_too_many_wall_images(&pass->walls, &query)
                            ? -1
                            : abut_name_leaves(&pass->walls, &query, names);
  skin->first_leaves[k] = -1;
  if (count < 0) return;
  uint64_t nodes = (uint64_t)count + 1;
  for (int32_t n = 0; n < count; ++n) nodes += !n || names[n].wall != names[n - 1].wall;
  const uint64_t first = abut_atomic_add(&pass->step->skin.leaves, nodes);
  if (first + nodes > (uint64_t)skin->leaf_capacity) return;

  skin->first_leaves[k] = (int32_t)first;
  abut_tree_node *to = skin->leaves + first;
  for (int32_t n = 0, end = 0; n < count;) {
    const int32_t wall = names[n].wall;
    while (end < count && names[end].wall == wall) ++end;
    *to++ = abut_heading_of(wall, end - n);
    for (; n < end; ++n) *to++ = set->nodes[set->shapes[wall].first_node + names[n].node];
  }
  *to = abut_heading_of(INT32_MAX, 0);
}

#endif
