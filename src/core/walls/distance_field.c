#include "core/walls/distance_field.h"

#include "core/walls/closest_point.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { CELLS_PER_TRIANGLE = 512, MAX_CELLS = 1 << 18, MAX_CELLS_ACROSS = 1024 };

/* After so many nodes, a cell takes each further one as a whole. That bounds the work on any mesh.
 */
enum { MAX_VISITS = 256 };

int32_t abut_lay_out_field(abut_wall_shape *shape, const double low[3], const double high[3],
                           int32_t triangles) {
  const int64_t max_cells = ABUT_MIN(CELLS_PER_TRIANGLE * (triangles + INT64_C(1)), MAX_CELLS);
  double extent[3];
  ABUT_EACH_AXIS(k) {
    shape->corner[k] = low[k];
    extent[k] = high[k] - low[k];
  }
  for (shape->unit = (MAX_CELLS_ACROSS - 1) / fmax(abut_max_norm(extent), 1e-150);;
       shape->unit *= 0.95) {
    int64_t cells = 1;
    ABUT_EACH_AXIS(k) {
      shape->size[k] = (float)(extent[k] * shape->unit) * (1 + 0x1p-21F);
      cells *= shape->cells[k] = (int32_t)shape->size[k] + 1;
    }
    if (cells <= max_cells) return (int32_t)cells;
  }
}

static float distance_to_triangle(const abut_wall_shape *shape, const abut_element *triangle,
                                  const float x[3]) {
  double from_origin[3];
  ABUT_EACH_AXIS(k) from_origin[k] = shape->corner[k] - triangle->origin[k] + x[k] / shape->unit;
  const abut_closest_point closest = abut_closest_point_of(triangle, ABUT_WALL_MESH, from_origin);
  return (float)(abut_distance_of(&closest) * shape->unit);
}

/* Returns a lower bound on the distance from x to the mesh, which is at most `bound`. A node's box
 * stands for its triangles if it is small beside its distance, or once many nodes have been
 * visited. */
static float bound_distance(const abut_wall_shape *shape, const abut_element *triangles,
                            const abut_tree_node *nodes, const float x[3], float bound) {
  for (int32_t next = 0, visits = 0; next < shape->node_count; ++visits) {
    const abut_tree_node *node = &nodes[next++];
    const float squared = abut_squared_distance_to_node(node, x);
    if (squared < bound * bound) {
      float distance = sqrtf(squared), width = 0;
      ABUT_EACH_AXIS(k) width = ABUT_MAX(width, node->high[k] - node->low[k]);
      const bool is_enough = width < ABUT_MAX(0.25F, distance - 1.5F) || visits > MAX_VISITS;
      if (!is_enough && node->link >= 0) continue;
      if (!is_enough)
        distance = fmaxf(distance, distance_to_triangle(shape, &triangles[~node->link], x));
      bound = ABUT_MIN(bound, distance);
    }
    if (node->link >= 0) next = node->link;
  }
  return bound;
}

/* Returns the range of nodes for the cell with this centre. */
static abut_node_range find_range(const abut_wall_shape *shape, const abut_tree_node *nodes,
                                  const float centre[3]) {
  const float reach = 0.51F + ABUT_RANGE_REACH;
  abut_node_range range = {0};
  for (int32_t at = 0, visits = 0, next; at < shape->node_count; at = next, ++visits) {
    const abut_tree_node *node = &nodes[at];
    bool meets = true, is_inside = true;
    ABUT_EACH_AXIS(k) {
      meets &= node->low[k] <= centre[k] + reach && node->high[k] >= centre[k] - reach;
      is_inside &= node->low[k] >= centre[k] - reach && node->high[k] <= centre[k] + reach;
    }
    const bool descends = meets && !is_inside && node->link >= 0 && visits <= MAX_VISITS;
    next = descends || node->link < 0 ? at + 1 : node->link;
    if (meets && !descends) range = (abut_node_range){range.end ? range.first : at, next};
  }
  return range;
}

/* A cell is at most 1 farther from the mesh than the one before it, which prunes its search. The
 * hundredth that is taken off covers all rounding. */
void abut_fill_field(const abut_wall_shape *shape, const abut_element *triangles,
                     const abut_tree_node *nodes, uint8_t *distances, abut_node_range *ranges) {
  const float farthest = (float)UINT8_MAX / ABUT_DISTANCE_STEPS;
  for (int32_t z = 0; z < shape->cells[2]; ++z) {
    for (int32_t y = 0; y < shape->cells[1]; ++y) {
      float distance = farthest;
      for (int32_t x = 0; x < shape->cells[0]; ++x) {
        const float centre[3] = {(float)x + 0.5F, (float)y + 0.5F, (float)z + 0.5F};
        distance = bound_distance(shape, triangles, nodes, centre, fminf(distance + 1, farthest));
        *distances++ = (uint8_t)(fmaxf(distance - 0.01F, 0) * ABUT_DISTANCE_STEPS);
        *ranges++ = distance > 1 + ABUT_RANGE_REACH ? (abut_node_range){0}
                                                    : find_range(shape, nodes, centre);
      }
    }
  }
}
