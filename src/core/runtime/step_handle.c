#include "core/runtime/step_handle.h"

#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <assert.h>

void abut_create_state(abut_call *call, abut_step_handle *step, abut_step_status *host_state,
                       int64_t bytes, size_t first_failure_offset) {
  assert(bytes >= (int64_t)sizeof *host_state && first_failure_offset < (size_t)bytes);
  step->stream = call->stream;
  step->host_state = host_state;
  step->first_failure_offset = first_failure_offset;
  abut_copy_now(call, abut_array(call, &step->state, 1, bytes), host_state, bytes);
}

void abut_release_state(abut_step_handle *step) {
  abut_release(step->context, &step->fetched);
  abut_release(step->context, &step->state);
}

void abut_download_state(abut_call *call, abut_step_handle *step) {
  abut_copy_now(call, step->host_state, step->state.data, step->state.bytes);
}

void abut_upload_state(const abut_call *call, const abut_step_handle *step) {
  abut_call cleanup = abut_cleanup_call(call);
  abut_copy_now(&cleanup, step->state.data, step->host_state, step->state.bytes);
}

void abut_finish_step(abut_call *call, abut_step_handle *step) {
  abut_begin_stage(call, ABUT_STAGE_NONE);
  call->cancel = NULL; /* The step's outputs are complete, so it is too late to cancel it. */
  if (abut_is_asynchronous(call)) return;
  abut_download_state(call, step);
  abut_report_step(call, step);
}

void abut_report_step(abut_call *call, const abut_step_handle *step) {
  const abut_step_status *status = step->host_state;
  if (abut_ok(call))
    call->status =
        abut_report_error(status->error, status->needed, step->context->base, call->error);
}

void abut_clear_step(abut_call *call, const abut_step_handle *step) {
  char *state = step->state.data;
  const abut_clear_args args = {(abut_step_status *)state,
                                (abut_status *)(state + step->first_failure_offset)};
  ABUT_ONCE(call, abut_clear_first_error, &args);
}

abut_copy_list abut_list_state(const abut_step_handle *step) {
  const abut_copy_item state = {
      .from = step->state.data, .count = abut_exactly(1), .width = (int32_t)step->state.bytes};
  return (abut_copy_list){.items = {state}, .count = 1};
}
