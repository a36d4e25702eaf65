/* The kernels with which the MPI library selects, packs and unpacks rows. A row is one element of
 * an array, such as a particle's position or a contact's history. */
#ifndef ABUT_CORE_RANKS_TRANSFER_KERNELS_H
#define ABUT_CORE_RANKS_TRANSFER_KERNELS_H

#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Row k lies at data + stride * indices[k], or without indices at data + stride * k. */
typedef struct abut_rows {
  const void *data;
  int64_t stride;
  const int32_t *indices;
} abut_rows;

ABUT_INLINE char *abut_row_at(const abut_rows *rows, int64_t k) {
  return (char *)rows->data + rows->stride * (rows->indices ? rows->indices[k] : k);
}

typedef struct abut_transfer_args {
  abut_rows to, from;
  int64_t bytes;
  int32_t type; /* ABUT_FLOAT*, of the numbers that are added */
} abut_transfer_args;

ABUT_INLINE void abut_transfer_row(const abut_transfer_args *args, int64_t k) {
  char *to = abut_row_at(&args->to, k);
  const char *from = abut_row_at(&args->from, k);
  if (((uintptr_t)to | (uintptr_t)from | (uintptr_t)args->bytes) % 4 || args->bytes > 64)
    memcpy(to, from, (size_t)args->bytes);
  else
    for (int64_t byte = 0; byte < args->bytes; byte += 4)
      ABUT_COPY_WORD(uint32_t, to + byte, from + byte);
}

/* No two rows of one launch may have the same destination. */
ABUT_INLINE void abut_add_row(const abut_transfer_args *args, int64_t k) {
  void *to = abut_row_at(&args->to, k);
  const void *from = abut_row_at(&args->from, k);
  for (int64_t n = 0; args->type == ABUT_FLOAT32 && n < args->bytes / 4; ++n)
    ((float *)to)[n] += ((const float *)from)[n];
  for (int64_t n = 0; args->type == ABUT_FLOAT64 && n < args->bytes / 8; ++n)
    ((double *)to)[n] += ((const double *)from)[n];
}

/* A selection makes several lists from one array of flags, each in ascending order. The flags lie
 * in planes of bytes, and list l takes the elements that have bit l % 8 in plane l / 8. The kernels
 * count each list in groups of 64 elements, and after a scan of the counts, write each group. */
enum { ABUT_SELECTION_GROUP = 64 };

typedef struct abut_selection_args {
  const uint8_t *flags; /* A plane has room for whole groups, unless it is the only one. */
  int64_t count, groups;
  int32_t *sizes;        /* [list][group] */
  int64_t *offsets;      /* the scan of `sizes` */
  const int32_t *values; /* what is listed for each element; if null, its index */
  int32_t *lists;
} abut_selection_args;

/* The product gathers the lowest bit of each of eight bytes in the top byte. */
ABUT_INLINE uint64_t abut_selected_in_group(const abut_selection_args *args, int64_t index) {
  const int64_t list = index / args->groups, first = index % args->groups * ABUT_SELECTION_GROUP;
  const int64_t count = ABUT_MIN(args->count - first, (int64_t)ABUT_SELECTION_GROUP);
  const uint8_t *flags = args->flags + list / 8 * args->groups * ABUT_SELECTION_GROUP + first;
  uint64_t mask = 0;
  int64_t k = 0;
  for (; k + 8 <= count; k += 8) {
    uint64_t word;
    ABUT_COPY_WORD(uint64_t, &word, flags + k);
    const uint64_t bits = word >> list % 8 & UINT64_C(0x0101010101010101);
    mask |= bits * UINT64_C(0x0102040810204080) >> 56 << k;
  }
  for (; k < count; ++k) mask |= (uint64_t)(flags[k] >> list % 8 & 1) << k;
  return mask;
}

ABUT_INLINE void abut_count_selected(const abut_selection_args *args, int64_t index) {
  args->sizes[index] = abut_count_bits64(abut_selected_in_group(args, index));
}

ABUT_INLINE void abut_write_selected(const abut_selection_args *args, int64_t index) {
  if (!args->sizes[index]) return;
  const int64_t first = index % args->groups * ABUT_SELECTION_GROUP;
  int32_t *to = args->lists + args->offsets[index];
  for (uint64_t rest = abut_selected_in_group(args, index); rest; rest &= rest - 1) {
    const uint32_t low = (uint32_t)rest;
    const int64_t element =
        first + (low ? abut_lowest_bit(low) : 32 + abut_lowest_bit((uint32_t)(rest >> 32)));
    *to++ = args->values ? args->values[element] : (int32_t)element;
  }
}

typedef struct abut_role_args {
  const uint8_t *from; /* null makes ghosts */
  uint8_t *to;
  uint64_t *error_flag; /* names a particle of `from` that is a ghost */
} abut_role_args;

ABUT_INLINE void abut_assign_role(const abut_role_args *args, int64_t i) {
  args->to[i] = args->from ? args->from[i] : (uint8_t)ABUT_ROLE_GHOST;
  if (args->from && args->from[i] == ABUT_ROLE_GHOST)
    abut_set_error(args->error_flag, abut_error_flag(ABUT_CAUSE_GHOST, i));
}

typedef struct abut_exclusion_args {
  const int64_t *offsets;
  int64_t base, count; /* The owned particles have `count` exclusions in all. */
  int32_t *lengths;    /* of each particle's list */
  const int32_t *sent; /* the particles that are ghosts elsewhere */
  const int64_t *firsts;
  int32_t *entries; /* those particles' exclusions, from each one's place in `firsts` on */
} abut_exclusion_args;

/* A list with bad offsets counts as empty, and the grid's build reports it. */
ABUT_INLINE void abut_count_exclusions(const abut_exclusion_args *args, int64_t i) {
  const int64_t begin = args->offsets[i], end = args->offsets[i + 1];
  const bool is_valid = args->base <= begin && begin <= end && end - args->base <= args->count;
  args->lengths[i] = is_valid ? (int32_t)(end - begin) : 0;
}

ABUT_INLINE void abut_list_exclusions(const abut_exclusion_args *args, int64_t k) {
  const int32_t i = args->sent[k];
  for (int32_t e = 0; e < args->lengths[i]; ++e)
    args->entries[args->firsts[k] + e] = (int32_t)(args->offsets[i] - args->base) + e;
}

#endif
