/* The kernels of a pass of a search of walls. Few particles are near a wall, so the first kernel
 * selects those, and the second gives each a thread. It sets aside any that meets many triangles or
 * may have several feet, and the third gives each of those a warp. A fill repeats only the last
 * two, and with a skin the first has nothing to do. */
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "core/runtime/error_flag.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_rule.h"
#include "cuda/functions.h"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/compiler.h>
#include <cstdint>

namespace abut {
namespace {

constexpr int select_threads = 256, per_thread = 4, threads = 64, resident_blocks = 8;

/* Returns the walls with `periodic` as a constant, so that open space loses the code for images. */
template <bool Periodic>
__device__ abut_placed_walls walls_of(const abut_wall_pass &pass) {
  return {pass.walls.set, pass.walls.placements, pass.walls.box, Periodic};
}

/* Returns a mask of those of the thread's particles that may have entries. They are `first` and
 * each `select_threads` on. In open space the thread takes them together, so that their loads
 * overlap, and leaves the masks to the search. */
template <bool Periodic>
__device__ uint32_t select_own(const abut_wall_pass &pass, int64_t first) {
  const auto index = [&](int e) {
    return static_cast<int32_t>(min(first + e * select_threads, pass.particles.count - 1));
  };
  const int64_t left = abut_particles_in_pass(&pass) - first;
  uint32_t selected = 0, taking_part = 0;
  if constexpr (Periodic) {
#pragma unroll 1
    for (int e = 0; e < per_thread && e * select_threads < left; ++e)
      selected |= uint32_t{abut_select_particle(&pass, index(e))} << e;
    return selected;
  } else {
    const abut_placed_walls walls = walls_of<false>(pass);
    abut_wall_query queries[per_thread];
    if (first >= pass.particles.count) return 0;
#pragma unroll
    for (int e = 0; e < per_thread; ++e) queries[e] = abut_wall_query_of(&pass, index(e));
#pragma unroll
    for (int e = 0; e < per_thread; ++e)
      if (e * select_threads < left)
        taking_part |= uint32_t{abut_takes_part(&pass, &queries[e], index(e))} << e;
    for (int32_t wall = 0; wall < walls.set.count && taking_part; ++wall) {
      const auto test_all = [&] {
#pragma unroll
        for (int e = 0; e < per_thread; ++e)
          selected |= uint32_t{abut_may_reach_wall(&walls, &queries[e], wall, 1)} << e;
      };
      /* Each branch gets a copy of the test that knows the wall's kind. */
      walls.set.shapes[wall].kind == ABUT_WALL_MESH ? test_all() : test_all();
    }
    return selected & taking_part;
  }
}

/* A block adds its particles with one atomic addition, which also keeps them together. */
template <bool Periodic>
__global__ void __launch_bounds__(select_threads, 2)
    select_particles(const __grid_constant__ abut_wall_pass pass) {
  __shared__ uint32_t in_block, first_slot;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  await_previous_kernel();
  if (abut_uses_skin(&pass)) return;
  const int64_t first = int64_t{blockIdx.x} * per_thread * select_threads + threadIdx.x;
  uint32_t selected = select_own<Periodic>(pass, first);
  uint32_t rank = selected ? atomicAdd(&in_block, __popc(selected)) : 0;
  __syncthreads();
  if (threadIdx.x == 0 && in_block)
    first_slot = static_cast<uint32_t>(abut_atomic_add(&pass.step->selected, in_block));
  __syncthreads();
  for (; selected; selected &= selected - 1)
    pass.selected[first_slot + rank++] =
        static_cast<int32_t>(first + abut_lowest_bit(selected) * select_threads);
}

__global__ void __launch_bounds__(threads, resident_blocks)
    list_near_points(const __grid_constant__ abut_wall_pass pass) {
  await_previous_kernel();
  const int64_t count = abut_selected_count(&pass);
  abut_wall_query query;
  for (int64_t k = thread_index(); k < count; k += thread_count())
    if (abut_selected_query(&pass, &pass.walls, k, &query))
      abut_list_near_points(&pass, query, pass.selected[k]);
}

/* Does what abut_claim_wall_slots does, for some lanes that each have one entry or none. */
__device__ int64_t claim_together(const abut_wall_pass &pass, int32_t i, bool has_entry,
                                  uint32_t lanes) {
  const uint32_t claiming = __ballot_sync(lanes, has_entry);
  if (pass.kind != ABUT_WALL_APPEND || !claiming) return abut_claim_wall_slots(&pass, i, has_entry);
  const int leader = abut_lowest_bit(lanes);
  const int64_t first = __shfl_sync(
      lanes, lane() == leader ? abut_claim_wall_slots(&pass, i, __popc(claiming)) : 0, leader);
  return has_entry && first >= 0 ? first + __popc(claiming & ((1U << lane()) - 1)) : -1;
}

template <bool Periodic>
__global__ void __launch_bounds__(threads, resident_blocks)
    list_lone_contacts(const __grid_constant__ abut_wall_pass pass) {
  constexpr int max_kept = 10, max_batches = 3;
  abut_near_point kept[max_kept];
  abut_wall_contact contact;
  const abut_placed_walls walls = walls_of<Periodic>(pass);
  await_previous_kernel();
  const int64_t count = abut_selected_count(&pass);
  for (int64_t k = thread_index(); k - lane() < count; k += thread_count()) {
    abut_sphere_search search{&walls, {}, kept, &contact, max_kept, 1};
    const bool exists = k < count && abut_selected_query(&pass, &walls, k, &search.query);
    const uint32_t lanes = __ballot_sync(all_lanes, exists);
    if (!exists) continue;
    const int32_t i = pass.selected[k];
    const bool is_lone = abut_find_lone_contact(&search, max_batches);
    if (!is_lone && pass.kind != ABUT_WALL_FILL)
      pass.set_aside[abut_atomic_add(&pass.step->set_aside, 1)] = static_cast<int32_t>(k);
    const int64_t slot = claim_together(pass, i, is_lone && search.contact_count, lanes);
    const abut_constraint own = abut_constraint_of(&contact.first_foot, search.query.radius);
    if (slot >= 0) abut_write_wall_entry(&pass, &search.query, i, &contact.first_foot, &own, slot);
  }
}

/* A block is one warp. */
__global__ void __launch_bounds__(warp_size)
    list_contacts_by_warps(const __grid_constant__ abut_wall_pass pass) {
  constexpr int max_kept = 256;
  __shared__ abut_wall_contact contacts[ABUT_MAX_WALL_CONTACTS];
  __shared__ abut_near_point kept[max_kept];
  __shared__ int32_t near_count;
  await_previous_kernel();
  const auto count = abut_selected_count(&pass) ? static_cast<int64_t>(pass.step->set_aside) : 0;
  for (int64_t k = blockIdx.x; k < count; k += gridDim.x) {
    const int32_t i = pass.selected[pass.set_aside[k]];
    abut_sphere_search search{&pass.walls, {}, kept, contacts, max_kept, ABUT_MAX_WALL_CONTACTS,
                              &near_count};
    abut_selected_query(&pass, &pass.walls, pass.set_aside[k], &search.query);
    if (!lane()) near_count = 0;
    __syncwarp();
    if (!abut_list_contacts(&pass, &search, i, true))
      abut_fail_particle(&pass, ABUT_CAUSE_WALL_CONTACTS, i);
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
  const bool periodic = pass->walls.periodic;
  if (pass->kind != ABUT_WALL_FILL)
    launch(call, periodic ? select_particles<true> : select_particles<false>,
           {abut_divide_up(count, per_thread * select_threads), select_threads}, *pass);
  if (pass->lists_near_points) return launch(call, list_near_points, by_thread, *pass);
  launch(call, periodic ? list_lone_contacts<true> : list_lone_contacts<false>, by_thread, *pass);
  launch(call, list_contacts_by_warps, {ABUT_MIN(count, resident), warp_size}, *pass);
}
