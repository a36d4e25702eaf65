/* This header includes what every test program uses. */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include "check.h"
#include "random.h"
#include "runner.h"
#include "scope.h"
#include "support/fixtures/handles.h"
#include "support/fixtures/input.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Checks that a call is refused, with a message that has one of the alternatives in `words`. */
#define REFUSED_FOR(words, ...) (RETURNS(ABUT_ERROR_ARGUMENT, __VA_ARGS__), ERROR_NAMES(-1, words))

#endif
