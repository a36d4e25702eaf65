add_library(test_stl_checks STATIC checks.c)
target_compile_definitions(test_stl_checks PRIVATE _GNU_SOURCE)
target_link_libraries(test_stl_checks PUBLIC abut_stl m)

add_executable(test_stl reader.c)
target_link_libraries(test_stl PRIVATE test_stl_checks)
target_link_options(test_stl PRIVATE LINKER:--wrap=calloc,--wrap=realloc)
add_test(NAME stl COMMAND test_stl)

if(ABUT_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz_stl fuzz_stl.c)
  target_link_options(fuzz_stl PRIVATE -fsanitize=fuzzer)
  file(COPY seeds/ DESTINATION corpus)
  add_test(NAME fuzz_stl COMMAND fuzz_stl -seed=1 -runs=5000 corpus)
else()
  # Without libFuzzer the file is still compiled, and so it is linted.
  add_library(fuzz_stl OBJECT fuzz_stl.c)
endif()
target_link_libraries(fuzz_stl PRIVATE test_stl_checks)
