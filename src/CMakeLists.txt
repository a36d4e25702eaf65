find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)

include(CheckCCompilerFlag)
check_c_compiler_flag("-Werror -fstack-clash-protection" ABUT_HAS_STACK_PROBES)

function(abut_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  target_compile_definitions(${target} PRIVATE
    ABUT_STRICT_ARITHMETIC _DEFAULT_SOURCE ${ABUT_ASSERTIONS_OFF})
  # These come after the user's flags, so that not even -ffast-math can change the pair rule.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fno-fast-math;-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")
  # Some stack frames take several pages, and could step over a small stack's guard page.
  if(ABUT_HAS_STACK_PROBES)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fstack-clash-protection>)
  endif()
endfunction()

abut_add_objects(abut_objects
  api/callback_thread.c api/context.c api/grid.c api/private.c api/readback.c api/result.c
  api/system.c api/ticket.c api/tracker.c api/update.c api/validate.c api/validate_walls.c
  api/version.c api/visit.c api/walls.c
  core/runtime/buffer.c core/runtime/call_scope.c core/runtime/error.c core/runtime/step_handle.c
  core/runtime/timer.c
  core/build/build.c core/build/particle_store.c core/build/reorder.c core/build/type_table.c
  core/search/plan.c core/search/search.c core/search/statistics.c
  core/list/refresh.c core/list/result.c
  core/history/tracker.c core/history/update.c core/history/verlet_tracker.c
  core/tree/tree_build.c
  core/walls/distance_field.c core/walls/elements.c core/walls/tree.c core/walls/wall_search.c
  core/walls/wall_tracker.c core/walls/walls.c
  cpu/backend.c cpu/for_each.c cpu/loops.c cpu/tree_loops.c cpu/visit_loops.c cpu/wall_loops.c
  cpu/runtime/copy.c cpu/runtime/parallel_for.c cpu/runtime/scan.c cpu/simd/dispatch.c
  cpu/build/counting_sort.c cpu/build/grid_params.c cpu/build/ingest.c cpu/build/query_order.c
  cpu/search/passes.c cpu/search/row_block.c
  cpu/list/heap_sort.c cpu/list/padding.c cpu/list/status.c cpu/list/update_check.c
  cpu/history/sequential_match.c cpu/tree/key_sort.c cpu/tree/passes.c cpu/walls/passes.c)
set(objects $<TARGET_OBJECTS:abut_objects>)

# Only these copies of the loops use the wider instructions; the processor is asked at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  abut_add_objects(abut_avx2 cpu/loops.c cpu/tree_loops.c cpu/visit_loops.c cpu/wall_loops.c)
  abut_add_objects(abut_avx512 cpu/loops.c cpu/tree_loops.c cpu/visit_loops.c cpu/wall_loops.c)
  target_compile_options(abut_avx2 PRIVATE -DABUT_SIMD_AVX2 ${avx2})
  target_compile_options(abut_avx512 PRIVATE
    -DABUT_SIMD_AVX512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw)
  list(APPEND objects $<TARGET_OBJECTS:abut_avx2> $<TARGET_OBJECTS:abut_avx512>)
endif()

if(ABUT_HAS_CUDA)
  target_sources(abut_objects PRIVATE
    cuda/backend.c cuda/for_each.cu
    cuda/runtime/copy.cu cuda/runtime/device.c cuda/runtime/graph.c cuda/runtime/scan.cu
    cuda/build/counting_sort.cu cuda/build/grid_params.cu cuda/build/ingest.cu
    cuda/build/ingest_fused.cu cuda/build/kept_layout.cu cuda/build/occupancy.cu
    cuda/build/radix_sort.cu cuda/build/sort_filters.cu
    cuda/search/fast_append.cu cuda/search/fast_count.cu cuda/search/fast_fill.cu
    cuda/search/fast_padded.cu cuda/search/general_traversal.cu cuda/search/passes.cu
    cuda/search/query_points.cu
    cuda/list/entries.cu cuda/list/geometry.cu cuda/list/long_rows.cu cuda/list/padding.cu
    cuda/list/row_sort.cu cuda/list/status.cu cuda/list/update_check.cu
    cuda/tree/key_sort.cu cuda/tree/passes.cu cuda/walls/passes.cu)
  # The wall rule must round as it does on the CPU.
  set_property(SOURCE cuda/walls/passes.cu APPEND PROPERTY COMPILE_OPTIONS --fmad=false)
  target_compile_definitions(abut_objects PRIVATE ABUT_WITH_CUDA)
  target_include_directories(abut_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # The library's own CUB kernels must not be merged with a caller's of another version.
  target_compile_definitions(abut_objects PRIVATE CUB_WRAPPED_NAMESPACE=abut_cccl)
  set_property(SOURCE cuda/runtime/device.c APPEND PROPERTY
    COMPILE_DEFINITIONS ABUT_CUDA_ARCHITECTURES="${ABUT_CUDA_ARCHITECTURES}")
endif()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/abut/detail/*.h)
foreach(name abut geometry neighbours visit)
  list(APPEND headers ${PROJECT_SOURCE_DIR}/include/abut/${name}.h)
endforeach()

# Gives a shared library its version, and lets it export only the names that begin with abut_.
function(abut_set_abi library)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/abut.map)
  set_target_properties(${library} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${script})
  target_link_options(${library} PRIVATE LINKER:--version-script=${script})
endfunction()

add_library(abut SHARED ${objects})
add_library(abut_static STATIC ${objects})
add_library(abut::abut ALIAS abut)
add_library(abut::static ALIAS abut_static)
abut_set_abi(abut)
set_target_properties(abut_static PROPERTIES OUTPUT_NAME abut EXPORT_NAME static)

foreach(library abut abut_static)
  target_sources(${library} PUBLIC
    FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
  target_link_libraries(${library} PUBLIC m PRIVATE Threads::Threads)
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C CUDA_RUNTIME_LIBRARY None)
  if(ABUT_HAS_CUDA)
    target_link_libraries(${library} PRIVATE CUDA::cudart_static stdc++ ${CMAKE_DL_LIBS})
  endif()
endforeach()

# A program that gets libgomp ahead of LLVM's runtime splits its OpenMP calls between the two. Both
# serve gcc's code, so the program's own compiler chooses. Only LLVM's serves clang's code.
target_link_libraries(abut PRIVATE OpenMP::OpenMP_C)
if(gomp IN_LIST OpenMP_C_LIB_NAMES)
  target_link_libraries(abut_static PRIVATE -fopenmp)
else()
  target_link_libraries(abut_static PRIVATE OpenMP::OpenMP_C)
endif()
