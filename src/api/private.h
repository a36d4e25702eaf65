/* The functions that the MPI library needs beyond the public API. It gets them through one exported
 * function, and only from a main library of its own version, since it also reads the handles. */
#ifndef ABUT_API_PRIVATE_H
#define ABUT_API_PRIVATE_H

#include "api/context.h"
#include "api/validate.h"
#include "api/validate_walls.h"
#include "api/walls.h"
#include "core/build/particle_store.h"
#include "core/history/tracker.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/error.h"
#include "core/runtime/step_handle.h"
#include <abut/abut.h>
#include <stdbool.h>

/* Returns a context that works in host memory, with the same host allocator. */
abut_context abut_host_context(const abut_context *context);

/* Makes the check of abut_update for a rank's own particles, which come first in the grid, and sets
 * `is_due`. All else must be as in the latest update. `largest_radius` is that of all the ranks. */
abut_status abut_check_owned(abut_grid *grid, const abut_particles *owned, double largest_radius,
                             abut_result *result, abut_tracker *tracker, bool *is_due,
                             abut_error *error);

/* Tracks the contacts that a search of walls has just found without its tracker, or with
 * `only_allocates`, makes room to do so. */
abut_status abut_track_found_walls(abut_grid *grid, const abut_wall_search *search,
                                   bool only_allocates, abut_error *error);

#define ABUT_PRIVATE_FUNCTIONS(X)                                                                  \
  X(abut_call_with)                                                                                \
  X(abut_call_end)                                                                                 \
  X(abut_host_context)                                                                             \
  X(abut_synchronise)                                                                              \
  X(abut_copy_now)                                                                                 \
  X(abut_new_handle)                                                                               \
  X(abut_ensure_capacity)                                                                          \
  X(abut_grow_keeping)                                                                             \
  X(abut_release)                                                                                  \
  X(abut_report_error)                                                                             \
  X(abut_check_particles)                                                                          \
  X(abut_check_reach)                                                                              \
  X(abut_match_radii)                                                                              \
  X(abut_check_memory)                                                                             \
  X(abut_check_particle_memory)                                                                    \
  X(abut_read_box)                                                                                 \
  X(abut_require_addressable)                                                                      \
  X(abut_require_on_host)                                                                          \
  X(abut_check_compatible)                                                                         \
  X(abut_check_wall_search)                                                                        \
  X(abut_search_checked_walls)                                                                     \
  X(abut_track_found_walls)                                                                        \
  X(abut_check_owned)                                                                              \
  X(abut_download_state)                                                                           \
  X(abut_drop_events)

typedef struct abut_private_functions {
#define ABUT_MEMBER(function) __typeof__(function) *function; /* NOLINT */
  ABUT_PRIVATE_FUNCTIONS(ABUT_MEMBER)
#undef ABUT_MEMBER
} abut_private_functions;

#define ABUT_PRIVATE_VERSION                                                                       \
  (ABUT_VERSION_MAJOR << 20 | ABUT_VERSION_MINOR << 10 | ABUT_VERSION_PATCH)

/* Returns null unless `version` is this library's ABUT_PRIVATE_VERSION. */
ABUT_API const abut_private_functions *abut_get_private_functions(int32_t version);

#endif
