/* The pair rule of abut.h: the exact float64 test. On every back end, it decides each candidate
 * that the float32 prefilter leaves uncertain. */
#ifndef ABUT_DETAIL_PAIR_RULE_H
#define ABUT_DETAIL_PAIR_RULE_H

#include "../abut.h"
#include "box.h"
#include "compiler.h"
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A rule is the caller's abut_reach, after it has been checked. */
typedef struct abut_rule {
  union {
    double cutoff;
    const double *cutoffs; /* with ABUT_REACH_TYPES: the grid's copy of the table */
  };
  double margin;
  int32_t kind; /* ABUT_REACH_*, never AUTO */
  int32_t type_count;
} abut_rule;

/* With ABUT_REACH_TYPES each type has a radius, such that two radii add up to at least their
 * cutoff. That radius is a float32 whose lowest bits are the type, counted from 0. A particle's
 * type is thus at hand wherever its radius is, even after scaling by a power of two. */
enum { ABUT_MAX_TYPES = 256 };

ABUT_INLINE int32_t abut_type_of(double radius) {
  uint64_t bits;
  memcpy(&bits, &radius, sizeof bits);
  return (int32_t)(bits >> (DBL_MANT_DIG - FLT_MANT_DIG) & (ABUT_MAX_TYPES - 1));
}

typedef struct abut_point {
  double x[3];
  double radius;
} abut_point;

typedef struct abut_separation {
  double vector[3]; /* from the first particle to the second */
  double squared;   /* the squared length of `vector` */
  int32_t shift[3]; /* S of the pair rule, between the caller's unwrapped positions */
} abut_separation;

/* These two do what the next two do, for a rule that is a formula: any kind but TYPES. They read no
 * memory, so a loop over them can be vectorised. */
ABUT_INLINE double abut_formula_contact(const abut_rule *rule, double ri, double rj) {
  if (rule->kind == ABUT_REACH_CUTOFF) return rule->cutoff;
  if (rule->kind == ABUT_REACH_CONTACT) return abut_add(ri, rj);
  return rule->kind == ABUT_REACH_LARGEST && rj > ri ? rj : ri;
}

ABUT_INLINE double abut_formula_reach(const abut_rule *rule, double ri, double rj) {
  return abut_add(abut_formula_contact(rule, ri, rj), rule->margin);
}

/* Returns the distance at which two particles touch, which is R without the margin. */
ABUT_INLINE double abut_contact_distance(const abut_rule *rule, double ri, double rj) {
  if (rule->kind != ABUT_REACH_TYPES) return abut_formula_contact(rule, ri, rj);
  return rule->cutoffs[abut_type_of(ri) * rule->type_count + abut_type_of(rj)];
}

/* Returns R, the distance within which two particles of these radii are a pair. */
ABUT_INLINE double abut_rule_reach(const abut_rule *rule, double ri, double rj) {
  const double contact_distance = abut_contact_distance(rule, ri, rj);
  if (rule->kind == ABUT_REACH_TYPES && contact_distance == 0) return 0;
  return abut_add(contact_distance, rule->margin);
}

ABUT_INLINE bool abut_within(double squared, double reach) {
  return reach > 0 && squared < abut_multiply(reach, reach);
}

/* Computes the separation from one particle to another, whose wrapped position is taken in `image`.
 * The flags are the image flags of the two. Returns false if the shift does not fit in 32 bits. */
ABUT_INLINE bool abut_separate_wrapped(const abut_box *box, bool periodic, const abut_point *from,
                                       const int32_t from_flags[3], const abut_point *to,
                                       const int32_t to_flags[3], const int32_t image[3],
                                       abut_separation *separation) {
  bool fits = true;
  double translation[3] = {0, 0, 0};
  ABUT_EACH_AXIS(k) {
    int64_t shift = (int64_t)image[k] + from_flags[k] - to_flags[k];
    fits = fits && shift >= -INT32_MAX && shift <= INT32_MAX;
    separation->shift[k] = (int32_t)shift;
  }
  if (periodic) abut_translation(box, separation->shift, translation);
  ABUT_EACH_AXIS(k) {
    separation->vector[k] = abut_add(abut_add(to->x[k], -from->x[k]), translation[k]);
  }
  separation->squared = abut_dot(separation->vector, separation->vector);
  return fits;
}

/* Does the same as abut_separate_wrapped, with the image flags that a build gives the particles. */
ABUT_INLINE bool abut_separate(const abut_box *box, bool periodic, const abut_point *from,
                               const abut_point *to, const int32_t image[3],
                               abut_separation *separation) {
  int32_t from_flags[3] = {0, 0, 0}, to_flags[3] = {0, 0, 0};
  if (periodic) {
    abut_image_flags(box, from->x, from_flags);
    abut_image_flags(box, to->x, to_flags);
  }
  return abut_separate_wrapped(box, periodic, from, from_flags, to, to_flags, image, separation);
}

#endif
