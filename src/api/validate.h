/* Checks the caller's arguments, and fills in their defaults. */
#ifndef ABUT_API_VALIDATE_H
#define ABUT_API_VALIDATE_H

#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/history/tracker.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include "core/search/search.h"
#include <abut/abut.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

/* This macro and ABUT_CHECK_RANGE return from the calling function if their check fails. */
#define ABUT_REQUIRE(pointer, error)                                                               \
  do {                                                                                             \
    if (!(pointer)) return ABUT_REFUSE(error, "%s is null", #pointer);                             \
  } while (0)

/* Checks that 0 <= value <= max_value. */
abut_status abut_check_range(int64_t value, int64_t max_value, const char *name, abut_error *error);
#define ABUT_CHECK_RANGE(value, max_value, error)                                                  \
  ABUT_TRY(abut_check_range(value, max_value, #value, error))

/* Checks that `memory` is an ABUT_MEMORY_* that the back end can use. */
abut_status abut_check_memory(const abut_context *context, int32_t memory, const char *name,
                              abut_error *error);

/* Copies `given` to `particles`, with its defaults filled in as abut_store_prepare needs them;
 * abut_match_radii must follow. `reading` is false for a reserve, which reads none of the
 * arrays. */
abut_status abut_check_particles(const abut_context *context, const abut_particles *given,
                                 bool reading, abut_particles *particles, abut_error *error);

abut_status abut_check_reach(const abut_reach *given, abut_rule *rule, abut_error *error);

/* Requires radii if the rule uses them, and drops them if it does not. */
abut_status abut_match_radii(abut_particles *particles, const abut_rule *rule, abut_error *error);

/* Checks the arguments of a build or of a grid's reserve, with the three functions above. */
abut_status abut_check_build(const abut_grid *grid, const abut_particles *given,
                             const abut_reach *reach, bool reading, abut_particles *particles,
                             abut_rule *rule, abut_error *error);

/* Copies a search's options to `taken`, and starts a request with those that need no grid. */
abut_status abut_check_search_options(const abut_search_options *given, abut_search_options *taken,
                                      abut_request *request, abut_error *error);

/* Refuses a result that is for walls. */
abut_status abut_check_pair_layout(const abut_result *result, abut_error *error);

/* Refuses a half list of a reach that is not symmetric. */
abut_status abut_check_symmetry(const abut_rule *rule, const abut_result *result,
                                abut_error *error);

/* Checks a search's options and makes a request of them. If there are query points, they are
 * described in `queries`, which the request points to. */
abut_status abut_check_search(const abut_grid *grid, const abut_search_options *given,
                              const abut_result *result, bool reading, abut_request *request,
                              abut_particles *queries, abut_error *error);

/* Checks that a tracker can follow a result's kind of list. */
abut_status abut_check_trackable(const abut_grid *grid, const abut_result *result,
                                 const abut_tracker *tracker, abut_error *error);

/* Checks that a reserved tracker that holds history has a row for each entry of a reserved result.
 */
abut_status abut_check_slots(const abut_tracker *tracker, const abut_result *result,
                             abut_error *error);

/* Checks that the library serves the headers that the caller was compiled with. */
abut_status abut_check_view_version(int32_t version, abut_error *error);

/* Checks that the handles of two contexts can work together. */
abut_status abut_check_compatible(const abut_context *a, const abut_context *b, abut_error *error);

abut_status abut_check_built(const abut_grid *grid, abut_error *error);

/* Checks that the grid has been built, and as a cell list and not a tree. */
abut_status abut_check_cell_list(const abut_grid *grid, abut_error *error);

/* Refuses a batch, in a message whose subject is `what`. */
abut_status abut_check_one_system(const abut_particles *particles, const char *what,
                                  abut_error *error);

/* Checks that a result holds a search of the grid's latest build, without queries. */
abut_status abut_check_current(const abut_grid *grid, const abut_result *result, abut_error *error);

/* Fails with ABUT_ERROR_CAPACITY if a handle is reserved for fewer than `count` particles. */
abut_status abut_check_capacity(bool reserved, int64_t capacity, int64_t count, abut_error *error);

/* Checks that a result can hold the indices of this many particles, and if it is padded, this many
 * rows. */
abut_status abut_check_list_size(const abut_result *result, int64_t particles, int64_t rows,
                                 abut_error *error);

#endif
