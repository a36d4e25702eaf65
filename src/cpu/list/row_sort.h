/* Sorts each row of a list by index, and then by image. A row without images takes the bitonic
 * network, and one with images takes a rank sort. The heap sort takes the rows that those
 * decline. */
#ifndef ABUT_CPU_LIST_ROW_SORT_H
#define ABUT_CPU_LIST_ROW_SORT_H

#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "cpu/list/bitonic_merge.h"
#include "cpu/list/bitonic_sort.h"
#include "cpu/list/heap_sort.h"
#include "cpu/runtime/parallel_for.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The rank sort's work is quadratic, so it takes only short rows. It ranks RANKED_TOGETHER entries
 * in each vectorised step. */
enum { LONGEST_RANKED = 256, RANKED_TOGETHER = 16 };

/* Sorts a row by counting, for each entry, the entries that are smaller. That has no branches, and
 * the compiler vectorises it. Returns false, with the row unchanged, if an index occurs twice: the
 * ranks then add up to less than 0 + 1 + ... + (length - 1). */
static bool rank_sort(int32_t *j, int64_t *images, int length) {
  int32_t keys[LONGEST_RANKED + RANKED_TOGETHER], ranks[LONGEST_RANKED + RANKED_TOGETHER];
  int64_t old_images[LONGEST_RANKED];
  int sum = 0;
  for (int k = 0; k < length; ++k) keys[k] = j[k];
  memset(keys + length, 0, RANKED_TOGETHER * sizeof *keys);
  for (int first = 0; first < length; first += RANKED_TOGETHER) {
    int32_t smaller[RANKED_TOGETHER] = {0};
    for (int other = 0; other < length; ++other) {
#pragma omp simd
      for (int k = 0; k < RANKED_TOGETHER; ++k) smaller[k] += keys[other] < keys[first + k];
    }
    memcpy(ranks + first, smaller, sizeof smaller);
  }
  for (int k = 0; k < length; ++k) sum += ranks[k];
  if (sum != length * (length - 1) / 2) return false;
  for (int k = 0; k < length; ++k) j[ranks[k]] = keys[k];
  memcpy(old_images, images, (size_t)length * sizeof *images);
  for (int k = 0; k < length; ++k) images[ranks[k]] = old_images[k];
  return true;
}

static void sort_any_row(int32_t *j, int64_t *images, int64_t length, abut_chunk_queue *queue) {
  const bool done = images ? length <= LONGEST_RANKED && rank_sort(j, images, (int)length)
                           : merge_sort(j, j, length, 0);
  if (!done) abut_cpu_heap_sort(j, images, length, queue);
}

/* Sorts one row. Sending a row of 0 or 1 entries through the network costs less than an
 * unpredictable branch, so without images such rows are skipped only if they are the usual case. */
ABUT_INLINE void sort_row(const abut_fill_output *rows, int64_t row, bool mostly_empty,
                          abut_chunk_queue *queue) {
  const abut_slots slots = abut_filled_row(rows, row);
  const int64_t first = slots.first, length = slots.count;
  int32_t *j = rows->j + first;
  int64_t *images = rows->images ? rows->images + first : NULL;
  if ((mostly_empty || images) && length < 2) return;
  if (images || !network_sort(j, j, length, 0)) sort_any_row(j, images, length, queue);
}

/* Sorts chunks of rows. A row's first vector load would wait for the last store to the row before
 * it, so each chunk is cut into a few sections, which take turns. */
static void sort_rows(const void *shared, abut_chunk_queue *queue) {
  enum { SECTIONS = 4 };
  const abut_fill_output rows = *(const abut_fill_output *)shared;
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);) {
    const bool mostly_empty = rows.offsets && rows.offsets[chunk.end] - rows.offsets[chunk.begin] <
                                                  chunk.end - chunk.begin;
    const int64_t section_rows = abut_divide_up(chunk.end - chunk.begin, SECTIONS);
    for (int64_t first = chunk.begin; first < chunk.begin + section_rows; ++first)
      for (int64_t row = first; row < chunk.end; row += section_rows)
        sort_row(&rows, row, mostly_empty, queue);
  }
}

#endif
