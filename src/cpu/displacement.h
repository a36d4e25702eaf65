/* Where a run lies in a tidy grid, whose images are never more than one box away. Candidates that
 * are moved by it need abut_crossing_band. */
#ifndef ABUT_CPU_DISPLACEMENT_H
#define ABUT_CPU_DISPLACEMENT_H

#include "steps.h"

/* It fills one lane of a vector. */
typedef union short_image {
  int8_t along[3];
  int32_t all;
} short_image;

typedef struct displacement {
  float by[3];
  short_image image;
} displacement;

ABUT_INLINE displacement displace(const abut_plan *plan, const int32_t image[3]) {
  displacement moved = {{0, 0, 0}, {.all = 0}};
  ABUT_EACH_AXIS(a) {
    moved.image.along[a] = (int8_t)image[a];
    ABUT_EACH_AXIS(k) moved.by[k] += (float)image[a] * plan->float_box[a][k];
  }
  return moved;
}

#endif
