/* The exported functions of a ticket, which receives an asynchronous copy of a result's or a
 * tracker's outputs in host memory.
 *
 * A readback normally copies them on the step's own stream. With ABUT_TICKET_OVERLAP it takes a
 * snapshot in device memory there, which is quick, and copies that to the host on a second
 * stream. */
#include "api/callback_thread.h"
#include "api/context.h"
#include "api/readback.h"
#include "api/validate.h"
#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/history/track_args.h"
#include "core/history/tracker.h"
#include "core/list/list.h"
#include "core/list/result.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/device.h"
#include "core/runtime/error.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum contents { NOTHING, PAIRS, EVENTS } contents;

struct abut_ticket {
  abut_callback_task task; /* first, so that a pointer to it converts to its ticket */
  abut_context *context;
  abut_buffer self;
  bool overlaps, owns_stream;
  void *stream;                    /* for the copy to the host, if it overlaps */
  void *snapshot_done, *copy_done; /* CUDA events */
  abut_buffer snapshot, host_copy; /* in device memory, and in pinned memory */

  /* These members describe the latest readback. */
  _Atomic contents holds;
  abut_copy_list copies; /* the arrays as they lie in `host_copy` */
  int64_t rows;
  abut_callback callback;
  void *user;
};

static const abut_device *device_of(const abut_ticket *ticket) {
  return ticket->context->backend->device;
}

/* Returns true if the copy to the host is complete. With `wait`, it first waits for that. */
static bool copy_is_done(abut_call *call, const abut_ticket *ticket, bool wait) {
  if (!abut_ok(call)) return false;
  return !device_of(ticket) || device_of(ticket)->event_done(call, ticket->copy_done, wait);
}

static abut_status await_copy(const abut_ticket *ticket, abut_error *error) {
  abut_call call = abut_call_begin(ticket->context, error);
  copy_is_done(&call, ticket, true);
  return abut_call_end(&call);
}

/* Reports the failure, if any, of the step that was copied. The copy's first item is its state. */
static abut_status report_step(const abut_ticket *ticket, abut_error *error) {
  return abut_report_status(ticket->copies.items[0].from, ticket->context->base, error);
}

/* This task runs on the callback thread: it waits for the copy, and calls the caller's function. */
static void run_callback(abut_callback_task *task) {
  abut_ticket *ticket = (abut_ticket *)task;
  const abut_status copy_status = await_copy(ticket, NULL);
  /* Ending a call without undoing its push of the CUDA context leaves the grid's device current on
   * this thread, for the callback's own CUDA calls. */
  abut_call call = abut_call_begin(ticket->context, NULL);
  call.pushed_context = false;
  abut_call_end(&call);
  ticket->callback(ticket, copy_status != ABUT_OK ? copy_status : report_step(ticket, NULL),
                   ticket->user);
}

static void dispose(abut_callback_task *task) {
  abut_ticket *ticket = (abut_ticket *)task;
  const abut_device *device = device_of(ticket);
  abut_call call = abut_call_begin(ticket->context, NULL);
  if (ticket->holds != NOTHING) copy_is_done(&call, ticket, true);
  abut_release(ticket->context, &ticket->snapshot);
  abut_release(ticket->context, &ticket->host_copy);
  if (ticket->copy_done) device->destroy_event(ticket->copy_done);
  if (ticket->snapshot_done) device->destroy_event(ticket->snapshot_done);
  if (ticket->owns_stream) device->destroy_stream(ticket->stream);
  abut_call_end(&call);
  abut_context_release(ticket->context, ticket->self);
}

static void open_on_device(abut_call *call, abut_ticket *ticket,
                           const abut_ticket_options *options) {
  const abut_device *device = device_of(ticket);
  ticket->copy_done = device->create_event(call, false);
  ticket->overlaps = options->flags & ABUT_TICKET_OVERLAP;
  if (!ticket->overlaps) return;
  ticket->snapshot_done = device->create_event(call, false);
  ticket->stream = options->stream ? options->stream : device->create_stream(call);
  ticket->owns_stream = !options->stream && ticket->stream;
}

abut_status abut_ticket_create(abut_grid *grid, const abut_ticket_options *options,
                               abut_ticket **ticket, abut_error *error) {
  abut_ticket_options taken;
  ABUT_REQUIRE(ticket, error);
  *ticket = NULL;
  ABUT_REQUIRE(grid, error);
  ABUT_TRY(ABUT_TAKE(&taken, options, error));
  ABUT_TRY(abut_check_range(taken.flags, ABUT_TICKET_OVERLAP, "options->flags", error));
  ABUT_TRY(abut_check_range(taken.unused, 0, "options->unused", error));

  abut_call call = abut_call_begin(grid->context, error);
  abut_ticket *created = ABUT_NEW_HANDLE(&call, grid->context, abut_ticket);
  if (created) {
    created->task = (abut_callback_task){.run = run_callback, .dispose = dispose};
    if (device_of(created)) open_on_device(&call, created, &taken);
  }
  if (abut_call_end(&call) == ABUT_OK)
    *ticket = created;
  else
    abut_ticket_destroy(created);
  return call.status;
}

void abut_ticket_destroy(abut_ticket *ticket) {
  if (ticket) abut_dispose_task(abut_callback_thread_of(ticket->context), &ticket->task);
}

/* Waits for the ticket's previous readback, and forgets it. */
static void make_idle(abut_call *call, abut_ticket *ticket) {
  if (abut_ok(call) && !abut_await_task(abut_callback_thread_of(ticket->context), &ticket->task))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a callback cannot reuse a ticket whose own callback has yet to run");
  if (ticket->holds != NOTHING && copy_is_done(call, ticket, true)) ticket->holds = NOTHING;
}

/* Allocates the ticket's buffers, and returns the copy to the host. With overlap, `copies` becomes
 * the copy to the snapshot, which must precede it. */
static abut_copy_list prepare(abut_call *call, abut_ticket *ticket, abut_copy_list *copies) {
  abut_copy_list to_host = *copies;
  if (ticket->overlaps) {
    abut_allocate_packed_copy(call, &ticket->snapshot, ABUT_SPACE_BACKEND, copies);
    to_host = abut_packed_copy_of(copies);
  }
  abut_allocate_packed_copy(call, &ticket->host_copy, ABUT_SPACE_PINNED, &to_host);
  return to_host;
}

static void enqueue(abut_call *call, abut_ticket *ticket, abut_copy_list copies) {
  const abut_device *device = device_of(ticket);
  const abut_copy_list to_host = prepare(call, ticket, &copies);
  abut_begin_stage(call, ABUT_STAGE_READBACK);
  if (ticket->overlaps && abut_ok(call)) {
    ABUT_RUN(call, copy_arrays, &copies);
    device->record_event(call, ticket->snapshot_done);
    call->stream = ticket->stream;
    device->stream_wait_event(call, ticket->snapshot_done);
  }
  ABUT_RUN(call, copy_arrays, &to_host);
  if (device && abut_ok(call)) device->record_event(call, ticket->copy_done);
  ticket->copies = abut_packed_copy_of(&to_host);
}

/* Starts a readback of either kind. `rows` matters only for pairs. */
static abut_status read_back(const abut_step_handle *from, abut_copy_list outputs, contents holds,
                             int64_t rows, abut_ticket *ticket, abut_callback callback, void *user,
                             abut_error *error) {
  ABUT_REQUIRE(ticket, error);
  ABUT_TRY(abut_check_compatible(from->context, ticket->context, error));
  abut_callback_thread *runner = abut_callback_thread_of(ticket->context);
  if (callback) ABUT_TRY(abut_callback_thread_start(runner, error));
  /* The steps of a growing handle wait, so the host knows how long its outputs are. */
  if (!from->reserved) abut_use_host_counts(&outputs, from);
  abut_call call = abut_call_begin(ticket->context, error);
  abut_call_on(&call, from->stream, "a readback");
  make_idle(&call, ticket);
  if (abut_ok(&call)) enqueue(&call, ticket, outputs);
  ABUT_TRY(abut_call_end(&call));
  ticket->rows = rows;
  ticket->callback = callback;
  ticket->user = user;
  ticket->holds = holds;
  if (callback) abut_post_task(runner, &ticket->task);
  return ABUT_OK;
}

abut_status abut_readback(const abut_result *result, abut_ticket *ticket, abut_callback callback,
                          void *user, abut_error *error) {
  ABUT_REQUIRE(result, error);
  return read_back(&result->step, abut_result_outputs(result), PAIRS, result->list.owned_rows,
                   ticket, callback, user, error);
}

abut_status abut_readback_events(const abut_tracker *tracker, abut_ticket *ticket,
                                 abut_callback callback, void *user, abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  return read_back(&tracker->step, abut_tracker_outputs(tracker, true), EVENTS, 0, ticket, callback,
                   user, error);
}

static void reserve(abut_call *call, abut_ticket *ticket, abut_copy_list outputs) {
  const abut_copy_list to_host = prepare(call, ticket, &outputs);
  ABUT_DRY_RUN(call, abut_backend_of(call)->copy_arrays(call, &to_host));
}

abut_status abut_ticket_reserve(const abut_result *result, const abut_tracker *tracker,
                                abut_ticket *ticket, abut_error *error) {
  ABUT_REQUIRE(ticket, error);
  if (result) ABUT_TRY(abut_check_compatible(result->step.context, ticket->context, error));
  if (tracker) ABUT_TRY(abut_check_compatible(tracker->step.context, ticket->context, error));
  abut_call call = abut_call_begin(ticket->context, error);
  if (result) abut_call_on(&call, result->step.stream, "a reserve");
  if (tracker) abut_call_on(&call, tracker->step.stream, "a reserve");
  call.mode = ABUT_CALL_RESERVING;
  make_idle(&call, ticket);
  if (result) reserve(&call, ticket, abut_result_outputs(result));
  if (tracker) reserve(&call, ticket, abut_tracker_outputs(tracker, true));
  return abut_call_end(&call);
}

static abut_status check_issued(const abut_ticket *ticket, abut_error *error) {
  ABUT_REQUIRE(ticket, error);
  return ticket->holds == NOTHING ? ABUT_REFUSE(error, "the ticket has had no readback") : ABUT_OK;
}

abut_status abut_ticket_poll(abut_ticket *ticket, int32_t *ready, abut_error *error) {
  ABUT_REQUIRE(ready, error);
  *ready = 0;
  ABUT_TRY(check_issued(ticket, error));
  abut_call call = abut_call_begin(ticket->context, error);
  *ready = copy_is_done(&call, ticket, false);
  return abut_call_end(&call);
}

abut_status abut_ticket_wait(abut_ticket *ticket, abut_error *error) {
  ABUT_REQUIRE(ticket, error);
  if (!abut_on_callback_thread())
    abut_await_task(abut_callback_thread_of(ticket->context), &ticket->task);
  ABUT_TRY(check_issued(ticket, error));
  ABUT_TRY(await_copy(ticket, error));
  return report_step(ticket, error);
}

abut_status abut_ticket_pairs(abut_ticket *ticket, abut_pairs *pairs, abut_error *error) {
  ABUT_TRY(ABUT_CLEAR(pairs, error));
  ABUT_TRY(check_issued(ticket, error));
  if (ticket->holds != PAIRS) return ABUT_REFUSE(error, "the ticket holds events, not pairs");
  ABUT_TRY(await_copy(ticket, error));
  const abut_result_state *state = ticket->copies.items[0].from;
  abut_describe_pairs(&ticket->copies, &state->summary, ticket->rows, ABUT_MEMORY_HOST, pairs);
  return report_step(ticket, error);
}

abut_status abut_ticket_events(abut_ticket *ticket, abut_events *events, abut_error *error) {
  ABUT_TRY(ABUT_CLEAR(events, error));
  ABUT_TRY(check_issued(ticket, error));
  if (ticket->holds != EVENTS) return ABUT_REFUSE(error, "the ticket holds pairs, not events");
  ABUT_TRY(await_copy(ticket, error));
  const abut_tracker_state *state = ticket->copies.items[0].from;
  abut_describe_events(&ticket->copies, &state->summary, ABUT_MEMORY_HOST, events);
  return report_step(ticket, error);
}
