#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Cuts the scene into `parts` equally full slabs, and returns the slab of each particle. */
static int *slabs(const scene *s, int axis, int parts) {
  double *sorted = NEW(double, s->count);
  for (int64_t i = 0; i < s->count; i++) sorted[i] = s->x[i][axis];
  qsort(sorted, (size_t)s->count, sizeof *sorted, compare_doubles);
  int *slab = NEW(int, s->count);
  for (int64_t i = 0; i < s->count; i++)
    for (int cut = 1; cut < parts; cut++)
      slab[i] += s->x[i][axis] >= sorted[s->count * cut / parts];
  return slab;
}

int *decompose(const scene *s, decomposition kind, int axis) {
  bool one_empty = kind == SLABS_BUT_ONE_EMPTY && ranks > 1;
  int *owners = slabs(s, axis, kind == PATCHES ? 5 : ranks - one_empty);
  const int *across = slabs(s, (axis + 1) % s->dimensions, 3);
  int chosen = (int)below(ranks);
  for (int64_t i = 0; i < s->count; i++) {
    if (kind == ROUND_ROBIN) owners[i] = (int)(i % ranks);
    if (kind == PATCHES) owners[i] = (owners[i] + 2 * across[i]) % ranks;
    if (kind == ALL_ON_ONE) owners[i] = chosen;
    if (one_empty) owners[i] += owners[i] >= chosen;
  }
  return owners;
}

static void *gather_rows(const void *all, size_t bytes, const int32_t *whole_indices,
                         int64_t count) {
  if (!all) return NULL;
  char *part = scoped_array(count, bytes);
  for (int64_t n = 0; n < count; n++)
    memcpy(part + n * bytes, (const char *)all + whole_indices[n] * bytes, bytes);
  return part;
}

static void gather_exclusions(const scene *whole, const int32_t *whole_indices, scene *part) {
  const int64_t *offsets = whole->exclusion_offsets;
  int64_t count = 0;
  part->exclusion_offsets = NEW(int64_t, part->count + 1);
  part->excluded_ids = NEW(int64_t, offsets[whole->count]);
  if (whole->exclusion_tags) part->exclusion_tags = NEW(uint8_t, offsets[whole->count]);
  for (int64_t n = 0; n < part->count; part->exclusion_offsets[++n] = count)
    for (int64_t e = offsets[whole_indices[n]]; e < offsets[whole_indices[n] + 1]; e++, count++) {
      part->excluded_ids[count] = whole->excluded_ids[e];
      if (whole->exclusion_tags) part->exclusion_tags[count] = whole->exclusion_tags[e];
    }
}

scene *own_part(const scene *whole, const int *owners, int32_t **whole_indices) {
  scene *part = NEW(scene, 1);
  *part = *whole;
  part->count = 0;
  int32_t *own = NEW(int32_t, whole->count);
  part->ids = NEW(int64_t, whole->count);
  for (int32_t i = 0; i < whole->count; i++) {
    if (owners[i] != rank) continue;
    part->ids[part->count] = id_of(whole, i, 0);
    own[part->count++] = i;
  }
#define GATHER(member)                                                                             \
  part->member = gather_rows(whole->member, sizeof *whole->member, own, part->count)
  GATHER(x), GATHER(radii), GATHER(roles), GATHER(categories), GATHER(masks), GATHER(bodies);
  GATHER(types);
  if (whole->exclusion_offsets) gather_exclusions(whole, own, part);
  if (whole_indices) *whole_indices = own;
  return part;
}

static void destroy_domain(void *domain) { abut_mpi_destroy(domain); }

abut_mpi_domain *new_domain(abut_grid_options options) {
  options.size = sizeof options;
  options.backend = test_backend;
  options.threads = 1;
  options.stream = test_stream();
  abut_mpi_domain *domain;
  OK(abut_mpi_create, MPI_COMM_WORLD, &options, &domain);
  return defer(destroy_domain, domain);
}

abut_mpi_halo halo_of(const abut_mpi_domain *domain) {
  abut_mpi_halo halo = {.size = sizeof halo};
  OK(abut_mpi_get_halo, domain, &halo);
  return halo;
}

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
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc == 2 && strcmp(argv[1], "abort") == 0) fail_a_send();
  int status = argc == 2 ? run_each(argv[0], argv[1]) : run_cases(argc, argv, cases, LENGTH(cases));
  MPI_Finalize();
  return status;
}
