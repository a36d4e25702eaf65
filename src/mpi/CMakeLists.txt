# abut::mpi and abut::mpi_static: a separate library, on the public API and api/private.h.

if(NOT MPI_C_FOUND)
  message(STATUS "abut: MPI was not found, so the MPI library is off")
  return()
endif()

add_library(abut_mpi SHARED)
add_library(abut_mpi_static STATIC)
add_library(abut::mpi ALIAS abut_mpi)
add_library(abut::mpi_static ALIAS abut_mpi_static)
foreach(target abut_mpi abut_mpi_static)
  target_sources(${target}
    PRIVATE communicator.c consensus.c context.c domain.c exchange.c exclusions.c halo_bins.c
            halo_exact.c halo_interior.c halo_plan.c input.c migration.c particles.c rendezvous.c
            rows.c selection.c track.c update.c
    PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
           FILES ${PROJECT_SOURCE_DIR}/include/abut/mpi.h)
  target_include_directories(${target} PRIVATE ..)
  # halo_metric.h rounds by adding a constant, and two ranks must get the same bits from it.
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off -fno-trapping-math)
  target_compile_definitions(${target} PRIVATE ABUT_STRICT_ARITHMETIC ${ABUT_ASSERTIONS_OFF})
  target_link_libraries(${target} PUBLIC MPI::MPI_C PRIVATE m)
  string(REPLACE "abut_" "" name ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME abut_mpi C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
endforeach()
target_link_libraries(abut_mpi PUBLIC abut::abut)
target_link_libraries(abut_mpi_static PUBLIC abut::static)
abut_set_abi(abut_mpi)
set_target_properties(abut_mpi PROPERTIES INSTALL_RPATH $ORIGIN
  INSTALL_RPATH_USE_LINK_PATH ON) # on a cluster, MPI is seldom where the loader looks
