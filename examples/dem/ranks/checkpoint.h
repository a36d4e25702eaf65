/* A checkpoint is one file for all the ranks, which any number of ranks can restore. Both functions
 * are collective, and end the job with a message if they fail. */
#ifndef DEM_RANKS_CHECKPOINT_H
#define DEM_RANKS_CHECKPOINT_H

#include "slab.h"

void save_checkpoint(slab *s, const char *path);

/* The file must hold `grain_count` grains. Each rank gets an arbitrary share of them. */
void restore_checkpoint(slab *s, const char *path, int64_t grain_count);

#endif
