/* Counts or fills the row of one query of a tree: all the entries within its reach. */
#ifndef ABUT_CPU_TREE_ROWS_H
#define ABUT_CPU_TREE_ROWS_H

#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/simd.h"
#include "cpu/tree/distances.h"
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct row_search {
  const abut_tree_pass *pass;
  abut_tree_query query;
  abut_slots room; /* It is empty in a count. */
  int64_t length;
  double tolerance;
  int32_t self;          /* abut_self_in_image */
  bool takes_all_inside; /* A candidate that is surely within reach is an entry. */
} row_search;

/* Returns the bound on R to some particles or nodes, whose first column is at `first`. */
ABUT_INLINE vdouble reach_to(const abut_tree_query *query, bool has_radii, const double *first,
                             int64_t stride) {
  if (!has_radii) return broadcast_double(query->least);
  return vmaxd(query->base + load_doubles(first + ABUT_TREE_RADIUS * stride),
               broadcast_double(query->least));
}

/* Adds the entries among some particles to the row. Whole vectors are stored while it has room for
 * them, since that takes no branch for each entry. */
ABUT_INLINE void add_entries(row_search *row, int32_t first, uint32_t entries) {
  const abut_fill_output *fill = &row->pass->fill;
  const int64_t stride = abut_entry_stride(&fill->padding), length = row->length;
  row->length += __builtin_popcount(entries);
  if (row->length > row->room.count || !row->room.count) return;
  const int32_t *order = row->pass->tree.order + first, base = fill->base;
  int32_t *j = fill->j + row->room.first + length * stride;
  if (stride == 1 && row->length + LANES <= row->room.count) {
    UNROLLED for (int k = 0; k < ABUT_TREE_WIDTH; k += LANES, entries >>= LANES) {
      compress(j, load_ints(order + k) + base, entries & first_lanes(LANES));
      j += count_lanes(entries & first_lanes(LANES));
    }
  } else {
    for (; entries; entries &= entries - 1, j += stride)
      *j = order[abut_lowest_bit(entries)] + base;
  }
}

ABUT_INLINE void scan_points(row_search *row, bool has_radii, abut_tree_range points) {
  const abut_tree *tree = &row->pass->tree;
  const abut_tree_query *query = &row->query;
  const double *first = tree->points + points.first;
  uint32_t near = 0, inside = 0;
  UNROLLED for (int32_t k = 0; k < ABUT_TREE_WIDTH; k += WIDE_LANES) {
    if (k % (2 * WIDE_LANES) == 0 && k >= points.count) break;
    const vdouble squared = squared_to_points(first + k, tree->point_stride, query->centre);
    const vdouble reach = reach_to(query, has_radii, first + k, tree->point_stride);
    const vdouble outer = reach + row->tolerance, inner = reach - row->tolerance;
    near |= at_most(squared, outer * outer) << k;
    inside |= at_most(squared, inner * vmaxd(inner, -inner) - DBL_MIN) << k;
  }
  near &= first_children(points.count) & ~bit_among(points, row->self);
  for (uint32_t unsure = row->takes_all_inside ? near & ~inside : near; unsure;
       unsure &= unsure - 1) {
    const int k = abut_lowest_bit(unsure);
    near ^=
        (uint32_t)!abut_is_entry(row->pass, query, tree->order[points.first + k], inside >> k & 1)
        << k;
  }
  add_entries(row, points.first, near);
}

ABUT_INLINE void scan_all_points(row_search *row, bool has_radii, abut_tree_range points) {
  for (int32_t done = 0; done < points.count; done += ABUT_TREE_WIDTH)
    scan_points(
        row, has_radii,
        (abut_tree_range){points.first + done, ABUT_MIN(points.count - done, ABUT_TREE_WIDTH)});
}

static void scan_any_points(row_search *row, abut_tree_range points) {
  row->query.slope != 0 ? scan_all_points(row, true, points) : scan_all_points(row, false, points);
}

static void scan_nodes(row_search *row, int level, abut_tree_range nodes) {
  const abut_tree *tree = &row->pass->tree;
  const abut_tree_query *query = &row->query;
  const double *first = tree->nodes + tree->first_node[level] + nodes.first;
  uint32_t near = 0;
  for (int32_t k = 0; k < nodes.count; k += WIDE_LANES) {
    const vdouble outer =
        reach_to(query, query->slope != 0, first + k, tree->node_stride) + row->tolerance;
    near |= at_most(squared_to_nodes(first + k, tree->node_stride, query->centre), outer * outer)
            << k;
  }
  for (near &= first_children(nodes.count); near; near &= near - 1) {
    const abut_tree_range children =
        abut_children_of(query->system, level, nodes.first + abut_lowest_bit(near));
    level > 1 ? scan_nodes(row, level - 1, children) : scan_any_points(row, children);
  }
}

ABUT_INLINE void scan_image(row_search *row, int top_level) {
  const abut_fill_output *fill = &row->pass->fill;
  const abut_tree_range system = row->query.system;
  const int64_t before = row->length;
  row->self = abut_self_in_image(&row->query);
  top_level ? scan_nodes(row, top_level, abut_nodes_over(system, top_level))
            : scan_any_points(row, system);
  if (!fill->images || row->length > row->room.count) return;
  const int64_t image = abut_pack_image(row->query.at.image),
                stride = abut_entry_stride(&fill->padding);
  int64_t *images = fill->images + row->room.first;
  for (int64_t entry = before, end = row->length; entry < end; ++entry)
    images[entry * stride] = image;
}

/* Returns the row's length. */
static int64_t search_row(const abut_tree_pass *pass, const abut_tree_query *query,
                          abut_chunk_queue *queue) {
  row_search row = {.pass = pass,
                    .query = *query,
                    .tolerance = abut_tolerance_of(query, query->largest_reach),
                    .takes_all_inside = !query->needs_pair_test &&
                                        pass->search.list_kind != ABUT_KIND_HALF_BY_INDEX};
  abut_image_range images;
  if (!abut_find_images(pass, query, query->largest_reach, ABUT_MAX_IMAGES, &images)) return 0;
  if (pass->kind == ABUT_TREE_FILL) row.room = abut_room_in_row(&pass->fill, query->at.i);
  const int top_level = abut_top_level(query->system);
  const uint64_t limit = abut_total_of(pass).limit;
  ABUT_EACH_IMAGE(&images, &row.query) {
    if (abut_may_reach_image(&row.query, query->largest_reach)) scan_image(&row, top_level);
    if ((uint64_t)row.length > limit || abut_is_cancelled(queue)) break;
  }
  return row.length;
}

#endif
