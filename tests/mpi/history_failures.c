/* No failure, refusal or sequence of calls loses any history. */
#include "moving_grains.h"

#include "support/fixtures/handles.h"

#include <math.h>

/* Makes one of the next `within` requests fail, on one rank. */
static void refuse_one_allocation(const run *r, int64_t within) {
  r->allocator->refuse_from = r->allocator->requests + below(within);
  r->allocator->refuse_to = r->allocator->refuse_from + (rank == below(ranks));
}

/* One rank runs out of memory at one request of a step in which every grain changes its owner. */
void running_out_of_memory_loses_no_history(void) {
  run *r = new_run(any_flags(), test_allocator_new());
  r->owners = decompose(r->grains, ALL_ON_ONE, 0);
  advance(r, 1, 1000000);
  refuse_one_allocation(r, 70);
  for (int i = 0; i < GRAINS; i++) r->owners[i] = (int)below(ranks);
  advance(r, 3, 1000000);
}

/* After the failure the rows are carried unchanged, and the step is taken again. */
void a_bad_particle_loses_no_history(void) {
  run *r = new_run(any_flags(), NULL);
  process *p = &r->spread;
  advance(r, 3, 1);
  change_owners(r);
  r->owners[GRAINS - 1] = r->owners[GRAINS - 2];
  scene *s = r->grains;
  const int64_t id = s->ids[GRAINS - 1];
  s->ids[GRAINS - 1] = s->ids[GRAINS - 2];
  const abut_particles *owned = host_input(own_grains(r));
  const abut_history history = history_of(p, new_rows());
  if (uses_updates(r)) {
    RETURNS(ABUT_ERROR_DATA, abut_mpi_update, p->domain, owned, &r->reach, NULL, p->list,
            p->tracker);
    ERROR_NAMES(last_error.index, "repeated");
    RETURNS(ABUT_ERROR_ARGUMENT, abut_track, p->grid, p->list, p->tracker);
  } else {
    OK(abut_mpi_build, p->domain, owned, &r->reach);
    OK(abut_mpi_search, p->domain, NULL, p->list);
    RETURNS(ABUT_ERROR_DATA, abut_mpi_track, p->domain, p->list, p->tracker);
    ERROR_NAMES(last_error.index, "repeated");
    OK(abut_mpi_carry, p->domain, p->tracker, &history);
    p->rows = history.current;
  }
  s->ids[GRAINS - 1] = id;
  advance(r, 3, 1);
}

void what_cannot_be_tracked_is_refused(void) {
  run *r = new_run(0, NULL);
  process *p = &r->spread;
  abut_mpi_domain *domain = p->domain;
  const abut_particles *owned = host_input(own_grains(r));
  abut_mpi_search_options options = {.size = sizeof options, .flags = ABUT_MPI_BOTH_RANKS};
  abut_tracker *other = new_tracker(p->grid, 0), *verlet = new_tracker(p->grid, ABUT_TRACK_UPDATES);
  advance(r, 1, 1);
  const abut_history history = history_of(p, new_rows());
#define REFUSED_FOR(words, ...)                                                                    \
  do {                                                                                             \
    RETURNS(ABUT_ERROR_ARGUMENT, __VA_ARGS__);                                                     \
    ERROR_NAMES(-1, words);                                                                        \
  } while (0)
  REFUSED_FOR("abut_mpi_carry", abut_carry, p->tracker, &history);
  OK(abut_mpi_track, domain, p->list, other);
  REFUSED_FOR("another tracker", abut_mpi_carry, domain, p->tracker, &history);
  REFUSED_FOR("null", abut_mpi_track, domain, p->list, rank ? other : NULL);
  REFUSED_FOR("ghosts", abut_reorder, p->grid, NULL, 0);
  REFUSED_FOR("abut_mpi_update", abut_update, p->grid, owned, &r->reach, NULL, p->list, NULL);
  OK(abut_mpi_search, domain, &options, p->list);
  REFUSED_FOR("ABUT_MPI_BOTH_RANKS", abut_mpi_track, domain, p->list, other);
  REFUSED_FOR("ABUT_MPI_BOTH_RANKS", abut_mpi_update, domain, owned, &r->reach, &options, p->list,
              verlet);
  options = (abut_mpi_search_options){.size = sizeof options, .walls = &p->walls};
  REFUSED_FOR("abut_mpi_search_walls", abut_mpi_search, domain, &options, p->list);
  if (ranks > 1)
    REFUSED_FOR("differ", abut_mpi_update, domain, owned, &r->reach, NULL, p->list,
                rank ? verlet : NULL);
  OK(abut_tracker_reserve, p->grid, event_buffers_for(10), verlet);
  REFUSED_FOR("reserved", abut_mpi_update, domain, owned, &r->reach, NULL, p->list, verlet);
  const abut_reach nearest = {.size = sizeof nearest, .kind = ABUT_REACH_NEAREST};
  REFUSED_FOR("ABUT_REACH_NEAREST", abut_mpi_build, domain, owned, &nearest);
}

/* ---- Any sequence of calls ---- */

static void one_step(run *r) { advance(r, 1, 3); }

/* The build has other owners and another reach than the latest step. */
static void build_and_search(run *r) {
  const abut_reach reach = radius_reach(ABUT_REACH_CONTACT, ONE_OF(double, 0, 0.2, 0.4));
  const abut_mpi_search_options options = {.size = sizeof options, .flags = (uint32_t)below(2)};
  change_owners(r);
  const abut_particles *owned = own_input(r);
  UNTIL_OK(r, abut_mpi_build, r->spread.domain, owned, &reach);
  if (one_in(2)) UNTIL_OK(r, abut_mpi_search, r->spread.domain, &options, r->spread.list);
}

static void pass_a_nan(run *r) {
  process *p = &r->spread;
  double *x = &r->grains->x[GRAINS - 1][0], kept = *x;
  *x = NAN;
  const abut_particles *owned = own_input(r);
  const int64_t call = below(uses_updates(r) ? 3 : 2);
  r->allocator->refuse_to = 0;
  if (call == 0) RETURNS(ABUT_ERROR_DATA, abut_mpi_build, p->domain, owned, &r->reach);
  if (call == 1) RETURNS(ABUT_ERROR_DATA, abut_mpi_search_walls, p->domain, owned, &p->walls);
  if (call == 2)
    RETURNS(ABUT_ERROR_DATA, abut_mpi_update, p->domain, owned, &r->reach, NULL, p->list,
            p->tracker);
  *x = kept;
}

/* While an exchange is under way, each collective call is refused and changes nothing. */
static void expect_busy(run *r) {
  process *p = &r->spread;
  const abut_particles *owned = own_input(r);
  const abut_history history = history_of(p, new_rows());
#define BUSY(...) (RETURNS(ABUT_ERROR_ARGUMENT, __VA_ARGS__), ERROR_NAMES(-1, "under way"))
  switch (below(6)) {
  case 0:
    BUSY(abut_mpi_build, p->domain, owned, &r->reach);
    break;
  case 1:
    BUSY(abut_mpi_search, p->domain, NULL, p->list);
    break;
  case 2:
    BUSY(abut_mpi_track, p->domain, p->list, p->tracker);
    break;
  case 3:
    BUSY(abut_mpi_carry, p->domain, p->tracker, &history);
    break;
  case 4:
    BUSY(abut_mpi_search_walls, p->domain, owned, &p->walls);
    break;
  default:
    BUSY(abut_mpi_update, p->domain, owned, &r->reach, NULL, p->list, p->tracker);
  }
}

/* Each row is its particle's id, repeated. Wider rows than before need more memory. */
static void step_and_exchange(run *r) {
  one_step(r);
  abut_mpi_domain *domain = r->spread.domain;
  abut_mpi_halo viewed = {.size = sizeof viewed};
  OK(abut_mpi_view_halo, domain, &viewed);
  const int64_t width = 1 + below(40), count = viewed.owned_count + viewed.ghost_count;
  const int64_t *ids = to_host(viewed.particles->ids, 8 * count);
  int64_t *rows = NEW(int64_t, width * count);
  for (int64_t k = 0; k < width * viewed.owned_count; k++) rows[k] = ids[k / width];
  const abut_mpi_rows array = {to_device(rows, 8 * width * count), 8 * width, 0};
  const abut_mpi_exchange wanted = {
      .size = sizeof wanted, .arrays = &array, .count = 1, .memory = memory_kind(IN_DEVICE)};
  refuse_one_allocation(r, 2);
  UNTIL_OK(r, abut_mpi_begin_exchange, domain, &wanted);
  r->allocator->refuse_to = 0;
  if (one_in(2)) expect_busy(r);
  OK(abut_mpi_end_exchange, domain);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_end_exchange, domain);
  rows = to_host(array.data, 8 * width * count);
  for (int64_t k = 0; k < width * count; k++) EQUAL(rows[k], ids[k / width]);
}

void any_sequence_of_calls_keeps_the_history(void) {
  static void (*const actions[])(run *) = {one_step, one_step, build_and_search, pass_a_nan,
                                           step_and_exchange};
  run *r = new_run(any_flags(), test_allocator_new());
  for (int k = 0; k < 12; k++) {
    refuse_one_allocation(r, ONE_OF(int64_t, 4, 20, 100));
    actions[below(LENGTH(actions))](r);
  }
  r->allocator->refuse_to = 0;
  one_step(r);
}
