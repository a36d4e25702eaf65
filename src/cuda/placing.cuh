/* What the two builds share: placing a particle, and writing it at its place in the cell order. */
#pragma once

#include "launch.cuh"
#include <type_traits>

namespace abut {

struct sort_job {
  abut_set set;
  abut_tables tables;
  abut_plan *plan;
};

/* Whether particle i belongs in the table. Raises the fault of one that is beyond a limit. */
template <bool General>
__device__ bool is_hashed(const sort_job &job, int32_t i, const abut_point &point) {
  const abut_plan *plan = job.plan;
  if (!plan->level_count || (General && !abut_set_active(&job.set, i))) return false;
  if (!abut_plan_is_suspect(plan)) return true;
  const uint64_t fault = abut_check_position(&plan->frame, plan->reach, point.x, i);
  abut_raise(&job.plan->fault, fault);
  return !fault;
}

/* Without radii the fourth float holds the index, which a search then finds in its cache. */
__device__ __forceinline__ void write_place(const sort_job &job, uint32_t place, int32_t i,
                                            const abut_placed &placed) {
  reinterpret_cast<float4 *>(job.tables.x)[place] = {
      placed.at[0], placed.at[1], placed.at[2], job.set.sized ? placed.radius : __int_as_float(i)};
  job.tables.order[place] = i;
  job.tables.buckets[place] = placed.bucket;
  if (job.tables.edges) job.tables.edges[place] = placed.edge;
}

/* Calls `use` with the build's traits, as constants: periodic, and general. */
template <typename Use>
void with_traits(const sort_job &job, Use use) {
  const bool general = job.set.sized || job.set.roles;
  const auto with_periodic = [&](auto periodic) {
    general ? use(periodic, std::true_type{}) : use(periodic, std::false_type{});
  };
  job.tables.edges ? with_periodic(std::true_type{}) : with_periodic(std::false_type{});
}

} // namespace abut
