#ifndef DEM_VEC_H
#define DEM_VEC_H

#include "../common.h"

#include <math.h>

typedef struct vec {
  double x, y, z;
} vec;

PHYSICS vec vec_of(double x, double y, double z) {
  const vec v = {x, y, z};
  return v;
}

PHYSICS vec vec_at(const double *v) { return vec_of(v[0], v[1], v[2]); }
PHYSICS vec plus(vec a, vec b) { return vec_of(a.x + b.x, a.y + b.y, a.z + b.z); }
PHYSICS vec minus(vec a, vec b) { return vec_of(a.x - b.x, a.y - b.y, a.z - b.z); }
PHYSICS vec times(double s, vec a) { return vec_of(s * a.x, s * a.y, s * a.z); }
PHYSICS double dot(vec a, vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

PHYSICS vec cross(vec a, vec b) {
  return vec_of(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/* On the GPU several contacts add to one grain at once. */
PHYSICS void accumulate(vec *sum, vec a) {
#ifdef __CUDACC__
  atomicAdd(&sum->x, a.x);
  atomicAdd(&sum->y, a.y);
  atomicAdd(&sum->z, a.z);
#else
  *sum = plus(*sum, a);
#endif
}

PHYSICS void increment(int32_t *count) {
#ifdef __CUDACC__
  atomicAdd(count, 1);
#else
  ++*count;
#endif
}

#endif
