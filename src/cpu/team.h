/* The one place where the library starts OpenMP threads. */
#ifndef ABUT_CPU_TEAM_H
#define ABUT_CPU_TEAM_H

#include "backend.h"

/* Hands out the ranges of a loop. A dense core then stalls no thread. */
typedef struct abut_queue {
  uint64_t next;
  int64_t count, grain;
} abut_queue;

typedef struct abut_range {
  int64_t begin, end;
} abut_range;

static inline bool abut_take_range(abut_queue *queue, abut_range *range) {
  range->begin = (int64_t)abut_atomic_add(&queue->next, (uint64_t)queue->grain);
  range->end = ABUT_MIN(range->begin + queue->grain, queue->count);
  return range->begin < queue->count;
}

/* Takes ranges until there are none. */
typedef void abut_worker(const void *job, abut_queue *queue);

/* Runs `worker` on the threads that the call allows, or on this one if there are few ranges. */
void abut_share(const abut_call *call, abut_worker *worker, const void *job, int64_t count,
                int64_t grain);

#endif
