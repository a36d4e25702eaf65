/* These are the variables that the blocks of dem.md share. */
#ifndef TESTS_DOCS_DEM_H
#define TESTS_DOCS_DEM_H

#include <abut/geometry.h>

#ifdef __cplusplus
extern "C" {
#endif

extern abut_grid *grid;
extern abut_result *result;
extern abut_tracker *tracker;
extern abut_particles particles;
extern abut_reach reach;

/* Captures a step, replays it twice, and waits. The spheres are in device memory. */
void replay_steps(void *stream, int capacity, abut_pairs pairs, abut_geometry_view view,
                  abut_events events, const abut_sphere32 *spheres);

#ifdef __cplusplus
}
#endif

#endif
