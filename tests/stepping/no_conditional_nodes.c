/* Before CUDA 12.4 a graph has no conditional nodes, so each reserved update rebuilds. These cases
 * take that path on any toolkit. */
#include "simulation/simulation.h"

#include <stdlib.h>

static simulation *without_conditional_nodes(simulation_options options) {
  CHECK(setenv("ABUT_NO_CONDITIONAL_NODES", "1", 1) == 0);
  options.mode = one_in(2) ? RESERVED : CAPTURED;
  return simulation_new(options);
}

static void each_step_rebuilds(void) {
  simulation *sim = without_conditional_nodes(random_simulation_options());
  run_steps(sim, 16);
  EQUAL(sim->rebuilds, 16);
}

static void an_overflow_loses_nothing(void) {
  simulation *sim = without_conditional_nodes(full_simulation_options(RESERVED));
  run_steps(sim, 3);
  reserve_slots(sim, 10);
  for (int step = 0; step < 3; step++) fail_step(sim, ABUT_ERROR_CAPACITY);
  reserve_slots(sim, sim->max_slots);
  run_steps(sim, 3);
}

TEST_MAIN(SEEDED(each_step_rebuilds, 8), SEEDED(an_overflow_loses_nothing, 3))
