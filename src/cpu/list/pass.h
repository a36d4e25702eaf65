/* One pass of a CPU search, as its threads share it: what to search for, and where the hits go.
 * core/list/pass_output.h describes the passes. */
#ifndef ABUT_CPU_LIST_PASS_H
#define ABUT_CPU_LIST_PASS_H

#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/search/search_args.h"
#include "cpu/build/query_order.h"
#include "cpu/list/count_cache.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel_for.h"
#include <abut/detail/compiler.h>
#include <stddef.h>
#include <stdint.h>

/* COUNT_AND_CACHE is a count that also saves its hits in the count cache. */
typedef enum pass_kind { APPEND, COUNT, COUNT_AND_CACHE, FILL, PASS_KINDS } pass_kind;

typedef struct abut_cpu_pass {
  abut_search_args search;
  pass_kind kind;
  union {
    abut_append_output append;
    abut_count_output count; /* for both kinds of count */
    abut_fill_output fill;
  };
  count_cache cache;
  int32_t skipped_chunks; /* A count of a sample leaves out this many after each that it takes. */
} abut_cpu_pass;

/* A searching thread's arrays are too large for a small stack, so each thread has a workspace of
 * this size in the search's scratch. */
enum { ABUT_WORKSPACE_BYTES = 1136 * 1024 };

/* Claims a workspace in the search's scratch, counting from its first page boundary. Returns null
 * if the result was reserved for fewer threads, which then do all the work. */
ABUT_INLINE void *take_workspace(const abut_search_args *args, abut_chunk_queue *queue) {
  const uint64_t begin = -(uintptr_t)args->scratch % ABUT_PAGE +
                         abut_atomic_add(&queue->workspaces_taken, 1) * ABUT_WORKSPACE_BYTES;
  if (begin + ABUT_WORKSPACE_BYTES > (uint64_t)args->scratch_bytes) return NULL;
  return (char *)args->scratch + begin;
}

/* Returns the queries in the order in which a pass takes them, or null for that of their rows. */
ABUT_INLINE const int32_t *order_of_queries(const abut_search_args *args) {
  if (args->list_kind != ABUT_KIND_QUERIES) return args->grid.view.order;
  return args->query_order ? args->query_order->view.order : NULL;
}

/* Returns how many queries there are in that order, which is 0 if the step has failed. */
ABUT_INLINE int32_t ordered_query_count(const abut_search_args *args) {
  const int32_t count = abut_query_count(args);
  return count && args->query_order ? args->query_order->params.count : count;
}

/* Prefetches the first cache line that each query of a chunk will write. Queries go in cell order
 * and rows lie in the caller's order, so each row misses the cache and the TLB. A lone prefetch
 * stalls the core while its page is looked up, but in a burst those waits overlap. The function is
 * always inlined, because gcc drops calls to one that only prefetches. */
ABUT_INLINE void prefetch_rows(const abut_cpu_pass *pass, abut_chunk chunk) {
  const int32_t *order = order_of_queries(&pass->search);
  if (pass->kind == APPEND || !order) return;
  if (pass->kind != FILL) {
    const int32_t *lengths = pass->count.row_lengths;
    for (int64_t k = chunk.begin; lengths && k < chunk.end; ++k)
      __builtin_prefetch(lengths + order[k], 1, PREFETCH_TO_L2);
    return;
  }
  const abut_fill_output *rows = &pass->fill;
  if (!rows->offsets) return;
  for (int64_t k = chunk.begin; k < chunk.end; ++k)
    __builtin_prefetch(rows->offsets + order[k], 0, PREFETCH_TO_L2);
  for (int64_t k = chunk.begin; k < chunk.end; ++k)
    __builtin_prefetch(rows->j + (rows->offsets[order[k]] - rows->base), 1, PREFETCH_TO_L2);
}

/* Prefetches the cache lines of entries that are about to be written. */
ABUT_INLINE void prefetch_entries(const int32_t *first, size_t count) {
  for (size_t k = 0; k < count; k += ABUT_INTS_IN_LINE) __builtin_prefetch(first + k, 1);
  __builtin_prefetch(first + count, 1);
}

#endif
