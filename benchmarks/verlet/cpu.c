/* This method makes a run on the CPU, timed by the host's clock. */
#include "run.h"

#include <string.h>

enum { CHUNK = 2048 };

#define RUN_CHUNK(function)                                                                        \
  if (kernel == KERNEL_##function)                                                                 \
    for (int32_t k = (int32_t)begin; k < end; k++) function(&data, k);

static void for_each(verlet_run *run, verlet_kernel kernel, int64_t count) {
  const verlet_data shared = run->data;
#pragma omp parallel for schedule(static) num_threads(run->options.threads)
  for (int64_t begin = 0; begin < count; begin += CHUNK) {
    const verlet_data data = shared;
    const int64_t end = begin + CHUNK < count ? begin + CHUNK : count;
    VERLET_KERNELS(RUN_CHUNK)
  }
}

static bool scan_cells(verlet_run *run) {
  int32_t *starts = run->data.cells.starts;
  for (int32_t cell = 0, total = 0; cell <= run->data.cells.count; cell++) {
    total += starts[cell];
    starts[cell] = total - starts[cell];
  }
  return true;
}

static bool zero(verlet_run *run, void *to, size_t bytes) {
  (void)run;
  memset(to, 0, bytes);
  return true;
}

static bool copy(verlet_run *run, void *to, const void *from, size_t bytes) {
  (void)run;
  memcpy(to, from, bytes);
  return true;
}

static bool time_work(verlet_run *run, run_work *work, int times) {
  const double start = bench_seconds();
  while (times--)
    if (!work(run)) return false;
  run->seconds += bench_seconds() - start;
  return true;
}

static bool in_turn(verlet_run *run, run_work *first, run_work *second) {
  return first(run) && second(run);
}

static bool open_cpu(void *state, bench_case *parsed) {
  static const run_executor executor = {&host_space, 1,    for_each,  scan_cells, zero,
                                        copy,        copy, time_work, in_turn};
  verlet_run *run = state;
  const int threads = case_number(parsed, "threads");
  run->executor = &executor;
  run->options.backend = ABUT_BACKEND_CPU;
  run->options.threads = threads ? threads : 1;
  run->data.shares_forces = threads > 1;
  return run_open(run, parsed);
}

static void close_cpu(void *state) { run_close(state); }

const bench_method method_cpu_run = {.repetitions = 3,
                                     .state_bytes = sizeof(verlet_run),
                                     .open = open_cpu,
                                     .step = run_sample,
                                     .device_seconds = run_seconds,
                                     .inspect = run_inspect,
                                     .close = close_cpu};
