#include "core/runtime/error.h"

#include "common/error_format.h"
#include "core/runtime/error_flag.h"
#include <inttypes.h>

static const char *const causes[] = {
    [ABUT_CAUSE_POSITION] = "its position is NaN or infinite",
    [ABUT_CAUSE_RADIUS] = "its radius is NaN or infinite",
    [ABUT_CAUSE_NEGATIVE_RADIUS] = "its radius is negative",
    [ABUT_CAUSE_ROLE] = "its role is not one of ABUT_ROLE_*",
    [ABUT_CAUSE_EXCLUSION_OFFSETS] = "its exclusion offsets descend or lie outside the exclusions",
    [ABUT_CAUSE_EXCLUSION] = "one of its exclusions names no particle",
    [ABUT_CAUSE_TAG] = "one of its exclusions has a tag above 3",
    [ABUT_CAUSE_TYPE] =
        "its type has no row in the table of cutoffs, whose types count from the index base",
    [ABUT_CAUSE_SYSTEM] = "its system is not one of the batch's, which count from the index base",
    [ABUT_CAUSE_SYSTEM_ORDER] =
        ("its system is below that of the one before: sort a batch by system"),
    [ABUT_CAUSE_PERIODIC] = "its periodic axes are not a sum of ABUT_PERIODIC_*",
    [ABUT_CAUSE_LIVE_COUNT] = "the live count is negative or exceeds the count",
    [ABUT_CAUSE_BOX] = "a periodic box vector is NaN or infinite",
    [ABUT_CAUSE_FLAT_BOX] =
        ("the periodic box is flat: one of its three vectors, which are nine numbers, "
         "is zero or depends on the others"),
    [ABUT_CAUSE_REPEATED_ID] = "its id is repeated: an earlier active particle has it too",
    [ABUT_CAUSE_REPEATED_CONTACT] = "its contact is repeated: an earlier slot has it too",
    [ABUT_CAUSE_SAVED_NORMAL] = "its normal is not a unit vector",
    [ABUT_CAUSE_GHOST] = "it is a ghost, but a rank passes only what it owns",
    [ABUT_CAUSE_COLLECTIVE] = "the collective call that made this step failed",
    [ABUT_CAUSE_POSE] = "its pose has a NaN or an infinity",
    [ABUT_CAUSE_NOT_RIGID] = "its pose is not rigid: it scales, shears or mirrors the wall",
    [ABUT_CAUSE_MOVED_BY_BOX] = ("a periodic box vector would move it, but a plane or a cylinder "
                                 "does not repeat: use a mesh, or make that axis open"),
    [ABUT_CAUSE_REACH] = "its radius gives a reach R outside the limits 1e-150 to 1e150",
    [ABUT_CAUSE_COORDINATE] = "a coordinate is beyond the limit of 2^38 times the largest reach",
    [ABUT_CAUSE_BOX_LENGTH] = "a box length is beyond the limit of 2^38 times the largest reach",
    [ABUT_CAUSE_IMAGE_FLAG] = "its position is beyond the limit of 2^30 boxes from the origin",
    [ABUT_CAUSE_IMAGES] =
        ("too many periodic images are in reach (the limit is 1e6): the box is "
         "far smaller than the reach, or nearly flat, or the radii have the wrong type or stride"),
    [ABUT_CAUSE_SHIFT] = "the shift to a neighbour is beyond the limit of 2^31 - 1 boxes",
    [ABUT_CAUSE_ROW] = "its neighbours exceed the limit of 2^31 - 1",
    [ABUT_CAUSE_NARROW_BOX] = ("the periodic box is too small to track contacts: it is narrower "
                               "than twice the reach, so two particles could touch twice"),
    [ABUT_CAUSE_AMBIGUOUS_IMAGE] = ("the periodic box is narrower than twice the reach, so a pair "
                                    "may be listed in two images: ask for ABUT_FIELD_SHIFT"),
    [ABUT_CAUSE_WALL_IMAGES] =
        ("it may reach over 1e6 periodic images of a mesh, or lies over 2^30 boxes from one"),
    [ABUT_CAUSE_WALL_CONTACTS] = ("it has more than 128 wall contacts: use a larger feature angle"),
    [ABUT_CAUSE_CAPACITY] = "too little capacity is reserved:",
    [ABUT_CAUSE_WALL_CAPACITY] = "too little capacity is reserved for wall contacts:",
    [ABUT_CAUSE_WIDTH] = "the padded rows are too short: a width of",
    [ABUT_CAUSE_MAX_PAIRS] = "the search stopped early: there are more pairs than max_pairs",
    [ABUT_CAUSE_MEMORY] = "the step ran out of memory",
    [ABUT_CAUSE_CANCELLED] = "the call was cancelled: the grid's cancel flag was set",
};

static const char *subject(uint64_t error_flag) {
  const abut_error_cause cause = abut_cause_of(error_flag);
  if (cause == ABUT_CAUSE_REPEATED_CONTACT || cause == ABUT_CAUSE_SAVED_NORMAL) return "slot";
  if (cause >= ABUT_CAUSE_POSE && cause <= ABUT_CAUSE_MOVED_BY_BOX) return "wall";
  return error_flag & ABUT_FLAG_IN_QUERY ? "query" : "particle";
}

/* The error's index is that of the particle or the query, or if neither is to blame, the system's.
 */
static void report_in_system(uint64_t error_flag, int32_t base, abut_error *error) {
  const int64_t packed = abut_index_of(error_flag) + 1;
  const int64_t system = (packed >> 32) + base, index = (packed & UINT32_MAX) - 1;
  const char *cause = causes[abut_cause_of(error_flag)];
  if (index < 0)
    abut_describe(error, abut_status_of(error_flag), "system %" PRId64 ": %s", system, cause);
  else
    abut_describe(error, abut_status_of(error_flag), "%s %" PRId64 ", in system %" PRId64 ": %s",
                  subject(error_flag), index + base, system, cause);
  error->index = index < 0 ? system : index + base;
}

abut_status abut_report_error(uint64_t error_flag, int64_t needed, int32_t base,
                              abut_error *error) {
  const abut_status status = abut_status_of(error_flag);
  const int64_t index = abut_index_of(error_flag);
  if (!error_flag || !error) return status;
  if (status == ABUT_ERROR_CAPACITY) {
    abut_describe(error, status, "%s %" PRId64 " is needed", causes[abut_cause_of(error_flag)],
                  needed);
    error->needed = needed;
  } else if (error_flag & ABUT_FLAG_IN_SYSTEM) {
    report_in_system(error_flag, base, error);
  } else if (index < 0) {
    abut_describe(error, status, "%s", causes[abut_cause_of(error_flag)]);
  } else {
    abut_describe(error, status, "%s %" PRId64 ": %s", subject(error_flag), index + base,
                  causes[abut_cause_of(error_flag)]);
    error->index = index + base;
  }
  return status;
}

abut_status abut_report_status(const abut_step_status *status, int32_t base, abut_error *error) {
  if (status->error) return abut_report_error(status->error, status->needed, base, error);
  return abut_report_error(status->first_error, status->first_needed, base, error);
}
