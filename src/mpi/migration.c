#include "migration.h"

#include "consensus.h"

#include "core/history/tracker.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"

#include <stddef.h>
#include <stdlib.h>

/* ---- Listing the lost and the found ---- */

static abut_migration_args args_of(const abut_tracker *tracker) {
  abut_migration_args args = {.track = tracker->args,
                              .verlet = tracker->verlet,
                              .serves_updates = tracker->serves_updates,
                              .record_bytes = tracker->serves_walls
                                                  ? sizeof(abut_contact_record)
                                                  : offsetof(abut_contact_record, normal)};
  for (int k = 0; tracker->serves_walls && k < 2; k++)
    args.walls[k] =
        tracker->buffers[ABUT_TRACKER_PAIRS + (tracker->host_state.buffer_index ^ k)].data;
  return args;
}

/* These two append slots to `m->slots`, and return how many. */
static int32_t list_lost(migration *m, abut_migration_args *args) {
  context *ctx = m->ctx;
  abut_call *call = m->call;
  const abut_tracker_state *state = &m->tracker->host_state;
  const int64_t particles = args->verlet.current.particles.count;
  const uint8_t *flags = args->track.unmatched_old;
  if (state->old_slots + state->slots > INT32_MAX)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT, "a rank may track at most 2^30 contacts");
  if (args->serves_updates) {
    flags = args->flags =
        abut_mpi_array(ctx, call, &m->flags, ABUT_MAX(state->old_slots, state->slots), 1);
    args->has_stayed = abut_mpi_array(ctx, call, &m->has_stayed, particles, 1);
    ABUT_RUN(call, zero, args->has_stayed, particles);
    ABUT_FOR_EACH(call, abut_flag_lost_entry, args, abut_exactly(state->old_slots));
    if (m->has_restored) ABUT_RUN(call, zero, args->has_stayed, particles);
  }
  const int64_t count = abut_mpi_count_lists(ctx, call, &m->selected, flags, state->old_slots, 1);
  abut_mpi_write_lists(ctx, call, &m->selected, NULL, &m->slots, 0);
  return (int32_t)count;
}

static int32_t list_found(migration *m, const abut_migration_args *args) {
  const int64_t slots = m->tracker->host_state.slots;
  const uint8_t *flags = args->serves_updates ? args->flags : args->track.unmatched_new;
  if (args->serves_updates)
    ABUT_FOR_EACH(m->call, abut_flag_found_entry, args, abut_exactly(slots));
  const int64_t count = abut_mpi_count_lists(m->ctx, m->call, &m->selected, flags, slots, 1);
  abut_mpi_write_lists(m->ctx, m->call, &m->selected, NULL, &m->slots, args->lost_count);
  return (int32_t)count;
}

static contact_records describe_contacts(migration *m, abut_migration_args *args) {
  contact_records records = {.count = args->lost_count + list_found(m, args),
                             .bytes = args->record_bytes,
                             .are_of_walls = m->tracker->serves_walls,
                             .merging_cosine = m->merging_cosine};
  args->slots = m->slots.memory.data;
  args->records = abut_mpi_array(m->ctx, m->call, &m->records, records.count, records.bytes);
  ABUT_FOR_EACH(m->call, abut_describe_contact, args, abut_exactly(records.count));
  records.data = abut_mpi_download(m->ctx, m->call, &m->host_records, args->records,
                                   records.count * records.bytes);
  return records;
}

/* ---- Planning the moves ---- */

typedef struct arrival {
  contact_match from;
  int32_t slot;
} arrival;

/* Rows arrive by rank, and from each in the order of its previous slots. */
static int compare_arrivals(const void *a, const void *b) {
  const contact_match *x = &((const arrival *)a)->from, *y = &((const arrival *)b)->from;
  return x->rank != y->rank ? x->rank - y->rank : x->slot - y->slot;
}

static void plan_arrivals(migration *m, const contact_records *records,
                          const contact_match *matches) {
  context *ctx = m->ctx;
  abut_call *call = m->call;
  const int64_t count = m->moves.recv_count;
  arrival *sorted = abut_mpi_host_array(ctx, call, &m->sorted_arrivals, count, sizeof *sorted);
  int32_t *slots = abut_mpi_host_array(ctx, call, &m->host_slots, count, sizeof *slots);
  int8_t *signs = abut_mpi_host_array(ctx, call, &m->host_signs, count, sizeof *signs);
  if (!abut_ok(call)) return;
  for (int64_t k = m->arrivals.lost_count, n = 0; k < records->count; k++)
    if (matches[k].rank >= 0)
      sorted[n++] = (arrival){matches[k], abut_mpi_record_at(records, k)->slot};
  qsort(sorted, (size_t)count, sizeof *sorted, compare_arrivals);
  for (int64_t n = 0; n < count; n++) {
    slots[n] = sorted[n].slot;
    signs[n] = (int8_t)sorted[n].from.sign;
  }
  m->arrivals.slots = abut_mpi_upload(ctx, call, &m->arrived_slots, slots, 4 * count);
  m->arrivals.signs = abut_mpi_upload(ctx, call, &m->signs, signs, count);
}

/* Collective. Returns false if a rank has failed. The planning may still fail on one rank alone. */
static bool plan_moves(migration *m, const contact_records *records, const contact_match *matches) {
  const int32_t lost = m->arrivals.lost_count;
  int32_t *destinations = abut_mpi_host_array(m->ctx, m->call, &m->destinations, lost, 4);
  for (int32_t k = 0; destinations && k < lost; k++) destinations[k] = matches[k].rank;
  if (!abut_mpi_route_rows(m->ctx, m->call, &m->moves, destinations, lost)) return false;
  int32_t *departures = m->moves.send_lists[ABUT_MEMORY_HOST].memory.data;
  for (int64_t n = 0; n < m->moves.send_count; n++)
    departures[n] = abut_mpi_record_at(records, departures[n])->slot;
  plan_arrivals(m, records, matches);
  return true;
}

/* ---- Moving the rows ---- */

/* Collective. Leaves the rows of the arrivals where abut_store_arrival reads them, with their flags
 * if there are any. Returns false if a rank has failed. */
static bool bring_rows(migration *m, const void *rows) {
  context *ctx = m->ctx;
  abut_call *call = m->call;
  abut_migration_args *args = &m->arrivals;
  const int64_t count = m->moves.recv_count, bytes = args->verlet.format.bytes;
  uint8_t *arrived_rows = abut_mpi_array(ctx, call, &m->arrived_rows, count * bytes, 1);
  uint8_t *arrived_flags = abut_mpi_array(ctx, call, &m->arrived_flags, count, 1);
  row_set set = {.memory = abut_mpi_backend_memory(ctx)};
  if (bytes) set.arrays[set.count++] = abut_mpi_packed_rows(rows, arrived_rows, bytes);
  if (args->verlet.was_contact)
    set.arrays[set.count++] = abut_mpi_packed_rows(args->verlet.was_contact, arrived_flags, 1);
  args->arrived_rows = arrived_rows;
  args->arrived_flags = arrived_flags;
  abut_mpi_prepare_rows(ctx, call, &m->moves, abut_mpi_row_bytes(&set));
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  abut_mpi_exchange_rows(ctx, call, &m->moves, &set);
  return true;
}

/* The exchange of the rows has put the send list in the back end's memory. */
static void mark_moves(const migration *m) {
  abut_migration_args departures = m->arrivals;
  departures.slots = m->moves.send_lists[abut_mpi_backend_memory(m->ctx)].memory.data;
  ABUT_FOR_EACH(m->call, abut_mark_departure, &departures, abut_exactly(m->moves.send_count));
  if (!m->tracker->serves_updates)
    ABUT_FOR_EACH(m->call, abut_mark_arrival, &m->arrivals, abut_exactly(m->moves.recv_count));
}

/* Collective. */
static void migrate(migration *m) {
  context *ctx = m->ctx;
  abut_call *call = m->call;
  abut_tracker *tracker = m->tracker;
  abut_migration_args *args = &m->arrivals;
  abut_mpi_work_in(ctx, call, abut_mpi_backend_memory(ctx));
  ctx->core->abut_download_state(call, &tracker->step);
  if (abut_ok(call) && !tracker->serves_updates)
    call->status = ctx->core->abut_report_error(tracker->host_state.status.pending, 0,
                                                ctx->host.base, call->error);
  if (!abut_mpi_all_succeed_with_ghosts(&ctx->comm, call, m->first_ghost)) return;
  *args = args_of(tracker);
  if (ctx->comm.size > 1) args->lost_count = list_lost(m, args);
  if (!abut_mpi_on_any_rank(&ctx->comm, call, args->lost_count)) return;

  const contact_records records = describe_contacts(m, args);
  const contact_match *matches = abut_mpi_match_contacts(ctx, call, &m->meeting, &records);
  m->has_moves = matches && plan_moves(m, &records, matches) && bring_rows(m, args->verlet.rows);
  if (m->has_moves) mark_moves(m);
}

/* The main library calls this from within the tracker's step. */
static void migrate_in_step(abut_call *step, void *data) {
  migration *m = data;
  m->has_run = true;
  migrate(m);
  step->status = m->call->status;
}

void abut_mpi_begin_migration(context *ctx, abut_call *call, migration *m, abut_tracker *tracker) {
  m->ctx = ctx;
  m->call = call;
  m->tracker = tracker;
  m->has_run = m->has_moves = false;
  if (tracker) tracker->before_commit = (abut_work){migrate_in_step, m};
}

bool abut_mpi_end_migration(migration *m) {
  abut_tracker *tracker = m->tracker;
  if (tracker) tracker->before_commit = (abut_work){0};
  if (!tracker || !m->has_run)
    return abut_mpi_all_succeed_with_ghosts(&m->ctx->comm, m->call, m->first_ghost);
  if (m->has_moves && (tracker->serves_updates || tracker->serves_walls))
    ABUT_FOR_EACH(m->call, abut_store_arrival, &m->arrivals, abut_exactly(m->moves.recv_count));
  return abut_ok(m->call);
}

void abut_mpi_carry_arrivals(context *ctx, abut_call *call, migration *m,
                             const abut_history *history) {
  abut_verlet_args *rows = &m->arrivals.verlet;
  if (!m->has_moves) return;
  m->call = call;
  rows->rows = history->current;
  rows->format = abut_row_format_of(history, (uintptr_t)history->current);
  abut_mpi_work_in(ctx, call, abut_mpi_backend_memory(ctx));
  if (bring_rows(m, history->previous))
    ABUT_FOR_EACH(call, abut_store_arrival, &m->arrivals, abut_exactly(m->moves.recv_count));
}
