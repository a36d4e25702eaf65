#include "scene.h"

#include "support/harness/check.h"
#include "support/harness/random.h"
#include "support/harness/scope.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

scene *scene_new(int64_t count) {
  scene *s = NEW(scene, 1);
  *s = (scene){.count = count, .dimensions = 3, .x = NEW(point, count)};
  return s;
}

scene *scene_on_x(const double *x, int64_t count) {
  scene *s = scene_new(count);
  for (int64_t i = 0; i < count; i++) s->x[i][0] = x[i];
  return s;
}

scene *scene_gas(int64_t count, double side) {
  scene *s = scene_new(count);
  for (int64_t i = 0; i < count; i++)
    for (int k = 0; k < 3; k++) s->x[i][k] = uniform(0, side);
  return s;
}

scene *scene_lattice(int64_t nx, int64_t ny, int64_t nz, double spacing) {
  scene *s = scene_new(nx * ny * nz);
  for (int64_t i = 0; i < s->count; i++) {
    int64_t site[3] = {i % nx, i / nx % ny, i / nx / ny};
    for (int k = 0; k < 3; k++) s->x[i][k] = (double)site[k] * spacing;
  }
  return s;
}

static void *copy_of(const void *from, int64_t count, size_t item_bytes) {
  if (!from) return NULL;
  return memcpy(scoped_array(count, item_bytes), from, (size_t)count * item_bytes);
}

scene *scene_copy(const scene *from) {
  scene *s = copy_of(from, 1, sizeof *s);
  s->x = copy_of(s->x, s->count, sizeof *s->x);
  s->radii = copy_of(s->radii, s->count, sizeof *s->radii);
  s->ids = copy_of(s->ids, s->count, sizeof *s->ids);
  s->roles = copy_of(s->roles, s->count, sizeof *s->roles);
  s->categories = copy_of(s->categories, s->count, sizeof *s->categories);
  s->masks = copy_of(s->masks, s->count, sizeof *s->masks);
  s->bodies = copy_of(s->bodies, s->count, sizeof *s->bodies);
  s->types = copy_of(s->types, s->count, sizeof *s->types);
  if (!s->exclusion_offsets) return s;
  s->excluded_ids =
      copy_of(s->excluded_ids, s->exclusion_offsets[s->count], sizeof *s->excluded_ids);
  s->exclusion_tags = copy_of(s->exclusion_tags, s->exclusion_offsets[s->count], 1);
  s->exclusions = copy_of(s->exclusions, s->exclusion_offsets[s->count], sizeof *s->exclusions);
  s->exclusion_offsets = copy_of(s->exclusion_offsets, s->count + 1, sizeof *s->exclusion_offsets);
  return s;
}

scene *in_box(scene *s, double side, uint32_t periodic) {
  s->periodic = periodic;
  for (int a = 0; a < 3; a++)
    for (int k = 0; k < 3; k++) s->box[a][k] = a == k && periodic >> a & 1 ? side : 0;
  return s;
}

scene *in_cube(scene *s, double side) { return in_box(s, side, ABUT_PERIODIC_XYZ); }

scene *with_radii(scene *s, double low, double high) {
  s->radii = NEW(double, s->count);
  for (int64_t i = 0; i < s->count; i++) s->radii[i] = uniform(low, high);
  return s;
}

scene *scaled(scene *s, double factor) {
  for (int k = 0; k < 3; k++) {
    for (int a = 0; a < 3; a++) s->box[a][k] *= factor;
    for (int64_t i = 0; i < s->count; i++) s->x[i][k] *= factor;
  }
  for (int64_t i = 0; s->radii && i < s->count; i++) s->radii[i] *= factor;
  return s;
}

/* Rounds to float32 through a volatile, since gcc 12 drops the conversion when it vectorises it. */
static double as_float(double value) {
  volatile float narrow = (float)value;
  return narrow;
}

scene *rounded(scene *s, int32_t type) {
  for (int64_t i = 0; type == ABUT_FLOAT32 && i < s->count; i++) {
    for (int k = 0; k < 3; k++) s->x[i][k] = as_float(s->x[i][k]);
    if (s->radii) s->radii[i] = as_float(s->radii[i]);
  }
  return s;
}

void move_by_box(const scene *s, point x, int axis, double boxes) {
  for (int k = 0; k < 3; k++) x[k] += boxes * s->box[axis][k];
}

void note_scene(const char *label, const scene *s) {
  double low = INFINITY, high = -INFINITY, min_radius = INFINITY, max_radius = 0;
  for (int64_t i = 0; i < s->count; i++) {
    for (int k = 0; k < s->dimensions; k++) {
      low = fmin(low, s->x[i][k]);
      high = fmax(high, s->x[i][k]);
    }
    min_radius = fmin(min_radius, radius_of(s, i));
    max_radius = fmax(max_radius, radius_of(s, i));
  }
  note("%s: %" PRId64 " in %dD, coordinates %g to %g, radii %g to %g;%s%s%s%s%s%s", label, s->count,
       s->dimensions, low, high, min_radius, max_radius, s->ids ? " ids" : "",
       s->roles ? " roles" : "", s->categories ? " categories" : "", s->masks ? " masks" : "",
       s->bodies ? " bodies" : "", s->exclusion_offsets ? " exclusions" : "");
  if (s->ghost_count || s->excluded_ids || s->exclusion_tags)
    note("  ghost count %" PRId64 "%s%s", s->ghost_count,
         s->excluded_ids ? ", exclusions by id" : "", s->exclusion_tags ? ", tags" : "");
  const point *b = s->box;
  if (s->periodic)
    note("  periodic %u, box (%g %g %g) (%g %g %g) (%g %g %g)", s->periodic, b[0][0], b[0][1],
         b[0][2], b[1][0], b[1][1], b[1][2], b[2][0], b[2][1], b[2][2]);
}

void note_reach(const char *label, abut_reach reach) {
  static const char *const kinds[] = {"auto", "cutoff", "contact", "largest", "gather", "types"};
  note("%s: %s, cutoff %.17g, margin %.17g", label, kinds[reach.kind], reach.cutoff, reach.margin);
}
