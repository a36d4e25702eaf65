#include "checks.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool read_back(const char *bytes, size_t size, stl_mesh *mesh, stl_error *error) {
  char path[32];
  FILE *file = tmpfile();
  if (!file || fwrite(bytes, 1, size, file) != size || fseek(file, 0, SEEK_SET)) abort();
  snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
  *error = (stl_error){0};
  const bool is_read = stl_read(path, mesh, error);
  fclose(file);
  return is_read;
}

static bool is_sound_refusal(const stl_mesh *mesh, const stl_error *error, size_t size) {
  for (const char *c = error->message; *c; c++)
    if (!isprint((unsigned char)*c)) return false;
  return error->message[0] && error->line >= 0 && (size_t)error->line <= size && !mesh->vertices &&
         !mesh->triangle_count;
}

static bool matches_binary(const stl_mesh *mesh, const char *bytes, size_t size) {
  uint32_t count;
  if (size < 84) return false;
  memcpy(&count, bytes + 80, sizeof count);
  if (count != mesh->triangle_count || (size - 84) / 50 != count) return false;
  for (size_t t = 0; t < count; t++) {
    float record[12];
    memcpy(record, bytes + 84 + 50 * t, sizeof record);
    for (size_t k = 0; k < 9; k++)
      if (mesh->vertices[9 * t + k] != record[3 + k]) return false;
  }
  return true;
}

/* Each vertex must follow the word "vertex", later in the text than the one before it. A solid's
 * name may hold that word too, so the text may have more. */
static bool matches_text(const stl_mesh *mesh, const char *bytes, size_t size) {
  char *text = calloc(size + 1, 1);
  if (!text) abort();
  memcpy(text, bytes, size);
  int64_t matched = 0;
  for (size_t at = 0; at < size && matched < 3 * mesh->triangle_count; at++) {
    if (strncasecmp(text + at, "vertex", 6) != 0) continue;
    char *next = text + at + 6;
    bool is_same = true;
    for (int k = 0; k < 3; k++) is_same &= strtod(next, &next) == mesh->vertices[3 * matched + k];
    matched += is_same;
  }
  free(text);
  return matched == 3 * mesh->triangle_count;
}

bool is_read_soundly(const char *bytes, size_t size) {
  stl_mesh mesh;
  stl_error error;
  if (!read_back(bytes, size, &mesh, &error)) return is_sound_refusal(&mesh, &error, size);
  bool is_sound = mesh.triangle_count > 0 &&
                  (matches_binary(&mesh, bytes, size) || matches_text(&mesh, bytes, size));
  for (int64_t k = 0; k < 9 * mesh.triangle_count; k++) is_sound &= isfinite(mesh.vertices[k]) != 0;
  free(mesh.vertices);
  return is_sound;
}
