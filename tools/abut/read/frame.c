#include "read/frame.h"

#include "base/number.h"
#include "read/format.h"

static void *take_array(char **next, int64_t rows, size_t size, bool is_needed) {
  if (!is_needed) return NULL;
  *next += (size_t)rows * size;
  return *next - (size_t)rows * size;
}

static void allocate_particles(struct frame *frame) {
  const int *column = frame->header.columns.of;
  int64_t rows = frame->header.rows;
  bool is_text = !frame->header.element.size;
  bool has_types = is_text && column[ROLE_TYPE] != NO_COLUMN;
  bool has_elements = is_text && column[ROLE_ELEMENT] != NO_COLUMN;
  char *next = buffer_array(&frame->storage, rows,
                            sizeof *frame->positions + sizeof *frame->radii + sizeof *frame->ids +
                                (size_t)(has_types + has_elements) * sizeof(struct span));
  frame->positions = take_array(&next, rows, sizeof *frame->positions, true);
  frame->radii = take_array(&next, rows, sizeof *frame->radii, column[ROLE_SIZE] != NO_COLUMN);
  frame->ids = take_array(&next, rows, sizeof *frame->ids, column[ROLE_ID] != NO_COLUMN);
  frame->types = take_array(&next, rows, sizeof *frame->types, has_types);
  frame->elements = take_array(&next, rows, sizeof *frame->elements, has_elements);
}

static void unscale(struct frame *frame, const struct box *box) {
  for (int64_t i = 0; i < frame->count; i++) {
    double *position = frame->positions[i], a = position[0], b = position[1], c = position[2];
    for (int axis = 0; axis < frame->dimensions; axis++)
      position[axis] = box->origin[axis] + (a * box->vectors[0][axis] + b * box->vectors[1][axis] +
                                            c * box->vectors[2][axis]);
  }
}

static bool apply_box(struct frame *frame, const struct read_options *options,
                      struct failure *failure) {
  struct box *box = &frame->header.box;
  if (frame->header.columns.is_scaled) {
    if (!box->is_given && !options->box.is_given)
      return FAIL(failure, frame->header.location, "scaled coordinates need a box; give --box");
    unscale(frame, box->is_given ? box : &options->box);
  }
  unsigned *notes = &frame->header.notes;
  if (options->box.is_given || options->periodic_is_given)
    *notes &= ~(1U << NOTE_BOX_IN_COMMENT | 1U << NOTE_ZERO_VECTOR | 1U << NOTE_NO_BOUNDARY_FLAGS);
  else if (box->is_given || frame->header.states_periodicity)
    *notes &= ~(1U << NOTE_BOX_IN_COMMENT);
  else if (!(*notes >> NOTE_BOX_IN_COMMENT & 1))
    *notes |= 1U << NOTE_OPEN_SPACE;
  if (options->box.is_given) {
    memcpy(box->vectors, options->box.vectors, sizeof box->vectors);
    box->periodic = options->box.periodic;
    box->is_given = true;
    box->lists_tilts = false;
  }
  if (options->periodic_is_given) box->periodic = options->periodic;
  if (frame->dimensions == 2) box->periodic &= 3;
  if (box->periodic && !box->is_given)
    return FAIL(failure, frame->header.location,
                "periodic axes need a box, and the file has none; "
                "give --box");
  return true;
}

/* Returns a particle whose id an earlier one has, or -1. */
static int64_t find_repeated_id(struct frame *frame) {
  const int64_t *ids = frame->ids;
  int64_t ascending = 1;
  while (ascending < frame->count && ids[ascending - 1] < ids[ascending]) ascending++;
  if (ascending >= frame->count) return -1;

  /* An id's first slot is its low bits, so the usual ids from 1 to N never collide. */
  uint64_t mask = UINT64_MAX >> __builtin_clzll((uint64_t)(frame->count + frame->count / 4));
  uint32_t *slots = buffer_array(&frame->id_table, (int64_t)mask + 1, sizeof *slots);
  memset(slots, 0, frame->id_table.size);
  for (int64_t i = 0; i < frame->count; i++) {
    uint64_t slot = (uint64_t)ids[i], step = slot * UINT64_C(0x9e3779b97f4a7c15) >> 32 | 1;
    for (; slots[slot & mask]; slot += step)
      if (ids[slots[slot & mask] - 1] == ids[i]) return i;
    slots[slot & mask] = (uint32_t)i + 1;
  }
  return -1;
}

static bool parse_rows(struct frame *frame, int threads, struct failure *failure) {
  allocate_particles(frame);
  return frame->header.element.size
             ? parse_binary_rows(frame, failure)
             : parse_text_rows(frame, threads, failure) && check_repeated_columns(frame, failure);
}

/* Parses the rows, again without a tentative id column if that turns out to hold no ids. */
static bool parse_rows_and_ids(struct frame *frame, int threads, struct failure *failure) {
  struct columns *columns = &frame->header.columns;
  bool ok = parse_rows(frame, threads, failure);
  int64_t repeated = ok && frame->ids ? find_repeated_id(frame) : -1;
  if (columns->id_is_tentative && (!ok || repeated >= 0)) {
    columns->of[ROLE_ID] = columns->repeat_of[ROLE_ID] = NO_COLUMN;
    *failure = (struct failure){0};
    frame_add_note(frame, NOTE_NOT_AN_ID);
    return parse_rows(frame, threads, failure);
  }
  if (columns->id_is_tentative) frame_add_note(frame, NOTE_TENTATIVE_ID);
  if (repeated >= 0) {
    struct buffer id = {0};
    buffer_add_integer(&id, frame->ids[repeated]);
    add_quoting_note(&frame->header, NOTE_REPEATED_ID, buffer_span(&id));
    buffer_free(&id);
  }
  return ok;
}

/* The lines of a joined frame count on from its first part. This finds the file that has one. */
static struct location locate_in_parts(const struct frame *frame, struct location location) {
  const struct part *parts = (const void *)frame->parts.data;
  int64_t row = location.line - frame->header.first_row;
  for (size_t k = 0; row >= 0 && k < frame->parts.size / sizeof *parts; row -= parts[k++].rows)
    if (row < parts[k].rows)
      return (struct location){parts[k].first_row.file, parts[k].first_row.line + row};
  return location;
}

static bool check_columns(const struct frame_header *header, const struct read_options *options,
                          struct failure *failure) {
  const int *column = header->columns.of;
  if (options->needs_radii && column[ROLE_SIZE] == NO_COLUMN)
    return FAIL(failure, header->location,
                "there is no radius or diameter column; give %s, or name the column with "
                "--columns radius=NAME",
                options->has_walls ? "--radius and no --cutoff, since walls need radii"
                                   : "--cutoff or --radius");
  if (options->has_walls && column[ROLE_Z] == NO_COLUMN)
    return FAIL(failure, header->location,
                "the particles are 2D, but --wall needs a z column; name it with --columns z=NAME");
  if (options->types.count && column[ROLE_TYPE] == NO_COLUMN && column[ROLE_ELEMENT] == NO_COLUMN)
    return FAIL(failure, header->location,
                "there is no type or element column; name it with --columns type=NAME");
  /* Unwrapping one axis of a tilted box moves a particle along the other axes too. */
  if (header->columns.mixes_wrapping &&
      has_tilt(options->box.is_given ? &options->box : &header->box))
    return FAIL(failure, header->location,
                "wrapped and unwrapped coordinates do not make a position in a tilted box; dump "
                "x y z, or xu yu zu");
  return true;
}

bool frame_parse(struct frame *frame, const struct read_options *options, int threads,
                 struct failure *failure) {
  const struct frame_header *header = &frame->header;
  frame->dimensions = header->columns.of[ROLE_Z] == NO_COLUMN ? 2 : 3;
  frame->type_indices = NULL;
  frame->file_indices = NULL;
  if (!check_columns(header, options, failure) ||
      (header->dialect.is_table && !choose_decimal_mark(frame, options, failure)) ||
      !parse_rows_and_ids(frame, threads, failure)) {
    failure->location = locate_in_parts(frame, failure->location);
    explain_other_format(header->other_format, failure);
    return false;
  }
  if (frame->radii && header->columns.is_diameter)
    for (int64_t i = 0; i < frame->count; i++) frame->radii[i] /= 2;
  return (!options->types.count || apply_type_names(frame, &options->types, failure)) &&
         apply_box(frame, options, failure);
}

void frame_free(struct frame *frame) {
  buffer_free(&frame->text);
  buffer_free(&frame->parts);
  buffer_free(&frame->storage);
  buffer_free(&frame->id_table);
  buffer_free(&frame->type_storage);
}

struct location frame_location_of(const struct frame *frame, int64_t particle) {
  if (particle < 0 || particle >= frame->count || frame->header.element.size)
    return frame->header.location;
  if (frame->file_indices) particle = frame->file_indices[particle];
  struct location location = {frame->header.location.file, frame->header.first_row};
  for (struct span rest = buffer_span(&frame->text); !span_is_empty(rest); location.line++) {
    struct span line = span_next_part(&rest, '\n');
    if (!(frame->header.dialect.is_table && is_empty_or_comment(line)) && !particle--) break;
  }
  return locate_in_parts(frame, location);
}
