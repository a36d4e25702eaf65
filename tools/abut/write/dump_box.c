#include "write/dump_box.h"

#include <math.h>

/* This fraction of a coordinate is well above the rounding in any reader's arithmetic. */
static const double relative_tolerance = 0x1p-44;

static bool breaks_restricted_form(const struct box *box, unsigned axes) {
  for (int axis = 0; axis < 3; axis++)
    if (axes >> axis & 1 && box->vectors[axis][axis] <= 0) return true;
  return box->vectors[0][1] != 0 || box->vectors[0][2] != 0 || box->vectors[1][2] != 0;
}

bool is_general_triclinic(const struct box *box) { return breaks_restricted_form(box, ALL_AXES); }

/* Returns a position's coordinate on `axis` with the tilts of a restricted box taken out. Only the
 * later axes matter, so they must have their final bounds. */
static double untilted(const struct box *box, const double position[3], int axis) {
  double x[3] = {position[0], position[1], position[2]};
  for (int later = 2; later > axis; later--) {
    double fraction = (x[later] - box->origin[later]) / box->vectors[later][later];
    for (int k = 0; k < later; k++) x[k] -= fraction * box->vectors[later][k];
  }
  return x[axis];
}

/* LAMMPS keeps a particle only if lower <= x < upper. A bound that fails this moves to half a reach
 * beyond the particles, which suits any units. A flat axis gets the usual bounds of a 2D run. */
static void fit_axis(struct box *box, int axis, bool is_tilted, const struct frame_result *result) {
  const struct frame *frame = result->frame;
  double lower = box->origin[axis], length = box->vectors[axis][axis], upper = lower + length;
  if (!frame->count && length > 0) return;
  double min = frame->count ? INFINITY : 0, max = -min, magnitude = 0;
  for (int64_t i = 0; i < frame->count; i++) {
    const double *position = frame->positions[i];
    double x = is_tilted ? untilted(box, position, axis) : position[axis];
    min = fmin(min, x);
    max = fmax(max, x);
    magnitude = fmax(magnitude, fmax(fabs(x), fabs(position[axis])));
  }
  double tolerance = relative_tolerance * fmax(magnitude, fmax(fabs(lower), fabs(upper)));
  /* In a tilted box, only the test against the lower bound of z is free of rounding. */
  bool keeps_lower = length > 0 && lower + (is_tilted && axis < 2 ? tolerance : 0) <= min;
  bool keeps_upper = length > 0 && max < upper - (is_tilted ? tolerance : 0);
  if (keeps_lower && keeps_upper) return;
  double reach = largest_reach(result);
  double padding = fmax(reach > 0 && max - min > tolerance ? reach / 2 : 0.5, 2 * tolerance);
  if (!keeps_lower) box->origin[axis] = min - padding;
  box->vectors[axis][axis] = (keeps_upper ? upper : max + padding) - box->origin[axis];
}

struct box dump_box(const struct frame_result *result) {
  struct box box = result->frame->header.box;
  bool is_general = breaks_restricted_form(&box, box.periodic);
  bool is_tilted = !is_general && (box.lists_tilts || has_tilt(&box));
  for (int axis = 2; axis >= 0; axis--) {
    const double *vector = box.vectors[axis];
    bool is_missing = vector[0] == 0 && vector[1] == 0 && vector[2] == 0;
    if (is_general ? is_missing : !(box.periodic >> axis & 1))
      fit_axis(&box, axis, is_tilted, result);
  }
  return box;
}
