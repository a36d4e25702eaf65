/* A simulation is a small simulator on abut_update, which compares each step with the oracle. A
 * case changes `scene` between steps, and may call the library on the handles. */
#ifndef TESTS_SIMULATION_H
#define TESTS_SIMULATION_H

#include "caller.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/scenes/moving_scene.h"

enum { MAX_ROW_BYTES = 48, SLOTS_PER_SPHERE = 16 };

/* A captured simulation is reserved, and replays one graph of its step. */
typedef enum { GROWING, RESERVED, CAPTURED, HANDLE_MODES } handle_mode;

/* Defines a case whose body follows, and runs once with each `mode`. */
#define IN_EACH_MODE(name)                                                                         \
  static void name##_in(handle_mode mode);                                                         \
  static void name(void) { run_in_each_mode(name##_in); }                                          \
  static void name##_in(handle_mode mode)

/* simulation_new changes an option where the others need that. */
typedef struct {
  scene *scene; /* If this is null, the next six members describe a random one. */
  int64_t capacity;
  int32_t dimensions;
  uint32_t periodic;
  bool is_triclinic, has_ids, has_roles;
  bool has_filters, has_exclusions, has_live_count;

  abut_reach reach;
  abut_search_options search;
  outputs asked;
  input_layout layout;
  abut_grid_options grid;
  handle_mode mode;

  uint32_t tracking; /* These are the tracker's flags, or 0 for no tracker. */
  row_format row;
  int64_t track_interval; /* The simulation asks for events once in this many steps. */
} simulation_options;

/* The ids of a contact ascend, and so do the contacts of a set. */
typedef struct {
  int64_t ids[2];
  int64_t age;   /* The two particles have touched for this many steps. */
  bool has_left; /* The pair has been missing from the list since the latest abut_track. */
} contact;

typedef struct {
  int64_t count;
  contact *items;
} contact_set;

typedef struct {
  simulation_options options;
  moving_scene *moving; /* This is null if the options gave the scene. */
  scene *scene;
  input *input;
  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker;
  captured_step *graph;
  abut_status expected_status; /* The step under way must end with this. */
  force_args forces;
  int64_t max_slots;

  /* These members describe the latest step that succeeded. */
  contact_set touching, tracked; /* `tracked` were touching at the latest abut_track. */
  pair *slots;
  int64_t slot_count, rebuilds;
  const void *history;

  int64_t steps, begun, ended, lost, absent; /* These are totals, to show what a run covered. */
} simulation;

/* ---- simulation.c ---- */

void run_in_each_mode(void (*body)(handle_mode));

simulation_options random_simulation_options(void);

/* These options have a periodic box, ids, roles, a live count, history and events in each step. The
 * rest are random. */
simulation_options full_simulation_options(handle_mode mode);

simulation *simulation_new(simulation_options options);

/* Reserves the result and the tracker, and captures the step if the simulation replays one. */
void reserve_slots(simulation *sim, int64_t slots);

abut_tracker *new_updated_tracker(const simulation *sim);

/* Captures the step again, if the simulation replays one. */
void capture_again(simulation *sim);

/* Copies the scene to the arrays that the library and the force kernel read. */
void upload_scene(simulation *sim);

/* Calls abut_update, the force kernel and, if each step has events, abut_track. */
void enqueue_step(void *sim);

/* Uploads the scene, takes a step and checks it. Returns true if the step rebuilt the list. */
bool take_step(simulation *sim);

/* Takes a step that must fail, and checks that the list and the events are empty. It leaves the
 * failure in last_error, and clears it from the handles. */
void fail_step(simulation *sim, abut_status status);

/* Returns false if each of this simulation's updates rebuilds. */
bool can_skip_rebuilds(const simulation *sim);

static inline bool has_events(const simulation *sim) {
  return sim->options.tracking & (ABUT_TRACK_TOUCHING | ABUT_TRACK_REPORTED);
}

/* ---- changes.c ---- */

moving_scene *scene_for(const simulation_options *options);

/* Changes each coordinate at random by up to `step`. */
void jiggle(simulation *sim, double step);

/* Adds `strain` times coordinate `from` to coordinate `to`, in the positions and the box. */
void strain_box(scene *s, int to, int from, double strain);

/* Puts the scene in cell order with abut_reorder, which must directly follow a step. */
void reorder_scene(simulation *sim);

/* Multiplies the positions and the box by `factor`, and keeps the radii. */
void scale_space(scene *s, double factor);

/* Moves the particles a little, and now and then makes one of the other changes that an update must
 * follow. It must directly follow a step. */
void change_at_random(simulation *sim);

/* Takes a step, and then changes the scene at random before each of the others. */
void run_steps(simulation *sim, int64_t steps);

/* ---- checks.c ---- */

/* Saves a tracker's state, through memory in the given space. */
contacts saved_state(abut_tracker *tracker, memory_space where);

/* Checks that the tracker's state and rows are those of the latest step that succeeded. That step
 * must have had events, if the tracker has any. */
void expect_remembered(const simulation *sim);

/* Fills the rows of a tracker that has restored `state` with those of the latest step. */
void fill_restored_rows(simulation *sim, contacts state);

/* Returns the contact between two ids in either order, or null. */
contact *find_contact(contact_set set, int64_t id_i, int64_t id_j);

/* Checks a row that leads from id_i to id_j against the contact's age in `set`. */
void expect_row(row_format format, const uint8_t *row, contact_set set, int64_t id_i, int64_t id_j);

/* Checks that the events, in host memory, name by their ids what has changed between two sets. */
void expect_changes(const abut_events *events, contact_set before, contact_set now);

/* Checks the list, its geometry and its history rows after a step, and remembers them. Returns true
 * if the step rebuilt the list. */
bool expect_step(simulation *sim);

/* Checks the events of the abut_track that followed the latest step, in host memory. */
void expect_step_events(simulation *sim, const abut_events *events);

#endif
