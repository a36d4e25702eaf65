/* Chooses the grid parameters from the input statistics and two samples of the particles.
 * core/build/grid_params.h and cell_layout.h hold the steps. */
#include "cpu/build/grid_params.h"

#include "core/build/box_setup.h"
#include "core/build/cell_layout.h"
#include "core/build/grid_params.h"
#include "core/build/ingest_kernels.h"
#include "core/build/occupancy.h"
#include "core/runtime/atomics.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* With fewer than MIN_MEASURED particles, a poor layout costs little more than measuring would. */
enum { CHUNK_SIZE = 8192, MIN_MEASURED = 1024 };

/* Finds the number of particles and the largest radius in each size class. The classes are relative
 * to the largest reach, so this must follow the ingest. */
static void count_size_classes(const void *shared, abut_chunk_queue *queue) {
  const abut_ingest_args args = *(const abut_ingest_args *)shared;
  const double largest = abut_largest_reach(args.stats, &args.bound);
  uint64_t counts[ABUT_SIZE_CLASSES] = {0};
  double radii[ABUT_SIZE_CLASSES] = {0};
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    for (int32_t i = (int32_t)chunk.begin; i < chunk.end; ++i) {
      if (!abut_is_active(&args.to, i)) continue;
      const double radius = abut_get_point(&args.to, i).radius;
      const int size_class = abut_size_class(&args.bound, largest, radius);
      ++counts[size_class];
      if (radius > radii[size_class]) radii[size_class] = radius;
    }
  }
  for (int size_class = 0; size_class < ABUT_SIZE_CLASSES; ++size_class) {
    if (!counts[size_class]) continue;
    abut_atomic_add(&args.stats->class_counts[size_class], counts[size_class]);
    abut_atomic_max(&args.stats->class_radii[size_class], abut_bits_of(radii[size_class]));
  }
}

/* Returns true if particle j's row surely names i. A long row is not read, since that could make
 * the work quadratic. */
static bool is_mirrored(const abut_particle_data *particles, int32_t i, int32_t j) {
  enum { LONGEST_ROW = 64 };
  const int64_t *row = particles->exclusion_offsets + j;
  return row[1] - row[0] <= LONGEST_ROW && abut_excludes(particles, j, particles, i);
}

/* Finds the largest difference of indices in any exclusion that only one row holds. Usually both
 * rows do, or bonded particles have nearby indices, and a search then seldom reads a hit's row. */
static void find_one_sided_span(const void *shared, abut_chunk_queue *queue) {
  const abut_ingest_args *args = shared;
  const abut_particle_data particles = args->to;
  int32_t span = 0;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    for (int32_t i = (int32_t)chunk.begin; i < chunk.end; ++i) {
      if (!abut_is_active(&particles, i)) continue;
      for (int64_t e = particles.exclusion_offsets[i]; e < particles.exclusion_offsets[i + 1];
           ++e) {
        const int32_t j = particles.exclusions[e - particles.base] - particles.base;
        const bool drops = !particles.exclusion_tags || !particles.exclusion_tags[e];
        if (drops && abs(j - i) > span && abut_is_active(&particles, j) &&
            !is_mirrored(&particles, i, j))
          span = abs(j - i);
      }
    }
  }
  abut_atomic_max(&args->stats->one_sided_span, (uint64_t)span);
}

static void insertion_sort(double *values, int count) {
  for (int sorted = 1; sorted < count; ++sorted) {
    const double value = values[sorted];
    int k = sorted;
    for (; k > 0 && values[k - 1] > value; --k) values[k] = values[k - 1];
    values[k] = value;
  }
}

/* A whole sample would take longer than the search of a few particles. So those get a shorter one,
 * in which each value is then repeated. */
void abut_cpu_take_sample(const abut_build_args *args, abut_sample *sample) {
  const int repeats = args->ingest.to.count <= ABUT_SAMPLES ? 8 : 1, count = ABUT_SAMPLES / repeats;
  for (int k = 0; k < count; ++k) abut_take_sample(args, args->params, k, sample);
  ABUT_EACH_AXIS(axis) {
    double *values = sample->along_normal[axis];
    insertion_sort(values, count);
    for (int k = ABUT_SAMPLES - 1; repeats > 1 && k > 0; --k) values[k] = values[k / repeats];
  }
}

/* Samples about 4 sqrt(n) of the n active particles, each independently of the others, by taking
 * steps of geometrically distributed length. The sample takes at most 64 bytes a member, and so
 * fits in the counting sort's scratch, which has 24 for each particle. */
static abut_occupancy_sample sample_occupancy(const abut_build_args *args, void *scratch) {
  const abut_grid_params *params = args->params;
  const abut_particle_data *particles = &args->ingest.to;
  const double share = 4 / sqrt(params->count), mean_step = -1 / log1p(-share);
  const uint32_t capacity = (uint32_t)(1.5 * share * params->count);
  abut_occupancy_sample sample = {
      .particles = scratch,
      .cells = (abut_sampled_cell *)((abut_sampled_particle *)scratch + capacity),
      .cell_mask = (uint32_t)abut_power_of_two(capacity + capacity / 4) - 1,
      .share = share};
  int64_t i = -1;
  for (uint64_t step = 1; sample.count < capacity; ++step) {
    const double uniform = (double)((abut_mix64(step) >> 11) + 1) * 0x1p-53;
    i += 1 + (int64_t)(-log(uniform) * mean_step);
    if (i >= particles->count) break;
    if (!abut_is_active(particles, (int32_t)i)) continue;
    const abut_point point = abut_get_point(particles, i);
    abut_sampled_particle *member = &sample.particles[sample.count];
    member->size_class = abut_size_class(&params->bound, params->reach, point.radius);
    sample.count += abut_wrap_sample(params, point.x, member->along_normal);
  }
  return sample;
}

void abut_cpu_lay_out_cells(abut_call *call, const abut_build_args *args, const abut_sample *sample,
                            bool may_be_sparse, void *scratch) {
  const abut_input_stats *stats = args->ingest.stats;
  abut_grid_params *params = args->params;
  const bool has_radii = args->ingest.to.has_radii;
  if (has_radii)
    abut_parallel_for(call, count_size_classes, &args->ingest, args->ingest.to.count, CHUNK_SIZE);
  if (!abut_ok(call)) return;
  abut_occupancy_sample taken;
  const abut_occupancy_sample *measured = NULL;
  if (params->count >= MIN_MEASURED &&
      (may_be_sparse || (has_radii && stats->class_counts[0] < stats->active))) {
    taken = sample_occupancy(args, scratch);
    measured = &taken;
  }
  abut_choose_levels(args, stats, params, sample, measured);
  for (int level = 0; level < params->level_count; ++level)
    abut_lay_out_level(args, params, sample, measured, level);
  abut_pack_levels(params);
}

/* Returns true if cells of the reach's width seem so empty that they could be widened a lot. */
static bool is_sparse(const abut_grid_params *params, const abut_sample *sample) {
  const abut_sample_bounds bounds = abut_bounds_of_sample(&params->box, sample);
  return params->reach > 0 && abut_occupancy(&bounds, params->count, params->reach) < 0.125;
}

void abut_cpu_grid_params(abut_call *call, const abut_build_args *args, void *scratch) {
  abut_grid_params *params = args->params;
  abut_sample sample;
  *args->ingest.stats = (abut_input_stats){0};
  *params = (abut_grid_params){.isa = call->isa};
  abut_cpu_ingest(call, &args->ingest);
  abut_begin_params(args, args->ingest.stats, params);
  if (!params->count) return;
  if (args->ingest.to.exclusions)
    abut_parallel_for(call, find_one_sided_span, &args->ingest, args->ingest.to.count, CHUNK_SIZE);
  params->one_sided_span = (int32_t)args->ingest.stats->one_sided_span;
  const abut_particles *given = &args->ingest.from;
  params->only_tags =
      given->exclusion_tags && !memchr(given->exclusion_tags, 0, (size_t)given->exclusion_count);
  abut_cpu_take_sample(args, &sample);
  abut_choose_origin(params, &sample);
  abut_cpu_lay_out_cells(call, args, &sample, is_sparse(params, &sample), scratch);
}
