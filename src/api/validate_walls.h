/* Checks the caller's walls and the arguments of a search of them, and fills in their defaults. */
#ifndef ABUT_API_VALIDATE_WALLS_H
#define ABUT_API_VALIDATE_WALLS_H

#include "core/walls/wall_search.h"
#include <abut/abut.h>
#include <stdint.h>

abut_status abut_check_walls_options(const abut_walls_options *given, abut_walls_options *options,
                                     abut_error *error);

/* Copies each of the options' walls to `walls`, and checks all its numbers. */
abut_status abut_check_walls(const abut_walls_options *options, int32_t base, abut_wall *walls,
                             abut_error *error);

/* `request->particles` must have passed abut_check_particles. This checks the rest of a request.
 * `reserving` is null, or a result that is being reserved, which needs only the walls. */
abut_status abut_check_wall_search(const abut_grid *grid, const abut_wall_search *given,
                                   abut_result *reserving, abut_wall_request *request,
                                   abut_error *error);

#endif
