/* The kernels of the passes over a tree. A warp takes one row at a time. */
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
#include "cuda/tree/nearest.cuh"
#include "cuda/tree/rows.cuh"
#include <cstdint>

namespace abut {
namespace {

/* A warp takes this many consecutive items, which search the same nodes. Its lanes first set up one
 * query each, so that their loads overlap. */
constexpr int items_of_warp = 8;

template <typename Search, int Warps, int ResidentBlocks>
__global__ void __launch_bounds__(Warps *warp_size, ResidentBlocks)
    search_tree(const __grid_constant__ abut_tree_pass pass) {
  __shared__ typename Search::shared_storage shared[Warps];
  __shared__ abut_tree_query queries[Warps][items_of_warp];
  await_previous_kernel();
  const abut_entry_total total = abut_total_of(&pass);
  const abut_padding &padding = pass.fill.padding;
  const int warp = threadIdx.x / warp_size;
  const int64_t first = thread_index() / warp_size * items_of_warp;
  const auto items = static_cast<int>(min(pass.list.rows - first, int64_t{items_of_warp}));
  if (total.limit != UINT64_MAX &&
      __any_sync(all_lanes, abut_atomic_load(total.count) > total.limit))
    return;
  if (lane() < items)
    queries[warp][lane()] = abut_tree_query_of(&pass, static_cast<int32_t>(first + lane()));
  __syncwarp();
  uint64_t found = 0;
#pragma unroll 1
  for (int item = 0; item < items; ++item) {
    abut_tree_query query = queries[warp][item];
    const int64_t length = query.system.count ? Search(pass, query, shared[warp]).run() : 0;
    if (query.at.i < pass.search.owned_rows)
      for (int64_t entry = length + lane(); entry < padding.width; entry += warp_size)
        pass.fill.j[abut_padded_slot(&padding, query.at.i, entry)] = padding.filler;
    if (!lane()) found += abut_end_tree_row(&pass, query.at.i, length);
  }
  if (found) abut_atomic_add(total.count, found);
}

template <typename Search, int Warps = 4, int ResidentBlocks = 5>
void launch_search(abut_call *call, const abut_tree_pass &pass) {
  launch(call, search_tree<Search, Warps, ResidentBlocks>,
         {abut_divide_up(pass.list.rows, Warps * items_of_warp), Warps * warp_size}, pass);
}

constexpr int geometry_threads = 256;

/* `Lanes` threads share each row. */
template <int Lanes>
__global__ void __launch_bounds__(geometry_threads)
    compute_geometry(const __grid_constant__ abut_tree_pass pass) {
  await_previous_kernel();
  const int64_t item = thread_index() / Lanes;
  if (item >= pass.list.rows || pass.list.state->status.error) return;
  const int32_t row = abut_row_of_item(&pass, static_cast<int32_t>(item));
  abut_compute_row_geometry(&pass, row, threadIdx.x % Lanes, Lanes);
}

} // namespace
} // namespace abut

void abut_cuda_search_tree(abut_call *call, const abut_tree_pass *pass) {
  using namespace abut;
  const int32_t width = pass->fill.padding.width;
  if (pass->kind == ABUT_TREE_GEOMETRY) {
    constexpr int lanes = 16;
    launch(call, compute_geometry<lanes>,
           one_thread_each(int64_t{lanes} * pass->list.rows, geometry_threads), *pass);
  } else if (pass->kind != ABUT_TREE_NEAREST) {
    with_flag(pass->kind == ABUT_TREE_FILL, [&](auto fills) {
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
