/* Starts the parallel loop of a pass of a search of walls. Its threads run wall_loops.c. */
#include "core/runtime/call.h"
#include "core/walls/wall_pass.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <abut/detail/compiler.h>
#include <stdint.h>

enum { CHUNK_SIZE = 1024 };

void abut_cpu_search_walls(abut_call *call, const abut_wall_pass *pass) {
  const int64_t live = abut_particles_in_pass(pass);
  const int64_t before_ghosts = pass->particles.count - pass->particles.ghost_count;
  abut_parallel_for(
      call, *ABUT_TABLE_FOR(call->isa, wall_search), pass,
      abut_uses_skin(pass) ? abut_selected_count(pass) : ABUT_MIN(live, before_ghosts), CHUNK_SIZE);
}
