#include "selection.h"

#include "core/runtime/bits.h"
#include "core/runtime/device_count.h"
#include "core/runtime/scan.h"

#include <assert.h>
#include <string.h>

void abut_mpi_scan(context *ctx, abut_call *call, selection *s, const int32_t *sizes,
                   int64_t *offsets, int64_t count, int64_t first) {
  if (!abut_ok(call)) return;
  const int64_t scratch_bytes = abut_backend_of(call)->scan_scratch(call, count);
  abut_scan_args scan = {.sizes = sizes, .count = count, .first = first};
  scan.offsets = offsets;
  scan.scratch = abut_mpi_array(ctx, call, &s->scan_scratch, scratch_bytes, 1);
  ABUT_RUN(call, scan, &scan);
}

int64_t abut_mpi_count_lists(context *ctx, abut_call *call, selection *s, const uint8_t *flags,
                             int64_t count, int32_t list_count) {
  assert(list_count <= MAX_LISTS);
  const int64_t groups = abut_divide_up(count, ABUT_SELECTION_GROUP), all = groups * list_count;
  s->list_count = list_count;
  s->args = (abut_selection_args){.flags = flags, .count = count, .groups = groups};
  memset(s->firsts, 0, sizeof s->firsts);
  if (!count) return 0;
  s->args.sizes = abut_mpi_array(ctx, call, &s->sizes, all, sizeof *s->args.sizes);
  s->args.offsets = abut_mpi_array(ctx, call, &s->offsets, all + 1, sizeof *s->args.offsets);
  ABUT_FOR_EACH(call, abut_count_selected, &s->args, abut_exactly(all));
  abut_mpi_scan(ctx, call, s, s->args.sizes, s->args.offsets, all, 0);

  const int64_t *firsts = abut_mpi_pinned_array(ctx, call, &s->gathered_firsts, MAX_LISTS + 1, 8);
  const abut_transfer_args gather = {
      .to = {firsts, 8, NULL}, .from = {s->args.offsets, 8 * groups, NULL}, .bytes = 8};
  ABUT_FOR_EACH(call, abut_transfer_row, &gather, abut_exactly(list_count + 1));
  ctx->core->abut_synchronise(call);
  if (abut_ok(call)) memcpy(s->firsts, firsts, (list_count + 1U) * sizeof *firsts);
  return s->firsts[list_count];
}

void abut_mpi_write_lists(context *ctx, abut_call *call, selection *s, const int32_t *values,
                          buffer *b, int64_t kept) {
  const int64_t total = s->firsts[s->list_count];
  int32_t *lists = abut_mpi_array(ctx, call, b, kept + total, sizeof *lists);
  if (!lists || !total) return;
  s->args.values = values;
  s->args.lists = lists + kept;
  ABUT_FOR_EACH(call, abut_write_selected, &s->args, abut_exactly(s->args.groups * s->list_count));
}
