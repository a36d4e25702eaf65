#include "read/trajectory.h"

#include <inttypes.h>
#include <stdlib.h>

void trajectory_close(struct trajectory *trajectory) {
  for (int k = 0; k < trajectory->open_count; k++) {
    trajectory->bytes_closed += trajectory->readers[k].source.stream.offset;
    reader_close(&trajectory->readers[k]);
  }
  free(trajectory->readers);
  trajectory->readers = NULL;
  trajectory->open_count = 0;
}

/* Chooses the failure to report. To a reader a broken stream looks like the end of the file, so the
 * stream's failure replaces the reader's. */
static bool resolve_failure(struct reader *reader) {
  struct source *source = &reader->source;
  if (source->ended && source->stream.failure.code && reader->failure->code != FAILURE_DATA) {
    *reader->failure = source->stream.failure;
    if (!reader->failure->location.line && source->line > 1)
      reader->failure->location.line = source->line;
  } else if (source->unterminated && source->line > 2) {
    struct span rest = source_peek_lines(source, 1);
    explain_missing_line_end(reader->failure, source->line - 1 + span_count_lines(rest));
  }
  explain_other_format(reader->common.other_format, reader->failure);
  return false;
}

/* Turns a failure into a note, if the user has asked to skip cut frames. */
static bool skip_cut_frame(const struct read_options *options, struct failure *failure) {
  if (!options->skips_cut_frames) return false;
  char *note = new_string("note: a cut frame is skipped: %s", failure->message);
  report(failure->location, note);
  free(note);
  *failure = (struct failure){0};
  return true;
}

/* Reads one file's next frame, whole or cut, and appends its rows to `text` unless that is null. */
static bool read_once(struct reader *reader, struct frame_header *header, struct buffer *text) {
  const struct read_options *options = reader->options;
  struct source *source = &reader->source;
  *header = reader->common;
  header->location = source_next_location(source);
  reader->is_at_restart = false;
  reader->attempts++;
  if (!reader->format->read_frame(reader, header, text))
    return !reader->is_at_restart && resolve_failure(reader);
  reader->frames++;
  header->unterminated = source->unterminated && source_is_at_end(source) &&
                         source->line == header->first_row + header->rows;
  bool must_be_whole =
      options->joins_files || (options->skips_cut_frames && !header->dialect.is_table);
  return !header->unterminated || !must_be_whole ||
         FAIL_AS(reader->failure, FAILURE_CUT_OFF, source_last_location(source),
                 "the frame is cut off: its last row has no line end");
}

/* Does the same, but reads on at a restart if the user has asked to skip cut frames. */
static bool read_from_file(struct reader *reader, struct frame_header *header,
                           struct buffer *text) {
  for (size_t size = text ? text->size : 0; !read_once(reader, header, text);) {
    if (!reader->is_at_restart) return false;
    if (!skip_cut_frame(reader->options, reader->failure)) {
      failure_append(reader->failure, "; if the run was restarted" SKIP_CUT_FRAMES_ADVICE);
      return false;
    }
    if (text) text->size = size;
  }
  return true;
}

/* Reads the open files through, since only their later frames show which run wrote a part. A
 * failure is left for the second reading to report. */
static void choose_parts(struct trajectory *trajectory, char *const *paths) {
  struct buffer copies = {0};
  for (int k = 0; k < trajectory->open_count; k++) {
    struct reader reader;
    struct failure failure = {0};
    bool goes_on =
        reader_open(&reader, paths[k], trajectory->options, &trajectory->cancelled, &failure);
    while (goes_on && reader.format->has_frame(&reader)) {
      struct frame_header header;
      bool is_whole = read_once(&reader, &header, NULL);
      struct copy copy = {header.timestep, k, reader.attempts - 1, is_whole};
      if (header.has_timestep) buffer_add(&copies, &copy, sizeof copy);
      buffer_add(&trajectory->readers[k].is_joined, "", 1);
      goes_on = is_whole || reader.is_at_restart;
    }
    reader_close(&reader);
  }
  match_copies(&copies, trajectory->readers, trajectory->open_count);
  buffer_free(&copies);
}

static bool is_left_out(const struct reader *reader, size_t attempt) {
  return attempt < reader->is_joined.size && !reader->is_joined.data[attempt];
}

/* Moves past the parts that choose_parts has left out. One note serves all the whole ones. */
static bool skip_parts(struct reader *reader, bool *is_noted) {
  while (reader->options->skips_cut_frames && is_left_out(reader, reader->attempts) &&
         reader->format->has_frame(reader)) {
    struct frame_header header;
    if (read_once(reader, &header, NULL)) {
      if (*is_noted) continue;
      *is_noted = true;
      failure_set(reader->failure, FAILURE_CUT_OFF, header.location,
                  "another file has no whole part for this frame, of timestep %" PRId64,
                  header.timestep);
    } else if (!reader->is_at_restart && reader->failure->code != FAILURE_CUT_OFF) {
      return false;
    }
    skip_cut_frame(reader->options, reader->failure);
  }
  return true;
}

/* A file that ends before its first timestep is taken to belong to files that are fewer than those
 * before them, or than those after them if they are the first, or that are the only ones. */
static bool check_part_count(const struct trajectory *trajectory, int first,
                             struct failure *failure) {
  const int64_t *timesteps = trajectory->first_timesteps;
  int last = trajectory->path_count - 1, next = trajectory->next_path;
  if (!timesteps || timesteps[last] != NO_TIMESTEP || next > last) return true;
  int expected = trajectory->last_open_count;
  if (!expected)
    while (timesteps[next + expected] == timesteps[next] && timesteps[next] != NO_TIMESTEP)
      expected++;
  bool is_alone = first == 0 && timesteps[next] == NO_TIMESTEP;
  return (!is_alone && next - first >= expected) ||
         FAIL_AS(
             failure, FAILURE_CUT_OFF, ((struct location){trajectory->paths[last], 0}),
             "the file ends before its first timestep, and is taken as a part of timestep %" PRId64
             " (if it is none, leave it out)",
             timesteps[first]);
}

/* Opens the next file, and any that are joined with it. */
static bool open_files(struct trajectory *trajectory, struct failure *failure) {
  const int64_t *timesteps = trajectory->first_timesteps;
  int first = trajectory->next_path++;
  while (timesteps && trajectory->next_path < trajectory->path_count &&
         timesteps[trajectory->next_path] == timesteps[first])
    trajectory->next_path++;
  if (!check_part_count(trajectory, first, failure)) return false;
  trajectory->readers =
      allocate_zeroed((size_t)(trajectory->next_path - first), sizeof *trajectory->readers);
  for (int k = first; k < trajectory->next_path; k++) {
    struct reader *reader = &trajectory->readers[trajectory->open_count++];
    if (!reader_open(reader, trajectory->paths[k], trajectory->options, &trajectory->cancelled,
                     failure))
      return resolve_failure(reader);
  }
  trajectory->last_open_count = trajectory->open_count;
  if (trajectory->open_count > 1) choose_parts(trajectory, trajectory->paths + first);
  return true;
}

/* Moves to the start of a frame, opening files as needed. */
static bool find_frame(struct trajectory *trajectory, struct failure *failure) {
  for (;;) {
    bool has_frame = false, is_noted = false;
    for (int k = 0; k < trajectory->open_count; k++) {
      struct reader *reader = &trajectory->readers[k];
      reader->failure = failure;
      if (!skip_parts(reader, &is_noted)) return false;
      if (reader->format->has_frame(reader))
        has_frame = true;
      else if (reader->source.stream.failure.code)
        return resolve_failure(reader);
    }
    if (has_frame) return true;
    trajectory_close(trajectory);
    if (trajectory->next_path == trajectory->path_count || !open_files(trajectory, failure))
      return false;
  }
}

static double progress_of(const struct trajectory *trajectory) {
  int64_t bytes = trajectory->bytes_closed;
  for (int k = 0; k < trajectory->open_count; k++)
    bytes += trajectory->readers[k].source.stream.offset;
  int64_t stop = trajectory->options->stop;
  double by_bytes = trajectory->size ? (double)bytes / (double)trajectory->size : 0;
  double by_frames = stop < INT64_MAX ? (double)trajectory->next_number / (double)stop : 0;
  double progress = by_bytes > by_frames ? by_bytes : by_frames;
  return progress < 1 ? progress : 1;
}

static bool read_frame(struct trajectory *trajectory, struct frame *frame, bool is_selected) {
  struct buffer *text = is_selected ? &frame->text : NULL;
  frame->text.size = frame->parts.size = 0;
  for (struct reader *reader = trajectory->readers;
       reader < trajectory->readers + trajectory->open_count; reader++)
    if (trajectory->open_count > 1 && !reader->format->has_frame(reader))
      return FAIL_AS(
          reader->failure, FAILURE_CUT_OFF, source_last_location(&reader->source),
          "the frame is cut off: this file has fewer frames than another that is joined with it");
  if (!read_from_file(trajectory->readers, &frame->header, text)) return false;
  for (int k = 1; k < trajectory->open_count; k++) {
    struct reader *reader = &trajectory->readers[k];
    struct frame_header part;
    if (!read_from_file(reader, &part, text) || !join_part(frame, &part, reader->failure))
      return false;
  }
  for (struct reader *reader = trajectory->readers;
       reader < trajectory->readers + trajectory->open_count; reader++)
    if (is_left_out(reader, reader->attempts - 1))
      return FAIL(reader->failure, frame->header.location,
                  "some files have timestep %" PRId64
                  " more often than others, so its parts may be "
                  "of different runs; if the run was restarted" SKIP_CUT_FRAMES_ADVICE,
                  frame->header.timestep);
  if (trajectory->previous_count && trajectory->previous_count != trajectory->open_count)
    frame_add_note(frame, NOTE_PART_COUNT);
  if (is_selected) trajectory->previous_count = trajectory->open_count;
  frame->header.number = trajectory->next_number++;
  frame->header.progress = progress_of(trajectory);
  return true;
}

bool trajectory_next(struct trajectory *trajectory, struct frame *frame, struct failure *failure) {
  const struct read_options *options = trajectory->options;
  while (trajectory->next_number < options->stop && !trajectory->cancelled) {
    int64_t offset = trajectory->next_number - options->first;
    bool is_selected = offset >= 0 && offset % options->step == 0;
    if (find_frame(trajectory, failure) && read_frame(trajectory, frame, is_selected)) {
      if (is_selected) return true;
    } else if (failure->code == FAILURE_CUT_OFF && !trajectory->cancelled &&
               skip_cut_frame(options, failure)) {
      trajectory_close(trajectory);
    } else {
      break;
    }
  }
  if (failure->code == FAILURE_CUT_OFF && trajectory->next_path < trajectory->path_count)
    failure_append(failure, "; to go on to the next file" SKIP_CUT_FRAMES_ADVICE);
  else if (failure->code == FAILURE_CUT_OFF && options->joins_files)
    failure_append(failure, "; if the run was killed" SKIP_CUT_FRAMES_ADVICE);
  if (failure->code || trajectory->next_number > options->first) return false;
  if (!trajectory->next_number) return FAIL(failure, (struct location){0}, "no frame is whole");
  return FAIL(failure, (struct location){0},
              "--frames starts at %" PRId64 ", but the last frame is %" PRId64, options->first,
              trajectory->next_number - 1);
}
