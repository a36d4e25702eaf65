/* A tree serves the two kinds of search that no one size of cell can: those of a batch, whose
 * systems each have their own box, and those for the nearest neighbours, which have no reach.
 *
 * The particles are wrapped into their boxes, and each large system is sorted along a Hilbert
 * curve. A node of level 1 is the bounding box of 32 consecutive particles, and a node of any
 * higher level that of 32 consecutive nodes. So the tree needs no pointers, and one serves all the
 * systems. A search looks only at the nodes that overlap its own system's range, and a small system
 * needs none.
 */
#ifndef ABUT_CORE_TREE_TREE_H
#define ABUT_CORE_TREE_TREE_H

#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

enum {
  ABUT_TREE_BITS = 5,
  ABUT_TREE_WIDTH = 1 << ABUT_TREE_BITS,
  ABUT_TREE_LEVELS = 7, /* Level 0 is the particles themselves. */
  ABUT_SMALL_SYSTEM = 256,
  ABUT_MAX_SYSTEMS = (1 << 24) - 1,
  ABUT_MAX_NEAREST = 1024
};

typedef struct abut_system {
  abut_box box;
  double relative_tolerance; /* as in abut_grid_params */
  uint64_t
      extent; /* the bits of a bound on the box's lengths and, if it repeats, the coordinates */
} abut_system;

/* Particles and nodes have a column for each of these numbers. A particle's are the first four. */
enum {
  ABUT_TREE_LOW = 0,    /* x, y and z; a particle that pairs with none is at +infinity */
  ABUT_TREE_RADIUS = 3, /* the largest */
  ABUT_TREE_HIGH = 4,
  ABUT_TREE_COLUMNS = 7
};

/* All pointers are to the back end's memory. */
typedef struct abut_tree {
  abut_system *systems;
  int32_t *starts;      /* [system_count + 1]: each system's first particle */
  int32_t *system_of;   /* of each particle; null unless the tree holds a batch */
  int32_t *image_flags; /* [particle][3]; null if no system can be periodic */
  int32_t *order;       /* the particle at each sorted index */
  double *points, *nodes;
  /* A pile is a node whose particles all have exactly the same position. This holds the lowest of
   * their indices, or -1 for any other node. */
  int32_t *piles;
  const uint64_t *largest_radius;    /* the bits of a double */
  int64_t point_stride, node_stride; /* from one column to the next */
  int32_t first_node[ABUT_TREE_LEVELS];
  int32_t count, system_count;
} abut_tree;

/* This is some consecutive particles, or nodes of one level. */
typedef struct abut_tree_range {
  int32_t first, count;
} abut_tree_range;

ABUT_INLINE bool abut_needs_tree(const abut_particles *particles, const abut_rule *rule) {
  return particles->system_count || rule->kind == ABUT_REACH_NEAREST;
}

/* To the pair rule, the reach of a search for the nearest is a cutoff. */
ABUT_INLINE abut_rule abut_pair_rule_of(abut_rule rule) {
  if (rule.kind == ABUT_REACH_NEAREST) rule.kind = ABUT_REACH_CUTOFF;
  return rule;
}

/* Returns the nodes of a level that hold any of some particles, of which there must be one. */
ABUT_INLINE abut_tree_range abut_nodes_over(abut_tree_range particles, int level) {
  const int32_t first = particles.first >> ABUT_TREE_BITS * level;
  const int32_t last = (particles.first + particles.count - 1) >> ABUT_TREE_BITS * level;
  const abut_tree_range nodes = {first, last - first + 1};
  return nodes;
}

/* Returns those children of a node that hold any of some particles. */
ABUT_INLINE abut_tree_range abut_children_of(abut_tree_range particles, int level, int32_t node) {
  const abut_tree_range all = abut_nodes_over(particles, level - 1);
  const int32_t first = ABUT_MAX(node * ABUT_TREE_WIDTH, all.first);
  const int32_t last =
      ABUT_MIN(node * ABUT_TREE_WIDTH + (ABUT_TREE_WIDTH - 1), all.first + all.count - 1);
  const abut_tree_range children = {first, last - first + 1};
  return children;
}

/* Returns the level at which a search of a system starts: the lowest in which it has no more nodes
 * than one node has children, or 0 if the system is small. */
ABUT_INLINE int abut_top_level(abut_tree_range particles) {
  int level = particles.count > ABUT_SMALL_SYSTEM;
  while (level && abut_nodes_over(particles, level).count > ABUT_TREE_WIDTH) ++level;
  return level;
}

#endif
