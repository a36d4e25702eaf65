/* The exported functions of an update, and the checks of how its handles fit together. */
#include "core/history/update.h"
#include "api/context.h"
#include "api/validate.h"
#include "api/validate_walls.h"
#include "api/walls.h"
#include "common/error_format.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include <abut/abut.h>
#include <abut/geometry.h>
#include <stdbool.h>
#include <stdint.h>

static abut_status check_reserves(const abut_update_request *request, abut_error *error) {
  const abut_result *result = request->result;
  const abut_tracker *tracker = request->tracker;
  const bool reserved = request->grid->reserved;
  const int64_t count = request->particles.count;
  if (result->step.reserved != reserved || (tracker && tracker->step.reserved != reserved))
    return ABUT_REFUSE(error, "an update needs its grid, result and tracker all reserved, or none");
  if (!reserved) return ABUT_OK;
  if (!result->reserved_for_updates)
    return ABUT_REFUSE(error,
                       "an update needs a result that was reserved with ABUT_RESERVE_UPDATE");
  ABUT_TRY(abut_check_capacity(true, request->grid->capacity, count, error));
  ABUT_TRY(abut_check_capacity(true, result->step.reserved_particles, count, error));
  if (!tracker) return ABUT_OK;
  ABUT_TRY(abut_check_capacity(true, tracker->step.reserved_particles, count, error));
  return abut_check_slots(tracker, result, error);
}

static abut_status check_handles(const abut_update_request *request, abut_error *error) {
  const abut_tracker *tracker = request->tracker;
  ABUT_TRY(abut_check_compatible(request->grid->context, request->result->step.context, error));
  ABUT_TRY(abut_check_pair_layout(request->result, error));
  if (request->result->options.layout == ABUT_LAYOUT_COUNTS)
    return ABUT_REFUSE(error, "an update needs a list, which ABUT_LAYOUT_COUNTS does not have");
  if (request->result->options.layout == ABUT_LAYOUT_PADDED && abut_has_geometry(request->result))
    return ABUT_REFUSE(error, "an update stores no geometry in a padded list: use abut/geometry.h");
  ABUT_TRY(abut_check_list_size(request->result, request->search.rows,
                                request->search.rows - request->search.ghost_rows, error));
  if (tracker && !tracker->serves_updates)
    return ABUT_REFUSE(error, "an update needs a tracker that was created with ABUT_TRACK_UPDATES");
  if (tracker) ABUT_TRY(abut_check_trackable(request->grid, request->result, tracker, error));
  return check_reserves(request, error);
}

/* An update that would be refused for its walls must not begin. */
static abut_status check_walls(const abut_grid *grid, const abut_particles *particles,
                               const abut_wall_search *search, abut_wall_request *request,
                               abut_error *error) {
  ABUT_TRY(abut_check_particles(grid->context, particles, true, &request->particles, error));
  ABUT_TRY(abut_check_wall_search(grid, search, NULL, request, error));
  if (request->search.result->step.reserved == grid->reserved) return ABUT_OK;
  return ABUT_REFUSE(
      error, "an update needs the result of its walls reserved if its grid is, and only then");
}

abut_status abut_update(abut_grid *grid, const abut_particles *particles, const abut_reach *reach,
                        const abut_search_options *options, abut_result *result,
                        abut_tracker *tracker, abut_error *error) {
  abut_update_request request = {.grid = grid, .result = result, .tracker = tracker};
  abut_wall_request walls = {.grid = grid, .pairs = result};
  abut_search_options taken;
  abut_rule rule;
  ABUT_REQUIRE(result, error);
  ABUT_TRY(abut_check_build(grid, particles, reach, true, &request.particles, &rule, error));
  if (grid->is_of_domain)
    return ABUT_REFUSE(error,
                       "on a domain's grid this would miss other ranks: use abut_mpi_update");
  if (abut_needs_tree(&request.particles, &rule))
    return ABUT_REFUSE(error, "an update takes no batch, and no ABUT_REACH_NEAREST");
  ABUT_TRY(abut_check_search_options(options, &taken, &request.search, error));
  if (taken.queries || taken.reach)
    return ABUT_REFUSE(error, "an update takes no queries, and no reach in its options");
  request.search.rule = rule;
  request.search.rows = request.particles.count;
  request.search.ghost_rows = request.particles.ghost_count;
  request.search.needs_row_indices = tracker;
  ABUT_TRY(abut_check_symmetry(&rule, result, error));
  ABUT_TRY(check_handles(&request, error));
  if (taken.walls) ABUT_TRY(check_walls(grid, particles, taken.walls, &walls, error));

  abut_call call = abut_call_with(grid, result->step.context, abut_mode_for(grid->reserved), error);
  abut_run_update(&call, &request);
  if (tracker) grid->tracked_by_index = !request.particles.ids;
  ABUT_TRY(abut_call_end(&call));
  return taken.walls ? abut_search_checked_walls(grid, &walls, error) : ABUT_OK;
}

abut_status abut_result_geometry_checked(const abut_result *result, int32_t version,
                                         abut_geometry_view *view, abut_error *error) {
  ABUT_TRY(abut_check_view_version(version, error));
  ABUT_REQUIRE(result, error);
  ABUT_REQUIRE(view, error);
  if (!result->is_updated && !result->reserved_for_updates)
    return ABUT_REFUSE(error, "the result has not been updated since its latest search, or "
                              "reserved with ABUT_RESERVE_UPDATE");
  if (!result->has_view)
    return ABUT_REFUSE(error, "a periodic list that stores shifts or vectors has no geometry view: "
                              "read those fields, or do not ask for them");
  *view = result->geometry_view;
  return ABUT_OK;
}
