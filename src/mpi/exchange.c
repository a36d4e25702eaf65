#include "exchange.h"

#include "consensus.h"

#include "core/ranks/transfer_kernels.h"
#include "core/runtime/device_count.h"

#include <abut/detail/compiler.h>
#include <mpi.h>
#include <stddef.h>
#include <string.h>

/* ---- Choosing who gets what ---- */

void abut_mpi_reset_exchange(context *ctx, abut_call *call, exchange *ex, int32_t list_memory) {
  const int64_t ranks = ctx->comm.size;
  ex->neighbour_count = 0;
  ex->send_count = ex->recv_count = 0;
  ex->list_memory = list_memory;
  ex->is_list_copied = false;
  ex->neighbours =
      abut_mpi_host_array(ctx, call, &ex->neighbour_memory, ranks, sizeof *ex->neighbours);
  abut_mpi_host_array(ctx, call, &ex->transfers, ranks, sizeof(transfer));
  abut_mpi_host_array(ctx, call, &ex->requests, 2 * ranks, sizeof(MPI_Request));
}

static void add_up_counts(exchange *ex) {
  ex->send_count = ex->recv_count = 0;
  for (int n = 0; n < ex->neighbour_count; n++) {
    ex->send_count += ex->neighbours[n].send_count;
    ex->recv_count += ex->neighbours[n].recv_count;
  }
}

void abut_mpi_exchange_counts(const context *ctx, exchange *ex) {
  neighbour_rank *neighbours = ex->neighbours;
  transfer *transfers = ex->transfers.memory.data;
  for (int n = 0; n < ex->neighbour_count; n++)
    transfers[n] =
        (transfer){neighbours[n].rank, &neighbours[n].send_count, &neighbours[n].recv_count,
                   sizeof(int32_t),    sizeof(int32_t),           0};
  abut_mpi_transfer(&ctx->comm, transfers, ex->neighbour_count, ex->requests.memory.data);
  add_up_counts(ex);
}

bool abut_mpi_route_rows(context *ctx, abut_call *call, exchange *ex, const int32_t *destinations,
                         int64_t count) {
  const int ranks = ctx->comm.size;
  abut_mpi_reset_exchange(ctx, call, ex, ABUT_MEMORY_HOST);
  int32_t *sent = abut_mpi_host_array(ctx, call, &ex->counts, ranks, 2 * sizeof *sent);
  int32_t *list = abut_mpi_host_array(ctx, call, &ex->send_lists[ABUT_MEMORY_HOST], count, 4);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  int32_t *received = sent + ranks, *next = received, total = 0;
  memset(sent, 0, (size_t)ranks * sizeof *sent);
  for (int64_t k = 0; k < count; k++)
    if (destinations[k] >= 0) sent[destinations[k]]++;
  abut_mpi_alltoall(&ctx->comm, sent, received);
  for (int r = 0; r < ranks; r++) {
    if (sent[r] || received[r])
      ex->neighbours[ex->neighbour_count++] = (neighbour_rank){r, sent[r], received[r]};
    next[r] = total;
    total += sent[r];
  }
  for (int32_t k = 0; k < count; k++)
    if (destinations[k] >= 0) list[next[destinations[k]]++] = k;
  add_up_counts(ex);
  return true;
}

/* ---- Messages ---- */

/* In reverse, each neighbour's two counts change places. */
static transfer *list_transfers(exchange *ex, const char *send, void *recv, int64_t row_bytes,
                                direction way) {
  transfer *transfers = ex->transfers.memory.data;
  for (int n = 0; n < ex->neighbour_count; n++) {
    const neighbour_rank *other = &ex->neighbours[n];
    const int64_t send_bytes = (way == FORWARD ? other->send_count : other->recv_count) * row_bytes;
    const int64_t recv_bytes = (way == FORWARD ? other->recv_count : other->send_count) * row_bytes;
    transfers[n] = (transfer){other->rank, send, recv, send_bytes, recv_bytes, 0};
    send += send_bytes;
    recv = (char *)recv + recv_bytes;
  }
  return transfers;
}

void abut_mpi_exchange_packed(const context *ctx, exchange *ex, const void *send, void *recv,
                              int64_t row_bytes) {
  abut_mpi_transfer(&ctx->comm, list_transfers(ex, send, recv, row_bytes, FORWARD),
                    ex->neighbour_count, ex->requests.memory.data);
}

/* ---- Packing and unpacking ---- */

/* Each array takes whole words, so that the others stay aligned. */
static int64_t padded_bytes(const row_array *array) { return (array->bytes + 3) / 4 * 4; }

int64_t abut_mpi_row_bytes(const row_set *rows) {
  int64_t bytes = 0;
  for (int a = 0; a < rows->count; a++) bytes += padded_bytes(&rows->arrays[a]);
  return bytes;
}

void abut_mpi_prepare_rows(context *ctx, abut_call *call, exchange *ex, int64_t row_bytes) {
  const int64_t bytes = ABUT_MAX(ex->send_count, ex->recv_count) * row_bytes;
  const abut_context *working = call->context;
  for (int side = OUTGOING; side <= INCOMING; side++)
    abut_mpi_pinned_array(ctx, call, &ex->staged[side], bytes, 1);
  abut_mpi_host_array(ctx, call, &ex->send_lists[ABUT_MEMORY_HOST], ex->send_count, 4);
  if (abut_mpi_backend_memory(ctx) == ABUT_MEMORY_HOST) return;
  abut_mpi_work_in(ctx, call, ABUT_MEMORY_DEVICE);
  for (int side = OUTGOING; side <= INCOMING; side++)
    abut_mpi_array(ctx, call, &ex->on_device[side], bytes, 1);
  abut_mpi_array(ctx, call, &ex->send_lists[ABUT_MEMORY_DEVICE], ex->send_count, 4);
  call->context = working;
}

static const int32_t *send_list_in(const context *ctx, abut_call *call, exchange *ex,
                                   int32_t memory) {
  int32_t *list = ex->send_lists[memory].memory.data;
  if (memory == ex->list_memory || ex->is_list_copied) return list;
  abut_mpi_copy_now(ctx, call, list, ex->send_lists[ex->list_memory].memory.data,
                    4 * ex->send_count);
  ex->is_list_copied = abut_ok(call);
  return list;
}

/* Returns where the kernels write or read one side's messages. */
static char *packed_side(const exchange *ex, const row_set *rows, int side) {
  return (rows->memory == ABUT_MEMORY_DEVICE ? ex->on_device : ex->staged)[side].memory.data;
}

static bool passes_through_host(const context *ctx, const row_set *rows) {
  return rows->memory == ABUT_MEMORY_DEVICE &&
         !(ctx->grid->options.flags & ABUT_GRID_CUDA_AWARE_MPI);
}

/* The wait also ensures that the device has read the previous incoming messages. */
transfer *abut_mpi_pack_rows(const context *ctx, abut_call *call, exchange *ex,
                             const row_set *rows) {
  const bool is_forward = rows->way == FORWARD, is_staged = passes_through_host(ctx, rows);
  const int64_t row_bytes = abut_mpi_row_bytes(rows),
                count = is_forward ? ex->send_count : ex->recv_count;
  const int32_t *list = send_list_in(ctx, call, ex, rows->memory);
  char *const packed = packed_side(ex, rows, OUTGOING), *to = packed;
  abut_mpi_work_in(ctx, call, rows->memory);
  for (const row_array *a = rows->arrays; a < rows->arrays + rows->count; to += padded_bytes(a++)) {
    const abut_transfer_args args = {
        .to = {to, row_bytes, NULL},
        .from = {is_forward ? a->listed : a->received, a->stride, is_forward ? list : NULL},
        .bytes = a->bytes};
    ABUT_FOR_EACH(call, abut_transfer_row, &args, abut_exactly(count));
  }
  if (is_staged && count)
    ABUT_RUN(call, copy, ex->staged[OUTGOING].memory.data, packed, count * row_bytes);
  abut_mpi_work_in(ctx, call, abut_mpi_backend_memory(ctx));
  if (ex->send_count || ex->recv_count) ctx->core->abut_synchronise(call);
  abut_mpi_work_in(ctx, call, rows->memory);
  return list_transfers(ex, is_staged ? ex->staged[OUTGOING].memory.data : packed,
                        is_staged ? ex->staged[INCOMING].memory.data
                                  : packed_side(ex, rows, INCOMING),
                        row_bytes, rows->way);
}

/* Several neighbours may return the same row, so each has a launch of its own. */
static void add_returned_rows(abut_call *call, const exchange *ex, abut_transfer_args args) {
  for (int n = 0; n < ex->neighbour_count; n++) {
    const int32_t count = ex->neighbours[n].send_count;
    ABUT_FOR_EACH(call, abut_add_row, &args, abut_exactly(count));
    args.to.indices += count;
    args.from.data = (const char *)args.from.data + count * args.from.stride;
  }
}

void abut_mpi_unpack_rows(const context *ctx, abut_call *call, exchange *ex, const row_set *rows) {
  const bool is_forward = rows->way == FORWARD;
  const int64_t row_bytes = abut_mpi_row_bytes(rows),
                count = is_forward ? ex->recv_count : ex->send_count;
  const int32_t *list = ex->send_lists[rows->memory].memory.data;
  char *from = packed_side(ex, rows, INCOMING);
  abut_mpi_work_in(ctx, call, rows->memory);
  if (passes_through_host(ctx, rows) && count)
    ABUT_RUN(call, copy, from, ex->staged[INCOMING].memory.data, count * row_bytes);
  for (const row_array *a = rows->arrays; a < rows->arrays + rows->count;
       from += padded_bytes(a++)) {
    const abut_transfer_args args = {
        .to = {is_forward ? a->received : a->listed, a->stride, is_forward ? NULL : list},
        .from = {from, row_bytes, NULL},
        .bytes = a->bytes,
        .type = rows->type};
    if (rows->way == REVERSE_SUM)
      add_returned_rows(call, ex, args);
    else
      ABUT_FOR_EACH(call, abut_transfer_row, &args, abut_exactly(count));
  }
}

void abut_mpi_exchange_rows(const context *ctx, abut_call *call, exchange *ex,
                            const row_set *rows) {
  const abut_context *working = call->context;
  abut_mpi_transfer(&ctx->comm, abut_mpi_pack_rows(ctx, call, ex, rows), ex->neighbour_count,
                    ex->requests.memory.data);
  abut_mpi_unpack_rows(ctx, call, ex, rows);
  call->context = working;
}
