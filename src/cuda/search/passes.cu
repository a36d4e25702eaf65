/* The launches of each pass of a search. Only the device knows which traversal serves a periodic
 * grid or query points, so both are launched for those, and one of them does nothing. */
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "core/search/search_args.h"
#include "cuda/functions.h"
#include "cuda/list/count_cache.cuh"
#include "cuda/search/traversals.cuh"
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {
namespace {

template <typename Output>
void launch_general_if_needed(abut_call *call, const abut_search_args &args, const Output &output) {
  if (args.list_kind == ABUT_KIND_QUERIES || args.grid.periodic)
    launch_general_traversal(call, args, output);
}

} // namespace
} // namespace abut

/* Radii make a grid's other arrays larger, so with them the cache has one cell row less. */
int64_t abut_cuda_count_cache_bytes(const abut_particle_data *particles) {
  return (abut::max_cached_rows - particles->has_radii) * abut::cache_bytes_per_row(*particles);
}

void abut_cuda_append_pairs(abut_call *call, const abut_search_args *search,
                            const abut_append_output *output) {
  abut::launch_fast_traversal(call, *search, *output);
  abut::launch_general_if_needed(call, *search, *output);
}

void abut_cuda_count_rows(abut_call *call, const abut_search_args *search,
                          const abut_count_output *output) {
  abut::launch_fast_traversal(call, *search, *output);
  abut::launch_general_if_needed(call, *search, *output);
}

void abut_cuda_fill_rows(abut_call *call, const abut_search_args *search,
                         const abut_fill_output *output) {
  if (output->offsets)
    abut::launch_fast_traversal(call, *search, *output);
  else
    abut::launch_fast_padded(call, *search, *output);
  abut::launch_general_if_needed(call, *search, *output);
  if (!output->offsets) abut_cuda_pad_rows(call, search, output);
  if (!output->sorted) return;
  abut_begin_stage(call, ABUT_STAGE_ORDER);
  abut_cuda_sort_rows(call, search, output);
}
