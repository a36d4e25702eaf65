// This method makes a run on CUDA, timed by events. With abut, a step is one graph.
#include "run.h"

#include <cub/device/device_scan.cuh>
#include <cuda_runtime.h>

extern "C" {
#include "../harness/device.h"
}

namespace {

constexpr int block = 128;

struct cuda_run {
  verlet_run run;
  timed_stream timer;
  timed_stream side; // Its events fork it from the first stream, and join it again.
  bool captures;
  cudaGraphExec_t graph; // of the work that is timed
  run_work *work;
  int times;
  void *scratch;
  size_t scratch_bytes;
};

cuda_run &gpu_of(void *run) { return *static_cast<cuda_run *>(run); }

#define DEFINE_KERNEL(function)                                                                    \
  __global__ void each_##function(const verlet_data data, int32_t count) {                         \
    const auto k = static_cast<int32_t>(blockIdx.x * block + threadIdx.x);                         \
    if (k < count) function(&data, k);                                                             \
  }
VERLET_KERNELS(DEFINE_KERNEL)

#define LIST_KERNEL(function) each_##function,

void for_each(verlet_run *run, verlet_kernel kernel, int64_t count) {
  void (*const kernels[])(verlet_data, int32_t) = {VERLET_KERNELS(LIST_KERNEL)};
  const auto blocks = static_cast<unsigned>((count + block - 1) / block);
  kernels[kernel]<<<blocks, block, 0, gpu_of(run).timer.stream>>>(run->data,
                                                                  static_cast<int32_t>(count));
}

bool scan_cells(verlet_run *run) {
  cuda_run &gpu = gpu_of(run);
  const textbook_cells &cells = run->data.cells;
  const auto scan = [&] {
    return cuda_ok(cub::DeviceScan::ExclusiveSum(gpu.scratch, gpu.scratch_bytes, cells.starts,
                                                 cells.starts, cells.count + 1, gpu.timer.stream));
  };
  return (gpu.scratch || (scan() && cuda_ok(cudaMalloc(&gpu.scratch, gpu.scratch_bytes)))) &&
         scan();
}

bool zero(verlet_run *run, void *to, size_t bytes) {
  return cuda_ok(cudaMemsetAsync(to, 0, bytes, gpu_of(run).timer.stream));
}

bool copy(verlet_run *run, void *to, const void *from, size_t bytes) {
  return cuda_ok(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu_of(run).timer.stream));
}

bool read_back(verlet_run *run, void *to_host, const void *from, size_t bytes) {
  return copy(run, to_host, from, bytes) &&
         cuda_ok(cudaStreamSynchronize(gpu_of(run).timer.stream));
}

bool enqueue_once(void *state) {
  cuda_run &gpu = gpu_of(state);
  return gpu.work(&gpu.run) && cuda_ok(cudaGetLastError());
}

bool enqueue_all(void *state) {
  cuda_run &gpu = gpu_of(state);
  for (int k = 0; k < gpu.times; k++)
    if (!(gpu.graph ? cuda_ok(cudaGraphLaunch(gpu.graph, gpu.timer.stream)) : enqueue_once(state)))
      return false;
  return true;
}

// A case times only one kind of work, so it needs only one graph.
bool time_work(verlet_run *run, run_work *work, int times) {
  cuda_run &gpu = gpu_of(run);
  gpu.work = work;
  gpu.times = times;
  if (gpu.captures && !gpu.graph &&
      !timed_stream_capture(&gpu.timer, enqueue_once, run, &gpu.graph))
    return false;
  if (!timed_stream_run(&gpu.timer, enqueue_all, run)) return false;
  run->seconds += 1e-3 * gpu.timer.milliseconds;
  return true;
}

// The second work has the higher priority, so that its short kernels need not wait for long ones.
bool beside(verlet_run *run, run_work *first, run_work *second) {
  cuda_run &gpu = gpu_of(run);
  cudaStream_t const main = gpu.timer.stream, side = gpu.side.stream;
  const auto use = [&](cudaStream_t stream) {
    return run_ok(run, abut_grid_set_stream(run->grid, gpu.timer.stream = stream, &run->error));
  };
  const bool forked = cuda_ok(cudaEventRecord(gpu.side.start, main)) &&
                      cuda_ok(cudaStreamWaitEvent(side, gpu.side.start)) && use(side) &&
                      second(run) && cuda_ok(cudaEventRecord(gpu.side.stop, side));
  return use(main) && forked && first(run) && cuda_ok(cudaStreamWaitEvent(main, gpu.side.stop));
}

bool open_cuda(void *state, bench_case *parsed) {
  static const run_executor executor = {&device_space, LANES_IN_ROW, for_each,  scan_cells, zero,
                                        copy,          read_back,    time_work, beside};
  cuda_run &gpu = gpu_of(state);
  if (!device_present() || !timed_stream_open(&gpu.timer, 0) || !timed_stream_open(&gpu.side, -1))
    return false;
  gpu.run.executor = &executor;
  gpu.run.options.backend = ABUT_BACKEND_CUDA;
  gpu.run.options.stream = gpu.timer.stream;
  if (!run_open(&gpu.run, parsed)) return false;
  gpu.captures = !case_value(parsed, "uncaptured") &&
                 (gpu.run.way != RUN_TEXTBOOK || gpu.run.part == PART_REORDER);
  return true;
}

void close_cuda(void *state) {
  cuda_run &gpu = gpu_of(state);
  if (!gpu.timer.stream) return;
  cudaStreamSynchronize(gpu.timer.stream);
  if (gpu.graph) cudaGraphExecDestroy(gpu.graph);
  run_close(&gpu.run);
  device_space.release(gpu.scratch);
  if (gpu.side.stream) timed_stream_close(&gpu.side);
  timed_stream_close(&gpu.timer);
}

} // namespace

const bench_method method_cuda_run = {9,           sizeof(cuda_run), open_cuda, run_sample,
                                      run_seconds, run_inspect,      close_cuda};
