/* Applies the exclusions and ABUT_GHOSTS_ONCE to the hits of a plain scan, which are all known to
 * be within reach. These cost too much for each candidate, unlike candidate_filters.h. */
#ifndef ABUT_CPU_SEARCH_HIT_FILTERS_H
#define ABUT_CPU_SEARCH_HIT_FILTERS_H

#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/search/cluster.h"
#include "cpu/search/exclusion_spans.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This stands for a number of hits where only the pair test can decide a row. */
#define NEEDS_PAIR_TEST UINT32_MAX

ABUT_INLINE bool has_hit_filters(const abut_search_args *args) {
  return args->ghosts_once || args->grid.view.particles.exclusion_offsets;
}

/* The exclusions lie in the caller's order, where a cluster's particles may be far apart. So their
 * offsets are prefetched when the cluster is formed, and the lists one cluster later. */
ABUT_INLINE void prefetch_exclusion_offsets(const abut_view *view, particle_cluster cluster) {
  for (size_t k = cluster.begin; k < cluster.end; ++k)
    __builtin_prefetch(view->particles.exclusion_offsets + view->order[k]);
}

ABUT_INLINE void prefetch_exclusions(const abut_view *view, particle_cluster cluster) {
  const abut_particle_data *all = &view->particles;
  for (size_t k = cluster.begin; k < cluster.end; ++k) {
    const int64_t first = all->exclusion_offsets[view->order[k]] - all->base;
    if (all->excluded_ids) __builtin_prefetch(all->excluded_ids + first);
    if (all->exclusions) __builtin_prefetch(all->exclusions + first);
  }
}

/* Keeps the hits that no exclusion separates from i, and returns their number. Only a hit within
 * `span` of i can have an exclusion that is missing from the row of i. `tags` are the particles',
 * and a parameter so that a caller can pass a constant null. */
ABUT_INLINE uint32_t keep_not_excluded(const abut_particle_data *all, const uint8_t *tags,
                                       uint32_t span, int32_t i, int32_t *hits, uint32_t count) {
  const int32_t base = all->base, *others = all->exclusions;
  const int64_t begin = all->exclusion_offsets[i] - base,
                end = all->exclusion_offsets[i + 1] - base;
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; k += LANES) {
    const vint j = load_ints(hits + k);
    vint excluded = {0};
    for (int64_t e = begin; e < end; ++e)
      if (!tags || !tags[e]) excluded |= j == others[e] - base;
    uint32_t keep = ~sign_mask(excluded) & first_lanes(count - k);
    const vint is_near = (vuint)j - ((uint32_t)i - span) <= 2 * span;
    for (uint32_t near = sign_mask(is_near) & keep; near; near &= near - 1)
      if (abut_excludes(all, hits[k + (uint32_t)abut_lowest_bit(near)], all, i))
        keep ^= near & -near;
    compress(hits + kept, j, keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* These are the ids of a vector of particles, in two halves. */
typedef struct vector_ids {
  vuint low;
  vint high;
} vector_ids;

ABUT_INLINE vector_ids gather_ids(const abut_particle_data *all, const int32_t *indices) {
  vector_ids ids = {(vuint)load_ints(indices) + (uint32_t)all->base, {0}};
  if (!all->ids) return ids;
  UNROLLED for (int k = 0; k < LANES; ++k) {
    ids.low[k] = (uint32_t)all->ids[indices[k]];
    ids.high[k] = (int32_t)(all->ids[indices[k]] >> 32);
  }
  return ids;
}

ABUT_INLINE vint ids_equal(vector_ids ids, int64_t id) {
  return (ids.low == (uint32_t)id) & (ids.high == (int32_t)(id >> 32));
}

ABUT_INLINE vint ids_above(vector_ids ids, int64_t id) {
  const int32_t high = (int32_t)(id >> 32);
  return (ids.high > high) | ((ids.high == high) & (ids.low > (uint32_t)id));
}

/* Does the same for exclusions by id. It reads the lists only for a hit whose span allows one, and
 * the hit's own list only if that of i leaves the pair in. */
ABUT_INLINE uint32_t keep_not_excluded_by_id(const abut_particle_data *all, int32_t i,
                                             int32_t *hits, uint32_t count) {
  const uint8_t *tags = all->exclusion_tags;
  const int64_t begin = all->exclusion_offsets[i] - all->base,
                end = all->exclusion_offsets[i + 1] - all->base;
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; k += LANES) {
    uint32_t keep = first_lanes(count - k);
    uint32_t near =
        may_be_listed(all->exclusion_spans[i], gather_ints(all->exclusion_spans, hits + k)) & keep;
    if (near) {
      const vector_ids ids = gather_ids(all, hits + k);
      vint excluded = {0};
      for (int64_t e = begin; e < end; ++e)
        excluded |= ids_equal(ids, all->excluded_ids[e]) & -(!tags || !tags[e]);
      keep &= ~sign_mask(excluded);
      for (near &= keep; near; near &= near - 1)
        if (abut_excludes(all, hits[k + (uint32_t)abut_lowest_bit(near)], all, i))
          keep ^= near & -near;
    }
    compress(hits + kept, load_ints(hits + k), keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* Returns all ones in the lanes of ghosts. If the ghosts are the particles with no rows, their
 * indices show them. */
ABUT_INLINE vint ghost_lanes(const abut_search_args *args, const int32_t *indices) {
  const abut_view *view = &args->grid.view;
  if (view->params->first_ghost >= args->owned_rows) return load_ints(indices) >= args->owned_rows;
  vint roles = {0};
  UNROLLED for (int k = 0; k < LANES; ++k) roles[k] = view->particles.roles[indices[k]];
  return roles == ABUT_ROLE_GHOST;
}

/* Applies abut_owns_ghost_pair. A ghost with the id of i needs the pair test, since its vector
 * decides. */
ABUT_INLINE uint32_t keep_owned(const abut_search_args *args, int32_t i, int32_t *hits,
                                uint32_t count) {
  const abut_particle_data *all = &args->grid.view.particles;
  const int32_t first_ghost = args->grid.view.params->first_ghost;
  const int32_t from_ghost = -(abut_get_role(all, i) == ABUT_ROLE_GHOST);
  const int64_t id = abut_get_id(all, i);
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; k += LANES) {
    const vint j = load_ints(hits + k);
    uint32_t keep = first_lanes(count - k);
    if (sign_mask(vmaxi(j, broadcast_int(i)) >= first_ghost)) {
      const vector_ids ids = gather_ids(all, hits + k);
      const vint to_ghost = ghost_lanes(args, hits + k), has_ghost = to_ghost | from_ghost;
      if (sign_mask(has_ghost & ids_equal(ids, id)) & keep) return NEEDS_PAIR_TEST;
      const vint owns_higher = ids_above(ids, id) ^ to_ghost;
      const vint even = ((ids.low ^ (uint32_t)id) & 1) == 0;
      keep &= ~sign_mask(has_ghost & (owns_higher ^ even));
    }
    compress(hits + kept, j, keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* Removes the hits that do not belong in row i, and returns how many are left or NEEDS_PAIR_TEST.
 * It is not inlined, so that all the loop variants share it. */
__attribute__((noinline)) static uint32_t filter_hits(const abut_search_args *args, int32_t i,
                                                      int32_t *hits, uint32_t kept) {
  const abut_particle_data *all = &args->grid.view.particles;
  /* The last vector is padded with a valid index before each filter that gathers by it. */
  if (args->ghosts_once) {
    store_ints(hits + kept, broadcast_int(i));
    kept = keep_owned(args, i, hits, kept);
    if (kept == NEEDS_PAIR_TEST) return kept;
  }
  if (all->excluded_ids) {
    store_ints(hits + kept, broadcast_int(i));
    return keep_not_excluded_by_id(all, i, hits, kept);
  }
  if (!all->exclusions) return kept;
  const uint32_t span = (uint32_t)args->grid.view.params->one_sided_span;
  return all->exclusion_tags ? keep_not_excluded(all, all->exclusion_tags, span, i, hits, kept)
                             : keep_not_excluded(all, NULL, span, i, hits, kept);
}

#endif
