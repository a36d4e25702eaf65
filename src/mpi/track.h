/* The parts of a collective step of a tracker that an update shares. */
#ifndef ABUT_MPI_TRACK_H
#define ABUT_MPI_TRACK_H

#include "consensus.h"
#include "domain.h"

#include "core/walls/wall_search.h"

#include <abut/abut.h>
#include <stdbool.h>

/* Fails the call unless a tracker, which may be null, can take collective steps. */
void abut_mpi_check_tracker(const abut_mpi_domain *d, abut_call *call, const abut_tracker *tracker);

/* Returns a number that differs between trackers whose contacts cannot pass from one to another. */
shared_value abut_mpi_kind_of_tracker(const abut_tracker *tracker);

/* Checks a search of walls, and makes it without its tracker. The request must have its particles.
 */
void abut_mpi_find_wall_contacts(abut_mpi_domain *d, abut_call *call, const abut_wall_search *given,
                                 abut_wall_request *request);

/* Tracks what that has found, if no rank has failed. If it `migrates` it is collective. */
void abut_mpi_track_walls(abut_mpi_domain *d, abut_call *call, const abut_wall_search *search,
                          bool migrates);

#endif
