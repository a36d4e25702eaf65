/* The worker that each thread of a search runs, and the CPU's fast traversal. It reads best from
 * the end of the file upwards.
 *
 * A thread takes a chunk of queries in cell order, and cuts it into level ranges (level_range.h)
 * and those into clusters (cluster.h). It gathers each cluster's candidates once (candidate_list.h,
 * prune.h). Each particle of the cluster then scans them (candidate_scan.h), and the coarser levels
 * (level_candidates.h, level_scan.h), and pushes its hits to the pair buffer. The caller's query
 * points take query_points.h, and whatever these decline takes general_traversal.h. */
#ifndef ABUT_CPU_SEARCH_SEARCH_H
#define ABUT_CPU_SEARCH_SEARCH_H

#include "core/build/cell_list.h"
#include "core/runtime/atomics.h"
#include "core/search/search_args.h"
#include "cpu/list/pair_buffer.h"
#include "cpu/list/pass.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/search/candidate_filters.h"
#include "cpu/search/candidate_list.h"
#include "cpu/search/candidate_scan.h"
#include "cpu/search/cluster.h"
#include "cpu/search/exact_points.h"
#include "cpu/search/general_traversal.h"
#include "cpu/search/hit_filters.h"
#include "cpu/search/level_candidates.h"
#include "cpu/search/level_range.h"
#include "cpu/search/level_scan.h"
#include "cpu/search/prefilter.h"
#include "cpu/search/prune.h"
#include "cpu/search/query_points.h"
#include "cpu/search/type_cutoffs.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This is a thread's state within one level range. */
typedef struct search_state {
  candidate_list lists[2]; /* One is being gathered while the other waits to be scanned. */
  level_range level_range;
  uint32_t uncertain_count;      /* the particles so far that had an uncertain hit */
  bool mostly_uncertain;         /* Uncertain hits are so common that every scan is exact. */
  bool had_hits;                 /* The latest cluster had a hit. */
  level_candidates other_levels; /* the coarser ones, or all for query points */
  exact_points exact;
  candidate_cutoffs cutoffs;
  candidate_filters filters;
} search_state;

ABUT_INLINE cluster_particle cluster_particle_at(const abut_view *view, bool has_radii,
                                                 const level_range *range,
                                                 const candidate_list *list, size_t sorted_index) {
  const particle_cluster *cluster = &list->cluster;
  abut_prefilter prefilter = prefilter_in_range(range, cluster->boundary_flags, has_radii,
                                                has_radii ? view->radius[sorted_index] : 0);
  prefilter.shifted[0] = view->x[sorted_index];
  prefilter.shifted[1] = view->y[sorted_index];
  prefilter.shifted[2] = view->z[sorted_index];
  return (cluster_particle){broadcast_prefilter(&prefilter, has_radii), list->x, list->radius,
                            view->order[sorted_index], (uint32_t)sorted_index - cluster->begin};
}

/* Records that a particle had an uncertain hit. Such hits tend to come together, as in a lattice
 * whose spacing equals the reach. If enough come early in a level range, the rest of it goes
 * straight to the exact scan. The thresholds were tuned by measurement. */
static void note_uncertain(search_state *state, size_t sorted_index) {
  enum { UNCERTAIN_LIMIT = 8 };
  if (++state->uncertain_count == UNCERTAIN_LIMIT &&
      sorted_index < state->level_range.begin + 4 * UNCERTAIN_LIMIT)
    state->mostly_uncertain = true;
}

/* Loading a whole cluster's values pays if they cost no cache miss, or if most hits need them. */
ABUT_INLINE uint32_t scan_in_float64(pair_buffer *buffer, search_state *state,
                                     const candidate_list *list, bool has_radii,
                                     size_t sorted_index) {
  const abut_search_args *args = &buffer->pass.search;
  const cluster_particle query =
      cluster_particle_at(&args->grid.view, has_radii, &state->level_range, list, sorted_index);
  if (args->grid.periodic || args->has_filters || args->rule.kind == ABUT_REACH_TYPES ||
      !(state->mostly_uncertain || positions32_are_exact(args)))
    return scan_exact(buffer, &query, list, has_radii);
  if (state->exact.cluster_end != list->cluster.end)
    load_exact_points(&state->exact, args, list, has_radii);
  return scan_exact_points(args, &query, list, &state->exact, has_radii, buffer_tail(buffer));
}

/* Runs an exact scan for one particle, and returns the number of hits at the buffer's tail. It is
 * not inlined, so that all the loop variants share this rare path. */
__attribute__((noinline)) static uint32_t search_exact(pair_buffer *buffer, search_state *state,
                                                       const candidate_list *list,
                                                       size_t sorted_index, bool uncertain) {
  const abut_search_args *args = &buffer->pass.search;
  if (uncertain) note_uncertain(state, sorted_index);
  return args->grid.view.particles.has_radii
             ? scan_in_float64(buffer, state, list, true, sorted_index)
             : scan_in_float64(buffer, state, list, false, sorted_index);
}

/* Returns true if no particle of the cluster has a hit. It stores nothing and branches only once,
 * so it is cheaper than the ordinary scans where pairs are rare. */
ABUT_INLINE bool has_no_neighbours(const abut_view *view, loop_variant variant,
                                   const level_range *range, const candidate_list *list) {
  const particle_cluster cluster = list->cluster;
  const uint32_t count = list->count;
  scan_result result = {{0}, 0};
  for (size_t sorted_index = cluster.begin; sorted_index < cluster.end; ++sorted_index) {
    const cluster_particle query =
        cluster_particle_at(view, variant.has_radii, range, list, sorted_index);
    result.least_certain = vmini(
        result.least_certain,
        scan(&query, list, count, (loop_variant){COUNT, variant.list_kind, variant.has_radii}, NULL)
            .least_certain);
  }
  return !sign_mask(result.least_certain);
}

static void gather_coarser_levels(const abut_search_args *args, search_state *state,
                                  size_t sorted_index) {
  const abut_view *view = &args->grid.view;
  const abut_level *own = state->level_range.level;
  const point_source source = {
      .points = view, .own = own, .levels = (int32_t)(own - view->params->levels)};
  gather_level_candidates(&state->other_levels, args, &source, (uint32_t)sorted_index,
                          state->level_range.end);
}

/* Finds the neighbours of each particle of a cluster. The local copies of the structs cannot alias
 * the pair buffer, and so can stay in registers. `has_extras` is a constant, and false if the
 * particles have neither filters nor types. */
ABUT_INLINE void search_cluster(pair_buffer *buffer, loop_variant variant, bool has_extras,
                                search_state *state, const candidate_list *list) {
  const abut_search_args *args = &buffer->pass.search;
  const abut_view view = args->grid.view;
  const level_range range = state->level_range;
  const particle_cluster cluster = list->cluster;
  const uint32_t count = list->count;
  const bool has_coarser = variant.has_radii && range.level > view.params->levels;
  const level_candidates *coarse = &state->other_levels;
  const bool has_filters = has_extras && args->has_filters,
             filters_hits = has_extras && has_hit_filters(args),
             writes_images = buffer->writes_images;
  /* The plain scan is skipped where it cannot be enough. It records no images. */
  const bool needs_pair_test = state->mostly_uncertain || (cluster.boundary_flags && writes_images);
  /* Some filters need the hits themselves, which a count does not keep. */
  const loop_variant storing = {FILL, variant.list_kind, variant.has_radii};
  const bool stores_for_filters = !keeps_hits(variant.pass) && filters_hits;
  if (!has_rows(variant.pass) && !has_coarser && !state->had_hits &&
      has_no_neighbours(&view, variant, &range, list))
    return;
  count_distance_tests(buffer, variant.pass, (uint64_t)count * (cluster.end - cluster.begin));
  const bool has_types = has_extras && variant.has_radii && args->rule.kind == ABUT_REACH_TYPES;
  uint32_t found = 0;
  if (has_types) state->cutoffs.type = -1;
  if (has_filters) gather_filters(&state->filters, &args->grid.view.particles, list);
  for (size_t sorted_index = cluster.begin; sorted_index < cluster.end; ++sorted_index) {
    if (has_coarser && sorted_index >= coarse->end)
      gather_coarser_levels(args, state, sorted_index);
    if (has_coarser && coarse->count > MAX_LEVEL_CANDIDATES) {
      traverse_query(buffer, (int32_t)sorted_index);
      continue;
    }
    cluster_particle query =
        cluster_particle_at(&view, variant.has_radii, &range, list, sorted_index);
    if (has_rows(variant.pass) && has_filters && query.i >= args->owned_rows) {
      /* A ghost with no row adds only reverse pairs. */
      if (has_coarser && coarse->count)
        scan_levels(buffer, coarse, &view, variant.pass, variant.list_kind, true, sorted_index);
      continue;
    }
    if (has_filters)
      query.x = apply_filters(&state->filters, &args->grid.view.particles, list, query.i);
    if (has_types) use_cutoffs(&query, &state->cutoffs, list, args);
    begin_row(buffer, variant.pass, query.i);
    int32_t *hits = buffer_tail(buffer);
    const scan_result result = needs_pair_test      ? (scan_result){{0}, 0}
                               : stores_for_filters ? scan(&query, list, count, storing, hits)
                                                    : scan(&query, list, count, variant, hits);
    const bool uncertain = sign_mask(uncertain_lanes(&query.prefilter, result.least_certain));
    uint32_t length = (uint32_t)result.hits;
    if (filters_hits && !needs_pair_test && !uncertain)
      length = filter_hits(args, query.i, hits, length);
    if (RARELY(needs_pair_test || uncertain || length == NEEDS_PAIR_TEST))
      length = search_exact(buffer, state, list, sorted_index, uncertain);
    else if (writes_images)
      set_images(buffer, 0, length, 0);
    push_hits(buffer, variant.pass, query.i, length);
    if (has_coarser && coarse->count)
      length +=
          scan_levels(buffer, coarse, &view, variant.pass, variant.list_kind, true, sorted_index);
    end_row(buffer, variant.pass, variant.has_radii, query.i, length);
    found |= length;
  }
  state->had_hits = found;
}

/* Gives empty rows to the particles from `begin` on whose masks switch them off, and returns the
 * first that is on. Callers often park many such particles at one point. */
ABUT_INLINE uint32_t skip_switched_off(pair_buffer *buffer, loop_variant variant, uint32_t begin,
                                       uint32_t end) {
  const abut_search_args *args = &buffer->pass.search;
  for (; begin < end; ++begin) {
    const int32_t i = args->grid.view.order[begin];
    if (!abut_is_switched_off(&args->queries, i)) break;
    if (i >= args->owned_rows) continue;
    begin_row(buffer, variant.pass, i);
    end_row(buffer, variant.pass, variant.has_radii, i, 0);
  }
  return begin;
}

/* Searches a level range, cluster by cluster. Each cluster's candidates are gathered one iteration
 * before they are scanned, so that the scan's loads do not wait for those stores. */
ABUT_INLINE void search_level_range(pair_buffer *buffer, loop_variant variant,
                                    search_state *state) {
  const abut_cell_list grid = buffer->pass.search.grid;
  const abut_level level = *state->level_range.level;
  const uint32_t end = state->level_range.end;
  const bool has_extras = grid.view.particles.has_filters || grid.view.particles.types;
  const bool excludes = grid.view.particles.exclusion_offsets;
  candidate_list *ready = NULL, *next = state->lists;
  for (uint32_t sorted_index = state->level_range.begin; !buffer->stopped;) {
    sorted_index = skip_empty_rows(buffer, variant.pass, sorted_index, end);
    if (has_extras) sorted_index = skip_switched_off(buffer, variant, sorted_index, end);
    if (ready && excludes) prefetch_exclusions(&grid.view, ready->cluster);
    if (ready && is_worth_pruning(ready, variant.list_kind))
      prune(ready, &grid.view, &state->level_range, variant.list_kind, variant.has_radii);
    const bool more = sorted_index < end;
    if (more) {
      const particle_cluster cluster = form_cluster(&grid, &level, sorted_index, end);
      gather_candidates(next, &grid, &level, cluster, variant.list_kind == ABUT_KIND_HALF,
                        variant.has_radii);
      if (RARELY(state->mostly_uncertain)) prefetch_exact_points(&buffer->pass.search, next);
      if (excludes) prefetch_exclusion_offsets(&grid.view, cluster);
      sorted_index = cluster.end;
    }
    if (ready && ready->count <= MAX_CANDIDATES && has_extras)
      search_cluster(buffer, variant, true, state, ready);
    else if (ready && ready->count <= MAX_CANDIDATES)
      search_cluster(buffer, variant, false, state, ready);
    else if (ready)
      traverse_queries(buffer, (abut_chunk){ready->cluster.begin, ready->cluster.end});
    if (!more) return;
    ready = next;
    next = state->lists + (next == state->lists);
  }
}

typedef void search_loop(pair_buffer *buffer, search_state *state);

/* Each kind of pass and of list gets its own copy of the loop, with and without radii. */
#define DEFINE_LOOP(name, kind, list_kind)                                                         \
  static void name(pair_buffer *buffer, search_state *state) {                                     \
    if (buffer->pass.search.grid.view.particles.has_radii)                                         \
      search_level_range(buffer, (loop_variant){kind, list_kind, true}, state);                    \
    else                                                                                           \
      search_level_range(buffer, (loop_variant){kind, list_kind, false}, state);                   \
  }
DEFINE_LOOP(append_half, APPEND, ABUT_KIND_HALF)
DEFINE_LOOP(count_half, COUNT, ABUT_KIND_HALF)
DEFINE_LOOP(count_by_index, COUNT, ABUT_KIND_HALF_BY_INDEX)
DEFINE_LOOP(count_full, COUNT, ABUT_KIND_FULL)
DEFINE_LOOP(cache_half, COUNT_AND_CACHE, ABUT_KIND_HALF)
DEFINE_LOOP(cache_by_index, COUNT_AND_CACHE, ABUT_KIND_HALF_BY_INDEX)
DEFINE_LOOP(cache_full, COUNT_AND_CACHE, ABUT_KIND_FULL)
DEFINE_LOOP(fill_half, FILL, ABUT_KIND_HALF)
DEFINE_LOOP(fill_by_index, FILL, ABUT_KIND_HALF_BY_INDEX)
DEFINE_LOOP(fill_full, FILL, ABUT_KIND_FULL)

/* Runs the fast traversal on a chunk, one level range at a time. */
static void search_chunk(pair_buffer *buffer, search_state *state, abut_chunk chunk) {
  static search_loop *const loops[PASS_KINDS][ABUT_KIND_FULL + 1] = {
      [APPEND] = {append_half},
      [COUNT] = {count_half, count_by_index, count_full},
      [FILL] = {fill_half, fill_by_index, fill_full},
      [COUNT_AND_CACHE] = {cache_half, cache_by_index, cache_full}};
  const abut_search_args *args = &buffer->pass.search;
  assert(args->list_kind <= ABUT_KIND_FULL && loops[buffer->pass.kind][args->list_kind]);
  for (; chunk.begin < chunk.end; chunk.begin = state->level_range.end) {
    state->level_range = first_level_range(args, chunk);
    state->uncertain_count = state->other_levels.end = state->exact.cluster_end = 0;
    state->mostly_uncertain = state->had_hits = false;
    state->other_levels.max_size = MAX_POINTS;
    if (state->level_range.usable)
      loops[buffer->pass.kind][args->list_kind](buffer, state);
    else
      traverse_queries(buffer, (abut_chunk){state->level_range.begin, state->level_range.end});
  }
}

typedef struct workspace {
  pair_buffer buffer;
  search_state search_state;
} workspace;

_Static_assert(sizeof(workspace) <= ABUT_WORKSPACE_BYTES && ABUT_WORKSPACE_BYTES % ABUT_PAGE == 0,
               "each workspace fits, and starts a page");

static void search(const void *shared, abut_chunk_queue *queue) {
  const abut_cpu_pass *pass = shared;
  const abut_search_args *args = &pass->search;
  workspace *own = take_workspace(args, queue);
  if (!own) return;
  pair_buffer *buffer = &own->buffer;
  open_buffer(buffer, pass, queue);
  for (abut_chunk chunk; !buffer->stopped && abut_take_chunk(queue, &chunk);) {
    const int64_t skipped = chunk.begin * pass->skipped_chunks;
    chunk = (abut_chunk){chunk.begin + skipped, chunk.end + skipped};
    begin_chunk(buffer, chunk);
    if (args->list_kind != ABUT_KIND_QUERIES)
      search_chunk(buffer, &own->search_state, chunk);
    else if (args->query_order)
      search_query_points(buffer, &own->search_state.other_levels, chunk);
    else
      traverse_queries(buffer, chunk);
    end_chunk(buffer);
  }
  close_buffer(buffer);
}

#endif
