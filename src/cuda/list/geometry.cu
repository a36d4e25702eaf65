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

/* This is a particle as it was loaded. With `Plain`, both sets of particles are float32 and have no
 * radii, and it stays in float32, which takes fewer registers. */
template <bool Plain>
struct loaded_point {
  abut_point point{};
  __device__ void load(const abut_particle_data &from, int32_t i) {
    point = abut_get_point(&from, i);
  }
  __device__ abut_point get() const { return point; }
};

template <>
struct loaded_point<true> {
  float x[3] = {};
  __device__ void load(const abut_particle_data &from, int32_t i) {
    ABUT_EACH_AXIS(k) x[k] = __ldg(static_cast<const float *>(from.values) + 3 * int64_t{i} + k);
  }
  __device__ abut_point get() const {
    return {{abut_widen(x[0]), abut_widen(x[1]), abut_widen(x[2])}, 0};
  }
};

/* This rare case is kept out of line, so that it costs the loop no registers. */
__device__ __noinline__ abut_separation stored_separation(const abut_geometry_args &args,
                                                          int64_t slot, entry pair) {
  const abut_point from = abut_get_point(&args.from, pair.i), to = abut_get_point(&args.to, pair.j);
  return abut_separation_of(&args, true, slot, pair.i, pair.j, &from, &to);
}

template <bool Plain, bool Periodic>
__device__ abut_entry_geometry geometry_of(const abut_geometry_args &args,
                                           const unshifted_test &unshifted, int64_t slot,
                                           entry pair, const abut_point &from,
                                           const abut_point &to) {
  abut_entry_geometry geometry{};
  double *const d = geometry.separation.vector;
  ABUT_EACH_AXIS(k) {
    d[k] = abut_add(abut_add(to.x[k], -from.x[k]), Periodic ? unshifted.translation[k] : 0);
  }
  geometry.separation.squared = abut_dot(d, d);
  geometry.contact_distance =
      Plain ? args.rule.cutoff : abut_contact_distance(&args.rule, from.radius, to.radius);
  if (Periodic && unshifted.limit < 0)
    geometry.separation = stored_separation(args, slot, pair);
  else if (Periodic && !(geometry.separation.squared < unshifted.limit))
    abut_separate_in_nearest(args.box, true, &from, &to, &geometry.separation);
  return geometry;
}

/* With `Triples`, the list has fields of three numbers. */
template <row_source Source, bool Plain, bool Periodic, bool Triples>
__global__ void __launch_bounds__(threads, resident_blocks)
    compute_geometry(const __grid_constant__ abut_geometry_args args, abut_device_count slots) {
  constexpr int lines = Plain ? 4 : 2;
  await_previous_kernel();
  const abut_list &list = args.list;
  const int64_t end = abut_actual_count(slots);
  const unshifted_test unshifted(args);
  for_each_line<Source, lines>(list, end, [&](int64_t slot, const entry(&entries)[lines]) {
    loaded_point<Plain> from[lines], to[lines];
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      if (entries[line].i < 0) continue;
      from[line].load(args.from, entries[line].i);
      to[line].load(args.to, entries[line].j);
    }
    int left = static_cast<int>(min(end - (slot - lane()), int64_t{lines} * warp_size));
#pragma unroll
    for (int line = 0; line < lines; ++line, slot += warp_size, left -= warp_size) {
      const entry pair = entries[line];
      abut_entry_geometry geometry{};
      if (pair.i >= 0)
        geometry = geometry_of<Plain, Periodic>(args, unshifted, slot, pair, from[line].get(),
                                                to[line].get());
      if (Source == row_source::offsets && list.i && pair.i >= 0)
        __stcs(list.i + slot, pair.i + list.base);
      const auto store = [&](auto *array, const auto *values) {
        if (Triples && array) store_triples<threads>(array + 3 * (slot - lane()), left, values);
      };
      store(list.shift, geometry.separation.shift);
      store(list.vector, geometry.separation.vector);
      store(list.vector32, geometry.separation.vector);
      if (lane() < left) abut_store_scalars(&list, slot, &geometry);
    }
  });
}

/* This kernel serves plain particles in a periodic list whose only field is the shift. A line with
 * no shift needs no float64. The limit has far more room than float32's rounding needs. */
template <row_source Source>
__global__ void __launch_bounds__(threads, resident_blocks)
    compute_shifts(const __grid_constant__ abut_geometry_args args, abut_device_count slots) {
  constexpr int lines = 4;
  await_previous_kernel();
  const abut_list &list = args.list;
  const int64_t end = abut_actual_count(slots);
  const double wide_limit = unshifted_test(args).limit;
  const float limit = wide_limit > 1e-30 ? static_cast<float>(fmin(wide_limit, 1e38)) : -1;
  for_each_line<Source, lines>(list, end, [&](int64_t slot, const entry(&entries)[lines]) {
    loaded_point<true> from[lines], to[lines];
    uint32_t shifted = 0;
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      if (entries[line].i < 0) continue;
      from[line].load(args.from, entries[line].i);
      to[line].load(args.to, entries[line].j);
    }
    const int left = static_cast<int>(min(end - (slot - lane()), int64_t{lines} * warp_size));
    int32_t *const shifts = list.shift + 3 * (slot - lane());
#pragma unroll
    for (int k = lane(); k < 3 * lines * warp_size + lane(); k += warp_size)
      if (k < 3 * left) shifts[k] = 0;
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      const float *a = from[line].x, *b = to[line].x, x = b[0] - a[0], y = b[1] - a[1],
                  z = b[2] - a[2];
      if (entries[line].i < 0) continue;
      shifted |= uint32_t{!(x * x + y * y + z * z < limit)} << line;
      if (Source == row_source::offsets && list.i)
        __stcs(list.i + slot + line * warp_size, entries[line].i + list.base);
    }
    /* The barrier orders a lane's shift after the zeros that other lanes have stored there. */
    __syncwarp();
#pragma unroll
    for (int line = 0; line < lines && shifted; ++line) {
      if (!(shifted >> line & 1)) continue;
      const int64_t at = slot + line * warp_size;
      const abut_point a = from[line].get(), b = to[line].get();
      abut_separation separation;
      if (abut_has_stored_images(&args))
        separation = stored_separation(args, at, entries[line]);
      else
        abut_separate_in_nearest(args.box, true, &a, &b, &separation);
      ABUT_EACH_AXIS(k) list.shift[3 * at + k] = separation.shift[k];
    }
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
  const abut_list &list = args->list;
  const bool plain = is_plain(args->from) && is_plain(args->to);
  with_row_source(list, list.i && !list.offsets, [&](auto source) {
    if (plain && abut_has_only_shifts(&list))
      return launch(call, compute_shifts<source()>,
                    grid_stride_shape(call, slots.capacity, threads), *args, slots);
    with_flag(list.images, [&](auto periodic) {
      with_flag(list.shift || list.vector || list.vector32, [&](auto triples) {
        constexpr row_source from = decltype(source)::value;
        constexpr bool is_periodic = decltype(periodic)::value;
        launch(call,
               plain ? compute_geometry<from, true, is_periodic, triples()>
                     : compute_geometry<from, false, is_periodic, triples()>,
               grid_stride_shape(call, slots.capacity, threads), *args, slots);
      });
    });
  });
}
