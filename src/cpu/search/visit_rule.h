/* The second phase of a float64 visit on the CPU. It applies the pair rule to every hit, since the
 * caller wants the rule's geometry. The hits are first loaded into the batch's arrays, so that the
 * rule can run on whole vectors, in place. */
#ifndef ABUT_CPU_SEARCH_VISIT_RULE_H
#define ABUT_CPU_SEARCH_VISIT_RULE_H

#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/batch.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/general_collector.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* This is the row that a batch is being filled from. */
typedef struct visited_row {
  const abut_view *view;
  const abut_grid_params *queries; /* null for one of the grid's own particles */
  int32_t i;
  abut_point point;
} visited_row;

ABUT_INLINE size_t load_hits_as(abut_batch64 *batch, size_t count, size_t end,
                                const abut_view *view, int32_t self, bool is_float32,
                                bool has_radii) {
  const abut_particle_data particles = {
      .values = view->particles.values, .is_float32 = is_float32, .has_radii = has_radii};
  const int32_t *order = view->order;
  for (size_t entry = count; entry < end; ++entry) {
    const int32_t sorted_index = batch->sorted_index[entry], j = order[sorted_index];
    const abut_point point = abut_get_point(&particles, j);
    batch->sorted_index[count] = sorted_index;
    batch->j[count] = j;
    ABUT_EACH_AXIS(k) batch->vector[k][count] = point.x[k];
    if (has_radii) batch->distance_squared[count] = point.radius;
    count += j != self;
  }
  return count;
}

/* Loads the hits from `count` to `end`, which lie in one image, and drops the row's own particle.
 * A hit's position stands in for its vector, its radius for its squared distance, and the image for
 * its shift. Returns the new count. */
ABUT_INLINE size_t load_hits(abut_batch64 *batch, size_t count, size_t end, const visited_row *row,
                             const int32_t image[3], bool has_radii) {
  const abut_view *view = row->view;
  const int32_t self = row->queries || image[0] | image[1] | image[2] ? -1 : row->i;
  if (view->params->box.periodic)
    for (size_t entry = count; entry < end; entry += LANES)
      ABUT_EACH_AXIS(k) store_ints(batch->shift[k] + entry, broadcast_int(image[k]));
  return view->particles.is_float32 ? load_hits_as(batch, count, end, view, self, true, has_radii)
                                    : load_hits_as(batch, count, end, view, self, false, has_radii);
}

/* The rule takes hits in groups of this many, so that its loop needs no remainder. */
enum { RULE_GROUP = ABUT_MIN(LANES, 8) };

/* Replaces what load_hits stored with the pair rule's geometry, and sets `is_pair`. The inner loop
 * is plain C, which the compiler vectorises. */
ABUT_INLINE void apply_rule_as(abut_batch64 *batch, size_t count, const visited_row *row,
                               int32_t is_pair[], bool periodic, bool has_radii) {
  const abut_point from = row->point;
  abut_rule rule = row->view->params->bound.formula;
  abut_box box = row->view->params->box;
  /* These constants take branches out of the loop. The triclinic formulas serve any box. */
  if (!has_radii) rule.kind = ABUT_REACH_CUTOFF;
  box.triclinic = periodic;
  int32_t from_flags[3] = {0, 0, 0};
  if (periodic) abut_image_flags(&box, from.x, from_flags);
  for (size_t group = 0; group < count; group += RULE_GROUP) {
    INDEPENDENT_ITERATIONS
    ABUT_UNROLL(1) for (size_t entry = group; entry < group + RULE_GROUP; ++entry) {
      abut_point to = {.radius = has_radii ? batch->distance_squared[entry] : 0};
      int32_t to_flags[3] = {0, 0, 0}, image[3] = {0, 0, 0};
      ABUT_EACH_AXIS(k) to.x[k] = batch->vector[k][entry];
      if (periodic) {
        ABUT_EACH_AXIS(k) image[k] = batch->shift[k][entry];
        abut_image_flags(&box, to.x, to_flags);
      }
      abut_separation separation;
      const bool fits = abut_separate_wrapped(&box, periodic, &from, from_flags, &to, to_flags,
                                              image, &separation);
      is_pair[entry] =
          fits & abut_within(separation.squared, abut_formula_reach(&rule, from.radius, to.radius));
      batch->distance_squared[entry] = separation.squared;
      ABUT_EACH_AXIS(k) {
        batch->shift[k][entry] = separation.shift[k];
        batch->vector[k][entry] = separation.vector[k];
      }
    }
  }
}

/* With cutoffs by type, apply_rule_as has applied only their bound. This applies the table. */
static void apply_cutoffs(const abut_batch64 *batch, size_t count, const visited_row *row,
                          int32_t is_pair[]) {
  for (size_t entry = 0; entry < count; ++entry) {
    const double radius = abut_get_point(&row->view->particles, batch->j[entry]).radius;
    const double reach = abut_rule_reach(&row->view->params->rule, row->point.radius, radius);
    is_pair[entry] &= abut_within(batch->distance_squared[entry], reach);
  }
}

/* Keeps the entries that are pairs and pass the filters, and returns their number. */
__attribute__((noinline)) static size_t keep_neighbours(abut_batch64 *batch, size_t count,
                                                        const visited_row *row,
                                                        const int32_t is_pair[]) {
  size_t kept = 0;
  for (size_t entry = 0; entry < count; ++entry) {
    const int32_t j = batch->j[entry];
    if (!is_pair[entry] || !abut_row_passes_filters(row->view, row->queries, row->i, j)) continue;
    batch->j[kept] = j;
    batch->sorted_index[kept] = batch->sorted_index[entry];
    batch->distance_squared[kept] = batch->distance_squared[entry];
    ABUT_EACH_AXIS(k) {
      batch->shift[k][kept] = batch->shift[k][entry];
      batch->vector[k][kept] = batch->vector[k][entry];
    }
    ++kept;
  }
  return kept;
}

/* Turns the `count` loaded hits into neighbours, and returns how many those are. */
__attribute__((noinline)) static size_t apply_rule(abut_batch64 *batch, size_t count,
                                                   const visited_row *row) {
  if (!count) return 0;
  /* Points at the origin complete the last group. */
  ABUT_EACH_AXIS(k) {
    memset(batch->vector[k] + count, 0, RULE_GROUP * sizeof(double));
    memset(batch->shift[k] + count, 0, RULE_GROUP * sizeof(int32_t));
  }
  memset(batch->distance_squared + count, 0, RULE_GROUP * sizeof(double));

  int32_t is_pair[ABUT_BATCH64_LENGTH];
  const bool periodic = row->view->params->box.periodic, has_radii = row->view->radius;
  if (periodic && has_radii)
    apply_rule_as(batch, count, row, is_pair, true, true);
  else if (periodic)
    apply_rule_as(batch, count, row, is_pair, true, false);
  else if (has_radii)
    apply_rule_as(batch, count, row, is_pair, false, true);
  else
    apply_rule_as(batch, count, row, is_pair, false, false);
  if (row->view->particles.types) apply_cutoffs(batch, count, row, is_pair);

  uint32_t may_drop = abut_is_filtered(row->view, row->queries, row->i);
  for (size_t entry = 0; entry < count; entry += LANES)
    may_drop |= sign_mask(load_ints(is_pair + entry) == 0) & first_lanes((uint32_t)(count - entry));
  return may_drop ? keep_neighbours(batch, count, row, is_pair) : count;
}

#endif
