#include "core/build/particle_store.h"

#include "core/build/type_table.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An input array is any array that abut_particles points to, but the box. */
typedef struct input_array {
  const char *name;
  size_t field; /* the offset of its pointer in abut_particles */
  int64_t count, width, stride;
} input_array;

enum { INPUT_ARRAYS = 12 + ABUT_COLUMN_COUNT };

static int64_t number_size(const abut_particles *particles) {
  return particles->type == ABUT_FLOAT32 ? 4 : 8;
}

/* Describes every input array. The three coordinates come first, which abut_begin_staging needs. */
static void list_arrays(const abut_particles *p, input_array arrays[INPUT_ARRAYS]) {
  const int64_t n = p->count, size = number_size(p);
#define ARRAY(member, count, width, stride)                                                        \
  { "particles." #member, offsetof(abut_particles, member), count, width, stride }
#define COLUMN(CONSTANT, member, type, name) ARRAY(member, n, sizeof(type), sizeof(type)),
  const input_array all[] = {ARRAY(x, n, size, p->stride),
                             ARRAY(y, n, size, p->stride),
                             ARRAY(z, n, size, p->stride),
                             ARRAY(radii, n, size, p->radius_stride),
                             ARRAY(live_count, 1, 4, 4),
                             ARRAY(exclusion_offsets, n ? n + 1 : 0, 8, 8),
                             ARRAY(exclusions, p->exclusion_count, 4, 4),
                             ARRAY(excluded_ids, p->exclusion_count, 8, 8),
                             ARRAY(exclusion_tags, p->exclusion_count, 1, 1),
                             ARRAY(systems, n, 8, 8),
                             ARRAY(boxes, 9 * p->system_count, 8, 8),
                             ARRAY(periodic_axes, p->system_count, 4, 4),
                             ABUT_PARTICLE_COLUMNS(COLUMN)};
#undef COLUMN
#undef ARRAY
  _Static_assert(sizeof all == INPUT_ARRAYS * sizeof *all, "INPUT_ARRAYS counts the list");
  memcpy(arrays, all, sizeof all);
}

/* Returns null if the array is absent or empty. */
static const char *pointer_of(const abut_particles *particles, const input_array *array) {
  const char *pointer;
  memcpy(&pointer, (const char *)particles + array->field, sizeof pointer);
  return array->count ? pointer : NULL;
}

static bool needs_staging(const abut_call *call, const abut_particles *particles) {
  return abut_backend_of(call)->device && particles->memory == ABUT_MEMORY_HOST;
}

static void require_on_device(abut_call *call, const void *pointer, const input_array *array) {
  if (pointer && array->stride % array->width)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "in device memory, the stride of %s must be a multiple of its type's size",
                   array->name);
  abut_require_addressable(call, pointer, array->width, array->name);
}

void abut_check_particle_memory(abut_call *call, const abut_particles *particles) {
  input_array arrays[INPUT_ARRAYS];
  if (!abut_backend_of(call)->device) return;
  if (call->capturing && particles->memory == ABUT_MEMORY_HOST)
    ABUT_CALL_FAIL(call, ABUT_ERROR_CAPTURE,
                   "particles in host memory cannot be captured in a CUDA graph");
  list_arrays(particles, arrays);
  for (const input_array *a = arrays; a < arrays + INPUT_ARRAYS; ++a) {
    if (particles->memory == ABUT_MEMORY_HOST)
      abut_require_on_host(call, pointer_of(particles, a), a->name);
    else
      require_on_device(call, pointer_of(particles, a), a);
  }
}

abut_box_input abut_read_box(abut_call *call, const abut_particles *particles) {
  abut_box_input box = {.periodic = particles->periodic, .dimensions = particles->dimensions};
  if (particles->boxes || !(box.periodic || particles->periodic_axes)) return box;
  if (particles->box_memory == ABUT_MEMORY_HOST) {
    abut_require_on_host(call, particles->box, "particles.box");
    if (abut_ok(call)) memcpy(box.values, particles->box, sizeof box.values);
  } else {
    abut_require_addressable(call, particles->box, sizeof(double), "particles.box");
    box.on_device = particles->box;
  }
  return box;
}

/* A growing call waits for its work, so it needs only the first slot. */
void abut_prepare_staging(abut_call *call, abut_particle_store *store,
                          const abut_particles *particles) {
  input_array arrays[INPUT_ARRAYS];
  int64_t bytes = 0;
  if (!needs_staging(call, particles)) return;
  list_arrays(particles, arrays);
  for (const input_array *a = arrays; a < arrays + INPUT_ARRAYS; ++a)
    if (pointer_of(particles, a)) bytes += abut_aligned(a->count * a->width);
  const int slots = call->mode == ABUT_CALL_GROWING ? 1 : ABUT_STAGING_SLOTS;
  for (int slot = 0; slot < slots; ++slot)
    if (abut_ensure_capacity(call, &store->staging[slot], ABUT_SPACE_PINNED, bytes, 1) &&
        !store->events[slot])
      store->events[slot] = abut_backend_of(call)->device->create_event(call, false);
}

/* The copy has roles with a live count or a ghost count too, since they record those. */
static bool needs_column(const abut_particles *particles, int column) {
  return abut_get_column(particles, column) ||
         (column == ABUT_COLUMN_ROLES && (particles->live_count || particles->ghost_count));
}

abut_ingest_args abut_store_prepare(abut_call *call, abut_particle_store *store,
                                    const abut_particles *particles, const abut_rule *rule) {
  const int64_t n = particles->count, exclusions = particles->exclusion_count;
  abut_buffer *arrays = store->arrays;
  abut_ingest_args args = {.from = *particles,
                           .bound = abut_bound_of(rule),
                           .targets = (int32_t)n,
                           .type_count = rule->type_count,
                           .type_radii = particles->types ? abut_type_radii(rule) : NULL};
  abut_prepare_staging(call, store, particles);
  args.stats = abut_array(call, &arrays[ABUT_STORE_STATS], 1, sizeof *args.stats);

  abut_particle_data *to = &args.to;
  to->count = (int32_t)n;
  to->base = call->context->base;
  to->is_float32 = particles->type == ABUT_FLOAT32;
  to->has_radii = particles->radii || particles->types;
  to->values =
      abut_array(call, &arrays[ABUT_STORE_POINTS], n, number_size(particles) * (3 + to->has_radii));
#define ALLOCATE(CONSTANT, member, type, name)                                                     \
  to->member = abut_array_if(call, needs_column(particles, ABUT_COLUMN_##CONSTANT),                \
                             &arrays[ABUT_COLUMN_##CONSTANT], n, sizeof(type));
  ABUT_PARTICLE_COLUMNS(ALLOCATE)
#undef ALLOCATE
  const bool excludes = particles->exclusion_offsets;
  to->exclusion_offsets =
      abut_array_if(call, excludes, &arrays[ABUT_STORE_EXCLUSION_OFFSETS], n + 1, 8);
  const bool by_id = excludes && particles->excluded_ids;
  to->exclusions =
      abut_array_if(call, excludes && !by_id, &arrays[ABUT_STORE_EXCLUSIONS], exclusions, 4);
  to->excluded_ids = abut_array_if(call, by_id, &arrays[ABUT_STORE_EXCLUDED_IDS], exclusions, 8);
  to->exclusion_tags = abut_array_if(call, excludes && particles->exclusion_tags,
                                     &arrays[ABUT_STORE_EXCLUSION_TAGS], exclusions, 1);
  to->exclusion_spans = abut_array_if(call, excludes, &arrays[ABUT_STORE_EXCLUSION_SPANS], n,
                                      sizeof *to->exclusion_spans);
  to->has_filters = particles->roles || particles->ghost_count || abut_has_filters_beyond_roles(to);
  return args;
}

/* Interleaves strided arrays. Callers pass a constant `size`, so that each memcpy is one move. */
ABUT_INLINE void interleave(char *to, const char *const from[], int arrays, int64_t stride,
                            int64_t count, size_t size) {
  for (int64_t i = 0; i < count; ++i)
    for (int a = 0; a < arrays; ++a, to += size) memcpy(to, from[a] + i * stride, size);
}

/* Copies `arrays` input arrays of the same width and stride to `to`, interleaved, and points
 * `particles` at the copy. Returns the aligned address that follows it. */
static char *pack(char *to, abut_particles *particles, const input_array *first, int arrays) {
  assert(arrays >= 1 && arrays <= 3);
  const int64_t width = first->width, bytes = first->count * width * arrays;
  const char *from[3] = {pointer_of(particles, first)};
  if (!from[0]) return to;
  bool packed = first->stride == arrays * width;
  for (int a = 0; a < arrays; ++a) {
    const char *copy = to + a * width;
    from[a] = pointer_of(particles, first + a);
    packed &= (uintptr_t)from[a] == (uintptr_t)from[0] + (uintptr_t)(a * width);
    memcpy((char *)particles + first[a].field, &copy, sizeof copy);
  }
  /* Arrays that are already interleaved with no gaps take one copy. */
  if (packed)
    memcpy(to, from[0], (size_t)bytes);
  else if (width == 4)
    interleave(to, from, arrays, first->stride, first->count, 4);
  else
    interleave(to, from, arrays, first->stride, first->count, 8);
  return to + abut_aligned(bytes);
}

void abut_begin_staging(abut_call *call, abut_particle_store *store, abut_particles *particles) {
  input_array arrays[INPUT_ARRAYS];
  if (!needs_staging(call, particles) || !abut_ok(call)) return;
  store->slot = call->mode == ABUT_CALL_GROWING ? 0 : (store->slot + 1) % ABUT_STAGING_SLOTS;
  if (!abut_backend_of(call)->device->event_done(call, store->events[store->slot], true)) return;
  list_arrays(particles, arrays);
  char *to = pack(store->staging[store->slot].data, particles, arrays, particles->dimensions);
  for (const input_array *a = arrays + 3; a < arrays + INPUT_ARRAYS; ++a)
    to = pack(to, particles, a, 1);
  particles->radius_stride = number_size(particles);
  particles->stride = particles->dimensions * number_size(particles);
}

void abut_end_staging(abut_call *call, abut_particle_store *store,
                      const abut_particles *particles) {
  if (needs_staging(call, particles) && abut_ok(call))
    abut_backend_of(call)->device->record_event(call, store->events[store->slot]);
}

void abut_enqueue_ingest(abut_call *call, const abut_ingest_args *args) {
  ABUT_RUN(call, zero, args->stats, sizeof *args->stats);
  ABUT_RUN(call, ingest, args);
}

int64_t abut_store_bytes(const abut_particle_store *store) {
  int64_t bytes = 0;
  for (int k = 0; k < ABUT_STORE_ARRAYS; ++k) bytes += store->arrays[k].bytes;
  for (int slot = 0; slot < ABUT_STAGING_SLOTS; ++slot) bytes += store->staging[slot].bytes;
  return bytes;
}

void abut_store_release(const abut_context *context, abut_particle_store *store) {
  abut_release_all(context, store->arrays, ABUT_STORE_ARRAYS);
  abut_release_all(context, store->staging, ABUT_STAGING_SLOTS);
  for (int slot = 0; slot < ABUT_STAGING_SLOTS; ++slot)
    if (store->events[slot]) context->backend->device->destroy_event(store->events[slot]);
  *store = (abut_particle_store){0};
}
