/* A run is a DEM or an MD simulation with a Verlet list, on any back end. Each particle goes to and
 * fro along a line, at the speed that uses up the skin in STEPS_IN_SKIN steps. A sample is the mean
 * step of one leg of that motion, which is half its swing. */
#ifndef BENCH_VERLET_RUN_H
#define BENCH_VERLET_RUN_H

#include "kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "../harness/memory_space.h"
#include "../harness/method.h"

enum { STEPS_IN_SKIN = 20, STEPS_IN_LEG = 2 * STEPS_IN_SKIN, MAX_RUN_ARRAYS = 24 };

/* A frozen list is never updated, so such a run shows the cost of the physics alone. */
typedef enum run_way { RUN_UPDATE, RUN_TEXTBOOK, RUN_FROZEN } run_way;

/* A sample times whole steps, or else one of these parts. */
typedef enum run_part { PART_STEP, PART_REBUILD, PART_REORDER, PART_WALLS, PART_PREPARE } run_part;

/* A step has no walls, or searches them in its update, or on a second stream beside its pairs. */
typedef enum run_walls { WALLS_NONE, WALLS_IN_UPDATE, WALLS_BESIDE } run_walls;

typedef struct verlet_run verlet_run;
typedef bool run_work(verlet_run *run);

/* An executor is how a back end does the work. Its functions enqueue it on a GPU, except `read`. */
typedef struct run_executor {
  const memory_space *space;
  int32_t lanes_in_row;
  void (*for_each)(verlet_run *run, verlet_kernel kernel, int64_t count);
  bool (*scan_cells)(verlet_run *run);
  bool (*zero)(verlet_run *run, void *to, size_t bytes);
  bool (*copy)(verlet_run *run, void *to, const void *from, size_t bytes);
  bool (*read)(verlet_run *run, void *to_host, const void *from, size_t bytes);
  /* `time` does the same work `times` times, and adds its time to run->seconds. */
  bool (*time)(verlet_run *run, run_work *work, int times);
  /* `beside` does two kinds of work, at once where the back end can. */
  bool (*beside)(verlet_run *run, run_work *first, run_work *second);
} run_executor;

struct verlet_run {
  /* The back end's method sets these two before run_open. */
  const run_executor *executor;
  abut_grid_options options;

  verlet_data data;
  run_way way;
  run_part part;
  bool has_events;
  int64_t capacity, legs, steps, textbook_rebuilds;
  double seconds;       /* of the latest sample */
  double changed_share; /* of the entries, in a rebuild */
  double box[9];
  abut_particles particles;
  abut_reach reach;
  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker;
  abut_error error;

  run_walls walls;
  abut_wall wall;
  abut_wall_search wall_search;
  int64_t wall_capacity, expected_wall_contacts;
  float *mesh; /* the vertices, if they are not the scene's */
  void *arrays[MAX_RUN_ARRAYS];
  int array_count;
};

/* Fails with abut's message unless `status` is ABUT_OK. */
bool run_ok(const verlet_run *run, abut_status status);

bool run_open(verlet_run *run, bench_case *parsed);
void run_close(verlet_run *run);

/* These serve a bench_method whose state starts with a verlet_run. */
bool run_sample(void *state);
double run_seconds(const void *state);
bool run_inspect(void *state, bench_report *report);

/* These are the two halves of a step before the integration. */
bool run_keep_list(verlet_run *run);
bool run_forces(verlet_run *run);

/* These are in walls.c. The second times PART_PREPARE. */
bool run_open_walls(verlet_run *run, bench_case *parsed);
bool run_prepare_walls(verlet_run *run);
bool run_search_walls(verlet_run *run);
bool run_inspect_walls(verlet_run *run, bench_report *report);
void run_close_walls(verlet_run *run);

#ifdef __cplusplus
}
#endif

#endif
