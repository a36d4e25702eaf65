# Declares the build's switches, and the compiler settings that every target shares.

option(ABUT_CUDA "Build the CUDA back end if nvcc is found" ON)
option(ABUT_CUDA_LOCAL "Build faster, for this machine's GPU alone" OFF)
option(ABUT_TOOLS "Build the abut command" ON)
option(ABUT_MPI "Build the MPI library if MPI is found" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_LAMMPS "Build the LAMMPS plugin if LAMMPS is found" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_FORTRAN "Build the Fortran module if a compiler is found" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_PYTHON "Build the Python package if nanobind is found" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_BENCHMARKS "Build the benchmarks if Google Benchmark is found" ${PROJECT_IS_TOP_LEVEL})
option(ABUT_WERROR "Treat compiler warnings as errors" OFF)
set(ABUT_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  enable_testing()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${ABUT_WERROR})
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wstrict-prototypes;-Wmissing-prototypes>")
# The libraries promise never to abort, so only debug and sanitizer builds keep their assertions.
set(ABUT_ASSERTIONS_OFF $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
if(ABUT_SANITIZE)
  set(ABUT_ASSERTIONS_OFF "")
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${ABUT_SANITIZE};-fno-sanitize-recover=all;-g>")
  add_link_options(-fsanitize=${ABUT_SANITIZE})
endif()

# By default Open MPI refuses to run as root, as in a container, or with more ranks than cores, and
# binds tests that run side by side to the same cores.
set(ABUT_MPI_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_hwloc_base_binding_policy=none)

set(ABUT_HAS_CUDA OFF)
if(ABUT_CUDA)
  include(Cuda)
endif()
