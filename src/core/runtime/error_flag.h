/* Error flags record failures that are found in the data, by a kernel or a thread that cannot write
 * a message. A flag is one 64-bit word, which is 0 for no error. Its low 7 bits hold the cause, the
 * next is ABUT_FLAG_IN_QUERY, and the rest hold the complement of 1 + the offending index. The
 * largest flag thus has the lowest index, so an atomic maximum picks the same error on every
 * run. */
#ifndef ABUT_CORE_RUNTIME_ERROR_FLAG_H
#define ABUT_CORE_RUNTIME_ERROR_FLAG_H

#include "core/runtime/atomics.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdint.h>

/* The causes are grouped by status, which abut_status_of relies on: first ABUT_ERROR_DATA, then
 * ABUT_ERROR_LIMIT, then three of ABUT_ERROR_CAPACITY, and then three with a status each. */
typedef enum abut_error_cause {
  ABUT_CAUSE_POSITION = 1,
  ABUT_CAUSE_RADIUS,
  ABUT_CAUSE_NEGATIVE_RADIUS,
  ABUT_CAUSE_ROLE,
  ABUT_CAUSE_EXCLUSION_OFFSETS,
  ABUT_CAUSE_EXCLUSION,
  ABUT_CAUSE_TAG,
  ABUT_CAUSE_TYPE,
  ABUT_CAUSE_SYSTEM,
  ABUT_CAUSE_SYSTEM_ORDER,
  ABUT_CAUSE_PERIODIC,
  ABUT_CAUSE_LIVE_COUNT,
  ABUT_CAUSE_BOX,
  ABUT_CAUSE_FLAT_BOX,
  ABUT_CAUSE_REPEATED_ID,
  ABUT_CAUSE_REPEATED_CONTACT,
  ABUT_CAUSE_SAVED_NORMAL,
  ABUT_CAUSE_GHOST,
  ABUT_CAUSE_COLLECTIVE,
  ABUT_CAUSE_POSE,
  ABUT_CAUSE_NOT_RIGID,
  ABUT_CAUSE_MOVED_BY_BOX,

  ABUT_CAUSE_REACH,
  ABUT_CAUSE_COORDINATE,
  ABUT_CAUSE_BOX_LENGTH,
  ABUT_CAUSE_IMAGE_FLAG,
  ABUT_CAUSE_IMAGES,
  ABUT_CAUSE_SHIFT,
  ABUT_CAUSE_ROW,
  ABUT_CAUSE_NARROW_BOX,
  ABUT_CAUSE_AMBIGUOUS_IMAGE,
  ABUT_CAUSE_WALL_IMAGES,
  ABUT_CAUSE_WALL_CONTACTS,

  ABUT_CAUSE_CAPACITY,
  ABUT_CAUSE_WALL_CAPACITY,
  ABUT_CAUSE_WIDTH,
  ABUT_CAUSE_MAX_PAIRS,
  ABUT_CAUSE_MEMORY,
  ABUT_CAUSE_CANCELLED
} abut_error_cause;

/* The first bit is set if the flag also names a system of a batch, in the bits of its index from
 * the 32nd on. The second is set if the index is that of a query point, not of a particle. */
enum { ABUT_FLAG_IN_SYSTEM = 64, ABUT_FLAG_IN_QUERY = 128 };

/* Packs an error flag. `index` counts from 0, or is -1 if no one element is to blame. */
ABUT_INLINE uint64_t abut_error_flag(abut_error_cause cause, int64_t index) {
  return ~(uint64_t)(index + 1) << 8 | (uint64_t)cause;
}

ABUT_INLINE abut_error_cause abut_cause_of(uint64_t error_flag) {
  return (abut_error_cause)(error_flag & (ABUT_FLAG_IN_SYSTEM - 1));
}

/* Undoes the packing of abut_error_flag. */
ABUT_INLINE int64_t abut_index_of(uint64_t error_flag) { return (int64_t)(~error_flag >> 8) - 1; }

/* Adds a system, which counts from 0, to an error flag that is not 0. */
ABUT_INLINE uint64_t abut_in_system(uint64_t error_flag, int32_t system) {
  return (error_flag - ((uint64_t)system << 40)) | ABUT_FLAG_IN_SYSTEM;
}

ABUT_INLINE abut_status abut_status_of(uint64_t error_flag) {
  const abut_error_cause cause = abut_cause_of(error_flag);
  if (!error_flag) return ABUT_OK;
  if (cause < ABUT_CAUSE_REACH) return ABUT_ERROR_DATA;
  if (cause < ABUT_CAUSE_CAPACITY) return ABUT_ERROR_LIMIT;
  if (cause < ABUT_CAUSE_MAX_PAIRS) return ABUT_ERROR_CAPACITY;
  if (cause == ABUT_CAUSE_CANCELLED) return ABUT_ERROR_CANCELLED;
  return cause == ABUT_CAUSE_MAX_PAIRS ? ABUT_ERROR_MAX_PAIRS : ABUT_ERROR_MEMORY;
}

/* Records an error flag, which may be 0, in a word that several threads share. */
ABUT_INLINE void abut_set_error(uint64_t *shared_flag, uint64_t error_flag) {
  if (error_flag) abut_atomic_max(shared_flag, error_flag);
}

#endif
