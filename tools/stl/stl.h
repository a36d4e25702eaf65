/* This reader of binary and ASCII STL files serves the command and the examples. */
#ifndef ABUT_STL_H
#define ABUT_STL_H

#include <stdbool.h>
#include <stdint.h>

typedef struct stl_mesh {
  double *vertices; /* [triangle_count][3][3]; the caller frees them */
  int64_t triangle_count;
} stl_mesh;

typedef struct stl_error {
  int64_t line; /* Lines count from 1, and 0 means that the error concerns none. */
  char message[200];
} stl_error;

/* Reads every triangle of every solid in a file. The file's normals are not used. Returns false,
 * with an empty mesh, if the file cannot be read, is cut off or malformed, or has no triangles. */
bool stl_read(const char *path, stl_mesh *mesh, stl_error *error);

#endif
