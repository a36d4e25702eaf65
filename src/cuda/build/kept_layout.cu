/* The ingest, the grid parameters and the first pass of the counting sort in one kernel, for
 * particles that have only positions.
 *
 * From one step to the next the layout of the cells seldom needs to change. So each block bins its
 * tile in the previous build's layout while it ingests, and block 0 computes new parameters. If the
 * previous layout is still right, and about as good, the parameters keep it. Otherwise the sort's
 * own first pass bins the particles again. */
#include "core/build/binning.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/call.h"
#include "cuda/build/counting_sort_tiles.cuh"
#include "cuda/build/grid_params.cuh"
#include "cuda/build/speculative_params.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <cmath>
#include <cstdint>

namespace abut {
namespace {

/* Returns true if the previous build has a layout that fits this one's table. It may be no use in
 * any other way, but binning in it does no harm. */
__device__ bool can_bin_in(const abut_grid_params &previous, const abut_build_args &args) {
  return previous.level_count == 1 && previous.levels[0].mask < args.buckets;
}

/* Returns true if the previous layout finds every pair under the new parameters. */
__device__ bool is_still_exact(const abut_grid_params &previous, const abut_grid_params &fresh) {
  bool same = previous.reach == fresh.reach && previous.tolerance == fresh.tolerance &&
              previous.unit == fresh.unit && previous.rounding == fresh.rounding &&
              previous.box.periodic == fresh.box.periodic && previous.levels[0].radius == 0;
  ABUT_EACH_AXIS(a) {
    same &= previous.levels[0].span[a] == fresh.levels[0].span[a];
    ABUT_EACH_AXIS(k) same &= previous.box.vectors[a][k] == fresh.box.vectors[a][k];
  }
  return same;
}

/* Returns true if two layouts are about as fast. The origin matters only to float32's precision. */
__device__ bool is_similar(const abut_grid_params &previous, const abut_grid_params &fresh) {
  constexpr double max_change = 1.0 / 32, max_reaches = 64;
  const abut_level &a = previous.levels[0], &b = fresh.levels[0];
  const auto is_close = [](double x, double y) { return fabs(x - y) <= max_change * y; };
  bool similar = a.mask == b.mask;
  ABUT_EACH_AXIS(k) {
    similar &= is_close(a.stride[k], b.stride[k]) && is_close(a.scale[k], b.scale[k]) &&
               fabs(previous.origin[k] - fresh.origin[k]) <= max_reaches * fresh.reach;
  }
  return similar;
}

struct choice_storage {
  params_storage fresh;
  abut_grid_params previous;
};

/* The other blocks have read the previous parameters before they report, so they can then be
 * overwritten. */
template <typename Number>
__device__ __noinline__ void choose_params(const abut_build_args &args, choice_storage &shared) {
  abut_grid_params &fresh = shared.fresh.params;
  const abut_grid_params &previous = shared.previous;
  copy_by_block<abut_grid_params>(&shared.previous, args.params);
  const bool is_speculative = compute_params_meanwhile<Number>(args, shared.fresh);
  if (__syncthreads_or(threadIdx.x == 0 && is_speculative && fresh.count &&
                       can_bin_in(previous, args) && is_still_exact(previous, fresh) &&
                       is_similar(previous, fresh))) {
    copy_by_block<abut_level>(fresh.levels, previous.levels);
    __syncthreads();
    if (threadIdx.x == 0) {
      ABUT_EACH_AXIS(k) fresh.origin[k] = previous.origin[k];
      fresh.levels[0].count = fresh.count;
      fresh.keeps_layout = true;
    }
    __syncthreads();
  }
  publish_params(args, shared.fresh);
}

/* A thread loads 96 bytes before it uses any, so that the loads overlap. */
template <typename Number, bool Periodic>
__device__ void ingest_tile(const abut_build_args &args, tile_partitioner &tile, uint32_t bins) {
  constexpr int batch = 32 / sizeof(Number);
  const abut_grid_params &previous = *args.params;
  const bool bins_tile = can_bin_in(previous, args);
  const int bits = bin_bits(previous.levels[0].mask + 1, bins);
  abut_partial_stats partial{};
  Number extent = 0;
#pragma unroll
  for (int first = 0; first < items_per_thread; first += batch) {
    Number x[batch][3];
#pragma unroll
    for (int b = 0; b < batch; ++b)
      if (tile.has_round(first + b)) ABUT_EACH_AXIS(k)
    x[b][k] = __ldg(coordinate<Number>(args.ingest.from, k, tile.particle(first + b)));
#pragma unroll
    for (int b = 0; b < batch; ++b) {
      const int e = first + b;
      if (!tile.has_round(e)) break;
      const uint32_t of_warp = item_index(e) - lane();
      store_triples<sort_threads>(static_cast<Number *>(args.ingest.to.values) +
                                      3 * uint64_t{tile.first + of_warp},
                                  static_cast<int>(tile.count - of_warp), x[b]);
      if (isfinite(x[b][0]) && isfinite(x[b][1]) && isfinite(x[b][2]))
        ABUT_EACH_AXIS(k) extent = fmax(extent, fabs(x[b][k]));
      else
        abut_note_error(&partial, ABUT_CAUSE_POSITION, tile.particle(e));
      const abut_point point = {{x[b][0], x[b][1], x[b][2]}, 0};
      tile.set(e, abut_bin_in_level(&previous, previous.levels, {Periodic, false}, &point), bits);
    }
  }
  partial.extent = extent;
  report(args.ingest, partial);
  if (bins_tile) tile.write(tile.all_items());
}

template <typename Number, bool Periodic>
__global__ void __launch_bounds__(sort_threads, 2)
    ingest_in_kept_layout(const __grid_constant__ abut_build_args args,
                          const __grid_constant__ tile_partitions to) {
  __shared__ union {
    tile_storage tile;
    choice_storage choice;
  } shared;
  if (blockIdx.x == 0) {
    await_previous_kernel();
    return choose_params<Number>(args, shared.choice);
  }
  tile_partitioner tile(to, shared.tile, blockIdx.x - 1, args.ingest.to.count);
  await_previous_kernel();
  ingest_tile<Number, Periodic>(args, tile, to.bins);
}

} // namespace

void ingest_and_partition(abut_call *call, const abut_build_args &args, const tile_partitions &to) {
  with_flag(args.box.periodic, [&](auto periodic) {
    launch(call,
           args.ingest.to.is_float32 ? ingest_in_kept_layout<float, periodic()>
                                     : ingest_in_kept_layout<double, periodic()>,
           {1 + to.tiles, sort_threads}, args, to);
  });
}

} // namespace abut
