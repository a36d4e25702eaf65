#include "core/search/plan.h"

#include "core/build/particle_store.h"
#include "core/runtime/bits.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <assert.h>
#include <stddef.h>

abut_search_args abut_search_of(const abut_grid *grid, const abut_rule *rule, abut_list_kind kind) {
  const abut_rule widest = kind == ABUT_KIND_QUERIES ? *rule : abut_symmetric_rule(*rule);
  return (abut_search_args){.grid = grid->cell_list,
                            .queries = grid->cell_list.view.particles,
                            .rule = *rule,
                            .bound = abut_bound_of(&widest),
                            .list_kind = kind,
                            .owned_rows = grid->cell_list.view.particles.count,
                            .nearest_images = &grid->cell_list.view.params->nearest_images,
                            .fit_stencils = &grid->cell_list.view.params->single_wrap,
                            .has_filters = grid->cell_list.view.particles.has_filters};
}

void abut_allocate_search_scratch(abut_call *call, abut_buffer *buffer, int64_t rows,
                                  abut_search_args *args) {
  const int64_t bytes =
      abut_backend_of(call)->search_scratch(call, rows, args->list_kind == ABUT_KIND_QUERIES);
  if (call->mode != ABUT_CALL_RESERVED) abut_array_if(call, bytes > 0, buffer, bytes, 1);
  args->scratch = bytes ? buffer->data : NULL;
  args->scratch_bytes = bytes ? buffer->bytes : 0;
}

static abut_padding padding_of(const abut_result_options *options, int32_t rows) {
  const bool column_major = options->flags & ABUT_LIST_COLUMN_MAJOR;
  return (abut_padding){.width = options->width,
                        .filler = options->filler,
                        .row_stride = column_major ? 1 : options->width,
                        .entry_stride = column_major ? rows : 1};
}

/* Returns true if the list's geometry needs the row of each entry: now, in a refresh, or for a
 * tracker of touching pairs. */
static bool needs_row_indices(const abut_call *call, const abut_result *result) {
  const bool may_be_refreshed = !result->step.reserved || result->reserved_for_refresh;
  return abut_has_geometry(result) &&
         (may_be_refreshed || result->options.fields & ABUT_FIELD_TOUCHING ||
          !abut_backend_of(call)->device);
}

/* Decides from the result's options which passes the search takes and which arrays they need. */
static abut_search_plan choose_passes(abut_call *call, const abut_grid *grid,
                                      const abut_request *request, abut_result *result) {
  const abut_result_options *options = &result->options;
  const bool sorted = options->flags & ABUT_LIST_SORTED;
  abut_search_plan s = {.call = call,
                        .result = result,
                        .list = result->list,
                        .grid_scratch = &grid->buffers[ABUT_GRID_SCRATCH],
                        .nearest = request->rule.kind == ABUT_REACH_NEAREST,
                        .tree = grid->is_tree ? &grid->tree : NULL,
                        .system_of = grid->tree.system_of,
                        .starts = grid->tree.starts};
  s.full = options->flags & ABUT_LIST_FULL || request->queries || s.nearest ||
           request->rule.kind == ABUT_REACH_GATHER;
  s.appends = options->layout == ABUT_LAYOUT_PAIRS && !s.full && !sorted && !s.tree;
  s.padded = options->layout == ABUT_LAYOUT_PADDED;
  s.needs.row_offsets = options->layout != ABUT_LAYOUT_COUNTS && !s.appends && !s.padded;
  s.needs.row_indices =
      !s.padded && !s.tree && (request->needs_row_indices || needs_row_indices(call, result));
  s.needs.system_offsets = s.system_of && s.needs.row_offsets;
  s.list.systems = s.needs.system_offsets ? grid->tree.system_count : 0;
  s.needs.images = grid->cell_list.periodic && abut_has_geometry(result);
  s.list.rows = (int32_t)request->rows;
  s.list.owned_rows = (int32_t)(request->rows - request->ghost_rows);
  if (s.padded && call->mode == ABUT_CALL_GROWING)
    s.list.capacity = (int64_t)s.list.owned_rows * options->width;
  /* A padded list may be reserved for fewer rows than there can be particles. */
  if (s.padded)
    s.list.owned_rows = (int32_t)ABUT_MIN(s.list.owned_rows, s.list.capacity / options->width);
  s.list.padding = padding_of(options, s.list.owned_rows);
  /* Ghosts come last, so a half list by index has each of their pairs in the owned particle's row.
   */
  const bool by_index = sorted || s.tree || (request->ghost_rows && !s.appends);
  /* A first guess at the capacity saves a second pass over sparse contacts. */
  if (s.appends && !s.list.capacity && call->mode == ABUT_CALL_GROWING)
    s.list.capacity = 4 * request->rows;
  const abut_rule rule = abut_pair_rule_of(request->rule);
  s.args = abut_search_of(grid, &rule,
                          request->queries ? ABUT_KIND_QUERIES
                          : s.full         ? ABUT_KIND_FULL
                          : by_index       ? ABUT_KIND_HALF_BY_INDEX
                                           : ABUT_KIND_HALF);
  s.args.owned_rows = s.appends ? s.list.rows : s.list.owned_rows;
  s.args.needs_images = s.needs.images;
  s.args.error_flag = &s.list.state->status.pending;
  s.total = (abut_entry_total){&s.list.state->total,
                               request->max_pairs ? (uint64_t)request->max_pairs : UINT64_MAX};
  return s;
}

static void prepare_queries(abut_search_plan *s, const abut_particles *queries) {
  s->queries = abut_store_prepare(s->call, &s->result->store, queries, &s->args.rule);
  if (!s->tree) s->args.nearest_images = &s->list.state->query_facts.nearest_images;
  s->args.fit_stencils = &s->list.state->query_facts.fit_stencils;
  s->queries.targets = s->args.grid.view.particles.count;
  s->args.queries = s->queries.to;
  s->args.has_filters |= s->queries.to.has_filters;
  if (!s->tree || !s->system_of) return;
  abut_buffer *buffers = s->result->buffers;
  s->system_of = abut_array(s->call, &buffers[ABUT_RESULT_QUERY_SYSTEMS], queries->count, 4);
  s->starts = abut_array(s->call, &buffers[ABUT_RESULT_QUERY_STARTS], s->tree->system_count + 1, 4);
}

/* The involved particles are those with a neighbour. They are selected in groups of rows. */
static void prepare_involved(abut_search_plan *s) {
  abut_buffer *buffers = s->result->buffers;
  const int64_t groups = s->involved.groups =
      abut_divide_up(s->list.owned_rows, ABUT_INVOLVED_GROUP);
  s->involved.sizes = abut_array(s->call, &buffers[ABUT_RESULT_GROUP_SIZES], groups, 4);
  s->involved.offsets = abut_array(s->call, &buffers[ABUT_RESULT_GROUP_OFFSETS], groups + 1, 8);
}

/* Returns memory for so many indices, if the count cache should have some of its own. On the CPU
 * that saves the second search of a list of rows. A large list stays as small as it can. */
static int32_t *allocate_cached_entries(const abut_search_plan *s, int64_t indices) {
  const int64_t bytes = 4 * indices, max_bytes = INT64_C(1) << 29;
  const bool wanted = bytes > s->grid_scratch->bytes / 2 && bytes <= max_bytes;
  return abut_array_if(s->call, wanted, &s->result->buffers[ABUT_RESULT_COUNT_CACHE], bytes, 1);
}

/* The count cache borrows memory that is idle between the count and fill passes: the scratch of the
 * grid's build, and the list's own `i`, which is written last. A reserved list has no more than
 * that. On the CPU a reverse pair takes two indices. */
static abut_count_cache prepare_count_cache(const abut_search_plan *s) {
  abut_count_cache cache = {.memory = s->grid_scratch->data,
                            .bytes = s->grid_scratch->bytes,
                            .capacity = (uint64_t)s->list.capacity,
                            .spare_entries = s->list.i};
  if (abut_backend_of(s->call)->device || s->result->step.reserved) return cache;
  const bool adds_reverse_pairs = abut_adds_reverse_pairs(&s->args);
  if (adds_reverse_pairs) cache.capacity *= 2;
  if (adds_reverse_pairs || !s->list.i)
    cache.spare_entries = allocate_cached_entries(s, (int64_t)cache.capacity);
  return cache;
}

/* Allocates the arrays that depend on the list's capacity. */
static void allocate_entries(abut_search_plan *s) {
  abut_allocate_list(s->call, s->result, s->needs, &s->list);
  if (s->result->options.flags & ABUT_LIST_SORTED && s->list.j &&
      abut_backend_of(s->call)->sort_scratch)
    abut_array(s->call, &s->result->buffers[ABUT_RESULT_SORT_SCRATCH],
               abut_backend_of(s->call)->sort_scratch(s->list.capacity), 1);
}

abut_search_plan abut_plan_search(abut_call *call, const abut_grid *grid,
                                  const abut_request *request, abut_result *result) {
  abut_buffer *buffers = result->buffers;
  abut_search_plan s = choose_passes(call, grid, request, result);
  if (request->queries) prepare_queries(&s, request->queries);
  s.args.ghosts_once = request->ghosts_once && s.args.has_filters;
  allocate_entries(&s);
  /* A result that is reserved for the nearest may serve other searches, which need the scratch. */
  const bool only_nearest = s.nearest && call->mode == ABUT_CALL_GROWING;
  if (!s.tree || !(only_nearest || abut_backend_of(call)->device))
    abut_allocate_search_scratch(call, &buffers[ABUT_RESULT_SEARCH_SCRATCH], s.list.rows, &s.args);
  if (s.list.involved) prepare_involved(&s);
  if (abut_ok(call) && (s.list.involved || s.needs.row_offsets))
    s.scan_scratch = abut_array(call, &buffers[ABUT_RESULT_SCAN_SCRATCH],
                                abut_backend_of(call)->scan_scratch(call, s.list.rows), 1);
  if (s.needs.row_offsets && !s.tree) s.cache = prepare_count_cache(&s);
  return s;
}

/* Growing frees the list's old arrays, so the count cache loses any entries that it had there. */
void abut_grow_list(abut_search_plan *s, int64_t capacity) {
  assert(s->call->mode == ABUT_CALL_GROWING);
  s->list.capacity = capacity;
  allocate_entries(s);
  /* This makes sure that the next search allocates nothing. */
  if (s->needs.row_offsets && !s->tree) prepare_count_cache(s);
  s->cache.capacity = 0;
  s->cache.spare_entries = NULL;
}
