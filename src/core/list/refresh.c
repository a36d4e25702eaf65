#include "core/list/refresh.h"

#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/build/particle_store.h"
#include "core/list/geometry_kernels.h"
#include "core/list/list.h"
#include "core/list/skin_check_kernels.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device_count.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include <abut/abut.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct refresh {
  abut_ingest_args ingest;
  abut_refresh_args args;
  bool has_geometry;
} refresh;

/* A refresh does not compare exclusions, so it does not read them. */
static abut_particles without_exclusions(abut_particles particles) {
  particles.exclusion_offsets = NULL;
  particles.exclusions = NULL;
  particles.excluded_ids = NULL;
  particles.exclusion_tags = NULL;
  particles.exclusion_count = 0;
  return particles;
}

/* Allocates all that a refresh needs, and enqueues nothing. */
static refresh prepare(abut_call *call, const abut_grid *grid, const abut_particles *particles,
                       const abut_rule *rule, abut_result *result) {
  const abut_list *list = &result->list;
  abut_buffer *buffers = result->buffers;
  refresh r = {.ingest = abut_store_prepare(call, &result->store, particles, rule),
               .has_geometry = abut_has_geometry(result)};
  abut_refresh_args *args = &r.args;
  *args = (abut_refresh_args){.list = *list,
                              .reference = grid->cell_list.view.particles,
                              .current = r.ingest.to,
                              .bound = abut_bound_of(&result->rule),
                              .params = grid->cell_list.view.params,
                              .stats = r.ingest.stats,
                              .has_other_ghosts =
                                  particles->ghost_count != grid->particle_desc.ghost_count,
                              .sticky = result->step.reserved};
  args->skin_check =
      abut_array(call, &buffers[ABUT_RESULT_SKIN_CHECK], 1, sizeof *args->skin_check);
  args->image_flags =
      abut_array_if(call, particles->periodic, &buffers[ABUT_RESULT_IMAGE_FLAGS], list->rows, 12);
  args->saved_offsets = abut_array_if(call, list->offsets, &buffers[ABUT_RESULT_SAVED_OFFSETS],
                                      (int64_t)list->rows + 1, 8);
  args->saved_counts =
      abut_array_if(call, list->counts, &buffers[ABUT_RESULT_SAVED_COUNTS], list->rows, 4);
  return r;
}

static void enqueue(abut_call *call, const refresh *r, const abut_rule *rule) {
  const abut_refresh_args *args = &r->args;
  const abut_list *list = &args->list;
  const abut_geometry_args geometry = {.list = *list,
                                       .from = args->current,
                                       .to = args->current,
                                       .rule = *rule,
                                       .box = &args->skin_check->skin.box,
                                       .image_flags = args->image_flags,
                                       .refreshing = true};
  ABUT_ONCE(call, abut_begin_refresh, args);
  ABUT_FOR_EACH(call, abut_check_skin, args, abut_up_to(list->rows, &args->skin_check->particles));
  if (r->has_geometry)
    ABUT_RUN(call, compute_geometry, &geometry,
             abut_up_to(list->capacity, &args->skin_check->entries));
  ABUT_ONCE(call, abut_finalize_refresh, args);
  if (list->offsets || list->counts)
    ABUT_FOR_EACH(call, abut_mask_rows, args,
                  abut_up_to((int64_t)list->rows + 1, &list->state->rows_to_change));
}

/* The particles may move until an entry's image is no longer the nearest, so the first refresh
 * stores any images that the search did not. */
static void store_images(abut_call *call, const abut_grid *grid, const abut_result *result) {
  if (!result->list.images) return;
  const abut_geometry_args args = {.list = result->list,
                                   .from = grid->cell_list.view.particles,
                                   .to = grid->cell_list.view.particles,
                                   .box = grid->cell_list.box};
  ABUT_FOR_EACH(call, abut_store_nearest_image, &args,
                abut_up_to(args.list.capacity, &args.list.state->without_images));
}

void abut_run_refresh(abut_call *call, const abut_grid *grid, const abut_particles *particles,
                      bool reports_due, abut_result *result) {
  const abut_box_input box = abut_read_box(call, particles);
  const abut_particles current = without_exclusions(*particles);
  abut_check_particle_memory(call, &current);
  refresh r = prepare(call, grid, &current, &grid->rule, result);
  if (!abut_ok(call)) return;

  r.args.box = box;
  r.args.reports_due = reports_due;
  result->step.stream = call->stream;
  abut_begin_stage(call, ABUT_STAGE_REFRESH);
  abut_begin_staging(call, &result->store, &r.ingest.from);
  abut_enqueue_ingest(call, &r.ingest);
  abut_end_staging(call, &result->store, &current);
  store_images(call, grid, result);
  enqueue(call, &r, &result->rule);
  abut_finish_step(call, &result->step);
}

void abut_prepare_refresh(abut_call *call, const abut_grid *grid, const abut_particles *particles,
                          const abut_rule *rule, abut_result *result) {
  abut_particles current = without_exclusions(*particles);
  current.memory = ABUT_MEMORY_DEVICE;
  prepare(call, grid, &current, rule, result);
}

void abut_reserve_refresh(abut_call *call, const abut_grid *grid, abut_result *result) {
  abut_particles particles = without_exclusions(grid->particle_desc);
  particles.count = grid->capacity;
  const refresh r = prepare(call, grid, &particles, &grid->rule, result);
  ABUT_DRY_RUN(call, abut_enqueue_ingest(call, &r.ingest));
  ABUT_DRY_RUN(call, store_images(call, grid, result));
  ABUT_DRY_RUN(call, enqueue(call, &r, &result->rule));
}
