/* These functions write numbered files in VTK's legacy format, which ParaView opens as a series. */
#ifndef DEM_VTK_FRAMES_H
#define DEM_VTK_FRAMES_H

#include "simulation.h"
#include "stl.h"

/* Writes FOLDER/grains_FRAME.vtk and FOLDER/drum_FRAME.vtk, and exits if it cannot. */
void write_vtk_frame(const char *folder, int32_t frame, const snapshot *state,
                     const stl_mesh *mesh);

#endif
