/* Fills the row of one query of a tree with its nearest entries, with a warp. They are kept in
 * order in shared memory. The children of a node, and the candidates among some particles, are both
 * taken nearest first, so that the bound falls early. */
#pragma once

#include "core/list/geometry_kernels.h"
#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/image.h"
#include "core/tree/nearest.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/tree/descent.cuh"
#include <abut/detail/compiler.h>
#include <cstdint>

namespace abut {

/* A rank is the high bits of a squared distance, which keep its order, and then the lane. */
__device__ __forceinline__ uint32_t rank_of(double squared) {
  return (static_cast<uint32_t>(__double2hiint(squared)) & ~(warp_size - 1U)) | lane();
}

/* Returns the lane with the lowest rank and clears that rank, or returns -1 if it is beyond a limit
 * on the squared distance. */
__device__ __forceinline__ int take_lowest(uint32_t &rank, double limit) {
  const uint32_t lowest = ~warp_max(~rank);
  if (lowest > (rank_of(limit) | (warp_size - 1U))) return -1;
  if (rank == lowest) rank = no_rank;
  return static_cast<int>(lowest % warp_size);
}

/* Returns the first lane with the least of some numbers, which are not negative. */
__device__ __forceinline__ int lane_of_least(double value) {
  const uint32_t high = ~__double2hiint(value), low = ~__double2loint(value);
  const bool is_close = high == warp_max(high);
  const uint32_t least = warp_max(is_close ? low : 0);
  return abut_lowest_bit(__ballot_sync(all_lanes, is_close && low == least));
}

/* Writes entry k of a row. Any geometry that the fill writes follows from the distance alone. */
__device__ __forceinline__ void store_near_entry(const abut_tree_pass &pass, int32_t row, int32_t k,
                                                 const abut_near_entry &entry) {
  const abut_fill_output &fill = pass.fill;
  const int64_t slot = abut_padded_slot(&fill.padding, row, k);
  abut_entry_geometry geometry{};
  geometry.separation.squared = entry.squared;
  geometry.contact_distance = pass.search.rule.cutoff;
  fill.j[slot] = entry.j + fill.base;
  if (pass.fills_geometry)
    abut_store_scalars(&pass.list, slot, &geometry);
  else if (fill.images)
    fill.images[slot] = entry.image;
}

/* A row has room for at most `Capacity` entries. */
template <int Capacity>
class nearest_search {
public:
  struct shared_storage {
    double squared[Capacity];
    int64_t image[Capacity];
    int32_t j[Capacity];
  };

  __device__ nearest_search(const abut_tree_pass &pass, abut_tree_query &query, shared_storage &row)
      : pass_(pass), query_(query), row_(row), last_(abut_entry_at_reach(&query)),
        limit_(abut_squared_limit(&query, &last_)) {}

  /* Returns the row's length. */
  __device__ __forceinline__ int64_t run() {
    const int top_level = abut_top_level(query_.system);
    const abut_tree_range home = abut_home_of(&query_);
    abut_shell shell = abut_primary_shell();
    do {
      ABUT_EACH_IMAGE(&shell.range, &query_) {
        if (!abut_is_in_shell(&shell, query_.at.image)) continue;
        home_ = -1;
        if (!shell.outer && home.count) {
          take_points(home);
          home_ = home.first / warp_size;
        }
        descend(*this, query_.system, top_level);
      }
    } while (abut_next_shell(&pass_, &query_, length_, &last_, &shell));

    for (int32_t k = lane(); k < length_; k += warp_size)
      store_near_entry(pass_, query_.at.i, k, entry_at(k));
    __syncwarp();
    return length_;
  }

  __device__ __forceinline__ uint32_t rank_nodes(int level, abut_tree_range nodes) const {
    return lane() < nodes.count && (level > 1 || nodes.first + lane() != home_) ? 0 : no_rank;
  }

  /* Seen from far away, the nodes differ only in the low bits of their distances. So this compares
   * whole distances, and a rank only marks the nodes that are left. */
  __device__ __forceinline__ int32_t next_node(int level, int32_t first, uint32_t &rank) const {
    const double squared = rank == no_rank ? INFINITY
                                           : squared_between(pass_.tree, level, first + lane(),
                                                             query_.centre, query_.centre);
    if (!(squared <= limit_)) rank = no_rank;
    while (__any_sync(all_lanes, rank != no_rank)) {
      const int nearest = lane_of_least(rank == no_rank ? INFINITY : squared);
      if (lane() == nearest) rank = no_rank;
      if (!abut_is_spent_pile(&pass_, &query_, level, first + nearest, &last_))
        return first + nearest;
    }
    return -1;
  }

  __device__ __forceinline__ void take_points(abut_tree_range points) {
    const double squared = squared_to_point(pass_.tree, query_, points);
    if (!__any_sync(all_lanes, squared <= limit_)) return;
    abut_near_entry own = {INFINITY, 0, 0};
    if (squared <= limit_)
      own = abut_candidate_entry(&pass_, &query_, true,
                                 __ldg(pass_.tree.order + points.first + lane()), squared);
    uint32_t rank = abut_is_nearer(&own, &last_) ? rank_of(own.squared) : no_rank;
    const int64_t image = abut_pack_image(query_.at.image);
    for (int nearest; (nearest = take_lowest(rank, last_.squared)) >= 0;) {
      const abut_near_entry entry = {__shfl_sync(all_lanes, own.squared, nearest), image,
                                     __shfl_sync(all_lanes, own.j, nearest)};
      if (abut_is_nearer(&entry, &last_)) insert(entry);
    }
    limit_ = abut_squared_limit(&query_, &last_);
  }

private:
  __device__ __forceinline__ abut_near_entry entry_at(int32_t k) const {
    return {row_.squared[k], row_.image[k], row_.j[k]};
  }

  __device__ __forceinline__ void set_entry(int32_t k, const abut_near_entry &entry) {
    row_.squared[k] = entry.squared;
    row_.image[k] = entry.image;
    row_.j[k] = entry.j;
  }

  /* The lanes move the farther entries up by one, 32 at a time from the end of the row. */
  __device__ __forceinline__ void insert(const abut_near_entry &entry) {
    const int32_t width = pass_.fill.padding.width;
    length_ += length_ < width;
    int32_t at = length_ - 1;
    for (uint32_t moved = all_lanes; moved == all_lanes;) {
      const int32_t k = at - 1 - lane();
      const abut_near_entry other = entry_at(max(k, 0));
      const bool moves = k >= 0 && abut_is_nearer(&entry, &other);
      moved = __ballot_sync(all_lanes, moves);
      __syncwarp();
      if (moves) set_entry(k + 1, other);
      at -= __popc(moved);
      if (Capacity == warp_size) break;
    }
    if (!lane()) set_entry(at, entry);
    __syncwarp();
    if (length_ == width) last_ = entry_at(width - 1);
  }

  const abut_tree_pass &pass_;
  abut_tree_query &query_;
  shared_storage &row_;
  abut_near_entry last_; /* An entry must be nearer than this. */
  double limit_;         /* abut_squared_limit of `last_` */
  int32_t length_ = 0;
  int32_t home_ = -1; /* the node of level 1 that is already searched in this image */
};

} // namespace abut
