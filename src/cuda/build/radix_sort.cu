/* Builds the cell list with CUB's radix sort, which serves inputs of any size. It sorts the
 * particles' indices by bucket. A gather then writes the particles in that order and counts each
 * bucket, and a scan turns the counts into starts. */
#include "core/build/binning.h"
#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "cuda/build/binning.cuh"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <cstddef>
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

namespace abut {
namespace {

namespace cub = abut_cccl::cub;
constexpr int threads = 256;

/* Writes each particle's bucket as its sort key. A particle that is not binned gets `unbinned_key`,
 * which sorts last. */
template <bool Periodic, bool HasRadiiOrFilters>
__global__ void __launch_bounds__(threads)
    make_keys(const __grid_constant__ sort_args args, uint32_t *keys, int32_t *indices,
              uint32_t unbinned_key) {
  await_previous_kernel();
  if (thread_index() >= args.particles.count) return;
  const auto i = static_cast<int32_t>(thread_index());
  const abut_point point = abut_get_point(&args.particles, i);
  keys[i] = is_binned<HasRadiiOrFilters>(args, i)
                ? bin_particle<Periodic, HasRadiiOrFilters>(args, i, point).bucket
                : unbinned_key;
  indices[i] = i;
}

/* Bins each particle again, now in sorted order, writes it to the cell list, and counts it in
 * `starts`. `order` may be the cell list's own array. */
template <bool Periodic, bool HasRadiiOrFilters>
__global__ void __launch_bounds__(threads)
    gather(const __grid_constant__ sort_args args, const int32_t *order) {
  await_previous_kernel();
  if (thread_index() >= args.params->count || args.params->error_flag) return;
  const auto sorted_index = static_cast<uint32_t>(thread_index());
  const int32_t i = order[sorted_index];
  const abut_point point = abut_get_point(&args.particles, i);
  const abut_binned_particle binned = bin_particle<Periodic, HasRadiiOrFilters>(args, i, point);
  store_position(args.arrays, sorted_index, binned.position, i);
  store_cell(args.arrays, sorted_index, binned.bucket, binned.boundary_flags);
  if (HasRadiiOrFilters && args.arrays.radius) args.arrays.radius[sorted_index] = binned.radius;
  atomicAdd(&args.arrays.starts[binned.bucket], 1);
}

/* Sorts by only as many bits as the keys need; with roles, `unbinned_key` is one more key. With
 * null scratch, it enqueues nothing and returns the bytes of scratch that it needs. */
size_t radix_sort(abut_call *call, const abut_build_args *args, cub::DoubleBuffer<uint32_t> &keys,
                  cub::DoubleBuffer<int32_t> &indices, void *scratch, size_t bytes) {
  const uint64_t distinct = uint64_t{args->buckets} + (args->ingest.to.roles != nullptr);
  const int bits = __builtin_ctzll(abut_power_of_two(distinct));
  run_cub(call, "the radix sort", [&] {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, indices, args->ingest.to.count, 0,
                                           bits, stream_of(call));
  });
  return bytes;
}

size_t sort_scratch(abut_call *call, const abut_build_args *args) {
  cub::DoubleBuffer<uint32_t> keys;
  cub::DoubleBuffer<int32_t> indices;
  return radix_sort(call, args, keys, indices, nullptr, 0);
}

/* Returns the size of an array with 32 bits for each particle, rounded up to 256 bytes so that what
 * follows it is aligned. */
int64_t array_bytes(const abut_build_args *args) {
  return abut_divide_up(args->ingest.to.count, 64) * 256;
}

} // namespace
} // namespace abut

int64_t abut_cuda_radix_scratch(abut_call *call, const abut_build_args *args) {
  const int64_t scan = abut_cuda_table_scratch(call, args->buckets);
  const auto sort = static_cast<int64_t>(abut::sort_scratch(call, args));
  return 2 * abut::array_bytes(args) + ABUT_MAX(scan, sort);
}

void abut_cuda_radix_sort(abut_call *call, const abut_build_args *args,
                          const abut_cell_list_arrays *arrays) {
  using namespace abut;
  const sort_args sort = {args->ingest.to, *arrays, args->params};
  const launch_shape per_particle = one_thread_each(sort.particles.count, threads);
  char *const scratch = static_cast<char *>(arrays->scratch);
  void *const cub_scratch = scratch + 2 * array_bytes(args);
  /* The cell list's own arrays serve as the second halves of CUB's double buffers. */
  cub::DoubleBuffer<uint32_t> keys(reinterpret_cast<uint32_t *>(scratch), arrays->buckets);
  cub::DoubleBuffer<int32_t> indices(reinterpret_cast<int32_t *>(scratch + array_bytes(args)),
                                     arrays->order);

  abut_cuda_grid_params(call, args);
  abut_begin_stage(call, ABUT_STAGE_KEYS);
  with_build_variant(sort, [&](auto periodic, auto has_radii_or_filters) {
    launch(call, make_keys<periodic(), has_radii_or_filters()>, per_particle, sort, keys.Current(),
           indices.Current(), args->buckets);
  });

  abut_begin_stage(call, ABUT_STAGE_SORT);
  const size_t bytes = sort_scratch(call, args);
  if (call->dry_run && sort.particles.count) {
    /* CUB has another kernel for short inputs, which a dry run must load too. */
    abut_build_args shortest = *args;
    shortest.ingest.to.count = 1;
    radix_sort(call, &shortest, keys, indices, cub_scratch, bytes);
  }
  radix_sort(call, args, keys, indices, cub_scratch, bytes);

  abut_begin_stage(call, ABUT_STAGE_GATHER);
  abut_cuda_zero(call, arrays->starts, 4 * (int64_t{args->buckets} + 1));
  with_build_variant(sort, [&](auto periodic, auto has_radii_or_filters) {
    launch(call, gather<periodic(), has_radii_or_filters()>, per_particle, sort,
           static_cast<const int32_t *>(indices.Current()));
  });

  abut_begin_stage(call, ABUT_STAGE_SCAN);
  abut_cuda_scan_table(call, arrays->starts, args->buckets, cub_scratch);
}
