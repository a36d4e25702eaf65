/* 1e8 particles, and lists of more than 2^32 entries. */
#include "support/lattice.h"
#include "support/test.h"

static void a_hundred_million_particles(void) {
  int64_t side = sized(465, 30);
  const lattice *l = build_lattice(side, 1.1, ABUT_SORT_AUTO);
  digest half = expected_digest(l, false);
  EQUAL(half.entries, 3 * side * side * (side - 1));
  expect_digest(l, (outputs){0}, half);
  expect_digest(l, (outputs){.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_SORTED}, half);
}

static void expect_more_than_32_bits_of(int32_t layout) {
  const lattice *l = build_lattice(sized(260, 16), 4.1, ABUT_SORT_AUTO);
  digest full = expected_digest(l, true);
  CHECK(full.entries > UINT32_MAX || test_quick);
  expect_digest(l, (outputs){.layout = layout, .flags = ABUT_LIST_FULL}, full);
}

static void four_billion_entries_as_rows(void) { expect_more_than_32_bits_of(ABUT_LAYOUT_CSR); }
static void four_billion_entries_as_pairs(void) { expect_more_than_32_bits_of(ABUT_LAYOUT_PAIRS); }

TEST_MAIN(CASE(a_hundred_million_particles), CASE(four_billion_entries_as_rows),
          CASE(four_billion_entries_as_pairs))
