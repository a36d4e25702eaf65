/* What the build and the search share of the filters in cell order. */
#pragma once

#include "core/build/cell_list.h"
#include "cuda/runtime/warp.cuh"
#include <abut/detail/particles.h>
#include <cstdint>

namespace abut {

static_assert(ABUT_PLANE_WIDTH == warp_size);

struct filter_bits {
  uint32_t categories, masks;
};

/* A particle that is switched off gets 0 for both. */
__device__ __forceinline__ filter_bits filter_bits_of(const abut_particle_data &particles,
                                                      int32_t i) {
  const filter_bits bits = {abut_bits_or_all(particles.categories, i),
                            abut_bits_or_all(particles.masks, i)};
  return bits.categories && bits.masks ? bits : filter_bits{};
}

/* The multiplier is 2^64 over the golden ratio, which gives close numbers distant hashes. */
__device__ __forceinline__ uint32_t body_hash(int64_t body) {
  return static_cast<uint64_t>(body) * 0x9E3779B97F4A7C15U >> (64 - ABUT_BODY_PLANES);
}

} // namespace abut
