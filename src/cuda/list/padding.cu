/* The kernel that pads the rows of a list, if its search could not. */
#include "cuda/list/padding.cuh"

#include "core/list/pass_output.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 256;

__global__ void __launch_bounds__(threads)
    pad_all_rows(const __grid_constant__ abut_search_args args,
                 const __grid_constant__ abut_fill_output list) {
  await_previous_kernel();
  if (search_pads_rows(args)) return;
  /* If the grid's own particles have no reach, no kernel may have set the lengths. */
  const bool has_lengths = args.list_kind == ABUT_KIND_QUERIES || args.grid.view.params->reach > 0;
  for (int64_t row = thread_index(); row - lane() < args.owned_rows; row += thread_count()) {
    const uint32_t length = row >= args.owned_rows ? UINT32_MAX
                            : has_lengths          ? list.lengths[row]
                                                   : 0;
    pad_rows(list, static_cast<int32_t>(row), length);
  }
}

} // namespace
} // namespace abut

void abut_cuda_pad_rows(abut_call *call, const abut_search_args *search,
                        const abut_fill_output *output) {
  using namespace abut;
  launch(call, pad_all_rows, grid_stride_shape(call, search->owned_rows, threads), *search,
         *output);
}
