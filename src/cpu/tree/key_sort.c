/* Sorts the keys of a tree. They are already in order of their segments, so threads share the
 * segments, and each is sorted by its places alone, with a radix sort of three digits. */
#include "core/runtime/call.h"
#include "core/tree/order_kernels.h"
#include "cpu/functions.h"
#include "cpu/runtime/parallel_for.h"
#include <stdint.h>

enum { CHUNK_SIZE = 4096, DIGIT_BITS = 11, DIGITS = 3, BUCKETS = 1 << DIGIT_BITS };
_Static_assert(DIGITS % 2 && DIGITS * DIGIT_BITS >= ABUT_PLACE_BITS,
               "the passes end in the second arrays");

static void sort_by_digit(const abut_key_sort_args *args, abut_chunk segment, int digit) {
  const uint64_t *keys = args->keys[digit % 2];
  const int32_t *indices = args->indices[digit % 2];
  uint64_t *to_keys = args->keys[1 - digit % 2];
  int32_t *to_indices = args->indices[1 - digit % 2];
  const int shift = digit * DIGIT_BITS;
  uint32_t next[BUCKETS] = {0};
  for (int64_t k = segment.begin; k < segment.end; ++k) ++next[keys[k] >> shift & (BUCKETS - 1)];
  for (uint32_t bucket = 0, first = (uint32_t)segment.begin; bucket < BUCKETS; ++bucket) {
    first += next[bucket];
    next[bucket] = first - next[bucket];
  }
  for (int64_t k = segment.begin; k < segment.end; ++k) {
    const uint32_t to = next[keys[k] >> shift & (BUCKETS - 1)]++;
    to_keys[to] = keys[k];
    to_indices[to] = indices[k];
  }
}

/* A thread takes the segments that start in its chunk. It finds them from `segments`, since other
 * threads are moving the keys. */
static void sort_segments(const void *shared, abut_chunk_queue *queue) {
  const abut_key_sort_args *args = shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    for (int64_t at = chunk.begin; at < chunk.end; ++at) {
      if (args->segments[at] < 0) {
        args->keys[1][at] = args->keys[0][at];
      } else if (args->segments[at] == at) {
        abut_chunk segment = {at, at};
        while (segment.end < args->count && args->segments[segment.end] == at) ++segment.end;
        for (int digit = 0; digit < DIGITS; ++digit) sort_by_digit(args, segment, digit);
      }
    }
  }
}

void abut_cpu_sort_keys(abut_call *call, const abut_key_sort_args *args) {
  abut_parallel_for(call, sort_segments, args, args->count, CHUNK_SIZE);
}
