# Each test program takes the back end as its argument, as support/harness/runner.h describes.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/include
                                               ${CMAKE_CURRENT_SOURCE_DIR})
string(LENGTH "${ABUT_SANITIZE}" sanitizers)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE SANITIZED=$<BOOL:${sanitizers}>)
# The oracle follows the pair rule, which has no fused multiply-add.
target_compile_options(test_support PUBLIC $<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>)
target_link_libraries(test_support PUBLIC Threads::Threads OpenMP::OpenMP_C m)
if(ABUT_HAS_CUDA)
  target_compile_definitions(test_support PUBLIC TEST_WITH_CUDA)
  target_link_libraries(test_support PUBLIC CUDA::cudart_static)
endif()

add_custom_target(library_tests)

# The library promises to work in 64 KB of stack. A sanitizer's frames are much larger.
if(NOT ABUT_SANITIZE)
  set(small_stacks OMP_STACKSIZE=64K)
endif()

# Builds test_NAME from `source` and SOURCES, and registers NAME.cpu and NAME.cuda, or only the back
# end in ONLY. The back ends in HUGE get the label `huge`, and all of them get LABELS.
# WITH_SIMULATION links the simulator of stepping/simulation.
function(add_library_test name source)
  cmake_parse_arguments(PARSE_ARGV 2 test "WITH_SIMULATION" "LIBRARY;ONLY" "HUGE;LABELS;SOURCES")
  if(NOT test_ONLY)
    set(test_ONLY cpu cuda)
  endif()
  if(NOT test_LIBRARY)
    set(test_LIBRARY abut::abut)
  endif()
  if(ABUT_HAS_CUDA OR cpu IN_LIST test_ONLY)
    add_executable(test_${name} ${source} ${test_SOURCES})
    target_link_libraries(test_${name} PRIVATE $<$<BOOL:${test_WITH_SIMULATION}>:test_simulation>
                                               test_support ${test_LIBRARY})
    add_dependencies(library_tests test_${name})
    set(command test_${name})
  else()
    set(command sh -c "echo skipped: built without CUDA && exit 77")
  endif()
  foreach(backend IN LISTS test_ONLY)
    set(labels library ${test_LABELS})
    if(backend STREQUAL cuda)
      list(APPEND labels gpu)
    endif()
    if(backend IN_LIST test_HUGE)
      list(APPEND labels huge)
    endif()
    add_test(NAME ${name}.${backend} COMMAND ${command} ${backend})
    # The tests start more threads than there may be cores, where spinning is very slow.
    set_tests_properties(${name}.${backend} PROPERTIES
      SKIP_RETURN_CODE 77 LABELS "${labels}" ENVIRONMENT "OMP_WAIT_POLICY=passive;${small_stacks}")
  endforeach()
endfunction()

add_library_test(oracle unit/oracle.c ONLY cpu)

# These tests include the library's internal headers, and so link the static library.
function(add_unit_test name)
  add_library_test(${name} unit/${name}.c LIBRARY abut::static ${ARGN})
  if(TARGET test_${name})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  endif()
endfunction()
add_unit_test(cell_layout)
add_unit_test(distance_tests)
add_unit_test(pair_table ONLY cpu)
add_unit_test(prefilter ONLY cpu)
add_unit_test(row_sort ONLY cpu)

add_library_test(known_answers search/known_answers.c)
add_library_test(random_geometry search/random_geometry.c)
add_library_test(same_bytes search/determinism.c LABELS threads)
add_library_test(crowds search/dense_cells.c)
add_library_test(uneven_scenes search/uneven_scenes.c)
add_library_test(inspection search/statistics.c)
add_library(test_visits STATIC
  search/iterator_checks.c search/iterator_caller.c search/iterator_caller_inline.c
  $<$<BOOL:${ABUT_HAS_CUDA}>:search/iterator_caller.cu>)
target_link_libraries(test_visits PUBLIC test_support abut::abut)
add_library_test(neighbours search/iterator.c LIBRARY test_visits)
add_library_test(query_visits search/iterator_queries.c LIBRARY test_visits)
set_source_files_properties(search/iterator_caller.c search/iterator_caller_inline.c PROPERTIES
  COMPILE_OPTIONS "-ffast-math;-ffp-contract=fast")
set_source_files_properties(search/iterator_caller.cu PROPERTIES COMPILE_OPTIONS --use_fast_math)

add_executable(test_isa search/instruction_sets.c)
target_link_libraries(test_isa PRIVATE test_support abut::abut)
add_dependencies(library_tests test_isa)
foreach(isa portable avx2 avx512)
  add_test(NAME isa.${isa} COMMAND test_isa cpu ${isa})
  set_tests_properties(isa.${isa} PROPERTIES
    SKIP_RETURN_CODE 77 LABELS library ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

add_library_test(skins stepping/refresh.c)
add_library_test(events stepping/tracker.c LABELS threads)
add_library_test(event_faults stepping/tracker_errors.c)
add_library_test(update_molecular stepping/update_molecular.c)

# The tests of abut_update share a small simulator, whose force kernel is compiled with fast math.
file(GLOB simulation_sources CONFIGURE_DEPENDS stepping/simulation/*.c)
add_library(test_simulation STATIC ${simulation_sources}
            $<$<BOOL:${ABUT_HAS_CUDA}>:stepping/simulation/caller.cu>)
target_link_libraries(test_simulation PUBLIC test_support)
set_source_files_properties(stepping/simulation/caller.c PROPERTIES
  COMPILE_OPTIONS "-ffast-math;-ffp-contract=fast")
set_source_files_properties(stepping/simulation/caller.cu PROPERTIES
  COMPILE_OPTIONS --use_fast_math)
add_library_test(update stepping/update.c WITH_SIMULATION LABELS threads)
add_library_test(update_rebuilds stepping/update_rebuilds.c WITH_SIMULATION)
add_library_test(update_recovery stepping/update_recovery.c WITH_SIMULATION)
add_library_test(no_conditional_nodes stepping/no_conditional_nodes.c WITH_SIMULATION ONLY cuda)
add_library_test(update_geometry stepping/update_geometry.c WITH_SIMULATION)
add_library_test(reorder stepping/reorder.c WITH_SIMULATION)

add_library_test(wall_answers walls/known_answers.c)
add_library_test(wall_surfaces walls/random_surfaces.c LABELS threads)
add_library_test(wall_properties walls/properties.c)
add_library_test(wall_history walls/history.c)
add_library_test(wall_skin walls/skin.c)
add_library_test(wall_errors walls/errors.c)

add_library_test(batches tree/batches.c)
add_library_test(nearest tree/nearest.c)

add_library_test(reserved async/reserved.c)
add_library_test(tickets async/tickets.c LABELS threads)
add_library_test(cuda_streams async/cuda_streams.c
  ONLY cuda LIBRARY abut::static LABELS timing SOURCES async/kernels.cu)
add_library_test(update_streams async/update_streams.c WITH_SIMULATION
  ONLY cuda LIBRARY abut::static LABELS timing SOURCES async/kernels.cu)

add_library_test(arguments errors/arguments.c)
add_library_test(list_options errors/list_options.c)
add_library_test(bad_data errors/bad_data.c)
add_library_test(limits errors/limits.c)
add_library_test(out_of_memory errors/out_of_memory.c LIBRARY test_visits)
add_library_test(update_arguments errors/update_arguments.c WITH_SIMULATION)

# The fuzzer runs the same sequences of calls as these tests.
add_library(test_sequences STATIC
  errors/sequences/lists.c errors/sequences/updates.c errors/sequences/walls.c)
target_link_libraries(test_sequences PUBLIC test_simulation test_visits)
add_library_test(any_order errors/call_sequences.c LIBRARY test_sequences)
add_library_test(update_sequences errors/update_sequences.c LIBRARY test_sequences)
add_library_test(wall_sequences errors/wall_sequences.c LIBRARY test_sequences)

add_library_test(threads environment/threads.c LABELS threads)
add_library_test(cancel environment/cancel.c LABELS threads)
add_library_test(fork environment/fork.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library_test(float_modes environment/float_modes.c ONLY cpu)
endif()
if(ABUT_HAS_CUDA)
  add_library_test(device_contexts environment/device_contexts.c ONLY cpu LIBRARY abut::static)
  file(STRINGS environment/device_contexts.c wrapped REGEX "^WRAP\\(")
  string(REGEX MATCHALL "WRAP\\([A-Za-z]+" wrapped "${wrapped}")
  list(TRANSFORM wrapped REPLACE "WRAP\\(" "LINKER:--wrap=")
  target_link_options(test_device_contexts PRIVATE ${wrapped})
endif()

add_library_test(long_run scale/long_run.c HUGE cuda)
add_library_test(large scale/large.c)
add_library_test(huge scale/huge.c HUGE cpu cuda)

add_library_test(frozen_api compatibility/frozen_api.c)
add_library_test(structs compatibility/struct_sizes.c)

# Compares what a shared library exports with the list of symbols in the file `expected`.
function(add_symbols_test name library expected label)
  add_test(NAME ${name}
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:${library}>
            -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/${expected}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compatibility/check_symbols.cmake)
  set_tests_properties(${name} PROPERTIES LABELS ${label})
endfunction()
add_symbols_test(exported_symbols abut compatibility/exported_symbols.txt library)

add_test(NAME view_version COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/compatibility/check_view_version.cmake)
set_tests_properties(view_version PROPERTIES LABELS library)

# Without libFuzzer the source is still compiled, and so it is linted.
function(add_fuzzer name source library)
  if(ABUT_SANITIZE MATCHES fuzzer-no-link)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_fuzzer(fuzz_api errors/fuzz_api.c test_sequences)
if(ABUT_SANITIZE MATCHES fuzzer-no-link)
  add_dependencies(library_tests fuzz_api)
  add_test(NAME fuzz_api COMMAND fuzz_api -seed=1 -runs=1000 -max_len=2048 -len_control=0)
  set_tests_properties(fuzz_api PROPERTIES LABELS library ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()
