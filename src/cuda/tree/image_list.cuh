/* Counts or fills the rows of one small system, with a block. The system's particles are listed in
 * shared memory, in every periodic image that lies within reach of the box. Those are the members.
 * Each warp then scans the one list in float32, for several rows at once. A long list is taken a
 * tile at a time. */
#pragma once

#include "core/list/geometry_kernels.h"
#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/image.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cuda/runtime/warp.cuh"
#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <cmath>
#include <cstdint>
#include <cub/block/block_scan.cuh>

namespace abut {

/* Returns true if image lists serve the small systems of a pass. They need one reach for all. */
__host__ __device__ inline bool uses_image_lists(const abut_tree_pass &pass) {
  const abut_search_args &search = pass.search;
  return pass.system_of && !pass.is_of_nearest && search.list_kind != ABUT_KIND_QUERIES &&
         search.owned_rows == pass.tree.count &&
         (search.rule.kind == ABUT_REACH_CUTOFF || search.rule.kind == ABUT_REACH_TYPES);
}

/* Returns true if their fill writes the shifts themselves, and so needs no pass for geometry. */
__device__ inline bool image_lists_write_shifts(const abut_tree_pass &pass) {
  return !pass.fill.sorted && abut_has_only_shifts(&pass.list);
}

/* Returns true if an item's row is left to an image list. After a failed build none is. */
__device__ inline bool is_in_image_list(const abut_tree_pass &pass, int64_t item) {
  if (!uses_image_lists(pass) || !pass.search.grid.view.params->count) return false;
  const int32_t *const start = pass.tree.starts + pass.system_of[item];
  return start[1] - start[0] <= ABUT_SMALL_SYSTEM;
}

template <bool Fills>
class image_list_search {
  /* Member m of a tile belongs to lane m % 32, and has bit m / 32 in that lane's masks. */
  static constexpr int tile_size = warp_size * warp_size, rows_at_once = 4, max_staged = 160;
  using block_scan = abut_cccl::cub::BlockScan<int32_t, ABUT_SMALL_SYSTEM>;

public:
  static constexpr int threads = ABUT_SMALL_SYSTEM;

  /* A place is a particle's position in its system. The members are in ascending order of place and
   * then image. Positions are in units of the reach, from the system's first active particle. */
  struct shared_storage {
    /* These arrays are indexed by place. */
    abut_image_range images[threads];
    int32_t first_members[threads], own_members[threads], lengths[threads];
    float centres[3][threads], error_bounds[threads]; /* A bound is 0 in a row with no search. */

    /* These arrays are indexed by member. `shifts` lacks the row's own image flags. */
    float x[3][tile_size];
    uint32_t shifts[3][tile_size];
    uint8_t places[tile_size];

    uint16_t staged[threads / warp_size][max_staged]; /* the members that a warp is to write */
    int32_t first_active;
    typename block_scan::TempStorage scan;
  };

  __device__ image_list_search(const abut_tree_pass &pass, int32_t system, shared_storage &shared)
      : pass_(pass), shared_(shared), box_(pass.tree.systems[system].box),
        first_(pass.tree.starts[system]), count_(pass.tree.starts[system + 1] - first_),
        reach_(abut_own_reach(&pass.search.bound, abut_double_of(*pass.tree.largest_radius))) {}

  /* Returns the length of the row of the thread's own place, or 0. */
  __device__ __forceinline__ int32_t run() {
    const int32_t members = set_up_places();
    const int warp = threadIdx.x / warp_size;
    for (int32_t first = 0; first < members; first += min(members - first, tile_size)) {
      const int32_t size = min(members - first, tile_size);
      for (int32_t m = threadIdx.x; m < (size + warp_size - 1) / warp_size * warp_size;
           m += threads)
        list_member(first, m, m < size);
      __syncthreads();
      for (int32_t place = rows_at_once * warp; place < count_;
           place += rows_at_once * threads / warp_size)
        search_rows(place, first, size);
      __syncthreads();
      if (__syncthreads_or(static_cast<uint64_t>(shared_.lengths[threadIdx.x]) >
                           abut_total_of(&pass_).limit))
        break;
    }
    return shared_.lengths[threadIdx.x];
  }

private:
  __device__ __forceinline__ double coordinate(int32_t place, int k) const {
    return __ldg(pass_.tree.points + k * pass_.tree.point_stride + first_ + place);
  }

  __device__ __forceinline__ float scaled(int32_t place, int k, double translation) const {
    return static_cast<float>(
        (coordinate(place, k) - coordinate(shared_.first_active, k) + translation) * (1 / reach_));
  }

  __device__ __forceinline__ uint32_t image_flag(int32_t place, int k) const {
    const int32_t *const flags = pass_.tree.image_flags;
    return flags ? __ldg(flags + 3 * (int64_t{first_} + place) + k) : 0;
  }

  /* Each thread sets up one place. Returns the number of members. A particle's images near the box
   * are the negatives of those that it would search. */
  __device__ __forceinline__ int32_t set_up_places() {
    const int32_t place = threadIdx.x;
    abut_tree_query query{};
    abut_image_range searched{};
    if (place < count_) query = abut_tree_query_of(&pass_, first_ + place);
    const bool is_active =
        query.system.count && abut_find_images(&pass_, &query, reach_, ABUT_MAX_IMAGES, &searched);
    int32_t images = is_active, before_own = 0, first_member, members;
    ABUT_EACH_AXIS(k) {
      const int32_t size = searched.high[k] - searched.low[k] + 1;
      shared_.images[place].low[k] = -searched.high[k];
      shared_.images[place].high[k] = -searched.low[k];
      before_own = before_own * size + searched.high[k];
      images *= size;
    }
    block_scan(shared_.scan).ExclusiveSum(images, first_member, members);
    if (is_active && !first_member) shared_.first_active = place;
    shared_.first_members[place] = first_member;
    shared_.own_members[place] = first_member + before_own;
    shared_.lengths[place] = 0;
    __syncthreads();

    float centre[3] = {0, 0, 0};
    if (is_active) ABUT_EACH_AXIS(k) centre[k] = scaled(place, k, 0);
    ABUT_EACH_AXIS(k) shared_.centres[k][place] = centre[k];
    const float magnitude = abut_float32_max_norm(centre);
    const bool is_precise = magnitude < 4096 && abut_suits_image_list(&query, reach_);
    shared_.error_bounds[place] = !is_active   ? 0
                                  : is_precise ? abut_image_list_error_bound(magnitude)
                                               : INFINITY;
    needs_pair_test_ = __syncthreads_or(is_active && query.needs_pair_test);
    return members;
  }

  /* Stores member m of the tile that starts at `first`. One that does not exist is padding. */
  __device__ __forceinline__ void list_member(int32_t first, int32_t m, bool exists) {
    if (!exists) {
      ABUT_EACH_AXIS(k) shared_.x[k][m] = INFINITY;
      return;
    }
    int32_t place = 0, image[3];
    for (int32_t step = threads / 2; step; step /= 2)
      place += shared_.first_members[place + step] <= first + m ? step : 0;
    const abut_image_range &range = shared_.images[place];
    auto rest = static_cast<uint32_t>(first + m - shared_.first_members[place]);
    for (int k = 2; k; --k) {
      const auto size = static_cast<uint32_t>(range.high[k] - range.low[k] + 1);
      image[k] = range.low[k] + static_cast<int32_t>(rest % size);
      rest /= size;
    }
    image[0] = range.low[0] + static_cast<int32_t>(rest);
    double translation[3];
    abut_translation(&box_, image, translation);
    ABUT_EACH_AXIS(k) {
      shared_.x[k][m] = scaled(place, k, translation[k]);
      shared_.shifts[k][m] = image[k] - image_flag(place, k);
    }
    shared_.places[m] = static_cast<uint8_t>(place);
  }

  /* Returns the mask of the lane's members of a tile from the given one on. */
  __device__ static __forceinline__ uint32_t members_from(int32_t m) {
    const int32_t bit = (min(max(m, 0), tile_size) + warp_size - 1 - lane()) / warp_size;
    return __funnelshift_lc(0, all_lanes, bit);
  }

  __device__ __forceinline__ void search_rows(int32_t place, int32_t first, int32_t size) {
    float centres[rows_at_once][3], outer[rows_at_once];
    uint32_t masks[rows_at_once] = {};
    int32_t least_certain[rows_at_once] = {};
#pragma unroll
    for (int r = 0; r < rows_at_once; ++r) {
      ABUT_EACH_AXIS(k) centres[r][k] = shared_.centres[k][place + r];
      outer[r] = -1 - shared_.error_bounds[place + r];
    }
#pragma unroll 2
    for (int32_t m = (size - 1) / warp_size * warp_size + lane(); m >= 0; m -= warp_size) {
      const float x[3] = {shared_.x[0][m], shared_.x[1][m], shared_.x[2][m]};
#pragma unroll
      for (int r = 0; r < rows_at_once; ++r) {
        float sum = outer[r];
        ABUT_EACH_AXIS(k) sum = fmaf(x[k] - centres[r][k], x[k] - centres[r][k], sum);
        /* As integers, the negative residuals that are nearest to zero are the least. */
        least_certain[r] = min(least_certain[r], __float_as_int(sum));
        masks[r] = __funnelshift_l(__float_as_uint(sum), masks[r], 1);
      }
    }
#pragma unroll
    for (int r = 0; r < rows_at_once; ++r) {
      const float bound = shared_.error_bounds[place + r];
      if (bound == 0) continue;
      const int32_t own = shared_.own_members[place + r] - first;
      const bool is_half = pass_.search.list_kind == ABUT_KIND_HALF_BY_INDEX;
      uint32_t mask = bound < INFINITY ? masks[r] : ~members_from(size);
      mask &= members_from(own + 1) | (is_half ? 0 : ~members_from(own));
      if (needs_pair_test_ || bound == INFINITY || least_certain[r] <= __float_as_int(-2 * bound))
        mask = keep_pairs(place + r, mask);
      add_to_row(place + r, mask);
    }
  }

  __device__ __forceinline__ abut_query_image at_member(int32_t place, int32_t m) const {
    abut_query_image at = {first_ + place, {}, false};
    ABUT_EACH_AXIS(k)
    at.image[k] = static_cast<int32_t>(shared_.shifts[k][m] + image_flag(shared_.places[m], k));
    return at;
  }

  /* Returns those of the lane's members in a mask that pass the pair test. */
  __device__ __forceinline__ uint32_t keep_pairs(int32_t place, uint32_t mask) const {
    for (uint32_t rest = mask; rest; rest &= rest - 1) {
      const int32_t bit = abut_lowest_bit(rest), m = bit * warp_size + lane();
      if (!abut_passes_pair_test(&pass_.search, &box_, at_member(place, m),
                                 first_ + shared_.places[m]))
        mask ^= 1U << bit;
    }
    return mask;
  }

  __device__ __forceinline__ void add_to_row(int32_t place, uint32_t mask) {
    const int32_t length = shared_.lengths[place];
    if (Fills) write_entries(place, mask, length);
    const int32_t added = warp_sum(__popc(mask));
    __syncwarp();
    if (!lane()) shared_.lengths[place] = length + added;
  }

  /* In each round every lane that has a hit left stages one. The lanes then write the staged hits
   * side by side. */
  __device__ __forceinline__ void write_entries(int32_t place, uint32_t mask, int32_t length) {
    uint16_t *const staged = shared_.staged[threadIdx.x / warp_size];
    const abut_slots room = abut_room_in_row(&pass_.fill, first_ + place);
    const int64_t stride = abut_entry_stride(&pass_.fill.padding);
    uint32_t own_flags[3];
    ABUT_EACH_AXIS(k) own_flags[k] = image_flag(place, k);
    for (uint32_t lanes = __ballot_sync(all_lanes, mask); lanes;) {
      int32_t count = 0;
      __syncwarp();
      for (; lanes && count <= max_staged - warp_size; lanes = __ballot_sync(all_lanes, mask)) {
        if (mask)
          staged[count + __popc(lanes & ((1U << lane()) - 1))] =
              static_cast<uint16_t>(abut_lowest_bit(mask) * warp_size + lane());
        count += __popc(lanes);
        mask &= mask - 1;
      }
      __syncwarp();
      const auto fitting = static_cast<int32_t>(min(room.count - length, int64_t{count}));
#pragma unroll 1
      for (int32_t k = lane(); k < fitting; k += warp_size)
        write_entry(place, staged[k], own_flags, room.first + (length + k) * stride);
      length += count;
    }
  }

  __device__ __forceinline__ void write_entry(int32_t place, int32_t m, const uint32_t own_flags[3],
                                              int64_t slot) const {
    const abut_fill_output &fill = pass_.fill;
    fill.j[slot] = first_ + shared_.places[m] + fill.base;
    if (writes_shifts_) {
      ABUT_EACH_AXIS(k)
      pass_.list.shift[3 * slot + k] = static_cast<int32_t>(shared_.shifts[k][m] + own_flags[k]);
    } else if (fill.images) {
      const abut_query_image at = at_member(place, m);
      fill.images[slot] = abut_pack_image(at.image);
    }
  }

  const abut_tree_pass &pass_;
  shared_storage &shared_;
  const abut_box &box_;
  const int32_t first_, count_; /* of the system's particles */
  const double reach_;          /* the bound on every R */
  const bool writes_shifts_ = image_lists_write_shifts(pass_);
  bool needs_pair_test_ = false;
};

} // namespace abut
