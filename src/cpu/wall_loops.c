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

__attribute__((noinline)) static void list_entries(const abut_wall_pass *pass,
                                                   abut_wall_query query, int32_t i) {
  abut_near_point kept[MAX_KEPT];
  abut_wall_contact contacts[ABUT_MAX_WALL_CONTACTS];
  abut_sphere_search search = {.walls = &pass->walls,
                               .query = query,
                               .kept = kept,
                               .contacts = contacts,
                               .max_kept = MAX_KEPT,
                               .max_contacts = ABUT_MAX_WALL_CONTACTS};
  if (pass->lists_near_points)
    abut_list_near_points(pass, query, i);
  else if (!abut_list_contacts(pass, &search, i, false))
    abut_fail_particle(pass, ABUT_CAUSE_WALL_CONTACTS, i);
}

/* A chunk has places in the pass's `selected`. */
static void search_with_skin(const abut_wall_pass *pass, abut_chunk chunk) {
  abut_wall_query query;
  for (int64_t k = chunk.begin; k < chunk.end; ++k)
    if (abut_selected_query(pass, &pass->walls, k, &query))
      list_entries(pass, query, pass->selected[k]);
}

/* A chunk has particles. */
static void search_without_skin(const abut_wall_pass *pass, abut_chunk chunk) {
  for (int32_t i = (int32_t)chunk.begin; pass->kind == ABUT_WALL_FILL && i < chunk.end; ++i)
    if (pass->list.lengths[i]) list_entries(pass, abut_wall_query_of(pass, i), i);
  for (int64_t i = chunk.begin; pass->kind != ABUT_WALL_FILL && i < chunk.end; i += BLOCK_SIZE) {
    int32_t selected[BLOCK_SIZE];
    const int32_t count =
        select_particles(pass, (int32_t)i, (int32_t)ABUT_MIN(chunk.end - i, BLOCK_SIZE), selected);
    for (int32_t k = 0; k < count; ++k)
      list_entries(pass, abut_wall_query_of(pass, selected[k]), selected[k]);
  }
}

static void search_walls(const void *shared, abut_chunk_queue *queue) {
  const abut_wall_pass *pass = shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);)
    (abut_uses_skin(pass) ? search_with_skin : search_without_skin)(pass, chunk);
}

abut_worker *const THIS_TABLE(wall_search) = search_walls;
