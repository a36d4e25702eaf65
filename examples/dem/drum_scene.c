#include "drum_scene.h"

#include <inttypes.h>

/* The grains start on a lattice of this pitch, within this part of the drum's radius. */
static const double smallest = 0.5, largest = 1, pitch = 2.05, filled_radius = 0.75;

stl_mesh read_drum(const char *path) {
  stl_mesh mesh;
  stl_error error;
  if (stl_read(path, &mesh, &error)) return mesh;
  if (error.line)
    fprintf(stderr, "%s:%" PRId64 ": %s\n", path, error.line, error.message);
  else
    fprintf(stderr, "%s: %s\n", path, error.message);
  exit(1);
}

int32_t place_grains(drum_size size, int32_t first, int32_t end, grain *grains) {
  const double reach = filled_radius * size.radius - largest;
  const int32_t across = (int32_t)(reach / pitch), along = (int32_t)(2 * size.half_length / pitch);
  uint64_t seed = 1;
  int32_t placed = 0;
  for (int32_t z = -across; z <= across; z++)
    for (int32_t x = -across; x <= across; x++)
      for (int32_t y = 0; y < along && hypot(x, z) * pitch <= reach && placed < end; y++) {
        const double r = smallest + (largest - smallest) * uniform(&seed);
        const double offset = (pitch - 2 * r) * (uniform(&seed) - 0.5);
        if (placed++ < first) continue;
        grains[placed - 1 - first] = (grain){
            .position = {x * pitch + offset, (y - (along - 1) / 2.0) * pitch - offset, z * pitch},
            .radius = r,
            .inverse_mass = 3 / (4 * PI * r * r * r)};
      }
  return placed;
}

drum_size scale_drum(stl_mesh *mesh, int32_t count) {
  double middle[3], half[3];
  measure_mesh(mesh, middle, half);
  const double radius = fmin(half[0], half[2]), length_ratio = half[1] / radius;
  if (!(length_ratio > 0.01 && length_ratio < 100)) {
    fputs("The mesh is too flat or too thin to be a drum about the y axis.\n", stderr);
    exit(1);
  }
  drum_size size = {pitch, pitch * length_ratio};
  while (place_grains(size, count, count, NULL) < count)
    size = (drum_size){1.02 * size.radius, 1.02 * size.half_length};
  centre_and_scale(mesh, size.radius / radius);
  return size;
}

/* Gravity falls as the drum grows, so that impacts and overlaps stay the same. The drum turns at
 * 60% of the speed that would pin the grains to its shell. */
dem_params make_model(drum_size size, int32_t count) {
  const double gravity = 30 / size.radius;
  return (dem_params){.dt = 1e-3,
                      .gravity = gravity,
                      .stiffness = 1e4,
                      .restitution = 0.3,
                      .friction = 0.6,
                      .rolling_friction = 0.1,
                      .wall_spin = 0.6 * sqrt(gravity / size.radius),
                      .count = count,
                      .layer_size = count,
                      .layer_steps = 1};
}

int32_t count_escaped(const grain *grains, int32_t count, const stl_mesh *mesh, drum_size size) {
  double outer_radius = 0;
  for (int64_t k = 0; k < 9 * mesh->triangle_count; k += 3)
    outer_radius = fmax(outer_radius, hypot(mesh->vertices[k], mesh->vertices[k + 2]));
  int32_t escaped = 0;
  for (int32_t i = 0; i < count; i++) {
    const vec p = grains[i].position;
    escaped += hypot(p.x, p.z) > outer_radius || fabs(p.y) > size.half_length;
  }
  return escaped;
}

void report_escaped(int64_t count) {
  fprintf(stderr,
          "%" PRId64 " grains have left the drum, which must be closed, with its axis along y.\n",
          count);
}
