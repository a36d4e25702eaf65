#include "compare_walls.h"

#include "support/harness/check.h"
#include "support/harness/scope.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void expect_close(const double *actual, const double *expected, int count, double error) {
  for (int k = 0; k < count; k++)
    if (!(fabs(actual[k] - expected[k]) <= error)) FAIL("%.17g, not %.17g", actual[k], expected[k]);
}

/* Several triangles may share the point, so the entry need only name one that has it. */
static void expect_on_its_element(const wall_case *t, const abut_pairs *found, int64_t slot,
                                  int base) {
  const int wall = found->wall[slot] - base;
  const surface *mesh = &t->walls->surfaces[wall];
  const double *weights = found->barycentric + 3 * slot, *local = found->local_point + 3 * slot;
  point placed, mixed = {0};
  place_on_wall(t->walls, t->spheres, wall, found->shift + 3 * slot, local, placed);
  expect_close(found->point + 3 * slot, placed, 3, 10 * t->rounding);
  EQUAL(found->triangle[slot] == ABUT_NO_TRIANGLE, mesh->kind != ABUT_WALL_MESH);
  EQUAL(found->touching[slot], found->overlap[slot] > 0);
  for (int v = 0; v < 3 && mesh->kind == ABUT_WALL_MESH; v++) {
    CHECK(weights[v] > -1e-9 && weights[v] < 1 + 1e-9);
    for (int k = 0; k < 3; k++)
      mixed[k] += weights[v] * mesh->triangles[found->triangle[slot] - base][v][k];
  }
  expect_close(mixed, mesh->kind == ABUT_WALL_MESH ? local : weights, 3, 10 * t->rounding);
}

/* Where two points are equally near but for rounding, either may be first. They then lie within the
 * root of that rounding of each other. */
static void expect_entry(const wall_case *t, const abut_pairs *found, int64_t slot,
                         const wall_entry *entry, double radius) {
  const double sideways = 4 * sqrt(t->rounding);
  expect_close(found->overlap + slot, &entry->overlap, 1, sideways / 4);
  expect_close(found->point + 3 * slot, entry->at, 3, sideways);
  expect_close(found->normal + 3 * slot, entry->normal, 3, 10 * sideways / radius);
}

static const wall_entry *near_point_in(const expected_walls *expected, const abut_pairs *found,
                                       int64_t slot, int base) {
  for (wall_entry *e = expected->near_points; e < expected->near_points + expected->near_count;
       e++) {
    if (e->wall + base != found->wall[slot] ||
        e->triangle + base * (e->triangle >= 0) != found->triangle[slot] ||
        memcmp(e->shift, found->shift + 3 * slot, sizeof e->shift) != 0)
      continue;
    e->wall = -2; /* No later entry may match it. */
    return e;
  }
  FAIL("slot %" PRId64 " is repeated, or is no near element", slot);
}

int64_t expect_wall_list(const wall_case *t, const abut_pairs *found, outputs asked) {
  const scene *s = t->spheres;
  const bool of_contacts = asked.layout == ABUT_LAYOUT_WALL_CONTACTS;
  const int base = asked.index_base;
  int64_t *ends = NEW(int64_t, s->count), *lengths = NEW(int64_t, s->count), borderline = 0;
  for (int64_t slot = 0; slot < found->count; slot++) {
    const int64_t i = found->i[slot] - base;
    CHECK(i >= 0 && i < s->count && (!lengths[i]++ || ends[i] == slot));
    CHECK(!slot || !(asked.flags & ABUT_LIST_SORTED) || found->i[slot - 1] <= found->i[slot]);
    ends[i] = slot + 1;
    if (found->local_point) expect_on_its_element(t, found, slot, base);
  }
  for (int64_t i = 0; i < s->count; i++) {
    scope outer = scope_open();
    const expected_walls expected = expect_walls_at(t->walls, s, i, t->margin, 2, t->rounding);
    note("particle %" PRId64 ", of radius %g, near %" PRId64, i, s->radii[i], expected.near_count);
    borderline += expected.is_borderline;
    if (!expected.is_borderline)
      EQUAL(lengths[i], of_contacts ? expected.contact_count : expected.near_count);
    for (int64_t k = 0, slot = ends[i] - lengths[i]; !expected.is_borderline && k < lengths[i];
         k++, slot++)
      expect_entry(t, found, slot,
                   of_contacts ? &expected.contacts[k]
                               : near_point_in(&expected, found, slot, base),
                   s->radii[i]);
    scope_close(outer);
  }
  return borderline;
}
