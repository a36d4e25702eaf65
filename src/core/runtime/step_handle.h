/* The part that result handles and tracker handles share. A step is one search, refresh or track,
 * and it may fail on the device. So each handle has a state struct in the back end's memory, with a
 * copy on the host. That struct starts with an abut_step_status named `status`, and has a public
 * summary named `summary`. */
#ifndef ABUT_CORE_RUNTIME_STEP_HANDLE_H
#define ABUT_CORE_RUNTIME_STEP_HANDLE_H

#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/step_status.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct abut_step_handle {
  abut_context *context;
  abut_buffer self; /* the memory of the result or the tracker that starts with this struct */
  void *stream;     /* of the latest step */
  bool reserved;
  int64_t reserved_particles; /* the most particles or queries that a reserved handle takes */

  abut_buffer state;
  abut_step_status *host_state; /* the start of the host's copy, which may be out of date */
  size_t first_failure_offset;  /* within the state */
  abut_buffer fetched;          /* the outputs, as a fetch last copied them from a device */
} abut_step_handle;

/* Allocates the state, and sets it from `host_state`, which is part of the same handle. */
#define ABUT_CREATE_STATE(call, step, type, host_state)                                            \
  abut_create_state(call, step, &(host_state)->status, sizeof(type),                               \
                    offsetof(type, summary.first_failure))
void abut_create_state(abut_call *call, abut_step_handle *step, abut_step_status *host_state,
                       int64_t bytes, size_t first_failure_offset);
void abut_release_state(abut_step_handle *step);

/* These copy the state to the host and to the back end, and wait. The second works even after the
 * call has failed. */
void abut_download_state(abut_call *call, abut_step_handle *step);
void abut_upload_state(const abut_call *call, const abut_step_handle *step);

/* Ends a step. Unless the call is asynchronous, it waits, and takes on the step's own failure. */
void abut_finish_step(abut_call *call, abut_step_handle *step);

/* Ends a step whose state has been downloaded since its last work, and so need not wait again. */
void abut_report_step(abut_call *call, const abut_step_handle *step);

/* Enqueues the clearing of the first failure. */
void abut_clear_step(abut_call *call, const abut_step_handle *step);

/* Returns a list that holds only the state, to which the handle adds its outputs. */
abut_copy_list abut_list_state(const abut_step_handle *step);

#endif
