/* The flow of a search. An unsorted half pair list is appended to in one pass. ABUT_LAYOUT_COUNTS
 * stores no entries, and takes only a count pass. Any other list is made of rows, one for each
 * query: a count pass finds their lengths, a scan gives their offsets, and a fill pass writes them.
 * Padded rows have fixed places, and take only the fill. A tree has passes of its own, and never
 * appends.
 *
 * The total is the number of entries in the list. `lengths` is an internal array of the entries in
 * each row. `counts` is the caller's output of each query's neighbours, which differs from
 * `lengths` in a half list.
 *
 * A step is one call's work on a result, and ends with a status. A growing result reads the total
 * back during the step, and enlarges its arrays to fit. A reserved result has a fixed capacity, so
 * it never allocates or waits for a device, and an overflow fails the step. */
#include "core/search/search.h"

#include "core/build/ingest_kernels.h"
#include "core/build/particle_store.h"
#include "core/build/query_kernels.h"
#include "core/list/geometry_kernels.h"
#include "core/list/involved_kernels.h"
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/list/status_kernels.h"
#include "core/list/tag_kernels.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/scan.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include "core/tree/system_kernels.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/prefilter.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This is the host's state for one search, from `prepare` to the last pass. */
typedef struct search {
  abut_call *call;
  abut_result *result;
  abut_search_args args;
  abut_ingest_args queries; /* with ABUT_KIND_QUERIES */
  abut_list list;
  abut_list_needs needs;
  abut_entry_total total;
  abut_count_cache cache;
  const abut_buffer *grid_scratch;
  abut_involved_args involved;
  void *scan_scratch;
  bool full;    /* Each row holds all its query's neighbours, so `lengths` equals `counts`. */
  bool appends; /* The list is made in one pass. */
  bool padded, nearest;
  const abut_tree *tree;       /* null for a cell list */
  int32_t *system_of, *starts; /* of the rows of a batch, as in abut_tree */
} search;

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
  args->scratch = buffer->data;
  args->scratch_bytes = buffer->bytes;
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
static search choose_passes(abut_call *call, const abut_grid *grid, const abut_request *request,
                            abut_result *result) {
  const abut_result_options *options = &result->options;
  const bool sorted = options->flags & ABUT_LIST_SORTED;
  search s = {.call = call,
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

static void prepare_queries(search *s, const abut_particles *queries) {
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
static void prepare_involved(search *s) {
  abut_buffer *buffers = s->result->buffers;
  const int64_t groups = s->involved.groups =
      abut_divide_up(s->list.owned_rows, ABUT_INVOLVED_GROUP);
  s->involved.sizes = abut_array(s->call, &buffers[ABUT_RESULT_GROUP_SIZES], groups, 4);
  s->involved.offsets = abut_array(s->call, &buffers[ABUT_RESULT_GROUP_OFFSETS], groups + 1, 8);
}

/* Returns memory for so many indices, if the count cache should have some of its own. On the CPU
 * that saves the second search of a list of rows. A large list stays as small as it can. */
static int32_t *allocate_cached_entries(const search *s, int64_t indices) {
  const int64_t bytes = 4 * indices, max_bytes = INT64_C(1) << 29;
  const bool wanted = bytes > s->grid_scratch->bytes / 2 && bytes <= max_bytes;
  return abut_array_if(s->call, wanted, &s->result->buffers[ABUT_RESULT_COUNT_CACHE], bytes, 1);
}

/* The count cache borrows memory that is idle between the count and fill passes: the scratch of the
 * grid's build, and the list's own `i`, which is written last. A reserved list has no more than
 * that. On the CPU a reverse pair takes two indices. */
static abut_count_cache prepare_count_cache(const search *s) {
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
static void allocate_entries(search *s) {
  abut_allocate_list(s->call, s->result, s->needs, &s->list);
  if (s->result->options.flags & ABUT_LIST_SORTED && s->list.j &&
      abut_backend_of(s->call)->sort_scratch)
    abut_array(s->call, &s->result->buffers[ABUT_RESULT_SORT_SCRATCH],
               abut_backend_of(s->call)->sort_scratch(s->list.capacity), 1);
}

/* Allocates all that a search needs, and enqueues nothing. Only a growing list allocates later. */
static search prepare(abut_call *call, const abut_grid *grid, const abut_request *request,
                      abut_result *result) {
  abut_buffer *buffers = result->buffers;
  search s = choose_passes(call, grid, request, result);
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

static void ingest_tree_queries(const search *s) {
  const int64_t count = s->queries.to.count;
  const abut_member_args args = {.ingest = s->queries,
                                 .tree = *s->tree,
                                 .system_of = s->system_of,
                                 .starts = s->starts,
                                 .error_flag = s->args.error_flag,
                                 .in_query = ABUT_FLAG_IN_QUERY,
                                 .has_reach = !s->nearest};
  abut_enqueue_ingest(s->call, &s->queries);
  if (s->system_of) ABUT_FOR_EACH(s->call, abut_assign_system, &args, abut_exactly(count + 1));
  ABUT_FOR_EACH(s->call, abut_check_tree_query, &args, abut_exactly(ABUT_MAX(count, 1)));
}

static void ingest_grid_queries(search *s) {
  const abut_query_check_args check = {.queries = s->args.queries,
                                       .bound = s->args.bound,
                                       .box = s->args.grid.box,
                                       .stats = s->queries.stats,
                                       .params = s->args.grid.view.params,
                                       .error_flag = s->args.error_flag,
                                       .facts = &s->list.state->query_facts};
  abut_enqueue_ingest(s->call, &s->queries);
  ABUT_FOR_EACH(s->call, abut_check_query, &check, abut_exactly(ABUT_MAX(check.queries.count, 1)));
  if (abut_backend_of(s->call)->order_queries)
    ABUT_RUN(s->call, order_queries, &s->queries, &s->args);
}

static void ingest_queries(search *s) { s->tree ? ingest_tree_queries(s) : ingest_grid_queries(s); }

/* Returns true if a tree's fill computes the geometry too. The CPU's does so while each row is
 * still in the cache. A device's does so only for the distances of the nearest, which it has at
 * hand. */
static bool fills_geometry(const search *s) {
  const abut_list *list = &s->list;
  if (!s->tree || !abut_has_geometry(s->result)) return false;
  if (!abut_backend_of(s->call)->device)
    return s->nearest || !(s->result->options.flags & ABUT_LIST_SORTED);
  return s->nearest && !list->shift && !list->vector && !list->vector32;
}

/* Completes the arguments of a pass over a tree, and runs it. */
static void search_tree(const search *s, abut_tree_pass pass) {
  pass.tree = *s->tree;
  pass.system_of = s->system_of;
  pass.list = s->list;
  pass.is_of_nearest = s->nearest;
  ABUT_RUN(s->call, search_tree, &pass);
}

/* Returns where the passes store each entry's image, or null if they need not. On a device only the
 * kernels can tell that every image is the nearest, so they get the array in any case. */
static int64_t *stored_images(const search *s) {
  const bool can_tell = abut_ok(s->call) && !abut_backend_of(s->call)->device;
  return can_tell && *s->args.nearest_images ? NULL : s->list.images;
}

static void zero_rows(const search *s, int32_t *values) {
  if (values) ABUT_RUN(s->call, zero, values, 4 * (int64_t)s->list.rows);
}

/* Runs a count pass. A row's length must start at zero if its query may be inactive, and so never
 * writes it, or if several queries add to it. */
static void run_count_pass(const search *s, const abut_search_args *args,
                           const abut_count_output *output) {
  if (s->tree) {
    search_tree(s, (abut_tree_pass){.search = *args, .kind = ABUT_TREE_COUNT, .count = *output});
    return;
  }
  if (abut_may_add_reverse_pairs(args) || args->queries.roles) zero_rows(s, output->row_lengths);
  ABUT_RUN(s->call, count_rows, args, output);
}

/* Doubles a limit on entries, for a pass that finds each pair twice. UINT64_MAX stays no limit. */
static uint64_t doubled(uint64_t limit) { return limit == UINT64_MAX ? limit : 2 * limit; }

/* The `counts` of a half list are the row lengths of the full list, so they take a pass of their
 * own, which finds each pair twice. Those of a padded list take this pass too. */
static void count_both_directions(const search *s) {
  abut_search_args args = s->args;
  if (!s->full) {
    args.list_kind = ABUT_KIND_FULL;
    args.owned_rows = s->list.rows;
  }
  const abut_count_output output = {
      .total = {s->list.j ? &s->list.state->counts_total : s->total.count, doubled(s->total.limit)},
      .row_lengths = s->list.counts};
  run_count_pass(s, &args, &output);
}

/* Returns where the count pass writes. In a full list the row lengths are the caller's `counts`. */
static int32_t *row_lengths(const search *s) {
  return s->full && s->list.counts ? s->list.counts : s->list.lengths;
}

/* Runs the count passes that the list needs, of which there may be none, one or two. */
static void run_count_passes(const search *s) {
  if (!s->list.counts && !s->needs.row_offsets) return;
  abut_begin_stage(s->call, ABUT_STAGE_COUNT);
  if (s->list.counts && (!s->full || s->padded)) count_both_directions(s);
  if (s->padded || (!s->needs.row_offsets && !s->full)) return;
  const abut_count_output output = {
      .total = s->total, .row_lengths = row_lengths(s), .cache = s->cache};
  run_count_pass(s, &s->args, &output);
}

/* Publishes the total and the status. Both are known after the count or append pass, so this
 * precedes any fill pass but that of a padded list. Returns the capacity that a growing list needs,
 * or 0 if it need not grow. */
static int64_t publish_total(const search *s) {
  const bool reserved = s->result->step.reserved, has_entries = s->list.j;
  const bool halved = !has_entries && !s->full;
  /* The rows of a growing list are not written until it has grown, so they cannot overflow.
   * A padded list fails by its width instead. */
  const bool may_overflow = has_entries && (s->appends || (reserved && !s->padded));
  const abut_finalize_args args = {.list = s->list,
                                   .params = s->args.grid.view.params,
                                   .nearest_images = s->args.nearest_images,
                                   .capacity =
                                       may_overflow ? (uint64_t)s->list.capacity : UINT64_MAX,
                                   .limit = halved ? doubled(s->total.limit) : s->total.limit,
                                   .halved = halved,
                                   .reserved = reserved};
  ABUT_RUN(s->call, finalize_search, &args);
  if (reserved || !has_entries || s->padded) return 0;
  abut_download_state(s->call, &s->result->step);
  const abut_summary *summary = &s->result->host_state.summary;
  const int64_t needed = ABUT_MAX(summary->count, summary->needed);
  return abut_ok(s->call) && needed > s->list.capacity ? needed : 0;
}

/* Growing frees the list's old arrays, so the count cache loses any entries that it had there. */
static void grow(search *s, int64_t capacity) {
  assert(s->call->mode == ABUT_CALL_GROWING);
  s->list.capacity = capacity;
  allocate_entries(s);
  /* This makes sure that the next search allocates nothing. */
  if (s->needs.row_offsets && !s->tree) prepare_count_cache(s);
  s->cache.capacity = 0;
  s->cache.spare_entries = NULL;
}

/* Sizes a list's first arrays from a sample, where the back end can, so that a dense scene is not
 * searched twice. */
static void grow_to_estimate(search *s) {
  if (!abut_ok(s->call) || !abut_backend_of(s->call)->estimate_entries) return;
  const uint64_t estimate = (uint64_t)abut_backend_of(s->call)->estimate_entries(s->call, &s->args);
  const int64_t capacity = (int64_t)ABUT_MIN(estimate + estimate / 8, s->total.limit);
  if (abut_ok(s->call) && capacity > s->list.capacity) grow(s, capacity);
}

/* Runs the append pass. If a growing list overflows, it grows and the pass runs again. */
static void append(search *s) {
  abut_begin_stage(s->call, ABUT_STAGE_SEARCH);
  if (s->call->mode == ABUT_CALL_GROWING && !s->result->list.capacity) grow_to_estimate(s);
  for (;;) {
    const abut_append_output output = {.total = s->total,
                                       .i = s->list.i,
                                       .j = s->list.j,
                                       .images = stored_images(s),
                                       .capacity = (uint64_t)s->list.capacity,
                                       .base = s->list.base};
    ABUT_RUN(s->call, append_pairs, &s->args, &output);
    const int64_t needed_capacity = publish_total(s);
    if (!needed_capacity) return;
    grow(s, needed_capacity + needed_capacity / 8);
  }
}

static void scan_rows(const search *s) {
  const abut_scan_args scan = {.sizes = row_lengths(s),
                               .offsets = s->list.offsets,
                               .count = s->list.rows,
                               .first = s->list.base,
                               .scratch = s->scan_scratch};
  abut_begin_stage(s->call, ABUT_STAGE_OFFSETS);
  ABUT_RUN(s->call, scan, &scan);
  const abut_system_offset_args systems = {s->list, s->starts};
  if (s->needs.system_offsets)
    ABUT_FOR_EACH(s->call, abut_write_system_offset, &systems, abut_exactly(s->list.systems + 1));
}

/* After the scan the lengths are free, so the fill counts each row's claims in them. */
static abut_fill_output fill_output_of(const search *s) {
  const abut_list *list = &s->list;
  return (abut_fill_output){.offsets = list->offsets,
                            .j = list->j,
                            .images = stored_images(s),
                            .lengths = list->lengths,
                            .cache = s->cache,
                            .base = list->base,
                            .sorted = s->result->options.flags & ABUT_LIST_SORTED && !s->nearest,
                            .sort_scratch = s->result->buffers[ABUT_RESULT_SORT_SCRATCH].data,
                            .padding = list->padding,
                            .total = s->total,
                            .needed_width = &list->state->needed_width};
}

static void fill_rows(const search *s) {
  const abut_list *list = &s->list;
  const abut_fill_output output = fill_output_of(s);
  abut_search_args args = s->args;
  if (!s->padded)
    args.error_flag = &list->state->status.error; /* The status is already published. */
  abut_begin_stage(s->call, ABUT_STAGE_SEARCH);
  if (s->tree) {
    const abut_tree_pass_kind kind = s->nearest ? ABUT_TREE_NEAREST : ABUT_TREE_FILL;
    search_tree(
        s, (abut_tree_pass){
               .search = args, .kind = kind, .fill = output, .fills_geometry = fills_geometry(s)});
  } else {
    if (abut_may_add_reverse_pairs(&args) || args.list_kind == ABUT_KIND_QUERIES ||
        (s->padded && args.queries.roles))
      zero_rows(s, output.lengths);
    ABUT_RUN(s->call, fill_rows, &args, &output);
  }
  if (list->i && (s->tree || !(abut_has_geometry(s->result) && abut_backend_of(s->call)->device)))
    ABUT_RUN(s->call, expand_row_indices, list);
}

static void compute_geometry(const search *s) {
  const abut_geometry_args args = {.list = s->list,
                                   .from = s->args.queries,
                                   .to = s->args.grid.view.particles,
                                   .rule = s->args.rule,
                                   .box = s->args.grid.box};
  abut_begin_stage(s->call, ABUT_STAGE_GEOMETRY);
  if (s->tree)
    search_tree(s, (abut_tree_pass){
                       .search = s->args, .kind = ABUT_TREE_GEOMETRY, .fill = fill_output_of(s)});
  else
    ABUT_RUN(s->call, compute_geometry, &args,
             abut_up_to(s->list.capacity, &s->list.state->listed));
}

static void tag_entries(const search *s) {
  const abut_tag_args args = {.list = s->list,
                              .from = s->args.queries,
                              .to = s->args.grid.view.particles,
                              .same_set = s->args.list_kind != ABUT_KIND_QUERIES,
                              .in_j = s->result->options.flags & ABUT_LIST_TAGS_IN_J};
  abut_begin_stage(s->call, ABUT_STAGE_GEOMETRY);
  ABUT_RUN(s->call, tag_entries, &args, abut_up_to(s->list.capacity, &s->list.state->listed));
}

static void select_involved(search *s) {
  abut_involved_args *args = &s->involved;
  const abut_scan_args scan = {.sizes = args->sizes,
                               .offsets = args->offsets,
                               .count = args->groups,
                               .scratch = s->scan_scratch};
  args->list = s->list;
  abut_begin_stage(s->call, ABUT_STAGE_GEOMETRY);
  ABUT_FOR_EACH(s->call, abut_count_involved, args, abut_exactly(args->groups));
  ABUT_RUN(s->call, scan, &scan);
  ABUT_FOR_EACH(s->call, abut_write_involved, args, abut_exactly(args->groups));
}

static void enqueue(search *s) {
  s->cache.needs_images = stored_images(s);
  run_count_passes(s);
  if (s->appends) {
    append(s);
  } else {
    if (s->padded) fill_rows(s);
    const int64_t needed_capacity = publish_total(s);
    /* The spare capacity spares the next steps from growing whenever the total rises a little. */
    if (needed_capacity) grow(s, needed_capacity + needed_capacity / 32);
  }
  if (s->needs.row_offsets) {
    scan_rows(s);
    fill_rows(s);
  }
  if (abut_has_geometry(s->result) && !fills_geometry(s)) compute_geometry(s);
  if (abut_wants_tags(&s->result->options)) tag_entries(s);
  if (s->list.involved) select_involved(s);
}

/* A search that was cancelled in any of its passes ends as a failed step, with empty rows. Only the
 * CPU back end can be cancelled, so the result's state is in host memory. */
static void discard_cancelled_search(const search *s) {
  s->call->status = ABUT_OK;
  s->call->cancel = NULL;
  s->list.state->status.pending = abut_error_flag(ABUT_CAUSE_CANCELLED, -1);
  publish_total(s);
  if (s->needs.row_offsets) scan_rows(s);
}

/* Makes the result describe this search. */
static void record_search(const search *s) {
  s->result->step.stream = s->call->stream;
  s->result->list = s->list;
  s->result->rule = s->args.rule;
  s->result->ghosts_once = s->args.ghosts_once;
  s->result->is_updated = false;
  s->result->updated_tracker = NULL;
}

/* Returns true if the search's last work on a device was the download of its total. */
static bool ends_with_download(const search *s) {
  const abut_result *result = s->result;
  return abut_backend_of(s->call)->device && s->appends && !result->step.reserved &&
         !abut_has_geometry(result) && !abut_wants_tags(&result->options) && !s->list.involved;
}

void abut_run_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                     abut_result *result) {
  if (request->queries) abut_check_particle_memory(call, request->queries);
  search s = prepare(call, grid, request, result);
  /* A refusal leaves the previous search alone. A failed allocation may have freed that search's
   * arrays, so it goes on to empty the result and record the failure. The call's sticky status
   * skips the passes on the way. */
  if (!abut_ok(call) && call->status != ABUT_ERROR_MEMORY) return;

  abut_timer_restart(call, ABUT_STAGE_COUNT);
  if (request->queries) {
    abut_begin_staging(call, &result->store, &s.queries.from);
    ingest_queries(&s);
    abut_end_staging(call, &result->store, request->queries);
  }
  enqueue(&s);
  if (call->status == ABUT_ERROR_CANCELLED) discard_cancelled_search(&s);
  record_search(&s);
  if (call->status == ABUT_ERROR_MEMORY) abut_result_fail_for_memory(call, result);
  result->grid = request->queries ? NULL : grid;
  result->generation = grid->generation;
  if (ends_with_download(&s))
    abut_report_step(call, &result->step);
  else
    abut_finish_step(call, &result->step);
}

void abut_reserve_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                         int64_t capacity, abut_result *result) {
  result->step.reserved = true;
  result->step.reserved_particles = request->rows;
  result->list.capacity = capacity;
  search s = prepare(call, grid, request, result);
  if (request->queries) ABUT_DRY_RUN(call, ingest_queries(&s));
  ABUT_DRY_RUN(call, enqueue(&s));
  ABUT_DRY_RUN(call, abut_clear_step(call, &result->step));
  zero_rows(&s, s.list.counts);
  zero_rows(&s, s.list.lengths);
  if (s.needs.row_offsets) scan_rows(&s);
  record_search(&s);
}
