/* A stream gives the bytes of a file or of standard input, decompressed if they are gzip. */
#ifndef ABUT_COMMAND_STREAM_H
#define ABUT_COMMAND_STREAM_H

#include "base/buffer.h"
#include "base/failure.h"

#include <stdatomic.h>
#include <sys/stat.h>

#ifndef READ_BLOCK /* The fuzzers make it tiny, so that short inputs cross many blocks. */
#define READ_BLOCK (256 * 1024)
#endif

struct stream {
  const char *name;
  int descriptor;
  bool may_block;
  /* Once this flag is true, a wait for a pipe ends as the file would. */
  const atomic_bool *cancelled;
  int64_t offset; /* This many bytes of the file have been read. */
  /* These bytes have been read, and from `used` on are still to be used. */
  struct buffer ahead;
  size_t used;
  struct z_stream_s *inflater;
  bool inside_member;
  struct failure failure; /* The failure says why the bytes ended early, if they did. */
};

/* Returns the name to show for a path, where "-" is standard input. */
const char *input_name(const char *path);
/* Returns a path without its final ".gz". */
struct span without_gz(const char *path);
bool stat_input(const char *path, struct stat *status);

/* Opens a stream, which always needs stream_close. If the file cannot be read, the stream has no
 * bytes and a failure. */
void stream_open(struct stream *stream, const char *path, const atomic_bool *cancelled);
void stream_close(struct stream *stream);

/* Reads up to `size` bytes. Returns 0 only at the end. */
size_t stream_read(struct stream *stream, char *bytes, size_t size);

#endif
