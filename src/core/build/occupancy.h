/* Measures how crowded cells of some width would be, from a random sample of the particles. Unlike
 * an estimate from their bounds, that holds for any shape: heaps far apart, shells or haloes.
 *
 * Two particles of the sample seldom share a cell. But each pair that does stands for many pairs of
 * the whole, so a sample of a few times the square root of the count is enough. */
#ifndef ABUT_CORE_BUILD_OCCUPANCY_H
#define ABUT_CORE_BUILD_OCCUPANCY_H

#include "core/runtime/bits.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct abut_sampled_particle {
  double along_normal[3];
  int32_t size_class;
} abut_sampled_particle;

/* This is a slot of a hash table that counts the sampled particles in each cell. */
typedef struct abut_sampled_cell {
  uint32_t hash, count;
} abut_sampled_cell;

typedef struct abut_occupancy_sample {
  abut_sampled_particle *particles;
  abut_sampled_cell *cells; /* more than `count` slots, which each measurement overwrites */
  uint32_t count, cell_mask;
  double share; /* the chance that any one particle is in the sample */
} abut_occupancy_sample;

ABUT_INLINE uint64_t abut_hash_of_cell(const double position[3], double inverse_width) {
  uint64_t hash = 0;
  ABUT_EACH_AXIS(k) hash = abut_mix64(hash + (uint64_t)abut_floor(position[k] * inverse_width));
  return hash;
}

ABUT_INLINE uint64_t abut_hash_of_bucket(const double position[3], const abut_level *level) {
  uint32_t cell[3];
  ABUT_EACH_AXIS(k) cell[k] = (uint32_t)abut_floor(position[k] * level->scale[k]);
  return abut_mix64(abut_key(level, cell[0], cell[1], cell[2]) & level->mask);
}

/* Returns a low estimate of how many others share a particle's cell, on average, if so many pairs
 * of a sample's `members` do. It is two standard deviations low, so that a few chance collisions
 * count for nothing. `share` is the chance that any one particle is in the sample. */
ABUT_INLINE double abut_occupancy_from(double pairs, double members, double share) {
  return pairs > 4 ? 2 * (pairs - 2 * sqrt(pairs)) / (members * share) : 0;
}

/* Adds a particle to the cell with this hash, and returns how many were there before it. */
ABUT_INLINE uint32_t abut_add_to_cell(const abut_occupancy_sample *sample, uint64_t hash) {
  for (uint32_t slot = (uint32_t)(hash >> 32);; ++slot) {
    abut_sampled_cell *cell = &sample->cells[slot & sample->cell_mask];
    if (!cell->count) cell->hash = (uint32_t)hash;
    if (cell->hash == (uint32_t)hash) return cell->count++;
  }
}

/* In place of a width, this measures the buckets of a level that has been laid out. */
#define ABUT_BY_BUCKET 0.0

/* Returns the occupancy among the particles of a level whose size class is at most `last_class`.
 * `width` must be at least the grid's tolerance, or ABUT_BY_BUCKET. */
ABUT_INLINE double abut_measure_occupancy(const abut_occupancy_sample *sample,
                                          const abut_grid_params *params, int level, int last_class,
                                          double width) {
  double pairs = 0, members = 0;
  memset(sample->cells, 0, (sample->cell_mask + (size_t)1) * sizeof *sample->cells);
  for (uint32_t k = 0; k < sample->count; ++k) {
    const int size_class = sample->particles[k].size_class;
    if (size_class > last_class || params->level_of_class[size_class] != level) continue;
    const double *position = sample->particles[k].along_normal;
    pairs += abut_add_to_cell(sample, width == ABUT_BY_BUCKET
                                          ? abut_hash_of_bucket(position, &params->levels[level])
                                          : abut_hash_of_cell(position, 1 / width));
    ++members;
  }
  return abut_occupancy_from(pairs, members, sample->share);
}

#endif
