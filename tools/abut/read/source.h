/* A source buffers a stream, as bytes or as numbered lines. A span lasts until the next call. */
#ifndef ABUT_COMMAND_SOURCE_H
#define ABUT_COMMAND_SOURCE_H

#include "read/stream.h"

#include <iconv.h>

struct source {
  struct stream stream;
  struct buffer window;
  size_t start; /* The window is unread from this offset on. */
  int64_t line; /* The next line has this number, which is 0 until source_begin_text. */
  bool is_utf16, is_big_endian;
  iconv_t decoder; /* Only UTF-16 has a decoder, and bytes that wait for it. */
  struct buffer undecoded;
  bool lines_end_in_cr;
  bool ended;
  bool unterminated; /* The file has no line end of its own after its last line. */
};

void source_open(struct source *source, const char *path, const atomic_bool *cancelled);
void source_close(struct source *source);

/* Returns the unread bytes: at least `size` of them, unless the file ends first. */
struct span source_peek(struct source *source, size_t size);
/* Moves up to `size` bytes into `bytes`, or past them if that is null. Returns how many. */
int64_t source_take_bytes(struct source *source, int64_t size, struct buffer *bytes);

/* From here on the file is UTF-8 with no byte-order mark, and every line ends in '\n'. */
void source_begin_text(struct source *source);

/* Returns the unread whole lines, from at least `size` bytes unless the file ends first. The span
 * is empty only at the end of the file. */
struct span source_peek_lines(struct source *source, size_t size);
/* Gives the next line without moving past it, or returns false at the end of the file. */
bool source_peek_line(struct source *source, struct span *line);
/* Reads the next line, trimmed, or returns false at the end of the file. */
bool source_next_line(struct source *source, struct span *line);
/* Moves past blank lines, and returns false at the end of the file. */
bool source_skip_blank_lines(struct source *source);

/* Returns the start of the first of these lines that does not belong to the frame, or null. */
typedef const char *frame_end_finder(struct span lines, void *state);

/* Moves up to `count` lines into `text`, or past them if that is null, and returns how many.
 * Memory grows only as lines arrive, so a false count costs nothing. `find_end` may be null. */
int64_t source_take_lines(struct source *source, int64_t count, frame_end_finder *find_end,
                          void *state, struct buffer *text);

static inline struct location source_next_location(const struct source *source) {
  return (struct location){source->stream.name, source->line};
}

static inline struct location source_last_location(const struct source *source) {
  return (struct location){source->stream.name, source->line > 0 ? source->line - 1 : 0};
}

/* True if the whole file has been read. Unlike a peek, this never waits for a pipe. */
static inline bool source_is_at_end(const struct source *source) {
  return source->ended && source->start == source->window.size;
}

#endif
