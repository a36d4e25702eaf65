/* Sets up the periodic box from the caller's vectors, and checks the limits that depend on it. */
#ifndef ABUT_CORE_BUILD_BOX_SETUP_H
#define ABUT_CORE_BUILD_BOX_SETUP_H

#include "common/box_normals.h"
#include "core/runtime/error_flag.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/input_limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* This is the caller's box: the vectors a, b and c, in turn. */
typedef struct abut_box_input {
  double values[9];
  const double *on_device; /* If this is set, it replaces `values`. */
  uint32_t periodic;
  int32_t dimensions;
} abut_box_input;

/* The constant is DBL_MAX. The comparison is false for NaN too. */
ABUT_INLINE bool abut_is_finite(double value) { return fabs(value) <= 1.7976931348623157e308; }

ABUT_INLINE bool abut_is_periodic(const abut_box *box, int axis) {
  return box->periodic >> axis & 1;
}

ABUT_INLINE double abut_box_length(const abut_box *box, int axis) {
  double v[3] = {box->vectors[axis][0], box->vectors[axis][1], box->vectors[axis][2]};
  return box->triclinic ? abut_normalise(v) : v[axis];
}

typedef struct abut_box_scale {
  double longest;            /* of the periodic vectors */
  double relative_tolerance; /* the rounding error of a wrapped position, over its size */
} abut_box_scale;

/* The rounding error grows with the square of the skew, which is the largest ratio of a box
 * vector's length to its height. 2^-47 allows for 64 roundings. */
ABUT_INLINE abut_box_scale abut_scale_of_box(const abut_box *box) {
  double longest = 0, skew = 1;
  for (int k = 0; box->periodic && k < 3; ++k) {
    const double length = abut_box_length(box, k);
    longest = ABUT_MAX(longest, length);
    skew = ABUT_MAX(skew, length * box->inverse_height[k]);
  }
  const abut_box_scale scale = {longest, 0x1p-47 * skew * skew};
  return scale;
}

/* Sets the normals and heights of a triclinic box. Returns false if the box is flat. */
ABUT_INLINE bool abut_set_up_triclinic(abut_box *box) {
  abut_box_basis basis;
  abut_make_box_basis(box->periodic, box->vectors, &basis);
  return abut_box_normals(&basis, box->normal, box->height);
}

/* This chooses between two values and not between two pointers, because nvcc 12.0 aborts on a
 * pointer that may lead either into a kernel's arguments or to global memory. */
ABUT_INLINE double abut_box_value(const abut_box_input *input, int index) {
  const double given = input->values[index];
  return input->on_device ? input->on_device[index] : given;
}

/* Fills in `box`, and returns an error flag or 0. Any box whose vectors do not point along +x, +y
 * and +z counts as triclinic. */
ABUT_INLINE uint64_t abut_set_up_box(const abut_box_input *input, abut_box *box) {
  bool finite = true, triclinic = false;
  box->periodic = input->periodic;
  ABUT_EACH_AXIS(a) {
    ABUT_EACH_AXIS(k) {
      const bool used = (input->periodic >> a & 1) && k < input->dimensions;
      const double value = used ? abut_box_value(input, 3 * a + k) : 0;
      finite = finite && abut_is_finite(value);
      triclinic = triclinic || (used && (k == a ? !(value > 0) : value != 0));
      box->vectors[a][k] = value;
      box->normal[a][k] = k == a;
    }
    box->height[a] = box->vectors[a][a];
    box->inverse_height[a] = 0;
  }
  box->triclinic = triclinic;
  if (!finite) return abut_error_flag(ABUT_CAUSE_BOX, -1);
  if (triclinic && !abut_set_up_triclinic(box)) return abut_error_flag(ABUT_CAUSE_FLAT_BOX, -1);
  ABUT_EACH_AXIS(a) if (input->periodic >> a & 1) box->inverse_height[a] = 1 / box->height[a];
  return 0;
}

/* Returns true if a shift from a point with this largest coordinate might not fit in 32 bits. A
 * shift is an image plus the difference of two image flags, so it surely fits if all positions are
 * within a quarter of ABUT_MAX_BOXES. */
ABUT_INLINE bool abut_shift_may_overflow(const abut_box *box, double extent) {
  return !(4 * extent * abut_max_norm(box->inverse_height) < ABUT_MAX_BOXES);
}

/* Returns an error flag if too many periodic images are in reach, and otherwise 0. */
ABUT_INLINE uint64_t abut_check_images(const abut_box *box, double reach, double padded) {
  return abut_has_too_many_images(box, reach, padded) ? abut_error_flag(ABUT_CAUSE_IMAGES, -1) : 0;
}

/* Returns an error flag if particle `index` at x is beyond a limit, and otherwise 0. `reach` is the
 * largest R. */
ABUT_INLINE uint64_t abut_check_position(const abut_box *box, double reach, const double x[3],
                                         int32_t index) {
  if (abut_is_too_many_reaches_out(reach, x)) return abut_error_flag(ABUT_CAUSE_COORDINATE, index);
  return abut_is_too_many_boxes_out(box, x) ? abut_error_flag(ABUT_CAUSE_IMAGE_FLAG, index) : 0;
}

#endif
