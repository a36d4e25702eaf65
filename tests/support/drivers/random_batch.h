/* This driver builds a random batch, and compares three searches of it with the oracle's. */
#ifndef TESTS_RANDOM_BATCH_H
#define TESTS_RANDOM_BATCH_H

#include <stdint.h>

/* The two counts bound the number of particles. */
void run_batch_searches(int64_t min_count, int64_t max_count);

#endif
