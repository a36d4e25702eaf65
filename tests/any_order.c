/* The handles survive any sequence of calls. */
#include "support/any_order.h"
#include "support/test.h"

static void random_calls(void) { call_in_any_order(30); }

TEST_MAIN(SEEDED(random_calls, 300))
