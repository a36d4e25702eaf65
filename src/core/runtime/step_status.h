/* How the latest step of a result or a tracker went. The status lies in the back end's memory, so
 * that a step can fail, and later steps can see that it did, without the host taking part. */
#ifndef ABUT_CORE_RUNTIME_STEP_STATUS_H
#define ABUT_CORE_RUNTIME_STEP_STATUS_H

#include "core/runtime/error_flag.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* Each error is an error flag, or 0. `needed` is the capacity or the width that it asks for. */
typedef struct abut_step_status {
  uint64_t pending; /* set by any thread of the step under way; 0 between steps */
  uint64_t error;   /* of the latest step that has ended */
  int64_t needed;
  uint64_t first_error; /* of any step of a reserved handle, until the caller clears it */
  int64_t first_needed;
} abut_step_status;

/* Ends a step with `error`. If the status is `sticky`, its first error is kept too. */
ABUT_INLINE void abut_end_step(abut_step_status *status, uint64_t error, int64_t needed,
                               bool sticky) {
  status->pending = 0;
  status->error = error;
  status->needed = abut_status_of(error) == ABUT_ERROR_CAPACITY ? needed : 0;
  if (!sticky || status->first_error) return;
  status->first_error = error;
  status->first_needed = status->needed;
}

/* Copies `state->status` to `state->summary`, which is an abut_summary or an abut_event_summary. */
#define ABUT_PUBLISH_STATUS(state)                                                                 \
  do {                                                                                             \
    (state)->summary.size = sizeof((state)->summary);                                              \
    (state)->summary.needed = (state)->status.needed;                                              \
    (state)->summary.status = abut_status_of((state)->status.error);                               \
    (state)->summary.first_failure = abut_status_of((state)->status.first_error);                  \
  } while (0)

typedef struct abut_clear_args {
  abut_step_status *status;
  abut_status *first_failure; /* in the handle's public summary */
} abut_clear_args;

/* This kernel serves abut_result_clear and abut_tracker_clear. */
ABUT_INLINE void abut_clear_first_error(const abut_clear_args *args, int64_t unused_index) {
  (void)unused_index;
  args->status->first_error = 0;
  *args->first_failure = ABUT_OK;
}

#endif
