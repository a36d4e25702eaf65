/* The flow of a build. The back end ingests the particles, chooses the grid's parameters and sorts
 * the particles into a cell list, all in one function of its table. A batch, or a grid for the
 * nearest neighbours, is built as a tree instead. */
#include "core/build/grid.h"

#include "core/backend.h"
#include "core/build/box_setup.h"
#include "core/build/fixed_point_kernels.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/build/type_table.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error.h"
#include "core/tree/order_kernels.h"
#include "core/tree/tree.h"
#include "core/tree/tree_build.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/fixed_point.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct build {
  abut_build_args args;
  abut_cell_list_arrays arrays;
  abut_sorted_filters filters;
  abut_fixed_point_args fixed_point; /* all null without ABUT_GRID_VISITS */
  abut_order_args tree;              /* all null for a cell list */
} build;

/* Returns the size of the table: by default the least power of two with 1.5 buckets a particle.
 * With radii the levels share the table and each rounds its part up to a power of two, so it gets a
 * quarter more, and the minimum for every level. */
static uint32_t choose_buckets(const abut_grid *grid, const abut_particles *particles) {
  const int64_t hint = grid->options.table_size;
  const int64_t wanted = hint ? hint : particles->count + particles->count / 2;
  const int64_t bounded = ABUT_MIN(ABUT_MAX(wanted, ABUT_MIN_BUCKETS), INT64_C(1) << 30);
  const uint32_t rounded = (uint32_t)abut_power_of_two((uint64_t)bounded);
  return particles->radii || particles->types
             ? rounded + rounded / 4 + ABUT_MAX_LEVELS * ABUT_MIN_BUCKETS
             : rounded;
}

static abut_cell_list_arrays allocate_cell_list(abut_call *call, abut_grid *grid,
                                                const abut_build_args *args) {
  const abut_backend *backend = abut_backend_of(call);
  const abut_particle_data *particles = &args->ingest.to;
  /* The padding also keeps x, y, z and the radii aligned, which share one allocation. */
  const int64_t padded_count = abut_aligned(4 * ((int64_t)particles->count + ABUT_PADDING)) / 4;
  abut_buffer *buffers = grid->buffers;
  abut_cell_list_arrays arrays = {0};
  const bool keeps_sort = call->mode == ABUT_CALL_RESERVED; /* The scratch was sized for it. */
  arrays.sort = backend->choose_sort(keeps_sort ? grid->sort : grid->options.sort, args);
  arrays.starts = abut_array(call, &buffers[ABUT_GRID_STARTS], args->buckets + ABUT_PADDING, 4);
  arrays.buckets = abut_array(call, &buffers[ABUT_GRID_BUCKETS], padded_count, 4);
  arrays.order = abut_array(call, &buffers[ABUT_GRID_ORDER], padded_count, 4);
  arrays.boundary_flags =
      abut_array_if(call, args->box.periodic, &buffers[ABUT_GRID_BOUNDARY_FLAGS], padded_count, 1);
  arrays.x = abut_array(call, &buffers[ABUT_GRID_POSITIONS32], padded_count,
                        particles->has_radii ? 16 : 12);
  if (!abut_ok(call)) return arrays;
  arrays.y = arrays.x + padded_count;
  arrays.z = arrays.y + padded_count;
  arrays.radius = particles->has_radii ? arrays.z + padded_count : NULL;
  arrays.scratch = abut_array(call, &buffers[ABUT_GRID_SCRATCH],
                              backend->build_scratch(call, args, arrays.sort), 1);
  return arrays;
}

static abut_sorted_filters allocate_filters(abut_call *call, abut_grid *grid,
                                            const abut_particle_data *particles) {
  const int64_t count = particles->count, groups = count / ABUT_PLANE_WIDTH + 2;
  const bool has_bits = particles->categories || particles->masks;
  abut_buffer *buffers = grid->buffers;
  return (abut_sorted_filters){
      .categories = abut_array_if(call, has_bits, &buffers[ABUT_GRID_CATEGORIES], 32 * groups, 4),
      .masks = abut_array_if(call, has_bits, &buffers[ABUT_GRID_MASKS], 32 * groups, 4),
      .body_hashes = abut_array_if(call, particles->bodies, &buffers[ABUT_GRID_BODY_HASHES],
                                   ABUT_BODY_PLANES * groups, 4),
      .ghosts = abut_array_if(call, particles->roles, &buffers[ABUT_GRID_GHOSTS], groups, 4),
      .bodies = abut_array_if(call, particles->bodies, &buffers[ABUT_GRID_BODIES], count, 8),
      .spans = abut_array_if(call, particles->exclusion_offsets, &buffers[ABUT_GRID_SPANS], count,
                             sizeof(abut_exclusion_span))};
}

static bool sorts_filters(const abut_call *call, const build *b) {
  return abut_backend_of(call)->sort_filters && b->args.ingest.to.has_filters;
}

static abut_fixed_point_args allocate_fixed_point(abut_call *call, abut_grid *grid, int64_t count) {
  abut_buffer *buffers = grid->buffers;
  abut_fixed_point_args args = {0};
  args.params = abut_array(call, &buffers[ABUT_GRID_FIXED_PARAMS], 1, sizeof *args.params);
  args.fine = abut_array(call, &buffers[ABUT_GRID_FINE_POSITIONS], count, sizeof *args.fine);
  args.coarse = abut_array(call, &buffers[ABUT_GRID_COARSE_POSITIONS], count + ABUT_PADDING,
                           sizeof *args.coarse);
  return args;
}

/* Makes the grid describe the build that is about to be enqueued. */
static void record_build(abut_grid *grid, build *b) {
  const abut_build_args *args = &b->args;
  const abut_cell_list_arrays *arrays = &b->arrays;
  ++grid->generation;
  grid->particle_desc = args->ingest.from;
  grid->rule = args->rule;
  grid->sort = arrays->sort;
  grid->is_tree = b->tree.state;
  grid->tree = b->tree.members.tree;
  grid->cell_list = (abut_cell_list){.view = {.params = args->params,
                                              .starts = arrays->starts,
                                              .order = arrays->order,
                                              .x = arrays->x,
                                              .y = arrays->y,
                                              .z = arrays->z,
                                              .radius = arrays->radius,
                                              .particles = args->ingest.to},
                                     .box = &args->params->box,
                                     .buckets = arrays->buckets,
                                     .boundary_flags = arrays->boundary_flags,
                                     .filters = b->filters,
                                     .periodic = args->box.periodic || grid->tree.image_flags};
  b->fixed_point.view = grid->cell_list.view;
  grid->visitor = (abut_visitor){.view = grid->cell_list.view,
                                 .params = b->fixed_point.params,
                                 .fine = b->fixed_point.fine,
                                 .coarse = (const abut_coarse_group *)b->fixed_point.coarse,
                                 .buckets = arrays->buckets,
                                 .boundary_flags = arrays->boundary_flags};
}

static void prepare_cell_list(abut_call *call, abut_grid *grid, build *b) {
  b->args.params = abut_array(call, &grid->buffers[ABUT_GRID_PARAMS], 1, sizeof *b->args.params);
  b->arrays = allocate_cell_list(call, grid, &b->args);
  if (sorts_filters(call, b)) b->filters = allocate_filters(call, grid, &b->args.ingest.to);
  if (grid->options.flags & ABUT_GRID_VISITS)
    b->fixed_point = allocate_fixed_point(call, grid, b->args.ingest.to.count);
}

/* Allocates all that a build needs, and enqueues nothing. */
static build prepare(abut_call *call, abut_grid *grid, const abut_particles *particles,
                     const abut_box_input *box, abut_rule rule) {
  build b = {.args = {.box = *box,
                      .rule = rule,
                      .cell_size = grid->options.cell_size,
                      .buckets = choose_buckets(grid, particles),
                      .tuning = *abut_backend_of(call)->tuning}};
  const abut_rule pair_rule = abut_pair_rule_of(rule);
  b.args.ingest = abut_store_prepare(call, &grid->store, particles, &pair_rule);
  if (abut_needs_tree(particles, &rule)) {
    b.tree = abut_prepare_tree(call, grid->tree_buffers, &b.args.ingest, box,
                               rule.kind != ABUT_REACH_NEAREST);
    if (abut_ok(call)) b.args.params = &b.tree.state->params;
  } else {
    prepare_cell_list(call, grid, &b);
  }
  /* A refusal leaves the previous build alone, but a failed allocation has already lost it. */
  if (abut_ok(call))
    record_build(grid, &b);
  else if (call->status == ABUT_ERROR_MEMORY)
    grid->built = false;
  return b;
}

/* The input statistics must be zero before a build, and the parameters zero or those of an earlier
 * build. Each back end either zeroes the statistics as a build starts or leaves them zero as it
 * ends, so only newly allocated memory needs zeroing here. A tree zeroes its own, and keeps them.
 */
static void zero_new_state(abut_call *call, abut_grid *grid, const abut_build_args *args) {
  if (grid->is_tree) grid->has_zeroed_state = false;
  if (grid->is_tree || grid->has_zeroed_state) return;
  ABUT_RUN(call, zero, args->ingest.stats, sizeof *args->ingest.stats);
  ABUT_RUN(call, zero, args->params, sizeof *args->params);
  grid->has_zeroed_state = abut_ok(call);
}

static void enqueue_cell_list(abut_call *call, const abut_grid *grid, const build *b) {
  ABUT_RUN(call, build, &b->args, &b->arrays);
  if (sorts_filters(call, b)) ABUT_RUN(call, sort_filters, &b->args, &grid->cell_list);
  if (b->fixed_point.params)
    ABUT_FOR_EACH(call, abut_encode_position, &b->fixed_point,
                  abut_exactly(b->args.ingest.to.count));
}

static void enqueue(abut_call *call, abut_grid *grid, build *b) {
  abut_begin_stage(call, ABUT_STAGE_INGEST);
  b->tree.members.ingest = b->args.ingest; /* Staging may have moved the caller's arrays. */
  if (grid->is_tree)
    abut_enqueue_tree(call, grid->tree_buffers, &b->tree);
  else
    enqueue_cell_list(call, grid, b);
  abut_begin_stage(call, ABUT_STAGE_NONE);
}

abut_rule abut_adopt_rule(abut_call *call, abut_grid *grid, abut_rule rule) {
  abut_type_table *table = &grid->type_table;
  if (rule.kind != ABUT_REACH_TYPES || rule.cutoffs == table->in_backend.data) return rule;
  if (abut_ok(call) && !abut_table_has(table, rule.cutoffs, rule.type_count)) {
    if (call->mode == ABUT_CALL_RESERVED) {
      ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                     "the grid was not reserved with this table of cutoffs: reserve it again");
      return rule;
    }
    grid->built = false;
    abut_set_type_table(call, table, rule.cutoffs, rule.type_count);
  }
  if (abut_ok(call)) rule.cutoffs = table->in_backend.data;
  return rule;
}

void abut_enqueue_build(abut_call *call, abut_grid *grid, const abut_particles *particles,
                        const abut_rule *rule) {
  const abut_box_input box = abut_read_box(call, particles);
  abut_check_particle_memory(call, particles);
  build b = prepare(call, grid, particles, &box, abut_adopt_rule(call, grid, *rule));
  if (!abut_ok(call)) return;

  zero_new_state(call, grid, &b.args);
  abut_timer_restart(call, ABUT_STAGE_INGEST);
  abut_begin_stage(call, ABUT_STAGE_INGEST);
  abut_begin_staging(call, &grid->store, &b.args.ingest.from);
  enqueue(call, grid, &b);
  abut_end_staging(call, &grid->store, particles);
  grid->built = abut_ok(call);
  if (!grid->reserved) grid->capacity = particles->count;
}

void abut_report_build(abut_call *call, const abut_grid *grid) {
  uint64_t error_flag = 0;
  abut_copy_now(call, &error_flag, &grid->cell_list.view.params->error_flag, sizeof error_flag);
  if (error_flag) call->status = abut_report_error(error_flag, 0, grid->context->base, call->error);
}

/* A reserve leaves a grid that is built from no particles. */
void abut_reserve_build(abut_call *call, abut_grid *grid, const abut_particles *particles,
                        const abut_rule *rule) {
  const abut_box_input box = {.periodic = particles->periodic, .dimensions = particles->dimensions};
  build b = prepare(call, grid, particles, &box, abut_adopt_rule(call, grid, *rule));
  ABUT_DRY_RUN(call, enqueue(call, grid, &b));
  zero_new_state(call, grid, &b.args);
  ABUT_RUN(call, zero, b.args.params, sizeof *b.args.params);
  if (grid->is_tree)
    abut_empty_tree(call, &b.tree);
  else
    ABUT_RUN(call, zero, b.arrays.starts, 4 * ((int64_t)b.args.buckets + 1));
  abut_synchronise(call);
  grid->built = grid->reserved = abut_ok(call);
  grid->capacity = particles->count;
}

void abut_fetch_params(abut_call *call, const abut_grid *grid, abut_grid_params *params) {
  abut_copy_now(call, params, grid->cell_list.view.params, sizeof *params);
  if (abut_ok(call))
    call->status = abut_report_error(params->error_flag, 0, grid->context->base, call->error);
}

void abut_grid_release(abut_grid *grid) {
  grid->built = grid->reserved = false;
  abut_store_release(grid->context, &grid->store);
  abut_release_type_table(grid->context, &grid->type_table);
  abut_release_all(grid->context, grid->buffers, ABUT_GRID_BUFFERS);
  abut_release_all(grid->context, grid->tree_buffers, ABUT_TREE_BUFFERS);
}
