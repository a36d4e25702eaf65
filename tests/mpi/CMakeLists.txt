set(environment ${ABUT_MPI_TEST_ENVIRONMENT} OMP_NUM_THREADS=1
  ASAN_OPTIONS=detect_leaks=0) # MPI leaks; the tests' own allocator accounts for our memory

function(add_mpi_test name ranks label target)
  add_test(NAME mpi.${name}
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
                   $<TARGET_FILE:${target}> ${MPIEXEC_POSTFLAGS} ${ARGN})
  set_tests_properties(mpi.${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS "mpi;${label}" PROCESSORS ${ranks} SKIP_RETURN_CODE 77
    TIMEOUT 600)
endfunction()

add_library(mpi_cases OBJECT
  errors.c exchanges.c fp_env.c frozen_api.c halo.c history.c history_failures.c moving_grains.c
  mpi_failures.c ranks.c union.c)
target_link_libraries(mpi_cases PUBLIC test_support abut::mpi)
add_executable(test_mpi main.c)
target_link_libraries(test_mpi PRIVATE mpi_cases)
foreach(ranks 1 2 3 4)
  add_mpi_test(${ranks}.cpu ${ranks} "" test_mpi cpu)
endforeach()
add_mpi_test(1.cuda 1 gpu test_mpi cuda)
add_mpi_test(3.cuda 3 gpu test_mpi cuda)
add_mpi_test(abort 2 "" test_mpi abort)
set_tests_properties(mpi.abort PROPERTIES
  PASS_REGULAR_EXPRESSION "abut: ending the job.*MPI_Isend failed"
  FAIL_REGULAR_EXPRESSION "every call returned")
add_symbols_test(mpi.exported_symbols abut_mpi exported_symbols.txt mpi)

add_fuzzer(fuzz_mpi fuzz_mpi.c mpi_cases)
if(ABUT_SANITIZE MATCHES fuzzer-no-link)
  add_mpi_test(fuzz 2 "" fuzz_mpi -seed=1 -runs=50 -max_len=4096 -len_control=0)
endif()

if(TARGET mpi_scaling) # fails if the ranks' total differs from that of a single process
  add_mpi_test(scaling 4 "" mpi_scaling --count 5000 --steps 1 --check)
  add_mpi_test(scaling_contacts 2 "" mpi_scaling --count 5000 --steps 1 --check --contacts)
  add_mpi_test(dem 2 "" mpi_dem -n 2000 -l 1)
endif()

foreach(drum drum-mpi drum-mpi-cuda)
  if(TARGET ${drum})
    add_test(NAME mpi.${drum} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/drum.sh $<TARGET_FILE:${drum}>
             ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})
    string(REPLACE "-cuda" ";gpu" labels ${drum})
    string(REPLACE "drum-" "" labels "${labels}")
    set_tests_properties(mpi.${drum} PROPERTIES
      ENVIRONMENT "${environment}" LABELS "${labels}" PROCESSORS 3 SKIP_RETURN_CODE 77 TIMEOUT 600)
  endif()
endforeach()

abut_extract_snippet(mpi c main ${CMAKE_CURRENT_BINARY_DIR}/manual.c)
add_executable(mpi_example ${CMAKE_CURRENT_BINARY_DIR}/manual.c)
target_link_libraries(mpi_example PRIVATE abut::mpi)
add_mpi_test(manual 3 "" mpi_example)
set_tests_properties(mpi.manual PROPERTIES PASS_REGULAR_EXPRESSION "299 pairs")

abut_extract_snippet(mpi c total_age ${CMAKE_CURRENT_BINARY_DIR}/manual_update.c)
add_executable(mpi_update_example ${CMAKE_CURRENT_BINARY_DIR}/manual_update.c)
target_link_libraries(mpi_update_example PRIVATE abut::mpi)
add_mpi_test(manual_update 3 "" mpi_update_example)
set_tests_properties(mpi.manual_update PROPERTIES PASS_REGULAR_EXPRESSION "^29 contacts have lasted")
