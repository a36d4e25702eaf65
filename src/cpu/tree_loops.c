/* The worker that each thread of a pass over a tree runs. Like loops.c, this file is compiled once
 * for each instruction set. */
#include "core/list/list.h"
#include "core/list/pass_output.h"
#include "core/runtime/atomics.h"
#include "core/tree/tree_geometry.h"
#include "core/tree/tree_query.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/simd.h"
#include "cpu/tree/nearest.h"
#include "cpu/tree/rows.h"
#include <stdint.h>

/* Returns what to add to the total. */
static uint64_t search_item(const abut_tree_pass *pass, int32_t item, abut_chunk_queue *queue) {
  const abut_tree_query query = abut_tree_query_of(pass, item);
  const abut_padding *padding = &pass->fill.padding;
  const int64_t length = !query.system.count               ? 0
                         : pass->kind == ABUT_TREE_NEAREST ? search_nearest(pass, &query)
                                                           : search_row(pass, &query, queue);
  for (int64_t entry = length; entry < padding->width && query.at.i < pass->search.owned_rows;
       ++entry)
    pass->fill.j[abut_padded_slot(padding, query.at.i, entry)] = padding->filler;
  return abut_end_tree_row(pass, query.at.i, length);
}

static void search_tree(const void *shared, abut_chunk_queue *queue) {
  const abut_tree_pass pass = *(const abut_tree_pass *)shared;
  const abut_entry_total total = abut_total_of(&pass);
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    if (pass.kind == ABUT_TREE_GEOMETRY) {
      for (int64_t row = chunk.begin; row < chunk.end; ++row)
        abut_compute_row_geometry(&pass, (int32_t)row, 0, 1);
      continue;
    }
    uint64_t found = 0;
    if (abut_atomic_load(total.count) > total.limit) return;
    for (int64_t item = chunk.begin; item < chunk.end && found <= total.limit; ++item)
      found += search_item(&pass, (int32_t)item, queue);
    abut_atomic_add(total.count, found);
  }
}

abut_worker *const THIS_TABLE(tree_search) = search_tree;
