#include "halo_plan.h"

#include "communicator.h"
#include "consensus.h"
#include "halo_interior.h"

#include "core/runtime/bits.h"

#include <abut/detail/compiler.h>
#include <math.h>

/* ---- Finding the neighbour ranks ---- */

static bool in_reach(const halo_plan *plan, const abut_aabb *a, const abut_aabb *b) {
  return !abut_aabb_is_empty(a) && !abut_aabb_is_empty(b) &&
         abut_aabbs_in_reach(&plan->binned.args.metric, a, b);
}

/* Collective. Gathers every rank's summary, widens the metric by the rounding error of the largest
 * magnitude among them, and lists the neighbour ranks. */
static void find_neighbours(const context *ctx, halo_plan *plan, const rank_summary *own,
                            exchange *ex) {
  const communicator *comm = &ctx->comm;
  rank_summary *summaries = plan->summaries.memory.data;
  abut_aabb *bounds = plan->neighbour_bounds.memory.data;
  abut_mpi_allgather(comm, own, summaries, sizeof *own);
  double magnitude = 0;
  for (int r = 0; r < comm->size; r++) {
    magnitude = ABUT_MAX(summaries[r].magnitude, magnitude);
    plan->largest_radius = ABUT_MAX(summaries[r].bounds.max_radius, plan->largest_radius);
  }
  abut_add_tolerance(&plan->binned.args.metric, magnitude);

  /* The exact halo relies on this order of the neighbours. */
  for (int64_t round = 1; round < 2 * (int64_t)comm->size; round++) {
    const int64_t other = comm->rank ^ round;
    if (other >= comm->size || !in_reach(plan, &own->bounds, &summaries[other].bounds)) continue;
    bounds[ex->neighbour_count] = summaries[other].bounds;
    ex->neighbours[ex->neighbour_count++] = (neighbour_rank){.rank = (int)other};
  }
  plan->neighbour_count = ex->neighbour_count;
}

/* ---- Exchanging the bins' bounding boxes ---- */

/* Lists, for each neighbour rank, the bounding boxes of the bins in its reach. */
static void pack_bins(context *ctx, abut_call *call, halo_plan *plan, exchange *ex) {
  const halo_bins *hb = &plan->binned;
  const abut_aabb *others = plan->neighbour_bounds.memory.data;
  int64_t total = 0;
  for (int n = 0; n < ex->neighbour_count; total += ex->neighbours[n++].send_count) {
    abut_aabb *packed =
        abut_mpi_host_array(ctx, call, &plan->sent_bins, total + hb->bin_count, sizeof *packed);
    for (int32_t b = 0; packed && b < hb->bin_count; b++)
      if (in_reach(plan, &hb->bounds[b], &others[n]))
        packed[total + ex->neighbours[n].send_count++] = hb->bounds[b];
  }
}

/* Collective. Returns false if a rank has failed. */
static bool exchange_bins(context *ctx, abut_call *call, halo_plan *plan, exchange *ex) {
  pack_bins(ctx, call, plan, ex);
  abut_mpi_exchange_counts(ctx, ex);
  abut_mpi_host_array(ctx, call, &plan->received_bins, ex->recv_count, sizeof(abut_aabb));
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  abut_mpi_exchange_packed(ctx, ex, plan->sent_bins.memory.data, plan->received_bins.memory.data,
                           sizeof(abut_aabb));
  return true;
}

/* ---- Making the send regions ---- */

/* The bounding boxes of one neighbour rank's bins. Consecutive bins are close in space, so one
 * bounding box for each GROUP_SIZE of them rules most out at once. */
enum { GROUP_SIZE = 16 };
typedef struct remote_bins {
  const abut_aabb *bounds;
  abut_aabb *group_bounds;
  int32_t count;
} remote_bins;

/* Returns the bins of each neighbour rank, or null if the call has failed. */
static const remote_bins *group_remote_bins(context *ctx, abut_call *call, halo_plan *plan,
                                            const exchange *ex) {
  const abut_aabb *bounds = plan->received_bins.memory.data;
  abut_aabb *groups =
      abut_mpi_host_array(ctx, call, &plan->group_bounds,
                          ex->recv_count / GROUP_SIZE + ex->neighbour_count, sizeof *groups);
  remote_bins *remote =
      abut_mpi_host_array(ctx, call, &plan->remote, ex->neighbour_count, sizeof *remote);
  for (int n = 0; remote && n < ex->neighbour_count; n++) {
    remote[n] = (remote_bins){bounds, groups, ex->neighbours[n].recv_count};
    for (int32_t b = 0; b < remote[n].count; b++) {
      if (b % GROUP_SIZE == 0) *groups++ = abut_empty_aabb();
      abut_merge_aabb(groups - 1, bounds++);
    }
  }
  return remote;
}

/* Returns the bounding box of the remote bins that are in reach of `own`. */
static abut_aabb merge_bins_in_reach(const halo_plan *plan, const abut_aabb *own,
                                     const remote_bins *remote) {
  abut_aabb merged = abut_empty_aabb();
  for (int32_t first = 0; first < remote->count; first += GROUP_SIZE) {
    if (!in_reach(plan, own, &remote->group_bounds[first / GROUP_SIZE])) continue;
    for (int32_t b = first; b < remote->count && b < first + GROUP_SIZE; b++)
      if (in_reach(plan, own, &remote->bounds[b])) abut_merge_aabb(&merged, &remote->bounds[b]);
  }
  return merged;
}

/* Only a bin that was sent to a neighbour rank can have a send region for it. */
static void make_send_regions(context *ctx, abut_call *call, halo_plan *plan, const exchange *ex) {
  halo_bins *hb = &plan->binned;
  const abut_aabb *others = plan->neighbour_bounds.memory.data;
  const remote_bins *remote = group_remote_bins(ctx, call, plan, ex);
  int32_t *firsts = abut_mpi_host_array(ctx, call, &plan->first_regions, hb->bin_count + 1, 4);
  abut_send_region *regions =
      abut_mpi_host_array(ctx, call, &plan->regions, ex->send_count, sizeof *regions);
  if (!abut_ok(call)) return;
  int32_t count = firsts[0] = 0;
  for (int32_t b = 0; b < hb->bin_count; firsts[++b] = count) {
    for (int32_t n = 0; n < ex->neighbour_count && !abut_aabb_is_empty(&hb->bounds[b]); n++) {
      if (!in_reach(plan, &hb->bounds[b], &others[n])) continue;
      const abut_aabb merged = merge_bins_in_reach(plan, &hb->bounds[b], &remote[n]);
      if (!abut_aabb_is_empty(&merged)) regions[count++] = (abut_send_region){merged, n};
    }
  }
  abut_mpi_set_send_regions(ctx, call, hb, firsts, regions);
}

/* ---- Making the send list ---- */

/* More ghosts than this, sent or received, mean that the ranks' particles are intermingled. */
static int64_t ghost_budget(const local_particles *local) { return 8 * local->owned_count + 4096; }

/* Lists every particle that a send region selects. It only counts them once they are over the
 * budget, since the exact halo will then replace the list. */
static void make_send_list(context *ctx, abut_call *call, halo_bins *hb,
                           const local_particles *local, exchange *ex) {
  int64_t total = 0;
  for (int32_t first = 0; first < ex->neighbour_count; first += MAX_LISTS) {
    const int32_t lists = ABUT_MIN(ex->neighbour_count - first, MAX_LISTS);
    const int64_t added = abut_mpi_count_candidates(ctx, call, hb, first, lists);
    for (int32_t n = 0; n < lists; n++)
      ex->neighbours[first + n].send_count =
          (int32_t)(hb->selected.firsts[n + 1] - hb->selected.firsts[n]);
    if (total + added <= ghost_budget(local))
      abut_mpi_list_candidates(ctx, call, hb, &ex->send_lists[ex->list_memory], total);
    total += added;
  }
}

/* Returns whether this rank's halo is so large that it should be cut down to the exact one. */
static bool needs_exact_halo(const context *ctx, const halo_plan *plan,
                             const local_particles *local, const exchange *ex) {
  const rank_summary *summaries = plan->summaries.memory.data;
  int64_t owned_elsewhere = -local->owned_count;
  for (int r = 0; r < ctx->comm.size; r++) owned_elsewhere += summaries[r].owned_count;
  return ex->send_count > ghost_budget(local) || ex->recv_count > ghost_budget(local) ||
         ex->recv_count > owned_elsewhere / 2;
}

bool abut_mpi_plan_halo(context *ctx, abut_call *call, halo_plan *plan,
                        const local_particles *local, exchange *ex) {
  const int ranks = ctx->comm.size;
  halo_bins *hb = &plan->binned;
  plan->largest_radius = 0;
  abut_mpi_reset_exchange(ctx, call, ex, local->view.memory);
  if (ranks == 1) return abut_ok(call) || abut_mpi_all_succeed(&ctx->comm, call);

  abut_mpi_host_array(ctx, call, &plan->summaries, ranks, sizeof(rank_summary));
  const abut_aabb *others =
      abut_mpi_host_array(ctx, call, &plan->neighbour_bounds, ranks, sizeof *others);
  abut_mpi_sample_particles(ctx, call, hb, local);
  const rank_summary own =
      abut_mpi_bin_surface(ctx, call, hb, others, others ? plan->neighbour_count : 0);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  find_neighbours(ctx, plan, &own, ex);
  if (abut_mpi_reaches_any(&hb->args.metric, &hb->args.interior, others, plan->neighbour_count))
    abut_mpi_bin_surface(ctx, call, hb, others, plan->neighbour_count);

  if (!exchange_bins(ctx, call, plan, ex)) return false;
  make_send_regions(ctx, call, plan, ex);
  make_send_list(ctx, call, hb, local, ex);
  abut_mpi_exchange_counts(ctx, ex);
  if (abut_mpi_on_any_rank(&ctx->comm, call, needs_exact_halo(ctx, plan, local, ex)))
    abut_mpi_find_exact_halo(ctx, call, &plan->exact, hb, local, ex);
  return abut_ok(call);
}
