/* Exchanges of the caller's rows, and what a step between rebuilds sends. */
#include "ranks.h"

#include "support/fixtures/handles.h"

#include <stddef.h>
#include <string.h>

typedef struct {
  int64_t id;
  uint8_t marks[3];
  float load[2];
} record;

static const abut_reach reach = {.size = sizeof reach, .cutoff = 1, .margin = 0.3};

static scene *own_slab(void) {
  scene *whole = in_cube(scene_gas(2000, 12), 12);
  return own_part(whole, decompose(whole, SLABS, 0), NULL);
}

static void exchange(abut_mpi_domain *domain, abut_mpi_exchange wanted) {
  wanted.size = sizeof wanted;
  OK(abut_mpi_begin_exchange, domain, &wanted);
  OK(abut_mpi_end_exchange, domain);
}

/* MPI can read pinned memory, so a device allocator that gives it stands in for CUDA-aware MPI. */
static void *allocate_pinned(void *user, int64_t bytes) {
  return (void)user, memory_allocate(IN_PINNED, bytes);
}

static void release_pinned(void *user, void *pointer, int64_t bytes) {
  (void)user, (void)bytes;
  memory_free(IN_PINNED, pointer);
}

static abut_mpi_domain *any_domain(void) {
  static const abut_allocator pinned = {sizeof pinned, allocate_pinned, release_pinned, NULL, 0, 0};
  const abut_grid_options aware = {.flags = ABUT_GRID_CUDA_AWARE_MPI, .device_allocator = &pinned};
  return new_domain(one_in(2) ? aware : (abut_grid_options){0});
}

/* Each ghost returns a load of 1, so an owner learns how many ranks have it. */
void an_exchange_shares_and_sums_members(void) {
  abut_mpi_domain *domain = any_domain();
  const memory_space where = one_in(2) ? IN_HOST : IN_DEVICE;
  const input_layout layout = {.where = one_in(2) ? IN_HOST : IN_DEVICE};
  OK(abut_mpi_build, domain, &input_new(own_slab(), layout)->particles, &reach);
  const abut_mpi_halo halo = halo_of(domain);
  const int64_t count = halo.particles->count, bytes = count * (int64_t)sizeof(record);
  record *records = NEW(record, count), *placed = memory_new(where, bytes);
  int32_t *copies = NEW(int32_t, 2000);
  for (int64_t i = 0; i < count; i++) {
    const int64_t id = halo.particles->ids[i];
    copies[id] = i >= halo.owned_count;
    records[i] = copies[id] ? (record){-1, {0}, {1, 2}} : (record){id, {1, (uint8_t)id, 3}, {0, 0}};
  }
  MPI_Allreduce(MPI_IN_PLACE, copies, 2000, MPI_INT32_T, MPI_SUM, MPI_COMM_WORLD);
  memory_copy(placed, records, bytes);
  const abut_mpi_rows shared[] = {{(char *)placed + offsetof(record, marks), 3, sizeof(record)},
                                  {placed, sizeof(int64_t), sizeof(record)}};
  const abut_mpi_rows summed = {(char *)placed + offsetof(record, load), 8, sizeof(record)};
  exchange(domain, (abut_mpi_exchange){.arrays = shared, .count = 2, .memory = memory_kind(where)});
  exchange(domain, (abut_mpi_exchange){.arrays = &summed,
                                       .count = 1,
                                       .memory = memory_kind(where),
                                       .operation = ABUT_MPI_SUM,
                                       .type = ABUT_FLOAT32});
  memory_copy(records, placed, bytes);
  for (int64_t i = 0; i < count; i++) {
    const int64_t id = halo.particles->ids[i];
    CHECK(records[i].id == id && !memcmp(records[i].marks, (uint8_t[]){1, (uint8_t)id, 3}, 3));
    EQUAL((int64_t)records[i].load[1], i < halo.owned_count ? 2 * copies[id] : 2);
  }
}

void a_step_between_rebuilds_makes_one_reduction(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  abut_result *list = new_result(abut_mpi_grid(domain), (outputs){0});
  abut_tracker *tracker = new_tracker(abut_mpi_grid(domain), ABUT_TRACK_UPDATES);
  scene *own = own_slab();
  const abut_mpi_rows rows = {NEW(double, 2000), sizeof(double), 0};
  for (int step = 0; step < 5; step++) {
    const int before = collective_calls();
    own->x[0][1] += rank ? 0 : 0.045;
    OK(abut_mpi_update, domain, plain_input(own), &reach, NULL, list, tracker);
    exchange(domain, (abut_mpi_exchange){.arrays = &rows, .count = 1});
    exchange(domain, (abut_mpi_exchange){.arrays = &rows, .count = 1, .operation = ABUT_MPI_SUM});
    EQUAL(halo_of(domain).builds, 1 + step / 4);
    if (step % 4) EQUAL(collective_calls() - before, 1);
  }
}

void a_bad_exchange_leaves_no_rank_waiting(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  const bool is_last = rank == ranks - 1;
  abut_mpi_rows rows = {is_last ? NULL : NEW(double, 2000), sizeof(double), 0};
  abut_mpi_exchange wanted = {.size = sizeof wanted, .arrays = &rows, .count = 1};
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_begin_exchange, domain, &wanted);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_end_exchange, domain);
  const abut_particles *owned = host_input(own_slab());
  OK(abut_mpi_build, domain, owned, &reach);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_begin_exchange, domain, &wanted);
  ERROR_NAMES(-1, "null");

  rows.data = NEW(double, 2000);
  OK(abut_mpi_begin_exchange, domain, &wanted);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_build, domain, owned, &reach);
  ERROR_NAMES(-1, "under way");
  OK(abut_mpi_end_exchange, domain);

  wanted.operation = is_last ? 7 : ABUT_MPI_SUM;
  RETURNS(is_last ? ABUT_ERROR_ARGUMENT : ABUT_OK, abut_mpi_begin_exchange, domain, &wanted);
  const bool is_neighbour = rank == 0 || rank == ranks - 2;
  if (!is_last)
    RETURNS(is_neighbour ? ABUT_ERROR_ARGUMENT : ABUT_OK, abut_mpi_end_exchange, domain);
  wanted.operation = ABUT_MPI_SHARE;
  exchange(domain, wanted);
}
