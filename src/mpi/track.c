/* The public functions that track the contacts of pairs and of walls across ranks. */
#include "track.h"

#include "migration.h"

#include "common/sized_struct.h"
#include "core/history/tracker.h"
#include "core/list/result.h"
#include "core/runtime/error_flag.h"

#include <stddef.h>

static void refuse_reserved(abut_call *call, bool is_reserved) {
  if (is_reserved)
    ABUT_CALL_FAIL(
        call, ABUT_ERROR_ARGUMENT,
        "a collective call waits for all the ranks, and takes no reserved tracker or walls");
}

static bool suits_domain(const abut_mpi_domain *d, const abut_tracker *tracker, abut_error *error) {
  return !d->ctx.core->abut_check_compatible(d->ctx.grid->context, tracker->step.context, error);
}

void abut_mpi_check_tracker(const abut_mpi_domain *d, abut_call *call,
                            const abut_tracker *tracker) {
  if (!tracker || !abut_ok(call)) return;
  if (!suits_domain(d, tracker, call->error)) call->status = call->error->status;
  refuse_reserved(call, tracker->step.reserved);
}

shared_value abut_mpi_kind_of_tracker(const abut_tracker *tracker) {
  shared_value kind = {.name = "their trackers' flags or rows, or whether they have one",
                       .is_digest = true};
  if (!tracker) return kind;
  const abut_row_format *format = &tracker->verlet.format;
  const uint64_t flags = 1 | tracker->serves_updates << 1 | tracker->serves_walls << 2 |
                         tracker->has_events << 3 | tracker->args.touching << 4;
  const uint64_t row = (uint64_t)format->bytes << 32 | (uint64_t)format->signed_bytes;
  kind.value = (double)(abut_mix64(row) >> 20 << 5 | flags);
  return kind;
}

/* A rank whose own step went well must give it up too, if another's did not. */
static void give_up_step(const abut_mpi_domain *d, const abut_call *call, abut_tracker *tracker) {
  if (abut_ok(call) || !tracker || tracker->serves_updates || tracker->step.reserved ||
      !suits_domain(d, tracker, NULL))
    return;
  abut_call on_backend = *call;
  abut_mpi_work_in(&d->ctx, &on_backend, abut_mpi_backend_memory(&d->ctx));
  d->ctx.core->abut_drop_events(&on_backend, tracker, abut_error_flag(ABUT_CAUSE_COLLECTIVE, -1));
}

/* ---- Pairs ---- */

static void track(abut_mpi_domain *d, abut_call *call, const abut_result *result,
                  abut_tracker *tracker) {
  context *ctx = &d->ctx;
  shared_value kind = abut_mpi_kind_of_tracker(tracker);
  abut_mpi_require_build(d, call);
  abut_mpi_check_tracker(d, call, tracker);
  if (!result || !tracker)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the result or the tracker is null");
  if (result && result->grid == ctx->grid && !result->ghosts_once)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a tracker needs each pair on one rank: use abut_mpi_search, without "
                   "ABUT_MPI_BOTH_RANKS");
  if (!abut_mpi_all_agree(&ctx->comm, call, &kind, 1) || !tracker) return;

  /* A Verlet tracker's contacts have moved in its update. */
  migration *m = tracker->serves_updates ? &d->held : &d->carried;
  m->first_ghost = abut_mpi_first_ghost(d);
  abut_mpi_begin_migration(ctx, call, m, tracker->serves_updates ? NULL : tracker);
  call->status = abut_track(ctx->grid, result, tracker, call->error);
  const bool has_succeeded = abut_mpi_end_migration(m);
  if (tracker->serves_updates) return;
  d->carried_step = ++d->steps;
  if (has_succeeded) tracker->collective_step = d->carried_step;
}

abut_status abut_mpi_track(abut_mpi_domain *domain, const abut_result *result,
                           abut_tracker *tracker, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  track(domain, call, result, tracker);
  give_up_step(domain, call, tracker);
  return abut_mpi_end_call(domain, &c, error);
}

static void carry(abut_mpi_domain *d, abut_call *call, abut_tracker *tracker,
                  const abut_history *given) {
  const uint64_t step = tracker ? tracker->collective_step : 0;
  abut_history history = {0};
  abut_mpi_check_tracker(d, call, tracker);
  if (step && step != d->carried_step && !tracker->serves_updates && !tracker->serves_walls)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "abut_mpi_carry must come before the domain tracks with another tracker");
  if (tracker) tracker->collective_step = 0;
  if (abut_ok(call)) call->status = abut_carry(tracker, given, call->error);
  if (tracker) tracker->collective_step = step;
  if (abut_ok(call)) call->status = ABUT_TAKE(&history, given, call->error);
  shared_value values[] = {
      {.name = "whether their latest step was abut_mpi_track", .value = step != 0},
      {.name = "the size of a row", .value = (double)history.row_bytes}};
  if (abut_mpi_all_agree(&d->ctx.comm, call, values, 2) && step)
    abut_mpi_carry_arrivals(&d->ctx, call, &d->carried, &history);
}

abut_status abut_mpi_carry(abut_mpi_domain *domain, abut_tracker *tracker,
                           const abut_history *history, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  carry(domain, abut_mpi_begin_call(domain, &c), tracker, history);
  return abut_mpi_end_call(domain, &c, error);
}

/* ---- Walls ---- */

void abut_mpi_find_wall_contacts(abut_mpi_domain *d, abut_call *call, const abut_wall_search *given,
                                 abut_wall_request *request) {
  const abut_private_functions *core = d->ctx.core;
  abut_grid *grid = d->ctx.grid;
  if (abut_ok(call))
    call->status = core->abut_check_wall_search(grid, given, NULL, request, call->error);
  if (!abut_ok(call)) return;
  abut_wall_request untracked = *request;
  untracked.search.tracker = NULL;
  refuse_reserved(call, request->search.result->step.reserved);
  if (abut_ok(call)) call->status = core->abut_search_checked_walls(grid, &untracked, call->error);
  if (abut_ok(call) && request->search.tracker)
    call->status = core->abut_track_found_walls(grid, &request->search, true, call->error);
}

void abut_mpi_track_walls(abut_mpi_domain *d, abut_call *call, const abut_wall_search *search,
                          bool migrates) {
  migration *m = &d->held;
  if (abut_ok(call) && search->tracker) {
    m->first_ghost = INT64_MAX;
    m->merging_cosine = search->walls->set.merging_cosine;
    if (migrates) abut_mpi_begin_migration(&d->ctx, call, m, search->tracker);
    call->status = d->ctx.core->abut_track_found_walls(d->ctx.grid, search, false, call->error);
    if (migrates) abut_mpi_end_migration(m);
  }
  give_up_step(d, call, search->tracker);
}

abut_status abut_mpi_search_walls(abut_mpi_domain *domain, const abut_particles *owned,
                                  const abut_wall_search *search, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  abut_wall_request request = {0};
  abut_mpi_read_particles(&domain->ctx, call, owned, &request.particles);
  abut_mpi_find_wall_contacts(domain, call, search, &request);
  shared_value kind = abut_mpi_kind_of_tracker(request.search.tracker);
  abut_mpi_all_agree(&domain->ctx.comm, call, &kind, 1);
  abut_mpi_track_walls(domain, call, &request.search, true);
  return abut_mpi_end_call(domain, &c, error);
}
