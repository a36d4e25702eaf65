/* One point of a cluster scans the candidates that level_candidates.h has gathered. If all its hits
 * are certain, and need no filter or image, they go straight to their rows. Otherwise the scan is
 * repeated with the pair test. */
#ifndef ABUT_CPU_SEARCH_LEVEL_SCAN_H
#define ABUT_CPU_SEARCH_LEVEL_SCAN_H

#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/list/pair_buffer.h"
#include "cpu/search/hit_filters.h"
#include "cpu/search/level_candidates.h"
#include "cpu/search/pair_test.h"
#include "cpu/search/prefilter.h"
#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/prefilter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* `uses_radii` is always the value of uses_candidate_radii, passed so that it can be a constant. */
ABUT_INLINE vector_prefilter prefilter_of_point(const level_candidates *candidates,
                                                const abut_view *points, abut_rule rule,
                                                bool uses_radii, size_t sorted_index) {
  abut_prefilter scalar = prefilter_for_radius(
      points->params, rule, points->radius ? points->radius[sorted_index] : 0, 0);
  scalar.shifted[0] = points->x[sorted_index];
  scalar.shifted[1] = points->y[sorted_index];
  scalar.shifted[2] = points->z[sorted_index];
  scalar.error_bound = candidates->error_bound;
  return broadcast_prefilter(&scalar, uses_radii);
}

/* Returns the residuals of the vector of candidates at `at`, and gives the prefilter their error
 * bounds. */
ABUT_INLINE vint level_residuals(vector_prefilter *prefilter, const level_candidates *candidates,
                                 bool uses_radii, size_t at) {
  if (uses_radii) {
    prefilter->offset = load(candidates->offset + at);
    prefilter->uncertain = -2 * prefilter->offset;
  }
  return residuals_at(
      prefilter, (position_arrays){candidates->x, candidates->y, candidates->z, candidates->radius},
      uses_radii, at);
}

/* Returns the number of hits, or NEEDS_PAIR_TEST if any is uncertain. With `stores_indices`, their
 * indices go to `to`. */
ABUT_INLINE uint32_t scan_certain(const level_candidates *candidates, vector_prefilter prefilter,
                                  bool uses_radii, bool stores_indices, int32_t *to) {
  scan_result result = {{0}, 0};
  vint uncertain = {0};
  for (size_t at = 0, count = candidates->count; at < count; at += LANES) {
    const vint residuals = level_residuals(&prefilter, candidates, uses_radii, at);
    if (uses_radii) uncertain |= uncertain_lanes(&prefilter, residuals);
    add_to_scan(&result, residuals, candidates->index + at, stores_indices, to);
  }
  if (!uses_radii) uncertain = uncertain_lanes(&prefilter, result.least_certain);
  return sign_mask(uncertain) ? NEEDS_PAIR_TEST : (uint32_t)result.hits;
}

/* Scans with the pair test. It leaves the hits of the point's own row at the buffer's tail, and
 * returns their number. */
__attribute__((noinline)) static uint32_t scan_with_pair_test(pair_buffer *buffer,
                                                              const level_candidates *candidates,
                                                              const abut_view *points,
                                                              size_t sorted_index) {
  const abut_search_args *args = &buffer->pass.search;
  const bool uses_radii = uses_candidate_radii(args);
  vector_prefilter prefilter =
      prefilter_of_point(candidates, points, args->bound.formula, uses_radii, sorted_index);
  uint32_t count = 0;
  for (size_t at = 0; at < candidates->count; at += LANES) {
    const vint residuals = level_residuals(&prefilter, candidates, uses_radii, at);
    count +=
        mark_hits(buffer_tail(buffer) + count, &prefilter, residuals, at, sign_mask(residuals));
  }
  const bool adds_reverse =
      args->list_kind == ABUT_KIND_FULL || args->list_kind == ABUT_KIND_HALF_BY_INDEX;
  return test_hits(buffer, count, points->order[sorted_index], adds_reverse, candidates->index,
                   candidates->image);
}

/* Adds a particle to the rows of its certain hits in coarser levels, which are at the buffer's
 * tail. It leaves there those of its own row, and returns their number or NEEDS_PAIR_TEST.
 *
 * A coarser particle has the larger radius. So with a gather reach each hit is a reverse pair, and
 * a second scan with the particle's own radius finds its own row. */
__attribute__((noinline)) static uint32_t add_reverse_pairs(pair_buffer *buffer,
                                                            const level_candidates *candidates,
                                                            size_t sorted_index, uint32_t count) {
  const abut_search_args *args = &buffer->pass.search;
  const abut_view *view = &args->grid.view;
  const abut_query_image query = {.i = view->order[sorted_index]};
  int32_t *hits = buffer_tail(buffer);
  uint32_t kept = 0;
  if (args->list_kind == ABUT_KIND_HALF_BY_INDEX) {
    for (uint32_t k = 0; k < count; ++k) {
      if (hits[k] > query.i)
        hits[kept++] = hits[k];
      else
        add_reverse_pair(buffer, &query, hits[k]);
    }
    return kept;
  }
  const bool gathers = args->rule.kind == ABUT_REACH_GATHER;
  kept = gathers
             ? scan_certain(candidates,
                            prefilter_of_point(candidates, view, args->rule, true, sorted_index),
                            true, true, hits + count)
             : count;
  if (kept == NEEDS_PAIR_TEST) return kept;
  for (uint32_t k = 0; k < count; ++k) add_reverse_pair(buffer, &query, hits[k]);
  if (gathers) memmove(hits, hits + count, kept * sizeof *hits);
  return kept;
}

/* Scans for one point, and pushes the hits of its own row. Returns their number. */
ABUT_INLINE uint32_t scan_levels(pair_buffer *buffer, const level_candidates *candidates,
                                 const abut_view *points, pass_kind pass, abut_list_kind list_kind,
                                 bool uses_radii, size_t sorted_index) {
  const abut_search_args *args = &buffer->pass.search;
  const bool adds_reverse = list_kind == ABUT_KIND_FULL || list_kind == ABUT_KIND_HALF_BY_INDEX;
  count_distance_tests(buffer, pass, candidates->count);
  int32_t *hits = buffer_tail(buffer);
  uint32_t count = scan_certain(
      candidates,
      prefilter_of_point(candidates, points, args->bound.formula, uses_radii, sorted_index),
      uses_radii, keeps_hits(pass) || adds_reverse, hits);
  if (!count) return 0;
  if (args->has_filters || buffer->writes_images || args->rule.kind == ABUT_REACH_TYPES)
    count = NEEDS_PAIR_TEST;
  if (adds_reverse && count != NEEDS_PAIR_TEST)
    count = add_reverse_pairs(buffer, candidates, sorted_index, count);
  if (count == NEEDS_PAIR_TEST)
    count = scan_with_pair_test(buffer, candidates, points, sorted_index);
  push_hits(buffer, pass, points->order[sorted_index], count);
  return count;
}

#endif
