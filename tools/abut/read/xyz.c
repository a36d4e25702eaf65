/* This file reads XYZ, and extended XYZ, whose comment line holds key=value pairs. */
#include "base/number.h"
#include "read/format.h"

/* These are the comment line's values that abut uses. An absent value has a null `begin`. */
struct comment {
  struct span lattice, pbc, origin, properties, timestep, time;
};

static bool is_one_of(char c, const char *set) { return span_find(span_of(set), c) != NULL; }

/* Removes and returns a key or a value: bare, in quotes, or in brackets that may nest. */
static struct span next_token(struct span *rest, bool is_value) {
  struct span token = {rest->begin, rest->begin};
  bool is_quoted = is_one_of(*token.begin, is_value ? "\"'" : "\"");
  if (is_quoted) {
    for (token.end++; token.end < rest->end && *token.end != *token.begin; token.end++)
      if (*token.end == '\\' && token.end + 1 < rest->end) token.end++;
    token.begin++;
  }
  for (int depth = 0; !is_quoted && token.end < rest->end; token.end++) {
    if (depth <= 0 && (is_blank(*token.end) || (*token.end == '=' && !is_value))) break;
    if (is_value) depth += is_one_of(*token.end, "[{") - is_one_of(*token.end, "]}");
  }
  rest->begin = token.end + (is_quoted && token.end < rest->end);
  *rest = span_trim(*rest);
  return token;
}

/* True if what follows an "=" is a blank and then the next key, as in `name= pbc="T T F"`. */
static bool lacks_value(struct span rest) {
  if (span_is_empty(rest) || !is_blank(*rest.begin)) return span_is_empty(rest);
  rest = span_trim(rest);
  return !is_one_of(*rest.begin, "'[{") && !span_is_empty(next_token(&rest, false)) &&
         span_skip(&rest, "=");
}

static struct comment parse_comment(struct span rest) {
  struct comment comment = {0};
  while (!span_is_empty(rest)) {
    struct span key = next_token(&rest, false);
    bool is_lammps_timestep = span_is(key, "Timestep:");
    if (!is_lammps_timestep && !span_skip(&rest, "=")) continue;
    bool is_empty = lacks_value(rest);
    rest = span_trim(rest);
    if (is_empty) continue;
    struct span value = next_token(&rest, true);
    if (span_is(key, "Lattice")) comment.lattice = value;
    if (span_is(key, "pbc")) comment.pbc = value;
    if (span_is(key, "Origin")) comment.origin = value;
    if (span_is(key, "Properties")) comment.properties = value;
    if (span_is(key, "Time")) comment.time = value;
    if (span_is(key, "Timestep") || span_is(key, "step") || is_lammps_timestep)
      comment.timestep = value;
  }
  return comment;
}

/* Splits "1 2", "{1 2}" or "[[1, 2]]". Returns how many entries there are, or `max_count` + 1. */
static int split_array(struct span rest, struct span *entries, int max_count) {
  static const char punctuation[] = " \t,[]{}";
  for (int count = 0;; count++) {
    while (!span_is_empty(rest) && is_one_of(*rest.begin, punctuation)) rest.begin++;
    if (span_is_empty(rest) || count == max_count) return count + !span_is_empty(rest);
    entries[count].begin = rest.begin;
    while (!span_is_empty(rest) && !is_one_of(*rest.begin, punctuation)) rest.begin++;
    entries[count].end = rest.begin;
  }
}

static bool parse_reals(struct span array, int count, double *values) {
  struct span entries[9];
  if (split_array(array, entries, count) != count) return false;
  for (int k = 0; k < count; k++)
    if (!parse_real(entries[k], '.', &values[k])) return false;
  return true;
}

static bool parse_lattice(struct span array, struct box *box) {
  double values[9];
  if (parse_reals(array, 9, values))
    memcpy(box->vectors, values, sizeof values);
  else if (parse_reals(array, 3, values))
    for (int axis = 0; axis < 3; axis++) box->vectors[axis][axis] = values[axis];
  else
    return false;
  box->is_given = true;
  box->periodic = ALL_AXES;
  return true;
}

/* ASE and others write zeros for the vector of an axis that has no extent. */
static void open_axes_of_no_length(struct frame_header *header) {
  for (int axis = 0; axis < 3; axis++) {
    const double *vector = header->box.vectors[axis];
    if (vector[0] != 0 || vector[1] != 0 || vector[2] != 0) continue;
    header->box.periodic &= ~(1U << axis);
    header->notes |= 1U << NOTE_ZERO_VECTOR;
  }
}

static bool parse_pbc(struct span array, struct box *box) {
  struct span flags[3];
  int count = split_array(array, flags, 3);
  box->periodic = 0;
  for (int axis = 0; axis < 3 && (count == 1 || count == 3); axis++) {
    struct span flag = flags[count == 1 ? 0 : axis];
    if (span_is(flag, "T") || span_is(flag, "true") || span_is(flag, "1"))
      box->periodic |= 1U << axis;
    else if (!span_is(flag, "F") && !span_is(flag, "false") && !span_is(flag, "0"))
      return false;
  }
  return count == 1 || count == 3;
}

/* Adds the headings of name:type:count triples. Returns the number of columns, or 0 if it is bad.
 */
static int parse_properties(struct span rest, struct buffer *headings) {
  int columns = 0;
  while (!span_is_empty(rest)) {
    struct span name = span_next_part(&rest, ':'), type = span_next_part(&rest, ':');
    int64_t count;
    if (span_size(type) != 1 || !is_one_of(lower_case(*type.begin), "sirl") ||
        !parse_integer(span_next_part(&rest, ':'), '.', &count) || count < 1 ||
        count > MAX_COLUMNS - columns)
      return 0;
    for (int k = 0; k < count && k < 3; k++)
      add_heading(headings, name, count > 1 ? k : -1, columns + k);
    columns += (int)count;
  }
  return columns;
}

/* Plain XYZ has an element and three coordinates, and what follows them is not read. */
static bool resolve_plain_columns(struct reader *reader, struct location location,
                                  struct frame_header *header) {
  struct columns *columns = &header->columns;
  add_headings(&reader->headings, span_of("element x y z"));
  if (!resolve_columns(&reader->headings, MAX_COLUMNS, &reader->options->columns, location, columns,
                       reader->failure))
    return false;
  columns->count = 0;
  for (int role = 0; role < ROLE_COUNT; role++)
    if (columns->of[role] >= columns->count) columns->count = columns->of[role] + 1;
  header->allows_more_columns = true;
  return true;
}

/* A plain file's title may use the same words, as in "copper, lattice = 3.61". */
static struct comment without_title_words(struct comment comment) {
  struct span entry;
  if (span_find(comment.properties, ':') || split_array(comment.lattice, &entry, 1) > 1)
    return comment;
  comment.lattice = comment.properties = (struct span){0};
  if (split_array(comment.pbc, &entry, 1) < 2 && !parse_pbc(comment.pbc, &(struct box){0}))
    comment.pbc = (struct span){0};
  return comment;
}

static bool apply_comment(struct reader *reader, struct span line, struct frame_header *header) {
  struct comment comment = without_title_words(parse_comment(line));
  struct location location = source_last_location(&reader->source);
  struct failure *failure = reader->failure;
  if (comment.lattice.begin && !parse_lattice(comment.lattice, &header->box))
    return FAIL(failure, location, "Lattice is %s, not nine numbers in quotes",
                quoted(comment.lattice).text);
  if (comment.pbc.begin && !parse_pbc(comment.pbc, &header->box))
    return FAIL(failure, location, "pbc is %s, not three of T and F", quoted(comment.pbc).text);
  header->states_periodicity = comment.pbc.begin != NULL;
  if (comment.lattice.begin && !comment.pbc.begin) open_axes_of_no_length(header);
  if (!comment.lattice.begin) note_box_in_comment(header, line);
  /* An Origin that is not three numbers is ignored, since the word has other uses too. */
  if (!parse_reals(comment.origin, 3, header->box.origin))
    memset(header->box.origin, 0, sizeof header->box.origin);
  header->has_timestep = parse_integer(comment.timestep, '.', &header->timestep);
  header->has_time = parse_real(comment.time, '.', &header->time);

  reader->headings.size = 0;
  if (!comment.properties.begin) return resolve_plain_columns(reader, location, header);
  int count = parse_properties(comment.properties, &reader->headings);
  if (!count)
    return FAIL(failure, location, "Properties is %s, not triples such as species:S:1:pos:R:3",
                quoted(comment.properties).text);
  return resolve_columns(&reader->headings, count, &reader->options->columns, location,
                         &header->columns, failure);
}

static const char *find_count_line(struct span lines, void *state) {
  (void)state;
  while (!span_is_empty(lines)) {
    struct span line = span_next_part(&lines, '\n'), word = span_trim(line);
    int64_t count;
    if (scan_integer(word.begin, &count) == word.end) return line.begin;
  }
  return NULL;
}

/* Reads the rows VEC1 to VEC3, with which ADF and ASE give the vector of each periodic axis. */
static bool parse_vector_row(struct span line, int axis, struct box *box) {
  const char name[] = {'V', 'E', 'C', (char)('1' + axis), '\0'};
  double vector[3];
  if (axis > 2 || !span_is(span_next_word(&line), name) || !parse_reals(line, 3, vector))
    return false;
  memcpy(box->vectors[axis], vector, sizeof vector);
  box->is_given = true;
  box->periodic = (2U << axis) - 1;
  return true;
}

/* An atom has a name or a whole number, and then three numbers. */
static bool resembles_atom(struct span line) {
  struct span name = span_next_word(&line);
  double value;
  bool resembles = !span_find(name, '.') && !is_comment(name);
  for (int axis = 0; axis < 3; axis++) resembles &= parse_real(span_next_word(&line), '.', &value);
  return resembles;
}

/* Reads the lines between a frame's atoms and the next count. It stops at a line that may be an
 * atom, since the count may have been too low. */
static void read_trailer(struct source *source, struct frame_header *header) {
  int vectors = 0;
  for (struct span line; source_skip_blank_lines(source) && source_peek_line(source, &line);
       source_next_line(source, &line)) {
    int64_t count;
    line = span_trim(line);
    if (parse_vector_row(line, vectors, &header->box))
      vectors++;
    else if ((parse_integer(line, '.', &count) && count >= 0) || resembles_atom(line))
      break;
    else
      add_quoting_note(header, NOTE_TRAILER, line);
  }
}

static bool read_xyz_frame(struct reader *reader, struct frame_header *header,
                           struct buffer *text) {
  /* A false count below this costs little memory, and the rows' parser will detect it. */
  enum { COUNT_WORTH_CHECKING = 1 << 20 };
  header->dialect = (struct dialect){.separator = ' ', .mark = '.'};
  struct span line;
  if (!read_header_line(reader, &line)) return false;
  if (!parse_particle_count(reader, line, header)) {
    if (reader->frames) failure_append(reader->failure, "; is the last frame's count too low?");
    return false;
  }
  bool checks_count = header->rows > COUNT_WORTH_CHECKING || reader->options->skips_cut_frames;
  if (!read_header_line(reader, &line) || !apply_comment(reader, line, header) ||
      !read_counted_rows(reader, header, checks_count ? find_count_line : NULL, text))
    return false;
  read_trailer(&reader->source, header);
  return true;
}

const struct format xyz_format = {
    .name = "xyz", .has_frame = has_more_text, .read_frame = read_xyz_frame};
