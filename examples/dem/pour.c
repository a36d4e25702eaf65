/* Pours grains of mixed sizes into a heap, and writes a LAMMPS dump. Fails unless the contacts
 * that began, less those that ended, are the contacts that there are.
 *
 *     pour [GRAINS [DUMP [FRAMES]]] */
#include "../backend/backend.h"
#include "simulation.h"

#include <inttypes.h>
#include <stdbool.h>

static const double smallest = 0.5, largest = 1, pitch = 2.3, speed = 5, settling_time = 7;

static double nozzle_height(const dem_params *params) { return 0.7 * params->side; }

/* The box and the nozzle grow with the count, so that the heap keeps its shape. */
static dem_params make_model(int32_t count) {
  const int32_t across = (int32_t)ceil(0.4 * cbrt(count));
  const double dt = 1e-3;
  return (dem_params){.dt = dt,
                      .gravity = 3,
                      .stiffness = 1e4,
                      .restitution = 0.2,
                      .friction = 0.6,
                      .rolling_friction = 0.4,
                      .side = ceil(3 * cbrt(count)),
                      .count = count,
                      .layer_size = across * across,
                      .layer_steps = (int32_t)(pitch / speed / dt)};
}

/* Each grain starts in the nozzle, and stays there until its layer is inserted. */
static grain *make_grains(const dem_params *params) {
  grain *grains = zeros((size_t)params->count, sizeof *grains);
  const int32_t across = (int32_t)lround(sqrt(params->layer_size));
  const double corner = (params->side - (across - 1) * pitch) / 2;
  uint64_t seed = 1;
  for (int32_t i = 0; i < params->count; i++) {
    const double r = round(1e3 * (smallest + (largest - smallest) * uniform(&seed))) / 1e3;
    const int32_t column = i % across, row = i / across % across;
    const double clearance = pitch - 2 * r;
    const double x = corner + column * pitch + clearance * (uniform(&seed) - 0.5);
    const double y = corner + row * pitch + clearance * (uniform(&seed) - 0.5);
    const double z = nozzle_height(params) + clearance * (uniform(&seed) - 0.5);
    grains[i] = (grain){.position = {x, y, z},
                        .velocity = {0, 0, -speed},
                        .radius = r,
                        .inverse_mass = 3 / (4 * PI * r * r * r)};
  }
  return grains;
}

static void write_frame(FILE *dump, const dem_params *params, const snapshot *state) {
  fprintf(dump, "ITEM: TIMESTEP\n%" PRId64 "\nITEM: NUMBER OF ATOMS\n%d\n", state->now.step,
          state->now.live);
  fprintf(dump, "ITEM: BOX BOUNDS pp pp ff\n0 %g\n0 %g\n0 %g\n", params->side, params->side,
          nozzle_height(params) + pitch);
  fputs("ITEM: ATOMS id type x y z radius contacts\n", dump);
  for (int32_t i = 0; i < state->now.live; i++) {
    const grain *g = &state->grains[i];
    fprintf(dump, "%d 1 %.7f %.7f %.7f %g %d\n", i + 1, g->position.x, g->position.y, g->position.z,
            g->radius, g->contacts);
  }
}

static bool run(const dem_params *params, simulation *sim, FILE *dump, int32_t frames) {
  const int64_t layers = (params->count + params->layer_size - 1) / params->layer_size;
  const int64_t steps = layers * params->layer_steps + llround(settling_time / params->dt);
  puts("done     step   grains  contacts     begun     ended");
  for (int32_t frame = 1; frame <= frames; frame++) {
    const snapshot state = simulation_advance(sim, (steps + frames - 1) / frames);
    write_frame(dump, params, &state);
    printf("%3d%% %8" PRId64 " %8d %9" PRId64 " %9" PRId64 " %9" PRId64 "\n", 100 * frame / frames,
           state.now.step, state.now.live, state.contacts, state.now.begun, state.now.ended);
    fflush(stdout);
    if (state.now.begun - state.now.ended != state.contacts)
      return fputs("The events do not add up to the contacts.\n", stderr), false;
    if (frame == frames) print_costs(&state);
  }
  return true;
}

int main(int argc, char **argv) {
  const int32_t count = argc > 1 ? parse_number(argv[1], 50, 100000) : 2000;
  const char *path = argc > 2 ? argv[2] : "pour.dump";
  const int32_t frames = argc > 3 ? parse_number(argv[3], 1, 10000) : 20;
  if (argc > 4 || !count || !frames) {
    fputs("usage: pour [GRAINS [DUMP [FRAMES]]]\n"
          "  GRAINS  50 to 100000; default 2000\n"
          "  DUMP    default pour.dump\n"
          "  FRAMES  1 to 10000; default 20\n",
          stderr);
    return 2;
  }
  const dem_params params = make_model(count);
  grain *grains = make_grains(&params);
  simulation *sim = simulation_create(&params, grains, NULL);
  free(grains);

  FILE *dump = fopen(path, "w");
  const bool consistent = dump && run(&params, sim, dump, frames);
  const bool written = dump && !(ferror(dump) | fclose(dump));
  if (!written) perror(path);
  simulation_destroy(sim);
  return consistent && written ? 0 : 1;
}
