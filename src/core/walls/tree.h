/* Builds the tree of a mesh's bounding boxes, on the host. */
#ifndef ABUT_CORE_WALLS_TREE_H
#define ABUT_CORE_WALLS_TREE_H

#include "core/walls/wall_set.h"
#include <stdint.h>

/* Returns the number of leaves for a mesh, and in `max_pieces` the most for any one triangle. */
int32_t abut_count_leaves(const abut_wall_shape *shape, const abut_element *triangles,
                          int32_t count, int32_t *max_pieces);

/* Writes the shape's `node_count` nodes, which are one fewer than twice the leaves. */
void abut_build_tree(const abut_wall_shape *shape, const abut_element *triangles, int32_t count,
                     abut_tree_node *nodes);

#endif
