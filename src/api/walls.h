/* The part of abut_search_walls that abut_update shares. */
#ifndef ABUT_API_WALLS_H
#define ABUT_API_WALLS_H

#include "core/walls/wall_search.h"
#include <abut/abut.h>

abut_status abut_search_checked_walls(abut_grid *grid, const abut_wall_request *request,
                                      abut_error *error);

#endif
