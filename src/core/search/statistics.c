#include "core/search/statistics.h"

#include "core/build/cell_layout.h"
#include "core/build/cell_list.h"
#include "core/build/particle_store.h"
#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/error.h"
#include "core/runtime/error_flag.h"
#include "core/runtime/timer.h"
#include "core/search/plan.h"
#include "core/search/search_args.h"
#include "core/search/statistics_kernels.h"
#include <abut/abut.h>
#include <abut/detail/grid.h>
#include <abut/detail/pair_rule.h>
#include <stdint.h>
#include <string.h>

/* Runs a counting search for a half list, and then examines every bucket. Its memory is
 * temporary. */
static void gather_bucket_stats(abut_call *call, const abut_grid *grid, uint32_t buckets,
                                abut_bucket_stats *stats) {
  abut_buffer buffer = {0}, scratch = {0};
  abut_bucket_stats *sums = abut_array(call, &buffer, 1, sizeof *sums);
  if (!sums) return;
  const abut_rule rule = abut_symmetric_rule(grid->rule);
  abut_bucket_stats_args args = {.search = abut_search_of(grid, &rule, ABUT_KIND_HALF),
                                 .bucket_stats = sums,
                                 .buckets = buckets,
                                 .cancel = call->cancel};
  const abut_count_output count = {.total = {&sums->pairs, UINT64_MAX},
                                   .distance_tests = &sums->distance_tests};
  args.search.error_flag = &sums->error_flag;
  abut_allocate_search_scratch(call, &scratch, grid->particle_desc.count, &args.search);

  ABUT_RUN(call, zero, sums, sizeof *sums);
  ABUT_RUN(call, count_rows, &args.search, &count);
  ABUT_FOR_EACH(call, abut_examine_buckets, &args,
                abut_exactly(abut_divide_up(buckets, ABUT_BUCKETS_PER_ITEM)));
  abut_copy_now(call, stats, sums, sizeof *stats);
  if (abut_ok(call) && abut_cause_of(stats->error_flag) == ABUT_CAUSE_CANCELLED)
    call->status = abut_report_error(stats->error_flag, 0, 0, call->error);
  abut_release(call->context, &scratch);
  abut_release(call->context, &buffer);
}

static double bytes_held(const abut_grid *grid) {
  int64_t bytes = abut_store_bytes(&grid->store);
  for (int k = 0; k < ABUT_GRID_BUFFERS; ++k) bytes += grid->buffers[k].bytes;
  return (double)bytes;
}

/* Returns the cell width of the fullest level. It is measured along y, where cells are never
 * split. */
static double cell_size(const abut_grid_params *params) {
  return params->level_count ? 1 / abut_fullest_level(params)->scale[1] : 0;
}

/* Divides by 1 in place of 0. */
static double ratio(double part, double whole) { return part / (whole > 0 ? whole : 1); }

/* Appends the time of each stage at `next`, and returns the end of the list. */
static abut_statistic *add_times(const abut_call *call, const abut_grid *grid,
                                 abut_statistic *next) {
  static const char *const names[ABUT_TIMED_STAGES] = {
      "seconds_ingest", "seconds_keys",    "seconds_sort",   "seconds_scan",  "seconds_gather",
      "seconds_count",  "seconds_offsets", "seconds_search", "seconds_order", "seconds_geometry"};
  for (int stage = 0; stage < ABUT_TIMED_STAGES; ++stage)
    *next++ = (abut_statistic){names[stage], abut_timer_seconds(call, &grid->timer, stage)};
  return next;
}

int32_t abut_run_statistics(abut_call *call, abut_grid *grid) {
  abut_grid_params params;
  abut_bucket_stats bucket_stats = {0};
  abut_fetch_params(call, grid, &params);
  if (abut_ok(call) && params.count)
    gather_bucket_stats(call, grid, abut_bucket_count(&params), &bucket_stats);
  if (!abut_ok(call)) return 0;

  grid->distance_tests = bucket_stats.distance_tests;
  double occupied = 0;
  for (int c = 0; c < ABUT_OCCUPANCY_CLASSES; ++c) occupied += (double)bucket_stats.classes[c];
  const abut_statistic statistics[] = {
      {"particles", params.count},
      {"levels", params.level_count},
      {"buckets", abut_bucket_count(&params)},
      {"cell_size", cell_size(&params)},
      {"reach", params.reach},
      {"occupied_buckets", occupied},
      {"largest_occupancy", (double)bucket_stats.largest},
      {"mean_occupancy", ratio(params.count, occupied)},
      {"shared_bucket_share", ratio(occupied - (double)bucket_stats.classes[0], occupied)},
      {"mixed_bucket_share", ratio((double)bucket_stats.mixed, occupied)},
      {"buckets_with_1", (double)bucket_stats.classes[0]},
      {"buckets_with_2", (double)bucket_stats.classes[1]},
      {"buckets_with_3_to_4", (double)bucket_stats.classes[2]},
      {"buckets_with_5_to_8", (double)bucket_stats.classes[3]},
      {"buckets_with_9_to_16", (double)bucket_stats.classes[4]},
      {"buckets_with_17_to_32", (double)bucket_stats.classes[5]},
      {"buckets_with_33_to_64", (double)bucket_stats.classes[6]},
      {"buckets_with_65_or_more", (double)bucket_stats.classes[7]},
      {"candidates", (double)bucket_stats.candidates},
      {"pairs", (double)bucket_stats.pairs},
      {"candidates_per_pair", ratio((double)bucket_stats.candidates, (double)bucket_stats.pairs)},
      {"bytes", bytes_held(grid)}};
  enum { COUNT = sizeof statistics / sizeof *statistics };
  _Static_assert(COUNT + ABUT_TIMED_STAGES <= ABUT_MAX_STATISTICS, "the list has room");
  memcpy(grid->statistics, statistics, sizeof statistics);
  abut_statistic *end = grid->statistics + COUNT;
  if (grid->options.flags & ABUT_GRID_TIMED) end = add_times(call, grid, end);
  return (int32_t)(end - grid->statistics);
}
