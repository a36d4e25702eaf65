/* The flow of a search, from a built grid to a finished list. */
#ifndef ABUT_CORE_SEARCH_SEARCH_H
#define ABUT_CORE_SEARCH_SEARCH_H

#include "core/build/grid.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include "core/search/plan.h"
#include <abut/abut.h>
#include <stdint.h>

void abut_run_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                     abut_result *result);

/* Allocates for searches of up to `capacity` entries, and leaves the result with empty rows. */
void abut_reserve_search(abut_call *call, const abut_grid *grid, const abut_request *request,
                         int64_t capacity, abut_result *result);

#endif
