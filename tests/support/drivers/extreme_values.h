#ifndef TESTS_EXTREME_VALUES_H
#define TESTS_EXTREME_VALUES_H

/* Generates a few particles, a box and a reach that ignore the limits: zeros, NaNs, subnormal and
 * enormous numbers. The library must refuse them or find the oracle's pairs. */
void try_extreme_numbers(void);

/* Does the same for walls and their poses, which rounding keeps from the oracle. The library must
 * refuse them, or list entries with finite numbers and unit normals. */
void try_extreme_walls(void);

#endif
