/* The fill pass for when the count cache holds the whole list. It does not search again: it copies
 * each query's entries from the cache to its row, and sorts them on the way if that is wanted.
 * Any reverse pairs have already claimed the ends of their rows. */
#ifndef ABUT_CPU_LIST_CACHED_FILL_H
#define ABUT_CPU_LIST_CACHED_FILL_H

#include "core/list/pass_output.h"
#include "core/search/search_args.h"
#include "cpu/list/bitonic_merge.h"
#include "cpu/list/bitonic_sort.h"
#include "cpu/list/count_cache.h"
#include "cpu/list/heap_sort.h"
#include "cpu/list/pass.h"
#include "cpu/list/row_sort.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <stddef.h>
#include <stdint.h>

/* These prefetch distances, in entries and in rows, were tuned by measurement. */
enum { CACHE_AHEAD = 512, ROWS_AHEAD = 12 };

ABUT_INLINE void copy_entries(int32_t *to, const int32_t *from, uint32_t count, int32_t base) {
  uint32_t k = 0;
  do {
    __builtin_prefetch(from + k + CACHE_AHEAD);
    store_first(to + k, load_first(from + k, count - k, 0) + base, count - k);
  } while ((k += LANES) < count);
}

/* Copies a row that continues beyond `block`. Returns the unread part of the block in which it
 * ends. */
static cache_block copy_split_row(const count_cache *cache, cache_block block, int32_t *to,
                                  uint32_t length, int32_t base) {
  for (; length > block.count; block = cache->index->blocks[block.next]) {
    copy_entries(to, cache->entries + block.first, block.count, base);
    to += block.count;
    length -= block.count;
  }
  copy_entries(to, cache->entries + block.first, length, base);
  return (cache_block){block.first + length, block.next, block.count - length};
}

/* Does the same as copy_entries, but leaves the entries sorted. */
ABUT_INLINE void sort_entries(int32_t *to, const int32_t *from, uint32_t count, int32_t base,
                              abut_chunk_queue *queue) {
  for (int line = 0; line < 4; ++line)
    __builtin_prefetch(from + CACHE_AHEAD + line * ABUT_INTS_IN_LINE);
  if (network_sort(to, from, count, base) || merge_sort(to, from, count, base)) return;
  copy_entries(to, from, count, base);
  abut_cpu_heap_sort(to, NULL, count, queue);
}

/* Returns the address of the two offsets that bound a query's row. `order` may be null. */
ABUT_INLINE const int64_t *offsets_of(const abut_fill_output *rows, const int32_t *order,
                                      int64_t query) {
  return rows->offsets + (order ? order[query] : query);
}

/* Fills the rows of one chunk of queries. The count pass had the same chunks, so this chunk's chain
 * of blocks holds exactly these rows, in order. `block` is the unread part of the current one. */
static void fill_chunk(const abut_cpu_pass *pass, abut_chunk chunk, abut_chunk_queue *queue) {
  const abut_fill_output rows = pass->fill;
  const count_cache cache = pass->cache;
  const int32_t *order = order_of_queries(&pass->search);
  const bool has_claims = cache.index->used_by_reverse_pairs;
  cache_block block = cache.index->blocks[chunk.begin / queue->chunk_size];
  for (int64_t query = chunk.begin; query < chunk.end; ++query) {
    const int64_t *row = offsets_of(&rows, order, query);
    const int64_t *ahead = offsets_of(&rows, order, ABUT_MIN(query + ROWS_AHEAD, chunk.end - 1));
    prefetch_entries(rows.j + (ahead[0] - rows.base), (size_t)(ahead[1] - ahead[0]));
    int32_t *to = rows.j + (row[0] - rows.base);
    const uint32_t length =
        (uint32_t)(row[1] - row[0] - (has_claims ? rows.lengths[row - rows.offsets] : 0));
    if (!block.count && block.next) block = cache.index->blocks[block.next];
    if (RARELY(length > block.count)) {
      if (abut_is_cancelled(queue)) return;
      block = copy_split_row(&pass->cache, block, to, length, rows.base);
      if (rows.sorted) sort_any_row(to, NULL, length, queue);
      continue;
    }
    if (rows.sorted)
      sort_entries(to, cache.entries + block.first, length, rows.base, queue);
    else
      copy_entries(to, cache.entries + block.first, length, rows.base);
    block.first += length;
    block.count -= length;
  }
}

static void fill_from_cache(const void *pass, abut_chunk_queue *queue) {
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    prefetch_rows(pass, chunk);
    fill_chunk(pass, chunk, queue);
  }
}

#endif
