/* The first steps of a build: the ingest, the count of each size class if there are radii, and the
 * choice of the grid parameters. All run on the device, so the host need not wait for their
 * results. */
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "cuda/build/grid_params.cuh"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <cmath>
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 768;

/* Finds the number of particles and the largest radius in each size class. The classes are relative
 * to the largest reach, so this must follow the ingest. */
__global__ void __launch_bounds__(threads)
    count_size_classes(const __grid_constant__ abut_ingest_args args) {
  __shared__ uint32_t counts[ABUT_SIZE_CLASSES];
  __shared__ uint64_t radii[ABUT_SIZE_CLASSES];
  await_previous_kernel();
  if (args.stats->error_flag) return;
  if (threadIdx.x < ABUT_SIZE_CLASSES) radii[threadIdx.x] = counts[threadIdx.x] = 0;
  __syncthreads();
  const double largest = abut_largest_reach(args.stats, &args.bound);
  for (int64_t k = thread_index(); k < args.to.count; k += thread_count()) {
    const auto i = static_cast<int32_t>(k);
    if (!abut_is_active(&args.to, i)) continue;
    const double radius = fabs(abut_get_point(&args.to, i).radius);
    const int size_class = abut_size_class(&args.bound, largest, radius);
    /* The lowest lane of each size class counts all the warp's particles of that class. */
    const peers same_class(size_class);
    if (!same_class.rank()) atomicAdd(&counts[size_class], same_class.count());
    abut_atomic_max(&radii[size_class], abut_bits_of(radius));
  }
  __syncthreads();
  if (threadIdx.x >= ABUT_SIZE_CLASSES || !counts[threadIdx.x]) return;
  abut_atomic_add(&args.stats->class_counts[threadIdx.x], counts[threadIdx.x]);
  abut_atomic_max(&args.stats->class_radii[threadIdx.x], radii[threadIdx.x]);
}

/* nvcc 12.0 aborts on make_grid_params if its argument is a __grid_constant__. */
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
#define PARAMS_GRID_CONSTANT
#else
#define PARAMS_GRID_CONSTANT __grid_constant__
#endif

__global__ void __launch_bounds__(params_threads)
    make_grid_params(const PARAMS_GRID_CONSTANT abut_build_args args) {
  __shared__ params_storage shared;
  await_previous_kernel();
  take_stats(args, shared);
  compute_params_in_block(
      args, shared, [&] { abut_take_sample(&args, &shared.params, threadIdx.x, &shared.sample); });
  publish_params(args, shared);
}

} // namespace
} // namespace abut

bool abut_cuda_has_only_positions(const abut_build_args *args) {
  return args->ingest.from.dimensions == 3 && !args->ingest.to.has_radii &&
         !abut_has_attributes(&args->ingest.to);
}

void abut_cuda_grid_params(abut_call *call, const abut_build_args *args) {
  using namespace abut;
  const abut_particle_data &particles = args->ingest.to;
  if (abut_cuda_has_only_positions(args)) {
    abut_cuda_ingest_fused(call, args);
    return;
  }
  abut_cuda_ingest(call, &args->ingest);
  if (particles.has_radii) {
    launch(call, count_size_classes, grid_stride_shape(call, particles.count, threads),
           args->ingest);
    abut_cuda_find_crowded_levels(call, args);
  }
  launch(call, make_grid_params, {1, params_threads}, *args);
}
