/* Runs the C blocks of visits.md on four particles in a row. The first is within reach of the
 * second, and of the last across the box's face; the third is alone. */
#include "expect.h"

#include <abut/neighbours.h>
#include <abut/visit.h>

enum { COUNT = 4 };

static const float mass[COUNT] = {1, 2, 3, 4};

static double weight(double distance_squared) { return 1 - distance_squared; }

static void expect_densities(const double density[COUNT]) {
  const double expected[COUNT] = {2 * 0.4375 + 4 * 0.75, 0.4375, 0, 0.75};
  for (int i = 0; i < COUNT; i++) EXPECT(fabs(density[i] - expected[i]) < 1e-5);
}

static void sums_by_macro(abut_visitor visitor) {
  double density[COUNT] = {0};
#include "visits/omp.inc"
  expect_densities(density);
}

static void sums_at_probes(const abut_grid *grid, abut_grid_options options, abut_reach reach) {
  const double points[][3] = {{5, 5, 5}, {20, 5, 5}};
  const abut_particles probes = {.size = sizeof probes, .count = 2, .x = points};
  double probed[2] = {0};
  abut_grid *probe_grid;
#include "visits/abut_query_visitor.inc"
  EXPECT(fabs(probed[0] - 3) < 1e-5 && fabs(probed[1] - 5 * 0.9375) < 1e-5);
  abut_grid_destroy(probe_grid);
}

static void sums_by_rows(const abut_grid *grid) {
  double density[COUNT] = {0};
#include "visits/abut_row_block.inc"
  expect_densities(density);
}

static void sums_by_iterator(const abut_grid *grid) {
  double density[COUNT] = {0};
  for (int32_t i = 0; i < COUNT; i++) {
#include "visits/abut_neighbours_of.inc"
  }
  expect_densities(density);
}

int main(void) {
  const double x[COUNT][3] = {{0.25, 5, 5}, {1, 5, 5}, {5, 5, 5}, {9.75, 5, 5}};
  const double box[9] = {10, 0, 0, 0, 10, 0, 0, 0, 10};
  const abut_particles particles = {
      .size = sizeof particles, .count = COUNT, .x = x, .box = box, .periodic = ABUT_PERIODIC_XYZ};
  const abut_reach reach = {.size = sizeof reach, .cutoff = 1};
  const abut_grid_options options = {
      .size = sizeof options, .backend = ABUT_BACKEND_CPU, .flags = ABUT_GRID_VISITS};
  abut_grid *grid;
  abut_visitor visitor;
  CHECK(abut_grid_create(&options, &grid, &error));
  CHECK(abut_build(grid, &particles, &reach, &error));
  CHECK(abut_grid_visitor(grid, &visitor, &error));
  sums_by_macro(visitor);
  sums_at_probes(grid, options, reach);
  sums_by_rows(grid);
  sums_by_iterator(grid);
  abut_grid_destroy(grid);
  return 0;
}
