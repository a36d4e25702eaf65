/* Starts the parallel loop of each pass of a search: append, count or fill. The threads run
 * search.h, except in a fill that can copy its rows from the count cache. */
#include "core/build/ingest_kernels.h"
#include "core/build/query_kernels.h"
#include "core/runtime/bits.h"
#include "core/runtime/call.h"
#include "core/runtime/timer.h"
#include "core/search/search_args.h"
#include "cpu/build/query_order.h"
#include "cpu/functions.h"
#include "cpu/list/count_cache.h"
#include "cpu/list/pass.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel_for.h"
#include "cpu/simd/dispatch.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

/* A chunk has this many queries, a number tuned by measurement. */
enum { QUERY_CHUNK = 512 };

/* A chunk of cached reverse pairs takes about as long as one of queries. */
enum { REVERSE_CHUNK = 8192 };

/* Fewer query points than this take the general traversal, in less time than sorting them would. */
enum { MIN_ORDERED_QUERIES = 16 };

/* Each thread has a workspace. The extra page lets the first workspace start on a page boundary. */
int64_t abut_cpu_search_scratch(abut_call *call, int64_t rows, bool has_query_points) {
  return abut_max_threads(call, rows, QUERY_CHUNK) * (int64_t)ABUT_WORKSPACE_BYTES + ABUT_PAGE +
         (has_query_points ? abut_query_order_bytes(rows) : 0);
}

/* The queries stay as they are if each pair's shift must be checked, or if the result was reserved
 * without room for their order. */
void abut_cpu_order_queries(abut_call *call, const abut_ingest_args *queries,
                            abut_search_args *search) {
  const abut_view *grid = &search->grid.view;
  const int64_t bytes = abut_query_order_bytes(queries->to.count);
  if (!abut_query_count(search) || queries->stats->active < MIN_ORDERED_QUERIES ||
      grid->params->shift_may_overflow ||
      abut_shift_may_overflow(search->grid.box, abut_double_of(queries->stats->extent)) ||
      search->scratch_bytes < bytes + ABUT_WORKSPACE_BYTES + ABUT_PAGE)
    return;
  search->query_order = abut_make_query_order(call, grid, queries, search->scratch);
  search->scratch = (char *)search->scratch + bytes;
  search->scratch_bytes -= bytes;
}

static int64_t chunk_count(const abut_search_args *search) {
  return abut_divide_up(ordered_query_count(search), QUERY_CHUNK);
}

/* Exclusions that only tag their pairs have no effect on a search, so the pass is not given them.
 */
static void for_each_query(abut_call *call, abut_worker *worker, abut_cpu_pass pass) {
  abut_particle_data *all = &pass.search.grid.view.particles;
  if (pass.search.list_kind != ABUT_KIND_QUERIES && pass.search.grid.view.params->only_tags) {
    all->exclusion_offsets = all->excluded_ids = NULL;
    all->exclusions = NULL;
    pass.search.queries = *all;
  }
  abut_parallel_for(call, worker, &pass, ordered_query_count(&pass.search), QUERY_CHUNK);
}

/* Counts the entries of one short chunk in every STRIDE. A dense clump in the sample could make the
 * estimate many times too large, so it is capped. */
int64_t abut_cpu_estimate_entries(abut_call *call, const abut_search_args *search) {
  enum { SAMPLE_CHUNK = 64, STRIDE = 32, MAX_PER_QUERY = 128 };
  const int64_t sampled =
      ordered_query_count(search) / (SAMPLE_CHUNK * STRIDE) * (int64_t)SAMPLE_CHUNK;
  uint64_t entries = 0, error_flag = 0;
  abut_cpu_pass pass = {.search = *search,
                        .kind = COUNT,
                        .count.total = {&entries, (uint64_t)sampled * MAX_PER_QUERY},
                        .skipped_chunks = STRIDE - 1};
  pass.search.error_flag = &error_flag;
  abut_parallel_for(call, abut_cpu_loops(call)->search, &pass, sampled, SAMPLE_CHUNK);
  return sampled ? (int64_t)((double)ABUT_MIN(entries, pass.count.total.limit) / (double)sampled *
                             ordered_query_count(search))
                 : 0;
}

void abut_cpu_append_pairs(abut_call *call, const abut_search_args *search,
                           const abut_append_output *output) {
  const abut_cpu_pass pass = {.search = *search, .kind = APPEND, .append = *output};
  for_each_query(call, abut_cpu_loops(call)->search, pass);
}

void abut_cpu_count_rows(abut_call *call, const abut_search_args *search,
                         const abut_count_output *output) {
  const int64_t chunks = chunk_count(search);
  const count_cache cache = lay_out_count_cache(&output->cache, search, chunks);
  const abut_cpu_pass pass = {.search = *search,
                              .kind = cache.index ? COUNT_AND_CACHE : COUNT,
                              .count = *output,
                              .cache = cache};
  if (cache.index) *cache.index = (cache_index){.block_count = (uint64_t)chunks};
  for_each_query(call, abut_cpu_loops(call)->search, pass);
}

static void fill_reverse_pairs(const void *shared, abut_chunk_queue *queue) {
  const abut_cpu_pass *pass = shared;
  const int32_t *pairs =
      pass->cache.entries + (pass->cache.capacity - pass->cache.index->used_by_reverse_pairs);
  for (abut_chunk chunk; abut_take_chunk(queue, &chunk);)
    for (int64_t k = chunk.begin; k < chunk.end; ++k)
      pass->fill.j[abut_claim_slots(&pass->fill, pairs[2 * k], 1).first] =
          pairs[2 * k + 1] + pass->fill.base;
}

/* Rows that come whole from the blocks of the count cache are sorted as they are copied. Others are
 * sorted afterwards. */
void abut_cpu_fill_rows(abut_call *call, const abut_search_args *search,
                        const abut_fill_output *output) {
  const abut_loops *loops = abut_cpu_loops(call);
  const int64_t chunks = chunk_count(search);
  if (!chunks && output->offsets) return;
  const count_cache cache = lay_out_count_cache(&output->cache, search, chunks);
  const bool cached = cache.index && cache.index->used <= cache.capacity;
  const int64_t reverse_pairs = cached ? (int64_t)cache.index->used_by_reverse_pairs / 2 : 0;
  const bool sorts_afterwards = output->sorted && (!cached || reverse_pairs);
  abut_cpu_pass pass = {.search = *search, .kind = FILL, .fill = *output, .cache = cache};
  pass.fill.sorted &= !sorts_afterwards;
  if (reverse_pairs)
    abut_parallel_for(call, fill_reverse_pairs, &pass, reverse_pairs, REVERSE_CHUNK);
  for_each_query(call, cached ? loops->fill_from_cache : loops->search, pass);
  if (!output->offsets) abut_cpu_pad_rows(call, output, search->owned_rows);
  if (!sorts_afterwards) return;
  abut_begin_stage(call, ABUT_STAGE_ORDER);
  abut_parallel_for(call, loops->sort_rows, output, search->owned_rows, ABUT_ROW_CHUNK);
}
