/* These functions apply the physics to every grain or entry. cpu.c implements them as loops, and
 * cuda.cu as kernels. */
#ifndef DEM_LOOPS_H
#define DEM_LOOPS_H

#include "physics.h"

#ifdef __cplusplus
extern "C" {
#endif

void run_move_grains(const dem_state *w);
void run_clear_ghosts(const dem_state *w);
void run_apply_contacts(const dem_state *w);
void run_apply_wall_contacts(const dem_state *w);
void run_end_step(const dem_state *w);

#ifdef __cplusplus
}
#endif

#endif
