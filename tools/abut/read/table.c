/* This file reads tables as spreadsheets, ParaView and NumPy save them. A table is one frame,
 * unless it has a column of frame numbers. */
#include "base/number.h"
#include "read/format.h"

#include <inttypes.h>
#include <math.h>

/* ---- These functions divide a table into frames. ---- */

/* A group is consecutive rows with the same value in the frame column. */
struct group {
  const struct frame_header *header;
  int column;
  bool has_value;
  double value;
  /* The problem is what is wrong with the line that ended the group, or null. */
  const char *problem;
};

static bool number_at(struct span line, struct dialect dialect, int column, double *value) {
  struct span field;
  return field_at(line.begin, dialect, column, &field) && field_to_real(field, value);
}

static const char *find_group_end(struct span lines, void *state) {
  struct group *group = state;
  while (!span_is_empty(lines)) {
    struct span line = span_next_part(&lines, '\n');
    double value;
    if (is_empty_or_comment(line)) continue;
    if (!number_at(line, group->header->dialect, group->column, &value))
      group->problem = "the frame or timestep column does not hold a number";
    else if (group->has_value && value < group->value)
      group->problem = "the frame or timestep decreases; sort the rows by it, or take them as one "
                       "frame with --columns frame=none";
    if (group->problem || (group->has_value && value != group->value)) return line.begin;
    group->has_value = true;
    group->value = value;
  }
  return NULL;
}

/* Does the same, but passes over lines that end with the group's value, as most tables' times do.
 */
static const char *find_change_of_time(struct span lines, void *state) {
  struct group *group = state;
  struct span last = span_last_line((struct span){lines.begin, lines.end - 1});
  double value;
  bool is_same = group->has_value &&
                 number_at(last, group->header->dialect, group->column, &value) &&
                 value == group->value;
  return is_same ? NULL : find_group_end(lines, state);
}

/* True if `rows` has several particles, and `next` has the id of one of them. */
static bool repeats_an_id(const struct frame_header *header, struct span rows, struct span next) {
  int column = header->columns.of[ROLE_ID], particles = 0;
  struct span id, other;
  if (column == NO_COLUMN || !field_at(next.begin, header->dialect, column, &id)) return false;
  for (bool repeats = false; !span_is_empty(rows);) {
    struct span line = span_next_part(&rows, '\n');
    if (is_empty_or_comment(line) || !field_at(line.begin, header->dialect, column, &other))
      continue;
    repeats |= span_equals_exactly(id, other);
    if (++particles > 1 && repeats) return true;
  }
  return false;
}

/* A column of times may hold each frame's time, or each particle's own, such as when it was
 * inserted. It becomes the frame column if a particle comes again where the time first rises. This
 * takes the rows up to that change, and returns how many. */
static int64_t take_first_time(struct reader *reader, struct frame_header *header,
                               struct group *group, struct buffer *text) {
  struct buffer skipped = {0}, *rows = text ? text : &skipped;
  group->column = header->columns.time;
  int64_t count = source_take_lines(&reader->source, INT64_MAX, find_change_of_time, group, rows);
  struct span next;
  bool changes = group->has_value && source_peek_line(&reader->source, &next);
  if (changes && !group->problem && repeats_an_id(header, buffer_span(rows), next)) {
    header->columns.of[ROLE_FRAME] = header->columns.time;
    header->notes |= 1U << NOTE_TIME_DIVIDES;
  } else {
    if (changes) header->notes |= 1U << NOTE_TIME_IGNORED;
    *group = (struct group){.header = header};
  }
  buffer_free(&skipped);
  return count;
}

/* Refuses a spreadsheet's row of totals, which would pass as a particle if there is no id
 * column. */
static bool check_last_row(struct reader *reader, struct span text, struct dialect dialect) {
  static const char *const labels[] = {"total", "totals", "grand total", "sum", "mean", "average"};
  struct location location = source_last_location(&reader->source);
  for (; !span_is_empty(text); location.line--) {
    struct span line = span_last_line((struct span){text.begin, text.end - 1}), field;
    text.end = line.begin;
    if (is_empty_or_comment(line)) continue;
    for (struct fields fields = fields_of(line.begin, dialect); fields_next(&fields, &field);)
      for (int k = 0; k < COUNT_OF(labels); k++)
        if (span_is(field, labels[k]))
          return FAIL(reader->failure, location,
                      "the row marked %s is not a particle; delete it, or start it with #",
                      quoted(field).text);
    break;
  }
  return true;
}

static bool table_has_frame(struct reader *reader) {
  return !reader->frames || has_more_text(reader);
}

static bool read_table_frame(struct reader *reader, struct frame_header *header,
                             struct buffer *text) {
  struct source *source = &reader->source;
  if (!reader->frames && !read_table_header(reader, header)) return false;
  const struct columns *columns = &header->columns;
  struct group group = {.header = header};
  header->first_row = source->line;
  header->rows = 0;
  if (!reader->frames && columns->time != NO_COLUMN)
    header->rows = take_first_time(reader, header, &group, text);
  if (!reader->frames) reader->common = *header;
  group.column = columns->of[ROLE_FRAME];
  header->rows += source_take_lines(
      source, INT64_MAX, group.column != NO_COLUMN ? find_group_end : NULL, &group, text);
  if (group.problem)
    return FAIL(reader->failure, source_next_location(source), "%s", group.problem);
  if (source->stream.failure.code && span_is_empty(source_peek_lines(source, 1))) return false;
  if (header->rows > INT32_MAX)
    return FAIL(reader->failure, header->location, "the frame has more than %" PRId32 " rows",
                INT32_MAX);

  header->has_time = group.has_value;
  header->time = group.value;
  bool holds_steps = columns->time == NO_COLUMN || columns->time_is_step;
  header->has_timestep = group.has_value && holds_steps && group.value == floor(group.value) &&
                         fabs(group.value) < 0x1p53;
  if (header->has_timestep) header->timestep = (int64_t)group.value;
  return !text || check_last_row(reader, buffer_span(text), header->dialect);
}

const struct format table_format = {
    .name = "table", .has_frame = table_has_frame, .read_frame = read_table_frame};

/* ---- These functions detect the decimal mark. ---- */

/* True if a field is like 1,234 or -12.500, where the mark could be grouping thousands. */
static bool may_group_thousands(struct span field, const char *mark) {
  if (*field.begin == '-' || *field.begin == '+') field.begin++;
  if (mark == field.begin || mark - field.begin > 3 || *field.begin == '0') return false;
  return field.end - mark == 4 && is_digit(mark[1]) && is_digit(mark[2]) && is_digit(mark[3]);
}

struct marked_number {
  const char *mark; /* The mark points into the field. */
  struct span field;
  int64_t line;
};

/* Returns true if a coordinate or size in the line decides the mark. Otherwise keeps the first
 * field that has a mark at all. */
static bool find_decimal_mark(const struct frame_header *header, const char *line, int64_t number,
                              struct marked_number *marked) {
  for (int role = ROLE_X; role <= ROLE_SIZE; role++) {
    struct span field;
    double value;
    if (!field_at(line, header->dialect, header->columns.of[role], &field)) continue;
    const char *mark = span_find(field, '.') ? span_find(field, '.') : span_find(field, ',');
    if (!mark || !field_to_real(field, &value)) continue;
    bool is_decisive = !may_group_thousands(field, mark);
    if (is_decisive || !marked->mark) *marked = (struct marked_number){mark, field, number};
    if (is_decisive) return true;
  }
  return false;
}

bool choose_decimal_mark(struct frame *frame, const struct read_options *options,
                         struct failure *failure) {
  struct frame_header *header = &frame->header;
  struct span rest = buffer_span(&frame->text);
  char separator = header->dialect.separator, usual = separator == ';' ? ',' : '.';
  header->dialect.mark = options->mark ? options->mark : '.';
  if (options->mark || (usual == '.' && !span_find(rest, separator == ',' ? '"' : ',')))
    return true;

  struct marked_number marked = {0};
  bool is_decided = false;
  for (int64_t number = header->first_row; !span_is_empty(rest) && !is_decided; number++) {
    struct span line = span_next_part(&rest, '\n');
    is_decided =
        !is_empty_or_comment(line) && find_decimal_mark(header, line.begin, number, &marked);
  }
  if (!marked.mark) return true;
  header->dialect.mark = *marked.mark;
  return is_decided || *marked.mark == usual ||
         FAIL(failure, ((struct location){header->location.file, marked.line}),
              "the mark in %s may be a decimal mark or group thousands; if it is a decimal mark, "
              "give --decimal %s",
              quoted(marked.field).text, *marked.mark == ',' ? "comma" : "point");
}
