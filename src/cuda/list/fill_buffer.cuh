/* The pair buffer of the fill pass. pair_buffer.cuh describes the interface.
 *
 * A sector is the 32 bytes that the GPU's memory reads or writes at once. Each lane's row lies far
 * from the others, so lanes that wrote their own rows would touch a sector for each entry. Instead
 * the lanes expand their hits into a tile in shared memory, and then half a warp at a time writes
 * one lane's segment of its row. In a column-major list, the lanes' own writes lie side by side. */
#pragma once

#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cuda/list/mask_stack.cuh"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/block_size.cuh"
#include <cassert>
#include <cstdint>

namespace abut {

constexpr int fill_stack_depth = 11;

/* With `Images`, the buffer writes each entry's packed image too. With `Padded` the rows have not
 * been counted, so it also finds their lengths and the total. */
template <bool Images, bool Padded>
class fill_buffer {
  static constexpr uint32_t sector = 8, tile_width = warp_size / 2; /* in entries */
  static constexpr uint32_t no_hit = UINT32_MAX;
  static_assert(fill_stack_depth >= sector,
                "the hits that a flush leaves must leave room for one more mask");
  using stack = mask_stack<fill_stack_depth, Images>;

public:
  using output = abut_fill_output;
  struct shared_storage {
    mask_storage<fill_stack_depth> masks;
    int32_t *segments[search_threads]; /* where each thread's tile row goes */
    /* A tile row holds sorted indices. Its extra element avoids bank conflicts. */
    uint32_t tiles[search_threads][tile_width + 1];
  };
  using local_storage = typename stack::image_storage;
  static constexpr bool half_list_only = false, writes_count_cache = false,
                        reads_count_cache = !Padded, is_count_pass = false, is_padded = Padded;

  __device__ fill_buffer(const abut_search_args &search, const output &to, shared_storage &shared,
                         local_storage &local)
      : search_(search), to_(to), shared_(shared), stack_(shared.masks, local) {}

  __device__ void share_queries() { claims_slots_ = true; }

  __device__ void begin_row(bool exists, int32_t i) {
    if (Padded) {
      length_ = 0;
      claims_slots_ |= abut_adds_reverse_pairs(&search_);
      slot_ = abut_padded_slot(&to_.padding, i, 0);
    } else {
      slot_ = exists ? to_.offsets[i] - to_.base : 0;
    }
  }

  __device__ void add(uint32_t mask, uint32_t first, const int32_t image[3]) {
    stack_.push(mask, first, image);
  }

  __device__ void add_reverse_pairs(uint32_t mask, uint32_t first, const abut_query_image &query) {
    for (; mask; mask &= mask - 1) {
      const int32_t j = __ldg(search_.grid.view.order + (first + abut_lowest_bit(mask)));
      const peers same_row(j);
      abut_slots slots{};
      if (!same_row.rank()) slots = abut_claim_slots(&to_, j, same_row.count());
      const int64_t slot = same_row.from_first(slots.first) + same_row.rank() * stride();
      if (!Padded || same_row.rank() < same_row.from_first(static_cast<int>(slots.count)))
        abut_write_reverse_pair(&to_, &query, slot);
      if (Padded) ++length_;
    }
  }

  __device__ void note_distance_tests(uint32_t) {}
  __device__ bool is_full() const { return stack_.is_full(); }

  /* The GPU must read a sector before it writes a part of one. So a flush stops at the end of a
   * sector, and leaves the few hits beyond it for later. */
  __device__ void flush(int32_t i) {
    write_hits(i, claims_slots_ || stride() > 1 ? 0 : min(stack_.hits, into_sector(stack_.hits)));
  }
  __device__ void drain(int32_t i) { write_hits(i, 0); }

  __device__ void end_row(bool exists, int32_t i, bool) {
    drain(i);
    if (!Padded) return;
    if (exists && !claims_slots_) to_.lengths[i] = static_cast<int32_t>(length_);
    warp_add(to_.total.count, length_);
  }

  /* Returns the entries that the query has found for a padded list. */
  __device__ uint32_t length() const { return length_; }

  __device__ bool warp_is_over_limit() const { return over_limit_; }
  __device__ bool has_limit() const { return false; }
  __device__ bool is_over_limit() const { return false; }

private:
  __device__ int64_t stride() const { return Padded ? to_.padding.entry_stride : 1; }

  /* Returns how far into a sector the row will be after `more` entries. */
  __device__ uint32_t into_sector(uint32_t more) const {
    return static_cast<uint32_t>(slot_ + more) % sector;
  }

  /* Finds the slots for all the hits but `kept`, and returns how many to keep. A padded row that
   * overflows has failed the search, so its hits are only counted. */
  __device__ uint32_t take_slots(int32_t i, uint32_t kept) {
    const uint32_t count = stack_.hits - kept;
    if (!count || !(Padded || claims_slots_)) return kept;
    const abut_slots slots = claims_slots_ ? abut_claim_slots(&to_, i, count)
                                           : abut_extend_padded_row(&to_, i, length_, count);
    slot_ = slots.first;
    length_ += count;
    if (slots.count == count) return kept;
    if (kept) abut_extend_padded_row(&to_, i, length_, kept);
    length_ += kept;
    stack_.clear();
    return 0;
  }

  __device__ void write_hits(int32_t i, uint32_t kept) {
    assert(kept <= stack_.hits);
    kept = take_slots(i, kept);
    typename stack::cursor cursor;
    if (stride() > 1)
      write_columns(stack_.hits - kept, cursor);
    else
      write_segments(stack_.hits - kept, cursor);
    stack_.hits = kept;
    stack_.put_back(cursor);
  }

  __device__ void write_columns(uint32_t count, typename stack::cursor &cursor) {
    constexpr uint32_t unroll = 4; /* entries whose indices are loaded together */
    for (uint32_t done = 0; done < count; done += unroll, slot_ += unroll * stride()) {
      int32_t neighbours[unroll] = {};
#pragma unroll
      for (uint32_t k = 0; k < unroll; ++k) {
        if (done + k >= count) break;
        neighbours[k] = __ldg(search_.grid.view.order + stack_.pop(cursor));
        if (Images) to_.images[slot_ + k * stride()] = stack_.image();
      }
#pragma unroll
      for (uint32_t k = 0; k < unroll; ++k)
        if (done + k < count) to_.j[slot_ + k * stride()] = neighbours[k] + to_.base;
    }
  }

  /* Each segment but the last ends at the end of a sector. */
  __device__ void write_segments(uint32_t left, typename stack::cursor &cursor) {
    while (__any_sync(all_lanes, left)) {
      const uint32_t length = left <= tile_width ? left : tile_width - into_sector(0);
#pragma unroll
      for (uint32_t k = 0; k < tile_width; ++k) {
        uint32_t entry = no_hit;
        if (k < length) entry = stack_.pop(cursor);
        if (Images && k < length) to_.images[slot_ + k] = stack_.image();
        shared_.tiles[threadIdx.x][k] = entry;
      }
      shared_.segments[threadIdx.x] = to_.j + slot_;
      write_tile();
      slot_ += length;
      left -= length;
    }
  }

  /* Each half of the warp turns its 16 tile rows into particle indices, and writes them. The first
   * barrier waits for the lanes to fill the tile, and the second keeps them from refilling it too
   * early. */
  __device__ void write_tile() const {
    const unsigned column = threadIdx.x % tile_width, first = threadIdx.x - column;
    int32_t neighbours[tile_width];
    __syncwarp();
#pragma unroll
    for (unsigned k = 0; k < tile_width; ++k) {
      const uint32_t sorted_index = shared_.tiles[first + k][column];
      neighbours[k] = sorted_index == no_hit ? -1 : __ldg(search_.grid.view.order + sorted_index);
    }
#pragma unroll
    for (unsigned k = 0; k < tile_width; ++k) {
      int32_t *const to = shared_.segments[first + k] + column;
      __builtin_assume(__isGlobal(to));
      if (neighbours[k] >= 0) *to = neighbours[k] + to_.base;
    }
    __syncwarp();
  }

  const abut_search_args &search_;
  const output &to_;
  shared_storage &shared_;
  stack stack_;
  /* A fill never stops early. With a plain `false` in place of this member, nvcc 13.0 orders the
   * search loop's blocks differently, and the periodic kernel is slower, with twice the spills. */
  bool over_limit_ = false;
  bool claims_slots_ = false; /* Other threads may add to the start of the row. */
  uint32_t length_ = 0;
  int64_t slot_ = 0; /* of the row's next entry */
};

} // namespace abut
