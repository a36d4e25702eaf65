/* Wall contacts keep their history through long runs, failed steps and checkpoints. */
#include "support/drivers/wall_run.h"
#include "support/harness/test.h"

static wall_run *start(void) {
  wall_run *r = new_wall_run(MAX_RUN_SPHERES, random_surface(false), (abut_grid_options){0});
  if (one_in(2)) reserve_wall_run(r, WALL_SLOTS);
  return r;
}

static void history_follows_each_contact(void) {
  wall_run *r = start();
  advance_wall_run(r, 30);
  CHECK(r->continued > 1000 && r->serials > r->known_count + 50);
}

static void a_failed_step_loses_nothing(void) {
  wall_run *r = start();
  advance_wall_run(r, 3);
  r->walls->poses[1][0][0] *= 2;
  fail_wall_step(r, ABUT_ERROR_DATA);
  advance_wall_run(r, 2);

  const abut_pairs found = fetched(r->search.result, ABUT_OK);
  const int32_t last = found.i[found.count - 1];
  const int64_t id = r->spheres->ids[last];
  r->spheres->ids[last] = r->spheres->ids[found.i[0]];
  fail_wall_step(r, ABUT_ERROR_DATA);
  r->spheres->ids[last] = id;
  advance_wall_run(r, 2);

  reserve_wall_run(r, 5);
  fail_wall_step(r, ABUT_ERROR_CAPACITY);
  reserve_wall_run(r, WALL_SLOTS);
  advance_wall_run(r, 2);
}

/* The checkpoint is restored in reverse order, in a new tracker. */
static void a_checkpoint_continues(void) {
  wall_run *r = start();
  abut_saved_wall_contact saved[WALL_SLOTS], reversed[WALL_SLOTS];
  known_contact known[WALL_SLOTS];
  int64_t count, rows[WALL_SLOTS];
  advance_wall_run(r, 4);
  RETURNS(ABUT_ERROR_CAPACITY, abut_tracker_save_walls, r->search.tracker, 0, saved, 1, &count);
  OK(abut_tracker_save_walls, r->search.tracker, ABUT_MEMORY_HOST, saved, WALL_SLOTS, &count);
  EQUAL(count, r->known_count);
  memcpy(known, r->known, sizeof known);
  for (int64_t slot = 0; slot < count; slot++) {
    EQUAL(saved[slot].wall, known[slot].serial ? known[slot].wall : ABUT_NO_WALL);
    reversed[count - 1 - slot] = saved[slot];
    r->known[count - 1 - slot] = known[slot];
    rows[count - 1 - slot] = known[slot].serial;
  }
  r->search.tracker = new_wall_tracker(r->grid, r->flags, sizeof(int64_t));
  if (r->step) reserve_wall_run(r, WALL_SLOTS);
  OK(abut_tracker_restore_walls, r->search.tracker, memory_kind(IN_DEVICE),
     to_device(reversed, sizeof reversed), count);
  EQUAL(((int64_t *)to_host(wall_events_of(r).history, 8 * count))[count - 1], 0);
  memory_copy(wall_events_of(r).history, rows, 8 * count);

  saved[1] = (abut_saved_wall_contact){.normal = {1, 1, 0}};
  RETURNS(ABUT_ERROR_DATA, abut_tracker_restore_walls, r->search.tracker, 0, saved, 2);
  ERROR_NAMES(1, "unit vector");
  advance_wall_run(r, 3);
}

static void tickets_read_contacts_and_events(void) {
  wall_run *r = start();
  abut_ticket *ticket = new_ticket(r->grid, one_in(2) ? ABUT_TICKET_OVERLAP : 0);
  abut_pairs copy = {.size = sizeof copy};
  abut_events events = {.size = sizeof events};
  advance_wall_run(r, 1);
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
