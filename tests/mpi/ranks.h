/* Helpers for the MPI tests. Every rank makes the same scene from the same seed, and keeps the part
 * that it owns. */
#ifndef TESTS_RANKS_H
#define TESTS_RANKS_H

#include "support/fixtures/input.h"
#include "support/harness/check.h"
#include "support/harness/random.h"
#include "support/harness/runner.h"
#include "support/harness/scope.h"
#include "support/oracle/oracle.h"

#include <abut/mpi.h>

extern int rank, ranks;

/* Initialises MPI, and sets `rank` and `ranks`. */
void start_mpi(int *argc, char ***argv);

typedef enum {
  SLABS,
  ROUND_ROBIN,
  PATCHES,
  SLABS_BUT_ONE_EMPTY,
  ALL_ON_ONE,
  DECOMPOSITIONS
} decomposition;

/* Returns each particle's owner. SLABS are equally full, and cut across `axis`. */
int *decompose(const scene *s, decomposition kind, int axis);

/* Returns this rank's particles, with their ids. If `whole_indices` is not null, it receives their
 * indices in `whole`. */
scene *own_part(const scene *whole, const int *owners, int32_t **whole_indices);

/* Creates a domain on the back end under test. The current scope destroys it. */
abut_mpi_domain *new_domain(abut_grid_options options);

abut_mpi_halo halo_of(const abut_mpi_domain *domain);

static inline abut_particles *host_input(const scene *s) {
  return &input_new(s, (input_layout){.where = IN_HOST})->particles;
}

/* Spreads a random scene over the ranks, and checks their pairs together against the oracle. */
void expect_union_of_a_random_scene(double max_count);

/* The test cases follow, grouped by file. */
void union_of_random_scenes(void);
void union_with_an_empty_rank_and_mixed_radii(void);
void union_of_no_particles_by_the_default_reach(void);
void union_of_a_lattice_at_the_cutoff(void);
void union_as_the_ranks_drift_into_each_other(void);
void union_on_a_part_of_the_world(void);

void halo_of_slabs_is_one_reach_thick(void);
void halo_of_round_robin_ownership_is_exact(void);
void long_rows_cross_in_several_messages(void);

void history_follows_contacts_across_ranks(void);
void a_checkpoint_restores_on_any_ranks(void);
void running_out_of_memory_loses_no_history(void);
void a_bad_particle_loses_no_history(void);
void what_cannot_be_tracked_is_refused(void);
void any_sequence_of_calls_keeps_the_history(void);

void an_exchange_shares_and_sums_members(void);
void a_step_between_rebuilds_makes_one_reduction(void);
void a_bad_exchange_leaves_no_rank_waiting(void);

void bad_data_reaches_every_rank(void);
void bad_arguments_reach_every_rank(void);
void ranks_that_differ_are_told(void);
void any_allocation_may_fail(void);

void any_rounding_mode_gives_the_same_halo(void);
void traps_stay_out_of_the_library(void);
void subnormal_numbers_are_not_flushed(void);

void any_mpi_call_may_fail(void);

/* Returns how many of MPI's collective calls this rank has made. */
int collective_calls(void);

/* Makes a send fail on the last rank, which must end the job. */
void fail_a_send(void);

void a_program_for_version_1_0(void);

#endif
