// Declares the call that the plugin and the launcher share.
#ifndef ABUT_LAMMPS_INSTALL_HPP
#define ABUT_LAMMPS_INSTALL_HPP

#include <lammps.h>

namespace abut_lammps {

// Has abut build the pair lists of this LAMMPS from its next run on, or says in the log why not.
void install(LAMMPS_NS::LAMMPS &lammps);

} // namespace abut_lammps

#endif
