/* Measures which size classes would make a crowded level together, as core/build/occupancy.h
 * describes. Each block takes one class as the level's first. The positions are not wrapped, since
 * the box has not been set up yet. */
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/build/occupancy.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <cmath>
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 1024, max_per_thread = 6, slots = 8192;

/* A slot holds a part of a cell's hash above the number of its particles, which is below `slots`.
 * Returns how many were in the cell before this one. */
__device__ uint32_t add_to_cell(uint32_t *table, uint64_t hash) {
  const uint32_t name = static_cast<uint32_t>(hash) & ~(slots - 1U);
  for (auto slot = static_cast<uint32_t>(hash >> 32);; ++slot) {
    const uint32_t found = atomicCAS(&table[slot % slots], 0, name + 1);
    if (!found) return 0;
    if ((found & ~(slots - 1U)) == name) return atomicAdd(&table[slot % slots], 1) % slots;
  }
}

__global__ void __launch_bounds__(threads)
    find_crowded_levels(const __grid_constant__ abut_ingest_args args, float merge_up_to) {
  __shared__ uint32_t table[slots], pairs, members;
  await_previous_kernel();
  abut_input_stats &stats = *args.stats;
  const int first = static_cast<int>(blockIdx.x),
            classes = min(int{ABUT_CLASSES_IN_LEVEL}, ABUT_SIZE_CLASSES - first);
  uint64_t joining = 0;
  for (int k = 1; k < classes; ++k) joining += stats.class_counts[first + k];
  if (!stats.class_counts[first] || !joining) return;

  for (int slot = threadIdx.x; slot < slots; slot += threads) table[slot] = 0;
  if (threadIdx.x == 0) pairs = members = 0;
  const int32_t count = args.to.count;
  const int per_thread =
      min(static_cast<int>(4 * sqrtf(static_cast<float>(count))) / threads + 1, max_per_thread);
  const double largest = abut_largest_reach(&stats, &args.bound);
  const double inverse_width =
      1 / abut_own_reach(&args.bound, abut_double_of(stats.class_radii[first]));
  uint64_t hashes[max_per_thread];
  int size_classes[max_per_thread];
#pragma unroll
  for (int e = 0; e < max_per_thread; ++e) {
    const int32_t i = abut_sample_index(0, e * threads + threadIdx.x + 1, count);
    const abut_point point = e < per_thread ? abut_get_point(&args.to, i) : abut_point{};
    hashes[e] = abut_hash_of_cell(point.x, inverse_width);
    size_classes[e] = e < per_thread && abut_is_active(&args.to, i)
                          ? abut_size_class(&args.bound, largest, point.radius)
                          : -1;
  }
  for (int k = 0; k < classes; ++k) {
    uint32_t own_pairs = 0, own_members = 0;
    __syncthreads();
#pragma unroll
    for (int e = 0; e < max_per_thread; ++e) {
      if (size_classes[e] != first + k) continue;
      own_pairs += add_to_cell(table, hashes[e]);
      ++own_members;
    }
    own_pairs = warp_sum(own_pairs);
    own_members = warp_sum(own_members);
    if (lane() == 0) atomicAdd(&pairs, own_pairs), atomicAdd(&members, own_members);
    __syncthreads();
    /* A particle that is drawn twice pairs with itself, which adds 1 to the occupancy. */
    if (threadIdx.x == 0 &&
        abut_occupancy_from(pairs, members, 1.0 * per_thread * threads / count) > merge_up_to + 1)
      abut_atomic_add(&stats.crowded_levels[k], uint64_t{1} << first);
  }
}

} // namespace
} // namespace abut

void abut_cuda_find_crowded_levels(abut_call *call, const abut_build_args *args) {
  using namespace abut;
  launch(call, find_crowded_levels, {ABUT_SIZE_CLASSES, threads}, args->ingest,
         args->tuning.merge_up_to);
}
