/* Turns flags into lists of indices, in the memory where the call works. abut_selection_args gives
 * the layout of the flags. */
#ifndef ABUT_MPI_SELECTION_H
#define ABUT_MPI_SELECTION_H

#include "context.h"

#include "core/ranks/transfer_kernels.h"

#include <stdint.h>

enum { MAX_LISTS = 32 };

typedef struct selection {
  abut_selection_args args;
  int32_t list_count;
  int64_t firsts[MAX_LISTS + 1]; /* where each list starts, and then the total */
  buffer sizes, offsets, scan_scratch, gathered_firsts;
} selection;

/* Writes `first` plus the sum of the sizes before each, and then plus the sum of them all. */
void abut_mpi_scan(context *ctx, abut_call *call, selection *s, const int32_t *sizes,
                   int64_t *offsets, int64_t count, int64_t first);

/* Counts the lists and sets `firsts`. Returns their total length, which is 0 after a failure. */
int64_t abut_mpi_count_lists(context *ctx, abut_call *call, selection *s, const uint8_t *flags,
                             int64_t count, int32_t list_count);

/* Writes those lists one after another to `b`, after `kept` indices that it already has. `values`
 * is as in abut_selection_args. */
void abut_mpi_write_lists(context *ctx, abut_call *call, selection *s, const int32_t *values,
                          buffer *b, int64_t kept);

#endif
