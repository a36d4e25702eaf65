#include "extreme_values.h"

#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

#include <float.h>

typedef struct {
  double unit;
  int64_t odds; /* One number in this many is extreme. */
} distribution;

static double random_number(distribution numbers) {
  double sign = one_in(4) ? -1 : 1;
  if (!one_in(numbers.odds))
    return sign * numbers.unit * (one_in(2) ? (double)below(5) / 2 : uniform(0, 3));
  if (one_in(2))
    return sign * numbers.unit * ldexp(ONE_OF(double, 1, 1 - 0x1p-53, 1.3), (int)below(120) - 75);
  return sign * ONE_OF(double, 0, 5e-324, DBL_MIN, 1e-160, 1e-150, 1e-44, FLT_MAX, 1e150, 1e160,
                       DBL_MAX, INFINITY, NAN);
}

static distribution random_distribution(void) {
  distribution numbers = {ONE_OF(double, 1, 1, 1, 0.1, 1e-150, 1e-155, 1e-40, 1e35, 1e149), 0};
  numbers.odds = ONE_OF(int64_t, 3, 10, 30);
  return numbers;
}

static search_case random_case(int32_t type, distribution numbers) {
  scene *s = scene_new(below(7));
  s->dimensions = one_in(4) ? 2 : 3;
  s->periodic = one_in(3) ? 0 : (uint32_t)below(1 << s->dimensions);
  search_case setup = {.particles = s,
                       .reach = radius_reach(ABUT_REACH_CUTOFF + (int32_t)below(4), 0)};
  if (setup.reach.kind == ABUT_REACH_CUTOFF)
    setup.reach.cutoff = fabs(random_number(numbers));
  else
    s->radii = NEW(double, s->count);
  if (one_in(2)) setup.reach.margin = random_number(numbers);
  for (int a = 0; a < s->dimensions; a++) {
    for (int k = 0; s->periodic >> a & 1 && k < s->dimensions; k++)
      s->box[a][k] = k == a      ? 2 * numbers.unit + random_number(numbers)
                     : one_in(3) ? random_number(numbers)
                                 : 0;
    for (int64_t i = 0; i < s->count; i++)
      s->x[i][a] = (i && one_in(2) ? s->x[i - 1][a] : 0) + (one_in(2) ? random_number(numbers) : 0);
  }
  for (int64_t i = 0; s->radii && i < s->count; i++) s->radii[i] = fabs(random_number(numbers));
  rounded(s, type);
  return setup;
}

static bool is_finite(const search_case *setup) {
  const scene *s = setup->particles;
  bool finite = isfinite(setup->reach.cutoff) && isfinite(setup->reach.margin);
  for (int k = 0; k < 3; k++) {
    for (int a = 0; a < 3; a++) finite = finite && isfinite(s->box[a][k]);
    for (int64_t i = 0; i < s->count; i++)
      finite = finite && isfinite(s->x[i][k]) && isfinite(radius_of(s, i));
  }
  return finite;
}

/* Returns true if the oracle can handle the case: its shifts fit in 32 bits, and its images are
 * few. */
static bool suits_the_oracle(const search_case *setup) {
  const scene *s = setup->particles;
  if (!(largest_reach(setup) > 0)) return true;
  point dual[3];
  dual_vectors(s, dual);
  bool suits = images_in_reach(setup) < 3000;
  for (int a = 0; a < 3; a++)
    for (int64_t i = 0; i < s->count; i++)
      suits = suits && fabs(dot(s->x[i], dual[a])) < 0x1p29 &&
              sqrt(dot(s->x[i], s->x[i]) * dot(dual[a], dual[a])) < 0x1p42;
  return suits;
}

static void note_numbers(const search_case *setup) {
  const scene *s = setup->particles;
  note_scene("particles", s);
  note_reach("built", setup->reach);
  for (int64_t i = 0; i < s->count; i++)
    note("  (%.17g %.17g %.17g) radius %.17g", s->x[i][0], s->x[i][1], s->x[i][2], radius_of(s, i));
}

/* Returns true if a call has refused its input, which is the only way in which it may fail. */
static bool is_refused(abut_status status) {
  if (status == ABUT_OK) return false;
  note("refused: %s", last_error.message);
  CHECK(status == ABUT_ERROR_ARGUMENT || status == ABUT_ERROR_DATA || status == ABUT_ERROR_LIMIT);
  return true;
}

void try_extreme_numbers(void) {
  input_layout f = {.type = one_in(3), .where = IN_DEVICE};
  f.box_where = one_in(2) ? IN_HOST : IN_DEVICE;
  search_case setup = random_case(f.type, random_distribution());
  abut_grid_options options = backend_variant((int)below(9));
  outputs o = random_outputs(&setup, 0);
  note_numbers(&setup), note_layout("particles", f), note_grid(&options), note_outputs(o);
  abut_grid *grid = new_grid(options);
  abut_particles *particles = &input_new(setup.particles, f)->particles;
  if (one_in(4)) {
    note("as a batch of one system");
    particles->systems = to_device(NEW(int64_t, particles->count), 8 * particles->count);
    particles->system_count = 1;
  }
  if (is_refused(CALL(abut_build, grid, particles, &setup.reach))) {
    expect_usable(grid);
    return;
  }
  CHECK(is_finite(&setup));
  if (suits_the_oracle(&setup)) {
    expect_search(grid, o, oracle(setup));
    return;
  }
  abut_search_options capped = {.size = sizeof capped, .max_pairs = 1000};
  const abut_status status = CALL(abut_search, grid, &capped, new_result(grid, o));
  CHECK(status == ABUT_OK || status == ABUT_ERROR_MAX_PAIRS || status == ABUT_ERROR_LIMIT);
}

static surface extreme_surface(distribution numbers) {
  surface s = {
      .kind = ONE_OF(int32_t, ABUT_WALL_MESH, ABUT_WALL_MESH, ABUT_WALL_PLANE, ABUT_WALL_CYLINDER)};
  if (s.kind == ABUT_WALL_MESH) s.count = 1 + below(3);
  s.triangles = NEW(triangle, s.count);
  s.radius = fabs(random_number(numbers));
  for (int k = 0; k < 3; k++) {
    s.origin[k] = random_number(numbers);
    s.direction[k] = random_number(numbers);
    for (int64_t v = 0; v < 3 * s.count; v++) s.triangles[v / 3][v % 3][k] = random_number(numbers);
  }
  return s;
}

static void expect_sound_entries(const abut_pairs *found, const scene *s, int walls) {
  for (int64_t slot = 0; slot < found->count; slot++) {
    const double *normal = found->normal + 3 * slot;
    CHECK(found->i[slot] >= 0 && found->i[slot] < s->count);
    CHECK(found->wall[slot] >= 0 && found->wall[slot] < walls);
    note("sphere %d overlaps wall %d by %.17g", found->i[slot], found->wall[slot],
         found->overlap[slot]);
    /* In the tiniest spheres a squared distance may be subnormal, and the normal then inexact. */
    CHECK(fabs(dot(normal, normal) - 1) < (s->radii[found->i[slot]] > 1e-140 ? 1e-9 : 1));
    CHECK(isfinite(found->overlap[slot]));
    for (int k = 0; k < 3; k++)
      CHECK(isfinite(found->point[3 * slot + k]) && isfinite(found->local_point[3 * slot + k]) &&
            isfinite(found->barycentric[3 * slot + k]));
  }
}

void try_extreme_walls(void) {
  distribution numbers = random_distribution();
  numbers.odds *= 2;
  search_case setup;
  do setup = random_case(ABUT_FLOAT64, numbers);
  while (!setup.particles->radii || setup.particles->dimensions == 2);
  /* A box could give a mesh a million images, which take minutes to search. */
  setup.particles = in_box(scene_copy(setup.particles), 0, 0);
  wall_scene *w = WALLS(extreme_surface(numbers), extreme_surface(numbers));
  w->count = 1 + (int)below(2);
  if (one_in(2)) random_pose(w->poses[0], fabs(random_number(numbers)));
  note_numbers(&setup);
  abut_grid *grid = new_grid(backend_variant((int)below(9)));
  abut_walls *walls;
  if (is_refused(CALL(abut_walls_create, grid, walls_options_of(w, 0), &walls))) return;
  abut_walls_destroy(walls);
  abut_wall_search search = new_wall_search(grid, w);
  search.margin = setup.reach.margin;
  if (is_refused(CALL(abut_search_walls, grid, plain_input(setup.particles), &search))) return;
  CHECK(is_finite(&setup));
  const abut_pairs found = fetched(search.result, ABUT_OK);
  expect_sound_entries(&found, setup.particles, w->count);
}
