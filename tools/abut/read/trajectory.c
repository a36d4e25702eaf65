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

/* Opens the next file, and any that are joined with it. */
static bool open_files(struct trajectory *trajectory, struct failure *failure) {
  const int64_t *timesteps = trajectory->first_timesteps;
  int first = trajectory->next_path++;
  while (timesteps && trajectory->next_path < trajectory->path_count &&
         timesteps[trajectory->next_path] == timesteps[first])
    trajectory->next_path++;
  trajectory->readers =
      allocate_zeroed((size_t)(trajectory->next_path - first), sizeof *trajectory->readers);
  for (int k = first; k < trajectory->next_path; k++) {
    struct reader *reader = &trajectory->readers[trajectory->open_count++];
    if (!reader_open(reader, trajectory->paths[k], trajectory->options, &trajectory->cancelled,
                     failure))
      return resolve_failure(reader);
  }
  return true;
}

/* Moves to the start of a frame, opening files as needed. */
static bool find_frame(struct trajectory *trajectory, struct failure *failure) {
  for (;;) {
    bool has_frame = false;
    for (int k = 0; k < trajectory->open_count; k++) {
      struct reader *reader = &trajectory->readers[k];
      reader->failure = failure;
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

/* Turns a failure into a note, if the user has asked to skip cut frames. */
static bool skip_cut_frame(const struct read_options *options, struct failure *failure) {
  if (!options->skips_cut_frames) return false;
  char *note = new_string("note: a cut frame is skipped: %s", failure->message);
  report(failure->location, note);
  free(note);
  *failure = (struct failure){0};
  return true;
}

/* Reads one file's next frame, and appends its rows to `text` unless that is null. */
static bool read_from_file(struct reader *reader, struct frame_header *header,
                           struct buffer *text) {
  const struct read_options *options = reader->options;
  struct source *source = &reader->source;
  for (size_t size = text ? text->size : 0;;) {
    *header = reader->common;
    header->location = source_next_location(source);
    reader->is_at_restart = false;
    if (reader->format->read_frame(reader, header, text)) break;
    if (!reader->is_at_restart) return resolve_failure(reader);
    if (!skip_cut_frame(options, reader->failure)) {
      failure_append(reader->failure, "; if the run was restarted" SKIP_CUT_FRAMES_ADVICE);
      return false;
    }
    if (text) text->size = size;
  }
  reader->frames++;
  header->unterminated = source->unterminated && source_is_at_end(source) &&
                         source->line == header->first_row + header->rows;
  bool must_be_whole =
      options->joins_files || (options->skips_cut_frames && !header->dialect.is_table);
  return !header->unterminated || !must_be_whole ||
         FAIL_AS(reader->failure, FAILURE_CUT_OFF, source_last_location(source),
                 "the frame is cut off: its last row has no line end");
}

static bool read_frame(struct trajectory *trajectory, struct frame *frame, bool is_selected) {
  struct buffer *text = is_selected ? &frame->text : NULL;
  frame->text.size = frame->parts.size = 0;
  if (!read_from_file(trajectory->readers, &frame->header, text)) return false;
  for (int k = 1; k < trajectory->open_count; k++) {
    struct reader *reader = &trajectory->readers[k];
    struct frame_header part;
    if (!read_from_file(reader, &part, text) || !join_part(frame, &part, reader->failure))
      return false;
  }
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
  if (failure->code || trajectory->next_number > options->first) return false;
  if (!trajectory->next_number) return FAIL(failure, (struct location){0}, "no frame is whole");
  return FAIL(failure, (struct location){0},
              "--frames starts at %" PRId64 ", but the last frame is %" PRId64, options->first,
              trajectory->next_number - 1);
}
