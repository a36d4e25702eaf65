/* Runs a pass of a search of walls, as a parallel loop over the particles. */
#include "core/runtime/call.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_rule.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include <stdbool.h>
#include <stdint.h>

enum { CHUNK_SIZE = 1024, MAX_KEPT = 128 };

__attribute__((noinline)) static void list_entries(const abut_wall_pass *pass, int32_t i) {
  abut_near_point kept[MAX_KEPT];
  abut_wall_contact contacts[ABUT_MAX_WALL_CONTACTS];
  abut_sphere_search search = {.kept = kept,
                               .contacts = contacts,
                               .max_kept = MAX_KEPT,
                               .max_contacts = ABUT_MAX_WALL_CONTACTS,
                               .max_leaves = INT32_MAX};
  if (pass->lists_near_points)
    abut_list_near_points(pass, i);
  else if (!abut_list_contacts(pass, &search, i, false))
    abut_refuse_contacts(pass, i);
}

static void search(const void *shared, abut_chunk_queue *queue) {
  const abut_wall_pass pass = *(const abut_wall_pass *)shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);)
    for (int32_t i = (int32_t)chunk.begin; i < chunk.end; ++i)
      if (pass.kind == ABUT_WALL_FILL ? pass.list.lengths[i] : abut_select_particle(&pass, i))
        list_entries(shared, i);
}

void abut_cpu_search_walls(abut_call *call, const abut_wall_pass *pass) {
  abut_parallel_for(call, search, pass, abut_particles_in_pass(pass), CHUNK_SIZE);
}
