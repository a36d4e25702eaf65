/* These functions call the library. Several frames are searched at once, each by its own
 * `searcher`.
 *
 * On the CPU each searcher has a grid. On a GPU they take turns with one, and each has only
 * tickets: a frame's results cross to the host while the next frame is built and searched. */
#ifndef ABUT_COMMAND_SEARCH_H
#define ABUT_COMMAND_SEARCH_H

#include "base/threads.h"
#include "frame_result.h"

struct search_handles {
  abut_grid *grid;
  abut_result *result, *wall_result;
  int threads;
};

/* The searchers share this state. Frames take the ordered lock to use `gpu` or a tracker. */
struct search {
  const struct options *options;
  unsigned needs;
  bool is_on_gpu;
  struct search_handles gpu;
  double *cutoffs; /* With cutoffs by type, this is the table that the library takes. */
  abut_walls *walls;
  abut_tracker *tracker, *wall_tracker;
  struct ordered_lock ordered_lock;
};

/* A zeroed searcher is ready for use. */
struct searcher {
  struct search_handles cpu;
  abut_ticket *pairs, *events, *wall_contacts, *wall_events;
  struct buffer sorted_events, equal_radii;
};

/* Creates the shared state, which always needs search_close. */
bool search_open(struct search *search, const struct options *options, unsigned needs,
                 struct failure *failure);
void search_close(struct search *search);
void searcher_free(struct searcher *searcher);

/* Each turn, from 0, must call one of these two functions. The result lasts until the searcher's
 * next frame. */
bool search_frame(struct search *search, struct searcher *searcher, int64_t turn, int threads,
                  const struct frame *frame, struct frame_result *result, struct failure *failure);
void search_skip(struct search *search, int64_t turn);

#endif
