#include "core/runtime/call_scope.h"

#include "common/fp_env.h"
#include "core/runtime/device.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <stddef.h>

abut_call abut_call_begin(const abut_context *context, abut_error *error) {
  abut_call call = {.context = context,
                    .error = error,
                    .threads = 1,
                    .callers_fp_env = abut_fp_env_set_default(),
                    .stage = ABUT_STAGE_NONE,
                    .mode = ABUT_CALL_GROWING};
  if (context->backend->device) context->backend->device->enter(&call);
  return call;
}

abut_status abut_call_end(abut_call *call) {
  abut_begin_stage(call, ABUT_STAGE_NONE);
  if (abut_backend_of(call)->device) abut_backend_of(call)->device->leave(call);
  abut_fp_env_restore(&call->callers_fp_env);
  return call->status;
}

void abut_call_on(abut_call *call, void *stream, const char *uncapturable) {
  call->stream = stream;
  if (abut_backend_of(call)->device && abut_ok(call))
    abut_backend_of(call)->device->check_capture(call);
  if (call->capturing && uncapturable)
    ABUT_CALL_FAIL(call, ABUT_ERROR_CAPTURE, "%s cannot be captured in a CUDA graph", uncapturable);
}

abut_call abut_cleanup_call(const abut_call *call) {
  abut_call cleanup = *call;
  cleanup.status = ABUT_OK;
  cleanup.error = NULL;
  cleanup.cancel = NULL;
  return cleanup;
}

void abut_synchronise(abut_call *call) {
  const abut_device *device = abut_backend_of(call)->device;
  if (device && abut_ok(call)) device->synchronise(call);
}

void abut_copy_now(abut_call *call, void *to, const void *from, int64_t bytes) {
  if (bytes > 0) ABUT_RUN(call, copy, to, from, bytes);
  abut_synchronise(call);
}

void abut_require_addressable(abut_call *call, const void *pointer, int64_t alignment,
                              const char *name) {
  const abut_device *device = abut_backend_of(call)->device;
  if (!pointer || !abut_ok(call)) return;
  if ((uintptr_t)pointer % (uintptr_t)alignment)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "%s is not aligned for its type", name);
  else if (device && !device->can_address(call, pointer))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "%s is not in memory that CUDA device %d can address",
                   name, (int)call->context->device);
}

void abut_require_on_host(abut_call *call, const void *pointer, const char *name) {
  const abut_device *device = abut_backend_of(call)->device;
  if (device && pointer && abut_ok(call) && device->is_only_on_device(pointer))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "%s is in device memory, but is not marked ABUT_MEMORY_DEVICE", name);
}
