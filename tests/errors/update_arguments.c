/* abut_update, abut_reorder and their trackers refuse bad arguments at once, and do no harm. */
#include "stepping/simulation/simulation.h"

/* Checks that an update of the simulation's particles is refused with these handles. */
#define REFUSES_HANDLES(words, grid, result, tracker)                                              \
  REFUSED_FOR(words, abut_update, grid, &sim->input->particles, &sim->options.reach, NULL, result, \
              tracker)

static simulation *started(handle_mode mode) {
  simulation_options options = full_simulation_options(mode);
  options.asked.fields = 0;
  options.tracking = ABUT_TRACK_UPDATES | ABUT_TRACK_REPORTED;
  simulation *sim = simulation_new(options);
  take_step(sim);
  return sim;
}

static void expect_unharmed(simulation *sim) {
  abut_geometry_view view;
  OK(abut_result_geometry, sim->result, &view);
  CHECK(!take_step(sim) || !can_skip_rebuilds(sim));
}

static void tracker_options(void) {
  const uint32_t updates = ABUT_TRACK_UPDATES;
  const struct {
    const char *words;
    abut_tracker_options options;
  } refused[] = {{"not both", {.flags = updates | ABUT_TRACK_TOUCHING | ABUT_TRACK_REPORTED}},
                 {"need ABUT_TRACK_UPDATES", {.flags = ABUT_TRACK_REPORTED}},
                 {"need ABUT_TRACK_UPDATES", {.row_bytes = 4}},
                 {"row_bytes", {.flags = updates, .row_bytes = -1}},
                 {"row_bytes", {.flags = updates, .row_bytes = (int64_t)1 << 31}},
                 {"signed_count", {.flags = updates, .row_bytes = 15, .signed_count = 2}},
                 {"signed_count", {.flags = updates, .row_bytes = 8, .signed_count = -1}},
                 {"type", {.flags = updates, .row_bytes = 8, .type = 2}}};
  abut_grid *grid = default_grid();
  for (int k = 0; k < LENGTH(refused); k++) {
    abut_tracker_options options = refused[k].options;
    abut_tracker *tracker;
    options.size = sizeof options;
    REFUSED_FOR(refused[k].words, abut_tracker_create, grid, &options, &tracker);
    CHECK(!tracker && !strstr(last_error.message, "history->"));
  }
}

IN_EACH_MODE(arguments_of_an_update) {
  simulation *sim = started(mode);
  abut_grid *grid = sim->grid;
  abut_result *result = sim->result;
  const abut_particles *p = &sim->input->particles;
  const abut_reach *reach = &sim->options.reach, gather = radius_reach(ABUT_REACH_GATHER, 0.1);
  const abut_search_options queries = {.size = sizeof queries, .queries = p};
  const abut_search_options own_reach = {.size = sizeof own_reach, .reach = reach};
  const abut_search_options negative = {.size = sizeof negative, .max_pairs = -1};
  abut_particles no_box = *p;
  no_box.box = NULL;
  REFUSES_HANDLES("grid", NULL, result, NULL);
  REFUSES_HANDLES("result", grid, NULL, NULL);
  REFUSED_FOR("particles", abut_update, grid, NULL, reach, NULL, result, NULL);
  REFUSED_FOR("box", abut_update, grid, &no_box, reach, NULL, result, NULL);
  REFUSED_FOR("no queries", abut_update, grid, p, reach, &queries, result, NULL);
  REFUSED_FOR("no reach", abut_update, grid, p, reach, &own_reach, result, NULL);
  REFUSED_FOR("max_pairs", abut_update, grid, p, reach, &negative, result, NULL);
  REFUSED_FOR("full list", abut_update, grid, p, &gather, NULL, result, NULL);
  expect_unharmed(sim);
}

static void handles_of_the_wrong_kind(void) {
  simulation *sim = started(GROWING);
  abut_grid *grid = sim->grid;
  abut_grid *other = new_grid((abut_grid_options){.index_base = !sim->options.asked.index_base});
  REFUSES_HANDLES("needs a list", grid, new_result(grid, (outputs){.layout = ABUT_LAYOUT_COUNTS}),
                  NULL);
  REFUSES_HANDLES("half list", grid, new_result(grid, (outputs){.flags = ABUT_LIST_FULL}),
                  sim->tracker);
  REFUSES_HANDLES("created with ABUT_TRACK_UPDATES", grid, sim->result, new_tracker(grid, 0));
  REFUSES_HANDLES("ABUT_FIELD_TOUCHING", grid, sim->result,
                  new_tracker(grid, ABUT_TRACK_UPDATES | ABUT_TRACK_TOUCHING));
  REFUSES_HANDLES("index base", grid, new_result(other, (outputs){0}), NULL);
  REFUSES_HANDLES("index base", grid, sim->result, new_tracker(other, ABUT_TRACK_UPDATES));
  REFUSES_HANDLES("all reserved", grid, reserved_result(grid, (outputs){0}, 9, ABUT_RESERVE_UPDATE),
                  NULL);
  expect_unharmed(sim);
}

static void handles_with_the_wrong_reserve(void) {
  simulation *sim = started(RESERVED);
  abut_grid *grid = sim->grid;
  abut_tracker *tracker = new_updated_tracker(sim);
  REFUSES_HANDLES("all reserved", grid, new_result(grid, (outputs){0}), NULL);
  REFUSES_HANDLES("all reserved", grid, sim->result, tracker);
  REFUSES_HANDLES("ABUT_RESERVE_UPDATE", grid,
                  reserved_result(grid, (outputs){0}, 9, ABUT_RESERVE_REFRESH), NULL);
  OK(abut_tracker_reserve, grid, event_buffers_for(sim->max_slots - 1), tracker);
  REFUSES_HANDLES("a slot for each entry", grid, sim->result, tracker);

  const abut_search_options queries = {.size = sizeof queries, .queries = &sim->input->particles};
  const abut_buffers buffers = {.size = sizeof buffers, .flags = ABUT_RESERVE_UPDATE};
  REFUSED_FOR("no refresh or update", abut_result_reserve, grid, &queries, &buffers, sim->result);
  abut_particles more = sim->input->particles;
  more.bodies = more.ids;
  REFUSED_FOR("same arrays", abut_update, grid, &more, &sim->options.reach, NULL, sim->result,
              NULL);
  more = sim->input->particles;
  more.count++;
  RETURNS(ABUT_ERROR_CAPACITY, abut_update, grid, &more, &sim->options.reach, NULL, sim->result,
          sim->tracker);
  EQUAL(last_error.needed_particles, more.count);
  expect_unharmed(sim);
}

/* The result was reserved before the grid was, again, for particles with a box. */
static void a_result_with_too_little_for_its_grid(void) {
  const abut_reach reach = cutoff_reach(1, 0.1);
  const outputs asked = {.fields = ABUT_FIELD_DISTANCE};
  const scene *open = ON_X(0, 0.5, 4.75), *periodic = in_cube(scene_copy(open), 5);
  const abut_buffers buffers = {
      .size = sizeof buffers, .capacity = 9, .flags = ABUT_RESERVE_UPDATE};
  abut_grid *grid = default_grid();
  OK(abut_grid_reserve, grid, plain_input(open), &reach);
  abut_result *result = reserved_result(grid, asked, 9, ABUT_RESERVE_UPDATE);
  OK(abut_grid_reserve, grid, plain_input(periodic), &reach);
  OK(abut_update, grid, plain_input(open), &reach, NULL, result, NULL);
  REFUSED_FOR("same arrays", abut_update, grid, plain_input(periodic), &reach, NULL, result, NULL);
  OK(abut_search, grid, NULL, result);
  EQUAL(fetched(result, ABUT_OK).count, 1);
  OK(abut_grid_reserve, grid, plain_input(periodic), &reach);
  OK(abut_result_reserve, grid, NULL, &buffers, result);
  OK(abut_update, grid, plain_input(periodic), &reach, NULL, result, NULL);
  EQUAL(fetched(result, ABUT_OK).count, 3);
}

static void events_follow_an_update(void) {
  simulation *sim = started(GROWING);
  abut_grid *grid = sim->grid;
  const abut_history history = {.size = sizeof history};
  REFUSED_FOR("carries the history itself", abut_carry, sim->tracker, &history);
  REFUSED_FOR("no events", abut_track, grid, sim->result, new_tracker(grid, ABUT_TRACK_UPDATES));
  REFUSED_FOR("must follow", abut_track, grid, sim->result, new_updated_tracker(sim));
  REFUSED_FOR("must follow", abut_track, grid, new_result(grid, (outputs){0}), sim->tracker);
  REFUSED_FOR("result", abut_track, grid, NULL, sim->tracker);
  expect_unharmed(sim);
  OK(abut_search, grid, NULL, sim->result);
  REFUSED_FOR("must follow", abut_track, grid, sim->result, sim->tracker);
  CHECK(take_step(sim));
  OK(abut_tracker_restore, sim->tracker, ABUT_MEMORY_HOST, NULL, 0);
  REFUSED_FOR("must follow", abut_track, grid, sim->result, sim->tracker);
}

static void geometry_views(void) {
  const simulation *sim = started(GROWING);
  abut_geometry_view view;
  abut_result *shifted = new_result(sim->grid, (outputs){.fields = ABUT_FIELD_SHIFT});
  REFUSED_FOR("result", abut_result_geometry, NULL, &view);
  REFUSED_FOR("view", abut_result_geometry, sim->result, NULL);
  RETURNS(ABUT_ERROR_VERSION, abut_result_geometry_checked, sim->result, ABUT_VIEW_VERSION + 1,
          &view);
  REFUSED_FOR("not been updated", abut_result_geometry, shifted, &view);
  OK(abut_update, sim->grid, &sim->input->particles, &sim->options.reach, NULL, shifted, NULL);
  REFUSED_FOR("stores shifts", abut_result_geometry, shifted, &view);
  OK(abut_result_geometry, sim->result, &view);
  OK(abut_search, sim->grid, NULL, sim->result);
  REFUSED_FOR("since its latest search", abut_result_geometry, sim->result, &view);
}

static void arguments_of_a_reorder(void) {
  const abut_reach reach = cutoff_reach(1, 0.1);
  abut_grid *grid = default_grid();
  scene *s = ON_X(0, 0.5);
  const abut_particle_array array = {to_device((int32_t[]){0, 1}, 8), 4};
  REFUSED_FOR("grid", abut_reorder, NULL, &array, 1);
  REFUSED_FOR("built", abut_reorder, grid, &array, 1);
  build_scene(grid, s, reach);
  OK(abut_reorder, grid, NULL, 0);
  REFUSED_FOR("count", abut_reorder, grid, &array, -1);
  REFUSED_FOR("arrays", abut_reorder, grid, NULL, 1);
  REFUSED_FOR("data", abut_reorder, grid, (&(abut_particle_array){NULL, 4}), 1);
  REFUSED_FOR("element_bytes", abut_reorder, grid, (&(abut_particle_array){array.data, -4}), 1);
  const abut_particle_array twice[] = {array, array};
  const abut_particle_array halves[] = {{array.data, 2}, {(char *)array.data + 4, 2}};
  const abut_particle_array overlapping[] = {{(char *)array.data + 3, 2}, {array.data, 2}};
  REFUSED_FOR("arrays[0] and arrays[1] share", abut_reorder, grid, twice, 2);
  REFUSED_FOR("share memory", abut_reorder, grid, overlapping, 2);
  OK(abut_reorder, grid, halves, 2);
  if (on_cuda()) REFUSED_FOR("address", abut_reorder, grid, (&(abut_particle_array){s->x, 24}), 1);

  abut_result *result = new_result(grid, (outputs){0});
  OK(abut_update, grid, plain_input(s), &reach, NULL, result, NULL);
  OK(abut_reorder, grid, &array, 1);
  OK(abut_update, grid, plain_input(s), &reach, NULL, result,
     new_tracker(grid, ABUT_TRACK_UPDATES));
  REFUSED_FOR("particles.ids", abut_reorder, grid, &array, 1);
  grid = default_grid();
  build_scene(grid, s, reach);
  OK(abut_search, grid, NULL, result);
  OK(abut_track, grid, result, new_tracker(grid, 0));
  REFUSED_FOR("particles.ids", abut_reorder, grid, &array, 1);

  s->ids = (int64_t[]){5, 6};
  build_scene(grid, s, reach);
  OK(abut_reorder, grid, &array, 1);
  s->exclusion_offsets = (int64_t[]){0, 1, 1};
  s->exclusions = (int32_t[]){1};
  build_scene(grid, s, reach);
  REFUSED_FOR("exclusions", abut_reorder, grid, &array, 1);
}

static void try_to_capture(void *simulation_pointer) {
  const simulation *sim = simulation_pointer;
  RETURNS(ABUT_ERROR_CAPTURE, abut_update, sim->grid, &sim->input->particles, &sim->options.reach,
          &sim->options.search, sim->result, sim->tracker);
  if (sim->options.mode == GROWING) RETURNS(ABUT_ERROR_CAPTURE, abut_reorder, sim->grid, NULL, 0);
}

/* Neither growing handles nor particles in host memory can be captured. */
static void what_cannot_be_captured(void) {
  for (handle_mode mode = GROWING; mode <= RESERVED; mode++) {
    simulation_options options = full_simulation_options(mode);
    options.asked.fields = 0;
    options.layout.where = mode == GROWING ? IN_DEVICE : IN_HOST;
    simulation *sim = simulation_new(options);
    take_step(sim);
    capture_step(try_to_capture, sim);
    expect_unharmed(sim);
  }
}

TEST_MAIN(CASE(tracker_options), CASE(arguments_of_an_update), CASE(handles_of_the_wrong_kind),
          CASE(handles_with_the_wrong_reserve), CASE(a_result_with_too_little_for_its_grid),
          CASE(events_follow_an_update), CASE(geometry_views), CASE(arguments_of_a_reorder),
          CUDA_CASE(what_cannot_be_captured))
