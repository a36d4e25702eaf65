#include "compare.h"

#include "support/fixtures/device.h"
#include "support/harness/check.h"
#include "support/harness/scope.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_full(const expected_pairs *expected, outputs asked) {
  return asked.flags & ABUT_LIST_FULL || expected->setup.queries;
}

/* Ghosts by a count have no rows, and come last. Returns the entries of the other rows. */
static int64_t in_owned_rows(const expected_pairs *expected) {
  int64_t count = expected->count;
  while (count && expected->pairs[count - 1].i >= owned_count(rows_of(&expected->setup))) count--;
  return count;
}

int64_t entries_in(const expected_pairs *expected, outputs asked) {
  return is_full(expected, asked) ? in_owned_rows(expected) : expected->count / 2;
}

int32_t longest_row(const expected_pairs *expected) {
  int64_t longest = 0;
  for (int64_t k = 0, first = 0, end = in_owned_rows(expected); k < end; k++) {
    if (expected->pairs[k].i != expected->pairs[first].i) first = k;
    if (k - first >= longest) longest = k - first + 1;
  }
  return (int32_t)longest;
}

void note_outputs(outputs asked) {
  static const char *const layouts[] = {"pairs", "CSR", "counts", "padded"};
  note("outputs: %s, %s%s, flags 0x%x, fields 0x%x, from %d, width %d", layouts[asked.layout],
       asked.flags & ABUT_LIST_FULL ? "full" : "half",
       asked.flags & ABUT_LIST_SORTED ? ", sorted" : "", asked.flags, asked.fields,
       asked.index_base, asked.width);
}

static void note_particle(const scene *s, int32_t i) {
  if (i < 0 || i >= s->count) return;
  note("  %d: at (%.17g %.17g %.17g), radius %.17g, role %d, id %" PRId64, i, s->x[i][0],
       s->x[i][1], s->x[i][2], radius_of(s, i), role_of(s, i), id_of(s, i, 0));
}

void note_pair(const char *label, const search_case *setup, const pair *p) {
  note("%s (%d, %d, [%d %d %d]): vector (%.17g %.17g %.17g), distance %.17g, overlap %.17g, "
       "touching %d",
       label, p->i, p->j, p->shift[0], p->shift[1], p->shift[2], p->vector[0], p->vector[1],
       p->vector[2], p->distance, p->overlap, p->touching);
  note_particle(rows_of(setup), p->i);
  note_particle(setup->particles, p->j);
}

abut_pairs pairs_to_host(const abut_pairs *from) { return padded_to_host(from, 0); }

abut_pairs padded_to_host(const abut_pairs *from, int64_t width) {
  abut_pairs to = *from;
  const int64_t slots = width ? width * to.rows : to.count;
  CHECK(to.count >= 0 && to.involved_count >= 0 && to.summary);
  to.memory = ABUT_MEMORY_HOST;
  to.summary = to_host(to.summary, sizeof *to.summary);
  to.i = to_host(to.i, 4 * slots);
  to.j = to_host(to.j, 4 * slots);
  to.offsets = to_host(to.offsets, 8 * (to.rows + 1));
  to.counts = to_host(to.counts, 4 * to.rows);
  to.lengths = to_host(to.lengths, 4 * to.rows);
  to.shift = to_host(to.shift, 12 * slots);
  to.vector = to_host(to.vector, 24 * slots);
  to.distance = to_host(to.distance, 8 * slots);
  to.overlap = to_host(to.overlap, 8 * slots);
  to.vector32 = to_host(to.vector32, 12 * slots);
  to.distance32 = to_host(to.distance32, 4 * slots);
  to.overlap32 = to_host(to.overlap32, 4 * slots);
  to.touching = to_host(to.touching, slots);
  to.tag = to_host(to.tag, slots);
  to.involved = to_host(to.involved, 4 * to.involved_count);
  to.involved_counts = to_host(to.involved_counts, 4 * to.involved_count);
  return to;
}

static void expect_array(const char *name, const void *array, bool wanted, int64_t length) {
  if (array && !wanted) FAIL("%s was not asked for, but is set", name);
  if (!array && wanted && length > 0) FAIL("%s was asked for, but is null", name);
}

static void expect_arrays(const abut_pairs *p, outputs asked) {
  bool listed = asked.layout != ABUT_LAYOUT_COUNTS;
  bool involved = asked.fields & ABUT_FIELD_INVOLVED;
  bool counted = !listed || involved || asked.fields & ABUT_FIELD_COUNTS;
  EQUAL(p->memory, ABUT_MEMORY_HOST);
  CHECK(p->summary && p->count >= 0);
  EQUAL(p->summary->count, p->count);
  EQUAL(p->summary->involved_count, p->involved_count);
  EQUAL(p->summary->rebuild_due, p->rebuild_due);
  expect_array("i", p->i, asked.layout == ABUT_LAYOUT_PAIRS, p->count);
  expect_array("j", p->j, listed, p->count);
  expect_array("offsets", p->offsets, asked.layout == ABUT_LAYOUT_CSR, p->rows + 1);
  expect_array("counts", p->counts, counted, p->rows);
  expect_array("shift", p->shift, asked.fields & ABUT_FIELD_SHIFT, p->count);
  expect_array("vector", p->vector, asked.fields & ABUT_FIELD_VECTOR, p->count);
  expect_array("distance", p->distance, asked.fields & ABUT_FIELD_DISTANCE, p->count);
  expect_array("overlap", p->overlap, asked.fields & ABUT_FIELD_OVERLAP, p->count);
  expect_array("touching", p->touching, asked.fields & ABUT_FIELD_TOUCHING, p->count);
  expect_array("lengths", p->lengths, asked.layout == ABUT_LAYOUT_PADDED, p->rows);
  expect_array("vector32", p->vector32, asked.fields & ABUT_FIELD_VECTOR32, p->count);
  expect_array("distance32", p->distance32, asked.fields & ABUT_FIELD_DISTANCE32, p->count);
  expect_array("overlap32", p->overlap32, asked.fields & ABUT_FIELD_OVERLAP32, p->count);
  expect_array("tag", p->tag, asked.fields & ABUT_FIELD_TAG, p->count);
  expect_array("involved", p->involved, involved, p->involved_count);
  expect_array("involved_counts", p->involved_counts, involved, p->involved_count);
  if (!p->offsets) return;
  EQUAL(p->offsets[0], asked.index_base);
  for (int64_t i = 0; i < p->rows; i++)
    if (p->offsets[i + 1] < p->offsets[i]) FAIL("row %" PRId64 " has a negative length", i);
  EQUAL(p->offsets[p->rows], p->count + asked.index_base);
}

/* A volatile keeps gcc 12 from dropping the conversion when it vectorises it. */
static double in_float32(double value) {
  volatile float narrow = (float)value;
  return narrow;
}

/* Returns a number that is listed in float64, in float32, in both or in neither. */
static double listed_number(const double *wide, const float *narrow, int64_t k) {
  if (wide && narrow) CHECK(narrow[k] == in_float32(wide[k]));
  return wide ? wide[k] : narrow ? narrow[k] : 0;
}

/* Returns all that a slot holds but its indices. */
static pair fields_in(const abut_pairs *found, int64_t slot) {
  pair p = {.distance = listed_number(found->distance, found->distance32, slot),
            .overlap = listed_number(found->overlap, found->overlap32, slot),
            .touching = found->touching && found->touching[slot],
            .tag = found->tag ? found->tag[slot] : 0};
  if (found->touching) CHECK(found->touching[slot] <= 1);
  if (found->shift) memcpy(p.shift, found->shift + 3 * slot, sizeof p.shift);
  for (int k = 0; k < 3; k++)
    p.vector[k] = listed_number(found->vector, found->vector32, 3 * slot + k);
  return p;
}

static pair entry_in(const abut_pairs *found, outputs asked, int32_t row, int64_t slot) {
  pair p = fields_in(found, slot);
  uint32_t j = (uint32_t)found->j[slot];
  if (asked.flags & ABUT_LIST_TAGS_IN_J) {
    if (found->tag) EQUAL(p.tag, j >> 30);
    p.tag = (uint8_t)(j >> 30);
    j &= (1u << 30) - 1;
  }
  p.i = found->i ? found->i[slot] - asked.index_base : row;
  p.j = (int32_t)j - asked.index_base;
  return p;
}

static int compare_entries(const void *a, const void *b);

/* Lists the entries of padded rows, and checks the other slots. */
static void list_padded(const abut_pairs *found, outputs asked, pair *listed) {
  int64_t count = 0;
  for (int32_t row = 0; row < found->rows; row++) {
    CHECK(found->lengths[row] >= 0 && found->lengths[row] <= asked.width);
    CHECK(count + found->lengths[row] <= found->count);
    for (int64_t k = 0; k < asked.width; k++) {
      int64_t slot = asked.flags & ABUT_LIST_COLUMN_MAJOR ? k * found->rows + row
                                                          : (int64_t)row * asked.width + k;
      if (k < found->lengths[row]) {
        listed[count++] = entry_in(found, asked, row, slot);
        continue;
      }
      const pair padding = fields_in(found, slot);
      if (found->j[slot] != asked.filler || compare_entries(&padding, &(pair){0}))
        FAIL("slot %" PRId64 " of row %d should be padding", k, row);
    }
  }
  EQUAL(count, found->count);
}

pair *listed_pairs(const abut_pairs *found, outputs asked) {
  pair *listed = NEW(pair, found->count);
  int32_t row = 0;
  if (asked.width) list_padded(found, asked, listed);
  for (int64_t k = 0; !asked.width && k < found->count; k++) {
    while (found->offsets && found->offsets[row + 1] - asked.index_base <= k) row++;
    listed[k] = entry_in(found, asked, row, k);
  }
  return listed;
}

static double keep_number(double value, uint32_t fields, uint32_t wide, uint32_t narrow) {
  return fields & wide ? value : fields & narrow ? in_float32(value) : 0;
}

static pair keep_fields(pair p, outputs asked) {
  const uint32_t fields = asked.fields;
  if (!(fields & ABUT_FIELD_SHIFT)) memset(p.shift, 0, sizeof p.shift);
  for (int k = 0; k < 3; k++)
    p.vector[k] = keep_number(p.vector[k], fields, ABUT_FIELD_VECTOR, ABUT_FIELD_VECTOR32);
  p.distance = keep_number(p.distance, fields, ABUT_FIELD_DISTANCE, ABUT_FIELD_DISTANCE32);
  p.overlap = keep_number(p.overlap, fields, ABUT_FIELD_OVERLAP, ABUT_FIELD_OVERLAP32);
  if (!(fields & ABUT_FIELD_TOUCHING)) p.touching = false;
  if (!(fields & ABUT_FIELD_TAG) && !(asked.flags & ABUT_LIST_TAGS_IN_J)) p.tag = 0;
  return p;
}

static int compare_numbers(double a, double b) { return a == b ? 0 : a < b ? -1 : 1; }

/* Tells apart the images of one pair of particles even when the shift was not asked for. */
static int compare_entries(const void *a, const void *b) {
  const pair *p = a, *q = b;
  int order = compare_pairs(p, q);
  for (int k = 0; !order && k < 3; k++) order = compare_numbers(p->vector[k], q->vector[k]);
  if (!order) order = compare_numbers(p->distance, q->distance);
  if (!order) order = compare_numbers(p->overlap, q->overlap);
  if (!order) order = p->tag - q->tag;
  return order ? order : p->touching - q->touching;
}

/* Half CSR may store a pair in either of its rows, so the comparison gives each pair one
 * direction. */
static void make_canonical(pair *p) {
  pair reversed = *p;
  reversed.i = p->j;
  reversed.j = p->i;
  for (int k = 0; k < 3; k++) {
    reversed.shift[k] = -p->shift[k];
    reversed.vector[k] = -p->vector[k];
  }
  if (compare_entries(&reversed, p) < 0) *p = reversed;
}

static void sort_pairs(pair *pairs, int64_t count, bool either_way) {
  for (int64_t k = 0; either_way && k < count; k++) make_canonical(&pairs[k]);
  qsort(pairs, (size_t)count, sizeof *pairs, compare_entries);
}

static void expect_list(const abut_pairs *found, outputs asked, const expected_pairs *expected) {
  bool full = is_full(expected, asked);
  pair *listed = listed_pairs(found, asked), *wanted = NEW(pair, expected->count);
  int64_t count = 0, k = 0;
  const bool either_way = !full && asked.layout != ABUT_LAYOUT_PAIRS;
  for (const pair *p = expected->pairs, *end = p + in_owned_rows(expected); p < end; p++)
    if (full || in_half_list(p)) wanted[count++] = keep_fields(*p, asked);
  if (!(asked.flags & ABUT_LIST_SORTED)) {
    sort_pairs(listed, found->count, either_way);
    sort_pairs(wanted, count, either_way);
  }
  while (k < count && k < found->count && compare_entries(&listed[k], &wanted[k]) == 0) k++;
  if (k == count && k == found->count) return;
  if (k < found->count) note_pair("found", &expected->setup, &listed[k]);
  if (k < count) note_pair("expected", &expected->setup, &wanted[k]);
  int order = k == count ? -1 : k == found->count ? 1 : compare_pairs(&listed[k], &wanted[k]);
  bool repeated = order < 0 && k > 0 && compare_pairs(&listed[k], &listed[k - 1]) == 0;
  FAIL("%" PRId64 " entries, %" PRId64 " expected; at %" PRId64 " in ascending order, %s",
       found->count, count, k,
       repeated    ? "a pair is repeated"
       : order < 0 ? "there is an extra pair"
       : order > 0 ? "a pair is missing"
                   : "a field is wrong");
}

static void expect_counts(const abut_pairs *found, outputs asked, const expected_pairs *expected) {
  int64_t k = 0, involved = 0;
  for (int32_t i = 0; found->counts && i < found->rows; i++) {
    int32_t length = 0;
    for (; k < expected->count && expected->pairs[k].i == i; k++) length++;
    if (found->counts[i] != length) {
      if (expected->setup.particles) note_particle(rows_of(&expected->setup), i);
      FAIL("counts[%d] is %d, not %d", i, found->counts[i], length);
    }
    if (!length || !(asked.fields & ABUT_FIELD_INVOLVED)) continue;
    CHECK(involved < found->involved_count);
    EQUAL(found->involved[involved], i + asked.index_base);
    EQUAL(found->involved_counts[involved], length);
    involved++;
  }
  EQUAL(found->involved_count, involved);
}

void expect_pairs(const abut_pairs *found, outputs asked, const expected_pairs *expected) {
  scope outer = scope_open();
  expect_arrays(found, asked);
  EQUAL(found->summary->status, ABUT_OK);
  CHECK(found->rows >= owned_count(rows_of(&expected->setup)));
  if (asked.layout != ABUT_LAYOUT_COUNTS) expect_list(found, asked, expected);
  expect_counts(found, asked, expected);
  EQUAL(found->count, entries_in(expected, asked));
  scope_close(outer);
}

void expect_failed(const abut_pairs *found, outputs asked, abut_status status) {
  expect_arrays(found, asked);
  EQUAL(found->summary->status, status);
  EQUAL(found->count, 0);
  for (int64_t i = 0; found->lengths && i < found->rows; i++) EQUAL(found->lengths[i], 0);
  expect_counts(found, asked, &(expected_pairs){.count = 0});
}
