/* Sorts each row of a list in place, by j and then by image. CUB's segmented sort would synchronise
 * with the host, and so cannot be captured in a graph.
 *
 * A warp takes 32 rows, and chooses each one's method by its length. Without images, rows of up to
 * 256 entries are sorted in registers, by as many lanes as they need. With images, one lane sorts a
 * row of up to 8 entries by insertion, and the warp sorts one of up to 128 by rank. It leaves
 * any longer row to long_rows.cu. */
#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "cuda/functions.h"
#include "cuda/list/row.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 128, per_lane = 8;

/* One lane sorts a short row alone. */
template <typename Row>
__device__ void insertion_sort(Row r) {
  for (int sorted = 1; sorted < r.length; ++sorted) {
    const auto value = r.get(sorted);
    int k = sorted;
    for (; k > 0 && value < r.get(k - 1); --k) r.set(k, r.get(k - 1));
    r.set(k, value);
  }
}

/* The warp sorts a row of up to 32 * `PerLane` entries. An entry's rank is the number of entries
 * that are smaller, or equal and earlier. The barrier separates all the reads from the writes. */
template <int PerLane, typename Row>
__device__ void rank_sort(Row r) {
  const int length = static_cast<int>(r.length);
  typename Row::entry values[PerLane];
  int rank[PerLane] = {};
#pragma unroll
  for (int e = 0; e < PerLane; ++e) values[e] = r.get(min(e * warp_size + lane(), length - 1));
#pragma unroll 4
  for (int k = 0; k < length; ++k) {
    const auto other = r.get(k);
#pragma unroll
    for (int e = 0; e < PerLane; ++e)
      rank[e] += k < e * warp_size + lane() ? !(values[e] < other) : other < values[e];
  }
  __syncwarp();
#pragma unroll
  for (int e = 0; e < PerLane; ++e)
    if (e * warp_size + lane() < length) r.set(rank[e], values[e]);
}

/* Sorts the values in the registers of `Lanes` adjacent lanes with a bitonic network. Each lane
 * holds consecutive elements, so that most comparisons need no shuffle.
 *
 * Element k is compared with element k ^ partner_xor, and the upper of the two keeps the larger
 * value. The first step of each merge pairs the elements from opposite ends, so that all the
 * sequences ascend. The low bits of partner_xor choose the register, and the high bits the lane. */
template <int Lanes>
__device__ void sort_network(uint32_t (&values)[per_lane]) {
#pragma unroll
  for (int size = 2; size <= Lanes * per_lane; size *= 2) {
#pragma unroll
    for (int distance = size / 2; distance; distance /= 2) {
      const int partner_xor = distance == size / 2 ? size - 1 : distance;
      uint32_t other[per_lane];
#pragma unroll
      for (int e = 0; e < per_lane; ++e) {
        other[e] = values[e ^ partner_xor % per_lane];
        if (partner_xor / per_lane)
          other[e] = __shfl_xor_sync(all_lanes, other[e], partner_xor / per_lane);
      }
#pragma unroll
      for (int e = 0; e < per_lane; ++e) {
        const bool upper = distance < per_lane ? e & distance : lane() & distance / per_lane;
        values[e] = upper ? max(values[e], other[e]) : min(values[e], other[e]);
      }
    }
  }
}

struct warp_storage {
  uint32_t entries[warp_size * (per_lane + 1)]; /* padded against bank conflicts */
  uint8_t owners[warp_size];                    /* the lanes whose rows are being sorted */
};

/* Each lane passes its own row. This sorts the rows that need a group of `Lanes` lanes, 32 /
 * `Lanes` of them at a time, and then calls itself for groups twice as large. */
template <int Lanes>
__device__ void sort_in_groups(const abut_fill_output &list, int64_t first, int64_t length,
                               warp_storage &storage) {
  const bool is_selected =
      length > (Lanes > 1 ? Lanes / 2 * per_lane : 1) && length <= Lanes * per_lane;
  const unsigned selected = __ballot_sync(all_lanes, is_selected);
  const int rows = __popc(selected), lane_in_group = lane() % Lanes;
  if (is_selected) storage.owners[__popc(selected & ((1U << lane()) - 1))] = lane();
  __syncwarp();
#pragma unroll 1
  for (int done = 0; done < rows; done += warp_size / Lanes) {
    const int row = done + lane() / Lanes, owner = storage.owners[min(row, rows - 1)];
    int32_t *const j = list.j + __shfl_sync(all_lanes, first, owner) + lane_in_group;
    const int row_length = __shfl_sync(all_lanes, static_cast<int>(length), owner);
    const int left = row < rows ? row_length - lane_in_group : 0;
    uint32_t values[per_lane];
    /* The loads are coalesced, since the order of the input does not matter. The padding sorts
     * last. */
#pragma unroll
    for (int e = 0; e < per_lane; ++e) values[e] = e * Lanes < left ? j[e * Lanes] : UINT32_MAX;
    sort_network<Lanes>(values);
    /* The values are transposed through shared memory, so that the stores are coalesced too. */
#pragma unroll
    for (int e = 0; e < per_lane; ++e) storage.entries[lane() * (per_lane + 1) + e] = values[e];
    __syncwarp();
#pragma unroll
    for (int e = 0; e < per_lane; ++e) {
      const int k = (lane() - lane_in_group) * per_lane + e * Lanes + lane_in_group;
      if (e * Lanes < left) j[e * Lanes] = static_cast<int32_t>(storage.entries[k + k / per_lane]);
    }
    __syncwarp();
  }
  if constexpr (Lanes < warp_size) sort_in_groups<2 * Lanes>(list, first, length, storage);
}

/* The warp lists the tiles of one row for long_rows.cu. */
__device__ void set_aside(long_row_work &work, int32_t i, int64_t length) {
  const auto tiles = static_cast<int32_t>(abut_divide_up(length, tile_length));
  uint64_t first = 0;
  if (lane() == 0) {
    first = abut_atomic_add(tiles > 1 ? &work.huge_tiles : &work.long_tiles, tiles);
    if (tiles > 1) abut_atomic_max(&work.longest, length);
  }
  first = __shfl_sync(all_lanes, first, 0);
  for (int32_t index = lane(); index < tiles; index += warp_size)
    work.tile(tiles > 1, first + index) = {i, index};
}

template <bool Images>
__global__ void __launch_bounds__(threads) sort_rows(const __grid_constant__ abut_fill_output list,
                                                     const bool *nearest_images, int32_t rows) {
  await_previous_kernel();
  if (Images != sorts_images(list, nearest_images)) return;
  const int64_t i = thread_index();
  const auto [first, length] = i < rows ? abut_filled_row(&list, i) : abut_slots{};
  if constexpr (Images) {
    if (length <= per_lane) insertion_sort(row<Images>(list, first, length));
  } else {
    __shared__ warp_storage storages[threads / warp_size];
    sort_in_groups<1>(list, first, length, storages[threadIdx.x / warp_size]);
  }
  const bool sorted = length <= (Images ? per_lane : warp_size * per_lane);
  /* The whole warp takes the remaining rows in turn. */
  for (unsigned rest = __ballot_sync(all_lanes, !sorted); rest; rest &= rest - 1) {
    const int owner = abut_lowest_bit(rest);
    const row<Images> r(list, __shfl_sync(all_lanes, first, owner),
                        __shfl_sync(all_lanes, length, owner));
    if (!Images || r.length > short_row)
      set_aside(*static_cast<long_row_work *>(list.sort_scratch),
                static_cast<int32_t>(i - lane() + owner), r.length);
    else if (r.length > 2 * warp_size)
      rank_sort<short_row / warp_size>(r);
    else if (r.length > warp_size)
      rank_sort<2>(r);
    else
      rank_sort<1>(r);
  }
}

} // namespace
} // namespace abut

int64_t abut_cuda_sort_scratch(int64_t entries) {
  using namespace abut;
  return static_cast<int64_t>(sizeof(long_row_work) + 2 * sizeof(row_tile) * (entries / short_row));
}

void abut_cuda_sort_rows(abut_call *call, const abut_search_args *search,
                         const abut_fill_output *list) {
  using namespace abut;
  const launch_shape size = one_thread_each(search->owned_rows, threads);
  abut_cuda_zero(call, list->sort_scratch, sizeof(long_row_work));
  launch(call, sort_rows<false>, size, *list, search->nearest_images, search->owned_rows);
  if (list->images)
    launch(call, sort_rows<true>, size, *list, search->nearest_images, search->owned_rows);
  sort_long_rows(call, *list, search->nearest_images);
}
