/* The handles survive any sequence of calls. */
#include "sequences/sequences.h"
#include "support/harness/test.h"

static void random_calls(void) { run_list_sequence(30); }

TEST_MAIN(SEEDED(random_calls, 600))
