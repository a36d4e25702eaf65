/* The handle of a set of walls, and the flow that prepares it. */
#ifndef ABUT_CORE_WALLS_WALLS_H
#define ABUT_CORE_WALLS_WALLS_H

#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/walls/wall_set.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

enum {
  ABUT_WALLS_SHAPES,
  ABUT_WALLS_ELEMENTS,
  ABUT_WALLS_NODES,
  ABUT_WALLS_DISTANCES,
  ABUT_WALLS_RANGES,
  ABUT_WALLS_BUFFERS
};

/* A node's link has 32 bits, which limits the elements of a set. */
enum { ABUT_MAX_ELEMENTS = 1 << 29 };

struct abut_walls {
  abut_context *context;
  abut_buffer self; /* the memory of this struct */
  abut_wall_set set;
  uint64_t serial; /* tells it from an earlier set at the same address */
  bool has_mesh;
  abut_buffer buffers[ABUT_WALLS_BUFFERS];
};

/* Gives vertex v of a mesh's triangle t. All three count from 0, but the mesh's indices from
 * `base`. The index must be in range. */
void abut_read_vertex(const abut_wall *mesh, int32_t base, int64_t t, int v, double vertex[3]);

/* `options` and its `count` walls in `given` must have been checked, with the defaults filled in.
 */
void abut_prepare_walls(abut_call *call, const abut_walls_options *options, const abut_wall *given,
                        abut_walls *walls);

#endif
