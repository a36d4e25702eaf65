/* abut over MPI: one search of particles that are spread over the ranks of a communicator.
 *
 * Each rank passes the particles that it owns, in any decomposition. A domain adds ghosts, which
 * are copies of the other ranks' particles that may be in reach, and builds a grid of both. Ghosts
 * keep their owners' coordinates, so the ranks' pairs together are exactly those of a single
 * process, shifts included.
 *
 * LOCAL INDICES. Results name the rank's own particles first, in the order given, then its ghosts.
 *
 * COLLECTIVE CALLS must be made by every rank, in the same order. They block. If one fails on any
 * rank it fails on all, with the status, index and message of the lowest failing rank, and the
 * domain stays usable. Only a null domain, or a communicator that cannot be used, is reported to
 * its caller alone. If MPI fails to pass a message, no other rank can be told, so the library
 * prints the cause and calls MPI_Abort, whatever error handler the caller's communicator has.
 *
 * Every call computes in the default floating-point environment, and restores the caller's. */
#ifndef ABUT_MPI_H
#define ABUT_MPI_H

#include <abut/abut.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct abut_mpi_domain abut_mpi_domain;

/* Collective. Duplicates `comm` and creates a grid with `options`, whose host allocator serves the
 * domain too. Ranks may differ in their options, the back end included. With
 * ABUT_GRID_CUDA_AWARE_MPI, ghosts and rows in device memory go to MPI as they are. If MPI cannot
 * duplicate `comm` the status is ABUT_ERROR_UNAVAILABLE: `comm` has MPI_ERRORS_RETURN during that
 * one step, and then its own error handler again. */
ABUT_API abut_status abut_mpi_create(MPI_Comm comm, const abut_grid_options *options,
                                     abut_mpi_domain **domain, abut_error *error);

/* Collective, and before MPI_Finalize. */
ABUT_API void abut_mpi_destroy(abut_mpi_domain *domain);

/* Returns the grid from which to create results, trackers and tickets. The domain owns it. */
ABUT_API abut_grid *abut_mpi_grid(abut_mpi_domain *domain);

/* Collective. Exchanges ghosts and builds the grid. `owned` is read as in abut_build. It has `ids`
 * that no other particle on any rank has, no ghosts and no batch, and any exclusions are by id. All
 * ranks give the same reach, type, dimensions and box, and those that have particles give the same
 * arrays. After a failure the grid may hold only a part of the particles: build again before you
 * search it. */
ABUT_API abut_status abut_mpi_build(abut_mpi_domain *domain, const abut_particles *owned,
                                    const abut_reach *reach, abut_error *error);

enum {
  /* A pair that joins two ranks is listed on both, so that the rows and counts of owned particles
   * are complete. Otherwise it is listed on the one that ABUT_GHOSTS_ONCE picks. */
  ABUT_MPI_BOTH_RANKS = 1
};

typedef struct abut_mpi_search_options {
  int64_t size;
  const abut_reach *reach; /* as in abut_search_options */
  int64_t max_pairs;       /* as in abut_search_options, for each rank */
  uint32_t flags;          /* ABUT_MPI_* */
  int32_t unused;
  const abut_wall_search *walls; /* abut_mpi_update makes this search too */
} abut_mpi_search_options;

/* Collective. Finds this rank's pairs, as abut_search does, and waits for them. */
ABUT_API abut_status abut_mpi_search(abut_mpi_domain *domain,
                                     const abut_mpi_search_options *options, abut_result *result,
                                     abut_error *error);

/* A rank's particles, as they were at the latest build. The domain owns the arrays until its next
 * build or update. */
typedef struct abut_mpi_halo {
  int64_t size;
  int64_t owned_count, ghost_count;
  const abut_particles *particles; /* owned, then ghosts: packed, with ids and roles */
  const int32_t *owners;           /* [ghost_count]: the rank that owns each ghost, on the host */
  double seconds;                  /* what the latest build spent before the grid's own build */
  int64_t builds;                  /* that have succeeded so far, including those of updates */
} abut_mpi_halo;

/* Describes the latest build, with its particles in host memory. Not collective. */
ABUT_API abut_status abut_mpi_get_halo(const abut_mpi_domain *domain, abut_mpi_halo *halo,
                                       abut_error *error);

/* Does the same, but copies nothing: the particles are in the same memory as those of the build. */
ABUT_API abut_status abut_mpi_view_halo(const abut_mpi_domain *domain, abut_mpi_halo *halo,
                                        abut_error *error);

/* ---- Contact events and history ---------------------------------------------------------------
 *
 * Over all ranks together, the events and the history of these calls are those of a single process,
 * whoever owns each particle in each step. A contact that has come from another rank has its sign,
 * but ABUT_NO_SLOT as its previous slot. If a call fails, no rank loses any history.
 *
 * For a checkpoint, each rank saves its own tracker. The contacts may be restored on any ranks,
 * each on one of them. The calls refuse reserved trackers, and a list with ABUT_MPI_BOTH_RANKS. */

/* Collective. Does what abut_track does. */
ABUT_API abut_status abut_mpi_track(abut_mpi_domain *domain, const abut_result *result,
                                    abut_tracker *tracker, abut_error *error);

/* Collective. Does what abut_carry does, for the tracker of the domain's latest abut_mpi_track. */
ABUT_API abut_status abut_mpi_carry(abut_mpi_domain *domain, abut_tracker *tracker,
                                    const abut_history *history, abut_error *error);

/* Collective. Does what abut_search_walls does. It needs no build. */
ABUT_API abut_status abut_mpi_search_walls(abut_mpi_domain *domain, const abut_particles *owned,
                                           const abut_wall_search *search, abut_error *error);

/* Collective. Does what abut_update does, with growing handles. If any rank's list could miss a
 * pair, or any rank has gained, lost or reordered a particle, all rebuild and get new ghosts.
 * Otherwise the ghosts keep their indices, and the call makes one small reduction. It does not send
 * the caller's ghosts their new positions; an exchange does that. */
ABUT_API abut_status abut_mpi_update(abut_mpi_domain *domain, const abut_particles *owned,
                                     const abut_reach *reach,
                                     const abut_mpi_search_options *options, abut_result *result,
                                     abut_tracker *tracker, abut_error *error);

/* ---- The caller's own data ------------------------------------------------------------------- */

/* Collective. `rows` is in host memory, and has a row of `row_bytes` for each owned particle and
 * each ghost. Overwrites each ghost's row with its owner's: forward communication. */
ABUT_API abut_status abut_mpi_share(abut_mpi_domain *domain, void *rows, int64_t row_bytes,
                                    abut_error *error);

/* Collective. Reverse communication, for rows of `width` numbers of `type` (ABUT_FLOAT*), such as
 * forces: adds each ghost's row to its owner's, in an order that is the same on every run. */
ABUT_API abut_status abut_mpi_sum(abut_mpi_domain *domain, void *rows, int32_t type, int32_t width,
                                  abut_error *error);

enum { ABUT_MPI_SHARE = 0, ABUT_MPI_SUM = 1 };

/* This is an array with a row for each owned particle and then for each ghost. */
typedef struct abut_mpi_rows {
  void *data;
  int64_t row_bytes;
  int64_t stride; /* bytes from one row to the next, as for a member of a struct; 0 means packed */
} abut_mpi_rows;

typedef struct abut_mpi_exchange {
  int64_t size;
  const abut_mpi_rows *arrays;
  int32_t count;     /* of the arrays: up to 16 */
  int32_t memory;    /* ABUT_MEMORY_*, of their data; a device's is used in stream order */
  int32_t operation; /* ABUT_MPI_SHARE or ABUT_MPI_SUM, as the functions above */
  int32_t type;      /* ABUT_FLOAT*, of the numbers in a sum */
} abut_mpi_exchange;

/* These two share or sum some arrays in one message for each neighbour rank. The first reads the
 * rows that are sent, and the second writes those that are received. Between them the caller may do
 * its own work, but the domain's other collective calls are refused.
 *
 * Every rank must make both calls, with the same operation and sizes of rows. They make no
 * reduction, unless the rows are the largest since the latest build. So a bad argument may fail
 * only on its own rank, which then skips the second call, and in that call on its neighbours. */
ABUT_API abut_status abut_mpi_begin_exchange(abut_mpi_domain *domain,
                                             const abut_mpi_exchange *wanted, abut_error *error);
ABUT_API abut_status abut_mpi_end_exchange(abut_mpi_domain *domain, abut_error *error);

/* Collective. Makes the outcome of a call that is not collective, such as abut_result_fetch, that
 * of every rank. Pass its status, and the `error` that it was given. */
ABUT_API abut_status abut_mpi_agree(abut_mpi_domain *domain, abut_status status, abut_error *error);

#ifdef __cplusplus
}
#endif

#endif
