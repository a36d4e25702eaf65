/* Applies the filters to the hits of a plain scan, which are all known to be within reach. Each
 * filter has a short loop of its own, and a particle that a filter cannot affect skips that one. */
#ifndef ABUT_CPU_SEARCH_FILTERS_H
#define ABUT_CPU_SEARCH_FILTERS_H

#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/list/tags.h"
#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This stands for a number of hits where the filters alone cannot decide a row. */
#define NEEDS_PAIR_TEST UINT32_MAX

/* Returns true if a filter might separate particle i from one of its hits. */
ABUT_INLINE bool needs_filters(const abut_search_args *args, int32_t i, const int32_t *hits,
                               uint32_t count) {
  const int32_t first_filtered = args->grid.view.params->first_filtered;
  uint32_t filtered = i >= first_filtered;
  for (uint32_t k = 0; k < count && !filtered; k += LANES)
    filtered = sign_mask(load_ints(hits + k) >= first_filtered) & first_lanes(count - k);
  return filtered;
}

/* Keeps the hits that pass the filters of `some`, and returns their number. The caller leaves the
 * other filters null there, so that the compiler drops their tests. A whole vector of hits is
 * tested before any is stored, so that no load waits for a store. The last is padded with i. */
ABUT_INLINE uint32_t keep_passing(abut_particle_data some, int32_t i, int32_t *restrict hits,
                                  uint32_t count) {
  uint32_t kept = 0;
  store_ints(hits + count, broadcast_int(i));
  for (size_t k = 0; k < count; k += LANES) {
    uint32_t keep = 0;
    UNROLLED for (int lane = LANES - 1; lane >= 0; --lane) keep =
        2 * keep + abut_passes_filters(&some, i, &some, hits[k + lane], true);
    keep &= first_lanes(count - (uint32_t)k);
    compress(hits + kept, load_ints(hits + k), keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* Keeps the hits that no exclusion separates from i, and returns their number. Only a hit within
 * `span` of i can have an exclusion that is missing from the row of i. */
ABUT_INLINE uint32_t keep_not_excluded(const abut_particle_data *all, uint32_t span, int32_t i,
                                       int32_t *hits, uint32_t count) {
  const int32_t base = all->base, *others = all->exclusions;
  const uint8_t *tags = all->exclusion_tags;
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
    for (uint32_t near = may_be_listed(all->exclusion_spans, i, hits + k) & keep; near;
         near &= near - 1) {
      const int32_t j = hits[k + (uint32_t)abut_lowest_bit(near)];
      if (abut_excludes(all, i, all, j) || abut_excludes(all, j, all, i)) keep ^= near & -near;
    }
    compress(hits + kept, load_ints(hits + k), keep);
    kept += count_lanes(keep);
  }
  return kept;
}

/* Applies ABUT_GHOSTS_ONCE. A hit with the id of i needs the pair test, since its vector decides.
 */
ABUT_INLINE uint32_t keep_owned(const abut_search_args *args, int32_t i, int32_t *restrict hits,
                                uint32_t count) {
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; ++k) {
    const int ownership = abut_owns_ghost_pair(args, i, hits[k]);
    if (ownership < 0) return NEEDS_PAIR_TEST;
    hits[kept] = hits[k];
    kept += (uint32_t)ownership;
  }
  return kept;
}

/* Removes the hits that do not belong in row i, and returns how many are left or NEEDS_PAIR_TEST.
 * It is not inlined, so that all the loop variants share it. */
__attribute__((noinline)) static uint32_t filter_hits(const abut_search_args *args, int32_t i,
                                                      int32_t *hits, uint32_t kept) {
  const abut_particle_data *all = &args->grid.view.particles;
  if (abut_is_switched_off(all, i)) return 0;
  if (abut_get_role(all, i) == ABUT_ROLE_GHOST)
    kept = keep_passing((abut_particle_data){.roles = all->roles}, i, hits, kept);
  /* Categories alone, like masks alone, only switch off the particles that have 0. */
  if (all->categories && all->masks)
    kept = keep_passing((abut_particle_data){.categories = all->categories, .masks = all->masks}, i,
                        hits, kept);
  else if (all->categories || all->masks)
    kept = keep_passing((abut_particle_data){.masks = all->masks ? all->masks : all->categories}, i,
                        hits, kept);
  if (all->bodies && all->bodies[i] >= 0)
    kept = keep_passing((abut_particle_data){.bodies = all->bodies}, i, hits, kept);
  if (all->excluded_ids) kept = keep_not_excluded_by_id(all, i, hits, kept);
  if (all->exclusions)
    kept = keep_not_excluded(all, (uint32_t)args->grid.view.params->one_sided_span, i, hits, kept);
  return args->ghosts_once ? keep_owned(args, i, hits, kept) : kept;
}

#endif
