/* Builds the cell list with two counting sorts in shared memory, so that device memory is read and
 * written in contiguous pieces. A tile is a range of consecutive particles in the caller's order,
 * and a bin is a range of consecutive buckets.
 *
 * In partition_tile, each block finds the buckets of one tile's particles, and writes their records
 * grouped by bin. In sort_bin, each block collects one bin's records from all the tiles, and sorts
 * them by bucket. Inputs that are too large for this take radix_sort.cu. */
#include "core/build/binning.h"
#include "core/build/cell_layout.h"
#include "core/build/cell_list.h"
#include "core/build/grid_params.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "cuda/build/binning.cuh"
#include "cuda/build/counting_sort_bins.cuh"
#include "cuda/build/counting_sort_block.cuh"
#include "cuda/build/counting_sort_tiles.cuh"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <cassert>
#include <cstdint>

namespace abut {
namespace {

/* Returns a mask whose bit e says that item e, one of the thread's `items`, belongs in the cell
 * list. The tile begins at index `first`. */
template <bool HasRadiiOrFilters>
__device__ uint32_t binned_items(const sort_args &args, uint32_t first, uint32_t items) {
  if (!(HasRadiiOrFilters && args.particles.roles) && !abut_needs_range_check(args.params))
    return items;
  uint32_t binned = 0;
#pragma unroll 1
  for (uint32_t e = 0; items >> e; ++e)
    binned |= uint32_t{is_binned<HasRadiiOrFilters>(args, first + item_index(e))} << e;
  return binned;
}

__device__ uint32_t bins_in_use(const abut_grid_params &params, const tile_partitions &partitions) {
  return params.level_count > 1 ? partitions.bins : partitions.bins_of_one_level;
}

template <bool Periodic, bool HasRadiiOrFilters>
__global__ void __launch_bounds__(sort_threads, 2)
    partition_tile(const __grid_constant__ sort_args args,
                   const __grid_constant__ tile_partitions to) {
  __shared__ tile_storage shared;
  tile_partitioner tile(to, shared, blockIdx.x, args.particles.count);
  await_previous_kernel();
  if (!args.params->level_count || args.params->keeps_layout) return;

  const int bits = bin_bits(abut_bucket_count(args.params), bins_in_use(*args.params, to));
  const uint32_t binned = binned_items<HasRadiiOrFilters>(args, tile.first, tile.all_items());
  const auto point = [&](int e) { return abut_get_point(&args.particles, tile.particle(e)); };
#pragma unroll
  for (int e = 0; e < items_per_thread; ++e) {
    if (!tile.has_round(e)) break;
    tile.set(e, bin_particle<Periodic, HasRadiiOrFilters>(args, tile.particle(e), point(e)), bits);
  }
  tile.write(binned);
  if (HasRadiiOrFilters && to.radii)
    tile.write_radii([&](int e) { return abut_float32_length(args.params, point(e).radius); });
}

__global__ void __launch_bounds__(sort_threads, 2)
    sort_bin(const __grid_constant__ sort_args args, const __grid_constant__ tile_partitions from) {
  __shared__ bin_storage storage;
  /* The first barrier in bin_sorter::list_sources orders these stores before the counting. */
  for (int k = threadIdx.x; k < max_buckets_per_bin; k += sort_threads) storage.words[k] = 0;
  await_previous_kernel();
  const uint32_t buckets = abut_bucket_count(args.params);
  if (thread_index() == 0) args.arrays.starts[buckets] = args.params->count;
  if (!buckets) return;
  const int bits = bin_bits(buckets, bins_in_use(*args.params, from));
  const uint32_t first = blockIdx.x << bits;
  if (first < buckets)
    bin_sorter(args, from, storage, first, min(1U << bits, buckets - first)).sort();
}

/* Rounds `wanted` up to a power of two, and clamps it between two others. */
uint32_t power_of_two_within(int64_t wanted, int64_t low, int64_t high) {
  const auto rounded = static_cast<int64_t>(abut_power_of_two(static_cast<uint64_t>(wanted)));
  return static_cast<uint32_t>(ABUT_MIN(ABUT_MAX(rounded, low), high));
}

/* Small inputs get smaller tiles and bins, so that about this many blocks keep every multiprocessor
 * busy. */
constexpr int enough_blocks = 256;

/* Chooses the tile size and the numbers of tiles and bins. The particles may occupy only half of
 * the buckets, so the average bin is sized for half of what a block can sort in registers. That
 * rule stops at as many bins as a tile has particles, since beyond it most tiles would have nothing
 * for a given bin. There are always enough bins to cover the table. Several levels fill it less
 * evenly, and get twice as many. */
tile_partitions size_partitions(const abut_build_args *args) {
  const int64_t count = args->ingest.to.count;
  const int64_t bins_for_particles =
      ABUT_MIN(abut_divide_up(count, items_per_block / 2), int64_t{items_per_block});
  const int64_t bins =
      ABUT_MAX(bins_for_particles, abut_divide_up(args->buckets, max_buckets_per_bin));
  tile_partitions sizes{};
  sizes.tile_size =
      power_of_two_within(abut_divide_up(count, enough_blocks), sort_threads, items_per_block);
  sizes.tiles = static_cast<uint32_t>(abut_divide_up(count, sizes.tile_size));
  sizes.bins_of_one_level = power_of_two_within(
      bins, power_of_two_within(count / sort_threads, scan_items, enough_blocks), max_bins);
  sizes.bins = ABUT_MIN(sizes.bins_of_one_level << args->ingest.to.has_radii, uint32_t{max_bins});
  return sizes;
}

int64_t partition_bytes(const abut_particle_data &particles) {
  return int64_t{particles.count} *
         static_cast<int64_t>(sizeof(record) + particles.has_radii * sizeof(float));
}

} // namespace
} // namespace abut

bool abut_cuda_fits_counting_sort(const abut_build_args *args) {
  using namespace abut;
  return args->ingest.to.count <= max_tiles * items_per_block &&
         args->buckets <= max_bins * max_buckets_per_bin;
}

/* The scratch holds the records, the radii and the 16-bit starts. It must suffice for any smaller
 * build too, which may have smaller tiles, and up to `enough_blocks` of them. */
int64_t abut_cuda_counting_scratch(const abut_build_args *args) {
  using namespace abut;
  const tile_partitions sizes = size_partitions(args);
  const int64_t tiles = sizes.tile_size == sort_threads
                            ? sizes.tiles
                            : ABUT_MAX(sizes.tiles, uint32_t{enough_blocks});
  return partition_bytes(args->ingest.to) + 2 * tiles * (sizes.bins + 1);
}

void abut_cuda_counting_sort(abut_call *call, const abut_build_args *args,
                             const abut_cell_list_arrays *arrays) {
  using namespace abut;
  assert(abut_cuda_fits_counting_sort(args));
  const sort_args sort = {args->ingest.to, *arrays, args->params};
  /* The records come first in the scratch, since they need the most alignment. */
  char *const scratch = static_cast<char *>(arrays->scratch);
  tile_partitions partitions = size_partitions(args);
  partitions.records = reinterpret_cast<record *>(scratch);
  if (sort.particles.has_radii)
    partitions.radii = reinterpret_cast<float *>(partitions.records + sort.particles.count);
  partitions.starts = reinterpret_cast<uint16_t *>(scratch + partition_bytes(sort.particles));

  if (abut_cuda_has_only_positions(args))
    ingest_and_partition(call, *args, partitions);
  else
    abut_cuda_grid_params(call, args);
  abut_begin_stage(call, ABUT_STAGE_KEYS);
  with_build_variant(sort, [&](auto periodic, auto has_radii_or_filters) {
    launch(call, partition_tile<periodic(), has_radii_or_filters()>,
           {partitions.tiles, sort_threads}, sort, partitions);
  });
  abut_begin_stage(call, ABUT_STAGE_SORT);
  launch(call, sort_bin, {partitions.bins, sort_threads}, sort, partitions);
}
