// Defines the entry point that LAMMPS's plugin loader calls.
#include "install.hpp"

// The loader has no style for pair lists, so the plugin registers none, and is never unloaded.
extern "C" __attribute__((visibility("default"))) void lammpsplugin_init(void *lammps, void *,
                                                                         void *) {
  abut_lammps::install(*static_cast<LAMMPS_NS::LAMMPS *>(lammps));
}
