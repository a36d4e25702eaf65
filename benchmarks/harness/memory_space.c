#include "memory_space.h"

#include "failure.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static bool fill_host(void *to, const void *from_host, size_t bytes) {
  memcpy(to, from_host, bytes);
  return true;
}

const memory_space host_space = {ABUT_MEMORY_HOST, malloc, free, fill_host};

void *space_copy(const memory_space *where, const void *from_host, size_t bytes) {
  void *copy = where->allocate(bytes);
  if (copy ? where->fill(copy, from_host, bytes) : bench_fail("out of memory")) return copy;
  where->release(copy);
  return NULL;
}

struct counting_allocator {
  abut_allocator allocator;
  const memory_space *where;
  _Atomic int64_t live, peak;
};

static void *counted_allocate(void *user, int64_t bytes) {
  counting_allocator *counter = user;
  void *pointer = counter->where->allocate((size_t)bytes);
  if (!pointer) return NULL;
  const int64_t live = atomic_fetch_add(&counter->live, bytes) + bytes;
  int64_t peak = atomic_load(&counter->peak);
  while (peak < live && !atomic_compare_exchange_weak(&counter->peak, &peak, live)) continue;
  return pointer;
}

static void counted_release(void *user, void *pointer, int64_t bytes) {
  counting_allocator *counter = user;
  counter->where->release(pointer);
  atomic_fetch_sub(&counter->live, bytes);
}

counting_allocator *counting_allocator_create(const memory_space *where) {
  counting_allocator *counter = calloc(1, sizeof *counter);
  if (!counter) return NULL;
  counter->allocator =
      (abut_allocator){sizeof(abut_allocator), counted_allocate, counted_release, counter, 0, 0};
  counter->where = where;
  return counter;
}

const abut_allocator *counting_allocator_callbacks(const counting_allocator *counter) {
  return &counter->allocator;
}

int64_t counting_allocator_peak(counting_allocator *counter) { return atomic_load(&counter->peak); }

void counting_allocator_destroy(counting_allocator *counter) { free(counter); }
