/* Each file format provides a `struct format`, and the formats share these functions. */
#ifndef ABUT_COMMAND_FORMAT_H
#define ABUT_COMMAND_FORMAT_H

#include "read/frame.h"
#include "read/source.h"

/* Headings, and the first item of a dump, are sought in this much of a file. */
enum { PREVIEW_BYTES = 64 * 1024 };

/* A reader holds the state of one open file. */
struct reader {
  struct source source;
  const struct read_options *options;
  struct buffer headings; /* The headings are scratch space for any format. */
  int64_t frames;         /* This many frames have been read. */
  /* This header holds what a file says once for all its frames. */
  struct frame_header common;
  int64_t declared_frames; /* This many frames of the current .npy array are unread. */
  const struct format *format;
  bool is_at_restart; /* The last frame was cut short, and the source is at the start of another. */
  struct failure *failure;
  /* If cut frames are skipped in joined files, each frame of the file has a byte here, which is
   * nonzero if the frame is to be joined. */
  struct buffer is_joined;
  size_t attempts; /* This many frames have been begun, whole or cut. */
};

#define SKIP_CUT_FRAMES_ADVICE ", --skip-cut-frames reads past the cut frame"

struct format {
  const char *name;
  bool is_binary;
  /* True if another frame starts at the reader's position. */
  bool (*has_frame)(struct reader *reader);
  /* Fills in the header, which starts as `common`. Moves the rows to `text`, unless that is null.
   */
  bool (*read_frame)(struct reader *reader, struct frame_header *header, struct buffer *text);
};

extern const struct format dump_format, xyz_format, table_format, npy_format;

/* Returns the format with this name, or null if there is none. */
const struct format *format_named(const char *name);

/* Opens a file and detects its format, unless the options give it. The reader always needs
 * reader_close. */
bool reader_open(struct reader *reader, const char *path, const struct read_options *options,
                 const atomic_bool *cancelled, struct failure *failure);
void reader_close(struct reader *reader);

/* These three functions recognise formats that abut does not read. The first takes the first bytes
 * of a file, and fails if they prove it to be one. The second returns what a text looks like, or
 * null, and the third puts that name in place of a failure to read the text. */
bool check_not_other_format(struct span start, struct location location, struct failure *failure);
const char *guess_other_format(struct span lines, const char *path);
void explain_other_format(const char *name, struct failure *failure);

/* Raises a note if a comment or a title has a word for a box, and a number. */
void note_box_in_comment(struct frame_header *header, struct span comment);

/* Gives the timestep of a dump's first frame. */
bool read_first_timestep(struct reader *reader, int64_t *timestep);

/* These four functions serve formats in which each frame gives its number of particles. */
bool has_more_text(struct reader *reader);
bool read_header_line(struct reader *reader, struct span *line);
bool parse_particle_count(struct reader *reader, struct span line, struct frame_header *header);
bool read_counted_rows(struct reader *reader, struct frame_header *header,
                       frame_end_finder *find_end, struct buffer *text);

/* Finds a table's headings and dialect, and leaves the source at the rows. */
bool read_table_header(struct reader *reader, struct frame_header *header);

/* These four functions are the steps of frame_parse. */
bool choose_decimal_mark(struct frame *frame, const struct read_options *options,
                         struct failure *failure);
bool parse_text_rows(struct frame *frame, int threads, struct failure *failure);
bool check_repeated_columns(const struct frame *frame, struct failure *failure);
bool parse_binary_rows(struct frame *frame, struct failure *failure);

double binary_number_at(const struct frame *frame, int64_t row, int column);

/* Turns a failure in a last line with no line end into a cut-off, since its writer was most likely
 * stopped there. */
void explain_missing_line_end(struct failure *failure, int64_t last_line);

#endif
