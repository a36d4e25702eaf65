/* This file makes a run's particles, and its list by either way. */
#include "run.h"

#include <stdlib.h>

/* DEM has the first margin. MD takes the second out of the scene's cutoff. */
#define DEM_MARGIN 0.15
#define MD_MARGIN_SHARE (0.3 / 2.8)

/* Returns a zeroed array in the back end's memory, which run_close frees. A failure leaves a null
 * in run->arrays. */
static void *new_array(verlet_run *run, int64_t count, size_t width) {
  void *array = run->executor->space->allocate((size_t)count * width);
  run->arrays[run->array_count++] = array;
  return array && run->executor->zero(run, array, (size_t)count * width) ? array : NULL;
}

static bool has_all_arrays(const verlet_run *run) {
  for (int k = 0; k < run->array_count; k++)
    if (!run->arrays[k]) return bench_fail("out of memory");
  return true;
}

/* Returns a number from 0 to 1 that seems random. */
static float scattered(uint32_t seed) {
  seed = (seed ^ seed >> 16) * 0x7A3C59E5U;
  seed = (seed ^ seed >> 15) * 0x2C1B3C6DU;
  return (float)((seed ^ seed >> 16) >> 8) * 0x1p-24F;
}

static float_quad velocity_of(const verlet_data *data, int32_t i) {
  const float z = 2 * scattered(2 * (uint32_t)i) - 1, across = sqrtf(1 - z * z);
  const float angle = 6.2831853F * scattered(2 * (uint32_t)i + 1);
  const triple direction = {across * cosf(angle), across * sinf(angle), z};
  return quad_of(data->margin / 2 / (STEPS_IN_SKIN - 0.5F), direction, 0);
}

/* Finds how many entries begin or end in the two rebuilds of a leg, whichever is more, with a plain
 * tracker. Also sets the capacity, a little above the longest list. It moves `spheres`. */
static bool measure_changes(verlet_run *run, float_quad *spheres, const float_quad *velocities) {
  abut_particles particles = run->particles;
  abut_events events = {.size = sizeof events};
  abut_grid *grid = NULL;
  abut_result *result = NULL;
  abut_tracker *tracker = NULL;
  abut_error *error = &run->error;
  particles.memory = ABUT_MEMORY_HOST;
  particles.x = spheres;
  particles.radii = &spheres->w;
  bool good = run_ok(run, abut_grid_create(&run->options, &grid, error)) &&
              run_ok(run, abut_result_create(grid, NULL, &result, error)) &&
              run_ok(run, abut_tracker_create(grid, NULL, &tracker, error));
  for (int steps = 0; good && steps <= STEPS_IN_LEG; steps += STEPS_IN_SKIN) {
    good = run_ok(run, abut_build(grid, &particles, &run->reach, error)) &&
           run_ok(run, abut_search(grid, NULL, result, error)) &&
           run_ok(run, abut_track(grid, result, tracker, error)) &&
           run_ok(run, abut_tracker_wait(tracker, &events, error));
    const int64_t changed = ABUT_MAX(events.begun_count, events.ended_count);
    if (steps)
      run->changed_share += (double)changed / (double)events.count * STEPS_IN_SKIN / STEPS_IN_LEG;
    run->capacity = ABUT_MAX(run->capacity, events.count + events.count / 16 + 100);
    for (int32_t i = 0; i < run->data.count; i++)
      spheres[i] =
          quad_of(1, combine(1, vector_of(spheres[i]), STEPS_IN_SKIN, vector_of(velocities[i])),
                  spheres[i].w);
  }
  abut_tracker_destroy(tracker);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return good;
}

static bool open_particles(verlet_run *run, const scene *loaded) {
  verlet_data *data = &run->data;
  const size_t count = (size_t)data->count, bytes = count * sizeof(float_quad);
  const memory_space *space = run->executor->space;
  float_quad **const arrays[] = {&data->spheres, &data->velocities, &data->spins, &data->forces,
                                 &data->torques};
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
    *arrays[k] = new_array(run, data->count, sizeof(float_quad));
  float_quad *spheres = has_all_arrays(run) ? malloc(2 * bytes) : NULL, first;
  if (!spheres) return bench_fail("out of memory");
  float_quad *velocities = spheres + count;
  for (size_t i = 0; i < count; i++) {
    const float *at = (const float *)loaded->xyz + 3 * i, *radii = loaded->radii;
    spheres[i] = (float_quad){at[0], at[1], at[2], radii ? radii[i] : 0};
    velocities[i] = velocity_of(data, (int32_t)i);
  }
  run->particles = (abut_particles){.size = sizeof run->particles,
                                    .count = data->count,
                                    .type = ABUT_FLOAT32,
                                    .memory = space->memory,
                                    .x = data->spheres,
                                    .stride = sizeof(float_quad),
                                    .radii = &data->spheres->w,
                                    .radius_stride = sizeof(float_quad),
                                    .periodic = data->side > 0 ? ABUT_PERIODIC_XYZ : 0,
                                    .box = run->box};
  /* The read waits until the arrays have been zeroed. */
  const bool good = run->executor->read(run, &first, data->spheres, sizeof first) &&
                    space->fill(data->spheres, spheres, bytes) &&
                    space->fill(data->velocities, velocities, bytes) &&
                    measure_changes(run, spheres, velocities);
  free(spheres);
  return good;
}

static padded_rows new_rows(verlet_run *run) {
  const verlet_data *data = &run->data;
  const int64_t slots = (int64_t)data->count * data->width;
  return (padded_rows){new_array(run, data->count, sizeof(int32_t)),
                       new_array(run, slots, sizeof(int32_t)),
                       data->is_dem ? new_array(run, slots, sizeof(triple)) : NULL};
}

/* The reference positions start at 0, so the first step builds the list. */
static bool open_textbook(verlet_run *run, const scene *loaded) {
  verlet_data *data = &run->data;
  textbook_cells *cells = &data->cells;
  const float reach = (float)loaded->header.cutoff + (data->is_dem ? data->margin : 0);
  float extent = data->side;
  for (size_t k = 0; data->side == 0 && k < 3 * (size_t)data->count; k++)
    extent = fmaxf(extent, ((const float *)loaded->xyz)[k] + 4 * reach);
  const int32_t across = (int32_t)(extent / reach);
  if (across < 3 || across > 1000) return bench_fail("the scene does not suit a dense cell list");
  data->cell_width = extent / (float)across;
  for (int k = 0; k < 3; k++) {
    cells->across[k] = across;
    cells->origin[k] = data->side > 0 ? 0 : -2 * reach;
  }
  cells->count = across * across * across;
  cells->starts = new_array(run, cells->count + 1, sizeof(int32_t));
  cells->order = new_array(run, data->count, sizeof(int32_t));
  cells->positions = new_array(run, data->count, sizeof(float_quad));
  data->ranks = new_array(run, data->count, sizeof(int32_t));
  data->flags = new_array(run, 2, sizeof(int32_t));
  data->reference = new_array(run, data->count, sizeof(float_quad));
  data->spare = new_array(run, data->count, sizeof(float_quad));
  data->width = (int32_t)(3 * run->capacity / data->count) + (data->is_dem ? 0 : 24);
  data->rows = new_rows(run);
  if (data->is_dem) data->old_rows = new_rows(run);
  return has_all_arrays(run);
}

static bool open_tracker(verlet_run *run) {
  verlet_data *data = &run->data;
  const abut_tracker_options options = {.size = sizeof options,
                                        .flags = ABUT_TRACK_UPDATES |
                                                 (run->has_events ? ABUT_TRACK_REPORTED : 0),
                                        .row_bytes = sizeof(triple),
                                        .signed_count = 3,
                                        .type = ABUT_FLOAT32};
  const abut_event_buffers room = {.size = sizeof room, .capacity = run->capacity};
  abut_events events = {.size = sizeof events};
  if (!run_ok(run, abut_tracker_create(run->grid, &options, &run->tracker, &run->error)) ||
      !run_ok(run, abut_tracker_reserve(run->grid, &room, run->tracker, &run->error)) ||
      !run_ok(run, abut_tracker_view(run->tracker, &events, &run->error)))
    return false;
  data->springs = events.history;
  data->contacts = events.contacts;
  return true;
}

/* The ids are scattered, as they are after a long run with reordering. */
static bool give_ids(verlet_run *run) {
  const size_t count = (size_t)run->data.count;
  int64_t *ids = malloc(count * sizeof *ids);
  if (!ids) return bench_fail("out of memory");
  for (size_t i = 0; i < count; i++) ids[i] = (uint32_t)(i * 0x9E3779B1U);
  run->particles.ids = run->arrays[run->array_count++] =
      space_copy(run->executor->space, ids, count * sizeof *ids);
  free(ids);
  return has_all_arrays(run);
}

static bool open_list(verlet_run *run) {
  verlet_data *data = &run->data;
  abut_error *error = &run->error;
  const abut_result_options options = {
      .size = sizeof options,
      .layout = data->is_dem && run->options.backend == ABUT_BACKEND_CUDA ? ABUT_LAYOUT_PAIRS
                                                                          : ABUT_LAYOUT_CSR,
      .flags = data->is_dem ? 0 : ABUT_LIST_FULL};
  const abut_buffers room = {.size = sizeof room,
                             .capacity = data->is_dem ? run->capacity : 2 * run->capacity,
                             .flags = ABUT_RESERVE_UPDATE};
  data->list.size = sizeof data->list;
  return run_ok(run, abut_grid_create(&run->options, &run->grid, error)) &&
         run_ok(run, abut_grid_reserve(run->grid, &run->particles, &run->reach, error)) &&
         run_ok(run, abut_result_create(run->grid, &options, &run->result, error)) &&
         run_ok(run, abut_result_reserve(run->grid, NULL, &room, run->result, error)) &&
         run_ok(run, abut_result_view(run->result, &data->list, error)) &&
         run_ok(run, abut_result_geometry(run->result, &data->geometry, error)) &&
         (!data->is_dem || open_tracker(run));
}

bool run_open(verlet_run *run, bench_case *parsed) {
  const scene_header *header = &parsed->scene.header;
  verlet_data *data = &run->data;
  run->way =
      (run_way)case_choice(parsed, "by", (const char *[]){"update", "textbook", "frozen", NULL});
  run->part = (run_part)case_choice(
      parsed, "part", (const char *[]){"step", "rebuild", "reorder", "walls", "prepare", NULL});
  run->walls =
      (run_walls)case_choice(parsed, "walls", (const char *[]){"none", "update", "beside", NULL});
  data->is_dem = parsed->output == OUTPUT_DEM;
  run->has_events = data->is_dem && run->way == RUN_UPDATE && case_value(parsed, "events");
  if (header->real_bytes != 4 || header->has_radii != data->is_dem || header->box[3] != 0)
    return bench_fail("a run needs float32 in open space or a cube, with radii only for dem");
  data->count = (int32_t)header->count;
  data->margin = (float)(data->is_dem ? DEM_MARGIN : MD_MARGIN_SHARE * header->cutoff);
  data->cutoff = data->is_dem ? 0 : (float)header->cutoff - data->margin;
  data->side = (float)header->box[0];
  data->response = 1e-12F;
  run->box[0] = run->box[4] = run->box[8] = data->side;
  run->options.size = sizeof run->options;
  run->reach =
      (abut_reach){.size = sizeof run->reach, .cutoff = data->cutoff, .margin = data->margin};
  if (!open_particles(run, &parsed->scene)) return false;
  if (run->way == RUN_TEXTBOOK) return open_textbook(run, &parsed->scene) && run_keep_list(run);
  return (!case_value(parsed, "ids") || give_ids(run)) && open_list(run) &&
         (!(run->walls || run->part >= PART_WALLS) || run_open_walls(run, parsed)) &&
         run_keep_list(run);
}

void run_close(verlet_run *run) {
  run_close_walls(run);
  abut_tracker_destroy(run->tracker);
  abut_result_destroy(run->result);
  abut_grid_destroy(run->grid);
  while (run->array_count) run->executor->space->release(run->arrays[--run->array_count]);
}
