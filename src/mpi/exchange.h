/* Messages between a rank and all of its neighbour ranks. A row is one element of an array. A send
 * list names the rows that go to each neighbour, and those that arrive lie side by side. Forward
 * communication copies listed rows to received ones, as from owners to ghosts, and reverse
 * communication brings them back.
 *
 * The functions that communicate do so even if the call has failed, since their buffers are sized
 * beforehand. */
#ifndef ABUT_MPI_EXCHANGE_H
#define ABUT_MPI_EXCHANGE_H

#include "communicator.h"
#include "context.h"

#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

/* The relation between neighbour ranks is symmetric. */
typedef struct neighbour_rank {
  int rank;
  int32_t send_count, recv_count; /* in forward communication */
} neighbour_rank;

enum { OUTGOING, INCOMING };

typedef struct exchange {
  int32_t neighbour_count;
  neighbour_rank *neighbours;
  int64_t send_count, recv_count; /* over all the neighbours */
  /* The send list is made in one ABUT_MEMORY_*, and copied to the other on demand. */
  buffer send_lists[2];
  int32_t list_memory;
  bool is_list_copied;
  buffer staged[2], on_device[2]; /* the OUTGOING and INCOMING messages */
  buffer neighbour_memory, transfers, requests, counts;
} exchange;

/* Empties the neighbours and the send list, and makes room for every rank to be a neighbour. */
void abut_mpi_reset_exchange(context *ctx, abut_call *call, exchange *ex, int32_t list_memory);

/* Collective. Sends each neighbour its `send_count`, and sets the other counts. */
void abut_mpi_exchange_counts(const context *ctx, exchange *ex);

/* Collective. Makes an exchange that sends row k to `destinations[k]`, unless that is negative. The
 * rows for one rank keep their order. Returns false if a rank has failed. */
bool abut_mpi_route_rows(context *ctx, abut_call *call, exchange *ex, const int32_t *destinations,
                         int64_t count);

/* Collective. Sends and receives the neighbours' rows, which are packed in their order. */
void abut_mpi_exchange_packed(const context *ctx, exchange *ex, const void *send, void *recv,
                              int64_t row_bytes);

typedef struct row_array {
  void *listed, *received;
  int64_t bytes, stride;
} row_array;

static inline row_array abut_mpi_packed_rows(const void *listed, void *received, int64_t bytes) {
  return (row_array){(void *)listed, received, bytes, bytes};
}

typedef enum { FORWARD, REVERSE, REVERSE_SUM } direction;

enum { MAX_ROW_ARRAYS = 16 };

/* The arrays of a set travel in one message. */
typedef struct row_set {
  row_array arrays[MAX_ROW_ARRAYS];
  int32_t count;
  int32_t memory; /* ABUT_MEMORY_* */
  direction way;
  int32_t type; /* ABUT_FLOAT*, for a sum */
} row_set;

/* Returns the bytes that a set takes in a message, for each row. */
int64_t abut_mpi_row_bytes(const row_set *rows);

/* Makes room for messages with so many bytes a row, in any memory and either way. */
void abut_mpi_prepare_rows(context *ctx, abut_call *call, exchange *ex, int64_t row_bytes);

/* These are the steps before and after the messages of a set. The first returns their transfers. */
transfer *abut_mpi_pack_rows(const context *ctx, abut_call *call, exchange *ex,
                             const row_set *rows);
void abut_mpi_unpack_rows(const context *ctx, abut_call *call, exchange *ex, const row_set *rows);

/* Collective. Takes all three steps. A sum is made in the order of the send list. */
void abut_mpi_exchange_rows(const context *ctx, abut_call *call, exchange *ex, const row_set *rows);

#endif
