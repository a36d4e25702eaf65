/* The kernels that give each entry of a finished list its row index, or its tag. */
#include "core/list/list.h"
#include "core/list/tag_kernels.h"
#include "core/runtime/call.h"
#include "core/runtime/device_count.h"
#include "cuda/functions.h"
#include "cuda/list/entry_lines.cuh"
#include "cuda/runtime/launch.cuh"
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 256, lines = 4;

__global__ void __launch_bounds__(threads)
    expand_row_indices(const __grid_constant__ abut_list list) {
  await_previous_kernel();
  const auto store = [&](int64_t slot, const entry(&entries)[lines]) {
#pragma unroll
    for (int line = 0; line < lines; ++line)
      if (entries[line].i >= 0)
        __stcs(list.i + slot + line * warp_size, entries[line].i + list.base);
  };
  for_each_line<row_source::offsets, lines, /*ReadsJ=*/false>(list, list.state->listed, store);
}

template <row_source Source>
__global__ void __launch_bounds__(threads)
    tag_entries(const __grid_constant__ abut_tag_args args, abut_device_count slots) {
  await_previous_kernel();
  const int64_t end = abut_actual_count(slots);
  const abut_exclusion_span *const spans = args.same_set ? args.to.exclusion_spans : nullptr;
  for_each_line<Source, lines>(args.list, end, [&](int64_t slot, const entry(&entries)[lines]) {
    bool may_be_listed[lines];
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      const auto [i, j] = entries[line];
      may_be_listed[line] = i >= 0 && (!spans || abut_may_be_listed(spans[i], spans[j]));
    }
#pragma unroll
    for (int line = 0; line < lines && slot < end; ++line, slot += warp_size) {
      const auto [i, j] = entries[line];
      abut_store_tag(&args, slot, may_be_listed[line] ? abut_tag_of_pair(&args, i, j) : 0);
    }
  });
}

} // namespace
} // namespace abut

void abut_cuda_expand_row_indices(abut_call *call, const abut_list *list) {
  using namespace abut;
  launch(call, expand_row_indices, grid_stride_shape(call, list->capacity, threads), *list);
}

void abut_cuda_tag_entries(abut_call *call, const abut_tag_args *args, abut_device_count slots) {
  using namespace abut;
  with_row_source(args->list, args->list.i, [&](auto source) {
    launch(call, tag_entries<source()>, grid_stride_shape(call, slots.capacity, threads), *args,
           slots);
  });
}
