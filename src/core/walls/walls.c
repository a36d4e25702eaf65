/* Walls are prepared in host memory, by the same code for every back end, and then copied to a
 * device. */
#include "core/walls/walls.h"

#include "core/build/ingest_kernels.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include "core/runtime/timer.h"
#include "core/walls/distance_field.h"
#include "core/walls/elements.h"
#include "core/walls/tree.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

void abut_read_vertex(const abut_wall *mesh, int32_t base, int64_t t, int v, double vertex[3]) {
  const bool is_float32 = mesh->type == ABUT_FLOAT32;
  const int64_t index = mesh->triangles ? mesh->triangles[3 * t + v] - base : 3 * t + v;
  ABUT_EACH_AXIS(k) {
    vertex[k] =
        abut_read_number(mesh->vertices, (3 * index + k) * (is_float32 ? 4 : 8), is_float32);
  }
}

/* Makes a mesh's elements and the layout of its field. Returns the number of cells. */
static int32_t make_triangles(const abut_wall *mesh, int32_t base, abut_wall_shape *shape,
                              abut_element *triangles) {
  double low[3] = {0}, high[3] = {0};
  for (int64_t t = 0; t < mesh->triangle_count; ++t) {
    double vertices[3][3];
    for (int v = 0; v < 3; ++v) {
      abut_read_vertex(mesh, base, t, v, vertices[v]);
      ABUT_EACH_AXIS(k) {
        if (!(t || v) || vertices[v][k] < low[k]) low[k] = vertices[v][k];
        if (!(t || v) || vertices[v][k] > high[k]) high[k] = vertices[v][k];
      }
    }
    triangles[t] = abut_make_triangle(vertices);
  }
  return abut_lay_out_field(shape, low, high, (int32_t)mesh->triangle_count);
}

static void *host_array(abut_call *call, abut_walls *walls, int index, int64_t count,
                        int64_t width) {
  return abut_ensure_capacity(call, &walls->buffers[index], ABUT_SPACE_HOST, count, width);
}

static void prepare_on_host(abut_call *call, const abut_walls_options *options,
                            const abut_wall *given, abut_walls *walls) {
  int64_t element_count = 0, node_count = 0, cell_count = 0;
  for (int32_t w = 0; w < options->count; ++w)
    element_count += given[w].kind == ABUT_WALL_MESH ? given[w].triangle_count : 1;
  abut_wall_shape *shapes =
      host_array(call, walls, ABUT_WALLS_SHAPES, options->count, sizeof *shapes);
  abut_element *elements =
      host_array(call, walls, ABUT_WALLS_ELEMENTS, element_count, sizeof *elements);
  if (!abut_ok(call)) return;

  for (int32_t w = 0, first = 0; w < options->count; ++w) {
    const abut_wall *wall = &given[w];
    abut_wall_shape *shape = &shapes[w];
    *shape = (abut_wall_shape){.kind = wall->kind,
                               .category = abut_bits_or_all(options->categories, w),
                               .mask = abut_bits_or_all(options->masks, w),
                               .first_element = first,
                               .first_node = node_count,
                               .first_cell = cell_count};
    if (wall->kind != ABUT_WALL_MESH) {
      elements[first++] = abut_make_analytic(wall->point, wall->direction, wall->radius);
      continue;
    }
    const int32_t count = (int32_t)wall->triangle_count;
    cell_count += make_triangles(wall, call->context->base, shape, elements + first);
    const int32_t leaves = abut_count_leaves(shape, elements + first, count, &shape->max_pieces);
    node_count += shape->node_count = ABUT_MAX(2 * leaves - 1, 0);
    first += count;
  }

  abut_tree_node *nodes = host_array(call, walls, ABUT_WALLS_NODES, node_count, sizeof *nodes);
  uint8_t *distances = host_array(call, walls, ABUT_WALLS_DISTANCES, cell_count, 1);
  abut_node_range *ranges = host_array(call, walls, ABUT_WALLS_RANGES, cell_count, sizeof *ranges);
  for (int32_t w = 0; abut_ok(call) && w < options->count; ++w) {
    const abut_wall_shape *shape = &shapes[w];
    const abut_element *triangles = elements + shape->first_element;
    if (shape->kind != ABUT_WALL_MESH) continue;
    abut_build_tree(shape, triangles, (int32_t)given[w].triangle_count, nodes + shape->first_node);
    abut_fill_field(shape, triangles, nodes + shape->first_node, distances + shape->first_cell,
                    ranges + shape->first_cell);
  }
}

static void move_to_device(abut_call *call, abut_buffer *buffer) {
  abut_buffer on_host = *buffer;
  *buffer = (abut_buffer){0};
  abut_copy_now(call, abut_array(call, buffer, on_host.bytes, 1), on_host.data, on_host.bytes);
  abut_release(call->context, &on_host);
}

void abut_prepare_walls(abut_call *call, const abut_walls_options *options, const abut_wall *given,
                        abut_walls *walls) {
  abut_buffer *buffers = walls->buffers;
  const double angle = options->feature_angle * (M_PI / 180);
  walls->serial = (uint64_t)abut_nanoseconds();
  for (int64_t w = 0; w < options->count; ++w) walls->has_mesh |= given[w].kind == ABUT_WALL_MESH;
  prepare_on_host(call, options, given, walls);
  for (int k = 0; abut_backend_of(call)->device && k < ABUT_WALLS_BUFFERS; ++k)
    move_to_device(call, &buffers[k]);
  walls->set = (abut_wall_set){.shapes = buffers[ABUT_WALLS_SHAPES].data,
                               .elements = buffers[ABUT_WALLS_ELEMENTS].data,
                               .nodes = buffers[ABUT_WALLS_NODES].data,
                               .distances = buffers[ABUT_WALLS_DISTANCES].data,
                               .ranges = buffers[ABUT_WALLS_RANGES].data,
                               .count = (int32_t)options->count,
                               .merging_cosine = cos(2 * angle),
                               .least_height = 1 - cos(angle)};
}
