/* Wall contacts keep their history through any calls, and any failed allocation. */
#include "sequences/sequences.h"
#include "support/harness/test.h"

static void random_calls(void) { run_wall_sequence(25); }

TEST_MAIN(SEEDED(fail_each_allocation_of_walls, 2), SEEDED(random_calls, 128))
