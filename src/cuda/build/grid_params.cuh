/* Computes the grid parameters with one block, in shared memory. The steps themselves are in
 * core/build/grid_params.h and core/build/cell_layout.h; this file shares them out among the
 * threads. */
#pragma once

#include "core/build/cell_layout.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/grid.h>
#include <cassert>
#include <cstdint>

namespace abut {

/* The block needs a thread for each sample on each axis. */
constexpr int params_threads = 3 * ABUT_SAMPLES;

struct params_storage {
  abut_grid_params params;
  abut_input_stats stats;
  abut_sample sample, sorted;
};

/* These two functions share out a struct's 64-bit words among the threads. The source is volatile
 * because other blocks of the same kernel may have written it. */
template <typename T>
__device__ void copy_by_block(T *to, const volatile T *from) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  for (unsigned k = threadIdx.x; k < sizeof(T) / sizeof(uint64_t); k += blockDim.x)
    reinterpret_cast<uint64_t *>(to)[k] = reinterpret_cast<const volatile uint64_t *>(from)[k];
}

template <typename T>
__device__ void zero_by_block(T *to) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  for (unsigned k = threadIdx.x; k < sizeof(T) / sizeof(uint64_t); k += blockDim.x)
    reinterpret_cast<uint64_t *>(to)[k] = 0;
}

/* Moves the input statistics to shared memory, and leaves them zeroed for the next build. Each
 * thread zeroes the words that it has copied, so no barrier is needed in between. */
__device__ inline void take_stats(const abut_build_args &args, params_storage &shared) {
  copy_by_block<abut_input_stats>(&shared.stats, args.ingest.stats);
  zero_by_block(args.ingest.stats);
  __syncthreads();
}

/* Sorts the sample along each normal: each thread counts the keys that are below its own. Flipping
 * all but the sign bit of a negative double makes the bits order as signed integers. The lowest
 * bits are then replaced by the sample's index, so that no two keys are equal. */
__device__ inline void sort_sample(params_storage &shared) {
  static_assert((ABUT_SAMPLES & (ABUT_SAMPLES - 1)) == 0, "the index must fill a bit field");
  __shared__ __align__(16) int64_t keys[3][ABUT_SAMPLES];
  const unsigned axis = threadIdx.x / ABUT_SAMPLES, index = threadIdx.x % ABUT_SAMPLES;
  if (axis < 3) {
    const int64_t bits = __double_as_longlong(shared.sample.along_normal[axis][index]);
    keys[axis][index] = ((bits < 0 ? bits ^ INT64_MAX : bits) & -ABUT_SAMPLES) | index;
  }
  __syncthreads();
  if (axis < 3) {
    int rank = 0;
#pragma unroll 16
    for (const int64_t other : keys[axis]) rank += other < keys[axis][index];
    shared.sorted.along_normal[axis][rank] = shared.sample.along_normal[axis][index];
  }
  __syncthreads();
}

/* Computes `shared.params` from `shared.stats`. Thread k calls
 * `take_sample` to store sample k. Steps that do not depend on each other go to different warps, so
 * that they run at the same time. */
template <typename TakeSample>
__device__ void compute_params_in_block(const abut_build_args &args, params_storage &shared,
                                        TakeSample take_sample) {
  static_assert(ABUT_MAX_LEVELS <= warp_size);
  assert(blockDim.x >= params_threads);
  const int thread = static_cast<int>(threadIdx.x);
  const bool has_radii = args.ingest.to.has_radii;
  abut_grid_params *const params = &shared.params;
  zero_by_block(params);
  __syncthreads();
  if (thread == ABUT_SAMPLES) abut_begin_params(&args, &shared.stats, params);
  __syncthreads();
  if (params->count) {
    if (thread < ABUT_SAMPLES) take_sample();
    if (thread == ABUT_SAMPLES && !has_radii)
      abut_choose_levels(&args, &shared.stats, params, nullptr, nullptr);
    __syncthreads();
    sort_sample(shared);
    if (has_radii) {
      if (thread == 0) abut_choose_levels(&args, &shared.stats, params, &shared.sorted, nullptr);
      __syncthreads(); /* The other warps may read level_count too. */
    }
    if (thread < warp_size && thread < params->level_count)
      abut_lay_out_level(&args, params, &shared.sorted, nullptr, thread);
    if (thread == warp_size) abut_choose_origin(params, &shared.sorted);
    /* The first warp has laid out all the levels, so thread 0 need wait only for that warp. */
    __syncwarp();
    if (thread == 0) abut_pack_levels(params);
    __syncthreads();
  }
}

__device__ inline void publish_params(const abut_build_args &args, const params_storage &shared) {
  copy_by_block<abut_grid_params>(args.params, &shared.params);
}

} // namespace abut
