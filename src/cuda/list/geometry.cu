/* The kernel that computes the geometry of a search's list, with the same bits as
 * abut_compute_geometry. A refresh runs that function itself. */
#include "core/list/geometry_kernels.h"
#include "core/list/list.h"
#include "core/runtime/call.h"
#include "core/runtime/device_count.h"
#include "cuda/functions.h"
#include "cuda/list/entry_lines.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <cmath>
#include <cstdint>

namespace abut {
namespace {

constexpr int threads = 256, resident_blocks = 4;

/* Most entries of a periodic list have no shift, and this finds those without reading the box. */
struct unshifted_test {
  double limit = INFINITY; /* Two particles whose squared distance is below this have no shift. */
  double translation[3] = {}; /* of that shift; its signs are those of a vector's zeros */

  __device__ explicit unshifted_test(const abut_geometry_args &args) {
    if (!args.list.images) return;
    const int32_t no_shift[3] = {};
    const double width = 1 / abut_max_norm(args.box->inverse_height);
    limit = abut_has_stored_images(&args) ? -1 : 0.24 * width * width;
    abut_translation(args.box, no_shift, translation);
  }
};

/* With `Plain`, both sets of particles are float32 and have no radii. */
template <bool Plain>
__device__ abut_entry_geometry geometry_of(const abut_geometry_args &args,
                                           const unshifted_test &unshifted, int64_t slot,
                                           int32_t i) {
  const auto point = [](abut_particle_data particles, int32_t index) {
    particles.is_float32 |= Plain;
    particles.has_radii &= !Plain;
    return abut_get_point(&particles, index);
  };
  const int32_t j = __ldcs(args.list.j + slot) - args.list.base;
  const abut_point from = point(args.from, i), to = point(args.to, j);
  abut_entry_geometry geometry{};
  double *const d = geometry.separation.vector;
  ABUT_EACH_AXIS(k) d[k] = abut_add(abut_add(to.x[k], -from.x[k]), unshifted.translation[k]);
  geometry.separation.squared = abut_dot(d, d);
  geometry.contact_distance =
      Plain ? args.rule.cutoff : abut_contact_distance(&args.rule, from.radius, to.radius);
  if (!(geometry.separation.squared < unshifted.limit))
    geometry.separation = abut_separation_of(&args, unshifted.limit < 0, slot, i, j, &from, &to);
  return geometry;
}

template <row_source Source, bool Plain>
__global__ void __launch_bounds__(threads, resident_blocks)
    compute_geometry(const __grid_constant__ abut_geometry_args args, abut_device_count slots) {
  await_previous_kernel();
  const abut_list &list = args.list;
  const int64_t end = abut_actual_count(slots);
  const unshifted_test unshifted(args);
  for_each_line<Source>(list, end, [&](int64_t slot, int32_t i) {
    const abut_entry_geometry geometry =
        i < 0 ? abut_entry_geometry{} : geometry_of<Plain>(args, unshifted, slot, i);
    const auto count = static_cast<int>(min(end - (slot - lane()), int64_t{warp_size}));
    if (Source == row_source::offsets && list.i && i >= 0) __stcs(list.i + slot, i + list.base);
    const auto store = [&](auto *array, const auto *values) {
      if (array) store_triples<threads>(array + 3 * (slot - lane()), count, values);
    };
    store(list.shift, geometry.separation.shift);
    store(list.vector, geometry.separation.vector);
    store(list.vector32, geometry.separation.vector);
    if (slot < end) abut_store_scalars(&list, slot, &geometry);
  });
}

bool is_plain(const abut_particle_data &particles) {
  return particles.is_float32 && !particles.has_radii;
}

} // namespace
} // namespace abut

void abut_cuda_compute_geometry(abut_call *call, const abut_geometry_args *args,
                                abut_device_count slots) {
  using namespace abut;
  if (args->refreshing) return abut_cuda_for_each.abut_compute_geometry(call, args, slots);
  with_row_source(args->list, args->list.i && !args->list.offsets, [&](auto source) {
    constexpr row_source from = decltype(source)::value;
    launch(call,
           is_plain(args->from) && is_plain(args->to) ? compute_geometry<from, true>
                                                      : compute_geometry<from, false>,
           grid_stride_shape(call, slots.capacity, threads), *args, slots);
  });
}
