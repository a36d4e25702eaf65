/* Particles move, and change their owners at random. In each step the ranks' events and history
 * rows together must be those of a single process, which each rank also runs on the whole scene.
 * The two are compared by a count and a checksum, which do not depend on who holds what. */
#ifndef TESTS_MPI_MOVING_GRAINS_H
#define TESTS_MPI_MOVING_GRAINS_H

#include "ranks.h"

#include "support/fixtures/test_allocator.h"
#include "support/scenes/wall_scene.h"

/* A fuzzer can put all the grains in one place, so there is room for a slot for every pair. */
enum { GRAINS = 200, MAX_SLOTS = GRAINS * GRAINS / 2 };

typedef struct {
  double spring; /* changes sign with the pair's direction */
  double age;
} history_row;

/* These are the handles of the single process, or with a domain, those of this rank. */
typedef struct {
  abut_mpi_domain *domain;
  abut_grid *grid;
  abut_result *list;
  abut_tracker *tracker;
  abut_wall_search walls;
  history_row *rows; /* of a tracker that does not hold them, in the back end's memory */
  const int64_t *ids;
} process;

typedef struct {
  scene *grains;
  point *velocities;
  wall_scene *walls;
  int *owners;
  int32_t *order; /* in which the ranks pass their grains */
  int32_t base;
  memory_space where;
  uint32_t flags; /* of the pairs' trackers */
  abut_reach reach;
  process single, spread;
  test_allocator *allocator; /* of the domain, or null */
  int step;
  uint64_t rows_seen;
} run;

bool uses_updates(const run *r);
void create_trackers(const run *r, process *p);
void create_handles(const run *r, process *p);
run *new_run(uint32_t flags, test_allocator *allocator);
void change_owners(run *r);
scene *own_grains(const run *r);
abut_particles *own_input(const run *r);
abut_history history_of(const process *p, history_row *current);
history_row *new_rows(void);
void expect_out_of_memory(const run *r, int attempt);
abut_events view_of(const abut_tracker *tracker);
history_row *pair_rows(const run *r, const process *p);
/* The owners change in one step of every `interval`, on average. */
void advance(run *r, int steps, int interval);
uint32_t any_flags(void);

/* A call may run out of memory only with the test allocator, and is then made again. */
#define UNTIL_OK(r, ...)                                                                           \
  for (int attempt = 0; CALL(__VA_ARGS__) != ABUT_OK; attempt++) expect_out_of_memory(r, attempt)

#endif
