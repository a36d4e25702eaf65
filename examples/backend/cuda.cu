#include "launch.cuh"

static cudaStream_t create_stream() {
  abut_device_info device{};
  device.size = sizeof device;
  CHECK(abut_get_device_info(0, &device, &error)); // If there is no GPU, this call says why.
  cudaStream_t created;
  check_cuda(cudaStreamCreate(&created));
  return created;
}

backend_info backend(void) {
  static const backend_info info{ABUT_BACKEND_CUDA, ABUT_MEMORY_DEVICE, create_stream()};
  return info;
}

void *backend_zeros(size_t count, size_t size) {
  cudaStream_t const work = stream();
  void *array;
  check_cuda(cudaMalloc(&array, count * size));
  check_cuda(cudaMemsetAsync(array, 0, count * size, work));
  return array;
}

void *backend_upload(const void *array, size_t count, size_t size) {
  void *copy = backend_zeros(count, size);
  backend_copy(copy, array, count, size);
  return copy;
}

void backend_copy(void *to, const void *array, size_t count, size_t size) {
  check_cuda(cudaMemcpyAsync(to, array, count * size, cudaMemcpyDefault, stream()));
  check_cuda(cudaStreamSynchronize(stream()));
}

void backend_free(void *array) { check_cuda(cudaFree(array)); }

static __global__ void add_clock(int64_t *sum, int sign) {
  int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *sum += sign * now;
}

void backend_add_clock(int64_t *sum, int sign) {
  add_clock<<<1, 1, 0, stream()>>>(sum, sign);
  check_cuda(cudaGetLastError());
}

struct recorded_step {
  cudaGraphExec_t graph;
};

recorded_step *record_step(void (*step)(void *data), void *data) {
  cudaGraph_t graph;
  check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
  step(data);
  check_cuda(cudaStreamEndCapture(stream(), &graph));
  auto *recorded = new recorded_step{};
  check_cuda(cudaGraphInstantiate(&recorded->graph, graph));
  check_cuda(cudaGraphDestroy(graph));
  return recorded;
}

void replay_step(const recorded_step *recorded, int64_t times) {
  for (int64_t k = 0; k < times; k++) check_cuda(cudaGraphLaunch(recorded->graph, stream()));
}

void destroy_step(recorded_step *recorded) {
  if (recorded) check_cuda(cudaGraphExecDestroy(recorded->graph));
  delete recorded;
}
