#include "api/context.h"

#include "api/validate.h"
#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/backend.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include "cpu/backend.h"
#include <abut/abut.h>
#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#ifdef ABUT_WITH_CUDA
#include "cuda/backend.h"
#endif

/* The context comes first, so that a pointer to it converts to a pointer to this struct. */
typedef struct shared_context {
  abut_context context;
  abut_buffer self;
  atomic_int references; /* one for each handle */
  abut_callback_thread runner;
} shared_context;

const abut_backend *abut_find_cuda(abut_error *error) {
#ifdef ABUT_WITH_CUDA
  (void)error;
  return abut_cuda_backend();
#else
  abut_describe(error, ABUT_ERROR_UNAVAILABLE, "this build of abut has no CUDA back end");
  return NULL;
#endif
}

/* Copies one of the caller's allocators. A null one leaves `to` zero, which means the default. */
static abut_status take_allocator(const abut_allocator *allocator, abut_allocator *to,
                                  abut_error *error) {
  ABUT_TRY(ABUT_TAKE(to, allocator, error));
  ABUT_TRY(abut_check_range(to->flags, ABUT_ALLOCATOR_STREAM_ORDERED, "allocator->flags", error));
  ABUT_TRY(abut_check_range(to->unused, 0, "allocator->unused", error));
  if (!allocator || (to->allocate && to->release)) return ABUT_OK;
  return ABUT_REFUSE(error, "an allocator needs both allocate and release");
}

static abut_status open_cuda(const abut_grid_options *options, abut_context *context,
                             abut_error *error) {
  context->backend = abut_find_cuda(error);
  if (!context->backend) return ABUT_ERROR_UNAVAILABLE;
  abut_call call = {.context = context, .error = error};
  context->backend->device->open(&call, context, options);
  return call.status;
}

static abut_status choose_backend(const abut_grid_options *options, abut_context *context,
                                  abut_error *error) {
  if (options->backend == ABUT_BACKEND_CUDA) return open_cuda(options, context, error);
  if (options->backend == ABUT_BACKEND_AUTO && open_cuda(options, context, NULL) == ABUT_OK)
    return ABUT_OK;
  context->backend = abut_cpu_backend();
  context->device = -1;
  return ABUT_OK;
}

abut_status abut_context_create(const abut_grid_options *options, abut_context **context,
                                abut_error *error) {
  abut_context initial = {.base = options->index_base};
  ABUT_TRY(take_allocator(options->host_allocator, &initial.allocators[ABUT_SPACE_HOST], error));
  ABUT_TRY(
      take_allocator(options->device_allocator, &initial.allocators[ABUT_SPACE_BACKEND], error));
  ABUT_TRY(
      take_allocator(options->pinned_allocator, &initial.allocators[ABUT_SPACE_PINNED], error));
  ABUT_TRY(choose_backend(options, &initial, error));

  abut_call call = {.context = &initial, .error = error, .mode = ABUT_CALL_GROWING};
  abut_buffer self;
  shared_context *shared = abut_new_handle(&call, sizeof *shared, &self);
  if (!shared) return ABUT_ERROR_MEMORY;
  shared->context = initial;
  shared->self = self;
  atomic_init(&shared->references, 1);
  abut_callback_thread_init(&shared->runner);
  *context = &shared->context;
  return ABUT_OK;
}

void *abut_new_handle_in(abut_call *call, abut_context *context, int64_t bytes,
                         size_t context_offset, size_t self_offset) {
  abut_buffer self;
  char *handle = abut_new_handle(call, bytes, &self);
  if (!handle) return NULL;
  *(abut_context **)(handle + context_offset) = context;
  *(abut_buffer *)(handle + self_offset) = self;
  atomic_fetch_add(&((shared_context *)context)->references, 1);
  return handle;
}

void abut_context_release(abut_context *context, abut_buffer self) {
  shared_context *shared = (shared_context *)context;
  abut_release(context, &self);
  assert(atomic_load(&shared->references) > 0);
  if (atomic_fetch_sub(&shared->references, 1) > 1) return;
  abut_callback_thread_destroy(&shared->runner);
  abut_release(context, &shared->self);
}

abut_callback_thread *abut_callback_thread_of(abut_context *context) {
  return &((shared_context *)context)->runner;
}

abut_call abut_call_with(abut_grid *grid, const abut_context *context, abut_call_mode mode,
                         abut_error *error) {
  abut_call call = abut_call_begin(context, error);
  call.threads = grid->options.threads;
  call.isa = grid->options.isa;
  call.mode = mode;
  if (grid->options.flags & ABUT_GRID_TIMED && mode != ABUT_CALL_RESERVING)
    call.timer = &grid->timer;
  abut_call_on(&call, grid->options.stream,
               mode == ABUT_CALL_RESERVED
                   ? NULL
                   : "a call that may allocate or block (reserve the handle first)");
  return call;
}

abut_call abut_blocking_call(const abut_context *context, void *stream, abut_error *error) {
  abut_call call = abut_call_begin(context, error);
  abut_call_on(&call, stream, "a call that waits for the device");
  return call;
}
