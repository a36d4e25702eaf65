#ifndef DEM_SIMULATION_H
#define DEM_SIMULATION_H

#include "physics.h"

typedef struct step_costs {
  int64_t rebuilds;
  int32_t overflows;
  double seconds, particle_steps;
} step_costs;

/* A snapshot is the state after a step, in host memory. It lasts until the next
 * simulation_advance. */
typedef struct snapshot {
  step_counters now;
  const grain *grains; /* These are in the order in which they were given. */
  int64_t contacts, wall_contacts;
  step_costs costs; /* These are totals since the start. */
} snapshot;

typedef struct simulation simulation;

/* The lists start with room for one entry, and grow as needed. A null `wall` is the floor z = 0. */
simulation *simulation_create(const dem_params *params, const grain *grains, const abut_wall *wall);
snapshot simulation_advance(simulation *sim, int64_t steps);
void simulation_destroy(simulation *sim);

void print_costs(const snapshot *state);

#endif
