/* The library's copy of the caller's particles, in the caller's order, and the filters on them. */
#ifndef ABUT_DETAIL_PARTICLES_H
#define ABUT_DETAIL_PARTICLES_H

#include "../abut.h"
#include "compiler.h"
#include "pair_rule.h"
#include <stdbool.h>
#include <stdint.h>

/* A key is what an exclusion names: a particle's index, with the index base, or its id. A span is
 * the lowest 16 bits of a particle's own key, and the greatest distance from that key to one that
 * its exclusions name, capped to 16 bits. */
typedef struct ABUT_ALIGNED(4) abut_exclusion_span {
  uint16_t key, distance;
} abut_exclusion_span;

/* Returns false if two particles' keys lie too far apart for either to name the other. */
ABUT_INLINE bool abut_may_be_listed(abut_exclusion_span a, abut_exclusion_span b) {
  const int difference = (int16_t)(a.key - b.key), distance = ABUT_MAX(a.distance, b.distance);
  return (difference <= distance) & (-difference <= distance);
}

/* Indices into these arrays count from 0, but the exclusions and their offsets keep the caller's
 * index base. An array that the caller did not give is null. */
typedef struct abut_particle_data {
  void *values;   /* x, y, z and, with `has_radii`, the radius of each particle */
  uint8_t *roles; /* Particles beyond the live count are marked inactive here. */
  int64_t *ids, *bodies, *exclusion_offsets;
  int32_t *exclusions;
  uint32_t *categories, *masks;
  int32_t count, base;
  bool is_float32, has_radii, has_filters; /* `has_filters` is set if any filter was given. */
  int64_t *excluded_ids;
  uint8_t *exclusion_tags;
  abut_exclusion_span *exclusion_spans;
  int32_t *types;
} abut_particle_data;

ABUT_INLINE abut_point abut_get_point(const abut_particle_data *particles, int64_t i) {
  abut_point point;
  int64_t first = i * (3 + particles->has_radii);
  if (particles->is_float32) {
    const float *values = (const float *)particles->values + first;
    ABUT_EACH_AXIS(k) point.x[k] = abut_widen(values[k]);
    point.radius = particles->has_radii ? abut_widen(values[3]) : 0;
  } else {
    const double *values = (const double *)particles->values + first;
    ABUT_EACH_AXIS(k) point.x[k] = values[k];
    point.radius = particles->has_radii ? values[3] : 0;
  }
  return point;
}

ABUT_INLINE int abut_get_role(const abut_particle_data *particles, int32_t i) {
  return particles->roles ? particles->roles[i] : (int)ABUT_ROLE_OWNED;
}

ABUT_INLINE bool abut_is_active(const abut_particle_data *particles, int32_t i) {
  return abut_get_role(particles, i) != ABUT_ROLE_INACTIVE;
}

ABUT_INLINE int64_t abut_get_id(const abut_particle_data *particles, int32_t i) {
  return particles->ids ? particles->ids[i] : (int64_t)i + particles->base;
}

/* Returns particle i's category or mask, which has all bits set if the caller gave none. */
ABUT_INLINE uint32_t abut_bits_or_all(const uint32_t *bits, int32_t i) {
  return bits ? bits[i] : UINT32_MAX;
}

/* Returns the key of particle j of `to`, as the exclusions of `from` would name it. */
ABUT_INLINE int64_t abut_key_in(const abut_particle_data *from, const abut_particle_data *to,
                                int32_t j) {
  return from->excluded_ids ? abut_get_id(to, j) : (int64_t)j + to->base;
}

/* Returns the key that exclusion e names, where e counts from 0. */
ABUT_INLINE int64_t abut_excluded_key(const abut_particle_data *particles, int64_t e) {
  return particles->excluded_ids ? particles->excluded_ids[e] : particles->exclusions[e];
}

enum { ABUT_MAX_TAG = 3, ABUT_NOT_LISTED = ABUT_MAX_TAG + 1 };

/* Returns the lowest tag with which the exclusions of particle i of `from` name particle j of `to`,
 * or ABUT_NOT_LISTED. */
ABUT_INLINE int abut_listed_tag(const abut_particle_data *from, int32_t i,
                                const abut_particle_data *to, int32_t j) {
  int tag = ABUT_NOT_LISTED;
  if (!from->exclusion_offsets) return tag;
  const int64_t key = abut_key_in(from, to, j), end = from->exclusion_offsets[i + 1] - from->base;
  for (int64_t e = from->exclusion_offsets[i] - from->base; e < end; ++e) {
    if (abut_excluded_key(from, e) != key) continue;
    if (!from->exclusion_tags) return 0;
    tag = ABUT_MIN(tag, from->exclusion_tags[e]);
  }
  return tag;
}

/* Returns true if an exclusion of particle i of `from` drops its pair with particle j of `to`. */
ABUT_INLINE bool abut_excludes(const abut_particle_data *from, int32_t i,
                               const abut_particle_data *to, int32_t j) {
  return abut_listed_tag(from, i, to, j) == 0;
}

/* Returns true if the filters let particle i of `from` pair with particle j of `to`. `same_set`
 * says that the two are the same particles, so that j's exclusions apply too. */
ABUT_INLINE bool abut_passes_filters(const abut_particle_data *from, int32_t i,
                                     const abut_particle_data *to, int32_t j, bool same_set) {
  if (abut_get_role(from, i) == ABUT_ROLE_GHOST && abut_get_role(to, j) == ABUT_ROLE_GHOST)
    return false;
  const uint32_t forward = abut_bits_or_all(from->categories, i) & abut_bits_or_all(to->masks, j);
  const uint32_t back = abut_bits_or_all(to->categories, j) & abut_bits_or_all(from->masks, i);
  if (!forward || !back) return false;
  if (from->bodies && to->bodies && from->bodies[i] >= 0 && from->bodies[i] == to->bodies[j])
    return false;
  if (!from->exclusion_offsets ||
      (same_set && !abut_may_be_listed(from->exclusion_spans[i], to->exclusion_spans[j])))
    return true;
  return !abut_excludes(from, i, to, j) && !(same_set && abut_excludes(to, j, from, i));
}

#endif
