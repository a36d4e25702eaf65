/* This caller's kernel uses all the arithmetic which must round as the library's does. Only its
 * PTX is looked at. */
#ifndef __CUDACC__
/* clang can make PTX without a toolkit. These stand for what its own headers then leave out. */
#define __CUDACC__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __forceinline__ inline __attribute__((always_inline))
#define __dadd_rn __nvvm_add_rn_d
#define __dmul_rn __nvvm_mul_rn_d
#define __double2ll_rd __nvvm_d2ll_rm
static __device__ double floor(double value) { return __builtin_floor(value); }
static __device__ void *memcpy(void *to, const void *from, __SIZE_TYPE__ bytes) {
  return __builtin_memcpy(to, from, bytes);
}
#endif

#include <abut/detail/grid.h>

__global__ void decide(const abut_grid_params *params, const abut_point *points,
                       const int32_t *image, abut_separation *apart, double *cell, float *copy,
                       bool *within) {
  abut_wrapped_position wrapped;
  abut_wrap_position(&params->box, true, points[0].x, &wrapped);
  *cell = abut_cell(params->levels, true, wrapped.along_normal[0], 0);
  *copy = abut_float32_position(params, &wrapped, 0);
  abut_separate(&params->box, true, &points[0], &points[1], image, apart);
  *within = abut_within(apart->squared,
                        abut_rule_reach(&params->rule, points[0].radius, points[1].radius));
}
