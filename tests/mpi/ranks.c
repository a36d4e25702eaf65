#include "ranks.h"

#include <stdlib.h>
#include <string.h>

int rank, ranks;

void start_mpi(int *argc, char ***argv) {
  int provided;
  MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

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
