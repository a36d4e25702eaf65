/* What every step of a domain works with, and its memory. A context lasts as long as the domain.
 *
 * A public call has one abut_call, whose status is sticky as in the main library. A function that
 * is marked collective must be reached by every rank or by none. Whatever can fail on one rank
 * alone is therefore followed by abut_mpi_all_succeed, before the next message that depends on it.
 */
#ifndef ABUT_MPI_CONTEXT_H
#define ABUT_MPI_CONTEXT_H

#include "communicator.h"

#include "api/private.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"

#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed buffer is empty. Once it is used it is linked into its context, so it must not move. */
typedef struct buffer {
  abut_buffer memory;
  struct buffer *next;
  bool is_linked;
} buffer;

typedef struct context {
  communicator comm;
  const abut_private_functions *core;
  abut_grid *grid;
  abut_context host; /* serves work in host memory, whatever the grid's back end */
  buffer *buffers;
} context;

/* Returns the ABUT_MEMORY_* of the grid's results and trackers. */
static inline int32_t abut_mpi_backend_memory(const context *ctx) {
  return ctx->grid->context->backend->device ? ABUT_MEMORY_DEVICE : ABUT_MEMORY_HOST;
}

/* Makes the call's later kernels and arrays those of an ABUT_MEMORY_*. */
static inline void abut_mpi_work_in(const context *ctx, abut_call *call, int32_t memory) {
  call->context = memory == ABUT_MEMORY_DEVICE ? ctx->grid->context : &ctx->host;
}

/* These return room for `count` elements, which is never null unless the call has failed. The first
 * is in the memory where the call works, and the second in host memory. Both keep their contents
 * as they grow. The third is host memory that a device can copy quickly. */
void *abut_mpi_array(context *ctx, abut_call *call, buffer *b, int64_t count, int64_t width);
void *abut_mpi_host_array(context *ctx, abut_call *call, buffer *b, int64_t count, int64_t width);
void *abut_mpi_pinned_array(context *ctx, abut_call *call, buffer *b, int64_t count, int64_t width);

/* Copies between any two memories, and waits for the copy and all the work before it. */
void abut_mpi_copy_now(const context *ctx, abut_call *call, void *to, const void *from,
                       int64_t bytes);

/* These two give host data to the kernels, and the reverse. They return the data itself if the call
 * works in host memory, and otherwise a copy in `b`. */
const void *abut_mpi_upload(context *ctx, abut_call *call, buffer *b, const void *data,
                            int64_t bytes);
const void *abut_mpi_download(context *ctx, abut_call *call, buffer *b, const void *data,
                              int64_t bytes);

void abut_mpi_free_buffers(context *ctx);

#endif
