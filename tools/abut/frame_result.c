#include "frame_result.h"

#include <math.h>

double largest_reach(const struct frame_result *result) {
  const struct options *options = result->options;
  double reach = options->cutoff;
  for (int a = 0; a < options->read.types.count; a++)
    for (int b = 0; b <= a; b++) reach = fmax(reach, cutoff_between(options, a, b));
  for (int64_t i = 0; !options->has_cutoff && i < result->frame->count; i++)
    reach = fmax(reach, 2 * radius_of(result, i));
  return reach + options->margin;
}

bool is_flat_in_thin_box(const struct frame_result *result, double reaches) {
  const struct frame *frame = result->frame;
  if (!(frame->header.box.periodic & ABUT_PERIODIC_Z) || frame->count < 2) return false;
  for (int64_t i = 1; i < frame->count; i++)
    if (frame->positions[i][2] != frame->positions[0][2]) return false;
  return fabs(frame->header.box.vectors[2][2]) < reaches * largest_reach(result);
}
