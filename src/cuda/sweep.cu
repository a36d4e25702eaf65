/* The kernel for any search: queries, and boxes smaller than the reach. Each thread
 * sweeps one probe at a time, and pauses when its warp must write out. */
#include "candidates.cuh"

namespace abut {
namespace {

constexpr int resident_blocks = 4;

/* Returns which of the places belong in the probe's row. */
template <bool Periodic>
__device__ __forceinline__ uint32_t sweep_places(const abut_search_job &job, abut_sweep &sweep,
                                                 const batch &places) {
  constexpr abut_traits traits = {Periodic, true};
  const uint32_t first = places.first, self = abut_sweep_self(&sweep, traits) - first;
  auto [mask, settled] =
      test_places<true>(job.grid.view, sweep.sieve, abut_band(&sweep.sieve), places);
  if (!settled) mask = places.in_run;
  if (self < warp_size) mask &= ~(1U << self);
  if (!settled || sweep.careful) return abut_refine(&job, traits, &sweep, first, mask);
  if (job.mode != ABUT_MODE_LOWER) return mask;
  return keep_above(job.grid.view, first, mask, abut_index_floor(sweep.i, sweep.run.image));
}

template <abut_sink Sink, bool Periodic, bool Images>
__device__ __forceinline__ void sweep_probe(const abut_search_job &job, hits<Sink, Images> &found,
                                            int64_t item) {
  constexpr abut_traits traits = {Periodic, true};
  const bool wanted = is_wanted(job, item);
  abut_sweep sweep{};
  if (wanted) abut_sweep_begin(&sweep, &job, traits, static_cast<int32_t>(item));
  int64_t slot = Sink == ABUT_SINK_FILL && wanted ? job.offsets[sweep.i] : 0;
  uint64_t length = 0;
  bool going = wanted;
  do {
    while (going && !found.is_full()) {
      if (sweep.run.begin == sweep.run.end && !(going = abut_sweep_next(&sweep, &job, traits)))
        break;
      const batch places = take_batch(sweep.run.begin, sweep.run.end);
      const uint32_t mask = sweep_places<Periodic>(job, sweep, places);
      if (Sink == ABUT_SINK_COUNT)
        going = (length += __popc(mask)) <= job.limit;
      else
        found.add(mask, places.first, sweep.run.image);
    }
    if constexpr (Sink == ABUT_SINK_APPEND) going &= found.append(sweep.i);
    if constexpr (Sink == ABUT_SINK_FILL) found.fill(slot, true);
  } while (Sink != ABUT_SINK_COUNT && __any_sync(all_lanes, going));
  if (Sink != ABUT_SINK_COUNT) return;
  if (wanted) abut_count_row(&job, traits, sweep.i, static_cast<int64_t>(length));
  add_to_total(job, length + sweep.mirrored);
}

template <abut_sink Sink, bool Periodic, bool Images>
__global__ void __launch_bounds__(search_threads, resident_blocks)
    sweep(const __grid_constant__ abut_search_job job) {
  __shared__ hit_store<Sink> store;
  int64_t images[Images ? hit_store<Sink>::most : 1];
  hits<Sink, Images> found(job, store, images);
  await_previous_kernel();
  if (job.mode != ABUT_MODE_QUERIES && job.grid.view.plan->tidy) return;
  for (int64_t item = thread_index(); item - lane() < job.probes.count; item += thread_count())
    sweep_probe<Sink, Periodic, Images>(job, found, item);
}

} // namespace
} // namespace abut

/* Without queries there are few blocks, since they seldom have anything to do. */
void abut_cuda_sweep(abut_call *call, const abut_search_job *job) {
  using namespace abut;
  shape size = striding(call, job->probes.count, search_threads);
  if (job->mode != ABUT_MODE_QUERIES)
    size.blocks = ABUT_MIN(size.blocks, int64_t{resident_blocks} * call->context->multiprocessors);
  with_search_traits(*job, [&](auto sink, auto periodic, auto images) {
    launch(call, sweep<sink(), periodic(), images()>, size, *job);
  });
}
