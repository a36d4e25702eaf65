/* The examples share this error handling, this clock and these repeatable random numbers. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <abut/abut.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PI 3.14159265358979323846

/* PHYSICS marks a function that is compiled for both the CPU and the GPU. */
#ifdef __CUDACC__
#define PHYSICS static __device__ __forceinline__
#else
#define PHYSICS static inline
#endif

/* Makes a call whose last argument is `&error`, and exits if it fails. */
#define CHECK(call)                                                                                \
  do {                                                                                             \
    abut_error error;                                                                              \
    if ((call) != ABUT_OK) exit_with_error(&error);                                                \
  } while (0)

/* Does the same as CHECK, and adds the time that the host spends in the call to `seconds`. */
#define TIMED(seconds, call)                                                                       \
  do {                                                                                             \
    const double call_start = seconds_now();                                                       \
    CHECK(call);                                                                                   \
    (seconds) += seconds_now() - call_start;                                                       \
  } while (0)

/* Status 77 tells a test runner that there is no GPU here. */
static inline void exit_with_error(const abut_error *error) {
  fprintf(stderr, "%s: %s\n", abut_status_name(error->status), error->message);
  exit(error->status == ABUT_ERROR_UNAVAILABLE ? 77 : 1);
}

static inline void *zeros(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (memory) return memory;
  perror("calloc");
  exit(1);
}

/* Returns a number in [0, 1), from a linear congruential generator. */
static inline double uniform(uint64_t *state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (double)(*state >> 11) * 0x1p-53;
}

/* Returns the whole number in `text`, or 0 if it is malformed or out of bounds. */
static inline int32_t parse_number(const char *text, long min_value, long max_value) {
  char *end;
  const long value = strtol(text, &end, 10);
  return *end == '\0' && value >= min_value && value <= max_value ? (int32_t)value : 0;
}

static inline double seconds_now(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
