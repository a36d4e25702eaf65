#include "read/types.h"

#include "base/number.h"
#include "read/format.h"

#include <math.h>

static double number_of(struct span text) {
  int64_t whole;
  if (scan_integer(text.begin, &whole) == text.end) return (double)whole;
  double number;
  return !span_is_empty(text) && is_digit(text.end[-1]) && field_to_real(text, &number) ? number
                                                                                        : NAN;
}

/* Returns the bit of the name that has this text or this value, or 0. Letter case matters, since CA
 * is a carbon and Ca is calcium. Numbers match by value, since some programs write 2 as 2.0e+00. */
static uint64_t match(const struct type_names *types, struct span text, double number) {
  for (int k = 0; k < types->count; k++)
    if (isnan(number) ? span_equals_exactly(text, types->names[k]) : number == types->numbers[k])
      return UINT64_C(1) << k;
  return 0;
}

int add_type_name(struct type_names *types, struct span name) {
  uint64_t known = match(types, name, number_of(name));
  if (known) return __builtin_ctzll(known);
  if (span_is_empty(name) || types->count == MAX_TYPE_NAMES) return -1;
  types->names[types->count] = name;
  types->numbers[types->count] = number_of(name);
  return types->count++;
}

static uint64_t names_of_particle(const struct frame *frame, const struct type_names *types,
                                  int64_t i) {
  uint64_t names = 0;
  for (int role = ROLE_TYPE; role <= ROLE_ELEMENT; role++) {
    const struct span *texts = role == ROLE_TYPE ? frame->types : frame->elements;
    int column = frame->header.columns.of[role];
    if (texts)
      names |= match(types, texts[i], number_of(texts[i]));
    else if (column != NO_COLUMN)
      names |= match(types, span_of(""), binary_number_at(frame, i, column));
  }
  return names;
}

static void move_particle(struct frame *frame, int64_t to, int64_t from) {
  memmove(frame->positions[to], frame->positions[from], sizeof *frame->positions);
  if (frame->radii) frame->radii[to] = frame->radii[from];
  if (frame->ids) frame->ids[to] = frame->ids[from];
  if (frame->types) frame->types[to] = frame->types[from];
  if (frame->elements) frame->elements[to] = frame->elements[from];
}

bool apply_type_names(struct frame *frame, const struct type_names *types,
                      struct failure *failure) {
  int64_t *file_indices =
      buffer_array(&frame->type_storage, frame->count, sizeof(int64_t) + sizeof(int32_t));
  frame->type_indices = (int32_t *)(file_indices + frame->count);
  frame->names_seen = frame->names_kept = 0;
  int64_t kept = 0;
  for (int64_t i = 0; i < frame->count; i++) {
    uint64_t names = names_of_particle(frame, types, i);
    frame->names_seen |= names;
    if (types->selected && !(names & types->selected)) continue;
    frame->names_kept |= names;
    names &= types->with_cutoffs;
    if (names & (names - 1))
      return FAIL(failure, frame_location_of(frame, i),
                  "this particle is both %s and %s; give --cutoff either types or elements",
                  quoted(types->names[__builtin_ctzll(names)]).text,
                  quoted(types->names[63 - __builtin_clzll(names)]).text);
    if (kept != i) move_particle(frame, kept, i);
    frame->type_indices[kept] = names ? __builtin_ctzll(names) : types->count;
    file_indices[kept++] = i;
  }
  frame->count = kept;
  if (types->selected) frame->file_indices = file_indices;
  return true;
}
