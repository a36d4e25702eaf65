/* These functions serve the STL reader's test and its fuzzer. */
#ifndef TESTS_CHECKS_H
#define TESTS_CHECKS_H

#include "stl.h"

#include <stddef.h>

/* Reads a file that holds these bytes. */
bool read_back(const char *bytes, size_t size, stl_mesh *mesh, stl_error *error);

/* Returns true if the reader refuses these bytes with a printable message and an empty mesh, or
 * else gives finite triangles that are in the file. */
bool is_read_soundly(const char *bytes, size_t size);

#endif
