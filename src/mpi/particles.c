#include "particles.h"

#include "consensus.h"

#include "common/error_format.h"
#include "common/sized_struct.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

_Static_assert(sizeof(abut_particles) == 232,
               "a new member of abut_particles must be listed in common/particle_columns.h, or be "
               "copied or refused in this file; then update this size");

/* ---- Checking this rank's input ---- */

static abut_status check_arrays(const abut_particles *p, abut_error *error) {
  if (p->count < 0) return ABUT_REFUSE(error, "the particle count is negative");
  if (p->count > INT32_MAX)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT, "a rank may own at most 2^31 - 1 particles");
  if (p->memory != ABUT_MEMORY_HOST || p->box_memory != ABUT_MEMORY_HOST)
    return ABUT_REFUSE(error,
                       "the particles and the box must be in host memory, from which MPI sends");
  if (p->exclusion_offsets || p->exclusions || p->excluded_ids)
    return ABUT_REFUSE(error,
                       "exclusions cannot name another rank's particles; use bodies or masks");
  if (p->systems || p->system_count)
    return ABUT_REFUSE(error, "a batch cannot be spread over ranks");
  if (p->ghost_count)
    return ABUT_REFUSE(error, "a rank passes only what it owns, so it has no ghost_count");
  if (p->live_count && (*p->live_count < 0 || *p->live_count > p->count))
    return ABUT_FAIL(error, ABUT_ERROR_DATA, "the live count is not from 0 to the count");
  if (p->count == 0) return ABUT_OK;
  if (!p->x) return ABUT_REFUSE(error, "the positions are null");
  if (!p->ids) return ABUT_REFUSE(error, "the particles need ids, which name them across ranks");
  if (p->dimensions != 2 && !p->y != !p->z)
    return ABUT_REFUSE(error, "give both y and z, or neither");
  return ABUT_OK;
}

static abut_status check_no_ghosts(const uint8_t *roles, int64_t count, int32_t index_base,
                                   abut_error *error) {
  const uint8_t *ghost = roles ? memchr(roles, ABUT_ROLE_GHOST, (size_t)count) : NULL;
  if (!ghost) return ABUT_OK;
  const int64_t index = ghost - roles + index_base;
  abut_describe(error, ABUT_ERROR_DATA,
                "particle %" PRId64 " is a ghost, but a rank passes only what it owns", index);
  error->index = index;
  return ABUT_ERROR_DATA;
}

/* A build of no particles has the main library check the box, the reach and the other arguments,
 * and leaves no stale particles to search. The limits that depend on the reach R are left to the
 * real build, which sees the radii. */
static abut_status build_empty_grid(abut_grid *grid, abut_particles particles, abut_reach reach,
                                    abut_error *error) {
  particles.count = 0;
  particles.live_count = NULL;
  if (reach.cutoff == 0 && isfinite(reach.margin)) reach.margin = 0;
  return abut_build(grid, &particles, &reach, error);
}

/* Zeroes the entries of the box that have no effect, so that the ranks need not agree on them. */
static void copy_geometry(local_particles *local, const abut_particles *p) {
  const int dimensions = p->dimensions == 2 ? 2 : 3;
  local->view = (abut_particles){.size = sizeof local->view,
                                 .type = p->type,
                                 .dimensions = dimensions,
                                 .periodic = p->periodic & ((1u << dimensions) - 1),
                                 .box = local->box};
  for (int k = 0; k < 9; k++)
    local->box[k] = (local->view.periodic >> k / 3 & 1) && k % 3 < dimensions ? p->box[k] : 0;
}

/* Copies the struct `owned` to `input`, and sets the count, the geometry and the reach of `local`.
 */
static abut_status read_input(const context *ctx, local_particles *local,
                              const abut_particles *owned, const abut_reach *reach,
                              abut_particles *input, abut_error *error) {
  if (!owned) return ABUT_REFUSE(error, "the particles are null");
  ABUT_TRY(ABUT_TAKE(input, owned, error));
  ABUT_TRY(check_arrays(input, error));
  ABUT_TRY(ABUT_TAKE(&local->reach, reach, error));
  if (local->reach.cutoffs)
    return ABUT_REFUSE(error, "cutoffs by type do not work across ranks; use radii");
  ABUT_TRY(build_empty_grid(ctx->grid, *input, local->reach, error));
  local->owned_count = input->live_count ? *input->live_count : input->count;
  copy_geometry(local, input);
  return check_no_ghosts(input->roles, local->owned_count, ctx->index_base, error);
}

/* ---- Comparing the ranks' inputs ---- */

/* Says whether this rank has a column of the table. The ranks always have ids and roles, so they
 * need not agree on those. A rank with no particles takes the other ranks' answer. */
static shared_value has_column(const abut_particles *input, int column, bool is_empty) {
#define QUESTION(CONSTANT, member, type, name) "whether they give " name,
  static const char *const questions[] = {ABUT_PARTICLE_COLUMNS(QUESTION)};
#undef QUESTION
  if (column == ABUT_COLUMN_IDS || column == ABUT_COLUMN_ROLES)
    return (shared_value){questions[column], 1, false};
  return (shared_value){questions[column], abut_get_column(input, column) != NULL, is_empty};
}

/* Collective. Agrees on `status`, on the geometry, on the reach and on which columns there are, and
 * sets the columns' row sizes. */
static abut_status agree_on_input(const context *ctx, local_particles *local, abut_status status,
                                  const abut_particles *input, abut_error *error) {
  enum {
    DIMENSIONS,
    HAS_RADII,
    HAS_COLUMN,
    TYPE = HAS_COLUMN + ABUT_COLUMN_COUNT,
    PERIODIC,
    KIND,
    CUTOFF,
    MARGIN,
    BOX,
    VALUE_COUNT = BOX + 9
  };
  const abut_particles *view = &local->view;
  const bool is_empty = status || local->owned_count == 0;
  shared_value values[VALUE_COUNT] = {
      [DIMENSIONS] = {"their number of dimensions", view->dimensions, false},
      [HAS_RADII] = {"whether they give radii", input->radii != NULL, is_empty},
      [TYPE] = {"their floating-point type", view->type, false},
      [PERIODIC] = {"their periodic axes", view->periodic, false},
      [KIND] = {"their kind of reach", local->reach.kind, false},
      [CUTOFF] = {"their cutoff", local->reach.cutoff, false},
      [MARGIN] = {"their margin", local->reach.margin, false}};
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++)
    values[HAS_COLUMN + c] = has_column(input, c, is_empty);
  for (int k = 0; k < 9; k++) values[BOX + k] = (shared_value){"their box", local->box[k], false};
  ABUT_TRY(abut_mpi_agree_on_values(&ctx->comm, status, values, VALUE_COUNT, error));

  const int64_t real_bytes = view->type == ABUT_FLOAT32 ? sizeof(float) : sizeof(double);
  local->row_bytes[COLUMN_POSITIONS] = real_bytes * view->dimensions;
  local->row_bytes[COLUMN_RADII] = values[HAS_RADII].value != 0 ? real_bytes : 0;
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++)
    local->row_bytes[c] = values[HAS_COLUMN + c].value != 0 ? abut_column_element_bytes(c) : 0;
  return ABUT_OK;
}

/* ---- Copying ---- */

static void *column_or_null(const local_particles *local, int column) {
  return local->row_bytes[column] ? local->columns[column].data : NULL;
}

/* Grows the columns to hold the owned particles and the ghosts, and points the view at them. */
static abut_status resize_columns(context *ctx, local_particles *local, abut_error *error) {
  abut_particles *view = &local->view;
  view->count = local->owned_count + local->ghost_count;
  for (int c = 0; c < LOCAL_COLUMN_COUNT; c++)
    if (local->row_bytes[c])
      ABUT_TRY(abut_mpi_ensure_capacity(&ctx->pool, &local->columns[c], view->count,
                                        local->row_bytes[c], error));
  view->x = column_or_null(local, COLUMN_POSITIONS);
  view->radii = column_or_null(local, COLUMN_RADII);
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++) abut_set_column(view, c, column_or_null(local, c));
  return ABUT_OK;
}

/* Copies `count` floats or doubles. Each loop has a constant size, so that memcpy is inlined. */
static void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t real_bytes, int64_t count) {
  assert(real_bytes == 4 || real_bytes == 8);
  if (real_bytes == 4)
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, 4);
  else
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, 8);
}

static void copy_positions(local_particles *local, const abut_particles *p) {
  char *to = local->columns[COLUMN_POSITIONS].data;
  const int dimensions = local->view.dimensions == 2 ? 2 : 3;
  const int64_t row_bytes = local->row_bytes[COLUMN_POSITIONS], real_bytes = row_bytes / dimensions;
  const int64_t stride = p->stride ? p->stride : p->y ? real_bytes : row_bytes;
  if (!p->y && stride == row_bytes) {
    memcpy(to, p->x, (size_t)(local->owned_count * row_bytes));
    return;
  }
  const char *axes[3] = {p->x, p->y, p->z};
  for (int k = 0; k < dimensions; k++)
    copy_strided(to + k * real_bytes, row_bytes, p->y ? axes[k] : axes[0] + k * real_bytes, stride,
                 real_bytes, local->owned_count);
}

static void copy_radii(local_particles *local, const abut_particles *p) {
  const int64_t real_bytes = local->row_bytes[COLUMN_RADII];
  copy_strided(local->columns[COLUMN_RADII].data, real_bytes, p->radii,
               p->radius_stride ? p->radius_stride : real_bytes, real_bytes, local->owned_count);
}

static void copy_columns(local_particles *local, const abut_particles *p) {
  copy_positions(local, p);
  if (p->radii) copy_radii(local, p);
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++) {
    const void *from = abut_get_column(p, c);
    assert(c == ABUT_COLUMN_ROLES || !from == !local->row_bytes[c]);
    if (from)
      memcpy(local->columns[c].data, from, (size_t)(local->owned_count * local->row_bytes[c]));
  }
  if (!p->roles)
    memset(local->columns[ABUT_COLUMN_ROLES].data, ABUT_ROLE_OWNED, (size_t)local->owned_count);
}

abut_status abut_mpi_copy_owned(context *ctx, local_particles *local, const abut_particles *owned,
                                const abut_reach *reach, abut_error *error) {
  local->owned_count = local->ghost_count = 0;
  abut_particles input = {0};
  const abut_status status = read_input(ctx, local, owned, reach, &input, error);
  ABUT_TRY(agree_on_input(ctx, local, status, &input, error));
  if (local->reach.kind == ABUT_REACH_AUTO)
    local->reach.kind = local->reach.cutoff == 0 ? ABUT_REACH_CONTACT : ABUT_REACH_CUTOFF;
  ABUT_TRY(abut_mpi_agree_on_status(&ctx->comm, resize_columns(ctx, local, error), error));
  if (input.x && local->owned_count > 0) copy_columns(local, &input);
  return ABUT_OK;
}

abut_status abut_mpi_append_ghosts(context *ctx, local_particles *local, int64_t ghost_count,
                                   abut_error *error) {
  assert(local->ghost_count == 0);
  if (local->owned_count + ghost_count > INT32_MAX)
    return ABUT_FAIL(error, ABUT_ERROR_LIMIT,
                     "with its ghosts a rank would have more than 2^31 - 1 particles");
  local->ghost_count = ghost_count;
  ABUT_TRY(resize_columns(ctx, local, error));
  uint8_t *roles = local->columns[ABUT_COLUMN_ROLES].data;
  memset(roles + local->owned_count, ABUT_ROLE_GHOST, (size_t)ghost_count);
  return ABUT_OK;
}
