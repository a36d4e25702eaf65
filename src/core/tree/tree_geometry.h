/* The geometry of a list from a tree. It goes by rows, since each may have a box of its own. */
#ifndef ABUT_CORE_TREE_TREE_GEOMETRY_H
#define ABUT_CORE_TREE_TREE_GEOMETRY_H

#include "core/list/geometry_kernels.h"
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/search/image.h"
#include "core/tree/system_kernels.h"
#include "core/tree/tree_query.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

ABUT_INLINE void abut_store_missing(const abut_tree_pass *pass, int64_t slot) {
  const abut_list *list = &pass->list;
  const abut_entry_geometry zeros = ABUT_ZEROED;
  abut_store_geometry(list, slot, &zeros);
  if (pass->is_of_nearest && list->distance) list->distance[slot] = INFINITY;
  if (pass->is_of_nearest && list->distance32) list->distance32[slot] = INFINITY;
}

/* Computes the geometry of a row's slots: the one at `first`, and each `step` on from there. */
ABUT_INLINE void abut_compute_row_geometry(const abut_tree_pass *pass, int32_t i, int32_t first,
                                           int32_t step) {
  const abut_list *list = &pass->list;
  if (i >= list->owned_rows) return;
  const abut_slots row = abut_filled_row(&pass->fill, i);
  const int64_t stride = abut_entry_stride(&list->padding);
  for (int64_t entry = row.count + first; entry < list->padding.width; entry += step)
    abut_store_missing(pass, row.first + entry * stride);
  if (!row.count) return;

  const abut_box *box = &pass->tree.systems[abut_system_in(pass->system_of, i)].box;
  const abut_point from = abut_get_point(&pass->search.queries, i);
  const bool periodic = box->periodic;
  int32_t from_flags[3] = {0, 0, 0};
  if (periodic) abut_image_flags(box, from.x, from_flags);
  const bool only_shifts = abut_has_only_shifts(list);
  for (int64_t entry = first; entry < row.count; entry += step) {
    const int64_t slot = row.first + entry * stride, j = list->j[slot] - list->base;
    int32_t image[3] = {0, 0, 0}, to_flags[3] = {0, 0, 0};
    if (periodic) {
      abut_unpack_image(list->images[slot], image);
      ABUT_EACH_AXIS(k) to_flags[k] = pass->tree.image_flags[3 * j + k];
    }
    if (only_shifts) {
      ABUT_EACH_AXIS(k)
      list->shift[3 * slot + k] = (int32_t)((int64_t)image[k] + from_flags[k] - to_flags[k]);
      continue;
    }
    const abut_point to = abut_get_point(&pass->search.grid.view.particles, j);
    abut_entry_geometry geometry;
    abut_separate_wrapped(box, periodic, &from, from_flags, &to, to_flags, image,
                          &geometry.separation);
    geometry.contact_distance = abut_contact_distance(&pass->search.rule, from.radius, to.radius);
    abut_store_geometry(list, slot, &geometry);
  }
}

#endif
