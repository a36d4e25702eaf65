#include "drum_mesh.h"

#include "../common.h"

#include <math.h>

static const double half_length = 0.4, lifter_height = 0.2;

/* A rim point lies at this distance from the axis, and at this part of a turn about it. */
typedef struct rim_point {
  double radius, turn;
} rim_point;

static void add_vertex(double **next, rim_point point, double y) {
  *(*next)++ = point.radius * cos(2 * PI * point.turn);
  *(*next)++ = y;
  *(*next)++ = point.radius * sin(2 * PI * point.turn);
}

/* Adds the two triangles of a strip that runs the length of the drum, between a and b. */
static void add_strip(double **next, rim_point a, rim_point b) {
  for (int end = -1; end <= 1; end += 2) {
    add_vertex(next, a, -half_length);
    add_vertex(next, b, half_length);
    add_vertex(next, end < 0 ? b : a, end * half_length);
  }
}

stl_mesh make_drum(int32_t facets, int32_t lifters) {
  stl_mesh mesh = {.triangle_count = 4 * facets + 2 * lifters};
  double *next = mesh.vertices = zeros((size_t)mesh.triangle_count, 9 * sizeof(double));
  for (int32_t k = 0; k < facets; k++) {
    const rim_point a = {1, (double)k / facets}, b = {1, (k + 1.0) / facets}, axis = {0, 0};
    add_strip(&next, a, b);
    for (int end = -1; end <= 1; end += 2) {
      add_vertex(&next, axis, end * half_length);
      add_vertex(&next, a, end * half_length);
      add_vertex(&next, b, end * half_length);
    }
  }
  for (int32_t k = 0; k < lifters; k++) {
    const double turn = (double)k / lifters;
    add_strip(&next, (rim_point){1, turn}, (rim_point){1 - lifter_height, turn});
  }
  return mesh;
}

void measure_mesh(const stl_mesh *mesh, double middle[3], double half_sides[3]) {
  for (int axis = 0; axis < 3; axis++) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t k = axis; k < 9 * mesh->triangle_count; k += 3) {
      low = fmin(low, mesh->vertices[k]);
      high = fmax(high, mesh->vertices[k]);
    }
    middle[axis] = (low + high) / 2;
    half_sides[axis] = (high - low) / 2;
  }
}

void centre_and_scale(stl_mesh *mesh, double scale) {
  double middle[3], half_sides[3];
  measure_mesh(mesh, middle, half_sides);
  for (int64_t k = 0; k < 9 * mesh->triangle_count; k++)
    mesh->vertices[k] = scale * (mesh->vertices[k] - middle[k % 3]);
}

abut_wall wall_of(const stl_mesh *mesh) {
  return (abut_wall){.size = sizeof(abut_wall),
                     .kind = ABUT_WALL_MESH,
                     .vertices = mesh->vertices,
                     .vertex_count = 3 * mesh->triangle_count};
}
