/* A note tells the user, on standard error, of something that the command has assumed. */
#ifndef ABUT_COMMAND_NOTES_H
#define ABUT_COMMAND_NOTES_H

#include "frame_result.h"
#include "write/progress.h"

/* This sums up the frames so far, and starts zeroed. */
struct notes {
  unsigned printed;
  const char *last_file; /* The file is null unless the last frame had a timestep. */
  int64_t last_timestep;
  uint64_t names_seen, names_kept, walls_touched;
};

/* Prints a frame's notes, and those in `raised`. Each kind is printed once, since 5,000 files from
 * one run all raise the same. */
void print_frame_notes(struct notes *notes, const struct frame_result *result, unsigned raised,
                       struct progress *progress);

/* Names each type and each wall that the command line gives and no frame has met. */
void print_final_notes(const struct notes *notes, const struct options *options);

#endif
