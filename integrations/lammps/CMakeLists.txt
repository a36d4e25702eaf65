# Builds abutplugin.so, and abut-lmp if liblammps can be linked.

set(ABUT_LAMMPS_SOURCE "" CACHE PATH "The source tree of a LAMMPS that has installed no headers")

if(ABUT_LAMMPS_SOURCE)
  set(headers ${ABUT_LAMMPS_SOURCE}/src)
  file(STRINGS ${headers}/version.h date REGEX "define LAMMPS_VERSION")
  string(REGEX MATCH "([0-9]+) ([A-Za-z]+) ([0-9]+)" date "${date}")
  string(FIND JanFebMarAprMayJunJulAugSepOctNovDec "${CMAKE_MATCH_2}" month)
  math(EXPR version "${CMAKE_MATCH_3} * 10000 + (${month} / 3 + 1) * 100 + ${CMAKE_MATCH_1}")
else()
  # LAMMPS's CMake package is not used, since it stops with an error if `lmp` is not installed.
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(LAMMPS QUIET IMPORTED_TARGET liblammps)
  endif()
  set(headers ${LAMMPS_INCLUDEDIR}/lammps)
  set(version ${LAMMPS_VERSION})
  if(version MATCHES "^([0-9]+)\\.([0-9]+)\\.([0-9]+)")
    math(EXPR version "${CMAKE_MATCH_1} * 10000 + ${CMAKE_MATCH_2} * 100 + ${CMAKE_MATCH_3}")
  endif()
endif()

include(CheckLanguage)
if(EXISTS ${headers}/neighbor.h)
  check_language(CXX)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT (EXISTS ${headers}/neighbor.h AND CMAKE_CXX_COMPILER AND MPI_C_FOUND))
  message(STATUS "abut: MPI or the headers of LAMMPS were not found, so the LAMMPS plugin is off")
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

add_library(abut_lammps OBJECT exclusions.cpp neighbor.cpp pair_list.cpp)
target_include_directories(abut_lammps SYSTEM PUBLIC ${headers} missing_headers)
target_compile_options(abut_lammps PUBLIC ${LAMMPS_CFLAGS_OTHER})
target_compile_definitions(abut_lammps PUBLIC ABUT_LAMMPS_VERSION=${version} OMPI_SKIP_MPICXX
                                              MPICH_SKIP_MPICXX)
target_link_libraries(abut_lammps PUBLIC abut::abut MPI::MPI_C)
set_target_properties(abut_lammps PROPERTIES POSITION_INDEPENDENT_CODE ON)

# LAMMPS loads every file in LAMMPS_PLUGIN_PATH whose name ends in plugin.so.
add_library(abutplugin MODULE plugin.cpp)
target_link_libraries(abutplugin PRIVATE abut_lammps)
set_target_properties(abutplugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lammps
  INSTALL_RPATH $ORIGIN/../.. INSTALL_RPATH_USE_LINK_PATH ON)
# Only this component installs them, so that abut's own packages do not depend on LAMMPS.
set(component COMPONENT lammps EXCLUDE_FROM_ALL OPTIONAL)
if(ABUT_INSTALL)
  install(TARGETS abut LIBRARY ${component} NAMELINK_SKIP)
  install(TARGETS abutplugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/lammps/plugins ${component})
endif()
if(ABUT_LAMMPS_SOURCE)
  message(STATUS "abut: the plugin is for the source of LAMMPS ${version}, so abut-lmp is off")
  return()
endif()

add_executable(abut-lmp launcher.cpp)
target_link_libraries(abut-lmp PRIVATE abut_lammps PkgConfig::LAMMPS ${CMAKE_DL_LIBS})
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(abut-lmp PROPERTIES
  INSTALL_RPATH $ORIGIN/${to_libraries} INSTALL_RPATH_USE_LINK_PATH ON)
if(ABUT_INSTALL)
  install(TARGETS abut-lmp ${component})
endif()
if(ABUT_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/lammps ${PROJECT_BINARY_DIR}/tests/lammps)
endif()
