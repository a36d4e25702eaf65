/* This file gives a DEM run its walls: the scene's drum, or a floor. */
#include "run.h"

#include <stdlib.h>
#include <string.h>

typedef enum wall_shape { SHAPE_DRUM, SHAPE_TRIPLED, SHAPE_FLOOR, SHAPE_PLANE } wall_shape;

/* The floor is a million grains wide, and the lowest layer of `bed` touches it. */
static const float floor_vertices[6][3] = {{-5e5F, -5e5F, -0.4F}, {5e5F, -5e5F, -0.4F},
                                           {5e5F, 5e5F, -0.4F},   {-5e5F, -5e5F, -0.4F},
                                           {5e5F, 5e5F, -0.4F},   {-5e5F, 5e5F, -0.4F}};

static void use_floor(verlet_run *run, const scene *loaded, bool as_plane) {
  const double height = floor_vertices[0][2];
  run->wall.kind = as_plane ? ABUT_WALL_PLANE : ABUT_WALL_MESH;
  run->wall.vertices = floor_vertices;
  run->wall.vertex_count = 6;
  run->wall.point[2] = height;
  run->wall.direction[2] = 1;
  run->expected_wall_contacts = 0;
  for (size_t i = 0; i < (size_t)run->data.count; i++)
    run->expected_wall_contacts +=
        ((const float *)loaded->xyz)[3 * i + 2] - height < ((const float *)loaded->radii)[i];
}

/* Cuts each triangle in three, at its centroid. */
static bool triple_mesh(verlet_run *run) {
  const float *from = run->wall.vertices;
  float *to = run->mesh = malloc(9 * sizeof(float) * (size_t)run->wall.vertex_count);
  if (!to) return bench_fail("out of memory");
  for (int64_t v = 0; v < run->wall.vertex_count; v += 3, from += 9) {
    for (size_t replaced = 0; replaced < 3; replaced++, to += 9) {
      memcpy(to, from, 9 * sizeof *to);
      for (size_t k = 0; k < 3; k++)
        to[3 * replaced + k] = (float)(((double)from[k] + from[3 + k] + from[6 + k]) / 3);
    }
  }
  run->wall.vertices = run->mesh;
  run->wall.vertex_count *= 3;
  return true;
}

static bool create_walls(verlet_run *run, abut_grid *grid, abut_walls **walls) {
  const abut_walls_options options = {.size = sizeof options, .walls = &run->wall, .count = 1};
  return run_ok(run, abut_walls_create(grid, &options, walls, &run->error));
}

static bool open_wall_tracker(verlet_run *run) {
  const abut_tracker_options options = {
      .size = sizeof options, .flags = ABUT_TRACK_WALLS, .row_bytes = sizeof(triple)};
  const abut_event_buffers room = {.size = sizeof room, .capacity = run->wall_capacity};
  abut_events events = {.size = sizeof events};
  abut_tracker **tracker = &run->wall_search.tracker;
  const bool good = run_ok(run, abut_tracker_create(run->grid, &options, tracker, &run->error)) &&
                    run_ok(run, abut_tracker_reserve(run->grid, &room, *tracker, &run->error)) &&
                    run_ok(run, abut_tracker_view(*tracker, &events, &run->error));
  run->data.wall_springs = events.history;
  return good;
}

bool run_open_walls(verlet_run *run, bench_case *parsed) {
  const wall_shape shape = (wall_shape)case_choice(
      parsed, "shape", (const char *[]){"drum", "tripled", "floor", "plane", NULL});
  abut_wall_search *search = &run->wall_search;
  run->wall = (abut_wall){.size = sizeof run->wall,
                          .type = ABUT_FLOAT32,
                          .vertices = parsed->scene.triangles,
                          .vertex_count = 3 * parsed->scene.header.triangles};
  run->expected_wall_contacts = parsed->scene.header.wall_contacts;
  if (shape >= SHAPE_FLOOR) use_floor(run, &parsed->scene, shape == SHAPE_PLANE);
  if (!run->data.is_dem || !run->grid || !run->wall.vertex_count)
    return bench_fail("walls need dem with abut's list, and a drum or shape=floor");
  if (shape == SHAPE_TRIPLED && !triple_mesh(run)) return false;

  const abut_result_options layout = {.size = sizeof layout,
                                      .layout = ABUT_LAYOUT_WALL_CONTACTS,
                                      .flags = case_value(parsed, "sorted") ? ABUT_LIST_SORTED : 0};
  const abut_search_options options = {.size = sizeof options, .walls = search};
  const abut_buffers room = {
      .size = sizeof room, .capacity = run->wall_capacity = 2 * run->expected_wall_contacts + 100};
  abut_walls *walls = NULL;
  const bool has_walls = create_walls(run, run->grid, &walls);
  *search = (abut_wall_search){.size = sizeof *search, .walls = walls};
  run->data.wall_list.size = sizeof run->data.wall_list;
  return has_walls &&
         run_ok(run, abut_result_create(run->grid, &layout, &search->result, &run->error)) &&
         run_ok(run,
                abut_result_reserve(run->grid, &options, &room, search->result, &run->error)) &&
         run_ok(run, abut_result_view(search->result, &run->data.wall_list, &run->error)) &&
         (run->part != PART_STEP || open_wall_tracker(run));
}

bool run_prepare_walls(verlet_run *run) {
  const double start = bench_seconds();
  abut_walls *walls = NULL;
  const bool good = create_walls(run, run->grid, &walls);
  run->seconds = bench_seconds() - start;
  abut_walls_destroy(walls);
  return good;
}

bool run_search_walls(verlet_run *run) {
  return run_ok(run, abut_search_walls(run->grid, &run->particles, &run->wall_search, &run->error));
}

/* Reports the most host memory that preparing the walls holds at once. */
static bool measure_memory(verlet_run *run, bench_report *report) {
  counting_allocator *counter = counting_allocator_create(&host_space);
  if (!counter) return bench_fail("out of memory");
  abut_grid_options options = run->options;
  abut_grid *grid = NULL;
  abut_walls *walls = NULL;
  options.host_allocator = counting_allocator_callbacks(counter);
  const bool good = run_ok(run, abut_grid_create(&options, &grid, &run->error)) &&
                    create_walls(run, grid, &walls);
  report_counter(report, "bytes_per_triangle",
                 3 * (double)counting_allocator_peak(counter) / (double)run->wall.vertex_count);
  abut_walls_destroy(walls);
  abut_grid_destroy(grid);
  counting_allocator_destroy(counter);
  return good;
}

/* The contacts are known only while the grains have not moved. */
bool run_inspect_walls(verlet_run *run, bench_report *report) {
  abut_pairs found = {.size = sizeof found};
  if (run->part == PART_PREPARE) return measure_memory(run, report);
  if (!run_ok(run, abut_result_wait(run->wall_search.result, &found, &run->error))) return false;
  report_counter(report, "wall_contacts", (double)found.count);
  return run->steps || found.count == run->expected_wall_contacts ||
         bench_fail("%d wall contacts were found, not %d", (int)found.count,
                    (int)run->expected_wall_contacts);
}

void run_close_walls(verlet_run *run) {
  abut_tracker_destroy(run->wall_search.tracker);
  abut_result_destroy(run->wall_search.result);
  abut_walls_destroy((abut_walls *)run->wall_search.walls);
  free(run->mesh);
}
