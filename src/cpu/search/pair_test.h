/* The slow path through a candidate list, which gives each hit of the prefilter to abut_test_pair.
 * It is taken for uncertain hits, periodic images and reverse pairs. mark_hits first
 * collects the hits at the tail of the pair buffer, and test_hits then tests them in place. */
#ifndef ABUT_CPU_SEARCH_PAIR_TEST_H
#define ABUT_CPU_SEARCH_PAIR_TEST_H

#include "core/build/binning.h"
#include "core/search/image.h"
#include "core/search/pair_test.h"
#include "core/search/search_args.h"
#include "cpu/list/pair_buffer.h"
#include "cpu/search/image_shift.h"
#include "cpu/search/prefilter.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stores the entry numbers of the `hits` in the vector that starts at entry `at`. An uncertain hit
 * is stored as its bitwise complement, which is negative. Returns the number of hits. */
ABUT_INLINE uint32_t mark_hits(int32_t *to, const vector_prefilter *prefilter, vint residuals,
                               size_t at, uint32_t hits) {
  compress(to, (lane_numbers() + (int32_t)at) ^ uncertain_lanes(prefilter, residuals), hits);
  return count_lanes(hits);
}

/* Replaces the marked hits with the indices that belong in row i, and returns their number.
 * `indices` and `images` are the candidate list's arrays. A null `images` means the primary
 * image. */
ABUT_INLINE uint32_t test_hits(pair_buffer *buffer, uint32_t count, int32_t i, bool adds_reverse,
                               const int32_t *indices, const int32_t *images) {
  const abut_search_args *args = &buffer->pass.search;
  const abut_variant variant = {args->grid.periodic, true};
  int32_t *hits = buffer_tail(buffer);
  uint32_t kept = 0;
  for (uint32_t k = 0; k < count; ++k) {
    /* With cutoffs by type, the prefilter has tested only their bound. */
    const bool known_inside = hits[k] >= 0 && args->rule.kind != ABUT_REACH_TYPES;
    const int32_t entry = hits[k] >= 0 ? hits[k] : ~hits[k], j = indices[entry];
    abut_query_image query_image = {.i = i, .adds_reverse = adds_reverse};
    if (images) expand_image(images[entry], query_image.image);
    const int row_mask =
        abut_test_pair(args, args->grid.box, variant, &query_image, j, known_inside);
    if (row_mask & ABUT_ROW_J) add_reverse_pair(buffer, &query_image, j);
    if (buffer->writes_images) set_images(buffer, kept, 1, abut_pack_image(query_image.image));
    hits[kept] = j;
    kept += row_mask & ABUT_ROW_I;
  }
  return kept;
}

#endif
