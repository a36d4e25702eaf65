/* The kernels that match the contacts of a list with those of the previous step, by their keys. */
#ifndef ABUT_CORE_HISTORY_MATCH_KERNELS_H
#define ABUT_CORE_HISTORY_MATCH_KERNELS_H

#include "core/history/pair_table.h"
#include "core/history/track_args.h"
#include "core/list/list.h"
#include "core/list/skin.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

/* A key is the ids of a contact's two particles. Two equal ids mean that the slot has no
 * contact. */
ABUT_INLINE bool abut_key_is_empty(int64_t a, int64_t b) { return a == b; }

/* Takes on any failure of the search, or else `error_flag`, and sets the counts that later kernels
 * use. */
ABUT_INLINE void abut_begin_step_of_tracker(const abut_track_args *args, uint64_t error_flag) {
  abut_tracker_state *state = args->state;
  const abut_result_state *result = args->list.state;
  if (result->status.error) error_flag = result->status.error;
  if (!error_flag && result->summary.count > args->capacity)
    error_flag = abut_error_flag(ABUT_CAUSE_CAPACITY, -1);
  state->status.pending = error_flag;
  state->needed = result->status.error ? result->status.needed : result->summary.count;
  state->slots = error_flag ? 0 : result->summary.count;
  state->old_slots = error_flag ? 0 : state->previous_count;
  state->max_slots = ABUT_MAX(state->slots, state->old_slots);
  state->particles = error_flag ? 0 : args->particles.count;
}

/* Two particles that touch in two images would give two contacts the same key. */
ABUT_INLINE void abut_begin_track(const abut_track_args *args, int64_t unused_index) {
  const bool is_narrow =
      !args->list.state->status.error && abut_is_narrow(args->params, &args->bound, 0);
  (void)unused_index;
  abut_begin_step_of_tracker(args, is_narrow ? abut_error_flag(ABUT_CAUSE_NARROW_BOX, -1) : 0);
}

/* Returns 1 if two keys are the same contact in the same direction, -1 if reversed, and 0 if
 * not. */
ABUT_INLINE int abut_compare_keys(const int64_t *a, const int64_t *b) {
  return a[0] == b[0] && a[1] == b[1] ? 1 : a[0] == b[1] && a[1] == b[0] ? -1 : 0;
}

/* Records that the contact in `slot` was in `old_slot` in the previous step. */
ABUT_INLINE void abut_link_slots(const abut_track_args *args, int64_t slot, int64_t old_slot,
                                 int sign) {
  assert(sign == 1 || sign == -1);
  args->previous[slot] = old_slot + args->base;
  args->sign[slot] = (int8_t)sign;
  args->unmatched_new[slot] = args->unmatched_old[old_slot] = 0;
}

/* Stores a slot's key, and matches it if the slot held the same contact in the previous step. A
 * refreshed list keeps its contacts in their slots, so most of them are matched here. The kernel
 * sets the unmatched flags of both steps, so it runs over `max_slots`; beyond the current slots it
 * sets only the previous step's flag. */
ABUT_INLINE void abut_store_key_and_match(const abut_track_args *args, int64_t slot) {
  const abut_list *list = &args->list;
  const int64_t *old_key = abut_old_keys(args) + 2 * slot;
  const bool had_contact =
      slot < args->state->old_slots && !abut_key_is_empty(old_key[0], old_key[1]);
  args->unmatched_old[slot] = had_contact;
  if (slot >= args->state->slots) return;
  if (args->particles.ids) {
    ABUT_PREFETCH(ahead, slot, args->state->slots,
                  &args->particles.ids[list->j[ahead] - list->base]);
    ABUT_PREFETCH(ahead, slot, list->i ? args->state->slots : 0,
                  &args->particles.ids[list->i[ahead] - list->base]);
  }
  int64_t key[2] = {0, 0};
  if (!args->touching || list->touching[slot]) {
    key[0] = abut_get_id(&args->particles, abut_list_row(list, slot));
    key[1] = abut_get_id(&args->particles, list->j[slot] - list->base);
  }
  int64_t *stored = abut_new_keys(args) + 2 * slot;
  stored[0] = key[0];
  stored[1] = key[1];
  const int sign = had_contact ? abut_compare_keys(key, old_key) : 0;
  args->previous[slot] = sign ? slot + args->base : (int64_t)ABUT_NO_SLOT;
  args->sign[slot] = (int8_t)sign;
  args->unmatched_new[slot] = !sign && !abut_key_is_empty(key[0], key[1]);
  if (sign) args->unmatched_old[slot] = 0;
}

/* Inserts an unmatched current contact into the table. It is skipped after a failure, because
 * repeated ids can make repeated keys. */
ABUT_INLINE void abut_insert_contact(const abut_track_args *args, int64_t slot) {
  if (!args->unmatched_new[slot] || args->state->status.pending) return;
  const int64_t *key = abut_new_keys(args) + 2 * slot;
  abut_table_insert(&args->table, key[0], key[1], slot);
}

/* Looks up an unmatched previous contact among the unmatched current ones. */
ABUT_INLINE void abut_match_contact(const abut_track_args *args, int64_t old_slot) {
  if (!args->unmatched_old[old_slot]) return;
  const int64_t *key = abut_old_keys(args) + 2 * old_slot, *keys = abut_new_keys(args);
  const int ids_per_key = 2;
  const int64_t slot = abut_table_find(&args->table, keys, ids_per_key, key[0], key[1]);
  if (slot >= 0) abut_link_slots(args, slot, old_slot, keys[2 * slot] == key[0] ? 1 : -1);
}

/* Fails a restore if another slot has the same contact as this one. */
ABUT_INLINE void abut_check_restored_key(const abut_track_args *args, int64_t slot) {
  const int64_t *keys = abut_new_keys(args);
  if (abut_key_is_empty(keys[2 * slot], keys[2 * slot + 1])) return;
  const int ids_per_key = 2;
  const int64_t repeat = abut_table_insert_unique(&args->table, keys, ids_per_key, slot);
  if (repeat >= 0)
    abut_set_error(&args->state->status.pending,
                   abut_error_flag(ABUT_CAUSE_REPEATED_CONTACT, repeat));
}

#endif
