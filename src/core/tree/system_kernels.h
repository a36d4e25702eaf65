/* The kernels that set up the systems of a tree, and check which of them each particle or query is
 * in. They add their errors to those of the ingest. */
#ifndef ABUT_CORE_TREE_SYSTEM_KERNELS_H
#define ABUT_CORE_TREE_SYSTEM_KERNELS_H

#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/list/list.h"
#include "core/runtime/bits.h"
#include "core/runtime/error_flag.h"
#include "core/tree/tree.h"
#include <abut/abut.h>
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* The members of a tree's systems are its own particles, or the queries of a search. */
typedef struct abut_member_args {
  abut_ingest_args ingest;
  abut_tree tree;
  int32_t *system_of, *starts; /* as in abut_tree, for these members */
  uint64_t *error_flag;
  uint64_t in_query; /* ABUT_FLAG_IN_QUERY or 0 */
  bool has_reach; /* It is false for the nearest neighbours, to which some limits do not apply. */
  abut_box_input box; /* of every system that has none of its own */
} abut_member_args;

ABUT_INLINE int32_t abut_system_in(const int32_t *system_of, int32_t i) {
  return system_of ? system_of[i] : 0;
}

/* Names the system of member i in an error flag, if there is a batch. */
ABUT_INLINE uint64_t abut_blame_member(const int32_t *system_of, uint64_t error_flag, int32_t i) {
  return system_of && error_flag ? abut_in_system(error_flag, system_of[i]) : error_flag;
}

/* Returns the reach on which the limits depend, or 0 if none does. */
ABUT_INLINE double abut_limiting_reach(const abut_member_args *args) {
  return args->has_reach ? abut_largest_reach(args->ingest.stats, &args->ingest.bound) : 0;
}

ABUT_INLINE void abut_set_up_system(const abut_member_args *args, int64_t index) {
  const abut_particles *from = &args->ingest.from;
  abut_system *system = &args->tree.systems[index];
  abut_box_input input = args->box;
  const uint32_t axes = from->periodic_axes ? from->periodic_axes[index] : input.periodic;
  input.periodic = axes & (from->dimensions == 2 ? 3 : 7);
  if (from->boxes) input.on_device = from->boxes + 9 * index;
  abut_box box;
  uint64_t error_flag = abut_set_up_box(&input, &box);
  if (axes > ABUT_PERIODIC_XYZ) error_flag = abut_error_flag(ABUT_CAUSE_PERIODIC, -1);
  const abut_box_scale scale = abut_scale_of_box(&box);
  const double reach = abut_limiting_reach(args);
  if (!error_flag && reach > 0 && scale.longest > ABUT_MAX_REACHES * reach)
    error_flag = abut_error_flag(ABUT_CAUSE_BOX_LENGTH, -1);
  if (!error_flag) error_flag = abut_check_images(&box, reach, reach);
  if (error_flag && args->system_of) error_flag = abut_in_system(error_flag, (int32_t)index);
  abut_set_error(args->error_flag, error_flag);
  system->box = box;
  system->relative_tolerance = scale.relative_tolerance;
  system->extent = abut_bits_of(scale.longest);
  if (args->system_of) return;
  args->starts[0] = 0;
  args->starts[1] = args->tree.count;
}

/* Returns the system of the caller's particle i, unchecked. Slots that are not live count as in the
 * last system. */
ABUT_INLINE uint64_t abut_given_system(const abut_member_args *args, int64_t i) {
  const abut_particles *from = &args->ingest.from;
  if (from->live_count && i >= *from->live_count) return (uint64_t)args->tree.system_count - 1;
  return (uint64_t)from->systems[i] - (uint64_t)args->ingest.to.base;
}

/* Checks and copies the system of member i, and marks where any systems start. It also runs for the
 * index after the last member. */
ABUT_INLINE void abut_assign_system(const abut_member_args *args, int64_t i) {
  const uint64_t systems = (uint64_t)args->tree.system_count;
  const bool exists = i < args->ingest.to.count;
  const uint64_t own = exists ? abut_given_system(args, i) : systems;
  const uint64_t before = i ? abut_given_system(args, i - 1) : 0;
  const bool is_valid = !exists || own < systems;
  if (exists) args->system_of[i] = is_valid ? (int32_t)own : 0;
  if (!is_valid || (before < systems && own < before)) {
    const abut_error_cause cause = is_valid ? ABUT_CAUSE_SYSTEM_ORDER : ABUT_CAUSE_SYSTEM;
    abut_set_error(args->error_flag, abut_error_flag(cause, i) | args->in_query);
  } else if (before < systems) {
    for (uint64_t system = before + (i > 0); system <= own; ++system)
      args->starts[system] = (int32_t)i;
  }
}

/* Returns an error flag if member i is bad or beyond a limit, and otherwise 0. Index 0 also gets
 * any error that concerns no member, so a kernel must ask for it even if there are none. */
ABUT_INLINE uint64_t abut_check_member(const abut_member_args *args, int32_t i) {
  const abut_particle_data *members = &args->ingest.to;
  const uint64_t ingested = args->ingest.stats->error_flag;
  if (ingested && abut_index_of(ingested) < 0) return i ? 0 : ingested;
  if (ingested)
    return abut_index_of(ingested) == i ? abut_blame_member(args->system_of, ingested, i) : 0;
  if (i >= members->count || !abut_is_active(members, i)) return 0;
  const abut_point point = abut_get_point(members, i);
  const abut_box *box = &args->tree.systems[abut_system_in(args->system_of, i)].box;
  double reach = abut_limiting_reach(args);
  if (args->in_query && args->has_reach)
    reach = abut_bound_between(&args->ingest.bound, abut_double_of(args->ingest.stats->radius),
                               abut_double_of(*args->tree.largest_radius));
  return abut_blame_member(args->system_of, abut_check_position(box, reach, point.x, i), i);
}

ABUT_INLINE void abut_check_tree_query(const abut_member_args *args, int64_t i) {
  const uint64_t error_flag = abut_check_member(args, (int32_t)i);
  if (error_flag) abut_set_error(args->error_flag, error_flag | ABUT_FLAG_IN_QUERY);
}

typedef struct abut_system_offset_args {
  abut_list list;
  const int32_t
      *starts; /* of the rows; they may be rubbish after a failure, when all rows are empty */
} abut_system_offset_args;

ABUT_INLINE void abut_write_system_offset(const abut_system_offset_args *args, int64_t system) {
  const uint32_t row = ABUT_MIN((uint32_t)args->starts[system], (uint32_t)args->list.rows);
  args->list.system_offsets[system] = args->list.offsets[row];
}

#endif
