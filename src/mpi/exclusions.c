#include "exclusions.h"

#include "consensus.h"

#include "core/ranks/transfer_kernels.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static bool has_exclusions(const local_particles *local) {
  return local->row_bytes[COLUMN_EXCLUSION_COUNTS];
}

static void check_limit(abut_call *call, int64_t count) {
  if (count > INT32_MAX)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT, "a rank may hold or send at most 2^31 - 1 exclusions");
}

/* Grows the arrays to hold so many exclusions, and points the view at them. */
static void resize(context *ctx, abut_call *call, local_particles *local, int64_t count) {
  abut_particles *view = &local->view;
  buffer *arrays = local->exclusions;
  check_limit(call, count);
  view->exclusion_count = count;
  view->exclusion_offsets =
      abut_mpi_array(ctx, call, &arrays[EXCLUSION_OFFSETS], view->count + 1, 8);
  view->excluded_ids = abut_mpi_array(ctx, call, &arrays[EXCLUDED_IDS], count, 8);
  if (local->form.values[FORM_TAGS] != 0)
    view->exclusion_tags = abut_mpi_array(ctx, call, &arrays[EXCLUSION_TAGS], count, 1);
}

static abut_exclusion_args args_of(const context *ctx, const local_particles *local) {
  return (abut_exclusion_args){.offsets = local->view.exclusion_offsets,
                               .base = ctx->host.base,
                               .count = local->view.exclusion_count,
                               .lengths = local->columns[COLUMN_EXCLUSION_COUNTS].memory.data};
}

void abut_mpi_copy_exclusions(context *ctx, abut_call *call, local_particles *local,
                              const abut_particles *owned) {
  const int64_t base = ctx->host.base, particles = local->owned_count;
  const buffer *arrays = local->exclusions;
  int64_t end = base;
  if (!has_exclusions(local)) return;
  if (particles) abut_mpi_copy_now(ctx, call, &end, owned->exclusion_offsets + particles, 8);
  if (abut_ok(call) && (end < base || end - base > owned->exclusion_count))
    call->status =
        ctx->core->abut_report_error(abut_error_flag(ABUT_CAUSE_EXCLUSION_OFFSETS, particles - 1),
                                     0, ctx->host.base, call->error);
  if (!abut_ok(call)) return;
  const int64_t count = end - base;
  resize(ctx, call, local, count);
  abut_mpi_copy_now(ctx, call, arrays[EXCLUSION_OFFSETS].memory.data,
                    particles ? owned->exclusion_offsets : &base, 8 * (particles + 1));
  abut_mpi_copy_now(ctx, call, arrays[EXCLUDED_IDS].memory.data, owned->excluded_ids, 8 * count);
  if (local->view.exclusion_tags)
    abut_mpi_copy_now(ctx, call, arrays[EXCLUSION_TAGS].memory.data, owned->exclusion_tags, count);
  const abut_exclusion_args args = args_of(ctx, local);
  ABUT_FOR_EACH(call, abut_count_exclusions, &args, abut_exactly(particles));
}

/* Makes the send list of the entries, and each neighbour's count of them. */
static void list_entries(context *ctx, abut_call *call, exclusion_exchange *work,
                         const local_particles *local, const exchange *ghosts) {
  const int32_t memory = local->view.memory;
  exchange *ex = &work->entries;
  abut_exclusion_args args = args_of(ctx, local);
  int32_t *counts = abut_mpi_array(ctx, call, &work->sent_counts, ghosts->send_count, 4);
  int64_t *firsts = abut_mpi_array(ctx, call, &work->firsts, ghosts->send_count + 1, 8);
  args.sent = ghosts->send_lists[memory].memory.data;
  args.firsts = firsts;
  const abut_transfer_args gather = {
      .to = {counts, 4, NULL}, .from = {args.lengths, 4, args.sent}, .bytes = 4};
  ABUT_FOR_EACH(call, abut_transfer_row, &gather, abut_exactly(ghosts->send_count));
  abut_mpi_scan(ctx, call, &work->scan, counts, firsts, ghosts->send_count, 0);

  abut_mpi_reset_exchange(ctx, call, ex, memory);
  int64_t end = 0;
  for (int n = 0; n < ghosts->neighbour_count && abut_ok(call); n++) {
    const int64_t begin = end;
    firsts += ghosts->neighbours[n].send_count;
    abut_mpi_copy_now(ctx, call, &end, firsts, sizeof end);
    ex->neighbours[ex->neighbour_count++] =
        (neighbour_rank){ghosts->neighbours[n].rank, (int32_t)(end - begin), 0};
  }
  check_limit(call, end);
  args.entries = abut_mpi_array(ctx, call, &ex->send_lists[memory], end, 4);
  ABUT_FOR_EACH(call, abut_list_exclusions, &args, abut_exactly(ghosts->send_count));
}

bool abut_mpi_exchange_exclusions(context *ctx, abut_call *call, exclusion_exchange *work,
                                  local_particles *local, const exchange *ghosts) {
  const int64_t own = local->view.exclusion_count;
  exchange *ex = &work->entries;
  if (!has_exclusions(local)) return true;
  list_entries(ctx, call, work, local, ghosts);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  abut_mpi_exchange_counts(ctx, ex);
  resize(ctx, call, local, own + ex->recv_count);
  abut_mpi_prepare_rows(ctx, call, ex, sizeof(int64_t) + sizeof(uint32_t));
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;

  int64_t *offsets = local->exclusions[EXCLUSION_OFFSETS].memory.data,
          *ids = local->exclusions[EXCLUDED_IDS].memory.data;
  uint8_t *tags = local->exclusions[EXCLUSION_TAGS].memory.data;
  row_set rows = {.arrays = {abut_mpi_packed_rows(ids, ids + own, sizeof *ids)},
                  .count = 1,
                  .memory = local->view.memory};
  if (local->view.exclusion_tags)
    rows.arrays[rows.count++] = abut_mpi_packed_rows(tags, tags + own, 1);
  abut_mpi_exchange_rows(ctx, call, ex, &rows);
  abut_mpi_scan(ctx, call, &work->scan, args_of(ctx, local).lengths + local->owned_count,
                offsets + local->owned_count, local->ghost_count, own + ctx->host.base);
  return true;
}
