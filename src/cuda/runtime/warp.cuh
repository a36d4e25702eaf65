/* Reductions and stores by a whole warp. All its 32 lanes must call them together, unless they say
 * otherwise. */
#pragma once

#include "core/runtime/atomics.h"
#include <cstdint>
#include <type_traits>

namespace abut {

constexpr unsigned all_lanes = 0xFFFFFFFFU;
constexpr int warp_size = 32;

__device__ __forceinline__ int lane() { return threadIdx.x % warp_size; }

/* Combines the lanes' values in a butterfly of shuffles, so that every lane gets the result. */
template <typename T, typename Combine>
__device__ T warp_reduce(T value, Combine combine) {
#pragma unroll
  for (int distance = warp_size / 2; distance; distance /= 2)
    value = combine(value, __shfl_xor_sync(all_lanes, value, distance));
  return value;
}

/* From Ampere on, a warp reduces 32-bit integers in one instruction. */
template <typename T>
constexpr bool has_reduce_instruction =
#if __CUDA_ARCH__ >= 800
    std::is_integral_v<T> && sizeof(T) == 4;
#else
    false;
#endif

template <typename T>
__device__ T warp_sum(T value) {
  if constexpr (has_reduce_instruction<T>)
    return __reduce_add_sync(all_lanes, value);
  else
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
__device__ T warp_max(T value) {
  if constexpr (has_reduce_instruction<T>)
    return __reduce_max_sync(all_lanes, value);
  else
    return warp_reduce(value, [](T a, T b) { return a > b ? a : b; });
}

/* Adds the values of all the lanes to a sum in device memory, with one atomic addition. It uses the
 * faster 32-bit reduction if that cannot overflow. */
__device__ __forceinline__ void warp_add(uint64_t *sum, uint64_t value) {
  const bool small = __all_sync(all_lanes, value <= UINT32_MAX / warp_size);
  const uint64_t total = small ? warp_sum(static_cast<uint32_t>(value)) : warp_sum(value);
  if (lane() == 0 && total) abut_atomic_add(sum, total);
}

/* Stores three numbers for each of the first `count` lanes, one after another. They pass through
 * shared memory, so that each store covers whole sectors. The block has `Threads` threads. */
template <int Threads, typename To, typename From>
__device__ void store_triples(To *to, int count, const From values[3]) {
  __shared__ To staged[3 * Threads];
  To *const own = staged + 3 * (threadIdx.x - lane());
  __syncwarp();
#pragma unroll
  for (int k = 0; k < 3; ++k) own[3 * lane() + k] = static_cast<To>(values[k]);
  __syncwarp();
#pragma unroll
  for (int k = 0; k < 3 * warp_size; k += warp_size)
    if (k + lane() < 3 * count) to[k + lane()] = own[k + lane()];
}

/* Peers are the lanes that construct this together with the same key. Any lanes may. The first of
 * the peers can then act for them all. */
struct peers {
  const unsigned lanes;
  __device__ explicit peers(int32_t key) : lanes(__match_any_sync(__activemask(), key)) {}
  __device__ int count() const { return __popc(lanes); }
  __device__ int rank() const { return __popc(lanes & ((1U << lane()) - 1)); }
  template <typename T>
  __device__ T from_first(T value) const {
    return __shfl_sync(lanes, value, __ffs(static_cast<int>(lanes)) - 1);
  }
};

} // namespace abut
