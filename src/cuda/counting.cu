/* The counting build: two counting sorts in shared memory, so that no access to device memory is
 * scattered. The table is cut into bins of consecutive buckets.
 *
 * First each block places a tile of particles, and writes their records in the order of the bins.
 * Then each block collects one bin's records from all the tiles, and sorts them by bucket. */
#include "block.cuh"
#include "placing.cuh"

#ifndef MEMO
#define MEMO 36
#endif
namespace abut {
namespace {

constexpr int most_in_bin = 4096; /* buckets */
constexpr int most_tiles = 4096, most_bins = 8192;

/* A particle on its way. Its tag holds its bucket within the bin, its edge byte, and a position in
 * a block: first in the tile that it came from, and then in the sorted bin. */
struct __align__(16) record {
  float at[3];
  uint32_t tag;
};

__device__ uint32_t make_tag(uint32_t position, uint32_t bucket, uint32_t edge) {
  static_assert(most_in_block == 1 << 12 && most_in_bin == 1 << 12);
  return position | bucket << 12 | edge << 24;
}
__device__ uint32_t position_of(uint32_t tag) { return tag % most_in_block; }
__device__ uint32_t bucket_of(uint32_t tag) { return (tag >> 12) % most_in_bin; }
__device__ uint8_t edge_of(uint32_t tag) { return static_cast<uint8_t>(tag >> 24); }

struct piles {
  record *records;  /* each tile's begin where its particles do */
  float *radii;     /* beside the records, or null */
  uint16_t *starts; /* [tiles][bins + 1]: where each bin starts within each tile */
  uint32_t tiles;
  uint32_t bins, tile_size; /* powers of two */
};

/* The plan may use less of the table than there is, so only the device knows how wide a bin is. */
__device__ int bin_bits(uint32_t buckets, uint32_t bins) {
  return max(__clz(static_cast<int>(bins)) - __clz(static_cast<int>(buckets - 1)) + 1, 0);
}

/* Bit e says whether the thread's e-th particle belongs in the table. */
template <bool General>
__device__ uint32_t hashed_elements(const sort_job &job, uint32_t first, uint32_t count) {
  const uint32_t own = (count + sort_threads - 1 - threadIdx.x) / sort_threads;
  if (!(General && job.set.roles) && !abut_plan_is_suspect(job.plan)) return (1U << own) - 1;
  uint32_t hashed = 0;
#pragma unroll 1
  for (uint32_t e = 0; e < own; ++e)
    hashed |= uint32_t{is_hashed<General>(job, first + own_element(e))} << e;
  return hashed;
}

template <bool Periodic, bool General>
__global__ void __launch_bounds__(sort_threads, 2)
    deal_tile(const __grid_constant__ sort_job job, const __grid_constant__ piles to) {
  __shared__ union {
    uint32_t starts[most_bins];
    record records[most_in_block / 2];
    float radii[most_in_block];
  } shared;
  for (uint32_t bin = threadIdx.x; bin < to.bins; bin += sort_threads) shared.starts[bin] = 0;
  __syncthreads();
  await_previous_kernel();
  const uint32_t first = blockIdx.x * to.tile_size,
                 count = min(job.set.count - first, to.tile_size);
  if (!job.plan->level_count) return;

  const int bits = bin_bits(abut_plan_buckets(job.plan), to.bins);
  const uint32_t hashed = hashed_elements<General>(job, first, count);
  const auto point = [&](int e) {
    return abut_set_point(&job.set, first + min(own_element(e), count - 1));
  };
  record records[most_each];
  uint32_t slots[most_each];
#pragma unroll
  for (int e = 0; e < most_each; ++e) {
    if (e * sort_threads >= count) break;
    const abut_point own = point(e);
    const abut_placed placed = abut_place(job.plan, {Periodic, General}, &own);
    const uint32_t bin = slots[e] = placed.bucket >> bits;
    records[e] = {{placed.at[0], placed.at[1], placed.at[2]},
                  make_tag(own_element(e), placed.bucket - (bin << bits), placed.edge)};
  }
  /* Until the scan, a slot is a bin and a rank within it. */
#pragma unroll
  for (int e = 0; e < most_each; ++e)
    if (hashed >> e & 1)
      slots[e] = slots[e] * most_in_block + atomicAdd(&shared.starts[slots[e]], 1);
  const uint32_t total = scan_in_block(shared.starts, to.bins);
#pragma unroll
  for (int e = 0; e < most_each; ++e)
    slots[e] = hashed >> e & 1 ? shared.starts[slots[e] / most_in_block] + slots[e] % most_in_block
                               : nowhere;

  uint16_t *const starts = to.starts + blockIdx.x * (to.bins + 1);
  for (uint32_t bin = threadIdx.x; bin <= to.bins; bin += sort_threads)
    starts[bin] = static_cast<uint16_t>(bin < to.bins ? shared.starts[bin] : total);
  const auto slot = [&](int e) { return slots[e]; };
  write_in_order(
      shared.records, total, slot, [&](int e) { return records[e]; },
      [&](uint32_t k, record value) { to.records[first + k] = value; });
  if (General && to.radii)
    write_in_order(
        shared.radii, total, slot,
        [&](int e) { return abut_float_length(job.plan, point(e).radius); },
        [&](uint32_t k, float value) { to.radii[first + k] = value; });
}

union bin_room {
  struct {
    uint32_t words[most_in_bin];     /* the buckets' counts and starts, and then a stage */
    uint32_t sources[most_in_block]; /* where records lie in the piles */
  };
  record records[5 * sort_threads];
};

class bin_sorter {
public:
  __device__ bin_sorter(const sort_job &job, const piles &from, bin_room &room,
                        uint32_t first_bucket, uint32_t buckets)
      : job_(job), from_(from), room_(room), first_bucket_(first_bucket), buckets_(buckets) {}

  __device__ void run() {
    list_sources(0);
    count_ <= most_in_block ? sort_in_registers() : sort_crowd();
  }

private:
  /* Lists a piece that starts at `start` in the list, as far as the list goes. A thread does a
   * short piece alone; the warp then takes the longer ones in turn. */
  __device__ void list_piece(uint32_t start, uint32_t source, uint32_t length) const {
    const auto list = [&](uint32_t k, uint32_t value) {
      if (k < most_in_block) room_.sources[k] = value;
    };
    const bool alone = length <= warp_size;
    for (uint32_t k = 0; alone && k < length; ++k) list(start + k, source + k);
    for (unsigned rest = __ballot_sync(all_lanes, !alone); rest; rest &= rest - 1) {
      const auto owners = [&](uint32_t v) {
        return __shfl_sync(all_lanes, v, abut_lowest_bit(rest));
      };
      const uint32_t its_start = owners(start), its_source = owners(source),
                     its_length = owners(length);
      for (uint32_t k = lane(); k < its_length; k += warp_size) list(its_start + k, its_source + k);
    }
  }

  /* Each tile holds a piece of the bin. This lists a block's worth of their records, from the
   * bin's `skipped` on, and finds the bin's count and its first place. */
  __device__ void list_sources(uint32_t skipped) {
    __shared__ uint32_t in_earlier_bins[sort_threads / warp_size];
    const auto bound = [&](uint32_t tile, int side) -> uint32_t {
      return tile < from_.tiles ? from_.starts[tile * (from_.bins + 1) + blockIdx.x + side] : 0;
    };
    uint32_t earlier = 0, begin = bound(threadIdx.x, 0), end = bound(threadIdx.x, 1);
    count_ = 0;
    for (uint32_t tile = threadIdx.x; tile - threadIdx.x < from_.tiles; tile += sort_threads) {
      const uint32_t source = tile * from_.tile_size + begin, length = end - begin;
      earlier += warp_sum(begin);
      begin = bound(tile + sort_threads, 0);
      end = bound(tile + sort_threads, 1);
      const uint32_t start = sum_before(length, count_) - skipped;
      list_piece(start, source, start + length <= most_in_block + length ? length : 0);
      if (lane() == 0) in_earlier_bins[threadIdx.x / warp_size] = earlier;
      __syncthreads();
    }
    first_place_ = warp_sum(lane() < sort_threads / warp_size ? in_earlier_bins[lane()] : 0);
  }

  __device__ record load(uint32_t source) const {
    const float4 bits = __ldcs(reinterpret_cast<const float4 *>(from_.records + source));
    return {{bits.x, bits.y, bits.z}, __float_as_uint(bits.w)};
  }

  __device__ uint32_t index_of(uint32_t source, uint32_t tag) const {
    return (source & -from_.tile_size) + position_of(tag);
  }

  __device__ void write_starts() const {
    scan_in_block(room_.words, buckets_);
    for (uint32_t k = threadIdx.x; k < buckets_; k += sort_threads)
      job_.tables.starts[first_bucket_ + k] = first_place_ + room_.words[k];
  }

  __device__ void write_cell(uint32_t k, uint32_t tag) const {
    store_cell(job_.tables, first_place_ + k, first_bucket_ + bucket_of(tag), edge_of(tag));
  }

  __device__ void write_radius(uint32_t k, float radius) const {
    job_.tables.radius[first_place_ + k] = radius;
  }

  /* By now the record holds its index in place of its tag. */
  __device__ void write_record(uint32_t k, const record &own) const {
    store_copy(job_.tables, first_place_ + k, own.at, static_cast<int32_t>(own.tag));
  }

  __device__ void sort_in_registers() const {
    record records[most_each];
    uint32_t tags[most_each];
    const auto source = [&](int e) { return room_.sources[own_element(e)]; };
    const auto exists = [&](int e) { return own_element(e) < count_; };
#pragma unroll
    for (int e = 0; e < most_each; ++e)
      if (exists(e)) records[e] = load(source(e));
#pragma unroll
    for (int e = 0; e < most_each; ++e) {
      if (!exists(e)) continue;
      const uint32_t tag = records[e].tag;
      records[e].tag = index_of(source(e), tag);
      tags[e] = tag - position_of(tag) + atomicAdd(&room_.words[bucket_of(tag)], 1);
    }
    write_starts();
#pragma unroll
    for (int e = 0; e < most_each; ++e)
      if (exists(e)) tags[e] += room_.words[bucket_of(tags[e])];

    const auto slot = [&](int e) { return exists(e) ? position_of(tags[e]) : nowhere; };
    write_in_order(
        room_.words, count_, slot, [&](int e) { return tags[e]; },
        [&](uint32_t k, uint32_t tag) { write_cell(k, tag); });
    if (from_.radii) {
      write_in_order(
          room_.words, count_, slot,
          [&](int e) { return __float_as_uint(__ldg(from_.radii + source(e))); },
          [&](uint32_t k, uint32_t bits) { write_radius(k, __uint_as_float(bits)); });
    }
    write_in_order(
        room_.records, count_, slot, [&](int e) { return records[e]; },
        [&](uint32_t k, const record &own) { write_record(k, own); });
  }

  template <typename Use>
  __device__ void for_each_record(Use use) {
    for (uint32_t skipped = 0; skipped < count_; skipped += most_in_block) {
      __syncthreads();
      list_sources(skipped);
#pragma unroll 4
      for (uint32_t k = threadIdx.x; k < min(count_ - skipped, most_in_block); k += sort_threads)
        use(room_.sources[k], load(room_.sources[k]));
    }
  }

  /* A bin that is too full for the registers is read twice, and its writes are scattered. */
  __device__ void sort_crowd() {
    const auto draw = [&](const record &own) {
      return atomicAdd(&room_.words[bucket_of(own.tag)], 1);
    };
    for_each_record([&](uint32_t, const record &own) { draw(own); });
    write_starts();
    __syncthreads();
    for_each_record([&](uint32_t source, record own) {
      const uint32_t k = draw(own);
      write_cell(k, own.tag);
      if (from_.radii) write_radius(k, __ldg(from_.radii + source));
      own.tag = index_of(source, own.tag);
      write_record(k, own);
    });
  }

  const sort_job &job_;
  const piles &from_;
  bin_room &room_;
  const uint32_t first_bucket_, buckets_;
  uint32_t first_place_ = 0, count_ = 0;
};

__global__ void __launch_bounds__(sort_threads, 2)
    sort_bin(const __grid_constant__ sort_job job, const __grid_constant__ piles from) {
  __shared__ bin_room room;
  for (int k = threadIdx.x; k < most_in_bin; k += sort_threads) room.words[k] = 0;
  await_previous_kernel();
  const uint32_t buckets = abut_plan_buckets(job.plan);
  if (thread_index() == 0) job.tables.starts[buckets] = job.plan->count;
  if (!buckets) return;
  const int bits = bin_bits(buckets, from.bins);
  const uint32_t first = blockIdx.x << bits;
  if (first < buckets) bin_sorter(job, from, room, first, min(1U << bits, buckets - first)).run();
}

uint32_t power_of_two_within(int64_t wanted, int64_t least, int64_t most) {
  const auto whole = static_cast<int64_t>(abut_power_of_two(static_cast<uint64_t>(wanted)));
  return static_cast<uint32_t>(ABUT_MIN(ABUT_MAX(whole, least), most));
}

/* Small inputs get smaller tiles and bins, to keep every multiprocessor busy. */
constexpr int enough_blocks = 256;

/* A plain grid may fill only half its part of the table, so a bin is made for half a block. */
piles shape_piles(const abut_build_job *job) {
  const int64_t count = job->ingest.to.count;
  const int64_t bins =
      ABUT_MAX(ABUT_MIN(abut_divide_up(count, most_in_block / 2), int64_t{most_in_block}),
               abut_divide_up(job->buckets, most_in_bin));
  piles made{};
  made.tile_size =
      power_of_two_within(abut_divide_up(count, enough_blocks), sort_threads, most_in_block);
  made.tiles = static_cast<uint32_t>(abut_divide_up(count, made.tile_size));
  made.bins = power_of_two_within(
      bins, power_of_two_within(count / sort_threads, scan_grain, enough_blocks), most_bins);
  return made;
}

int64_t pile_bytes(const abut_set &set) {
  return int64_t{set.count} * static_cast<int64_t>(sizeof(record) + set.sized * sizeof(float));
}

} // namespace
} // namespace abut

bool abut_cuda_can_count(const abut_build_job *job) {
  using namespace abut;
  return job->ingest.to.count <= most_tiles * most_in_block &&
         job->buckets <= most_bins * most_in_bin;
}

/* Enough for any smaller build too, though that may have more tiles. */
int64_t abut_cuda_counting_scratch(const abut_build_job *job) {
  using namespace abut;
  const piles shape = shape_piles(job);
  const int64_t tiles = shape.tile_size == sort_threads
                            ? shape.tiles
                            : ABUT_MAX(shape.tiles, uint32_t{enough_blocks});
  return pile_bytes(job->ingest.to) + 2 * tiles * (shape.bins + 1);
}

void abut_cuda_counting_build(abut_call *call, const abut_build_job *job,
                              const abut_tables *tables) {
  using namespace abut;
  const sort_job sort = {job->ingest.to, *tables, job->plan};
  char *const scratch = static_cast<char *>(tables->scratch);
  piles dealt = shape_piles(job);
  dealt.records = reinterpret_cast<record *>(scratch);
  if (sort.set.sized) dealt.radii = reinterpret_cast<float *>(dealt.records + sort.set.count);
  dealt.starts = reinterpret_cast<uint16_t *>(scratch + pile_bytes(sort.set));

  abut_begin_phase(call, ABUT_PHASE_KEYS);
  with_traits(sort, [&](auto periodic, auto general) {
    launch(call, deal_tile<periodic(), general()>, {dealt.tiles, sort_threads}, sort, dealt);
  });
  abut_begin_phase(call, ABUT_PHASE_SORT);
  launch(call, sort_bin, {dealt.bins, sort_threads}, sort, dealt);
}
