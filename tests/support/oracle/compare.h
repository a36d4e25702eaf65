/* These functions compare the library's outputs with the oracle's, and name the first wrong
 * pair. */
#ifndef TESTS_COMPARE_H
#define TESTS_COMPARE_H

#include "oracle.h"

/* This struct describes the outputs that a result was asked for. */
typedef struct {
  int32_t layout;
  uint32_t flags, fields;
  int32_t index_base;
  int32_t width, filler; /* of a padded list */
} outputs;

enum {
  PAIR_FIELDS = ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR | ABUT_FIELD_DISTANCE | ABUT_FIELD_OVERLAP |
                ABUT_FIELD_TOUCHING,
  ALL_FIELDS = PAIR_FIELDS | ABUT_FIELD_COUNTS | ABUT_FIELD_INVOLVED,
  FLOAT32_FIELDS = ABUT_FIELD_VECTOR32 | ABUT_FIELD_DISTANCE32 | ABUT_FIELD_OVERLAP32
};

/* Returns the number of entries in the list that `asked` describes. */
int64_t entries_in(const expected_pairs *expected, outputs asked);

/* Returns the length of the longest row of the full list. */
int32_t longest_row(const expected_pairs *expected);

/* Checks every array of `found`, which is in host memory, and the order of a sorted list. */
void expect_pairs(const abut_pairs *found, outputs asked, const expected_pairs *expected);

/* Checks the outputs of a failed step: no entries, counts of zero and empty rows. */
void expect_failed(const abut_pairs *found, outputs asked, abut_status status);

/* Returns the entries of a list in slot order, with indices from 0. Absent fields are zero. */
pair *listed_pairs(const abut_pairs *found, outputs asked);

/* Copies outputs from any memory space to the host. */
abut_pairs pairs_to_host(const abut_pairs *from);
abut_pairs padded_to_host(const abut_pairs *from, int64_t width);

/* Adds a pair, its particles and its geometry to the notes. */
void note_pair(const char *label, const search_case *setup, const pair *p);

void note_outputs(outputs asked);

#endif
