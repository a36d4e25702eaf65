/* This file writes the particles with their contact counts, as extended XYZ or a LAMMPS dump. */
#include "write/dump_box.h"
#include "write/render.h"

#include <inttypes.h>
#include <math.h>

/* ---- Other programs need a whole number for a type, and a chemical symbol for an element. ---- */

static const char symbols[] =
    "X H HeLiBeB C N O F NeNaMgAlSiP S ClArK CaScTiV CrMnFeCoNiCuZnGaGeAsSeBrKrRbSrY ZrNbMoTcRuRhPd"
    "AgCdInSnSbTeI XeCsBaLaCePrNdPmSmEuGdTbDyHoErTmYbLuHfTaW ReOsIrPtAuHgTlPbBiPoAtRnFrRaAcThPaU Np"
    "PuAmCmBkCfEsFmMdNoLrRfDbSgBhHsMtDsRgCnNhFlMcLvTsOg";

static bool is_symbol(struct span name) {
  if (span_is_empty(name) || span_size(name) > 2) return false;
  char second = span_size(name) == 2 ? name.begin[1] : ' ';
  for (const char *symbol = symbols; *symbol; symbol += 2)
    if (symbol[0] == name.begin[0] && symbol[1] == second) return true;
  return false;
}

static bool is_whole(struct span name) {
  int64_t value;
  return scan_integer(name.begin, &value) == name.end;
}

static bool holds_for_all(const struct span *names, int64_t count, bool (*holds)(struct span)) {
  for (int64_t i = 0; names && i < count; i++)
    if (!holds(names[i])) return false;
  return names != NULL;
}

/* The file's type and element columns are classed by what they hold. Any member may be null. */
struct names {
  const struct span *numbers, *symbols, *labels;
};

static struct names names_of(const struct frame *frame) {
  struct names names = {0};
  const struct span *columns[] = {frame->types, frame->elements};
  for (int k = 0; k < COUNT_OF(columns); k++) {
    if (!names.numbers && holds_for_all(columns[k], frame->count, is_whole))
      names.numbers = columns[k];
    else if (holds_for_all(columns[k], frame->count, is_symbol))
      names.symbols = columns[k];
    else if (!names.labels)
      names.labels = columns[k];
  }
  return names;
}

/* ---- Each field is followed by a space. ---- */

/* A user's text must stay one field, so blanks and quotes become underscores. */
static void put_word(struct buffer *out, struct span word) {
  if (span_is_empty(word)) word = span_of("_");
  for (const char *c = word.begin; c < word.end; c++)
    buffer_add_char(out, (unsigned char)*c <= ' ' || *c == '"' ? '_' : *c);
  buffer_add_char(out, ' ');
}

static void put_integer(struct buffer *out, int64_t value) {
  buffer_add_integer(out, value);
  buffer_add_char(out, ' ');
}

static void put_reals(struct buffer *out, const double *values, int count) {
  for (int k = 0; k < count; k++) {
    buffer_add_real(out, values[k]);
    buffer_add_char(out, ' ');
  }
}

static void replace_last_space(struct buffer *out, const char *text) {
  out->size--;
  buffer_add_text(out, text);
}

static void put_geometry(struct buffer *out, const struct frame_result *result, int64_t i) {
  put_reals(out, result->frame->positions[i], 3);
  if (has_radii(result)) put_reals(out, &(double){radius_of(result, i)}, 1);
  put_integer(out, result->pairs.counts[i]);
}

/* ---- These functions write extended XYZ. ---- */

static void put_xyz_comment(struct buffer *out, const struct frame_result *result,
                            struct names names) {
  const struct frame_header *header = &result->frame->header;
  const struct box *box = &header->box;
  if (box->is_given) {
    buffer_add_text(out, "Lattice=\"");
    for (int k = 0; k < 3; k++) put_reals(out, box->vectors[k], 3);
    replace_last_space(out, "\" Origin=\"");
    put_reals(out, box->origin, 3);
    replace_last_space(out, "\" ");
  }
  buffer_print(out, "Properties=species:S:1:pos:R:3%s:contacts:I:1:id:I:1%s%s pbc=\"%c %c %c\" ",
               has_radii(result) ? ":radius:R:1" : "", names.numbers ? ":type:I:1" : "",
               names.labels ? ":label:S:1" : "", box->periodic & 1 ? 'T' : 'F',
               box->periodic & 2 ? 'T' : 'F', box->periodic & 4 ? 'T' : 'F');
  buffer_print(out, "frame=%" PRId64 " ", header->number);
  if (header->has_timestep) buffer_print(out, "timestep=%" PRId64 " ", header->timestep);
  if (header->has_time) {
    buffer_add_text(out, "Time=");
    put_reals(out, &header->time, 1);
  }
  replace_last_space(out, "\n");
}

void render_xyz(const struct frame_result *result, struct buffer *out) {
  const struct frame *frame = result->frame;
  struct names names = names_of(frame);
  buffer_print(out, "%" PRId64 "\n", frame->count);
  put_xyz_comment(out, result, names);
  for (int64_t i = 0; i < frame->count; i++) {
    put_word(out, names.symbols ? names.symbols[i] : span_of("X"));
    put_geometry(out, result, i);
    put_integer(out, frame_id_of(frame, i));
    if (names.numbers) put_word(out, names.numbers[i]);
    if (names.labels) put_word(out, names.labels[i]);
    out->data[out->size - 1] = '\n';
  }
}

/* ---- These functions write dumps. ---- */

static void put_dump_box(struct buffer *out, const struct box *box) {
  const double tilts[] = {box->vectors[1][0], box->vectors[2][0], box->vectors[2][1]};
  bool is_general = is_general_triclinic(box), is_tilted = box->lists_tilts || has_tilt(box);
  buffer_print(out, "ITEM: BOX BOUNDS %s",
               is_general  ? "abc origin "
               : is_tilted ? "xy xz yz "
                           : "");
  for (int axis = 0; axis < 3; axis++)
    buffer_add_text(out, box->periodic >> axis & 1 ? "pp " : "ff ");
  for (int axis = 0; axis < 3; axis++) {
    replace_last_space(out, "\n");
    double line[4] = {box->origin[axis], box->origin[axis], tilts[axis], box->origin[axis]};
    for (int k = 0; k < 3; k++) {
      line[0] += fmin(box->vectors[k][axis], 0);
      line[1] += fmax(box->vectors[k][axis], 0);
    }
    if (is_general) memcpy(line, box->vectors[axis], sizeof box->vectors[axis]);
    put_reals(out, line, is_general ? 4 : 2 + is_tilted);
  }
  replace_last_space(out, "\n");
}

static void put_dump_header(struct buffer *out, const struct frame *frame, const struct box *box) {
  const struct frame_header *header = &frame->header;
  if (header->units[0]) buffer_print(out, "ITEM: UNITS\n%s\n", header->units);
  if (header->has_time) {
    buffer_add_text(out, "ITEM: TIME\n");
    buffer_add_real(out, header->time);
    buffer_add_char(out, '\n');
  }
  buffer_print(out, "ITEM: TIMESTEP\n%" PRId64 "\nITEM: NUMBER OF ATOMS\n%" PRId64 "\n",
               header->has_timestep ? header->timestep : header->number, frame->count);
  put_dump_box(out, box);
}

/* LAMMPS as it is usually built takes ids and types from 1 to 2^31 - 1. */
static bool suits_lammps(int64_t number) { return number >= 1 && number <= INT32_MAX; }

static bool is_lammps_type(struct span name) {
  int64_t type;
  return scan_integer(name.begin, &type) && suits_lammps(type);
}

static unsigned dump_notes(const struct frame *frame, struct names names, const struct box *box) {
  unsigned notes = is_general_triclinic(box) ? 1U << NOTE_DUMP_BOX : 0;
  if (!frame->ids && frame->count) notes |= 1U << NOTE_DUMP_FROM_1;
  for (int64_t i = 0; frame->ids && i < frame->count; i++)
    if (!suits_lammps(frame->ids[i])) notes |= 1U << NOTE_DUMP_IDS;
  if (names.numbers && !holds_for_all(names.numbers, frame->count, is_lammps_type))
    notes |= 1U << NOTE_DUMP_TYPES;
  return notes;
}

unsigned render_dump(const struct frame_result *result, struct buffer *out) {
  const struct frame *frame = result->frame;
  struct names names = names_of(frame);
  struct box box = dump_box(result);
  put_dump_header(out, frame, &box);
  /* i_ is how LAMMPS marks a whole number of the user's own, and ASE drops a column without it. */
  buffer_print(out, "ITEM: ATOMS id type %sx y z %si_contacts\n",
               names.symbols && frame->count ? "element " : "", has_radii(result) ? "radius " : "");
  for (int64_t i = 0; i < frame->count; i++) {
    put_integer(out, frame_id_of(frame, i) + !frame->ids);
    put_word(out, names.numbers ? names.numbers[i] : span_of("1"));
    if (names.symbols) put_word(out, names.symbols[i]);
    put_geometry(out, result, i);
    out->data[out->size - 1] = '\n';
  }
  return dump_notes(frame, names, &box);
}
