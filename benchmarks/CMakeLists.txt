include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  find_package(benchmark QUIET)
endif()
if(NOT benchmark_FOUND)
  message(STATUS "abut: Google Benchmark or a C++ compiler was not found, so the benchmarks are off")
  return()
endif()

add_executable(abut-bench
  harness/case.c harness/case_run.c harness/cpu.c harness/failure.c harness/filters.c
  harness/memory_space.c harness/pipeline.c harness/scene.c harness/shim.cpp baselines/textbook_cpu.c
  steps/cpu.c steps/step.c verlet/cpu.c verlet/run.c verlet/set_up.c verlet/walls.c)
target_compile_definitions(abut-bench PRIVATE
  _POSIX_C_SOURCE=200809L BENCH_SCENES="${PROJECT_BINARY_DIR}/scenes")
target_link_libraries(abut-bench PRIVATE abut::abut benchmark::benchmark m)
set_target_properties(abut-bench PROPERTIES CXX_EXTENSIONS OFF)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(abut-bench PRIVATE OpenMP::OpenMP_C)
endif()

if(ABUT_HAS_CUDA)
  target_sources(abut-bench PRIVATE
    harness/cuda.c harness/device.c baselines/textbook_cuda.cu steps/cuda.cu verlet/cuda.cu)
  target_compile_definitions(abut-bench PRIVATE BENCH_CUDA)
  target_link_libraries(abut-bench PRIVATE CUDA::cudart_static)
endif()

find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp)
if(NANOFLANN_INCLUDE_DIR)
  target_sources(abut-bench PRIVATE baselines/nanoflann.cpp)
  target_compile_definitions(abut-bench PRIVATE BENCH_NANOFLANN)
  target_include_directories(abut-bench SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
endif()

set(TREENSEARCH_SOURCE "" CACHE PATH "A checkout of TreeNSearch, for the benchmarks to compare with")
if(TREENSEARCH_SOURCE)
  set(peer ${TREENSEARCH_SOURCE}/TreeNSearch)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_library(treensearch STATIC ${peer}/source/TreeNSearch.cpp)
  target_compile_options(treensearch PRIVATE -w -O3 -mavx2 -mfma -mbmi2)
  target_include_directories(treensearch SYSTEM PUBLIC ${peer}/include ${peer}/extern)
  target_link_libraries(treensearch PUBLIC OpenMP::OpenMP_CXX)
  target_sources(abut-bench PRIVATE baselines/treensearch.cpp)
  target_compile_definitions(abut-bench PRIVATE BENCH_TREENSEARCH)
  target_link_libraries(abut-bench PRIVATE treensearch)
endif()

if(ABUT_TESTS)
  # These tests run every case, on scenes so small that only the pair totals mean anything.
  function(add_benchmark_test name labels script)
    add_test(NAME benchmarks.${name}
             COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
    set_tests_properties(benchmarks.${name} PROPERTIES
      LABELS "${labels}" SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive
      SKIP_REGULAR_EXPRESSION "No module named '(numpy|scipy|matplotlib)'")
  endfunction()
  set(small --build ${PROJECT_BINARY_DIR} --count 2e3 --repetitions 1)
  add_benchmark_test(cpu python run.py ${small} cpu)
  add_benchmark_test(gpu "python;gpu" run.py ${small} gpu)
  add_benchmark_test(compare python compare.py ${small} --plots ${CMAKE_CURRENT_BINARY_DIR}/plots)
endif()
