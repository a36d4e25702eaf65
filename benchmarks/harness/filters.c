#include "filters.h"

#include "failure.h"

#include <stdlib.h>

enum { TYPES = 4, BODY_SIZE = 3, FIRST_ID = 1000 };

const char *const filter_names[] = {"none",       "ghosts", "owned", "masks", "bodies",
                                    "exclusions", "ids",    "tags",  "types", NULL};

static bool is_ghost(int64_t i, int64_t count) { return i >= count - count / 4; }

static uint32_t type_of(int64_t i) { return (uint32_t)((uint64_t)i * 0x9E3779B9U >> 16) % TYPES; }

static void fill_bonds(filter_kind kind, int64_t i, int64_t count, void *const arrays[]) {
  const int64_t beside[2] = {i ? i - 1 : i, i + 1 < count ? i + 1 : i};
  ((int64_t *)arrays[0])[i + 1] = 2 * (i + 1);
  ((int64_t *)arrays[2])[i] = FIRST_ID + i;
  for (int k = 0; k < 2; k++) {
    ((uint8_t *)arrays[3])[2 * i + k] = 1;
    if (kind == FILTER_EXCLUSIONS)
      ((int32_t *)arrays[1])[2 * i + k] = (int32_t)beside[k];
    else
      ((int64_t *)arrays[1])[2 * i + k] = FIRST_ID + beside[k];
  }
}

/* Fills the filter's arrays, each of which has room for `count + 1` numbers of sixteen bytes. */
static void fill(filter_kind kind, int64_t count, void *const arrays[]) {
  for (int64_t i = 0; i < count; i++) {
    if (kind == FILTER_GHOSTS) {
      ((uint8_t *)arrays[0])[i] = is_ghost(i, count) ? ABUT_ROLE_GHOST : ABUT_ROLE_OWNED;
    } else if (kind == FILTER_MASKS) {
      ((uint32_t *)arrays[0])[i] = 1U << type_of(i);
      ((uint32_t *)arrays[1])[i] = type_of(i) ? UINT32_MAX : ~1U;
    } else if (kind == FILTER_BODIES) {
      ((int64_t *)arrays[0])[i] = i / BODY_SIZE;
    } else if (kind == FILTER_TYPES) {
      ((int32_t *)arrays[0])[i] = !type_of(i);
    } else {
      fill_bonds(kind, i, count, arrays);
    }
  }
}

static void add_types(filter *added, abut_particles *particles, abut_reach *reach) {
  added->cutoffs[0][0] = reach->cutoff;
  added->cutoffs[0][1] = added->cutoffs[1][0] = 0.8 * reach->cutoff;
  added->cutoffs[1][1] = 0.88 * reach->cutoff;
  particles->types = added->arrays[0];
  *reach = (abut_reach){.size = sizeof *reach, .cutoffs = *added->cutoffs, .type_count = 2};
}

static void add_bonds(const filter *added, abut_particles *particles) {
  particles->exclusion_offsets = added->arrays[0];
  particles->exclusion_count = 2 * particles->count;
  if (added->kind == FILTER_EXCLUSIONS) {
    particles->exclusions = added->arrays[1];
    return;
  }
  particles->excluded_ids = added->arrays[1];
  particles->ids = added->arrays[2];
  if (added->kind == FILTER_TAGS) particles->exclusion_tags = added->arrays[3];
}

bool filter_add(filter *added, const memory_space *where, abut_particles *particles,
                abut_reach *reach) {
  const filter_kind kind = added->kind;
  const size_t bytes = 16 * ((size_t)particles->count + 1);
  void **arrays = added->arrays, *on_host[FILTER_ARRAYS];
  char *block = calloc(FILTER_ARRAYS, bytes);
  if (!block) return bench_fail("out of memory");
  for (size_t k = 0; k < FILTER_ARRAYS; k++) on_host[k] = block + k * bytes;
  fill(kind, particles->count, on_host);
  bool copied = true;
  for (size_t k = 0; k < FILTER_ARRAYS; k++)
    copied &= (arrays[k] = space_copy(where, on_host[k], bytes)) != NULL;
  free(block);
  if (kind == FILTER_GHOSTS) {
    particles->roles = arrays[0];
  } else if (kind == FILTER_OWNED) {
    particles->ghost_count = particles->count / 4;
  } else if (kind == FILTER_MASKS) {
    particles->categories = arrays[0];
    particles->masks = arrays[1];
  } else if (kind == FILTER_BODIES) {
    particles->bodies = arrays[0];
  } else if (kind == FILTER_TYPES) {
    add_types(added, particles, reach);
  } else {
    add_bonds(added, particles);
  }
  return copied;
}

static bool separates(const filter *added, const abut_pairs *list, int64_t slot) {
  const filter_kind kind = added->kind;
  const int64_t i = list->i[slot], j = list->j[slot];
  if (kind == FILTER_GHOSTS || kind == FILTER_OWNED)
    return is_ghost(i, list->rows) && is_ghost(j, list->rows);
  if (kind == FILTER_MASKS) return !type_of(i) && !type_of(j);
  if (kind == FILTER_BODIES) return i / BODY_SIZE == j / BODY_SIZE;
  if (kind != FILTER_TYPES) return kind != FILTER_TAGS && j == i + 1;
  const double *d = list->vector + 3 * slot, cutoff = added->cutoffs[!type_of(i)][!type_of(j)];
  return d[0] * d[0] + d[1] * d[1] + d[2] * d[2] >= cutoff * cutoff;
}

int64_t filter_count(const filter *added, const abut_pairs *list, int64_t *in_one_row) {
  int64_t count = 0;
  *in_one_row = 0;
  for (int64_t slot = 0; slot < list->count; slot++) {
    if (separates(added, list, slot)) continue;
    count++;
    *in_one_row += added->kind == FILTER_OWNED && is_ghost(list->j[slot], list->rows);
  }
  return count;
}
