/* Gives a finished list its tags, with the same result as abut_tag_entry. It rules out most entries
 * of a row a vector at a time, from the spans of their exclusions. */
#ifndef ABUT_CPU_LIST_TAGS_H
#define ABUT_CPU_LIST_TAGS_H

#include "core/list/list.h"
#include "core/list/tag_kernels.h"
#include "core/runtime/bits.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/search/exclusion_spans.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdint.h>
#include <string.h>

/* Tags the entries of a row of the grid's own particles, which lie in consecutive slots. */
ABUT_INLINE void tag_row(const abut_tag_args *args, int32_t i, int64_t begin, int64_t end) {
  const abut_list *list = &args->list;
  const abut_exclusion_span *spans = args->to.exclusion_spans;
  for (int64_t first = begin; first < end; first += LANES) {
    const uint32_t count = (uint32_t)ABUT_MIN(end - first, (int64_t)LANES);
    int32_t others[LANES];
    store_ints(others, load_first(list->j + first, count, i + list->base) - list->base);
    for (uint32_t near = may_be_listed(spans[i], gather_ints(spans, others)) & first_lanes(count);
         near; near &= near - 1) {
      const int lane = abut_lowest_bit(near);
      abut_store_tag(args, first + lane, abut_tag_of_pair(args, i, others[lane]));
    }
  }
}

/* This worker serves a list with offsets, whose particles have tags. */
static void tag_rows(const void *shared, abut_chunk_queue *queue) {
  const abut_tag_args args = *(const abut_tag_args *)shared;
  const abut_list *list = &args.list;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    for (int64_t row = chunk.begin; row < chunk.end; ++row) {
      const int64_t begin = list->offsets[row] - list->base,
                    end = list->offsets[row + 1] - list->base;
      if (list->tag) memset(list->tag + begin, 0, (size_t)(end - begin));
      tag_row(&args, (int32_t)row, begin, end);
    }
  }
}

#endif
