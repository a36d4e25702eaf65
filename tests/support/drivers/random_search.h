#ifndef TESTS_RANDOM_SEARCH_H
#define TESTS_RANDOM_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t min_count, max_count; /* These bound the number of particles. */
  int scenes;                   /* One grid builds this many scenes in turn. */
  int searches;                 /* Each build is searched this many times. */
  bool filters, queries;
  bool molecular; /* Scenes and outputs may have all that molecular dynamics wants. */
} random_search_spec;

/* Chooses a grid, scenes, input layouts, searches, outputs and ways to read them at random, and
 * compares every result with the oracle's. */
void run_random_searches(random_search_spec t);

#endif
