// The examples' CUDA files launch their kernels through these helpers.
#ifndef EXAMPLES_LAUNCH_CUH
#define EXAMPLES_LAUNCH_CUH

#include "backend.h"

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

inline cudaStream_t stream() { return static_cast<cudaStream_t>(backend().stream); }

__device__ inline int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// Enqueues a kernel with at least `threads` threads.
template <typename State>
void launch(void (*kernel)(State), int64_t threads, const State &state) {
  constexpr int block = 128;
  if (threads == 0) return;
  kernel<<<static_cast<unsigned>((threads + block - 1) / block), block, 0, stream()>>>(state);
  check_cuda(cudaGetLastError());
}

#endif
