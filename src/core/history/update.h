/* The flow of abut_update, which keeps a Verlet list and its history valid. */
#ifndef ABUT_CORE_HISTORY_UPDATE_H
#define ABUT_CORE_HISTORY_UPDATE_H

#include "core/build/grid.h"
#include "core/history/tracker.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include "core/search/search.h"
#include <abut/abut.h>
#include <stdbool.h>

/* These are the caller's arguments, after they have been checked. The handles are all reserved or
 * all growing. */
typedef struct abut_update_request {
  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker; /* may be null */
  abut_particles particles;
  abut_request search;
} abut_update_request;

void abut_run_update(abut_call *call, const abut_update_request *request);

/* Makes room for updates in a result that has just been reserved for searches. */
void abut_reserve_update(abut_call *call, const abut_grid *grid, abut_result *result);

/* Returns true if the list stores what tells two images of a pair apart. Its box may then be
 * narrow, and abut/geometry.h cannot serve it. */
bool abut_stores_images(const abut_result *result);

/* This is the flow of abut_check_owned. It reads only the request's handles and particles. */
bool abut_owned_need_rebuild(abut_call *call, const abut_update_request *request,
                             double largest_radius);

#endif
