/* The walls come from the STL files of --wall, and are numbered from 0 in that order. */
#ifndef ABUT_COMMAND_WALLS_H
#define ABUT_COMMAND_WALLS_H

#include "options.h"

#include <abut/abut.h>

/* Reads the files into one set of walls, on the grid's back end. */
bool load_walls(const struct options *options, abut_grid *grid, abut_walls **walls,
                struct failure *failure);

#endif
