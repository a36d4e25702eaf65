/* The grid handle, and the flows that build it and reserve it. */
#ifndef ABUT_CORE_BUILD_GRID_H
#define ABUT_CORE_BUILD_GRID_H

#include "core/build/cell_list.h"
#include "core/build/particle_store.h"
#include "core/build/type_table.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "core/tree/tree.h"
#include "core/tree/tree_build.h"
#include <abut/abut.h>
#include <abut/detail/fixed_point.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

enum {
  ABUT_GRID_PARAMS,
  ABUT_GRID_STARTS,
  ABUT_GRID_BUCKETS,
  ABUT_GRID_ORDER,
  ABUT_GRID_POSITIONS32,
  ABUT_GRID_BOUNDARY_FLAGS,
  ABUT_GRID_SCRATCH,
  ABUT_GRID_CATEGORIES,
  ABUT_GRID_MASKS,
  ABUT_GRID_BODY_HASHES,
  ABUT_GRID_GHOSTS,
  ABUT_GRID_BODIES,
  ABUT_GRID_SPANS,
  ABUT_GRID_FIXED_PARAMS,
  ABUT_GRID_FINE_POSITIONS,
  ABUT_GRID_COARSE_POSITIONS,
  ABUT_GRID_GROUP_SIZES,
  ABUT_GRID_GROUP_OFFSETS,
  ABUT_GRID_SCAN_SCRATCH,
  ABUT_GRID_BUFFERS
};

enum { ABUT_MAX_STATISTICS = 32 };

struct abut_grid {
  abut_context *context;
  abut_buffer self;          /* the memory of this struct */
  abut_grid_options options; /* with `isa` resolved, and the stream as last set */
  bool reserved;
  bool is_of_domain; /* The MPI library has created it. */
  int64_t capacity;  /* the particles of the reserve, or else of the latest build */

  /* These members describe the latest build. `particle_desc` is the caller's struct, whose pointers
   * may be stale: they show only which arrays were given. */
  bool built;
  uint64_t generation; /* counts builds, so that a result can tell whether it is of the latest */
  abut_particles particle_desc;
  abut_rule rule;
  abut_cell_list cell_list;
  bool is_tree; /* The cell list then has only its particles, its parameters and `periodic`. */
  abut_tree tree;
  abut_visitor visitor; /* with ABUT_GRID_VISITS */
  int32_t sort;
  bool tracked_by_index; /* The latest tracker to use the grid had no ids to go by. */

  abut_particle_store store;
  abut_type_table type_table;
  abut_buffer buffers[ABUT_GRID_BUFFERS], tree_buffers[ABUT_TREE_BUFFERS];
  bool has_zeroed_state; /* see zero_new_state in build.c */
  abut_timer timer;
  abut_statistic statistics[ABUT_MAX_STATISTICS];
  /* The float32 distance tests that the latest statistics' search made. The number depends on the
   * back end and the instruction set, so it is no public statistic; the tests bound it. */
  uint64_t distance_tests;
};

/* Returns a checked rule with the grid's own copy of any table of cutoffs in place of the caller's.
 * A new table empties the grid, or fails a reserved call. */
abut_rule abut_adopt_rule(abut_call *call, abut_grid *grid, abut_rule rule);

/* `particles` must have been checked, as particle_store.h describes. */
void abut_enqueue_build(abut_call *call, abut_grid *grid, const abut_particles *particles,
                        const abut_rule *rule);

/* Waits for the latest build, and fails the call if it failed. */
void abut_report_build(abut_call *call, const abut_grid *grid);

void abut_reserve_build(abut_call *call, abut_grid *grid, const abut_particles *particles,
                        const abut_rule *rule);

/* Waits for the latest build and copies its parameters to the host. Fails the call if it failed. */
void abut_fetch_params(abut_call *call, const abut_grid *grid, abut_grid_params *params);

/* Frees the grid's arrays, but not the handle. */
void abut_grid_release(abut_grid *grid);

#endif
