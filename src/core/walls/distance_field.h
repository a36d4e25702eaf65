/* Makes a mesh's distance field, on the host. With one look-up in it a search rejects a particle
 * that is far from the mesh, in whatever order the particles come. */
#ifndef ABUT_CORE_WALLS_DISTANCE_FIELD_H
#define ABUT_CORE_WALLS_DISTANCE_FIELD_H

#include "core/walls/wall_set.h"
#include <stdint.h>

/* Sets the corner, unit, size and cells of a mesh with these bounds. Returns the number of cells,
 * which follows the number of triangles up to a limit. */
int32_t abut_lay_out_field(abut_wall_shape *shape, const double low[3], const double high[3],
                           int32_t triangles);

void abut_fill_field(const abut_wall_shape *shape, const abut_element *triangles,
                     const abut_tree_node *nodes, uint8_t *distances, abut_node_range *ranges);

#endif
