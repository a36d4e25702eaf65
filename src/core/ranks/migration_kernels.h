/* The kernels with which the MPI library moves contacts between the trackers of different ranks;
 * see mpi/migration.h for the method. They run after a tracker has done what it can alone, and
 * before it commits its step. */
#ifndef ABUT_CORE_RANKS_MIGRATION_KERNELS_H
#define ABUT_CORE_RANKS_MIGRATION_KERNELS_H

#include "core/history/carry_kernels.h"
#include "core/history/track_args.h"
#include "core/history/verlet_args.h"
#include "core/list/list.h"
#include "core/search/pair_test.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This describes a contact to other ranks. That of a pair ends before its `normal`. */
typedef struct abut_contact_record {
  int64_t ids[2];
  int32_t slot, is_lost; /* A lost contact has a previous slot, and a found one a current slot. */
  double normal[3];
} abut_contact_record;

typedef struct abut_migration_args {
  abut_track_args track;
  abut_verlet_args verlet; /* Its rows and their format serve every kind of tracker. */
  const abut_saved_wall_contact *walls[2]; /* the old contacts and the current ones, or null */
  bool serves_updates;

  /* These members serve a Verlet tracker, which has not yet matched its entries. */
  uint8_t *flags;
  uint8_t *has_stayed; /* for each particle: 1 if its pairs were this rank's before the rebuild */

  const int32_t *slots; /* of the contacts that a kernel is to describe, send away or take in */
  char *records;
  int32_t record_bytes, lost_count; /* The lost contacts come first. */
  const int8_t *signs;
  const uint8_t *arrived_rows, *arrived_flags;
} abut_migration_args;

/* A pair is listed by the rank that owns one of its particles, so it leaves when that one does. */
ABUT_INLINE void abut_flag_lost_entry(const abut_migration_args *args, int64_t old_slot) {
  const abut_verlet_args *verlet = &args->verlet;
  const abut_index_pair pair = abut_verlet_pairs(verlet, false)[old_slot];
  int64_t ids[2];
  abut_get_slot_ids(verlet, old_slot, ids);
  const int32_t now = verlet->new_indices[abut_lists_pair(ids[0], ids[1]) ? pair.i : pair.j];
  const bool is_owned =
      now >= 0 && abut_get_role(&verlet->current.particles, now) == ABUT_ROLE_OWNED;
  if (is_owned && ids[0] != ids[1]) args->has_stayed[now] = 1;
  args->flags[old_slot] = !is_owned && ids[0] != ids[1] && abut_has_history(verlet, old_slot);
}

/* Gives the ids of an entry of the new list, and returns the particle whose owner lists it. */
ABUT_INLINE int32_t abut_get_entry_ids(const abut_verlet_args *verlet, int64_t slot,
                                       int64_t ids[2]) {
  const abut_list *list = &verlet->list;
  const int32_t i = list->i[slot] - list->base, j = list->j[slot] - list->base;
  ids[0] = abut_get_id(&verlet->current.particles, i);
  ids[1] = abut_get_id(&verlet->current.particles, j);
  return abut_lists_pair(ids[0], ids[1]) ? i : j;
}

ABUT_INLINE void abut_flag_found_entry(const abut_migration_args *args, int64_t slot) {
  int64_t ids[2];
  args->flags[slot] = !args->has_stayed[abut_get_entry_ids(&args->verlet, slot, ids)];
}

ABUT_INLINE void abut_describe_contact(const abut_migration_args *args, int64_t k) {
  abut_contact_record *record = (abut_contact_record *)(args->records + k * args->record_bytes);
  const bool is_lost = k < args->lost_count;
  const int64_t slot = record->slot = args->slots[k];
  record->is_lost = is_lost;
  if (args->serves_updates && is_lost) {
    abut_get_slot_ids(&args->verlet, slot, record->ids);
  } else if (args->serves_updates) {
    abut_get_entry_ids(&args->verlet, slot, record->ids);
  } else {
    const int64_t *keys = is_lost ? abut_old_keys(&args->track) : abut_new_keys(&args->track);
    for (int n = 0; n < 2; ++n) record->ids[n] = keys[2 * slot + n];
  }
  const abut_saved_wall_contact *walls = is_lost ? args->walls[0] : args->walls[1];
  if (walls) ABUT_EACH_AXIS(a) record->normal[a] = walls[slot].normal[a];
}

/* A contact that another rank continues has not ended. */
ABUT_INLINE void abut_mark_departure(const abut_migration_args *args, int64_t k) {
  uint8_t *flags = args->serves_updates ? args->verlet.was_contact : args->track.unmatched_old;
  if (flags) flags[args->slots[k]] = 0;
}

/* One that continues another rank's has not begun, though it has no previous slot here. */
ABUT_INLINE void abut_mark_arrival(const abut_migration_args *args, int64_t k) {
  args->track.unmatched_new[args->slots[k]] = 0;
  args->track.sign[args->slots[k]] = args->signs[k];
}

/* This kernel runs after the step, when the other rows have been carried. */
ABUT_INLINE void abut_store_arrival(const abut_migration_args *args, int64_t k) {
  const abut_verlet_args *verlet = &args->verlet;
  const int64_t slot = args->slots[k], bytes = verlet->format.bytes;
  if (bytes)
    abut_copy_row(&verlet->format, verlet->rows + slot * bytes, args->arrived_rows + k * bytes,
                  args->signs[k] < 0);
  if (verlet->was_contact) verlet->was_contact[slot] = args->arrived_flags[k];
  if (verlet->reported) verlet->reported[slot] = args->arrived_flags[k];
}

#endif
