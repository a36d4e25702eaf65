/* CUDA's use of the count cache. For each of the first few cell rows of a query's stencil, the
 * count saves the mask of hits among the row's first 32 candidates. The fill then need not test
 * those, and most cell rows have no more. */
#pragma once

#include "core/list/pass_output.h"
#include "core/search/search_args.h"
#include "cuda/list/fill_buffer.cuh"
#include "cuda/search/block_size.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {

constexpr int max_cached_rows = 8;
static_assert(max_cached_rows < fill_stack_depth,
              "a fill adds all the cached masks without a flush");

struct count_cache {
  uint32_t *masks;
  int rows; /* cell rows for each query; 0 without a cache */

  /* A block's masks lie together, by cell row and then by thread. */
  __device__ uint32_t *mask(int row) const {
    uint32_t *const block = masks + uint64_t{blockIdx.x} * (rows * search_threads);
    return block + (row * search_threads + threadIdx.x);
  }
};

/* Returns the bytes needed to cache one 32-bit mask for each thread of the fast traversal. Its last
 * block may have more threads than particles. */
inline int64_t cache_bytes_per_row(const abut_particle_data &particles) {
  return 4 * (int64_t{particles.count} + search_threads);
}

/* Returns the cache of a count or a fill, with as many cell rows as its memory holds. An append has
 * none. */
template <typename Output>
count_cache count_cache_of(const abut_search_args &search, const Output &output) {
  const int64_t rows = output.cache.bytes / cache_bytes_per_row(search.queries);
  return {static_cast<uint32_t *>(output.cache.memory),
          static_cast<int>(ABUT_MIN(rows, int64_t{max_cached_rows}))};
}

inline count_cache count_cache_of(const abut_search_args &, const abut_append_output &) {
  return {};
}

} // namespace abut
