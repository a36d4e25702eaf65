/* An update keeps the particles near the walls from step to step. Whatever moves or changes, its
 * sorted list must have the same bytes as that of a fresh search. */
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

enum { SPHERES = 120, STEPS = 40 };

typedef struct {
  wall_scene *walls;
  scene *spheres;
  input *in;
  abut_grid *grid;
  abut_reach reach;
  abut_result *pairs;
  abut_wall_search kept, fresh;
  double *poses;       /* in the back end's memory */
  captured_step *step; /* If this is set, the handles of the update are reserved. */
  double particle_speed, sliding_speed, turning_speed;
  point axis;
} run;

static abut_status update(const run *r) {
  const abut_search_options options = {.size = sizeof options, .walls = &r->kept};
  return CALL(abut_update, r->grid, &r->in->particles, &r->reach, &options, r->pairs, NULL);
}

static void enqueue_update(void *r) { (void)update(r); }

static void reserve(run *r) {
  const abut_buffers buffers = {
      .size = sizeof buffers, .capacity = 60 * SPHERES, .flags = ABUT_RESERVE_UPDATE};
  OK(abut_grid_reserve, r->grid, &r->in->particles, &r->reach);
  OK(abut_result_reserve, r->grid, NULL, &buffers, r->pairs);
  reserve_wall_search(r->grid, &r->kept, 400 * SPHERES);
  r->step = capture_step(enqueue_update, r);
}

static run *new_run(bool periodic) {
  run *r = NEW(run, 1);
  r->walls = WALLS(cut_again(tube(12, 1.5, 2), (int)below(3)), random_surface(periodic),
                   random_surface(periodic));
  if (one_in(2)) r->walls = WALLS(cut_again(square(3, 0), 2));
  scene *s = r->spheres = with_radii(scene_gas(SPHERES, 4), 0.2, 0.5);
  if (periodic) in_cube(s, 4);
  s->roles = NEW(uint8_t, SPHERES);
  r->in = input_new(s, (input_layout){.where = IN_DEVICE, .box_where = IN_DEVICE});
  r->grid = default_grid();
  r->reach = (abut_reach){.size = sizeof r->reach, .margin = ONE_OF(double, 0.05, 0.2)};
  r->pairs = new_result(r->grid, (outputs){0});
  r->kept = new_wall_search(r->grid, r->walls);
  r->kept.poses = r->poses = memory_new(IN_DEVICE, sizeof r->walls->poses);
  r->kept.pose_memory = memory_kind(IN_DEVICE);
  r->kept.margin = ONE_OF(double, 0, 0.05, -0.1);
  r->fresh = r->kept;
  const outputs asked = {.layout = one_in(3) ? ABUT_LAYOUT_NEAR_WALLS : ABUT_LAYOUT_WALL_CONTACTS,
                         .flags = ABUT_LIST_SORTED,
                         .fields = WALL_FIELDS};
  r->kept.result = new_result(r->grid, asked);
  r->fresh.result = new_result(r->grid, asked);
  r->particle_speed = r->reach.margin * ONE_OF(double, 0, 0.02, 0.05);
  *(one_in(2) ? &r->sliding_speed : &r->turning_speed) =
      r->reach.margin * ONE_OF(double, 0, 0.1, 0.1, 0.3);
  r->axis[below(3)] = 1;
  if (one_in(2)) reserve(r);
  return r;
}

/* Each particle keeps its direction, so that it crosses the whole skin. */
static void move(run *r, int step) {
  scene *s = r->spheres;
  for (int i = 0; i < SPHERES; i++) {
    s->x[i][i % 3] += r->particle_speed * (i % 2 ? 1 : -1);
    if (s->periodic && one_in(50)) s->x[i][below(3)] += ONE_OF(double, -1, 1) * s->box[0][0];
    if (one_in(100)) s->radii[i] *= ONE_OF(double, 0.7, 1.01);
    if (one_in(300)) s->roles[i] = ABUT_ROLE_INACTIVE;
    if (one_in(30)) s->roles[i] = ABUT_ROLE_OWNED;
  }
  if (s->periodic && one_in(20))
    for (int k = 0; k < 3; k++) s->box[k][k] *= 1.002;
  for (int w = 0; w < r->walls->count; w++)
    set_pose(r->walls->poses[w], r->axis, r->turning_speed * step,
             (point){2 + (w != 1) * r->sliding_speed * step, 2, 2});
  input_update(r->in, s);
  memory_copy(r->poses, r->walls->poses, sizeof r->walls->poses);
}

static void compare_steps(bool periodic) {
  run *r = new_run(periodic);
  int64_t entries = 0;
  for (int step = 0; step < STEPS; step++) {
    move(r, step);
    if (!r->step && one_in(15)) r->kept.margin = r->fresh.margin += 0.1;
    if (one_in(15)) OK(abut_search_walls, r->grid, &r->in->particles, &r->kept);
    if (r->step)
      replay(r->step);
    else
      EQUAL(update(r), ABUT_OK);
    OK(abut_search_walls, r->grid, &r->in->particles, &r->fresh);
    const abut_pairs found = fetched(r->kept.result, ABUT_OK);
    expect_same_wall_lists(found, fetched(r->fresh.result, ABUT_OK));
    entries += found.count;
  }
  CHECK(entries > STEPS);
}

static void in_open_space(void) { compare_steps(false); }
static void in_a_periodic_box(void) { compare_steps(true); }

TEST_MAIN(SEEDED(in_open_space, 24), SEEDED(in_a_periodic_box, 16))
