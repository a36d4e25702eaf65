/* The kernels that match the wall contacts of a step with those of the step before. A contact has
 * no key that lasts, since it may slide from one triangle or wall to the next. So each particle's
 * contacts are matched by their normals.
 *
 * A chained hash table finds the slots that have an id. Its entries are 1 + an old slot, or
 * 1 + the number of old slots + a current one. The kernels of core/history then make the events and
 * carry the rows, as they do for pairs. A slot's key there is its particle's id and its wall. */
#ifndef ABUT_CORE_WALLS_WALL_MATCH_KERNELS_H
#define ABUT_CORE_WALLS_WALL_MATCH_KERNELS_H

#include "core/history/carry_kernels.h"
#include "core/history/match_kernels.h"
#include "core/history/track_args.h"
#include "core/list/list.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/step_status.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct abut_wall_track_args {
  abut_track_args track;
  abut_saved_wall_contact *saved[2]; /* The state's `buffer_index` says which is the old one. */
  const int64_t *ids;                /* the caller's, or null */
  uint32_t *heads, *links;
  uint64_t head_mask;
  uint8_t *rows, *old_rows; /* of history, and room for a copy of them */
  abut_row_format format;
  double merging_cosine;
} abut_wall_track_args;

ABUT_INLINE abut_saved_wall_contact *abut_saved_contacts(const abut_wall_track_args *args,
                                                         bool old) {
  return (args->track.state->buffer_index != 0) == old ? args->saved[1] : args->saved[0];
}

/* Starts a step: takes on any failure of the search, and sets the counts that later kernels use. */
ABUT_INLINE void abut_begin_wall_track(const abut_wall_track_args *args, int64_t unused_index) {
  (void)unused_index;
  abut_begin_step_of_tracker(&args->track, 0);
}

ABUT_INLINE uint32_t *abut_head_of(const abut_wall_track_args *args, int64_t id) {
  return &args->heads[abut_mix64((uint64_t)id) & args->head_mask];
}

ABUT_INLINE void abut_add_to_chain(const abut_wall_track_args *args, int64_t id, int64_t entry) {
  args->links[entry] = abut_atomic_exchange(abut_head_of(args, id), (uint32_t)entry + 1);
}

ABUT_INLINE bool abut_starts_particle(const abut_list *list, int64_t slot) {
  return !slot || list->i[slot - 1] != list->i[slot];
}

/* Enters an old slot in the table, and the current slot if it is its particle's first. Every
 * contact starts unmatched. */
ABUT_INLINE void abut_enter_wall_slot(const abut_wall_track_args *args, int64_t slot) {
  const abut_track_args *track = &args->track;
  const abut_list *list = &track->list;
  if (slot < track->state->old_slots) {
    const abut_saved_wall_contact *old = &abut_saved_contacts(args, true)[slot];
    abut_old_keys(track)[2 * slot] = old->id;
    abut_old_keys(track)[2 * slot + 1] = old->wall;
    track->unmatched_old[slot] = old->wall >= 0;
    abut_add_to_chain(args, old->id, slot);
    if (args->rows)
      abut_copy_row(&args->format, args->old_rows + slot * args->format.bytes,
                    args->rows + slot * args->format.bytes, false);
  }
  if (slot >= track->state->slots) return;
  const bool is_contact = !track->touching || list->overlap[slot] > 0;
  abut_saved_wall_contact *contact = &abut_saved_contacts(args, false)[slot];
  const int64_t id = args->ids ? args->ids[list->i[slot] - list->base] : list->i[slot];
  abut_new_keys(track)[2 * slot] = contact->id = id;
  abut_new_keys(track)[2 * slot + 1] = contact->wall = is_contact ? list->wall[slot] : ABUT_NO_WALL;
  ABUT_EACH_AXIS(k) contact->normal[k] = list->normal[3 * slot + k];
  track->unmatched_new[slot] = is_contact;
  track->previous[slot] = ABUT_NO_SLOT;
  track->sign[slot] = 0;
  if (args->ids && abut_starts_particle(list, slot))
    abut_add_to_chain(args, id, track->state->old_slots + slot);
}

/* Returns true if another particle with a contact has the id of the one in a current slot. The
 * later of the two gets the blame. */
ABUT_INLINE bool abut_has_repeated_id(const abut_wall_track_args *args, int64_t slot) {
  const abut_saved_wall_contact *contacts = abut_saved_contacts(args, false);
  const abut_list *list = &args->track.list;
  bool is_repeated = false;
  for (uint32_t at = *abut_head_of(args, contacts[slot].id); at; at = args->links[at - 1]) {
    const int64_t other = (int64_t)at - 1 - args->track.state->old_slots;
    if (other < 0 || other == slot || contacts[other].id != contacts[slot].id) continue;
    is_repeated = true;
    if (list->i[other] > list->i[slot]) continue;
    abut_set_error(&args->track.state->status.pending,
                   abut_error_flag(ABUT_CAUSE_REPEATED_ID, list->i[slot] - list->base));
    break;
  }
  return is_repeated;
}

/* Returns the unmatched old slot that a contact continues, or -1. A tie goes to the lowest. */
ABUT_INLINE int64_t abut_nearest_old_slot(const abut_wall_track_args *args,
                                          const abut_saved_wall_contact *contact) {
  const abut_saved_wall_contact *old = abut_saved_contacts(args, true);
  double greatest = args->merging_cosine;
  int64_t nearest = -1;
  for (uint32_t at = *abut_head_of(args, contact->id); at; at = args->links[at - 1]) {
    const int64_t slot = (int64_t)at - 1;
    if (slot >= args->track.state->old_slots || old[slot].id != contact->id ||
        !args->track.unmatched_old[slot])
      continue;
    const double cosine = abut_dot(old[slot].normal, contact->normal);
    if (cosine < greatest || (cosine == greatest && nearest >= 0 && nearest < slot)) continue;
    greatest = cosine;
    nearest = slot;
  }
  return nearest;
}

/* The thread of a particle's first slot matches all its contacts, which are listed deepest first.
 */
ABUT_INLINE void abut_match_wall_contacts(const abut_wall_track_args *args, int64_t first) {
  const abut_track_args *track = &args->track;
  if (!abut_starts_particle(&track->list, first) ||
      (args->ids && abut_has_repeated_id(args, first)))
    return;
  for (int64_t slot = first;
       slot < track->state->slots && track->list.i[slot] == track->list.i[first]; ++slot) {
    if (!track->unmatched_new[slot]) continue;
    const int64_t old_slot = abut_nearest_old_slot(args, &abut_saved_contacts(args, false)[slot]);
    if (old_slot >= 0) abut_link_slots(track, slot, old_slot, 1);
  }
}

/* A repeated id fails the search too, since its list no longer goes with the history rows. */
ABUT_INLINE void abut_share_wall_failure(const abut_wall_track_args *args, int64_t unused_index) {
  abut_result_state *state = args->track.list.state;
  const uint64_t error_flag = args->track.state->status.error;
  (void)unused_index;
  if (!error_flag || state->status.error) return;
  abut_end_step(&state->status, error_flag, 0, args->track.sticky);
  ABUT_PUBLISH_STATUS(state);
  state->summary.count = 0;
}

/* Checks a contact that is being restored, which lies among the current ones. */
ABUT_INLINE void abut_check_restored_contact(const abut_wall_track_args *args, int64_t slot) {
  const abut_saved_wall_contact *contact = &abut_saved_contacts(args, false)[slot];
  if (contact->wall >= 0 && !(fabs(abut_dot(contact->normal, contact->normal) - 1) < 1e-5))
    abut_set_error(&args->track.state->status.pending,
                   abut_error_flag(ABUT_CAUSE_SAVED_NORMAL, slot));
}

#endif
