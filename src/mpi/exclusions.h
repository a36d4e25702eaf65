/* The exclusions of the local particles. A bond may be listed at either end, so each ghost needs
 * its owner's list. The lengths of the lists travel as a column, and their entries in a second
 * message.
 */
#ifndef ABUT_MPI_EXCLUSIONS_H
#define ABUT_MPI_EXCLUSIONS_H

#include "context.h"
#include "exchange.h"
#include "particles.h"
#include "selection.h"

#include <abut/abut.h>

/* This is working memory. */
typedef struct exclusion_exchange {
  exchange entries;
  selection scan;
  buffer sent_counts, firsts;
} exclusion_exchange;

/* Both functions do nothing if the particles have no exclusions. */
void abut_mpi_copy_exclusions(context *ctx, abut_call *call, local_particles *local,
                              const abut_particles *owned);

/* Collective. Appends the ghosts' exclusions, once `ghosts` has brought their columns. Returns
 * false if a rank has failed. */
bool abut_mpi_exchange_exclusions(context *ctx, abut_call *call, exclusion_exchange *work,
                                  local_particles *local, const exchange *ghosts);

#endif
