/* The skin of a search of walls within abut_update. The update's check holds each particle within
 * half a skin of the grid's copy of it, which is the reference. So the particles whose references
 * come within a whole skin of a wall are the only ones that can touch it, until the walls have
 * moved by nearly the other half. Those particles are kept from step to step, each with the leaves
 * of the meshes' trees that are near it. */
#ifndef ABUT_CORE_WALLS_WALL_SKIN_H
#define ABUT_CORE_WALLS_WALL_SKIN_H

#include "core/list/list.h"
#include "core/walls/wall_set.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <stdint.h>

/* A selection says which particles a step examines. Each wall may ask for a later one. */
enum {
  ABUT_SELECTION_KEPT,      /* those of the previous step */
  ABUT_SELECTION_WITH_SKIN, /* those near a wall now, which later steps may keep */
  ABUT_SELECTION_PLAIN      /* those that may touch a wall now, without their leaves */
};

enum { ABUT_WALL_KEY_WORDS = 5 };

/* This lies in the back end's memory. The members before `kept` are 0 between steps. */
typedef struct abut_wall_skin_state {
  uint64_t selection;
  uint64_t references, selected, leaves; /* to examine, found and stored, for a new selection */

  /* These members describe the latest step's selection. The key is 0 if none may keep it. */
  uint64_t kept, has_leaves;
  uint64_t key[ABUT_WALL_KEY_WORDS];
} abut_wall_skin_state;

typedef struct abut_wall_skin {
  double width; /* 0 if there is no skin, and then no other member is set */
  abut_result_state *pairs;
  const abut_grid_params *params;
  abut_particle_data references;
  uint64_t key[ABUT_WALL_KEY_WORDS]; /* all that the host knows of, which a selection depends on */

  abut_placement *placements; /* as they were at the selection */
  int32_t *first_leaves;      /* of each selected particle, or -1 if it must search the trees */
  abut_tree_node *leaves;
  int32_t leaf_capacity;
} abut_wall_skin;

#endif
