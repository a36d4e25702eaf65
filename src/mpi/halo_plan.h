/* Finds a rank's neighbour ranks, and which particles each of them needs as ghosts. Every rank
 * learns one bounding box of every other. Only ranks whose bounding boxes are in reach go on to
 * compare their bins. */
#ifndef ABUT_MPI_HALO_PLAN_H
#define ABUT_MPI_HALO_PLAN_H

#include "context.h"
#include "exchange.h"
#include "halo_bins.h"
#include "halo_exact.h"
#include "particles.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct halo_plan {
  double largest_radius; /* on any rank, or 0 if there is only one */
  /* The next build first assumes that its neighbour ranks have these same bounding boxes. */
  buffer neighbour_bounds;
  int32_t neighbour_count;

  /* The rest is working memory. */
  halo_bins binned;
  exact_halo exact;
  buffer summaries; /* rank_summary, by rank */
  buffer sent_bins, received_bins, group_bounds, remote, first_regions, regions;
} halo_plan;

/* Collective. Sets the neighbours, the counts and the send list of `ex`. Returns false if a rank
 * has failed. */
bool abut_mpi_plan_halo(context *ctx, abut_call *call, halo_plan *plan,
                        const local_particles *local, exchange *ex);

#endif
