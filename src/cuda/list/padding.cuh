/* Writes the filler to the slots that the rows of a padded list do not need. The fast traversal
 * does that as it ends each row, where it can, since the writes then overlap its arithmetic.
 * Otherwise the kernel of padding.cu does it. */
#pragma once

#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/search/search_args.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/traversals.cuh"
#include <cstdint>

namespace abut {

/* Returns true if one thread of the fast traversal finds all of each row. */
__device__ __forceinline__ bool search_pads_rows(const abut_search_args &args) {
  return takes_fast_traversal(args) && args.list_kind != ABUT_KIND_QUERIES &&
         !abut_adds_reverse_pairs(&args) && args.grid.view.params->count == args.queries.count;
}

/* All the lanes of a warp call this together, each with its own row. A lane with none passes a
 * length of at least the width. */
__device__ __forceinline__ void pad_rows(const abut_fill_output &list, int32_t row,
                                         uint32_t length) {
  const abut_padding &padding = list.padding;
  const auto width = static_cast<uint32_t>(padding.width);
  length = min(length, width);
  if (padding.entry_stride > 1) {
    for (uint32_t entry = width - warp_max(width - length); entry < width; ++entry)
      if (entry >= length) list.j[abut_padded_slot(&padding, row, entry)] = padding.filler;
    return;
  }
  /* Each group of lanes pads one row at a time, a sector in each step. */
  constexpr int group = 8;
#pragma unroll 1
  for (int owner = 0; owner < group; ++owner) {
    int32_t *const j =
        list.j + int64_t{__shfl_sync(all_lanes, row, owner, group)} * padding.row_stride;
    const uint32_t first = __shfl_sync(all_lanes, length, owner, group);
#pragma unroll 1
    for (uint32_t entry = first / group * group + lane() % group; entry < width; entry += group)
      if (entry >= first) j[entry] = padding.filler;
  }
}

} // namespace abut
