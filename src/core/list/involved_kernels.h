/* The kernels that select the involved particles: those whose count is not 0. */
#ifndef ABUT_CORE_LIST_INVOLVED_KERNELS_H
#define ABUT_CORE_LIST_INVOLVED_KERNELS_H

#include "core/list/list.h"
#include <abut/detail/compiler.h>
#include <stdint.h>

/* The selection keeps the particles in order, in three steps: count the involved in each group of
 * this many rows, scan those counts, and write each group at its offset. */
enum { ABUT_INVOLVED_GROUP = 16 };

typedef struct abut_involved_args {
  abut_list list;
  int32_t *sizes;   /* [groups] */
  int64_t *offsets; /* [groups + 1]: the scan of `sizes` */
  int64_t groups;
} abut_involved_args;

ABUT_INLINE void abut_count_involved(const abut_involved_args *args, int64_t group) {
  const int64_t end = ABUT_MIN((group + 1) * ABUT_INVOLVED_GROUP, (int64_t)args->list.owned_rows);
  int32_t size = 0;
  for (int64_t row = group * ABUT_INVOLVED_GROUP; row < end; ++row)
    size += args->list.counts[row] != 0;
  args->sizes[group] = size;
}

ABUT_INLINE void abut_write_involved(const abut_involved_args *args, int64_t group) {
  const abut_list *list = &args->list;
  int64_t next = args->offsets[group];
  for (int64_t row = group * ABUT_INVOLVED_GROUP; next < args->offsets[group + 1]; ++row) {
    if (!list->counts[row]) continue;
    list->involved[next] = (int32_t)row + list->base;
    list->involved_counts[next++] = list->counts[row];
  }
  if (group == args->groups - 1)
    list->state->summary.involved_count = list->state->listed_involved = next;
}

#endif
