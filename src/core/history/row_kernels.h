/* The kernels that move a Verlet tracker's history rows to their slots in a rebuilt list, and that
 * save and restore its state.
 *
 * The old particles are first found among the new ones, by id. Each old row is then set aside, and
 * unless it is all zeros it is entered in a chained hash table, under its pair's new indices. Each
 * new entry looks its row up there. A row that is set aside points from the lower index to the
 * higher. */
#ifndef ABUT_CORE_HISTORY_ROW_KERNELS_H
#define ABUT_CORE_HISTORY_ROW_KERNELS_H

#include "core/history/carry_kernels.h"
#include "core/history/id_kernels.h"
#include "core/history/track_args.h"
#include "core/history/verlet_args.h"
#include "core/list/list.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the head of a pair's chain. The hash is nearly linear, so that the pairs of one chain lie
 * close together in a list in cell order. A small offset for each run of 64 lower indices keeps a
 * regular pattern of pairs from filling one chain. The table has at least as many heads as there
 * are particles, so two pairs in one chain differ in their lower index. */
ABUT_INLINE uint32_t *abut_chain_of(const abut_verlet_args *args, uint32_t lower, uint32_t higher) {
  const uint32_t offset = (lower >> 6) * 0x9E3779B1U >> 22;
  return &args->heads[(lower * args->head_stride + higher + offset) & args->head_mask];
}

/* Sets the counts that the later kernels use. They are 0 after a failed search. */
ABUT_INLINE void abut_begin_move(const abut_verlet_args *args, int64_t unused_index) {
  abut_tracker_state *state = args->state;
  const abut_result_state *result = args->list.state;
  const bool failed = result->status.error;
  (void)unused_index;
  state->slots = result->listed;
  state->old_slots = failed ? 0 : state->previous_count;
  state->max_indices =
      failed ? 0 : ABUT_MAX(state->previous_indices, (int64_t)args->current.particles.count);
}

/* Finds the new index of the particle at an old one, and stores the id of the new particle there.
 */
ABUT_INLINE void abut_renumber(const abut_verlet_args *args, int64_t index) {
  const abut_particle_data *particles = &args->current.particles;
  if (index < args->state->previous_indices)
    args->new_indices[index] =
        abut_find_particle(&args->current, abut_verlet_ids(args, false)[index], index);
  if (index < particles->count)
    abut_verlet_ids(args, true)[index] =
        abut_is_active(particles, (int32_t)index) ? abut_get_id(particles, (int32_t)index) : 0;
}

ABUT_INLINE void abut_set_row_aside(const abut_verlet_args *args, int64_t old_slot) {
  const abut_index_pair pair = abut_verlet_pairs(args, false)[old_slot];
  const bool was_contact = args->was_contact && args->was_contact[old_slot];
  const int32_t i = args->new_indices[pair.i], j = args->new_indices[pair.j];
  const int64_t offset = old_slot * args->format.bytes;
  const bool has_history =
      abut_copy_row(&args->format, args->saved_rows + offset, args->rows + offset, i > j);
  const int32_t lower = ABUT_MIN(i, j), higher = ABUT_MAX(i, j);
  abut_chain_link link = {(uint32_t)lower | (was_contact ? ABUT_LINK_WAS_CONTACT : 0), 0};
  if ((has_history || was_contact) && lower >= 0)
    link.next = abut_atomic_exchange(abut_chain_of(args, (uint32_t)lower, (uint32_t)higher),
                                     (uint32_t)old_slot + 1);
  args->links[old_slot] = link;
  if (args->lost) args->lost[old_slot] = was_contact;
}

ABUT_INLINE void abut_look_up_row(const abut_verlet_args *args, int64_t slot) {
  const abut_list *list = &args->list;
  const abut_index_pair pair = {(uint32_t)(list->i[slot] - list->base),
                                (uint32_t)(list->j[slot] - list->base)};
  const uint32_t lower = ABUT_MIN(pair.i, pair.j);
  uint32_t found = *abut_chain_of(args, lower, ABUT_MAX(pair.i, pair.j));
  abut_chain_link link = {0, 0};
  for (; found; found = link.next) {
    link = args->links[found - 1];
    if ((link.lower & ~ABUT_LINK_WAS_CONTACT) == lower) break;
  }
  const int64_t bytes = args->format.bytes;
  abut_verlet_pairs(args, true)[slot] = pair;
  abut_copy_row(&args->format, args->rows + slot * bytes,
                found ? args->saved_rows + (found - 1) * bytes : NULL, pair.i > pair.j);
  if (!args->was_contact) return;
  const bool was_contact = found && link.lower & ABUT_LINK_WAS_CONTACT;
  args->was_contact[slot] = was_contact;
  if (args->reported) args->reported[slot] = was_contact;
  if (was_contact) args->lost[found - 1] = 0;
}

typedef struct abut_move_end_args {
  abut_verlet_args verlet;
  const int64_t *lost_count; /* of this rebuild; null without events */
} abut_move_end_args;

/* Makes the new list the remembered one, unless the search has failed. The lost contacts have
 * overwritten the latest events. */
ABUT_INLINE void abut_finalize_move(const abut_move_end_args *args, int64_t unused_index) {
  abut_tracker_state *state = args->verlet.state;
  (void)unused_index;
  if (args->verlet.list.state->status.error) return;
  state->buffer_index ^= 1;
  state->summary.count = state->previous_count = state->slots;
  state->previous_indices = args->verlet.current.particles.count;
  state->tracked_list = args->verlet.list.state;
  state->summary.begun_count = state->summary.ended_count = 0;
  if (args->lost_count) state->lost_count += *args->lost_count;
}

typedef struct abut_export_args {
  abut_verlet_args verlet;
  int64_t *keys; /* [slot][2] */
} abut_export_args;

/* Writes a slot's key for abut_tracker_save. */
ABUT_INLINE void abut_export_key(const abut_export_args *args, int64_t slot) {
  const abut_verlet_args *verlet = &args->verlet;
  int64_t *key = args->keys + 2 * slot;
  key[0] = key[1] = 0;
  if (abut_has_history(verlet, slot)) abut_get_slot_ids(verlet, slot, key);
}

/* After a restore the ids are the restored keys, so each slot has two indices of its own. */
ABUT_INLINE void abut_import_key(const abut_verlet_args *args, int64_t slot) {
  const abut_index_pair pair = {2 * (uint32_t)slot, 2 * (uint32_t)slot + 1};
  const int64_t *ids = abut_verlet_ids(args, false);
  abut_verlet_pairs(args, false)[slot] = pair;
  abut_copy_row(&args->format, args->rows + slot * args->format.bytes, NULL, false);
  if (args->was_contact) args->was_contact[slot] = ids[pair.i] != ids[pair.j];
}

#endif
