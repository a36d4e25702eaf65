/* The tracker handle, and the flows that track, carry, reserve and restore. */
#ifndef ABUT_CORE_HISTORY_TRACKER_H
#define ABUT_CORE_HISTORY_TRACKER_H

#include "core/build/grid.h"
#include "core/history/id_kernels.h"
#include "core/history/track_args.h"
#include "core/history/verlet_args.h"
#include "core/list/result.h"
#include "core/outputs.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/runtime/copy_list.h"
#include "core/runtime/graph.h"
#include "core/runtime/step_handle.h"
#include <abut/abut.h>
#include <stdbool.h>
#include <stdint.h>

/* A tracker's buffers start with one for each row of ABUT_EVENT_OUTPUTS. */
enum {
  ABUT_TRACKER_KEYS = ABUT_EVENT_OUTPUT_COUNT,
  ABUT_TRACKER_OTHER_KEYS,
  ABUT_TRACKER_TABLE,
  ABUT_TRACKER_UNMATCHED_NEW,
  ABUT_TRACKER_UNMATCHED_OLD,
  ABUT_TRACKER_SIZES,
  ABUT_TRACKER_OFFSETS,
  ABUT_TRACKER_SCAN_SCRATCH,
  /* A Verlet tracker has these, and keeps its ids in the arrays of keys. A tracker of walls has the
   * rows and the links, and keeps its saved contacts in the arrays of pairs. */
  ABUT_TRACKER_PAIRS,
  ABUT_TRACKER_OTHER_PAIRS,
  ABUT_TRACKER_NEW_INDICES,
  ABUT_TRACKER_ROWS,
  ABUT_TRACKER_SAVED_ROWS,
  ABUT_TRACKER_LINKS,
  ABUT_TRACKER_REPORTED,
  ABUT_TRACKER_WAS_CONTACT,
  ABUT_TRACKER_BUFFERS
};

/* An entry of the pair table holds a slot in 32 bits, which limits a tracker's slots. */
#define ABUT_MAX_TRACKED INT64_C(4000000000)

struct abut_tracker {
  abut_step_handle step;
  bool refused;    /* The latest abut_track was refused, so the events are of an earlier step. */
  int32_t threads; /* of the grid of the latest step */
  abut_track_args args;
  int64_t allocated_slots; /* in each array of `args` */
  abut_tracker_state host_state;

  /* These members serve a Verlet tracker, whose `args` has only its events, keys and table. */
  bool serves_updates, has_events;
  bool serves_walls; /* Such a tracker uses only the rows of `verlet`, and their format. */
  abut_verlet_args verlet;
  int64_t allocated_indices;
  uint64_t generation;               /* changes whenever the arrays of a reserved one may move */
  const abut_result *updated_result; /* of the latest update; only compared, since it may be gone */

  /* The MPI library sets these members. The work runs before a step changes what is remembered, and
   * may fail the step. Each step, restore and reserve sets the number to 0. */
  abut_work before_commit;
  uint64_t collective_step;

  abut_buffer buffers[ABUT_TRACKER_BUFFERS];
};

/* These are the flows of abut_track, abut_carry, abut_tracker_reserve and abut_tracker_restore. */
void abut_run_track(abut_call *call, const abut_grid *grid, const abut_result *result,
                    abut_tracker *tracker);
void abut_run_carry(abut_call *call, const abut_tracker *tracker, const abut_history *history);
void abut_reserve_track(abut_call *call, int64_t particles, int64_t capacity,
                        abut_tracker *tracker);
void abut_run_restore(abut_call *call, abut_tracker *tracker, const int64_t *ids, int64_t count);

/* The other kinds of tracker share the functions from here on. */

/* Allocates all that a step needs, and enqueues nothing. The previous keys survive a failure. */
void abut_prepare_track(abut_call *call, abut_tracker *tracker, int64_t slots, int64_t particles);

/* Runs the tracker's `before_commit`, if it has one. */
void abut_prepare_commit(abut_call *call, abut_tracker *tracker);

/* Enqueues the end of a step whose contacts have been matched: its events and its status. */
void abut_enqueue_events(abut_call *call, const abut_tracker *tracker);

/* Makes a tracker reserved, unless its allocations have failed. */
void abut_end_reserve(abut_call *call, int64_t particles, int64_t capacity, abut_tracker *tracker);

/* Waits, and returns the number of remembered slots. Fails the call if they exceed `capacity`. */
int64_t abut_begin_save(abut_call *call, abut_tracker *tracker, int64_t capacity);

/* Keeps the remembered contacts and the first failure, and makes the latest step one with no events
 * that ended in `error_flag`, which may be 0. The host's copy of the state must be up to date. */
void abut_drop_events(const abut_call *call, abut_tracker *tracker, uint64_t error_flag);

/* Returns the entries of a pair table for `keys` keys, which is then at most half full. */
int64_t abut_table_entries(int64_t keys);

/* Enqueues the check that the active particles' ids differ, after setting `args->table`. */
void abut_check_ids(abut_call *call, abut_tracker *tracker, abut_id_args *args,
                    abut_device_count count);

/* The first allocates the counts of two kinds of event in each group of slots. The second enqueues
 * their scan. */
void abut_prepare_selection(abut_call *call, abut_tracker *tracker, int64_t slots);
void abut_scan_groups(abut_call *call, const abut_tracker *tracker);

/* These two go before and after the allocations of a restore. The second makes the keys the
 * remembered ones in the host's copy of the state, and returns true, unless the call fails. */
void abut_begin_restore(abut_call *call, abut_tracker *tracker, int64_t count);
bool abut_restore_keys(abut_call *call, abut_tracker *tracker, const int64_t *ids, int64_t count);

/* Ends a restore as abut_restore_keys does, once the check of the restored slots is enqueued. */
bool abut_accept_restored(abut_call *call, abut_tracker *tracker, int64_t count);

/* Lists all the outputs, or only those that a readback copies. */
abut_copy_list abut_tracker_outputs(const abut_tracker *tracker, bool for_readback);

#endif
