/* A thread's hits on their way to the result. They gather in L1, where a vector may overrun, and
 * leave in batches, so that no scan waits behind a store that has missed the cache. */
#ifndef ABUT_CPU_OUTBOX_H
#define ABUT_CPU_OUTBOX_H

#include "core/judge.h"
#include "vectors.h"

/* Between probes at most OUTBOX_FULL entries are held, and a probe may add OUTBOX_ROOM unchecked.
 */
enum { OUTBOX_FULL = 960, OUTBOX_ROOM = 2048, OUTBOX_SIZE = 3072 };

_Static_assert(OUTBOX_SIZE >= OUTBOX_FULL + OUTBOX_ROOM + 2 * LANES, "a vector may overrun");

/* Some consecutive entries of a row. */
typedef struct piece {
  int64_t slot;
  uint32_t count;
} piece;

typedef struct outbox {
  PAGE_ALIGNED int32_t j[OUTBOX_SIZE];
  union {
    int32_t i[OUTBOX_SIZE];        /* APPEND */
    piece pieces[OUTBOX_FULL + 1]; /* FILL: none is empty */
  };
  int64_t images[OUTBOX_SIZE];
  const abut_search_job *job;
  uint32_t held;
  uint32_t piece_count;
  bool stopped;     /* the total is over the limit */
  uint64_t counted; /* COUNT: not yet added to the total */
  int64_t slot;     /* FILL: where the current row goes on */
} outbox;

/* The arrays are too large to zero for nothing. */
static void open_outbox(outbox *box, const abut_search_job *job) {
  box->job = job;
  box->held = box->piece_count = 0;
  box->counted = 0;
  box->stopped = false;
}

ABUT_INLINE int32_t *free_room(outbox *box) { return box->j + box->held; }

static uint64_t add_to_total(outbox *box, uint64_t count) {
  const uint64_t before = abut_atomic_add(box->job->total, count);
  box->stopped = before + count > box->job->limit;
  return before;
}

static void send_pairs(outbox *box) {
  const abut_search_job *job = box->job;
  const uint64_t first = add_to_total(box, box->held);
  const uint32_t count =
      first < job->capacity ? (uint32_t)ABUT_MIN(job->capacity - first, box->held) : 0;
  const int32_t base = job->base;
  box->held = 0;
  if (!count) return;
  int32_t *restrict i = job->i + first, *restrict j = job->j + first;
#pragma omp simd
  for (uint32_t k = 0; k < count; ++k) {
    i[k] = ABUT_MIN(box->i[k], box->j[k]) + base;
    j[k] = ABUT_MAX(box->i[k], box->j[k]) + base;
  }
  for (uint32_t k = 0; job->images && k < count; ++k)
    job->images[first + k] =
        abut_is_upright(box->i[k], box->j[k], box->images[k]) ? box->images[k] : -box->images[k];
}

static void send_pieces(outbox *box) {
  int32_t *const j = box->job->j;
  int64_t *const images = box->job->images;
  const ints base = broadcast_int(box->job->base);
  size_t from = 0;
  for (const piece *at = box->pieces, *end = at + box->piece_count; at < end; ++at) {
    const piece p = *at;
    uint32_t k = 0;
    do store_first(j + p.slot + k, load_ints(box->j + from + k) + base, p.count - k);
    while ((k += LANES) < p.count);
    if (images) memcpy(images + p.slot, box->images + from, p.count * sizeof *images);
    from += p.count;
  }
  box->held = box->piece_count = 0;
}

static void send_counts(outbox *box) {
  add_to_total(box, box->counted);
  box->counted = 0;
}

ABUT_INLINE void send(outbox *box, abut_sink sink) {
  if (sink == ABUT_SINK_APPEND) send_pairs(box);
  if (sink == ABUT_SINK_COUNT) send_counts(box);
  if (sink == ABUT_SINK_FILL) send_pieces(box);
}

/* Gives one image to `count` entries of the free room. */
ABUT_INLINE void note_images(outbox *box, uint32_t first, uint32_t count, int64_t image) {
  for (uint32_t k = 0; k < count; ++k) box->images[box->held + first + k] = image;
}

/* Takes in the first `count` entries of the free room, as part of row i. */
ABUT_INLINE void hold(outbox *box, abut_sink sink, int32_t i, uint32_t count) {
  if (sink == ABUT_SINK_COUNT) return;
  const size_t first = box->held, end = first + count;
  box->held = (uint32_t)end;
  if (sink == ABUT_SINK_APPEND) {
    size_t at = first;
    do store_ints(box->i + at, broadcast_int(i));
    while ((at += LANES) < end);
  } else {
    box->pieces[box->piece_count] = (piece){box->slot, count};
    box->piece_count += count > 0;
    box->slot += count;
  }
  if (end > OUTBOX_FULL) send(box, sink);
}

ABUT_INLINE void open_row(outbox *box, abut_sink sink, int32_t i) {
  if (sink == ABUT_SINK_FILL) box->slot = box->job->offsets[i] - box->job->base;
}

ABUT_INLINE void close_row(outbox *box, abut_sink sink, bool general, int32_t i, int64_t length) {
  if (sink != ABUT_SINK_COUNT) return;
  abut_count_row(box->job, (abut_traits){.general = general}, i, length);
  box->counted += (uint64_t)length;
  box->stopped = box->counted > box->job->limit;
}

#endif
