/* A set of walls, as kernels see it in the back end's memory. It never changes once it is made. An
 * element is a triangle, a plane or a cylinder. "Local" means in a wall's own frame, before its
 * pose is applied. */
#ifndef ABUT_CORE_WALLS_WALL_SET_H
#define ABUT_CORE_WALLS_WALL_SET_H

#include <abut/detail/compiler.h>
#include <stdint.h>

/* Each element has orthonormal axes of its own, of which y is the cross product of z and x. A plane
 * is z = 0, and a cylinder's axis is z. A triangle has its longest edge along x, and its corners at
 * (0, 0), (length, 0) and `apex`. So a sliver, or one with no area, is as well defined as any. */
typedef struct abut_element {
  double origin[3], x_axis[3], z_axis[3];
  double length; /* of a triangle's longest edge, or a cylinder's radius */
  double apex[2];
  int32_t first_vertex; /* which of the caller's three vertices is at the origin */
} abut_element;

/* A mesh has a binary tree of bounding boxes, whose nodes are stored in preorder. A leaf holds one
 * of a triangle's `pieces`, which are equal intervals along its x axis. */
typedef struct ABUT_ALIGNED(16) abut_tree_node {
  float low[3];
  int32_t link; /* the node that follows the subtree, or in a leaf the complement of its triangle */
  float high[3];
  uint16_t piece, pieces;
} abut_tree_node;

/* A mesh's distance field has a cubic cell for each unit of its tree's coordinates. A cell holds a
 * lower bound on the distance from its centre to the mesh, in so many steps to a unit. */
enum { ABUT_DISTANCE_STEPS = 8 };

/* A cell also has the range of nodes that holds every leaf within ABUT_RANGE_REACH of it. A small
 * ball needs to go through only those. */
typedef struct ABUT_ALIGNED(8) abut_node_range {
  int32_t first, end;
} abut_node_range;

#define ABUT_RANGE_REACH 0.5F

typedef struct abut_wall_shape {
  int32_t kind; /* ABUT_WALL_* */
  uint32_t category, mask;
  int32_t first_element;

  /* These members describe a mesh. The tree's coordinates are (local - corner) * unit, and its
   * nodes count from `first_node`. */
  int64_t first_node, first_cell;
  int32_t node_count, cells[3];
  int32_t max_pieces; /* of any one triangle */
  double corner[3], unit;
  float size[3]; /* of the bounding box in the tree's coordinates, and a little more */
} abut_wall_shape;

typedef struct abut_wall_set {
  const abut_wall_shape *shapes;
  const abut_element *elements;
  const abut_tree_node *nodes;
  const uint8_t *distances;
  const abut_node_range *ranges;
  int32_t count;
  /* With A the feature angle, these are cos 2A and 1 - cos A. */
  double merging_cosine, least_height;
} abut_wall_set;

/* A local point x lies at the sum of x[a] * axes[a], plus the translation. */
typedef struct abut_placement {
  double axes[3][3], translation[3];
  double low[3], high[3]; /* a mesh's range of fractional coordinates; 0 on open axes */
} abut_placement;

/* Returns the squared distance from a point to a node's box. */
ABUT_INLINE float abut_squared_distance_to_node(const abut_tree_node *node, const float x[3]) {
  float gaps[3];
  ABUT_EACH_AXIS(k) {
    const float above = ABUT_MAX(node->low[k], x[k]);
    gaps[k] = x[k] - ABUT_MIN(node->high[k], above);
  }
  return gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2];
}

#endif
