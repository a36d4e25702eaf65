/* Finds the closest point of one element. The back ends must agree on every bit, so a file that
 * uses this is compiled without fused multiply-adds. */
#ifndef ABUT_CORE_WALLS_CLOSEST_POINT_H
#define ABUT_CORE_WALLS_CLOSEST_POINT_H

#include "common/box_normals.h"
#include "core/walls/wall_set.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* This is a closest point, along the element's own axes. */
typedef struct abut_closest_point {
  double at[2];      /* its x and y */
  double gap[3];     /* the vector from it to the given point */
  double outward[2]; /* on a cylinder, the unit vector from the axis towards it */
} abut_closest_point;

/* Finds the point closest to x on the segment from (start, 0) to the apex. Returns the squared
 * distance. */
ABUT_INLINE double abut_closest_on_edge(const abut_element *triangle, double start,
                                        const double x[2], double at[2]) {
  const double run = triangle->apex[0] - start, rise = triangle->apex[1];
  const double along = (x[0] - start) * run + x[1] * rise, squared = run * run + rise * rise;
  const double share = along <= 0 ? 0 : along >= squared ? 1 : along / squared;
  at[0] = share == 1 ? triangle->apex[0] : start + share * run;
  at[1] = share * rise;
  return (x[0] - at[0]) * (x[0] - at[0]) + (x[1] - at[1]) * (x[1] - at[1]);
}

/* The angles at the longest edge are acute, so any point below that edge is closest to it. */
ABUT_INLINE void abut_closest_in_triangle(const abut_element *triangle, const double x[2],
                                          double at[2]) {
  const double length = triangle->length, *apex = triangle->apex;
  at[0] = x[0];
  at[1] = x[1];
  if (x[1] <= 0 || apex[1] == 0) {
    at[0] = ABUT_MIN(ABUT_MAX(x[0], 0.0), length);
    at[1] = 0;
    return;
  }
  const bool is_left = x[1] * apex[0] > x[0] * apex[1];
  const bool is_right = x[1] * (length - apex[0]) > (length - x[0]) * apex[1];
  if (!is_left && !is_right) return;
  const double squared = abut_closest_on_edge(triangle, is_left ? 0 : length, x, at);
  double other[2];
  if (is_left && is_right && abut_closest_on_edge(triangle, length, x, other) < squared) {
    at[0] = other[0];
    at[1] = other[1];
  }
}

/* `from_origin` leads from the element's origin to the given point, and `kind` is its wall's. */
ABUT_INLINE abut_closest_point abut_closest_point_of(const abut_element *element, int32_t kind,
                                                     const double from_origin[3]) {
  abut_closest_point closest = ABUT_ZEROED;
  double y_axis[3];
  abut_cross(element->z_axis, element->x_axis, y_axis);
  const double x[2] = {abut_dot(from_origin, element->x_axis), abut_dot(from_origin, y_axis)};
  if (kind == ABUT_WALL_CYLINDER) {
    const double distance = sqrt(x[0] * x[0] + x[1] * x[1]);
    for (int k = 0; k < 2; ++k) {
      closest.outward[k] = distance > 0 ? x[k] / distance : !k;
      closest.gap[k] = (distance - element->length) * closest.outward[k];
    }
    return closest;
  }
  closest.gap[2] = abut_dot(from_origin, element->z_axis);
  if (kind == ABUT_WALL_PLANE) return closest;
  abut_closest_in_triangle(element, x, closest.at);
  for (int k = 0; k < 2; ++k) closest.gap[k] = x[k] - closest.at[k];
  return closest;
}

ABUT_INLINE double abut_distance_of(const abut_closest_point *closest) {
  const double *gap = closest->gap;
  return gap[0] == 0 && gap[1] == 0 ? fabs(gap[2]) : sqrt(abut_dot(gap, gap));
}

/* Gives the local unit vector from a closest point to the given point, or the element's own normal
 * if the two coincide. */
ABUT_INLINE void abut_normal_at(const abut_element *element, int32_t kind,
                                const abut_closest_point *closest, double distance,
                                double normal[3]) {
  double along[3] = {0, 0, closest->gap[2] < 0 ? -1.0 : 1.0}, y_axis[3];
  if (distance > 0 && (closest->gap[0] != 0 || closest->gap[1] != 0)) {
    const double inverse = 1 / distance;
    ABUT_EACH_AXIS(k) along[k] = closest->gap[k] * inverse;
  } else if (kind == ABUT_WALL_CYLINDER) {
    ABUT_EACH_AXIS(k) along[k] = k < 2 ? closest->outward[k] : 0;
  }
  abut_cross(element->z_axis, element->x_axis, y_axis);
  ABUT_EACH_AXIS(k) {
    normal[k] =
        along[0] * element->x_axis[k] + along[1] * y_axis[k] + along[2] * element->z_axis[k];
  }
}

/* Returns true if a triangle's closest point lies in a leaf's piece. That holds for one piece, so a
 * triangle is found once. */
ABUT_INLINE bool abut_is_in_piece(const abut_element *triangle, const abut_closest_point *closest,
                                  uint32_t piece, uint32_t pieces) {
  const double scaled = closest->at[0] * pieces;
  return (!piece || scaled >= piece * triangle->length) &&
         (piece + 1 == pieces || scaled < (piece + 1) * triangle->length);
}

/* Gives the weights of the caller's three vertices. A triangle with no area uses its longest edge.
 */
ABUT_INLINE void abut_barycentric_of(const abut_element *triangle,
                                     const abut_closest_point *closest, double weights[3]) {
  const double *at = closest->at, *apex = triangle->apex;
  const double third = apex[1] > 0 ? at[1] / apex[1] : 0;
  const double second = triangle->length > 0 ? (at[0] - third * apex[0]) / triangle->length : 0;
  ABUT_EACH_AXIS(k) {
    const int corner = (k + 3 - triangle->first_vertex) % 3;
    weights[k] = corner == 2 ? third : corner == 1 ? second : 1 - second - third;
  }
}

#endif
