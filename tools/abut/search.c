#include "search.h"

#include "walls.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void handles_close(struct search_handles *handles) {
  abut_result_destroy(handles->result);
  abut_result_destroy(handles->wall_result);
  abut_grid_destroy(handles->grid);
  *handles = (struct search_handles){0};
}

static abut_status handles_open(struct search_handles *handles, const struct search *search,
                                int32_t backend, int threads, abut_error *error) {
  const struct options *options = search->options;
  abut_grid_options grid = {.size = sizeof grid,
                            .backend = backend,
                            .flags = options->command == COMMAND_STATS ? ABUT_GRID_TIMED : 0,
                            .threads = threads,
                            .cell_size = options->cell_size,
                            .table_size = options->table_size};
  abut_result_options result = {.size = sizeof result, .fields = ABUT_FIELD_COUNTS};
  if (search->needs & NEEDS_LIST) {
    result.flags = ABUT_LIST_SORTED;
    result.fields |= ABUT_FIELD_SHIFT | ABUT_FIELD_DISTANCE | ABUT_FIELD_OVERLAP;
    if (options->wall_count) result.fields |= ABUT_FIELD_VECTOR;
  } else if (options->command == COMMAND_PAIRS) {
    result.layout = ABUT_LAYOUT_COUNTS;
  }
  const abut_result_options of_walls = {.size = sizeof of_walls,
                                        .layout = ABUT_LAYOUT_WALL_CONTACTS,
                                        .flags = ABUT_LIST_SORTED,
                                        .fields = ABUT_FIELD_SHIFT};
  handles_close(handles);
  abut_status status = abut_grid_create(&grid, &handles->grid, error);
  if (!status) status = abut_result_create(handles->grid, &result, &handles->result, error);
  if (!status && options->wall_count)
    status = abut_result_create(handles->grid, &of_walls, &handles->wall_result, error);
  if (!status) handles->threads = threads;
  return status;
}

/* Says why `--backend auto` has chosen the CPU, if the machine has a GPU that the library can see.
 */
static void note_unusable_gpu(void) {
  const abut_grid_options on_gpu = {.size = sizeof on_gpu, .backend = ABUT_BACKEND_CUDA};
  abut_device_info device = {.size = sizeof device};
  abut_grid *grid = NULL;
  abut_error error;
  char text[sizeof error.message + 32];
  if (abut_get_device_info(0, &device, NULL) == ABUT_OK &&
      abut_grid_create(&on_gpu, &grid, &error) != ABUT_OK) {
    (void)snprintf(text, sizeof text, "note: using the CPU; %s", error.message);
    report((struct location){0}, text);
  }
  abut_grid_destroy(grid);
}

/* The table's last row and column are those of the types that have no name. */
static double *new_cutoff_table(const struct options *options) {
  int count = options->read.types.count + 1;
  double *table = allocate_zeroed((size_t)count * count, sizeof *table);
  for (int k = 0; k < count * count; k++) table[k] = cutoff_between(options, k / count, k % count);
  return table;
}

bool search_open(struct search *search, const struct options *options, unsigned needs,
                 struct failure *failure) {
  *search =
      (struct search){.options = options, .needs = needs, .ordered_lock = ORDERED_LOCK_INITIALIZER};
  abut_grid_info info = {.size = sizeof info};
  abut_error error;
  abut_status status = handles_open(&search->gpu, search, options->backend, 0, &error);
  if (!status) status = abut_grid_get_info(search->gpu.grid, &info, &error);
  if (!status && options->command == COMMAND_EVENTS)
    status = abut_tracker_create(search->gpu.grid, NULL, &search->tracker, &error);
  const abut_tracker_options of_walls = {.size = sizeof of_walls, .flags = ABUT_TRACK_WALLS};
  if (!status && search->tracker && options->wall_count)
    status = abut_tracker_create(search->gpu.grid, &of_walls, &search->wall_tracker, &error);
  if (status)
    return FAIL_AS(failure, status == ABUT_ERROR_ARGUMENT ? FAILURE_USAGE : FAILURE_SYSTEM,
                   (struct location){0}, "%s", error.message);
  if (options->wall_count && !load_walls(options, search->gpu.grid, &search->walls, failure))
    return false;
  if (options->read.types.with_cutoffs) search->cutoffs = new_cutoff_table(options);
  search->is_on_gpu = info.backend == ABUT_BACKEND_CUDA;
  if (!search->is_on_gpu) handles_close(&search->gpu);
  if (!search->is_on_gpu && options->backend == ABUT_BACKEND_AUTO) note_unusable_gpu();
  return true;
}

void search_close(struct search *search) {
  abut_tracker_destroy(search->tracker);
  abut_tracker_destroy(search->wall_tracker);
  abut_walls_destroy(search->walls);
  free(search->cutoffs);
  handles_close(&search->gpu);
}

void searcher_free(struct searcher *searcher) {
  abut_ticket_destroy(searcher->pairs);
  abut_ticket_destroy(searcher->events);
  abut_ticket_destroy(searcher->wall_contacts);
  abut_ticket_destroy(searcher->wall_events);
  handles_close(&searcher->cpu);
  buffer_free(&searcher->equal_radii);
  buffer_free(&searcher->sorted_events);
}

static abut_particles particles_of(const struct options *options, const struct frame *frame) {
  const struct box *box = &frame->header.box;
  return (abut_particles){.size = sizeof(abut_particles),
                          .count = frame->count,
                          .dimensions = frame->dimensions,
                          .x = frame->positions,
                          .stride = sizeof *frame->positions,
                          .periodic = box->periodic,
                          .box = box->periodic ? box->vectors[0] : NULL,
                          .ids = options->command == COMMAND_EVENTS ? frame_ids(frame) : NULL};
}

static abut_status find_pairs(const struct search *search, struct search_handles *handles,
                              const struct frame *frame, abut_error *error) {
  const struct options *options = search->options;
  abut_particles particles = particles_of(options, frame);
  abut_reach reach = {.size = sizeof reach, .margin = options->margin};
  if (search->cutoffs) {
    reach.kind = ABUT_REACH_TYPES;
    reach.cutoffs = search->cutoffs;
    reach.type_count = options->read.types.count + 1;
    particles.types = frame->type_indices;
  } else if (options->has_cutoff || options->has_radius) {
    reach.kind = ABUT_REACH_CUTOFF;
    reach.cutoff = options->has_radius ? 2 * options->radius : options->cutoff;
  } else {
    reach.kind = ABUT_REACH_CONTACT;
    particles.radii = frame->radii;
  }
  abut_search_options settings = {.size = sizeof settings, .max_pairs = options->max_pairs};
  abut_status status = abut_build(handles->grid, &particles, &reach, error);
  return status ? status : abut_search(handles->grid, &settings, handles->result, error);
}

static abut_status ensure_ticket(const struct search *search, abut_grid *grid, abut_ticket **ticket,
                                 abut_error *error) {
  abut_ticket_options settings = {.size = sizeof settings,
                                  .flags = search->is_on_gpu ? ABUT_TICKET_OVERLAP : 0};
  return *ticket ? ABUT_OK : abut_ticket_create(grid, &settings, ticket, error);
}

static abut_status start_pairs(const struct search *search, struct search_handles *handles,
                               struct searcher *searcher, struct frame_result *result,
                               abut_error *error) {
  abut_status status = find_pairs(search, handles, result->frame, error);
  if (!status) status = ensure_ticket(search, handles->grid, &searcher->pairs, error);
  if (!status) status = abut_readback(handles->result, searcher->pairs, NULL, NULL, error);
  if (!status && search->options->command == COMMAND_STATS)
    status =
        abut_grid_statistics(handles->grid, &result->statistics, &result->statistic_count, error);
  return status;
}

static abut_status read_back_events(const struct search *search, abut_grid *grid,
                                    const abut_tracker *tracker, abut_ticket **ticket,
                                    abut_error *error) {
  abut_status status = ensure_ticket(search, grid, ticket, error);
  return status ? status : abut_readback_events(tracker, *ticket, NULL, NULL, error);
}

static abut_status start_events(const struct search *search, struct search_handles *handles,
                                struct searcher *searcher, abut_error *error) {
  abut_status status = abut_track(handles->grid, handles->result, search->tracker, error);
  return status
             ? status
             : read_back_events(search, handles->grid, search->tracker, &searcher->events, error);
}

static abut_status start_walls(const struct search *search, struct search_handles *handles,
                               struct searcher *searcher, const struct frame *frame,
                               abut_error *error) {
  const struct options *options = search->options;
  abut_particles particles = particles_of(options, frame);
  particles.radii = frame->radii;
  if (options->has_radius) {
    double *radii = buffer_array(&searcher->equal_radii, frame->count, sizeof *radii);
    for (int64_t i = 0; i < frame->count; i++) radii[i] = options->radius;
    particles.radii = radii;
  }
  const abut_wall_search settings = {.size = sizeof settings,
                                     .walls = search->walls,
                                     .margin = options->margin,
                                     .result = handles->wall_result,
                                     .tracker = search->wall_tracker};
  abut_status status = abut_search_walls(handles->grid, &particles, &settings, error);
  if (!status) status = ensure_ticket(search, handles->grid, &searcher->wall_contacts, error);
  if (!status)
    status = abut_readback(handles->wall_result, searcher->wall_contacts, NULL, NULL, error);
  if (!status && search->wall_tracker)
    status = read_back_events(search, handles->grid, search->wall_tracker, &searcher->wall_events,
                              error);
  return status;
}

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_ids(const void *first, const void *second) {
  const struct event *a = first, *b = second;
  return a->i != b->i   ? compare(a->i, b->i)
         : a->j != b->j ? compare(a->j, b->j)
                        : compare(a->wall, b->wall);
}

/* Appends sorted events, from rows of two ids or else of an id and a wall. */
static void add_events(struct buffer *all, const int64_t *ids, int64_t count, bool is_begin,
                       bool is_wall) {
  struct event *events = buffer_extend(all, (size_t)count * sizeof *events);
  for (int64_t k = 0; k < count; k++) {
    int64_t a = ids[2 * k], b = ids[2 * k + 1];
    events[k] = is_wall ? (struct event){a, NO_PARTICLE, (int32_t)b, is_begin}
                        : (struct event){a < b ? a : b, a < b ? b : a, ABUT_NO_WALL, is_begin};
  }
  qsort(events, (size_t)count, sizeof *events, by_ids);
}

static abut_status finish_events(struct searcher *searcher, struct frame_result *result,
                                 abut_error *error) {
  abut_events pairs = {.size = sizeof pairs}, walls = {.size = sizeof walls};
  abut_status status = abut_ticket_events(searcher->events, &pairs, error);
  if (!status && searcher->wall_events)
    status = abut_ticket_events(searcher->wall_events, &walls, error);
  if (status) return status;
  struct buffer *sorted = &searcher->sorted_events;
  sorted->size = 0;
  add_events(sorted, pairs.ended_ids, pairs.ended_count, false, false);
  add_events(sorted, walls.ended_ids, walls.ended_count, false, true);
  add_events(sorted, pairs.begun_ids, pairs.begun_count, true, false);
  add_events(sorted, walls.begun_ids, walls.begun_count, true, true);
  result->events = (const void *)sorted->data;
  result->begun = pairs.begun_count;
  result->ended = pairs.ended_count;
  result->wall_begun = walls.begun_count;
  result->wall_ended = walls.ended_count;
  return ABUT_OK;
}

static bool takes_turns(const struct search *search) {
  return search->is_on_gpu || search->tracker;
}

void search_skip(struct search *search, int64_t turn) {
  if (!takes_turns(search)) return;
  ordered_lock_acquire(&search->ordered_lock, turn);
  ordered_lock_release(&search->ordered_lock);
}

bool search_frame(struct search *search, struct searcher *searcher, int64_t turn, int threads,
                  const struct frame *frame, struct frame_result *result, struct failure *failure) {
  *result = (struct frame_result){.options = search->options, .frame = frame};
  result->pairs.size = result->walls.size = sizeof(abut_pairs);
  struct search_handles *handles = search->is_on_gpu ? &search->gpu : &searcher->cpu;
  abut_error error;
  abut_status status = ABUT_OK;
  if (!search->is_on_gpu) {
    if (handles->threads != threads)
      status = handles_open(handles, search, ABUT_BACKEND_CPU, threads, &error);
    if (!status) status = start_pairs(search, handles, searcher, result, &error);
  }
  if (takes_turns(search)) ordered_lock_acquire(&search->ordered_lock, turn);
  if (search->is_on_gpu) status = start_pairs(search, handles, searcher, result, &error);
  if (!status && search->tracker) status = start_events(search, handles, searcher, &error);
  if (!status && search->walls) status = start_walls(search, handles, searcher, frame, &error);
  if (takes_turns(search)) ordered_lock_release(&search->ordered_lock);
  if (!status) status = abut_ticket_pairs(searcher->pairs, &result->pairs, &error);
  if (!status && search->walls)
    status = abut_ticket_pairs(searcher->wall_contacts, &result->walls, &error);
  if (!status && search->tracker) status = finish_events(searcher, result, &error);
  if (!status) return true;
  failure_set(failure, FAILURE_DATA, frame_location_of(frame, error.index), "frame %" PRId64 ": %s",
              frame->header.number, error.message);
  if (search->tracker && is_flat_in_thin_box(result, 2))
    failure_append(failure,
                   "; the particles lie in one plane, so if the run is 2D, give --columns z=none");
  return false;
}
