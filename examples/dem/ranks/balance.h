#ifndef DEM_RANKS_BALANCE_H
#define DEM_RANKS_BALANCE_H

#include "slab.h"

/* Collective. Cuts the range of y from -`half_length` to `half_length` into slabs with about equal
 * numbers of grains, and moves each grain to its slab's rank. */
void balance(slab *s, double half_length);

#endif
