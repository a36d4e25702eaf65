/* The pair buffer of the count pass, which stores no hits and only adds up the lengths of the rows.
 * pair_buffer.cuh describes the interface. */
#pragma once

#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cuda/runtime/warp.cuh"
#include <cstdint>

namespace abut {

/* With `CountsTests`, which only the statistics use, it counts the distance tests too. */
template <bool CountsTests>
class count_buffer {
public:
  using output = abut_count_output;
  struct shared_storage {};
  struct local_storage {};
  static constexpr bool half_list_only = false, writes_count_cache = true,
                        reads_count_cache = false, is_count_pass = true, is_padded = false;

  __device__ count_buffer(const abut_search_args &search, const output &to, shared_storage &,
                          local_storage &)
      : search_(search), to_(to) {}

  __device__ void share_queries() { shares_queries_ = true; }
  __device__ void begin_row(bool, int32_t) { length_ = reverse_pairs_ = in_total_ = 0; }
  __device__ void add(uint32_t mask, uint32_t, const int32_t *) { length_ += __popc(mask); }

  __device__ void add_reverse_pairs(uint32_t mask, uint32_t first, const abut_query_image &) {
    reverse_pairs_ += __popc(mask);
    for (; mask; mask &= mask - 1) {
      const int32_t j = __ldg(search_.grid.view.order + (first + abut_lowest_bit(mask)));
      const peers same_row(j);
      if (!same_row.rank()) abut_count_reverse_pairs(&search_, &to_, j, same_row.count());
    }
  }

  __device__ void note_distance_tests(uint32_t count) {
    distance_tests_ += CountsTests ? count : 0;
  }
  __device__ bool is_full() const { return false; }
  __device__ void flush(int32_t) {}

  __device__ void drain(int32_t) {
    warp_add(to_.total.count, length_ + reverse_pairs_ - in_total_);
    in_total_ = length_ + reverse_pairs_;
    if (CountsTests) warp_add(to_.distance_tests, distance_tests_);
    distance_tests_ = 0;
  }

  __device__ void end_row(bool exists, int32_t i, bool has_radii) {
    if (exists && shares_queries_ && to_.row_lengths && length_ <= INT32_MAX)
      abut_add_to_row_length(&search_, &to_, i, static_cast<int32_t>(length_));
    else if (exists)
      abut_count_row(&search_, &to_, has_radii, i, length_);
    drain(i);
  }

  __device__ bool warp_is_over_limit() const {
    return __any_sync(all_lanes, static_cast<uint64_t>(length_) > to_.total.limit);
  }
  __device__ bool has_limit() const { return to_.total.limit != UINT64_MAX; }
  __device__ bool is_over_limit() const {
    return has_limit() && abut_atomic_load(to_.total.count) > to_.total.limit;
  }

private:
  const abut_search_args &search_;
  const output &to_;
  int64_t length_ = 0, reverse_pairs_ = 0; /* of the current query */
  int64_t in_total_ = 0;                   /* how many of those have been drained */
  uint64_t distance_tests_ = 0;
  bool shares_queries_ = false;
};

} // namespace abut
