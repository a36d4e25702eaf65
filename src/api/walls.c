/* The exported functions of walls: create, search, and the checkpoints of their tracker. */
#include "core/walls/walls.h"
#include "api/walls.h"

#include "api/context.h"
#include "api/validate.h"
#include "api/validate_walls.h"
#include "common/error_format.h"
#include "core/list/result.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include "core/walls/wall_search.h"
#include "core/walls/wall_tracker.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

abut_status abut_walls_create(abut_grid *grid, const abut_walls_options *options,
                              abut_walls **walls, abut_error *error) {
  abut_walls_options taken;
  abut_buffer copies = {0};
  ABUT_REQUIRE(walls, error);
  *walls = NULL;
  ABUT_REQUIRE(grid, error);
  abut_call call = abut_blocking_call(grid->context, grid->options.stream, error);
  if (abut_ok(&call)) call.status = abut_check_walls_options(options, &taken, error);
  abut_wall *given = abut_ok(&call) ? abut_ensure_capacity(&call, &copies, ABUT_SPACE_HOST,
                                                           taken.count, sizeof *given)
                                    : NULL;
  if (given) call.status = abut_check_walls(&taken, grid->context->base, given, error);
  abut_walls *created = ABUT_NEW_HANDLE(&call, grid->context, abut_walls);
  if (created) abut_prepare_walls(&call, &taken, given, created);
  abut_release(grid->context, &copies);
  if (abut_call_end(&call) == ABUT_OK)
    *walls = created;
  else
    abut_walls_destroy(created);
  return call.status;
}

void abut_walls_destroy(abut_walls *walls) {
  if (!walls) return;
  abut_call call = abut_call_begin(walls->context, NULL);
  abut_release_all(walls->context, walls->buffers, ABUT_WALLS_BUFFERS);
  abut_call_end(&call);
  abut_context_release(walls->context, walls->self);
}

abut_status abut_search_checked_walls(abut_grid *grid, const abut_wall_request *request,
                                      abut_error *error) {
  const abut_step_handle *step = &request->search.result->step;
  abut_call call = abut_call_with(grid, step->context, abut_mode_for(step->reserved), error);
  abut_run_wall_search(&call, request);
  /* If only the tracker has run out of memory, the list no longer goes with the history rows. */
  if (call.status == ABUT_ERROR_MEMORY && request->search.tracker)
    abut_result_fail_for_memory(&call, request->search.result);
  if (request->search.tracker) grid->tracked_by_index |= !request->particles.ids;
  return abut_call_end(&call);
}

abut_status abut_search_walls(abut_grid *grid, const abut_particles *particles,
                              const abut_wall_search *search, abut_error *error) {
  abut_wall_request request = {0};
  ABUT_REQUIRE(grid, error);
  ABUT_REQUIRE(search, error);
  ABUT_TRY(abut_check_particles(grid->context, particles, true, &request.particles, error));
  ABUT_TRY(abut_check_wall_search(grid, search, NULL, &request, error));
  return abut_search_checked_walls(grid, &request, error);
}

static abut_status check_checkpoint(const abut_tracker *tracker, int32_t memory,
                                    abut_error *error) {
  ABUT_REQUIRE(tracker, error);
  if (!tracker->serves_walls)
    return ABUT_REFUSE(error, "the tracker follows pairs: it was created without ABUT_TRACK_WALLS");
  return abut_check_memory(tracker->step.context, memory, "memory", error);
}

abut_status abut_tracker_save_walls(abut_tracker *tracker, int32_t memory,
                                    abut_saved_wall_contact *contacts, int64_t capacity,
                                    int64_t *count, abut_error *error) {
  ABUT_TRY(check_checkpoint(tracker, memory, error));
  ABUT_REQUIRE(count, error);
  ABUT_CHECK_RANGE(capacity, INT64_MAX, error);
  abut_call call = abut_blocking_call(tracker->step.context, tracker->step.stream, error);
  *count = abut_begin_save(&call, tracker, contacts ? capacity : INT64_MAX);
  if (memory == ABUT_MEMORY_DEVICE) abut_require_addressable(&call, contacts, 8, "contacts");
  if (contacts)
    abut_copy_now(&call, contacts, abut_remembered_contacts(tracker),
                  *count * (int64_t)sizeof *contacts);
  return abut_call_end(&call);
}

abut_status abut_tracker_restore_walls(abut_tracker *tracker, int32_t memory,
                                       const abut_saved_wall_contact *contacts, int64_t count,
                                       abut_error *error) {
  ABUT_TRY(check_checkpoint(tracker, memory, error));
  ABUT_CHECK_RANGE(count, INT64_MAX, error);
  if (count) ABUT_REQUIRE(contacts, error);
  abut_call call = abut_blocking_call(tracker->step.context, tracker->step.stream, error);
  call.threads = tracker->threads;
  if (memory == ABUT_MEMORY_DEVICE) abut_require_addressable(&call, contacts, 8, "contacts");
  abut_restore_wall_contacts(&call, tracker, contacts, count);
  return abut_call_end(&call);
}
