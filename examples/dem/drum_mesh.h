#ifndef DEM_DRUM_MESH_H
#define DEM_DRUM_MESH_H

#include "stl.h"

#include <abut/abut.h>

/* Makes a closed drum of radius 1 about the y axis. Its lifters are plates that stand on the inside
 * of the shell, along its whole length. */
stl_mesh make_drum(int32_t facets, int32_t lifters);

/* Gives the middle of a mesh's bounding box, and half of each of its sides. */
void measure_mesh(const stl_mesh *mesh, double middle[3], double half_sides[3]);

/* Moves the middle of the bounding box to the origin, and then scales the mesh. */
void centre_and_scale(stl_mesh *mesh, double scale);

abut_wall wall_of(const stl_mesh *mesh);

#endif
