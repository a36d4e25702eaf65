/* The ingest, which checks and copies the caller's particles and gathers the input statistics.
 * Where all of a chunk's particles are active, their positions and radii are copied in bulk and
 * checked through its minimum and maximum. Otherwise, or if that check fails, each particle goes
 * through the kernels of core/build/ingest_kernels.h, which find the one in error. */
#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/call.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { CHUNK_SIZE = 8192 };

ABUT_INLINE void ingest_each(const abut_ingest_args *args, bool is_float32, bool has_radii,
                             abut_chunk chunk, abut_partial_stats *partial) {
  for (int32_t i = (int32_t)chunk.begin; i < chunk.end; ++i)
    if (abut_is_active(&args->to, i)) abut_ingest_point(args, is_float32, has_radii, i, partial);
}

/* Returns true if all the chunk's particles are active. */
static bool ingest_attributes(abut_ingest_args args, int32_t live, abut_chunk chunk,
                              abut_partial_stats *partial) {
  abut_partial_stats own = *partial;
  bool all_active = true;
  for (int32_t i = (int32_t)chunk.begin; i < chunk.end; ++i)
    all_active &= abut_ingest_attributes(&args, live, i, &own);
  *partial = own;
  return all_active;
}

/* Copies positions and radii whose numbers have `size` bytes, and writes 0 for z in two dimensions.
 * Input that already has the library's layout takes a single memcpy. */
ABUT_INLINE void copy_points(const abut_ingest_args *args, size_t size, abut_chunk chunk) {
  const abut_particles from = args->from;
  const char *x = from.x, *y = from.y, *z = from.z, *radii = from.radii;
  const bool is_2d = from.dimensions == 2, has_radii = args->to.has_radii;
  const size_t width = (3 + has_radii) * size;
  char *to = (char *)args->to.values + chunk.begin * width;
  if (from.stride == (int64_t)width && y == x + size && !is_2d && z == y + size &&
      (!has_radii || (radii == z + size && from.radius_stride == from.stride))) {
    memcpy(to, x + chunk.begin * width, (chunk.end - chunk.begin) * width);
    return;
  }
  for (int64_t i = chunk.begin; i < chunk.end; ++i, to += width) {
    static const double zero;
    memcpy(to, x + i * from.stride, size);
    memcpy(to + size, y + i * from.stride, size);
    memcpy(to + 2 * size, is_2d ? (const char *)&zero : z + i * from.stride, size);
    if (has_radii) memcpy(to + 3 * size, radii + i * from.radius_stride, size);
  }
}

/* Returns true if a chunk's minimum and maximum prove that every particle in it is valid. */
static bool all_are_valid(abut_min_max min_max, const abut_ingest_args *args) {
  if (!abut_is_finite(min_max.coordinate)) return false;
  if (!args->to.has_radii) return true;
  const double min_reach = abut_own_reach(&args->bound, min_max.min_radius);
  const double max_reach = abut_own_reach(&args->bound, min_max.max_radius);
  return min_max.min_radius > 0 && min_reach >= ABUT_MIN_REACH && max_reach <= ABUT_MAX_REACH &&
         abut_is_finite(min_max.max_radius);
}

typedef struct ingest_context {
  abut_ingest_args args;
  const abut_loops *loops;
} ingest_context;

/* Ingests the points of a chunk of active particles. Returns false if they must be checked one by
 * one. */
static bool ingest_in_bulk(const ingest_context *context, abut_chunk chunk,
                           abut_partial_stats *partial) {
  if (context->args.to.is_float32)
    copy_points(&context->args, sizeof(float), chunk);
  else
    copy_points(&context->args, sizeof(double), chunk);
  const abut_min_max min_max = context->loops->find_min_max(&context->args.to, chunk);
  if (!all_are_valid(min_max, &context->args)) return false;
  partial->extent = ABUT_MAX(partial->extent, min_max.coordinate);
  partial->radius = ABUT_MAX(partial->radius, min_max.max_radius);
  partial->active += (int32_t)(chunk.end - chunk.begin);
  return true;
}

static void ingest(const void *shared, abut_chunk_queue *queue) {
  const abut_ingest_args args = ((const ingest_context *)shared)->args;
  abut_partial_stats partial = {0};
  const int32_t live = abut_live_count(&args, &partial);
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    chunk.end = ABUT_MIN(chunk.end, args.to.count);
    const bool all_active =
        !abut_has_attributes(&args.to) || ingest_attributes(args, live, chunk, &partial);
    if (all_active && args.to.count && !args.to.types && ingest_in_bulk(shared, chunk, &partial))
      continue;
    if (args.to.is_float32 && !args.to.has_radii)
      ingest_each(&args, true, false, chunk, &partial);
    else if (args.to.is_float32)
      ingest_each(&args, true, true, chunk, &partial);
    else
      ingest_each(&args, false, args.to.has_radii, chunk, &partial);
  }
  abut_merge_stats(args.stats, &partial);
}

/* The loop has at least one index, so that the live count is checked even without particles. */
void abut_cpu_ingest(abut_call *call, const abut_ingest_args *args) {
  const ingest_context context = {*args, abut_cpu_loops(call)};

  abut_parallel_for(call, ingest, &context, ABUT_MAX(args->to.count, 1), CHUNK_SIZE);
}
