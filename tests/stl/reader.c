/* The STL reader takes files as programs write them, and names the place where one goes wrong. */
#include "checks.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOP "outer loop\nvertex 1 2 3\nvertex 4 5 6\nvertex 7 8 9\nendloop\nendfacet\n"
#define FACET "facet normal 0 0 1\n" LOOP
#define SOLID "solid part\n" FACET "endsolid part\n"

enum { BINARY_BYTES = 84 + 2 * 50 };

static int failures;

/* Every triangle in these files has the coordinates 1 to 9. */
static void expect_triangles(const char *bytes, size_t size, int64_t count) {
  stl_mesh mesh;
  stl_error error;
  bool good = read_back(bytes, size, &mesh, &error) && mesh.triangle_count == count;
  for (int k = 0; good && k < 9 * count; k++) good = mesh.vertices[k] == k % 9 + 1;
  free(mesh.vertices);
  if (!good) printf("misread (%s):\n%.*s\n", error.message, (int)size, bytes);
  failures += !good;
}

static void expect_error(const char *bytes, size_t size, int64_t line, const char *words) {
  stl_mesh mesh;
  stl_error error;
  const bool good = !read_back(bytes, size, &mesh, &error) && !mesh.vertices &&
                    (line < 0 || error.line == line) && strstr(error.message, words);
  if (!good) printf("expected \"%s\", not %d: %s\n", words, (int)error.line, error.message);
  failures += !good;
}

#define READS(text, count) expect_triangles(text, sizeof(text) - 1, count)
#define REFUSES(text, line, words) expect_error(text, sizeof(text) - 1, line, words)

/* Cuts a good file at each byte, and changes or removes each of its bytes. */
static void damage(const char *good, size_t size) {
  static const char replacements[] = "\0\n\r -.9ex\x7f\xff";
  char *bytes = malloc(size);
  if (!bytes) abort();
  for (size_t at = 0; at < size; at++) {
    memcpy(bytes, good, size);
    bool is_sound = is_read_soundly(bytes, at);
    for (size_t k = 0; k < sizeof replacements - 1; k++) {
      bytes[at] = replacements[k];
      is_sound &= is_read_soundly(bytes, size);
    }
    memmove(bytes + at, bytes + at + 1, size - at - 1);
    is_sound &= is_read_soundly(bytes, size - 1);
    if (!is_sound) printf("misread a file that was damaged at offset %zu\n", at);
    failures += !is_sound;
  }
  free(bytes);
}

/* ---- Failing allocations: the linker sends the reader's calls here ---- */

static int until_failure = -1;

static bool allocation_fails(void) {
  if (until_failure < 0 || until_failure--) return false;
  errno = ENOMEM;
  return true;
}

void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);
void *__wrap_realloc(void *memory, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes) {
  return allocation_fails() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return allocation_fails() ? NULL : __real_realloc(memory, bytes);
}

static void fail_allocations(const char *bytes, size_t size, int allocations, int64_t triangles) {
  for (int k = 0; k < allocations; k++) {
    until_failure = k;
    expect_error(bytes, size, 0, "memory");
  }
  until_failure = allocations;
  expect_triangles(bytes, size, triangles);
  until_failure = -1;
}

/* The file is longer than the reader's first buffer. */
static void each_allocation_fails(void) {
  enum { SOLIDS = 1000 };
  static char text[SOLIDS][sizeof SOLID - 1];
  for (int k = 0; k < SOLIDS; k++) memcpy(text[k], SOLID, sizeof text[k]);
  fail_allocations((const char *)text, sizeof text, 3, SOLIDS);
}

/* ---- Files ---- */

static void good_text(void) {
  READS(SOLID, 1);
  READS("\xef\xbb\xbf\n  " SOLID "\n\n" SOLID, 2);
  READS("solid\n" FACET FACET FACET "endsolid", 3);
  READS("solid facet of a T\xfcr\n" FACET "endsolid solid\n", 1);
  READS("solid\nfacet normal -1.#IND nan -nan(ind)\n" LOOP "facet\n" LOOP "endsolid\n", 2);
  READS("SOLID A\r\nFACET NORMAL 0 0 0\r\n\tOUTER  LOOP\rVERTEX +1.0 2.000e+000 .3E1 Vertex 4 5 6 "
        "vertex 7 8 9. ENDLOOP ENDFACET\rENDSOLID\r",
        1);
  READS("solid\nfacet outer loop vertex 1 2 3 vertex 4 5 6 vertex 7 8 9 endloop endfacet endsolid",
        1);
}

static void bad_text(void) {
  REFUSES("", 0, "no triangles");
  REFUSES("solid\nendsolid\n", 0, "no triangles");
  REFUSES("v 1 2 3\n", 1, "found \"v\" where \"solid\" is due");
  REFUSES("solid\n" FACET, 8, "cut off");
  REFUSES("solid\r\nfacet\router loop\r\nvertex 1,5 2 3\n", 4, "\"1,5\"");
  REFUSES("solid\nfacet\nouter loop\nvertex 1 2 nan\n", 4, "finite");
  REFUSES("solid\nfacet\nouter loop\nvertex 1 2\nvertex 1 2 3\n", 5, "found \"vertex\"");
  REFUSES("solid\nfacet outer loop vertex 1 2 3 vertex 4 5 6 vertex 7 8 9\nvertex 1 1 1\n", 3,
          "\"endloop\"");
  REFUSES(SOLID FACET, 10, "\"solid\"");
  for (size_t size = 1; size < strlen("solid part\n" FACET "endsolid"); size++)
    expect_error(SOLID, size, -1, "cut off");
  damage(SOLID SOLID, strlen(SOLID SOLID));
}

static void binary(void) {
  char bytes[BINARY_BYTES + 2] = "solid made by a program that should know better";
  bytes[80] = 2;
  for (size_t k = 0; k < 18; k++) {
    const float coordinate = (float)(k % 9 + 1);
    memcpy(bytes + 84 + k / 9 * 50 + 12 + k % 9 * 4, &coordinate, 4);
  }
  expect_triangles(bytes, BINARY_BYTES, 2);
  damage(bytes, BINARY_BYTES);
  fail_allocations(bytes, BINARY_BYTES, 2, 2);
  memset(bytes + 5, ' ', 75);
  expect_triangles(bytes, BINARY_BYTES + 2, 2);
  expect_error(bytes, 83, 0, "offset 83");
  expect_error(bytes, BINARY_BYTES - 1, 0, "offset 183, after 1 of its 2 triangles");
  bytes[80] = 0;
  expect_error(bytes, BINARY_BYTES, 0, "is 0, but the file holds 2");
  bytes[80] = 2;
  memcpy(bytes + 150, &(float){NAN}, 4);
  expect_error(bytes, BINARY_BYTES, 0, "offset 150 is NaN");
}

int main(void) {
  good_text();
  bad_text();
  binary();
  each_allocation_fails();
  stl_mesh mesh;
  stl_error error;
  failures += stl_read("no such file.stl", &mesh, &error) || !strstr(error.message, "No such file");
  failures += stl_read(".", &mesh, &error) || !strstr(error.message, "directory");
  return failures != 0;
}
