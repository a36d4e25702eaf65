/* These functions each do one element's part of a run: with abut's list, or with the Verlet list
 * that a textbook describes. */
#ifndef BENCH_VERLET_KERNELS_H
#define BENCH_VERLET_KERNELS_H

#include "data.h"

/* Each row is X(function). */
#define VERLET_KERNELS(X)                                                                          \
  X(integrate)                                                                                     \
  X(reverse)                                                                                       \
  X(dem_entry)                                                                                     \
  X(dem_row)                                                                                       \
  X(wall_entry)                                                                                    \
  X(md_row)                                                                                        \
  X(textbook_check)                                                                                \
  X(textbook_count)                                                                                \
  X(textbook_sort)                                                                                 \
  X(textbook_list)                                                                                 \
  X(textbook_dem)                                                                                  \
  X(textbook_md)                                                                                   \
  X(textbook_gather)

#define VERLET_KERNEL_CONSTANT(function) KERNEL_##function,
typedef enum verlet_kernel { VERLET_KERNELS(VERLET_KERNEL_CONSTANT) } verlet_kernel;

/* On a GPU this many lanes share a row of abut's full list. Each loads several neighbours before it
 * uses any, so that the loads overlap. */
enum { LANES_IN_ROW = 4, LOADS_AT_ONCE = 3 };

STEP_INLINE abut_sphere32 sphere_of(const verlet_data *data, int32_t i) {
  const float_quad quad = data->spheres[i];
  const abut_sphere32 sphere = {{quad.x, quad.y, quad.z}, quad.w};
  return sphere;
}

STEP_INLINE float_quad pair_of(const abut_geometry32 *geometry) {
  const float *d = geometry->vector;
  const float_quad pair = {d[0], d[1], d[2], geometry->distance_squared};
  return pair;
}

STEP_INLINE void dem_pair(const verlet_data *data, int64_t slot, int32_t i, abut_sphere32 from) {
  const int32_t j = data->list.j[slot];
  const abut_sphere32 to = sphere_of(data, j);
  const triple no_spring = {0, 0, 0};
  abut_geometry32 geometry;
  const bool touches =
      abut_entry_geometry32(&data->geometry, i, j, from, to, &geometry) == ABUT_TOUCHING;
  if (data->contacts) data->contacts[slot] = touches;
  data->springs[slot] = touches ? apply_contact(data, i, j, from.radius, to.radius,
                                                pair_of(&geometry), data->springs[slot])
                                : no_spring;
}

/* A GPU gives each entry of a pair list a thread, and a CPU loops over the rows of CSR. */
STEP_INLINE void dem_entry(const verlet_data *data, int32_t slot) {
  if (slot < data->list.summary->count)
    dem_pair(data, slot, data->list.i[slot], sphere_of(data, data->list.i[slot]));
}

STEP_INLINE void dem_row(const verlet_data *data, int32_t i) {
  const abut_sphere32 own = sphere_of(data, i);
  for (int64_t slot = data->list.offsets[i], end = data->list.offsets[i + 1]; slot < end; slot++)
    dem_pair(data, slot, i, own);
}

STEP_INLINE void md_row(const verlet_data *data, int32_t element) {
#ifdef __CUDA_ARCH__
  enum { lanes = LANES_IN_ROW, loads = LOADS_AT_ONCE };
#else
  enum { lanes = 1, loads = 1 };
#endif
  const int32_t i = element / lanes, *row = data->list.j + data->list.offsets[i];
  const int32_t length = (int32_t)(data->list.offsets[i + 1] - data->list.offsets[i]);
  const abut_sphere32 own = sphere_of(data, i);
  float_quad sum = {0, 0, 0, 0};
  for (int32_t first = element % lanes; first < length; first += loads * lanes) {
    int32_t j[loads];
    abut_sphere32 others[loads];
    for (int k = 0; k < loads; k++) j[k] = first + k * lanes < length ? row[first + k * lanes] : i;
    for (int k = 0; k < loads; k++) others[k] = sphere_of(data, j[k]);
    ABUT_UNROLL(3) for (int k = 0; k < loads; k++) {
      abut_geometry32 geometry;
      const abut_proximity proximity =
          abut_entry_geometry32(&data->geometry, i, j[k], own, others[k], &geometry);
      if (proximity == ABUT_TOUCHING && j[k] != i) add_pair_potential(&sum, pair_of(&geometry));
    }
  }
#ifdef __CUDA_ARCH__
  const unsigned team = ((1U << lanes) - 1) << (threadIdx.x % 32 / lanes * lanes);
  for (int step = lanes / 2; step; step /= 2) {
    sum.x += __shfl_xor_sync(team, sum.x, step), sum.y += __shfl_xor_sync(team, sum.y, step);
    sum.z += __shfl_xor_sync(team, sum.z, step), sum.w += __shfl_xor_sync(team, sum.w, step);
  }
#endif
  if (element % lanes == 0) data->forces[i] = sum;
}

STEP_INLINE size_t padded_slot(const verlet_data *data, int32_t i, int32_t k) {
#ifdef __CUDA_ARCH__
  return (size_t)k * (size_t)data->count + (size_t)i;
#else
  return (size_t)i * (size_t)data->width + (size_t)k;
#endif
}

STEP_INLINE float nearest(float d, float side) {
  return d > 0.5F * side ? d - side : d < -0.5F * side ? d + side : d;
}

/* A side of 0 leaves the vector as it is. */
STEP_INLINE float_quad textbook_pair(const verlet_data *data, float_quad from, float_quad to) {
  triple d = combine(1, vector_of(to), -1, vector_of(from));
  if (data->side > 0) {
    d.x = nearest(d.x, data->side);
    d.y = nearest(d.y, data->side);
    d.z = nearest(d.z, data->side);
  }
  return quad_of(1, d, dot_of(d, d));
}

STEP_INLINE void textbook_check(const verlet_data *data, int32_t i) {
  if (textbook_pair(data, data->reference[i], data->spheres[i]).w > data->margin * data->margin / 4)
    data->flags[0] = 1;
}

/* Returns the cell at an offset from that of a position. The cells wrap round even in open space.
 */
STEP_INLINE int32_t cell_beside(const verlet_data *data, float_quad at, int offset) {
  const float xyz[3] = {at.x, at.y, at.z};
  int32_t cell = 0;
  for (int k = 2, place = 9; k >= 0; k--, place /= 3) {
    const int32_t across = data->cells.across[k];
    const int32_t own = (int32_t)((xyz[k] - data->cells.origin[k]) / data->cell_width);
    const int32_t moved = (own < across ? own : across - 1) + offset / place % 3 - 1;
    cell = cell * across + (moved < 0 ? across - 1 : moved == across ? 0 : moved);
  }
  return cell;
}

enum { OWN_CELL = 13, CELLS_AROUND = 27 };

STEP_INLINE void textbook_count(const verlet_data *data, int32_t i) {
  int32_t *count = data->cells.starts + cell_beside(data, data->spheres[i], OWN_CELL);
  data->reference[i] = data->spheres[i];
#ifdef __CUDA_ARCH__
  data->ranks[i] = atomicAdd(count, 1);
#else
  data->ranks[i] = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
#endif
}

STEP_INLINE void textbook_sort(const verlet_data *data, int32_t i) {
  const int32_t sorted_index =
      data->cells.starts[cell_beside(data, data->spheres[i], OWN_CELL)] + data->ranks[i];
  data->cells.order[sorted_index] = i;
  data->cells.positions[sorted_index] = data->spheres[i];
}

STEP_INLINE triple old_spring(const verlet_data *data, int32_t i, int32_t j) {
  const triple no_spring = {0, 0, 0};
  for (int32_t k = 0; k < data->old_rows.lengths[i]; k++)
    if (data->old_rows.j[padded_slot(data, i, k)] == j)
      return data->old_rows.springs[padded_slot(data, i, k)];
  return no_spring;
}

/* DEM has a half list, and finds each pair's spring in the old row. MD has a full list. */
STEP_INLINE void textbook_list(const verlet_data *data, int32_t i) {
  const float_quad own = data->spheres[i];
  int32_t length = 0;
  for (int offset = 0; offset < CELLS_AROUND; offset++) {
    const int32_t *range = data->cells.starts + cell_beside(data, own, offset), end = range[1];
    for (int32_t other = range[0]; other < end; other++) {
      const int32_t j = data->cells.order[other];
      if (data->is_dem ? j <= i : j == i) continue;
      const float_quad at = data->cells.positions[other];
      const float reach = data->cutoff + own.w + at.w + data->margin;
      if (textbook_pair(data, own, at).w >= reach * reach) continue;
      if (length == data->width)
        data->flags[1] = 1;
      else
        data->rows.j[padded_slot(data, i, length++)] = j;
    }
  }
  data->rows.lengths[i] = length;
  for (int32_t k = 0; data->is_dem && k < length; k++) {
    const size_t slot = padded_slot(data, i, k);
    data->rows.springs[slot] = old_spring(data, i, data->rows.j[slot]);
  }
}

STEP_INLINE void textbook_dem(const verlet_data *data, int32_t i) {
  const float_quad own = data->spheres[i];
  const triple no_spring = {0, 0, 0};
  for (int32_t k = 0, length = data->rows.lengths[i]; k < length; k++) {
    const size_t slot = padded_slot(data, i, k);
    const int32_t j = data->rows.j[slot];
    const float_quad at = data->spheres[j], pair = textbook_pair(data, own, at);
    data->rows.springs[slot] =
        pair.w < (own.w + at.w) * (own.w + at.w)
            ? apply_contact(data, i, j, own.w, at.w, pair, data->rows.springs[slot])
            : no_spring;
  }
}

STEP_INLINE void textbook_md(const verlet_data *data, int32_t i) {
  const float_quad own = data->spheres[i];
  float_quad sum = {0, 0, 0, 0};
  for (int32_t k = 0, length = data->rows.lengths[i]; k < length; k++) {
    const float_quad pair =
        textbook_pair(data, own, data->spheres[data->rows.j[padded_slot(data, i, k)]]);
    if (pair.w < data->cutoff * data->cutoff) add_pair_potential(&sum, pair);
  }
  data->forces[i] = sum;
}

/* Gathers `spheres` into `spare`, in cell order. */
STEP_INLINE void textbook_gather(const verlet_data *data, int32_t sorted_index) {
  data->spare[sorted_index] = data->spheres[data->cells.order[sorted_index]];
}

#endif
