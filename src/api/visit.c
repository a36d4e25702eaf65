/* The exported functions that serve visits. None of them changes a grid, so any number of threads
 * may call them at once. */
#include "api/validate.h"
#include "common/error_format.h"
#include "common/fp_env.h"
#include "common/sized_struct.h"
#include "core/backend.h"
#include "core/build/grid.h"
#include "core/build/type_table.h"
#include "cpu/search/row_block.h"
#include "cpu/simd/visit_dispatch.h"
#include <abut/abut.h>
#include <abut/detail/batch.h>
#include <abut/detail/fixed_point.h>
#include <abut/detail/grid.h>
#include <abut/neighbours.h>
#include <abut/visit.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static abut_status check_visited(const abut_grid *grid, abut_error *error) {
  ABUT_TRY(abut_check_cell_list(grid, error));
  if (grid->options.flags & ABUT_GRID_VISITS) return ABUT_OK;
  return ABUT_REFUSE(error, "a visit needs a grid that was created with ABUT_GRID_VISITS");
}

static abut_status check_queries(const abut_grid *grid, const abut_grid *queries,
                                 abut_error *error) {
  ABUT_REQUIRE(queries, error);
  if (!queries->built) return ABUT_REFUSE(error, "the grid of queries has not been built");
  ABUT_TRY(abut_check_cell_list(queries, error));
  ABUT_TRY(abut_check_compatible(grid->context, queries->context, error));
  if (queries->particle_desc.dimensions != grid->particle_desc.dimensions)
    return ABUT_REFUSE(error, "the queries and the grid differ in dimensions");
  if (grid->rule.kind == ABUT_REACH_TYPES) {
    if (!queries->particle_desc.types ||
        !abut_table_has(&queries->type_table, grid->type_table.on_host.data, grid->rule.type_count))
      return ABUT_REFUSE(error,
                         "the grid has cutoffs by type, so build the queries with that table too");
  } else if (grid->particle_desc.radii && !queries->particle_desc.radii) {
    return ABUT_REFUSE(error, "the grid's reach uses radii, so build the queries with radii too");
  }
  if (queries->particle_desc.exclusion_offsets)
    return ABUT_REFUSE(error, "the exclusions of a grid of queries name its own particles, so a "
                              "visit cannot apply them: use abut_search, or bodies or masks");
  return ABUT_OK;
}

abut_status abut_grid_view_checked(const abut_grid *grid, int32_t version, abut_view *view,
                                   abut_error *error) {
  ABUT_TRY(abut_check_view_version(version, error));
  ABUT_REQUIRE(view, error);
  ABUT_TRY(abut_check_cell_list(grid, error));
  const abut_particles *built = &grid->particle_desc;
  if (version == 1 && (built->types || built->excluded_ids || built->exclusion_tags))
    return ABUT_FAIL(error, ABUT_ERROR_VERSION,
                     "view version 1 knows no types, excluded ids or tags: recompile");
  /* A view of version 1 ends before the members that describe those. */
  memcpy(view, &grid->cell_list.view,
         version == 1 ? offsetof(abut_view, particles.excluded_ids) : sizeof *view);
  return ABUT_OK;
}

abut_status abut_grid_visitor_checked(const abut_grid *grid, int32_t version, abut_visitor *visitor,
                                      abut_error *error) {
  ABUT_TRY(abut_check_view_version(version, error));
  ABUT_REQUIRE(visitor, error);
  ABUT_TRY(check_visited(grid, error));
  *visitor = grid->visitor;
  return ABUT_OK;
}

abut_status abut_grid_query_visitor_checked(const abut_grid *grid, const abut_grid *queries,
                                            int32_t version, abut_query_visitor *visitor,
                                            abut_error *error) {
  ABUT_TRY(abut_check_view_version(version, error));
  ABUT_REQUIRE(visitor, error);
  ABUT_TRY(check_visited(grid, error));
  ABUT_TRY(check_queries(grid, queries, error));
  *visitor = (abut_query_visitor){grid->visitor, queries->cell_list.view};
  return ABUT_OK;
}

/* The vector loops compute on whatever lies past the end of a range, which could set off a trap.
 * Switching the environment for each row is slow, so these do it only if a trap is enabled. */
int32_t abut_fill_batch32(const abut_visitor *visitor, const abut_view *queries,
                          int32_t sorted_index, abut_row_cursor *cursor, abut_batch32 *batch) {
  const abut_visit_loops *loops = abut_visit_loops_for(&visitor->view);
  if (!abut_fp_env_has_traps())
    return loops->fill_batch32(visitor, queries, sorted_index, cursor, batch);
  const abut_fp_env saved = abut_fp_env_set_default();
  const int32_t count = loops->fill_batch32(visitor, queries, sorted_index, cursor, batch);
  abut_fp_env_restore(&saved);
  return count;
}

int32_t abut_fill_batch64(const abut_view *view, const abut_view *queries, int32_t i,
                          abut_row_cursor *cursor, abut_batch64 *batch) {
  const abut_visit_loops *loops = abut_visit_loops_for(view);
  if (!abut_fp_env_has_traps()) return loops->fill_batch64(view, queries, i, cursor, batch);
  const abut_fp_env saved = abut_fp_env_set_default();
  const int32_t count = loops->fill_batch64(view, queries, i, cursor, batch);
  abut_fp_env_restore(&saved);
  return count;
}

abut_status abut_visit_rows(const abut_grid *grid, const abut_grid *queries, int32_t first,
                            int32_t count, const abut_row_block *block, int32_t *rows,
                            abut_error *error) {
  abut_row_block taken;
  ABUT_REQUIRE(rows, error);
  *rows = 0;
  ABUT_TRY(check_visited(grid, error));
  if (queries) ABUT_TRY(check_queries(grid, queries, error));
  if (grid->context->backend->kind != ABUT_BACKEND_CPU)
    return ABUT_REFUSE(error, "a block of rows needs the CPU back end: on CUDA, use abut/visit.h");
  ABUT_REQUIRE(block, error);
  ABUT_TRY(ABUT_TAKE(&taken, block, error));
  ABUT_CHECK_RANGE(block->type, ABUT_FLOAT32, error);
  ABUT_CHECK_RANGE(block->unused, 0, error);
  ABUT_CHECK_RANGE(block->capacity, INT64_MAX, error);
  ABUT_REQUIRE(block->offsets, error);
  ABUT_CHECK_RANGE(count, INT32_MAX, error);
  const int32_t base = grid->context->base;
  if (first < base) return ABUT_REFUSE(error, "first is %d, but indices start at %d", first, base);

  int64_t needed;
  const abut_fp_env saved = abut_fp_env_set_default();
  *rows = abut_fill_row_block(&grid->visitor, queries ? &queries->cell_list.view : NULL,
                              first - base, count, &taken, &needed);
  abut_fp_env_restore(&saved);
  if (*rows || !needed) return ABUT_OK;
  abut_describe(error, ABUT_ERROR_CAPACITY,
                "the block has a capacity of %" PRId64 " entries, and its first row has %" PRId64,
                taken.capacity, needed);
  if (error) error->needed = needed;
  return ABUT_ERROR_CAPACITY;
}
