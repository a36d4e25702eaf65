#include "read/stream.h"

#include "base/early_exit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#if ABUT_HAS_ZLIB
#include <zlib.h>
#endif

const char *input_name(const char *path) {
  return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct span without_gz(const char *path) {
  struct span name = span_of(path);
  if (span_ends_with(name, ".gz")) name.end -= strlen(".gz");
  return name;
}

bool stat_input(const char *path, struct stat *status) {
  return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static struct location whole_file(const struct stream *stream) {
  return (struct location){stream->name, 0};
}

static bool wait_for_bytes(const struct stream *stream) {
  struct pollfd input = {.fd = stream->descriptor, .events = POLLIN};
  while (!*stream->cancelled)
    if (poll(&input, 1, 100) != 0) return true;
  return false;
}

static size_t read_file(struct stream *stream, char *bytes, size_t size) {
  while (!stream->may_block || wait_for_bytes(stream)) {
    ssize_t got = read(stream->descriptor, bytes, size);
    if (got >= 0) {
      stream->offset += got;
      return (size_t)got;
    }
    if (errno != EINTR && errno != EAGAIN)
      return fail_system(&stream->failure, stream->name, "read");
  }
  return 0;
}

static bool read_ahead(struct stream *stream, size_t size) {
  if (stream->used == stream->ahead.size) stream->used = stream->ahead.size = 0;
  size_t got = read_file(stream, buffer_reserve(&stream->ahead, size), size);
  stream->ahead.size += got;
  return got > 0;
}

#if ABUT_HAS_ZLIB
static void start_inflating(struct stream *stream) {
  stream->inflater = allocate_zeroed(1, sizeof *stream->inflater);
  if (inflateInit2(stream->inflater, 16 + MAX_WBITS) != Z_OK) exit_early("out of memory", 0);
}

/* Takes any number of gzip members, as appending to a file leaves them, and the zeros with which
 * tapes and block devices pad them. */
static size_t read_inflated(struct stream *stream, char *bytes, size_t size) {
  z_stream *inflater = stream->inflater;
  inflater->next_out = (Bytef *)bytes;
  inflater->avail_out = (uInt)size;
  while (inflater->avail_out == size && !stream->failure.code) {
    if (!stream->inside_member && stream->used == stream->ahead.size &&
        !read_ahead(stream, READ_BLOCK))
      break;
    if (!stream->inside_member && !stream->ahead.data[stream->used]) {
      stream->used++;
      continue;
    }
    inflater->next_in = (Bytef *)stream->ahead.data + stream->used;
    inflater->avail_in = (uInt)(stream->ahead.size - stream->used);
    int status = inflate(inflater, Z_NO_FLUSH);
    stream->used = stream->ahead.size - inflater->avail_in;
    stream->inside_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
      inflateReset(inflater);
    else if (status != Z_OK && status != Z_BUF_ERROR)
      failure_set(&stream->failure, FAILURE_DATA, whole_file(stream),
                  "the gzip data is damaged: %s", inflater->msg ? inflater->msg : zError(status));
    else if (status == Z_BUF_ERROR && !read_ahead(stream, READ_BLOCK) && !stream->failure.code)
      failure_set(&stream->failure, FAILURE_CUT_OFF, whole_file(stream),
                  "the gzip data is cut off");
  }
  return size - inflater->avail_out;
}
#else
static void start_inflating(struct stream *stream) {
  failure_set(&stream->failure, FAILURE_DATA, whole_file(stream),
              "this abut was built without zlib; pipe the file in: zcat FILE | abut pairs -");
}
#endif

void stream_open(struct stream *stream, const char *path, const atomic_bool *cancelled) {
  *stream = (struct stream){.name = input_name(path), .cancelled = cancelled};
  stream->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
  struct stat status;
  if (stream->descriptor < 0 || fstat(stream->descriptor, &status) != 0) {
    fail_system(&stream->failure, stream->name, "open");
    return;
  }
  stream->may_block = !S_ISREG(status.st_mode);
  while (stream->ahead.size < 2)
    if (!read_ahead(stream, 2 - stream->ahead.size)) return;
  if (memcmp(stream->ahead.data, "\x1f\x8b", 2) == 0) start_inflating(stream);
}

void stream_close(struct stream *stream) {
#if ABUT_HAS_ZLIB
  if (stream->inflater) inflateEnd(stream->inflater);
#endif
  free(stream->inflater);
  buffer_free(&stream->ahead);
  if (stream->descriptor >= 0) close(stream->descriptor);
}

size_t stream_read(struct stream *stream, char *bytes, size_t size) {
  if (stream->failure.code) return 0;
#if ABUT_HAS_ZLIB
  if (stream->inflater) return read_inflated(stream, bytes, size);
#endif
  if (stream->used == stream->ahead.size) return read_file(stream, bytes, size);
  *bytes = stream->ahead.data[stream->used++];
  return 1;
}
