/* The tables of the arrays that results and trackers give to the caller. Allocation, the caller's
 * own buffers, views, fetches and readbacks all loop over these tables. */
#ifndef ABUT_CORE_OUTPUTS_H
#define ABUT_CORE_OUTPUTS_H

#include <abut/abut.h>

/* Each row is X(CONSTANT, member, type, numbers in an element, length, field). The member has the
 * same name in abut_pairs and abut_buffers. The length says what the array has one element for. The
 * field is the ABUT_FIELD_* bit that asks for the array, or 0 if the layout decides. */
#define ABUT_PAIR_OUTPUTS(X)                                                                       \
  X(I, i, int32_t, 1, PER_ENTRY, 0)                                                                \
  X(J, j, int32_t, 1, PER_ENTRY, 0)                                                                \
  X(OFFSETS, offsets, int64_t, 1, PER_ROW_PLUS_ONE, 0)                                             \
  X(COUNTS, counts, int32_t, 1, PER_ROW, ABUT_FIELD_COUNTS)                                        \
  X(SHIFT, shift, int32_t, 3, PER_ENTRY, ABUT_FIELD_SHIFT)                                         \
  X(VECTOR, vector, double, 3, PER_ENTRY, ABUT_FIELD_VECTOR)                                       \
  X(DISTANCE, distance, double, 1, PER_ENTRY, ABUT_FIELD_DISTANCE)                                 \
  X(OVERLAP, overlap, double, 1, PER_ENTRY, ABUT_FIELD_OVERLAP)                                    \
  X(TOUCHING, touching, uint8_t, 1, PER_ENTRY, ABUT_FIELD_TOUCHING)                                \
  X(INVOLVED, involved, int32_t, 1, PER_INVOLVED, ABUT_FIELD_INVOLVED)                             \
  X(INVOLVED_COUNTS, involved_counts, int32_t, 1, PER_INVOLVED, ABUT_FIELD_INVOLVED)               \
  X(LENGTHS, lengths, int32_t, 1, PER_ROW, 0)                                                      \
  X(VECTOR32, vector32, float, 3, PER_ENTRY, ABUT_FIELD_VECTOR32)                                  \
  X(DISTANCE32, distance32, float, 1, PER_ENTRY, ABUT_FIELD_DISTANCE32)                            \
  X(OVERLAP32, overlap32, float, 1, PER_ENTRY, ABUT_FIELD_OVERLAP32)                               \
  X(TAG, tag, uint8_t, 1, PER_ENTRY, ABUT_FIELD_TAG)                                               \
  X(WALL, wall, int32_t, 1, PER_ENTRY, 0)                                                          \
  X(TRIANGLE, triangle, int32_t, 1, PER_ENTRY, 0)                                                  \
  X(POINT, point, double, 3, PER_ENTRY, 0)                                                         \
  X(NORMAL, normal, double, 3, PER_ENTRY, 0)                                                       \
  X(BARYCENTRIC, barycentric, double, 3, PER_ENTRY, ABUT_FIELD_BARYCENTRIC)                        \
  X(LOCAL_POINT, local_point, double, 3, PER_ENTRY, ABUT_FIELD_LOCAL_POINT)                        \
  X(SYSTEM_OFFSETS, system_offsets, int64_t, 1, PER_SYSTEM_PLUS_ONE, 0)

/* These are the fields that the geometry kernel writes. */
enum {
  ABUT_GEOMETRY_FIELDS = ABUT_FIELD_SHIFT | ABUT_FIELD_VECTOR | ABUT_FIELD_DISTANCE |
                         ABUT_FIELD_OVERLAP | ABUT_FIELD_TOUCHING | ABUT_FIELD_VECTOR32 |
                         ABUT_FIELD_DISTANCE32 | ABUT_FIELD_OVERLAP32
};

/* Each row is X(CONSTANT, member of abut_events, type, numbers in an element, the member of
 * abut_event_summary that counts the elements, whether a readback copies the array). */
#define ABUT_EVENT_OUTPUTS(X)                                                                      \
  X(BEGUN, begun, int64_t, 1, begun_count, true)                                                   \
  X(BEGUN_IDS, begun_ids, int64_t, 2, begun_count, true)                                           \
  X(ENDED, ended, int64_t, 1, ended_count, true)                                                   \
  X(ENDED_IDS, ended_ids, int64_t, 2, ended_count, true)                                           \
  X(PREVIOUS, previous, int64_t, 1, count, false)                                                  \
  X(SIGN, sign, int8_t, 1, count, false)

#define ABUT_OUTPUT_INDEX(CONSTANT, ...) ABUT_OUTPUT_##CONSTANT,
enum { ABUT_PAIR_OUTPUTS(ABUT_OUTPUT_INDEX) ABUT_PAIR_OUTPUT_COUNT };
enum { ABUT_EVENT_OUTPUTS(ABUT_OUTPUT_INDEX) ABUT_EVENT_OUTPUT_COUNT };
#undef ABUT_OUTPUT_INDEX

/* Declares the pointer to an output array, as a member of a struct. */
#define ABUT_OUTPUT_POINTER(CONSTANT, member, type, ...) type *member; /* NOLINT: it is a type */

#endif
