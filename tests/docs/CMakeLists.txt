# Runs the code in the README and in the manual's pages on the C API.

find_package(OpenMP REQUIRED COMPONENTS C)
set(snippets ${CMAKE_CURRENT_BINARY_DIR})

# Writes the LANGUAGE block that holds each of the markers that follow to PAGE/MARKER.inc.
function(extract_all page language)
  file(STRINGS ${PROJECT_SOURCE_DIR}/docs/${page}.md fences REGEX "^```${language}$")
  list(LENGTH fences blocks)
  list(LENGTH ARGN markers)
  if(NOT blocks EQUAL markers)
    message(FATAL_ERROR "${page}.md has ${blocks} ${language} blocks, and ${markers} are tested")
  endif()
  foreach(marker IN LISTS ARGN)
    abut_extract_snippet(${page} ${language} ${marker} ${snippets}/${page}/${marker}.inc)
  endforeach()
endfunction()

function(add_docs_test name)
  add_executable(docs_${name} ${ARGN})
  target_include_directories(docs_${name} PRIVATE ${snippets} ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(docs_${name} PRIVATE abut::abut)
  add_test(NAME docs.${name} COMMAND docs_${name})
  set_tests_properties(docs.${name} PROPERTIES LABELS docs ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

function(add_gpu_docs_test name)
  if(ABUT_HAS_CUDA)
    add_docs_test(${name} ${ARGN})
    target_link_libraries(docs_${name} PRIVATE CUDA::cudart_static)
  else()
    add_test(NAME docs.${name} COMMAND sh -c "echo skipped: built without CUDA && exit 77")
  endif()
  set_tests_properties(docs.${name} PROPERTIES LABELS "docs;gpu" SKIP_RETURN_CODE 77)
endfunction()

abut_extract_snippet(../README c main ${snippets}/readme.c)
add_docs_test(readme ${snippets}/readme.c)
set_tests_properties(docs.readme PROPERTIES PASS_REGULAR_EXPRESSION "^0 touches 1\n$")
add_test(NAME docs.readme_is_the_example COMMAND ${CMAKE_COMMAND} -E compare_files
         ${snippets}/readme.c ${PROJECT_SOURCE_DIR}/examples/first.c)
add_test(NAME docs.references COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/references.cmake)
set_tests_properties(docs.readme_is_the_example docs.references PROPERTIES LABELS docs)

# Builds a guide's program for the CPU from NAME.c, and for the GPU from that and NAME.cu.
function(add_guide_tests name)
  add_docs_test(${name} ${name}.c)
  add_gpu_docs_test(${name}_cuda ${name}.c ${name}.cu)
  if(ABUT_HAS_CUDA)
    target_compile_definitions(docs_${name}_cuda PRIVATE ON_CUDA)
  endif()
endfunction()

extract_all(dem c radius_stride abut_tracker_create apply_contact abut_walls_create
            apply_wall_contact on_contact_ended abut_particle_array abut_grid_reserve)
extract_all(dem cuda __global__ cudaStreamBeginCapture)
extract_all(verlet c abut_tracker_restore)
add_guide_tests(dem)

extract_all(sph c abut_grid_create abut_reorder omp abut_search)
extract_all(sph cuda __global__ cudaStreamBeginCapture)
add_guide_tests(sph)
target_link_libraries(docs_sph PRIVATE OpenMP::OpenMP_C)

extract_all(molecular c ABUT_PERIODIC_XYZ abut_grid_create abut_update abut_reorder
            abut_grid_reserve ghost_count type_count excluded_ids ABUT_LAYOUT_PADDED)
extract_all(molecular cuda __global__ cudaStreamBeginCapture)
add_guide_tests(md)
add_docs_test(molecular molecular.c)

extract_all(search c fprintf abut_grid_create radius_stride stiffness exclusions queries
            abut_tracker_create abut_carry abut_tracker_save abut_refresh)
extract_all(api c abut_allocator)
extract_all(profiling c abut_grid_statistics)
add_docs_test(search search.c)

add_docs_test(features features.c)
target_compile_definitions(docs_features PRIVATE PAGE="${PROJECT_SOURCE_DIR}/docs/features.md")

extract_all(batches c system_offsets ABUT_REACH_NEAREST)
add_docs_test(batches batches.c)

extract_all(walls c abut_walls_create stiffness raises abut_tracker_create abut_tracker_save_walls
            abut_update abut_grid_reserve)
add_docs_test(walls walls.c)

extract_all(visits c omp abut_query_visitor abut_row_block abut_neighbours_of)
add_docs_test(visits visits.c)
target_link_libraries(docs_visits PRIVATE OpenMP::OpenMP_C)

extract_all(asynchrony c abut_grid_reserve cudaStreamBeginCapture abut_readback failure)
extract_all(asynchrony cuda count_contacts)
add_gpu_docs_test(asynchrony asynchrony.c kernel.cu)
