// Defines abut-lmp, which takes the arguments of `lmp`, for a LAMMPS that cannot load plugins.
#include "install.hpp"

#include <input.h>
#include <library.h>

#include <dlfcn.h>

#include <cstdio>
#include <exception>

using LAMMPS_NS::LAMMPS;

// The `clear` command makes a new Neighbor, and then calls this function. The dynamic linker
// prefers this definition to the one in liblammps.
__attribute__((visibility("default"))) void LAMMPS::post_create() {
  using Function = void (*)(LAMMPS *);
  reinterpret_cast<Function>(dlsym(RTLD_NEXT, "_ZN9LAMMPS_NS6LAMMPS11post_createEv"))(this);
  abut_lammps::install(*this);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  try {
    LAMMPS lammps(argc, argv, MPI_COMM_WORLD);
    abut_lammps::install(lammps); // A library that binds its own calls skips the function above.
    lammps.input->file();
  } catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  lammps_kokkos_finalize();
  lammps_python_finalize();
  lammps_mpi_finalize();
}
