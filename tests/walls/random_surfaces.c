/* Searches random surfaces, and compares each particle's entries with the oracle's. */
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"
#include "support/oracle/walls.h"

typedef struct {
  wall_scene *walls;
  scene *spheres;
  double margin, rounding;
} trial;

static uint32_t *random_bit_sets(int64_t count) {
  uint32_t *bits = one_in(4) ? NEW(uint32_t, count) : NULL;
  for (int64_t k = 0; bits && k < count; k++) bits[k] = (uint32_t)below(8);
  return bits;
}

/* The box is wide enough for a sphere to reach only a mesh's nearest few images. */
static void put_in_box(scene *s) {
  in_box(s, uniform(4.5, 6), 1 + (uint32_t)below(7));
  for (int a = 0; a < 3; a++) {
    if (!(s->periodic >> a & 1)) continue;
    if (one_in(2)) s->box[a][(a + 1) % 3] = uniform(-1, 1);
    for (int64_t i = 0; i < s->count; i++)
      if (one_in(4)) move_by_box(s, s->x[i], a, (double)(below(7) - 3));
  }
}

static trial random_trial(int64_t spheres, bool periodic, int32_t type) {
  const double offset = type == ABUT_FLOAT64 && one_in(5) ? 1e4 : 0;
  trial t = {wall_scene_of(NULL, 0), scene_gas(spheres, 5), ONE_OF(double, 0, 0, 0.1, 0.4, -0.05),
             1e-14 * (10 + offset)};
  wall_scene *w = t.walls;
  scene *s = with_radii(t.spheres, ONE_OF(double, 0.02, 0.5), ONE_OF(double, 0.5, 1.2));
  w->count = periodic ? 1 + (int)below(2) : one_in(20) ? 30 : (int)below(4);
  w->feature_angle = ONE_OF(double, 0, 0, 3, 22.5);
  for (int k = 0; k < w->count; k++) {
    do w->surfaces[k] = random_surface(periodic);
    while ((periodic || w->count > 4) && w->surfaces[k].count > 60);
    if (!one_in(4)) random_pose(w->poses[k], 1);
    w->poses[k][0][3] += offset;
  }
  for (int64_t i = 0; i < s->count; i++)
    for (int k = 0; k < 3; k++) s->x[i][k] += (k ? 0 : offset) - 2.5;
  if (periodic) put_in_box(s);
  w->categories = random_bit_sets(w->count);
  w->masks = random_bit_sets(w->count);
  s->categories = random_bit_sets(s->count);
  s->masks = random_bit_sets(s->count);
  if (one_in(4)) s->roles = NEW(uint8_t, s->count);
  for (int64_t i = 0; s->roles && i < s->count; i++) s->roles[i] = ONE_OF(uint8_t, 0, 0, 1, 2);
  if (one_in(6)) s->ghost_count = below(s->count + 1);
  rounded(s, type);
  return t;
}

static void expect_close(const double *actual, const double *expected, int count, double error) {
  for (int k = 0; k < count; k++)
    if (!(fabs(actual[k] - expected[k]) <= error)) FAIL("%.17g, not %.17g", actual[k], expected[k]);
}

/* Several triangles may share the point, so the entry need only name one that has it. */
static void expect_on_its_element(const trial *t, const abut_pairs *found, int64_t slot, int base) {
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
static void expect_entry(const trial *t, const abut_pairs *found, int64_t slot,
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

static void expect_list(const trial *t, const abut_pairs *found, outputs asked) {
  const scene *s = t->spheres;
  const bool of_contacts = asked.layout == ABUT_LAYOUT_WALL_CONTACTS;
  const int base = asked.index_base;
  int64_t *ends = NEW(int64_t, s->count), *lengths = NEW(int64_t, s->count), borderline = 0;
  for (int64_t slot = 0; slot < found->count; slot++) {
    const int64_t i = found->i[slot] - base;
    CHECK(i >= 0 && i < s->count && (!lengths[i]++ || ends[i] == slot));
    CHECK(!slot || !(asked.flags & ABUT_LIST_SORTED) || found->i[slot - 1] <= found->i[slot]);
    ends[i] = slot + 1;
    expect_on_its_element(t, found, slot, base);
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
  CHECK(borderline <= 3 + s->count / 10);
}

static void search_and_compare(int64_t spheres, bool periodic) {
  const outputs asked = {.layout = one_in(4) ? ABUT_LAYOUT_NEAR_WALLS : ABUT_LAYOUT_WALL_CONTACTS,
                         .flags = one_in(2) ? ABUT_LIST_SORTED : 0,
                         .fields = WALL_FIELDS,
                         .index_base = (int32_t)below(2)};
  const input_layout layout = {
      (int32_t)below(2),      asked.index_base,       (arrangement)below(ARRANGEMENTS),
      (memory_space)below(3), (memory_space)below(3), one_in(3) ? spheres + below(40) : 0};
  const trial t = random_trial(spheres, periodic, layout.type);
  const abut_particles *particles = &input_new(t.spheres, layout)->particles;
  abut_grid *grid = new_grid((abut_grid_options){.index_base = asked.index_base});
  abut_wall_search search = {.size = sizeof search,
                             .walls = new_walls(grid, t.walls, asked.index_base),
                             .poses = **t.walls->poses,
                             .margin = t.margin,
                             .result = new_result(grid, asked)};
  if (one_in(2)) {
    search.poses = to_device(search.poses, sizeof t.walls->poses);
    search.pose_memory = memory_kind(IN_DEVICE);
  }
  note_layout("particles", layout);
  OK(abut_search_walls, grid, particles, &search);
  abut_pairs found = fetched(search.result, ABUT_OK);
  if (one_in(2)) {
    OK(abut_grid_reserve, grid, particles, NULL);
    reserve_wall_search(grid, &search, found.count);
    OK(abut_search_walls, grid, particles, &search);
    found = fetched(search.result, ABUT_OK);
  }
  expect_list(&t, &found, asked);
}

static void in_open_space(void) { search_and_compare(below(120), false); }
static void in_periodic_boxes(void) { search_and_compare(below(24), true); }

/* Each sphere is near hundreds of triangles, and a few near thousands. */
static void triangles_far_smaller_than_the_spheres(void) {
  trial t = {WALLS(cut_again(valley(ONE_OF(double, 0, 10, 25, 90)), 5)), scene_gas(6, 4), 0, 1e-12};
  with_radii(t.spheres, 6, 14);
  for (int i = 0; i < 6; i++) {
    t.spheres->x[i][0] -= 0.4 * t.spheres->radii[i];
    t.spheres->x[i][2] = uniform(0.7, 0.95) * t.spheres->radii[i];
  }
  abut_grid *grid = default_grid();
  const abut_wall_search search = new_wall_search(grid, t.walls);
  const abut_pairs found = wall_contacts(grid, &search, t.spheres);
  CHECK(found.count >= 6);
  expect_list(&t, &found, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS});
}

static abut_pairs sorted_list(const trial *t, abut_grid_options options, int32_t layout) {
  const scene *s = t->spheres;
  const input_layout in_host = {.where = IN_HOST};
  abut_grid *grid = new_grid(options);
  abut_wall_search search = new_wall_search(grid, t->walls);
  search.margin = t->margin;
  search.result = new_result(grid, (outputs){layout, ABUT_LIST_SORTED, WALL_FIELDS, 0, 0, 0});
  OK(abut_search_walls, grid, &input_new(s, in_host)->particles, &search);
  return fetched(search.result, ABUT_OK);
}

static void sorted_lists_have_the_same_bytes(void) {
  const trial t = random_trial(full_or_quick(6000, 300), one_in(3), ABUT_FLOAT64);
  const int32_t layout = one_in(4) ? ABUT_LAYOUT_NEAR_WALLS : ABUT_LAYOUT_WALL_CONTACTS;
  const abut_grid_options portable = {
      .backend = ABUT_BACKEND_CPU, .threads = 1, .isa = ABUT_ISA_PORTABLE};
  const abut_pairs a = sorted_list(&t, portable, layout),
                   b = sorted_list(&t, backend_variant((int)below(100)), layout);
  expect_same_wall_lists(a, b);
}

TEST_MAIN(SEEDED(in_open_space, 200), SEEDED(in_periodic_boxes, 48),
          SEEDED(triangles_far_smaller_than_the_spheres, 8),
          SEEDED(sorted_lists_have_the_same_bytes, 32))
