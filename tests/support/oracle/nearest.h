/* This is the oracle for ABUT_REACH_NEAREST. */
#ifndef TESTS_NEAREST_H
#define TESTS_NEAREST_H

#include "batch.h"
#include "compare.h"

static inline abut_reach nearest_within(double cutoff) {
  return (abut_reach){.size = sizeof(abut_reach), .kind = ABUT_REACH_NEAREST, .cutoff = cutoff};
}

static inline outputs rows_of_width(int32_t k, int32_t base) {
  const uint32_t fields = ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR | ABUT_FIELD_DISTANCE;
  return (outputs){ABUT_LAYOUT_PADDED, 0, fields, base, k, -1};
}

/* Checks a list that rows_of_width describes, or with a cutoff, one that has no fields. `side` is
 * the width of a periodic box. */
void expect_nearest(const abut_pairs *found, outputs asked, search_case setup, const batch *b,
                    double side);

#endif
