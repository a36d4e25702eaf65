#include "core/runtime/buffer.h"

#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include <abut/abut.h>
#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* Asks for huge pages for the aligned part of a large block, because TLB misses limit scattered
 * access. */
static void prefer_huge_pages(char *block, int64_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t skip = -(uintptr_t)block % HUGE_PAGE;
  if (bytes >= 2 * (int64_t)HUGE_PAGE)
    (void)madvise(block + skip, ((size_t)bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
  (void)block;
  (void)bytes;
#endif
}

static void *allocate(const abut_context *context, abut_memory_space space, int64_t bytes) {
  const abut_allocator *allocator = &context->allocators[space];
  if (allocator->allocate) return allocator->allocate(allocator->user, bytes);
  if (space != ABUT_SPACE_HOST) return context->backend->device->allocate(space, bytes);
  char *block = malloc((size_t)bytes);
  if (block) prefer_huge_pages(block, bytes);
  return block;
}

void abut_release(const abut_context *context, abut_buffer *buffer) {
  const abut_buffer old = *buffer;
  const abut_allocator allocator = context->allocators[old.space];
  const abut_device *device = old.space == ABUT_SPACE_HOST ? NULL : context->backend->device;
  *buffer = (abut_buffer){0};
  if (!old.block) return;
  if (allocator.release) {
    /* CUDA's own release waits for work that may use the memory; a caller's pool need not. */
    const bool is_ordered =
        old.space == ABUT_SPACE_BACKEND && allocator.flags & ABUT_ALLOCATOR_STREAM_ORDERED;
    if (device && !is_ordered) device->synchronise_device();
    allocator.release(allocator.user, old.block, old.bytes + ABUT_ALIGNMENT);
  } else if (device) {
    device->release(old.space, old.block);
  } else {
    free(old.block);
  }
}

void abut_release_all(const abut_context *context, abut_buffer *buffers, int count) {
  for (int k = 0; k < count; ++k) abut_release(context, &buffers[k]);
}

/* Allocates a new block for `buffer`, with enough extra bytes to align its data. */
static void allocate_buffer(abut_call *call, abut_buffer *buffer, abut_memory_space space,
                            int64_t bytes) {
  static const char *const names[] = {"host", "device", "pinned"};
  assert(!buffer->block);
  if (!abut_backend_of(call)->device) space = ABUT_SPACE_HOST;
  char *block = allocate(call->context, space, bytes + ABUT_ALIGNMENT);
  if (block)
    *buffer = (abut_buffer){block + -(uintptr_t)block % ABUT_ALIGNMENT, block, bytes, space};
  else
    ABUT_CALL_FAIL(call, ABUT_ERROR_MEMORY, "out of memory: %" PRId64 " bytes of %s memory", bytes,
                   names[space]);
}

/* Returns the bytes to grow to, or -1 if the buffer is large enough or the call has failed. A
 * buffer that has had to grow will probably do so again, so it gets an eighth to spare. */
static int64_t bytes_to_grow_to(abut_call *call, const abut_buffer *buffer, int64_t count,
                                int64_t width) {
  assert(count >= 0 && width > 0);
  if (count > (INT64_C(1) << 60) / width)
    ABUT_CALL_FAIL(call, ABUT_ERROR_MEMORY, "out of memory: %" PRId64 " elements", count);
  if (!abut_ok(call) || (buffer->data && count * width <= buffer->bytes)) return -1;
  if (call->mode == ABUT_CALL_RESERVING) return count * width;
  if (call->mode == ABUT_CALL_GROWING) return (count + (buffer->data ? count / 8 : 0)) * width;
  ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                 "the handle was reserved for calls that need less than this one: reserve it with "
                 "the same arrays, types and options");
  return -1;
}

void *abut_ensure_capacity(abut_call *call, abut_buffer *buffer, abut_memory_space space,
                           int64_t count, int64_t width) {
  const int64_t bytes = bytes_to_grow_to(call, buffer, count, width);
  if (bytes >= 0) {
    abut_release(call->context, buffer);
    allocate_buffer(call, buffer, space, bytes);
  }
  return abut_ok(call) ? buffer->data : NULL;
}

void *abut_array(abut_call *call, abut_buffer *buffer, int64_t count, int64_t width) {
  return abut_ensure_capacity(call, buffer, ABUT_SPACE_BACKEND, count, width);
}

void *abut_array_if(abut_call *call, bool wanted, abut_buffer *buffer, int64_t count,
                    int64_t width) {
  return wanted ? abut_array(call, buffer, count, width) : NULL;
}

void *abut_grow_keeping(abut_call *call, abut_buffer *buffer, int64_t count, int64_t width) {
  const int64_t bytes = bytes_to_grow_to(call, buffer, count, width);
  if (bytes >= 0) {
    abut_buffer larger = {0};
    allocate_buffer(call, &larger, ABUT_SPACE_BACKEND, bytes);
    abut_copy_now(call, larger.data, buffer->data, buffer->bytes);
    abut_release(call->context, abut_ok(call) ? buffer : &larger);
    if (abut_ok(call)) *buffer = larger;
  }
  return abut_ok(call) ? buffer->data : NULL;
}

void *abut_new_handle(abut_call *call, int64_t bytes, abut_buffer *buffer) {
  *buffer = (abut_buffer){0};
  void *handle = abut_ensure_capacity(call, buffer, ABUT_SPACE_HOST, 1, bytes);
  return handle ? memset(handle, 0, (size_t)bytes) : NULL;
}
