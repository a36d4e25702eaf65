/* Runs the blocks of sph.md on three particles in a row, which are out of cell order. Those of
 * masses 1 and 3 are neighbours. With ON_CUDA it runs the GPU's blocks instead. */
#include "sph.h"
#include "expect.h"

#ifdef ON_CUDA
#include "device.h"
#endif

enum { COUNT = 3 };

abut_grid *grid;
abut_particles particles;
abut_reach reach;

typedef struct fluid {
  float positions[COUNT][3], velocities[COUNT][3], mass[COUNT], density[COUNT];
} fluid;

static fluid water = {.positions = {{5.5F, 0, 0}, {0, 0, 0}, {5, 0, 0}}, .mass = {1, 2, 3}};

static void create(int32_t backend, void *stream, const void *positions) {
  const int32_t memory = stream ? ABUT_MEMORY_DEVICE : ABUT_MEMORY_HOST, count = COUNT;
  const double support = 1;
#include "sph/abut_grid_create.inc"
}

static void expect_densities(void) {
  const float by_mass[] = {0, 1 + 3 * 0.75F, 2, 3 + 0.75F};
  for (int i = 0; i < COUNT; i++) {
    EXPECT(fabsf(water.density[i] - by_mass[(int)water.mass[i]]) < 1e-5F);
    water.density[i] = 0;
  }
}

#ifdef ON_CUDA

int main(void) {
  cudaStream_t stream = create_stream();
  fluid *copy = upload(&water, sizeof water);
  create(ABUT_BACKEND_CUDA, stream, copy->positions);
  replay_steps(stream, COUNT, copy->positions, copy->velocities, copy->mass, copy->density);
  CUDA(cudaMemcpy(&water, copy, sizeof water, cudaMemcpyDeviceToHost));
  expect_densities();
  abut_grid_destroy(grid);
  CUDA(cudaFree(copy));
  CUDA(cudaStreamDestroy(stream));
  return 0;
}

#else

static float weight(float squared) { return 1 - squared; }

static float distance_squared(const float *from, const float *to) {
  return (to[0] - from[0]) * (to[0] - from[0]);
}

int main(void) {
  const int32_t count = COUNT;
  float(*positions)[3] = water.positions, (*velocities)[3] = water.velocities;
  float *mass = water.mass, *density = water.density;
  abut_result *result;
  create(ABUT_BACKEND_CPU, NULL, positions);
#include "sph/abut_reorder.inc"
#include "sph/omp.inc"
  EXPECT(mass[1] != 2);
  expect_densities();
#include "sph/abut_search.inc"
  expect_densities();
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return 0;
}

#endif
