#include "wall_scene.h"

#include "support/harness/check.h"
#include "support/harness/random.h"
#include "support/harness/scope.h"

#include <math.h>
#include <string.h>

wall_scene *wall_scene_of(const surface *surfaces, int count) {
  wall_scene *w = NEW(wall_scene, 1);
  CHECK(count <= MAX_SURFACES);
  w->count = count;
  for (int s = 0; s < count; s++) w->surfaces[s] = surfaces[s];
  for (int s = 0; s < MAX_SURFACES; s++)
    for (int k = 0; k < 3; k++) w->poses[s][k][k] = 1;
  return w;
}

static surface empty_mesh(int64_t room) { return (surface){.triangles = NEW(triangle, room)}; }

static void add(surface *mesh, const point a, const point b, const point c) {
  const double *const corners[] = {a, b, c};
  for (int v = 0; v < 3; v++) memcpy(mesh->triangles[mesh->count][v], corners[v], sizeof(point));
  mesh->count++;
}

static void add_quad(surface *mesh, const point a, const point b, const point c, const point d) {
  add(mesh, a, b, c);
  add(mesh, a, c, d);
}

surface mesh_of(const double *coordinates, int64_t triangles) {
  surface mesh = empty_mesh(triangles);
  mesh.count = triangles;
  memcpy(mesh.triangles, coordinates, (size_t)triangles * sizeof(triangle));
  return mesh;
}

surface plane_of(const point origin, const point normal) {
  surface plane = {.kind = ABUT_WALL_PLANE};
  memcpy(plane.origin, origin, sizeof(point));
  memcpy(plane.direction, normal, sizeof(point));
  return plane;
}

surface square(double side, double z) {
  return MESH(0, 0, z, side, 0, z, side, side, z, 0, 0, z, side, side, z, 0, side, z);
}

surface valley(double degrees) {
  const double x = 40 * cos(degrees * M_PI / 180), z = 40 * sin(degrees * M_PI / 180);
  surface mesh = empty_mesh(4);
  add_quad(&mesh, (point){-40, -20, 0}, (point){0, -20, 0}, (point){0, 20, 0}, (point){-40, 20, 0});
  add_quad(&mesh, (point){0, -20, 0}, (point){x, -20, z}, (point){x, 20, z}, (point){0, 20, 0});
  return mesh;
}

static double turn(int step, int steps) { return 2 * M_PI * (step % steps) / steps; }

surface cone(int facets, double degrees) {
  const double z = 10 * tan(degrees * M_PI / 180);
  surface mesh = empty_mesh(facets);
  for (int f = 0; f < facets; f++) {
    const double a = turn(f, facets), b = turn(f + 1, facets);
    add(&mesh, (point){0}, (point){10 * cos(a), 10 * sin(a), z},
        (point){10 * cos(b), 10 * sin(b), z});
  }
  return mesh;
}

surface tube(int facets, double radius, double length) {
  surface mesh = empty_mesh(2 * (int64_t)facets);
  for (int f = 0; f < facets; f++) {
    const double x[] = {radius * cos(turn(f, facets)), radius * cos(turn(f + 1, facets))};
    const double z[] = {radius * sin(turn(f, facets)), radius * sin(turn(f + 1, facets))};
    add_quad(&mesh, (point){x[0], -length, z[0]}, (point){x[1], -length, z[1]},
             (point){x[1], length, z[1]}, (point){x[0], length, z[0]});
  }
  return mesh;
}

surface cut_again(surface mesh, int times) {
  for (; times; times--) {
    surface cut = empty_mesh(4 * mesh.count);
    for (triangle *t = mesh.triangles; t < mesh.triangles + mesh.count; t++) {
      triangle on_edges;
      for (int v = 0; v < 3; v++) {
        const double share = uniform(0.2, 0.8);
        for (int k = 0; k < 3; k++)
          on_edges[v][k] = (*t)[v][k] + share * ((*t)[(v + 1) % 3][k] - (*t)[v][k]);
      }
      add(&cut, on_edges[0], on_edges[1], on_edges[2]);
      for (int v = 0; v < 3; v++) add(&cut, (*t)[v], on_edges[v], on_edges[(v + 2) % 3]);
    }
    mesh = cut;
  }
  return mesh;
}

static void random_point(point to, double range) {
  for (int k = 0; k < 3; k++) to[k] = uniform(-range, range);
}

static void random_direction(point to) {
  random_point(to, 1);
  const double length = sqrt(to[0] * to[0] + to[1] * to[1] + to[2] * to[2]);
  for (int k = 0; k < 3; k++) to[k] = length > 0 ? to[k] / length : !k;
}

/* Its heights vary by up to `roughness` times the width of a cell. */
static surface terrain(int64_t cells, double roughness) {
  const double width = 4.0 / (double)cells;
  point *grid = NEW(point, (cells + 1) * (cells + 1));
  surface mesh = empty_mesh(2 * cells * cells);
  for (int64_t y = 0, at = 0; y <= cells; y++) {
    for (int64_t x = 0; x <= cells; x++, at++) {
      memcpy(grid[at],
             (point){(double)x * width - 2, (double)y * width - 2, uniform(0, roughness * width)},
             sizeof(point));
      if (x && y)
        add_quad(&mesh, grid[at - cells - 2], grid[at - cells - 1], grid[at], grid[at - 1]);
    }
  }
  return mesh;
}

/* Its triangles are unrelated, and many are slivers, segments or points. */
static surface soup(int count) {
  surface mesh = empty_mesh(count);
  while (mesh.count < count) {
    point a, along, across, b, c;
    const double length = one_in(12) ? 0 : log_uniform(0.05, 4), share = uniform(-0.5, 1.5);
    const double width = ONE_OF(double, 0, 1e-15, 1e-9, 1e-3, 0.1, 1, 1) * length;
    random_point(a, 2);
    random_direction(along);
    random_direction(across);
    for (int k = 0; k < 3; k++) {
      b[k] = a[k] + length * along[k];
      c[k] = a[k] + share * length * along[k] + width * across[k];
    }
    add(&mesh, a, b, one_in(10) ? b : c);
  }
  return mesh;
}

/* Repeats some triangles, turns some over, and moves some by a little. */
static surface with_defects(surface mesh) {
  const double crack = ONE_OF(double, 0, 1e-12, 1e-4);
  surface flawed = empty_mesh(2 * mesh.count);
  for (triangle *t = mesh.triangles; t < mesh.triangles + mesh.count; t++) {
    const int second = one_in(2) ? 1 : 2;
    if (one_in(8)) add(&flawed, (*t)[0], (*t)[1], (*t)[2]);
    (*t)[0][below(3)] += uniform(-crack, crack);
    add(&flawed, (*t)[0], (*t)[second], (*t)[3 - second]);
  }
  return flawed;
}

surface random_surface(bool only_meshes) {
  surface s = {.kind = (int32_t)(only_meshes || !one_in(4) ? ABUT_WALL_MESH : 1 + below(2)),
               .radius = uniform(0.2, 2)};
  random_point(s.origin, 1);
  random_point(s.direction, 3);
  if (s.kind != ABUT_WALL_MESH) return s;
  const int64_t kind = below(5);
  if (kind == 0) s = soup((int)below(80));
  if (kind == 1) s = terrain(1 + below(20), ONE_OF(double, 0, 0.1, 0.5, 2));
  if (kind == 2) s = tube(3 + (int)below(60), s.radius, 2);
  if (kind >= 3) {
    s = kind == 3 ? cone(3 + (int)below(96), uniform(-60, 60)) : valley(uniform(0, 170));
    for (int64_t k = 0; k < 9 * s.count; k++)
      s.triangles[k / 9][k / 3 % 3][k % 3] /= kind == 3 ? 5 : 16;
  }
  if (s.count < 50 && one_in(2)) s = cut_again(s, 1 + (int)below(2));
  return one_in(3) ? with_defects(s) : s;
}

void set_pose(pose to, const point axis, double radians, const point by) {
  for (int r = 0; r < 3; r++) {
    for (int c = 0; c < 3; c++) {
      const double across = r == c ? 0 : (c == (r + 2) % 3 ? 1 : -1) * axis[3 - r - c];
      to[r][c] =
          (r == c) * cos(radians) + (1 - cos(radians)) * axis[r] * axis[c] + sin(radians) * across;
    }
    to[r][3] = by[r];
  }
}

void random_pose(pose to, double distance) {
  point axis, by;
  random_direction(axis);
  random_point(by, distance);
  set_pose(to, axis, uniform(-M_PI, M_PI), by);
}
