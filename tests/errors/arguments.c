/* Invalid arguments and calls in the wrong order are refused at once, and do no harm. */
#include "support/fixtures/test_allocator.h"
#include "support/harness/test.h"

#include <stdio.h>

#define REFUSES(...) RETURNS(ABUT_ERROR_ARGUMENT, __VA_ARGS__)

/* Makes one change to a valid struct, checks that the call is refused, and undoes the change. */
#define REFUSES_WITH(object, change, ...)                                                          \
  do {                                                                                             \
    char good[sizeof(object)];                                                                     \
    memcpy(good, &(object), sizeof good);                                                          \
    (object).change;                                                                               \
    REFUSES(__VA_ARGS__);                                                                          \
    memcpy(&(object), good, sizeof good);                                                          \
  } while (0)

static const abut_reach unit_cutoff = {.size = sizeof unit_cutoff, .cutoff = 1};
static const abut_reach skin = {.size = sizeof skin, .margin = 0.1};

static void names_and_versions(void) {
  static const char *const names[] = {"OK",           "ERROR_ARGUMENT",    "ERROR_DATA",
                                      "ERROR_LIMIT",  "ERROR_CAPACITY",    "ERROR_MAX_PAIRS",
                                      "ERROR_MEMORY", "ERROR_UNAVAILABLE", "ERROR_CAPTURE",
                                      "ERROR_DEVICE", "ERROR_VERSION"};
  char text[32];
  for (int status = 0; status < LENGTH(names); status++) {
    snprintf(text, sizeof text, "ABUT_%s", names[status]);
    CHECK(strcmp(abut_status_name(status), text) == 0);
  }
  CHECK(abut_status_name(-1) && abut_status_name(1000));
  snprintf(text, sizeof text, "%d.%d.%d", ABUT_VERSION_MAJOR, ABUT_VERSION_MINOR,
           ABUT_VERSION_PATCH);
  CHECK(strcmp(abut_version(), text) == 0);
}

static abut_grid_info info_of(const abut_grid *grid) {
  abut_grid_info info = {.size = sizeof info};
  OK(abut_grid_get_info, grid, &info);
  return info;
}

static void only_auto_falls_back(void) {
  bool present = !why_no_device();
  abut_grid *grid;
  OK(abut_grid_create, NULL, &grid);
  EQUAL(info_of(grid).backend, present ? ABUT_BACKEND_CUDA : ABUT_BACKEND_CPU);
  abut_grid_destroy(grid);
  abut_device_info device = {.size = sizeof device};
  RETURNS(present ? ABUT_OK : ABUT_ERROR_UNAVAILABLE, abut_get_device_info, 0, &device);
  if (present) CHECK(device.name[0] && device.major >= 7 && device.memory_bytes > 1 << 30);
  RETURNS(ABUT_ERROR_UNAVAILABLE, abut_get_device_info, 1000, &device);
  abut_grid_options options = {.size = sizeof options, .backend = ABUT_BACKEND_CUDA};
  if (present) options.flags = ABUT_GRID_DEVICE, options.device = 1000;
  RETURNS(ABUT_ERROR_UNAVAILABLE, abut_grid_create, &options, &grid);
  ERROR_NAMES(-1, "cuda|device|driver");
  CHECK(!grid);
}

static void a_grid_says_what_it_chose(void) {
  for (int k = 0; k < backend_variant_count(); k++) {
    abut_grid_options options = backend_variant(k);
    abut_grid *grid = new_grid(options);
    EQUAL(info_of(grid).sort, 0);
    expect_usable(grid);
    abut_grid_info info = info_of(grid);
    EQUAL(info.backend, test_backend);
    EQUAL(info.device >= 0, on_cuda());
    EQUAL(info.threads, options.threads);
    EQUAL(info.isa, options.isa);
    EQUAL(info.sort, options.sort);
  }
}

static void the_thread_count_is_capped(void) {
  EQUAL(info_of(new_grid((abut_grid_options){.threads = INT32_MAX})).threads, 1024);
}

static void grid_options(void) {
  abut_grid_options o = {.size = sizeof o, .backend = test_backend};
  abut_allocator incomplete = {.size = sizeof incomplete};
  abut_grid *grid = (abut_grid *)&o;
  REFUSES_WITH(o, size = 0, abut_grid_create, &o, &grid);
  CHECK(!grid);
  REFUSES_WITH(o, size = -8, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, backend = 3, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, flags = 1u << 20, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, index_base = 2, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, index_base = -1, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, threads = -1, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, isa = 4, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, sort = 3, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, cell_size = -1, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, cell_size = NAN, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, table_size = -1, abut_grid_create, &o, &grid);
  REFUSES_WITH(o, host_allocator = &incomplete, abut_grid_create, &o, &grid);
  REFUSES(abut_grid_create, &o, NULL);
}

static void unknown_allocator_flags(void) {
  abut_grid_options o = {.size = sizeof o, .backend = test_backend};
  use_test_allocator(test_allocator_new(), &o);
  abut_allocator allocator = *o.host_allocator;
  abut_grid *grid = (abut_grid *)&o;
  const abut_allocator **members[] = {&o.host_allocator, &o.device_allocator, &o.pinned_allocator};
  for (int k = 0; k < 3; k++) {
    const abut_allocator *valid = *members[k];
    *members[k] = &allocator;
    allocator.flags = ABUT_ALLOCATOR_STREAM_ORDERED << 1;
    REFUSED_FOR("allocator->flags", abut_grid_create, &o, &grid);
    CHECK(!grid);
    allocator.flags = ABUT_ALLOCATOR_STREAM_ORDERED | 1u << 31;
    REFUSED_FOR("allocator->flags", abut_grid_create, &o, &grid);
    *members[k] = valid;
  }
  o.host_allocator = &allocator;
  allocator.flags = ABUT_ALLOCATOR_STREAM_ORDERED;
  REFUSES_WITH(allocator, unused = 1, abut_grid_create, &o, &grid);
  OK(abut_grid_create, &o, &grid);
  abut_grid_destroy(grid);
}

static void particles_and_reaches(void) {
  abut_grid *grid = default_grid();
  abut_particles p = *plain_input(ON_X(0, 0.5));
  abut_reach r = unit_cutoff;

  REFUSES_WITH(p, size = 8, abut_build, grid, &p, &r);
  REFUSES_WITH(p, count = -1, abut_build, grid, &p, &r);
  REFUSES_WITH(p, type = 2, abut_build, grid, &p, &r);
  REFUSES_WITH(p, memory = 2, abut_build, grid, &p, &r);
  REFUSES_WITH(p, dimensions = 1, abut_build, grid, &p, &r);
  REFUSES_WITH(p, dimensions = 4, abut_build, grid, &p, &r);
  REFUSES_WITH(p, periodic = 8, abut_build, grid, &p, &r);
  REFUSES_WITH(p, periodic = ABUT_PERIODIC_X, abut_build, grid, &p, &r); /* The box is null. */
  REFUSES_WITH(p, x = NULL, abut_build, grid, &p, &r);
  REFUSES_WITH(p, y = p.x, abut_build, grid, &p, &r); /* z is null. */
  REFUSES_WITH(p, exclusion_count = 1, abut_build, grid, &p, &r);
  if (!on_cuda()) REFUSES_WITH(p, memory = ABUT_MEMORY_DEVICE, abut_build, grid, &p, &r);
  REFUSES_WITH(r, size = 0, abut_build, grid, &p, &r);
  REFUSES_WITH(r, kind = 5, abut_build, grid, &p, &r);
  REFUSES_WITH(r, cutoff = -1, abut_build, grid, &p, &r);
  ERROR_NAMES(-1, "cutoff");
  REFUSES_WITH(r, cutoff = NAN, abut_build, grid, &p, &r);
  REFUSES_WITH(r, margin = INFINITY, abut_build, grid, &p, &r);
  ERROR_NAMES(-1, "margin");
  r.kind = ABUT_REACH_CONTACT;
  REFUSES_WITH(r, cutoff = 0, abut_build, grid, &p, &r); /* There are no radii. */
  /* A contact reach may have no cutoff. */
  REFUSES(abut_build, grid, plain_input(with_radii(ON_X(0), 1, 1)), &r);
  expect_usable(grid);
}

static void result_options(void) {
  abut_grid *grid = default_grid();
  abut_result_options o = {.size = sizeof o};
  abut_result *result = (abut_result *)&o;
  REFUSES_WITH(o, layout = 6, abut_result_create, grid, &o, &result);
  CHECK(!result);
  REFUSES_WITH(o, flags = 16, abut_result_create, grid, &o, &result);
  REFUSES_WITH(o, fields = 8192, abut_result_create, grid, &o, &result);
  o.layout = ABUT_LAYOUT_COUNTS;
  REFUSES_WITH(o, fields = ABUT_FIELD_DISTANCE, abut_result_create, grid, &o, &result);
  abut_tracker *tracker;
  abut_ticket *ticket;
  REFUSES(abut_tracker_create, grid,
          (&(abut_tracker_options){.size = sizeof(abut_tracker_options), .flags = 16}), &tracker);
  REFUSES(abut_ticket_create, grid,
          (&(abut_ticket_options){sizeof(abut_ticket_options), 2, 0, NULL}), &ticket);
}

static void searches(void) {
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, (outputs){0});
  abut_buffers buffers = {.size = sizeof buffers, .capacity = 10};
  REFUSES(abut_search, grid, NULL, result);
  REFUSES(abut_result_reserve, grid, NULL, &buffers, result);
  build_scene(grid, with_radii(ON_X(0, 0.5), 1, 1), unit_cutoff);
  REFUSES_WITH(buffers, capacity = -1, abut_result_reserve, grid, NULL, &buffers, result);
  REFUSES_WITH(buffers, flags = 4, abut_result_reserve, grid, NULL, &buffers, result);
  REFUSES(abut_tracker_reserve, grid, event_buffers_for(-1), new_tracker(grid, 0));
  abut_reach r = unit_cutoff;
  abut_search_options o = {.size = sizeof o, .reach = &r};
  REFUSES_WITH(o, max_pairs = -1, abut_search, grid, &o, result);
  REFUSES_WITH(o, ghosts = 2, abut_search, grid, &o, result);
  REFUSES_WITH(r, cutoff = 1.001, abut_search, grid, &o, result);
  REFUSES_WITH(r, margin = 0.001, abut_search, grid, &o, result);
  r = radius_reach(ABUT_REACH_CONTACT, 0);
  REFUSES(abut_search, grid, &o, result);
  build_scene(grid, with_radii(ON_X(0, 0.5), 1, 1), radius_reach(ABUT_REACH_GATHER, 0));
  REFUSES(abut_search, grid, &o, result);
  REFUSES(abut_search, grid, NULL, result); /* A gather reach has no half list. */
  scene *flat = with_radii(ON_X(0), 1, 1);
  flat->dimensions = 2;
  REFUSES_WITH(o, queries = plain_input(flat), abut_search, grid, &o, result);
  /* There are no radii. */
  REFUSES_WITH(o, queries = plain_input(ON_X(0)), abut_search, grid, &o, result);
  expect_usable(grid);
}

static void a_refused_reserve_keeps_the_list(void) {
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, (outputs){0});
  build_scene(grid, ON_X(0, 0.5), unit_cutoff);
  OK(abut_search, grid, NULL, result);
  void *misaligned = (char *)memory_new(IN_DEVICE, 64) + 1;
  const abut_buffers buffers = {.size = sizeof buffers, .capacity = 4, .j = misaligned};
  REFUSES(abut_result_reserve, grid, NULL, &buffers, result);
  ERROR_NAMES(-1, "aligned");
  EQUAL(fetched(result, ABUT_OK).count, 1);
}

/* Treating a margin with no radii as a cutoff would lose pairs without an error. */
static void a_margin_is_never_taken_for_a_cutoff(void) {
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, (outputs){0});
  build_scene(grid, with_radii(ON_X(0), 1, 1), skin);
  abut_search_options o = {.size = sizeof o, .reach = &skin, .queries = plain_input(ON_X(0.5))};
  REFUSES(abut_search, grid, &o, result);
  ERROR_NAMES(-1, "radii");
  o.queries = plain_input(with_radii(ON_X(0.5), 0, 0));
  OK(abut_search, grid, &o, result);
  EQUAL(fetched(result, ABUT_OK).count, 1);

  REFUSES(abut_build, grid, plain_input(ON_X(0, 0.5)), &skin);
  ERROR_NAMES(-1, "cutoff");
  REFUSES(abut_build, grid, plain_input(ON_X(0, 0.5)), NULL);
  build_scene(grid, with_radii(ON_X(0, 0.5), 1, 1), unit_cutoff);
  REFUSES(abut_search, grid, &o, result);
  o.queries = NULL;
  REFUSES(abut_search, grid, &o, result);
}

static void an_empty_step_keeps_the_default_reach(void) {
  const abut_particles *two = plain_input(with_radii(ON_X(0, 1), 1, 1));
  const abut_particles none = {.size = sizeof none, .memory = two->memory};
  const abut_reach contact = radius_reach(ABUT_REACH_CONTACT, 0);
  for (int reserved = 0; reserved < 2; reserved++) {
    abut_grid *grid = default_grid();
    abut_result *result = new_result(grid, (outputs){0});
    if (reserved) OK(abut_grid_reserve, grid, two, &skin);
    OK(abut_build, grid, &none, &skin);
    abut_search_options o = {.size = sizeof o, .reach = &contact};
    OK(abut_search, grid, &o, result);
    EQUAL(fetched(result, ABUT_OK).count, 0);
    o.queries = two;
    OK(abut_search, grid, &o, result);
    EQUAL(fetched(result, ABUT_OK).count, 0);
  }
}

static void handles_of_another_kind_of_grid(void) {
  abut_grid *grid = default_grid();
  build_scene(grid, ON_X(0, 0.5), unit_cutoff);
  abut_result *own = new_result(grid, (outputs){0});
  OK(abut_search, grid, NULL, own);
  abut_grid *others[] = {new_grid((abut_grid_options){.index_base = 1}),
                         new_grid((abut_grid_options){.backend = ABUT_BACKEND_CPU})};
  for (int k = 0; k < 1 + on_cuda(); k++) {
    REFUSES(abut_search, grid, NULL, new_result(others[k], (outputs){0}));
    REFUSES(abut_track, grid, own, new_tracker(others[k], 0));
    REFUSES(abut_readback, own, new_ticket(others[k], 0), NULL, NULL);
  }
}

static void null_handles(void) {
  abut_grid *grid = default_grid();
  const abut_particles *p = plain_input(ON_X(0, 0.5));
  OK(abut_build, grid, p, &unit_cutoff);
  abut_result *result = new_result(grid, (outputs){0}), *made;
  abut_tracker *tracker = new_tracker(grid, 0);
  abut_ticket *ticket = new_ticket(grid, 0);
  abut_pairs pairs = {.size = sizeof pairs};
  abut_events events = {.size = sizeof events};
  int32_t number;
  REFUSES(abut_get_system_info, NULL);
  REFUSES(abut_grid_get_info, grid, NULL);
  REFUSES(abut_grid_set_stream, NULL, NULL);
  REFUSES(abut_build, NULL, p, &unit_cutoff);
  REFUSES(abut_build, grid, NULL, &unit_cutoff);
  REFUSES(abut_grid_reserve, grid, NULL, &unit_cutoff);
  REFUSES(abut_result_create, NULL, NULL, &made);
  REFUSES(abut_search, NULL, NULL, result);
  REFUSES(abut_search, grid, NULL, NULL);
  OK(abut_search, grid, NULL, result);
  REFUSES(abut_refresh, grid, NULL, result);
  REFUSES(abut_result_view, NULL, &pairs);
  REFUSES(abut_result_wait, result, NULL);
  REFUSES(abut_result_fetch, NULL, &pairs);
  REFUSES(abut_result_clear, NULL);
  REFUSES(abut_track, grid, NULL, tracker);
  REFUSES(abut_track, grid, result, NULL);
  REFUSES(abut_carry, tracker, NULL);
  REFUSES(abut_tracker_view, NULL, &events);
  REFUSES(abut_tracker_wait, tracker, NULL);
  REFUSES(abut_tracker_clear, NULL);
  REFUSES(abut_tracker_save, tracker, ABUT_MEMORY_HOST, NULL, 0, NULL);
  REFUSES(abut_readback, NULL, ticket, NULL, NULL);
  REFUSES(abut_readback, result, NULL, NULL, NULL);
  REFUSES(abut_readback_events, NULL, ticket, NULL, NULL);
  REFUSES(abut_ticket_reserve, result, tracker, NULL);
  REFUSES(abut_ticket_poll, NULL, &number);
  REFUSES(abut_ticket_wait, NULL);
  REFUSES(abut_grid_cells, grid, NULL);
  REFUSES(abut_grid_statistics, grid, NULL, &number);
  EQUAL(abut_build(grid, NULL, NULL, NULL), ABUT_ERROR_ARGUMENT);
  abut_grid_destroy(NULL), abut_result_destroy(NULL);
  abut_tracker_destroy(NULL), abut_ticket_destroy(NULL);
}

static void results_outlive_their_grid(void) {
  abut_grid_options options = {.size = sizeof options, .backend = test_backend};
  abut_grid *first;
  OK(abut_grid_create, &options, &first);
  abut_result *result = new_result(first, (outputs){0});
  abut_tracker *tracker = new_tracker(first, 0);
  build_scene(first, ON_X(0, 0.5, 9), unit_cutoff);
  OK(abut_search, first, NULL, result);
  OK(abut_track, first, result, tracker);
  abut_grid_destroy(first);
  EQUAL(fetched(result, ABUT_OK).j[0], 1);
  abut_grid *second = default_grid();
  build_scene(second, ON_X(0, 0.5, 1.2), unit_cutoff);
  OK(abut_search, second, NULL, result);
  OK(abut_track, second, result, tracker);
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_fetch, tracker, &events);
  CHECK(events.count == 2 && events.begun_count == 1 && events.ended_count == 0);
}

TEST_MAIN(CASE(names_and_versions), CASE(only_auto_falls_back), CASE(a_grid_says_what_it_chose),
          CPU_CASE(the_thread_count_is_capped), CASE(grid_options), CASE(unknown_allocator_flags),
          CASE(particles_and_reaches), CASE(result_options), CASE(searches),
          CASE(a_refused_reserve_keeps_the_list), CASE(a_margin_is_never_taken_for_a_cutoff),
          CASE(an_empty_step_keeps_the_default_reach), CASE(handles_of_another_kind_of_grid),
          CASE(null_handles), CASE(results_outlive_their_grid))
