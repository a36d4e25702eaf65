function(add_python_test name labels)
  add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -B -m ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(python.${name} PROPERTIES
    LABELS "python;${labels}" ENVIRONMENT OMP_WAIT_POLICY=passive
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
    SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "No module named '?(pytest|numpy|hypothesis)")
endfunction()

set(pytest pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
add_python_test(cpu "" ${pytest} -m "not gpu")
add_python_test(cuda gpu ${pytest} -m gpu)

# The benchmark fails unless all its ways of stepping agree.
add_python_test(benchmark "" python_steps --counts 500)
add_python_test(walls_benchmark "" python_walls --counts 500)
add_python_test(calls_benchmark "" python_calls --scale 0.002 --seconds 0.001)
add_python_test(uneven_scenes "" uneven_scenes --count 2e3 --repetitions 1)
set_property(TEST python.benchmark python.walls_benchmark python.calls_benchmark
             python.uneven_scenes APPEND PROPERTY
  ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/benchmarks)
