/* What abut/geometry.h reads of an updated list, and how it finds a pair's image with no data for
 * each entry. abut_update ensures that each periodic width is at least twice any contact distance.
 * The vector of a touching pair is then less than half a box along each normal, so rounding its
 * fractional coordinates finds the image. */
#ifndef ABUT_DETAIL_NEAREST_IMAGE_H
#define ABUT_DETAIL_NEAREST_IMAGE_H

#include "../abut.h"
#include "box.h"
#include "compiler.h"
#include "pair_rule.h"
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Each update writes this struct, in the back end's memory. */
typedef struct abut_current_step {
  abut_box box;
  /* Two particles whose squared distance in float32 is below this are each other's nearest
   * images. */
  float unwrapped_limit;
  uint32_t has_absent; /* Some particle has been removed since the rebuild. */
} abut_current_step;

typedef struct abut_geometry_view {
  const abut_current_step *current;
  const uint8_t *absent; /* 1 for each inactive particle; null if none can be */
  abut_rule rule;        /* the formula of the reach bound */
  float cutoff32;
  int32_t base;
} abut_geometry_view;

ABUT_INLINE bool abut_is_absent(const abut_geometry_view *view, int32_t i, int32_t j) {
  return view->absent && view->current->has_absent &&
         (view->absent[i - view->base] | view->absent[j - view->base]);
}

ABUT_INLINE void abut_separate_nearest(const abut_box *box, const double from[3],
                                       const double to[3], abut_separation *separation) {
  double *d = separation->vector, translation[3];
  ABUT_EACH_AXIS(k) {
    d[k] = abut_add(to[k], -from[k]);
    separation->shift[k] = 0;
  }
  if (box->periodic && !box->triclinic) {
    /* The terms that this leaves out of the pair rule's sum are all 0. */
    ABUT_EACH_AXIS(k) {
      const double boxes = abut_round_down(0.5 - d[k] * box->inverse_height[k]);
      separation->shift[k] = (int32_t)boxes;
      d[k] = abut_add(d[k], abut_multiply(boxes, box->vectors[k][k]));
    }
  } else if (box->periodic) {
    ABUT_EACH_AXIS(k) separation->shift[k] = (int32_t)abut_floor(0.5 - abut_fractional(box, d, k));
    abut_translation(box, separation->shift, translation);
    ABUT_EACH_AXIS(k) d[k] = abut_add(d[k], translation[k]);
  }
  separation->squared = abut_dot(d, d);
}

/* Does the same as abut_formula_contact, in float32 and with no branch. */
ABUT_INLINE float abut_contact_distance32(const abut_geometry_view *view, float ri, float rj) {
  const int32_t kind = view->rule.kind;
  const float own = kind == ABUT_REACH_CUTOFF ? view->cutoff32 : ri;
  const float added = kind == ABUT_REACH_CONTACT ? rj : 0,
              other = kind == ABUT_REACH_LARGEST ? rj : 0;
  return ABUT_MAX(own + added, other);
}

/* A squared distance in float32 that is below the first of these surely touches, and one above the
 * second surely does not. It is off by at most 5 roundings of 2^-24, and each of these by 5 of the
 * 16 that it allows for. The constant term covers underflow. */
ABUT_INLINE float abut_surely_within(float contact) {
  return contact * contact * 0.99999905F - 1e-30F;
}
ABUT_INLINE float abut_surely_beyond(float contact) {
  return contact * contact * 1.00000095F + 1e-30F;
}

#endif
