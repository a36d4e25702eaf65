/* Numbers the cells of a cube along a Hilbert curve, on which consecutive cells always touch. The
 * method is J. Skilling's: undo the curve's reflections and exchanges of axes, from the highest bit
 * down, and then read the interleaved bits as a Gray code. */
#ifndef ABUT_CORE_TREE_HILBERT_H
#define ABUT_CORE_TREE_HILBERT_H

#include <abut/detail/compiler.h>
#include <stdint.h>

enum { ABUT_HILBERT_BITS = 10 }; /* for each axis */

/* Moves bit k of a coordinate to bit 3k. */
ABUT_INLINE uint32_t abut_spread_bits(uint32_t bits) {
  bits = (bits | bits << 16) & 0x030000FF;
  bits = (bits | bits << 8) & 0x0300F00F;
  bits = (bits | bits << 4) & 0x030C30C3;
  return (bits | bits << 2) & 0x09249249;
}

ABUT_INLINE uint32_t abut_hilbert_index(const uint32_t cell[3]) {
  uint32_t x[3] = {cell[0], cell[1], cell[2]};
  ABUT_UNROLL(16) for (int bit = ABUT_HILBERT_BITS - 1; bit > 0; --bit) {
    const uint32_t lower = (1U << bit) - 1;
    ABUT_EACH_AXIS(k) {
      const uint32_t reflected = -(x[k] >> bit & 1) & lower;
      const uint32_t exchanged = (x[0] ^ x[k]) & (lower ^ reflected);
      x[0] ^= reflected | exchanged;
      x[k] ^= exchanged;
    }
  }
  uint32_t index =
      abut_spread_bits(x[0]) << 2 | abut_spread_bits(x[1]) << 1 | abut_spread_bits(x[2]);
  ABUT_UNROLL(8) for (int shift = 1; shift < 32; shift *= 2) index ^= index >> shift;
  return index;
}

#endif
