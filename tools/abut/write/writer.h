/* The writer owns standard output, the -o files, and the notes and progress on standard error. */
#ifndef ABUT_COMMAND_WRITER_H
#define ABUT_COMMAND_WRITER_H

#include "write/notes.h"
#include "write/output.h"
#include "write/progress.h"
#include "write/statistics.h"

struct writer {
  const struct options *options;
  unsigned needs;
  bool prints_events; /* Standard output has the events instead of the summary. */
  struct output outputs[MAX_OUTPUTS];
  int output_count;

  int64_t frames;
  struct notes notes;
  struct progress progress;
  struct diagnosis diagnosis;
};

/* A rendering holds one frame's bytes. It starts zeroed, and the next frame reuses its memory. */
struct rendering {
  struct buffer printed, files[MAX_OUTPUTS];
  unsigned notes;
};

/* Plans the outputs, and touches no file. The writer then always needs writer_close. */
bool writer_plan(struct writer *writer, const struct options *options, struct failure *failure);
bool writer_open(struct writer *writer, struct failure *failure);

/* Any thread may render, at any time. Frames are then written one at a time, in order. */
void writer_render(const struct writer *writer, const struct frame_result *result,
                   struct rendering *rendering);
bool writer_write(struct writer *writer, const struct frame_result *result,
                  const struct rendering *rendering, struct failure *failure);

/* Publishes the files if `failure` is none, or a cut-off frame after whole ones. Otherwise it
 * discards them. A failure to publish replaces the one given. */
void writer_close(struct writer *writer, struct failure *failure);

size_t rendering_size(const struct rendering *rendering);
void rendering_free(struct rendering *rendering);

#endif
