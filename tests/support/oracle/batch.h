/* A batch divides a scene into systems. Its expected pairs are those of each system taken singly.
 */
#ifndef TESTS_BATCH_H
#define TESTS_BATCH_H

#include "compare.h"
#include "support/fixtures/input.h"

/* With no systems there is no batch, and the scene has its own box. */
typedef struct {
  int64_t count;
  point (*boxes)[3]; /* The vectors of open axes are 0. */
  uint32_t *periodic;
  bool shares_box, shares_axes; /* The library is not given `boxes`, or `periodic`. */
  int64_t *of_particles, *of_queries;
} batch;

/* Gives each system the scene's box, or a wider one, or one with fewer periodic axes. */
batch random_batch(const scene *s, int64_t systems);

/* Returns ascending system numbers for `count` particles. Some systems get none, or most. */
int64_t *random_systems(int64_t count, int64_t systems);

/* Returns null if there are more than `limit` entries. */
expected_pairs *batch_oracle(search_case setup, const batch *b, int64_t limit);

/* Checks where each system's entries begin. `systems` holds the system of each row. */
void expect_system_offsets(const abut_pairs *found, outputs asked, const batch *b,
                           const int64_t *systems);

/* Adds a batch to an input. `systems` is the batch's own for particles or for queries. */
void add_batch(input *in, const batch *b, const int64_t *systems, int64_t count);

#endif
