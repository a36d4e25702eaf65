/* These are the arrays and the physics of a DEM or an MD run with a Verlet list, in float32. The
 * CPU and CUDA share them. The forces have the arithmetic of real ones but hardly change the
 * velocities, so that every way of running moves the particles alike. */
#ifndef BENCH_VERLET_DATA_H
#define BENCH_VERLET_DATA_H

#include "../steps/passes.h"

#include <abut/geometry.h>
#include <stdbool.h>

typedef struct triple {
  float x, y, z;
} triple;

/* The textbook list has padded rows. Entry k of particle i is at k * count + i on a GPU, so that
 * loads coalesce, and at i * width + k on a CPU. */
typedef struct padded_rows {
  int32_t *lengths, *j;
  triple *springs;
} padded_rows;

/* These arrays are in the back end's memory. */
typedef struct verlet_data {
  int32_t count;
  bool is_dem, shares_forces; /* If threads share the forces, they add to them atomically. */
  float cutoff, margin;       /* DEM has radii, and a cutoff of 0. */
  float side;                 /* of the periodic cube, or 0 in open space */
  float response;             /* the change of velocity for a unit of force */
  float_quad *spheres;        /* the position and the radius */
  float_quad *velocities, *spins, *torques;
  float_quad *forces; /* The last member counts the particle's contacts. */

  abut_pairs list;
  abut_geometry_view geometry;
  triple *springs;
  uint8_t *contacts;

  abut_pairs wall_list;
  triple *wall_springs;

  textbook_cells cells;
  float cell_width;
  int32_t width, *ranks;
  int32_t *flags; /* [2]: a rebuild is due, and a row has overflowed */
  padded_rows rows, old_rows;
  float_quad *reference, *spare;
} verlet_data;

STEP_INLINE void add_shared(const verlet_data *data, float_quad *sum, float_quad term) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 &&                                              \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  atomicAdd((float4 *)sum, make_float4(term.x, term.y, term.z, term.w));
#elif defined(__CUDA_ARCH__)
  atomicAdd(&sum->x, term.x), atomicAdd(&sum->y, term.y);
  atomicAdd(&sum->z, term.z), atomicAdd(&sum->w, term.w);
#else
  if (!data->shares_forces) {
    sum->x += term.x, sum->y += term.y, sum->z += term.z, sum->w += term.w;
    return;
  }
  const float terms[4] = {term.x, term.y, term.z, term.w};
  for (int k = 0; k < 4; k++) {
#if defined(_OPENMP) && !defined(__CUDACC__)
#pragma omp atomic
#endif
    ((float *)sum)[k] += terms[k];
  }
#endif
}

STEP_INLINE float inverse_root(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

STEP_INLINE float dot_of(triple a, triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

STEP_INLINE triple cross_of(triple a, triple b) {
  const triple c = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return c;
}

/* Returns p a + q b. */
STEP_INLINE triple combine(float p, triple a, float q, triple b) {
  const triple c = {p * a.x + q * b.x, p * a.y + q * b.y, p * a.z + q * b.z};
  return c;
}

STEP_INLINE triple vector_of(float_quad quad) {
  const triple vector = {quad.x, quad.y, quad.z};
  return vector;
}

STEP_INLINE float_quad quad_of(float scale, triple vector, float w) {
  const float_quad quad = {scale * vector.x, scale * vector.y, scale * vector.z, w};
  return quad;
}

typedef struct contact_load {
  triple force, turn, spring; /* The torque is `turn` times a radius. */
} contact_load;

/* This is a damped Hertzian contact with a tangential spring, capped by friction. */
STEP_INLINE contact_load load_of(float overlap, float reduced_radius, triple normal, triple slip,
                                 triple spring) {
  const float stiffness = sqrtf((overlap > 0 ? overlap : 0) * reduced_radius);
  const float push = stiffness * (overlap + 0.1F * dot_of(slip, normal));
  triple stretch = combine(1, spring, 1, slip);
  stretch = combine(1, stretch, -dot_of(stretch, normal), normal);
  const float pull = stiffness * stiffness * dot_of(stretch, stretch);
  const float allowed = 0.5F * fabsf(push) * inverse_root(pull + 1e-30F);
  stretch = vector_of(quad_of(allowed < 1 ? allowed : 1, stretch, 0));
  const contact_load load = {combine(push, normal, stiffness, stretch),
                             vector_of(quad_of(stiffness, cross_of(stretch, normal), 0)), stretch};
  return load;
}

/* Applies a contact, and returns its new spring. `pair` is the vector from i to j and its squared
 * length. */
STEP_INLINE triple apply_contact(const verlet_data *data, int32_t i, int32_t j, float ri, float rj,
                                 float_quad pair, triple spring) {
  const float inverse = inverse_root(pair.w), overlap = ri + rj - pair.w * inverse;
  const triple normal = vector_of(quad_of(inverse, vector_of(pair), 0));
  const triple spin = combine(ri, vector_of(data->spins[i]), rj, vector_of(data->spins[j]));
  const triple linear =
      combine(1, vector_of(data->velocities[i]), -1, vector_of(data->velocities[j]));
  const contact_load load = load_of(overlap, quick_divide(ri * rj, ri + rj), normal,
                                    combine(1, linear, 1, cross_of(spin, normal)), spring);
  add_shared(data, data->forces + i, quad_of(-1, load.force, 1));
  add_shared(data, data->forces + j, quad_of(1, load.force, 1));
  add_shared(data, data->torques + i, quad_of(ri, load.turn, 0));
  add_shared(data, data->torques + j, quad_of(rj, load.turn, 0));
  return load.spring;
}

/* Applies the same law to a contact with a wall that is at rest. */
STEP_INLINE void wall_entry(const verlet_data *data, int32_t slot) {
  const abut_pairs *list = &data->wall_list;
  if (slot >= list->summary->count) return;
  const int32_t i = list->i[slot];
  const double *away = list->normal + 3 * (size_t)slot;
  const triple normal = {(float)-away[0], (float)-away[1], (float)-away[2]};
  const float radius = data->spheres[i].w;
  const triple slip = combine(1, vector_of(data->velocities[i]), radius,
                              cross_of(vector_of(data->spins[i]), normal));
  const contact_load load =
      load_of((float)list->overlap[slot], radius, normal, slip, data->wall_springs[slot]);
  add_shared(data, data->forces + i, quad_of(-1, load.force, 0));
  add_shared(data, data->torques + i, quad_of(radius, load.turn, 0));
  data->wall_springs[slot] = load.spring;
}

/* The potential has a soft core, since the points are random. */
STEP_INLINE void add_pair_potential(float_quad *sum, float_quad pair) {
  const float inverse2 = quick_divide(1, pair.w + 0.8F), inverse6 = inverse2 * inverse2 * inverse2;
  add_force(sum, inverse6 * (48 * inverse6 - 24) * inverse2, &pair);
  sum->w += 1;
}

STEP_INLINE float wrapped(float x, float side) {
  return x < 0 ? x + side : x >= side ? x - side : x;
}

STEP_INLINE void integrate(const verlet_data *data, int32_t i) {
  const float_quad zero = {0, 0, 0, 0}, at = data->spheres[i];
  const triple velocity =
      combine(1, vector_of(data->velocities[i]), data->response, vector_of(data->forces[i]));
  float_quad moved = quad_of(1, combine(1, vector_of(at), 1, velocity), at.w);
  if (data->is_dem) {
    const triple spin =
        combine(1, vector_of(data->spins[i]), data->response, vector_of(data->torques[i]));
    data->spins[i] = quad_of(1, spin, 0);
    data->forces[i] = data->torques[i] = zero;
  }
  moved.x = wrapped(moved.x, data->side);
  moved.y = wrapped(moved.y, data->side);
  moved.z = wrapped(moved.z, data->side);
  data->spheres[i] = moved;
  data->velocities[i] = quad_of(1, velocity, 0);
}

STEP_INLINE void reverse(const verlet_data *data, int32_t i) {
  data->velocities[i] = quad_of(-1, vector_of(data->velocities[i]), 0);
}

#endif
