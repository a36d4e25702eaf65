/* The interior of a rank is a box that is out of every other rank's reach. Most particles of a
 * compact subdomain lie in it, and need no more thought. */
#ifndef ABUT_MPI_HALO_INTERIOR_H
#define ABUT_MPI_HALO_INTERIOR_H

#include "core/ranks/halo_metric.h"

#include <stdbool.h>
#include <stdint.h>

bool abut_mpi_reaches_any(const abut_halo_metric *metric, const abut_aabb *own,
                          const abut_aabb *others, int32_t count);

/* Returns a large part of `interior` that is out of reach of the others, with some room for them to
 * move. It may be empty. */
abut_aabb abut_mpi_shrink_interior(const abut_halo_metric *metric, abut_aabb interior,
                                   const abut_aabb *others, int32_t count);

#endif
