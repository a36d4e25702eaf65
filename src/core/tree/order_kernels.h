/* The kernels that wrap a tree's particles and put them in order.
 *
 * A segment is a run of particles whose order is still to be found. At first each large system is
 * one. A round of sorting lays a Hilbert curve over each segment's own bounding cube, and the long
 * runs that share a cell are the next round's segments. So far outliers and dense clumps cost only
 * another round. The order affects only speed, never what is found. */
#ifndef ABUT_CORE_TREE_ORDER_KERNELS_H
#define ABUT_CORE_TREE_ORDER_KERNELS_H

#include "core/build/binning.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include "core/tree/hilbert.h"
#include "core/tree/system_kernels.h"
#include "core/tree/tree.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A key is the first sorted index of a segment, and then this many bits for a place within it. */
enum { ABUT_PLACE_BITS = 3 * ABUT_HILBERT_BITS + 1 };

/* Each member is the maximum of abut_ordered_bits: of a coordinate, and of its negative. */
typedef struct abut_segment_bounds {
  uint64_t high[3], negated_low[3];
} abut_segment_bounds;

/* A build starts with this all zeros. */
typedef struct abut_tree_state {
  abut_grid_params params; /* Only its error flag, count and reach are set. */
  uint64_t setup_error;    /* of the systems */
  uint32_t has_large_system;
} abut_tree_state;

/* The back end sorts `indices` by `keys`, stably, into the second of each. It may overwrite the
 * first of each. The two arrays of indices start out equal. */
typedef struct abut_key_sort_args {
  uint64_t *keys[2];
  int32_t *indices[2];
  int32_t *segments; /* at each sorted index: the first of its segment, or -1 if it is in none */
  int32_t count, bits;
  void *scratch;
  int64_t scratch_bytes;
} abut_key_sort_args;

typedef struct abut_order_args {
  abut_member_args members;
  abut_tree_state *state;
  abut_key_sort_args sort; /* Its second indices are the tree's order. */
  /* Segments are longer than a node, so the first index of each, over that width, is unique. */
  abut_segment_bounds *bounds;
  uint32_t *is_unsorted; /* set if a round has any order to find; it follows the bounds */
} abut_order_args;

/* Stores particle i at a sorted index, and returns its image flags. */
ABUT_INLINE abut_wrapped_position abut_place_particle(const abut_member_args *members, int32_t i,
                                                      int64_t at) {
  const abut_tree *tree = &members->tree;
  const abut_particle_data *particles = &members->ingest.to;
  const abut_box *box = &tree->systems[abut_system_in(tree->system_of, i)].box;
  abut_point point = {{INFINITY, INFINITY, INFINITY}, 0};
  abut_wrapped_position wrapped;
  const bool pairs = abut_is_active(particles, i) && !abut_is_switched_off(particles, i);
  if (pairs) point = abut_get_point(particles, i);
  abut_wrap_position(box, pairs && box->periodic, point.x, &wrapped);
  ABUT_EACH_AXIS(k) tree->points[k * tree->point_stride + at] = wrapped.position[k];
  if (particles->has_radii) tree->points[ABUT_TREE_RADIUS * tree->point_stride + at] = point.radius;
  return wrapped;
}

/* Checks particle i, and stores it in the caller's order. */
ABUT_INLINE void abut_wrap_particle(const abut_order_args *args, int64_t index) {
  const abut_member_args *members = &args->members;
  const abut_tree *tree = &members->tree;
  const int32_t i = (int32_t)index;
  if (args->state->setup_error) return;
  const uint64_t error_flag = abut_check_member(members, i);
  abut_set_error(&args->state->params.error_flag, error_flag);
  if (error_flag || members->ingest.stats->error_flag || i >= tree->count) return;

  const int32_t system = abut_system_in(tree->system_of, i), first = tree->starts[system];
  const bool is_large = tree->starts[system + 1] - first > ABUT_SMALL_SYSTEM;
  const abut_wrapped_position wrapped = abut_place_particle(members, i, i);
  tree->order[i] = i;
  args->sort.segments[i] = is_large ? first : -1;
  if (is_large && i == first) abut_raise_flag(&args->state->has_large_system);
  if (!tree->image_flags) return;
  ABUT_EACH_AXIS(k) tree->image_flags[3 * index + k] = wrapped.image_flags[k];
  if (!tree->systems[system].box.periodic || wrapped.position[0] == INFINITY) return;
  const abut_point point = abut_get_point(&members->ingest.to, i);
  const uint64_t extent = abut_bits_of(abut_max_norm(point.x));
  uint64_t *largest = &tree->systems[system].extent;
  if (extent > abut_atomic_load(largest)) abut_atomic_max(largest, extent);
}

/* Gives a search the parameters that it reads of any grid. A count of 0 stops the later kernels. */
ABUT_INLINE void abut_publish_tree(const abut_order_args *args, int64_t unused_index) {
  abut_grid_params *params = &args->state->params;
  (void)unused_index;
  if (args->state->setup_error) params->error_flag = args->state->setup_error;
  params->count = params->error_flag ? 0 : args->members.tree.count;
  params->reach = 1;
}

/* Adds the particles of one node of level 1 to the bounds of their segments. */
ABUT_INLINE void abut_measure_segments(const abut_order_args *args, int64_t node) {
  const abut_tree *tree = &args->members.tree;
  const int64_t end = ABUT_MIN((node + 1) * ABUT_TREE_WIDTH, (int64_t)args->state->params.count);
  for (int64_t at = node * ABUT_TREE_WIDTH; at < end;) {
    const int32_t segment = args->sort.segments[at];
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (; at < end && args->sort.segments[at] == segment; ++at) {
      if (segment < 0 || tree->points[at] == INFINITY) continue;
      ABUT_EACH_AXIS(k) {
        const double x = tree->points[k * tree->point_stride + at];
        low[k] = ABUT_MIN(low[k], x);
        high[k] = ABUT_MAX(high[k], x);
      }
    }
    if (low[0] > high[0]) continue;
    abut_segment_bounds *bounds = &args->bounds[segment / ABUT_TREE_WIDTH];
    ABUT_EACH_AXIS(k) {
      abut_raise_maximum(&bounds->high[k], high[k]);
      abut_raise_maximum(&bounds->negated_low[k], -low[k]);
    }
  }
}

/* Returns a particle's place on its segment's curve. One that pairs with none comes last. */
ABUT_INLINE uint32_t abut_place_in_segment(const abut_order_args *args, int32_t segment,
                                           int64_t at) {
  const abut_tree *tree = &args->members.tree;
  const abut_segment_bounds *bounds = &args->bounds[segment / ABUT_TREE_WIDTH];
  const double cells = 1 << ABUT_HILBERT_BITS;
  if (tree->points[at] == INFINITY) return 1U << 3 * ABUT_HILBERT_BITS;
  double above_low[3], side = 0;
  ABUT_EACH_AXIS(k) {
    const double negated_low = abut_ordered_value(bounds->negated_low[k]);
    above_low[k] = tree->points[k * tree->point_stride + at] + negated_low;
    side = ABUT_MAX(side, abut_ordered_value(bounds->high[k]) + negated_low);
  }
  const double scale = cells / side;
  if (!(scale > 0 && scale < INFINITY)) return 0;
  if (at == segment) abut_raise_flag(args->is_unsorted);
  uint32_t cell[3];
  ABUT_EACH_AXIS(k) cell[k] = (uint32_t)ABUT_MIN(above_low[k] * scale, cells - 1);
  return abut_hilbert_index(cell);
}

ABUT_INLINE void abut_make_key(const abut_order_args *args, int64_t at) {
  if (!args->state->params.count) return;
  const int32_t segment = args->sort.segments[at];
  args->sort.indices[0][at] = args->members.tree.order[at];
  args->sort.keys[0][at] =
      segment < 0 ? (uint64_t)at << ABUT_PLACE_BITS
                  : (uint64_t)segment << ABUT_PLACE_BITS | abut_place_in_segment(args, segment, at);
}

/* Returns the first index of the sorted keys' run that holds `at`, in steps that double and halve.
 */
ABUT_INLINE int64_t abut_start_of_run(const uint64_t *keys, int64_t at) {
  const uint64_t key = keys[at];
  int64_t step = 1;
  for (; step <= at && keys[at - step] == key; step *= 2) at -= step;
  for (; step; step /= 2)
    if (step <= at && keys[at - step] == key) at -= step;
  return at;
}

/* Stores the particle that a sort has brought to an index, and finds its next segment. */
ABUT_INLINE void abut_gather_particle(const abut_order_args *args, int64_t at) {
  if (!args->state->params.count) return;
  const uint64_t *keys = args->sort.keys[1];
  const int64_t first = abut_start_of_run(keys, at), beyond_node = first + ABUT_TREE_WIDTH;
  const bool is_long = beyond_node < args->sort.count && keys[beyond_node] == keys[at];
  args->sort.segments[at] = is_long ? (int32_t)first : -1;
  abut_place_particle(&args->members, args->members.tree.order[at], at);
}

#endif
