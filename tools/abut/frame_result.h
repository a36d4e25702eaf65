/* A frame's result holds what the search found in it. */
#ifndef ABUT_COMMAND_FRAME_RESULT_H
#define ABUT_COMMAND_FRAME_RESULT_H

#include "options.h"

#include <abut/abut.h>

/* These flags say what the outputs need besides the contact counts. */
enum { NEEDS_LIST = 1, NEEDS_PARTICLES = 2 };

enum { NO_PARTICLE = -1 };

struct event {
  int64_t i, j; /* The lower id comes first. A contact with a wall has NO_PARTICLE for j. */
  int32_t wall; /* A contact between particles has ABUT_NO_WALL. */
  bool is_begin;
};

struct frame_result {
  const struct options *options;
  const struct frame *frame;
  /* The pairs have counts, and with NEEDS_LIST a sorted half list with its geometry. */
  abut_pairs pairs;
  abut_pairs walls; /* With --wall, these are the wall contacts, sorted by particle. */
  /* The ends come before the beginnings, and each kind is sorted by its ids. */
  const struct event *events;
  int64_t begun, ended, wall_begun, wall_ended;
  const abut_statistic *statistics;
  int32_t statistic_count;
};

static inline bool has_radii(const struct frame_result *result) {
  return result->options->has_radius || result->frame->radii;
}

static inline double radius_of(const struct frame_result *result, int64_t particle) {
  return result->options->has_radius ? result->options->radius : result->frame->radii[particle];
}

/* Returns the distance from a particle's centre to the wall that gives a contact its overlap. */
static inline double wall_distance_of(const struct frame_result *result, int64_t contact) {
  return radius_of(result, result->walls.i[contact]) - result->walls.overlap[contact];
}

/* Returns the greatest distance at which any two of the frame's particles could pair. */
double largest_reach(const struct frame_result *result);

/* True if the particles lie in one plane, in a periodic box that is less than `reaches` times the
 * largest reach thick. LAMMPS gives a 2D run such a box, and by default dumps a z column too. */
bool is_flat_in_thin_box(const struct frame_result *result, double reaches);

#endif
