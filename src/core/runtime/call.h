/* The state of one call into the library, and the macros through which a flow reaches its back end.
 *
 * A call's status is sticky: once the call has failed, all further work on it is skipped. A
 * sequence of steps therefore needs a check only where the host reads what an earlier step made. */
#ifndef ABUT_CORE_RUNTIME_CALL_H
#define ABUT_CORE_RUNTIME_CALL_H

#include "common/error_format.h"
#include "common/fp_env.h"
#include "core/backend.h"
#include "core/runtime/device.h"
#include "core/runtime/device_count.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

/* The context is what a grid shares with the handles that were made from it. */
typedef struct abut_context {
  const abut_backend *backend;
  abut_allocator allocators[ABUT_SPACE_COUNT]; /* all zero for the default */
  int32_t base;                                /* the caller's first index: 0 or 1 */
  int32_t device;                              /* the CUDA device's ordinal, or -1 on the CPU */
  void *primary_context;                       /* of the CUDA device */
  int32_t multiprocessors;
  bool overlaps_launches;           /* the device has programmatic dependent launch */
  const struct abut_graphs *graphs; /* null unless the device has conditional graph nodes */
} abut_context;

/* The stages are the ranges that a profiler shows. The first ten are also timed on request. */
typedef enum abut_stage {
  ABUT_STAGE_INGEST,
  ABUT_STAGE_KEYS,
  ABUT_STAGE_SORT,
  ABUT_STAGE_SCAN,
  ABUT_STAGE_GATHER,
  ABUT_STAGE_COUNT,
  ABUT_STAGE_OFFSETS,
  ABUT_STAGE_SEARCH,
  ABUT_STAGE_ORDER,
  ABUT_STAGE_GEOMETRY,
  ABUT_TIMED_STAGES,
  ABUT_STAGE_REFRESH = ABUT_TIMED_STAGES,
  ABUT_STAGE_TRACK,
  ABUT_STAGE_CARRY,
  ABUT_STAGE_READBACK,
  ABUT_STAGE_WALLS,
  ABUT_STAGE_NONE
} abut_stage;

typedef enum abut_call_mode {
  ABUT_CALL_GROWING,   /* The call allocates what it needs, with some to spare, and waits. */
  ABUT_CALL_RESERVING, /* The call allocates exactly what later reserved calls will need. */
  ABUT_CALL_RESERVED   /* The call neither allocates nor waits for a device. */
} abut_call_mode;

typedef struct abut_call {
  const abut_context *context; /* of the handle that the call writes */
  abut_error *error;           /* may be null */
  abut_status status;
  abut_call_mode mode;
  abut_fp_env callers_fp_env; /* restored when the call ends */
  abut_stage stage;           /* the stage under way */
  struct abut_timer *timer;   /* null if the stages are not timed */

  /* Only the CPU back end reads these members. */
  int32_t threads, isa;
  const volatile int32_t *cancel; /* the caller's flag, or null if the call cannot be cancelled */

  /* These members matter only on a device. */
  void *stream;
  bool capturing;               /* The stream is being captured in a CUDA graph. */
  bool dry_run;                 /* see ABUT_DRY_RUN */
  bool entered, pushed_context; /* what the device's `leave` must undo */
  int32_t callers_capture_mode;
} abut_call;

static inline bool abut_ok(const abut_call *call) { return call->status == ABUT_OK; }

static inline const abut_backend *abut_backend_of(const abut_call *call) {
  return call->context->backend;
}

/* Returns true if the call must return without learning how its work went. */
static inline bool abut_is_asynchronous(const abut_call *call) {
  return call->mode == ABUT_CALL_RESERVED && abut_backend_of(call)->device;
}

/* Fails the call with a status and a printf message, unless it has failed already. */
#define ABUT_CALL_FAIL(call, failure, ...)                                                         \
  do {                                                                                             \
    if (abut_ok(call)) (call)->status = ABUT_FAIL((call)->error, failure, __VA_ARGS__);            \
  } while (0)

/* Calls a function of the back end's table, unless the call has failed. */
#define ABUT_RUN(call, function, ...)                                                              \
  do {                                                                                             \
    if (abut_ok(call)) abut_backend_of(call)->function(call, __VA_ARGS__);                         \
  } while (0)

/* These run a kernel of kernel_list.h, on each of `count` elements or on a single thread. */
#define ABUT_FOR_EACH(call, kernel, args, count) ABUT_RUN(call, for_each->kernel, args, count)
#define ABUT_ONCE(call, kernel, args) ABUT_FOR_EACH(call, kernel, args, abut_exactly(1))

/* CUDA loads a kernel at its first launch, and may wait for the device to do so, which a reserved
 * call must not. So a reserve passes its flow's `enqueue` step to this macro. On a device, each
 * launch in that step then only loads its kernel, and copies are skipped. The step reads none of
 * the caller's data, but CUB's algorithms do run, and leave rubbish in their output arrays. */
#define ABUT_DRY_RUN(call, enqueue)                                                                \
  do {                                                                                             \
    (call)->dry_run = abut_backend_of(call)->device;                                               \
    if ((call)->dry_run && abut_ok(call)) (enqueue);                                               \
    (call)->dry_run = false;                                                                       \
  } while (0)

#endif
