#include "walls.h"

#include "stl.h"

#include <stdlib.h>

bool load_walls(const struct options *options, abut_grid *grid, abut_walls **walls,
                struct failure *failure) {
  abut_wall meshes[MAX_WALLS];
  abut_walls_options set = {.size = sizeof set, .walls = meshes};
  for (; set.count < options->wall_count; set.count++) {
    stl_mesh mesh;
    stl_error error;
    if (!stl_read(options->walls[set.count], &mesh, &error)) {
      failure_set(failure, FAILURE_DATA, (struct location){options->walls[set.count], error.line},
                  "%s; --wall takes an ASCII or binary STL file", error.message);
      break;
    }
    meshes[set.count] = (abut_wall){.size = sizeof(abut_wall),
                                    .kind = ABUT_WALL_MESH,
                                    .vertices = mesh.vertices,
                                    .vertex_count = 3 * mesh.triangle_count};
  }
  abut_error error;
  if (!failure->code && abut_walls_create(grid, &set, walls, &error) != ABUT_OK)
    failure_set(failure, FAILURE_DATA, (struct location){0}, "--wall: %s", error.message);
  for (int k = 0; k < set.count; k++) free((void *)meshes[k].vertices);
  return !failure->code;
}
