/* A thread's buffer for the hits that it finds. The search writes only through these functions, and
 * so need not know which kind of pass it is in.
 *
 * A scan writes indices at the buffer's tail, where a vector store may safely overrun, and
 * push_hits then accepts them. The buffer stays in cache and is flushed in bulk, so that no scan
 * waits behind a store that has missed the cache. An append flushes pairs to the end of the list, a
 * fill flushes row segments to their rows, and a count flushes to the count cache if it has one.
 *
 * A thread calls open_buffer and close_buffer around all its work, begin_chunk and end_chunk around
 * each chunk, and begin_row and end_row around each query. */
#ifndef ABUT_CPU_LIST_PAIR_BUFFER_H
#define ABUT_CPU_LIST_PAIR_BUFFER_H

#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/list/count_cache.h"
#include "cpu/list/pass.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The buffer is flushed as soon as it passes its threshold, so MAX_PUSH entries always fit at the
 * tail, and 64 more cover the overrun of vector stores. An append has the larger threshold, because
 * each of its flushes adds to a counter that all threads share. The thresholds were tuned by
 * measurement. */
enum {
  FLUSH_PAIRS_AT = CACHE_BLOCK,
  FLUSH_SEGMENTS_AT = 960,
  MAX_PUSH = 8192,
  BUFFER_SIZE = FLUSH_PAIRS_AT + MAX_PUSH + 64
};

/* A row segment is some consecutive entries of one row, which start at `slot` in the list. */
typedef struct row_segment {
  int64_t slot;
  uint32_t count;
} row_segment;

typedef struct pair_buffer {
  PAGE_ALIGNED int32_t j[BUFFER_SIZE];
  union {
    int32_t i[BUFFER_SIZE];                          /* in an append: the query of each hit */
    row_segment row_segments[FLUSH_SEGMENTS_AT + 1]; /* in a fill; none is empty */
    int32_t reverse_pairs[CACHE_BLOCK]; /* in COUNT_AND_CACHE, as the cache holds them */
  };
  int64_t images[BUFFER_SIZE];
  abut_cpu_pass pass; /* the thread's own copy */
  abut_chunk_queue *queue;
  abut_entry_total total; /* Only a padded fill has a total and a limit. */
  bool writes_images;
  bool stopped;      /* The total is over the limit. */
  uint32_t buffered; /* the number of entries accepted and not yet flushed */

  uint64_t counted;        /* entries that are not yet in the total */
  uint64_t distance_tests; /* in a count: tests that are not yet in the output */
  cache_block *block;      /* in COUNT_AND_CACHE: the next block to write */
  uint32_t reverse_count;  /* in COUNT_AND_CACHE: the indices in `reverse_pairs` */
  uint32_t segment_count;  /* in a fill */
  int64_t slot;            /* in a fill: the slot of the current row's next entry */
  bool shares_rows;        /* in a padded fill: Other queries may add to a row. */
} pair_buffer;

ABUT_INLINE bool is_count(pass_kind kind) { return kind == COUNT || kind == COUNT_AND_CACHE; }

/* Returns false if the pass needs only the number of hits, and not their indices. */
ABUT_INLINE bool keeps_hits(pass_kind kind) { return kind != COUNT; }

/* Returns false if the pass does nothing for a query without hits, which may then be left out. */
ABUT_INLINE bool has_rows(pass_kind kind) { return kind != APPEND; }

/* Prepares a buffer for a pass. Its arrays are large, and are left uninitialised. */
static void open_buffer(pair_buffer *buffer, const abut_cpu_pass *pass, abut_chunk_queue *queue) {
  const pass_kind kind = pass->kind;
  buffer->pass = *pass;
  buffer->queue = queue;
  buffer->total = kind == APPEND       ? pass->append.total
                  : is_count(kind)     ? pass->count.total
                  : pass->fill.offsets ? (abut_entry_total){NULL, UINT64_MAX}
                                       : pass->fill.total;
  buffer->shares_rows = abut_adds_reverse_pairs(&pass->search);
  buffer->writes_images =
      kind == APPEND ? pass->append.images != NULL : kind == FILL && pass->fill.images;
  buffer->buffered = buffer->segment_count = buffer->reverse_count = 0;
  buffer->counted = buffer->distance_tests = 0;
  buffer->stopped = false;
}

static void begin_chunk(pair_buffer *buffer, abut_chunk chunk) {
  prefetch_rows(&buffer->pass, chunk);
  if (buffer->pass.kind == COUNT_AND_CACHE)
    buffer->block = buffer->pass.cache.index->blocks + chunk.begin / buffer->queue->chunk_size;
}

ABUT_INLINE int32_t *buffer_tail(pair_buffer *buffer) { return buffer->j + buffer->buffered; }

/* Adds to the total that all threads share, and returns its earlier value. In an append, that is
 * the first of the slots that this thread may now write. */
static uint64_t add_to_total(pair_buffer *buffer, uint64_t count) {
  const uint64_t before = abut_atomic_add(buffer->total.count, count);
  buffer->stopped = before + count > buffer->total.limit;
  return before;
}

ABUT_INLINE bool starts_line(const int32_t *at) { return (uintptr_t)at % ABUT_CACHE_LINE == 0; }

/* Writes the first `count` buffered pairs to the list from slot `first`, each in its canonical
 * direction. */
ABUT_INLINE void write_pairs(const pair_buffer *buffer, uint64_t first, uint32_t count) {
  const abut_append_output *output = &buffer->pass.append;
  int32_t *i = output->i + first, *j = output->j + first;
  const vint base = broadcast_int(output->base);
  const bool streams =
      first >= STREAMED_FROM && starts_line(i) && starts_line(j) && count % LANES == 0;
  for (uint32_t k = 0; k < count; k += LANES) {
    const vint queries = load_ints(buffer->i + k) + base, hits = load_ints(buffer->j + k) + base;
    if (streams) {
      stream(i + k, vmini(queries, hits));
      stream(j + k, vmaxi(queries, hits));
    } else {
      store_first(i + k, vmini(queries, hits), count - k);
      store_first(j + k, vmaxi(queries, hits), count - k);
    }
  }
  for (uint32_t k = 0; output->images && k < count; ++k)
    output->images[first + k] = abut_is_canonical(buffer->i[k], buffer->j[k], buffer->images[k])
                                    ? buffer->images[k]
                                    : -buffer->images[k];
}

/* Flushes the first `count` pairs, and moves the rest to the front. Pairs beyond the list's
 * capacity are only counted. */
static void flush_pairs(pair_buffer *buffer, uint32_t count) {
  const uint64_t first = add_to_total(buffer, count), capacity = buffer->pass.append.capacity;
  if (first < capacity) write_pairs(buffer, first, (uint32_t)ABUT_MIN(capacity - first, count));
  buffer->buffered -= count;
  memmove(buffer->i, buffer->i + count, buffer->buffered * sizeof *buffer->i);
  memmove(buffer->j, buffer->j + count, buffer->buffered * sizeof *buffer->j);
  if (buffer->writes_images)
    memmove(buffer->images, buffer->images + count, buffer->buffered * sizeof *buffer->images);
}

/* Copies a segment, from entry `from` of the buffer, to a row of a column-major list. */
static void scatter_segment(const pair_buffer *buffer, row_segment segment, size_t from) {
  const abut_fill_output *output = &buffer->pass.fill;
  for (uint32_t k = 0; k < segment.count; ++k, segment.slot += output->padding.entry_stride) {
    output->j[segment.slot] = buffer->j[from + k] + output->base;
    if (output->images) output->images[segment.slot] = buffer->images[from + k];
  }
}

/* Copies each buffered segment to its row. */
static void flush_segments(pair_buffer *buffer) {
  const bool is_strided = buffer->pass.fill.padding.entry_stride > 1;
  int32_t *const j = buffer->pass.fill.j;
  int64_t *const images = buffer->pass.fill.images;
  const vint base = broadcast_int(buffer->pass.fill.base);
  size_t from = 0;
  for (const row_segment *at = buffer->row_segments, *end = at + buffer->segment_count; at < end;
       ++at) {
    const row_segment segment = *at;
    if (is_strided) {
      scatter_segment(buffer, segment, from);
    } else {
      uint32_t k = 0;
      do
        store_first(j + segment.slot + k, load_ints(buffer->j + from + k) + base,
                    segment.count - k);
      while ((k += LANES) < segment.count);
      if (images)
        memcpy(images + segment.slot, buffer->images + from, segment.count * sizeof *images);
    }
    from += segment.count;
  }
  buffer->buffered = buffer->segment_count = 0;
}

static void flush_to_cache(pair_buffer *buffer, bool last) {
  buffer->block =
      write_cache_block(&buffer->pass.cache, buffer->block, buffer->j, buffer->buffered, last);
  buffer->buffered = 0;
}

static void flush_reverse_pairs(pair_buffer *buffer) {
  write_reverse_pairs(&buffer->pass.cache, buffer->reverse_pairs, buffer->reverse_count);
  buffer->reverse_count = 0;
}

static void end_chunk(pair_buffer *buffer) {
  if (buffer->pass.kind == COUNT_AND_CACHE) flush_to_cache(buffer, true);
  if (buffer->pass.kind != APPEND && buffer->total.count) add_to_total(buffer, buffer->counted);
  buffer->counted = 0;
}

static void close_buffer(pair_buffer *buffer) {
  const abut_cpu_pass *pass = &buffer->pass;
  if (pass->kind == APPEND) flush_pairs(buffer, buffer->buffered);
  if (pass->kind == FILL) flush_segments(buffer);
  if (buffer->reverse_count) flush_reverse_pairs(buffer);
  if (is_count(pass->kind) && pass->count.distance_tests)
    abut_atomic_add(pass->count.distance_tests, buffer->distance_tests);
  end_streams();
}

ABUT_INLINE void count_distance_tests(pair_buffer *buffer, pass_kind kind, uint64_t tests) {
  if (kind == COUNT) buffer->distance_tests += tests;
}

/* Sets the packed image of `count` entries, from entry `first` of the tail. */
ABUT_INLINE void set_images(pair_buffer *buffer, uint32_t first, uint32_t count, int64_t image) {
  for (uint32_t k = 0; k < count; ++k) buffer->images[buffer->buffered + first + k] = image;
}

/* Returns the slots for `count` more entries of row i, in a fill. */
ABUT_INLINE abut_slots take_slots(pair_buffer *buffer, int32_t i, uint32_t count) {
  const abut_fill_output *output = &buffer->pass.fill;
  if (output->offsets) {
    buffer->slot += count;
    return (abut_slots){buffer->slot - count, count};
  }
  buffer->counted += count;
  if (buffer->shares_rows) return abut_claim_slots(output, i, count);
  const uint32_t length = (uint32_t)output->lengths[i];
  output->lengths[i] = (int32_t)(length + count);
  return abut_extend_padded_row(output, i, length, count);
}

/* Accepts the first `count` entries of the tail as hits of query i, and flushes a full buffer. An
 * append flushes whole cache lines, so that the list's end stays aligned for streaming stores. */
ABUT_INLINE void push_hits(pair_buffer *buffer, pass_kind kind, int32_t i, uint32_t count) {
  if (!keeps_hits(kind)) return;
  assert(count <= MAX_PUSH);
  assert(buffer->buffered <= FLUSH_PAIRS_AT);
  const abut_slots slots = kind == FILL ? take_slots(buffer, i, count) : (abut_slots){0, count};
  count = (uint32_t)slots.count;
  const size_t first = buffer->buffered, end = first + count;
  buffer->buffered = (uint32_t)end;
  if (kind == APPEND) {
    size_t at = first;
    do store_ints(buffer->i + at, broadcast_int(i));
    while ((at += LANES) < end);
    if (end > FLUSH_PAIRS_AT)
      flush_pairs(buffer, (uint32_t)end / ABUT_INTS_IN_LINE * ABUT_INTS_IN_LINE);
  } else if (kind == COUNT_AND_CACHE) {
    if (end >= CACHE_BLOCK) flush_to_cache(buffer, false);
  } else {
    buffer->row_segments[buffer->segment_count] = (row_segment){slots.first, count};
    if (count) prefetch_entries(buffer->pass.fill.j + slots.first, count);
    buffer->segment_count += count > 0;
    if (end > FLUSH_SEGMENTS_AT) flush_segments(buffer);
  }
}

/* Adds the query to row j, or counts it there. */
ABUT_INLINE void add_reverse_pair(pair_buffer *buffer, const abut_query_image *query, int32_t j) {
  const abut_cpu_pass *pass = &buffer->pass;
  assert(pass->kind != APPEND);
  if (pass->kind == FILL) {
    const abut_slots slots = abut_claim_slots(&pass->fill, j, 1);
    if (slots.count) abut_write_reverse_pair(&pass->fill, query, slots.first);
  } else {
    abut_count_reverse_pairs(&pass->search, &pass->count, j, 1);
  }
  if (pass->kind == COUNT_AND_CACHE) {
    buffer->reverse_pairs[buffer->reverse_count++] = j;
    buffer->reverse_pairs[buffer->reverse_count++] = query->i;
    if (buffer->reverse_count + 2 > CACHE_BLOCK) flush_reverse_pairs(buffer);
  }
  ++buffer->counted;
}

ABUT_INLINE void begin_row(pair_buffer *buffer, pass_kind kind, int32_t i) {
  const abut_fill_output *output = &buffer->pass.fill;
  if (kind != FILL) return;
  if (output->offsets)
    buffer->slot = output->offsets[i] - output->base;
  else if (!buffer->shares_rows)
    output->lengths[i] = 0;
}

/* In a count, this records the `length` of row i, without its reverse pairs. */
ABUT_INLINE void end_row(pair_buffer *buffer, pass_kind kind, bool has_radii, int32_t i,
                         int64_t length) {
  if (!is_count(kind)) return;
  abut_count_row(&buffer->pass.search, &buffer->pass.count, has_radii, i, length);
  buffer->counted += (uint64_t)length;
  buffer->stopped = buffer->counted > buffer->total.limit;
}

/* Returns the first sorted index from `begin` on whose particle must be searched from. Ghosts may
 * have no rows, and after a count a fill knows which rows are empty. But such a particle may still
 * have reverse pairs to add. */
ABUT_INLINE uint32_t skip_empty_rows(const pair_buffer *buffer, pass_kind kind, uint32_t begin,
                                     uint32_t end) {
  const abut_search_args *search = &buffer->pass.search;
  const int64_t *offsets = kind == FILL ? buffer->pass.fill.offsets : NULL;
  if (kind == APPEND || (!offsets && search->owned_rows == search->queries.count) ||
      abut_adds_reverse_pairs(search))
    return begin;
  const int32_t *order = order_of_queries(search);
  for (; begin < end; ++begin) {
    const int32_t i = order[begin];
    if (offsets ? offsets[i] != offsets[i + 1] : i < search->owned_rows) break;
  }
  return begin;
}

#endif
