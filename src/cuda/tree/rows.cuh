/* Counts or fills the row of one query of a tree, with a warp: all the entries within its reach. */
#pragma once

#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/image.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/tree/descent.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <cfloat>
#include <cmath>
#include <cstdint>

namespace abut {

/* `HasRadii` says that the reach may depend on the radius of a candidate. */
template <bool Fills, bool HasRadii>
class row_search {
public:
  struct shared_storage {};

  __device__ row_search(const abut_tree_pass &pass, abut_tree_query &query, shared_storage &)
      : pass_(pass), query_(query), tolerance_(abut_tolerance_of(&query, query.largest_reach)) {}

  /* Returns the row's length. */
  __device__ __forceinline__ int64_t run() {
    abut_image_range images;
    if (!abut_find_images(&pass_, &query_, query_.largest_reach, ABUT_MAX_IMAGES, &images))
      return 0;
    if (Fills) room_ = abut_room_in_row(&pass_.fill, query_.at.i);
    const int top_level = abut_top_level(query_.system);
    ABUT_EACH_IMAGE(&images, &query_) {
      if (abut_may_reach_image(&query_, query_.largest_reach))
        descend(*this, query_.system, top_level);
      if (static_cast<uint64_t>(length_) > abut_total_of(&pass_).limit) break;
    }
    return length_;
  }

  __device__ __forceinline__ uint32_t rank_nodes(int level, abut_tree_range nodes) const {
    const abut_tree &tree = pass_.tree;
    const double *const first = tree.nodes + tree.first_node[level] + nodes.first;
    const double outer = reach_to(first, tree.node_stride, nodes) + tolerance_;
    return squared_to_node(tree, query_, level, nodes) <= outer * outer ? lane() : no_rank;
  }

  __device__ __forceinline__ int32_t next_node(int, int32_t first, uint32_t &rank) const {
    const uint32_t left = __ballot_sync(all_lanes, rank != no_rank);
    if (!left) return -1;
    if (lane() == abut_lowest_bit(left)) rank = no_rank;
    return first + abut_lowest_bit(left);
  }

  __device__ __forceinline__ void take_points(abut_tree_range points) {
    const abut_tree &tree = pass_.tree;
    const double squared = squared_to_point(tree, query_, points);
    const double reach = reach_to(tree.points + points.first, tree.point_stride, points);
    const double outer = reach + tolerance_, inner = reach - tolerance_;
    const bool is_near = squared <= outer * outer;
    const int32_t j = is_near ? __ldg(tree.order + points.first + lane()) : 0;
    const bool is_entry =
        is_near && abut_is_entry(&pass_, &query_, j, squared <= inner * fabs(inner) - DBL_MIN);
    const uint32_t entries = __ballot_sync(all_lanes, is_entry);
    const int64_t entry = length_ + __popc(entries & ((1U << lane()) - 1));
    length_ += __popc(entries);
    if (!Fills || !is_entry || entry >= room_.count) return;
    const abut_fill_output &fill = pass_.fill;
    const int64_t slot = room_.first + entry * abut_entry_stride(&fill.padding);
    fill.j[slot] = j + fill.base;
    if (fill.images) fill.images[slot] = abut_pack_image(query_.at.image);
  }

private:
  /* Returns the bound on R to the lane's child. The children's first column is at `first`. */
  __device__ __forceinline__ double reach_to(const double *first, int64_t stride,
                                             abut_tree_range children) const {
    if (!HasRadii || query_.slope == 0 || lane() >= children.count) return query_.least;
    return fmax(query_.base + __ldg(first + ABUT_TREE_RADIUS * stride + lane()), query_.least);
  }

  const abut_tree_pass &pass_;
  abut_tree_query &query_;
  const double tolerance_;
  abut_slots room_{};
  int64_t length_ = 0;
};

} // namespace abut
