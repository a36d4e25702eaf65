/* A simulation on abut_update keeps its history through any calls, and any failed allocation. */
#include "sequences/sequences.h"
#include "support/harness/test.h"

static void random_calls(void) { run_update_sequence(20); }

TEST_MAIN(SEEDED(fail_each_allocation_of_updates, 2), SEEDED(random_calls, 32))
