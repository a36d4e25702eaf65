/* A natural sort puts dump.900 before dump.1000, which a shell does not. */
#include "read/trajectory.h"

#include <stdlib.h>

static struct span next_run(struct span *rest, bool of_digits) {
  struct span run = {rest->begin, rest->begin};
  while (run.end < rest->end && is_digit(*run.end) == of_digits) run.end++;
  rest->begin = run.end;
  return run;
}

static int compare_as_text(struct span a, struct span b) {
  int order = memcmp(a.begin, b.begin, span_size(a) < span_size(b) ? span_size(a) : span_size(b));
  return order ? order : (span_size(a) > span_size(b)) - (span_size(a) < span_size(b));
}

static int compare_as_integers(struct span a, struct span b) {
  while (span_skip(&a, "0")) continue;
  while (span_skip(&b, "0")) continue;
  if (span_size(a) != span_size(b)) return span_size(a) < span_size(b) ? -1 : 1;
  return compare_as_text(a, b);
}

struct comparison {
  bool is_same_series;
  int order; /* The first number that differs gives the order. */
  /* That number may be a fraction, and would then give the other order. */
  bool is_ambiguous;
};

static struct comparison compare_paths(const char *first, const char *second) {
  struct span a = without_gz(first), b = without_gz(second);
  struct comparison comparison = {0};
  for (bool follows_number = false; !span_is_empty(a) || !span_is_empty(b); follows_number = true) {
    struct span text = next_run(&a, false);
    if (compare_as_text(text, next_run(&b, false))) return (struct comparison){0};
    struct span x = next_run(&a, true), y = next_run(&b, true);
    if (comparison.order) continue;
    comparison.order = compare_as_integers(x, y);
    comparison.is_ambiguous = follows_number && span_is(text, ".") && !span_is_empty(a) &&
                              (comparison.order < 0) != (compare_as_text(x, y) < 0);
  }
  comparison.is_same_series = true;
  return comparison;
}

static int by_numbers(const void *a, const void *b) {
  const char *first = *(char *const *)a, *second = *(char *const *)b;
  int order = compare_paths(first, second).order;
  return order ? order : strcmp(first, second);
}

const char *sort_numerically(char **paths, int count) {
  for (int begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && compare_paths(paths[begin], paths[end]).is_same_series) end++;
    qsort(paths + begin, (size_t)(end - begin), sizeof *paths, by_numbers);
  }
  for (int k = 1; k < count; k++)
    if (compare_paths(paths[k - 1], paths[k]).is_ambiguous) return paths[k];
  return NULL;
}
