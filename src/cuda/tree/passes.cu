/* The kernels of the passes over a tree. The general one gives each row a warp. Two faster ones
 * take what they can first: a block for each small system of a batch, and a thread for each
 * particle that seeks a few nearest. */
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "core/tree/tree_geometry.h"
#include "core/tree/tree_query.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include "cuda/tree/image_list.cuh"
#include "cuda/tree/nearest.cuh"
#include "cuda/tree/nearest_packet.cuh"
#include "cuda/tree/rows.cuh"
#include <cstdint>

namespace abut {
namespace {

/* Fills a padded row from `entry` on, with each `step` of its slots. */
__device__ void pad_row(const abut_tree_pass &pass, int32_t row, int64_t entry, int32_t step,
                        bool with_geometry) {
  const abut_padding &padding = pass.fill.padding;
  for (; row < pass.search.owned_rows && entry < padding.width; entry += step) {
    const int64_t slot = abut_padded_slot(&padding, row, entry);
    pass.fill.j[slot] = padding.filler;
    if (with_geometry) abut_store_missing(&pass, slot);
  }
}

__device__ bool is_over_limit(const abut_tree_pass &pass) {
  const abut_entry_total total = abut_total_of(&pass);
  return total.limit != UINT64_MAX && abut_atomic_load(total.count) > total.limit;
}

template <bool Fills>
__global__ void __launch_bounds__(image_list_search<Fills>::threads, 4)
    search_small_systems(const __grid_constant__ abut_tree_pass pass) {
  using search = image_list_search<Fills>;
  __shared__ typename search::shared_storage shared;
  await_previous_kernel();
  if (!pass.search.grid.view.params->count) return;
  const int32_t first = pass.tree.starts[blockIdx.x], place = threadIdx.x,
                count = pass.tree.starts[blockIdx.x + 1] - first;
  if (!count || count > ABUT_SMALL_SYSTEM || __syncthreads_or(is_over_limit(pass))) return;
  const int32_t length = search(pass, blockIdx.x, shared).run();
  warp_add(abut_total_of(&pass).count,
           place < count ? abut_end_tree_row(&pass, first + place, length) : 0);
  const int32_t padded_rows = Fills && pass.fill.padding.width ? count : 0;
  for (int32_t row = place / warp_size; row < padded_rows; row += search::threads / warp_size)
    pad_row(pass, first + row, shared.lengths[row] + lane(), warp_size,
            image_lists_write_shifts(pass));
}

constexpr int32_t max_packet_width = 64, given_up = -1;

__host__ __device__ bool uses_packets(const abut_tree_pass &pass) {
  return pass.kind == ABUT_TREE_NEAREST && pass.search.list_kind != ABUT_KIND_QUERIES &&
         pass.fill.padding.width <= max_packet_width;
}

/* A block is one warp. Its lanes write each row together, so that their stores lie side by side. */
template <int Capacity, bool Periodic>
__global__ void __launch_bounds__(warp_size, Capacity > 16 || Periodic ? 12 : 16)
    search_packets(const __grid_constant__ abut_tree_pass pass) {
  __shared__ typename nearest_packet<Capacity, Periodic>::shared_storage shared;
  await_previous_kernel();
  const bool exists = thread_index() < pass.list.rows;
  abut_tree_query query{};
  if (exists) query = abut_tree_query_of(&pass, static_cast<int32_t>(thread_index()));
  nearest_packet<Capacity, Periodic> packet(pass, query, shared);
  const int32_t length = packet.run(), width = pass.fill.padding.width;
  if (length < 0) {
    if (exists) pass.fill.lengths[query.at.i] = given_up;
    return;
  }
  for (int32_t at = lane(); at < warp_size * width; at += warp_size) {
    const int32_t owner = at / width, k = at % width;
    const int32_t row = __shfl_sync(all_lanes, exists ? query.at.i : INT32_MAX, owner);
    if (k < __shfl_sync(all_lanes, length, owner))
      store_near_entry(pass, row, k, packet.entry_at(k, owner));
    else
      pad_row(pass, row, k, width, pass.fills_geometry);
  }
  warp_add(pass.fill.total.count, exists ? abut_end_tree_row(&pass, query.at.i, length) : 0);
}

/* Returns true if one of the kernels above has not already searched an item. */
__device__ bool is_left(const abut_tree_pass &pass, int32_t item) {
  return uses_packets(pass) ? pass.fill.lengths[abut_row_of_item(&pass, item)] == given_up
                            : !is_in_image_list(pass, item);
}

/* A warp takes this many consecutive items, which search the same nodes. Its lanes first set up one
 * query each, so that their loads overlap. */
constexpr int items_of_warp = 8;

template <typename Search, int Warps, int ResidentBlocks>
__global__ void __launch_bounds__(Warps *warp_size, ResidentBlocks)
    search_tree(const __grid_constant__ abut_tree_pass pass) {
  __shared__ typename Search::shared_storage shared[Warps];
  __shared__ abut_tree_query queries[Warps][items_of_warp];
  await_previous_kernel();
  const int warp = threadIdx.x / warp_size;
  const int64_t item = thread_index() / warp_size * items_of_warp + lane();
  const bool has_item =
      lane() < items_of_warp && item < pass.list.rows && is_left(pass, static_cast<int32_t>(item));
  if (__any_sync(all_lanes, is_over_limit(pass))) return;
  if (has_item) queries[warp][lane()] = abut_tree_query_of(&pass, static_cast<int32_t>(item));
  __syncwarp();
  uint64_t found = 0;
#pragma unroll 1
  for (uint32_t left = __ballot_sync(all_lanes, has_item); left; left &= left - 1) {
    abut_tree_query query = queries[warp][abut_lowest_bit(left)];
    const int64_t length = query.system.count ? Search(pass, query, shared[warp]).run() : 0;
    pad_row(pass, query.at.i, length + lane(), warp_size, pass.fills_geometry);
    if (!lane()) found += abut_end_tree_row(&pass, query.at.i, length);
  }
  if (found) abut_atomic_add(abut_total_of(&pass).count, found);
}

template <typename Search, int Warps = 4, int ResidentBlocks = 5>
void launch_search(abut_call *call, const abut_tree_pass &pass) {
  launch(call, search_tree<Search, Warps, ResidentBlocks>,
         {abut_divide_up(pass.list.rows, Warps * items_of_warp), Warps * warp_size}, pass);
}

void launch_packets(abut_call *call, const abut_tree_pass &pass) {
  const int32_t width = pass.fill.padding.width;
  with_flag(pass.tree.image_flags, [&](auto periodic) {
    launch(call,
           width <= 16   ? search_packets<16, periodic()>
           : width <= 32 ? search_packets<32, periodic()>
                         : search_packets<max_packet_width, periodic()>,
           one_thread_each(pass.list.rows, warp_size), pass);
  });
}

constexpr int geometry_threads = 256;

/* `Lanes` threads share each row. */
template <int Lanes>
__global__ void __launch_bounds__(geometry_threads)
    compute_geometry(const __grid_constant__ abut_tree_pass pass) {
  await_previous_kernel();
  const int64_t item = thread_index() / Lanes;
  if (item >= pass.list.rows || pass.list.state->status.error) return;
  if (image_lists_write_shifts(pass) && is_in_image_list(pass, item)) return;
  const int32_t row = abut_row_of_item(&pass, static_cast<int32_t>(item));
  abut_compute_row_geometry(&pass, row, threadIdx.x % Lanes, Lanes);
}

} // namespace
} // namespace abut

void abut_cuda_search_tree(abut_call *call, const abut_tree_pass *pass) {
  using namespace abut;
  const int32_t width = pass->fill.padding.width;
  if (uses_packets(*pass)) launch_packets(call, *pass);
  if (pass->kind == ABUT_TREE_GEOMETRY) {
    constexpr int lanes = 16;
    launch(call, compute_geometry<lanes>,
           one_thread_each(int64_t{lanes} * pass->list.rows, geometry_threads), *pass);
  } else if (pass->kind != ABUT_TREE_NEAREST) {
    with_flag(pass->kind == ABUT_TREE_FILL, [&](auto fills) {
      if (uses_image_lists(*pass))
        launch(call, search_small_systems<decltype(fills)::value>,
               {pass->tree.system_count, ABUT_SMALL_SYSTEM}, *pass);
      with_flag(pass->search.grid.view.particles.has_radii, [&](auto has_radii) {
        launch_search<row_search<decltype(fills)::value, has_radii()>>(call, *pass);
      });
    });
  } else if (width <= warp_size) {
    launch_search<nearest_search<warp_size>>(call, *pass);
  } else if (width <= 256) {
    launch_search<nearest_search<256>>(call, *pass);
  } else {
    launch_search<nearest_search<ABUT_MAX_NEAREST>, 2, 2>(call, *pass);
  }
  if (pass->kind != ABUT_TREE_FILL || !pass->fill.sorted) return;
  abut_begin_stage(call, ABUT_STAGE_ORDER);
  abut_cuda_sort_rows(call, &pass->search, &pass->fill);
}
