#include "core/walls/elements.h"

#include "common/box_normals.h"
#include <abut/detail/compiler.h>
#include <math.h>
#include <string.h>

/* Gives a unit vector that is perpendicular to the unit vector v. */
static void find_perpendicular(const double v[3], double out[3]) {
  const int axis = fabs(v[0]) < 0.75 ? 0 : 1;
  ABUT_EACH_AXIS(k) out[k] = (k == axis) - v[axis] * v[k];
  abut_normalise(out);
}

/* Removes from v its part along a unit vector, and scales the rest to length 1. Returns the length
 * that the rest had. */
static double orthonormalise(double v[3], const double unit[3]) {
  const double along = abut_dot(v, unit);
  ABUT_EACH_AXIS(k) v[k] -= along * unit[k];
  return abut_normalise(v);
}

abut_element abut_make_triangle(double vertices[3][3]) {
  abut_element triangle = {0};
  double edges[3][3], squares[3], y_axis[3];
  for (int v = 0; v < 3; ++v) {
    ABUT_EACH_AXIS(k) edges[v][k] = vertices[(v + 1) % 3][k] - vertices[v][k];
    squares[v] = abut_dot(edges[v], edges[v]);
    if (squares[v] > squares[triangle.first_vertex]) triangle.first_vertex = v;
  }
  const int first = triangle.first_vertex;
  ABUT_EACH_AXIS(k) {
    triangle.origin[k] = vertices[first][k];
    triangle.x_axis[k] = edges[first][k];
    y_axis[k] = -edges[(first + 2) % 3][k];
  }
  triangle.length = abut_normalise(triangle.x_axis);
  if (triangle.length == 0) triangle.x_axis[0] = 1;
  triangle.apex[0] = fmin(fmax(abut_dot(y_axis, triangle.x_axis), 0), triangle.length);
  /* What the first subtraction leaves of a sliver's third vertex may be mostly rounding, so the
   * second makes that perpendicular too. */
  const double rest = orthonormalise(y_axis, triangle.x_axis);
  const double share = orthonormalise(y_axis, triangle.x_axis);
  if (share > 0.5)
    triangle.apex[1] = rest * share;
  else
    find_perpendicular(triangle.x_axis, y_axis);
  /* Scaling the z axis last makes it exact for a triangle that lies in a coordinate plane. */
  abut_unit_cross(triangle.x_axis, y_axis, triangle.z_axis);
  return triangle;
}

abut_element abut_make_analytic(const double point[3], const double direction[3], double radius) {
  abut_element element = {.length = radius};
  memcpy(element.origin, point, sizeof element.origin);
  memcpy(element.z_axis, direction, sizeof element.z_axis);
  abut_normalise(element.z_axis);
  find_perpendicular(element.z_axis, element.x_axis);
  return element;
}
