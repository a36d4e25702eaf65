/* The exact halo, for ranks whose particles are intermingled, as with round-robin ownership.
 *
 * Bounding boxes would then make nearly every particle a ghost on every rank. Instead each rank
 * builds a grid of its owned particles, and takes one neighbour rank's candidates at a time as
 * queries. It tells that rank which of them are in reach of an owned particle, and discards them.
 * The candidates pass through the host. */
#ifndef ABUT_MPI_HALO_EXACT_H
#define ABUT_MPI_HALO_EXACT_H

#include "context.h"
#include "exchange.h"
#include "halo_bins.h"
#include "particles.h"

#include <abut/abut.h>

typedef struct exact_halo {
  abut_result *query_result; /* It is created on first use, and holds each query's pair count. */
  buffer candidates, records, host_candidates, host_records, received, needed, kept;
} exact_halo;

/* Collective. Replaces the send list and the counts with exactly the particles that are in reach of
 * a particle of each neighbour rank. It overwrites the grid. */
void abut_mpi_find_exact_halo(context *ctx, abut_call *call, exact_halo *exact, halo_bins *hb,
                              const local_particles *local, exchange *ex);

#endif
