/* A view of one row of a list in device memory, as the sorts of row_sort.cu and long_rows.cu see
 * it, and the list of work that the first leaves for the second. */
#pragma once

#include "core/list/pass_output.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"
#include <cstdint>

namespace abut {

template <bool Images>
struct row {
  struct entry {
    int32_t j;
    int64_t image;
    __device__ bool operator<(const entry &other) const {
      return j < other.j || (Images && j == other.j && image < other.image);
    }
  };

  int32_t *j;
  int64_t *images;
  int64_t length;

  __device__ row(int32_t *indices, int64_t *packed_images, int64_t entries)
      : j(indices), images(packed_images), length(entries) {}
  __device__ row(const abut_fill_output &list, int64_t first, int64_t entries)
      : row(list.j + first, Images ? list.images + first : nullptr, entries) {}
  __device__ entry get(int64_t k) const { return {j[k], Images ? images[k] : 0}; }
  /* This reads past the L1 cache, and so sees what other blocks have written. */
  __device__ entry get_latest(int64_t k) const {
    return {__ldcg(j + k), Images ? __ldcg(images + k) : 0};
  }
  __device__ void set(int64_t k, entry value) const {
    j[k] = value.j;
    if (Images) images[k] = value.image;
  }
};

/* A warp sorts any row of up to `short_row` entries. Longer ones may be cut into tiles. */
constexpr int short_row = 128, tile_length = 2048;

struct row_tile {
  int32_t row, index;
};

/* This lies at the start of the sort's scratch, and is zeroed before each sort. A long row has one
 * tile, and a huge row several. The two lists of tiles follow, interleaved. */
struct long_row_work {
  uint64_t long_tiles, huge_tiles, longest;
  uint64_t next_step, finished_steps;
  __device__ row_tile &tile(bool huge, uint64_t k) {
    return reinterpret_cast<row_tile *>(this + 1)[2 * k + huge];
  }
};

/* Returns true if a sort must move the images too, which it need not if each is the nearest. */
__device__ __forceinline__ bool sorts_images(const abut_fill_output &list,
                                             const bool *nearest_images) {
  return list.images && !*nearest_images;
}

void sort_long_rows(abut_call *call, const abut_fill_output &list, const bool *nearest_images);

} // namespace abut
