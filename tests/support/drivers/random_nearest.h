/* This driver finds the nearest neighbours in a random cloud, and compares them with the oracle's.
 */
#ifndef TESTS_RANDOM_NEAREST_H
#define TESTS_RANDOM_NEAREST_H

#include <stdint.h>

/* The two counts bound the number of particles. */
void run_nearest_search(int64_t min_count, int64_t max_count);

#endif
