/* The passes that come before the keys: the copy and survey, and the plan. */
#include "launch.cuh"

namespace abut {
namespace {

constexpr int threads = 768;

__device__ abut_findings merge_in_warp(abut_findings found) {
  if (__any_sync(all_lanes, found.fault != 0)) found.fault = warp_max(found.fault);
  return {found.fault, warp_max(found.extent), warp_max(found.radius), warp_sum(found.active),
          warp_max(found.from_first_ghost)};
}

__device__ void add_to_survey(abut_survey *survey, abut_findings found) {
  __shared__ abut_findings of_warp[threads / warp_size];
  found = merge_in_warp(found);
  if (lane() == 0) of_warp[threadIdx.x / warp_size] = found;
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  found = merge_in_warp(lane() < threads / warp_size ? of_warp[lane()] : abut_findings{});
  if (lane() == 0) abut_survey_add(survey, &found);
}

/* Plain positions are copied a number at a time, so that each store fills whole lines. */
template <typename Number>
__global__ void __launch_bounds__(threads, 2)
    ingest_positions(const __grid_constant__ abut_ingest_job job) {
  constexpr int batch = 6;
  const int axis = static_cast<int>(thread_index() % 3);
  const char *const from = static_cast<const char *>(axis == 0   ? job.from.x
                                                     : axis == 1 ? job.from.y
                                                                 : job.from.z);
  Number *const to = static_cast<Number *>(job.to.values) + axis;
  const int64_t step = thread_count() / 3;
  abut_findings found{};
  Number extent = 0;
  await_previous_kernel();
  for (int64_t first = thread_index() / 3; first < job.to.count; first += batch * step) {
    Number values[batch];
#pragma unroll
    for (int e = 0; e < batch; ++e)
      values[e] = first + e * step < job.to.count
                      ? __ldcs(reinterpret_cast<const Number *>(from + (first + e * step) *
                                                                           job.from.stride))
                      : 0;
#pragma unroll
    for (int e = 0; e < batch; ++e) {
      if (first + e * step < job.to.count) to[3 * (first + e * step)] = values[e];
      if (isfinite(values[e]))
        extent = fmax(extent, fabs(values[e]));
      else
        abut_find_fault(&found, ABUT_CAUSE_POSITION, first + e * step);
    }
  }
  found.extent = extent;
  found.active = thread_index() ? 0 : job.to.count;
  add_to_survey(job.survey, found);
}

template <bool Single>
__global__ void __launch_bounds__(threads) ingest(const __grid_constant__ abut_ingest_job job) {
  await_previous_kernel();
  abut_findings found{};
  const int32_t live = abut_live_count(&job, &found);
  const bool has_attributes = abut_has_attributes(&job.to);
  for (int64_t k = thread_index(); k < job.to.count; k += thread_count()) {
    const auto i = static_cast<int32_t>(k);
    if (!has_attributes || abut_ingest_attributes(&job, live, i, &found))
      abut_ingest_point(&job, Single, job.to.sized, i, &found);
  }
  add_to_survey(job.survey, found);
}

__global__ void __launch_bounds__(threads)
    count_octaves(const __grid_constant__ abut_ingest_job job) {
  __shared__ uint32_t counts[ABUT_MAX_LEVELS];
  __shared__ uint64_t radii[ABUT_MAX_LEVELS];
  await_previous_kernel();
  if (job.survey->fault) return;
  if (threadIdx.x < ABUT_MAX_LEVELS) radii[threadIdx.x] = counts[threadIdx.x] = 0;
  __syncthreads();
  const double largest = abut_survey_reach(job.survey, &job.rule);
  for (int64_t k = thread_index(); k < job.to.count; k += thread_count()) {
    const auto i = static_cast<int32_t>(k);
    if (!abut_set_active(&job.to, i)) continue;
    const double radius = fabs(abut_set_point(&job.to, i).radius);
    const int octave = abut_octave(&job.rule, largest, radius);
    const unsigned peers = __match_any_sync(__activemask(), octave);
    if (lane() == abut_lowest_bit(peers)) atomicAdd(&counts[octave], __popc(peers));
    abut_atomic_max(&radii[octave], abut_bits_of(radius));
  }
  __syncthreads();
  if (threadIdx.x >= ABUT_MAX_LEVELS || !counts[threadIdx.x]) return;
  abut_atomic_add(&job.survey->octave_counts[threadIdx.x], counts[threadIdx.x]);
  abut_atomic_max(&job.survey->octave_radii[threadIdx.x], radii[threadIdx.x]);
}

template <typename T>
__device__ void copy_by_block(T *to, const T *from) {
  for (unsigned k = threadIdx.x; k < sizeof(T) / sizeof(uint64_t); k += blockDim.x)
    reinterpret_cast<uint64_t *>(to)[k] = from ? reinterpret_cast<const uint64_t *>(from)[k] : 0;
}

/* One thread for each sample on each axis. */
__device__ void sort_sample(const abut_sample *sample, abut_sample *sorted) {
  const int axis = threadIdx.x / ABUT_SAMPLES, own = threadIdx.x % ABUT_SAMPLES;
  const double *along = sample->along[axis];
  int rank = 0;
#pragma unroll 16
  for (int k = 0; k < ABUT_SAMPLES; ++k)
    rank += along[k] < along[own] || (along[k] == along[own] && k < own);
  sorted->along[axis][rank] = along[own];
}

/* It leaves the survey zeroed for the next build. */
__global__ void __launch_bounds__(3 * ABUT_SAMPLES)
    make_plan(const __grid_constant__ abut_build_job job) {
  __shared__ abut_plan plan;
  __shared__ abut_survey survey;
  __shared__ abut_sample sample, sorted;
  copy_by_block<abut_plan>(&plan, nullptr);
  await_previous_kernel();
  copy_by_block(&survey, job.ingest.survey);
  copy_by_block<abut_survey>(job.ingest.survey, nullptr);
  __syncthreads();
  if (threadIdx.x == 0) abut_plan_begin(&job, &survey, &plan);
  __syncthreads();
  const int thread = static_cast<int>(threadIdx.x);
  if (plan.count) {
    if (thread < ABUT_SAMPLES) abut_plan_take_sample(&job, &plan, thread, &sample);
    __syncthreads();
    sort_sample(&sample, &sorted);
    __syncthreads();
    if (thread == 0) abut_plan_levels(&job, &survey, &plan, &sorted);
    if (thread == warp_size) abut_plan_origin(&plan, &sorted);
    __syncthreads();
    if (thread < plan.level_count) abut_plan_lay_out(&job, &plan, &sorted, thread);
    __syncthreads();
    if (thread == 0) abut_plan_pack(&plan);
    __syncthreads();
  }
  copy_by_block(job.plan, &plan);
}

} // namespace
} // namespace abut

/* It runs even without particles, to check the live count. */
void abut_cuda_ingest(abut_call *call, const abut_ingest_job *job) {
  using namespace abut;
  if (!abut_has_attributes(&job->to) && !job->to.sized && job->from.dimensions == 3) {
    const shape size = striding(call, int64_t{job->to.count} + 1, threads);
    launch(call, job->to.single ? ingest_positions<float> : ingest_positions<double>, size, *job);
    return;
  }
  launch(call, job->to.single ? ingest<true> : ingest<false>,
         striding(call, ABUT_MAX(job->to.count, 1), threads), *job);
}

void abut_cuda_plan(abut_call *call, const abut_build_job *job) {
  using namespace abut;
  abut_cuda_ingest(call, &job->ingest);
  if (job->ingest.to.sized)
    launch(call, count_octaves, striding(call, job->ingest.to.count, threads), job->ingest);
  launch(call, make_plan, {1, 3 * ABUT_SAMPLES}, *job);
}
