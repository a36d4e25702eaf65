#include "api/private.h"

#include "core/history/update.h"
#include "core/walls/wall_tracker.h"
#include "cpu/backend.h"
#include <stddef.h>

abut_context abut_host_context(const abut_context *context) {
  return (abut_context){.backend = abut_cpu_backend(),
                        .allocators[ABUT_SPACE_HOST] = context->allocators[ABUT_SPACE_HOST],
                        .base = context->base,
                        .device = -1};
}

abut_status abut_check_owned(abut_grid *grid, const abut_particles *owned, double largest_radius,
                             abut_result *result, abut_tracker *tracker, bool *is_due,
                             abut_error *error) {
  const abut_update_request request = {
      .grid = grid, .particles = *owned, .result = result, .tracker = tracker};
  abut_call call = abut_call_with(grid, result->step.context, ABUT_CALL_GROWING, error);
  *is_due = abut_owned_need_rebuild(&call, &request, largest_radius);
  return abut_call_end(&call);
}

abut_status abut_track_found_walls(abut_grid *grid, const abut_wall_search *search,
                                   bool only_allocates, abut_error *error) {
  abut_call call = abut_call_with(grid, search->result->step.context, ABUT_CALL_GROWING, error);
  if (only_allocates) {
    abut_prepare_wall_track(&call, search);
  } else {
    abut_track_walls(&call, search);
    abut_finish_step(&call, &search->tracker->step);
  }
  return abut_call_end(&call);
}

const abut_private_functions *abut_get_private_functions(int32_t version) {
#define LIST(function) function,
  static const abut_private_functions functions = {ABUT_PRIVATE_FUNCTIONS(LIST)};
  return version == ABUT_PRIVATE_VERSION ? &functions : NULL;
}
