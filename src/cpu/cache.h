/* What the loops assume of the caches. It affects only speed. */
#ifndef ABUT_CPU_CACHE_H
#define ABUT_CPU_CACHE_H

#include "steps.h"

enum { ABUT_INTS_IN_LINE = ABUT_CACHE_LINE / 4 };

#endif
