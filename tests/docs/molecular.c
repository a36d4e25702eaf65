/* Runs the blocks of molecular.md that add options to a list, on a line of three owned atoms and
 * two ghosts. */
#include "expect.h"

static double potential(int64_t i, int32_t j, double distance) {
  return 100 * (double)i + 10 * j + distance;
}

int main(void) {
  const int64_t owned = 3, ghosts = 2;
  const double x[][3] = {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {-2.5, 0, 0}};
  const int32_t types[] = {0, 0, 1, 1, 0};
  const int64_t ids[] = {10, 11, 12, 13, 12}, first_partner[] = {0, 2, 2, 2, 2, 2},
                partner_ids[] = {11, 12};
  const uint8_t partner_tags[] = {0, 3};
  const double scale[] = {1, 0, 0, 0.5};
  double energy[3] = {0};
  abut_pairs pairs = {.size = sizeof pairs};
  abut_grid *grid;
  abut_result *result;
  CHECK(abut_grid_create(NULL, &grid, &error));
#include "molecular/ghost_count.inc"

#include "molecular/type_count.inc"

#include "molecular/excluded_ids.inc"

#include "molecular/ABUT_LAYOUT_PADDED.inc"
  EXPECT(pairs.rows == owned && pairs.count == 6);
  EXPECT(energy[0] == (22 + 42.5) / 2 && energy[1] == 121 + 132 && energy[2] == 202 / 2.0 + 211);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return 0;
}
