/* These functions set abut up for grains, in one process or on each of several ranks. */
#ifndef DEM_HANDLES_H
#define DEM_HANDLES_H

#include "physics.h"

extern const abut_reach reach;

/* The state has its counters, but no grains and no lists yet. */
dem_state first_state(const dem_params *params);

abut_particles particles_of(const grain *grains, const int64_t *ids, int64_t count);

abut_grid_options grid_options(void);
abut_result *create_list(abut_grid *grid);
abut_tracker *create_tracker(abut_grid *grid);

/* The search has a list and a tracker of its own. A null `wall` is the floor z = 0. */
abut_wall_search create_wall_search(abut_grid *grid, const abut_wall *wall,
                                    const step_counters *now);
void destroy_wall_search(const abut_wall_search *search);

#endif
