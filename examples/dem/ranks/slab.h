/* A slab is the part of a run that one rank holds: the grains in a range of y, and their contacts.
 * Every function here is collective. */
#ifndef DEM_RANKS_SLAB_H
#define DEM_RANKS_SLAB_H

#include "../physics.h"

#include <abut/mpi.h>

/* This is a grain on its way to another rank, or to a file. */
typedef struct grain_record {
  int64_t id;
  grain state;
} grain_record;

typedef struct slab {
  dem_state w; /* `w.params.count` grains are owned, and their ghosts follow them. */
  int64_t *ids;
  int64_t room; /* `w.grains` has room for this many grains and ghosts. */
  abut_mpi_domain *domain;
  abut_result *list;
  abut_tracker *tracker;
  abut_wall_search wall_search;
} slab;

/* The slab starts with no grains. */
slab slab_create(const dem_params *params, const abut_wall *wall);
void slab_destroy(slab *s);

/* Replaces the owned grains. Their contacts need no care, since abut moves those by id. */
void slab_set_grains(slab *s, const grain_record *records, int32_t count);

/* Returns the owned grains in a new host array. */
grain_record *slab_get_grains(const slab *s);

void slab_step(slab *s);

#endif
