#include "core/runtime/timer.h"

#include "core/runtime/device.h"
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#ifdef ABUT_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

int64_t abut_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Ends one NVTX range and begins the next, for profilers. */
static void mark_range(abut_stage ended, abut_stage begun) {
#ifdef ABUT_WITH_CUDA
  static const char *const names[ABUT_STAGE_NONE] = {
      "abut:ingest",  "abut:keys",    "abut:sort",   "abut:scan",     "abut:gather",
      "abut:count",   "abut:offsets", "abut:search", "abut:order",    "abut:geometry",
      "abut:refresh", "abut:track",   "abut:carry",  "abut:readback", "abut:walls"};
  if (ended != ABUT_STAGE_NONE) nvtxRangePop();
  if (begun != ABUT_STAGE_NONE) nvtxRangePushA(names[begun]);
#else
  (void)ended;
  (void)begun;
#endif
}

static bool is_timed(const abut_call *call) {
  return call->timer && !call->capturing && abut_ok(call);
}

/* Records the start of a stage if `end` is 0, and its end if `end` is 1. */
static void mark_time(abut_call *call, abut_stage stage, int end) {
  if (stage >= ABUT_TIMED_STAGES || !is_timed(call)) return;
  const abut_device *device = abut_backend_of(call)->device;
  if (device)
    device->record_event(call, call->timer->stages[stage].events[end]);
  else
    call->timer->stages[stage].nanoseconds[end] = abut_nanoseconds();
  call->timer->stages[stage].ran = end;
}

void abut_begin_stage(abut_call *call, abut_stage stage) {
  if (stage == call->stage) return;
  mark_time(call, call->stage, 1);
  mark_range(call->stage, stage);
  mark_time(call, stage, 0);
  call->stage = stage;
}

void abut_timer_create(abut_call *call, abut_timer *timer) {
  const abut_device *device = abut_backend_of(call)->device;
  for (int stage = 0; device && stage < ABUT_TIMED_STAGES; ++stage)
    for (int end = 0; end < 2 && abut_ok(call); ++end)
      timer->stages[stage].events[end] = device->create_event(call, true);
}

void abut_timer_destroy(const abut_call *call, abut_timer *timer) {
  for (int stage = 0; stage < ABUT_TIMED_STAGES; ++stage)
    for (int end = 0; end < 2; ++end)
      if (timer->stages[stage].events[end])
        abut_backend_of(call)->device->destroy_event(timer->stages[stage].events[end]);
}

void abut_timer_restart(const abut_call *call, abut_stage first) {
  for (int stage = first; is_timed(call) && stage < ABUT_TIMED_STAGES; ++stage)
    call->timer->stages[stage].ran = false;
}

double abut_timer_seconds(const abut_call *call, const abut_timer *timer, abut_stage stage) {
  const abut_device *device = abut_backend_of(call)->device;
  if (!timer->stages[stage].ran) return 0;
  const int64_t *times = timer->stages[stage].nanoseconds;
  if (!device) return 1e-9 * (double)(times[1] - times[0]);
  return device->seconds_between(timer->stages[stage].events[0], timer->stages[stage].events[1]);
}
