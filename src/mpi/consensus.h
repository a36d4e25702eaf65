/* Makes errors and arguments the same on all ranks. Each function here is collective, and takes one
 * allreduce, plus one broadcast if a rank has failed. Each returns true if no rank has. Otherwise
 * it gives every rank's call the status and the error of the lowest that has. */
#ifndef ABUT_MPI_CONSENSUS_H
#define ABUT_MPI_CONSENSUS_H

#include "communicator.h"

#include "core/runtime/call.h"

#include <stdbool.h>
#include <stdint.h>

bool abut_mpi_all_succeed(const communicator *comm, abut_call *call);

/* A rank whose error blames an index from `first_ghost` on yields to one whose error does not. The
 * ghost's owner finds the same error, at an index that means more to the caller. */
bool abut_mpi_all_succeed_with_ghosts(const communicator *comm, abut_call *call,
                                      int64_t first_ghost);

/* A value with a name must be the same on all ranks, except on those where it is ignored. Of one
 * with no name, each rank learns the largest. */
typedef struct shared_value {
  const char *name; /* It completes the message "the ranks differ in ...". */
  double value;
  bool ignored;
  bool is_digest; /* The value means nothing to the caller, so no message shows it. */
} shared_value;

enum { MAX_SHARED_VALUES = 32 };

/* This also fails if the ranks differ in a value. On success each is replaced with the largest, or
 * with 0 if every rank ignores it. */
bool abut_mpi_all_agree(const communicator *comm, abut_call *call, shared_value *values, int count);

/* This also returns false unless `condition` holds on some rank. */
bool abut_mpi_on_any_rank(const communicator *comm, abut_call *call, bool condition);

#endif
