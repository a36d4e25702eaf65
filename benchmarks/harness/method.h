/* A method is a way to find pairs: abut on one back end, a peer library, or a baseline. */
#ifndef BENCH_METHOD_H
#define BENCH_METHOD_H

#include "case.h"
#include "failure.h"

enum { REPORT_MAX_COUNTERS = 24 };

/* A report describes what the latest step found. */
typedef struct bench_report {
  int64_t pairs;
  int64_t expected; /* This is the scene's total, unless the method replaces it. */
  char label[64];   /* The label names what the method chose, such as its instruction set. */
  int counter_count;
  struct {
    const char *name;
    double value;
  } counters[REPORT_MAX_COUNTERS];
} bench_report;

/* `name` must be static. */
void report_counter(bench_report *report, const char *name, double value);

/* Sets `pairs` from the particles' contact counts. */
bool report_counts(bench_report *report, const int32_t *counts, int64_t rows);

/* Accepts a total that is off by a few pairs in a million, as one decided in float32 may be. */
void report_float32_total(bench_report *report);

/* Returns the time on the host's clock. */
double bench_seconds(void);

typedef struct bench_method {
  int repetitions;
  size_t state_bytes; /* The harness allocates this much zeroed state. */
  bool (*open)(void *state, bench_case *parsed);
  bool (*step)(void *state);
  /* If set, this returns the method's own time for the latest step, or a negative number to use the
   * host's clock. */
  double (*device_seconds)(const void *state);
  bool (*inspect)(void *state, bench_report *report);
  void (*close)(void *state); /* This is called even if `open` failed. */
} bench_method;

extern const bench_method method_cpu, method_cuda, method_nanoflann, method_treensearch,
    method_brute_force, method_textbook_hash, method_gpu_scan, method_gpu_table, method_cpu_step,
    method_cuda_step, method_cpu_run, method_cuda_run;

#endif
