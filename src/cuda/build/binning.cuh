/* What the counting sort and the radix sort share: their arguments, the test of whether a particle
 * is binned, and the stores into the cell list. */
#pragma once

#include "core/build/binning.h"
#include "core/build/box_setup.h"
#include "core/build/cell_layout.h"
#include "core/build/cell_list.h"
#include "core/runtime/error_flag.h"
#include "cuda/runtime/launch.cuh"
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {

struct sort_args {
  abut_particle_data particles;
  abut_cell_list_arrays arrays;
  abut_grid_params *params;
};

/* Returns true if particle i belongs in the cell list. A particle whose position is beyond a limit
 * does not, and sets the error flag. */
template <bool HasRadiiOrFilters>
__device__ bool is_binned(const sort_args &args, int32_t i) {
  const abut_grid_params *params = args.params;
  if (!params->level_count || (HasRadiiOrFilters && !abut_is_active(&args.particles, i)))
    return false;
  if (!abut_needs_range_check(params)) return true;
  const abut_point point = abut_get_point(&args.particles, i);
  const uint64_t error_flag = abut_check_position(&params->box, params->reach, point.x, i);
  abut_set_error(&args.params->error_flag, error_flag);
  return !error_flag;
}

/* Bins particle i, whose position is `point`. One that is switched off pairs with nothing, so any
 * bucket of its level will do. Such particles often wait at one point, and are spread out so that
 * no bucket holds them all. */
template <bool Periodic, bool HasRadiiOrFilters>
__device__ abut_binned_particle bin_particle(const sort_args &args, int32_t i,
                                             const abut_point &point) {
  abut_binned_particle binned =
      abut_bin_particle(args.params, {Periodic, HasRadiiOrFilters}, &point);
  if (HasRadiiOrFilters && abut_is_switched_off(&args.particles, i)) {
    const abut_level &level = args.params->levels[abut_level_of_bucket(args.params, binned.bucket)];
    binned.bucket = level.first + (static_cast<uint32_t>(abut_mix64(i)) & level.mask);
  }
  return binned;
}

__device__ __forceinline__ void store_position(const abut_cell_list_arrays &arrays,
                                               uint32_t sorted_index, const float position[3],
                                               int32_t i) {
  arrays.x[sorted_index] = position[0];
  arrays.y[sorted_index] = position[1];
  arrays.z[sorted_index] = position[2];
  arrays.order[sorted_index] = i;
}

__device__ __forceinline__ void store_cell(const abut_cell_list_arrays &arrays,
                                           uint32_t sorted_index, uint32_t bucket,
                                           uint8_t boundary_flags) {
  arrays.buckets[sorted_index] = bucket;
  if (arrays.boundary_flags) arrays.boundary_flags[sorted_index] = boundary_flags;
}

/* Calls `use` with the two members of the build's abut_variant as compile-time constants. */
template <typename Use>
void with_build_variant(const sort_args &args, Use use) {
  with_flag(args.arrays.boundary_flags, [&](auto periodic) {
    with_flag(args.particles.has_radii || args.particles.roles || args.particles.has_filters,
              [&](auto has_radii_or_filters) { use(periodic, has_radii_or_filters); });
  });
}

} // namespace abut
