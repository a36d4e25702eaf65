/* The exported functions of a result: search, refresh, reserve, and access to the outputs. */
#include "core/list/result.h"
#include "api/context.h"
#include "api/readback.h"
#include "api/validate.h"
#include "api/validate_walls.h"
#include "common/error_format.h"
#include "common/particle_columns.h"
#include "common/sized_struct.h"
#include "core/history/update.h"
#include "core/list/list.h"
#include "core/list/refresh.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/error.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/step_status.h"
#include "core/search/search.h"
#include "core/walls/wall_search.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static abut_status check_padding(const abut_result_options *options, abut_error *error) {
  const bool column_major = options->flags & ABUT_LIST_COLUMN_MAJOR;
  if (options->layout != ABUT_LAYOUT_PADDED && (options->width || options->filler || column_major))
    return ABUT_REFUSE(error,
                       "a width, a filler and ABUT_LIST_COLUMN_MAJOR need ABUT_LAYOUT_PADDED");
  if (options->layout == ABUT_LAYOUT_PADDED && options->width < 1)
    return ABUT_REFUSE(error, "ABUT_LAYOUT_PADDED needs a width of at least 1");
  if (column_major && options->flags & ABUT_LIST_SORTED)
    return ABUT_REFUSE(error, "a column-major list cannot be sorted");
  return ABUT_OK;
}

/* Adds ABUT_FIELD_OVERLAP, which every list of walls has. */
static abut_status check_wall_fields(abut_result_options *options, abut_error *error) {
  const uint32_t only_of_walls = ABUT_FIELD_BARYCENTRIC | ABUT_FIELD_LOCAL_POINT;
  const uint32_t shared = ABUT_FIELD_SHIFT | ABUT_FIELD_OVERLAP | ABUT_FIELD_TOUCHING;
  if (!abut_lists_walls(options))
    return options->fields & only_of_walls
               ? ABUT_REFUSE(error, "ABUT_FIELD_BARYCENTRIC and LOCAL_POINT need a layout of walls")
               : ABUT_OK;
  if (options->flags & ~(uint32_t)ABUT_LIST_SORTED || options->fields & ~(only_of_walls | shared))
    return ABUT_REFUSE(error, "a list of walls takes only ABUT_LIST_SORTED, and the fields SHIFT, "
                              "TOUCHING, BARYCENTRIC and LOCAL_POINT");
  options->fields |= ABUT_FIELD_OVERLAP;
  return ABUT_OK;
}

/* Checks the options, and adds ABUT_FIELD_COUNTS where another option implies it. */
static abut_status check_options(abut_result_options *options, abut_error *error) {
  ABUT_CHECK_RANGE(options->layout, ABUT_LAYOUT_NEAR_WALLS, error);
  ABUT_CHECK_RANGE(options->flags,
                   ABUT_LIST_FULL | ABUT_LIST_SORTED | ABUT_LIST_COLUMN_MAJOR | ABUT_LIST_TAGS_IN_J,
                   error);
  ABUT_CHECK_RANGE(options->fields, abut_all_fields(), error);
  ABUT_CHECK_RANGE(options->unused, 0, error);
  const bool counts_only = options->layout == ABUT_LAYOUT_COUNTS;
  const bool has_geometry = options->fields & ABUT_GEOMETRY_FIELDS;
  ABUT_TRY(check_padding(options, error));
  ABUT_TRY(check_wall_fields(options, error));
  if (has_geometry && options->flags & ABUT_LIST_TAGS_IN_J)
    return ABUT_REFUSE(error,
                       "a list with ABUT_LIST_TAGS_IN_J stores no geometry: use ABUT_FIELD_TAG");
  if (counts_only && (has_geometry || abut_wants_tags(options)))
    return ABUT_REFUSE(error, "ABUT_LAYOUT_COUNTS has no list, and so no fields for each pair");
  if (counts_only || options->fields & ABUT_FIELD_INVOLVED) options->fields |= ABUT_FIELD_COUNTS;
  return ABUT_OK;
}

abut_status abut_result_create(abut_grid *grid, const abut_result_options *options,
                               abut_result **result, abut_error *error) {
  abut_result_options taken;
  ABUT_REQUIRE(result, error);
  *result = NULL;
  ABUT_REQUIRE(grid, error);
  ABUT_TRY(ABUT_TAKE(&taken, options, error));
  ABUT_TRY(check_options(&taken, error));

  abut_call call = abut_blocking_call(grid->context, grid->options.stream, error);
  abut_result *created = ABUT_NEW_STEP_HANDLE(&call, grid->context, abut_result);
  if (created) {
    created->options = taken;
    ABUT_PUBLISH_STATUS(&created->host_state);
    ABUT_CREATE_STATE(&call, &created->step, abut_result_state, &created->host_state);
    abut_result_empty(created);
  }
  if (abut_call_end(&call) == ABUT_OK)
    *result = created;
  else
    abut_result_destroy(created);
  return call.status;
}

void abut_result_destroy(abut_result *result) {
  if (!result) return;
  abut_call call = abut_call_begin(result->step.context, NULL);
  abut_result_empty(result);
  abut_release_state(&result->step);
  abut_call_end(&call);
  abut_context_release(result->step.context, result->step.self);
}

abut_status abut_search(abut_grid *grid, const abut_search_options *options, abut_result *result,
                        abut_error *error) {
  abut_request request;
  abut_particles queries;
  ABUT_TRY(abut_check_search(grid, options, result, true, &request, &queries, error));
  ABUT_TRY(abut_check_capacity(result->step.reserved, result->step.reserved_particles, request.rows,
                               error));
  abut_call call =
      abut_call_with(grid, result->step.context, abut_mode_for(result->step.reserved), error);
  call.cancel = grid->options.cancel;
  abut_run_search(&call, grid, &request, result);
  return abut_call_end(&call);
}

static bool has_same_arrays(const abut_particles *a, const abut_particles *b) {
  for (int column = 0; column < ABUT_COLUMN_COUNT; ++column)
    if (!abut_get_column(a, column) != !abut_get_column(b, column)) return false;
  return !a->live_count == !b->live_count;
}

abut_status abut_refresh(abut_grid *grid, const abut_particles *particles, abut_result *result,
                         abut_error *error) {
  abut_particles current;
  ABUT_TRY(abut_check_current(grid, result, error));
  if (result->options.layout == ABUT_LAYOUT_PADDED)
    return ABUT_REFUSE(error, "a padded list has no refresh: use abut_update");
  ABUT_TRY(abut_check_particles(grid->context, particles, true, &current, error));
  ABUT_TRY(abut_check_one_system(&current, "a refresh", error));
  ABUT_TRY(abut_match_radii(&current, &grid->rule, error));
  const abut_particles *reference = &grid->particle_desc;
  if (current.type != reference->type || current.dimensions != reference->dimensions ||
      current.periodic != reference->periodic ||
      (current.count && reference->count && !has_same_arrays(&current, reference)))
    return ABUT_REFUSE(error, "a refresh needs the same arrays, type, dimensions and periodic axes "
                              "as the build");
  if (current.periodic) ABUT_REQUIRE(particles->box, error);
  ABUT_TRY(abut_check_capacity(result->step.reserved, result->step.reserved_particles,
                               current.count, error));

  abut_call call =
      abut_call_with(grid, result->step.context, abut_mode_for(result->step.reserved), error);
  abut_run_refresh(&call, grid, &current, true, result);
  return abut_call_end(&call);
}

static void reserve(abut_call *call, const abut_grid *grid, abut_request *request,
                    const abut_buffers *buffers, abut_result *result) {
  const bool for_updates = buffers->flags & ABUT_RESERVE_UPDATE;
  /* The update of a half list may have a tracker. */
  request->needs_row_indices = for_updates && !(result->options.flags & ABUT_LIST_FULL);
  abut_result_empty(result);
  result->reserved_for_refresh = buffers->flags;
  abut_use_callers_buffers(result, buffers, request->rows, grid->particle_desc.system_count);
  abut_reserve_search(call, grid, request, buffers->capacity, result);
  if (buffers->flags & ABUT_RESERVE_REFRESH || (for_updates && abut_has_geometry(result)))
    abut_reserve_refresh(call, grid, result);
  if (for_updates) abut_reserve_update(call, grid, result);
  if (!abut_ok(call)) abut_result_empty(result);
  abut_result_reset_state(call, result);
}

/* The particles to come are taken to be like the grid's. */
static abut_status reserve_for_walls(abut_grid *grid, const abut_search_options *given,
                                     const abut_buffers *buffers, abut_result *result,
                                     abut_error *error) {
  abut_search_options options;
  ABUT_TRY(abut_check_built(grid, error));
  ABUT_TRY(abut_check_compatible(grid->context, result->step.context, error));
  ABUT_TRY(ABUT_TAKE_AS(&options, given, "options", error));
  if (!options.walls)
    return ABUT_REFUSE(error, "the reserve of a result of walls needs options->walls");
  abut_wall_request request = {.particles = grid->particle_desc};
  request.particles.count = grid->capacity;
  request.particles.x = request.particles.y = request.particles.z = &request;
  ABUT_TRY(abut_check_wall_search(grid, options.walls, result, &request, error));
  abut_call call = abut_call_with(grid, result->step.context, ABUT_CALL_RESERVING, error);
  abut_check_buffers(&call, result, buffers);
  if (abut_ok(&call)) {
    abut_result_empty(result);
    abut_use_callers_buffers(result, buffers, grid->capacity, 0);
    abut_reserve_wall_search(&call, &request, buffers->capacity);
    if (!abut_ok(&call)) abut_result_empty(result);
    abut_result_reset_state(&call, result);
  }
  return abut_call_end(&call);
}

abut_status abut_result_reserve(abut_grid *grid, const abut_search_options *options,
                                const abut_buffers *buffers, abut_result *result,
                                abut_error *error) {
  abut_request request;
  abut_particles queries;
  abut_buffers taken;
  ABUT_REQUIRE(result, error);
  ABUT_TRY(ABUT_TAKE(&taken, buffers, error));
  ABUT_TRY(abut_check_range(taken.capacity, INT64_C(1) << 56, "buffers->capacity", error));
  ABUT_TRY(abut_check_range(taken.flags, ABUT_RESERVE_REFRESH | ABUT_RESERVE_UPDATE,
                            "buffers->flags", error));
  ABUT_TRY(abut_check_range(taken.unused, 0, "buffers->unused", error));
  if (abut_lists_walls(&result->options))
    return reserve_for_walls(grid, options, &taken, result, error);
  ABUT_TRY(abut_check_search(grid, options, result, false, &request, &queries, error));
  if (!taken.capacity) taken.capacity = request.rows * result->options.width;
  if (taken.flags && request.queries)
    return ABUT_REFUSE(error, "a search with queries has no refresh or update");
  if (taken.flags) ABUT_TRY(abut_check_cell_list(grid, error));
  abut_call call = abut_call_with(grid, result->step.context, ABUT_CALL_RESERVING, error);
  abut_check_buffers(&call, result, &taken);
  if (abut_ok(&call)) reserve(&call, grid, &request, &taken, result);
  return abut_call_end(&call);
}

abut_status abut_result_view(const abut_result *result, abut_pairs *pairs, abut_error *error) {
  ABUT_REQUIRE(result, error);
  ABUT_TRY(ABUT_CLEAR(pairs, error));
  const abut_copy_list outputs = abut_result_outputs(result);
  abut_describe_pairs(&outputs, NULL, result->list.owned_rows, abut_memory_of(&result->step, false),
                      pairs);
  return ABUT_OK;
}

static abut_status wait_for_pairs(abut_result *result, bool to_host, abut_pairs *pairs,
                                  abut_error *error) {
  ABUT_REQUIRE(result, error);
  ABUT_TRY(ABUT_CLEAR(pairs, error));
  abut_copy_list outputs = abut_result_outputs(result);
  ABUT_TRY(abut_wait_for_outputs(&result->step, to_host, &outputs, error));
  abut_describe_pairs(&outputs, &result->host_state.summary, result->list.owned_rows,
                      abut_memory_of(&result->step, to_host), pairs);
  return abut_report_status(&result->host_state.status, result->step.context->base, error);
}

abut_status abut_result_wait(abut_result *result, abut_pairs *pairs, abut_error *error) {
  return wait_for_pairs(result, false, pairs, error);
}

abut_status abut_result_fetch(abut_result *result, abut_pairs *pairs, abut_error *error) {
  return wait_for_pairs(result, true, pairs, error);
}

abut_status abut_result_clear(abut_result *result, abut_error *error) {
  ABUT_REQUIRE(result, error);
  return abut_clear_first_failure(&result->step, error);
}
