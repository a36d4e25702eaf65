/* The CPU back end's table of functions, and the few entries that are too short for a file of their
 * own. */
#include "cpu/backend.h"

#include "core/backend.h"
#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/list/geometry_kernels.h"
#include "core/list/list.h"
#include "core/list/tag_kernels.h"
#include "core/runtime/call.h"
#include "core/runtime/device_count.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <abut/abut.h>
#include <stdint.h>

/* The CPU has only one sort, which it reports as 0. */
static int32_t choose_sort(int32_t wanted, const abut_build_args *args) {
  (void)wanted;
  (void)args;
  return 0;
}

static void build(abut_call *call, const abut_build_args *args,
                  const abut_cell_list_arrays *arrays) {
  abut_cpu_grid_params(call, args, arrays->scratch);
  abut_cpu_counting_sort(call, args, arrays);
}

static void expand_row_indices(abut_call *call, const abut_list *list) {
  abut_parallel_for(call, abut_cpu_loops(call)->expand_row_indices, list, list->rows,
                    ABUT_ROW_CHUNK);
}

static void compute_geometry(abut_call *call, const abut_geometry_args *args,
                             abut_device_count entries) {
  enum { CHUNK_SIZE = 4096 };
  abut_parallel_for(call, abut_cpu_loops(call)->compute_geometry, args, abut_actual_count(entries),
                    CHUNK_SIZE);
}

static void tag_entries(abut_call *call, const abut_tag_args *args, abut_device_count entries) {
  if (args->list.offsets && args->same_set && args->from.exclusion_tags)
    abut_parallel_for(call, abut_cpu_loops(call)->tag_rows, args, args->list.rows, ABUT_ROW_CHUNK);
  else
    abut_cpu_for_each.abut_tag_entry(call, args, entries);
}

const abut_backend *abut_cpu_backend(void) {
  /* These thresholds were tuned by measurement. */
  static const abut_tuning tuning = {.split_from = {3, 8}, .merge_up_to = 16};
  static const abut_backend backend = {.kind = ABUT_BACKEND_CPU,
                                       .tuning = &tuning,
                                       .for_each = &abut_cpu_for_each,
                                       .choose_sort = choose_sort,
                                       .build_scratch = abut_cpu_build_scratch,
                                       .search_scratch = abut_cpu_search_scratch,
                                       .scan_scratch = abut_cpu_scan_scratch,
                                       .zero = abut_cpu_zero,
                                       .copy = abut_cpu_copy,
                                       .copy_arrays = abut_cpu_copy_arrays,
                                       .scan = abut_cpu_scan,
                                       .ingest = abut_cpu_ingest,
                                       .build = build,
                                       .sort_keys = abut_cpu_sort_keys,
                                       .search_tree = abut_cpu_search_tree,
                                       .search_walls = abut_cpu_search_walls,
                                       .order_queries = abut_cpu_order_queries,
                                       .estimate_entries = abut_cpu_estimate_entries,
                                       .append_pairs = abut_cpu_append_pairs,
                                       .count_rows = abut_cpu_count_rows,
                                       .fill_rows = abut_cpu_fill_rows,
                                       .finalize_search = abut_cpu_finalize_search,
                                       .expand_row_indices = expand_row_indices,
                                       .compute_geometry = compute_geometry,
                                       .tag_entries = tag_entries,
                                       .check_update = abut_cpu_check_update,
                                       .match_sequentially = abut_cpu_match_sequentially};
  return &backend;
}
