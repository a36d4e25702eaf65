/* The table of the optional columns of abut_particles: the packed arrays with one element for each
 * particle. Code that copies, stages or sends particles loops over the table, so a column that is
 * added here reaches all of it. Positions and radii are not in the table, since the caller chooses
 * their type and stride. */
#ifndef ABUT_COMMON_PARTICLE_COLUMNS_H
#define ABUT_COMMON_PARTICLE_COLUMNS_H

#include <abut/abut.h>
#include <stddef.h>
#include <stdint.h>

/* Each row is X(CONSTANT, member of abut_particles, element type, name in messages). */
#define ABUT_PARTICLE_COLUMNS(X)                                                                   \
  X(IDS, ids, int64_t, "ids")                                                                      \
  X(ROLES, roles, uint8_t, "roles")                                                                \
  X(CATEGORIES, categories, uint32_t, "categories")                                                \
  X(MASKS, masks, uint32_t, "masks")                                                               \
  X(BODIES, bodies, int64_t, "bodies")                                                             \
  X(TYPES, types, int32_t, "types")

#define ABUT_COLUMN_ROW(CONSTANT, member, type, name) ABUT_COLUMN_##CONSTANT,
enum { ABUT_PARTICLE_COLUMNS(ABUT_COLUMN_ROW) ABUT_COLUMN_COUNT };
#undef ABUT_COLUMN_ROW

/* In the functions below, `column` is one of ABUT_COLUMN_*. */

static inline int64_t abut_column_element_bytes(int column) {
#define ABUT_COLUMN_ROW(CONSTANT, member, type, name) sizeof(type),
  static const int64_t bytes[] = {ABUT_PARTICLE_COLUMNS(ABUT_COLUMN_ROW)};
#undef ABUT_COLUMN_ROW
  return bytes[column];
}

static inline const char *abut_column_name(int column) {
#define ABUT_COLUMN_ROW(CONSTANT, member, type, name) name,
  static const char *const names[] = {ABUT_PARTICLE_COLUMNS(ABUT_COLUMN_ROW)};
#undef ABUT_COLUMN_ROW
  return names[column];
}

/* Returns the column's array, or null if the particles lack it. */
static inline const void *abut_get_column(const abut_particles *particles, int column) {
#define ABUT_COLUMN_ROW(CONSTANT, member, type, name)                                              \
  if (column == ABUT_COLUMN_##CONSTANT) return particles->member;
  ABUT_PARTICLE_COLUMNS(ABUT_COLUMN_ROW)
#undef ABUT_COLUMN_ROW
  return NULL;
}

/* The cast makes the compiler check each row's element type against the member's. */
static inline void abut_set_column(abut_particles *particles, int column, const void *array) {
#define ABUT_COLUMN_ROW(CONSTANT, member, type, name)                                              \
  if (column == ABUT_COLUMN_##CONSTANT) particles->member = (const type *)array;
  ABUT_PARTICLE_COLUMNS(ABUT_COLUMN_ROW)
#undef ABUT_COLUMN_ROW
}

#endif
