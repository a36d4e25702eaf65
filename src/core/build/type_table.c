#include "core/build/type_table.h"

#include "core/runtime/call_scope.h"
#include <math.h>
#include <string.h>

static size_t table_bytes(size_t types) { return types * types * sizeof(double); }

bool abut_table_has(const abut_type_table *table, const double *cutoffs, int32_t type_count) {
  return table->type_count == type_count &&
         memcmp(table->on_host.data, cutoffs, table_bytes((size_t)type_count)) == 0;
}

/* Returns a radius for type a. Each type starts with half its own cutoff. Where two such halves
 * fall short of the cutoff between their types, they share the shortfall in proportion to their
 * volumes, so that small particles keep small cells. */
static double covering_radius(const double *cutoffs, size_t types, size_t a) {
  const double own = cutoffs[a * types + a] / 2;
  double radius = own;
  for (size_t b = 0; b < types; ++b) {
    const double other = cutoffs[b * types + b] / 2;
    const double volume = own * own * own, both = volume + other * other * other;
    const double shortfall = cutoffs[a * types + b] - own - other;
    radius = fmax(radius, own + shortfall * (both > 0 ? volume / both : 0.5));
  }
  return radius;
}

/* Returns a float32 that is a little above `radius`, and whose lowest bits are the type. The excess
 * covers the rounding of covering_radius. */
static float with_type(double radius, size_t type) {
  float rounded = (float)radius;
  uint32_t bits;
  memcpy(&bits, &rounded, sizeof bits);
  bits = (bits / ABUT_MAX_TYPES + 2) * ABUT_MAX_TYPES + (uint32_t)type;
  memcpy(&rounded, &bits, sizeof bits);
  return rounded;
}

/* Fills the parts of a block that follow its float64 table. If no types pair at all, every radius
 * is 0, which stands for type 0. */
static void derive_arrays(double *cutoffs, size_t types) {
  float *radii = (float *)(cutoffs + types * types), *cutoffs32 = radii + types;
  double largest = 0;
  for (size_t k = 0; k < types * types; ++k) {
    largest = fmax(largest, cutoffs[k]);
    cutoffs32[k] = cutoffs[k] > 0 ? (float)cutoffs[k] : -INFINITY;
  }
  memset(cutoffs32 + types * types, 0, ABUT_MAX_TYPES * sizeof *cutoffs32);
  for (size_t a = 0; a < types; ++a)
    radii[a] =
        largest > 0 ? with_type(fmax(covering_radius(cutoffs, types, a), largest / 1024), a) : 0;
}

void abut_set_type_table(abut_call *call, abut_type_table *table, const double *cutoffs,
                         int32_t type_count) {
  const size_t types = (size_t)type_count;
  const int64_t bytes =
      (int64_t)(table_bytes(types) + (types + types * types + ABUT_MAX_TYPES) * sizeof(float));
  table->type_count = 0;
  double *block = abut_ensure_capacity(call, &table->on_host, ABUT_SPACE_HOST, bytes, 1);
  abut_array(call, &table->in_backend, bytes, 1);
  if (!abut_ok(call)) return;
  memcpy(block, cutoffs, table_bytes(types));
  derive_arrays(block, types);
  abut_copy_now(call, table->in_backend.data, block, bytes);
  if (abut_ok(call)) table->type_count = type_count;
}

void abut_release_type_table(const abut_context *context, abut_type_table *table) {
  abut_release(context, &table->on_host);
  abut_release(context, &table->in_backend);
  table->type_count = 0;
}
