add_library(fortran_test_support STATIC support.f90)
target_link_libraries(fortran_test_support PUBLIC abut::fortran)
target_compile_options(fortran_test_support PUBLIC
  $<$<Fortran_COMPILER_ID:GNU>:-fcheck=bounds,pointer>)

function(add_fortran_test name source)
  string(REPLACE . _ program test_${name})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE fortran_test_support)
  add_test(NAME ${name}.cpu COMMAND ${program} cpu)
  add_test(NAME ${name}.cuda COMMAND ${program} cuda)
  set_tests_properties(${name}.cuda PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endfunction()

add_fortran_test(fortran lists.f90)
add_fortran_test(fortran.updates updates.f90)
add_fortran_test(fortran.walls walls.f90)
add_fortran_test(fortran.batches batches.f90)
add_fortran_test(fortran.nearest nearest.f90)
add_test(NAME fortran.example COMMAND fortran_example)
add_test(NAME fortran.layout
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/layout.py
                 ${PROJECT_SOURCE_DIR}/include/abut/abut.h ${CMAKE_C_COMPILER}
                 ${CMAKE_Fortran_COMPILER} $<TARGET_PROPERTY:abut_fortran,Fortran_MODULE_DIRECTORY>)
set_tests_properties(fortran.example PROPERTIES
  PASS_REGULAR_EXPRESSION "6 neighbours a site\nsite 1: 2 20 21 381 401 7601\n")

add_executable(test_fortran_visits visits.f90)
target_link_libraries(test_fortran_visits PRIVATE fortran_test_support)
add_test(NAME fortran.visits COMMAND test_fortran_visits)

abut_extract_snippet(fortran fortran abut_visits ${CMAKE_CURRENT_BINARY_DIR}/manual_visits.f90)
add_executable(fortran_manual_visits ${CMAKE_CURRENT_BINARY_DIR}/manual_visits.f90)
target_link_libraries(fortran_manual_visits PRIVATE abut::fortran)
add_test(NAME fortran.manual_visits COMMAND fortran_manual_visits)
set_tests_properties(fortran.manual_visits PROPERTIES PASS_REGULAR_EXPRESSION "^ 1.50 0.75 0.00\n$")

# An optimiser hides the faults of gfortran that read absent arguments, so this copy has none.
get_target_property(module_sources abut_fortran SOURCES)
list(TRANSFORM module_sources PREPEND ${PROJECT_SOURCE_DIR}/bindings/fortran/)
add_executable(test_fortran_unoptimised nearest.f90 support.f90 ${module_sources})
target_compile_options(test_fortran_unoptimised PRIVATE -O0)
target_link_libraries(test_fortran_unoptimised PRIVATE abut::abut)
set_target_properties(test_fortran_unoptimised PROPERTIES
  Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fortran_unoptimised)
add_test(NAME fortran.unoptimised COMMAND test_fortran_unoptimised cpu)

# This program is built here, since Fortran is not enabled in its own folder.
add_executable(test_fortran_1_0 ../compatibility/keywords.f90)
target_link_libraries(test_fortran_1_0 PRIVATE abut::fortran)
add_test(NAME compatibility.fortran COMMAND test_fortran_1_0)

abut_extract_snippet(fortran fortran "program contacts" ${CMAKE_CURRENT_BINARY_DIR}/manual.f90)
add_executable(fortran_manual ${CMAKE_CURRENT_BINARY_DIR}/manual.f90)
target_link_libraries(fortran_manual PRIVATE abut::fortran)
add_test(NAME fortran.manual COMMAND fortran_manual)
set_tests_properties(fortran.manual PROPERTIES PASS_REGULAR_EXPRESSION "^1 touches 2 by 0.10\n$")

abut_extract_snippet(fortran fortran "program steps" ${CMAKE_CURRENT_BINARY_DIR}/manual_steps.f90)
add_executable(fortran_manual_steps ${CMAKE_CURRENT_BINARY_DIR}/manual_steps.f90)
target_link_libraries(fortran_manual_steps PRIVATE abut::fortran)
add_test(NAME fortran.manual_steps COMMAND fortran_manual_steps)
set_tests_properties(fortran.manual_steps PROPERTIES
  PASS_REGULAR_EXPRESSION "^step 6: 10 meets 20\n15 steps in contact\n$")

abut_extract_snippet(fortran fortran "program rolling" ${CMAKE_CURRENT_BINARY_DIR}/manual_walls.f90)
add_executable(fortran_manual_walls ${CMAKE_CURRENT_BINARY_DIR}/manual_walls.f90)
target_link_libraries(fortran_manual_walls PRIVATE abut::fortran)
add_test(NAME fortran.manual_walls COMMAND fortran_manual_walls)
set_tests_properties(fortran.manual_walls PROPERTIES PASS_REGULAR_EXPRESSION "^triangle 1, age 10.0\n$")

abut_extract_snippet(fortran fortran "program structures" ${CMAKE_CURRENT_BINARY_DIR}/manual_batches.f90)
add_executable(fortran_manual_batches ${CMAKE_CURRENT_BINARY_DIR}/manual_batches.f90)
target_link_libraries(fortran_manual_batches PRIVATE abut::fortran)
add_test(NAME fortran.manual_batches COMMAND fortran_manual_batches)
set_tests_properties(fortran.manual_batches PROPERTIES
  PASS_REGULAR_EXPRESSION "^pairs in each system: 1 0\nnearest to 3: 5 4, at 3.25 3.50\n$")
