/* Moves contacts to the ranks that now list them, so that the ranks' trackers together act as one.
 *
 * Each tracker first does what it can alone. A remembered contact that it cannot place is lost, and
 * a current one that it cannot account for is found. A rendezvous matches those. A contact that it
 * matches has neither ended nor begun, and its history row goes straight to its new rank. All of
 * that happens before any tracker commits its step, so a failure on one rank loses nothing. */
#ifndef ABUT_MPI_MIGRATION_H
#define ABUT_MPI_MIGRATION_H

#include "context.h"
#include "exchange.h"
#include "rendezvous.h"
#include "selection.h"

#include "core/ranks/migration_kernels.h"

#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct migration {
  /* These members describe the step under way. The caller sets the first three. */
  int64_t first_ghost;   /* as in abut_mpi_all_succeed_with_ghosts */
  bool has_restored;     /* Some rank's Verlet tracker may remember contacts of other ranks. */
  double merging_cosine; /* of walls */
  context *ctx;
  abut_call *call;
  abut_tracker *tracker;
  bool has_run;

  bool has_moves; /* Some rank has contacts that leave it. */
  exchange moves; /* Its send list holds the previous slots of those that leave this one. */
  abut_migration_args arrivals;

  rendezvous meeting;
  selection selected;
  buffer flags, has_stayed, slots, records, host_records, destinations, sorted_arrivals;
  buffer host_slots, host_signs, arrived_slots, signs, arrived_rows, arrived_flags;
} migration;

/* These two go before and after a step of a tracker, which may be null. Together they are
 * collective, however far the step gets. The second returns false if a rank has failed. */
void abut_mpi_begin_migration(context *ctx, abut_call *call, migration *m, abut_tracker *tracker);
bool abut_mpi_end_migration(migration *m);

/* Collective. Brings in the rows of the latest migration, for a tracker whose rows the caller
 * holds.
 */
void abut_mpi_carry_arrivals(context *ctx, abut_call *call, migration *m,
                             const abut_history *history);

#endif
