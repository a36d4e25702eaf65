/* This file parses text rows into particles, which takes most of a run's time. */
#include "base/number.h"
#include "base/threads.h"
#include "read/format.h"

#include <stdlib.h>

/* A chunk of this many bytes is worth a thread. */
enum { MIN_CHUNK_BYTES = 2 * READ_BLOCK };

/* A chunk is some whole lines of a frame. Its particles are stored from index `first` on. */
struct chunk {
  struct frame *frame;
  const signed char *roles; /* Each column has a role, or NO_COLUMN. */
  struct span text;
  int64_t first, count;
  bool skipped_a_row;
  int64_t first_gap; /* The first blank line below any row is above this index, or this is 0. */
  struct failure failure;
};

/* ---- The fast path takes rows with the right number of unquoted fields. ---- */

static inline bool ends_word(char c) { return (unsigned char)c <= ' '; }

static inline const char *scan_field(const char *text, int role, struct frame *frame, int64_t i,
                                     char separator, char mark) {
  if (role >= ROLE_X && role <= ROLE_Z) return scan_real(text, mark, &frame->positions[i][role]);
  if (role == ROLE_ID) return scan_integer(text, &frame->ids[i]);
  if (role == ROLE_SIZE) return *text == '-' ? NULL : scan_real(text, mark, &frame->radii[i]);
  if (*text == '"' || *text == '#' || *text == '%' || *text == '/') return NULL;
  struct span word = {text, text};
  while (!ends_word(*word.end) && *word.end != separator) word.end++;
  if (role == ROLE_TYPE) frame->types[i] = word;
  if (role == ROLE_ELEMENT) frame->elements[i] = word;
  return span_is_empty(word) && separator == ' ' ? NULL : word.end;
}

/* Returns the next line, or null if this one needs parse_row. */
static inline const char *scan_row(const struct chunk *chunk, const char *text, int64_t i,
                                   char separator, char mark) {
  const struct frame_header *header = &chunk->frame->header;
  for (int column = 0, count = header->columns.count;; text++) {
    while (*text == ' ' || (separator == ' ' && *text == '\t')) text++;
    text = scan_field(text, chunk->roles[column], chunk->frame, i, separator, mark);
    if (!text) return NULL;
    if (++column == count) break;
    if (*text != separator && (separator != ' ' || *text != '\t')) return NULL;
  }
  if (header->allows_more_columns && is_blank(*text))
    while (*text != '\n') text++;
  while (is_blank(*text)) text++;
  return *text == '\n' ? text + 1 : NULL;
}

/* ---- The general path takes any row, and says why a row is bad. ---- */

static bool is_ascii(struct span text) {
  while (!span_is_empty(text) && !(*text.begin & 0x80)) text.begin++;
  return span_is_empty(text);
}

static bool reject_number(struct chunk *chunk, struct span field, int role,
                          struct location location) {
  const struct frame_header *header = &chunk->frame->header;
  const char *name =
      role == ROLE_SIZE && header->columns.is_diameter ? "diameter" : role_name(role);
  int column = header->columns.of[role] + 1;
  double value;
  if (span_is_empty(field))
    return FAIL(&chunk->failure, location, "%s (column %d) is empty", name, column);
  const char *problem = "not a finite number";
  if (role == ROLE_ID)
    problem = "not a whole number; --columns id=none numbers the particles by row";
  else if (parse_real(field, header->dialect.mark, &value))
    problem = "which is negative";
  else if (field_to_real(field, &value))
    problem = header->dialect.mark == '.' ? "but this file's decimal mark is a point"
                                          : "but this file's decimal mark is a comma";
  else if (!is_ascii(field))
    problem = "not a plain number; it has a typographic digit, sign or space";
  else if (span_find(field, '.') && span_find(field, ','))
    problem = "not a plain number; save it with no thousands separators";
  return FAIL(&chunk->failure, location, "%s (column %d) is %s, %s", name, column,
              quoted(field).text, problem);
}

static bool parse_field(struct frame *frame, struct span field, int role, int64_t i) {
  char mark = frame->header.dialect.mark;
  if (mark == frame->header.dialect.separator && *field.end != '"') mark = '.';
  if (role >= ROLE_X && role <= ROLE_Z) return parse_real(field, mark, &frame->positions[i][role]);
  if (role == ROLE_ID) return parse_integer(field, mark, &frame->ids[i]);
  if (role == ROLE_SIZE) return parse_real(field, mark, &frame->radii[i]) && frame->radii[i] >= 0;
  if (role == ROLE_TYPE) frame->types[i] = field;
  if (role == ROLE_ELEMENT) frame->elements[i] = field;
  return true;
}

static bool check_field_count(struct chunk *chunk, const char *line, struct location location) {
  const struct frame_header *header = &chunk->frame->header;
  struct fields fields = fields_of(line, header->dialect);
  int all = 0, expected = header->columns.count;
  for (struct span field; fields_next(&fields, &field);) all++;
  if (fields.unclosed_quote)
    return FAIL(&chunk->failure, location, "a quote is not closed; a cell may not span lines");
  int filled = all > expected ? count_fields(line, header->dialect).fields : all;
  if (all >= expected && (filled <= expected || header->allows_more_columns)) return true;
  bool suspects_commas = all > expected && header->dialect.separator == ',';
  return FAIL(&chunk->failure, location, "the row has %d column%s where %d are expected%s", filled,
              filled == 1 ? "" : "s", expected,
              suspects_commas ? "; is there a comma inside a number?" : "");
}

static bool parse_row(struct chunk *chunk, const char *line, int64_t i, struct location location) {
  if (!check_field_count(chunk, line, location)) return false;
  const struct frame_header *header = &chunk->frame->header;
  struct fields fields = fields_of(line, header->dialect);
  struct span field;
  for (int column = 0; column < header->columns.count && fields_next(&fields, &field); column++)
    if (!parse_field(chunk->frame, field, chunk->roles[column], i))
      return reject_number(chunk, field, chunk->roles[column], location);
  return true;
}

static void explain_text_row(struct chunk *chunk, struct span line) {
  struct dialect dialect = chunk->frame->header.dialect;
  struct field_counts counts = count_fields(line.begin, dialect);
  if (dialect.is_table && !counts.numbers)
    failure_append(&chunk->failure, "; if %s is units or a note, start it with #",
                   quoted(span_trim(line)).text);
  else if (!dialect.is_table && counts.fields == 1 && counts.numbers == 1)
    failure_append(&chunk->failure, "; if another frame starts here" SKIP_CUT_FRAMES_ADVICE);
}

/* True if a comment may be a row: a first column of colours such as #ff0000 makes every row one. */
static bool resembles_row(const struct frame_header *header, struct span line) {
  struct field_counts counts = count_fields(line.begin, header->dialect);
  return counts.numbers >= 2 && counts.fields == header->columns.count;
}

static void *parse_chunk(void *argument) {
  struct chunk *chunk = argument;
  const struct frame_header *header = &chunk->frame->header;
  struct dialect dialect = header->dialect;
  struct location location = {header->location.file, header->first_row + chunk->first};
  int64_t i = chunk->first;
  for (struct span rest = chunk->text; !span_is_empty(rest); location.line++) {
    chunk->frame->positions[i][2] = 0;
    const char *next = NULL;
    /* Constant arguments make the commonest case a tighter loop. */
    if (dialect.separator == ' ' && dialect.mark == '.')
      next = scan_row(chunk, rest.begin, i, ' ', '.');
    else if (dialect.separator != dialect.mark)
      next = scan_row(chunk, rest.begin, i, dialect.separator, dialect.mark);
    if (next) {
      rest.begin = next;
    } else {
      struct span line = span_next_part(&rest, '\n');
      if (dialect.is_table && is_empty_or_comment(line)) {
        chunk->skipped_a_row |= resembles_row(header, line);
        if (!chunk->first_gap && span_is_empty(span_trim(line))) chunk->first_gap = i;
        continue;
      }
      if (!parse_row(chunk, line.begin, i, location)) {
        explain_text_row(chunk, line);
        break;
      }
    }
    i++;
  }
  chunk->count = i - chunk->first;
  return NULL;
}

/* ---- A frame is parsed in chunks, each on a thread. ---- */

static void split(struct frame *frame, const signed char *roles, struct chunk *chunks, int count) {
  struct span rest = buffer_span(&frame->text);
  int64_t first = 0;
  for (int k = 0; k < count; k++) {
    struct span text = rest;
    rest.begin += span_size(rest) / (size_t)(count - k);
    span_next_part(&rest, '\n');
    text.end = rest.begin;
    chunks[k] = (struct chunk){.frame = frame, .roles = roles, .text = text, .first = first};
    if (k + 1 < count) first += span_count_lines(text);
  }
}

static void move_down(void *array, size_t size, int64_t to, const struct chunk *chunk) {
  char *bytes = array;
  if (bytes) memmove(bytes + to * size, bytes + chunk->first * size, chunk->count * size);
}

/* Closes the gap that empty rows and comments left before a chunk. */
static void append_chunk(struct frame *frame, const struct chunk *chunk) {
  if (frame->count != chunk->first) {
    move_down(frame->positions, sizeof *frame->positions, frame->count, chunk);
    move_down(frame->radii, sizeof *frame->radii, frame->count, chunk);
    move_down(frame->ids, sizeof *frame->ids, frame->count, chunk);
    move_down(frame->types, sizeof *frame->types, frame->count, chunk);
    move_down(frame->elements, sizeof *frame->elements, frame->count, chunk);
  }
  frame->count += chunk->count;
  if (chunk->skipped_a_row) frame_add_note(frame, NOTE_COMMENTED_ROW);
}

static signed char *roles_by_column(const struct columns *columns) {
  signed char *roles = allocate_zeroed((size_t)columns->count, 1);
  memset(roles, NO_COLUMN, (size_t)columns->count);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (columns->of[role] != NO_COLUMN) roles[columns->of[role]] = (signed char)role;
  return roles;
}

bool parse_text_rows(struct frame *frame, int threads, struct failure *failure) {
  const struct frame_header *header = &frame->header;
  size_t worthwhile = 1 + frame->text.size / MIN_CHUNK_BYTES;
  int count = worthwhile < (size_t)threads ? (int)worthwhile : threads;
  signed char *roles = roles_by_column(&header->columns);
  struct chunk *chunks = allocate_zeroed((size_t)count, sizeof *chunks);
  split(frame, roles, chunks, count);
  run_in_parallel(parse_chunk, chunks, sizeof *chunks, count);

  int good = 0;
  int64_t rows_above_gap = 0;
  for (frame->count = 0; good < count && !chunks[good].failure.code; good++) {
    const struct chunk *chunk = &chunks[good];
    if (!rows_above_gap && chunk->first_gap)
      rows_above_gap = frame->count + chunk->first_gap - chunk->first;
    append_chunk(frame, chunk);
  }
  if (rows_above_gap && rows_above_gap < frame->count) frame_add_note(frame, NOTE_BLOCKS);
  if (good < count) *failure = chunks[good].failure;
  if (header->unterminated && good < count)
    explain_missing_line_end(failure, header->first_row + header->rows - 1);
  if (failure->code == FAILURE_CUT_OFF && !header->dialect.is_table)
    failure_append(failure, "; to go on to any later file" SKIP_CUT_FRAMES_ADVICE);
  if (header->unterminated && !header->dialect.is_table && frame->count &&
      roles[header->columns.count - 1] != NO_COLUMN)
    frame_add_note(frame, NOTE_LAST_NUMBER);
  free(chunks);
  free(roles);
  return good == count;
}

bool check_repeated_columns(const struct frame *frame, struct failure *failure) {
  const struct frame_header *header = &frame->header;
  for (int role = 0; role < ROLE_COUNT; role++) {
    int column = header->columns.of[role], repeat = header->columns.repeat_of[role];
    struct location location = {header->location.file, header->first_row};
    for (struct span rest = buffer_span(&frame->text); repeat != NO_COLUMN && !span_is_empty(rest);
         location.line++) {
      struct span line = span_next_part(&rest, '\n'), first, second;
      if (!is_empty_or_comment(line) && field_at(line.begin, header->dialect, column, &first) &&
          field_at(line.begin, header->dialect, repeat, &second) &&
          !span_equals_exactly(first, second))
        return FAIL(
            failure, location,
            "columns %d and %d have the same name but differ here; choose one with --columns",
            column + 1, repeat + 1);
    }
  }
  return true;
}
