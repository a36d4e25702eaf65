find_package(OpenMP QUIET COMPONENTS C)

function(add_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE abut::abut m)
endfunction()

add_example(first first.c)
add_example(spheres spheres.c)
add_example(lennard-jones lennard_jones.c)

add_library(drum-mesh OBJECT dem/drum_mesh.c dem/drum_scene.c)
target_link_libraries(drum-mesh PUBLIC abut::abut abut_stl)

# These programs are written once, and linked with each back end's loops. The programs in dem/ share
# one time step.
function(add_simulations suffix loops)
  add_library(example-backend${suffix} OBJECT backend/${loops})
  add_library(dem-step${suffix} OBJECT dem/handles.c dem/simulation.c dem/${loops})
  target_link_libraries(example-backend${suffix} PRIVATE abut::abut)
  target_link_libraries(dem-step${suffix} PRIVATE abut::abut)
  add_example(pour${suffix} dem/pour.c)
  add_example(collisions${suffix} dem/collisions.c)
  add_example(drum${suffix} dem/drum.c dem/vtk_frames.c)
  add_example(wall-checks${suffix} dem/wall_checks.c)
  foreach(name pour collisions drum wall-checks)
    target_link_libraries(${name}${suffix} PRIVATE example-backend${suffix} dem-step${suffix})
  endforeach()
  target_link_libraries(drum${suffix} PRIVATE drum-mesh)
  target_link_libraries(wall-checks${suffix} PRIVATE drum-mesh)
  target_compile_definitions(drum${suffix} PRIVATE _POSIX_C_SOURCE=200809L)
  if(TARGET abut::mpi)
    add_example(drum-mpi${suffix}
      dem/ranks/balance.c dem/ranks/checkpoint.c dem/ranks/drum.c dem/ranks/slab.c)
    target_link_libraries(drum-mpi${suffix}
      PRIVATE abut::mpi drum-mesh example-backend${suffix} dem-step${suffix})
    target_compile_definitions(drum-mpi${suffix} PRIVATE _POSIX_C_SOURCE=200809L)
  endif()
  add_example(dam-break${suffix} dam_break/main.c dam_break/simulation.c dam_break/${loops})
  target_link_libraries(dam-break${suffix} PRIVATE example-backend${suffix})
endfunction()

add_simulations("" cpu.c)
if(OpenMP_C_FOUND)
  target_link_libraries(dam-break PRIVATE OpenMP::OpenMP_C)
endif()
if(ABUT_HAS_CUDA)
  add_simulations(-cuda cuda.cu)
  add_example(lennard-jones-cuda lennard_jones.cu)
  target_link_libraries(lennard-jones-cuda PRIVATE example-backend-cuda)
endif()

if(NOT ABUT_TESTS)
  return()
endif()

function(run_example name)
  add_test(NAME examples.${name} COMMAND ${ARGN})
  # OpenMP threads that spin-wait are very slow while other tests use the cores.
  set_tests_properties(examples.${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
  if(name MATCHES "-cuda$")
    set_tests_properties(examples.${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
  endif()
endfunction()

foreach(name first spheres lennard-jones collisions wall-checks)
  run_example(${name} ${name})
endforeach()
run_example(pour pour 200 pour.dump)
run_example(drum drum -n 200 -s 8000 -f 2 -o drum-frames)
run_example(dam-break dam-break 16)
set_tests_properties(examples.first PROPERTIES PASS_REGULAR_EXPRESSION "^0 touches 1\n$")
# SciPy's cKDTree finds the same contacts among the same spheres.
set_tests_properties(examples.spheres PROPERTIES PASS_REGULAR_EXPRESSION " 182 contacts.*817 and 41567")

if(ABUT_HAS_CUDA)
  run_example(lennard-jones-cuda lennard-jones-cuda)
  run_example(dam-break-cuda dam-break-cuda 16)
  run_example(collisions-cuda collisions-cuda)
  run_example(wall-checks-cuda wall-checks-cuda)
  run_example(drum-cuda drum-cuda -n 200 -s 8000 -f 2)
  run_example(drum-start-cuda drum-cuda -n 200 -s 100) # This one is short enough for a sanitizer.
  run_example(pour-cuda pour-cuda 200 pour-cuda.dump)
endif()
