/* The memory behind the library's copy of some particles, and the way that the caller's arrays
 * reach it. A grid has a store for its particles, and a result has one for queries and for
 * refreshes.
 *
 * In all these functions, `particles` has y, z and the strides filled in, and has radii only if the
 * reach uses them. */
#ifndef ABUT_CORE_BUILD_PARTICLE_STORE_H
#define ABUT_CORE_BUILD_PARTICLE_STORE_H

#include "common/particle_columns.h"
#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include <abut/abut.h>
#include <abut/detail/grid.h>
#include <stdint.h>

enum {
  ABUT_STORE_STATS = ABUT_COLUMN_COUNT, /* The columns come first. */
  ABUT_STORE_POINTS,
  ABUT_STORE_EXCLUSION_OFFSETS,
  ABUT_STORE_EXCLUSIONS,
  ABUT_STORE_EXCLUDED_IDS,
  ABUT_STORE_EXCLUSION_TAGS,
  ABUT_STORE_EXCLUSION_SPANS,
  ABUT_STORE_ARRAYS
};

enum { ABUT_STAGING_SLOTS = 3 };

typedef struct abut_particle_store {
  abut_buffer arrays[ABUT_STORE_ARRAYS];
  /* A device reads host particles from a pinned copy. Reserved calls take the slots in turn, and
   * each slot's event completes when the device has read it. */
  abut_buffer staging[ABUT_STAGING_SLOTS];
  void *events[ABUT_STAGING_SLOTS];
  int32_t slot; /* the latest that was written */
} abut_particle_store;

/* Fails the call unless the back end can read the particles' arrays from where they are said to be.
 * A reserve reads no particles, and so does not call this. */
void abut_check_particle_memory(abut_call *call, const abut_particles *particles);

/* Checks the memory of the particles' box in the same way, and copies a box that is on the host. */
abut_box_input abut_read_box(abut_call *call, const abut_particles *particles);

/* Allocates room for the particles, and returns the arguments of their ingest. Enqueues nothing. */
abut_ingest_args abut_store_prepare(abut_call *call, abut_particle_store *store,
                                    const abut_particles *particles, const abut_rule *rule);

/* Allocates only what the staging of the particles needs. */
void abut_prepare_staging(abut_call *call, abut_particle_store *store,
                          const abut_particles *particles);

/* These two go before and after the work that reads `particles`. If a device is to read host
 * arrays, the first copies them to pinned memory and points `particles` at the copy. */
void abut_begin_staging(abut_call *call, abut_particle_store *store, abut_particles *particles);
void abut_end_staging(abut_call *call, abut_particle_store *store, const abut_particles *particles);

/* Enqueues the ingest of particles that are not to be sorted into a cell list. */
void abut_enqueue_ingest(abut_call *call, const abut_ingest_args *args);

int64_t abut_store_bytes(const abut_particle_store *store);
void abut_store_release(const abut_context *context, abut_particle_store *store);

#endif
