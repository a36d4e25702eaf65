/* The pair buffer of the append pass, which writes a half list in any order. Hits wait on a mask
 * stack, and the warp then appends them all to the list at once. pair_buffer.cuh describes the
 * interface. */
#pragma once

#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cuda/list/mask_stack.cuh"
#include "cuda/runtime/warp.cuh"
#include <cstdint>

namespace abut {

/* Hides a value's origin from the compiler, which then keeps it in a register and does not compute
 * it again in every round. */
template <typename T>
__device__ __forceinline__ T keep_in_register(T value) {
  if constexpr (sizeof(T) == 8)
    asm volatile("" : "+l"(value));
  else
    asm volatile("" : "+r"(value));
  return value;
}

/* With `Images`, the buffer writes each pair's packed image too. */
template <bool Images>
class append_buffer {
  static constexpr int depth = 10; /* masks on a thread's stack; tuned by measurement */
  using stack = mask_stack<depth, Images>;

public:
  using output = abut_append_output;
  using shared_storage = mask_storage<depth>;
  using local_storage = typename stack::image_storage;
  static constexpr bool half_list_only = true, writes_count_cache = false,
                        reads_count_cache = false, is_count_pass = false, is_padded = false;

  __device__ append_buffer(const abut_search_args &search, const output &to, shared_storage &shared,
                           local_storage &local)
      : search_(search), to_(to), stack_(shared, local) {}

  __device__ void share_queries() {}
  __device__ void begin_row(bool, int32_t) {}
  __device__ void add(uint32_t mask, uint32_t first, const int32_t image[3]) {
    stack_.push(mask, first, image);
  }
  __device__ void add_reverse_pairs(uint32_t, uint32_t, const abut_query_image &) {}
  __device__ void note_distance_tests(uint32_t) {}
  __device__ bool is_full() const { return stack_.is_full(); }
  __device__ void flush(int32_t i) { over_limit_ |= __any_sync(all_lanes, !write_pairs(i)); }
  __device__ void drain(int32_t i) { write_pairs(i); }
  __device__ void end_row(bool, int32_t i, bool) { drain(i); }
  __device__ bool warp_is_over_limit() const { return over_limit_; }
  __device__ bool has_limit() const { return to_.total.limit != UINT64_MAX; }
  __device__ bool is_over_limit() const {
    return has_limit() && abut_atomic_load(to_.total.count) > to_.total.limit;
  }

private:
  /* The warp reserves all its entries with one atomic addition. In each round, every lane that has
   * a hit left writes one, side by side. Returns false once the total is over the limit. */
  __device__ bool write_pairs(int32_t i) {
    constexpr int unroll = 4; /* rounds whose indices are loaded together */
    const uint32_t entries = warp_sum(stack_.hits);
    uint64_t first = 0;
    if (!entries) return true;
    /* Lane 0 adds `lanes_before`, which is 0, to the address. The compiler cannot see that, and so
     * does not wrap the one lane's addition in its code for combining a whole warp's. */
    const unsigned lanes_before = keep_in_register((1U << lane()) - 1);
    if (lane() == 0) first = abut_atomic_add(to_.total.count + lanes_before, entries);
    first = __shfl_sync(all_lanes, first, 0);
    int32_t *const to_i = keep_in_register(to_.i + first);
    int32_t *const to_j = keep_in_register(to_.j + first);
    /* keep_in_register has also hidden that these point to global memory. */
    __builtin_assume(__isGlobal(to_i) && __isGlobal(to_j));
    const int32_t query_index = i + to_.base;
    /* If the warp's entries do not all fit, they are only counted. */
    const uint32_t rounds = first + entries > to_.capacity ? 0 : warp_max(stack_.hits);
    uint32_t written = 0;
    typename stack::cursor cursor;
    for (uint32_t round = 0; round < rounds; round += unroll) {
      int32_t neighbours[unroll] = {};
      int64_t images[unroll] = {};
#pragma unroll
      for (int k = 0; k < unroll; ++k) {
        if (round + k >= stack_.hits) break;
        neighbours[k] = __ldg(search_.grid.view.order + stack_.pop(cursor));
        if (Images) images[k] = stack_.image();
      }
#pragma unroll
      for (int k = 0; k < unroll; ++k) {
        const unsigned writers = __ballot_sync(all_lanes, round + k < stack_.hits);
        const uint32_t slot = written + __popc(writers & lanes_before);
        written += __popc(writers);
        if (round + k >= stack_.hits) continue;
        const int32_t neighbour = neighbours[k] + to_.base;
        __stcs(to_i + slot, min(query_index, neighbour));
        __stcs(to_j + slot, max(query_index, neighbour));
        if (Images)
          to_.images[first + slot] =
              abut_is_canonical(query_index, neighbour, images[k]) ? images[k] : -images[k];
      }
    }
    stack_.clear();
    return first + entries <= to_.total.limit;
  }

  const abut_search_args &search_;
  const output &to_;
  stack stack_;
  bool over_limit_ = false; /* A flush has found the total over the limit. */
};

} // namespace abut
