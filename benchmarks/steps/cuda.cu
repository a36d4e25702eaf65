// This method runs a whole step on CUDA, as one graph, timed by events.
#include "step.h"

#include <cub/device/device_scan.cuh>
#include <cuda_runtime.h>
#include <vector>

extern "C" {
#include "../harness/device.h"
}

namespace {

constexpr int block = 128;

struct cuda_step {
  whole_step step;
  timed_stream timer;
  cudaGraphExec_t graph;
  bool only_builds; // The graph holds only the build.
  int32_t *ranks;   // The textbook build gives each particle a rank within its cell.
  void *scratch;
  size_t scratch_bytes;
};

__device__ int32_t thread_index() { return static_cast<int32_t>(blockIdx.x * block + threadIdx.x); }

int blocks(const step_data &data) { return (data.count + block - 1) / block; }

__global__ void count_cells(step_data data, int32_t *ranks) {
  const int32_t i = thread_index();
  if (i < data.count)
    ranks[i] = atomicAdd(data.cells.starts + textbook_cell_of(&data, data.xyz + 3 * size_t(i)), 1);
}

__global__ void place_in_cells(step_data data, const int32_t *ranks) {
  const int32_t i = thread_index();
  if (i >= data.count) return;
  const int32_t cell = textbook_cell_of(&data, data.xyz + 3 * size_t(i));
  textbook_place(&data, i, data.cells.starts[cell] + ranks[i]);
}

// With no scratch memory yet, this only sets its size.
bool scan_cells(cuda_step &gpu) {
  const textbook_cells &cells = gpu.step.data.cells;
  return cuda_ok(cub::DeviceScan::ExclusiveSum(gpu.scratch, gpu.scratch_bytes, cells.starts,
                                               cells.starts, cells.count + 1, gpu.timer.stream));
}

bool build(cuda_step &gpu) {
  const step_data &data = gpu.step.data;
  if (gpu.step.way != WAY_TEXTBOOK) return step_build(&gpu.step);
  const size_t bytes = (data.cells.count + 1) * sizeof(int32_t);
  if (!cuda_ok(cudaMemsetAsync(data.cells.starts, 0, bytes, gpu.timer.stream))) return false;
  count_cells<<<blocks(data), block, 0, gpu.timer.stream>>>(data, gpu.ranks);
  if (!scan_cells(gpu)) return false;
  place_in_cells<<<blocks(data), block, 0, gpu.timer.stream>>>(data, gpu.ranks);
  return true;
}

template <step_way Way, step_pass Pass>
__global__ void run_pass(step_data data) {
  if (thread_index() < data.count) run_particle(&data, Way, Pass, thread_index());
}

template <step_way Way>
void run_passes(const cuda_step &gpu) {
  const step_data &data = gpu.step.data;
  if (gpu.step.is_sph) {
    run_pass<Way, PASS_DENSITY><<<blocks(data), block, 0, gpu.timer.stream>>>(data);
    run_pass<Way, PASS_PRESSURE><<<blocks(data), block, 0, gpu.timer.stream>>>(data);
  } else {
    run_pass<Way, PASS_LENNARD_JONES><<<blocks(data), block, 0, gpu.timer.stream>>>(data);
  }
}

bool enqueue_passes(const cuda_step &gpu) {
  if (gpu.step.way == WAY_VISIT) run_passes<WAY_VISIT>(gpu);
  if (gpu.step.way == WAY_VISIT64) run_passes<WAY_VISIT64>(gpu);
  if (gpu.step.way == WAY_QUERY_VISIT) run_passes<WAY_QUERY_VISIT>(gpu);
  if (gpu.step.way == WAY_CSR) run_passes<WAY_CSR>(gpu);
  if (gpu.step.way == WAY_ITERATOR) run_passes<WAY_ITERATOR>(gpu);
  if (gpu.step.way == WAY_TEXTBOOK) run_passes<WAY_TEXTBOOK>(gpu);
  return cuda_ok(cudaGetLastError());
}

bool enqueue_step(void *state) {
  cuda_step &gpu = *static_cast<cuda_step *>(state);
  return (!gpu.step.builds || build(gpu)) && (gpu.only_builds || enqueue_passes(gpu));
}

bool open_cuda(void *state, bench_case *parsed) {
  cuda_step &gpu = *static_cast<cuda_step *>(state);
  if (!device_present() || !timed_stream_open(&gpu.timer, 0)) return false;
  gpu.step.space = &device_space;
  gpu.step.options.backend = ABUT_BACKEND_CUDA;
  gpu.step.options.stream = gpu.timer.stream;
  if (!step_open(&gpu.step, parsed)) return false;
  static const char *const parts[] = {"step", "build", nullptr};
  gpu.only_builds = case_choice(parsed, "part", parts);
  if (gpu.step.way == WAY_ROWS) return bench_fail("cuda-step has no by=rows");
  if (gpu.step.way == WAY_TEXTBOOK &&
      !(scan_cells(gpu) && cuda_ok(cudaMalloc(&gpu.scratch, gpu.scratch_bytes)) &&
        cuda_ok(cudaMalloc(&gpu.ranks, gpu.step.data.count * sizeof(int32_t)))))
    return false;
  return build(gpu) && timed_stream_capture(&gpu.timer, enqueue_step, &gpu, &gpu.graph);
}

bool launch_graph(void *state) {
  cuda_step &gpu = *static_cast<cuda_step *>(state);
  return cuda_ok(cudaGraphLaunch(gpu.graph, gpu.timer.stream));
}

bool step_cuda(void *state) {
  return timed_stream_run(&static_cast<cuda_step *>(state)->timer, launch_graph, state);
}

double event_seconds(const void *state) {
  return 1e-3 * static_cast<const cuda_step *>(state)->timer.milliseconds;
}

bool inspect_cuda(void *state, bench_report *report) {
  const cuda_step &gpu = *static_cast<cuda_step *>(state);
  const whole_step &step = gpu.step;
  if (gpu.only_builds && !(enqueue_passes(gpu) && cuda_ok(cudaStreamSynchronize(gpu.timer.stream))))
    return false;
  std::vector<int32_t> counts(step.data.count);
  return cuda_ok(cudaMemcpy(counts.data(), step.data.neighbour_counts,
                            counts.size() * sizeof(int32_t), cudaMemcpyDeviceToHost)) &&
         step_report(&step, counts.data(), report);
}

void close_cuda(void *state) {
  cuda_step &gpu = *static_cast<cuda_step *>(state);
  if (!gpu.timer.stream) return;
  cudaStreamSynchronize(gpu.timer.stream);
  if (gpu.graph) cudaGraphExecDestroy(gpu.graph);
  step_close(&gpu.step);
  device_space.release(gpu.ranks);
  device_space.release(gpu.scratch);
  timed_stream_close(&gpu.timer);
}

} // namespace

const bench_method method_cuda_step = {
    21, sizeof(cuda_step), open_cuda, step_cuda, event_seconds, inspect_cuda, close_cuda};
