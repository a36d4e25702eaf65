/* The properties that the wall rule is designed to have. The long runs are made only on the CPU,
 * since CUDA gives the same bytes. */
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"
#include "support/oracle/walls.h"

/* Gives the sum of overlap times normal over each particle's touching contacts, and their number.
 */
static double (*pushes_on(const wall_scene *w, const scene *s, double margin))[4] {
  abut_grid *grid = default_grid();
  abut_wall_search search = new_wall_search(grid, w);
  search.margin = margin;
  const abut_pairs found = wall_contacts(grid, &search, s);
  double(*sums)[4] = scoped_array(s->count, sizeof *sums);
  for (int64_t slot = 0; slot < found.count; slot++) {
    if (!found.touching[slot]) continue;
    for (int k = 0; k < 3; k++)
      sums[found.i[slot]][k] += found.overlap[slot] * found.normal[3 * slot + k];
    sums[found.i[slot]][3]++;
  }
  return sums;
}

static wall_scene *random_walls(void) {
  wall_scene *w = WALLS(random_surface(true), random_surface(false));
  for (int k = 0; k < w->count; k++) random_pose(w->poses[k], 1);
  for (int k = 0; k < 6; k++) w->poses[k / 3][k % 3][3] += 2;
  return w;
}

static void cutting_the_triangles_changes_nothing(void) {
  wall_scene *w = random_walls();
  const scene *s = with_radii(scene_gas(200, 4), 0.2, 0.8);
  double(*before)[4] = pushes_on(w, s, 0);
  w->surfaces[0] = cut_again(w->surfaces[0], w->surfaces[0].count < 100 ? 2 : 1);
  double(*after)[4] = pushes_on(w, s, 0);
  for (int64_t i = 0; i < s->count; i++) {
    double change = 0;
    for (int k = 0; k < 4; k++) change = fmax(change, fabs(after[i][k] - before[i][k]));
    if (change > 1e-6 && !expect_walls_at(w, s, i, 0, 0, 1e-13).is_borderline)
      FAIL("particle %" PRId64 " has changed by %g", i, change);
  }
}

static void a_margin_changes_no_touching_contact(void) {
  const wall_scene *w = random_walls();
  const scene *s = with_radii(scene_gas(500, 4), 0.1, 0.8);
  const void *without = pushes_on(w, s, 0), *with_margin = pushes_on(w, s, uniform(0, 1));
  CHECK(!memcmp(without, with_margin, 500 * sizeof(double[4])));
}

/* The spheres lie along a line that crosses the valley at a constant depth, as a ball would roll.
 * Each takes a step of 1e-5, which may change the push by a few times as much. */
static void the_force_is_continuous_across_any_valley(void) {
  enum { STEPS = 20000 };
  const double degrees = one_in(2) ? uniform(0, 40) : uniform(0, 170), half = degrees * M_PI / 360;
  const double depth = uniform(0.005, 0.05), start = uniform(-0.3, 0.1);
  scene *s = with_radii(scene_new(STEPS), 1, 1);
  note("a valley of %g degrees, at a depth of %g", degrees, depth);
  for (int i = 0; i < STEPS; i++) {
    const double across = start + 1e-5 * i, up = (1 - depth) / cos(half);
    s->x[i][0] = across * cos(half) - up * sin(half);
    s->x[i][2] = across * sin(half) + up * cos(half);
  }
  double(*push)[4] = pushes_on(WALLS(valley(degrees)), s, 0);
  for (int i = 1; i < STEPS; i++) {
    const point change = {push[i][0] - push[i - 1][0], 0, push[i][2] - push[i - 1][2]};
    CHECK(push[i][3] > 0);
    if (sqrt(dot(change, change)) > 1e-5 * (4 + 4 / sin(2 * half)))
      FAIL("the push jumps by %g at step %d", sqrt(dot(change, change)), i);
  }
}

/* A ball has a radius, a mass and a gravity of 1. */
typedef struct {
  abut_grid *grid;
  abut_wall_search search;
  double stiffness, damping, friction, time_step;
  point x, velocity, spin;
  double energy;
  int64_t events; /* in the latest step */
  double deepest;
} ball;

static ball new_ball(const wall_scene *w, double stiffness) {
  ball b = {default_grid(), .stiffness = stiffness, .time_step = 0.02 / sqrt(stiffness)};
  b.search = new_wall_search(b.grid, w);
  b.search.tracker = new_wall_tracker(b.grid, 0, sizeof(point));
  return b;
}

/* Adds the force and the torque of a spring that slips at Coulomb's limit. */
static void add_friction(const ball *b, const double *n, double load, double *spring, point force,
                         point torque) {
  point slip, pull;
  for (int k = 0; k < 3; k++)
    slip[k] = b->velocity[k] -
              (b->spin[(k + 1) % 3] * n[(k + 2) % 3] - b->spin[(k + 2) % 3] * n[(k + 1) % 3]);
  const double approach = dot(slip, n), tilt = dot(spring, n);
  for (int k = 0; k < 3; k++) {
    slip[k] -= approach * n[k];
    spring[k] += slip[k] * b->time_step - tilt * n[k];
    pull[k] = -b->stiffness * spring[k] - b->damping / 4 * slip[k];
  }
  const double share = fmin(1, b->friction * load / sqrt(dot(pull, pull) + 1e-300));
  for (int k = 0; k < 3; k++) {
    spring[k] *= share;
    force[k] += share * pull[k];
    torque[k] -= share * (n[(k + 1) % 3] * pull[(k + 2) % 3] - n[(k + 2) % 3] * pull[(k + 1) % 3]);
  }
}

/* Takes a leapfrog step. The energy is that of the moment at which the forces are found. */
static void step(ball *b) {
  const abut_pairs found = contacts_of_ball(b->grid, &b->search, b->x, 1);
  abut_events events = {.size = sizeof events};
  OK(abut_tracker_wait, b->search.tracker, &events);
  point force = {0, 0, -1}, torque = {0};
  b->energy = b->x[2] - 1;
  b->events = events.begun_count + events.ended_count;
  for (int64_t c = 0; c < found.count; c++) {
    const double *n = found.normal + 3 * c, overlap = found.overlap[c];
    const double load = fmax(b->stiffness * overlap - b->damping * dot(b->velocity, n), 0);
    for (int k = 0; k < 3; k++) force[k] += load * n[k];
    add_friction(b, n, load, (double *)events.history + 3 * c, force, torque);
    b->energy += b->stiffness * overlap * overlap / 2;
    b->deepest = fmax(b->deepest, overlap);
  }
  for (int k = 0; k < 3; k++) {
    b->energy += pow(b->velocity[k] + force[k] * b->time_step / 2, 2) / 2;
    b->velocity[k] += force[k] * b->time_step;
    b->spin[k] += 2.5 * torque[k] * b->time_step;
    b->x[k] += b->velocity[k] * b->time_step;
  }
}

/* The ball falls from a height of 0.5 above `bottom`, which presses it in by about 5%. */
static void expect_energy_kept(const wall_scene *w, double x, double bottom) {
  ball b = new_ball(w, 2 * 0.5 / (0.05 * 0.05));
  memcpy(b.x, (point){x, 0, bottom + 1.5}, sizeof b.x);
  for (int64_t k = 0; k < full_or_quick(200000, 5000); k++) {
    step(&b);
    if (fabs((b.energy - bottom) / 0.5 - 1) > 0.05)
      FAIL("the energy is %g of the first after %" PRId64 " steps", (b.energy - bottom) / 0.5, k);
  }
  CHECK(b.deepest > 0.045 && b.deepest < 0.06);
}

/* The valley is turned to stand upright. */
static void an_elastic_ball_keeps_its_energy_in_valleys(void) {
  for (int degrees = 16; degrees <= 20; degrees += 2) {
    wall_scene *w = WALLS(valley(degrees));
    const double half = degrees * M_PI / 360;
    note("a valley of %d degrees", degrees);
    set_pose(w->poses[0], (point){0, 1, 0}, half, (point){0});
    expect_energy_kept(w, uniform(-0.5, 0.5), 1 / cos(half) - 1);
  }
}

static void an_elastic_ball_keeps_its_energy_in_a_drum(void) {
  expect_energy_kept(WALLS(tube(96, 10, 5)), uniform(-1, 1), -10);
}

static void expect_rest(const wall_scene *w, const point start) {
  ball b = new_ball(w, 100);
  b.damping = 4;
  b.friction = 0.5;
  memcpy(b.x, start, sizeof b.x);
  for (int k = 0; k < 150000; k++) step(&b);
  for (int k = 0; k < 20000; k++) {
    step(&b);
    EQUAL(b.events, 0);
  }
  note("the speed is %g", sqrt(dot(b.velocity, b.velocity)));
  CHECK(sqrt(dot(b.velocity, b.velocity)) < 1e-4 && b.x[2] < 1.1);
}

static void a_damped_ball_comes_to_rest(void) {
  if (test_quick) return;
  wall_scene *w = WALLS(valley(10));
  set_pose(w->poses[0], (point){0, 1, 0}, 5 * M_PI / 180, (point){0});
  expect_rest(w, (point){0.05, 0, 1.2});
  expect_rest(WALLS(cone(96, 20)), (point){0.3, 0.1, 1.5});
}

static void a_ball_rolls_down_a_mesh_at_five_sevenths(void) {
  const double slope = 0.3;
  wall_scene *w = WALLS(cut_again(square(40, 0), 4));
  set_pose(w->poses[0], (point){0, 1, 0}, slope, (point){0});
  ball b = new_ball(w, 400);
  b.damping = 10;
  b.friction = 0.5;
  memcpy(b.x, (point){cos(slope) + 0.999 * sin(slope), 20, 0.999 * cos(slope) - sin(slope)},
         sizeof b.x);
  int64_t events = 0;
  for (int k = 0; k < 10000; k++, events += b.events) step(&b);
  const double acceleration = sqrt(dot(b.velocity, b.velocity)) / (10000 * b.time_step);
  CHECK(fabs(acceleration / (5.0 / 7 * sin(slope)) - 1) < 1e-3);
  EQUAL(events, 1);
}

static void a_ball_that_rolls_in_a_drum_keeps_one_contact(void) {
  ball b = new_ball(WALLS(tube(96, 10, 5)), 20);
  b.damping = 4;
  b.friction = 1;
  memcpy(b.x, (point){9.04 * sin(0.4), 0, -9.04 * cos(0.4)}, sizeof b.x);
  int64_t events = 0;
  double farthest = 0;
  for (int k = 0; k < 10000; k++, events += b.events) {
    step(&b);
    farthest = fmin(farthest, b.x[0]);
  }
  CHECK(farthest < -3);
  EQUAL(events, 1);
}

static void a_meshed_floor_rebounds_as_a_plane_does(void) {
  const surface floors[] = {plane_of((point){0}, (point){0, 0, 1}), square(40, 0),
                            cut_again(square(40, 0), 7)};
  ball balls[LENGTH(floors)];
  for (int f = 0; f < LENGTH(floors); f++) {
    balls[f] = new_ball(WALLS(floors[f]), 400);
    memcpy(balls[f].x, (point){19, 20, 1.5}, sizeof(point));
    balls[f].velocity[0] = 0.3;
    for (int k = 0; k < 10000; k++) step(&balls[f]);
    for (int k = 0; k < 3; k++) CHECK(fabs(balls[f].x[k] - balls[0].x[k]) < 1e-8);
  }
  CHECK(balls[0].deepest > 0.04);
}

#define SEEDED_ON_CPU(function, seeds)                                                             \
  { #function, function, seeds, ABUT_BACKEND_CPU }

TEST_MAIN(SEEDED(cutting_the_triangles_changes_nothing, 32),
          SEEDED(a_margin_changes_no_touching_contact, 32),
          SEEDED(the_force_is_continuous_across_any_valley, 64),
          SEEDED_ON_CPU(an_elastic_ball_keeps_its_energy_in_valleys, 3),
          SEEDED_ON_CPU(an_elastic_ball_keeps_its_energy_in_a_drum, 2),
          CPU_CASE(a_damped_ball_comes_to_rest),
          CPU_CASE(a_ball_rolls_down_a_mesh_at_five_sevenths),
          CPU_CASE(a_ball_that_rolls_in_a_drum_keeps_one_contact),
          CPU_CASE(a_meshed_floor_rebounds_as_a_plane_does))
