/* The second half of choosing the grid parameters, after grid_params.h. A back end calls
 * abut_choose_levels, then abut_lay_out_level for each level, and then abut_pack_levels. It may
 * give the first two a sample that measures occupancy; with null, that is only estimated.
 *
 * A full cell is `width` across on every axis, which is at least the reach. Where particles are
 * crowded, it is cut along x into `split` slices, and a stencil extends `split` slices to each
 * side. Widths and occupancies are those of full cells. Keys, strides, spans and buckets count
 * slices, and there a "cell" is a slice, as it is in the rest of the library.
 *
 * A level's strides make one of three layouts. A dense layout is an ordinary cell list over the
 * region that holds nearly all the particles, and only outliers collide. If that region has more
 * cells than the level has buckets, a wrapped layout scatters the cells evenly over the buckets. A
 * tiled layout instead repeats one cube of cells, which keeps neighbours close together in memory.
 * Some shapes would crowd its buckets, so it is chosen only where that has been measured. */
#ifndef ABUT_CORE_BUILD_CELL_LAYOUT_H
#define ABUT_CORE_BUILD_CELL_LAYOUT_H

#include "core/build/box_setup.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/build/occupancy.h"
#include "core/runtime/bits.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/prefilter.h>
#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* No cell is narrower than this. The tolerance keeps cell coordinates below 2^47, and the constant
 * keeps 1 / width finite if that is 0. */
ABUT_INLINE double abut_least_width(const abut_grid_params *params) {
  return params->tolerance + 1e-300;
}

/* Widening multiplies a full cell's width by less than the first of these, unless its occupancy is
 * measured. It must leave the cell with fewer particles than the second. */
enum { ABUT_MAX_WIDENING = 2, ABUT_MAX_WIDENED_OCCUPANCY = 2 };

enum { ABUT_MIN_TILED_BUCKETS = 1 << 13 };

/* These are lengths along each normal, estimated from the sample. */
typedef struct abut_sample_bounds {
  double range[3]; /* the length that holds nearly all the particles */
  double core[3];  /* the length that would hold them all at the density of the middle half */
} abut_sample_bounds;

/* The sample is sorted along each normal separately. A sample of 64 spans about 97% of a uniform
 * distribution, hence the factor 1.04. The core is twice the interquartile range, and a quarter
 * more. Particles that span most of a periodic axis are taken to fill it. */
ABUT_INLINE abut_sample_bounds abut_bounds_of_sample(const abut_box *box,
                                                     const abut_sample *sorted_sample) {
  abut_sample_bounds bounds;
  ABUT_EACH_AXIS(k) {
    const double *along = sorted_sample->along_normal[k];
    const double range = 1.04 * (along[ABUT_SAMPLES - 1] - along[0]);
    const double core = 2.5 * (along[ABUT_SAMPLES * 3 / 4] - along[ABUT_SAMPLES / 4]);
    const bool fills = abut_is_periodic(box, k) && range > 0.8 * box->height[k];
    bounds.range[k] = fills ? box->height[k] : range;
    bounds.core[k] = ABUT_MIN(core, bounds.range[k]);
  }
  return bounds;
}

/* Estimates the mean number of particles in a full cell of this width, where they are dense. */
ABUT_INLINE double abut_occupancy(const abut_sample_bounds *bounds, double count, double width) {
  const double inverse_width = 1 / width;
  double cells = 1;
  ABUT_EACH_AXIS(k) if (bounds->core[k] > width) cells *= bounds->core[k] * inverse_width;
  return count / cells;
}

/* Gives each level a power of two of the buckets, about in proportion to its particles. If rounding
 * up has overfilled the table, the largest part is halved until all fit. */
ABUT_INLINE void abut_divide_table(abut_grid_params *params, uint32_t buckets) {
  assert(buckets >= (uint32_t)params->level_count * ABUT_MIN_BUCKETS);
  const uint64_t usable = abut_power_of_two((uint64_t)buckets + 1) / 2;
  uint64_t total = 0;
  for (int l = 0; l < params->level_count; ++l) {
    const uint64_t share =
        params->level_count == 1
            ? usable
            : (uint64_t)((double)usable * params->levels[l].count / params->count);
    const uint64_t part = abut_power_of_two(ABUT_MAX(share, (uint64_t)ABUT_MIN_BUCKETS));
    params->levels[l].mask = (uint32_t)(part - 1);
    total += part;
  }
  while (total > buckets) {
    abut_level *largest = params->levels;
    for (int l = 1; l < params->level_count; ++l)
      if (params->levels[l].mask > largest->mask) largest = &params->levels[l];
    largest->mask /= 2;
    total -= largest->mask + 1;
  }
  uint32_t first = 0;
  for (int l = 0; l < params->level_count; first += params->levels[l++].mask + 1)
    params->levels[l].first = first;
}

/* Returns true if the latest level's cells would stay thinly filled with one more size class, whose
 * `level_of_class` must already name that level. */
ABUT_INLINE bool abut_stays_thin(const abut_build_args *args, const abut_grid_params *params,
                                 const abut_sample_bounds *bounds,
                                 const abut_occupancy_sample *measured, int size_class,
                                 int32_t count) {
  const int index = params->level_count - 1;
  const abut_level *level = &params->levels[index];
  const double width =
      ABUT_MAX(abut_own_reach(&params->bound, level->radius), abut_least_width(params));
  return abut_occupancy(bounds, (double)level->count + count, width) <= args->tuning.merge_up_to &&
         (!measured || abut_measure_occupancy(measured, params, index, size_class, width) <=
                           args->tuning.merge_up_to);
}

/* Makes levels from the size classes, largest first. Searching another level costs as much as
 * dozens of candidates. So a class joins the preceding level if that level has room for it, and its
 * cells stay thinly filled. It also joins if the levels that are left could not hold the rest,
 * either one class each or three. */
ABUT_INLINE void abut_group_size_classes(const abut_build_args *args, const abut_input_stats *stats,
                                         abut_grid_params *params, const abut_sample *sorted_sample,
                                         const abut_occupancy_sample *measured) {
  const abut_sample_bounds bounds = abut_bounds_of_sample(&params->box, sorted_sample);
  abut_level *level = params->levels;
  int first_class = 0, classes = 0, occupied_left = 0;
  for (int size_class = 0; size_class < ABUT_SIZE_CLASSES; ++size_class) {
    if (!stats->class_counts[size_class]) continue;
    classes = size_class + 1;
    ++occupied_left;
  }
  for (int size_class = 0; size_class < classes; ++size_class) {
    const int32_t count = (int32_t)stats->class_counts[size_class];
    if (!count) continue;
    const int levels_left = ABUT_MAX_LEVELS - params->level_count;
    const bool can_start_level = occupied_left-- <= levels_left ||
                                 classes - size_class <= ABUT_CLASSES_IN_LEVEL * levels_left;
    params->level_of_class[size_class] = (uint8_t)(params->level_count - 1);
    const bool joins = params->level_count && size_class - first_class < ABUT_CLASSES_IN_LEVEL &&
                       (!can_start_level ||
                        (!(stats->crowded_levels[size_class - first_class] >> first_class & 1) &&
                         abut_stays_thin(args, params, &bounds, measured, size_class, count)));
    if (!joins) {
      assert(levels_left > 0);
      first_class = size_class;
      params->level_of_class[size_class] = (uint8_t)params->level_count;
      level = &params->levels[params->level_count++];
      level->radius = abut_double_of(stats->class_radii[size_class]);
    }
    level->count += count;
  }
}

/* Sets the number of levels, and the particles, largest radius and buckets of each. */
ABUT_INLINE void abut_choose_levels(const abut_build_args *args, const abut_input_stats *stats,
                                    abut_grid_params *params, const abut_sample *sorted_sample,
                                    const abut_occupancy_sample *measured) {
  if (args->ingest.to.has_radii) {
    abut_group_size_classes(args, stats, params, sorted_sample, measured);
  } else {
    params->level_count = 1;
    params->levels[0].count = params->count;
  }
  abut_divide_table(params, args->buckets);
}

/* Gives the level a dense layout and returns true, if one fits in its buckets. The level then keeps
 * only the buckets that it needs. Each axis gets one spare cell, and at least a stencil's width, so
 * that no two cells of a stencil share a bucket. */
ABUT_INLINE bool abut_try_dense(abut_level *level, const abut_sample_bounds *bounds, double width,
                                int split, int32_t dimensions) {
  const double inverse_width = 1 / width;
  const double x = ABUT_MAX(floor(bounds->range[0] * inverse_width * split) + 1, 2.0 * split) + 1;
  const double y = ABUT_MAX(floor(bounds->range[1] * inverse_width) + 1, 2.0) + 1;
  const double z =
      dimensions == 2 ? 1 : ABUT_MAX(floor(bounds->range[2] * inverse_width) + 1, 2.0) + 1;
  if (!(x * y * z <= level->mask + 1.0 && abut_is_finite(abut_dot(bounds->range, bounds->range))))
    return false;
  level->stride[1] = (uint32_t)x;
  level->stride[2] = (uint32_t)(x * y);
  level->mask =
      (uint32_t)abut_power_of_two((uint64_t)fmax(x * y * z, (double)ABUT_MIN_BUCKETS)) - 1;
  return true;
}

/* Returns a full cell's width at which a dense layout is likely to fit, allowing four extra cells
 * on each axis and 1% for rounding. Somewhat wider cells cost less than the hash collisions of a
 * wrapped layout, and keep neighbouring cell rows close together in memory. */
ABUT_INLINE double abut_widen_to_fit(const abut_level *level, const abut_sample_bounds *bounds,
                                     double width, int32_t dimensions) {
  float cells_per_bucket = 1 / (level->mask + 1.0F);
  ABUT_EACH_AXIS(k) {
    if (k < dimensions) cells_per_bucket *= (float)(bounds->range[k] * (1 / width)) + 4;
  }
  return width * 1.01 *
         fmaxf(1, dimensions == 2 ? sqrtf(cells_per_bucket) : cbrtf(cells_per_bucket));
}

/* Returns the least distance in buckets, either way round the table, between two cell rows of a
 * stencil. Two such rows differ by up to 2 in y and in z. A row of up to this many cells shares no
 * bucket with another. */
ABUT_INLINE int32_t abut_row_spacing(const abut_level *level, int32_t dimensions) {
  uint32_t least = level->mask;
  for (uint32_t z = 0; z <= (dimensions == 2 ? 0 : 2); ++z) {
    for (int32_t y = z ? -2 : 1; y <= 2; ++y) {
      const uint32_t ahead = abut_key(level, 0, (uint32_t)y, z) & level->mask;
      const uint32_t distance = ABUT_MIN(ahead, level->mask + 1 - ahead);
      least = ABUT_MIN(least, distance);
    }
  }
  return (int32_t)least;
}

/* Gives the level a wrapped layout. Strides that are irrational fractions of the table, here
 * sqrt(2) - 1 and sqrt(3) - 1, spread any shape evenly over it. In a small table they can bring two
 * cells of a stencil to one bucket. The stencil's rows are then packed end to end instead, so that
 * each of its cells has its own bucket. */
ABUT_INLINE void abut_wrap_strides(abut_level *level, int split, int32_t dimensions) {
  const double buckets = level->mask + 1.0;
  const uint32_t row = 2 * (uint32_t)split + 1;
  level->stride[1] = (uint32_t)(buckets * 0.41421356237309505) | 1;
  level->stride[2] = (uint32_t)(buckets * 0.73205080756887729) | 1;
  if ((uint32_t)abut_row_spacing(level, dimensions) >= row) return;
  level->stride[1] = row;
  level->stride[2] = 3 * row;
}

/* Sets the cells of a level whose strides are chosen. A full cell is at least `width` wide, and has
 * `split` slices along x. A periodic axis has a whole number of cells, counted in slices along x;
 * if it has only one, the stencil spans as many images as the reach needs. `reach` includes its
 * allowance for rounding. */
ABUT_INLINE void abut_set_cell_sizes(abut_level *level, const abut_box *box, double reach,
                                     double width, int split, int32_t dimensions) {
  assert(width >= reach && split >= 1 && split <= ABUT_MAX_SPLIT);
  const double inverse_width = 1 / width;
  level->stride[0] = 1;
  ABUT_EACH_AXIS(k) {
    level->span[k] = k >= dimensions ? 0 : k == 0 ? split : 1;
    level->scale[k] = level->span[k] * inverse_width;
    level->cells[k] = 0;
    if (abut_is_periodic(box, k)) {
      level->cells[k] = ABUT_MAX(abut_floor(box->height[k] * level->scale[k]), (int64_t)1);
      level->scale[k] = (double)level->cells[k] * box->inverse_height[k];
    }
    if (level->cells[k] == 1) level->span[k] = (int32_t)(reach * box->inverse_height[k]) + 1;
    level->lowest[k] = level->cells[k] ? 0 : -0x1p60;
    level->highest[k] = level->cells[k] ? (double)(level->cells[k] - 1) : 0x1p60;
    level->capped_cells[k] = (int32_t)ABUT_MIN(level->cells[k], (int64_t)ABUT_NO_BOUNDARY);
    level->key_period[k] = (uint32_t)level->cells[k] * level->stride[k];
  }
}

/* Changes a wrapped level to a tiled layout, unless that would put many more particles in a bucket.
 * A small table stays in the caches with either. */
ABUT_INLINE void abut_try_tiled(abut_grid_params *params, const abut_occupancy_sample *measured,
                                int index, int split, int32_t dimensions) {
  abut_level *level = &params->levels[index];
  if (level->mask < ABUT_MIN_TILED_BUCKETS - 1) return;
  const abut_level wrapped = *level;
  const double before =
      abut_measure_occupancy(measured, params, index, ABUT_SIZE_CLASSES, ABUT_BY_BUCKET);
  const double side = pow((level->mask + 1.0) / split, 1.0 / dimensions);
  level->stride[1] = (uint32_t)(split * side) | 1;
  level->stride[2] = (uint32_t)(split * side * side) | 1;
  ABUT_EACH_AXIS(k) level->key_period[k] = (uint32_t)level->cells[k] * level->stride[k];
  if (abut_row_spacing(level, dimensions) <= 2 * split ||
      abut_measure_occupancy(measured, params, index, ABUT_SIZE_CLASSES, ABUT_BY_BUCKET) >
          1.25 * before + 1)
    *level = wrapped;
}

/* Fills level->rows. A search adds these offsets to a bucket of the whole table, and wants a key
 * within the level, so each includes -level->first. The forward cell rows are at (y, z) = (1, 0),
 * and in three dimensions also at (-1, 1), (0, 1) and (1, 1). */
ABUT_INLINE void abut_set_stencil_rows(abut_level *level, int32_t dimensions) {
  const uint32_t own = level->rows[0] = -(uint32_t)level->span[0] - level->first;
  const int32_t forward = level->forward_rows = dimensions == 2 ? 1 : 4;
  for (int32_t row = 1; row <= forward; ++row) {
    const uint32_t ahead =
        row == 1 ? abut_key(level, 0, 1, 0) : abut_key(level, 0, (uint32_t)(row - 3), 1);
    level->rows[row] = own + ahead;
    level->rows[forward + row] = own - ahead;
  }
}

/* Returns the larger of a level's estimated and measured occupancies, for full cells of this width.
 */
ABUT_INLINE double abut_level_occupancy(const abut_grid_params *params,
                                        const abut_sample_bounds *bounds,
                                        const abut_occupancy_sample *measured, int index,
                                        double width) {
  const double estimate = abut_occupancy(bounds, params->levels[index].count, width);
  if (!measured) return estimate;
  return fmax(estimate, abut_measure_occupancy(measured, params, index, ABUT_SIZE_CLASSES, width));
}

/* Returns a width for a level whose particles cannot reach each other. About one particle a cell
 * suits query points. But that is an estimate, and if other levels have a reach the fast traversal
 * will search these cells too, so they are then kept narrow. */
ABUT_INLINE double abut_width_without_reach(const abut_grid_params *params,
                                            const abut_sample_bounds *bounds,
                                            const abut_level *level) {
  const double spacing =
      fmin(abut_max_norm(bounds->core), params->extent) / cbrt((double)level->count);
  return params->reach > 0 ? fmin(spacing, 0x1p-15 * params->reach) : spacing;
}

/* Chooses the full cells' width, the split along x and the strides of one level. */
ABUT_INLINE void abut_lay_out_level(const abut_build_args *args, abut_grid_params *params,
                                    const abut_sample *sorted_sample,
                                    const abut_occupancy_sample *measured, int index) {
  abut_level *level = &params->levels[index];
  const int32_t dimensions = args->box.dimensions;
  const abut_sample_bounds bounds = abut_bounds_of_sample(&params->box, sorted_sample);
  const double own_reach = abut_own_reach(&params->bound, level->radius);
  const double reach = own_reach > 0 ? abut_padded_reach(params, own_reach, params->tolerance) : 0;
  double width = fmax(reach > 0 ? reach : abut_width_without_reach(params, &bounds, level),
                      fmax(args->cell_size, abut_least_width(params)));

  const double occupancy = abut_level_occupancy(params, &bounds, measured, index, width);
  int split =
      1 + (occupancy >= args->tuning.split_from[0]) + (occupancy >= args->tuning.split_from[1]);
  /* In a box less than two full cells wide, a stencil of slices could cross a face twice. */
  if (width * params->box.inverse_height[0] > 0.5) split = 1;
  bool dense = abut_try_dense(level, &bounds, width, split, dimensions);
  /* Unsplit cells may be widened to make a dense layout, if they stay sparse. */
  if (!dense && split == 1) {
    double wider = abut_widen_to_fit(level, &bounds, width, dimensions);
    /* Its four extra cells were narrow ones, so a large widening falls short until repeated. */
    for (int k = 0; measured && wider >= ABUT_MAX_WIDENING * width && k < 3; ++k)
      wider = abut_widen_to_fit(level, &bounds, wider, dimensions);
    dense = wider < (measured ? INFINITY : ABUT_MAX_WIDENING * width) &&
            abut_level_occupancy(params, &bounds, measured, index, wider) <
                ABUT_MAX_WIDENED_OCCUPANCY &&
            abut_try_dense(level, &bounds, wider, split, dimensions);
    if (dense) width = wider;
  }
  if (!dense) abut_wrap_strides(level, split, dimensions);
  level->radius32 = abut_float32_length(params, level->radius);
  abut_set_cell_sizes(level, &params->box, reach, width, split, dimensions);
  if (!dense && measured) abut_try_tiled(params, measured, index, split, dimensions);
  abut_set_stencil_rows(level, dimensions);
  const int32_t spacing = abut_row_spacing(level, dimensions);
  /* The strides keep rows at least 2 * split + 1 buckets apart. So the second term is the larger
   * only if the box is shorter than the reach along x, where a row is one cell in several
   * images. */
  level->longest_row = ABUT_MAX(spacing, 2 * level->span[0] + 1);
}

/* Closes the gaps that dense layouts have left between the levels' buckets. */
ABUT_INLINE void abut_pack_levels(abut_grid_params *params) {
  for (abut_level *level = params->levels + 1; level < params->levels + params->level_count;
       ++level) {
    const uint32_t gap = level->first - (level[-1].first + level[-1].mask + 1);
    level->first -= gap;
    /* Each row offset includes -level->first, so it rises as `first` falls. */
    for (int row = 0; row < ABUT_MAX_CELL_ROWS; ++row) level->rows[row] += gap;
  }
}

/* Returns the number of buckets in use. */
ABUT_INLINE uint32_t abut_bucket_count(const abut_grid_params *params) {
  if (!params->level_count) return 0;
  const abut_level *last = &params->levels[params->level_count - 1];
  return last->first + last->mask + 1;
}

#endif
