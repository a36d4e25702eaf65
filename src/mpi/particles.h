/* The local particles of a rank: its copy of those that it owns, followed by its ghosts. They lie
 * in the same memory as the caller's. */
#ifndef ABUT_MPI_PARTICLES_H
#define ABUT_MPI_PARTICLES_H

#include "context.h"
#include "exchange.h"
#include "input.h"

#include "common/particle_columns.h"

#include <abut/abut.h>
#include <abut/detail/box.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stdint.h>

/* A local column is one of ABUT_COLUMN_*, or one of these. All of them are packed. */
enum {
  COLUMN_POSITIONS = ABUT_COLUMN_COUNT,
  COLUMN_RADII,
  COLUMN_EXCLUSION_COUNTS,
  LOCAL_COLUMN_COUNT
};

enum { EXCLUSION_OFFSETS, EXCLUDED_IDS, EXCLUSION_TAGS, EXCLUSION_ARRAYS };

typedef struct local_particles {
  int64_t owned_count, ghost_count;
  input_form form;
  abut_box box;
  abut_rule rule;      /* Any table of cutoffs is the caller's, and lasts only during the call. */
  abut_particles view; /* This points at the arrays and the box, and always has ids and roles. */
  int64_t row_bytes[LOCAL_COLUMN_COUNT]; /* the size of a particle's entry, or 0 if absent */
  buffer columns[LOCAL_COLUMN_COUNT], exclusions[EXCLUSION_ARRAYS], error_flag;

  abut_particles host_view; /* This describes a copy of particles that are on a device. */
  bool has_host_view;
  buffer host_columns[LOCAL_COLUMN_COUNT], host_exclusions[EXCLUSION_ARRAYS];
} local_particles;

/* Collective. Checks that the ranks agree on their input, and copies all of it but the exclusions.
 * It leaves no ghosts, and the call working in the particles' memory. Returns false if the ranks do
 * not agree; the copy may still fail on one rank alone. */
bool abut_mpi_copy_owned(context *ctx, abut_call *call, local_particles *local, const input *in);

/* Makes room for an exchange's ghosts after the owned particles, and sets their roles. Returns the
 * rows that they still need. */
row_set abut_mpi_append_ghosts(context *ctx, abut_call *call, local_particles *local,
                               const exchange *ex);

/* Collective. Brings the box, the positions and the radii up to date, those of the ghosts too. */
void abut_mpi_move_local(context *ctx, abut_call *call, local_particles *local, exchange *ex,
                         const input *in);

/* Returns a description of the local particles in host memory. */
const abut_particles *abut_mpi_fetch_local(context *ctx, abut_call *call, local_particles *local);

abut_reach abut_mpi_reach_of(const local_particles *local);

#endif
