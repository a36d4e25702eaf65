/* Runs the C blocks of batches.md. */
#include "expect.h"

static int bonds[3], index_sums[3];

static void add_bond(int64_t system, int32_t i, int32_t j) {
  bonds[system]++;
  index_sums[system] += 10 * i + j;
}

int main(void) {
  double second_distance[4] = {0};
  abut_pairs pairs = {.size = sizeof pairs};
  abut_grid *grid;
  abut_result *result;
  CHECK(abut_grid_create(NULL, &grid, &error));
#include "batches/system_offsets.inc"
  EXPECT(bonds[0] == 1 && bonds[1] == 0 && bonds[2] == 2);
  EXPECT(index_sums[0] == 1 && index_sums[2] == 23 + 34);
  abut_result_destroy(result);

#include "batches/ABUT_REACH_NEAREST.inc"
  EXPECT(pairs.j[0] == 1 && pairs.j[1] == 3 && pairs.shift[3] == -1);
  EXPECT(second_distance[0] == 1.5 && second_distance[2] == 2 && second_distance[3] == 1.5);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return 0;
}
