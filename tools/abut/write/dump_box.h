/* The box of a dump is chosen so that LAMMPS keeps every particle. */
#ifndef ABUT_COMMAND_DUMP_BOX_H
#define ABUT_COMMAND_DUMP_BOX_H

#include "frame_result.h"

/* Returns the frame's box, with each open axis made long enough to hold the particles. */
struct box dump_box(const struct frame_result *result);

/* True unless a lies along +x, b in the upper xy half plane, and c above that plane. */
bool is_general_triclinic(const struct box *box);

#endif
