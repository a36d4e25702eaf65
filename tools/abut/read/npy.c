/* This file reads .npy arrays of shape (particles, columns) or (frames, particles, columns). */
#include "base/number.h"
#include "read/format.h"

#include <inttypes.h>
#include <math.h>

enum { MAGIC_SIZE = 6, MAX_HEADER_BYTES = 1 << 20 };

static uint64_t load_bits(const char *bytes, int size, bool is_big_endian) {
  uint64_t bits = 0;
  for (int k = 0; k < size; k++)
    bits |= (uint64_t)(unsigned char)bytes[is_big_endian ? size - 1 - k : k] << 8 * k;
  return bits;
}

/* ---- The header is a Python dictionary. ---- */

/* Returns the text from the value of `key` on, which is empty if there is no such key. */
static struct span value_of(struct span dictionary, const char *key) {
  while (!span_is_empty(dictionary)) {
    struct span before = span_trim(span_next_part(&dictionary, ':'));
    if (!span_is_empty(before)) before.end--; /* The key's closing quote is dropped. */
    if (span_ends_with(before, key)) break;
  }
  return span_trim(dictionary);
}

static bool parse_type(struct span text, struct element_type *type) {
  if (span_size(text) < 5 || text.begin[4] != text.begin[0]) return false;
  type->is_big_endian = text.begin[1] == '>';
  type->kind = text.begin[2];
  type->size = text.begin[3] - '0';
  if (type->size == 4 || type->size == 8)
    return type->kind == 'f' || type->kind == 'i' || type->kind == 'u';
  return (type->size == 1 || type->size == 2) && (type->kind == 'i' || type->kind == 'u');
}

/* Fills `shape` with the numbers of frames, particles and columns. */
static bool parse_shape(struct span text, int64_t shape[3]) {
  if (!span_skip(&text, "(")) return false;
  struct span rest = span_trim(span_next_part(&text, ')'));
  int rank = 0;
  for (shape[2] = shape[1] = 1; !span_is_empty(rest); rank++) {
    struct span size = span_trim(span_next_part(&rest, ','));
    /* Python 2 wrote an L after a long integer. */
    if (span_ends_with(size, "L")) size.end--;
    memmove(shape, shape + 1, 2 * sizeof *shape);
    if (!parse_integer(size, '.', &shape[2]) || shape[2] < 0) return false;
  }
  return rank == 2 || rank == 3;
}

static bool apply_dictionary(struct reader *reader, struct span dictionary,
                             struct frame_header *header) {
  struct failure *failure = reader->failure;
  struct span type = value_of(dictionary, "descr"), sizes = value_of(dictionary, "shape");
  struct span order = value_of(dictionary, "fortran_order");
  int64_t shape[3];
  if (!parse_type(type, &header->element))
    return FAIL(failure, header->location,
                "the array must hold float32, float64 or integers, with no named fields; its type "
                "is %s",
                quoted(span_next_part(&type, ',')).text);
  if (!parse_shape(sizes, shape))
    return FAIL(failure, header->location,
                "the array's shape must be (particles, columns) or (frames, particles, columns)");
  header->element.is_by_column = span_skip(&order, "True");
  if (header->element.is_by_column && shape[0] > 1)
    return FAIL(failure, header->location,
                "the frames are interleaved, in Fortran order; save numpy.ascontiguousarray of it");
  if (shape[1] > INT32_MAX || shape[2] > MAX_COLUMNS || (!shape[1] && shape[0] > 1) || !shape[0])
    return FAIL(failure, header->location,
                "the array has %" PRId64 " frames of %" PRId64 " particles with %" PRId64
                " columns, which is empty or beyond the limits",
                shape[0], shape[1], shape[2]);
  if (shape[1] >= 2 && shape[1] <= 4 && shape[2] > 4 &&
      !reader->options->columns.of[ROLE_X].is_given)
    return FAIL(failure, header->location,
                "the array has %" PRId64 " rows of %" PRId64 " columns; transpose it so that each "
                "row is a particle, or give --columns",
                shape[1], shape[2]);
  reader->declared_frames = shape[0];
  header->rows = shape[1];
  return resolve_unnamed_columns((int)shape[2], &reader->options->columns, header->location,
                                 &header->columns, failure);
}

static bool read_npy_header(struct reader *reader, struct frame_header *header) {
  struct span start = source_peek(&reader->source, MAGIC_SIZE + 6);
  if (span_size(start) < MAGIC_SIZE + 6 || !span_skip(&start, "\x93NUMPY") || *start.begin < 1 ||
      *start.begin > 3)
    return FAIL(reader->failure, header->location, "this is not a .npy file of version 1, 2 or 3");
  int width = *start.begin == 1 ? 2 : 4;
  int64_t size = (int64_t)load_bits(start.begin + 2, width, false);
  source_take_bytes(&reader->source, MAGIC_SIZE + 2 + width, NULL);

  struct buffer dictionary = {0};
  bool ok =
      size <= MAX_HEADER_BYTES && source_take_bytes(&reader->source, size, &dictionary) == size;
  if (ok) *buffer_reserve(&dictionary, 1) = '\0';
  ok = ok ? apply_dictionary(reader, buffer_span(&dictionary), header)
          : FAIL(reader->failure, header->location, "the .npy header is cut off or too long");
  buffer_free(&dictionary);
  return ok;
}

/* Calls of numpy.save on one open file leave several arrays in it, one after another. */
static bool npy_has_frame(struct reader *reader) {
  return !reader->frames || reader->declared_frames ||
         !span_is_empty(source_peek(&reader->source, 1));
}

static bool read_npy_frame(struct reader *reader, struct frame_header *header,
                           struct buffer *text) {
  if (!reader->declared_frames) {
    if (!read_npy_header(reader, header)) return false;
    reader->common = *header;
  }
  reader->declared_frames--;
  int64_t row_size = (int64_t)header->columns.count * header->element.size;
  int64_t taken = source_take_bytes(&reader->source, header->rows * row_size, text);
  return taken == header->rows * row_size ||
         FAIL_AS(reader->failure, FAILURE_CUT_OFF, header->location,
                 "the frame is cut off: the file ends after %" PRId64 " of its %" PRId64
                 " particles",
                 taken / row_size, header->rows);
}

const struct format npy_format = {
    .name = "npy", .is_binary = true, .has_frame = npy_has_frame, .read_frame = read_npy_frame};

/* ---- These functions read the array's numbers. ---- */

static inline uint64_t bits_at(const struct frame *frame, int64_t row, int column) {
  struct element_type type = frame->header.element;
  int64_t index = type.is_by_column ? column * frame->header.rows + row
                                    : row * frame->header.columns.count + column;
  const char *bytes = frame->text.data + index * type.size;
  /* Constant sizes turn the common cases into single loads. */
  if (type.size == 8 && !type.is_big_endian) return load_bits(bytes, 8, false);
  uint64_t bits = type.size == 4 && !type.is_big_endian
                      ? load_bits(bytes, 4, false)
                      : load_bits(bytes, type.size, type.is_big_endian);
  uint64_t sign = type.kind == 'i' ? UINT64_C(1) << (8 * type.size - 1) : 0;
  return (bits ^ sign) - sign;
}

static double real_of(uint64_t bits, struct element_type type) {
  if (type.kind != 'f') return type.kind == 'i' ? (double)(int64_t)bits : (double)bits;
  union {
    uint32_t bits;
    float value;
  } narrow = {(uint32_t)bits};
  union {
    uint64_t bits;
    double value;
  } wide = {bits};
  return type.size == 4 ? narrow.value : wide.value;
}

double binary_number_at(const struct frame *frame, int64_t row, int column) {
  return real_of(bits_at(frame, row, column), frame->header.element);
}

/* Returns what is wrong with the number, or null. */
static const char *store(struct frame *frame, int64_t i, int role, uint64_t bits) {
  double value = real_of(bits, frame->header.element);
  if (!isfinite(value)) return "not a finite number";
  if (role == ROLE_ID) {
    bool is_real = frame->header.element.kind == 'f';
    if (is_real && (value != floor(value) || fabs(value) >= 0x1p53)) return "not a whole number";
    frame->ids[i] = is_real ? (int64_t)value : (int64_t)bits;
  } else if (role == ROLE_SIZE) {
    if (value < 0) return "which is negative";
    frame->radii[i] = value;
  } else {
    frame->positions[i][role] = value;
  }
  return NULL;
}

bool parse_binary_rows(struct frame *frame, struct failure *failure) {
  const struct frame_header *header = &frame->header;
  frame->count = header->rows;
  for (int64_t i = 0; i < frame->count; i++) {
    frame->positions[i][2] = 0;
    for (int role = ROLE_X; role <= ROLE_ID; role++) {
      if (header->columns.of[role] == NO_COLUMN) continue;
      uint64_t bits = bits_at(frame, i, header->columns.of[role]);
      const char *problem = store(frame, i, role, bits);
      if (problem)
        return FAIL(failure, header->location, "frame %" PRId64 ", row %" PRId64 ": %s is %g, %s",
                    header->number, i, role_name(role), real_of(bits, header->element), problem);
    }
  }
  return true;
}
