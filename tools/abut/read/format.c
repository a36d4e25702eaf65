#include "read/format.h"

#include "base/number.h"

#include <inttypes.h>

const struct format *format_named(const char *name) {
  const struct format *formats[] = {&dump_format, &xyz_format, &table_format, &npy_format};
  for (int k = 0; k < COUNT_OF(formats); k++)
    if (span_is(span_of(name), formats[k]->name)) return formats[k];
  return NULL;
}

static const struct format *detect_text_format(struct span lines, const char *path) {
  struct span line = span_trim(span_next_part(&lines, '\n')), name = without_gz(path);
  int64_t count;
  if (scan_integer(line.begin, &count) == line.end && !span_ends_with(name, ".csv") &&
      !span_ends_with(name, ".tsv"))
    return &xyz_format;
  while (is_empty_or_comment(line) && !span_is_empty(lines))
    line = span_trim(span_next_part(&lines, '\n'));
  return span_skip(&line, "ITEM:") ? &dump_format : &table_format;
}

bool reader_open(struct reader *reader, const char *path, const struct read_options *options,
                 const atomic_bool *cancelled, struct failure *failure) {
  *reader = (struct reader){.options = options, .format = options->format, .failure = failure};
  struct source *source = &reader->source;
  source_open(source, path, cancelled);
  struct span start = source_peek(source, 6);
  if (!reader->format && span_skip(&start, "\x93NUMPY")) reader->format = &npy_format;
  if (reader->format && reader->format->is_binary) return true;

  source_begin_text(source);
  struct location location = {source->stream.name, 0};
  if (!source_skip_blank_lines(source))
    return FAIL_AS(failure, FAILURE_CUT_OFF, location, "the file is empty");
  if (reader->format) return true;
  struct span lines = source_peek_lines(source, 1);
  if (!check_not_other_format(lines, location, failure)) return false;
  reader->format = detect_text_format(lines, path);
  if (reader->format != &table_format) return true;
  /* A pipe may have given only a comment or a title so far. */
  lines = source_peek_lines(source, PREVIEW_BYTES);
  reader->format = detect_text_format(lines, path);
  if (reader->format == &table_format)
    reader->common.other_format = guess_other_format(lines, path);
  return true;
}

void reader_close(struct reader *reader) {
  source_close(&reader->source);
  buffer_free(&reader->headings);
  buffer_free(&reader->is_joined);
}

void note_box_in_comment(struct frame_header *header, struct span comment) {
  static const char *const words[] = {"box", "cell", "lattice", "periodic", "pbc"};
  for (int k = 0; k < COUNT_OF(words); k++)
    for (const char *c = span_search(comment, words[k]); c && c < comment.end; c++)
      if (is_digit(*c)) add_quoting_note(header, NOTE_BOX_IN_COMMENT, span_trim(comment));
}

bool has_more_text(struct reader *reader) { return source_skip_blank_lines(&reader->source); }

bool read_header_line(struct reader *reader, struct span *line) {
  return source_next_line(&reader->source, line) ||
         FAIL_AS(reader->failure, FAILURE_CUT_OFF, source_last_location(&reader->source),
                 "the frame is cut off: the file ends in its header");
}

bool parse_particle_count(struct reader *reader, struct span line, struct frame_header *header) {
  struct location location = source_last_location(&reader->source);
  if (!parse_integer(line, '.', &header->rows) || header->rows < 0)
    return FAIL(reader->failure, location, "expected the number of particles, but found %s",
                quoted(line).text);
  return header->rows <= INT32_MAX ||
         FAIL(reader->failure, location,
              "%" PRId64 " particles are more than the limit of %" PRId32, header->rows, INT32_MAX);
}

bool read_counted_rows(struct reader *reader, struct frame_header *header,
                       frame_end_finder *find_end, struct buffer *text) {
  struct source *source = &reader->source;
  header->first_row = source->line;
  int64_t rows = source_take_lines(source, header->rows, find_end, NULL, text);
  if (rows == header->rows) return true;
  if (span_is_empty(source_peek_lines(source, 1)))
    return FAIL_AS(reader->failure, FAILURE_CUT_OFF, source_last_location(source),
                   "the frame is cut off: the file ends after %" PRId64 " of its %" PRId64
                   " particles",
                   rows, header->rows);
  reader->is_at_restart = true;
  return FAIL(reader->failure, source_next_location(source),
              "another frame starts here, after %" PRId64 " of the %" PRId64
              " particles of the one at line %" PRId64,
              rows, header->rows, header->location.line);
}

void explain_missing_line_end(struct failure *failure, int64_t last_line) {
  if (failure->code != FAILURE_DATA || failure->location.line != last_line) return;
  failure_append(failure, " (the file ends here with no line end, so it seems cut off)");
  failure->code = FAILURE_CUT_OFF;
}
