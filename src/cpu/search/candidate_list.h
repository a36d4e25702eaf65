/* Gathers the candidates of a cluster. A cluster lies along a cell row, so its particles' stencils
 * together cover only a few particle ranges. Those ranges are copied side by side, each shifted to
 * its periodic image. Every particle of the cluster then scans the same whole vectors, with no
 * periodic faces to handle and no unpredictable branches.
 *
 * A particle thus also meets candidates from beyond its own stencil. They are out of its reach,
 * provided that no bucket is gathered twice in one image; see abut_level.longest_row. */
#ifndef ABUT_CPU_SEARCH_CANDIDATE_LIST_H
#define ABUT_CPU_SEARCH_CANDIDATE_LIST_H

#include "core/build/binning.h"
#include "core/build/cell_list.h"
#include "cpu/runtime/cache.h"
#include "cpu/search/cluster.h"
#include "cpu/search/image_shift.h"
#include "cpu/search/prefilter.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ranges are copied COPY_STEP particles at a time. In a dilute system one step then covers nearly
 * any range, so the end of the loop is predicted. The arrays have room for the overrun of a step
 * and for the padding. They hold the stencils of a particle with about 1,200 neighbours, as in
 * water with a cutoff of 14 angstroms. The step and the prefetch distance were tuned by
 * measurement. */
enum { MAX_CANDIDATES = 8192, COPY_STEP = 16, PREFETCH_AHEAD = 48 };
enum { ARRAY_LENGTH = MAX_CANDIDATES + 2 * COPY_STEP };

_Static_assert((int)COPY_STEP <= (int)ABUT_PADDING, "a step may read past the last particle");

/* The cluster's own particles are the first entries, in order. */
typedef struct candidate_list {
  PAGE_ALIGNED float x[ARRAY_LENGTH];
  float y[ARRAY_LENGTH], z[ARRAY_LENGTH], radius[ARRAY_LENGTH];
  int32_t index[ARRAY_LENGTH]; /* each candidate's index in the caller's order */
  int32_t image[ARRAY_LENGTH]; /* packed as in image_shift; valid only with boundary flags */
  uint32_t count;              /* above MAX_CANDIDATES if the candidates did not fit */
  particle_cluster cluster;
} candidate_list;

ABUT_INLINE position_arrays candidate_positions(const candidate_list *candidates) {
  return (position_arrays){candidates->x, candidates->y, candidates->z, candidates->radius};
}

/* Prefetches the particles at a sorted index. A stencil's cell rows, in all these arrays, are more
 * streams than the hardware prefetcher follows. */
ABUT_INLINE void prefetch_positions(const abut_view *view, bool has_radii, size_t sorted_index) {
  __builtin_prefetch(view->x + sorted_index);
  __builtin_prefetch(view->y + sorted_index);
  __builtin_prefetch(view->z + sorted_index);
  __builtin_prefetch(view->order + sorted_index);
  if (has_radii) __builtin_prefetch(view->radius + sorted_index);
}

/* Copies one vector of particles from sorted index `from` to entry `to`. */
ABUT_INLINE void gather_vector(candidate_list *candidates, size_t to, const abut_view *view,
                               bool has_radii, size_t from, const image_shift *shift) {
  vfloat x = load(view->x + from), y = load(view->y + from), z = load(view->z + from);
  if (shift) {
    x += shift->by[0], y += shift->by[1], z += shift->by[2];
    store_ints(candidates->image + to, broadcast_int(shift->image));
  }
  store(candidates->x + to, x);
  store(candidates->y + to, y);
  store(candidates->z + to, z);
  if (has_radii) store(candidates->radius + to, load(view->radius + from));
  store_ints(candidates->index + to, load_ints(view->order + from));
}

/* Appends a particle range to the `count` entries so far. Returns the new count, or MAX_CANDIDATES
 * + 1 if they do not fit. With a null `shift` it neither moves the particles nor stores images. */
ABUT_INLINE uint32_t gather_particles(candidate_list *candidates, uint32_t count,
                                      const abut_view *view, bool has_radii, uint32_t begin,
                                      uint32_t end, const image_shift *shift) {
  assert(begin <= end);
  const uint32_t total = count + (end - begin);
  if (total > MAX_CANDIDATES) return MAX_CANDIDATES + 1;
  size_t from = begin, to = count;
  do {
    prefetch_positions(view, has_radii, from + PREFETCH_AHEAD);
    UNROLLED for (int k = 0; k < COPY_STEP; k += LANES)
        gather_vector(candidates, to + k, view, has_radii, from + k, shift);
    to += COPY_STEP;
  } while ((from += COPY_STEP) < end);
  return total;
}

/* Gathers the candidates of a cluster whose stencils cross no periodic face, so that each cell row
 * is at a fixed offset from its bucket. The cluster's own row is gathered from the cluster onwards,
 * and unless the search is `half`, the earlier part of that row comes last. Returns false if a row
 * wraps around the end of the level's buckets. */
ABUT_INLINE bool gather_interior_rows(candidate_list *candidates, const abut_view *view,
                                      const abut_level *level, const particle_cluster *cluster,
                                      bool half, bool has_radii) {
  const uint32_t *starts = view->starts + level->first;
  const uint32_t mask = level->mask,
                 cells = 2 * (uint32_t)level->span[0] + 1 + cluster->bucket_span;
  const int rows = 1 + level->forward_rows * (half ? 1 : 2);
  uint32_t count = 0;
  for (int row = 0; row < rows; ++row) {
    const uint32_t key = (cluster->bucket + level->rows[row]) & mask;
    if (key + cells - 1 > mask) return false;
    __builtin_prefetch(starts + key + PREFETCH_AHEAD);
    count = gather_particles(candidates, count, view, has_radii, row ? starts[key] : cluster->begin,
                             starts[key + cells], NULL);
  }
  if (!half) {
    const uint32_t behind = starts[(cluster->bucket + level->rows[0]) & mask];
    count = gather_particles(candidates, count, view, has_radii, behind, cluster->begin, NULL);
  }
  candidates->count = count;
  return true;
}

/* Gathers some cells of a cell row in one image. It leaves out the cluster's own particles, and
 * with `half` those before them. `row_key` is the key of the cell at offset 0. The cells form two
 * particle ranges if they wrap around the end of the level's buckets. */
ABUT_INLINE void gather_cells(candidate_list *candidates, const abut_view *view,
                              const abut_level *level, uint32_t row_key, cell_interval cells,
                              const int32_t image[3], bool half) {
  const particle_cluster *cluster = &candidates->cluster;
  const bool has_radii = view->radius != NULL;
  const image_shift shift = image_shift_of(view->params, image);
  uint32_t key = row_key + (uint32_t)cells.first, count = candidates->count;
  ABUT_EACH_AXIS(k) key -= (uint32_t)image[k] * level->key_period[k];
  for (uint32_t cells_left = (uint32_t)(cells.last + 1 - cells.first), length; cells_left;
       cells_left -= length, key += length) {
    key &= level->mask;
    length = ABUT_MIN(cells_left, level->mask + 1 - key);
    uint32_t begin = view->starts[level->first + key];
    const uint32_t end = view->starts[level->first + key + length];
    if (!shift.image && begin <= cluster->begin && cluster->begin < end) {
      if (!half)
        count = gather_particles(candidates, count, view, has_radii, begin, cluster->begin, &shift);
      begin = cluster->end;
    }
    count = gather_particles(candidates, count, view, has_radii, begin, end, &shift);
  }
  candidates->count = count;
}

/* The first cluster of a cell row looks across the lower x face at the far ends of rows, which no
 * prefetch has reached yet. This prefetches the cell at `key` in the next rows along y. */
ABUT_INLINE void prefetch_next_row(const abut_view *view, const abut_level *level, uint32_t key) {
  const uint32_t *starts = view->starts + level->first;
  __builtin_prefetch(starts + ((key + 2 * level->stride[1]) & level->mask));
  prefetch_positions(view, view->radius != NULL, starts[(key + level->stride[1]) & level->mask]);
}

/* Returns the image of the cell row at an offset of -1, 0 or 1 along y or z. */
ABUT_INLINE int32_t row_image(const particle_cluster *cluster, int axis, int32_t offset) {
  assert(offset >= -1 && offset <= 1);
  return offset && !abut_cells_to_boundary(cluster->boundary_flags, axis, offset > 0) ? offset : 0;
}

/* Gathers the candidates of a cluster whose cell rows may cross a periodic face, or the end of the
 * level's buckets. Each row has up to three parts: in the box, below its lower x face, and above
 * its upper one.
 *
 * The first part is not cut at the faces, so it can take in buckets of unrelated cells. That is
 * harmless: their particles are tested at their true positions in this image, and no bucket is
 * gathered twice in one image, so no pair is invented or repeated. */
static void gather_boundary_rows(candidate_list *candidates, const abut_cell_list *grid,
                                 const abut_level *level, bool half) {
  const abut_view view = grid->view;
  const particle_cluster cluster = candidates->cluster;
  const int32_t *span = level->span;
  const cell_interval below = cells_beyond_face(grid, &cluster, span[0], 0),
                      above = cells_beyond_face(grid, &cluster, span[0], 1);
  candidates->count = gather_particles(candidates, 0, &view, view.radius != NULL, cluster.begin,
                                       cluster.end, &(image_shift){0});
  for (int32_t z = half ? 0 : -span[2]; z <= span[2]; ++z) {
    for (int32_t y = half && !z ? 0 : -span[1]; y <= span[1]; ++y) {
      const uint32_t row_key =
          cluster.bucket - level->first + abut_key(level, 0, (uint32_t)y, (uint32_t)z);
      const bool looks_behind = !half || y || z;
      const cell_interval within = {looks_behind ? -span[0] : 0,
                                    (int32_t)cluster.bucket_span + span[0]};
      const int32_t image_y = row_image(&cluster, 1, y), image_z = row_image(&cluster, 2, z);
      gather_cells(candidates, &view, level, row_key, within, (int32_t[]){0, image_y, image_z},
                   half);
      if (looks_behind && below.first <= below.last) {
        gather_cells(candidates, &view, level, row_key, below, (int32_t[]){-1, image_y, image_z},
                     half);
        if (y == span[1])
          prefetch_next_row(&view, level, row_key + (uint32_t)below.first + level->key_period[0]);
      }
      if (above.first <= above.last)
        gather_cells(candidates, &view, level, row_key, above, (int32_t[]){1, image_y, image_z},
                     half);
    }
  }
}

/* Pads the last vector with points at infinity, which are out of every particle's reach. */
ABUT_INLINE void pad_candidates(candidate_list *candidates, bool has_radii) {
  const uint32_t count = candidates->count;
  store(candidates->x + count, broadcast(INFINITY));
  store(candidates->y + count, broadcast(0));
  store(candidates->z + count, broadcast(0));
  if (has_radii) store(candidates->radius + count, broadcast(0));
}

/* Gathers a cluster's candidates. With `half`, it takes only the forward half of the stencils. If
 * they do not fit, `count` exceeds MAX_CANDIDATES, and the caller must search the cluster with the
 * general traversal. */
ABUT_INLINE void gather_candidates(candidate_list *candidates, const abut_cell_list *grid,
                                   const abut_level *level, particle_cluster cluster, bool half,
                                   bool has_radii) {
  candidates->cluster = cluster;
  if (cluster.boundary_flags ||
      !gather_interior_rows(candidates, &grid->view, level, &cluster, half, has_radii))
    gather_boundary_rows(candidates, grid, level, half);
  pad_candidates(candidates, has_radii);
}

#endif
