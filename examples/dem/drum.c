/* Tumbles grains of mixed sizes in a rotating drum with lifters, and writes frames for ParaView.
 * Fails if a grain leaves the drum. */
#include "drum_mesh.h"
#include "simulation.h"
#include "vtk_frames.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

/* The grains start on a lattice of this pitch, within this part of the drum's radius. */
static const double smallest = 0.5, largest = 1, pitch = 2.05, filled_radius = 0.75;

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

typedef struct drum_size {
  double radius, half_length;
} drum_size;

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

static stl_mesh read_drum(const char *path) {
  stl_mesh mesh;
  stl_error error;
  if (stl_read(path, &mesh, &error)) return mesh;
  if (error.line)
    fprintf(stderr, "%s:%" PRId64 ": %s\n", path, error.line, error.message);
  else
    fprintf(stderr, "%s: %s\n", path, error.message);
  exit(1);
}

/* Puts up to `count` grains on the lattice, from the bottom up, and returns how many fit. */
static int32_t place_grains(drum_size size, grain *grains, int32_t count) {
  const double reach = filled_radius * size.radius - largest;
  const int32_t across = (int32_t)(reach / pitch), along = (int32_t)(2 * size.half_length / pitch);
  uint64_t seed = 1;
  int32_t placed = 0;
  for (int32_t z = -across; z <= across; z++)
    for (int32_t x = -across; x <= across; x++)
      for (int32_t y = 0; y < along && hypot(x, z) * pitch <= reach && placed < count; y++) {
        const double r = smallest + (largest - smallest) * uniform(&seed);
        const double offset = (pitch - 2 * r) * (uniform(&seed) - 0.5);
        grains[placed++] = (grain){
            .position = {x * pitch + offset, (y - (along - 1) / 2.0) * pitch - offset, z * pitch},
            .radius = r,
            .inverse_mass = 3 / (4 * PI * r * r * r)};
      }
  return placed;
}

/* Scales the mesh until the grains fit inside it, and places them. */
static drum_size fill_drum(stl_mesh *mesh, grain *grains, int32_t count) {
  double middle[3], half[3];
  measure_mesh(mesh, middle, half);
  const double radius = fmin(half[0], half[2]), length_ratio = half[1] / radius;
  if (!(length_ratio > 0.01 && length_ratio < 100)) {
    fputs("The mesh is too flat or too thin to be a drum about the y axis.\n", stderr);
    exit(1);
  }
  drum_size size = {pitch, pitch * length_ratio};
  while (place_grains(size, grains, count) < count)
    size = (drum_size){1.02 * size.radius, 1.02 * size.half_length};
  centre_and_scale(mesh, size.radius / radius);
  return size;
}

/* Gravity falls as the drum grows, so that impacts and overlaps stay the same. The drum turns at
 * 60% of the speed that would pin the grains to its shell. */
static dem_params make_model(drum_size size, int32_t count) {
  const double gravity = 30 / size.radius;
  return (dem_params){.dt = 1e-3,
                      .gravity = gravity,
                      .stiffness = 1e4,
                      .restitution = 0.3,
                      .friction = 0.6,
                      .rolling_friction = 0.1,
                      .wall_spin = 0.6 * sqrt(gravity / size.radius),
                      .count = count,
                      .layer_size = count,
                      .layer_steps = 1};
}

/* Counts the grains outside the cylinder that the mesh sweeps. */
static int32_t count_escaped(const snapshot *state, const stl_mesh *mesh, drum_size size) {
  double outer_radius = 0;
  for (int64_t k = 0; k < 9 * mesh->triangle_count; k += 3)
    outer_radius = fmax(outer_radius, hypot(mesh->vertices[k], mesh->vertices[k + 2]));
  int32_t escaped = 0;
  for (int32_t i = 0; i < state->now.live; i++) {
    const vec p = state->grains[i].position;
    escaped += hypot(p.x, p.z) > outer_radius || fabs(p.y) > size.half_length;
  }
  return escaped;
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
    const int32_t escaped = count_escaped(&state, mesh, size);
    if (escaped)
      return fprintf(stderr,
                     "%d grains have left the drum, which must be closed, with its axis along y.\n",
                     escaped),
             false;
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
  const drum_size size = fill_drum(&mesh, grains, options.count);
  const dem_params params = make_model(size, options.count);
  const abut_wall drum = wall_of(&mesh);
  simulation *sim = simulation_create(&params, grains, &drum);
  free(grains);

  const bool good = run(&options, &params, sim, &mesh, size);
  simulation_destroy(sim);
  free(mesh.vertices);
  return good ? 0 : 1;
}
