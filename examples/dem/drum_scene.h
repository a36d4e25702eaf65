/* These functions make the drum's grains and its model, for one process or for several ranks. */
#ifndef DEM_DRUM_SCENE_H
#define DEM_DRUM_SCENE_H

#include "drum_mesh.h"
#include "physics.h"

typedef struct drum_size {
  double radius, half_length;
} drum_size;

/* Reads an STL file, or exits with a message. */
stl_mesh read_drum(const char *path);

/* Scales the mesh until `count` grains fit inside it. */
drum_size scale_drum(stl_mesh *mesh, int32_t count);

/* Puts up to `end` grains on a lattice, from the bottom up, and returns how many fit. It stores
 * those from `first` on. */
int32_t place_grains(drum_size size, int32_t first, int32_t end, grain *grains);

dem_params make_model(drum_size size, int32_t count);

/* Counts the grains outside the cylinder that the mesh sweeps. */
int32_t count_escaped(const grain *grains, int32_t count, const stl_mesh *mesh, drum_size size);
void report_escaped(int64_t count);

#endif
