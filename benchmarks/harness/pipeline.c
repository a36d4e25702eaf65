#include "pipeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SPRING_BYTES = 3 * sizeof(float) };

bool pipeline_ok(const pipeline *work, abut_status status) {
  if (status == ABUT_OK) return true;
  return bench_fail("%s%s", status == ABUT_ERROR_UNAVAILABLE ? BENCH_UNAVAILABLE : "",
                    work->error.message);
}

int64_t pipeline_entries_per_pair(const pipeline *work) {
  return work->result_options.flags & ABUT_LIST_FULL ? 2 : 1;
}

/* Returns the entries beyond so many for each pair. Each particle, as a query, also finds itself.
 */
static int64_t own_entries(const pipeline *work) {
  if (pipeline_entries_per_pair(work) == 1) return 0;
  return work->search.queries ? work->frames[0].particles.count : -work->in_one_row;
}

int64_t pipeline_output_bytes(const pipeline *work, int64_t entries) {
  const int64_t rows = work->frames[0].particles.count;
  if (work->output == OUTPUT_COUNTS) return 4 * rows;
  const uint32_t fields = work->result_options.fields;
  const int64_t geometry =
      (fields & ABUT_FIELD_SHIFT ? 12 : 0) + (fields & ABUT_FIELD_DISTANCE ? 8 : 0) +
      (fields & ABUT_FIELD_VECTOR ? 24 : 0) + (fields & ABUT_FIELD_DISTANCE32 ? 4 : 0) +
      (fields & ABUT_FIELD_VECTOR32 ? 12 : 0);
  if (work->result_options.width)
    return 4 * rows + (4 + geometry) * rows * work->result_options.width;
  return geometry * entries +
         (work->output == OUTPUT_CSR ? 8 * (rows + 1) + 4 * entries : 8 * entries);
}

static bool create_grid(pipeline *work, bench_case *parsed) {
  abut_grid_options *options = &work->options;
  options->size = sizeof *options;
  if (case_value(parsed, "stages")) options->flags |= ABUT_GRID_TIMED;
  if (case_value(parsed, "memory")) {
    work->counter = counting_allocator_create(work->backend_space);
    if (!work->counter) return bench_fail("out of memory");
    const bool on_host = work->backend_space->memory == ABUT_MEMORY_HOST;
    *(on_host ? &options->host_allocator : &options->device_allocator) =
        counting_allocator_callbacks(work->counter);
  }
  return pipeline_ok(work, abut_grid_create(options, &work->grid, &work->error));
}

/* Returns the least multiple of eight that holds the scene's longest row, or 0 after a failure. */
static int32_t find_width(pipeline *work) {
  abut_result_options options = work->result_options;
  abut_result *narrow = NULL;
  options.width = 1;
  abut_status status =
      abut_build(work->grid, &work->frames[0].particles, &work->reach, &work->error);
  if (!status) status = abut_result_create(work->grid, &options, &narrow, &work->error);
  if (!status) status = abut_search(work->grid, &work->search, narrow, &work->error);
  abut_result_destroy(narrow);
  if (status == ABUT_ERROR_CAPACITY) return (int32_t)(work->error.needed + 7) / 8 * 8;
  return pipeline_ok(work, status) ? 8 : 0;
}

static bool create_result(pipeline *work) {
  abut_result_options *options = &work->result_options;
  if (options->layout == ABUT_LAYOUT_PADDED) {
    if (!(options->width = find_width(work))) return false;
    work->capacity = options->width * work->frames[0].particles.count;
  }
  return pipeline_ok(work, abut_result_create(work->grid, options, &work->result, &work->error));
}

static void choose_outputs(pipeline *work, bench_case *parsed) {
  abut_result_options options = {.size = sizeof options};
  if (work->output == OUTPUT_COUNTS) options.layout = ABUT_LAYOUT_COUNTS;
  if (work->output == OUTPUT_CSR) options.layout = ABUT_LAYOUT_CSR, options.flags = ABUT_LIST_FULL;
  if (case_value(parsed, "sorted")) options.flags |= ABUT_LIST_SORTED;
  if (case_value(parsed, "shifts")) options.fields |= ABUT_FIELD_SHIFT;
  if (case_value(parsed, "distances")) options.fields |= ABUT_FIELD_DISTANCE;
  if (case_value(parsed, "vectors")) options.fields |= ABUT_FIELD_VECTOR;
  if (case_value(parsed, "distances32")) options.fields |= ABUT_FIELD_DISTANCE32;
  if (case_value(parsed, "vectors32")) options.fields |= ABUT_FIELD_VECTOR32;
  if (work->output == OUTPUT_CSR) {
    const int padded =
        case_choice(parsed, "padded", (const char *[]){"no", "rows", "columns", NULL});
    if (case_value(parsed, "half")) options.flags &= ~(uint32_t)ABUT_LIST_FULL;
    if (padded) options.layout = ABUT_LAYOUT_PADDED, options.filler = -1;
    if (padded == 2) options.flags |= ABUT_LIST_COLUMN_MAJOR;
  }
  if (work->filter.kind == FILTER_TAGS && work->output != OUTPUT_COUNTS)
    options.flags |= ABUT_LIST_TAGS_IN_J;
  work->result_options = options;
}

/* Multiplying by an odd number is one-to-one, and spreads the ids over 62 bits. */
static bool make_ids(pipeline *work, int64_t count) {
  int64_t *ids = malloc((size_t)count * sizeof *ids);
  if (!ids) return bench_fail("out of memory");
  for (int64_t i = 0; i < count; i++)
    ids[i] = (int64_t)(((uint64_t)i * 0x9E3779B97F4A7C15u) & (UINT64_MAX >> 2));
  work->ids = space_copy(work->input, ids, (size_t)count * sizeof *ids);
  free(ids);
  return work->ids != NULL;
}

/* All frames use the box of `parsed`, which outlives the pipeline. */
static bool add_frame(pipeline *work, const bench_case *parsed, const scene *source) {
  const scene_header *header = &source->header;
  pipeline_frame *frame = &work->frames[work->frame_count++];
  char *reals = frame->reals = space_copy(work->input, source->xyz, source->bytes);
  if (!reals) return false;
  frame->pairs = header->pairs;
  frame->particles = (abut_particles){
      .size = sizeof(abut_particles),
      .count = header->count,
      .type = header->real_bytes == 4 ? ABUT_FLOAT32 : ABUT_FLOAT64,
      .memory = work->input->memory,
      .periodic = header->periodic ? ABUT_PERIODIC_XYZ : 0,
      .x = reals,
      .radii = source->radii ? reals + 3 * header->count * header->real_bytes : NULL,
      .box = header->periodic ? parsed->scene.header.box : NULL,
      .ids = work->ids};
  const int64_t entries = header->pairs * pipeline_entries_per_pair(work) + own_entries(work);
  /* A simulator would leave this much spare capacity. */
  const int64_t with_spare = entries + entries / 8 + 16;
  if (with_spare > work->capacity) work->capacity = with_spare;
  return true;
}

static bool add_tracking(pipeline *work, bench_case *parsed, const char *other_name) {
  scene other;
  const bool added = scene_read(&other, parsed->directory, other_name) &&
                     (other.header.count == parsed->scene.header.count ||
                      bench_fail("%s has another number of particles", other_name)) &&
                     add_frame(work, parsed, &other);
  scene_free(&other);
  if (!added) return false;
  for (int k = 0; k < 2 && case_value(parsed, "carry"); k++) {
    work->frames[k].history = work->backend_space->allocate((size_t)work->capacity * SPRING_BYTES);
    if (!work->frames[k].history) return bench_fail("out of memory");
  }
  return pipeline_ok(work, abut_tracker_create(work->grid, NULL, &work->tracker, &work->error));
}

/* The total that the filter should leave is counted from the unfiltered list. */
static bool add_filter(pipeline *work) {
  pipeline_frame *frame = &work->frames[0];
  abut_error *error = &work->error;
  abut_pairs list = {.size = sizeof list};
  abut_result *plain = NULL;
  if (work->tracker) return bench_fail("filter= does not go with track=");
  const abut_result_options options = {
      .size = sizeof options, .fields = work->filter.kind == FILTER_TYPES ? ABUT_FIELD_VECTOR : 0};
  abut_status status = abut_result_create(work->grid, &options, &plain, error);
  if (!status) status = abut_build(work->grid, &frame->particles, &work->reach, error);
  if (!status) status = abut_search(work->grid, NULL, plain, error);
  if (!status) status = abut_result_fetch(plain, &list, error);
  const bool is_right = list.count == frame->pairs;
  const bool added = filter_add(&work->filter, work->input, &frame->particles, &work->reach);
  frame->pairs = filter_count(&work->filter, &list, &work->in_one_row);
  abut_result_destroy(plain);
  return pipeline_ok(work, status) && (is_right || bench_fail("the unfiltered total is wrong")) &&
         added;
}

static bool reserve(pipeline *work) {
  abut_error *error = &work->error;
  const abut_buffers buffers = {.size = sizeof buffers,
                                .capacity = work->output == OUTPUT_COUNTS ? 0 : work->capacity};
  abut_status status =
      abut_grid_reserve(work->grid, &work->frames[0].particles, &work->reach, error);
  if (!status)
    status = abut_result_reserve(work->grid, &work->search, &buffers, work->result, error);
  const abut_event_buffers slots = {.size = sizeof slots, .capacity = work->capacity};
  if (!status && work->tracker)
    status = abut_tracker_reserve(work->grid, &slots, work->tracker, error);
  return pipeline_ok(work, status);
}

bool pipeline_open(pipeline *work, bench_case *parsed) {
  const scene *first = &parsed->scene;
  const char *other_name = case_value(parsed, "track");
  const filter_kind kind = work->filter.kind =
      (filter_kind)case_choice(parsed, "filter", filter_names);
  work->output = parsed->output;
  work->reach =
      (abut_reach){.size = sizeof(abut_reach), .cutoff = first->radii ? 0 : first->header.cutoff};
  work->search.size = sizeof work->search;
  if (case_value(parsed, "queries")) {
    if (work->output != OUTPUT_CSR || other_name || kind != FILTER_NONE)
      return bench_fail("queries go only with csr, and with neither track= nor filter=");
    work->search.queries = &work->frames[0].particles;
  }
  choose_outputs(work, parsed);
  return create_grid(work, parsed) &&
         (!case_value(parsed, "ids") || make_ids(work, first->header.count)) &&
         add_frame(work, parsed, first) &&
         (!other_name || add_tracking(work, parsed, other_name)) &&
         (kind == FILTER_NONE || add_filter(work)) && create_result(work) &&
         (!work->reserved || reserve(work));
}

bool pipeline_renew(pipeline *work) {
  abut_result_destroy(work->result);
  abut_grid_destroy(work->grid);
  work->result = NULL;
  return pipeline_ok(work, abut_grid_create(&work->options, &work->grid, &work->error)) &&
         pipeline_ok(work, abut_result_create(work->grid, &work->result_options, &work->result,
                                              &work->error));
}

int pipeline_advance(pipeline *work) { return (int)(work->steps++ % work->frame_count); }

bool pipeline_run(pipeline *work, int frame) {
  abut_error *error = &work->error;
  const pipeline_frame *current = &work->frames[frame];
  abut_status status = abut_build(work->grid, &current->particles, &work->reach, error);
  if (!status) status = abut_search(work->grid, &work->search, work->result, error);
  if (!status && work->tracker) status = abut_track(work->grid, work->result, work->tracker, error);
  if (!status && current->history) {
    const abut_history springs = {.size = sizeof springs,
                                  .previous = work->frames[1 - frame].history,
                                  .current = current->history,
                                  .row_bytes = SPRING_BYTES,
                                  .signed_count = 3,
                                  .type = ABUT_FLOAT32};
    status = abut_carry(work->tracker, &springs, error);
  }
  return pipeline_ok(work, status);
}

static bool inspect_result(pipeline *work, bench_report *report) {
  abut_pairs pairs = {.size = sizeof pairs};
  if (work->output == OUTPUT_COUNTS && !work->in_one_row)
    return pipeline_ok(work, abut_result_fetch(work->result, &pairs, &work->error)) &&
           report_counts(report, pairs.counts, pairs.rows);
  if (!pipeline_ok(work, abut_result_wait(work->result, &pairs, &work->error))) return false;
  pairs.count -= own_entries(work);
  report->pairs = pairs.count / pipeline_entries_per_pair(work);
  return pairs.count % pipeline_entries_per_pair(work) == 0 ||
         bench_fail("the full list has an odd length");
}

static bool inspect_events(pipeline *work, bench_report *report) {
  abut_events events = {.size = sizeof events};
  if (!pipeline_ok(work, abut_tracker_wait(work->tracker, &events, &work->error))) return false;
  report_counter(report, "begun", (double)events.begun_count);
  const int64_t before = work->steps > 1 ? work->frames[work->steps % 2].pairs : 0;
  return before + events.begun_count - events.ended_count == report->expected ||
         bench_fail("%" PRId64 " contacts began and %" PRId64 " ended, which does not add up",
                    events.begun_count, events.ended_count);
}

static bool inspect_stages(pipeline *work, bench_report *report) {
  const abut_statistic *all;
  int32_t count;
  if (!pipeline_ok(work, abut_grid_statistics(work->grid, &all, &count, &work->error)))
    return false;
  for (int32_t k = 0; k < count; k++)
    if (strstr(all[k].name, "seconds_") || strcmp(all[k].name, "candidates_per_pair") == 0)
      report_counter(report, all[k].name, all[k].value);
  return true;
}

static void inspect_memory(pipeline *work, bench_report *report) {
  const int64_t entries =
      work->reserved ? work->capacity : report->pairs * pipeline_entries_per_pair(work);
  const int64_t working =
      counting_allocator_peak(work->counter) - pipeline_output_bytes(work, entries);
  report_counter(report, "bytes_per_particle",
                 (double)working / (double)work->frames[0].particles.count);
}

bool pipeline_inspect(pipeline *work, bench_report *report) {
  report->expected = work->frames[(work->steps - 1) % work->frame_count].pairs;
  if (!inspect_result(work, report)) return false;
  if (work->counter) inspect_memory(work, report);
  return (!work->tracker || inspect_events(work, report)) &&
         (!(work->options.flags & ABUT_GRID_TIMED) || inspect_stages(work, report));
}

void pipeline_close(pipeline *work) {
  abut_tracker_destroy(work->tracker);
  abut_result_destroy(work->result);
  abut_grid_destroy(work->grid);
  counting_allocator_destroy(work->counter);
  if (work->ids) work->input->release(work->ids);
  for (int k = 0; k < FILTER_ARRAYS; k++)
    if (work->filter.arrays[k]) work->input->release(work->filter.arrays[k]);
  for (int k = 0; k < work->frame_count; k++) {
    work->input->release(work->frames[k].reals);
    work->backend_space->release(work->frames[k].history);
  }
}
