/* The kernels of a pass of a search of walls. Few particles are near a wall, so the first kernel
 * selects those, and the second gives each a thread. It sets aside any that meets many triangles or
 * has many contacts, and the third gives each of those a warp. A fill repeats only the last two. */
#include "core/runtime/atomics.h"
#include "core/runtime/call.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_rule.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/compiler.h>
#include <cstdint>

namespace abut {
namespace {

constexpr int select_threads = 512, threads = 128, resident_blocks = 4;
constexpr int max_kept = 6, max_contacts_of_thread = 3, max_leaves_of_thread = 24;

/* A block adds its particles with one atomic addition, which also keeps them together. */
__global__ void __launch_bounds__(select_threads, max_resident_threads / select_threads)
    select_particles(const __grid_constant__ abut_wall_pass pass) {
  __shared__ uint32_t in_block, first;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  await_previous_kernel();
  const bool is_selected = thread_index() < abut_particles_in_pass(&pass) &&
                           abut_select_particle(&pass, static_cast<int32_t>(thread_index()));
  const uint32_t rank = is_selected ? atomicAdd(&in_block, 1) : 0;
  __syncthreads();
  if (threadIdx.x == 0 && in_block)
    first = static_cast<uint32_t>(abut_atomic_add(&pass.step->selected, in_block));
  __syncthreads();
  if (is_selected) pass.selected[first + rank] = static_cast<int32_t>(thread_index());
}

__device__ int64_t count_unless_failed(const abut_wall_pass &pass, uint64_t count) {
  return pass.kind == ABUT_WALL_FILL && pass.list.state->status.error ? 0
                                                                      : static_cast<int64_t>(count);
}

__global__ void __launch_bounds__(threads, resident_blocks)
    list_near_points(const __grid_constant__ abut_wall_pass pass) {
  await_previous_kernel();
  const int64_t count = count_unless_failed(pass, pass.step->selected);
  for (int64_t k = thread_index(); k < count; k += thread_count())
    abut_list_near_points(&pass, pass.selected[k]);
}

__global__ void __launch_bounds__(threads, resident_blocks)
    list_contacts(const __grid_constant__ abut_wall_pass pass) {
  abut_near_point kept[max_kept];
  abut_wall_contact contacts[max_contacts_of_thread];
  await_previous_kernel();
  const int64_t count = count_unless_failed(pass, pass.step->selected);
  for (int64_t k = thread_index(); k < count; k += thread_count()) {
    abut_sphere_search search{
        nullptr, {}, kept, contacts, max_kept, max_contacts_of_thread, max_leaves_of_thread};
    const int32_t i = pass.selected[k];
    if (!abut_list_contacts(&pass, &search, i, false) && pass.kind != ABUT_WALL_FILL)
      pass.set_aside[abut_atomic_add(&pass.step->set_aside, 1)] = i;
  }
}

__global__ void __launch_bounds__(threads, resident_blocks)
    list_contacts_by_warps(const __grid_constant__ abut_wall_pass pass) {
  __shared__ abut_wall_contact contacts[threads / warp_size][ABUT_MAX_WALL_CONTACTS];
  abut_near_point kept[max_kept];
  await_previous_kernel();
  const int64_t count = count_unless_failed(pass, pass.step->set_aside);
  for (int64_t k = thread_index() / warp_size; k < count; k += thread_count() / warp_size) {
    abut_sphere_search search{
        nullptr,  {}, kept, contacts[threadIdx.x / warp_size], max_kept, ABUT_MAX_WALL_CONTACTS,
        INT32_MAX};
    const int32_t i = pass.set_aside[k];
    if (!abut_list_contacts(&pass, &search, i, true)) abut_refuse_contacts(&pass, i);
    __syncwarp();
  }
}

} // namespace
} // namespace abut

/* The first kernel runs even without particles, to check the live count. */
void abut_cuda_search_walls(abut_call *call, const abut_wall_pass *pass) {
  using namespace abut;
  const int64_t count = ABUT_MAX(pass->particles.count, 1);
  const int64_t resident = int64_t{resident_blocks} * call->context->multiprocessors;
  const launch_shape by_thread = {ABUT_MIN(abut_divide_up(count, threads), 2 * resident), threads};
  const launch_shape by_warp = {ABUT_MIN(abut_divide_up(count * warp_size, threads), resident),
                                threads};
  if (pass->kind != ABUT_WALL_FILL)
    launch(call, select_particles, one_thread_each(count, select_threads), *pass);
  if (pass->lists_near_points) return launch(call, list_near_points, by_thread, *pass);
  launch(call, list_contacts, by_thread, *pass);
  launch(call, list_contacts_by_warps, by_warp, *pass);
}
