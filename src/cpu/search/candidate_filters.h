/* Applies the roles, masks and bodies to a cluster's candidates, before a query scans them. It
 * copies their x coordinates, with infinity for each that a filter separates from the query. The
 * plain scan then misses those, and serves every kind of pass as it is.
 *
 * The candidates' values are gathered once for the cluster. Each filter has a short loop of its
 * own, and a query that a filter cannot affect skips that one. */
#ifndef ABUT_CPU_SEARCH_CANDIDATE_FILTERS_H
#define ABUT_CPU_SEARCH_CANDIDATE_FILTERS_H

#include "cpu/search/candidate_list.h"
#include "cpu/simd/simd.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Each array is valid only if the particles have that filter. */
typedef struct candidate_filters {
  float x[ARRAY_LENGTH];
  int32_t categories[ARRAY_LENGTH], masks[ARRAY_LENGTH];
  int32_t bodies[2][ARRAY_LENGTH]; /* the low and the high halves */
  int32_t ghosts[ARRAY_LENGTH];    /* all ones for a ghost; gathered for the first ghost query */
  bool has_ghosts;
} candidate_filters;

ABUT_INLINE void gather_bits(int32_t *restrict to, const uint32_t *bits,
                             const candidate_list *list) {
  if (!bits) memset(to, 0xFF, list->count * sizeof *to);
  for (size_t k = 0, count = list->count; bits && k < count; ++k)
    to[k] = (int32_t)bits[list->index[k]];
}

__attribute__((noinline)) static void gather_filters(candidate_filters *restrict filters,
                                                     const abut_particle_data *all,
                                                     const candidate_list *list) {
  const size_t count = list->count;
  filters->has_ghosts = false;
  if (all->categories || all->masks) {
    gather_bits(filters->categories, all->categories, list);
    gather_bits(filters->masks, all->masks, list);
  }
  for (size_t k = 0; all->bodies && k < count; ++k) {
    const uint64_t body = (uint64_t)all->bodies[list->index[k]];
    filters->bodies[0][k] = (int32_t)body;
    filters->bodies[1][k] = (int32_t)(body >> 32);
  }
}

/* This is one query's pass over the candidates with one filter. */
typedef struct filter_pass {
  candidate_filters *filters;
  const candidate_list *list;
  const abut_particle_data *all;
  const float *x; /* as the earlier filters have left them */
  int32_t i;
} filter_pass;

/* Copies a vector of coordinates, and drops the lanes of `dropped` that are all ones. */
ABUT_INLINE void drop_lanes(const filter_pass *pass, size_t at, vint dropped) {
  const vint x = (vint)load(pass->x + at);
  store(pass->filters->x + at, (vfloat)((x & ~dropped) | ((vint)broadcast(INFINITY) & dropped)));
}

ABUT_INLINE void drop_ghosts(filter_pass pass) {
  candidate_filters *filters = pass.filters;
  const size_t count = pass.list->count;
  for (size_t k = 0; !filters->has_ghosts && k < count; ++k)
    filters->ghosts[k] = -(pass.all->roles[pass.list->index[k]] == ABUT_ROLE_GHOST);
  filters->has_ghosts = true;
  for (size_t at = 0; at < count; at += LANES)
    drop_lanes(&pass, at, load_ints(filters->ghosts + at));
}

ABUT_INLINE void drop_by_masks(filter_pass pass) {
  const int32_t categories = (int32_t)abut_bits_or_all(pass.all->categories, pass.i);
  const int32_t masks = (int32_t)abut_bits_or_all(pass.all->masks, pass.i);
  for (size_t at = 0, count = pass.list->count; at < count; at += LANES)
    drop_lanes(&pass, at,
               ((load_ints(pass.filters->masks + at) & categories) == 0) |
                   ((load_ints(pass.filters->categories + at) & masks) == 0));
}

ABUT_INLINE void drop_own_body(filter_pass pass) {
  const uint64_t body = (uint64_t)pass.all->bodies[pass.i];
  for (size_t at = 0, count = pass.list->count; at < count; at += LANES)
    drop_lanes(&pass, at,
               (load_ints(pass.filters->bodies[0] + at) == (int32_t)body) &
                   (load_ints(pass.filters->bodies[1] + at) == (int32_t)(body >> 32)));
}

/* Returns the candidates' x coordinates for query i. It is not inlined, so that all the loop
 * variants share it. */
__attribute__((noinline)) static const float *apply_filters(candidate_filters *filters,
                                                            const abut_particle_data *all,
                                                            const candidate_list *list, int32_t i) {
  filter_pass pass = {filters, list, all, list->x, i};
  if (abut_get_role(all, i) == ABUT_ROLE_GHOST) drop_ghosts(pass), pass.x = filters->x;
  if (all->categories || all->masks) drop_by_masks(pass), pass.x = filters->x;
  if (all->bodies && all->bodies[i] >= 0) drop_own_body(pass), pass.x = filters->x;
  return pass.x;
}

#endif
