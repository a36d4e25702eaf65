/* Particles move, and change their owners at random. In each step the ranks' events and history
 * rows together must be those of a single process, which each rank also runs on the whole scene.
 * The two are compared by a count and a checksum, which do not depend on who holds what. */
#include "ranks.h"

#include "support/fixtures/test_allocator.h"
#include "support/fixtures/wall_handles.h"

#include <math.h>
#include <string.h>

enum { GRAINS = 200, FIRST_ID = -70, ID_STEP = 7 };

typedef struct {
  double spring; /* changes sign with the pair's direction */
  double age;
} history_row;

typedef struct {
  uint64_t count, sum;
} tally;

typedef struct {
  tally rows, begun, ended;
} tallies;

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

static bool uses_updates(const run *r) { return r->flags & ABUT_TRACK_UPDATES; }

static void destroy_tracker(void *tracker) { abut_tracker_destroy(tracker); }

static void create_trackers(const run *r, process *p) {
  const abut_tracker_options held = {.size = sizeof held,
                                     .flags = r->flags,
                                     .row_bytes = uses_updates(r) ? sizeof(history_row) : 0,
                                     .signed_count = uses_updates(r)};
  OK(abut_tracker_create, p->grid, &held, &p->tracker);
  defer(destroy_tracker, p->tracker);
  p->walls.tracker = new_wall_tracker(p->grid, 0, sizeof(history_row));
}

static void create_handles(const run *r, process *p) {
  const outputs pairs = {.fields = r->flags & ABUT_TRACK_TOUCHING ? ABUT_FIELD_TOUCHING : 0};
  p->list = new_result(p->grid, pairs);
  p->walls = (abut_wall_search){
      .size = sizeof p->walls,
      .walls = new_walls(p->grid, r->walls, r->base),
      .poses = **r->walls->poses,
      .result = new_result(p->grid, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS})};
  create_trackers(r, p);
}

static run *new_run(uint32_t flags, test_allocator *allocator) {
  run *r = NEW(run, 1);
  scene *s = r->grains = with_radii(scene_gas(GRAINS, 6), 0.25, 0.5);
  if (one_in(2)) in_cube(s, 6);
  r->velocities = NEW(point, GRAINS);
  r->owners = decompose(s, SLABS, 0);
  r->order = NEW(int32_t, GRAINS);
  s->ids = NEW(int64_t, GRAINS);
  s->roles = NEW(uint8_t, GRAINS);
  for (int32_t i = 0; i < GRAINS; i++) {
    s->ids[r->order[i] = i] = FIRST_ID + ID_STEP * i;
    for (int k = 0; k < 3; k++) r->velocities[i][k] = uniform(-0.015, 0.015);
  }
  r->walls = WALLS(tube(12, 2, 2), square(3, 0));
  r->base = (int32_t)below(2);
  r->where = one_in(3) ? IN_HOST : IN_DEVICE;
  r->flags = flags;
  r->reach = radius_reach(ABUT_REACH_CONTACT, flags ? 0.2 : 0);
  abut_grid_options options = {.index_base = r->base};
  r->single.grid = new_grid(options);
  if (allocator) use_test_allocator(r->allocator = allocator, &options);
  r->spread.domain = new_domain(options);
  r->spread.grid = abut_mpi_grid(r->spread.domain);
  create_handles(r, &r->single);
  create_handles(r, &r->spread);
  return r;
}

static void move_grains(run *r) {
  scene *s = r->grains;
  for (int i = 0; i < GRAINS; i++) {
    for (int k = 0; k < 3; k++) s->x[i][k] += r->velocities[i][k];
    if (s->periodic && one_in(200)) move_by_box(s, s->x[i], (int)below(3), ONE_OF(double, -1, 1));
  }
  if (one_in(8)) s->roles[below(GRAINS / 8)] ^= ABUT_ROLE_INACTIVE;
  for (int w = 0; w < r->walls->count; w++)
    set_pose(r->walls->poses[w], (point){0, 1, 0}, 0.01 * r->step, (point){3, 3, 3});
}

static void change_owners(run *r) {
  const int kind = (int)below(5);
  if (kind == 0)
    r->owners = decompose(r->grains, (decomposition)below(DECOMPOSITIONS), (int)below(3));
  for (int i = 0; i < GRAINS && kind; i++)
    if (kind == 1 || one_in(20)) r->owners[i] = (int)below(ranks);
  for (int swaps = kind == 2 ? 50 : 0; swaps; swaps--) {
    const int64_t a = below(GRAINS), b = below(GRAINS);
    const int32_t kept = r->order[a];
    r->order[a] = r->order[b];
    r->order[b] = kept;
  }
}

static scene *own_grains(const run *r) {
  scene *own = scene_copy(r->grains);
  own->count = 0;
  for (const int32_t *i = r->order; i < r->order + GRAINS; i++) {
    if (r->owners[*i] != rank) continue;
    memcpy(own->x[own->count], r->grains->x[*i], sizeof(point));
    own->radii[own->count] = r->grains->radii[*i];
    own->roles[own->count] = r->grains->roles[*i];
    own->ids[own->count++] = r->grains->ids[*i];
  }
  return own;
}

static abut_particles *own_input(const run *r) {
  return &input_new(own_grains(r), (input_layout){.index_base = r->base, .where = r->where})
              ->particles;
}

/* ---- Taking a step ---- */

static abut_history history_of(const process *p, history_row *current) {
  return (abut_history){sizeof(abut_history), p->rows, current, sizeof *current, 1, ABUT_FLOAT64};
}

static history_row *new_rows(void) {
  return memory_new(IN_DEVICE, 20 * GRAINS * sizeof(history_row));
}

static void step_alone(const run *r, process *p) {
  const abut_particles *all = plain_input(r->grains);
  const abut_search_options options = {.size = sizeof options, .walls = &p->walls};
  p->ids = r->grains->ids;
  if (uses_updates(r)) {
    OK(abut_update, p->grid, all, &r->reach, &options, p->list, p->tracker);
    return;
  }
  const abut_history history = history_of(p, new_rows());
  OK(abut_build, p->grid, all, &r->reach);
  OK(abut_search, p->grid, NULL, p->list);
  OK(abut_track, p->grid, p->list, p->tracker);
  OK(abut_carry, p->tracker, &history);
  OK(abut_search_walls, p->grid, all, &p->walls);
  p->rows = history.current;
}

/* A call may run out of memory only with the test allocator, and is then made again. */
#define UNTIL_OK(r, ...)                                                                           \
  for (int attempt = 0; CALL(__VA_ARGS__) != ABUT_OK; attempt++) expect_out_of_memory(r, attempt)

static void expect_out_of_memory(const run *r, int attempt) {
  if (!r->allocator || last_error.status != ABUT_ERROR_MEMORY || attempt)
    FAIL("attempt %d failed: %s", attempt, last_error.message);
}

static void step_on_ranks(const run *r, process *p) {
  const abut_particles *owned = own_input(r);
  const abut_mpi_search_options options = {.size = sizeof options, .walls = &p->walls};
  abut_mpi_halo halo = {.size = sizeof halo};
  if (uses_updates(r)) {
    UNTIL_OK(r, abut_mpi_update, p->domain, owned, &r->reach, &options, p->list, p->tracker);
  } else {
    const abut_history history = history_of(p, new_rows());
    UNTIL_OK(r, abut_mpi_build, p->domain, owned, &r->reach);
    UNTIL_OK(r, abut_mpi_search, p->domain, NULL, p->list);
    UNTIL_OK(r, abut_mpi_track, p->domain, p->list, p->tracker);
    UNTIL_OK(r, abut_mpi_carry, p->domain, p->tracker, &history);
    UNTIL_OK(r, abut_mpi_search_walls, p->domain, owned, &p->walls);
    p->rows = history.current;
  }
  if (r->allocator) r->allocator->refuse_to = 0;
  OK(abut_mpi_get_halo, p->domain, &halo);
  p->ids = halo.particles->ids;
}

/* ---- Acting as a simulator, and taking tallies ---- */

static void add_to(tally *t, int64_t a, int64_t b, history_row row) {
  uint64_t words[4] = {(uint64_t)a, (uint64_t)b}, hash = 0;
  memcpy(words + 2, &row, sizeof row);
  for (int k = 0; k < 4; k++) {
    hash = (hash + words[k] + 1) * 0x9e3779b97f4a7c15u;
    hash ^= hash >> 29;
  }
  t->count++;
  t->sum += hash;
}

static void add_events(tally *t, const int64_t *ids, int64_t count, bool are_of_pairs) {
  for (const int64_t *id = ids; id != ids + 2 * count; id += 2) {
    const bool swaps = are_of_pairs && id[0] > id[1];
    add_to(t, id[swaps], id[!swaps], (history_row){0});
  }
}

static void tally_events(abut_tracker *tracker, bool are_of_pairs, tallies *t) {
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_fetch, tracker, &events);
  if (events.begun_count) add_events(&t->begun, events.begun_ids, events.begun_count, are_of_pairs);
  if (events.ended_count) add_events(&t->ended, events.ended_ids, events.ended_count, are_of_pairs);
}

static bool touch(const scene *s, int64_t id, int64_t other_id) {
  const int64_t i = (id - FIRST_ID) / ID_STEP, j = (other_id - FIRST_ID) / ID_STEP;
  double squared = 0;
  for (int k = 0; k < 3; k++) {
    const double d = s->x[j][k] - s->x[i][k];
    squared += pow(s->periodic ? remainder(d, s->box[k][k]) : d, 2);
  }
  return !s->roles[i] && !s->roles[j] && squared < pow(s->radii[i] + s->radii[j], 2);
}

static abut_events view_of(const abut_tracker *tracker) {
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_view, tracker, &events);
  return events;
}

static history_row *pair_rows(const run *r, const process *p) {
  return uses_updates(r) ? view_of(p->tracker).history : p->rows;
}

static tallies use_pairs(const run *r, const process *p) {
  const abut_pairs found = fetched(p->list, ABUT_OK);
  const int64_t bytes = found.count * (int64_t)sizeof(history_row);
  history_row *rows = to_host(pair_rows(r, p), bytes);
  uint8_t *contacts = NEW(uint8_t, found.count);
  tallies t = {0};
  for (int64_t slot = 0; slot < found.count; slot++) {
    const int64_t a = p->ids[found.i[slot] - r->base], b = p->ids[found.j[slot] - r->base];
    const double sign = a < b ? 1 : -1;
    contacts[slot] = touch(r->grains, a, b);
    if (found.touching) EQUAL(found.touching[slot], contacts[slot]);
    rows[slot] = contacts[slot]
                     ? (history_row){rows[slot].spring + sign * (r->step + 1), rows[slot].age + 1}
                     : (history_row){0};
    if (contacts[slot])
      add_to(&t.rows, a < b ? a : b, a < b ? b : a,
             (history_row){sign * rows[slot].spring, rows[slot].age});
  }
  memory_copy(pair_rows(r, p), rows, bytes);
  if (r->flags & ABUT_TRACK_REPORTED)
    memory_copy(view_of(p->tracker).contacts, contacts, found.count);
  if (uses_updates(r) && p->domain && r->step % 2)
    OK(abut_mpi_track, p->domain, p->list, p->tracker);
  else if (uses_updates(r))
    OK(abut_track, p->grid, p->list, p->tracker);
  tally_events(p->tracker, true, &t);
  return t;
}

static tallies use_walls(const run *r, const process *p) {
  const abut_pairs found = fetched(p->walls.result, ABUT_OK);
  const int64_t bytes = found.count * (int64_t)sizeof(history_row);
  history_row *rows = to_host(view_of(p->walls.tracker).history, bytes);
  tallies t = {0};
  for (int64_t slot = 0; slot < found.count; slot++) {
    rows[slot].spring += found.normal[3 * slot];
    rows[slot].age++;
    add_to(&t.rows, p->ids[found.i[slot] - r->base], found.wall[slot], rows[slot]);
  }
  memory_copy(view_of(p->walls.tracker).history, rows, bytes);
  tally_events(p->walls.tracker, false, &t);
  return t;
}

static void expect_same(tallies single, tallies own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, sizeof own / 8, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  EQUAL(own.rows.count, single.rows.count);
  CHECK(own.rows.sum == single.rows.sum);
  EQUAL(own.begun.count, single.begun.count);
  EQUAL(own.ended.count, single.ended.count);
  CHECK(own.begun.sum == single.begun.sum && own.ended.sum == single.ended.sum);
}

/* The owners change in one step of every `interval`, on average. */
static void advance(run *r, int steps, int interval) {
  for (const int last = r->step + steps; r->step < last; r->step++) {
    note("rank %d of %d, step %d", rank, ranks, r->step);
    move_grains(r);
    if (one_in(interval)) change_owners(r);
    step_alone(r, &r->single);
    step_on_ranks(r, &r->spread);
    const tallies pairs = use_pairs(r, &r->single), walls = use_walls(r, &r->single);
    expect_same(pairs, use_pairs(r, &r->spread));
    expect_same(walls, use_walls(r, &r->spread));
    r->rows_seen += pairs.rows.count < walls.rows.count ? pairs.rows.count : walls.rows.count;
  }
}

static uint32_t any_flags(void) {
  return ONE_OF(uint32_t, 0, ABUT_TRACK_TOUCHING, ABUT_TRACK_UPDATES | ABUT_TRACK_REPORTED,
                ABUT_TRACK_UPDATES | ABUT_TRACK_TOUCHING);
}

void history_follows_contacts_across_ranks(void) {
  run *r = new_run(any_flags(), NULL);
  const int interval = ONE_OF(int, 1, 8);
  advance(r, 24, interval);
  CHECK(r->rows_seen > 24 * 10);
  if (uses_updates(r) && interval > 1) CHECK(halo_of(r->spread.domain).builds < 22);
}

/* ---- Checkpoints ---- */

/* Gives every rank the records of them all, and then keeps those whose id chooses this one. */
static int64_t redistribute(char **records, int64_t count, int bytes, const char *keys,
                            int key_bytes, int restoring_ranks) {
  int *sizes = NEW(int, ranks), *firsts = NEW(int, ranks + 1), own = (int)count * (bytes + 8);
  char *labelled = scoped_array(count, (size_t)bytes + 8);
  for (int64_t k = 0; k < count; k++) {
    memcpy(labelled + k * (bytes + 8), keys + k * key_bytes, 8);
    memcpy(labelled + k * (bytes + 8) + 8, *records + k * bytes, (size_t)bytes);
  }
  MPI_Allgather(&own, 1, MPI_INT, sizes, 1, MPI_INT, MPI_COMM_WORLD);
  for (int k = 0; k < ranks; k++) firsts[k + 1] = firsts[k] + sizes[k];
  char *all = NEW(char, firsts[ranks]), *to = *records = NEW(char, firsts[ranks]);
  MPI_Allgatherv(labelled, own, MPI_BYTE, all, sizes, firsts, MPI_BYTE, MPI_COMM_WORLD);
  for (const char *at = all; at < all + firsts[ranks]; at += bytes + 8) {
    uint64_t id;
    memcpy(&id, at, sizeof id);
    if (id / 2 % (uint64_t)restoring_ranks == (uint64_t)rank)
      to = (char *)memcpy(to, at + 8, (size_t)bytes) + bytes;
  }
  return (to - *records) / bytes;
}

/* A checkpoint is some saved slots, whose first member is an id, and their rows. */
static int64_t move_checkpoint(void *slots, int bytes, void *rows, int64_t count, int restoring) {
  const char *keys = *(char **)slots;
  redistribute(rows, count, sizeof(history_row), keys, bytes, restoring);
  return redistribute(slots, count, bytes, keys, bytes, restoring);
}

void a_checkpoint_restores_on_any_ranks(void) {
  enum { ROOM = 20 * GRAINS };
  run *r = new_run(any_flags(), NULL);
  process *p = &r->spread;
  const int restoring = 1 + (int)below(ranks);
  int64_t *ids = NEW(int64_t, 2 * ROOM), count, wall_count;
  abut_saved_wall_contact *contacts = NEW(abut_saved_wall_contact, ROOM);
  advance(r, 5, 2);
  OK(abut_tracker_save, p->tracker, ABUT_MEMORY_HOST, ids, ROOM, &count);
  OK(abut_tracker_save_walls, p->walls.tracker, ABUT_MEMORY_HOST, contacts, ROOM, &wall_count);
  history_row *rows = to_host(pair_rows(r, p), count * (int64_t)sizeof *rows),
              *wall_rows =
                  to_host(view_of(p->walls.tracker).history, wall_count * (int64_t)sizeof *rows);
  count = move_checkpoint(&ids, 2 * sizeof *ids, &rows, count, restoring);
  wall_count = move_checkpoint(&contacts, sizeof *contacts, &wall_rows, wall_count, restoring);

  if (one_in(2)) {
    create_trackers(r, p);
  } else { /* This is a restart, whose domain has never been built. */
    p->domain = new_domain((abut_grid_options){.index_base = r->base});
    p->grid = abut_mpi_grid(p->domain);
    create_handles(r, p);
  }
  if (rank < restoring) {
    OK(abut_tracker_restore, p->tracker, ABUT_MEMORY_HOST, ids, count);
    OK(abut_tracker_restore_walls, p->walls.tracker, ABUT_MEMORY_HOST, contacts, wall_count);
    memory_copy(pair_rows(r, p), rows, count * (int64_t)sizeof *rows);
    memory_copy(view_of(p->walls.tracker).history, wall_rows, wall_count * (int64_t)sizeof *rows);
  }
  advance(r, 5, 2);
}

/* ---- Failures ---- */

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
