/* This program measures the weak scaling of abut_mpi_build plus abut_mpi_search, for a half list.
 *
 *     mpiexec -n 16 mpi_scaling [--count N] [--steps N] [--threads N] [--periodic] [--cuda]
 *                               [--contacts] [--check]
 *
 * Each rank owns a cube of the `granular` scene: N float32 particles at random, in cell order,
 * with six neighbours each. It runs on 1, 2, 4, ... of the ranks in turn, while
 * the others sleep. Times are medians over the steps of the slowest rank's time.
 *
 * With --contacts the particles are spheres on the CPU. A step then also tracks their contacts,
 * carries three floats of history for each, and searches a floor that has a tracker too.
 *
 * `alone` is the plain library on each rank's own particles, on all of those ranks at once. Its
 * growth is what the machine loses to shared caches and memory, with no message sent. */
#include <abut/mpi.h>

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UP = 2, MAX_STEPS = 1000, ROW_BYTES = 3 * sizeof(float) };

typedef struct settings {
  int64_t count, steps, threads;
  bool periodic, cuda, contacts, check;
} settings;

typedef struct cube {
  float (*x)[3], *radii;
  int64_t *ids;
  double box[9];
  abut_particles particles;
} cube;

/* The handles of a step that has no `domain` are used alone. */
typedef struct handles {
  abut_mpi_domain *domain;
  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker; /* This and the rest are null without --contacts. */
  abut_history history;
  abut_wall_search floor;
} handles;

typedef struct timing {
  double step, halo, alone;
  int64_t pairs, max_ghosts;
} timing;

static const abut_reach reach = {.size = sizeof reach, .cutoff = 1};
static abut_error error;

static void require(bool condition, const char *message) {
  if (condition) return;
  fprintf(stderr, "mpi_scaling: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

#define CHECK(call) require((call) == ABUT_OK, error.message)

/* The result depends only on `n`, so that --check can regenerate any rank's particles. */
static double uniform(uint64_t n) {
  n = (n + 1) * 0x9e3779b97f4a7c15u;
  n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9u;
  n = (n ^ n >> 27) * 0x94d049bb133111ebu;
  return (double)((n ^ n >> 31) >> 11) * 0x1p-53;
}

/* Generates the particles of `count` ranks from rank `first`, in a block of `ranks` cubes. */
static void make_cube(cube *c, const settings *s, int ranks, int first, int count) {
  int cubes[3] = {0};
  MPI_Dims_create(ranks, 3, cubes);
  const double side = cbrt((double)s->count * (4 * acos(-1) / 3) / 6);
  const int64_t total = s->count * count;
  *c = (cube){.x = malloc(total * sizeof *c->x), .ids = malloc(total * sizeof *c->ids)};
  require(c->x && c->ids, "out of memory");
  for (int64_t i = 0; i < total; i++) {
    int64_t id = c->ids[i] = first * s->count + i, cube_index = id / s->count;
    for (int k = 0; k < 3; cube_index /= cubes[k++])
      c->x[i][k] =
          (float)(side * ((double)(cube_index % cubes[k]) + uniform((uint64_t)(3 * id + k))));
  }
  for (int k = 0; k < 3; k++) c->box[4 * k] = side * cubes[k];
  c->particles = (abut_particles){.size = sizeof c->particles,
                                  .count = total,
                                  .type = ABUT_FLOAT32,
                                  .periodic = s->periodic ? ABUT_PERIODIC_XYZ : 0,
                                  .x = c->x,
                                  .box = c->box,
                                  .ids = c->ids};
  if (!s->contacts) return;
  c->particles.radii = c->radii = malloc(total * sizeof *c->radii);
  require(c->radii, "out of memory");
  for (int64_t i = 0; i < total; i++) c->radii[i] = 0.5F;
}

static void put_in_cell_order(cube *c) {
  const abut_grid_options options = {.size = sizeof options, .backend = ABUT_BACKEND_CPU};
  const abut_particle_array arrays[] = {{c->x, sizeof *c->x}, {c->ids, sizeof *c->ids}};
  abut_grid *grid;
  CHECK(abut_grid_create(&options, &grid, &error));
  CHECK(abut_build(grid, &c->particles, &reach, &error));
  CHECK(abut_reorder(grid, arrays, 2, &error));
  abut_grid_destroy(grid);
}

static void free_cube(cube *c) {
  free(c->x);
  free(c->radii);
  free(c->ids);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of_slowest_rank(double *seconds, const settings *s, MPI_Comm comm) {
  MPI_Allreduce(MPI_IN_PLACE, seconds + WARM_UP, (int)s->steps, MPI_DOUBLE, MPI_MAX, comm);
  qsort(seconds + WARM_UP, (size_t)s->steps, sizeof *seconds, ascending);
  return seconds[WARM_UP + s->steps / 2];
}

static int64_t pairs_in(abut_result *result) {
  abut_pairs pairs = {.size = sizeof pairs};
  CHECK(abut_result_wait(result, &pairs, &error));
  return pairs.count;
}

static handles create_handles(const settings *s, abut_mpi_domain *domain, abut_grid *grid) {
  const abut_wall plane = {.size = sizeof plane, .kind = ABUT_WALL_PLANE, .direction = {0, 0, 1}};
  const abut_walls_options one_plane = {.size = sizeof one_plane, .walls = &plane, .count = 1};
  const abut_result_options contacts = {.size = sizeof contacts,
                                        .layout = ABUT_LAYOUT_WALL_CONTACTS};
  const abut_tracker_options springs = {
      .size = sizeof springs, .flags = ABUT_TRACK_WALLS, .row_bytes = ROW_BYTES};
  handles h = {.domain = domain, .grid = grid, .floor = {.size = sizeof h.floor}};
  CHECK(abut_result_create(grid, NULL, &h.result, &error));
  if (!s->contacts) return h;
  abut_walls *walls;
  CHECK(abut_tracker_create(grid, NULL, &h.tracker, &error));
  CHECK(abut_walls_create(grid, &one_plane, &walls, &error));
  CHECK(abut_result_create(grid, &contacts, &h.floor.result, &error));
  CHECK(abut_tracker_create(grid, &springs, &h.floor.tracker, &error));
  h.floor.walls = walls;
  const size_t slots = 4 * (size_t)s->count + 1000;
  h.history = (abut_history){
      sizeof h.history, calloc(slots, ROW_BYTES), calloc(slots, ROW_BYTES), ROW_BYTES, 3,
      ABUT_FLOAT32};
  require(h.history.previous && h.history.current, "out of memory");
  return h;
}

static void destroy_handles(handles *h) {
  free((void *)h->history.previous);
  free(h->history.current);
  abut_tracker_destroy(h->floor.tracker);
  abut_result_destroy(h->floor.result);
  abut_walls_destroy((abut_walls *)h->floor.walls);
  abut_tracker_destroy(h->tracker);
  abut_result_destroy(h->result);
}

/* This macro makes a call's collective form if the handles have a domain. */
#define ALONE_OR_NOT(h, call, ...)                                                                 \
  CHECK((h)->domain ? abut_mpi_##call((h)->domain, __VA_ARGS__, &error)                            \
                    : abut_##call((h)->grid, __VA_ARGS__, &error))

static void take_step(handles *h, abut_particles particles) {
  if (!h->domain && !h->tracker) particles.ids = NULL;
  ALONE_OR_NOT(h, build, &particles, &reach);
  ALONE_OR_NOT(h, search, NULL, h->result);
  if (!h->tracker) return;
  ALONE_OR_NOT(h, track, h->result, h->tracker);
  CHECK(h->domain ? abut_mpi_carry(h->domain, h->tracker, &h->history, &error)
                  : abut_carry(h->tracker, &h->history, &error));
  ALONE_OR_NOT(h, search_walls, &particles, &h->floor);
  void *const spare = (void *)h->history.previous;
  h->history.previous = h->history.current;
  h->history.current = spare;
}

static double time_step(handles *h, const cube *own, MPI_Comm comm) {
  MPI_Barrier(comm);
  const double start = MPI_Wtime();
  take_step(h, own->particles);
  return MPI_Wtime() - start;
}

static timing measure(const settings *s, const cube *own, abut_mpi_domain *domain, MPI_Comm comm) {
  double step[WARM_UP + MAX_STEPS], exchange[WARM_UP + MAX_STEPS], alone[WARM_UP + MAX_STEPS];
  handles h = create_handles(s, NULL, abut_mpi_grid(domain));
  for (int64_t n = 0; n < WARM_UP + s->steps; n++) alone[n] = time_step(&h, own, comm);
  destroy_handles(&h);
  h = create_handles(s, domain, abut_mpi_grid(domain));
  abut_mpi_halo halo = {.size = sizeof halo};
  for (int64_t n = 0; n < WARM_UP + s->steps; n++) {
    step[n] = time_step(&h, own, comm);
    CHECK(abut_mpi_view_halo(domain, &halo, &error));
    exchange[n] = halo.seconds;
  }
  timing t = {.pairs = pairs_in(h.result), .max_ghosts = halo.ghost_count};
  destroy_handles(&h);
  t.step = median_of_slowest_rank(step, s, comm);
  t.halo = median_of_slowest_rank(exchange, s, comm);
  t.alone = median_of_slowest_rank(alone, s, comm);
  MPI_Allreduce(MPI_IN_PLACE, &t.pairs, 1, MPI_INT64_T, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, &t.max_ghosts, 1, MPI_INT64_T, MPI_MAX, comm);
  return t;
}

static timing run(const settings *s, MPI_Comm comm, int rank, int ranks) {
  abut_grid_options options = {.size = sizeof options,
                               .backend = s->cuda ? ABUT_BACKEND_CUDA : ABUT_BACKEND_CPU,
                               .threads = (int32_t)s->threads};
  abut_mpi_domain *domain;
  CHECK(abut_mpi_create(comm, &options, &domain, &error));
  cube c;
  make_cube(&c, s, ranks, rank, 1);
  put_in_cell_order(&c);
  timing t = measure(s, &c, domain, comm);
  free_cube(&c);
  if (s->check && rank == 0) {
    make_cube(&c, s, ranks, 0, ranks);
    handles h = create_handles(&(settings){0}, NULL, abut_mpi_grid(domain));
    take_step(&h, c.particles);
    require(pairs_in(h.result) == t.pairs, "a single process finds another number of pairs");
    destroy_handles(&h);
    free_cube(&c);
  }
  abut_mpi_destroy(domain);
  return t;
}

/* MPI_Barrier would spin, and take cycles from a working rank on the same core. */
static void sleep_until_all_arrive(void) {
  MPI_Request arrival;
  MPI_Ibarrier(MPI_COMM_WORLD, &arrival);
  for (int done = 0; !done; nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL))
    MPI_Test(&arrival, &done, MPI_STATUS_IGNORE);
}

static settings parse(int argc, char **argv) {
  settings s = {.count = 1000000, .steps = 11, .threads = 1};
  for (int k = 1; k < argc; k++) {
    if (strcmp(argv[k], "--count") == 0 && k + 1 < argc)
      s.count = (int64_t)fmin(fmax(strtod(argv[++k], NULL), 0), 1e9);
    else if (strcmp(argv[k], "--steps") == 0 && k + 1 < argc)
      s.steps = strtol(argv[++k], NULL, 10);
    else if (strcmp(argv[k], "--threads") == 0 && k + 1 < argc)
      s.threads = strtol(argv[++k], NULL, 10);
    else if (strcmp(argv[k], "--periodic") == 0)
      s.periodic = true;
    else if (strcmp(argv[k], "--cuda") == 0)
      s.cuda = true;
    else if (strcmp(argv[k], "--contacts") == 0)
      s.contacts = true;
    else if (strcmp(argv[k], "--check") == 0)
      s.check = true;
    else
      require(false, "the options are --count N, --steps N, --threads N, --periodic, --cuda, "
                     "--contacts and --check");
  }
  require(s.count > 0 && s.steps > 0 && s.steps <= MAX_STEPS, "--count or --steps is out of range");
  require(!s.contacts || !(s.cuda || s.periodic), "--contacts is for the CPU, in open space");
  return s;
}

static void print_row(const settings *s, int ranks, timing t, timing one) {
  printf("| %d | %" PRId64 " | %.1f%% | %.1f | %.1f | %.0f%% | %.0f%% | %.1f |\n", ranks, t.pairs,
         100 * (double)t.max_ghosts / (double)s->count, 1e3 * t.step, 1e3 * t.halo,
         100 * t.halo / t.step, 100 * one.step / t.step, 1e3 * t.alone);
  fflush(stdout);
}

int main(int argc, char **argv) {
  int provided, rank, world;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world);
  const settings s = parse(argc, argv);
  if (rank == 0)
    puts("| Ranks | Pairs | Ghosts | Step (ms) | Halo (ms) | Halo's share | Efficiency | Alone "
         "(ms) |\n"
         "|---:|---:|---:|---:|---:|---:|---:|---:|");
  timing one = {0};
  for (int power = 1; power < 2 * world; power *= 2) {
    int ranks = power < world ? power : world;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks, rank, &comm);
    timing t = rank < ranks ? run(&s, comm, rank, ranks) : one;
    if (ranks == 1) one = t;
    if (rank == 0) print_row(&s, ranks, t, one);
    MPI_Comm_free(&comm);
    sleep_until_all_arrive();
  }
  MPI_Finalize();
  return 0;
}
