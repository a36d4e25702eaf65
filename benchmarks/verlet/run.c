/* This file makes a run's steps, and times and checks them. */
#include "run.h"

#include <stdlib.h>

bool run_ok(const verlet_run *run, abut_status status) {
  return status == ABUT_OK || bench_fail("%s", run->error.message);
}

static void for_each_particle(verlet_run *run, verlet_kernel kernel) {
  run->executor->for_each(run, kernel, run->data.count);
}

static bool rebuild_textbook(verlet_run *run) {
  verlet_data *data = &run->data;
  const run_executor *executor = run->executor;
  if (data->is_dem) {
    const padded_rows spare = data->old_rows;
    data->old_rows = data->rows;
    data->rows = spare;
  }
  run->textbook_rebuilds++;
  if (!executor->zero(run, data->flags, sizeof *data->flags) ||
      !executor->zero(run, data->cells.starts, ((size_t)data->cells.count + 1) * sizeof(int32_t)))
    return false;
  for_each_particle(run, KERNEL_textbook_count);
  if (!executor->scan_cells(run)) return false;
  for_each_particle(run, KERNEL_textbook_sort);
  for_each_particle(run, KERNEL_textbook_list);
  return true;
}

/* The textbook has the host read a flag in each step. */
bool run_keep_list(verlet_run *run) {
  const abut_search_options options = {
      .size = sizeof options, .walls = run->walls == WALLS_IN_UPDATE ? &run->wall_search : NULL};
  if (run->way != RUN_TEXTBOOK)
    return run_ok(run, abut_update(run->grid, &run->particles, &run->reach, &options, run->result,
                                   run->tracker, &run->error));
  int32_t flags[2];
  for_each_particle(run, KERNEL_textbook_check);
  if (!run->executor->read(run, flags, run->data.flags, sizeof flags)) return false;
  if (flags[1]) return bench_fail("a row of the textbook list has overflowed");
  return !flags[0] || rebuild_textbook(run);
}

bool run_forces(verlet_run *run) {
  const run_executor *executor = run->executor;
  if (run->way == RUN_TEXTBOOK)
    for_each_particle(run, run->data.is_dem ? KERNEL_textbook_dem : KERNEL_textbook_md);
  else if (run->data.is_dem && run->data.list.offsets)
    for_each_particle(run, KERNEL_dem_row);
  else if (run->data.is_dem)
    executor->for_each(run, KERNEL_dem_entry, run->capacity);
  else
    executor->for_each(run, KERNEL_md_row, (int64_t)run->data.count * executor->lanes_in_row);
  return !run->has_events ||
         run_ok(run, abut_track(run->grid, run->result, run->tracker, &run->error));
}

static bool pair_half(verlet_run *run) {
  return (run->way == RUN_FROZEN || run_keep_list(run)) && run_forces(run);
}

static bool wall_half(verlet_run *run) {
  if (run->walls == WALLS_BESIDE && !run_search_walls(run)) return false;
  if (run->walls) run->executor->for_each(run, KERNEL_wall_entry, run->wall_capacity);
  return true;
}

static bool step(verlet_run *run) {
  if (run->walls == WALLS_BESIDE ? !run->executor->beside(run, pair_half, wall_half)
                                 : !pair_half(run) || !wall_half(run))
    return false;
  for_each_particle(run, KERNEL_integrate);
  return true;
}

/* Times the update after each STEPS_IN_SKIN steps of motion. */
static bool time_rebuilds(verlet_run *run) {
  for (int steps = 1; steps <= STEPS_IN_LEG; steps++) {
    if (steps % STEPS_IN_SKIN == 0 && !run_forces(run)) return false;
    for_each_particle(run, KERNEL_integrate);
    if (steps % STEPS_IN_SKIN == 0 && !run->executor->time(run, run_keep_list, 1)) return false;
  }
  run->seconds *= (double)STEPS_IN_SKIN / STEPS_IN_LEG;
  return true;
}

/* Only the arrays that are zero between steps are reordered, so the run is not disturbed. */
static bool reorder(verlet_run *run) {
  verlet_data *data = &run->data;
  float_quad *const spheres = data->spheres;
  const abut_particle_array arrays[] = {{data->forces, sizeof(float_quad)},
                                        {data->torques, sizeof(float_quad)}};
  if (run->way != RUN_TEXTBOOK) return run_ok(run, abut_reorder(run->grid, arrays, 2, &run->error));
  bool good = true;
  for (int k = 0; good && k < 2; k++) {
    data->spheres = arrays[k].data;
    for_each_particle(run, KERNEL_textbook_gather);
    good = run->executor->copy(run, data->spheres, data->spare,
                               (size_t)data->count * sizeof(float_quad));
  }
  data->spheres = spheres;
  return good;
}

bool run_sample(void *state) {
  verlet_run *run = state;
  run->seconds = 0;
  if (run->part == PART_REORDER) return run->executor->time(run, reorder, 1);
  if (run->part == PART_WALLS) return run->executor->time(run, run_search_walls, 1);
  if (run->part == PART_PREPARE) return run_prepare_walls(run);
  if (run->legs++ % 2) for_each_particle(run, KERNEL_reverse);
  run->steps += STEPS_IN_LEG;
  if (run->part == PART_REBUILD) return time_rebuilds(run);
  if (!run->executor->time(run, step, STEPS_IN_LEG)) return false;
  run->seconds /= STEPS_IN_LEG;
  return true;
}

double run_seconds(const void *state) { return ((const verlet_run *)state)->seconds; }

/* Counts the touching pairs by a search with no skin, in a grid of its own. */
static bool count_afresh(verlet_run *run, int64_t *pairs) {
  const abut_result_options counts = {.size = sizeof counts, .layout = ABUT_LAYOUT_COUNTS};
  abut_reach reach = run->reach;
  abut_pairs found = {.size = sizeof found};
  abut_grid *grid = NULL;
  abut_result *result = NULL;
  reach.margin = 0;
  const bool good = run_ok(run, abut_grid_create(&run->options, &grid, &run->error)) &&
                    run_ok(run, abut_result_create(grid, &counts, &result, &run->error)) &&
                    run_ok(run, abut_build(grid, &run->particles, &reach, &run->error)) &&
                    run_ok(run, abut_search(grid, NULL, result, &run->error)) &&
                    run_ok(run, abut_result_wait(result, &found, &run->error));
  *pairs = found.count;
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return good;
}

/* Counts the pairs that the force kernel finds touching. */
static bool count_by_forces(verlet_run *run, int64_t *pairs) {
  const verlet_data *data = &run->data;
  const size_t bytes = (size_t)data->count * sizeof(float_quad);
  float_quad *forces = malloc(bytes);
  if (!forces) return bench_fail("out of memory");
  const bool good = run_keep_list(run) && run_forces(run) &&
                    run->executor->read(run, forces, data->forces, bytes) &&
                    run->executor->zero(run, data->forces, bytes);
  int64_t ends = 0;
  for (int32_t i = 0; good && i < data->count; i++) ends += (int64_t)forces[i].w;
  *pairs = ends / 2;
  free(forces);
  return good;
}

bool run_inspect(void *state, bench_report *report) {
  verlet_run *run = state;
  abut_pairs list = {.size = sizeof list};
  abut_events events = {.size = sizeof events};
  if (run->wall_search.walls && !run_inspect_walls(run, report)) return false;
  if (run->has_events) {
    if (!run_ok(run, abut_tracker_wait(run->tracker, &events, &run->error))) return false;
    report_counter(report, "begun", (double)events.begun_count);
  }
  if (!count_by_forces(run, &report->pairs) || !count_afresh(run, &report->expected) ||
      (run->result && !run_ok(run, abut_result_wait(run->result, &list, &run->error))))
    return false;
  if (run->way == RUN_TEXTBOOK) {
    report_float32_total(report);
    list.rebuilds = run->textbook_rebuilds;
  }
  if (run->way == RUN_FROZEN || list.rebuilds < 2) return true;
  report_counter(report, "steps_per_rebuild", (double)run->steps / (double)(list.rebuilds - 1));
  report_counter(report, "changed_share", run->changed_share);
  return true;
}
