/* Sorts the rows that are too long for a warp, in place, with the bitonic network that row_sort.cu
 * describes. Every comparison puts the smaller entry first, so a row acts as if it were padded with
 * infinities to a power of two.
 *
 * A block sorts a tile in shared memory. A huge row then takes a phase for each stage of the
 * network that compares entries of different tiles, and one for each run of stages that does not.
 * A step is one tile in one phase. The blocks take the steps in order, and wait only for steps that
 * running blocks have taken, so they cannot deadlock. */
#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/runtime/call.h"
#include "cuda/list/row.cuh"
#include "cuda/runtime/launch.cuh"
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 256, blocks_per_multiprocessor = 6;

template <bool Images>
struct tile_storage {
  int32_t j[tile_length];
  int64_t images[Images ? tile_length : 1];
};

/* A stage compares entries `distance` apart, in the merge of two sorted runs of `half` entries. */
struct stage {
  int64_t half, distance;

  __device__ int64_t lower_partner(int64_t k) const {
    return distance == half ? k ^ (2 * half - 1) : k - distance;
  }
};

/* Runs the stages from this `half` and `distance` on, as long as `half` is below `end`, on a tile
 * in shared memory. */
template <bool Images>
__device__ void run_stages(row<Images> tile, int half, int distance, int end) {
  const auto length = static_cast<int>(tile.length);
  for (; half < end; distance = half *= 2) {
    for (; distance; distance /= 2) {
      __syncthreads();
      for (int k = threadIdx.x;; k += threads) {
        /* Comparison k's upper index is k with a one inserted at the bit of `distance`. */
        const int high = 2 * k - (k & (distance - 1)) + distance;
        if (high >= length) break;
        const int low = distance == half ? high ^ (2 * half - 1) : high - distance;
        const auto a = tile.get(low), b = tile.get(high);
        if (!(b < a)) continue;
        tile.set(low, b);
        tile.set(high, a);
      }
    }
  }
}

/* Sorts a tile, or with `merges` only ends a merge of longer runs. */
template <bool Images>
__device__ void sort_tile(row<Images> whole, int64_t first, bool merges,
                          tile_storage<Images> &storage) {
  const auto length = static_cast<int>(min(whole.length - first, int64_t{tile_length}));
  const row<Images> tile(storage.j, storage.images, length);
  __syncthreads();
  for (int k = threadIdx.x; k < length; k += threads) tile.set(k, whole.get_latest(first + k));
  if (merges)
    run_stages(tile, tile_length, tile_length / 2, 2 * tile_length);
  else
    run_stages(tile, 1, 1, length);
  __syncthreads();
  for (int k = threadIdx.x; k < length; k += threads) whole.set(first + k, tile.get(k));
}

/* Makes the comparisons of a stage whose upper entries lie in a tile. */
template <bool Images>
__device__ void compare_tiles(row<Images> whole, int64_t first, stage at) {
  constexpr int per_thread = tile_length / threads;
  if (!(first & at.distance)) return;
  typename row<Images>::entry low[per_thread] = {}, high[per_thread] = {};
  const auto upper = [&](int e) { return first + e * threads + threadIdx.x; };
#pragma unroll
  for (int e = 0; e < per_thread; ++e) {
    if (upper(e) >= whole.length) break;
    low[e] = whole.get_latest(at.lower_partner(upper(e)));
    high[e] = whole.get_latest(upper(e));
  }
#pragma unroll
  for (int e = 0; e < per_thread; ++e) {
    if (!(high[e] < low[e])) continue;
    whole.set(at.lower_partner(upper(e)), high[e]);
    whole.set(upper(e), low[e]);
  }
}

/* Returns the first stage of a phase. Phase 0 sorts the tiles. */
__device__ stage stage_of(uint64_t phase) {
  stage at = {tile_length / 2, 1};
  for (; phase; --phase)
    at = at.distance < tile_length ? stage{2 * at.half, 2 * at.half}
                                   : stage{at.half, at.distance / 2};
  return at;
}

template <bool Images>
__device__ row<Images> row_of(const abut_fill_output &list, row_tile tile) {
  const abut_slots slots = abut_filled_row(&list, tile.row);
  return {list, slots.first, slots.count};
}

template <bool Images>
__device__ void sort_huge_rows(const abut_fill_output &list, long_row_work &work,
                               tile_storage<Images> &storage) {
  __shared__ uint64_t step;
  const uint64_t tiles = work.huge_tiles;
  const auto longest = static_cast<int64_t>(work.longest);
  while (blockIdx.x < tiles) {
    if (threadIdx.x == 0) step = abut_atomic_add(&work.next_step, 1);
    __syncthreads();
    const uint64_t phase = step / tiles;
    const stage at = stage_of(phase);
    if (at.half >= longest) return;
    const row_tile tile = work.tile(true, step % tiles);
    const row<Images> whole = row_of<Images>(list, tile);
    while (threadIdx.x == 0 && abut_atomic_load(&work.finished_steps) < phase * tiles) {
    }
    __threadfence();
    __syncthreads();
    const int64_t first = int64_t{tile.index} * tile_length;
    if (at.half < whole.length && at.distance >= tile_length) compare_tiles(whole, first, at);
    if (at.half < whole.length && at.distance < tile_length)
      sort_tile(whole, first, phase, storage);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) abut_atomic_add(&work.finished_steps, 1);
  }
}

template <bool Images>
__global__ void __launch_bounds__(threads)
    sort_tiles(const __grid_constant__ abut_fill_output list, const bool *nearest_images) {
  __shared__ tile_storage<Images> storage;
  await_previous_kernel();
  if (Images != sorts_images(list, nearest_images)) return;
  long_row_work &work = *static_cast<long_row_work *>(list.sort_scratch);
  for (uint64_t k = blockIdx.x; k < work.long_tiles; k += gridDim.x)
    sort_tile(row_of<Images>(list, work.tile(false, k)), 0, false, storage);
  sort_huge_rows(list, work, storage);
}

} // namespace

void sort_long_rows(abut_call *call, const abut_fill_output &list, const bool *nearest_images) {
  const launch_shape size = {int64_t{blocks_per_multiprocessor} * call->context->multiprocessors,
                             threads};
  launch(call, sort_tiles<false>, size, list, nearest_images);
  if (list.images) launch(call, sort_tiles<true>, size, list, nearest_images);
}

} // namespace abut
