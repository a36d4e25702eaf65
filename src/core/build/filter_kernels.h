/* The kernel that copies the particles' filters into cell order, where a search reads those of
 * neighbouring candidates from neighbouring addresses. */
#ifndef ABUT_CORE_BUILD_FILTER_KERNELS_H
#define ABUT_CORE_BUILD_FILTER_KERNELS_H

#include "core/build/cell_list.h"
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <stdint.h>

typedef struct abut_sort_filters_args {
  abut_view view;
  abut_sorted_filters to;
} abut_sort_filters_args;

ABUT_INLINE abut_filter_bits abut_filter_bits_of(const abut_particle_data *particles, int32_t i) {
  const abut_filter_bits bits = {abut_bits_or_all(particles->categories, i),
                                 abut_bits_or_all(particles->masks, i)};
  return bits;
}

ABUT_INLINE void abut_sort_filters(const abut_sort_filters_args *args, int64_t sorted_index) {
  const abut_particle_data *particles = &args->view.particles;
  const abut_sorted_filters *to = &args->to;
  if (!abut_has_sorted_index(args->view.params, (int32_t)sorted_index)) return;
  const int32_t i = args->view.order[sorted_index];
  if (to->bits) to->bits[sorted_index] = abut_filter_bits_of(particles, i);
  if (to->bodies) to->bodies[sorted_index] = particles->bodies[i];
  if (to->roles) to->roles[sorted_index] = particles->roles[i];
  if (to->spans) to->spans[sorted_index] = particles->exclusion_spans[i];
}

#endif
