#include "handles.h"

#include "check.h"
#include "input.h"
#include "runner.h"
#include "scope.h"

#include <inttypes.h>
#include <string.h>

int engine_count(void) { return on_cuda() ? 2 : 3; }

abut_grid_options engine(int index) {
  static const int32_t threads[] = {7, 2, 1};
  if (on_cuda()) return (abut_grid_options){.sort = ABUT_SORT_RADIX + index % 2};
  abut_system_info system = {.size = sizeof system};
  OK(abut_get_system_info, &system);
  return (abut_grid_options){.isa = ABUT_ISA_PORTABLE + index % system.isa,
                             .threads = threads[(index + index / 3) % 3]};
}

static void destroy_grid(void *grid) { abut_grid_destroy(grid); }
static void destroy_result(void *result) { abut_result_destroy(result); }
static void destroy_tracker(void *tracker) { abut_tracker_destroy(tracker); }
static void destroy_ticket(void *ticket) { abut_ticket_destroy(ticket); }

abut_grid *new_grid(abut_grid_options options) {
  abut_grid *grid;
  options.size = sizeof options;
  if (!options.backend) options.backend = test_backend;
  if (!options.stream && options.backend == ABUT_BACKEND_CUDA) options.stream = test_stream();
  OK(abut_grid_create, &options, &grid);
  return defer(destroy_grid, grid);
}

abut_grid *default_grid(void) { return new_grid((abut_grid_options){0}); }

abut_result *new_result(abut_grid *grid, outputs asked) {
  abut_result *result;
  abut_result_options options = {sizeof options, asked.layout, asked.flags, asked.fields, 0};
  OK(abut_result_create, grid, &options, &result);
  return defer(destroy_result, result);
}

abut_tracker *new_tracker(abut_grid *grid, uint32_t flags) {
  abut_tracker *tracker;
  abut_tracker_options options = {.size = sizeof options, .flags = flags};
  OK(abut_tracker_create, grid, &options, &tracker);
  return defer(destroy_tracker, tracker);
}

abut_ticket *new_ticket(abut_grid *grid, uint32_t flags) {
  abut_ticket *ticket;
  abut_ticket_options options = {.size = sizeof options, .flags = flags};
  OK(abut_ticket_create, grid, &options, &ticket);
  return defer(destroy_ticket, ticket);
}

abut_result *reserved_result(abut_grid *grid, outputs asked, int64_t capacity, uint32_t flags) {
  abut_result *result = new_result(grid, asked);
  abut_buffers buffers = {.size = sizeof buffers, .capacity = capacity, .flags = flags};
  OK(abut_result_reserve, grid, NULL, &buffers, result);
  return result;
}

const abut_event_buffers *slots_for(int64_t capacity) {
  abut_event_buffers *room = NEW(abut_event_buffers, 1);
  *room = (abut_event_buffers){.size = sizeof *room, .capacity = capacity};
  return room;
}

void build_scene(abut_grid *grid, const scene *s, abut_reach reach) {
  OK(abut_build, grid, plain_input(s), &reach);
}

abut_pairs fetched(abut_result *result, abut_status status) {
  abut_pairs pairs = {.size = sizeof pairs};
  RETURNS(status, abut_result_fetch, result, &pairs);
  return pairs;
}

abut_pairs expect_search(abut_grid *grid, outputs asked, const answer *expected) {
  abut_result *result = new_result(grid, asked);
  scope noted = scope_open();
  note_outputs(asked);
  OK(abut_search, grid, NULL, result);
  abut_pairs pairs = fetched(result, ABUT_OK);
  expect_pairs(&pairs, asked, expected);
  scope_close(noted);
  return pairs;
}

void expect_usable(abut_grid *grid) {
  scope outer = scope_open();
  note("in the good step that follows");
  question asked = {.particles = ON_X(0, 0.5, 3), .reach = cutoff_reach(1, 0)};
  build_scene(grid, asked.particles, asked.reach);
  EQUAL(expect_search(grid, (outputs){0}, oracle(asked)).count, 1);
  scope_close(outer);
}

double statistic(abut_grid *grid, const char *name) {
  const abut_statistic *statistics;
  int32_t count;
  OK(abut_grid_statistics, grid, &statistics, &count);
  for (int32_t k = 0; k < count; k++)
    if (strcmp(statistics[k].name, name) == 0) return statistics[k].value;
  FAIL("there is no statistic named %s", name);
}

void note_grid(const abut_grid_options *options) {
  note("grid: threads %d, isa %d, sort %d, cell_size %g, table_size %" PRId64 ", flags %u",
       options->threads, options->isa, options->sort, options->cell_size, options->table_size,
       options->flags);
}
