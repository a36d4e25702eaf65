# These benchmarks need MPI, but not Google Benchmark. They borrow the examples' back ends.
set(backend ${PROJECT_SOURCE_DIR}/examples/backend)
find_package(OpenMP QUIET COMPONENTS C)

function(add_mpi_benchmark name)
  add_executable(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE _POSIX_C_SOURCE=200809L)
  target_link_libraries(${name} PRIVATE abut::mpi m $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
endfunction()

add_mpi_benchmark(mpi_scaling mpi_scaling.c)
add_mpi_benchmark(mpi_dem mpi_dem.c cpu.c ${backend}/cpu.c)
if(ABUT_HAS_CUDA)
  add_mpi_benchmark(mpi_dem_cuda mpi_dem.c cuda.cu ${backend}/cuda.cu)
endif()
