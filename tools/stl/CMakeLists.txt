add_library(abut_stl STATIC stl.c)
target_include_directories(abut_stl PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

if(ABUT_TESTS)
  add_executable(test_stl ${PROJECT_SOURCE_DIR}/tests/stl/reader.c)
  target_link_libraries(test_stl PRIVATE abut_stl)
  add_test(NAME stl COMMAND test_stl)
endif()
