/* The result handle, and the allocation and listing of its output arrays. */
#ifndef ABUT_CORE_LIST_RESULT_H
#define ABUT_CORE_LIST_RESULT_H

#include "core/build/box_setup.h"
#include "core/build/grid.h"
#include "core/build/particle_store.h"
#include "core/list/list.h"
#include "core/outputs.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/step_handle.h"
#include <abut/abut.h>
#include <abut/detail/nearest_image.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

/* A result's buffers start with one for each row of ABUT_PAIR_OUTPUTS. */
enum {
  ABUT_RESULT_IMAGES = ABUT_PAIR_OUTPUT_COUNT,
  ABUT_RESULT_SORT_SCRATCH,
  ABUT_RESULT_SEARCH_SCRATCH,
  ABUT_RESULT_COUNT_CACHE,
  ABUT_RESULT_SCAN_SCRATCH,
  ABUT_RESULT_GROUP_SIZES,
  ABUT_RESULT_GROUP_OFFSETS,
  ABUT_RESULT_SKIN_CHECK,
  ABUT_RESULT_IMAGE_FLAGS,
  ABUT_RESULT_SAVED_OFFSETS,
  ABUT_RESULT_SAVED_COUNTS,
  ABUT_RESULT_CURRENT_STEP,
  ABUT_RESULT_ABSENT,
  ABUT_RESULT_WALL_STEP,
  ABUT_RESULT_PLACEMENTS,
  ABUT_RESULT_KEPT_LEAVES,
  ABUT_RESULT_QUERY_SYSTEMS,
  ABUT_RESULT_QUERY_STARTS,
  ABUT_RESULT_BUFFERS
};

/* A recorded graph serves later updates as long as these stay the same. */
typedef struct abut_graph_inputs {
  abut_update_key key;
  abut_particles particles;
  abut_box_input box;
  uint64_t grid_generation, tracker_generation;
} abut_graph_inputs;

/* A reserved update on CUDA runs as a graph, even if the caller captures none. */
typedef struct abut_update_graph {
  void *stream, *rebuild_stream; /* for capturing the whole update, and its rebuild */
  void *executable;
  abut_graph_inputs inputs;
} abut_update_graph;

struct abut_result {
  abut_step_handle step;
  abut_result_options options;

  /* These members describe the latest search. */
  abut_list list;
  abut_rule rule;
  const abut_grid *grid; /* only compared, since it may be gone; null after a search with queries */
  uint64_t generation;   /* of the grid's build */
  bool ghosts_once;
  const int64_t *wall_ids;   /* of a search of walls, where the back end can read them */
  bool reserved_for_refresh; /* or for updates, which may refresh */
  abut_result_state host_state;

  /* These members serve abut_update. */
  bool reserved_for_updates;
  bool is_updated;                     /* The latest search was an update's. */
  const abut_tracker *updated_tracker; /* of that update, or null; only compared */
  bool has_view;                       /* The caller may have `geometry_view`. */
  abut_geometry_view geometry_view;
  abut_update_graph graph;

  abut_particle_store store; /* the queries, or the particles of a refresh */
  abut_buffer buffers[ABUT_RESULT_BUFFERS];
};

/* Returns the ABUT_FIELD_* bits of all the outputs. */
uint32_t abut_all_fields(void);

static inline bool abut_has_geometry(const abut_result *result) {
  return result->options.fields & ABUT_GEOMETRY_FIELDS;
}

static inline bool abut_lists_walls(const abut_result_options *options) {
  return options->layout == ABUT_LAYOUT_WALL_CONTACTS || options->layout == ABUT_LAYOUT_NEAR_WALLS;
}

static inline bool abut_wants_tags(const abut_result_options *options) {
  return options->fields & ABUT_FIELD_TAG || options->flags & ABUT_LIST_TAGS_IN_J;
}

/* A search may need these arrays beyond the outputs that the caller asked for. */
typedef struct abut_list_needs {
  bool row_offsets; /* `offsets`, and the `lengths` that are scanned to make them */
  bool row_indices; /* `i`, even in CSR */
  bool images, system_offsets;
} abut_list_needs;

/* Points `list` at arrays for `list->rows` rows and `list->capacity` entries. */
void abut_allocate_list(abut_call *call, abut_result *result, abut_list_needs needs,
                        abut_list *list);

/* Frees the arrays, forgets the latest search and makes the result a growing one. */
void abut_result_empty(abut_result *result);

/* Sets the state to that of a search with no entries. */
void abut_result_reset_state(const abut_call *call, abut_result *result);

/* Empties a growing result, and records that its latest step ran out of memory. */
void abut_result_fail_for_memory(const abut_call *call, abut_result *result);

/* Fails the call unless the back end can write to the caller's arrays. */
void abut_check_buffers(abut_call *call, const abut_result *result, const abut_buffers *buffers);

/* Makes an empty result use the caller's arrays in place of its own. */
void abut_use_callers_buffers(abut_result *result, const abut_buffers *buffers, int64_t rows,
                              int64_t systems);

/* Lists the state and the output arrays that the caller asked for. */
abut_copy_list abut_result_outputs(const abut_result *result);

#endif
