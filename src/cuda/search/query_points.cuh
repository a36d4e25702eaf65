/* What the traversals keep for a search from query points, in the search's scratch.
 *
 * Many points are taken in the order of their buckets, so that the lanes of a warp read nearby
 * memory. A wide point is one that reaches many cells, or lies in a crowded one. The general
 * traversal sets those aside, and then shares each among many threads. A result that was reserved
 * without queries has no scratch, nor has a search from very many points, and neither is done. */
#pragma once

#include "core/search/search_args.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <cstdint>

namespace abut {

/* Fewer points than this leave most of a GPU idle, and gain nothing from an order. */
constexpr int32_t min_ordered_points = 1 << 16;

/* For more points than this, the scratch would take gigabytes that their list needs. */
constexpr int32_t max_points_with_scratch = 1 << 28;

struct query_scratch {
  uint32_t *wide_count;
  int32_t *order, *wide_points; /* The sort uses the second for the points' own indices. */
  uint16_t *keys[2];
  void *for_cub;

  /* Each array takes a multiple of 256 bytes. */
  __host__ __device__ static int64_t padded(int64_t points) { return (points + 127) / 128 * 128; }
  __host__ __device__ static int64_t bytes_before_cub(int64_t points) {
    return 256 + 12 * padded(points);
  }

  __host__ __device__ explicit query_scratch(const abut_search_args &args)
      : wide_count(static_cast<uint32_t *>(args.scratch)),
        order(static_cast<int32_t *>(args.scratch) + 64),
        wide_points(order + padded(args.queries.count)), keys{reinterpret_cast<uint16_t *>(
                                                                  wide_points +
                                                                  padded(args.queries.count)),
                                                              keys[0] + padded(args.queries.count)},
        for_cub(keys[1] + padded(args.queries.count)) {}
};

/* Returns the index of the point at a position in the order. */
__device__ __forceinline__ int32_t query_point_at(const abut_search_args &args, uint32_t item) {
  return args.queries.count < min_ordered_points || !args.scratch ? static_cast<int32_t>(item)
                                                                  : query_scratch(args).order[item];
}

__device__ __forceinline__ const abut_level *finest_level(const abut_grid_params &params) {
  return &params.levels[max(params.level_count - 1, 0)];
}

} // namespace abut
