/* This driver searches random surfaces, with random poses, boxes and filters. */
#ifndef TESTS_RANDOM_WALLS_H
#define TESTS_RANDOM_WALLS_H

#include "support/oracle/compare_walls.h"

wall_case random_wall_case(int64_t spheres, bool periodic, int32_t type);

/* Compares a search with the oracle's, and returns what expect_wall_list does. */
int64_t run_wall_search(int64_t spheres, bool periodic);

#endif
