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
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/scan.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include "core/search/plan.h"
#include "core/tree/system_kernels.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static void ingest_tree_queries(const abut_search_plan *s) {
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

static void ingest_grid_queries(abut_search_plan *s) {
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

static void ingest_queries(abut_search_plan *s) {
  s->tree ? ingest_tree_queries(s) : ingest_grid_queries(s);
}

/* Returns true if a tree's fill computes the geometry too. The CPU's does so while each row is
 * still in the cache. A device's does so only for the distances of the nearest, which it has at
 * hand. */
static bool fills_geometry(const abut_search_plan *s) {
  const abut_list *list = &s->list;
  if (!s->tree || !abut_has_geometry(s->result)) return false;
  if (!abut_backend_of(s->call)->device)
    return s->nearest || !(s->result->options.flags & ABUT_LIST_SORTED);
  return s->nearest && !list->shift && !list->vector && !list->vector32;
}

/* Completes the arguments of a pass over a tree, and runs it. */
static void search_tree(const abut_search_plan *s, abut_tree_pass pass) {
  pass.tree = *s->tree;
  pass.system_of = s->system_of;
  pass.list = s->list;
  pass.is_of_nearest = s->nearest;
  ABUT_RUN(s->call, search_tree, &pass);
}

/* Returns where the passes store each entry's image, or null if they need not. On a device only the
 * kernels can tell that every image is the nearest, so they get the array in any case. */
static int64_t *stored_images(const abut_search_plan *s) {
  const bool can_tell = abut_ok(s->call) && !abut_backend_of(s->call)->device;
  return can_tell && *s->args.nearest_images ? NULL : s->list.images;
}

static void zero_rows(const abut_search_plan *s, int32_t *values) {
  if (values) ABUT_RUN(s->call, zero, values, 4 * (int64_t)s->list.rows);
}

/* Runs a count pass. A row's length must start at zero if its query may be inactive, and so never
 * writes it, or if several queries add to it. */
static void run_count_pass(const abut_search_plan *s, const abut_search_args *args,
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
static void count_both_directions(const abut_search_plan *s) {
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
static int32_t *row_lengths(const abut_search_plan *s) {
  return s->full && s->list.counts ? s->list.counts : s->list.lengths;
}

/* Runs the count passes that the list needs, of which there may be none, one or two. */
static void run_count_passes(const abut_search_plan *s) {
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
static int64_t publish_total(const abut_search_plan *s) {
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

/* Sizes a list's first arrays from a sample, where the back end can, so that a dense scene is not
 * searched twice. */
static void grow_to_estimate(abut_search_plan *s) {
  if (!abut_ok(s->call) || !abut_backend_of(s->call)->estimate_entries) return;
  const uint64_t estimate = (uint64_t)abut_backend_of(s->call)->estimate_entries(s->call, &s->args);
  const int64_t capacity = (int64_t)ABUT_MIN(estimate + estimate / 8, s->total.limit);
  if (abut_ok(s->call) && capacity > s->list.capacity) abut_grow_list(s, capacity);
}

/* Runs the append pass. If a growing list overflows, it grows and the pass runs again. */
static void append(abut_search_plan *s) {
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
    abut_grow_list(s, needed_capacity + needed_capacity / 8);
  }
}

static void scan_rows(const abut_search_plan *s) {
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
static abut_fill_output fill_output_of(const abut_search_plan *s) {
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

static void fill_rows(const abut_search_plan *s) {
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

static void compute_geometry(const abut_search_plan *s) {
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

static void tag_entries(const abut_search_plan *s) {
  const abut_tag_args args = {.list = s->list,
                              .from = s->args.queries,
                              .to = s->args.grid.view.particles,
                              .same_set = s->args.list_kind != ABUT_KIND_QUERIES,
                              .in_j = s->result->options.flags & ABUT_LIST_TAGS_IN_J};
  abut_begin_stage(s->call, ABUT_STAGE_GEOMETRY);
  ABUT_RUN(s->call, tag_entries, &args, abut_up_to(s->list.capacity, &s->list.state->listed));
}

static void select_involved(abut_search_plan *s) {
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

static void enqueue(abut_search_plan *s) {
  s->cache.needs_images = stored_images(s);
  run_count_passes(s);
  if (s->appends) {
    append(s);
  } else {
    if (s->padded) fill_rows(s);
    const int64_t needed_capacity = publish_total(s);
    /* The spare capacity spares the next steps from growing whenever the total rises a little. */
    if (needed_capacity) abut_grow_list(s, needed_capacity + needed_capacity / 32);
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
static void discard_cancelled_search(const abut_search_plan *s) {
  s->call->status = ABUT_OK;
  s->call->cancel = NULL;
  s->list.state->status.pending = abut_error_flag(ABUT_CAUSE_CANCELLED, -1);
  publish_total(s);
  if (s->needs.row_offsets) scan_rows(s);
}

/* Makes the result describe this search. */
static void record_search(const abut_search_plan *s) {
  s->result->step.stream = s->call->stream;
  s->result->list = s->list;
  s->result->rule = s->args.rule;
  s->result->ghosts_once = s->args.ghosts_once;
  s->result->is_updated = false;
  s->result->updated_tracker = NULL;
}

/* Returns true if the search's last work on a device was the download of its total. */
static bool ends_with_download(const abut_search_plan *s) {
  const abut_result *result = s->result;
  return abut_backend_of(s->call)->device && s->appends && !result->step.reserved &&
         !abut_has_geometry(result) && !abut_wants_tags(&result->options) && !s->list.involved;
}

void abut_run_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                     abut_result *result) {
  if (request->queries) abut_check_particle_memory(call, request->queries);
  abut_search_plan s = abut_plan_search(call, grid, request, result);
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
  abut_search_plan s = abut_plan_search(call, grid, request, result);
  if (request->queries) ABUT_DRY_RUN(call, ingest_queries(&s));
  ABUT_DRY_RUN(call, enqueue(&s));
  ABUT_DRY_RUN(call, abut_clear_step(call, &result->step));
  zero_rows(&s, s.list.counts);
  zero_rows(&s, s.list.lengths);
  if (s.needs.row_offsets) scan_rows(&s);
  record_search(&s);
}
