/* The domain's own communicator, and every MPI call that the library makes on it.
 *
 * A failure to make the communicator is returned. Any later failure of MPI is that of a message for
 * which another rank may be waiting, and that rank cannot be told. MPI could also still write to
 * the buffers of the other pending messages. So such a failure prints its cause and ends the job,
 * and the functions that send messages return no status. */
#ifndef ABUT_MPI_COMMUNICATOR_H
#define ABUT_MPI_COMMUNICATOR_H

#include <abut/abut.h>
#include <mpi.h>
#include <stdint.h>

typedef struct communicator {
  MPI_Comm handle;
  int rank, size;
} communicator;

/* Checks that MPI is running and that `handle` is an intracommunicator, and describes it. */
abut_status abut_mpi_comm_describe(MPI_Comm handle, communicator *comm, abut_error *error);

/* Collective, but the status is this rank's alone. Duplicates `original`, whose error handler is
 * set aside meanwhile. Whatever the status, the caller must pass `copy` to abut_mpi_comm_free. */
abut_status abut_mpi_comm_duplicate(const communicator *original, communicator *copy,
                                    abut_error *error);

/* Collective. */
void abut_mpi_comm_free(communicator *comm);

/* Collective. Replaces each value with its minimum over the ranks. */
void abut_mpi_allreduce_min(const communicator *comm, double *values, int count);

/* Collective. */
void abut_mpi_broadcast(const communicator *comm, void *data, int bytes, int root);

/* Collective. `all` receives `bytes` from each rank, in rank order. */
void abut_mpi_allgather(const communicator *comm, const void *own, void *all, int bytes);

/* Collective. Sends each rank one number, and receives one from each. */
void abut_mpi_alltoall(const communicator *comm, const int32_t *sent, int32_t *received);

/* What this rank sends to one other rank and receives from it. Either size may be 0. */
typedef struct transfer {
  int rank;
  const void *send;
  void *recv;
  int64_t send_bytes, recv_bytes;
  char spare; /* receives the byte of a rank that declines, if no other is expected */
} transfer;

/* Makes all the transfers at once, and waits for them. Each rank that is named must make the
 * matching transfer. `requests` has room for two requests a transfer. */
void abut_mpi_transfer(const communicator *comm, const transfer *transfers, int count,
                       MPI_Request *requests);

/* These two make the same transfers in one message each, of at most INT_MAX bytes, with other work
 * between them. The second returns a rank that has sent the wrong number of bytes, or else -1. */
void abut_mpi_post(const communicator *comm, const transfer *transfers, int count,
                   MPI_Request *requests);
int abut_mpi_wait(const communicator *comm, const transfer *transfers, int count,
                  MPI_Request *requests);

/* This stands in for both. It receives one message at a time, so they may share a buffer. */
void abut_mpi_decline(const communicator *comm, const transfer *transfers, int count,
                      MPI_Request *requests);

#endif
