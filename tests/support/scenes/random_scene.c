#include "random_scene.h"

#include "support/harness/random.h"
#include "support/harness/scope.h"

#include <math.h>
#include <string.h>

static double largest_radius(const scene *s) {
  double largest = 0;
  for (int64_t i = 0; i < s->count; i++) largest = fmax(largest, radius_of(s, i));
  return largest;
}

double largest_reach(const search_case *setup) {
  return reach_without_margin(setup->reach, largest_radius(rows_of(setup)),
                              largest_radius(setup->particles)) +
         setup->reach.margin;
}

double images_in_reach(const search_case *setup) {
  point dual[3];
  dual_vectors(setup->particles, dual);
  double images = 1, reach = fmax(largest_reach(setup), 0);
  for (int a = 0; a < 3; a++) images *= 1 + 2 * ceil(reach * sqrt(dot(dual[a], dual[a])));
  return images;
}

/* Returns the oracle's pairs, or null if the case is near one of the library's limits or is
 * slow. */
static expected_pairs *expected_if_within_limits(search_case setup) {
  const scene *s = setup.particles, *rows = rows_of(&setup);
  double reach = largest_reach(&setup);
  point dual[3];
  dual_vectors(s, dual);
  if ((reach > 0 && reach < 1e-140) || isinf(largest_radius(rows))) return NULL;
  if (images_in_reach(&setup) * (double)(rows->count + 20) > 1e5 + 50 * (double)rows->count)
    return NULL;
  for (int a = 0; a < 3; a++) {

    if (reach > 0 && sqrt(dot(s->box[a], s->box[a])) > 0x1p37 * reach) return NULL;
    for (int64_t i = 0; i < rows->count; i++) {
      if (reach > 0 && fabs(rows->x[i][a]) > 0x1p37 * reach) return NULL;
      if (!(fabs(dot(rows->x[i], dual[a])) < 0x1p29)) return NULL; /* NaN fails this test too. */
    }
  }
  return oracle_within(setup, 30000 + 12 * (s->count + rows->count));
}

void random_direction(int dimensions, point direction) {
  bool along_an_axis = one_in(3);
  int64_t axis = below(dimensions);
  for (int k = 0; k < 3; k++)
    direction[k] = k < dimensions && (k == axis || !along_an_axis) ? uniform(-1, 1) + 0x1p-60 : 0;
  double length = sqrt(dot(direction, direction));
  for (int k = 0; k < 3; k++) direction[k] /= length;
}

static void add_random_radii(scene *s, double unit) {
  enum { SAME, NARROW, WIDE, GRADED, TWO_SIZES, ONE_LARGE, KINDS };
  int64_t kind = below(KINDS);
  bool zeros = one_in(4);
  double ratio = log_uniform(2, 1000);
  s->radii = NEW(double, s->count);
  for (int64_t i = 0; i < s->count; i++) {
    double radius = 1;
    if (kind == NARROW || kind == ONE_LARGE) radius = uniform(0.6, 1);
    if (kind == WIDE) radius = log_uniform(1e-3, 1);
    if (kind == GRADED) radius = fmin(pow(uniform(0x1p-30, 1), -0.45), 1000);
    if (kind == TWO_SIZES && !one_in(20)) radius = 1 / ratio;
    s->radii[i] = zeros && one_in(3) ? ONE_OF(double, 0.0, 0.0, -0.0) : radius * unit / 2;
  }
  if (kind == ONE_LARGE && s->count) s->radii[below(s->count)] = ratio * unit / 2;
}

static abut_reach random_reach(scene *s, double unit) {
  double margin = one_in(2) ? 0 : unit * ONE_OF(double, 1e-9, 1e-3, 0.1, 0.3, 2, -1e-3, -0.2, -0.6);
  int32_t kind = ONE_OF(int32_t, ABUT_REACH_CUTOFF, ABUT_REACH_CUTOFF, ABUT_REACH_CONTACT,
                        ABUT_REACH_CONTACT, ABUT_REACH_LARGEST, ABUT_REACH_GATHER);
  if (kind != ABUT_REACH_CUTOFF || one_in(6)) add_random_radii(s, unit);
  if (kind != ABUT_REACH_CUTOFF) return radius_reach(kind, margin);
  return cutoff_reach(one_in(30) ? 0 : unit, margin);
}

static void add_random_types(scene *s, int64_t type_count) {
  const int64_t rare_odds = ONE_OF(int64_t, 1, 1, 20);
  s->types = NEW(int32_t, s->count);
  for (int64_t i = 0; i < s->count; i++)
    s->types[i] = one_in(rare_odds) ? (int32_t)below(type_count) : 0;
}

/* The types' sizes may be far apart, and the table need not be additive in them. */
static abut_reach random_type_reach(scene *s, double unit, double margin) {
  const int64_t types = one_in(30) && s->count < 200 ? 256 : ONE_OF(int64_t, 1, 2, 2, 3, 5, 9, 20);
  const double spread = ONE_OF(double, 1, 1.5, 30), scatter = ONE_OF(double, 1, 1.3, 4);
  const int64_t zero_odds = ONE_OF(int64_t, 2, 8, 1000);
  double *sizes = NEW(double, types), *cutoffs = NEW(double, types *types);
  for (int64_t a = 0; a < types; a++) {
    sizes[a] = unit / 2 * (a ? log_uniform(1, spread) : 1);
    for (int64_t b = 0; b <= a; b++) {
      const double cutoff = (sizes[a] + sizes[b]) * log_uniform(1 / scatter, scatter);
      cutoffs[a * types + b] = cutoffs[b * types + a] = one_in(zero_odds) ? 0 : cutoff;
    }
  }
  add_random_types(s, types);
  return type_reach(cutoffs, types, margin);
}

/* Returns the power mean of the particles' own reaches, with the dimension as the power. */
static double typical_reach(const scene *s, abut_reach reach, double unit) {
  double sum = 0;
  for (int64_t i = 0; i < s->count; i++) {
    double own =
        contact_between(&(search_case){.particles = s, .reach = reach}, i, i) + reach.margin;
    sum += pow(fmax(own, 0) / unit, s->dimensions);
  }
  return sum > 0 ? unit * pow(sum / (double)s->count, 1.0 / s->dimensions) : unit;
}

/* Chooses box sides in units of the reach: cubes, slabs, sheets and pipes, some thinner than it. */
static void random_sides(const scene *s, point sides) {
  double volume = (double)(s->count + 1) * 4 / log_uniform(0.05, s->count < 500 ? 150 : 12);
  int thin = (int)(one_in(2) ? 0 : below(s->dimensions)), first = (int)below(s->dimensions);
  for (int k = 0; k < s->dimensions; k++) {
    double side = pow(volume, 1.0 / (s->dimensions - k));
    if (k < thin) side = one_in(2) ? log_uniform(0.1, 4) : ONE_OF(double, 0.5, 1, 2, 3, 3.003);
    if (k >= thin && k < s->dimensions - 1) side *= log_uniform(0.6, 1.6);
    sides[(first + k) % s->dimensions] = side;
    volume /= side;
  }
}

static void rotate(point box[3], int p, int q, double angle) {
  for (int a = 0; a < 3; a++) {
    double u = box[a][p], v = box[a][q];
    box[a][p] = u * cos(angle) - v * sin(angle);
    box[a][q] = u * sin(angle) + v * cos(angle);
  }
}

static void distort(int dimensions, point box[3]) {
  if (one_in(2)) {
    double tilt = ONE_OF(double, 1e-9, 0.1, 0.5, 0.5, 3);
    for (int a = 1; a < dimensions; a++)
      for (int k = 0; k < a; k++) box[a][k] = uniform(-tilt, tilt) * fmin(box[k][k], box[a][a]);
    bool rotated = one_in(2);
    for (int k = 0; rotated && k < dimensions; k++)
      rotate(box, k, (k + 1) % dimensions, uniform(0, 7));
  }
  if (!one_in(4)) return;
  double *mirrored = box[below(dimensions)];
  for (int k = 0; k < 3; k++) mirrored[k] = -mirrored[k];
}

static void set_fractional_position(scene *s, int64_t i, point box[3], const point fractions) {
  for (int k = 0; k < 3; k++)
    s->x[i][k] = fractions[0] * box[0][k] + fractions[1] * box[1][k] + fractions[2] * box[2][k];
}

/* Fills a lattice whose spacing is the reach, so the rounding of each coordinate decides its
 * pairs. */
static void fill_lattice(scene *s, point box[3], double spacing) {
  int64_t side = (int64_t)ceil(pow((double)s->count + 0.5, 1.0 / s->dimensions));
  for (int k = 0; k < s->dimensions; k++) box[k][k] = (double)side * spacing;
  for (int64_t i = 0; i < s->count; i++) {
    int64_t site = i;
    for (int k = 0; k < s->dimensions; k++, site /= side)
      s->x[i][k] = (double)(site % side) * spacing;
  }
}

static void fill_box(scene *s, point box[3], double reach) {
  point sides = {0}, centre = {0};
  random_sides(s, sides);
  for (int k = 0; k < s->dimensions; k++) box[k][k] = sides[k] * reach;
  distort(s->dimensions, box);
  bool on_faces = one_in(4), clustered = one_in(4);
  int64_t cluster_size = ONE_OF(int64_t, 5, 40, 100, 300);
  for (int64_t i = 0; i < s->count; i++) {
    point fractions = {0};
    for (int k = 0; k < s->dimensions; k++) {
      fractions[k] = uniform(0, 1);
      if (i % cluster_size == 0) centre[k] = fractions[k];
      if (clustered && i % (16 * cluster_size) < cluster_size)
        fractions[k] = centre[k] + fractions[k] / sides[k];
      if (on_faces && one_in(8)) fractions[k] = ONE_OF(double, 0, 1, 0.5, -1e-17, 1 - 0x1p-53);
    }
    set_fractional_position(s, i, box, fractions);
  }
}

static void displace(scene *s, double reach, int32_t type) {
  double farthest = type == ABUT_FLOAT32 ? 1e6 : 1e11;
  bool unwrapped = one_in(3), outliers = one_in(5);
  int64_t max_boxes = ONE_OF(int64_t, 1, 3, 1000, type == ABUT_FLOAT32 ? 30 : 100000000);
  point offset = {0};
  if (one_in(3)) {
    random_direction(s->dimensions, offset);
    double distance = log_uniform(1, farthest) * reach;
    for (int k = 0; k < 3; k++) offset[k] *= distance;
  }
  for (int64_t i = 0; i < s->count; i++) {
    bool outlier = outliers && one_in(s->count / 2 + 1);
    for (int k = 0; k < s->dimensions; k++) {
      s->x[i][k] += offset[k];
      if (outlier) s->x[i][k] += ONE_OF(double, -1e10, -1e7, -1e4, 0, 1e4, 1e7, 1e10) * reach;
      if (unwrapped) move_by_box(s, s->x[i], k, (double)(below(2 * max_boxes + 1) - max_boxes));
    }
  }
}

/* Puts x[i] at, or very near, its reach from particle j or from a periodic image of j. */
static void put_near_reach(const search_case *setup, point *x, int64_t i, int64_t j) {
  const scene *s = setup->particles;
  double distance = contact_between(setup, i, j) + setup->reach.margin;
  double relative_offset = ldexp(ONE_OF(double, -1, 1), -(int)below(56));
  distance *= one_in(20) ? 0 : 1 + relative_offset;
  point direction;
  random_direction(s->dimensions, direction);
  for (int k = 0; k < 3; k++) x[i][k] = s->x[j][k] + distance * direction[k];
  if (!one_in(4)) return;
  int axis = (int)below(3);
  move_by_box(s, x[i], axis, ONE_OF(double, -2, -1, 1));
}

static double random_unit(int32_t type) {
  if (one_in(2)) return ONE_OF(double, 1, 1, 0.1, 2.5);
  if (one_in(2)) return log_uniform(1e-10, 1e6);
  return type == ABUT_FLOAT32 ? ONE_OF(double, 0x1p-60, 0x1p60, 1e-30, 1e25)
                              : ONE_OF(double, 0x1p-60, 0x1p60, 1e-130, 1e130);
}

static search_case random_case(scene_spec wanted) {
  scene *s = scene_new(wanted.count);
  s->dimensions = one_in(4) ? 2 : 3;
  s->periodic = (uint32_t)ONE_OF(int64_t, 0, 7, below(8)) & ((1u << s->dimensions) - 1);
  double unit = random_unit(wanted.type);
  search_case setup = {.particles = s, .reach = random_reach(s, unit)};
  if (wanted.molecular && unit > 1e-12 && unit < 1e12 && one_in(2))
    setup.reach = random_type_reach(s, unit, setup.reach.margin);
  double reach = typical_reach(rounded(s, wanted.type), setup.reach, unit);
  bool lattice = one_in(8);
  point box[3] = {{0}};
  (lattice ? fill_lattice : fill_box)(s, box, reach);
  for (int a = 0; a < 3; a++)
    if (s->periodic >> a & 1) memcpy(s->box[a], box[a], sizeof(point));
  displace(s, reach, wanted.type);
  int64_t odds = ONE_OF(int64_t, 2, 4, 50);
  for (int64_t i = 1; !lattice && i < s->count; i++)
    if (one_in(odds)) put_near_reach(&setup, s->x, i, i - 1);
  rounded(s, wanted.type);
  if (wanted.filtered) add_random_filters(s, s->count);
  if (wanted.molecular) vary_exclusions(s, s);
  if (wanted.ghost_count && one_in(2)) s->ghost_count = one_in(10) ? s->count : below(s->count + 1);
  return setup;
}

expected_pairs *random_scene(scene_spec wanted) {
  for (;;) {
    scope attempt = scope_open();
    expected_pairs *found = expected_if_within_limits(random_case(wanted));
    if (found) return found;
    scope_close(attempt);
  }
}

expected_pairs *random_variation(const expected_pairs *built) {
  search_case setup = built->setup;
  abut_reach *reach = &setup.reach;
  if (one_in(2)) reach->margin -= fabs(largest_reach(&setup)) * log_uniform(1e-4, 1.2);
  if (one_in(2)) reach->cutoff *= uniform(0, 1);
  if (reach->kind != ABUT_REACH_CUTOFF && !reach->cutoffs && one_in(2))
    reach->kind = ONE_OF(int32_t, ABUT_REACH_LARGEST, ABUT_REACH_GATHER);
  setup.ghosts = one_in(2) ? ABUT_GHOSTS_ONCE : ABUT_GHOSTS_ALWAYS;
  return oracle(setup);
}

static search_case random_query_case(const expected_pairs *built, scene_spec wanted) {
  search_case setup = built->setup;
  const scene *s = setup.particles;
  double unit = largest_reach(&setup) > 0 ? largest_reach(&setup) : largest_radius(s);
  if (unit == 0) unit = s->count ? fabs(s->x[0][0]) : 1;
  scene *queries = scene_new(wanted.count);
  queries->dimensions = s->dimensions;
  setup.queries = queries;
  setup.ghosts = one_in(2) ? ABUT_GHOSTS_ONCE : ABUT_GHOSTS_ALWAYS;
  unit *= log_uniform(0.01, 3);
  if (one_in(3))
    setup.reach = one_in(2) ? cutoff_reach(unit, 0) : radius_reach(ABUT_REACH_GATHER, 0);
  if (setup.reach.kind != ABUT_REACH_CUTOFF) add_random_radii(queries, unit);
  if (setup.reach.cutoffs) add_random_types(queries, setup.reach.type_count);
  rounded(queries, wanted.type);
  for (int64_t i = 0; s->count && i < queries->count; i++) {
    put_near_reach(&setup, queries->x, i, i % s->count);
    double scatter = one_in(2) ? 0 : unit * ONE_OF(double, 1, 1, 1, 10, 1e4);
    for (int k = 0; k < s->dimensions; k++) queries->x[i][k] += uniform(-scatter, scatter);
  }
  rounded(queries, wanted.type);
  if (wanted.filtered) add_random_filters(queries, s->count);
  if (wanted.molecular) vary_exclusions(queries, s);
  return setup;
}

expected_pairs *random_queries(const expected_pairs *built, scene_spec wanted, int32_t index_base) {
  for (int attempts = 0; attempts < 20; attempts++) {
    scope attempt = scope_open();
    search_case setup = random_query_case(built, wanted);
    setup.index_base = index_base;
    expected_pairs *found = expected_if_within_limits(setup);
    if (found) return found;
    scope_close(attempt);
  }
  return NULL;
}
