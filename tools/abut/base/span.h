/* A span is text that is not null-terminated. No function on spans depends on the locale. */
#ifndef ABUT_COMMAND_SPAN_H
#define ABUT_COMMAND_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

struct span {
  const char *begin, *end;
};

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
static inline char lower_case(char c) { return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c; }

static inline struct span span_of(const char *text) {
  return (struct span){text, text + strlen(text)};
}
static inline size_t span_size(struct span text) { return (size_t)(text.end - text.begin); }
static inline bool span_is_empty(struct span text) { return text.begin == text.end; }
static inline const char *span_find(struct span text, char c) {
  return span_is_empty(text) ? NULL : memchr(text.begin, c, span_size(text));
}

static inline bool span_equals_exactly(struct span a, struct span b) {
  return span_size(a) == span_size(b) && memcmp(a.begin, b.begin, span_size(a)) == 0;
}

/* These five functions ignore letter case. */
bool span_equals(struct span a, struct span b);
bool span_is(struct span text, const char *word);
bool span_ends_with(struct span text, const char *suffix);
/* Returns where `word` first occurs in the text, or null. */
const char *span_search(struct span text, const char *word);
/* Removes `prefix` if the text starts with it. */
bool span_skip(struct span *text, const char *prefix);

struct span span_trim(struct span text);
/* Removes and returns the next run of non-blank characters, which is empty if there is none. */
struct span span_next_word(struct span *text);
/* Removes the text up to and including the next `separator`, and returns what preceded it. */
struct span span_next_part(struct span *text, char separator);
/* Returns what follows the last line end, or all the text if it has none. */
struct span span_last_line(struct span text);
int64_t span_count_lines(struct span text);

#endif
