/* The kernel that moves the caller's history of each contact to the contact's new slot. */
#ifndef ABUT_CORE_HISTORY_CARRY_KERNELS_H
#define ABUT_CORE_HISTORY_CARRY_KERNELS_H

#include "core/history/track_args.h"
#include "core/runtime/bits.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct abut_row_format {
  int64_t bytes;
  int64_t signed_bytes; /* A row starts with this many bytes of numbers that have a direction. */
  int32_t number_bytes; /* of each of those numbers: 4 or 8 */
  bool aligned;         /* The rows are whole, aligned 32-bit words. */
} abut_row_format;

/* `addresses` is the bitwise or of those of the arrays of rows. */
ABUT_INLINE abut_row_format abut_row_format_of(const abut_history *history, uintptr_t addresses) {
  const int32_t number_bytes = history->type == ABUT_FLOAT32 ? 4 : 8;
  const abut_row_format format = {history->row_bytes, (int64_t)history->signed_count * number_bytes,
                                  number_bytes,
                                  (addresses | (uintptr_t)history->row_bytes) % 4 == 0};
  return format;
}

/* Returns true if `end` bytes into a row is the end of a number that has a direction. Its last byte
 * holds the sign bit, on a little-endian machine. */
ABUT_INLINE bool abut_ends_signed_number(const abut_row_format *format, uint32_t end) {
  return end <= format->signed_bytes && !(end & (uint32_t)(format->number_bytes - 1));
}

/* Copies a row, or writes zeros if `from` is null. If it is `reversed`, which means that i and j
 * change places, its signed numbers are negated. Returns true unless `from` was all zeros. A GPU
 * loads several words before it stores any, so that the loads overlap. */
ABUT_INLINE bool abut_copy_row(const abut_row_format *format, uint8_t *to, const uint8_t *from,
                               bool reversed) {
#ifdef __CUDA_ARCH__
  enum { WORDS = 4 };
#else
  enum { WORDS = 1 };
#endif
  const uint32_t bytes = (uint32_t)format->bytes, flips = reversed && from;
  uint32_t bits = 0;
  for (uint32_t byte = 0; !format->aligned && byte < bytes; ++byte) {
    const uint32_t value = from ? from[byte] : 0;
    to[byte] = (uint8_t)(value ^ (flips & abut_ends_signed_number(format, byte + 1)) << 7);
    bits |= value;
  }
  for (uint32_t first = 0; format->aligned && first < bytes; first += 4 * WORDS) {
    uint32_t words[WORDS] = {0};
    ABUT_UNROLL(4) for (uint32_t k = 0, byte = first; k < WORDS; ++k, byte += 4) {
      if (from && byte < bytes) ABUT_COPY_WORD(uint32_t, &words[k], from + byte);
    }
    ABUT_UNROLL(4) for (uint32_t k = 0, byte = first; k < WORDS; ++k, byte += 4) {
      const uint32_t word =
          flips && abut_ends_signed_number(format, byte + 4) ? words[k] ^ 1U << 31 : words[k];
      if (byte < bytes) ABUT_COPY_WORD(uint32_t, to + byte, &word);
      bits |= words[k];
    }
  }
  return bits;
}

typedef struct abut_carry_args {
  const abut_tracker_state *state;
  const int64_t *previous;
  const int8_t *sign;
  const uint8_t *previous_rows;
  uint8_t *rows;
  abut_row_format format;
  int32_t base;
} abut_carry_args;

/* Writes the history row of one current slot. That is the contact's previous row, or zeros for a
 * new contact; after a failed step, each row is copied unchanged. */
ABUT_INLINE void abut_carry_row(const abut_carry_args *args, int64_t slot) {
  const bool failed = args->state->status.error;
  const int sign = failed ? 1 : args->sign[slot];
  const int64_t old_slot = failed || !sign ? slot : args->previous[slot] - args->base;
  const int64_t bytes = args->format.bytes;
  const bool is_here = sign && old_slot >= 0; /* If not, it may be on another rank. */
  abut_copy_row(&args->format, args->rows + slot * bytes,
                is_here ? args->previous_rows + old_slot * bytes : NULL, sign < 0);
}

#endif
