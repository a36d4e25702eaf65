/* The cell list: the particles sorted by bucket, with a table of where each bucket starts. A build
 * writes it through abut_cell_list_arrays, and a search reads it through abut_cell_list. */
#ifndef ABUT_CORE_BUILD_CELL_LIST_H
#define ABUT_CORE_BUILD_CELL_LIST_H

#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

/* Vector loops may read this many elements past the end of each array of a cell list. */
enum { ABUT_PADDING = 32 };

/* `starts` is indexed by bucket, and the other arrays by sorted index. */
typedef struct abut_cell_list_arrays {
  uint32_t *starts, *buckets;
  int32_t *order;
  float *x, *y, *z, *radius; /* `radius` is null without radii */
  uint8_t *boundary_flags;   /* null in open space */
  void *scratch;
  int32_t sort; /* ABUT_SORT_*, as the back end chose it */
} abut_cell_list_arrays;

enum { ABUT_PLANE_WIDTH = 32, ABUT_BODY_PLANES = 8 };

/* These are the particles' filters by sorted index, on a back end that has `sort_filters`. A filter
 * that the particles lack is null. A bit plane is a word with one bit for each particle of a group
 * of ABUT_PLANE_WIDTH. One more group follows the last. */
typedef struct abut_sorted_filters {
  uint32_t *categories, *masks; /* [group][32]: a plane for each bit */
  uint32_t *body_hashes;        /* [group][ABUT_BODY_PLANES] */
  uint32_t *ghosts;             /* [group] */
  int64_t *bodies;
  abut_exclusion_span *spans;
} abut_sorted_filters;

typedef struct abut_cell_list {
  abut_view view;                /* the part that abut/neighbours.h reads too */
  const abut_box *box;           /* in the back end's memory */
  const uint32_t *buckets;       /* by sorted index */
  const uint8_t *boundary_flags; /* by sorted index; null unless `periodic` */
  abut_sorted_filters filters;
  bool periodic; /* any axis is */
} abut_cell_list;

/* Returns the index of the level that owns a bucket. */
ABUT_INLINE int abut_level_of_bucket(const abut_grid_params *params, uint32_t bucket) {
  assert(params->level_count > 0);
  int level = params->level_count - 1;
  while (bucket < params->levels[level].first) --level;
  return level;
}

/* Returns the level with the most particles. */
ABUT_INLINE const abut_level *abut_fullest_level(const abut_grid_params *params) {
  const abut_level *fullest = params->levels;
  for (int l = 1; l < params->level_count; ++l)
    if (params->levels[l].count > fullest->count) fullest = &params->levels[l];
  return fullest;
}

/* Returns where particle i's coordinates are stored, for prefetching. */
ABUT_INLINE const char *abut_point_address(const abut_particle_data *particles, int64_t i) {
  return (const char *)particles->values +
         i * (3 + particles->has_radii) * (particles->is_float32 ? 4 : 8);
}

#endif
