/* This file writes pairs and events, as CSV, TSV or a NumPy array with named fields. */
#include "write/render.h"

#include <inttypes.h>

enum { EVENT_LETTERS = 5, WALL_PAIR_FIELDS = 5, WALL_EVENT_FIELDS = 1 };

struct field {
  const char *name, *npy_type;
};

/* The last few fields of each list are written only with --wall. */
static const struct field pair_fields[] = {
    {"frame", "i8"},   {"i", "i8"},        {"j", "i8"},        {"distance", "f8"},
    {"overlap", "f8"}, {"shift_a", "i4"},  {"shift_b", "i4"},  {"shift_c", "i4"},
    {"wall", "i4"},    {"triangle", "i4"}, {"normal_x", "f8"}, {"normal_y", "f8"},
    {"normal_z", "f8"}};

static const struct field event_fields[] = {{"frame", "i8"}, {"timestep", "i8"}, {"event", "U5"},
                                            {"i", "i8"},     {"j", "i8"},        {"wall", "i4"}};

static void render_npy_header(const struct field *fields, int field_count, int64_t count,
                              struct buffer *out) {
  enum { PREFIX_SIZE = 10 };
  int size = (field_count == COUNT_OF(pair_fields) ? 448 : 320) - PREFIX_SIZE;
  size_t end = out->size + PREFIX_SIZE + (size_t)size;
  buffer_print(out, "\x93NUMPY%c%c%c%c{'descr': [", 1, 0, size % 256, size / 256);
  for (int k = 0; k < field_count; k++)
    buffer_print(out, "('%s', '%c%s'), ", fields[k].name, is_little_endian() ? '<' : '>',
                 fields[k].npy_type);
  buffer_print(out, "], 'fortran_order': False, 'shape': (%" PRId64 ",)}", count);
  buffer_print(out, "%*s", (int)(end - out->size), "\n");
}

void render_record_header(const struct options *options, char style, int64_t count,
                          struct buffer *out) {
  bool has_events = options->command == COMMAND_EVENTS;
  const struct field *fields = has_events ? event_fields : pair_fields;
  int field_count = has_events ? COUNT_OF(event_fields) : COUNT_OF(pair_fields);
  if (!options->wall_count) field_count -= has_events ? WALL_EVENT_FIELDS : WALL_PAIR_FIELDS;
  if (style == STYLE_NPY)
    render_npy_header(fields, field_count, count, out);
  else
    for (int k = 0; k < field_count; k++)
      buffer_print(out, "%s%c", fields[k].name, k + 1 < field_count ? style : '\n');
}

int64_t record_count(const struct frame_result *result) {
  return result->options->command == COMMAND_EVENTS
             ? result->begun + result->ended + result->wall_begun + result->wall_ended
             : result->pairs.count + result->walls.count;
}

/* In a table each field is followed by the separator, and end_record replaces the last. */
static void put_int64(struct buffer *out, char style, int64_t value) {
  if (style == STYLE_NPY) {
    buffer_add(out, &value, sizeof value);
  } else {
    buffer_add_integer(out, value);
    buffer_add_char(out, style);
  }
}

static void put_int32(struct buffer *out, char style, int32_t value) {
  if (style == STYLE_NPY)
    buffer_add(out, &value, sizeof value);
  else
    put_int64(out, style, value);
}

static void put_real(struct buffer *out, char style, double value) {
  if (style == STYLE_NPY) {
    buffer_add(out, &value, sizeof value);
  } else {
    buffer_add_real(out, value);
    buffer_add_char(out, style);
  }
}

static void end_record(struct buffer *out, char style) {
  if (style != STYLE_NPY) out->data[out->size - 1] = '\n';
}

static void render_pair(const struct frame_result *result, int64_t k, char style,
                        struct buffer *out) {
  const abut_pairs *pairs = &result->pairs;
  int64_t i = frame_id_of(result->frame, pairs->i[k]);
  int64_t j = frame_id_of(result->frame, pairs->j[k]);
  put_int64(out, style, result->frame->header.number);
  put_int64(out, style, i <= j ? i : j);
  put_int64(out, style, i <= j ? j : i);
  put_real(out, style, pairs->distance[k]);
  put_real(out, style, pairs->overlap[k]);
  for (int axis = 0; axis < 3; axis++)
    put_int32(out, style, i <= j ? pairs->shift[3 * k + axis] : -pairs->shift[3 * k + axis]);
  if (!result->options->wall_count) return;
  put_int32(out, style, ABUT_NO_WALL);
  put_int32(out, style, ABUT_NO_TRIANGLE);
  /* The normal points from j to i, as a wall's points from the wall. Adding 0 turns -0 into 0. */
  double length = i <= j ? -pairs->distance[k] : pairs->distance[k];
  for (int axis = 0; axis < 3; axis++)
    put_real(out, style, length != 0 ? pairs->vector[3 * k + axis] / length + 0.0 : 0);
}

static void render_wall_contact(const struct frame_result *result, int64_t k, char style,
                                struct buffer *out) {
  const abut_pairs *walls = &result->walls;
  put_int64(out, style, result->frame->header.number);
  put_int64(out, style, frame_id_of(result->frame, walls->i[k]));
  put_int64(out, style, NO_PARTICLE);
  put_real(out, style, wall_distance_of(result, k));
  put_real(out, style, walls->overlap[k]);
  for (int axis = 0; axis < 3; axis++) put_int32(out, style, walls->shift[3 * k + axis]);
  put_int32(out, style, walls->wall[k]);
  put_int32(out, style, walls->triangle[k]);
  for (int axis = 0; axis < 3; axis++) put_real(out, style, walls->normal[3 * k + axis] + 0.0);
}

static void render_event(const struct frame_result *result, int64_t k, char style,
                         struct buffer *out) {
  static const uint32_t wide_words[][EVENT_LETTERS] = {{'e', 'n', 'd'}, {'b', 'e', 'g', 'i', 'n'}};
  const struct frame_header *header = &result->frame->header;
  struct event event = result->events[k];
  put_int64(out, style, header->number);
  if (style == STYLE_NPY) {
    put_int64(out, style, header->has_timestep ? header->timestep : -1);
    buffer_add(out, wide_words[event.is_begin], sizeof wide_words[0]);
  } else {
    add_timestep(out, header);
    buffer_add_char(out, style);
    buffer_add_text(out, event.is_begin ? "begin" : "end");
    buffer_add_char(out, style);
  }
  put_int64(out, style, event.i);
  put_int64(out, style, event.j);
  if (result->options->wall_count) put_int32(out, style, event.wall);
}

void render_records(const struct frame_result *result, char style, struct buffer *out) {
  for (int64_t k = 0, count = record_count(result); k < count; k++) {
    if (result->options->command == COMMAND_EVENTS)
      render_event(result, k, style, out);
    else if (k < result->pairs.count)
      render_pair(result, k, style, out);
    else
      render_wall_contact(result, k - result->pairs.count, style, out);
    end_record(out, style);
  }
}
