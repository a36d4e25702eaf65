#include "nearest.h"

#include "support/harness/check.h"
#include "support/harness/scope.h"

#include <math.h>
#include <stdlib.h>

static int compare_by_distance(const void *left, const void *right) {
  const pair *a = left, *b = right;
  const double x = dot(a->vector, a->vector), y = dot(b->vector, b->vector);
  return a->i == b->i && x != y ? (x > y) - (x < y) : compare_pairs(a, b);
}

/* The oracle lists all that lies just beyond a full row's last entry, and for a short row, all
 * within the cutoff or a few boxes. The row must be the first of those. */
void expect_nearest(const abut_pairs *found, outputs asked, search_case setup, const batch *b,
                    double side) {
  scene *rows = scene_copy(rows_of(&setup));
  const int32_t k = asked.width;
  rows->radii = NEW(double, rows->count);
  for (int64_t i = 0; i < rows->count && i < found->rows; i++) {
    const int64_t *systems = setup.queries ? b->of_queries : b->of_particles;
    const bool is_periodic = b->count ? b->periodic[systems[i]] : setup.particles->periodic;
    const double beyond_last =
        found->distance ? found->distance[i * k + k - 1] * (1 + 1e-9) + 1e-100 : INFINITY;
    rows->radii[i] = setup.reach.cutoff > 0   ? fmin(setup.reach.cutoff, beyond_last)
                     : found->lengths[i] == k ? beyond_last
                     : is_periodic            ? 3 * side
                                              : 1e20;
  }
  *(setup.queries ? &setup.queries : &setup.particles) = rows;
  setup.reach = radius_reach(ABUT_REACH_GATHER, 0);
  const expected_pairs *expected = batch_oracle(setup, b, INT32_MAX);
  if (expected->count)
    qsort(expected->pairs, (size_t)expected->count, sizeof(pair), compare_by_distance);

  int64_t total = 0;
  for (int64_t i = 0, next = 0; i < found->rows; total += found->lengths[i++]) {
    for (int64_t slot = i * k; slot < (i + 1) * k; slot++) {
      const bool exists = next < expected->count && expected->pairs[next].i == i;
      const pair want = exists ? expected->pairs[next++]
                               : (pair){.j = asked.filler - asked.index_base, .distance = INFINITY};
      EQUAL(slot - i * k < found->lengths[i], exists);
      EQUAL(found->j[slot], want.j + asked.index_base);
      if (!found->distance) continue;
      CHECK(found->distance[slot] == want.distance);
      for (int axis = 0; axis < 3; axis++)
        CHECK(found->shift[3 * slot + axis] == want.shift[axis] &&
              found->vector[3 * slot + axis] == want.vector[axis]);
    }
    while (next < expected->count && expected->pairs[next].i == i) next++;
  }
  EQUAL(found->count, total);
}
