/* The worker that each thread of a search of walls runs. Like loops.c, this file is compiled once
 * for each instruction set. */
#include "core/runtime/error_flag.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_rule.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/simd.h"
#include "cpu/walls/selection.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_KEPT = 128 };

__attribute__((noinline)) static void list_entries(const abut_wall_pass *pass, int32_t i) {
  abut_near_point kept[MAX_KEPT];
  abut_wall_contact contacts[ABUT_MAX_WALL_CONTACTS];
  abut_sphere_search search = {&pass->walls, abut_wall_query_of(pass, i), kept, contacts,
                               MAX_KEPT,     ABUT_MAX_WALL_CONTACTS,      0,    0};
  if (pass->lists_near_points)
    abut_list_near_points(pass, i);
  else if (!abut_list_contacts(pass, &search, i, false))
    abut_fail_particle(pass, ABUT_CAUSE_WALL_CONTACTS, i);
}

static void search_walls(const void *shared, abut_chunk_queue *queue) {
  const abut_wall_pass *pass = shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    for (int64_t i = chunk.begin; pass->kind == ABUT_WALL_FILL && i < chunk.end; ++i)
      if (pass->list.lengths[i]) list_entries(pass, (int32_t)i);
    for (int64_t i = chunk.begin; pass->kind != ABUT_WALL_FILL && i < chunk.end; i += BLOCK_SIZE) {
      int32_t selected[BLOCK_SIZE];
      const int32_t count = select_particles(
          pass, (int32_t)i, (int32_t)ABUT_MIN(chunk.end - i, BLOCK_SIZE), selected);
      for (int32_t k = 0; k < count; ++k) list_entries(pass, selected[k]);
    }
  }
}

abut_worker *const THIS_TABLE(wall_search) = search_walls;
