/* Tumbles the grains of ../drum.c on any number of MPI ranks. Each rank owns a slab across the
 * drum's axis. Fails if a grain leaves the drum. */
#include "../../backend/backend.h"
#include "../drum_scene.h"
#include "balance.h"
#include "checkpoint.h"

#include <inttypes.h>
#include <unistd.h>

/* A grain may leave its rank's slab at any time, which only makes the halo thicker. */
enum { BALANCE_STEPS = 500 };

static const char usage[] =
    "usage: mpiexec -n RANKS drum-mpi [-n GRAINS] [-s STEP] [-e STEPS] [-r FILE] [-w FILE] [STL]\n"
    "  -n  100 to 1000000000 grains; default 3000\n"
    "  -s  stop at this step; default 20000\n"
    "  -e  print a line every so many steps; default 1000\n"
    "  -r  restart from a checkpoint of the same drum and grains\n"
    "  -w  write a checkpoint at the end\n"
    "  STL a closed drum of any size, whose axis is along y; by default one is made\n";

typedef struct run_options {
  int32_t count, last_step, report_steps;
  const char *restart, *checkpoint, *stl;
  int rank, ranks;
} run_options;

static run_options parse_options(int argc, char **argv) {
  run_options options = {.count = 3000, .last_step = 20000, .report_steps = 1000};
  bool good = true;
  MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &options.ranks);
  opterr = 0;
  for (int flag; (flag = getopt(argc, argv, "n:s:e:r:w:")) != -1; good &= flag != '?') {
    if (flag == 'n') options.count = parse_number(optarg, 100, 1000000000);
    if (flag == 's') options.last_step = parse_number(optarg, 1, INT32_MAX);
    if (flag == 'e') options.report_steps = parse_number(optarg, 1, INT32_MAX);
    if (flag == 'r') options.restart = optarg;
    if (flag == 'w') options.checkpoint = optarg;
  }
  options.stl = argv[optind];
  if (good && options.count && options.last_step && options.report_steps && argc <= optind + 1)
    return options;
  if (options.rank == 0) fputs(usage, stderr);
  MPI_Finalize();
  exit(2);
}

static void start_on_lattice(slab *s, const run_options *options, drum_size size) {
  const int64_t total = options->count;
  const int32_t first = (int32_t)(total * options->rank / options->ranks),
                count = (int32_t)(total * (options->rank + 1) / options->ranks) - first;
  grain *grains = zeros((size_t)count, sizeof *grains);
  grain_record *records = zeros((size_t)count, sizeof *records);
  place_grains(size, first, first + count, grains);
  for (int32_t i = 0; i < count; i++) records[i] = (grain_record){first + i, grains[i]};
  slab_set_grains(s, records, count);
  free(records);
  free(grains);
}

/* Prints the totals of all ranks, and returns whether every grain is still in the drum. */
static bool report(const slab *s, int rank, const stl_mesh *mesh, drum_size size) {
  const int32_t count = s->w.params.count;
  step_counters now;
  grain *grains = zeros((size_t)count, sizeof *grains);
  backend_copy(&now, s->w.now, 1, sizeof now);
  backend_copy(grains, s->w.grains, (size_t)count, sizeof *grains);
  enum { BEGUN, ENDED, ON_DRUM, ESCAPED, TOTALS };
  int64_t totals[TOTALS] = {now.begun, now.ended, s->w.wall_contacts.count,
                            count_escaped(grains, count, mesh, size)};
  free(grains);
  MPI_Allreduce(MPI_IN_PLACE, totals, TOTALS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (rank > 0) return !totals[ESCAPED];
  printf("%8" PRId64 " %9" PRId64 " %12" PRId64 " %10" PRId64 " %10" PRId64 "\n", now.step,
         totals[BEGUN] - totals[ENDED], totals[ON_DRUM], totals[BEGUN], totals[ENDED]);
  fflush(stdout);
  if (totals[ESCAPED]) report_escaped(totals[ESCAPED]);
  return !totals[ESCAPED];
}

static bool run(slab *s, const run_options *options, const stl_mesh *mesh, drum_size size) {
  const double start = MPI_Wtime();
  int64_t first;
  backend_copy(&first, &s->w.now->step, 1, sizeof first);
  if (options->rank == 0) puts("    step  contacts  on the drum      begun      ended");
  for (int64_t step = first; step < options->last_step;) {
    if (step == first || step % BALANCE_STEPS == 0) balance(s, size.half_length);
    slab_step(s);
    step++;
    if ((step % options->report_steps == 0 || step == options->last_step) &&
        !report(s, options->rank, mesh, size))
      return false;
  }
  if (options->rank == 0 && first < options->last_step)
    printf("A step took %.1f microseconds.\n",
           1e6 * (MPI_Wtime() - start) / (double)(options->last_step - first));
  if (options->checkpoint) save_checkpoint(s, options->checkpoint);
  return true;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const run_options options = parse_options(argc, argv);
  stl_mesh mesh = options.stl ? read_drum(options.stl) : make_drum(96, 8);
  const drum_size size = scale_drum(&mesh, options.count);
  const dem_params params = make_model(size, options.count);
  const abut_wall drum = wall_of(&mesh);
  slab s = slab_create(&params, &drum);
  if (options.restart)
    restore_checkpoint(&s, options.restart, options.count);
  else
    start_on_lattice(&s, &options, size);

  const bool good = run(&s, &options, &mesh, size);
  slab_destroy(&s);
  free(mesh.vertices);
  MPI_Finalize();
  return good ? 0 : 1;
}
