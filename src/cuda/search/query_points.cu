/* Puts a search's query points in the order of their buckets in the finest level. The 16 highest
 * bits of a bucket are enough for that, and CUB sorts those in two passes. */
#include "cuda/search/query_points.cuh"

#include "core/build/binning.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <abut/detail/particles.h>
#include <cstddef>
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

namespace abut {
namespace {

namespace cub = abut_cccl::cub;
constexpr int threads = 256, key_bits = 16;

__global__ void __launch_bounds__(threads)
    make_query_keys(const __grid_constant__ abut_search_args args) {
  await_previous_kernel();
  if (thread_index() >= args.queries.count) return;
  const auto i = static_cast<int32_t>(thread_index());
  const abut_grid_params &params = *args.grid.view.params;
  const abut_level *level = finest_level(params);
  const query_scratch scratch(args);
  const abut_point point = abut_get_point(&args.queries, i);
  const uint32_t bucket =
      abut_bin_in_level(&params, level, {args.grid.periodic, false}, &point).bucket;
  scratch.keys[0][i] =
      static_cast<uint16_t>((bucket - level->first) >> max(__popc(level->mask) - key_bits, 0));
  scratch.wide_points[i] = i;
}

/* With null scratch, this enqueues nothing and returns the bytes of scratch that it needs. */
size_t sort_by_key(abut_call *call, void *scratch, size_t bytes, uint16_t *const keys[2],
                   const int32_t *from, int32_t *to, int32_t count) {
  run_cub(call, "the sort of the queries", [&] {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys[0], keys[1], from, to, count, 0,
                                           key_bits, stream_of(call));
  });
  return bytes;
}

size_t cub_bytes(abut_call *call, int64_t points) {
  uint16_t *const no_keys[2] = {};
  return points < min_ordered_points ? 0
                                     : sort_by_key(call, nullptr, 0, no_keys, nullptr, nullptr,
                                                   static_cast<int32_t>(points));
}

} // namespace
} // namespace abut

int64_t abut_cuda_search_scratch(abut_call *call, int64_t rows, bool has_query_points) {
  using namespace abut;
  return has_query_points && rows <= max_points_with_scratch
             ? query_scratch::bytes_before_cub(rows) + static_cast<int64_t>(cub_bytes(call, rows))
             : 0;
}

void abut_cuda_order_queries(abut_call *call, const abut_ingest_args *, abut_search_args *search) {
  using namespace abut;
  const int32_t count = search->queries.count;
  if (count < min_ordered_points || !search->scratch) return;
  const query_scratch scratch(*search);
  launch(call, make_query_keys, one_thread_each(count, threads), *search);
  sort_by_key(call, scratch.for_cub, cub_bytes(call, count), scratch.keys, scratch.wide_points,
              scratch.order, count);
}
