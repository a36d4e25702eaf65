/* This file holds the time step and the calls to abut, which are the same on both back ends. */
#include "simulation.h"

#include "../backend/backend.h"
#include "loops.h"

struct simulation {
  sph_state w;
  abut_particles particles;
  abut_reach reach;
  abut_grid *grid;
  recorded_step *step;
  double abut_seconds;
};

/* On CUDA this is captured as one graph. No list of pairs is ever stored. */
static void step(void *data) {
  simulation *sim = data;
  sph_state *w = &sim->w;
  const abut_particle_array arrays[] = {{w->positions, sizeof *w->positions},
                                        {w->states, sizeof *w->states}};
  TIMED(sim->abut_seconds, abut_build(sim->grid, &sim->particles, &sim->reach, &error));
  TIMED(sim->abut_seconds, abut_reorder(sim->grid, arrays, 2, &error));
  CHECK(abut_grid_visitor(sim->grid, &w->visitor, &error));
  run_update_densities(w);
  run_move_particles(w);
}

simulation *simulation_create(const sph_params *params, const snapshot *start) {
  const size_t count = (size_t)params->count;
  simulation *sim = zeros(1, sizeof *sim);
  sim->w = (sph_state){.params = *params,
                       .positions = backend_upload(start->positions, count, sizeof(point)),
                       .states = backend_upload(start->states, count, sizeof(particle_state)),
                       .midway = backend_upload(start->states, count, sizeof(particle_state))};
  sim->particles = (abut_particles){.size = sizeof(abut_particles),
                                    .count = params->count,
                                    .type = ABUT_FLOAT32,
                                    .dimensions = 2,
                                    .memory = backend().memory,
                                    .x = sim->w.positions};
  sim->reach = (abut_reach){.size = sizeof(abut_reach), .cutoff = params->support};
  const abut_grid_options where = {.size = sizeof where,
                                   .backend = backend().kind,
                                   .flags = ABUT_GRID_VISITS,
                                   .stream = backend().stream};
  CHECK(abut_grid_create(&where, &sim->grid, &error));
  CHECK(abut_grid_reserve(sim->grid, &sim->particles, &sim->reach, &error));
  sim->step = record_step(step, sim);
  return sim;
}

void simulation_advance(simulation *sim, int64_t last, snapshot *state) {
  const size_t count = (size_t)sim->w.params.count;
  const double start = seconds_now();
  replay_step(sim->step, last - state->step);
  /* This call waits. A build that fails, as on a NaN, moves nothing, so the latest has failed too.
   */
  abut_cells cells = {.size = sizeof cells};
  CHECK(abut_grid_cells(sim->grid, &cells, &error));
  state->step = last;
  state->seconds += seconds_now() - start;
  state->abut_seconds = sim->abut_seconds;
  backend_copy(state->positions, sim->w.positions, count, sizeof(point));
  backend_copy(state->states, sim->w.states, count, sizeof(particle_state));
}

void simulation_destroy(simulation *sim) {
  destroy_step(sim->step);
  abut_grid_destroy(sim->grid);
  backend_free(sim->w.positions);
  backend_free(sim->w.states);
  backend_free(sim->w.midway);
  free(sim);
}
