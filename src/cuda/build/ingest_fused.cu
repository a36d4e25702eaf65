/* The ingest and the choice of the grid parameters in one kernel, for particles that have only
 * positions, in three dimensions. The last block computes the parameters, as speculative_params.cuh
 * describes. */
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/call.h"
#include "core/runtime/error_flag.h"
#include "cuda/build/grid_params.cuh"
#include "cuda/build/speculative_params.cuh"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <cmath>
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = params_threads, resident_blocks = 3;

/* Copies and checks this block's share of the positions. Each thread keeps to one axis, so that
 * consecutive threads store consecutive numbers. A thread loads 96 bytes before it stores any, so
 * that the loads overlap. */
template <typename Number>
__device__ abut_partial_stats copy_positions(const abut_ingest_args &args) {
  constexpr int unroll = 96 / sizeof(Number);
  static_assert(threads % 3 == 0);
  const int axis = static_cast<int>(threadIdx.x % 3);
  const uint32_t count = args.to.count, step = (gridDim.x - 1) * (threads / 3);
  Number *const to = static_cast<Number *>(args.to.values) + axis;
  abut_partial_stats partial{};
  Number extent = 0;
  for (uint32_t first = blockIdx.x * (threads / 3) + threadIdx.x / 3; first < count;
       first += unroll * step) {
    Number values[unroll];
#pragma unroll
    for (int e = 0; e < unroll; ++e)
      values[e] = first + e * step < count
                      ? __ldcs(coordinate<Number>(args.from, axis, first + e * step))
                      : 0;
#pragma unroll
    for (int e = 0; e < unroll; ++e) {
      const uint32_t i = first + e * step;
      if (i >= count) break;
      to[3 * uint64_t{i}] = values[e];
      if (isfinite(values[e]))
        extent = fmax(extent, fabs(values[e]));
      else
        abut_note_error(&partial, ABUT_CAUSE_POSITION, i);
    }
  }
  partial.extent = extent;
  return partial;
}

template <typename Number>
__global__ void __launch_bounds__(threads, resident_blocks)
    ingest_fused(const __grid_constant__ abut_build_args args) {
  __shared__ params_storage shared;
  await_previous_kernel();
  if (blockIdx.x < gridDim.x - 1) return report(args.ingest, copy_positions<Number>(args.ingest));
  compute_params_meanwhile<Number>(args, shared);
  publish_params(args, shared);
}

} // namespace
} // namespace abut

void abut_cuda_ingest_fused(abut_call *call, const abut_build_args *args) {
  using namespace abut;
  const int64_t resident = int64_t{resident_blocks} * call->context->multiprocessors;
  /* The extra block computes the parameters. */
  const int64_t blocks = 1 + abut_divide_up(args->ingest.to.count, threads);
  launch(call, args->ingest.to.is_float32 ? ingest_fused<float> : ingest_fused<double>,
         {ABUT_MIN(blocks, resident), threads}, *args);
}
