/* The flow of a refresh: checks a list's skin against the particles' current positions, and
 * recomputes the geometry of its entries. */
#ifndef ABUT_CORE_LIST_REFRESH_H
#define ABUT_CORE_LIST_REFRESH_H

#include "core/build/grid.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include <abut/abut.h>
#include <stdbool.h>

/* The result holds a search of the grid's latest build. `particles` has the same arrays. Unless
 * `reports_due`, the summary's `rebuild_due` is left alone. */
void abut_run_refresh(abut_call *call, const abut_grid *grid, const abut_particles *particles,
                      bool reports_due, abut_result *result);

/* Allocates what a refresh needs for particles that are not staged, and enqueues nothing. A
 * reserved call fails if the result has too little. */
void abut_prepare_refresh(abut_call *call, const abut_grid *grid, const abut_particles *particles,
                          const abut_rule *rule, abut_result *result);

/* Adds room for refreshes to a result that has just been reserved for searches of the grid. */
void abut_reserve_refresh(abut_call *call, const abut_grid *grid, abut_result *result);

#endif
