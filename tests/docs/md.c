/* Runs the time step of molecular.md on three atoms in a row. The first repels the last across the
 * box's face, and has the second in its skin. With ON_CUDA it runs the GPU's blocks instead. */
#include "md.h"
#include "expect.h"

#include <string.h>
#ifdef ON_CUDA
#include "device.h"
#endif

enum { COUNT = 3, CAPACITY = 8 };

abut_grid *grid;
abut_result *result;
abut_particles atoms;
abut_reach reach;

static const double box[9] = {10, 0, 0, 0, 10, 0, 0, 0, 10};
static double positions[COUNT][3] = {{1, 5, 5}, {3.625, 5, 5}, {9, 5, 5}}, force[COUNT][3];

static void create(int32_t backend, void *stream, const void *x) {
  const int32_t memory = stream ? ABUT_MEMORY_DEVICE : ABUT_MEMORY_HOST, count = COUNT;
#include "molecular/ABUT_PERIODIC_XYZ.inc"
#include "molecular/abut_grid_create.inc"
}

static abut_pairs reserve(abut_geometry_view *geometry) {
  const int64_t capacity = CAPACITY;
  abut_pairs list = {.size = sizeof list};
  abut_geometry_view view;
#include "molecular/abut_grid_reserve.inc"
  EXPECT(list.rows == COUNT && list.offsets && list.j);
  *geometry = view;
  return list;
}

static void expect_forces(void) {
  for (int i = 0; i < COUNT; i++)
    EXPECT(force[i][0] == 4 * ((positions[i][0] == 1) - (positions[i][0] == 9)));
  memset(force, 0, sizeof force);
}

#ifdef ON_CUDA

static void run(void) {
  cudaStream_t stream = create_stream();
  void *x = upload(positions, sizeof positions), *sums = upload(force, sizeof force);
  create(ABUT_BACKEND_CUDA, stream, x);
  abut_geometry_view view;
  const abut_pairs list = reserve(&view);
  replay_steps(stream, COUNT, list, view, x, sums);
  CUDA(cudaMemcpy(force, sums, sizeof force, cudaMemcpyDeviceToHost));
  expect_forces();
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  EXPECT(!cudaFree(x) && !cudaFree(sums) && !cudaStreamDestroy(stream));
}

#else

static double force_over_distance(double squared) { return 8 / squared; }

static void step(double (*x)[3]) {
  double velocities[COUNT][3] = {{0}};
#include "molecular/abut_update.inc"
  EXPECT(list.count == 2);
  expect_forces();
#include "molecular/abut_reorder.inc"
}

static void run(void) {
  abut_geometry_view view;
  create(ABUT_BACKEND_CPU, NULL, positions);
  step(positions);
  reserve(&view);
  step(positions);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
}

#endif

int main(void) {
  run();
  return 0;
}
