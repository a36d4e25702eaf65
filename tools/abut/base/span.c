#include "base/span.h"

bool span_equals(struct span a, struct span b) {
  if (span_size(a) != span_size(b)) return false;
  for (size_t k = 0; k < span_size(a); k++)
    if (lower_case(a.begin[k]) != lower_case(b.begin[k])) return false;
  return true;
}

bool span_is(struct span text, const char *word) { return span_equals(text, span_of(word)); }

bool span_ends_with(struct span text, const char *suffix) {
  size_t size = strlen(suffix);
  return span_size(text) >= size && span_is((struct span){text.end - size, text.end}, suffix);
}

bool span_skip(struct span *text, const char *prefix) {
  size_t size = strlen(prefix);
  if (span_size(*text) < size || !span_is((struct span){text->begin, text->begin + size}, prefix))
    return false;
  text->begin += size;
  return true;
}

const char *span_search(struct span text, const char *word) {
  for (char first = lower_case(*word); !span_is_empty(text); text.begin++)
    if (lower_case(*text.begin) == first && span_skip(&(struct span){text.begin, text.end}, word))
      return text.begin;
  return NULL;
}

struct span span_trim(struct span text) {
  while (text.begin < text.end && is_blank(*text.begin)) text.begin++;
  while (text.begin < text.end && is_blank(text.end[-1])) text.end--;
  return text;
}

struct span span_next_word(struct span *text) {
  while (text->begin < text->end && is_blank(*text->begin)) text->begin++;
  const char *begin = text->begin;
  while (text->begin < text->end && !is_blank(*text->begin)) text->begin++;
  return (struct span){begin, text->begin};
}

struct span span_next_part(struct span *text, char separator) {
  const char *found = span_find(*text, separator);
  struct span part = {text->begin, found ? found : text->end};
  text->begin = found ? found + 1 : text->end;
  return part;
}

struct span span_last_line(struct span text) {
  const char *begin = text.end;
  while (begin > text.begin && begin[-1] != '\n') begin--;
  return (struct span){begin, text.end};
}

int64_t span_count_lines(struct span text) {
  /* The count of a run this short fits in one byte, which compilers vectorise well. */
  enum { RUN = 192 };
  int64_t lines = 0;
  for (; span_size(text) >= RUN; text.begin += RUN) {
    uint8_t sum = 0;
    for (int k = 0; k < RUN; k++) sum += text.begin[k] == '\n';
    lines += sum;
  }
  for (; text.begin < text.end; text.begin++) lines += *text.begin == '\n';
  return lines;
}
