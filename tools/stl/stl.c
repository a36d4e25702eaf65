#include "stl.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A binary file is a header that ends with the count, and then a record for each triangle. */
enum { COUNT_OFFSET = 80, HEADER_BYTES = 84, RECORD_BYTES = 50, VERTICES_OFFSET = 12 };
enum { TRIANGLE_NUMBERS = 9, MIN_FACET_CHARACTERS = 60, MAX_QUOTED = 40 };

#define FAIL(error, at_line, ...)                                                                  \
  ((error)->line = (at_line), snprintf((error)->message, sizeof(error)->message, __VA_ARGS__),     \
   false)

static bool allocate_triangles(stl_mesh *mesh, size_t count, stl_error *error) {
  mesh->vertices = calloc(count + 1, TRIANGLE_NUMBERS * sizeof(double));
  return mesh->vertices || FAIL(error, 0, "%s", strerror(errno));
}

/* ---- Binary ---- */

static uint32_t little_endian_word(const char *bytes) {
  uint32_t word = 0;
  for (int k = 3; k >= 0; k--) word = word << 8 | (unsigned char)bytes[k];
  return word;
}

/* Many binary files start with "solid" too, but text has no null byte. A count below 2^24 has
 * one, and so does nearly any record. */
static bool is_binary(const char *bytes, size_t size) {
  return memchr(bytes, 0,
                size < HEADER_BYTES + RECORD_BYTES ? size : HEADER_BYTES + RECORD_BYTES) ||
         (size >= HEADER_BYTES &&
          size - HEADER_BYTES == (size_t)RECORD_BYTES * little_endian_word(bytes + COUNT_OFFSET));
}

static bool read_binary(const char *bytes, size_t size, stl_mesh *mesh, stl_error *error) {
  if (size < HEADER_BYTES)
    return FAIL(error, 0, "the file is cut off at offset %zu, inside the header of binary STL",
                size);
  const size_t count = little_endian_word(bytes + COUNT_OFFSET);
  const size_t room = (size - HEADER_BYTES) / RECORD_BYTES;
  if (room < count)
    return FAIL(error, 0,
                "the file ends at offset %zu, after %zu of its %zu triangles: it is cut off, or is "
                "neither binary STL nor ASCII text",
                size, room, count);
  if (room > count)
    return FAIL(error, 0, "the count at offset %d is %zu, but the file holds %zu triangles",
                COUNT_OFFSET, count, room);
  if (!allocate_triangles(mesh, count, error)) return false;
  for (size_t k = 0; k < TRIANGLE_NUMBERS * count; k++) {
    const size_t offset = HEADER_BYTES + k / TRIANGLE_NUMBERS * RECORD_BYTES + VERTICES_OFFSET +
                          k % TRIANGLE_NUMBERS * sizeof(float);
    const uint32_t word = little_endian_word(bytes + offset);
    float coordinate;
    memcpy(&coordinate, &word, sizeof coordinate);
    if (!isfinite(coordinate))
      return FAIL(error, 0, "the coordinate at offset %zu is NaN or infinite", offset);
    mesh->vertices[k] = coordinate;
  }
  mesh->triangle_count = (int64_t)count;
  return true;
}

/* ---- ASCII ---- */

/* A scanner holds the current word of null-terminated text. The word is empty at the end. */
typedef struct scanner {
  const char *word, *word_end, *end;
  int64_t line;
  stl_error *error;
} scanner;

static void next_word(scanner *s) {
  const char *c = s->word_end;
  int64_t lines = 0;
  for (; isspace((unsigned char)*c); c++) lines += *c == '\n' || (*c == '\r' && c[1] != '\n');
  if (c < s->end) s->line += lines;
  for (s->word = c; c < s->end && !isspace((unsigned char)*c);) c++;
  s->word_end = c;
}

static bool word_is(const scanner *s, const char *keyword) {
  const size_t length = strlen(keyword);
  return (size_t)(s->word_end - s->word) == length && !strncasecmp(s->word, keyword, length);
}

static bool refuse_word(const scanner *s, const char *expected) {
  if (s->word == s->end)
    return FAIL(s->error, s->line, "the file is cut off: it ends where %s is due", expected);
  char shown[MAX_QUOTED + 1] = {0};
  for (int k = 0; k < MAX_QUOTED && s->word + k < s->word_end; k++)
    shown[k] = isprint((unsigned char)s->word[k]) ? s->word[k] : '?';
  return FAIL(s->error, s->line, "found \"%s\" where %s is due%s", shown, expected,
              s->word_end == s->end ? ": the file may be cut off" : "");
}

static bool take_keyword(scanner *s, const char *keyword) {
  if (!word_is(s, keyword)) {
    char expected[MAX_QUOTED];
    snprintf(expected, sizeof expected, "\"%s\"", keyword);
    return refuse_word(s, expected);
  }
  next_word(s);
  return true;
}

/* The rest of the line is the solid's name. */
static bool take_keyword_and_name(scanner *s, const char *keyword) {
  const int64_t line = s->line;
  if (!take_keyword(s, keyword)) return false;
  while (s->line == line && s->word < s->end) next_word(s);
  return true;
}

static bool take_coordinate(scanner *s, double *coordinate) {
  char *end;
  *coordinate = strtod(s->word, &end);
  if (end == s->word || end != s->word_end || !isfinite(*coordinate))
    return refuse_word(s, "a finite number, such as -1.5e3,");
  next_word(s);
  return true;
}

/* Writers spell the normal of a triangle with no area in many ways, or leave it out. */
static bool take_facet(scanner *s, double *vertices) {
  if (!take_keyword(s, "facet")) return false;
  for (int words = 0; words < 4 && !word_is(s, "outer"); words++) next_word(s);
  if (!take_keyword(s, "outer") || !take_keyword(s, "loop")) return false;
  for (int k = 0; k < TRIANGLE_NUMBERS; k++)
    if ((k % 3 == 0 && !take_keyword(s, "vertex")) || !take_coordinate(s, &vertices[k]))
      return false;
  return take_keyword(s, "endloop") && take_keyword(s, "endfacet");
}

static bool read_text(const char *text, size_t size, stl_mesh *mesh, stl_error *error) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  scanner s = {.word_end = text, .end = text + size, .line = 1, .error = error};
  if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
    s.word_end += strlen(byte_order_mark);
  if (!allocate_triangles(mesh, size / MIN_FACET_CHARACTERS, error)) return false;
  for (next_word(&s); s.word < s.end;) {
    if (!take_keyword_and_name(&s, "solid")) return false;
    while (word_is(&s, "facet"))
      if (!take_facet(&s, mesh->vertices + TRIANGLE_NUMBERS * mesh->triangle_count++)) return false;
    if (!word_is(&s, "endsolid")) return refuse_word(&s, "\"facet\" or \"endsolid\"");
    take_keyword_and_name(&s, "endsolid");
  }
  return true;
}

/* ---- Files ---- */

/* Returns all the bytes, and then a null byte. The file may be a pipe, whose size is unknown. */
static char *read_bytes(FILE *file, size_t *size) {
  char *bytes = NULL;
  *size = 0;
  for (size_t capacity = 1 << 16;; capacity *= 2) {
    char *grown = realloc(bytes, capacity + 1);
    if (!grown) break;
    bytes = grown;
    *size += fread(bytes + *size, 1, capacity - *size, file);
    bytes[*size] = '\0';
    if (ferror(file)) break;
    if (*size < capacity) return bytes;
  }
  free(bytes);
  return NULL;
}

bool stl_read(const char *path, stl_mesh *mesh, stl_error *error) {
  *mesh = (stl_mesh){0};
  size_t size = 0;
  FILE *file = fopen(path, "rb");
  char *bytes = file ? read_bytes(file, &size) : NULL;
  bool is_read = bytes
                     ? (is_binary(bytes, size) ? read_binary : read_text)(bytes, size, mesh, error)
                     : FAIL(error, 0, "%s", strerror(errno));
  if (file) fclose(file);
  free(bytes);
  if (is_read && !mesh->triangle_count) is_read = FAIL(error, 0, "the file has no triangles");
  if (is_read) return true;
  free(mesh->vertices);
  *mesh = (stl_mesh){0};
  return false;
}
