/* Makes the elements of walls from the caller's numbers, on the host. */
#ifndef ABUT_CORE_WALLS_ELEMENTS_H
#define ABUT_CORE_WALLS_ELEMENTS_H

#include "core/walls/wall_set.h"

/* The function does not write to `vertices`. */
abut_element abut_make_triangle(double vertices[3][3]);

/* Makes a plane or a cylinder, whose z axis is along `direction`, which must not be zero. */
abut_element abut_make_analytic(const double point[3], const double direction[3], double radius);

#endif
