#include "communicator.h"

#include "common/error_format.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One tag is enough: the communicator is the domain's alone, and MPI keeps the messages between two
 * ranks in order. */
enum { TAG = 0 };

/* MPI counts in `int`, so a long transfer is split into messages of at most this size. */
enum { MAX_MESSAGE_BYTES = 1 << 24 };

/* Turns the `code` that an MPI function returned into a status and a message. */
static abut_status to_status(int code, const char *function, abut_error *error) {
  if (code == MPI_SUCCESS) return ABUT_OK;
  char text[MPI_MAX_ERROR_STRING];
  int length;
  if (MPI_Error_string(code, text, &length) != MPI_SUCCESS)
    (void)snprintf(text, sizeof text, "error code %d", code);
  const char *last_line = strrchr(text, '\n'); /* MPICH gives a stack, with the cause last. */
  return ABUT_FAIL(error, ABUT_ERROR_UNAVAILABLE, "%s failed: %s", function,
                   last_line ? last_line + 1 : text);
}

static void abort_unless_ok(int code, const char *function, MPI_Comm handle) {
  abut_error error;
  if (to_status(code, function, &error) == ABUT_OK) return;
  (void)fprintf(stderr, "abut: ending the job, since other ranks may be waiting: %s\n",
                error.message);
  MPI_Abort(handle, EXIT_FAILURE);
  abort();
}

/* Every MPI function that returns a code is called through one of these two macros. */
#define STATUS_OF(error, function, ...) to_status(function(__VA_ARGS__), #function, error)
#define OR_ABORT(handle, function, ...) abort_unless_ok(function(__VA_ARGS__), #function, handle)

abut_status abut_mpi_comm_describe(MPI_Comm handle, communicator *comm, abut_error *error) {
  int initialized, finalized, is_inter = 0;
  ABUT_TRY(STATUS_OF(error, MPI_Initialized, &initialized));
  ABUT_TRY(STATUS_OF(error, MPI_Finalized, &finalized));
  if (!initialized || finalized)
    return ABUT_REFUSE(error, "MPI is not running: call MPI_Init first");
  if (handle != MPI_COMM_NULL) ABUT_TRY(STATUS_OF(error, MPI_Comm_test_inter, handle, &is_inter));
  if (handle == MPI_COMM_NULL || is_inter)
    return ABUT_REFUSE(error, "a domain needs an intracommunicator");
  comm->handle = handle;
  OR_ABORT(handle, MPI_Comm_rank, handle, &comm->rank);
  OR_ABORT(handle, MPI_Comm_size, handle, &comm->size);
  return ABUT_OK;
}

abut_status abut_mpi_comm_duplicate(const communicator *original, communicator *copy,
                                    abut_error *error) {
  MPI_Comm handle = original->handle;
  MPI_Errhandler handler;
  *copy = *original;
  /* A rank that has failed still takes part in MPI_Comm_dup, so that no other waits for it. The
   * copy inherits MPI_ERRORS_RETURN. If several calls fail, `error` describes the last. */
  const abut_status saved = STATUS_OF(error, MPI_Comm_get_errhandler, handle, &handler);
  const abut_status replaced =
      saved ? saved : STATUS_OF(error, MPI_Comm_set_errhandler, handle, MPI_ERRORS_RETURN);
  const abut_status duplicated = STATUS_OF(error, MPI_Comm_dup, handle, &copy->handle);
  if (duplicated) copy->handle = MPI_COMM_NULL;
  const abut_status restored =
      replaced ? replaced : STATUS_OF(error, MPI_Comm_set_errhandler, handle, handler);
  const abut_status freed = saved ? saved : STATUS_OF(error, MPI_Errhandler_free, &handler);
  return duplicated ? duplicated : restored ? restored : freed;
}

void abut_mpi_comm_free(communicator *comm) {
  /* A failure here harms no result and leaves no rank waiting, and a destroy call has no status. */
  if (comm->handle != MPI_COMM_NULL) (void)MPI_Comm_free(&comm->handle);
}

void abut_mpi_allreduce_min(const communicator *comm, double *values, int count) {
  OR_ABORT(comm->handle, MPI_Allreduce, MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MIN,
           comm->handle);
}

void abut_mpi_broadcast(const communicator *comm, void *data, int bytes, int root) {
  OR_ABORT(comm->handle, MPI_Bcast, data, bytes, MPI_BYTE, root, comm->handle);
}

void abut_mpi_allgather(const communicator *comm, const void *own, void *all, int bytes) {
  OR_ABORT(comm->handle, MPI_Allgather, own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->handle);
}

void abut_mpi_alltoall(const communicator *comm, const int32_t *sent, int32_t *received) {
  OR_ABORT(comm->handle, MPI_Alltoall, sent, 1, MPI_INT32_T, received, 1, MPI_INT32_T,
           comm->handle);
}

static int message_bytes(int64_t remaining) {
  return remaining < MAX_MESSAGE_BYTES ? (int)remaining : MAX_MESSAGE_BYTES;
}

/* Both ends of a transfer post its n-th message in their n-th round, so no round deadlocks. */
void abut_mpi_transfer(const communicator *comm, const transfer *transfers, int count,
                       MPI_Request *requests) {
  MPI_Comm handle = comm->handle;
  for (int64_t done = 0;; done += MAX_MESSAGE_BYTES) {
    int posted = 0;
    for (const transfer *t = transfers; t < transfers + count; t++) {
      if (t->recv_bytes > done)
        OR_ABORT(handle, MPI_Irecv, (char *)t->recv + done, message_bytes(t->recv_bytes - done),
                 MPI_BYTE, t->rank, TAG, handle, &requests[posted++]);
      if (t->send_bytes > done)
        OR_ABORT(handle, MPI_Isend, (const char *)t->send + done,
                 message_bytes(t->send_bytes - done), MPI_BYTE, t->rank, TAG, handle,
                 &requests[posted++]);
    }
    if (posted == 0) return;
    OR_ABORT(handle, MPI_Waitall, posted, requests, MPI_STATUSES_IGNORE);
  }
}

/* Two ranks that have rows in either direction send a message in both, even an empty one. So a rank
 * that declines need not know the direction. Its byte must fit, so no receive is shorter than that.
 */
static bool is_needed(const transfer *t) { return t->send_bytes || t->recv_bytes; }

static void post_receive(const communicator *comm, const transfer *t, MPI_Request *request) {
  void *to = t->recv_bytes ? t->recv : (void *)&t->spare;
  OR_ABORT(comm->handle, MPI_Irecv, to, t->recv_bytes ? (int)t->recv_bytes : 1, MPI_BYTE, t->rank,
           TAG, comm->handle, request);
}

static void post_send(const communicator *comm, const transfer *t, MPI_Request *request) {
  OR_ABORT(comm->handle, MPI_Isend, t->send, (int)t->send_bytes, MPI_BYTE, t->rank, TAG,
           comm->handle, request);
}

void abut_mpi_post(const communicator *comm, const transfer *transfers, int count,
                   MPI_Request *requests) {
  for (int n = 0; n < count; n++)
    if (is_needed(&transfers[n])) post_receive(comm, &transfers[n], &requests[n]);
  for (int n = 0; n < count; n++)
    if (is_needed(&transfers[n])) post_send(comm, &transfers[n], &requests[count + n]);
}

int abut_mpi_wait(const communicator *comm, const transfer *transfers, int count,
                  MPI_Request *requests) {
  int wrong = -1;
  for (int n = 0; n < count; n++) {
    MPI_Status status;
    int bytes;
    if (!is_needed(&transfers[n])) continue;
    OR_ABORT(comm->handle, MPI_Wait, &requests[n], &status);
    OR_ABORT(comm->handle, MPI_Wait, &requests[count + n], MPI_STATUS_IGNORE);
    OR_ABORT(comm->handle, MPI_Get_count, &status, MPI_BYTE, &bytes);
    if (bytes != transfers[n].recv_bytes) wrong = transfers[n].rank;
  }
  return wrong;
}

void abut_mpi_decline(const communicator *comm, const transfer *transfers, int count,
                      MPI_Request *requests) {
  for (int n = 0; n < count; n++) post_send(comm, &transfers[n], &requests[count + n]);
  for (int n = 0; n < count; n++) {
    post_receive(comm, &transfers[n], requests);
    OR_ABORT(comm->handle, MPI_Wait, requests, MPI_STATUS_IGNORE);
  }
  OR_ABORT(comm->handle, MPI_Waitall, count, requests + count, MPI_STATUSES_IGNORE);
}
