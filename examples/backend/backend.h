/* These functions let one C program run on the CPU or on a GPU. It is linked with cpu.c or with
 * cuda.cu, which each implement them. */
#ifndef EXAMPLES_BACKEND_H
#define EXAMPLES_BACKEND_H

#include "../common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct backend_info {
  int32_t kind;   /* ABUT_BACKEND_* */
  int32_t memory; /* ABUT_MEMORY_* */
  void *stream;   /* On CUDA, all the work runs on this stream. */
} backend_info;

backend_info backend(void);

/* These return a new array in the back end's memory: one of zeros, or a copy of a host array. */
void *backend_zeros(size_t count, size_t size);
void *backend_upload(const void *array, size_t count, size_t size);

/* Waits for the work so far, and copies an array. Each side is in either memory. */
void backend_copy(void *to, const void *array, size_t count, size_t size);
void backend_free(void *array);

/* Adds the clock's reading in nanoseconds, times `sign`, to a sum in the back end's memory, once
 * the work so far is done. Calls with -1 and with 1 thus add the time of the work between them. */
void backend_add_clock(int64_t *sum, int sign);

/* On CUDA, a recorded step is a graph that is captured from one call of `step`. On the CPU, each
 * replay calls `step` again. */
typedef struct recorded_step recorded_step;

recorded_step *record_step(void (*step)(void *data), void *data);
void replay_step(const recorded_step *recorded, int64_t times);
void destroy_step(recorded_step *recorded); /* Null is allowed. */

#ifdef __cplusplus
}
#endif

#endif
