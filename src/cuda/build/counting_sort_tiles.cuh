/* The first pass of the counting sort, and the data that it leaves for the second: a record for
 * each particle, grouped by bin within each tile. counting_sort.cu describes tiles and bins. */
#pragma once

#include "core/build/binning.h"
#include "core/build/grid_params.h"
#include "core/runtime/call.h"
#include "cuda/build/counting_sort_block.cuh"
#include <cstdint>

namespace abut {

/* Larger builds take the radix sort. In shared memory, the first pass keeps a count for each bin,
 * and the second one for each bucket of its bin. */
constexpr int max_tiles = 4096, max_bins = 8192, max_buckets_per_bin = 4096;

/* A record is a particle between the two passes, in one 16-byte load. Bits 0 to 11 of its tag are a
 * position within a block: first in the tile that it came from, and later in the sorted bin. Bits
 * 12 to 23 are its bucket within the bin, and bits 24 to 31 its boundary flags. */
struct __align__(16) record {
  float position[3]; /* the float32 position */
  uint32_t tag;
};
static_assert(sizeof(record) == sizeof(float4));

__device__ inline uint32_t make_tag(uint32_t position, uint32_t bucket, uint32_t boundary_flags) {
  static_assert(items_per_block == 1 << 12 && max_buckets_per_bin == 1 << 12);
  return position | bucket << 12 | boundary_flags << 24;
}
__device__ inline uint32_t position_of(uint32_t tag) { return tag % items_per_block; }
__device__ inline uint32_t bucket_of(uint32_t tag) { return (tag >> 12) % max_buckets_per_bin; }
__device__ inline uint8_t flags_of(uint32_t tag) { return static_cast<uint8_t>(tag >> 24); }

static_assert(items_per_block <= UINT16_MAX, "a start within a tile has 16 bits");

struct tile_partitions {
  record *records;  /* Tile t's records begin at t * tile_size. */
  float *radii;     /* the float32 radius of each record, or null */
  uint16_t *starts; /* [tiles][bins + 1]: where each bin starts within each tile */
  uint32_t tiles;
  uint32_t bins, bins_of_one_level, tile_size; /* powers of two */
};

/* Returns log2 of the number of buckets in a bin, which is ceil(log2(buckets)) - log2(bins), or 0
 * if that is negative. The grid parameters may use only a part of the table, so only the device
 * knows `buckets`. */
__device__ inline int bin_bits(uint32_t buckets, uint32_t bins) {
  return max(__clz(static_cast<int>(bins)) - __clz(static_cast<int>(buckets - 1)) + 1, 0);
}

/* The three arrays are used one after another. The records pass through in two halves. */
union tile_storage {
  uint32_t starts[max_bins];
  record records[items_per_block / 2];
  float radii[items_per_block];
};

/* All the threads of a block construct this, set their items, and write the tile's records. */
class tile_partitioner {
public:
  const uint32_t first, count; /* of the tile's particles */

  __device__ tile_partitioner(const tile_partitions &to, tile_storage &shared, uint32_t tile,
                              uint32_t particles)
      : first(tile * to.tile_size), count(min(particles - first, to.tile_size)), to_(to),
        shared_(shared), tile_(tile) {
    for (uint32_t bin = threadIdx.x; bin < to.bins; bin += sort_threads) shared.starts[bin] = 0;
    __syncthreads();
  }

  /* Returns true if any thread has an item e. */
  __device__ bool has_round(int e) const { return e * sort_threads < count; }

  /* An item beyond the end of the tile has the last particle, and is never written. */
  __device__ int32_t particle(int e) const {
    return static_cast<int32_t>(first + min(item_index(e), count - 1));
  }

  /* Returns a mask with a bit for each item that the thread has. */
  __device__ uint32_t all_items() const {
    return (1U << (count + sort_threads - 1 - threadIdx.x) / sort_threads) - 1;
  }

  /* `bits` is the value of bin_bits. */
  __device__ void set(int e, const abut_binned_particle &binned, int bits) {
    const uint32_t bin = slots_[e] = binned.bucket >> bits;
    records_[e] = {{binned.position[0], binned.position[1], binned.position[2]},
                   make_tag(item_index(e), binned.bucket - (bin << bits), binned.boundary_flags)};
  }

  /* Writes the items in a mask. The atomic addition counts each bin, and gives the item its rank
   * within the bin. A slot holds bin * items_per_block + rank until the scan, and then the item's
   * position in the partitioned tile. */
  __device__ void write(uint32_t items) {
#pragma unroll
    for (int e = 0; e < items_per_thread; ++e)
      if (items >> e & 1)
        slots_[e] = slots_[e] * items_per_block + atomicAdd(&shared_.starts[slots_[e]], 1);
    total_ = scan_in_block(shared_.starts, to_.bins);
#pragma unroll
    for (int e = 0; e < items_per_thread; ++e)
      slots_[e] = items >> e & 1
                      ? shared_.starts[slots_[e] / items_per_block] + slots_[e] % items_per_block
                      : no_slot;

    uint16_t *const starts = to_.starts + tile_ * (to_.bins + 1);
    for (uint32_t bin = threadIdx.x; bin <= to_.bins; bin += sort_threads)
      starts[bin] = static_cast<uint16_t>(bin < to_.bins ? shared_.starts[bin] : total_);
    write_in_order(
        shared_.records, total_, [&](int e) { return slots_[e]; },
        [&](int e) { return records_[e]; },
        [&](uint32_t k, record value) { to_.records[first + k] = value; });
  }

  template <typename Radius>
  __device__ void write_radii(Radius radius_of_item) const {
    write_in_order(
        shared_.radii, total_, [&](int e) { return slots_[e]; }, radius_of_item,
        [&](uint32_t k, float value) { to_.radii[first + k] = value; });
  }

private:
  const tile_partitions &to_;
  tile_storage &shared_;
  const uint32_t tile_;
  uint32_t total_ = 0;
  record records_[items_per_thread];
  uint32_t slots_[items_per_thread];
};

/* Ingests particles that have only positions, and chooses the grid parameters. If those keep the
 * layout of the previous build, it has written the partitions too. */
void ingest_and_partition(abut_call *call, const abut_build_args &args, const tile_partitions &to);

} // namespace abut
