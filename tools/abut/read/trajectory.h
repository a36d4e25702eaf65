/* A trajectory gives the selected frames of a list of files, in order. */
#ifndef ABUT_COMMAND_TRAJECTORY_H
#define ABUT_COMMAND_TRAJECTORY_H

#include "read/format.h"

/* The caller sets the first six members, and leaves the rest zero. */
struct trajectory {
  char *const *paths;
  int path_count;
  const struct read_options *options;
  int64_t size; /* The files have this many bytes in all, or 0 if that is not known. */
  atomic_bool cancelled;
  /* If this is not null, neighbouring files that have the same value in it are joined. */
  const int64_t *first_timesteps;

  int next_path;
  int64_t bytes_closed;
  int64_t next_number;
  struct reader *readers; /* Several files are open at once only if they are joined. */
  int open_count, previous_count;
  int last_open_count; /* This many files were opened last, whether or not --frames selects them. */
};

/* Reads the next frame's header and text. Returns false at the end, or after setting `failure`. */
bool trajectory_next(struct trajectory *trajectory, struct frame *frame, struct failure *failure);
void trajectory_close(struct trajectory *trajectory);

/* Sorts each run of paths that differ only in their numbers. Returns a path that it would have put
 * elsewhere had it read 0.25 as a fraction, or null. */
const char *sort_numerically(char **paths, int count);

/* A file that ends before its first timestep is given this one. */
#define NO_TIMESTEP INT64_MAX

/* A copy is one file's part of a frame. A restarted run may write a timestep's part again. */
struct copy {
  int64_t timestep;
  int file;
  size_t index; /* The file has this many frames before the copy. */
  bool is_whole;
};

/* Sets `is_joined` for the copies that make whole frames of one run, and reorders `copies`. */
void match_copies(struct buffer *copies, struct reader *readers, int reader_count);

/* Sorts dumps by their first timesteps, which it gives too, so that those to be joined are
 * neighbours. */
bool sort_by_first_timestep(char **paths, int count, const struct read_options *options,
                            int64_t *timesteps, struct failure *failure);

/* Adds to a frame the header of another file's part, whose rows are already in the text. */
bool join_part(struct frame *frame, const struct frame_header *part, struct failure *failure);

#endif
