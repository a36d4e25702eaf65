# Builds abut::fortran, the `abut` module. Its few routines are static, and call the shared library.

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  message(STATUS "abut: no Fortran compiler was found, so the Fortran module is off")
  return()
endif()
enable_language(Fortran)
add_compile_options("$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall;-Wextra>")

set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(abut_fortran STATIC abut.f90 abut_arguments.f90 abut_c.f90 abut_c_types.f90
                                abut_lists.f90 abut_visits.f90 abut_walls.f90)
add_library(abut::fortran ALIAS abut_fortran)
target_include_directories(abut_fortran PUBLIC
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/abut/fortran>)
target_link_libraries(abut_fortran PUBLIC abut::abut)
set_target_properties(abut_fortran PROPERTIES
  EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)

if(ABUT_EXAMPLES OR ABUT_TESTS)
  add_executable(fortran_example example.f90)
  target_link_libraries(fortran_example PRIVATE abut::fortran)
endif()
if(ABUT_TESTS) # The tests are added here, since Fortran is enabled only in this directory.
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/fortran ${PROJECT_BINARY_DIR}/tests/fortran)
endif()
