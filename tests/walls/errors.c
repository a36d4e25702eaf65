/* Bad walls, poses, particles and arguments are refused by name, and the handles stay usable. */
#include "support/fixtures/test_allocator.h"
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

static const point above_square = {1, 0.5, 0.25};

static wall_scene *three_walls(void) {
  const surface pipe = {.kind = ABUT_WALL_CYLINDER, .direction = {1, 0, 0}, .radius = 50};
  return WALLS(plane_of((point){0, 0, -9}, (point){0, 0, 1}), square(2, 0), pipe);
}

static void expect_usable_walls(abut_grid *grid, const abut_wall_search *search) {
  CHECK(contacts_of_ball(grid, search, above_square, 0.5).overlap[0] == 0.25);
}

static void bad_walls(void) {
  for (int32_t base = 0; base < 2; base++) {
    abut_grid *grid = new_grid((abut_grid_options){.index_base = base});
    abut_walls *walls;
    abut_walls_options *options;
    abut_wall *given;
#define REFUSED(change, status, index, words)                                                      \
  options = walls_options_of(three_walls(), base);                                                 \
  given = (abut_wall *)options->walls;                                                             \
  change;                                                                                          \
  RETURNS(status, abut_walls_create, grid, options, &walls);                                       \
  ERROR_NAMES(index, words);                                                                       \
  CHECK(!walls)
    REFUSED(((double *)given[1].vertices)[7] = NAN, ABUT_ERROR_DATA, 2 + base, "nan");
    REFUSED(((double *)given[1].vertices)[7] = 1e200, ABUT_ERROR_LIMIT, 2 + base, "1e150");
    REFUSED(((int32_t *)given[1].triangles)[4] = 6 + base, ABUT_ERROR_DATA, 1 + base,
            "names vertex");
    REFUSED(((int32_t *)given[1].triangles)[0] = base - 1, ABUT_ERROR_DATA, base, "names vertex");
    REFUSED(given[1].vertices = NULL, ABUT_ERROR_ARGUMENT, 1 + base, "null");
    REFUSED(given[1].triangle_count = -1, ABUT_ERROR_ARGUMENT, 1 + base, "negative");
    REFUSED(given[1].triangle_count = INT64_MAX, ABUT_ERROR_LIMIT, -1, "2^29");
    REFUSED(given[0].direction[2] = 0, ABUT_ERROR_DATA, base, "normal is zero");
    REFUSED(given[0].point[1] = INFINITY, ABUT_ERROR_DATA, base, "point is nan");
    REFUSED(given[2].radius = -1, ABUT_ERROR_DATA, 2 + base, "negative");
    REFUSED(given[2].kind = 3, ABUT_ERROR_ARGUMENT, -1, "kind");
    REFUSED(given[0].size = 0, ABUT_ERROR_ARGUMENT, -1, "size");
    REFUSED(options->feature_angle = 30, ABUT_ERROR_ARGUMENT, -1, "feature angle");
    REFUSED(options->feature_angle = NAN, ABUT_ERROR_ARGUMENT, -1, "feature angle");
    REFUSED(options->walls = NULL, ABUT_ERROR_ARGUMENT, -1, "null");
  }
}

static void bad_poses(void) {
  abut_grid *grid = default_grid();
  wall_scene *w = three_walls();
  const abut_wall_search search = new_wall_search(grid, w);
  const abut_particles *particles = plain_input(with_radii(scene_gas(50, 2), 0.5, 0.5));
  const struct {
    int row, column;
    double value;
    const char *words;
  } faults[] = {{0, 0, 1.001, "not rigid"},
                {1, 1, -1, "mirrors"},
                {0, 1, 0.01, "not rigid"},
                {2, 3, NAN, "nan"},
                {2, 0, INFINITY, "nan"}};
  for (int k = 0; k < LENGTH(faults); k++) {
    double *entry = &w->poses[k % 3][faults[k].row][faults[k].column], kept = *entry;
    *entry = faults[k].value;
    RETURNS(ABUT_ERROR_DATA, abut_search_walls, grid, particles, &search);
    ERROR_NAMES(k % 3, faults[k].words);
    EQUAL(fetched(search.result, ABUT_ERROR_DATA).count, 0);
    *entry = kept;
    expect_usable_walls(grid, &search);
  }
}

static void a_float32_rotation_is_rigid(void) {
  abut_grid *grid = default_grid();
  wall_scene *w = WALLS(plane_of((point){0}, (point){0, 0, 1}));
  random_pose(w->poses[0], 0);
  for (int k = 0; k < 12; k++) w->poses[0][k / 4][k % 4] = (float)w->poses[0][k / 4][k % 4];
  const abut_wall_search search = new_wall_search(grid, w);
  const double *n = contacts_of_ball(grid, &search, above_square, 5).normal;
  CHECK(fabs(n[0] * n[0] + n[1] * n[1] + n[2] * n[2] - 1) < 1e-14);
}

static void bad_particles_and_boxes(void) {
  abut_grid *grid = default_grid();
  const abut_wall_search search = new_wall_search(grid, three_walls());
  scene *s;
#define FAILS(change, status, index, words)                                                        \
  s = with_radii(scene_gas(3000, 2), 0.5, 0.5);                                                    \
  change;                                                                                          \
  RETURNS(status, abut_search_walls, grid, plain_input(s), &search);                               \
  ERROR_NAMES(index, words);                                                                       \
  expect_usable_walls(grid, &search)
  FAILS(s->x[2900][1] = s->x[7][2] = NAN, ABUT_ERROR_DATA, 7, "position");
  FAILS(s->radii[9] = -1, ABUT_ERROR_DATA, 9, "negative");
  FAILS(s->radii[9] = INFINITY, ABUT_ERROR_DATA, 9, "radius");
  FAILS(s->radii[9] = 1e200, ABUT_ERROR_LIMIT, 9, "1e150");
  FAILS((s->roles = NEW(uint8_t, s->count))[4] = 3, ABUT_ERROR_DATA, 4, "role");
  FAILS(s->radii = NULL, ABUT_ERROR_ARGUMENT, -1, "radii");
  FAILS(s->dimensions = 2, ABUT_ERROR_ARGUMENT, -1, "2d");
  FAILS(in_box(s, 0, ABUT_PERIODIC_X), ABUT_ERROR_DATA, -1, "flat");
  FAILS(in_box(s, 5, ABUT_PERIODIC_Z), ABUT_ERROR_DATA, 0, "does not repeat");
  FAILS(in_box(s, 5, ABUT_PERIODIC_Y), ABUT_ERROR_DATA, 2, "does not repeat");
  FAILS(in_box(s, 1e-7, ABUT_PERIODIC_X), ABUT_ERROR_LIMIT, 0, "images");
  FAILS(in_box(s, 5, ABUT_PERIODIC_X)->x[5][0] = 1e12, ABUT_ERROR_LIMIT, 5, "2^30");
}

/* The sphere is ringed by points, which a tiny feature angle keeps apart. */
static void too_many_contacts(void) {
  abut_grid *grid = default_grid();
  for (int points = 128; points <= 129; points++) {
    wall_scene *w = WALLS({.triangles = NEW(triangle, points), .count = points});
    w->feature_angle = 0.1;
    for (int k = 0; k < 3 * points; k++) {
      const int corner = k / 3;
      const double angle = 2 * M_PI * corner / points;
      memcpy(w->surfaces[0].triangles[corner][k % 3], (point){cos(angle), sin(angle), 0},
             sizeof(point));
    }
    const abut_wall_search search = new_wall_search(grid, w);
    const abut_status status = points > 128 ? ABUT_ERROR_LIMIT : ABUT_OK;
    RETURNS(status, abut_search_walls, grid, plain_input(with_radii(scene_new(1), 1.1, 1.1)),
            &search);
    EQUAL(fetched(search.result, status).count, points > 128 ? 0 : points);
  }
}

static void handles_of_pairs_and_of_walls_do_not_mix(void) {
  abut_grid *grid = default_grid();
  const abut_particles *particles = plain_input(with_radii(scene_gas(50, 2), 0.5, 0.5));
  abut_wall_search search = new_wall_search(grid, three_walls()), other = search;
  const abut_search_options with_walls = {.size = sizeof with_walls, .walls = &other};
  abut_result *pairs = new_result(grid, (outputs){0}), *refused;
  abut_tracker *of_pairs = new_tracker(grid, 0), *of_walls = new_wall_tracker(grid, 0, 8);
  int64_t count;
  OK(abut_build, grid, particles, NULL);
  REFUSED_FOR("only abut_search_walls", abut_search, grid, NULL, search.result);
  REFUSED_FOR("takes no walls", abut_search, grid, &with_walls, pairs);
  REFUSED_FOR("only abut_search_walls", abut_update, grid, particles, NULL, NULL, search.result,
              NULL);
  OK(abut_search_walls, grid, particles, &search);
  REFUSED_FOR("latest build", abut_track, grid, search.result, of_pairs);
  REFUSED_FOR("latest build", abut_refresh, grid, particles, search.result);
  REFUSED_FOR("does the tracking", abut_track, grid, pairs, of_walls);
  REFUSED_FOR("carries", abut_carry, of_walls, &(abut_history){.size = sizeof(abut_history)});
  REFUSED_FOR("save_walls", abut_tracker_save, of_walls, 0, NULL, 0, &count);
  REFUSED_FOR("restore_walls", abut_tracker_restore, of_walls, 0, NULL, 0);
  REFUSED_FOR("follows pairs", abut_tracker_save_walls, of_pairs, 0, NULL, 0, &count);
  REFUSED_FOR("options->walls", abut_result_reserve, grid, NULL, NULL, search.result);
  other.tracker = of_pairs;
  REFUSED_FOR("abut_track_walls", abut_search_walls, grid, particles, &other);
  REFUSED_FOR("abut_track_walls", abut_update, grid, particles, NULL, &with_walls, pairs, NULL);
  other.tracker = of_walls;
  other.result = pairs;
  REFUSED_FOR("wall_contacts", abut_search_walls, grid, particles, &other);
  other.result = new_result(grid, (outputs){.layout = ABUT_LAYOUT_NEAR_WALLS});
  REFUSED_FOR("near points", abut_search_walls, grid, particles, &other);
  reserve_wall_search(grid, &search, 100);
  search.tracker = of_walls;
  REFUSED_FOR("both reserved", abut_search_walls, grid, particles, &search);
  OK(abut_tracker_reserve, grid, event_buffers_for(99), of_walls);
  REFUSED_FOR("a slot for each", abut_search_walls, grid, particles, &search);

  abut_result_options options = {.size = sizeof options, .fields = ABUT_FIELD_BARYCENTRIC};
  REFUSED_FOR("layout of walls", abut_result_create, grid, &options, &refused);
  options.layout = ABUT_LAYOUT_WALL_CONTACTS;
  options.flags = ABUT_LIST_FULL;
  REFUSED_FOR("takes only", abut_result_create, grid, &options, &refused);
}

static void a_reserved_search_allocates_nothing(void) {
  test_allocator *allocator = test_allocator_new();
  abut_grid_options options = {0};
  use_test_allocator(allocator, &options);
  abut_grid *grid = new_grid(options);
  abut_wall_search search = new_wall_search(grid, three_walls());
  search.tracker = new_wall_tracker(grid, 0, 12);
  const scene *s = with_radii(scene_gas(500, 2), 0.5, 0.5);
  const abut_particles *particles = &input_new(s, (input_layout){.where = IN_HOST})->particles;
  OK(abut_grid_reserve, grid, particles, NULL);
  reserve_wall_search(grid, &search, 500);
  const int64_t requests = allocator->requests;
  for (int step = 0; step < 5; step++) OK(abut_search_walls, grid, particles, &search);
  EQUAL(allocator->requests, requests);
  CHECK(fetched(search.result, ABUT_OK).count > 50);
}

/* A second step has more contacts than the first. If it runs out of memory, a retry must still
 * continue the first one's. Returns false once the failure lies beyond the last allocation. */
static bool survives_failure(int64_t failing) {
  scope outer = scope_open();
  test_allocator *allocator = test_allocator_new();
  abut_grid_options options = {0};
  use_test_allocator(allocator, &options);
  abut_grid *grid = new_grid(options);
  abut_wall_search search = new_wall_search(grid, three_walls());
  search.tracker = new_wall_tracker(grid, 0, 1);
  abut_events events = {.size = sizeof events};
  expect_usable_walls(grid, &search);
  OK(abut_tracker_view, search.tracker, &events);
  memory_copy(events.history, "x", 1);

  scene *s = with_radii(scene_gas(100, 0.4), 0.5, 0.5);
  abut_walls *walls;
  allocator->refuse_to = 1 + (allocator->refuse_from = allocator->requests + failing);
  const abut_status created =
      CALL(abut_walls_create, grid, walls_options_of(three_walls(), 0), &walls);
  abut_walls_destroy(walls);
  const abut_status searched = CALL(abut_search_walls, grid, plain_input(s), &search);
  const bool has_failed = allocator->refusals;
  EQUAL(created + searched, has_failed ? ABUT_ERROR_MEMORY : ABUT_OK);
  allocator->refuse_to = 0;
  if (searched) OK(abut_search_walls, grid, plain_input(s), &search);
  OK(abut_tracker_wait, search.tracker, &events);
  CHECK(events.count == 100 && events.begun_count == 99 &&
        *(char *)to_host(events.history, 1) == 'x');
  scope_close(outer);
  return has_failed;
}

static void each_allocation_fails_in_turn(void) {
  int64_t failing = 0;
  while (survives_failure(failing)) failing++;
  CHECK(failing > 20);
}

TEST_MAIN(CASE(bad_walls), CASE(bad_poses), SEEDED(a_float32_rotation_is_rigid, 8),
          CASE(bad_particles_and_boxes), CASE(too_many_contacts),
          CASE(handles_of_pairs_and_of_walls_do_not_mix), CASE(a_reserved_search_allocates_nothing),
          CASE(each_allocation_fails_in_turn))
