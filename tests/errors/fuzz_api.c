/* This libFuzzer target uses its input as the random choices of a test, which checks the C API
 * against the oracle. */
#include "sequences/sequences.h"
#include "support/drivers/extreme_values.h"
#include "support/drivers/random_batch.h"
#include "support/drivers/random_nearest.h"
#include "support/drivers/random_search.h"
#include "support/drivers/random_walls.h"
#include "support/harness/test.h"

static void list_sequence(void) { run_list_sequence(12); }
static void update_sequence(void) { run_update_sequence(4); }
static void wall_sequence(void) { run_wall_sequence(6); }
static void batch_searches(void) { run_batch_searches(0, 40); }
static void nearest_search(void) { run_nearest_search(0, 40); }
static void wall_search(void) { run_wall_search(below(6), one_in(3)); }

static void searches(void) {
  run_random_searches((random_search_spec){.max_count = 40,
                                           .scenes = 1 + one_in(4),
                                           .searches = 2,
                                           .filters = one_in(2),
                                           .queries = one_in(3),
                                           .molecular = one_in(2)});
}

static void (*const drivers[])(void) = {list_sequence,    update_sequence, wall_sequence,
                                        searches,         searches,        batch_searches,
                                        nearest_search,   wall_search,     try_extreme_numbers,
                                        try_extreme_walls};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  test_backend = ABUT_BACKEND_CPU;
  abort_on_failure = true;
  scope outer = scope_open();
  random_seed(0);
  random_use_bytes(bytes, count);
  drivers[below(LENGTH(drivers))]();
  scope_close(outer);
  return 0;
}
