/* This program times a whole DEM step with history over MPI, beside the plain library.
 *
 *     mpiexec -n 16 mpi_dem [-n GRAINS] [-l LEGS] [-t THREADS]
 *
 * Each rank owns a cube of the `bed` scene, in cell order. The grains go to and fro as in
 * ../verlet/run.h, so the list is rebuilt every 20 steps. A time is the median over the legs of
 * that motion, of the slowest rank's mean step.
 *
 * `Alone` is the fastest plain way on each rank's own grains, on all ranks at once: reserved
 * handles, and on CUDA one graph. Its legs alternate with those over MPI. */
#include "../../examples/backend/backend.h"
#include "loops.h"

#include <abut/mpi.h>
#include <inttypes.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { STEPS_IN_SKIN = 20, STEPS_IN_LEG = 2 * STEPS_IN_SKIN, MAX_LEGS = 100, ARRAYS = 5 };

static const abut_reach reach = {.size = sizeof reach, .margin = 0.15};

typedef struct settings {
  int32_t edge; /* A cube has this many lattice sites along each side, and fills half of them. */
  int32_t legs, threads;
  int rank, ranks;
} settings;

typedef struct bed {
  verlet_data data;
  abut_particles owned;
  int64_t capacity, room;
  abut_mpi_domain *domain; /* This is null in a bed that runs alone. */
  abut_grid *grid;
  abut_result *list;
  abut_tracker *tracker;
  recorded_step *step;
  abut_mpi_halo halo;
  double rebuild_seconds, halo_seconds; /* These are sums over the rebuilds of a leg. */
} bed;

static float_quad any_velocity(uint64_t *seed) {
  const double z = 2 * uniform(seed) - 1, across = sqrt(1 - z * z), angle = 2 * PI * uniform(seed);
  const triple direction = {(float)(across * cos(angle)), (float)(across * sin(angle)), (float)z};
  return quad_of((float)(reach.margin / 2 / (STEPS_IN_SKIN - 0.5)), direction, 0);
}

static void place_grains(bed *b, const settings *s) {
  const int32_t edge = s->edge, count = edge * edge * (edge / 2);
  b->room = 2 * (int64_t)count + 10000;
  float_quad *spheres = zeros((size_t)b->room, sizeof *spheres),
             *velocities = zeros((size_t)b->room, sizeof *velocities);
  int64_t *ids = zeros((size_t)count, sizeof *ids);
  int cubes[3] = {0};
  MPI_Dims_create(s->ranks, 3, cubes);
  uint64_t seed = (uint64_t)s->rank + 1;
  for (int32_t site = 0, i = 0; i < count; site++) {
    const int32_t at[3] = {site % edge, site / edge % edge, site / edge / edge};
    float x[3];
    if ((at[0] + at[1] + at[2]) % 2) continue;
    for (int k = 0, cube = s->rank; k < 3; cube /= cubes[k++])
      x[k] = (float)((cube % cubes[k] * edge + at[k]) * sqrt(0.5) + 0.1 * (uniform(&seed) - 0.5));
    spheres[i] = (float_quad){x[0], x[1], x[2], (float)(0.48 + 0.04 * uniform(&seed))};
    velocities[i] = any_velocity(&seed);
    ids[i] = (int64_t)s->rank * count + i;
    i++;
  }
  b->data =
      (verlet_data){.count = count,
                    .is_dem = true,
                    .shares_forces = s->threads > 1,
                    .response = 1e-12F,
                    .spheres = backend_upload(spheres, (size_t)b->room, sizeof *spheres),
                    .velocities = backend_upload(velocities, (size_t)b->room, sizeof *spheres),
                    .spins = backend_zeros((size_t)b->room, sizeof *spheres),
                    .forces = backend_zeros((size_t)b->room, sizeof *spheres),
                    .torques = backend_zeros((size_t)b->room, sizeof *spheres),
                    .list = {.size = sizeof(abut_pairs)}};
  b->owned = (abut_particles){.size = sizeof b->owned,
                              .count = count,
                              .type = ABUT_FLOAT32,
                              .memory = backend().memory,
                              .x = b->data.spheres,
                              .stride = sizeof(float_quad),
                              .radii = &b->data.spheres->w,
                              .radius_stride = sizeof(float_quad),
                              .ids = backend_upload(ids, (size_t)count, sizeof *ids)};
  free(ids);
  free(velocities);
  free(spheres);
}

static void view_handles(bed *b) {
  abut_events events = {.size = sizeof events};
  CHECK(abut_result_view(b->list, &b->data.list, &error));
  CHECK(abut_result_geometry(b->list, &b->data.geometry, &error));
  CHECK(abut_tracker_view(b->tracker, &events, &error));
  b->data.springs = events.history;
}

static int64_t count_entries(const bed *b) {
  abut_pairs pairs = {.size = sizeof pairs};
  CHECK(abut_result_wait(b->list, &pairs, &error));
  return pairs.count;
}

static void step_alone(void *state) {
  bed *b = state;
  CHECK(abut_update(b->grid, &b->owned, &reach, NULL, b->list, b->tracker, &error));
  run_contacts(&b->data, b->capacity);
  run_integrate(&b->data);
}

static void exchange(const bed *b, int32_t operation, const abut_mpi_rows *arrays, int32_t count) {
  const abut_mpi_exchange wanted = {sizeof wanted,    arrays,    count,
                                    backend().memory, operation, ABUT_FLOAT32};
  CHECK(abut_mpi_begin_exchange(b->domain, &wanted, &error));
  CHECK(abut_mpi_end_exchange(b->domain, &error));
}

/* The integration includes the ghosts, because it clears their forces. */
static void step_over_mpi(bed *b) {
  verlet_data *data = &b->data;
  const abut_mpi_rows arrays[ARRAYS] = {{data->spheres, sizeof(float_quad), 0},
                                        {data->velocities, sizeof(float_quad), 0},
                                        {data->spins, sizeof(float_quad), 0},
                                        {data->forces, sizeof(float_quad), 0},
                                        {data->torques, sizeof(float_quad), 0}};
  const double start = MPI_Wtime();
  const int64_t builds = b->halo.builds;
  CHECK(abut_mpi_update(b->domain, &b->owned, &reach, NULL, b->list, b->tracker, &error));
  CHECK(abut_mpi_view_halo(b->domain, &b->halo, &error));
  if (b->halo.builds != builds) {
    data->count = (int32_t)(b->halo.owned_count + b->halo.ghost_count);
    if (data->count > b->room) exit((fputs("mpi_dem: too many ghosts\n", stderr), 1));
    b->capacity = count_entries(b);
  }
  view_handles(b);
  exchange(b, ABUT_MPI_SHARE, arrays, 3);
  run_contacts(data, b->capacity);
  exchange(b, ABUT_MPI_SUM, arrays + 3, 2);
  run_integrate(data);
  if (b->halo.builds == builds) return;
  b->rebuild_seconds += MPI_Wtime() - start;
  b->halo_seconds += b->halo.seconds;
}

static void reserve(bed *b) {
  b->capacity = 13 * b->owned.count / 2;
  const abut_buffers entries = {
      .size = sizeof entries, .capacity = b->capacity, .flags = ABUT_RESERVE_UPDATE};
  const abut_event_buffers slots = {.size = sizeof slots, .capacity = b->capacity};
  CHECK(abut_grid_reserve(b->grid, &b->owned, &reach, &error));
  CHECK(abut_result_reserve(b->grid, NULL, &entries, b->list, &error));
  CHECK(abut_tracker_reserve(b->grid, &slots, b->tracker, &error));
  view_handles(b);
  b->step = record_step(step_alone, b);
}

static void open_bed(bed *b, const settings *s, bool is_alone) {
  const abut_grid_options where = {.size = sizeof where,
                                   .backend = backend().kind,
                                   .stream = backend().stream,
                                   .threads = s->threads};
  const abut_result_options list = {.size = sizeof list,
                                    .layout = where.backend == ABUT_BACKEND_CUDA ? ABUT_LAYOUT_PAIRS
                                                                                 : ABUT_LAYOUT_CSR};
  const abut_tracker_options springs = {.size = sizeof springs,
                                        .flags = ABUT_TRACK_UPDATES,
                                        .row_bytes = sizeof(triple),
                                        .signed_count = 3,
                                        .type = ABUT_FLOAT32};
  *b = (bed){.halo = {.size = sizeof b->halo}};
  place_grains(b, s);
  const abut_particle_array arrays[] = {{b->data.spheres, sizeof(float_quad)},
                                        {(void *)b->owned.ids, sizeof(int64_t)}};
  CHECK(abut_grid_create(&where, &b->grid, &error));
  CHECK(abut_build(b->grid, &b->owned, &reach, &error));
  CHECK(abut_reorder(b->grid, arrays, 2, &error));
  if (!is_alone) CHECK(abut_mpi_create(MPI_COMM_WORLD, &where, &b->domain, &error));
  abut_grid *grid = is_alone ? b->grid : abut_mpi_grid(b->domain);
  CHECK(abut_result_create(grid, &list, &b->list, &error));
  CHECK(abut_tracker_create(grid, &springs, &b->tracker, &error));
  if (is_alone) reserve(b);
}

static void close_bed(bed *b) {
  void *const arrays[] = {b->data.spheres, b->data.velocities, b->data.spins,
                          b->data.forces,  b->data.torques,    (void *)b->owned.ids};
  destroy_step(b->step);
  abut_tracker_destroy(b->tracker);
  abut_result_destroy(b->list);
  abut_mpi_destroy(b->domain);
  abut_grid_destroy(b->grid);
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) backend_free(arrays[k]);
}

/* Returns the mean step of one leg, in seconds. */
static double time_leg(bed *b) {
  float_quad first;
  b->rebuild_seconds = b->halo_seconds = 0;
  run_reverse(&b->data);
  backend_copy(&first, b->data.spheres, 1, sizeof first);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  if (b->step) replay_step(b->step, STEPS_IN_LEG);
  for (int step = 0; b->domain && step < STEPS_IN_LEG; step++) step_over_mpi(b);
  backend_copy(&first, b->data.spheres, 1, sizeof first);
  return (MPI_Wtime() - start) / STEPS_IN_LEG;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of_largest(double *values, int32_t count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  qsort(values, (size_t)count, sizeof *values, ascending);
  return values[count / 2];
}

static void compare(bed *alone, bed *spread, const settings *s) {
  double alone_steps[MAX_LEGS], steps[MAX_LEGS], halo_shares[MAX_LEGS];
  time_leg(alone);
  time_leg(spread);
  const int64_t builds = spread->halo.builds;
  for (int32_t leg = 0; leg < s->legs; leg++) {
    alone_steps[leg] = time_leg(alone);
    steps[leg] = time_leg(spread);
    halo_shares[leg] = spread->halo_seconds / spread->rebuild_seconds;
  }
  int64_t entries[2] = {count_entries(alone), count_entries(spread)};
  MPI_Allreduce(MPI_IN_PLACE, entries, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  const double step = median_of_largest(steps, s->legs),
               alone_step = median_of_largest(alone_steps, s->legs),
               halo_share = median_of_largest(halo_shares, s->legs);
  if (s->rank > 0) return;
  puts("| Ranks | Threads | Entries | Entries alone | Steps a rebuild | Step (ms) | Alone (ms) | "
       "Ratio | Halo's share of a step that rebuilds "
       "|\n|---:|---:|---:|---:|---:|---:|---:|---:|---:|");
  printf("| %d | %d | %" PRId64 " | %" PRId64 " | %.1f | %.3f | %.3f | %.2f | %.1f%% |\n", s->ranks,
         s->threads, entries[1], entries[0],
         (double)s->legs * STEPS_IN_LEG / (double)(spread->halo.builds - builds), 1e3 * step,
         1e3 * alone_step, step / alone_step, 100 * halo_share);
}

static settings parse(int argc, char **argv) {
  settings s = {.legs = 3, .threads = 1};
  int32_t count = 1000000;
  bool good = true;
  for (int flag; (flag = getopt(argc, argv, "n:l:t:")) != -1; good &= flag != '?') {
    if (flag == 'n') count = parse_number(optarg, 1000, 100000000);
    if (flag == 'l') s.legs = parse_number(optarg, 1, MAX_LEGS);
    if (flag == 't') s.threads = parse_number(optarg, 1, 1024);
  }
  if (!good || !count || !s.legs || !s.threads || optind < argc)
    exit((fputs("usage: mpi_dem [-n GRAINS] [-l LEGS] [-t THREADS]\n", stderr), 2));
  s.edge = 2 * (int32_t)lround(cbrt(2.0 * count) / 2);
  MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);
  return s;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const settings s = parse(argc, argv);
#ifdef _OPENMP
  omp_set_num_threads(s.threads);
#endif
  bed alone, spread;
  open_bed(&alone, &s, true);
  open_bed(&spread, &s, false);
  compare(&alone, &spread, &s);
  close_bed(&spread);
  close_bed(&alone);
  MPI_Finalize();
  return 0;
}
