/* The filters that a case can give its particles, each as a simulator would. */
#ifndef BENCH_FILTERS_H
#define BENCH_FILTERS_H

#include "memory_space.h"

#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum filter_kind {
  FILTER_NONE,
  FILTER_GHOSTS,     /* The last quarter of the particles are ghosts, by their roles. */
  FILTER_OWNED,      /* They are ghosts by a count, and have no rows. */
  FILTER_MASKS,      /* One of four types does not pair with itself. */
  FILTER_BODIES,     /* A body is three consecutive particles. */
  FILTER_EXCLUSIONS, /* Exclusions name the two particles beside each. */
  FILTER_IDS,        /* They name them by id. */
  FILTER_TAGS,       /* They name them by id, and tag their pairs in j. */
  FILTER_TYPES       /* Two types have the Kob-Andersen mixture's ratios of cutoffs. */
} filter_kind;

/* These are the kinds' names, and then null. */
extern const char *const filter_names[];

enum { FILTER_ARRAYS = 4 };

typedef struct filter {
  filter_kind kind;
  void *arrays[FILTER_ARRAYS];
  double cutoffs[2][2];
} filter;

/* Gives the particles and the reach a filter, whose arrays it makes in `where`. The caller releases
 * those that are not null. */
bool filter_add(filter *added, const memory_space *where, abut_particles *particles,
                abut_reach *reach);

/* Returns how many pairs of an unfiltered half list the filter lets through; types need its
 * vectors. It sets `in_one_row` to how many of those a full list holds only once. */
int64_t filter_count(const filter *added, const abut_pairs *list, int64_t *in_one_row);

#endif
