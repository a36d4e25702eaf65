/* A pipeline makes abut's calls for a case, which are the same on both back ends: build, search
 * and, if asked, track. */
#ifndef BENCH_PIPELINE_H
#define BENCH_PIPELINE_H

#include "filters.h"
#include "memory_space.h"
#include "method.h"

/* A frame is one set of positions. Tracking alternates between two, so that contacts begin and
 * end. */
typedef struct pipeline_frame {
  abut_particles particles;
  void *reals;   /* This array holds the positions and then the radii. */
  void *history; /* This array holds a tangential spring for each contact. */
  int64_t pairs;
} pipeline_frame;

typedef struct pipeline {
  /* The back end's method sets these four before pipeline_open. */
  abut_grid_options options;
  const memory_space *input;         /* The particles are in this space. */
  const memory_space *backend_space; /* The back end works in this space. */
  bool reserved;

  abut_grid *grid;
  abut_result *result;
  abut_tracker *tracker;
  abut_reach reach;
  abut_search_options search;
  abut_result_options result_options;
  bool renews; /* Each step begins with pipeline_renew. */
  case_output output;
  pipeline_frame frames[2];
  int frame_count;
  int64_t steps;
  int64_t capacity; /* A reserved list holds this many entries. */
  int64_t *ids;
  filter filter;
  int64_t in_one_row; /* A full list holds so many pairs only once. */
  counting_allocator *counter;
  abut_error error;
} pipeline;

bool pipeline_open(pipeline *work, bench_case *parsed);

/* Replaces the grid and the result with new ones, so that the next step pays for its memory. */
bool pipeline_renew(pipeline *work);

/* Counts a step, and returns the frame that it takes. */
int pipeline_advance(pipeline *work);

/* Makes the calls of one step. */
bool pipeline_run(pipeline *work, int frame);

bool pipeline_inspect(pipeline *work, bench_report *report);
void pipeline_close(pipeline *work);

/* Returns 2 for a full list, and otherwise 1. */
int64_t pipeline_entries_per_pair(const pipeline *work);

/* Returns the size of the output arrays for `entries` entries, in bytes. */
int64_t pipeline_output_bytes(const pipeline *work, int64_t entries);

/* Fails with the message in work->error unless `status` is ABUT_OK. */
bool pipeline_ok(const pipeline *work, abut_status status);

#endif
