/* A sliver that lies across the axes has a bounding box that is mostly empty, so it is cut into
 * pieces, each with a leaf of its own. The leaves are then divided at the middle of their centres,
 * along the axis on which those spread most. */
#include "core/walls/tree.h"

#include "common/box_normals.h"
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Cutting adds at most half as many leaves as there are triangles, or this many for each of the
 * first so many triangles if that is more. */
enum { MAX_PIECES = 256, ALLOWED_PIECES = 16, ALLOWED_TRIANGLES = 1024 };

static abut_tree_node empty_node(void) {
  return (abut_tree_node){.low = {INFINITY, INFINITY, INFINITY},
                          .high = {-INFINITY, -INFINITY, -INFINITY}};
}

static void extend(abut_tree_node *node, const float low[3], const float high[3]) {
  ABUT_EACH_AXIS(k) {
    node->low[k] = ABUT_MIN(node->low[k], low[k]);
    node->high[k] = ABUT_MAX(node->high[k], high[k]);
  }
}

/* Extends a leaf by the point (x, y) of a triangle, and by more than the rounding of that point and
 * of a ball's centre. */
static void add_point(abut_tree_node *leaf, const abut_wall_shape *shape,
                      const abut_element *triangle, double x, double y) {
  float low[3], high[3];
  double y_axis[3];
  abut_cross(triangle->z_axis, triangle->x_axis, y_axis);
  ABUT_EACH_AXIS(k) {
    const double local =
        triangle->origin[k] - shape->corner[k] + x * triangle->x_axis[k] + y * y_axis[k];
    const float padding = 0x1p-21F * shape->size[k] + 0x1p-40F;
    low[k] = (float)(local * shape->unit) - padding;
    high[k] = (float)(local * shape->unit) + padding;
  }
  extend(leaf, low, high);
}

static abut_tree_node make_leaf(const abut_wall_shape *shape, const abut_element *triangle,
                                int32_t piece, int32_t pieces) {
  const double length = triangle->length, *apex = triangle->apex;
  const double ends[2] = {length * piece / pieces, length * (piece + 1) / pieces};
  abut_tree_node leaf = empty_node();
  for (int end = 0; end < 2; ++end) {
    const double x = ends[end];
    const double share = x < apex[0]                       ? x / apex[0]
                         : x > apex[0] && apex[0] < length ? (length - x) / (length - apex[0])
                                                           : 1;
    add_point(&leaf, shape, triangle, x, 0);
    add_point(&leaf, shape, triangle, x, share * apex[1]);
  }
  if (ends[0] <= apex[0] && apex[0] <= ends[1]) add_point(&leaf, shape, triangle, apex[0], apex[1]);
  leaf.piece = (uint16_t)piece;
  leaf.pieces = (uint16_t)pieces;
  return leaf;
}

/* Returns how many pieces would have boxes with about the area of the triangle's own rectangle. */
static int32_t pieces_wanted(const abut_wall_shape *shape, const abut_element *triangle) {
  const abut_tree_node box = make_leaf(shape, triangle, 0, 1);
  double faces = 0;
  ABUT_EACH_AXIS(k)
  faces += (box.high[k] - box.low[k]) * (box.high[(k + 1) % 3] - box.low[(k + 1) % 3]);
  const double rectangle = triangle->length * shape->unit * (triangle->apex[1] * shape->unit);
  if (!(faces > 3 * rectangle) || triangle->length == 0) return 1;
  return faces < MAX_PIECES * rectangle ? (int32_t)(faces / rectangle) : MAX_PIECES;
}

int32_t abut_count_leaves(const abut_wall_shape *shape, const abut_element *triangles,
                          int32_t count, int32_t *max_pieces) {
  const int64_t spare = ABUT_MAX(count / 2, ALLOWED_PIECES * ABUT_MIN(count, ALLOWED_TRIANGLES));
  int32_t wanting[MAX_PIECES + 1] = {0};
  for (int32_t t = 0; t < count; ++t) ++wanting[pieces_wanted(shape, &triangles[t])];
  int64_t leaves = count, wanting_more = count - wanting[1];
  for (*max_pieces = 1; wanting_more && leaves + wanting_more <= count + spare;) {
    leaves += wanting_more;
    wanting_more -= wanting[++*max_pieces];
  }
  return (int32_t)leaves;
}

/* Reorders some leaves into two parts, and returns the size of the first. It sets `node` to their
 * bounding box. */
static int32_t divide(abut_tree_node *leaves, int32_t count, abut_tree_node *node) {
  abut_tree_node box = empty_node(), doubled_centres = empty_node();
  for (int32_t k = 0; k < count; ++k) {
    float doubled[3];
    ABUT_EACH_AXIS(a) doubled[a] = leaves[k].low[a] + leaves[k].high[a];
    extend(&box, leaves[k].low, leaves[k].high);
    extend(&doubled_centres, doubled, doubled);
  }
  const float *low = doubled_centres.low, *high = doubled_centres.high;
  int axis = 0;
  ABUT_EACH_AXIS(a) if (high[a] - low[a] > high[axis] - low[axis]) axis = a;
  const float middle = (low[axis] + high[axis]) / 2;
  int32_t below = 0;
  for (int32_t k = 0; k < count; ++k) {
    const abut_tree_node leaf = leaves[k];
    if (!(leaf.low[axis] + leaf.high[axis] < middle)) continue;
    leaves[k] = leaves[below];
    leaves[below++] = leaf;
  }
  *node = box;
  return below ? below : count / 2;
}

/* A subtree of `count` leaves has 2 * count - 1 nodes, from `first` on. */
typedef struct subtree {
  int32_t first, count;
} subtree;

/* A subtree's leaves wait in its own last nodes. Dividing it moves the first part's leaves down to
 * the end of that part's nodes. The smaller part is built first, which bounds the stack. */
static void build_nodes(abut_tree_node *nodes, int32_t leaf_count) {
  subtree stack[32] = {{0, leaf_count}};
  for (int depth = 1; depth;) {
    const subtree whole = stack[--depth];
    if (whole.count == 1) continue;
    abut_tree_node *leaves = nodes + whole.first + whole.count - 1;
    const int32_t below = divide(leaves, whole.count, &nodes[whole.first]);
    nodes[whole.first].link = whole.first + 2 * whole.count - 1;
    for (int32_t k = 0; k < below; ++k) nodes[whole.first + below + k] = leaves[k];
    const subtree parts[2] = {{whole.first + 1, below},
                              {whole.first + 2 * below, whole.count - below}};
    const bool first_is_smaller = parts[0].count < parts[1].count;
    stack[depth++] = parts[first_is_smaller];
    stack[depth++] = parts[!first_is_smaller];
  }
}

void abut_build_tree(const abut_wall_shape *shape, const abut_element *triangles, int32_t count,
                     abut_tree_node *nodes) {
  if (!count) return;
  const int32_t leaf_count = (shape->node_count + 1) / 2;
  abut_tree_node *leaf = nodes + leaf_count - 1;
  for (int32_t t = 0; t < count; ++t) {
    const int32_t wanted = pieces_wanted(shape, &triangles[t]),
                  pieces = ABUT_MIN(wanted, shape->max_pieces);
    for (int32_t piece = 0; piece < pieces; ++piece, ++leaf) {
      *leaf = make_leaf(shape, &triangles[t], piece, pieces);
      leaf->link = ~t;
    }
  }
  build_nodes(nodes, leaf_count);
}
