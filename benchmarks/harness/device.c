#include "device.h"

#include "failure.h"

bool cuda_ok(cudaError_t status) {
  return status == cudaSuccess || bench_fail("CUDA: %s", cudaGetErrorString(status));
}

bool device_present(void) {
  abut_device_info info = {.size = sizeof info};
  abut_error error;
  return abut_get_device_info(0, &info, &error) == ABUT_OK ||
         bench_fail(BENCH_UNAVAILABLE "%s", error.message);
}

static void *allocate_device(size_t bytes) {
  void *pointer;
  return cudaMalloc(&pointer, bytes) == cudaSuccess ? pointer : NULL;
}

static void *allocate_pinned(size_t bytes) {
  void *pointer;
  return cudaMallocHost(&pointer, bytes) == cudaSuccess ? pointer : NULL;
}

static void release_device(void *pointer) { cudaFree(pointer); }

static void release_pinned(void *pointer) { cudaFreeHost(pointer); }

/* A copy from pageable memory may return early, and non-blocking streams would not wait for it. */
static bool fill(void *to, const void *from_host, size_t bytes) {
  return cuda_ok(cudaMemcpy(to, from_host, bytes, cudaMemcpyDefault)) &&
         cuda_ok(cudaDeviceSynchronize());
}

const memory_space device_space = {ABUT_MEMORY_DEVICE, allocate_device, release_device, fill};
const memory_space pinned_space = {ABUT_MEMORY_DEVICE, allocate_pinned, release_pinned, fill};

bool timed_stream_open(timed_stream *timer, int priority) {
  return cuda_ok(cudaStreamCreateWithPriority(&timer->stream, cudaStreamNonBlocking, priority)) &&
         cuda_ok(cudaEventCreate(&timer->start)) && cuda_ok(cudaEventCreate(&timer->stop));
}

bool timed_stream_capture(timed_stream *timer, enqueue_function *enqueue, void *state,
                          cudaGraphExec_t *executable) {
  if (!cuda_ok(cudaStreamBeginCapture(timer->stream, cudaStreamCaptureModeGlobal))) return false;
  const bool enqueued = enqueue(state);
  cudaGraph_t graph = NULL;
  const cudaError_t ended = cudaStreamEndCapture(timer->stream, &graph);
  const bool made =
      enqueued && cuda_ok(ended) &&
      cuda_ok(cudaGraphInstantiate(executable, graph, cudaGraphInstantiateFlagUseNodePriority));
  if (graph) cudaGraphDestroy(graph);
  return made;
}

bool timed_stream_run(timed_stream *timer, enqueue_function *enqueue, void *state) {
  return cuda_ok(cudaEventRecord(timer->start, timer->stream)) && enqueue(state) &&
         cuda_ok(cudaEventRecord(timer->stop, timer->stream)) &&
         cuda_ok(cudaEventSynchronize(timer->stop)) &&
         cuda_ok(cudaEventElapsedTime(&timer->milliseconds, timer->start, timer->stop));
}

void timed_stream_close(timed_stream *timer) {
  if (timer->start) cudaEventDestroy(timer->start);
  if (timer->stop) cudaEventDestroy(timer->stop);
  cudaStreamDestroy(timer->stream);
}
