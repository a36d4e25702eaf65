/* The flows that search walls, and that reserve a result for it. */
#ifndef ABUT_CORE_WALLS_WALL_SEARCH_H
#define ABUT_CORE_WALLS_WALL_SEARCH_H

#include "core/build/grid.h"
#include "core/history/tracker.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include "core/walls/walls.h"
#include <abut/abut.h>
#include <stdint.h>

/* The first two must have been checked. The particles have only the arrays that walls use. */
typedef struct abut_wall_request {
  abut_wall_search search;
  abut_particles particles;
  /* If an update of these particles has just been made, these are its handles. */
  const abut_grid *grid;
  const abut_result *pairs;
} abut_wall_request;

/* Searches the walls, and tracks the contacts if the request has a tracker. */
void abut_run_wall_search(abut_call *call, const abut_wall_request *request);

void abut_reserve_wall_search(abut_call *call, const abut_wall_request *request, int64_t capacity);

#endif
