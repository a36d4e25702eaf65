add_library(abut_stl STATIC stl.c)
target_include_directories(abut_stl PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

if(ABUT_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/stl ${PROJECT_BINARY_DIR}/tests/stl)
endif()
