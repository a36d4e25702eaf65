#include "context.h"

#include <stddef.h>

static void adopt(context *ctx, buffer *b, abut_memory_space space) {
  if (b->memory.space != space) ctx->core->abut_release(ctx->grid->context, &b->memory);
  if (b->is_linked) return;
  b->is_linked = true;
  b->next = ctx->buffers;
  ctx->buffers = b;
}

void *abut_mpi_array(context *ctx, abut_call *call, buffer *b, int64_t count, int64_t width) {
  if (!abut_ok(call)) return NULL;
  adopt(ctx, b, abut_backend_of(call)->device ? ABUT_SPACE_BACKEND : ABUT_SPACE_HOST);
  return ctx->core->abut_grow_keeping(call, &b->memory, count, width);
}

void *abut_mpi_host_array(context *ctx, abut_call *call, buffer *b, int64_t count, int64_t width) {
  const abut_context *working = call->context;
  call->context = &ctx->host;
  void *array = abut_mpi_array(ctx, call, b, count, width);
  call->context = working;
  return array;
}

void *abut_mpi_pinned_array(context *ctx, abut_call *call, buffer *b, int64_t count,
                            int64_t width) {
  const abut_context *working = call->context;
  call->context = ctx->grid->context;
  adopt(ctx, b, b->memory.space);
  void *array = ctx->core->abut_ensure_capacity(call, &b->memory, ABUT_SPACE_PINNED, count, width);
  call->context = working;
  return array;
}

void abut_mpi_copy_now(const context *ctx, abut_call *call, void *to, const void *from,
                       int64_t bytes) {
  const abut_context *working = call->context;
  call->context = ctx->grid->context;
  if (bytes) ctx->core->abut_copy_now(call, to, from, bytes);
  call->context = working;
}

const void *abut_mpi_upload(context *ctx, abut_call *call, buffer *b, const void *data,
                            int64_t bytes) {
  if (!abut_backend_of(call)->device) return data;
  void *copy = abut_mpi_array(ctx, call, b, bytes, 1);
  abut_mpi_copy_now(ctx, call, copy, data, bytes);
  return copy;
}

const void *abut_mpi_download(context *ctx, abut_call *call, buffer *b, const void *data,
                              int64_t bytes) {
  if (!abut_backend_of(call)->device) return data;
  void *copy = abut_mpi_pinned_array(ctx, call, b, bytes, 1);
  abut_mpi_copy_now(ctx, call, copy, data, bytes);
  return copy;
}

void abut_mpi_free_buffers(context *ctx) {
  for (buffer *b = ctx->buffers; b; b = b->next)
    ctx->core->abut_release(ctx->grid->context, &b->memory);
}
