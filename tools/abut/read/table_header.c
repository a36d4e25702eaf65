/* This file finds a table's headings and separator among its titles and comments. */
#include "read/format.h"

#include <math.h>

static const char separators[] = {'\t', ';', ',', '|', ' '};

struct line {
  const char *text; /* The text is null if there is no such line. */
  int64_t number;
  char separator;
};

/* A preview describes the top of a file. */
struct preview {
  struct line headings;  /* This is the last line before the rows that names coordinates. */
  struct line commented; /* This is the last such comment, as numpy.savetxt writes one. */
  struct line row;       /* This is the first line with two numbers. */
  struct line above;     /* This is the line of text before `row`. */
  struct span text;
  bool has_summary; /* Rows of numbers stand above the headings. */
};

static struct dialect dialect_of(char separator) {
  return (struct dialect){.separator = separator, .mark = '.', .is_table = true};
}

static int fields_in(struct line line, char separator) {
  return count_fields(line.text, dialect_of(separator)).fields;
}

static int load_headings(struct reader *reader, struct line line) {
  struct fields fields = fields_of(line.text, dialect_of(line.separator));
  int count = fields_in(line, line.separator);
  struct span field;
  reader->headings.size = 0;
  for (int k = 0; k < count && fields_next(&fields, &field); k++)
    add_heading(&reader->headings, field, -1, k);
  return count;
}

static bool find_heading_separator(struct reader *reader, struct line *line) {
  for (int k = 0; k < COUNT_OF(separators); k++) {
    line->separator = separators[k];
    if (load_headings(reader, *line) > 1 &&
        names_coordinates(&reader->headings, &reader->options->columns))
      return true;
  }
  return false;
}

/* Prefers a separator that leaves nothing but numbers, and then one that leaves the most. */
static struct field_counts find_row_separator(struct line *line) {
  struct field_counts best = {0};
  for (int k = 0; k < COUNT_OF(separators); k++) {
    struct field_counts counts = count_fields(line->text, dialect_of(separators[k]));
    bool has_only_numbers = counts.numbers >= 2 && counts.numbers == counts.fields;
    if (!has_only_numbers && counts.numbers <= best.numbers) continue;
    best = counts;
    line->separator = separators[k];
    if (has_only_numbers) break;
  }
  return best;
}

/* Returns false once the rows have surely begun. */
static bool preview_line(struct reader *reader, struct span text, struct line line,
                         struct preview *preview) {
  if (is_comment(text)) {
    line.text = span_trim(text).begin;
    while (*line.text == '#' || *line.text == '%' || *line.text == '/') line.text++;
    if (!preview->row.text && find_heading_separator(reader, &line)) preview->commented = line;
    return true;
  }
  if (is_empty_or_comment(text)) return true;
  if (find_heading_separator(reader, &line)) {
    preview->headings = line;
    preview->row.text = NULL;
    return true;
  }
  struct field_counts counts = find_row_separator(&line);
  if (!preview->row.text) *(counts.numbers >= 2 ? &preview->row : &preview->above) = line;
  if (counts.numbers >= 2 && counts.numbers == counts.fields) return false;
  struct line headings = preview->headings;
  return !headings.text || count_fields(line.text, dialect_of(headings.separator)).numbers < 2;
}

/* True if the headings follow within a few lines, so that `row` is a summary of the file, such as
 * DualSPHysics writes. A summary has headings of its own, or another number of fields. */
static bool precedes_headings(struct reader *reader, const struct preview *preview,
                              struct span rest) {
  enum { MAX_SUMMARY_LINES = 16 };
  for (int k = 0; k < MAX_SUMMARY_LINES && !span_is_empty(rest); k++) {
    struct span text = span_next_part(&rest, '\n');
    struct line line = {.text = text.begin};
    if (is_empty_or_comment(text) || find_row_separator(&line).numbers ||
        !find_heading_separator(reader, &line))
      continue;
    return preview->above.text ||
           fields_in(line, line.separator) != fields_in(preview->row, preview->row.separator);
  }
  return false;
}

static struct preview preview_of(struct reader *reader) {
  struct preview preview = {.text = source_peek_lines(&reader->source, PREVIEW_BYTES)};
  struct span rest = preview.text;
  for (int64_t number = reader->source.line;
       !span_is_empty(rest) && rest.begin - preview.text.begin < PREVIEW_BYTES; number++) {
    struct span text = span_next_part(&rest, '\n');
    if (preview_line(reader, text, (struct line){text.begin, number, ' '}, &preview)) continue;
    if (preview.headings.text || !precedes_headings(reader, &preview, rest)) break;
    preview.has_summary = true;
  }
  return preview;
}

/* Headings that name no coordinates are still headings if they match the row below them. */
static struct line choose_headings(const struct preview *preview) {
  struct line row = preview->row, above = preview->above, commented = preview->commented;
  if (preview->headings.text || !row.text)
    return preview->headings.text || above.text ? preview->headings : commented;
  int count = fields_in(row, row.separator);
  if (commented.text && fields_in(commented, commented.separator) == count) return commented;
  if (!above.text) return above;
  above.separator = row.separator;
  struct field_counts counts = count_fields(above.text, dialect_of(row.separator));
  return counts.fields == count && !counts.numbers ? above : (struct line){0};
}

/* Returns the headings' separator, unless only the row's own gives the row as many fields. */
static char choose_separator(struct line headings, int count, struct line row) {
  bool prefers_own = row.text && fields_in(row, headings.separator) != count &&
                     fields_in(row, row.separator) == count;
  return prefers_own ? row.separator : headings.separator;
}

static bool first_column_is_whole(const struct preview *preview) {
  for (struct span rest = {preview->row.text, preview->text.end}; !span_is_empty(rest);) {
    struct span line = span_next_part(&rest, '\n'), field;
    double value;
    if (field_at(line.begin, dialect_of(preview->row.separator), 0, &field) &&
        field_to_real(field, &value) && value != floor(value))
      return false;
  }
  return true;
}

/* pandas heads the columns of a bare array 0,1,2, which would pass as a particle. */
static bool is_column_numbers(const struct preview *preview) {
  struct span rest = {preview->row.text, preview->text.end};
  struct span line = span_trim(span_next_part(&rest, '\n'));
  return (span_is(line, "0,1") || span_is(line, "0,1,2") || span_skip(&line, "0,1,2,3")) &&
         span_find(span_next_part(&rest, '\n'), '.');
}

static bool use_no_headings(struct reader *reader, const struct preview *preview,
                            struct frame_header *header) {
  const struct column_choices *choices = &reader->options->columns;
  struct line row = preview->row, above = preview->above;
  int count = fields_in(row, row.separator);
  header->location.line = row.number;
  header->dialect = dialect_of(row.separator);
  if (above.text && count_fields(above.text, header->dialect).numbers &&
      fields_in(above, row.separator) > 1 && above.number + 1 == row.number)
    return FAIL(reader->failure, ((struct location){header->location.file, above.number}),
                "this is neither headings nor a row of numbers; if it is a title, start it with #");
  if (is_column_numbers(preview))
    return FAIL(reader->failure, header->location,
                "this may be the columns' numbers, as pandas writes them; if so start it with #, "
                "and if it is a particle write its 0 as 0.0");
  if (count == 4 && !choices->of[ROLE_X].is_given) {
    if (first_column_is_whole(preview))
      return FAIL(reader->failure, header->location,
                  "the four columns have no names, and the first may be an id or a type; give "
                  "--columns x,y,z,radius or --columns id,x,y,z");
    header->notes |= 1U << NOTE_FOURTH_IS_RADIUS;
  }
  return resolve_unnamed_columns(count, choices, header->location, &header->columns,
                                 reader->failure);
}

static bool use_headings(struct reader *reader, struct line headings, struct line row,
                         struct frame_header *header) {
  int count = load_headings(reader, headings);
  header->location.line = headings.number;
  header->dialect = dialect_of(choose_separator(headings, count, row));
  const struct column_choices *choices = &reader->options->columns;
  if (!resolve_columns(&reader->headings, count, choices, header->location, &header->columns,
                       reader->failure))
    return false;
  if (header->columns.of[ROLE_Z] == NO_COLUMN && !choices->of[ROLE_Z].is_given)
    header->notes |= 1U << NOTE_NO_Z;
  return true;
}

bool read_table_header(struct reader *reader, struct frame_header *header) {
  struct preview preview = preview_of(reader);
  struct line headings = choose_headings(&preview);
  if (!headings.text && !preview.row.text)
    return FAIL(reader->failure, header->location,
                "this is not a dump, XYZ or .npy, and has neither headings such as x,y,z nor rows "
                "of numbers");
  if (headings.text ? !use_headings(reader, headings, preview.row, header)
                    : !use_no_headings(reader, &preview, header))
    return false;
  int64_t first_row = headings.text ? headings.number + 1 : preview.row.number;
  if (preview.has_summary) header->notes |= 1U << NOTE_SUMMARY;
  for (int64_t number = reader->source.line; number < header->location.line; number++)
    note_box_in_comment(header, span_next_part(&preview.text, '\n'));
  source_take_lines(&reader->source, first_row - reader->source.line, NULL, NULL, NULL);
  return true;
}
