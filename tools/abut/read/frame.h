/* A reader fills in a frame's header and cuts out its text, which is quick and must be done in
 * order. frame_parse then turns the text into particles, on any thread. */
#ifndef ABUT_COMMAND_FRAME_H
#define ABUT_COMMAND_FRAME_H

#include "read/columns.h"
#include "read/fields.h"
#include "read/types.h"

enum { ALL_AXES = 7 };

struct box {
  bool is_given;
  bool lists_tilts;     /* The dump has `xy xz yz`, although they may be 0 in this frame. */
  unsigned periodic;    /* Bit k is set if vector k repeats. */
  double vectors[3][3]; /* The rows are the vectors a, b and c. */
  double origin[3];
};

/* These options hold what the command line says about the input. */
struct read_options {
  struct column_choices columns;
  const struct format *format; /* A null format is detected from the content. */
  /* A table's decimal mark is detected from the content if this is 0. */
  char mark;
  struct box box;
  bool periodic_is_given;
  unsigned periodic;
  bool needs_radii, has_walls;
  struct type_names types;
  bool skips_cut_frames, joins_files;
  int64_t first, stop, step; /* These three select the frames to read. */
};

/* Each note tells the user of an assumption, or of a limit of an output. */
enum note {
  /* The first notes quote the file. */
  NOTE_IGNORED_WORDS,
  NOTE_BOX_IN_COMMENT,
  NOTE_TRAILER,
  NOTE_REPEATED_ID,
  QUOTING_NOTES,
  NOTE_OPEN_SPACE = QUOTING_NOTES,
  NOTE_ZERO_VECTOR,
  NOTE_SUMMARY,
  NOTE_BLOCKS,
  NOTE_TIME_DIVIDES,
  NOTE_TIME_IGNORED,
  NOTE_TENTATIVE_ID,
  NOTE_NOT_AN_ID,
  NOTE_SAME_TIMESTEP,
  NOTE_PART_COUNT,
  NOTE_NO_BOUNDARY_FLAGS,
  NOTE_NO_Z,
  NOTE_FOURTH_IS_RADIUS,
  NOTE_COMMENTED_ROW,
  NOTE_LAST_NUMBER,
  NOTE_FLAT,
  NOTE_NO_IDS,
  NOTE_TIMESTEP_ORDER,
  NOTE_RESTART,
  NOTE_DUMP_FROM_1,
  NOTE_DUMP_IDS,
  NOTE_DUMP_TYPES,
  NOTE_DUMP_BOX,
  NOTE_COUNT
};

/* An element type says how a binary frame stores its numbers. `size` is 0 in a text frame. */
struct element_type {
  char kind; /* The kind is NumPy's 'f', 'i' or 'u'. */
  int size;
  bool is_big_endian, is_by_column;
};

struct frame_header {
  int64_t number;           /* Frames count from 0 through all the files. */
  struct location location; /* The frame's first line is here. */
  int64_t first_row;        /* The first particle is on this line. */
  /* The text has this many rows, and some of a table's may hold no particle. */
  int64_t rows;
  bool has_timestep, has_time;
  int64_t timestep;
  double time;
  char units[16];
  struct box box;
  bool states_periodicity; /* The file says which axes are periodic, with or without a box. */
  struct columns columns;
  struct dialect dialect;
  struct element_type element;
  bool allows_more_columns;
  bool unterminated; /* The file ends in the last row, with no line end. */
  unsigned notes;    /* Each `enum note` has a bit. */
  double progress;   /* This share of the input has been read, or 0 if that is not known. */
  struct quotation quotations[QUOTING_NOTES];
  const char *other_format; /* The file looks like this format, which explains any failure. */
};

/* A part is the rows that one file adds to a joined frame. */
struct part {
  struct location first_row;
  int64_t rows;
};

/* A zeroed frame is empty, and the next frame reuses its memory. */
struct frame {
  struct frame_header header;
  struct buffer text;
  struct buffer parts; /* Only a frame that is joined from several files has parts. */

  int64_t count;
  int dimensions;
  double (*positions)[3];
  double *radii; /* The radii, ids, types and elements are null if they were not read. */
  int64_t *ids;
  struct span *types, *elements; /* These spans point into `text`. */
  struct buffer storage, id_table;

  /* With type names, each particle has the index of its name, or their count if it has none. */
  int32_t *type_indices;
  uint64_t names_seen; /* Bit k is set if some particle has name k. */
  uint64_t names_kept; /* Bit k is set if --types keeps such a particle. */
  /* With --types, this gives each particle's index before the others were dropped. */
  int64_t *file_indices;
  struct buffer type_storage;
};

bool frame_parse(struct frame *frame, const struct read_options *options, int threads,
                 struct failure *failure);
void frame_free(struct frame *frame);

/* Returns where a particle is in its file, or where the frame is if there is no such particle. */
struct location frame_location_of(const struct frame *frame, int64_t particle);

/* Returns null if each particle's id is its index. */
static inline const int64_t *frame_ids(const struct frame *frame) {
  return frame->ids ? frame->ids : frame->file_indices;
}

static inline int64_t frame_id_of(const struct frame *frame, int64_t particle) {
  return frame_ids(frame) ? frame_ids(frame)[particle] : particle;
}

static inline bool has_tilt(const struct box *box) {
  return box->vectors[1][0] != 0 || box->vectors[2][0] != 0 || box->vectors[2][1] != 0;
}

static inline void frame_add_note(struct frame *frame, enum note note) {
  frame->header.notes |= 1U << note;
}

/* Raises one of the QUOTING_NOTES, which keeps the first text that it is given. */
static inline void add_quoting_note(struct frame_header *header, enum note note, struct span text) {
  if (!(header->notes >> note & 1)) header->quotations[note] = quoted(text);
  header->notes |= 1U << note;
}

#endif
