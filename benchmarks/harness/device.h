/* The CUDA methods share these memory spaces, checks and timers. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include "memory_space.h"

#include <cuda_runtime_api.h>

extern const memory_space device_space;
extern const memory_space pinned_space; /* abut reads pinned memory in place, in stream order. */

/* Fails with CUDA's message unless `status` is cudaSuccess. */
bool cuda_ok(cudaError_t status);

/* Fails as unavailable if there is no GPU. */
bool device_present(void);

typedef struct timed_stream {
  cudaStream_t stream;
  cudaEvent_t start, stop;
  float milliseconds; /* of the latest timed_stream_run */
} timed_stream;

/* Such a function enqueues work on the stream. */
typedef bool enqueue_function(void *state);

/* Call timed_stream_close if `stream` is set, even if this fails. A lower priority runs sooner. */
bool timed_stream_open(timed_stream *timer, int priority);
bool timed_stream_capture(timed_stream *timer, enqueue_function *enqueue, void *state,
                          cudaGraphExec_t *executable);

/* Enqueues work between two events, and waits for it. */
bool timed_stream_run(timed_stream *timer, enqueue_function *enqueue, void *state);
void timed_stream_close(timed_stream *timer);

#endif
