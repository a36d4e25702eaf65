/* This file reads the text dumps of LAMMPS and LIGGGHTS, in the styles `atom` and `custom`. */
#include "base/number.h"
#include "read/format.h"

#include <math.h>

/* Each kind's value is the count of numbers on a line of its box. */
enum box_kind { BOX_ORTHOGONAL = 2, BOX_RESTRICTED = 3, BOX_GENERAL = 4 };

static bool reject_line(struct reader *reader, const char *expected, struct span line) {
  return FAIL(reader->failure, source_last_location(&reader->source), "expected %s, but found %s",
              expected, quoted(line).text);
}

/* Returns the last "ITEM:" in a line, or null. A restarted run appends its first item to whatever
 * part of a line the killed run left. */
static const char *last_item_in(struct span line) {
  const char *last = NULL;
  for (const char *item; (item = span_search(line, "ITEM:")); line.begin = item + 1) last = item;
  return last;
}

static bool fail_at_restart(struct reader *reader) {
  reader->is_at_restart = true;
  return FAIL(reader->failure, source_next_location(&reader->source),
              "another frame starts here, but the last had no 'ITEM: ATOMS'");
}

/* Reads the line below an item, where another item shows that the frame was cut short. */
static bool read_value_line(struct reader *reader, struct span *line) {
  if (source_peek_line(&reader->source, line) && last_item_in(*line))
    return fail_at_restart(reader);
  return read_header_line(reader, line);
}

static void note_ignored(struct frame_header *header, struct span words) {
  words = span_trim(words);
  if (!span_is_empty(words)) add_quoting_note(header, NOTE_IGNORED_WORDS, words);
}

static bool read_reals(struct reader *reader, const char *expected, int count, double *values) {
  struct span line;
  if (!read_value_line(reader, &line)) return false;
  struct span rest = line;
  for (int k = 0; k < count; k++)
    if (!parse_real(span_next_word(&rest), '.', &values[k]))
      return reject_line(reader, expected, line);
  return span_is_empty(rest) || reject_line(reader, expected, line);
}

static bool read_timestep(struct reader *reader, struct frame_header *header) {
  struct span line;
  if (!read_value_line(reader, &line)) return false;
  struct span rest = line;
  header->has_timestep = parse_integer(span_next_word(&rest), '.', &header->timestep);
  note_ignored(header, rest);
  return header->has_timestep || reject_line(reader, "the timestep", line);
}

/* Reads ITEM: UNITS, which only a file's first frame has. */
static bool read_units(struct reader *reader, struct frame_header *header) {
  struct span line;
  if (!read_value_line(reader, &line)) return false;
  memset(header->units, 0, sizeof header->units);
  for (size_t k = 0; k < span_size(line); k++) {
    char letter = lower_case(line.begin[k]);
    if (k + 1 == sizeof header->units || letter < 'a' || letter > 'z')
      return reject_line(reader, "a style of units", line);
    header->units[k] = letter;
  }
  memcpy(reader->common.units, header->units, sizeof header->units);
  return true;
}

static bool is_boundary_flag(struct span word) {
  for (const char *c = word.begin; c < word.end; c++)
    if (!span_find(span_of("fsm"), lower_case(*c))) return span_is(word, "pp");
  return span_size(word) == 2;
}

/* Removes the three flags from the start of `words`. */
static bool parse_boundary_flags(struct reader *reader, struct span *words,
                                 struct frame_header *header) {
  header->box.periodic = ALL_AXES; /* LAMMPS makes every axis periodic by default. */
  struct span flags = span_trim(*words);
  if (span_is_empty(flags)) header->notes |= 1U << NOTE_NO_BOUNDARY_FLAGS;
  for (int axis = 0; axis < 3 && !span_is_empty(flags); axis++) {
    struct span word = span_next_word(words);
    if (!is_boundary_flag(word))
      return reject_line(reader, "three boundary flags such as 'pp pp ff'", flags);
    if (!span_is(word, "pp")) header->box.periodic &= ~(1U << axis);
  }
  return true;
}

/* Removes the words that name a kind of box, if `words` starts with them. */
static enum box_kind parse_box_kind(struct span *words) {
  *words = span_trim(*words);
  return span_skip(words, "xy xz yz")     ? BOX_RESTRICTED
         : span_skip(words, "abc origin") ? BOX_GENERAL
                                          : BOX_ORTHOGONAL;
}

/* Numbers after the flags may be tilts, but nothing says whether the bounds then include them. */
static bool check_words_after_flags(struct reader *reader, struct span words,
                                    struct frame_header *header) {
  const struct read_options *options = reader->options;
  bool uses_box = !options->box.is_given &&
                  (options->periodic_is_given ? options->periodic : header->box.periodic);
  note_ignored(header, words);
  struct span rest = words;
  double tilts[3];
  for (int k = 0; k < 3; k++)
    if (!parse_real(span_next_word(&rest), '.', &tilts[k])) return true;
  return !uses_box || (tilts[0] == 0 && tilts[1] == 0 && tilts[2] == 0) ||
         FAIL(reader->failure, source_last_location(&reader->source),
              "%s after the boundary flags may be tilts, which LAMMPS writes beside the bounds; "
              "give the nine numbers of the box vectors with --box",
              quoted(span_trim(words)).text);
}

/* A restricted triclinic box is given by the bounds of the orthogonal box around it. */
static void set_tilted_box(struct box *box, double lines[3][BOX_GENERAL]) {
  double xy = lines[0][2], xz = lines[1][2], yz = lines[2][2];
  const double below[] = {fmin(xy, 0) + fmin(xz, 0), fmin(yz, 0), 0};
  const double above[] = {fmax(xy, 0) + fmax(xz, 0), fmax(yz, 0), 0};
  for (int axis = 0; axis < 3; axis++) {
    box->origin[axis] = lines[axis][0] - below[axis];
    box->vectors[axis][axis] = (lines[axis][1] - above[axis]) - box->origin[axis];
  }
  box->vectors[1][0] = xy;
  box->vectors[2][0] = xz;
  box->vectors[2][1] = yz;
}

static bool read_box(struct reader *reader, struct span words, struct frame_header *header) {
  static const char *const expected[] = {[BOX_ORTHOGONAL] = "the box's two bounds",
                                         [BOX_RESTRICTED] = "the box's two bounds and a tilt",
                                         [BOX_GENERAL] = "a box vector and an origin"};
  struct box *box = &header->box;
  *box = (struct box){.is_given = true};
  enum box_kind kind = parse_box_kind(&words);
  if (!parse_boundary_flags(reader, &words, header)) return false;
  /* The kind may follow the flags too, and then counts only if the lines below bear it out. */
  struct span after_kind = words, line;
  enum box_kind late_kind = kind == BOX_ORTHOGONAL ? parse_box_kind(&after_kind) : BOX_ORTHOGONAL;
  if (!check_words_after_flags(reader, after_kind, header)) return false;
  if (late_kind != BOX_ORTHOGONAL && source_peek_line(&reader->source, &line) &&
      count_fields(line.begin, header->dialect).fields != BOX_ORTHOGONAL)
    kind = late_kind;
  box->lists_tilts = kind == BOX_RESTRICTED;
  double lines[3][BOX_GENERAL] = {{0}};
  for (int axis = 0; axis < 3; axis++) {
    if (!read_reals(reader, expected[kind], kind, lines[axis])) return false;
    if (kind != BOX_GENERAL && lines[axis][1] < lines[axis][0])
      return FAIL(reader->failure, source_last_location(&reader->source),
                  "the box's upper bound is below its lower bound");
  }
  if (kind != BOX_GENERAL) set_tilted_box(box, lines);
  for (int axis = 0; kind == BOX_GENERAL && axis < 3; axis++) {
    memcpy(box->vectors[axis], lines[axis], sizeof box->vectors[axis]);
    box->origin[axis] = lines[axis][3];
  }
  return true;
}

/* Finds the first line with "ITEM:" anywhere in it. */
static const char *find_item(struct span lines, void *state) {
  (void)state;
  for (struct span rest = lines; span_find(rest, ':');) {
    struct span before = span_next_part(&rest, ':');
    if (span_ends_with(before, "ITEM"))
      return span_last_line((struct span){lines.begin, before.end}).begin;
  }
  return NULL;
}

static bool read_atoms(struct reader *reader, struct span names, struct frame_header *header,
                       struct buffer *text) {
  struct location location = source_last_location(&reader->source);
  if (header->rows < 0)
    return FAIL(reader->failure, location, "the frame has no 'ITEM: NUMBER OF ATOMS'");
  reader->headings.size = 0;
  int count = add_headings(&reader->headings, names);
  struct span lines;
  /* Very old dumps do not name their columns. */
  if (!count && !span_is_empty(lines = source_peek_lines(&reader->source, 1)))
    count = count_fields(lines.begin, header->dialect).fields;
  return resolve_columns(&reader->headings, count, &reader->options->columns, location,
                         &header->columns, reader->failure) &&
         read_counted_rows(reader, header, find_item, text);
}

static bool read_item(struct reader *reader, struct span item, struct frame_header *header) {
  struct span line;
  if (span_skip(&item, "TIMESTEP")) {
    note_ignored(header, item);
    return read_timestep(reader, header);
  }
  if (span_is(item, "TIME"))
    return header->has_time = read_reals(reader, "the time", 1, &header->time);
  if (span_is(item, "UNITS")) return read_units(reader, header);
  if (span_is(item, "NUMBER OF ATOMS"))
    return read_value_line(reader, &line) && parse_particle_count(reader, line, header);
  if (span_skip(&item, "BOX BOUNDS")) return read_box(reader, span_trim(item), header);
  if (span_is(item, "NUMBER OF ENTRIES") || span_skip(&item, "GRID"))
    return FAIL(reader->failure, source_last_location(&reader->source),
                "this is a local or grid dump, which holds no particles; use style atom or custom");
  note_ignored(header, item);
  source_take_lines(&reader->source, INT64_MAX, find_item, NULL, NULL);
  return true;
}

static bool skip_comments(struct reader *reader) {
  struct span line;
  while (source_peek_line(&reader->source, &line)) {
    if (!span_is_empty(span_trim(line)) && !is_comment(line)) return true;
    source_next_line(&reader->source, &line);
  }
  return false;
}

/* Reads the next line, and gives what follows its "ITEM:". */
static bool read_item_line(struct reader *reader, struct frame_header *header, bool is_first,
                           struct span *item) {
  struct span line;
  if (skip_comments(reader) && !is_first && source_peek_line(&reader->source, &line)) {
    line = span_trim(line);
    const char *last = last_item_in(line);
    struct span name = line;
    bool starts_frame = span_skip(&name, "ITEM:") && span_is(span_trim(name), "TIMESTEP") &&
                        (header->has_timestep || header->rows >= 0);
    if (starts_frame || (last && last != line.begin)) return fail_at_restart(reader);
  }
  if (!read_header_line(reader, &line)) return false;
  const char *last = last_item_in(line);
  if (!last)
    return reject_line(reader,
                       is_first && reader->frames
                           ? "'ITEM:' after as many rows as the last frame's header gave"
                           : "'ITEM:'",
                       line);
  if (!reader->options->skips_cut_frames) note_ignored(header, (struct span){line.begin, last});
  *item = span_trim((struct span){last + strlen("ITEM:"), line.end});
  return true;
}

static void begin_header(struct frame_header *header) {
  header->rows = -1;
  header->dialect = (struct dialect){.separator = ' ', .mark = '.'};
}

static bool read_dump_frame(struct reader *reader, struct frame_header *header,
                            struct buffer *text) {
  begin_header(header);
  struct span item;
  for (bool is_first = true; read_item_line(reader, header, is_first, &item); is_first = false) {
    if (span_skip(&item, "ATOMS")) return read_atoms(reader, item, header, text);
    if (!read_item(reader, item, header)) break;
  }
  return false;
}

bool read_first_timestep(struct reader *reader, int64_t *timestep) {
  struct frame_header header = {0};
  begin_header(&header);
  for (struct span item; !header.has_timestep;) {
    if (reader->format != &dump_format || header.rows >= 0)
      return FAIL(reader->failure, ((struct location){reader->source.stream.name, 0}),
                  "--join takes only dumps whose frames start with a timestep");
    if (!read_item_line(reader, &header, true, &item) || !read_item(reader, item, &header))
      return false;
  }
  *timestep = header.timestep;
  return true;
}

const struct format dump_format = {
    .name = "dump", .has_frame = skip_comments, .read_frame = read_dump_frame};
