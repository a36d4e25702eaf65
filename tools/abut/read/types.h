/* The command line names types of particle, to select them and to give them cutoffs. A name matches
 * a particle's type column or its element column. */
#ifndef ABUT_COMMAND_TYPES_H
#define ABUT_COMMAND_TYPES_H

#include "base/failure.h"

struct frame;

enum { MAX_TYPE_NAMES = 64 };

/* A zeroed set has no names, and selects every particle. */
struct type_names {
  int count;
  struct span names[MAX_TYPE_NAMES];
  double numbers[MAX_TYPE_NAMES]; /* A name that is not a number has NaN. */
  uint64_t selected;              /* Bit k is set if --types lists name k. */
  uint64_t with_cutoffs;          /* Bit k is set if --cutoff lists name k. */
};

/* Returns the index of a name, which is added if it is new and must outlive the set. Returns -1 if
 * the name is empty or the set is full. */
int add_type_name(struct type_names *types, struct span name);

/* Gives each particle its type index, and drops the particles that are not selected. */
bool apply_type_names(struct frame *frame, const struct type_names *types, struct failure *failure);

#endif
