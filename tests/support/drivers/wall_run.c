#include "wall_run.h"

#include "support/harness/test.h"
#include "support/scenes/moving_scene.h"

abut_status call_wall_step(const wall_run *r, abut_error *error) {
  const abut_search_options options = {.size = sizeof options, .walls = &r->search};
  return r->pairs
             ? abut_update(r->grid, &r->in->particles, &r->reach, &options, r->pairs, NULL, error)
             : abut_search_walls(r->grid, &r->in->particles, &r->search, error);
}

static void enqueue_step(void *r) { (void)CALL(call_wall_step, r); }

void capture_wall_step(wall_run *r) { r->step = capture_step(enqueue_step, r); }

void reserve_wall_run(wall_run *r, int64_t capacity) {
  OK(abut_grid_reserve, r->grid, &r->in->particles, &r->reach);
  if (r->pairs) OK(abut_result_reserve, r->grid, NULL, &r->pair_buffers, r->pairs);
  reserve_wall_search(r->grid, &r->search, capacity);
  capture_wall_step(r);
}

wall_run *new_wall_run(int64_t spheres, surface second, abut_grid_options options) {
  wall_run *r = NEW(wall_run, 1);
  r->walls = WALLS(tube(24, 2, 3), second, plane_of((point){0}, (point){0, 1, 0}));
  r->spheres = with_radii(scene_gas(spheres, 4), 0.2, 0.5);
  r->spheres->ids = NEW(int64_t, spheres);
  for (int i = 0; i < spheres; i++) r->spheres->ids[i] = (int64_t)(random_bits() << 8) + i;
  r->in = input_new(r->spheres, (input_layout){.where = IN_DEVICE});
  r->grid = new_grid(options);
  r->reach = radius_reach(ABUT_REACH_CONTACT, 0.1);
  r->pair_buffers = (abut_buffers){
      .size = sizeof r->pair_buffers, .capacity = 40 * spheres, .flags = ABUT_RESERVE_UPDATE};
  r->flags = one_in(2) ? ABUT_TRACK_TOUCHING : 0;
  r->search = new_wall_search(r->grid, r->walls);
  r->search.poses = r->poses = memory_new(IN_DEVICE, sizeof r->walls->poses);
  r->search.pose_memory = memory_kind(IN_DEVICE);
  r->search.margin = ONE_OF(double, 0, 0.05);
  r->search.tracker = new_wall_tracker(r->grid, r->flags, sizeof(int64_t));
  if (one_in(2))
    r->search.result = new_result(r->grid, (outputs){.layout = ABUT_LAYOUT_WALL_CONTACTS});
  if (one_in(2)) r->pairs = new_result(r->grid, (outputs){0});
  return r;
}

void move_wall_run(wall_run *r, double distance, int swaps) {
  const int64_t count = r->spheres->count;
  const double time = r->time += distance;
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 3; k++) r->spheres->x[i][k] += uniform(-distance, distance);
  for (int k = 0; k < swaps; k++) swap_particles(r->spheres, below(count), below(count));
  for (int w = 0; w < r->walls->count; w++)
    set_pose(r->walls->poses[w], (point){0, 1, 0}, time, (point){2, 2 + time / 3, 2});
}

void upload_wall_run(wall_run *r) {
  input_update(r->in, r->spheres);
  memory_copy(r->poses, r->walls->poses, sizeof r->walls->poses);
}

void run_wall_step(wall_run *r, abut_status status) {
  upload_wall_run(r);
  if (r->step)
    replay(r->step);
  else
    RETURNS(status, call_wall_step, r);
}

/* Returns the unclaimed old slot of the same particle whose normal is nearest, within 28 degrees.
 */
static int64_t continued_slot(const wall_run *r, const known_contact *now, const bool *claimed) {
  int64_t best = ABUT_NO_SLOT;
  double greatest = cos(28 * M_PI / 180);
  for (int64_t slot = 0; slot < r->known_count; slot++) {
    const known_contact *old = &r->known[slot];
    const double cosine = dot(old->normal, now->normal);
    if (!old->serial || old->id != now->id || claimed[slot] || cosine <= greatest) continue;
    greatest = cosine;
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

abut_events wall_events_of(const wall_run *r) {
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_view, r->search.tracker, &events);
  return events;
}

void check_wall_step(wall_run *r) {
  scope outer = scope_open();
  const abut_pairs found = fetched(r->search.result, ABUT_OK);
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_fetch, r->search.tracker, &events);
  EQUAL(events.count, found.count);
  int64_t *rows = to_host(wall_events_of(r).history, 8 * found.count), begun = 0, ended = 0;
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
  memory_copy(wall_events_of(r).history, rows, 8 * found.count);
  memcpy(r->known, now, (size_t)(r->known_count = found.count) * sizeof *now);
  scope_close(outer);
}

void advance_wall_run(wall_run *r, int steps) {
  for (int step = 0; step < steps; step++) {
    move_wall_run(r, 0.03, 20);
    run_wall_step(r, ABUT_OK);
    check_wall_step(r);
  }
}

void fail_wall_step(wall_run *r, abut_status status) {
  abut_events events = {.size = sizeof events};
  run_wall_step(r, status);
  EQUAL(fetched(r->search.result, status).count, 0);
  RETURNS(status, abut_tracker_wait, r->search.tracker, &events);
  EQUAL(events.count + events.begun_count + events.ended_count, 0);
  OK(abut_result_clear, r->search.result);
  OK(abut_tracker_clear, r->search.tracker);
}
