#include "backend.h"

#include <string.h>

backend_info backend(void) {
  return (backend_info){.kind = ABUT_BACKEND_CPU, .memory = ABUT_MEMORY_HOST};
}

void *backend_zeros(size_t count, size_t size) { return zeros(count, size); }

void *backend_upload(const void *array, size_t count, size_t size) {
  return memcpy(zeros(count, size), array, count * size);
}

void backend_copy(void *to, const void *array, size_t count, size_t size) {
  if (count) memcpy(to, array, count * size);
}

void backend_free(void *array) { free(array); }

void backend_add_clock(int64_t *sum, int sign) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  *sum += sign * (now.tv_sec * INT64_C(1000000000) + now.tv_nsec);
}

struct recorded_step {
  void (*step)(void *data);
  void *data;
};

recorded_step *record_step(void (*step)(void *data), void *data) {
  recorded_step *recorded = zeros(1, sizeof *recorded);
  *recorded = (recorded_step){step, data};
  return recorded;
}

void replay_step(const recorded_step *recorded, int64_t times) {
  for (int64_t k = 0; k < times; k++) recorded->step(recorded->data);
}

void destroy_step(recorded_step *recorded) { free(recorded); }
