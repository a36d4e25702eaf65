# Builds the Python package. `pip install .` uses this file, and a plain build leaves an importable
# copy in BUILD/python.

macro(skip_package why)
  if(SKBUILD)
    message(FATAL_ERROR "abut: ${why}, which the Python package needs")
  endif()
  message(STATUS "abut: ${why}, so the Python package is off")
  return()
endmacro()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  skip_package("no C++ compiler was found")
endif()
enable_language(CXX)

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  skip_package("Python 3.11 or later, with its headers, was not found")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET HINTS ${nanobind_hint})
if(NOT nanobind_FOUND OR nanobind_VERSION VERSION_LESS 2.10)
  skip_package("nanobind 2.10 or later was not found")
endif()

set(package ${PROJECT_BINARY_DIR}/python/abut)
# Our warnings are for our sources, and not for nanobind's, which are compiled here too.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
nanobind_add_module(abut_python FREE_THREADED NB_SUPPRESS_WARNINGS
                    native/allocator.cpp native/input.cpp native/interrupt.cpp native/module.cpp native/output.cpp
                    native/tracker.cpp native/walls.cpp)
target_compile_options(abut_python PRIVATE ${warnings})
target_link_libraries(abut_python PRIVATE abut::static)
# This option keeps our CUDA runtime apart from the ones that CuPy and PyTorch load.
target_link_options(abut_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(abut_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}$<0:>
  CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${ABUT_WERROR})

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/abut abut/*.py* abut/py.*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/abut/${source} ${package}/${source} SYMBOLIC)
endforeach()

if(ABUT_TESTS) # The tests are added here, since Python was found in this directory.
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python ${PROJECT_BINARY_DIR}/tests/python)
endif()

if(SKBUILD)
  install(TARGETS abut_python LIBRARY DESTINATION abut COMPONENT python)
  install(TARGETS abut_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
