/* The kernels of a refresh, which apply the test of skin.h and keep the list's images right. */
#ifndef ABUT_CORE_LIST_SKIN_CHECK_KERNELS_H
#define ABUT_CORE_LIST_SKIN_CHECK_KERNELS_H

#include "common/particle_columns.h"
#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/list/list.h"
#include "core/list/skin.h"
#include "core/runtime/atomics.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/step_status.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_skin_check {
  abut_skin skin;
  uint64_t rebuild_due;
  int64_t particles, entries; /* how many the skin check and the geometry kernel must visit */
} abut_skin_check;

typedef struct abut_refresh_args {
  abut_list list;
  abut_particle_data reference, current;
  abut_reach_bound bound;
  abut_box_input box; /* the current box, as the caller gave it */
  const abut_grid_params *params;
  const abut_input_stats *stats; /* of the current particles */
  abut_skin_check *skin_check;
  int32_t *image_flags;   /* [particle][3]: see abut_exceeds_skin; null in open space */
  int64_t *saved_offsets; /* see abut_mask_rows */
  int32_t *saved_counts;
  bool has_other_ghosts; /* The ghost count is not the build's. */
  bool sticky;           /* The result is reserved, and keeps its first failure. */
  bool reports_due;      /* If not, the caller is abut_update, which has made its own check. */
} abut_refresh_args;

/* Sets up the skin check: the current box, the strain and the limit on displacements. */
ABUT_INLINE void abut_begin_refresh(const abut_refresh_args *args, int64_t unused_index) {
  abut_result_state *state = args->list.state;
  abut_skin_check *skin_check = args->skin_check;
  const abut_grid_params *params = args->params;
  const uint64_t box_error = abut_set_up_box(&args->box, &skin_check->skin.box);
  (void)unused_index;
  state->status.pending =
      state->search_error ? state->search_error : ABUT_MAX(box_error, args->stats->error_flag);
  skin_check->particles = state->status.pending || !params->count
                              ? 0
                              : ABUT_MIN(args->reference.count, args->current.count);
  skin_check->entries = state->status.pending ? 0 : state->listed;
  skin_check->rebuild_due = args->reference.count != args->current.count ||
                            args->has_other_ghosts ||
                            args->stats->active != (uint64_t)params->count;
  if (skin_check->particles) abut_set_up_skin(params, &args->bound, 0, &skin_check->skin);
}

/* Returns true if particle i's id, type, category, mask and body are unchanged. */
ABUT_INLINE bool abut_same_identity(const abut_particle_data *reference,
                                    const abut_particle_data *current, int32_t i) {
  ABUT_PARTICLE_COLUMNS(ABUT_REQUIRE_SAME)
  return true;
}

/* Returns true if particle i has moved or grown beyond the limit. It adds the boxes by which the
 * caller has wrapped the particle to the build's image flags, so that the list's images still
 * hold. */
ABUT_INLINE bool abut_exceeds_skin(const abut_refresh_args *args, int32_t i) {
  const abut_skin *skin = &args->skin_check->skin;
  const abut_point reference = abut_get_point(&args->reference, i),
                   current = abut_get_point(&args->current, i);
  abut_set_error(&args->list.state->status.pending,
                 abut_check_position(&skin->box, args->params->reach, current.x, i));
  double u[3];
  bool unwrapped = false;
  ABUT_EACH_AXIS(k) u[k] = current.x[k] - reference.x[k];
  if (args->image_flags) {
    int32_t image_flags[3], jump[3];
    abut_image_flags(&args->params->box, reference.x, image_flags);
    unwrapped = abut_unwrap_displacement(skin, reference.x, u, jump);
    ABUT_EACH_AXIS(k) {
      args->image_flags[3 * (int64_t)i + k] =
          (int32_t)((uint32_t)image_flags[k] + (uint32_t)jump[k]);
    }
  }
  return !abut_is_within_skin(skin, &reference, &current, u, unwrapped);
}

/* Sets `rebuild_due` if a particle has exceeded the skin or changed its identity. */
ABUT_INLINE void abut_check_skin(const abut_refresh_args *args, int64_t index) {
  const int32_t i = (int32_t)index;
  const bool still_active =
      abut_is_active(&args->reference, i) && abut_is_active(&args->current, i);
  const bool exceeds_skin = still_active && abut_exceeds_skin(args, i);
  if ((exceeds_skin || abut_get_role(&args->reference, i) != abut_get_role(&args->current, i) ||
       (still_active && !abut_same_identity(&args->reference, &args->current, i))) &&
      !abut_atomic_load(&args->skin_check->rebuild_due))
    abut_atomic_max(&args->skin_check->rebuild_due, 1);
}

/* Publishes the outcome of the refresh, and decides whether rows must be masked or restored. */
ABUT_INLINE void abut_finalize_refresh(const abut_refresh_args *args, int64_t unused_index) {
  abut_result_state *state = args->list.state;
  const bool failed = state->status.pending;
  (void)unused_index;
  abut_end_step(&state->status, state->status.pending, state->search_needed, args->sticky);
  ABUT_PUBLISH_STATUS(state);
  state->summary.count = failed ? 0 : state->listed;
  state->summary.involved_count = failed ? 0 : state->listed_involved;
  if (args->reports_due)
    state->summary.rebuild_due |= args->skin_check->rebuild_due || state->search_error;
  state->rows_to_change = failed != state->rows_masked ? (int64_t)args->list.rows + 1 : 0;
  state->rows_masked = failed;
  state->without_images = 0;
}

/* A failed step must show empty rows, but a later refresh needs the rows again. So this kernel
 * saves and empties a row after a failure, and restores it after the next success. */
ABUT_INLINE void abut_mask_rows(const abut_refresh_args *args, int64_t row) {
  const abut_list *list = &args->list;
  const bool masking = list->state->rows_masked;
  if (list->offsets) {
    if (masking) args->saved_offsets[row] = list->offsets[row];
    list->offsets[row] = masking ? list->base : args->saved_offsets[row];
  }
  if (list->counts && row < list->rows) {
    if (masking) args->saved_counts[row] = list->counts[row];
    list->counts[row] = masking ? 0 : args->saved_counts[row];
  }
}

#endif
