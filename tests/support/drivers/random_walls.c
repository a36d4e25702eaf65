#include "random_walls.h"

#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

static uint32_t *random_bit_sets(int64_t count) {
  uint32_t *bits = one_in(4) ? NEW(uint32_t, count) : NULL;
  for (int64_t k = 0; bits && k < count; k++) bits[k] = (uint32_t)below(8);
  return bits;
}

/* The box is wide enough for a sphere to reach only a mesh's nearest few images. */
static void put_in_box(scene *s) {
  in_box(s, uniform(4.5, 6), 1 + (uint32_t)below(7));
  for (int a = 0; a < 3; a++) {
    if (!(s->periodic >> a & 1)) continue;
    if (one_in(2)) s->box[a][(a + 1) % 3] = uniform(-1, 1);
    for (int64_t i = 0; i < s->count; i++)
      if (one_in(4)) move_by_box(s, s->x[i], a, (double)(below(7) - 3));
  }
}

wall_case random_wall_case(int64_t spheres, bool periodic, int32_t type) {
  const double offset = type == ABUT_FLOAT64 && one_in(5) ? 1e4 : 0;
  wall_case t = {wall_scene_of(NULL, 0), scene_gas(spheres, 5),
                 ONE_OF(double, 0, 0, 0.1, 0.4, -0.05), 1e-14 * (10 + offset)};
  wall_scene *w = t.walls;
  scene *s = with_radii(t.spheres, ONE_OF(double, 0.02, 0.5), ONE_OF(double, 0.5, 1.2));
  w->count = periodic ? 1 + (int)below(2) : one_in(20) ? 30 : (int)below(4);
  w->feature_angle = ONE_OF(double, 0, 0, 3, 22.5);
  for (int k = 0; k < w->count; k++) {
    do w->surfaces[k] = random_surface(periodic);
    while ((periodic || w->count > 4) && w->surfaces[k].count > 60);
    if (!one_in(4)) random_pose(w->poses[k], 1);
    w->poses[k][0][3] += offset;
  }
  for (int64_t i = 0; i < s->count; i++)
    for (int k = 0; k < 3; k++) s->x[i][k] += (k ? 0 : offset) - 2.5;
  if (periodic) put_in_box(s);
  w->categories = random_bit_sets(w->count);
  w->masks = random_bit_sets(w->count);
  s->categories = random_bit_sets(s->count);
  s->masks = random_bit_sets(s->count);
  if (one_in(4)) s->roles = NEW(uint8_t, s->count);
  for (int64_t i = 0; s->roles && i < s->count; i++) s->roles[i] = ONE_OF(uint8_t, 0, 0, 1, 2);
  if (one_in(6)) s->ghost_count = below(s->count + 1);
  rounded(s, type);
  return t;
}

int64_t run_wall_search(int64_t spheres, bool periodic) {
  const outputs asked = {.layout = one_in(4) ? ABUT_LAYOUT_NEAR_WALLS : ABUT_LAYOUT_WALL_CONTACTS,
                         .flags = one_in(2) ? ABUT_LIST_SORTED : 0,
                         .fields = WALL_FIELDS,
                         .index_base = (int32_t)below(2)};
  const input_layout layout = {
      (int32_t)below(2),      asked.index_base,       (arrangement)below(ARRANGEMENTS),
      (memory_space)below(3), (memory_space)below(3), one_in(3) ? spheres + below(40) : 0};
  const wall_case t = random_wall_case(spheres, periodic, layout.type);
  const abut_particles *particles = &input_new(t.spheres, layout)->particles;
  abut_grid *grid = new_grid((abut_grid_options){.index_base = asked.index_base});
  abut_wall_search search = {.size = sizeof search,
                             .walls = new_walls(grid, t.walls, asked.index_base),
                             .poses = **t.walls->poses,
                             .margin = t.margin,
                             .result = new_result(grid, asked)};
  if (one_in(2)) {
    search.poses = to_device(search.poses, sizeof t.walls->poses);
    search.pose_memory = memory_kind(IN_DEVICE);
  }
  note_layout("particles", layout);
  OK(abut_search_walls, grid, particles, &search);
  abut_pairs found = fetched(search.result, ABUT_OK);
  if (one_in(2)) {
    OK(abut_grid_reserve, grid, particles, NULL);
    reserve_wall_search(grid, &search, found.count);
    OK(abut_search_walls, grid, particles, &search);
    found = fetched(search.result, ABUT_OK);
  }
  return expect_wall_list(&t, &found, asked);
}
