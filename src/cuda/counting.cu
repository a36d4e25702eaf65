/* The counting build: two counting sorts in shared memory, so that no access to device memory is
 * scattered. The table is cut into bins of consecutive buckets.
 *
 * First each block places a tile of particles, and writes their records in the order of the bins.
 * Then each block collects one bin's records from all the tiles, and sorts them by bucket. */
#include "placing.cuh"
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace abut {
namespace {

namespace cub = abut_cccl::cub;

constexpr int threads = 512, most_each = 8;
constexpr int tile_bits = 12, most_bin_bits = 12;
constexpr int most_in_tile = 1 << tile_bits, most_tiles = 3072, most_bins = 8192;
static_assert(most_in_tile == threads * most_each);

/* A record is a float32 position and this. */
struct tag {
  uint32_t in_bin : most_bin_bits, in_tile : tile_bits, edge : 8;
};

struct __align__(16) record {
  float at[3];
  tag is;
};

struct piles {
  record *records;  /* a tile's start at a multiple of most_in_tile / most_each * each */
  float *radii;     /* beside the records, if there are any */
  uint16_t *starts; /* [tiles][bins + 1]: where each bin starts within each tile */
  int32_t tiles, bins;
  int32_t tile_size; /* a multiple of the threads */
};

/* The plan may use less of the table than there is, so only the device knows how wide a bin is. */
__device__ int bin_bits(uint32_t buckets, int32_t bins) {
  return max(__clz(bins) - __clz(static_cast<int>(max(buckets, 1U) - 1)) + 1, 0);
}

/* Turns counts in shared memory into starts, and returns their total. Each warp scans its share in
 * turns of consecutive counts, which suits the banks. */
__device__ uint32_t scan_in_block(uint32_t *counts, int length) {
  using scan = cub::BlockScan<uint32_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename scan::TempStorage storage;
  uint32_t total = 0;
  __syncthreads();
  for (int first = 0; first < length; first += 4 * threads) {
    const int at = first + 4 * static_cast<int>(threadIdx.x);
    uint4 *const quad = reinterpret_cast<uint4 *>(counts + at);
    const uint4 own = at < length ? *quad : uint4{};
    uint32_t start, sum;
    scan(storage).ExclusiveSum(own.x + own.y + own.z + own.w, start, sum);
    start += total;
    total += sum;
    if (at < length)
      *quad = {start, start + own.x, start + own.x + own.y, start + own.x + own.y + own.z};
    __syncthreads();
  }
  return total;
}

constexpr uint32_t nowhere = UINT32_MAX;

/* Writes each thread's values to their slots by way of shared memory, and so in whole lines. */
template <typename T, size_t Room>
__device__ void write_in_order(const T (&values)[most_each], const uint32_t (&slots)[most_each],
                               uint32_t count, T (&stage)[Room], T *to) {
  for (uint32_t first = 0; first < count; first += Room) {
    __syncthreads();
#pragma unroll
    for (int e = 0; e < most_each; ++e)
      if (slots[e] - first < Room) stage[slots[e] - first] = values[e];
    __syncthreads();
    for (uint32_t k = threadIdx.x; k < min(count - first, uint32_t{Room}); k += threads)
      to[first + k] = stage[k];
  }
}

template <bool Periodic, bool General>
__global__ void __launch_bounds__(threads, 2)
    deal_tile(const __grid_constant__ sort_job job, const __grid_constant__ piles to) {
  __shared__ union {
    uint32_t starts[most_bins];
    record records[most_in_tile / 2];
    float radii[most_in_tile];
  } shared;
  for (int bin = threadIdx.x; bin < to.bins; bin += threads) shared.starts[bin] = 0;
  __syncthreads();
  await_previous_kernel();

  const int bits = bin_bits(abut_plan_buckets(job.plan), to.bins);
  const int32_t first = static_cast<int32_t>(blockIdx.x) * to.tile_size;
  const int32_t count = min(job.set.count - first, to.tile_size);
  record records[most_each];
  uint32_t slots[most_each];
  /* All the tile is asked for at once, since the steps below would wait for each piece in turn. */
  const char *const end = abut_point_address(&job.set, first + count);
  for (const char *at = abut_point_address(&job.set, first) + 32 * threadIdx.x; at < end;
       at += 32 * threads)
    asm volatile("prefetch.global.L1 [%0];" ::"l"(at));
#pragma unroll
  for (int e = 0; e < most_each; ++e) {
    const uint32_t in_tile = e * threads + threadIdx.x;
    slots[e] = nowhere;
    if (static_cast<int32_t>(in_tile) >= count) continue;
    const abut_point point = abut_set_point(&job.set, first + in_tile);
    if (!is_hashed<General>(job, first + static_cast<int32_t>(in_tile), point)) continue;
    const abut_placed placed = abut_place(job.plan, {Periodic, General}, &point);
    const uint32_t bin = placed.bucket >> bits;
    records[e] = {{placed.at[0], placed.at[1], placed.at[2]},
                  {placed.bucket - (bin << bits), in_tile, placed.edge}};
    slots[e] = bin << tile_bits | atomicAdd(&shared.starts[bin], 1);
  }

  const uint32_t total = scan_in_block(shared.starts, to.bins);
  uint16_t *const starts = to.starts + size_t{blockIdx.x} * (to.bins + 1);
  for (int bin = threadIdx.x; bin <= to.bins; bin += threads)
    starts[bin] = static_cast<uint16_t>(bin < to.bins ? shared.starts[bin] : total);
#pragma unroll
  for (uint32_t &slot : slots)
    if (slot != nowhere) slot = shared.starts[slot >> tile_bits] + slot % most_in_tile;
  write_in_order(records, slots, total, shared.records, to.records + first);

  if (!to.radii) return;
  float radii[most_each];
#pragma unroll
  for (int e = 0; e < most_each; ++e)
    if (slots[e] != nowhere)
      radii[e] = abut_float_length(
          job.plan, abut_set_point(&job.set, first + e * threads + threadIdx.x).radius);
  write_in_order(radii, slots, total, shared.radii, to.radii + first);
}

/* One bin's records, as a sequence. Each tile holds a piece of it. */
class bin_reader {
public:
  uint32_t first_place, count;

  /* `room` holds two words for each tile, rounded up to a multiple of four tiles. */
  __device__ bin_reader(const piles &from, uint32_t *room)
      : tiles_(from.tiles), starts_(room), sources_(room + (tiles_ + 3) / 4 * 4) {
    __shared__ uint32_t in_earlier_bins;
    uint32_t earlier = 0;
    if (threadIdx.x == 0) in_earlier_bins = 0;
    for (int tile = threadIdx.x; starts_ + tile < sources_; tile += threads) {
      starts_[tile] = 0;
      if (tile >= tiles_) continue;
      const uint16_t *piece =
          from.starts + static_cast<size_t>(tile) * (from.bins + 1) + blockIdx.x;
      const uint32_t start = __ldg(piece);
      earlier += start;
      starts_[tile] = __ldg(piece + 1) - start;
      sources_[tile] = tile * from.tile_size + start;
    }
    count = scan_in_block(starts_, tiles_);
    earlier = warp_sum(earlier);
    if (lane() == 0 && earlier) atomicAdd(&in_earlier_bins, earlier);
    __syncthreads();
    first_place = in_earlier_bins;
  }

  /* Gives `use` the source and the bucket of each record, within the bin. */
  template <typename Use>
  __device__ void for_each(const record *records, Use use) const {
    constexpr int batch = 4;
    for (uint32_t first = threadIdx.x; first < count; first += batch * threads) {
      uint32_t sources[batch], buckets[batch];
#pragma unroll
      for (int e = 0; e < batch; ++e) {
        if (first + e * threads >= count) break;
        sources[e] = source(first + e * threads);
        buckets[e] = __ldg(reinterpret_cast<const uint32_t *>(&records[sources[e]].is));
      }
#pragma unroll
      for (int e = 0; e < batch; ++e)
        if (first + e * threads < count) use(sources[e], buckets[e] % (1U << most_bin_bits));
    }
  }

private:
  __device__ uint32_t source(uint32_t k) const {
    int tile = 0;
    for (int left = tiles_; left > 1; left -= left / 2)
      if (starts_[tile + left / 2] <= k) tile += left / 2;
    return sources_[tile] + (k - starts_[tile]);
  }

  int tiles_;
  uint32_t *starts_, *sources_;
};

__global__ void __launch_bounds__(threads, 4)
    sort_bin(const __grid_constant__ sort_job job, const __grid_constant__ piles from,
             uint32_t room) {
  __shared__ __align__(16) uint32_t starts[1 << most_bin_bits];
  extern __shared__ __align__(16) uint32_t spare[];
  for (int k = threadIdx.x; k < 1 << most_bin_bits; k += threads) starts[k] = 0;
  await_previous_kernel();
  const uint32_t buckets = abut_plan_buckets(job.plan);
  const int bits = bin_bits(buckets, from.bins);
  const uint32_t first_bucket = blockIdx.x << bits;
  if (!buckets && thread_index() == 0) job.tables.starts[0] = 0;
  if (first_bucket >= buckets) return;

  const bin_reader bin(from, spare + room);
  bin.for_each(from.records, [&](uint32_t, uint32_t bucket) { atomicAdd(&starts[bucket], 1); });
  const uint32_t width = min(1U << bits, buckets - first_bucket);
  scan_in_block(starts, static_cast<int>(width));
  for (uint32_t k = threadIdx.x; k < width; k += threads)
    job.tables.starts[first_bucket + k] = bin.first_place + starts[k];
  if (threadIdx.x == 0 && first_bucket + width == buckets)
    job.tables.starts[buckets] = bin.first_place + bin.count;
  __syncthreads();

  /* A crowded bin borrows the array that its buckets will go to. */
  uint32_t *const sources = bin.count <= room ? spare : job.tables.buckets + bin.first_place;
  bin.for_each(from.records, [&](uint32_t source, uint32_t bucket) {
    sources[atomicAdd(&starts[bucket], 1)] = source;
  });
  __syncthreads();
#pragma unroll 2
  for (uint32_t k = threadIdx.x; k < bin.count; k += threads) {
    const uint32_t source = sources[k];
    record own;
    *reinterpret_cast<float4 *>(&own) =
        __ldg(reinterpret_cast<const float4 *>(from.records + source));
    write_place(job, bin.first_place + k,
                static_cast<int32_t>((source & -from.tile_size) + own.is.in_tile),
                {{own.at[0], own.at[1], own.at[2]},
                 from.radii ? __ldg(from.radii + source) : 0,
                 first_bucket + own.is.in_bin,
                 static_cast<uint8_t>(own.is.edge)});
  }
}

int32_t power_of_two_within(int64_t wanted, int64_t least, int64_t most) {
  const auto whole = static_cast<int64_t>(abut_power_of_two(static_cast<uint64_t>(wanted)));
  return static_cast<int32_t>(ABUT_MIN(ABUT_MAX(whole, least), most));
}

/* Small inputs get smaller tiles and bins, to keep every multiprocessor busy. */
piles shape_piles(const abut_build_job *job) {
  const int32_t count = job->ingest.to.count;
  piles made{};
  made.tile_size = power_of_two_within(count / 256, threads, most_in_tile);
  made.tiles = static_cast<int32_t>(abut_divide_up(ABUT_MAX(count, 1), made.tile_size));
  made.bins = power_of_two_within(abut_divide_up(job->buckets, 1 << most_bin_bits),
                                  power_of_two_within(count / 512, 4, 512), most_bins);
  return made;
}

int64_t record_bytes(const abut_set &set) {
  return abut_divide_up(set.count, 4) * (set.sized ? 80 : 64);
}

} // namespace
} // namespace abut

bool abut_cuda_can_count(const abut_build_job *job) {
  using namespace abut;
  return job->ingest.to.count <= most_tiles * most_in_tile && job->buckets <= most_bins
                                                                                  << most_bin_bits;
}

/* Enough for any smaller build too, though that may have more tiles. */
int64_t abut_cuda_counting_scratch(const abut_build_job *job) {
  const abut::piles piles = abut::shape_piles(job);
  const int64_t tiles =
      ABUT_MIN(abut_divide_up(job->ingest.to.count + 1, abut::threads), ABUT_MAX(piles.tiles, 257));
  return abut::record_bytes(job->ingest.to) + 2 * tiles * (piles.bins + 1);
}

void abut_cuda_counting_build(abut_call *call, const abut_build_job *job,
                              const abut_tables *tables) {
  using namespace abut;
  const sort_job sort = {job->ingest.to, *tables, job->plan};
  char *const scratch = static_cast<char *>(tables->scratch);
  piles dealt = shape_piles(job);
  dealt.records = reinterpret_cast<record *>(scratch);
  if (sort.set.sized) dealt.radii = reinterpret_cast<float *>(dealt.records + sort.set.count);
  dealt.starts = reinterpret_cast<uint16_t *>(scratch + record_bytes(sort.set));

  abut_begin_phase(call, ABUT_PHASE_KEYS);
  with_traits(sort, [&](auto periodic, auto general) {
    launch(call, deal_tile<periodic(), general()>, {dealt.tiles, threads}, sort, dealt);
  });
  abut_begin_phase(call, ABUT_PHASE_SORT);
  const int words = 7936, for_tiles = 2 * ((dealt.tiles + 3) / 4 * 4);
  const uint32_t room = ABUT_MIN(words - for_tiles, 5120);
  launch(call, sort_bin, {dealt.bins, threads, 4 * (static_cast<int>(room) + for_tiles)}, sort,
         dealt, room);
}
