/* This file writes the table on standard output, which has a row a frame. */
#include "write/render.h"

#include <inttypes.h>

void render_summary_header(const struct options *options, struct buffer *out) {
  bool has_events = options->command == COMMAND_EVENTS;
  buffer_add_text(
      out, "frame\ttimestep\tparticles\tpairs\tmean_coordination\tmax_coordination\tisolated");
  if (has_events) buffer_add_text(out, "\tbegun\tended");
  if (options->wall_count) buffer_add_text(out, "\twall_contacts");
  if (options->wall_count && has_events) buffer_add_text(out, "\twall_begun\twall_ended");
  buffer_add_char(out, '\n');
}

void render_summary(const struct frame_result *result, struct buffer *out) {
  const struct frame *frame = result->frame;
  const int32_t *counts = result->pairs.counts;
  int32_t largest = 0;
  int64_t isolated = 0, pairs = result->pairs.count;
  for (int64_t i = 0; i < frame->count; i++) {
    largest = counts[i] > largest ? counts[i] : largest;
    isolated += counts[i] == 0;
  }
  buffer_print(out, "%" PRId64 "\t", frame->header.number);
  add_timestep(out, &frame->header);
  buffer_print(out, "\t%" PRId64 "\t%" PRId64 "\t%.6f\t%" PRId32 "\t%" PRId64, frame->count, pairs,
               frame->count ? 2 * (double)pairs / (double)frame->count : 0, largest, isolated);
  bool has_events = result->options->command == COMMAND_EVENTS;
  if (has_events) buffer_print(out, "\t%" PRId64 "\t%" PRId64, result->begun, result->ended);
  if (result->options->wall_count) buffer_print(out, "\t%" PRId64, result->walls.count);
  if (result->options->wall_count && has_events)
    buffer_print(out, "\t%" PRId64 "\t%" PRId64, result->wall_begun, result->wall_ended);
  buffer_add_char(out, '\n');
}
