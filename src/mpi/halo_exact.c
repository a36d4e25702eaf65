#include "halo_exact.h"

#include "communicator.h"
#include "consensus.h"

#include "common/particle_columns.h"
#include "core/ranks/transfer_kernels.h"
#include "core/runtime/device_count.h"

#include <abut/detail/compiler.h>
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A candidate is sent as a record of its position and then its radius, if there are radii. */
static int64_t record_bytes(const local_particles *local) {
  return local->row_bytes[COLUMN_POSITIONS] + local->row_bytes[COLUMN_RADII];
}

/* Builds the grid without what filters pairs, since the records do not hold that. */
static void build_owned_grid(const context *ctx, abut_call *call, const local_particles *local) {
  const abut_particles *view = &local->view;
  const abut_particles unfiltered = {.size = sizeof unfiltered,
                                     .count = local->owned_count,
                                     .type = view->type,
                                     .memory = view->memory,
                                     .dimensions = view->dimensions,
                                     .periodic = view->periodic,
                                     .x = view->x,
                                     .radii = view->radii,
                                     .box = view->box,
                                     .ids = view->ids,
                                     .roles = view->roles};
  abut_reach reach = {.size = sizeof reach,
                      .kind = local->rule.kind,
                      .cutoff = abut_mpi_longest_cutoff(&local->rule),
                      .margin = local->rule.margin};
  if (reach.kind == ABUT_REACH_TYPES) reach.kind = ABUT_REACH_CUTOFF;
  /* GATHER is one-sided, but a pair's two particles must each be a ghost on the other's rank. */
  if (reach.kind == ABUT_REACH_GATHER) reach.kind = ABUT_REACH_LARGEST;
  if (abut_ok(call)) call->status = abut_build(ctx->grid, &unfiltered, &reach, call->error);
}

/* The counts of `ex` are those of the candidates. The flags of both sides share one buffer. */
static void prepare(context *ctx, abut_call *call, exact_halo *exact, const local_particles *local,
                    const exchange *ex) {
  const abut_result_options counts = {
      .size = sizeof counts, .layout = ABUT_LAYOUT_COUNTS, .fields = ABUT_FIELD_COUNTS};
  int64_t most = 0;
  for (int n = 0; n < ex->neighbour_count; n++)
    most = ABUT_MAX(most, ABUT_MAX(ex->neighbours[n].send_count, ex->neighbours[n].recv_count));
  abut_mpi_array(ctx, call, &exact->candidates, most, sizeof(int32_t));
  abut_mpi_array(ctx, call, &exact->records, most, record_bytes(local));
  if (abut_backend_of(call)->device)
    abut_mpi_pinned_array(ctx, call, &exact->host_records, most, record_bytes(local));
  abut_mpi_host_array(ctx, call, &exact->received, most, record_bytes(local));
  abut_mpi_host_array(ctx, call, &exact->needed, most, 2);
  if (abut_ok(call) && !exact->query_result)
    call->status = abut_result_create(ctx->grid, &counts, &exact->query_result, call->error);
  build_owned_grid(ctx, call, local);
}

/* Returns the records of the listed candidates, in host memory. After a failure they are rubbish.
 */
static const void *pack_records(const context *ctx, abut_call *call, exact_halo *exact,
                                const local_particles *local, int32_t count) {
  char *records = exact->records.memory.data, *to = records;
  for (int c = COLUMN_POSITIONS; c <= COLUMN_RADII; to += local->row_bytes[c++]) {
    const abut_transfer_args args = {
        .to = {to, record_bytes(local), NULL},
        .from = {local->columns[c].memory.data, local->row_bytes[c], exact->candidates.memory.data},
        .bytes = local->row_bytes[c]};
    if (args.bytes) ABUT_FOR_EACH(call, abut_transfer_row, &args, abut_exactly(count));
  }
  if (!abut_backend_of(call)->device) return records;
  abut_mpi_copy_now(ctx, call, exact->host_records.memory.data, records,
                    count * record_bytes(local));
  return exact->host_records.memory.data;
}

/* Sets needed[n] to whether the n-th received record is in reach of an owned particle. */
static void mark_needed(const context *ctx, abut_call *call, exact_halo *exact,
                        const local_particles *local, int32_t count, uint8_t *needed) {
  const char *records = exact->received.memory.data;
  const abut_particles queries = {
      .size = sizeof queries,
      .count = count,
      .type = local->view.type,
      .dimensions = local->view.dimensions,
      .x = records,
      .stride = record_bytes(local),
      .radii = local->view.radii ? records + local->row_bytes[COLUMN_POSITIONS] : NULL,
      .radius_stride = record_bytes(local)};
  const abut_search_options options = {.size = sizeof options, .queries = &queries};
  abut_pairs found = {.size = sizeof found};
  if (abut_ok(call) && count)
    call->status = abut_search(ctx->grid, &options, exact->query_result, call->error);
  if (abut_ok(call) && count)
    call->status = abut_result_fetch(exact->query_result, &found, call->error);
  for (int32_t n = 0; n < count; n++) needed[n] = abut_ok(call) && found.counts[n] > 0;
}

static void transfer_one(const context *ctx, exchange *ex, transfer one) {
  abut_mpi_transfer(&ctx->comm, &one, 1, ex->requests.memory.data);
}

/* Appends to `kept` those candidates that one neighbour rank needs, and sets its `send_count`. A
 * rank that has failed still replies, so that the other is not left waiting. */
static void filter_candidates(context *ctx, abut_call *call, exact_halo *exact,
                              const local_particles *local, exchange *ex, neighbour_rank *other,
                              int64_t kept) {
  const int32_t sent = other->send_count, received = other->recv_count;
  const int64_t bytes = record_bytes(local);
  uint8_t *needed_here = exact->needed.memory.data, *needed_there = needed_here + received;
  transfer_one(ctx, ex,
               (transfer){other->rank, pack_records(ctx, call, exact, local, sent),
                          exact->received.memory.data, sent * bytes, received * bytes, 0});
  mark_needed(ctx, call, exact, local, received, needed_here);
  transfer_one(ctx, ex, (transfer){other->rank, needed_here, needed_there, received, sent, 0});

  const int32_t *candidates = abut_mpi_download(ctx, call, &exact->host_candidates,
                                                exact->candidates.memory.data, 4 * (int64_t)sent);
  int32_t *list = abut_mpi_host_array(ctx, call, &exact->kept, kept + sent, sizeof *list);
  other->send_count = 0;
  for (int32_t n = 0; list && n < sent; n++)
    if (needed_there[n]) list[kept + other->send_count++] = candidates[n];
}

void abut_mpi_find_exact_halo(context *ctx, abut_call *call, exact_halo *exact, halo_bins *hb,
                              const local_particles *local, exchange *ex) {
  int64_t kept = 0;
  prepare(ctx, call, exact, local, ex);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return;
  /* Ranks a and b meet in round a ^ b. Every rank takes its rounds in order, so none deadlocks. */
  for (int n = 0; n < ex->neighbour_count; kept += ex->neighbours[n++].send_count) {
    assert(n == 0 || (ex->neighbours[n - 1].rank ^ ctx->comm.rank) <
                         (ex->neighbours[n].rank ^ ctx->comm.rank));
    abut_mpi_count_candidates(ctx, call, hb, n, 1);
    abut_mpi_list_candidates(ctx, call, hb, &exact->candidates, 0);
    filter_candidates(ctx, call, exact, local, ex, &ex->neighbours[n], kept);
  }
  int32_t *list = abut_mpi_array(ctx, call, &ex->send_lists[ex->list_memory], kept, sizeof *list);
  abut_mpi_copy_now(ctx, call, list, exact->kept.memory.data, 4 * kept);
  if (abut_mpi_all_succeed(&ctx->comm, call)) abut_mpi_exchange_counts(ctx, ex);
}
