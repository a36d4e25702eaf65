/* The exported functions of a grid. */
#include "core/build/grid.h"
#include "api/context.h"
#include "api/validate.h"
#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/build/cell_layout.h"
#include "core/build/reorder.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/timer.h"
#include "core/search/statistics.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Checks the options, and resolves ABUT_ISA_AUTO. */
static abut_status check_options(abut_grid_options *options, abut_error *error) {
  ABUT_CHECK_RANGE(options->backend, ABUT_BACKEND_CUDA, error);
  ABUT_CHECK_RANGE(options->flags,
                   ABUT_GRID_DEVICE | ABUT_GRID_TIMED | ABUT_GRID_VISITS | ABUT_GRID_CUDA_AWARE_MPI,
                   error);
  ABUT_CHECK_RANGE(options->index_base, 1, error);
  ABUT_CHECK_RANGE(options->threads, INT64_MAX, error);
  ABUT_CHECK_RANGE(options->isa, ABUT_ISA_AVX512, error);
  ABUT_CHECK_RANGE(options->sort, ABUT_SORT_COUNTING, error);
  ABUT_CHECK_RANGE(options->unused, 0, error);
  ABUT_CHECK_RANGE(options->table_size, INT64_MAX, error);
  if (!(isfinite(options->cell_size) && options->cell_size >= 0))
    return ABUT_REFUSE(error, "options->cell_size is negative, NaN or infinite");
  if (options->isa > abut_cpu_best_isa())
    return ABUT_FAIL(error, ABUT_ERROR_UNAVAILABLE, "this processor lacks the instruction set %s",
                     options->isa == ABUT_ISA_AVX2 ? "AVX2" : "AVX-512");
  if (options->isa == ABUT_ISA_AUTO) options->isa = abut_cpu_best_isa();
  return ABUT_OK;
}

abut_status abut_grid_create(const abut_grid_options *options, abut_grid **grid,
                             abut_error *error) {
  abut_grid_options taken;
  abut_context *context;
  ABUT_REQUIRE(grid, error);
  *grid = NULL;
  ABUT_TRY(ABUT_TAKE(&taken, options, error));
  ABUT_TRY(check_options(&taken, error));
  ABUT_TRY(abut_context_create(&taken, &context, error));

  abut_call call = abut_call_begin(context, error);
  abut_grid *created = ABUT_NEW_HANDLE(&call, context, abut_grid);
  if (context->backend->device) taken.cancel = NULL;
  if (created) {
    created->options = taken;
    /* A result may outlive its grid, and a new grid may get the same address. Starting from the
     * clock keeps this grid's generations above those of any earlier one. */
    created->generation = (uint64_t)abut_nanoseconds();
    if (taken.flags & ABUT_GRID_TIMED) abut_timer_create(&call, &created->timer);
  }
  if (abut_call_end(&call) == ABUT_OK)
    *grid = created;
  else
    abut_grid_destroy(created);
  /* The grid has its own reference by now, so this drops the one from abut_context_create. */
  abut_context_release(context, (abut_buffer){0});
  return call.status;
}

void abut_grid_destroy(abut_grid *grid) {
  if (!grid) return;
  abut_call call = abut_call_begin(grid->context, NULL);
  abut_grid_release(grid);
  abut_timer_destroy(&call, &grid->timer);
  abut_call_end(&call);
  abut_context_release(grid->context, grid->self);
}

abut_status abut_grid_get_info(const abut_grid *grid, abut_grid_info *info, abut_error *error) {
  ABUT_REQUIRE(grid, error);
  ABUT_TRY(ABUT_CLEAR(info, error));
  info->backend = grid->context->backend->kind;
  info->device = grid->context->device;
  info->sort = grid->sort;
  if (info->backend == ABUT_BACKEND_CPU) {
    info->threads = abut_cpu_threads(grid->options.threads);
    info->isa = grid->options.isa;
  }
  return ABUT_OK;
}

abut_status abut_grid_set_stream(abut_grid *grid, void *stream, abut_error *error) {
  ABUT_REQUIRE(grid, error);
  grid->options.stream = stream;
  return ABUT_OK;
}

abut_status abut_build(abut_grid *grid, const abut_particles *particles, const abut_reach *reach,
                       abut_error *error) {
  abut_particles checked;
  abut_rule rule;
  ABUT_TRY(abut_check_build(grid, particles, reach, true, &checked, &rule, error));
  ABUT_TRY(abut_check_capacity(grid->reserved, grid->capacity, checked.count, error));
  abut_call call = abut_call_with(grid, grid->context, abut_mode_for(grid->reserved), error);
  abut_enqueue_build(&call, grid, &checked, &rule);
  if (abut_ok(&call) && !abut_is_asynchronous(&call)) abut_report_build(&call, grid);
  return abut_call_end(&call);
}

abut_status abut_grid_reserve(abut_grid *grid, const abut_particles *particles,
                              const abut_reach *reach, abut_error *error) {
  abut_particles checked;
  abut_rule rule;
  ABUT_TRY(abut_check_build(grid, particles, reach, false, &checked, &rule, error));
  abut_call call = abut_call_with(grid, grid->context, ABUT_CALL_RESERVING, error);
  if (abut_ok(&call)) abut_reserve_build(&call, grid, &checked, &rule);
  if (!grid->is_tree) abut_reserve_reorder(&call, grid);
  return abut_call_end(&call);
}

static bool share_memory(abut_particle_array a, abut_particle_array b, int64_t particles) {
  const uintptr_t a_begin = (uintptr_t)a.data, b_begin = (uintptr_t)b.data;
  const uintptr_t a_end = a_begin + (uintptr_t)(a.element_bytes * particles);
  const uintptr_t b_end = b_begin + (uintptr_t)(b.element_bytes * particles);
  return ABUT_MAX(a_begin, b_begin) < ABUT_MIN(a_end, b_end);
}

static abut_status check_arrays(const abut_particle_array *arrays, int32_t count, int64_t particles,
                                abut_error *error) {
  ABUT_CHECK_RANGE(count, INT32_MAX, error);
  if (count) ABUT_REQUIRE(arrays, error);
  for (int32_t k = 0; k < count; ++k) {
    ABUT_CHECK_RANGE(arrays[k].element_bytes, INT32_MAX, error);
    if (particles && arrays[k].element_bytes) ABUT_REQUIRE(arrays[k].data, error);
    for (int32_t earlier = 0; earlier < k; ++earlier)
      if (share_memory(arrays[earlier], arrays[k], particles))
        return ABUT_REFUSE(error,
                           "arrays[%d] and arrays[%d] share memory, which would be moved twice",
                           earlier, k);
  }
  return ABUT_OK;
}

abut_status abut_reorder(abut_grid *grid, const abut_particle_array *arrays, int32_t count,
                         abut_error *error) {
  ABUT_TRY(abut_check_cell_list(grid, error));
  ABUT_TRY(check_arrays(arrays, count, grid->particle_desc.count, error));
  if (grid->is_of_domain)
    return ABUT_REFUSE(error,
                       "a domain's grid holds ghosts too, so its particles cannot be reordered");
  if (grid->particle_desc.exclusion_offsets)
    return ABUT_REFUSE(error, "exclusions are listed by index, so these cannot be reordered");
  if (grid->particle_desc.ghost_count)
    return ABUT_REFUSE(
        error, "with a ghost_count the ghosts must stay last, so these cannot be reordered");
  if (grid->tracked_by_index && !grid->particle_desc.ids)
    return ABUT_REFUSE(error, "a tracker knows these particles only by index, and would lose them: "
                              "give particles.ids, and reorder that array too");
  abut_call call = abut_call_with(grid, grid->context, abut_mode_for(grid->reserved), error);
  abut_run_reorder(&call, grid, arrays, count);
  return abut_call_end(&call);
}

abut_status abut_grid_cells(abut_grid *grid, abut_cells *cells, abut_error *error) {
  abut_grid_params params;
  ABUT_TRY(abut_check_cell_list(grid, error));
  ABUT_TRY(ABUT_CLEAR(cells, error));
  abut_call call = abut_blocking_call(grid->context, grid->options.stream, error);
  abut_fetch_params(&call, grid, &params);
  ABUT_TRY(abut_call_end(&call));
  cells->count = params.count;
  cells->table_size = abut_bucket_count(&params);
  cells->order = grid->cell_list.view.order;
  cells->starts = grid->cell_list.view.starts;
  return ABUT_OK;
}

abut_status abut_grid_statistics(abut_grid *grid, const abut_statistic **statistics, int32_t *count,
                                 abut_error *error) {
  ABUT_REQUIRE(statistics, error);
  ABUT_REQUIRE(count, error);
  ABUT_TRY(abut_check_cell_list(grid, error));
  abut_call call = abut_call_with(grid, grid->context, ABUT_CALL_GROWING, error);
  call.cancel = grid->options.cancel;
  *statistics = grid->statistics;
  *count = abut_run_statistics(&call, grid);
  return abut_call_end(&call);
}
