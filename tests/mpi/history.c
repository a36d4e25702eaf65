/* Events and history follow their contacts as particles change owners, and through a checkpoint. */
#include "moving_grains.h"

#include <string.h>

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
  run *r = new_run(any_flags(), NULL);
  process *p = &r->spread;
  const int restoring = 1 + (int)below(ranks);
  int64_t *ids = NEW(int64_t, 2 * MAX_SLOTS), count, wall_count;
  abut_saved_wall_contact *contacts = NEW(abut_saved_wall_contact, MAX_SLOTS);
  advance(r, 5, 2);
  OK(abut_tracker_save, p->tracker, ABUT_MEMORY_HOST, ids, MAX_SLOTS, &count);
  OK(abut_tracker_save_walls, p->walls.tracker, ABUT_MEMORY_HOST, contacts, MAX_SLOTS, &wall_count);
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
