#include "moving_grains.h"

#include "support/fixtures/wall_handles.h"

#include <math.h>
#include <string.h>

enum { FIRST_ID = -70, ID_STEP = 7 };

typedef struct {
  uint64_t count, sum;
} tally;

typedef struct {
  tally rows, begun, ended;
} tallies;

bool uses_updates(const run *r) { return r->flags & ABUT_TRACK_UPDATES; }

static void destroy_tracker(void *tracker) { abut_tracker_destroy(tracker); }

void create_trackers(const run *r, process *p) {
  const abut_tracker_options held = {.size = sizeof held,
                                     .flags = r->flags,
                                     .row_bytes = uses_updates(r) ? sizeof(history_row) : 0,
                                     .signed_count = uses_updates(r)};
  OK(abut_tracker_create, p->grid, &held, &p->tracker);
  defer(destroy_tracker, p->tracker);
  p->walls.tracker = new_wall_tracker(p->grid, 0, sizeof(history_row));
}

void create_handles(const run *r, process *p) {
  const outputs pairs = {.fields = r->flags & ABUT_TRACK_TOUCHING ? ABUT_FIELD_TOUCHING : 0};
  p->list = new_result(p->grid, pairs);
  p->walls = (abut_wall_search){
      .size = sizeof p->walls,
      .walls = new_walls(p->grid, r->walls, r->base),
      .poses = **r->walls->poses,
      .result = new_result(p->grid, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS})};
  create_trackers(r, p);
}

run *new_run(uint32_t flags, test_allocator *allocator) {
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

void change_owners(run *r) {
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

scene *own_grains(const run *r) {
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

abut_particles *own_input(const run *r) {
  return &input_new(own_grains(r), (input_layout){.index_base = r->base, .where = r->where})
              ->particles;
}

/* ---- Taking a step ---- */

abut_history history_of(const process *p, history_row *current) {
  return (abut_history){sizeof(abut_history), p->rows, current, sizeof *current, 1, ABUT_FLOAT64};
}

history_row *new_rows(void) { return memory_new(IN_DEVICE, MAX_SLOTS * sizeof(history_row)); }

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

void expect_out_of_memory(const run *r, int attempt) {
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

abut_events view_of(const abut_tracker *tracker) {
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_view, tracker, &events);
  return events;
}

history_row *pair_rows(const run *r, const process *p) {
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

void advance(run *r, int steps, int interval) {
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

uint32_t any_flags(void) {
  return ONE_OF(uint32_t, 0, ABUT_TRACK_TOUCHING, ABUT_TRACK_UPDATES | ABUT_TRACK_REPORTED,
                ABUT_TRACK_UPDATES | ABUT_TRACK_TOUCHING);
}
