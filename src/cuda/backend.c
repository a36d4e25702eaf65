/* The CUDA back end's table of functions, and its choice between the two sorts that build a
 * grid. */
#include "cuda/backend.h"

#include "core/backend.h"
#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/runtime/call.h"
#include "cuda/functions.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

static int32_t choose_sort(int32_t wanted, const abut_build_args *args) {
  return wanted != ABUT_SORT_RADIX && abut_cuda_fits_counting_sort(args) ? ABUT_SORT_COUNTING
                                                                         : ABUT_SORT_RADIX;
}

/* A search borrows the build's scratch for its count cache, so the counting sort asks for enough
 * for both. The radix sort is for large inputs, where memory is scarce, so it asks only for what it
 * needs itself. */
static int64_t build_scratch(abut_call *call, const abut_build_args *args, int32_t sort) {
  if (sort == ABUT_SORT_RADIX) return abut_cuda_radix_scratch(call, args);
  const int64_t for_sort = abut_cuda_counting_scratch(args);
  const int64_t for_count_cache = abut_cuda_count_cache_bytes(&args->ingest.to);
  return ABUT_MAX(for_sort, for_count_cache);
}

static void build(abut_call *call, const abut_build_args *args,
                  const abut_cell_list_arrays *arrays) {
  if (arrays->sort == ABUT_SORT_RADIX)
    abut_cuda_radix_sort(call, args, arrays);
  else
    abut_cuda_counting_sort(call, args, arrays);
}

const abut_backend *abut_cuda_backend(void) {
  /* These thresholds were tuned by measurement. */
  static const abut_tuning tuning = {.split_from = {1, 5}, .merge_up_to = 8};
  static const abut_backend backend = {.kind = ABUT_BACKEND_CUDA,
                                       .device = &abut_cuda_device,
                                       .tuning = &tuning,
                                       .for_each = &abut_cuda_for_each,
                                       .choose_sort = choose_sort,
                                       .build_scratch = build_scratch,
                                       .search_scratch = abut_cuda_search_scratch,
                                       .sort_scratch = abut_cuda_sort_scratch,
                                       .scan_scratch = abut_cuda_scan_scratch,
                                       .zero = abut_cuda_zero,
                                       .copy = abut_cuda_copy,
                                       .copy_arrays = abut_cuda_copy_arrays,
                                       .scan = abut_cuda_scan,
                                       .ingest = abut_cuda_ingest,
                                       .build = build,
                                       .sort_filters = abut_cuda_sort_filters,
                                       .order_queries = abut_cuda_order_queries,
                                       .append_pairs = abut_cuda_append_pairs,
                                       .count_rows = abut_cuda_count_rows,
                                       .fill_rows = abut_cuda_fill_rows,
                                       .finalize_search = abut_cuda_finalize_search,
                                       .expand_row_indices = abut_cuda_expand_row_indices,
                                       .check_update = abut_cuda_check_update,
                                       .compute_geometry = abut_cuda_compute_geometry,
                                       .tag_entries = abut_cuda_tag_entries,
                                       .key_sort_scratch = abut_cuda_key_sort_scratch,
                                       .sort_keys = abut_cuda_sort_keys,
                                       .search_tree = abut_cuda_search_tree,
                                       .search_walls = abut_cuda_search_walls};
  return &backend;
}
