#include "batch.h"

#include "support/harness/check.h"
#include "support/harness/random.h"
#include "support/harness/scope.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

int64_t *random_systems(int64_t count, int64_t systems) {
  int64_t *of = NEW(int64_t, count);
  for (int64_t i = 0, system = 0; i < count; system++) {
    const int64_t left = count - i, even = 2 * left / (systems - system) + 1;
    const int64_t size = system == systems - 1 ? left
                         : one_in(5)           ? 0
                                               : below(one_in(5) ? left + 1 : even);
    for (const int64_t end = i + size; i < end && i < count; i++) of[i] = system;
  }
  return of;
}

batch random_batch(const scene *s, int64_t systems) {
  batch b = {.count = systems,
             .boxes = scoped_array(systems, sizeof s->box),
             .periodic = NEW(uint32_t, systems),
             .shares_box = one_in(4),
             .shares_axes = one_in(2),
             .of_particles = random_systems(s->count, systems)};
  note("%" PRId64 " systems, sharing a box %d and axes %d", systems, b.shares_box, b.shares_axes);
  for (int64_t system = 0; system < systems; system++) {
    const double factor = b.shares_box ? 1 : ONE_OF(double, 1, 1.25, 1.7);
    b.periodic[system] = s->periodic & (b.shares_axes || one_in(2) ? 7 : (uint32_t)below(8));
    for (int a = 0; a < 3; a++)
      for (int k = 0; k < 3; k++)
        b.boxes[system][a][k] = b.periodic[system] >> a & 1 ? factor * s->box[a][k] : 0;
  }
  return b;
}

/* Returns the scene in one system's box, with the other systems' particles inactive. */
static const scene *alone(const scene *s, const batch *b, const int64_t *systems, int64_t system) {
  scene *copy = NEW(scene, 1);
  *copy = *s;
  copy->periodic = b->periodic[system];
  memcpy(copy->box, b->boxes[system], sizeof copy->box);
  copy->roles = NEW(uint8_t, s->count);
  for (int64_t i = 0; i < s->count; i++)
    copy->roles[i] = systems[i] != system ? ABUT_ROLE_INACTIVE : s->roles ? s->roles[i] : 0;
  return copy;
}

expected_pairs *batch_oracle(search_case setup, const batch *b, int64_t limit) {
  if (!b->count) return oracle_within(setup, limit);
  expected_pairs *all = NEW(expected_pairs, 1), **parts = NEW(expected_pairs *, b->count);
  all->setup = setup;
  for (int64_t system = 0; system < b->count; system++) {
    search_case one = setup;
    one.particles = alone(setup.particles, b, b->of_particles, system);
    if (setup.queries) one.queries = alone(setup.queries, b, b->of_queries, system);
    if (!(parts[system] = oracle_within(one, limit - all->count))) return NULL;
    all->count += parts[system]->count;
  }
  pair *next = all->pairs = NEW(pair, all->count);
  for (int64_t system = 0; system < b->count; system++)
    for (int64_t k = 0; k < parts[system]->count; k++) *next++ = parts[system]->pairs[k];
  return all;
}

void expect_system_offsets(const abut_pairs *found, outputs asked, const batch *b,
                           const int64_t *systems) {
  EQUAL(found->system_offsets != NULL, asked.layout <= ABUT_LAYOUT_CSR);
  if (!found->system_offsets) return;
  const pair *listed = listed_pairs(found, asked);
  int64_t slot = 0;
  for (int64_t system = 0; system <= b->count; system++) {
    while (slot < found->count && systems[listed[slot].i] < system) slot++;
    EQUAL(found->system_offsets[system], slot + asked.index_base);
  }
}

static void *copied(const input *in, const void *from, int64_t bytes) {
  void *to = memory_new(in->layout.where, bytes + 1);
  memory_copy(to, from, bytes);
  return to;
}

void add_batch(input *in, const batch *b, const int64_t *systems, int64_t count) {
  abut_particles *p = &in->particles;
  if (!b->count) return;
  int64_t *numbered = NEW(int64_t, p->count);
  for (int64_t i = 0; i < p->count; i++)
    numbered[i] = i < count       ? systems[i] + in->layout.index_base
                  : p->live_count ? -7
                                  : b->count - 1 + in->layout.index_base;
  p->systems = copied(in, numbered, 8 * p->count);
  if (systems != b->of_particles) return;
  p->system_count = b->count;
  if (!b->shares_axes) p->periodic_axes = copied(in, b->periodic, 4 * b->count);
  if (b->shares_box && p->box) return;
  double *boxes = NEW(double, 9 * b->count);
  for (int64_t k = 0; k < 9 * b->count; k++)
    boxes[k] = b->periodic[k / 9] >> k / 3 % 3 & 1 ? b->boxes[k / 9][k / 3 % 3][k % 3] : NAN;
  p->boxes = copied(in, boxes, 72 * b->count);
  p->box = NULL;
}
