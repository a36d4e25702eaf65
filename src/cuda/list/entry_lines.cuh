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

/* An entry's indices count from 0. Both are -1 for padding, and beyond the list's end. */
struct entry {
  int32_t i, j;
};

/* A warp finds the rows of consecutive lines in a list's offsets. */
class row_finder {
public:
  __device__ explicit row_finder(const abut_list &list) : list_(list) {}

  /* The warp looks for the row of its first slot at 32 places in each round. */
  __device__ void go_to(int64_t slot) {
    for (int64_t rows = list_.rows; rows > 1;) {
      const int64_t step = abut_divide_up(rows, warp_size);
      row_ += step * (__popc(__ballot_sync(all_lanes, start(row_ + step * lane()) <= slot)) - 1);
      rows = step;
    }
  }

  /* Finds the row of the lane's slot in each of some lines, from the slot `first` on. An entry
   * belongs to the last row that starts at or before it. Each lane holds where one of the next 32
   * rows starts, and a binary search across the lanes counts those. */
  template <int Lines>
  __device__ void next_lines(int64_t first, int64_t end, entry (&entries)[Lines]) {
    const auto slots = static_cast<int>(min(end - first, int64_t{Lines} * warp_size));
    const auto own_start = static_cast<int>(min(start(row_ + 1 + lane()) - first, int64_t{slots}));
    const int starts = min(__popc(__ballot_sync(all_lanes, own_start < slots)), warp_size - 1);
    const auto offset = [&](int line) { return min(line * warp_size + lane(), slots - 1); };
    int passed[Lines] = {};
#pragma unroll 1
    for (int step = 1 << abut_highest_bit(starts | 1); step; step /= 2) {
#pragma unroll
      for (int line = 0; line < Lines; ++line)
        if (__shfl_sync(all_lanes, own_start, passed[line] + step - 1) <= offset(line))
          passed[line] += step;
    }
#pragma unroll
    for (int line = 0; line < Lines; ++line) {
      entries[line].i = row_ + passed[line];
      if (passed[line] == warp_size - 1)
        entries[line].i = gallop(entries[line].i, first + offset(line));
    }
    row_ = __shfl_sync(all_lanes, entries[Lines - 1].i, warp_size - 1);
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
constexpr int max_span = 32;

/* Calls `use(slot, entries)` with all the lanes of a warp together, for the lines that hold any of
 * the slots below `end`. It takes several lines at a time, so that their loads overlap. `slot` is
 * the lane's in the first of them. */
template <row_source Source, int Lines, bool ReadsJ = true, typename Use>
__device__ void for_each_line(const abut_list &list, int64_t end, Use use) {
  constexpr int step = Lines * warp_size;
  const int64_t warps = thread_count() / warp_size;
  const int64_t span =
      step * min(abut_divide_up(end, Lines * thread_count()), int64_t{max_span / Lines});
  for (int64_t first = thread_index() / warp_size * span; first < end; first += warps * span) {
    const int64_t last = min(first + span, end), ahead = first + lane() * warp_size;
    if (ahead < last && ReadsJ) prefetch(list.j + ahead);
    if (ahead < last && Source == row_source::indices) prefetch(list.i + ahead);
    row_finder finder(list);
    if (Source == row_source::offsets) finder.go_to(first);
    for (int64_t slot = first + lane(); slot - lane() < last; slot += step) {
      const auto left = static_cast<int>(last - slot);
      entry entries[Lines] = {};
#pragma unroll
      for (int line = 0; line < Lines; ++line) {
        if (line * warp_size >= left) break;
        const int64_t at = slot + line * warp_size;
        if (ReadsJ) entries[line].j = __ldcs(list.j + at) - list.base;
        if (Source == row_source::indices) entries[line].i = __ldcs(list.i + at) - list.base;
        if (Source == row_source::padding) entries[line].i = abut_padded_row(&list, at);
      }
      if (Source == row_source::offsets) finder.next_lines(slot - lane(), last, entries);
#pragma unroll
      for (int line = 0; line < Lines; ++line)
        if (line * warp_size >= left || (Source == row_source::padding && entries[line].i < 0))
          entries[line] = {-1, -1};
      use(slot, entries);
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
