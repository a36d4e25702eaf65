/* Tumbles grains of mixed sizes in a rotating drum with lifters, and writes frames for ParaView.
 * Fails if a grain leaves the drum. */
#include "drum_scene.h"
#include "simulation.h"
#include "vtk_frames.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: drum [-n GRAINS] [-s STEPS] [-f FRAMES] [-o FOLDER] [STL]\n"
    "  GRAINS  100 to 10000000; default 3000\n"
    "  STEPS   default 20000\n"
    "  FRAMES  1 to 9999; default 20\n"
    "  FOLDER  where to write the frames; by default none are written\n"
    "  STL     a closed drum of any size, whose axis is along y; by default one is made\n";

typedef struct run_options {
  int32_t count, steps, frames;
  const char *folder, *stl;
} run_options;

static run_options parse_options(int argc, char **argv) {
  run_options options = {.count = 3000, .steps = 20000, .frames = 20};
  bool good = true;
  opterr = 0;
  for (int flag; (flag = getopt(argc, argv, "n:s:f:o:")) != -1; good &= flag != '?') {
    if (flag == 'n') options.count = parse_number(optarg, 100, 10000000);
    if (flag == 's') options.steps = parse_number(optarg, 1, INT32_MAX);
    if (flag == 'f') options.frames = parse_number(optarg, 1, 9999);
    if (flag == 'o') options.folder = optarg;
  }
  options.stl = argv[optind];
  if (good && options.count && options.steps && options.frames && argc <= optind + 1)
    return options;
  fputs(usage, stderr);
  exit(2);
}

static bool run(const run_options *options, const dem_params *params, simulation *sim,
                const stl_mesh *mesh, drum_size size) {
  printf("%d grains tumble in a drum of %" PRId64 " triangles.\n", params->count,
         mesh->triangle_count);
  puts("done     step  turns  contacts  on the drum");
  for (int64_t frame = 1, done = 0; frame <= options->frames; frame++) {
    const snapshot state = simulation_advance(sim, options->steps * frame / options->frames - done);
    done = state.now.step;
    if (options->folder) write_vtk_frame(options->folder, (int32_t)frame, &state, mesh);
    printf("%3d%% %8" PRId64 " %6.2f %9" PRId64 " %12" PRId64 "\n",
           (int)(100 * frame / options->frames), done,
           params->wall_spin * params->dt * (double)done / (2 * PI), state.contacts,
           state.wall_contacts);
    fflush(stdout);
    const int32_t escaped = count_escaped(state.grains, state.now.live, mesh, size);
    if (escaped) return report_escaped(escaped), false;
    if (frame == options->frames) print_costs(&state);
  }
  return true;
}

int main(int argc, char **argv) {
  const run_options options = parse_options(argc, argv);
  if (options.folder && mkdir(options.folder, 0777) && errno != EEXIST)
    return perror(options.folder), 1;
  stl_mesh mesh = options.stl ? read_drum(options.stl) : make_drum(96, 8);
  grain *grains = zeros((size_t)options.count, sizeof *grains);
  const drum_size size = scale_drum(&mesh, options.count);
  place_grains(size, 0, options.count, grains);
  const dem_params params = make_model(size, options.count);
  const abut_wall drum = wall_of(&mesh);
  simulation *sim = simulation_create(&params, grains, &drum);
  free(grains);

  const bool good = run(&options, &params, sim, &mesh, size);
  simulation_destroy(sim);
  free(mesh.vertices);
  return good ? 0 : 1;
}
