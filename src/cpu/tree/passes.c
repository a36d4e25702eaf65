/* Starts the parallel loop of a pass over a tree. Its threads run tree_loops.c. */
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "core/tree/tree_query.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"

enum { CHUNK_SIZE = 256 };

void abut_cpu_search_tree(abut_call *call, const abut_tree_pass *pass) {
  abut_parallel_for(call, *ABUT_TABLE_FOR(call->isa, tree_search), pass, pass->list.rows,
                    CHUNK_SIZE);
  if (pass->kind != ABUT_TREE_FILL || !pass->fill.sorted || *pass->search.error_flag) return;
  abut_begin_stage(call, ABUT_STAGE_ORDER);
  abut_parallel_for(call, abut_cpu_loops(call)->sort_rows, &pass->fill, pass->search.owned_rows,
                    ABUT_ROW_CHUNK);
}
