/* Takes the slots of a finished list a line at a time, and finds the row of each. A line is 32
 * slots from a multiple of 32 on, one for each lane. Each warp takes an equal span of lines, so a
 * long row is shared among many. */
#pragma once

#include "core/list/list.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <cstdint>
#include <type_traits>

namespace abut {

/* A warp finds the rows of consecutive lines in a list's offsets. */
class row_finder {
public:
  /* The warp looks for the row of its first slot at 32 places in each round. */
  __device__ row_finder(const abut_list &list, int64_t slot) : list_(list) {
    for (int64_t rows = list.rows; rows > 1;) {
      const int64_t step = abut_divide_up(rows, warp_size);
      row_ += step * (__popc(__ballot_sync(all_lanes, start(row_ + step * lane()) <= slot)) - 1);
      rows = step;
    }
  }

  /* Returns the row of the lane's slot. An entry belongs to the last row that starts at or before
   * it. Each lane holds where one of the next 32 rows starts, and a binary search across the lanes
   * counts those. */
  __device__ int32_t next_line(int64_t line, int64_t end) {
    const int64_t slot = min(line + lane(), end - 1);
    const auto start_in_line =
        static_cast<int>(min(start(row_ + 1 + lane()) - line, int64_t{warp_size}));
    int passed = 0;
#pragma unroll
    for (int step = warp_size / 2; step; step /= 2)
      if (__shfl_sync(all_lanes, start_in_line, passed + step - 1) <= slot - line) passed += step;
    int32_t row = row_ + passed;
    if (passed == warp_size - 1) row = gallop(row, slot);
    row_ = __shfl_sync(all_lanes, row, warp_size - 1);
    return row;
  }

private:
  __device__ int64_t start(int64_t row) const {
    return __ldg(list_.offsets + min(row, int64_t{list_.rows})) - list_.base;
  }

  /* Finds the row of a slot that may lie far beyond `row`, as happens among empty rows. */
  __device__ int32_t gallop(int64_t row, int64_t slot) const {
    int64_t step = 1;
    for (; start(row + step) <= slot; step *= 2) row += step;
    for (step /= 2; step; step /= 2)
      if (start(row + step) <= slot) row += step;
    return static_cast<int32_t>(row);
  }

  const abut_list &list_;
  int32_t row_ = 0; /* of the latest slot */
};

__device__ __forceinline__ void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* These say where a slot's row is found. */
enum class row_source { indices, offsets, padding };

/* A span has at most this many lines. Shorter spans keep the warps of a block close together. */
constexpr int max_span = 16;

/* Calls `use(slot, row)` with all the lanes of a warp together, for each line that holds any of the
 * slots below `end`. The row is -1 for padding, and beyond the end. */
template <row_source Source, bool ReadsJ = true, typename Use>
__device__ void for_each_line(const abut_list &list, int64_t end, Use use) {
  const int64_t warps = thread_count() / warp_size;
  const int64_t span = warp_size * min(abut_divide_up(end, thread_count()), int64_t{max_span});
  for (int64_t first = thread_index() / warp_size * span; first < end; first += warps * span) {
    const int64_t last = min(first + span, end), ahead = first + lane() * warp_size;
    if (ahead < last && ReadsJ) prefetch(list.j + ahead);
    if (ahead < last && Source == row_source::indices) prefetch(list.i + ahead);
    if constexpr (Source == row_source::offsets) {
      row_finder finder(list, first);
      for (int64_t line = first; line < last; line += warp_size) {
        const int32_t row = finder.next_line(line, last);
        use(line + lane(), line + lane() < last ? row : -1);
      }
    } else {
      for (int64_t slot = first + lane(); slot - lane() < last; slot += warp_size)
        use(slot, slot >= last                    ? -1
                  : Source == row_source::padding ? abut_padded_row(&list, slot)
                                                  : __ldcs(list.i + slot) - list.base);
    }
  }
}

/* Calls `use` with the source as a compile-time constant. `has_indices` says that `i` is written.
 */
template <typename Use>
void with_row_source(const abut_list &list, bool has_indices, Use use) {
  if (has_indices)
    use(std::integral_constant<row_source, row_source::indices>{});
  else if (list.offsets)
    use(std::integral_constant<row_source, row_source::offsets>{});
  else
    use(std::integral_constant<row_source, row_source::padding>{});
}

} // namespace abut
