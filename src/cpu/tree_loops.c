/* The worker that each thread of a pass over a tree runs. Like loops.c, this file is compiled once
 * for each instruction set. */
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/tree/tree_geometry.h"
#include "core/tree/tree_query.h"
#include "cpu/list/pass.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/simd.h"
#include "cpu/tree/image_list.h"
#include "cpu/tree/nearest.h"
#include "cpu/tree/rows.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A pass over a tree's own particles writes its rows in no order, so this fetches one meanwhile. */
static void prefetch_row(const abut_tree_pass *pass, int32_t row) {
  const abut_list *list = &pass->list;
  const int64_t first = abut_padded_slot(&list->padding, row, 0),
                width = ABUT_MIN(list->padding.width, 64);
  __builtin_prefetch(list->lengths + row, 1);
  for (int64_t k = 0; k < width + 7 && list->padding.entry_stride == 1; k += 8) {
    const int64_t slot = first + ABUT_MIN(k, width - 1);
    __builtin_prefetch(list->j + slot, 1);
    if (list->distance) __builtin_prefetch(list->distance + slot, 1);
  }
}

__attribute__((noinline)) static void compute_geometry(const abut_tree_pass *pass, int32_t row) {
  abut_compute_row_geometry(pass, row, 0, 1);
}

/* Returns what to add to the total. Only a search for the nearest has `typical`, and only the
 * others have `images`. */
ABUT_INLINE uint64_t search_item(const abut_tree_pass *pass, int32_t item, double *typical,
                                 image_list *images, abut_chunk_queue *queue) {
  const abut_tree_query query = abut_tree_query_of(pass, item);
  const abut_padding *padding = &pass->fill.padding;
  const int32_t row = query.at.i;
  bool has_geometry = false;
  int64_t length = query.system.count ? -1 : 0;
  if (!images && row < pass->search.owned_rows) prefetch_row(pass, row);
  if (length < 0 && images && prepare_image_list(images, pass, &query))
    length = search_image_list(images, pass, row, &has_geometry);
  if (length < 0)
    length = images ? search_row(pass, &query, queue) : search_nearest(pass, &query, typical);
  for (int64_t entry = length; entry < padding->width && row < pass->search.owned_rows; ++entry)
    pass->fill.j[abut_padded_slot(padding, row, entry)] = padding->filler;
  const uint64_t found = abut_end_tree_row(pass, row, length);
  /* A row that has overflowed, or was abandoned, has slots that were never written. */
  if (pass->fills_geometry && !has_geometry && length == abut_filled_row(&pass->fill, row).count)
    compute_geometry(pass, row);
  return found;
}

ABUT_INLINE void search_items(const abut_tree_pass *pass, image_list *images,
                              abut_chunk_queue *queue) {
  const abut_entry_total total = abut_total_of(pass);
  double typical = 0;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    uint64_t found = 0;
    if (abut_atomic_load(total.count) > total.limit) return;
    for (int64_t item = chunk.begin; item < chunk.end && found <= total.limit; ++item)
      found += search_item(pass, (int32_t)item, &typical, images, queue);
    abut_atomic_add(total.count, found);
  }
}

static void search_nearest_items(abut_tree_pass pass, abut_chunk_queue *queue) {
  search_items(&pass, NULL, queue);
}

_Static_assert(sizeof(image_list) <= ABUT_WORKSPACE_BYTES, "an image list fits in a workspace");

static void search_rows(abut_tree_pass pass, abut_chunk_queue *queue) {
  image_list *images = take_workspace(&pass.search, queue);
  if (!images) return;
  images->box = NULL;
  search_items(&pass, images, queue);
}

static void search_tree(const void *shared, abut_chunk_queue *queue) {
  const abut_tree_pass *pass = shared;
  if (pass->kind == ABUT_TREE_NEAREST) {
    search_nearest_items(*pass, queue);
  } else if (pass->kind != ABUT_TREE_GEOMETRY) {
    search_rows(*pass, queue);
  } else {
    for (abut_chunk chunk; abut_take_chunk(queue, &chunk);)
      for (int64_t item = chunk.begin; item < chunk.end && !pass->list.state->status.error; ++item)
        compute_geometry(pass, abut_row_of_item(pass, (int32_t)item));
  }
}

abut_worker *const THIS_TABLE(tree_search) = search_tree;
