#include "api/validate.h"

#include "common/error_format.h"
#include "core/build/ingest_kernels.h"
#include "core/build/type_table.h"
#include "core/list/tag_kernels.h"
#include "core/runtime/call.h"
#include "core/tree/tree.h"
#include <abut/abut.h>
#include <abut/detail/pair_rule.h>
#include <abut/neighbours.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

abut_status abut_check_range(int64_t value, int64_t max_value, const char *name,
                             abut_error *error) {
  if (value >= 0 && value <= max_value) return ABUT_OK;
  if (max_value == INT64_MAX) return ABUT_REFUSE(error, "%s is negative: %" PRId64, name, value);
  return ABUT_REFUSE(error, "%s is %" PRId64 ", not between 0 and %" PRId64, name, value,
                     max_value);
}

abut_status abut_check_memory(const abut_context *context, int32_t memory, const char *name,
                              abut_error *error) {
  ABUT_TRY(abut_check_range(memory, ABUT_MEMORY_DEVICE, name, error));
  if (memory == ABUT_MEMORY_HOST || context->backend->device) return ABUT_OK;
  return ABUT_REFUSE(error, "%s is ABUT_MEMORY_DEVICE, which the CPU back end cannot use", name);
}

/* Fills in the strides, y and z, so that later code need not tell interleaved from separate
 * arrays. */
static abut_status lay_out_coordinates(abut_particles *particles, bool reading, abut_error *error) {
  const int64_t size = particles->type == ABUT_FLOAT32 ? 4 : 8;
  const bool is_2d = particles->dimensions == 2, interleaved = !particles->y && !particles->z;
  if (!particles->radius_stride) particles->radius_stride = size;
  if (!particles->stride) particles->stride = interleaved ? particles->dimensions * size : size;
  if (!reading || !particles->count) {
    /* Nothing will be read, but buffers are sized by which pointers are set, so any address will
     * do. */
    particles->x = particles->y = particles->z = particles;
  } else if (!particles->x) {
    return ABUT_REFUSE(error, "particles.x is null");
  } else if (interleaved) {
    particles->y = (const char *)particles->x + size;
    particles->z = is_2d ? NULL : (const char *)particles->y + size;
  } else if (!particles->y || (!is_2d && !particles->z)) {
    return ABUT_REFUSE(error, "particles.y and particles.z must be both set or both null");
  }
  if (is_2d) particles->z = NULL;
  return ABUT_OK;
}

static abut_status check_exclusions(const abut_particles *particles, abut_error *error) {
  /* The limit keeps the array's size in bytes from overflowing. */
  ABUT_CHECK_RANGE(particles->exclusion_count, INT64_MAX / 16, error);
  if (particles->exclusions && particles->excluded_ids)
    return ABUT_REFUSE(error, "give exclusions or excluded_ids, but not both");
  if (particles->exclusion_count &&
      !((particles->exclusions || particles->excluded_ids) && particles->exclusion_offsets))
    return ABUT_REFUSE(error,
                       "exclusions need both exclusion_offsets and exclusions or excluded_ids");
  return ABUT_OK;
}

static abut_status check_batch(abut_particles *particles, abut_error *error) {
  ABUT_CHECK_RANGE(particles->system_count, INT64_MAX, error);
  if (particles->system_count > ABUT_MAX_SYSTEMS)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                     "%" PRId64 " systems are beyond the limit of 2^24 - 1",
                     particles->system_count);
  if (particles->system_count && particles->count) ABUT_REQUIRE(particles->systems, error);
  if (!particles->system_count && (particles->boxes || particles->periodic_axes))
    return ABUT_REFUSE(error, "boxes and periodic_axes need a system_count");
  return ABUT_OK;
}

abut_status abut_check_one_system(const abut_particles *particles, const char *what,
                                  abut_error *error) {
  if (!particles->systems && !particles->system_count) return ABUT_OK;
  return ABUT_REFUSE(error, "%s takes no batch", what);
}

abut_status abut_check_particles(const abut_context *context, const abut_particles *given,
                                 bool reading, abut_particles *particles, abut_error *error) {
  if (!given) return ABUT_REFUSE(error, "particles is null");
  ABUT_TRY(ABUT_TAKE_AS(particles, given, "particles", error));
  ABUT_CHECK_RANGE(particles->count, INT64_MAX, error);
  if (particles->count > INT32_MAX)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                     "a count of %" PRId64 " particles is beyond the limit of 2^31 - 1",
                     particles->count);
  ABUT_CHECK_RANGE(particles->type, ABUT_FLOAT32, error);
  ABUT_CHECK_RANGE(particles->periodic, ABUT_PERIODIC_XYZ, error);
  ABUT_CHECK_RANGE(particles->unused, 0, error);
  ABUT_CHECK_RANGE(particles->ghost_count, particles->count, error);
  ABUT_TRY(abut_check_memory(context, particles->memory, "particles->memory", error));
  ABUT_TRY(abut_check_memory(context, particles->box_memory, "particles->box_memory", error));
  if (!particles->dimensions) particles->dimensions = 3;
  if (particles->dimensions != 2 && particles->dimensions != 3)
    return ABUT_REFUSE(error, "particles->dimensions is %d, not 2 or 3",
                       (int)particles->dimensions);
  if (particles->dimensions == 2) particles->periodic &= ~(uint32_t)ABUT_PERIODIC_Z;
  ABUT_TRY(check_exclusions(particles, error));
  ABUT_TRY(check_batch(particles, error));
  return lay_out_coordinates(particles, reading, error);
}

static abut_status check_cutoff_table(const abut_reach *reach, abut_error *error) {
  const int64_t types = reach->type_count;
  ABUT_REQUIRE(reach->cutoffs, error);
  if (types < 1) return ABUT_REFUSE(error, "the table of cutoffs needs a type_count of at least 1");
  if (types > ABUT_MAX_TYPES)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT, "%" PRId64 " types are beyond the limit of 256",
                     types);
  if (fabs(reach->margin) > ABUT_MAX_TYPE_CUTOFF)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT, "with types, the margin's limits are -1e15 and 1e15");
  for (int a = 0; a < types; ++a) {
    for (int b = 0; b < types; ++b) {
      const double cutoff = reach->cutoffs[a * types + b], mirror = reach->cutoffs[b * types + a];
      if (!isfinite(cutoff) || cutoff < 0)
        return ABUT_REFUSE(error, "cutoffs[%d][%d] is negative, NaN or infinite", a, b);
      if (b < a && cutoff != mirror)
        return ABUT_REFUSE(
            error,
            "the table of cutoffs is not symmetric: [%d][%d] is %.17g, and [%d][%d] is %.17g", b, a,
            mirror, a, b, cutoff);
      if (cutoff > ABUT_MAX_TYPE_CUTOFF || (cutoff > 0 && cutoff < ABUT_MIN_TYPE_CUTOFF))
        return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                         "cutoffs[%d][%d] is %g: outside the limits 1e-15 to 1e15", a, b, cutoff);
    }
  }
  return ABUT_OK;
}

abut_status abut_check_reach(const abut_reach *given, abut_rule *rule, abut_error *error) {
  abut_reach reach;
  ABUT_TRY(ABUT_TAKE_AS(&reach, given, "reach", error));
  ABUT_CHECK_RANGE(reach.kind, ABUT_REACH_NEAREST, error);
  ABUT_CHECK_RANGE(reach.unused, 0, error);
  if (!isfinite(reach.cutoff)) return ABUT_REFUSE(error, "the cutoff is NaN or infinite");
  if (!isfinite(reach.margin)) return ABUT_REFUSE(error, "the margin is NaN or infinite");
  if (reach.cutoff < 0) return ABUT_REFUSE(error, "the cutoff is negative: %g", reach.cutoff);
  if (reach.kind == ABUT_REACH_AUTO)
    reach.kind = reach.cutoffs       ? ABUT_REACH_TYPES
                 : reach.cutoff == 0 ? ABUT_REACH_CONTACT
                                     : ABUT_REACH_CUTOFF;
  const bool has_cutoff = reach.kind == ABUT_REACH_CUTOFF || reach.kind == ABUT_REACH_NEAREST;
  if (reach.kind == ABUT_REACH_NEAREST && reach.cutoff == 0) reach.cutoff = ABUT_MAX_REACH;
  if (!has_cutoff && reach.cutoff != 0)
    return ABUT_REFUSE(error, "the cutoff must be 0 with a reach that uses radii or types");
  if (reach.kind == ABUT_REACH_TYPES) {
    ABUT_TRY(check_cutoff_table(&reach, error));
    *rule = (abut_rule){.cutoffs = reach.cutoffs,
                        .margin = reach.margin,
                        .kind = reach.kind,
                        .type_count = (int32_t)reach.type_count};
    return ABUT_OK;
  }
  if (reach.cutoffs) return ABUT_REFUSE(error, "a table of cutoffs needs ABUT_REACH_TYPES");
  /* Both terms are capped so that their sum cannot overflow, which the caller may be trapping. */
  const double total = reach.margin > 0 ? fmin(reach.cutoff, 1e300) + fmin(reach.margin, 1e300)
                                        : reach.cutoff + reach.margin;
  if (has_cutoff && !abut_reach_is_allowed(total))
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                     "the reach R, cutoff + margin, is %g + %g: outside the limits 1e-150 to 1e150",
                     reach.cutoff, reach.margin);
  *rule = (abut_rule){.cutoff = reach.cutoff, .margin = reach.margin, .kind = reach.kind};
  return ABUT_OK;
}

static abut_status match_types(abut_particles *particles, const abut_rule *rule,
                               abut_error *error) {
  if (rule->kind != ABUT_REACH_TYPES)
    particles->types = NULL;
  else if (!particles->count)
    particles->types = particles->x;
  else if (!particles->types)
    return ABUT_REFUSE(error, "particles.types is null, but the reach has cutoffs by type");
  return ABUT_OK;
}

abut_status abut_match_radii(abut_particles *particles, const abut_rule *rule, abut_error *error) {
  ABUT_TRY(match_types(particles, rule, error));
  if (rule->kind == ABUT_REACH_CUTOFF || rule->kind >= ABUT_REACH_TYPES)
    particles->radii = NULL;
  else if (!particles->count)
    /* An empty set may have null arrays, but later code asks this pointer whether there are
     * radii. */
    particles->radii = particles->x;
  else if (!particles->radii)
    return ABUT_REFUSE(
        error,
        "particles.radii is null: give radii, or else a cutoff above 0 or ABUT_REACH_CUTOFF");
  return ABUT_OK;
}

abut_status abut_check_build(const abut_grid *grid, const abut_particles *given,
                             const abut_reach *reach, bool reading, abut_particles *particles,
                             abut_rule *rule, abut_error *error) {
  ABUT_REQUIRE(grid, error);
  ABUT_TRY(abut_check_particles(grid->context, given, reading, particles, error));
  if (reading && (particles->periodic || particles->periodic_axes) && !particles->boxes)
    ABUT_REQUIRE(particles->box, error);
  if (particles->systems && !particles->system_count)
    return ABUT_REFUSE(error, "particles->systems needs a system_count");
  ABUT_TRY(abut_check_reach(reach, rule, error));
  if (reading && grid->reserved && grid->is_tree != abut_needs_tree(particles, rule))
    return ABUT_REFUSE(error, "a batch or ABUT_REACH_NEAREST must be in both a grid's reserve and "
                              "its builds, or in neither");
  return abut_match_radii(particles, rule, error);
}

/* Checks that the grid's cells, which were sized for the `built` rule, serve a search with
 * `rule`. */
static abut_status check_within_build(const abut_rule *built, const abut_rule *rule,
                                      abut_error *error) {
  const bool by_cutoff = rule->kind == ABUT_REACH_CUTOFF;
  if (built->kind == ABUT_REACH_NEAREST && (by_cutoff || rule->kind == ABUT_REACH_NEAREST))
    return ABUT_OK;
  if (built->kind == ABUT_REACH_NEAREST || rule->kind == ABUT_REACH_NEAREST)
    return ABUT_REFUSE(error, "the grid was not built for this kind of reach");
  const bool by_type = rule->kind == ABUT_REACH_TYPES;
  if (by_cutoff != (built->kind == ABUT_REACH_CUTOFF) ||
      by_type != (built->kind == ABUT_REACH_TYPES) ||
      (rule->kind == ABUT_REACH_CONTACT && built->kind != ABUT_REACH_CONTACT))
    return ABUT_REFUSE(error, "the grid was not built for this kind of reach");
  if (by_cutoff ? rule->cutoff + rule->margin > built->cutoff + built->margin
                : rule->margin > built->margin)
    return ABUT_REFUSE(error, "the search's reach exceeds the build's");
  return ABUT_OK;
}

/* Checks the reach of a search. Any table of cutoffs must be the build's, whose copy it then uses.
 */
static abut_status check_search_reach(const abut_grid *grid, const abut_reach *reach,
                                      abut_rule *rule, abut_error *error) {
  ABUT_TRY(abut_check_reach(reach, rule, error));
  if (rule->kind != ABUT_REACH_TYPES) return ABUT_OK;
  if (grid->rule.kind != ABUT_REACH_TYPES ||
      !abut_table_has(&grid->type_table, rule->cutoffs, rule->type_count))
    return ABUT_REFUSE(error, "the grid was not built with this table of cutoffs");
  rule->cutoffs = grid->rule.cutoffs;
  return ABUT_OK;
}

static abut_status check_queries(const abut_grid *grid, const abut_search_options *options,
                                 bool reading, abut_request *request, abut_particles *queries,
                                 abut_error *error) {
  ABUT_TRY(abut_check_particles(grid->context, options->queries, reading, queries, error));
  if (queries->dimensions != grid->particle_desc.dimensions)
    return ABUT_REFUSE(error, "the queries and the grid differ in dimensions");
  if (queries->ghost_count)
    return ABUT_REFUSE(error, "queries have no ghost_count: leave those out");
  if (queries->count && !queries->systems != !grid->particle_desc.system_count)
    return ABUT_REFUSE(
        error,
        "queries need `systems` (in Python, query_batch) if the grid holds a batch, and only then");
  if (options->reach) ABUT_TRY(check_search_reach(grid, options->reach, &request->rule, error));
  const int32_t kind = request->rule.kind;
  if (kind == ABUT_REACH_NEAREST && grid->rule.kind != kind)
    return ABUT_REFUSE(error, "the grid was not built with ABUT_REACH_NEAREST");
  if ((kind == ABUT_REACH_CONTACT || kind == ABUT_REACH_LARGEST) && !grid->particle_desc.radii)
    return ABUT_REFUSE(error, "this kind of reach needs a grid that was built with radii");
  request->queries = queries;
  request->rows = queries->count;
  return abut_match_radii(queries, &request->rule, error);
}

abut_status abut_check_search_options(const abut_search_options *given, abut_search_options *taken,
                                      abut_request *request, abut_error *error) {
  abut_search_options options;
  ABUT_TRY(ABUT_TAKE_AS(&options, given, "options", error));
  ABUT_CHECK_RANGE(options.max_pairs, INT64_MAX, error);
  ABUT_CHECK_RANGE(options.ghosts, ABUT_GHOSTS_ONCE, error);
  ABUT_CHECK_RANGE(options.unused, 0, error);
  *taken = options;
  *request = (abut_request){.max_pairs = options.max_pairs,
                            .ghosts_once = options.ghosts == ABUT_GHOSTS_ONCE};
  return ABUT_OK;
}

abut_status abut_check_pair_layout(const abut_result *result, abut_error *error) {
  if (!abut_lists_walls(&result->options)) return ABUT_OK;
  return ABUT_REFUSE(error, "the result has a layout of walls, which only abut_search_walls fills");
}

static abut_status check_nearest(const abut_rule *rule, const abut_result_options *options,
                                 abut_error *error) {
  if (rule->kind != ABUT_REACH_NEAREST) return ABUT_OK;
  if (options->layout != ABUT_LAYOUT_PADDED || options->fields & ABUT_FIELD_COUNTS)
    return ABUT_REFUSE(error, "ABUT_REACH_NEAREST needs ABUT_LAYOUT_PADDED, with no counts");
  if (options->width <= ABUT_MAX_NEAREST) return ABUT_OK;
  return ABUT_FAIL(error, ABUT_ERROR_LIMIT, "%d nearest neighbours are beyond the limit of 1024",
                   (int)options->width);
}

abut_status abut_check_symmetry(const abut_rule *rule, const abut_result *result,
                                abut_error *error) {
  if (rule->kind == ABUT_REACH_GATHER && !(result->options.flags & ABUT_LIST_FULL) &&
      result->options.layout != ABUT_LAYOUT_COUNTS)
    return ABUT_REFUSE(error, "a gather reach is not symmetric, so it needs a full list");
  return ABUT_OK;
}

abut_status abut_check_list_size(const abut_result *result, int64_t particles, int64_t rows,
                                 abut_error *error) {
  const int64_t slots = rows * result->options.width;
  if (result->options.flags & ABUT_LIST_TAGS_IN_J &&
      particles + result->list.base > 1 << ABUT_TAG_SHIFT)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                     "with ABUT_LIST_TAGS_IN_J an index must be below 2^30");
  if (!result->step.reserved || slots <= result->list.capacity) return ABUT_OK;
  abut_describe(error, ABUT_ERROR_CAPACITY,
                "the padded list is reserved for %" PRId64 " slots, and its %" PRId64
                " rows need %" PRId64,
                result->list.capacity, rows, slots);
  if (error) error->needed_particles = rows;
  return ABUT_ERROR_CAPACITY;
}

abut_status abut_check_search(const abut_grid *grid, const abut_search_options *given,
                              const abut_result *result, bool reading, abut_request *request,
                              abut_particles *queries, abut_error *error) {
  abut_search_options options;
  ABUT_REQUIRE(result, error);
  ABUT_TRY(abut_check_built(grid, error));
  ABUT_TRY(abut_check_compatible(grid->context, result->step.context, error));
  ABUT_TRY(abut_check_pair_layout(result, error));
  ABUT_TRY(abut_check_search_options(given, &options, request, error));
  if (reading && options.walls)
    return ABUT_REFUSE(error, "abut_search takes no walls: call abut_search_walls");
  request->rule = grid->rule;
  request->rows = reading ? grid->particle_desc.count : grid->capacity;
  if (options.queries) {
    ABUT_TRY(check_queries(grid, &options, reading, request, queries, error));
    ABUT_TRY(check_nearest(&request->rule, &result->options, error));
    return abut_check_list_size(result, grid->particle_desc.count, reading ? request->rows : 0,
                                error);
  }
  request->ghost_rows = reading ? grid->particle_desc.ghost_count : 0;
  ABUT_TRY(abut_check_list_size(result, request->rows,
                                reading ? request->rows - request->ghost_rows : 0, error));
  if (options.reach) {
    ABUT_TRY(check_search_reach(grid, options.reach, &request->rule, error));
    ABUT_TRY(check_within_build(&grid->rule, &request->rule, error));
  }
  ABUT_TRY(check_nearest(&request->rule, &result->options, error));
  return abut_check_symmetry(&request->rule, result, error);
}

abut_status abut_check_trackable(const abut_grid *grid, const abut_result *result,
                                 const abut_tracker *tracker, abut_error *error) {
  ABUT_TRY(abut_check_compatible(grid->context, tracker->step.context, error));
  if (result->options.layout == ABUT_LAYOUT_COUNTS || result->options.flags & ABUT_LIST_FULL)
    return ABUT_REFUSE(error, "a tracker needs a half list");
  if (result->options.layout == ABUT_LAYOUT_PADDED || result->options.flags & ABUT_LIST_TAGS_IN_J)
    return ABUT_REFUSE(error, "a tracker takes no padded list, and none with ABUT_LIST_TAGS_IN_J");
  if (tracker->args.touching && !(result->options.fields & ABUT_FIELD_TOUCHING))
    return ABUT_REFUSE(error, "ABUT_TRACK_TOUCHING needs a result with ABUT_FIELD_TOUCHING");
  return ABUT_OK;
}

abut_status abut_check_slots(const abut_tracker *tracker, const abut_result *result,
                             abut_error *error) {
  if (tracker->args.capacity >= result->list.capacity) return ABUT_OK;
  return ABUT_REFUSE(error,
                     "the tracker is reserved for %" PRId64 " slots and the result for %" PRId64
                     " entries: it needs a slot for each entry",
                     tracker->args.capacity, result->list.capacity);
}

/* Every version so far has only added to the layout of version 1. */
abut_status abut_check_view_version(int32_t version, abut_error *error) {
  if (version >= 1 && version <= ABUT_VIEW_VERSION) return ABUT_OK;
  return ABUT_FAIL(error, ABUT_ERROR_VERSION,
                   "abut/neighbours.h has view version %d and the library has %d: recompile",
                   (int)version, ABUT_VIEW_VERSION);
}

abut_status abut_check_compatible(const abut_context *a, const abut_context *b, abut_error *error) {
  if (a->backend == b->backend && a->device == b->device && a->base == b->base) return ABUT_OK;
  return ABUT_REFUSE(error, "the handles differ in back end, device or index base");
}

abut_status abut_check_built(const abut_grid *grid, abut_error *error) {
  ABUT_REQUIRE(grid, error);
  return grid->built ? ABUT_OK : ABUT_REFUSE(error, "the grid has not been built");
}

abut_status abut_check_cell_list(const abut_grid *grid, abut_error *error) {
  ABUT_TRY(abut_check_built(grid, error));
  if (!grid->is_tree) return ABUT_OK;
  return ABUT_REFUSE(error,
                     "a grid that holds a batch, or was built with ABUT_REACH_NEAREST, has no "
                     "cells: it serves only searches");
}

abut_status abut_check_current(const abut_grid *grid, const abut_result *result,
                               abut_error *error) {
  ABUT_REQUIRE(result, error);
  ABUT_TRY(abut_check_cell_list(grid, error));
  ABUT_TRY(abut_check_compatible(grid->context, result->step.context, error));
  if (result->grid == grid && result->generation == grid->generation) return ABUT_OK;
  return ABUT_REFUSE(error, "the result must hold a search of the grid's latest build, without "
                            "queries");
}

abut_status abut_check_capacity(bool reserved, int64_t capacity, int64_t count, abut_error *error) {
  if (!reserved || count <= capacity) return ABUT_OK;
  abut_describe(error, ABUT_ERROR_CAPACITY,
                "the handle has a reserved capacity of %" PRId64 " particles, and %" PRId64
                " are needed",
                capacity, count);
  if (error) error->needed_particles = count;
  return ABUT_ERROR_CAPACITY;
}
