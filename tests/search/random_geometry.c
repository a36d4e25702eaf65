/* These cases compare searches of seeded random geometry and options with the oracle. They go from
 * simple to combined features, so the first that fails says most about the bug. */
#include "support/drivers/extreme_values.h"
#include "support/drivers/random_search.h"
#include "support/harness/test.h"

static void few_particles(void) {
  run_random_searches((random_search_spec){.max_count = 40, .scenes = 1, .searches = 3});
}

static void many_particles(void) {
  run_random_searches((random_search_spec){
      .min_count = 40, .max_count = full_or_quick(3000, 600), .scenes = 1, .searches = 3});
}

static void one_grid_for_several_scenes(void) {
  run_random_searches((random_search_spec){.max_count = 600, .scenes = 4, .searches = 2});
}

static void filters(void) {
  run_random_searches((random_search_spec){
      .min_count = 2, .max_count = 600, .scenes = 1, .searches = 3, .filters = true});
}

static void queries(void) {
  run_random_searches(
      (random_search_spec){.max_count = 600, .scenes = 1, .searches = 3, .queries = true});
}

static void filtered_queries(void) {
  run_random_searches((random_search_spec){
      .max_count = 600, .scenes = 2, .searches = 2, .filters = true, .queries = true});
}

static void types_tags_and_padded_rows(void) {
  random_search_spec t = {
      .max_count = full_or_quick(2000, 600), .scenes = 2, .searches = 3, .molecular = true};
  t.filters = !one_in(3);
  t.queries = one_in(4);
  run_random_searches(t);
}

/* These scenes give each CPU thread several chunks, and the GPU many blocks and sort passes. */
static void very_many_particles(void) {
  random_search_spec t = {.min_count = full_or_quick(10000, 3000),
                          .max_count = full_or_quick(200000, 6000),
                          .scenes = 1,
                          .searches = 2};
  t.filters = one_in(4);
  t.queries = one_in(4);
  t.molecular = one_in(3);
  run_random_searches(t);
}

TEST_MAIN(SEEDED(few_particles, 200), SEEDED(many_particles, 120),
          SEEDED(one_grid_for_several_scenes, 30), SEEDED(filters, 100), SEEDED(queries, 80),
          SEEDED(filtered_queries, 50), SEEDED(types_tags_and_padded_rows, 160),
          SEEDED(try_extreme_numbers, 400), SEEDED(very_many_particles, 8))
