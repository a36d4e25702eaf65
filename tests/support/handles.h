/* Handles on the back end under test, which belong to the current scope. */
#ifndef TESTS_HANDLES_H
#define TESTS_HANDLES_H

#include "compare.h"

/* The ways in which this back end can do the same work: each instruction set, with 1, 2 and 7
 * threads among them, or each CUDA sort. */
int engine_count(void);
abut_grid_options engine(int index);

/* Fills in the size and, where they are zero, the back end and this thread's stream. */
abut_grid *new_grid(abut_grid_options options);
abut_grid *default_grid(void);
abut_result *new_result(abut_grid *grid, outputs asked);
abut_tracker *new_tracker(abut_grid *grid, uint32_t flags);
abut_ticket *new_ticket(abut_grid *grid, uint32_t flags);

/* A result with room for `capacity` entries, on a grid that is built or reserved. */
abut_result *reserved_result(abut_grid *grid, outputs asked, int64_t capacity, uint32_t flags);

const abut_event_buffers *slots_for(int64_t capacity);

/* Presents the scene as plain float64 arrays. */
void build_scene(abut_grid *grid, const scene *s, abut_reach reach);

/* The outputs in host memory, after a step that gave `status`. */
abut_pairs fetched(abut_result *result, abut_status status);

/* Searches with the defaults into a new result, and compares it with the oracle's answer. */
abut_pairs expect_search(abut_grid *grid, outputs asked, const answer *expected);

/* Builds and searches a small scene, to show that the handles still work. */
void expect_usable(abut_grid *grid);

double statistic(abut_grid *grid, const char *name);

void note_grid(const abut_grid_options *options);

#endif
