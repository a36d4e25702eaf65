/* This program runs the MPI test cases on all its ranks. */
#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const test_case cases[] = {SEEDED(union_of_random_scenes, 120),
                                  CASE(union_with_an_empty_rank_and_mixed_radii),
                                  CASE(union_of_no_particles_by_the_default_reach),
                                  CASE(union_of_a_lattice_at_the_cutoff),
                                  SEEDED(union_as_the_ranks_drift_into_each_other, 4),
                                  CASE(union_on_a_part_of_the_world),
                                  CASE(halo_of_slabs_is_one_reach_thick),
                                  CASE(halo_of_round_robin_ownership_is_exact),
                                  CPU_CASE(long_rows_cross_in_several_messages),
                                  SEEDED(history_follows_contacts_across_ranks, 24),
                                  SEEDED(a_checkpoint_restores_on_any_ranks, 16),
                                  SEEDED(running_out_of_memory_loses_no_history, 120),
                                  SEEDED(a_bad_particle_loses_no_history, 12),
                                  CASE(what_cannot_be_tracked_is_refused),
                                  SEEDED(any_sequence_of_calls_keeps_the_history, 40),
                                  SEEDED(an_exchange_shares_and_sums_members, 12),
                                  CASE(a_step_between_rebuilds_makes_one_reduction),
                                  CASE(a_bad_exchange_leaves_no_rank_waiting),
                                  CASE(bad_data_reaches_every_rank),
                                  CASE(bad_arguments_reach_every_rank),
                                  CASE(ranks_that_differ_are_told),
                                  CPU_CASE(any_allocation_may_fail),
                                  CASE(any_rounding_mode_gives_the_same_halo),
                                  CASE(traps_stay_out_of_the_library),
                                  CASE(subnormal_numbers_are_not_flushed),
                                  CPU_CASE(any_mpi_call_may_fail),
                                  CASE(a_program_for_version_1_0)};

/* Runs each case by name, since the runner would otherwise start a child process for them. */
static int run_each(char *program, char *backend) {
  bool cuda = strcmp(backend, "cuda") == 0;
  if (cuda && why_no_device()) {
    printf("skipped: %s\n", why_no_device());
    return 77;
  }
  /* Processes that share a GPU take turns at it, which is slow. */
  const int cuda_seeds = quick_is_requested() ? 1 : 12;
  char last_seed[16];
  snprintf(last_seed, sizeof last_seed, "%d", cuda_seeds);
  int status = EXIT_SUCCESS;
  for (int k = 0; k < LENGTH(cases) && !status; k++) {
    if (cuda && cases[k].only) continue;
    char *named[] = {program, backend, (char *)cases[k].name, "1", last_seed};
    status = run_cases(cuda && cases[k].seeds > cuda_seeds ? 5 : 3, named, cases, LENGTH(cases));
  }
  return status;
}

int main(int argc, char **argv) {
  abut_mpi_domain *domain;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_create, MPI_COMM_WORLD, NULL, &domain);
  ERROR_NAMES(-1, "MPI_Init");
  start_mpi(&argc, &argv);
  if (argc == 2 && strcmp(argv[1], "abort") == 0) fail_a_send();
  int status = argc == 2 ? run_each(argv[0], argv[1]) : run_cases(argc, argv, cases, LENGTH(cases));
  MPI_Finalize();
  return status;
}
