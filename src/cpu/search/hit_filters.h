/* Applies the exclusions and ABUT_GHOSTS_ONCE to the hits of a plain scan, which are all known to
 * be within reach. These cost too much for each candidate, unlike candidate_filters.h. */
#ifndef ABUT_CPU_SEARCH_HIT_FILTERS_H
#define ABUT_CPU_SEARCH_HIT_FILTERS_H

#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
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

/* Does the same for exclusions by id. It reads the lists only for a hit whose span allows one. */
ABUT_INLINE uint32_t keep_not_excluded_by_id(const abut_particle_data *all, int32_t i,
                                             int32_t *hits, uint32_t count) {
  uint32_t kept = 0;
  store_ints(hits + count, broadcast_int(i));
  for (uint32_t k = 0; k < count; k += LANES) {
    uint32_t keep = first_lanes(count - k);
    for (uint32_t near =
             may_be_listed(all->exclusion_spans[i], gather_ints(all->exclusion_spans, hits + k)) &
             keep;
         near; near &= near - 1) {
      const int32_t j = hits[k + (uint32_t)abut_lowest_bit(near)];
      if (abut_excludes(all, i, all, j) || abut_excludes(all, j, all, i)) keep ^= near & -near;
    }
    compress(hits + kept, load_ints(hits + k), keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* Applies ABUT_GHOSTS_ONCE. A ghost with the id of i needs the pair test, since its vector decides.
 */
ABUT_INLINE uint32_t keep_owned(const abut_search_args *args, int32_t i, int32_t *hits,
                                uint32_t count) {
  const int32_t first_ghost = args->grid.view.params->first_ghost;
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; k += LANES) {
    const vint j = load_ints(hits + k);
    uint32_t keep = first_lanes(count - k);
    for (uint32_t rest = sign_mask(vmaxi(j, broadcast_int(i)) >= first_ghost) & keep; rest;
         rest &= rest - 1) {
      const int ownership =
          abut_owns_ghost_pair(args, i, hits[k + (uint32_t)abut_lowest_bit(rest)]);
      if (ownership < 0) return NEEDS_PAIR_TEST;
      keep ^= rest & -rest & (uint32_t)(ownership - 1);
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
  if (all->excluded_ids) kept = keep_not_excluded_by_id(all, i, hits, kept);
  const uint32_t span = (uint32_t)args->grid.view.params->one_sided_span;
  if (all->exclusions)
    kept = all->exclusion_tags ? keep_not_excluded(all, all->exclusion_tags, span, i, hits, kept)
                               : keep_not_excluded(all, NULL, span, i, hits, kept);
  return args->ghosts_once ? keep_owned(args, i, hits, kept) : kept;
}

#endif
