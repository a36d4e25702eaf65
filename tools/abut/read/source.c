#include "read/source.h"

#include <errno.h>

enum { MAX_LINE_BYTES = 64 << 20 };

void source_open(struct source *source, const char *path, const atomic_bool *cancelled) {
  *source = (struct source){0};
  stream_open(&source->stream, path, cancelled);
}

void source_close(struct source *source) {
  stream_close(&source->stream);
  buffer_free(&source->window);
  buffer_free(&source->undecoded);
  if (source->is_utf16) iconv_close(source->decoder);
}

static struct span unread(const struct source *source) {
  struct span text = buffer_span(&source->window);
  text.begin += source->start;
  return text;
}

static void drop_front(struct buffer *buffer, size_t size) {
  if (!size) return;
  buffer->size -= size;
  memmove(buffer->data, buffer->data + size, buffer->size);
}

/* No number or heading needs a surrogate, so the text is decoded as UCS-2, and each surrogate
 * becomes U+FFFD. A byte that ends a block waits in `undecoded` for its other half. */
static void decode_utf16(struct source *source) {
  size_t left = source->undecoded.size, room = 2 * left;
  char *in = source->undecoded.data, *out = buffer_reserve(&source->window, room);
  while (left && iconv(source->decoder, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ) {
    in[source->is_big_endian] = '\xfd';
    in[!source->is_big_endian] = '\xff';
  }
  source->window.size = (size_t)(out - source->window.data);
  drop_front(&source->undecoded, source->undecoded.size - left);
}

static void replace_carriage_returns(struct buffer *text, size_t from) {
  for (size_t k = from; k < text->size; k++)
    if (text->data[k] == '\r') text->data[k] = '\n';
}

static void fill(struct source *source) {
  drop_front(&source->window, source->start);
  source->start = 0;
  size_t before = source->window.size;
  struct buffer *raw = source->is_utf16 ? &source->undecoded : &source->window;
  size_t got = stream_read(&source->stream, buffer_reserve(raw, READ_BLOCK), READ_BLOCK);
  raw->size += got;
  source->ended = !got;
  if (source->is_utf16) decode_utf16(source);
  if (source->lines_end_in_cr) replace_carriage_returns(&source->window, before);
}

struct span source_peek(struct source *source, size_t size) {
  while (span_size(unread(source)) < size && !source->ended) fill(source);
  return unread(source);
}

int64_t source_take_bytes(struct source *source, int64_t size, struct buffer *bytes) {
  int64_t taken = 0;
  while (taken < size && !span_is_empty(source_peek(source, 1))) {
    size_t part = span_size(unread(source));
    if ((int64_t)part > size - taken) part = (size_t)(size - taken);
    if (bytes) buffer_add(bytes, unread(source).begin, part);
    source->start += part;
    taken += (int64_t)part;
  }
  return taken;
}

static void skip_byte_order_mark(struct source *source) {
  struct span text = source_peek(source, 3);
  if (span_skip(&text, "\xef\xbb\xbf")) {
    source->start += 3;
  } else if (span_skip(&text, "\xff\xfe") || span_skip(&text, "\xfe\xff")) {
    source->is_big_endian = text.begin[-1] == '\xff';
    source->decoder = iconv_open("UTF-8", source->is_big_endian ? "UCS-2BE" : "UCS-2LE");
    source->is_utf16 = (intptr_t)source->decoder != -1 ||
                       fail_system(&source->stream.failure, source->stream.name, "decode UTF-16");
    if (source->is_utf16) buffer_add(&source->undecoded, text.begin, span_size(text));
    source->window.size = source->start;
    decode_utf16(source);
  }
}

static bool first_line_ends_in_cr(struct source *source) {
  for (size_t k = 0; k < MAX_LINE_BYTES; k++) {
    struct span text = source_peek(source, k + 1);
    if (span_size(text) <= k || text.begin[k] == '\n') break;
    if (k && text.begin[k - 1] == '\r' && text.begin[k] != '\r') return true;
  }
  return false;
}

void source_begin_text(struct source *source) {
  skip_byte_order_mark(source);
  source->lines_end_in_cr = first_line_ends_in_cr(source);
  if (source->lines_end_in_cr) replace_carriage_returns(&source->window, source->start);
  source->line = 1;
}

/* A last line is whole without a line end, unless the stream is known to have broken off in it. */
static void end_last_line(struct source *source) {
  struct span text = unread(source);
  if (span_is_empty(text) || span_ends_with(text, "\n") || source->stream.failure.code) return;
  buffer_add_char(&source->window, '\n');
  source->unterminated = true;
}

struct span source_peek_lines(struct source *source, size_t size) {
  for (;;) {
    source_peek(source, size);
    if (source->ended) end_last_line(source);
    struct span text = unread(source);
    size = 2 * span_size(text);
    if (span_find(text, '\n') || source->ended) {
      text.end = span_last_line(text).begin;
      return text;
    }
    /* A pipe may have no more bytes yet, so only one more is awaited. */
    if (span_size(text) < READ_BLOCK) size = span_size(text) + 1;
    if (span_size(text) > MAX_LINE_BYTES)
      source->ended = !FAIL(&source->stream.failure, source_next_location(source),
                            "the line is longer than %d MiB", MAX_LINE_BYTES >> 20);
  }
}

bool source_peek_line(struct source *source, struct span *line) {
  struct span text = unread(source);
  if (!span_find(text, '\n')) text = source_peek_lines(source, 1);
  if (span_is_empty(text)) return false;
  *line = span_next_part(&text, '\n');
  return true;
}

bool source_next_line(struct source *source, struct span *line) {
  if (!source_peek_line(source, line)) return false;
  source->start += span_size(*line) + 1;
  source->line++;
  *line = span_trim(*line);
  return true;
}

bool source_skip_blank_lines(struct source *source) {
  struct span line;
  while (source_peek_line(source, &line)) {
    if (!span_is_empty(span_trim(line))) return true;
    source_next_line(source, &line);
  }
  return false;
}

/* Shortens `lines` to at most `max_count` of them, and returns how many are left. */
static int64_t keep_lines(struct span *lines, int64_t max_count) {
  enum { STRIDE = 3072 };
  struct span rest = *lines;
  int64_t kept = 0;
  while (span_size(rest) > STRIDE) {
    int64_t more = span_count_lines((struct span){rest.begin, rest.begin + STRIDE});
    if (kept + more >= max_count) break;
    kept += more;
    rest.begin += STRIDE;
  }
  for (; kept < max_count && !span_is_empty(rest); kept++) span_next_part(&rest, '\n');
  lines->end = rest.begin;
  return kept;
}

int64_t source_take_lines(struct source *source, int64_t count, frame_end_finder *find_end,
                          void *state, struct buffer *text) {
  int64_t taken = 0;
  for (const char *end = NULL; taken < count && !end;) {
    struct span lines = source_peek_lines(source, 1);
    if (span_is_empty(lines)) break;
    int64_t kept = count < INT64_MAX ? keep_lines(&lines, count - taken) : -1;
    end = find_end ? find_end(lines, state) : NULL;
    if (end) lines.end = end;
    if (end || kept < 0) kept = span_count_lines(lines);
    if (text) buffer_add(text, lines.begin, span_size(lines));
    source->start += span_size(lines);
    source->line += kept;
    taken += kept;
  }
  return taken;
}
