/* The oracle computes the expected pairs from the rules in the public header. It shares no code
 * with the library, and uses neither cells nor a hash. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "support/scenes/scene.h"

#include <stdbool.h>

typedef struct {
  const scene *particles;
  abut_reach reach;     /* The kind must not be ABUT_REACH_AUTO. */
  const scene *queries; /* The queries may be null. */
  int32_t ghosts;
  int32_t index_base; /* The base gives the default ids of particles that have none. */
} search_case;

typedef struct {
  int32_t i, j, shift[3];
  bool touching;
  uint8_t tag;
  point vector;
  double distance, overlap;
} pair;

/* The expected pairs of a search case are its full list, in ascending order. */
typedef struct {
  search_case setup;
  pair *pairs;
  int64_t count, capacity;
  int64_t limit; /* The oracle stops once `count` exceeds this. */
} expected_pairs;

expected_pairs *oracle(search_case setup);
/* Returns null if the list has more than `limit` entries. */
expected_pairs *oracle_within(search_case setup, int64_t limit);

/* The oracle tries every pair of particles when there are few, and otherwise lets a tree of
 * bounding boxes rule most of them out. Both ways call oracle_try, a row at a time. */
typedef void oracle_method(expected_pairs *found);
oracle_method try_every_pair, try_through_tree;
expected_pairs *oracle_by(oracle_method *method, search_case setup, int64_t limit);
void oracle_try(expected_pairs *found, int32_t i, int32_t j, const int32_t shift[3]);

/* Fills in a pair's geometry from its i, j and shift, and says whether the pair rule holds. */
bool apply_pair_rule(const search_case *setup, pair *p);
/* With cutoffs by type, this returns the largest of them. */
double reach_without_margin(abut_reach reach, double ri, double rj);
/* Returns the reach without the margin, between row i and particle j. */
double contact_between(const search_case *setup, int64_t i, int64_t j);

/* dot(x, dual[a]) is x's coordinate along box vector a, and 1 / |dual[a]| is the box's width. */
void dual_vectors(const scene *s, point dual[3]);

int compare_pairs(const void *a, const void *b); /* Orders pairs by (i, j, S). */
bool in_half_list(const pair *p);

static inline double dot(const point a, const point b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline const scene *rows_of(const search_case *setup) {
  return setup->queries ? setup->queries : setup->particles;
}

#endif
