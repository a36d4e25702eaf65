/* These are the variables that the blocks of molecular.md share. */
#ifndef TESTS_DOCS_MD_H
#define TESTS_DOCS_MD_H

#include <abut/geometry.h>

#ifdef __cplusplus
extern "C" {
#endif

extern abut_grid *grid;
extern abut_result *result;
extern abut_particles atoms;
extern abut_reach reach;

/* Captures a step, replays it twice, and waits. The arrays are in device memory. */
void replay_steps(void *stream, int count, abut_pairs list, abut_geometry_view view,
                  const void *positions, void *forces);

#ifdef __cplusplus
}
#endif

#endif
