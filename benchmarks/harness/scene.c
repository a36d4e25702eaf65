#include "scene.h"

#include "failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_valid(const scene_header *header) {
  return memcmp(header->magic, "abutscn1", sizeof header->magic) == 0 && header->count > 0 &&
         header->count <= INT32_MAX && (header->real_bytes == 4 || header->real_bytes == 8);
}

static bool read_contents(scene *loaded, FILE *file) {
  const scene_header *header = &loaded->header;
  if (fread(&loaded->header, sizeof *header, 1, file) != 1 || !is_valid(header)) return false;
  const size_t column = (size_t)(header->count * header->real_bytes);
  loaded->bytes = column * (header->has_radii ? 4 : 3);
  const size_t with_triangles = loaded->bytes + 9 * sizeof(float) * (size_t)header->triangles;
  loaded->xyz = malloc(with_triangles);
  if (!loaded->xyz) return false;
  if (header->has_radii) loaded->radii = (char *)loaded->xyz + 3 * column;
  loaded->triangles = (float *)((char *)loaded->xyz + loaded->bytes);
  return fread(loaded->xyz, with_triangles, 1, file) == 1;
}

bool scene_read(scene *loaded, const char *directory, const char *name) {
  *loaded = (scene){0};
  char path[4096];
  snprintf(path, sizeof path, "%s/%s.scene", directory, name);
  FILE *file = fopen(path, "rb");
  if (!file) return bench_fail("cannot open %s, which benchmarks/run.py makes", path);
  const bool whole = read_contents(loaded, file);
  fclose(file);
  return whole || bench_fail("%s is not a whole scene file", path);
}

void scene_free(scene *loaded) {
  free(loaded->xyz);
  *loaded = (scene){0};
}
