/* Where the passes of a search write. An unsorted half pair list takes one pass, which appends. Any
 * other list is made of rows, and takes two: a count of each row's length, and after a scan of the
 * lengths, a fill. A padded list needs only the fill. In each back end only list/pair_buffer and
 * list/count_cache read these structs.
 *
 * Indices and offsets in a list include the caller's index base. */
#ifndef ABUT_CORE_LIST_PASS_OUTPUT_H
#define ABUT_CORE_LIST_PASS_OUTPUT_H

#include "core/list/list.h"
#include "core/runtime/atomics.h"
#include "core/runtime/error_flag.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include <abut/detail/compiler.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_entry_total {
  uint64_t *count; /* All threads add their entries here. */
  uint64_t limit;  /* The pass may stop once the count exceeds this; UINT64_MAX is no limit. */
} abut_entry_total;

/* The append pass serves only ABUT_KIND_HALF. It writes each pair with i <= j, in any order. */
typedef struct abut_append_output {
  abut_entry_total total;
  int32_t *i, *j;
  int64_t *images;   /* null if the list has no geometry, or no periodic axis */
  uint64_t capacity; /* Entries beyond this are only counted. */
  int32_t base;
} abut_append_output;

/* The count cache is memory in which a count may save what it finds, so that the fill need not
 * search again. The flow of the search owns it, and gives the same one to both passes. */
typedef struct abut_count_cache {
  void *memory; /* null if there is no cache */
  int64_t bytes;
  uint64_t capacity;      /* the indices that a list as large as the last would need, or 0 */
  int32_t *spare_entries; /* null, or more memory that has room for that many indices */
  bool needs_images;      /* The fill will write images. */
} abut_count_cache;

typedef struct abut_count_output {
  abut_entry_total total;
  int32_t *row_lengths; /* null if only the total is wanted */
  abut_count_cache cache;
  uint64_t *distance_tests; /* null, or where to add the number of float32 distance tests */
} abut_count_output;

/* A row is shared if several threads may add to it, as happens with reverse pairs. They then claim
 * their slots. Only a query's own hits in a row that is not padded need no claim: they fill that
 * row from its start, and the claims take it from its end. */
typedef struct abut_fill_output {
  const int64_t *offsets; /* null if the list is padded */
  int32_t *j;
  int64_t *images;  /* as in an append */
  int32_t *lengths; /* the slots claimed in each row, from 0; in the end, a padded row's length */
  abut_count_cache cache;
  int32_t base;
  bool sorted;        /* The fill ends by sorting each row. */
  void *sort_scratch; /* as much as the back end asked for */

  /* These members serve a padded list, which has had no count pass. */
  abut_padding padding;
  abut_entry_total total;
  uint64_t *needed_width;
} abut_fill_output;

/* These are consecutive entries of a row, from the slot `first` on. */
typedef struct abut_slots {
  int64_t first, count;
} abut_slots;

/* Returns the slots of a row that has been filled. */
ABUT_INLINE abut_slots abut_filled_row(const abut_fill_output *output, int64_t row) {
  abut_slots slots;
  if (output->offsets) {
    slots.first = output->offsets[row] - output->base;
    slots.count = output->offsets[row + 1] - output->offsets[row];
  } else {
    slots.first = abut_padded_slot(&output->padding, row, 0);
    slots.count = ABUT_MIN(output->lengths[row], output->padding.width);
  }
  return slots;
}

/* Returns the slots for `count` more entries in a padded row that has `length` so far. Those that
 * do not fit get none, and fail the search. */
ABUT_INLINE abut_slots abut_extend_padded_row(const abut_fill_output *output, int32_t row,
                                              uint32_t length, uint32_t count) {
  const int64_t room = (int64_t)output->padding.width - length;
  const abut_slots slots = {abut_padded_slot(&output->padding, row, length),
                            ABUT_MAX(ABUT_MIN(room, (int64_t)count), INT64_C(0))};
  if (room < count) abut_atomic_max(output->needed_width, (uint64_t)length + count);
  return slots;
}

/* Claims slots in a shared row. */
ABUT_INLINE abut_slots abut_claim_slots(const abut_fill_output *output, int32_t row,
                                        uint32_t count) {
  const uint32_t claimed = (uint32_t)abut_atomic_add32(&output->lengths[row], (int32_t)count);
  if (!output->offsets) return abut_extend_padded_row(output, row, claimed, count);
  const abut_slots slots = {output->offsets[row + 1] - output->base - claimed - count, count};
  assert(slots.first >= output->offsets[row] - output->base);
  return slots;
}

/* Adds to the length of a row that other threads may add to as well. */
ABUT_INLINE void abut_add_to_row_length(const abut_search_args *search,
                                        const abut_count_output *output, int32_t row,
                                        int32_t more) {
  if (abut_atomic_add32(&output->row_lengths[row], more) > INT32_MAX - more)
    abut_set_error(search->error_flag, abut_error_flag(ABUT_CAUSE_ROW, row));
}

/* Records how many entries a query has found for its own row. */
ABUT_INLINE void abut_count_row(const abut_search_args *search, const abut_count_output *output,
                                bool has_radii_or_filters, int32_t row, int64_t length) {
  if (!output->row_lengths) return;
  if (length > INT32_MAX)
    abut_set_error(search->error_flag, abut_error_flag(ABUT_CAUSE_ROW, row));
  else if (has_radii_or_filters && abut_adds_reverse_pairs(search))
    abut_add_to_row_length(search, output, row, (int32_t)length);
  else
    output->row_lengths[row] = (int32_t)length;
}

ABUT_INLINE void abut_count_reverse_pairs(const abut_search_args *search,
                                          const abut_count_output *output, int32_t j,
                                          int32_t count) {
  if (output->row_lengths) abut_add_to_row_length(search, output, j, count);
}

/* Writes the query into a slot that was claimed in the row of one of its hits. */
ABUT_INLINE void abut_write_reverse_pair(const abut_fill_output *output,
                                         const abut_query_image *query, int64_t slot) {
  output->j[slot] = query->i + output->base;
  if (output->images) output->images[slot] = -abut_pack_image(query->image);
}

#endif
