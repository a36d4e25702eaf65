#include "particles.h"

#include "core/ranks/transfer_kernels.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error_flag.h"

#include <stddef.h>

static void *column_of(const local_particles *local, int column) {
  return local->row_bytes[column] ? local->columns[column].memory.data : NULL;
}

static void point_at_columns(const local_particles *local, const buffer *columns,
                             abut_particles *view) {
  view->x = columns[COLUMN_POSITIONS].memory.data;
  view->radii = local->row_bytes[COLUMN_RADII] ? columns[COLUMN_RADII].memory.data : NULL;
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++)
    abut_set_column(view, c, local->row_bytes[c] ? columns[c].memory.data : NULL);
}

/* Grows the columns to hold the owned particles and the ghosts, and points the view at them. */
static void resize_columns(context *ctx, abut_call *call, local_particles *local) {
  local->view.count = local->owned_count + local->ghost_count;
  for (int c = 0; c < LOCAL_COLUMN_COUNT; c++)
    if (local->row_bytes[c])
      abut_mpi_array(ctx, call, &local->columns[c], local->view.count, local->row_bytes[c]);
  point_at_columns(local, local->columns, &local->view);
}

static void describe_columns(local_particles *local, const abut_particles *p) {
  const double *form = local->form.values;
  const int64_t number_bytes = p->type == ABUT_FLOAT32 ? sizeof(float) : sizeof(double);
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++)
    local->row_bytes[c] = form[c] != 0 ? abut_column_element_bytes(c) : 0;
  local->row_bytes[COLUMN_POSITIONS] = number_bytes * p->dimensions;
  local->row_bytes[COLUMN_RADII] = form[FORM_RADII] != 0 ? number_bytes : 0;
  local->row_bytes[COLUMN_EXCLUSION_COUNTS] = form[FORM_EXCLUSIONS] != 0 ? sizeof(int32_t) : 0;
  local->view = (abut_particles){.size = sizeof local->view,
                                 .type = p->type,
                                 .memory = p->memory,
                                 .dimensions = p->dimensions,
                                 .periodic = p->periodic,
                                 .box = local->box.vectors[0]};
}

/* ---- Copying the owned particles ---- */

static void copy_rows(abut_call *call, abut_rows to, abut_rows from, int64_t bytes, int64_t count) {
  const abut_transfer_args args = {.to = to, .from = from, .bytes = bytes};
  if (to.stride == bytes && from.stride == bytes)
    ABUT_RUN(call, copy, abut_row_at(&to, 0), from.data, count * bytes);
  else
    ABUT_FOR_EACH(call, abut_transfer_row, &args, abut_exactly(count));
}

static void copy_points(abut_call *call, const local_particles *local, const abut_particles *p) {
  const int64_t count = local->owned_count, row_bytes = local->row_bytes[COLUMN_POSITIONS],
                bytes = row_bytes / p->dimensions;
  const int dimensions = p->dimensions == 2 ? 2 : 3;
  const char *axes[3] = {p->x, p->y, p->z}, *to = column_of(local, COLUMN_POSITIONS);
  const bool are_adjacent =
      axes[1] == axes[0] + bytes && (dimensions == 2 || axes[2] == axes[1] + bytes);
  for (int k = 0; k < (are_adjacent ? 1 : dimensions); k++)
    copy_rows(call, (abut_rows){to + k * bytes, row_bytes, NULL},
              (abut_rows){axes[k], p->stride, NULL}, are_adjacent ? row_bytes : bytes, count);
  if (p->radii)
    copy_rows(call, (abut_rows){column_of(local, COLUMN_RADII), bytes, NULL},
              (abut_rows){p->radii, p->radius_stride, NULL}, bytes, count);
}

static void copy_roles(context *ctx, abut_call *call, local_particles *local,
                       const uint8_t *roles) {
  abut_role_args args = {.from = roles, .to = column_of(local, ABUT_COLUMN_ROLES)};
  uint64_t error_flag = 0;
  if (!roles) ABUT_RUN(call, zero, args.to, local->owned_count);
  if (!roles) return;
  args.error_flag = abut_mpi_array(ctx, call, &local->error_flag, 1, sizeof error_flag);
  ABUT_RUN(call, zero, args.error_flag, sizeof error_flag);
  ABUT_FOR_EACH(call, abut_assign_role, &args, abut_exactly(local->owned_count));
  abut_mpi_copy_now(ctx, call, &error_flag, args.error_flag, sizeof error_flag);
  if (abut_ok(call))
    call->status = ctx->core->abut_report_error(error_flag, 0, ctx->host.base, call->error);
}

static int64_t count_owned(const context *ctx, abut_call *call, const abut_particles *p) {
  int32_t live = (int32_t)p->count;
  if (abut_ok(call)) ctx->core->abut_check_particle_memory(call, p);
  if (p->live_count) abut_mpi_copy_now(ctx, call, &live, p->live_count, sizeof live);
  if (abut_ok(call) && (live < 0 || live > p->count))
    call->status =
        ctx->core->abut_report_error(abut_error_flag(ABUT_CAUSE_LIVE_COUNT, -1), 0, 0, call->error);
  return abut_ok(call) ? live : 0;
}

bool abut_mpi_copy_owned(context *ctx, abut_call *call, local_particles *local, const input *in) {
  const abut_particles *p = &in->particles;
  abut_mpi_work_in(ctx, call, abut_mpi_backend_memory(ctx));
  const int64_t count = count_owned(ctx, call, p);
  input_form form;
  abut_box box;
  if (!abut_mpi_agree_on_input(ctx, call, in, !count, &form, &box)) return false;
  local->owned_count = count;
  local->ghost_count = 0;
  local->has_host_view = false;
  local->rule = in->rule;
  local->form = form;
  local->box = box;
  describe_columns(local, p);
  abut_mpi_work_in(ctx, call, p->memory);
  resize_columns(ctx, call, local);
  if (!abut_ok(call) || !local->owned_count) return true;
  copy_points(call, local, p);
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++)
    if (local->row_bytes[c] && c != ABUT_COLUMN_ROLES)
      ABUT_RUN(call, copy, column_of(local, c), abut_get_column(p, c),
               local->owned_count * local->row_bytes[c]);
  copy_roles(ctx, call, local, p->roles);
  return true;
}

/* ---- Ghosts ---- */

static void add_column(const local_particles *local, int column, row_set *rows) {
  char *data = column_of(local, column);
  const int64_t bytes = local->row_bytes[column];
  if (data)
    rows->arrays[rows->count++] =
        abut_mpi_packed_rows(data, data + local->owned_count * bytes, bytes);
}

row_set abut_mpi_append_ghosts(context *ctx, abut_call *call, local_particles *local,
                               const exchange *ex) {
  row_set rows = {.memory = local->view.memory};
  if (local->owned_count + ex->recv_count > INT32_MAX)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT,
                   "with its ghosts a rank would have more than 2^31 - 1 particles");
  local->ghost_count = ex->recv_count;
  resize_columns(ctx, call, local);
  if (!abut_ok(call)) return rows;
  const abut_role_args roles = {.to = (uint8_t *)column_of(local, ABUT_COLUMN_ROLES) +
                                      local->owned_count};
  ABUT_FOR_EACH(call, abut_assign_role, &roles, abut_exactly(local->ghost_count));
  for (int c = 0; c < LOCAL_COLUMN_COUNT; c++)
    if (c != ABUT_COLUMN_ROLES) add_column(local, c, &rows);
  return rows;
}

void abut_mpi_move_local(context *ctx, abut_call *call, local_particles *local, exchange *ex,
                         const input *in) {
  const abut_particles *p = &in->particles;
  row_set rows = {.memory = local->view.memory};
  local->has_host_view = false;
  if (p->periodic)
    abut_mpi_copy_now(ctx, call, local->box.vectors, p->box, sizeof local->box.vectors);
  abut_mpi_work_in(ctx, call, rows.memory);
  if (local->owned_count) copy_points(call, local, p);
  add_column(local, COLUMN_POSITIONS, &rows);
  add_column(local, COLUMN_RADII, &rows);
  abut_mpi_exchange_rows(ctx, call, ex, &rows);
}

/* ---- Describing them ---- */

static void *fetch(context *ctx, abut_call *call, buffer *b, const void *data, int64_t bytes) {
  void *copy = data ? abut_mpi_host_array(ctx, call, b, bytes, 1) : NULL;
  if (copy) abut_mpi_copy_now(ctx, call, copy, data, bytes);
  return copy;
}

const abut_particles *abut_mpi_fetch_local(context *ctx, abut_call *call, local_particles *local) {
  abut_particles *view = &local->host_view;
  buffer *exclusions = local->host_exclusions;
  if (local->view.memory == ABUT_MEMORY_HOST) return &local->view;
  if (local->has_host_view) return view;
  *view = local->view;
  view->memory = ABUT_MEMORY_HOST;
  for (int c = 0; c < COLUMN_EXCLUSION_COUNTS; c++)
    fetch(ctx, call, &local->host_columns[c], column_of(local, c),
          view->count * local->row_bytes[c]);
  point_at_columns(local, local->host_columns, view);
  view->exclusion_offsets = fetch(ctx, call, &exclusions[EXCLUSION_OFFSETS],
                                  view->exclusion_offsets, 8 * (view->count + 1));
  view->excluded_ids =
      fetch(ctx, call, &exclusions[EXCLUDED_IDS], view->excluded_ids, 8 * view->exclusion_count);
  view->exclusion_tags =
      fetch(ctx, call, &exclusions[EXCLUSION_TAGS], view->exclusion_tags, view->exclusion_count);
  local->has_host_view = abut_ok(call);
  return view;
}

abut_reach abut_mpi_reach_of(const local_particles *local) {
  const abut_rule *rule = &local->rule;
  const bool has_table = rule->kind == ABUT_REACH_TYPES;
  return (abut_reach){.size = sizeof(abut_reach),
                      .kind = rule->kind,
                      .cutoff = has_table ? 0 : rule->cutoff,
                      .margin = rule->margin,
                      .cutoffs = has_table ? rule->cutoffs : NULL,
                      .type_count = rule->type_count};
}
