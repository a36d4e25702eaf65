/* The flows of a tracker of wall contacts. */
#ifndef ABUT_CORE_WALLS_WALL_TRACKER_H
#define ABUT_CORE_WALLS_WALL_TRACKER_H

#include "core/history/tracker.h"
#include "core/list/result.h"
#include "core/runtime/call.h"
#include "core/walls/wall_match_kernels.h"
#include <abut/abut.h>
#include <stdint.h>

/* Enqueues the tracking of a search that has just ended, and the carrying of the history.
 */
void abut_track_walls(abut_call *call, const abut_wall_search *search);

/* Allocates all that abut_track_walls needs, and enqueues nothing. */
abut_wall_track_args abut_prepare_wall_track(abut_call *call, const abut_wall_search *search);

void abut_reserve_wall_tracker(abut_call *call, int64_t particles, int64_t capacity,
                               abut_tracker *tracker);

/* Returns the remembered contacts. The host's copy of the state must be up to date. */
const abut_saved_wall_contact *abut_remembered_contacts(const abut_tracker *tracker);

void abut_restore_wall_contacts(abut_call *call, abut_tracker *tracker,
                                const abut_saved_wall_contact *contacts, int64_t count);

#endif
