/* The kernel that copies the particles' filters into cell order. Most become bit planes, from which
 * a search takes a filter's verdict on 32 candidates at once. */
#include "cuda/build/sort_filters.cuh"

#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/runtime/call.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/abut.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 256;

/* Returns to lane b the plane of bit b. Each step swaps the off-diagonal blocks of one size. */
__device__ uint32_t transpose_bits(uint32_t bits) {
  uint32_t low = 0xFFFF;
#pragma unroll
  for (int size = warp_size / 2; size; size /= 2, low ^= low << size) {
    const uint32_t other = __shfl_xor_sync(all_lanes, bits, size);
    bits = lane() & size ? (bits & ~low) | (other >> size & low)
                         : (bits & low) | (other << size & ~low);
  }
  return bits;
}

__global__ void __launch_bounds__(threads)
    sort_filters(const __grid_constant__ abut_cell_list list, abut_grid_params *params) {
  await_previous_kernel();
  const abut_particle_data &particles = list.view.particles;
  const abut_sorted_filters &to = list.filters;
  const int64_t k = thread_index(), group = k / warp_size;
  if (group > particles.count / warp_size + 1) return;
  const bool exists = k < particles.count && abut_has_sorted_index(params, static_cast<int32_t>(k));
  const int32_t i = exists ? list.view.order[k] : 0;
  if (to.categories) {
    const filter_bits bits = exists ? filter_bits_of(particles, i) : filter_bits{};
    const uint32_t plane = to.categories[k] = transpose_bits(bits.categories);
    const uint32_t used = __ballot_sync(all_lanes, plane);
    to.masks[k] = transpose_bits(bits.masks);
    if (lane() == 0 && used & ~__ldcg(&params->used_categories))
      atomicOr(&params->used_categories, used);
  }
  if (to.bodies) {
    const uint32_t plane =
        transpose_bits(exists ? body_hash(to.bodies[k] = particles.bodies[i]) : 0);
    if (lane() < ABUT_BODY_PLANES) to.body_hashes[group * ABUT_BODY_PLANES + lane()] = plane;
  }
  if (to.ghosts) {
    const uint32_t plane =
        __ballot_sync(all_lanes, exists && particles.roles[i] == ABUT_ROLE_GHOST);
    if (lane() == 0) to.ghosts[group] = plane;
  }
  if (to.spans && exists) to.spans[k] = particles.exclusion_spans[i];
}

} // namespace
} // namespace abut

void abut_cuda_sort_filters(abut_call *call, const abut_build_args *args,
                            const abut_cell_list *list) {
  using namespace abut;
  launch(call, sort_filters,
         one_thread_each(args->ingest.to.count + int64_t{2} * warp_size, threads), *list,
         args->params);
}
