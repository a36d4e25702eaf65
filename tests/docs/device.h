/* The guides' programs for the GPU share these functions. */
#ifndef TESTS_DOCS_DEVICE_H
#define TESTS_DOCS_DEVICE_H

#include "expect.h"

#include <cuda_runtime_api.h>

#define CUDA(call) EXPECT((call) == cudaSuccess)

/* Returns a new stream, or skips the test if there is no GPU. */
static inline cudaStream_t create_stream(void) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) exit(77);
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  return stream;
}

static inline void *upload(const void *from, size_t bytes) {
  void *to;
  CUDA(cudaMalloc(&to, bytes));
  CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
  return to;
}

/* Launches a graph twice, waits for it, and destroys it. */
static inline void replay_twice(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t step;
  CUDA(cudaGraphInstantiate(&step, graph, 0));
  for (int k = 0; k < 2; k++) CUDA(cudaGraphLaunch(step, stream));
  CUDA(cudaStreamSynchronize(stream));
  CUDA(cudaGraphExecDestroy(step));
  CUDA(cudaGraphDestroy(graph));
}

#endif
