/* Moves spheres and walls, and checks each step's events and history against the rule for
 * continuing a contact. Each row holds the serial number of its contact. */
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

enum { SPHERES = 150, CAPACITY = 8 * SPHERES };

typedef struct {
  int64_t id, wall, serial; /* A slot with no contact has the serial number 0. */
  point normal;
} known_contact;

typedef struct {
  wall_scene *walls;
  scene *spheres;
  input *in;
  abut_grid *grid;
  abut_wall_search search;
  double *poses;       /* in the back end's memory */
  abut_result *pairs;  /* If this is set, a step is an update. */
  captured_step *step; /* If this is set, the handles are reserved. */
  uint32_t flags;
  known_contact known[CAPACITY];
  int64_t known_count, serials, continued;
} run;

static const abut_reach skin = {.size = sizeof skin, .margin = 0.1};

static abut_status take_step(const run *r) {
  const abut_search_options options = {.size = sizeof options, .walls = &r->search};
  return r->pairs ? CALL(abut_update, r->grid, &r->in->particles, &skin, &options, r->pairs, NULL)
                  : CALL(abut_search_walls, r->grid, &r->in->particles, &r->search);
}

static void enqueue_step(void *r) { (void)take_step(r); }

static void reserve(run *r, int64_t capacity) {
  const abut_buffers buffers = {
      .size = sizeof buffers, .capacity = 40 * SPHERES, .flags = ABUT_RESERVE_UPDATE};
  OK(abut_grid_reserve, r->grid, &r->in->particles, &skin);
  if (r->pairs) OK(abut_result_reserve, r->grid, NULL, &buffers, r->pairs);
  reserve_wall_search(r->grid, &r->search, capacity);
  r->step = capture_step(enqueue_step, r);
}

static run *new_run(bool reserved) {
  run *r = NEW(run, 1);
  r->walls = WALLS(tube(24, 2, 3), random_surface(false), plane_of((point){0}, (point){0, 1, 0}));
  r->spheres = with_radii(scene_gas(SPHERES, 4), 0.2, 0.5);
  r->spheres->ids = NEW(int64_t, SPHERES);
  for (int i = 0; i < SPHERES; i++) r->spheres->ids[i] = (int64_t)(random_bits() << 8) + i;
  r->in = input_new(r->spheres, (input_layout){.where = IN_DEVICE});
  r->grid = default_grid();
  r->flags = one_in(2) ? ABUT_TRACK_TOUCHING : 0;
  r->search = new_wall_search(r->grid, r->walls);
  r->search.poses = r->poses = memory_new(IN_DEVICE, sizeof r->walls->poses);
  r->search.pose_memory = memory_kind(IN_DEVICE);
  r->search.margin = ONE_OF(double, 0, 0.05);
  r->search.tracker = new_wall_tracker(r->grid, r->flags, sizeof(int64_t));
  if (one_in(2))
    r->search.result = new_result(r->grid, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS});
  if (one_in(2)) r->pairs = new_result(r->grid, (outputs){0});
  if (reserved) reserve(r, CAPACITY);
  return r;
}

static void swap_spheres(scene *s, int64_t a, int64_t b) {
#define SWAP(type, x, y)                                                                           \
  do {                                                                                             \
    const type kept = (x);                                                                         \
    (x) = (y);                                                                                     \
    (y) = kept;                                                                                    \
  } while (0)
  for (int k = 0; k < 3; k++) SWAP(double, s->x[a][k], s->x[b][k]);
  SWAP(double, s->radii[a], s->radii[b]);
  SWAP(int64_t, s->ids[a], s->ids[b]);
}

static void move(run *r, int step) {
  for (int i = 0; i < SPHERES; i++)
    for (int k = 0; k < 3; k++) r->spheres->x[i][k] += uniform(-0.03, 0.03);
  for (int k = 0; k < 20; k++) swap_spheres(r->spheres, below(SPHERES), below(SPHERES));
  for (int w = 0; w < r->walls->count; w++)
    set_pose(r->walls->poses[w], (point){0, 1, 0}, 0.03 * step, (point){2, 2 + 0.01 * step, 2});
}

static void run_step(run *r, abut_status status) {
  input_update(r->in, r->spheres);
  memory_copy(r->poses, r->walls->poses, sizeof r->walls->poses);
  if (r->step)
    replay(r->step);
  else
    EQUAL(take_step(r), status);
}

/* Returns the unclaimed old slot of the same particle whose normal is nearest, within 28 degrees.
 */
static int64_t continued_slot(const run *r, const known_contact *now, const bool *claimed) {
  int64_t best = ABUT_NO_SLOT;
  double least = 28 * M_PI / 180;
  for (int64_t slot = 0; slot < r->known_count; slot++) {
    const known_contact *old = &r->known[slot];
    double cosine = 0;
    for (int k = 0; k < 3; k++) cosine += old->normal[k] * now->normal[k];
    if (!old->serial || old->id != now->id || claimed[slot] || acos(fmin(cosine, 1)) >= least)
      continue;
    least = acos(fmin(cosine, 1));
    best = slot;
  }
  return best;
}

static void expect_event(const int64_t *slots, const int64_t *ids, int64_t *next, int64_t count,
                         int64_t slot, const known_contact *contact) {
  CHECK(*next < count);
  EQUAL(slots[*next], slot);
  EQUAL(ids[2 * *next], contact->id);
  EQUAL(ids[2 * *next + 1], contact->wall);
  ++*next;
}

static abut_events events_of(const run *r) {
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_view, r->search.tracker, &events);
  return events;
}

/* Checks the latest step, and writes the serial numbers of its new contacts to their rows. */
static void check_step(run *r) {
  scope outer = scope_open();
  const abut_pairs found = fetched(r->search.result, ABUT_OK);
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_fetch, r->search.tracker, &events);
  EQUAL(events.count, found.count);
  int64_t *rows = to_host(events_of(r).history, 8 * found.count), begun = 0, ended = 0;
  known_contact *now = NEW(known_contact, found.count);
  bool *claimed = NEW(bool, r->known_count);
  for (int64_t slot = 0; slot < found.count; slot++) {
    known_contact *contact = &now[slot];
    *contact = (known_contact){r->spheres->ids[found.i[slot]], found.wall[slot], 0, {0}};
    memcpy(contact->normal, found.normal + 3 * slot, sizeof(point));
    const bool is_contact = !r->flags || found.overlap[slot] > 0;
    const int64_t old = is_contact ? continued_slot(r, contact, claimed) : ABUT_NO_SLOT;
    EQUAL(events.previous[slot], old);
    EQUAL(rows[slot], old < 0 ? 0 : r->known[old].serial);
    if (old >= 0) r->continued += claimed[old] = true;
    if (old < 0 && is_contact) {
      expect_event(events.begun, events.begun_ids, &begun, events.begun_count, slot, contact);
      rows[slot] = ++r->serials;
    }
    contact->serial = rows[slot];
  }
  for (int64_t slot = 0; slot < r->known_count; slot++)
    if (r->known[slot].serial && !claimed[slot])
      expect_event(events.ended, events.ended_ids, &ended, events.ended_count, slot,
                   &r->known[slot]);
  EQUAL(events.begun_count, begun);
  EQUAL(events.ended_count, ended);
  memory_copy(events_of(r).history, rows, 8 * found.count);
  memcpy(r->known, now, (size_t)(r->known_count = found.count) * sizeof *now);
  scope_close(outer);
}

static void advance(run *r, int first, int steps) {
  for (int step = first; step < first + steps; step++) {
    move(r, step);
    run_step(r, ABUT_OK);
    check_step(r);
  }
}

static void history_follows_each_contact(void) {
  run *r = new_run(one_in(2));
  advance(r, 0, 30);
  CHECK(r->continued > 1000 && r->serials > r->known_count + 50);
}

static void expect_failed_step(run *r, abut_status status) {
  abut_events events = {.size = sizeof events};
  run_step(r, status);
  EQUAL(fetched(r->search.result, status).count, 0);
  RETURNS(status, abut_tracker_wait, r->search.tracker, &events);
  EQUAL(events.count + events.begun_count + events.ended_count, 0);
  OK(abut_result_clear, r->search.result);
  OK(abut_tracker_clear, r->search.tracker);
}

static void a_failed_step_loses_nothing(void) {
  run *r = new_run(one_in(2));
  advance(r, 0, 3);
  r->walls->poses[1][0][0] *= 2;
  expect_failed_step(r, ABUT_ERROR_DATA);
  advance(r, 3, 2);

  const abut_pairs found = fetched(r->search.result, ABUT_OK);
  const int32_t last = found.i[found.count - 1];
  const int64_t id = r->spheres->ids[last];
  r->spheres->ids[last] = r->spheres->ids[found.i[0]];
  expect_failed_step(r, ABUT_ERROR_DATA);
  r->spheres->ids[last] = id;
  advance(r, 5, 2);

  reserve(r, 5);
  expect_failed_step(r, ABUT_ERROR_CAPACITY);
  reserve(r, CAPACITY);
  advance(r, 7, 2);
}

/* The checkpoint is restored in reverse order, in a new tracker. */
static void a_checkpoint_continues(void) {
  run *r = new_run(one_in(2));
  abut_saved_wall_contact saved[CAPACITY], reversed[CAPACITY];
  known_contact known[CAPACITY];
  int64_t count, rows[CAPACITY];
  advance(r, 0, 4);
  RETURNS(ABUT_ERROR_CAPACITY, abut_tracker_save_walls, r->search.tracker, 0, saved, 1, &count);
  OK(abut_tracker_save_walls, r->search.tracker, ABUT_MEMORY_HOST, saved, CAPACITY, &count);
  EQUAL(count, r->known_count);
  memcpy(known, r->known, sizeof known);
  for (int64_t slot = 0; slot < count; slot++) {
    EQUAL(saved[slot].wall, known[slot].serial ? known[slot].wall : ABUT_NO_WALL);
    reversed[count - 1 - slot] = saved[slot];
    r->known[count - 1 - slot] = known[slot];
    rows[count - 1 - slot] = known[slot].serial;
  }
  r->search.tracker = new_wall_tracker(r->grid, r->flags, sizeof(int64_t));
  if (r->step) reserve(r, CAPACITY);
  OK(abut_tracker_restore_walls, r->search.tracker, memory_kind(IN_DEVICE),
     to_device(reversed, sizeof reversed), count);
  EQUAL(((int64_t *)to_host(events_of(r).history, 8 * count))[count - 1], 0);
  memory_copy(events_of(r).history, rows, 8 * count);

  saved[1] = (abut_saved_wall_contact){.normal = {1, 1, 0}};
  RETURNS(ABUT_ERROR_DATA, abut_tracker_restore_walls, r->search.tracker, 0, saved, 2);
  ERROR_NAMES(1, "unit vector");
  advance(r, 4, 3);
}

static void tickets_read_contacts_and_events(void) {
  run *r = new_run(one_in(2));
  abut_ticket *ticket = new_ticket(r->grid, one_in(2) ? ABUT_TICKET_OVERLAP : 0);
  abut_pairs copy = {.size = sizeof copy};
  abut_events events = {.size = sizeof events};
  advance(r, 0, 1);
  OK(abut_readback, r->search.result, ticket, NULL, NULL);
  OK(abut_ticket_pairs, ticket, &copy);
  EQUAL(copy.count, r->known_count);
  for (int64_t slot = 0; slot < copy.count; slot++)
    CHECK(copy.wall[slot] == r->known[slot].wall &&
          copy.normal[3 * slot] == r->known[slot].normal[0]);
  OK(abut_readback_events, r->search.tracker, ticket, NULL, NULL);
  OK(abut_ticket_events, ticket, &events);
  EQUAL(events.begun_count, r->serials);
}

TEST_MAIN(SEEDED(history_follows_each_contact, 24), SEEDED(a_failed_step_loses_nothing, 16),
          SEEDED(a_checkpoint_continues, 16), SEEDED(tickets_read_contacts_and_events, 4))
