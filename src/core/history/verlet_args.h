/* The arrays of a Verlet tracker, which is one that serves abut_update, as kernels see them.
 *
 * It keeps its own copy of the list that the history rows belong to, so that a failed search loses
 * nothing. That copy is two indices for each slot, and the id for each index. There are two of each
 * array, for the list before a rebuild and the one after it, and the state says which is which. */
#ifndef ABUT_CORE_HISTORY_VERLET_ARGS_H
#define ABUT_CORE_HISTORY_VERLET_ARGS_H

#include "core/history/carry_kernels.h"
#include "core/history/id_kernels.h"
#include "core/history/track_args.h"
#include "core/list/list.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* A link holds a slot in 31 bits. */
#define ABUT_MAX_VERLET_SLOTS INT32_MAX

/* These indices count from 0. */
typedef struct ABUT_ALIGNED(8) abut_index_pair {
  uint32_t i, j;
} abut_index_pair;

/* A link puts an old slot in a chain of the hash table; see row_kernels.h. */
typedef struct ABUT_ALIGNED(8) abut_chain_link {
  uint32_t lower; /* the pair's lower new index, with ABUT_LINK_WAS_CONTACT */
  uint32_t next;  /* 1 + the next old slot of the chain, or 0 */
} abut_chain_link;

#define ABUT_LINK_WAS_CONTACT 0x80000000U

typedef struct abut_verlet_args {
  abut_tracker_state *state;
  abut_list list;
  abut_id_args current; /* the particles of the rebuild */

  int64_t *ids[2];
  abut_index_pair *pairs[2];
  int32_t *new_indices; /* of the particle at each old index, or -1 if it has gone */

  abut_row_format format;
  uint8_t *rows, *saved_rows; /* by current slot and by old slot */
  abut_chain_link *links;
  uint32_t *heads; /* of each chain: 1 + an old slot, or 0 */
  uint32_t head_mask, head_stride;

  /* These flags are null without events. */
  uint8_t *reported;    /* by the caller's kernel */
  uint8_t *was_contact; /* at the latest abut_track */
  uint8_t *lost;        /* by old slot: 1 for a contact that the new list lacks */
  bool sticky;          /* The tracker is reserved, and keeps its first failure. */
} abut_verlet_args;

/* These return the arrays of the remembered list, or with `is_new`, of the one that is replacing
 * it. */
ABUT_INLINE int64_t *abut_verlet_ids(const abut_verlet_args *args, bool is_new) {
  return args->state->buffer_index != is_new ? args->ids[1] : args->ids[0];
}

ABUT_INLINE abut_index_pair *abut_verlet_pairs(const abut_verlet_args *args, bool is_new) {
  return args->state->buffer_index != is_new ? args->pairs[1] : args->pairs[0];
}

/* Writes the ids of the two particles in a slot of the remembered list. */
ABUT_INLINE void abut_get_slot_ids(const abut_verlet_args *args, int64_t slot, int64_t ids[2]) {
  const abut_index_pair pair = abut_verlet_pairs(args, false)[slot];
  ids[0] = abut_verlet_ids(args, false)[pair.i];
  ids[1] = abut_verlet_ids(args, false)[pair.j];
}

/* Returns true if a slot of the remembered list was a contact at the latest abut_track, or has a
 * row that is not all zeros. */
ABUT_INLINE bool abut_has_history(const abut_verlet_args *args, int64_t slot) {
  bool has_history = args->was_contact && args->was_contact[slot];
  for (int64_t byte = 0; byte < args->format.bytes; ++byte)
    has_history = has_history || args->rows[slot * args->format.bytes + byte];
  return has_history;
}

#endif
