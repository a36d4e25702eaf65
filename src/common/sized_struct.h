/* Reads and clears the public structs that start with their size. The size lets a struct grow from
 * one release to the next. `first_size` is always a struct's size in the release that introduced
 * it: no caller's struct is shorter. */
#ifndef ABUT_COMMON_SIZED_STRUCT_H
#define ABUT_COMMON_SIZED_STRUCT_H

#include "error_format.h"

#include <abut/abut.h>
#include <inttypes.h>
#include <stdint.h>
#include <string.h>

/* Yields the first size of a struct of abut.h. */
// clang-format off
#define ABUT_FIRST_SIZE(pointer)                                                                   \
  _Generic(*(pointer),                                                                             \
      abut_allocator: 32,       abut_buffers: 112,       abut_cells: 40,                           \
      abut_device_info: 280,    abut_event_buffers: 16,  abut_events: 96,                          \
      abut_grid_info: 32,       abut_grid_options: 88,   abut_history: 40,                         \
      abut_pairs: 136,          abut_particles: 168,     abut_reach: 32,                           \
      abut_result_options: 24,  abut_search_options: 40, abut_system_info: 24,                     \
      abut_ticket_options: 24,  abut_tracker_options: 16, abut_row_block: 88,                       \
      abut_wall: 104,           abut_walls_options: 48,  abut_wall_search: 56)
// clang-format on

/* No real struct is this large, so a size that was never set is caught before it is trusted. */
enum { ABUT_MAX_STRUCT_SIZE = 4096 };

static inline abut_status abut_read_struct_size(const void *given, int64_t first_size,
                                                const char *name, int64_t *stated,
                                                abut_error *error) {
  memcpy(stated, given, sizeof *stated);
  if (*stated >= first_size && *stated <= ABUT_MAX_STRUCT_SIZE) return ABUT_OK;
  return ABUT_REFUSE(error, "%s->size is %" PRId64 ": set it to the struct's sizeof", name,
                     *stated);
}

/* Copies the caller's struct `from` into `to`, which has `size` bytes. A null `from` gives all the
 * defaults. Members that an earlier header lacks become zero, and members that a later header adds
 * must be zero. The copy states its own size, so it can be passed on to a public function. */
static inline abut_status abut_take_struct(void *to, int64_t size, int64_t first_size,
                                           const void *from, const char *name, abut_error *error) {
  int64_t stated;
  memset(to, 0, (size_t)size);
  if (from) {
    ABUT_TRY(abut_read_struct_size(from, first_size, name, &stated, error));
    for (int64_t k = size; k < stated; ++k)
      if (((const char *)from)[k])
        return ABUT_FAIL(error, ABUT_ERROR_VERSION, "%s sets a member that abut %s does not have",
                         name, abut_version());
    memcpy(to, from, (size_t)(stated < size ? stated : size));
  }
  memcpy(to, &size, sizeof size);
  return ABUT_OK;
}
#define ABUT_TAKE_AS(to, from, name, error)                                                        \
  abut_take_struct(to, sizeof *(to), ABUT_FIRST_SIZE(to), from, name, error)
#define ABUT_TAKE(to, from, error) ABUT_TAKE_AS(to, from, #from, error)

/* Checks the size of a struct that the library fills, and zeroes its other members. A member that
 * lies beyond the first size may be written only if ABUT_HAS_MEMBER holds. */
static inline abut_status abut_clear_struct(void *to, int64_t first_size, const char *name,
                                            abut_error *error) {
  int64_t stated;
  if (!to) return ABUT_REFUSE(error, "%s is null", name);
  ABUT_TRY(abut_read_struct_size(to, first_size, name, &stated, error));
  memset((char *)to + sizeof stated, 0, (size_t)stated - sizeof stated);
  return ABUT_OK;
}
#define ABUT_CLEAR(to, error) abut_clear_struct(to, ABUT_FIRST_SIZE(to), #to, error)

/* Yields true if the size of the caller's struct covers a member. */
#define ABUT_HAS_MEMBER(to, member) ((char *)(&(to)->member + 1) - (char *)(to) <= (to)->size)

#endif
