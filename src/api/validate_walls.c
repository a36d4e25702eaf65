#include "api/validate_walls.h"

#include "api/validate.h"
#include "common/error_format.h"
#include "common/sized_struct.h"
#include "core/build/ingest_kernels.h"
#include "core/walls/walls.h"
#include <abut/detail/compiler.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* Fails with a message about one wall, and with `at` as the error's index. */
#define FAIL_WALL(error, status, wall, at, format, ...)                                            \
  (abut_describe(error, status, "wall %" PRId64 ": " format, wall, __VA_ARGS__),                   \
   (error) ? (error)->index = (at) : 0, (status))

abut_status abut_check_walls_options(const abut_walls_options *given, abut_walls_options *options,
                                     abut_error *error) {
  ABUT_TRY(ABUT_TAKE_AS(options, given, "options", error));
  ABUT_CHECK_RANGE(options->count, ABUT_MAX_ELEMENTS, error);
  if (options->count) ABUT_REQUIRE(options->walls, error);
  if (options->feature_angle == 0) options->feature_angle = 14;
  if (options->feature_angle > 0 && options->feature_angle <= 22.5) return ABUT_OK;
  return ABUT_REFUSE(error, "the feature angle is %g, not between 0 and 22.5 degrees",
                     options->feature_angle);
}

/* Returns the status of some coordinates, and in `cause` why they fail. */
static abut_status check_coordinates(const double *values, int count, const char **cause) {
  abut_status status = ABUT_OK;
  for (int k = 0; k < count && status != ABUT_ERROR_DATA; ++k)
    if (!(fabs(values[k]) <= ABUT_MAX_REACH))
      status = isfinite(values[k]) ? ABUT_ERROR_LIMIT : ABUT_ERROR_DATA;
  *cause = status == ABUT_ERROR_DATA ? "NaN or infinite" : "beyond the limit of 1e150";
  return status;
}

static abut_status check_triangle(const abut_wall *mesh, int32_t base, int64_t wall, int64_t t,
                                  abut_error *error) {
  for (int v = 0; v < 3; ++v) {
    const int64_t index = mesh->triangles ? mesh->triangles[3 * t + v] : 3 * t + v + base;
    double vertex[3];
    const char *cause;
    if (index < base || index - base >= mesh->vertex_count)
      return FAIL_WALL(error, ABUT_ERROR_DATA, wall, t + base,
                       "triangle %" PRId64 " names vertex %" PRId64 ", but the mesh has %" PRId64
                       ", which count from %d",
                       t + base, index, mesh->vertex_count, (int)base);
    abut_read_vertex(mesh, base, t, v, vertex);
    const abut_status status = check_coordinates(vertex, 3, &cause);
    if (status != ABUT_OK)
      return FAIL_WALL(error, status, wall, index,
                       "vertex %" PRId64 ", of triangle %" PRId64 ", is %s", index, t + base,
                       cause);
  }
  return ABUT_OK;
}

static abut_status check_mesh(const abut_wall *mesh, int32_t base, int64_t wall,
                              abut_error *error) {
  if (mesh->vertex_count < 0 || mesh->triangle_count < 0)
    return FAIL_WALL(error, ABUT_ERROR_ARGUMENT, wall, wall, "%s", "a count is negative");
  if (mesh->triangle_count && !mesh->vertices)
    return FAIL_WALL(error, ABUT_ERROR_ARGUMENT, wall, wall, "%s", "its vertices are null");
  for (int64_t t = 0; t < mesh->triangle_count; ++t)
    ABUT_TRY(check_triangle(mesh, base, wall, t, error));
  return ABUT_OK;
}

static abut_status check_analytic(const abut_wall *given, int64_t wall, abut_error *error) {
  const double *const values[] = {given->point, given->direction, &given->radius};
  static const char *const names[] = {"point", "direction", "radius"};
  for (int k = 0; k < 3; ++k) {
    const char *cause;
    const abut_status status = check_coordinates(values[k], k < 2 ? 3 : 1, &cause);
    if (status != ABUT_OK)
      return FAIL_WALL(error, status, wall, wall, "its %s is %s", names[k], cause);
  }
  if (abut_max_norm(given->direction) == 0)
    return FAIL_WALL(error, ABUT_ERROR_DATA, wall, wall, "its %s is zero",
                     given->kind == ABUT_WALL_PLANE ? "normal" : "axis");
  if (given->radius < 0)
    return FAIL_WALL(error, ABUT_ERROR_DATA, wall, wall, "%s", "its radius is negative");
  return ABUT_OK;
}

/* The caller's array is stepped through by the size of its first struct. */
abut_status abut_check_walls(const abut_walls_options *options, int32_t base, abut_wall *walls,
                             abut_error *error) {
  int64_t elements = 0;
  for (int64_t w = 0; w < options->count; ++w) {
    const abut_wall *given =
        (const abut_wall *)((const char *)options->walls + w * options->walls->size);
    abut_wall *wall = &walls[w];
    ABUT_TRY(ABUT_TAKE_AS(wall, given, "wall", error));
    ABUT_CHECK_RANGE(wall->kind, ABUT_WALL_CYLINDER, error);
    ABUT_CHECK_RANGE(wall->type, ABUT_FLOAT32, error);
    const bool is_mesh = wall->kind == ABUT_WALL_MESH;
    if (is_mesh && !wall->triangles && !wall->triangle_count)
      wall->triangle_count = wall->vertex_count / 3 + (wall->vertex_count % 3 > 0);
    const int64_t more = is_mesh ? wall->triangle_count : 1;
    if (more > ABUT_MAX_ELEMENTS - elements)
      return ABUT_FAIL(error, ABUT_ERROR_LIMIT, "a set of walls may have at most 2^29 triangles");
    ABUT_TRY(is_mesh ? check_mesh(wall, base, w + base, error)
                     : check_analytic(wall, w + base, error));
    elements += more;
  }
  return ABUT_OK;
}

/* Drops the arrays that walls do not use, so that they are neither checked nor staged. */
static abut_status check_spheres(abut_particles *particles, bool reading, abut_error *error) {
  if (particles->dimensions == 2)
    return ABUT_REFUSE(error, "walls need three dimensions, and these particles are 2D");
  ABUT_TRY(abut_check_one_system(particles, "a search of walls", error));
  if (!reading || !particles->count) particles->radii = particles->x;
  if (!particles->radii) return ABUT_REFUSE(error, "particles.radii is null, but walls need radii");
  if (reading && particles->periodic) ABUT_REQUIRE(particles->box, error);
  particles->bodies = particles->exclusion_offsets = particles->excluded_ids = NULL;
  particles->exclusions = particles->types = NULL;
  particles->exclusion_tags = NULL;
  return ABUT_OK;
}

static abut_status check_handles(const abut_grid *grid, const abut_wall_request *request,
                                 abut_error *error) {
  const abut_result *result = request->search.result;
  const abut_tracker *tracker = request->search.tracker;
  if (!result) return ABUT_REFUSE(error, "search->result is null");
  ABUT_TRY(abut_check_compatible(grid->context, result->step.context, error));
  if (!abut_lists_walls(&result->options))
    return ABUT_REFUSE(error, "a search of walls needs a result with ABUT_LAYOUT_WALL_CONTACTS or "
                              "ABUT_LAYOUT_NEAR_WALLS");
  ABUT_TRY(abut_check_capacity(result->step.reserved, result->step.reserved_particles,
                               request->particles.count, error));
  if (!tracker) return ABUT_OK;
  ABUT_TRY(abut_check_compatible(grid->context, tracker->step.context, error));
  if (!tracker->serves_walls)
    return ABUT_REFUSE(error,
                       "wall contacts need a tracker that was created with ABUT_TRACK_WALLS");
  if (result->options.layout != ABUT_LAYOUT_WALL_CONTACTS)
    return ABUT_REFUSE(error, "a tracker follows ABUT_LAYOUT_WALL_CONTACTS, and not near points");
  if (result->step.reserved != tracker->step.reserved)
    return ABUT_REFUSE(error, "a search of walls needs its result and tracker both reserved, or "
                              "neither");
  return tracker->step.reserved ? abut_check_slots(tracker, result, error) : ABUT_OK;
}

abut_status abut_check_wall_search(const abut_grid *grid, const abut_wall_search *given,
                                   abut_result *reserving, abut_wall_request *request,
                                   abut_error *error) {
  abut_wall_search *search = &request->search;
  ABUT_TRY(ABUT_TAKE_AS(search, given, "search", error));
  ABUT_REQUIRE(search->walls, error);
  ABUT_CHECK_RANGE(search->unused, 0, error);
  ABUT_TRY(abut_check_compatible(grid->context, search->walls->context, error));
  ABUT_TRY(abut_check_memory(grid->context, search->pose_memory, "search->pose_memory", error));
  if (!isfinite(search->margin)) return ABUT_REFUSE(error, "the margin is NaN or infinite");
  ABUT_TRY(check_spheres(&request->particles, !reserving, error));
  if (!reserving) return check_handles(grid, request, error);
  *search = (abut_wall_search){.walls = search->walls, .result = reserving};
  return ABUT_OK;
}
