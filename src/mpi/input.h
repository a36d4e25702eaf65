/* Checks the particles and the reach that a rank passes, and compares them with the other ranks'.
 */
#ifndef ABUT_MPI_INPUT_H
#define ABUT_MPI_INPUT_H

#include "context.h"

#include "common/particle_columns.h"

#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct input {
  abut_particles particles; /* with their defaults filled in */
  abut_rule rule;
} input;

/* Checks only the particles, as a search of walls needs them. */
void abut_mpi_read_particles(const context *ctx, abut_call *call, const abut_particles *owned,
                             abut_particles *particles);

input abut_mpi_read_input(const context *ctx, abut_call *call, const abut_particles *owned,
                          const abut_reach *reach);

/* A form is all that must be the same on every rank, apart from the box. It is a list of numbers so
 * that it is easily compared. It starts with whether each of ABUT_COLUMN_* is given. */
enum {
  FORM_RADII = ABUT_COLUMN_COUNT,
  FORM_EXCLUSIONS,
  FORM_TAGS,
  FORM_TYPE,
  FORM_DIMENSIONS,
  FORM_PERIODIC,
  FORM_KIND,
  FORM_CUTOFF,
  FORM_MARGIN,
  FORM_TABLE,
  FORM_SIZE
};

typedef struct input_form {
  double values[FORM_SIZE];
} input_form;

input_form abut_mpi_form_of(const input *in);

/* Collective. Checks the box, and that the ranks agree on it and on their form. It gives both, with
 * the arrays that the other ranks have if this one is empty. Returns false if a rank has failed. */
bool abut_mpi_agree_on_input(const context *ctx, abut_call *call, const input *in, bool is_empty,
                             input_form *form, abut_box *box);

/* Returns the cutoff, or the longest of a table of them. */
double abut_mpi_longest_cutoff(const abut_rule *rule);

#endif
