/* The public functions that move the caller's own rows between owners and ghosts. */
#include "domain.h"

#include "communicator.h"
#include "consensus.h"

#include "common/sized_struct.h"

#include <abut/detail/compiler.h>
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>

enum { MAX_ROW_BYTES = 1 << 24 };

static int64_t number_bytes(int32_t type) { return type == ABUT_FLOAT32 ? 4 : 8; }

static void check_array(const abut_mpi_domain *d, abut_call *call, const abut_mpi_exchange *given,
                        const abut_mpi_rows *array) {
  const int64_t alignment = given->operation == ABUT_MPI_SUM ? number_bytes(given->type) : 1;
  if (array->row_bytes < 1 || array->row_bytes > MAX_ROW_BYTES)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "a row must have from 1 to 2^24 bytes");
  if (array->stride && (array->stride < array->row_bytes || array->stride > INT32_MAX))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a stride must be 0, or from a row's size to 2^31 - 1");
  if ((array->row_bytes | array->stride) % alignment)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a row to be summed must hold whole numbers of its type");
  if (!array->data && d->local.view.count > 0)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the rows are null");
  if (given->memory == ABUT_MEMORY_DEVICE)
    d->ctx.core->abut_require_addressable(call, array->data, alignment, "an array");
  else
    d->ctx.core->abut_require_on_host(call, array->data, "an array");
}

static void check_exchange(const abut_mpi_domain *d, abut_call *call,
                           const abut_mpi_exchange *given) {
  abut_mpi_require_build(d, call);
  if (given->operation != ABUT_MPI_SHARE && given->operation != ABUT_MPI_SUM)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the operation is unknown");
  if (given->type != ABUT_FLOAT32 && given->type != ABUT_FLOAT64)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the type is unknown");
  if (given->count < 1 || given->count > MAX_ROW_ARRAYS || !given->arrays)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "an exchange takes from 1 to 16 arrays");
  if (abut_ok(call))
    call->status = d->ctx.core->abut_check_memory(d->ctx.grid->context, given->memory,
                                                  "exchange->memory", call->error);
}

/* Checks an exchange, and describes its rows. After a failure only their sizes are of any use. */
static row_set rows_of(const abut_mpi_domain *d, abut_call *call, const abut_mpi_exchange *given) {
  row_set rows = {.memory = given->memory,
                  .way = given->operation == ABUT_MPI_SUM ? REVERSE_SUM : FORWARD,
                  .type = given->type};
  check_exchange(d, call, given);
  for (int a = 0; given->arrays && a < given->count && a < MAX_ROW_ARRAYS; a++) {
    const abut_mpi_rows *array = &given->arrays[a];
    const int64_t bytes = ABUT_MIN(ABUT_MAX(array->row_bytes, 0), MAX_ROW_BYTES);
    const int64_t stride = array->stride ? array->stride : bytes;
    check_array(d, call, given, array);
    char *data = abut_ok(call) ? array->data : NULL;
    rows.arrays[rows.count++] =
        (row_array){data, data ? data + d->local.owned_count * stride : NULL, bytes, stride};
  }
  return rows;
}

/* Collective. Makes room for the rows, and returns true if all the ranks have it and agree. */
static bool agree_on_rows(abut_mpi_domain *d, abut_call *call, const row_set *rows) {
  const int64_t row_bytes = abut_mpi_row_bytes(rows);
  double exact_bytes = 0;
  for (int a = 0; a < rows->count; a++) exact_bytes += (double)rows->arrays[a].bytes;
  shared_value values[] = {{.name = "their operation", .value = rows->way},
                           {.name = "the type of a row", .value = rows->type},
                           {.name = "the size or width of a row", .value = exact_bytes}};
  if (abut_ok(call)) abut_mpi_prepare_rows(&d->ctx, call, &d->ghosts, row_bytes);
  if (abut_mpi_all_agree(&d->ctx.comm, call, values, 3)) return true;
  if (!d->is_exchanging) d->agreed_row_bytes = 0; /* A failed allocation may have freed the room. */
  return false;
}

static abut_status exchange_on_host(abut_mpi_domain *domain, abut_mpi_rows array, int32_t operation,
                                    int32_t type, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  const abut_mpi_exchange given = {
      .arrays = &array, .count = 1, .operation = operation, .type = type};
  const row_set rows = rows_of(domain, call, &given);
  if (agree_on_rows(domain, call, &rows))
    abut_mpi_exchange_rows(&domain->ctx, call, &domain->ghosts, &rows);
  return abut_mpi_end_call(domain, &c, error);
}

abut_status abut_mpi_share(abut_mpi_domain *domain, void *rows, int64_t row_bytes,
                           abut_error *error) {
  return exchange_on_host(domain, (abut_mpi_rows){rows, row_bytes, 0}, ABUT_MPI_SHARE, ABUT_FLOAT64,
                          error);
}

abut_status abut_mpi_sum(abut_mpi_domain *domain, void *rows, int32_t type, int32_t width,
                         abut_error *error) {
  return exchange_on_host(domain, (abut_mpi_rows){rows, width * number_bytes(type), 0},
                          ABUT_MPI_SUM, type, error);
}

/* ---- Exchanges that need no reduction ---- */

static int64_t most_rows(const neighbour_rank *other) {
  return ABUT_MAX(other->send_count, other->recv_count);
}

/* Collective. The ranks agree once on each size of row that is larger than those before it. */
static bool make_room(abut_mpi_domain *d, abut_call *call, const row_set *rows) {
  const int64_t row_bytes = abut_mpi_row_bytes(rows);
  for (int n = 0; abut_ok(call) && n < d->ghosts.neighbour_count; n++)
    if (most_rows(&d->ghosts.neighbours[n]) * row_bytes > INT_MAX)
      ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT, "an exchange may send a rank at most 2^31 - 1 bytes");
  if (!agree_on_rows(d, call, rows)) return false;
  d->agreed_row_bytes = row_bytes;
  return true;
}

/* A rank that has failed sends each neighbour one byte, which is no whole row, and discards what
 * they send. */
static void decline(abut_mpi_domain *d) {
  exchange *ex = &d->ghosts;
  transfer *transfers = ex->transfers.memory.data;
  char *discarded = ex->staged[INCOMING].memory.data;
  int count = 0;
  for (const neighbour_rank *other = ex->neighbours; other < ex->neighbours + ex->neighbour_count;
       other++)
    if (most_rows(other))
      transfers[count++] =
          (transfer){other->rank, ex->staged[OUTGOING].memory.data,       discarded,
                     1,           most_rows(other) * d->agreed_row_bytes, 0};
  abut_mpi_decline(&d->ctx.comm, transfers, count, ex->requests.memory.data);
}

abut_status abut_mpi_begin_exchange(abut_mpi_domain *domain, const abut_mpi_exchange *wanted,
                                    abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  abut_mpi_exchange given = {0};
  abut_mpi_require_build(domain, call);
  if (!domain->is_built || domain->is_exchanging) return abut_mpi_end_call(domain, &c, error);
  if (abut_ok(call))
    call->status =
        abut_take_struct(&given, sizeof given, sizeof given, wanted, "exchange", call->error);
  const row_set *rows = &domain->pending;
  domain->pending = rows_of(domain, call, &given);
  const bool has_room =
      domain->agreed_row_bytes && abut_mpi_row_bytes(rows) <= domain->agreed_row_bytes;
  if (!has_room && !make_room(domain, call, rows)) return abut_mpi_end_call(domain, &c, error);

  transfer *transfers =
      abut_ok(call) ? abut_mpi_pack_rows(&domain->ctx, call, &domain->ghosts, rows) : NULL;
  domain->is_exchanging = abut_ok(call);
  if (abut_ok(call))
    abut_mpi_post(&domain->ctx.comm, transfers, domain->ghosts.neighbour_count,
                  domain->ghosts.requests.memory.data);
  else
    decline(domain);
  return abut_mpi_end_call(domain, &c, error);
}

abut_status abut_mpi_end_exchange(abut_mpi_domain *domain, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  if (!domain->is_exchanging) return ABUT_REFUSE(error, "no exchange is under way");
  exchange *ex = &domain->ghosts;
  domain->is_exchanging = false;
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  const int other = abut_mpi_wait(&domain->ctx.comm, ex->transfers.memory.data, ex->neighbour_count,
                                  ex->requests.memory.data);
  if (other >= 0)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "rank %d did not send the rows that this one expects: its call has failed, or "
                   "has other arrays",
                   other);
  abut_mpi_unpack_rows(&domain->ctx, call, ex, &domain->pending);
  return abut_mpi_end_call(domain, &c, error);
}
