/* Finds the nearest of 32 consecutive particles of a tree, with a thread for each. They lie close
 * together, so the warp descends the tree once for them all, as a packet. Each thread keeps its
 * entries in a heap in shared memory, with the farthest on top.
 *
 * A packet that is spread out, meets many ties, or has too few particles in the primary image gives
 * up. Its rows are then left to nearest.cuh. */
#pragma once

#include "core/runtime/bits.h"
#include "core/tree/nearest.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cuda/runtime/warp.cuh"
#include "cuda/tree/descent.cuh"
#include "cuda/tree/nearest.cuh"
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <cfloat>
#include <cmath>
#include <cstdint>

namespace abut {

template <int Capacity, bool Periodic>
class nearest_packet {
public:
  struct shared_storage {
    double squared[Capacity][warp_size];
    int32_t j[Capacity][warp_size];
    int64_t image[Periodic ? Capacity : 1][warp_size];
    alignas(16) double points[3][warp_size]; /* the particles that are being searched */
    int32_t indices[warp_size];
  };

  /* The budget counts steps of about equal cost. It is several times what most packets need. */
  __device__ nearest_packet(const abut_tree_pass &pass, abut_tree_query &query,
                            shared_storage &shared)
      : pass_(pass), query_(query), shared_(shared), width_(pass.fill.padding.width),
        budget_(512 + 16 * width_) {
    for (int32_t k = 0; k < width_; ++k) set_entry(k, abut_entry_at_reach(&query));
  }

  /* Returns the length of the lane's row, which is then in order, or -1 if the packet has given up.
   * The lanes of one system search together. */
  __device__ __forceinline__ int32_t run() {
    for (uint32_t left = __ballot_sync(all_lanes, query_.system.count); left && budget_ > 0;) {
      const int leader = abut_lowest_bit(left);
      const abut_tree_range system = {__shfl_sync(all_lanes, query_.system.first, leader),
                                      __shfl_sync(all_lanes, query_.system.count, leader)};
      takes_part_ = query_.system.count && query_.system.first == system.first;
      left &= ~__ballot_sync(all_lanes, takes_part_);
      search_system(system, __shfl_sync(all_lanes, query_.self, leader) / warp_size);
    }
    if (budget_ <= 0) return -1;
    for (int32_t size = width_ - 1; size > 0; --size) {
      const abut_near_entry last = entry_at(size, lane());
      set_entry(size, entry_at(0, lane()));
      sift_down(last, 0, size);
    }
    __syncwarp();
    return length_;
  }

  __device__ __forceinline__ abut_near_entry entry_at(int32_t k, int of_lane) const {
    return {shared_.squared[k][of_lane], Periodic ? shared_.image[k][of_lane] : 0,
            shared_.j[k][of_lane]};
  }

  /* A node is ranked by its distance from the middle of the packet. */
  __device__ __forceinline__ uint32_t rank_nodes(int level, abut_tree_range nodes) const {
    const double widest = largest_in_packet(limit_);
    const int32_t node = nodes.first + lane();
    if (lane() >= nodes.count || (level == 1 && node == home_)) return no_rank;
    const double middle[3] = {low_[0] / 2 + high_[0] / 2, low_[1] / 2 + high_[1] / 2,
                              low_[2] / 2 + high_[2] / 2};
    if (!(squared_between(pass_.tree, level, node, low_, high_) <= widest)) return no_rank;
    return rank_of(fmin(squared_between(pass_.tree, level, node, middle, middle), 1e300));
  }

  __device__ __forceinline__ int32_t next_node(int level, int32_t first, uint32_t &rank) {
    for (int nearest; budget_ > 0 && (nearest = take_lowest(rank, 1e300)) >= 0;) {
      const double squared =
          squared_between(pass_.tree, level, first + nearest, query_.centre, query_.centre);
      --budget_;
      if (__any_sync(all_lanes, squared <= limit_)) return first + nearest;
    }
    return -1;
  }

  __device__ __forceinline__ void take_points(abut_tree_range points) {
    const abut_tree &tree = pass_.tree;
    const int32_t at = points.first + min(lane(), points.count - 1);
    __syncwarp();
    ABUT_EACH_AXIS(k) shared_.points[k][lane()] = __ldg(tree.points + k * tree.point_stride + at);
    shared_.indices[lane()] = __ldg(tree.order + at);
    __syncwarp();
    const uint32_t self = abut_self_in_image(&query_) - points.first;
    uint32_t mask = points_within_limit() & all_lanes >> (warp_size - points.count) &
                    ~__funnelshift_lc(0, 1, self);
    budget_ -= 3 + warp_max(__popc(mask));
    for (; mask; mask &= mask - 1) {
      const int p = abut_lowest_bit(mask);
      const abut_near_entry entry =
          abut_candidate_entry(&pass_, &query_, Periodic, shared_.indices[p], squared_to(p));
      const abut_near_entry top = entry_at(0, lane());
      if (!abut_is_nearer(&entry, &top)) continue;
      /* The heap fills from its last place, so that only the places below need be in order. */
      length_ += length_ < width_;
      sift_down(entry, width_ - length_, width_);
    }
    update_limit();
  }

private:
  /* Returns at least the largest value among the lanes that take part. */
  __device__ __forceinline__ double largest_in_packet(double value) const {
    return warp_max(takes_part_ ? value : -INFINITY);
  }

  __device__ __forceinline__ void update_limit() {
    const abut_near_entry last = {shared_.squared[0][lane()], 0, 0};
    limit_ = !takes_part_ ? -1 : Periodic ? abut_squared_limit(&query_, &last) : last.squared;
  }

  /* Searches the image to which the query has been moved. */
  __device__ __forceinline__ void search_image(abut_tree_range system) {
    ABUT_EACH_AXIS(k) {
      low_[k] = -largest_in_packet(-query_.centre[k]);
      high_[k] = largest_in_packet(query_.centre[k]);
    }
    descend(*this, system, abut_top_level(system));
  }

  /* The primary image comes first, starting with the packet's own particles. */
  __device__ __forceinline__ void search_system(abut_tree_range system, int32_t home) {
    abut_image_range images{};
    update_limit();
    for (bool is_primary = true; budget_ > 0; is_primary = false) {
      for (bool is_first = true; budget_ > 0 && step_image(images, is_first); is_first = false) {
        if (!is_primary && __any_sync(all_lanes, takes_part_ && abut_self_in_image(&query_) >= 0))
          continue;
        home_ = is_primary && system.count > ABUT_SMALL_SYSTEM ? home : -1;
        if (home_ >= 0) take_points(abut_children_of(system, 1, home));
        search_image(system);
        --budget_;
      }
      if (!Periodic || !is_primary || !find_other_images(images)) return;
    }
  }

  /* Does what abut_step_image does, but only a lane that takes part has a box to read. */
  __device__ __forceinline__ bool step_image(const abut_image_range &images, bool is_first) {
    return __any_sync(all_lanes, takes_part_ && abut_step_image(&images, is_first, &query_));
  }

  /* Finds the images that any lane may need. Returns false if there is none but the primary one. A
   * packet gives up if a lane reaches beyond the next boxes. */
  __device__ __forceinline__ bool find_other_images(abut_image_range &images) {
    if (takes_part_ && query_.box->periodic) {
      const double distance = sqrt(shared_.squared[0][lane()]);
      abut_find_images(&pass_, &query_, distance, 2, &images);
    }
    int32_t farthest = 0;
    ABUT_EACH_AXIS(k) {
      images.low[k] = -warp_max(-images.low[k]);
      images.high[k] = warp_max(images.high[k]);
      farthest = max(farthest, max(-images.low[k], images.high[k]));
    }
    if (farthest > 1) budget_ = 0;
    return farthest;
  }

  /* Returns a mask of the points that may be within the limit. Fused operations round differently
   * from the pair rule, so the limit is raised a little. */
  __device__ __forceinline__ uint32_t points_within_limit() const {
    const double negated_limit = -limit_ * (1 + 0x1p-48) - 4 * DBL_MIN;
    uint32_t mask = 0;
#pragma unroll 16
    for (int p = warp_size - 1; p >= 0; --p) {
      double sum = negated_limit;
      ABUT_EACH_AXIS(k) {
        const double d = shared_.points[k][p] - query_.centre[k];
        sum = fma(d, d, sum);
      }
      mask = __funnelshift_l(__double2hiint(sum), mask, 1);
    }
    return mask;
  }

  __device__ __forceinline__ double squared_to(int p) const {
    double d[3];
    ABUT_EACH_AXIS(k) d[k] = shared_.points[k][p] - query_.centre[k];
    return abut_dot(d, d);
  }

  __device__ __forceinline__ void set_entry(int32_t k, const abut_near_entry &entry) {
    shared_.squared[k][lane()] = entry.squared;
    shared_.j[k][lane()] = entry.j;
    if (Periodic) shared_.image[k][lane()] = entry.image;
  }

  /* Replaces the entry `at` a place in the heap. Ties are rare, so the first loop compares only
   * distances, and leaves any tie to the second. */
  __device__ __forceinline__ void sift_down(const abut_near_entry &entry, int32_t at,
                                            int32_t size) {
    int32_t child = 2 * at + 1;
    for (; child < size; at = child, child = 2 * at + 1) {
      const double left = shared_.squared[child][lane()],
                   right = child + 1 < size ? shared_.squared[child + 1][lane()] : -1;
      const double farther = left > right ? left : right;
      if (left == right || farther <= entry.squared) {
        if (farther < entry.squared) child = size;
        break;
      }
      child += right > left;
      set_entry(at,
                {farther, Periodic ? shared_.image[child][lane()] : 0, shared_.j[child][lane()]});
    }
    for (; __builtin_expect(child < size, false); at = child, child = 2 * at + 1) {
      const abut_near_entry left = entry_at(child, lane()),
                            right = entry_at(min(child + 1, size - 1), lane());
      child += abut_is_nearer(&left, &right);
      const abut_near_entry farther = entry_at(child, lane());
      if (!abut_is_nearer(&entry, &farther)) break;
      set_entry(at, farther);
    }
    set_entry(at, entry);
  }

  const abut_tree_pass &pass_;
  abut_tree_query &query_;
  shared_storage &shared_;
  const int32_t width_;
  int32_t budget_, length_ = 0;
  int32_t home_ = -1; /* the node of level 1 that is already searched in this image */
  bool takes_part_ = false;
  double limit_ = -1;       /* abut_squared_limit of the heap's top, or -1 */
  double low_[3], high_[3]; /* the bounds of the packet's centres */
};

} // namespace abut
