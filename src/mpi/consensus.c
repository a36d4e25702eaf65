#include "consensus.h"

#include "common/error_format.h"

#include <assert.h>
#include <math.h>
#include <stddef.h>

static void broadcast_error(const communicator *comm, abut_call *call, int failing_rank) {
  abut_error shared = {0};
  if (failing_rank == comm->rank) {
    const abut_error *own = call->error;
    abut_describe(&shared, own->status, "rank %d: %s", failing_rank, own->message);
    shared.index = own->index;
    shared.needed = own->needed;
    shared.needed_particles = own->needed_particles;
  }
  abut_mpi_broadcast(comm, &shared, sizeof shared, failing_rank);
  assert(shared.status != ABUT_OK);
  *call->error = shared;
  call->status = shared.status;
}

static bool agree(const communicator *comm, abut_call *call, bool yields, shared_value *values,
                  int count) {
  assert(count <= MAX_SHARED_VALUES);
  /* One reduction finds the lowest failing rank, and each value's minimum and negated maximum. */
  double minima[1 + 2 * MAX_SHARED_VALUES];
  minima[0] = abut_ok(call) ? INFINITY : comm->rank + (double)comm->size * yields;
  for (int v = 0; v < count; v++) {
    const bool ignored = values[v].ignored || !abut_ok(call);
    minima[1 + 2 * v] = ignored ? INFINITY : values[v].value;
    minima[2 + 2 * v] = ignored ? INFINITY : -values[v].value;
  }
  abut_mpi_allreduce_min(comm, minima, 1 + 2 * count);
  if (minima[0] < INFINITY) broadcast_error(comm, call, (int)((int64_t)minima[0] % comm->size));

  for (int v = 0; v < count && abut_ok(call); v++) {
    const double min = minima[1 + 2 * v], max = -minima[2 + 2 * v];
    if (min < max && values[v].is_digest)
      ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the ranks differ in %s", values[v].name);
    else if (min < max && values[v].name)
      ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                     "the ranks differ in %s: one has %.17g, another %.17g", values[v].name, min,
                     max);
    values[v].value = min <= max ? max : 0;
  }
  return abut_ok(call);
}

bool abut_mpi_all_succeed(const communicator *comm, abut_call *call) {
  return agree(comm, call, false, NULL, 0);
}

bool abut_mpi_all_succeed_with_ghosts(const communicator *comm, abut_call *call,
                                      int64_t first_ghost) {
  return agree(comm, call, !abut_ok(call) && call->error->index >= first_ghost, NULL, 0);
}

bool abut_mpi_all_agree(const communicator *comm, abut_call *call, shared_value *values,
                        int count) {
  return agree(comm, call, false, values, count);
}

bool abut_mpi_on_any_rank(const communicator *comm, abut_call *call, bool condition) {
  shared_value vote = {.value = condition};
  return agree(comm, call, false, &vote, 1) && vote.value != 0;
}
