/* The kernel that gives each entry of a finished list the tag of its exclusion. */
#ifndef ABUT_CORE_LIST_TAG_KERNELS_H
#define ABUT_CORE_LIST_TAG_KERNELS_H

#include "core/list/list.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

/* With ABUT_LIST_TAGS_IN_J, a tag takes the bits of j from this one on. */
enum { ABUT_TAG_SHIFT = 30 };

typedef struct abut_tag_args {
  abut_list list;
  abut_particle_data from, to;
  bool same_set; /* The rows are the grid's own particles, so the exclusions of j apply too. */
  bool in_j;
} abut_tag_args;

ABUT_INLINE int abut_tag_of_pair(const abut_tag_args *args, int32_t i, int32_t j) {
  const abut_exclusion_span *spans = args->to.exclusion_spans;
  if (!args->from.exclusion_tags || (args->same_set && !abut_may_be_listed(spans[i], spans[j])))
    return 0;
  const int forward = abut_listed_tag(&args->from, i, &args->to, j);
  const int back = args->same_set ? abut_listed_tag(&args->to, j, &args->from, i) : forward;
  return ABUT_MIN(forward, back) % ABUT_NOT_LISTED;
}

ABUT_INLINE void abut_store_tag(const abut_tag_args *args, int64_t slot, int tag) {
  const abut_list *list = &args->list;
  if (list->tag) list->tag[slot] = (uint8_t)tag;
  if (args->in_j && tag)
    list->j[slot] = (int32_t)((uint32_t)list->j[slot] | (uint32_t)tag << ABUT_TAG_SHIFT);
}

ABUT_INLINE void abut_tag_entry(const abut_tag_args *args, int64_t slot) {
  const abut_list *list = &args->list;
  const int32_t i = abut_list_row(list, slot);
  abut_store_tag(args, slot, i < 0 ? 0 : abut_tag_of_pair(args, i, list->j[slot] - list->base));
}

#endif
