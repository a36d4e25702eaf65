/* Lets one block of a kernel compute the grid parameters while the others ingest, for particles
 * that have only positions, in three dimensions.
 *
 * Choosing the parameters takes about as long as ingesting a million particles, and the only
 * statistic that it needs here is the extent: the largest absolute coordinate. So the block
 * computes speculative parameters from a guessed extent. It then waits for the other blocks, and
 * computes the parameters again if the guess has failed. The other blocks never wait, so this
 * cannot deadlock. */
#pragma once

#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include "cuda/build/grid_params.cuh"
#include "cuda/build/input_stats.cuh"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <cmath>
#include <cstdint>

namespace abut {

/* Grid parameters are valid for any extent below the one that they were computed for. An extent of
 * 2^20 reaches covers most inputs, and its tolerance is still too small to widen the cells much. */
__device__ inline double guess_extent(const abut_ingest_args &args) {
  return 0x1p20 * fmax(abut_own_reach(&args.bound, 0), 0.0);
}

template <typename Number>
__device__ const Number *coordinate(const abut_particles &from, int axis, int64_t i) {
  const void *const first = axis == 0 ? from.x : axis == 1 ? from.y : from.z;
  return reinterpret_cast<const Number *>(static_cast<const char *>(first) + i * from.stride);
}

/* Computes the grid parameters from `shared.stats`. The sample comes from the caller's own array,
 * since the copy may be unfinished. A coordinate that is beyond the extent or not a number is
 * sampled as 0, and so is a position that abut_store_sample refuses. */
template <typename Number>
__device__ void compute_params_from_input(const abut_build_args &args, params_storage &shared) {
  const int thread = static_cast<int>(threadIdx.x), count = args.ingest.to.count;
  double x[3] = {};
  if (count && thread < ABUT_SAMPLES) {
    const int32_t i = abut_sample_index(thread, 1, count);
    ABUT_EACH_AXIS(k) x[k] = *coordinate<Number>(args.ingest.from, k, i);
  }
  if (thread == 0) shared.stats.active = count;
  compute_params_in_block(args, shared, [&] {
    ABUT_EACH_AXIS(k) {
      if (!(fabs(x[k]) <= shared.params.extent)) x[k] = 0;
      shared.sample.along_normal[k][thread] = 0;
    }
    abut_store_sample(&shared.params, x, thread, &shared.sample);
  });
}

/* The low 32 bits of stats->finished_blocks count the blocks that have finished. The high 32 bits
 * count those with a mismatch: an error, or a coordinate that is not below the guess. */
constexpr uint64_t one_mismatch = uint64_t{1} << 32;

/* All the threads of an ingesting block call this, to publish their statistics. The memory fence
 * makes them visible before the block counts as finished. */
__device__ inline void report(const abut_ingest_args &args, abut_partial_stats partial) {
  abut_input_stats *const stats = args.stats;
  partial = merge_in_block(partial);
  if (threadIdx.x) return;
  const bool mismatch = partial.error_flag || !(partial.extent < guess_extent(args));
  abut_set_error(&stats->error_flag, partial.error_flag);
  abut_atomic_max(&stats->extent, abut_bits_of(partial.extent));
  __threadfence();
  abut_atomic_add(&stats->finished_blocks, mismatch ? 1 + one_mismatch : 1);
}

/* Waits for all the other blocks, and returns true if the speculative parameters can stay. They
 * cannot after a mismatch, nor if the large guess may have caused an error, a possible overflow or
 * a wide tolerance. If they stay, this zeroes the statistics for the next build. If not, the memory
 * fence pairs with that in `report`, so that take_stats reads the final values. */
__device__ inline bool await_reports(abut_input_stats *stats, const abut_grid_params &speculative) {
  uint64_t reports = 0;
  while ((reports = abut_atomic_load(&stats->finished_blocks)) % one_mismatch != gridDim.x - 1) {
  }
  const bool is_valid = reports < one_mismatch && !speculative.error_flag &&
                        !speculative.shift_may_overflow &&
                        speculative.tolerance < speculative.reach / 1024;
  if (is_valid)
    stats->extent = stats->finished_blocks = 0;
  else
    __threadfence();
  return is_valid;
}

/* Leaves the parameters in `shared`, once all the other blocks have reported. Returns true if they
 * are the speculative ones. */
template <typename Number>
__device__ bool compute_params_meanwhile(const abut_build_args &args, params_storage &shared) {
  if (threadIdx.x == 0) {
    shared.stats.error_flag = shared.stats.radius = shared.stats.from_first_ghost = 0;
    shared.stats.extent = abut_bits_of(guess_extent(args.ingest));
  }
  /* Both computations go through one loop, so that the kernel holds their code only once. */
#pragma unroll 1
  for (bool speculative = true;; speculative = false) {
    compute_params_from_input<Number>(args, shared);
    if (!speculative ||
        __syncthreads_or(threadIdx.x == 0 && await_reports(args.ingest.stats, shared.params)))
      return speculative;
    take_stats(args, shared);
  }
}

} // namespace abut
