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
  bool takes_all_inside; /* A candidate that is surely within reach is an entry. */
} row_search;

/* Returns the bound on R to some particles or nodes, whose first column is at `first`. */
ABUT_INLINE vdouble reach_to(const abut_tree_query *query, bool has_radii, const double *first,
                             int64_t stride) {
  if (!has_radii) return broadcast_double(query->least);
  return vmaxd(query->base + load_doubles(first + ABUT_TREE_RADIUS * stride),
               broadcast_double(query->least));
}

ABUT_INLINE void add_entries(row_search *row, int32_t first, uint32_t entries) {
  const abut_fill_output *fill = &row->pass->fill;
  const int64_t stride = abut_entry_stride(&fill->padding),
                image = abut_pack_image(row->query.at.image);
  const int64_t length = row->length;
  row->length += __builtin_popcount(entries);
  if (row->length > row->room.count) return;
  const int32_t *order = row->pass->tree.order + first, base = fill->base;
  int32_t *j = fill->j;
  int64_t *images = fill->images;
  for (int64_t slot = row->room.first + length * stride; entries;
       entries &= entries - 1, slot += stride) {
    j[slot] = order[abut_lowest_bit(entries)] + base;
    if (images) images[slot] = image;
  }
}

ABUT_INLINE void scan_points(row_search *row, bool has_radii, abut_tree_range points) {
  const abut_tree *tree = &row->pass->tree;
  const abut_tree_query *query = &row->query;
  const double *first = tree->points + points.first;
  uint32_t near = 0, inside = 0;
  for (int32_t k = 0; k < points.count; k += WIDE_LANES) {
    const vdouble squared = squared_to_points(first + k, tree->point_stride, query->centre);
    const vdouble reach = reach_to(query, has_radii, first + k, tree->point_stride);
    const vdouble outer = reach + row->tolerance, inner = reach - row->tolerance;
    near |= at_most(squared, outer * outer) << k;
    inside |= at_most(squared, inner * vmaxd(inner, -inner) - DBL_MIN) << k;
  }
  near &= first_children(points.count) & ~bit_among(points, abut_self_in_image(query));
  for (uint32_t unsure = row->takes_all_inside ? near & ~inside : near; unsure;
       unsure &= unsure - 1) {
    const int k = abut_lowest_bit(unsure);
    near ^=
        (uint32_t)!abut_is_entry(row->pass, query, tree->order[points.first + k], inside >> k & 1)
        << k;
  }
  add_entries(row, points.first, near);
}

static void scan_any_points(row_search *row, abut_tree_range points) {
  row->query.slope != 0 ? scan_points(row, true, points) : scan_points(row, false, points);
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
  const abut_tree_range system = row->query.system;
  if (top_level) scan_nodes(row, top_level, abut_nodes_over(system, top_level));
  for (int32_t done = 0; !top_level && done < system.count; done += ABUT_TREE_WIDTH)
    scan_any_points(row, (abut_tree_range){system.first + done,
                                           ABUT_MIN(system.count - done, ABUT_TREE_WIDTH)});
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
    scan_image(&row, top_level);
    if ((uint64_t)row.length > limit || abut_is_cancelled(queue)) break;
  }
  return row.length;
}

#endif
