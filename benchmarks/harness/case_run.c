#include "case_run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WARM_UP_SECONDS 0.02
#define STAGE_REPETITIONS 3 /* These are few, since reading the stage times examines the grid. */

struct case_run {
  bench_case parsed;
  const bench_method *method;
  void *state;
};

static const struct {
  const char *name;
  const bench_method *method; /* This is null if the build lacks the method. */
} methods[] = {
    {"cpu", &method_cpu},
    {"cpu-step", &method_cpu_step},
    {"cpu-run", &method_cpu_run},
    {"brute-force", &method_brute_force},
    {"textbook-hash", &method_textbook_hash},
#ifdef BENCH_CUDA
    {"cuda", &method_cuda},
    {"cuda-step", &method_cuda_step},
    {"cuda-run", &method_cuda_run},
    {"gpu-scan", &method_gpu_scan},
    {"gpu-table", &method_gpu_table},
#else
    {"cuda", NULL},
    {"cuda-step", NULL},
    {"cuda-run", NULL},
    {"gpu-scan", NULL},
    {"gpu-table", NULL},
#endif
#ifdef BENCH_NANOFLANN
    {"nanoflann", &method_nanoflann},
#else
    {"nanoflann", NULL},
#endif
#ifdef BENCH_TREENSEARCH
    {"treensearch", &method_treensearch},
#else
    {"treensearch", NULL},
#endif
};

static const bench_method *find_method(const char *name) {
  for (size_t k = 0; k < sizeof methods / sizeof *methods; k++) {
    if (strcmp(name, methods[k].name) != 0) continue;
    if (!methods[k].method) bench_fail(BENCH_UNAVAILABLE "this build lacks %s", name);
    return methods[k].method;
  }
  bench_fail("there is no method '%s'", name);
  return NULL;
}

double bench_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int case_run_repetitions(const char *name) {
  bench_case parsed = {0};
  const bench_method *method = case_parse(&parsed, name) ? find_method(parsed.method) : NULL;
  if (!method) return 1;
  return case_value(&parsed, "stages") ? STAGE_REPETITIONS : method->repetitions;
}

static bool set_up(case_run *running, const char *name, const char *directory) {
  bench_case *parsed = &running->parsed;
  parsed->directory = directory;
  if (!case_parse(parsed, name)) return false;
  running->method = find_method(parsed->method);
  if (!running->method || !scene_read(&parsed->scene, directory, parsed->scene_name)) return false;
  const bool is_run = parsed->output >= OUTPUT_DEM,
             is_step = !is_run && parsed->output >= OUTPUT_SPH;
  if (is_step == !strstr(parsed->method, "-step") || is_run == !strstr(parsed->method, "-run"))
    return bench_fail("sph and lj go with the methods *-step, and dem and md with *-run");
  running->state = calloc(1, running->method->state_bytes);
  if (!running->state) return bench_fail("out of memory");
  return running->method->open(running->state, parsed) && case_understood(parsed);
}

case_run *case_run_open(const char *name, const char *directory) {
  case_run *running = calloc(1, sizeof *running);
  if (running ? set_up(running, name, directory) : bench_fail("out of memory")) return running;
  case_run_close(running);
  return NULL;
}

bool case_run_warm_up(case_run *running) {
  const double end = bench_seconds() + WARM_UP_SECONDS;
  do {
    if (!running->method->step(running->state)) return false;
  } while (bench_seconds() < end);
  return true;
}

bool case_run_step(case_run *running, double *seconds) {
  const bench_method *method = running->method;
  const double start = bench_seconds();
  if (!method->step(running->state)) return false;
  const double on_host = bench_seconds() - start;
  const double on_device = method->device_seconds ? method->device_seconds(running->state) : -1;
  *seconds = on_device < 0 ? on_host : on_device;
  return true;
}

bool case_run_check(case_run *running, bench_report *report) {
  const scene_header *header = &running->parsed.scene.header;
  *report = (bench_report){.pairs = -1, .expected = header->pairs};
  if (!running->method->inspect(running->state, report)) return false;
  report_counter(report, "particles", (double)header->count);
  report_counter(report, "pairs", (double)report->pairs);
  return report->pairs == report->expected ||
         bench_fail("%" PRId64 " pairs were found, not %" PRId64, report->pairs, report->expected);
}

void case_run_close(case_run *running) {
  if (!running) return;
  if (running->state) running->method->close(running->state);
  free(running->state);
  scene_free(&running->parsed.scene);
  free(running);
}

void report_counter(bench_report *report, const char *name, double value) {
  if (report->counter_count == REPORT_MAX_COUNTERS) return;
  report->counters[report->counter_count].name = name;
  report->counters[report->counter_count++].value = value;
}

void report_float32_total(bench_report *report) {
  if (llabs(report->pairs - report->expected) <= 1 + report->expected / 100000)
    report->expected = report->pairs;
}

bool report_counts(bench_report *report, const int32_t *counts, int64_t rows) {
  int64_t ends = 0;
  for (int64_t i = 0; i < rows; i++) ends += counts[i];
  report->pairs = ends / 2;
  return ends % 2 == 0 || bench_fail("the counts have an odd sum, %" PRId64, ends);
}
