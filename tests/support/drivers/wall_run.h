/* This driver moves spheres and walls, and checks each step's events and history against the rule
 * for continuing a contact. Each row holds the serial number of its contact. */
#ifndef TESTS_WALL_RUN_H
#define TESTS_WALL_RUN_H

#include "support/fixtures/input.h"
#include "support/fixtures/wall_handles.h"

enum { MAX_RUN_SPHERES = 150, WALL_SLOTS = 8 * MAX_RUN_SPHERES };

typedef struct {
  int64_t id, wall, serial; /* A slot with no contact has the serial number 0. */
  point normal;
} known_contact;

typedef struct {
  wall_scene *walls;
  scene *spheres;
  double time;
  input *in;
  abut_grid *grid;
  abut_wall_search search;
  double *poses;      /* in the back end's memory */
  abut_result *pairs; /* If this is set, a step is an update. */
  abut_reach reach;
  abut_buffers pair_buffers;
  captured_step *step; /* If this is set, the handles are reserved. */
  uint32_t flags;
  known_contact known[WALL_SLOTS];
  int64_t known_count, serials, continued;
} wall_run;

/* Creates a run with growing handles, among a tube, a second wall and a plane. The index base must
 * be 0. */
wall_run *new_wall_run(int64_t spheres, surface second, abut_grid_options options);

/* Reserves every handle, with room for `capacity` wall contacts, and captures the step. */
void reserve_wall_run(wall_run *r, int64_t capacity);
void capture_wall_step(wall_run *r);

/* Moves the spheres and the walls by about `distance`, and swaps so many pairs of spheres. */
void move_wall_run(wall_run *r, double distance, int swaps);

/* Copies the spheres and the poses to the arrays that the library reads. */
void upload_wall_run(wall_run *r);

/* Calls abut_update or abut_search_walls. */
abut_status call_wall_step(const wall_run *r, abut_error *error);

/* Uploads, and takes a step. With growing handles it must return `status`. */
void run_wall_step(wall_run *r, abut_status status);

/* Checks the latest step, and writes the serial numbers of its new contacts to their rows. */
void check_wall_step(wall_run *r);

/* Moves, takes a step and checks it, so many times. */
void advance_wall_run(wall_run *r, int steps);

/* Takes a step whose search of walls must fail, and then clears the failure. */
void fail_wall_step(wall_run *r, abut_status status);

abut_events wall_events_of(const wall_run *r);

#endif
