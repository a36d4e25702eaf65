/* The test of abut_may_be_listed, for a vector of particles at a time. */
#ifndef ABUT_CPU_SEARCH_EXCLUSION_SPANS_H
#define ABUT_CPU_SEARCH_EXCLUSION_SPANS_H

#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/particles.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a span's key is its lower half");

/* Returns the mask of abut_may_be_listed between one span and a vector of others. */
ABUT_INLINE uint32_t may_be_listed(abut_exclusion_span own, vint others) {
  const vint difference = (vint)(((vuint)others - own.key) << 16) >> 16;
  const vint distance = vmaxi((vint)((vuint)others >> 16), broadcast_int(own.distance));
  return ~sign_mask((distance - difference) | (distance + difference));
}

#endif
