/* The domain handle, and what its public functions share. A build takes these steps:
 *
 *   1. Check the caller's particles, and copy them.                  input.c, particles.c
 *   2. Sort those near other ranks into bins.                        halo_interior.c, halo_bins.c
 *   3. Find the neighbour ranks, and the send list for each.         halo_plan.c, halo_exact.c
 *   4. Send the ghosts, and build the grid of the local particles.   exchange.c, exclusions.c
 *
 * The public functions are in domain.c, rows.c, track.c and update.c. */
#ifndef ABUT_MPI_DOMAIN_H
#define ABUT_MPI_DOMAIN_H

#include "context.h"
#include "exchange.h"
#include "exclusions.h"
#include "halo_plan.h"
#include "input.h"
#include "migration.h"
#include "particles.h"

#include <abut/mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* If a rank passes these same arguments to its next update, its list may still hold. */
typedef struct update_arguments {
  input_form form;
  int64_t count, max_pairs;
  const abut_result *result;
  const abut_tracker *tracker;
  int32_t memory;
  uint32_t flags;
  bool has_live_count;
} update_arguments;

struct abut_mpi_domain {
  context ctx;
  abut_buffer self;
  halo_plan plan;
  exclusion_exchange exclusions;
  int64_t builds;

  /* These members describe the latest build, and are valid only if it succeeded. */
  bool is_built;
  local_particles local;
  exchange ghosts;
  buffer ghost_owners; /* int32_t: the rank that owns each ghost */
  double halo_seconds;
  bool is_updated; /* It was made by an update with these arguments, and none has failed since. */
  update_arguments updated;
  int64_t agreed_row_bytes; /* All the ranks have room for the caller's rows up to this size. */

  bool is_exchanging; /* These rows are under way. */
  row_set pending;

  /* One migration serves the trackers that hold their rows, and the other abut_mpi_carry. */
  migration held, carried;
  uint64_t steps, carried_step, built_step; /* values for a tracker's `collective_step` */
};

/* This is the state of one public call. It has an error of its own, since ranks share their errors
 * even where a caller passes none. */
typedef struct public_call {
  abut_call call;
  abut_error error;
} public_call;

/* The first fails the call while an exchange is under way. */
abut_call *abut_mpi_begin_call(abut_mpi_domain *d, public_call *c);
abut_status abut_mpi_end_call(abut_mpi_domain *d, public_call *c, abut_error *error);

abut_status abut_mpi_refuse_null_domain(abut_error *error);
void abut_mpi_require_build(const abut_mpi_domain *d, abut_call *call);

abut_mpi_search_options abut_mpi_read_options(abut_call *call,
                                              const abut_mpi_search_options *given);

/* Returns the options of this rank's own search. */
abut_search_options abut_mpi_local_options(const abut_mpi_search_options *options);

/* Collective. Takes all the steps of a build but the grid's own. Returns false if a rank has
 * failed, though the last steps may still fail on one rank alone. */
bool abut_mpi_gather_ghosts(abut_mpi_domain *d, abut_call *call, const input *in);

/* Returns the first index that names a ghost in an error. */
static inline int64_t abut_mpi_first_ghost(const abut_mpi_domain *d) {
  return d->local.owned_count + d->ctx.host.base;
}

#endif
