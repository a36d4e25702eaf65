/* These are the variables that the blocks of sph.md share. */
#ifndef TESTS_DOCS_SPH_H
#define TESTS_DOCS_SPH_H

#include <abut/visit.h>

#ifdef __cplusplus
extern "C" {
#endif

extern abut_grid *grid;
extern abut_particles particles;
extern abut_reach reach;

/* Captures a step, replays it twice, and waits. The arrays are in device memory. */
void replay_steps(void *stream, int count, float (*positions)[3], float (*velocities)[3],
                  float *mass, float *density);

#ifdef __cplusplus
}
#endif

#endif
