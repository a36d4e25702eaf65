find_program(ABUT_LAMMPS_PROGRAM lmp HINTS ${LAMMPS_PREFIX}/bin)
find_program(python python3 NO_CACHE)
if(NOT (ABUT_LAMMPS_PROGRAM AND python))
  message(STATUS "abut: lmp or Python was not found, so the LAMMPS tests are off")
  return()
endif()

function(add_lammps_test name ranks threads)
  set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
  add_test(NAME lammps.${name}
           COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/compare.py
                   ${launch} ${ABUT_LAMMPS_PROGRAM} -- ${launch} ${ARGN})
  set_tests_properties(lammps.${name} PROPERTIES
    ENVIRONMENT "${ABUT_MPI_TEST_ENVIRONMENT};OMP_NUM_THREADS=${threads};OMP_WAIT_POLICY=passive"
    LABELS lammps PROCESSORS 2)
endfunction()

add_lammps_test(one_rank 1 1 $<TARGET_FILE:abut-lmp>)
add_lammps_test(two_ranks 2 1 $<TARGET_FILE:abut-lmp>)
add_lammps_test(two_threads 1 2 $<TARGET_FILE:abut-lmp>)

add_test(NAME lammps.late_plugin COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/late_plugin.py
                                         ${LAMMPS_LINK_LIBRARIES} $<TARGET_FILE:abutplugin>)
set_tests_properties(lammps.late_plugin PROPERTIES
  ENVIRONMENT "${ABUT_MPI_TEST_ENVIRONMENT}" LABELS lammps)
