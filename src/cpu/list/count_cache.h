/* The CPU's use of the count cache. Where the cache has room for the whole list, the count pass
 * saves each row's entries in the order of its queries, and the fill only has to move them.
 *
 * The entries are kept in blocks. Each chunk of queries has a chain of them, and block c is the
 * first of chunk c. Reverse pairs belong to other rows than their query's, so each is kept apart as
 * two indices. The blocks fill the cache from its start, and the reverse pairs from its end. */
#ifndef ABUT_CPU_LIST_COUNT_CACHE_H
#define ABUT_CPU_LIST_COUNT_CACHE_H

#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/search/search_args.h"
#include "cpu/runtime/cache.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Every block but the last of its chain holds at least this many entries, which bounds the number
 * of blocks. The size was tuned by measurement. */
enum { CACHE_BLOCK = 3008 };

typedef struct cache_block {
  uint64_t first; /* the index of its first entry in the cache */
  uint64_t next;  /* the next block of the chain, or 0 */
  uint32_t count;
} cache_block;

/* The index lies at the start of the cache's memory. */
typedef struct cache_index {
  uint64_t used; /* the number of indices, which exceeds the capacity after an overflow */
  uint64_t used_by_blocks, used_by_reverse_pairs;
  uint64_t block_count;
  cache_block blocks[];
} cache_index;

typedef struct count_cache {
  cache_index *index; /* null if the cache is not used */
  int32_t *entries;
  uint64_t capacity;
} count_cache;

/* Lays the cache out for a search of `chunks` chunks, or returns a null index if it is not to be
 * used. The count and the fill get the same answer. */
ABUT_INLINE count_cache lay_out_count_cache(const abut_count_cache *cache,
                                            const abut_search_args *search, int64_t chunks) {
  const count_cache unused = {0};
  if (!cache->memory || cache->needs_images) return unused;
  /* A fill skips empty rows, and so is quick anyway where few rows have entries. */
  if (cache->capacity <= (uint64_t)abut_query_count(search) / 8) return unused;
  cache_index *index = cache->memory;
  const uint64_t blocks = (uint64_t)chunks + cache->capacity / CACHE_BLOCK;
  const uint64_t bytes = sizeof *index + blocks * sizeof *index->blocks +
                         (cache->spare_entries ? 0 : 4 * cache->capacity);
  if (bytes > (uint64_t)cache->bytes) return unused;
  int32_t *entries =
      cache->spare_entries ? cache->spare_entries : (int32_t *)(index->blocks + blocks);
  return (count_cache){index, entries, cache->capacity};
}

ABUT_INLINE bool take_cache_room(const count_cache *cache, uint32_t indices) {
  return abut_atomic_add(&cache->index->used, indices) + indices <= cache->capacity;
}

/* Saves `count` indices, which are the row and then the query of each reverse pair. */
ABUT_INLINE void write_reverse_pairs(const count_cache *cache, const int32_t *indices,
                                     uint32_t count) {
  if (!take_cache_room(cache, count)) return;
  const uint64_t used = abut_atomic_add(&cache->index->used_by_reverse_pairs, count) + count;
  memcpy(cache->entries + (cache->capacity - used), indices, count * sizeof *indices);
}

ABUT_INLINE void write_entries(const count_cache *cache, uint64_t first, const int32_t *entries,
                               uint32_t count) {
  int32_t *to = cache->entries + first;
  const uint32_t before_line = (uint32_t)(-(uintptr_t)to % ABUT_CACHE_LINE / sizeof *to);
  uint32_t k = first < STREAMED_FROM ? count : ABUT_MIN(count, before_line);
  memcpy(to, entries, k * sizeof *to);
  for (; k + LANES <= count; k += LANES) stream(to + k, load_ints(entries + k));
  memcpy(to + k, entries + k, (count - k) * sizeof *to);
}

/* Saves entries in `block`, and returns the block for the chunk's next entries. If these are the
 * chunk's `last`, the result must not be used. Once the cache has overflowed nothing is saved, and
 * no more blocks are taken. */
ABUT_INLINE cache_block *write_cache_block(const count_cache *cache, cache_block *block,
                                           const int32_t *entries, uint32_t count, bool last) {
  cache_index *index = cache->index;
  assert(last || count >= CACHE_BLOCK);
  if (!take_cache_room(cache, count)) return block;
  const uint64_t first = abut_atomic_add(&index->used_by_blocks, count);
  write_entries(cache, first, entries, count);
  *block = (cache_block){first, last ? 0 : abut_atomic_add(&index->block_count, 1), count};
  return index->blocks + block->next;
}

#endif
