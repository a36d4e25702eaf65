/* Computes a list's geometry, with the same bits as abut_compute_geometry. If a periodic list comes
 * without stored images, each entry lies in its nearest one.
 *
 * The entries are taken in blocks. One loop gathers the differences of their positions, and each
 * later step is then a loop over short arrays, which the compiler vectorises. A block in which a
 * refresh finds something amiss goes to abut_compute_geometry instead. */
#ifndef ABUT_CPU_LIST_GEOMETRY_H
#define ABUT_CPU_LIST_GEOMETRY_H

#include "core/build/cell_list.h"
#include "core/list/geometry_kernels.h"
#include "core/list/list.h"
#include "core/search/image.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/simd.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { GEOMETRY_BLOCK = 128 };

typedef struct geometry_block {
  double vector[3][GEOMETRY_BLOCK], squared[GEOMETRY_BLOCK], contact_distance[GEOMETRY_BLOCK];
  int32_t shift[3][GEOMETRY_BLOCK];
  int64_t first;        /* the slot of its first entry */
  const int32_t *i, *j; /* of its entries */
  size_t count;
  bool prefetches; /* A whole block follows, whose points are worth prefetching. */
} geometry_block;

ABUT_INLINE void gather_differences(geometry_block *block, const abut_geometry_args *args,
                                    abut_particle_data from, abut_particle_data to) {
  const int32_t *i = block->i, *j = block->j;
  const int64_t base = args->list.base;
  const bool prefetches = block->prefetches;
  for (size_t k = 0, count = block->count; k < count; ++k) {
    if (prefetches) __builtin_prefetch(abut_point_address(&to, j[k + GEOMETRY_BLOCK] - base));
    const abut_point a = abut_get_point(&from, i[k] - base), b = abut_get_point(&to, j[k] - base);
    ABUT_EACH_AXIS(axis) block->vector[axis][k] = abut_add(b.x[axis], -a.x[axis]);
  }
}

/* Gives gather_differences a constant layout, unless the queries' differs from the grid's. */
ABUT_INLINE void load_differences(geometry_block *block, const abut_geometry_args *args) {
  const abut_particle_data from = args->from, to = args->to;
#define GATHER(float32, radii)                                                                     \
  gather_differences(                                                                              \
      block, args,                                                                                 \
      (abut_particle_data){.values = from.values, .is_float32 = (float32), .has_radii = (radii)},  \
      (abut_particle_data){.values = to.values, .is_float32 = (float32), .has_radii = (radii)})
  if (from.is_float32 != to.is_float32 || from.has_radii != to.has_radii)
    gather_differences(block, args, from, to);
  else if (to.is_float32)
    to.has_radii ? GATHER(true, true) : GATHER(true, false);
  else
    to.has_radii ? GATHER(false, true) : GATHER(false, false);
#undef GATHER
}

ABUT_INLINE void load_contact_distances(geometry_block *block, const abut_geometry_args *args) {
  const abut_list *list = &args->list;
  const int32_t *i = block->i, *j = block->j;
  for (size_t k = 0, count = block->count; k < count; ++k)
    block->contact_distance[k] =
        abut_contact_distance(&args->rule, abut_get_point(&args->from, i[k] - list->base).radius,
                              abut_get_point(&args->to, j[k] - list->base).radius);
}

/* Sets each entry's shift to that of its nearest image. Returns true if any is not zero. */
ABUT_INLINE bool find_shifts(geometry_block *block, abut_box box, bool triclinic) {
  int32_t any = 0;
  box.triclinic = triclinic;
  for (size_t k = 0, count = block->count; k < count; ++k) {
    const double d[3] = {block->vector[0][k], block->vector[1][k], block->vector[2][k]};
    ABUT_EACH_AXIS(axis) {
      block->shift[axis][k] = (int32_t)abut_round_down(0.5 - abut_fractional(&box, d, axis));
      any |= block->shift[axis][k];
    }
  }
  return any;
}

/* Sets the shift of entry k from its stored image. Returns false if it does not fit. */
static bool load_shift(geometry_block *block, const abut_geometry_args *args, size_t k) {
  const abut_list *list = &args->list;
  const int64_t slot = block->first + (int64_t)k;
  const int64_t i = block->i[k] - list->base, j = block->j[k] - list->base;
  const abut_point from = abut_get_point(&args->from, i), to = abut_get_point(&args->to, j);
  const int32_t *flags = args->image_flags;
  int32_t image[3];
  abut_separation separation;
  abut_unpack_image(list->images[slot], image);
  const bool fits = flags ? abut_separate_wrapped(args->box, true, &from, flags + 3 * i, &to,
                                                  flags + 3 * j, image, &separation)
                          : abut_separate(args->box, true, &from, &to, image, &separation);
  ABUT_EACH_AXIS(axis) block->shift[axis][k] = separation.shift[axis];
  return fits;
}

/* Does that for a block, and sets `*shifted` if any shift may not be zero. In a refresh, the usual
 * entry has the primary image and two particles with equal image flags, and so no shift. */
ABUT_INLINE bool load_shifts(geometry_block *block, const abut_geometry_args *args, bool *shifted) {
  const int32_t *i = block->i, *j = block->j, *flags = args->image_flags;
  const int64_t *images = args->list.images + block->first, base = args->list.base;
  memset(block->shift, 0, sizeof block->shift);
  for (size_t k = 0, count = block->count; k < count; ++k) {
    if (flags && !images[k] &&
        memcmp(flags + 3 * (i[k] - base), flags + 3 * (j[k] - base), 3 * sizeof *flags) == 0)
      continue;
    if (!load_shift(block, args, k)) return false;
    *shifted = true;
  }
  return true;
}

/* Returns true if a refresh finds that a particle of the block no longer exists. */
ABUT_INLINE bool has_gone_particle(const geometry_block *block, const abut_geometry_args *args) {
  const abut_list *list = &args->list;
  if (!args->refreshing || (!args->to.roles && args->to.count >= list->rows)) return false;
  for (int64_t slot = block->first; slot < block->first + (int64_t)block->count; ++slot)
    if (abut_has_gone(&args->from, list->i[slot] - list->base) ||
        abut_has_gone(&args->to, list->j[slot] - list->base))
      return true;
  return false;
}

/* Turns the differences into the pair rule's vectors. Even a shift of zero has its translation
 * added, since that decides the sign of a component that is zero. */
ABUT_INLINE void translate(geometry_block *block, abut_box box, bool shifted) {
  for (size_t k = 0, count = block->count; k < count; ++k) {
    int32_t shift[3];
    double d[3];
    ABUT_EACH_AXIS(axis) shift[axis] = shifted ? block->shift[axis][k] : 0;
    abut_translation(&box, shift, d);
    ABUT_EACH_AXIS(a) block->vector[a][k] = d[a] = abut_add(block->vector[a][k], d[a]);
    block->squared[k] = abut_dot(d, d);
  }
}

ABUT_INLINE void store_shifts(const geometry_block *block, int32_t *restrict to, bool shifted) {
  const size_t count = block->count;
  if (!shifted) memset(to, 0, 3 * count * sizeof *to);
  for (size_t k = 0; shifted && k < count; ++k)
    ABUT_EACH_AXIS(axis) to[3 * k + axis] = block->shift[axis][k];
}

ABUT_INLINE void store_lengths(const geometry_block *block, const abut_list *list) {
  const size_t count = block->count, first = (size_t)block->first;
  double *vector = list->vector, *distance = list->distance, *overlap = list->overlap;
  uint8_t *touching = list->touching;
  for (size_t k = 0; vector && k < count; ++k)
    ABUT_EACH_AXIS(axis) vector[3 * (first + k) + axis] = block->vector[axis][k];
  for (size_t k = 0; distance && k < count; ++k) distance[first + k] = sqrt(block->squared[k]);
  for (size_t k = 0; overlap && k < count; ++k)
    overlap[first + k] =
        block->contact_distance[k] - (distance ? distance[first + k] : sqrt(block->squared[k]));
  for (size_t k = 0; touching && k < count; ++k)
    touching[first + k] = abut_within(block->squared[k], block->contact_distance[k]);
}

ABUT_INLINE void store_lengths32(const geometry_block *block, const abut_list *list) {
  const size_t count = block->count, first = (size_t)block->first;
  float *vector = list->vector32, *distance = list->distance32, *overlap = list->overlap32;
  for (size_t k = 0; vector && k < count; ++k)
    ABUT_EACH_AXIS(axis) vector[3 * (first + k) + axis] = (float)block->vector[axis][k];
  for (size_t k = 0; distance && k < count; ++k)
    distance[first + k] = (float)sqrt(block->squared[k]);
  for (size_t k = 0; overlap && k < count; ++k)
    overlap[first + k] = (float)(block->contact_distance[k] - sqrt(block->squared[k]));
}

/* Returns false, with nothing stored, if the block must be taken one entry at a time. */
ABUT_INLINE bool compute_block(geometry_block *block, const abut_geometry_args *args) {
  const abut_list *list = &args->list;
  const abut_box *box = args->box;
  const bool needs_contact = list->overlap || list->overlap32 || list->touching;
  const bool has_lengths =
      needs_contact || list->vector || list->vector32 || list->distance || list->distance32;
  const bool is_stored = abut_has_stored_images(args), is_nearest = box->periodic && !is_stored;
  bool shifted = false;
  if (has_gone_particle(block, args) || (is_stored && !load_shifts(block, args, &shifted)))
    return false;
  if (has_lengths || is_nearest) load_differences(block, args);
  if (is_nearest)
    shifted = box->triclinic ? find_shifts(block, *box, true) : find_shifts(block, *box, false);
  if (list->shift) store_shifts(block, list->shift + 3 * block->first, shifted);
  if (!has_lengths) return true;
  if (shifted)
    translate(block, *box, true);
  else
    translate(block, *box, false);
  if (needs_contact) load_contact_distances(block, args);
  store_lengths(block, list);
  store_lengths32(block, list);
  return true;
}

/* Returns true if a block's pairs seem to join particles too far apart in memory to be in cache. */
ABUT_INLINE bool is_scattered(const geometry_block *block) {
  enum { CACHED_PARTICLES = 1 << 16 };
  const int32_t *j = block->j;
  return abs(j[0] - j[GEOMETRY_BLOCK / 2]) > CACHED_PARTICLES ||
         abs(j[1] - j[GEOMETRY_BLOCK - 1]) > CACHED_PARTICLES;
}

/* Computes the geometry of the slots from `first` to `end`. `i` has the row of each, if the list
 * has no such array, in which case they are at most a block. */
__attribute__((noinline)) static void compute_slots(const abut_geometry_args *args,
                                                    const int32_t *i, int64_t first, int64_t end,
                                                    int64_t total) {
  geometry_block block;
  for (block.first = first; block.first < end; block.first += GEOMETRY_BLOCK) {
    block.count = (size_t)ABUT_MIN(end - block.first, (int64_t)GEOMETRY_BLOCK);
    block.i = i ? i : args->list.i + block.first;
    block.j = args->list.j + block.first;
    block.prefetches =
        !i && total - block.first >= INT64_C(2) * GEOMETRY_BLOCK && is_scattered(&block);
    if (compute_block(&block, args)) continue;
    for (size_t k = 0; k < block.count; ++k) abut_compute_geometry(args, block.first + (int64_t)k);
  }
}

/* Zeroes the geometry of consecutive slots that hold the filler. */
static void zero_slots(const abut_list *list, int64_t first, int64_t end) {
#define ZERO(CONSTANT, member, type, numbers, length, field)                                       \
  if (list->member && ABUT_GEOMETRY_FIELDS & (field))                                              \
    memset(list->member + (numbers)*first, 0, (size_t)(end - first) * (numbers) * sizeof(type));
  ABUT_PAIR_OUTPUTS(ZERO)
#undef ZERO
}

/* Takes a chunk of a padded list in runs of slots that all hold entries, or all hold the filler. */
static void compute_padded(const abut_geometry_args *args, abut_chunk slots) {
  const abut_list *list = &args->list;
  int32_t i[GEOMETRY_BLOCK];
  for (int64_t first = slots.begin, end; first < slots.end; first = end) {
    const bool is_filler = abut_padded_row(list, first) < 0;
    for (end = first; end < slots.end && end - first < GEOMETRY_BLOCK; ++end) {
      const int32_t row = abut_padded_row(list, end);
      if ((row < 0) != is_filler) break;
      i[end - first] = row + list->base;
    }
    is_filler ? zero_slots(list, first, end) : compute_slots(args, i, first, end, end);
  }
}

static void compute_geometry(const void *shared, abut_chunk_queue *queue) {
  const abut_geometry_args args = *(const abut_geometry_args *)shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    if (args.list.padding.width)
      compute_padded(&args, chunk);
    else
      compute_slots(&args, NULL, chunk.begin, chunk.end, queue->count);
  }
}

#endif
