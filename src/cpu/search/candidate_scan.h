/* The inner loop of the search, in which one particle of a cluster scans the cluster's candidate
 * list. `scan` applies only the prefilter. If that leaves a hit uncertain, or the hits need
 * images, one of the exact scans takes its place. */
#ifndef ABUT_CPU_SEARCH_CANDIDATE_SCAN_H
#define ABUT_CPU_SEARCH_CANDIDATE_SCAN_H

#include "core/search/search_args.h"
#include "cpu/list/pair_buffer.h"
#include "cpu/list/pass.h"
#include "cpu/search/candidate_list.h"
#include "cpu/search/exact_points.h"
#include "cpu/search/pair_test.h"
#include "cpu/search/prefilter.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert((int)MAX_CANDIDATES <= (int)MAX_PUSH, "every candidate may be a hit");

/* A loop variant holds the constants that one copy of the search loop is compiled for. */
typedef struct loop_variant {
  pass_kind pass;
  abut_list_kind list_kind;
  bool has_radii;
} loop_variant;

/* This is one particle of a cluster, set up as a query. */
typedef struct cluster_particle {
  vector_prefilter prefilter;
  /* These are the candidates' own arrays, or what candidate_filters.h and type_cutoffs.h make of
   * them. */
  const float *x, *radii;
  int32_t i;      /* its index in the caller's order */
  uint32_t entry; /* its own entry in the candidate list */
} cluster_particle;

/* Returns all ones in the lanes whose candidates may go in the query's row: those of higher index
 * for ABUT_KIND_HALF_BY_INDEX, later entries for ABUT_KIND_HALF, and all but the query for a full
 * list. The query's own periodic images need no test, since in a single-wrap grid they are out of
 * reach. */
ABUT_INLINE vint eligible_lanes(const cluster_particle *query, const candidate_list *list,
                                abut_list_kind list_kind, size_t at) {
  if (list_kind == ABUT_KIND_HALF_BY_INDEX) return load_ints(list->index + at) > query->i;
  const int32_t lane = (int32_t)query->entry - (int32_t)at;
  return list_kind == ABUT_KIND_HALF ? lane_numbers() > lane : lane_numbers() != lane;
}

ABUT_INLINE void scan_vector(scan_result *result, const cluster_particle *query,
                             const candidate_list *list, loop_variant variant, size_t at,
                             bool all_eligible, int32_t *to) {
  vint residuals =
      residuals_at(&query->prefilter, (position_arrays){query->x, list->y, list->z, query->radii},
                   variant.has_radii, at);
  if (!all_eligible) residuals &= eligible_lanes(query, list, variant.list_kind, at);
  add_to_scan(result, residuals, list->index + at, keeps_hits(variant.pass), to);
}

/* Prefilters the first `count` candidates. If the pass keeps its hits, their indices go to `to`. */
ABUT_INLINE scan_result scan(const cluster_particle *query, const candidate_list *list,
                             uint32_t count, loop_variant variant, int32_t *to) {
  scan_result result = {{0}, 0};
  size_t at = variant.list_kind == ABUT_KIND_HALF ? query->entry / LANES * LANES : 0;
  /* Only the vectors up to the query's own entry can hold ineligible candidates, unless the list
   * goes by index. */
  const size_t end = variant.list_kind == ABUT_KIND_HALF_BY_INDEX ? count : query->entry + 1;
  do scan_vector(&result, query, list, variant, at, false, to);
  while ((at += LANES) < end && variant.list_kind != ABUT_KIND_HALF);
  for (; at < count; at += LANES) scan_vector(&result, query, list, variant, at, true, to);
  return result;
}

/* Scans with the float64 pair rule alone. It leaves the hits at `to`, and returns their number. */
ABUT_INLINE uint32_t scan_exact_points(const abut_search_args *args, const cluster_particle *query,
                                       const candidate_list *list, exact_points *points,
                                       bool has_radii, int32_t *to) {
  const abut_list_kind list_kind = args->list_kind;
  const size_t count = ((size_t)list->count + LANES - 1) / LANES * LANES;
  test_exact(points, args->rule, has_radii, query->entry, count);
  scan_result result = {{0}, 0};
  for (size_t at = 0; at < count; at += LANES)
    add_to_scan(&result,
                load_ints(points->is_pair + at) & eligible_lanes(query, list, list_kind, at),
                list->index + at, true, to);
  return (uint32_t)result.hits;
}

/* Scans with the pair test, which decides uncertain hits and applies filters and images. It leaves
 * the hits at the buffer's tail, and returns their number. */
ABUT_INLINE uint32_t scan_exact(pair_buffer *buffer, const cluster_particle *query,
                                const candidate_list *list, bool has_radii) {
  const abut_search_args *args = &buffer->pass.search;
  uint32_t count = 0;
  for (size_t at = 0; at < list->count; at += LANES) {
    const vint residuals =
        residuals_at(&query->prefilter, candidate_positions(list), has_radii, at);
    const uint32_t hits = sign_mask(residuals & eligible_lanes(query, list, args->list_kind, at));
    count += mark_hits(buffer_tail(buffer) + count, &query->prefilter, residuals, at, hits);
  }
  return test_hits(buffer, count, query->i, false, list->index,
                   list->cluster.boundary_flags ? list->image : NULL);
}

#endif
