/* A scene file, which runner/scenes.py writes, holds a header, the positions, and any radii and
 * triangles. */
#ifndef BENCH_SCENE_H
#define BENCH_SCENE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct scene_header {
  char magic[8];
  int64_t stamp; /* runner/scenes.py uses this checksum to detect a stale file. */
  int64_t count;
  int64_t pairs;      /* The half list has this many pairs, counted without abut. */
  int64_t real_bytes; /* Each value takes 4 or 8 bytes. */
  int64_t has_radii;
  int64_t periodic;
  int64_t triangles, wall_contacts; /* The contacts too were counted without abut. */
  double cutoff;
  double box[9];
} scene_header;

typedef struct scene {
  scene_header header;
  void *xyz;        /* The positions are [count][3]. */
  void *radii;      /* The radii follow the positions in memory, or are null. */
  size_t bytes;     /* The positions and radii take this many bytes together. */
  float *triangles; /* The triangles are [triangles][3][3], and follow the radii. */
} scene;

/* Reads DIRECTORY/NAME.scene. Call scene_free even if it fails. */
bool scene_read(scene *loaded, const char *directory, const char *name);
void scene_free(scene *loaded);

#endif
