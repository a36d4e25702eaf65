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

constexpr int threads = 256;

__global__ void __launch_bounds__(threads)
    expand_row_indices(const __grid_constant__ abut_list list) {
  await_previous_kernel();
  for_each_line<row_source::offsets, /*ReadsJ=*/false>(list, list.state->listed,
                                                       [&](int64_t slot, int32_t i) {
                                                         if (i >= 0)
                                                           __stcs(list.i + slot, i + list.base);
                                                       });
}

template <row_source Source>
__global__ void __launch_bounds__(threads)
    tag_entries(const __grid_constant__ abut_tag_args args, abut_device_count slots) {
  await_previous_kernel();
  const int64_t end = abut_actual_count(slots);
  for_each_line<Source>(args.list, end, [&](int64_t slot, int32_t i) {
    if (slot < end)
      abut_store_tag(&args, slot,
                     i < 0 ? 0 : abut_tag_of_pair(&args, i, args.list.j[slot] - args.list.base));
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
