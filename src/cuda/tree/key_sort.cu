/* Sorts the keys of a tree with CUB's radix sort. */
#include "core/runtime/call.h"
#include "core/tree/order_kernels.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

namespace abut {
namespace {

namespace cub = abut_cccl::cub;

/* With no scratch, this only returns how much the sort needs. */
size_t sort_pairs(abut_call *call, const abut_key_sort_args &args) {
  auto bytes = static_cast<size_t>(args.scratch_bytes);
  run_cub(call, "the sort of a tree", [&] {
    return cub::DeviceRadixSort::SortPairs(args.scratch, bytes, args.keys[0], args.keys[1],
                                           args.indices[0], args.indices[1], args.count, 0,
                                           args.bits, stream_of(call));
  });
  return bytes;
}

} // namespace
} // namespace abut

int64_t abut_cuda_key_sort_scratch(abut_call *call, int32_t count) {
  abut_key_sort_args largest{};
  largest.count = count;
  largest.bits = 64;
  return static_cast<int64_t>(abut::sort_pairs(call, largest));
}

void abut_cuda_sort_keys(abut_call *call, const abut_key_sort_args *args) {
  if (call->dry_run) {
    /* CUB has another kernel for short inputs, which a dry run must load too. */
    abut_key_sort_args shortest = *args;
    shortest.count = 1;
    abut::sort_pairs(call, shortest);
  }
  abut::sort_pairs(call, *args);
}
