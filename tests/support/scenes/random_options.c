#include "random_scene.h"

#include "support/fixtures/handles.h"
#include "support/harness/random.h"
#include "support/harness/scope.h"

#include <math.h>

/* A random scene puts many particles next to their predecessor, so these filters, which often
 * relate consecutive indices, remove real pairs. */

static uint32_t *random_filter_bits(int64_t count) {
  uint32_t *bits = NEW(uint32_t, count);
  for (int64_t i = 0; i < count; i++)
    bits[i] = ONE_OF(uint32_t, 0, 1, 0x10000, 0x80000000, 0x80000001, 0x10001, ~0u, ~0u);
  return bits;
}

static void add_random_roles(scene *s) {
  s->roles = NEW(uint8_t, s->count);
  int64_t ghost_odds = ONE_OF(int64_t, 1, 2, 2, 3, 10), empty_odds = ONE_OF(int64_t, 2, 5, 1000);
  for (int64_t i = 0; i < s->count; i++) {
    if (one_in(ghost_odds)) s->roles[i] = ABUT_ROLE_GHOST;
    if (!one_in(empty_odds)) continue;
    s->roles[i] = ABUT_ROLE_INACTIVE;
    if (s->radii) s->radii[i] = 0; /* An inactive radius does not count towards the limits. */
  }
}

static void add_random_ids(scene *s) {
  s->ids = NEW(int64_t, s->count);
  uint64_t odd_factor = one_in(2) ? random_bits() | 1 : 1;
  int shift = ONE_OF(int, 0, 0, 32);
  for (int64_t i = 0; i < s->count; i++) {
    s->ids[i] = (int64_t)((uint64_t)(s->count - i) * odd_factor << shift);
    if (i > 0 && role_of(s, i) != role_of(s, i - 1) && one_in(3)) s->ids[i] = s->ids[i - 1];
  }
}

static void add_random_bodies(scene *s) {
  s->bodies = NEW(int64_t, s->count);
  for (int64_t i = 0; i < s->count; i++)
    s->bodies[i] = ONE_OF(int64_t, -1, -1, 0, i / 4, i / 4, i / 4 + ((int64_t)1 << 32));
}

static void add_random_exclusions(scene *s, int64_t targets) {
  enum { LONGEST = 40 };
  s->exclusion_offsets = NEW(int64_t, s->count + 1);
  s->exclusions = NEW(int32_t, LONGEST * s->count);
  int64_t used = 0;
  for (int64_t i = 0; targets && i < s->count; i++) {
    for (int64_t left = below(one_in(50) ? LONGEST : 3); left > 0; left--) {
      int64_t partner = one_in(3) ? below(targets) : i + targets - 1 + below(3);
      s->exclusions[used++] = (int32_t)(partner % targets);
    }
    s->exclusion_offsets[i + 1] = used;
  }
}

void add_random_filters(scene *s, int64_t targets) {
  if (one_in(2)) add_random_roles(s);
  if (one_in(2)) add_random_ids(s);
  if (one_in(3)) s->categories = random_filter_bits(s->count);
  if (one_in(3)) s->masks = random_filter_bits(s->count);
  if (one_in(3)) add_random_bodies(s);
  if (one_in(3)) add_random_exclusions(s, targets);
}

/* Ids are needed, since the default ones would depend on the index base. */
void vary_exclusions(scene *s, const scene *targets) {
  if (!s->exclusion_offsets) return;
  const int64_t count = s->exclusion_offsets[s->count];
  if (targets->ids && !one_in(4)) s->excluded_ids = NEW(int64_t, count);
  if (!one_in(3)) s->exclusion_tags = NEW(uint8_t, count);
  for (int64_t k = 0; k < count; k++) {
    /* A few ids match a particle's in their low bits alone. */
    uint64_t change =
        one_in(20) ? ONE_OF(uint64_t, 1 << 16, (uint64_t)1 << 32, (uint64_t)1 << 63) : 0;
    if (s->excluded_ids && targets->ids)
      s->excluded_ids[k] = (int64_t)((uint64_t)targets->ids[s->exclusions[k]] ^ change);
    if (s->exclusion_tags) s->exclusion_tags[k] = (uint8_t)below(4);
  }
}

void vary_outputs(outputs *o, const expected_pairs *expected) {
  if (o->layout == ABUT_LAYOUT_COUNTS) return;
  if (one_in(2)) o->fields |= (uint32_t)random_bits() & (FLOAT32_FIELDS | ABUT_FIELD_TAG);
  if (one_in(3)) o->fields |= ABUT_FIELD_TAG;
  if (one_in(4)) {
    o->fields &= ~(uint32_t)(PAIR_FIELDS | FLOAT32_FIELDS);
    o->flags |= ABUT_LIST_TAGS_IN_J;
  }
  const int32_t width = longest_row(expected) + ONE_OF(int32_t, 0, 0, 1, 7, 40);
  if (one_in(2) || width * rows_of(&expected->setup)->count > 3000000) return;
  o->layout = ABUT_LAYOUT_PADDED;
  o->width = width ? width : 1;
  o->filler = ONE_OF(int32_t, -1, 0, 1, INT32_MAX);
  if (one_in(2)) o->flags = (o->flags & ~(uint32_t)ABUT_LIST_SORTED) | ABUT_LIST_COLUMN_MAJOR;
}

abut_grid_options random_grid_options(const expected_pairs *built) {
  abut_grid_options options = backend_variant((int)below(18));
  if (one_in(6)) options = (abut_grid_options){0};
  options.index_base = one_in(4);
  if (one_in(8)) options.flags = ABUT_GRID_TIMED;
  /* A poor hint makes the work quadratic, so only small scenes get one. */
  double count = (double)built->setup.particles->count;
  bool small = count * count * images_in_reach(&built->setup) < 2e7;
  if (one_in(3))
    options.table_size =
        small ? ONE_OF(int64_t, 1, 2, 7, 27, 64, 100, 1000, 70000) : (int64_t)(count * 0.37) + 1;
  if (one_in(3) && (small || !(built->setup.particles->radii || built->setup.particles->types)))
    options.cell_size =
        fabs(largest_reach(&built->setup)) * (small ? ONE_OF(double, 1e-9, 1, 1.7, 40, 1e12) : 1.3);
  return options;
}

input_layout random_layout(int64_t count, int32_t type, int32_t index_base) {
  input_layout f = {.type = type, .index_base = index_base};
  f.arrangement = (arrangement)below(ARRANGEMENTS);
  f.where = ONE_OF(memory_space, IN_HOST, IN_HOST, IN_DEVICE, IN_DEVICE, IN_DEVICE, IN_PINNED);
  f.box_where = one_in(3) ? IN_DEVICE : IN_HOST;
  if (one_in(4)) f.capacity = count + ONE_OF(int64_t, 0, 1, 33, count);
  return f;
}

outputs random_outputs(const search_case *setup, int32_t index_base) {
  outputs o = {.index_base = index_base};
  o.layout = ONE_OF(int32_t, ABUT_LAYOUT_PAIRS, ABUT_LAYOUT_PAIRS, ABUT_LAYOUT_CSR, ABUT_LAYOUT_CSR,
                    ABUT_LAYOUT_COUNTS);
  if (one_in(2) || (setup->reach.kind == ABUT_REACH_GATHER && !setup->queries))
    o.flags |= ABUT_LIST_FULL;
  if (one_in(3)) o.flags |= ABUT_LIST_SORTED;
  o.fields = ONE_OF(uint32_t, 0, ALL_FIELDS, (uint32_t)below(ALL_FIELDS + 1));
  if (o.layout == ABUT_LAYOUT_COUNTS) o.fields &= ~(uint32_t)PAIR_FIELDS;
  return o;
}
