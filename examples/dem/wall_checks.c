/* Checks the physics on balls that touch meshes, whose motions are known. */
#include "drum_mesh.h"
#include "simulation.h"

#include <stdbool.h>

static const dem_params one_ball = {
    .dt = 1e-3, .gravity = 3, .stiffness = 1e5, .count = 1, .layer_size = 1, .layer_steps = 1};

/* Two balls start from rest on a slope of 160 triangles, and each crosses several seams. A sphere
 * that rolls has 5/7 of the acceleration of one that slides. The second ball makes the list of wall
 * contacts overflow. */
static bool rolls_down_an_incline(void) {
  enum { STRIPS = 80, STEPS = 6000 };
  const double slope = 20 * PI / 180, width = 0.25;
  const vec down = vec_of(cos(slope), 0, -sin(slope)), up = vec_of(sin(slope), 0, cos(slope));
  vec vertices[STRIPS][6];
  for (int k = 0; k < STRIPS; k++)
    for (int v = 0; v < 6; v++)
      vertices[k][v] =
          plus(times(width * (k - 2 + (v % 2)), down), vec_of(0, v >= 2 && v != 3 ? 9 : -9, 0));
  const abut_wall incline = wall_of(&(stl_mesh){&vertices[0][0].x, 2 * (int64_t)STRIPS});

  dem_params params = one_ball;
  params.restitution = 0.3;
  params.friction = 0.6;
  params.count = params.layer_size = 2;
  const grain balls[2] = {
      {.position = up, .radius = 1, .inverse_mass = 0.25},
      {.position = plus(times(0.5, up), vec_of(0, 5, 0)), .radius = 0.5, .inverse_mass = 2}};
  simulation *sim = simulation_create(&params, balls, &incline);
  const snapshot after = simulation_advance(sim, STEPS);
  const double sliding_speed = params.gravity * sin(slope) * params.dt * STEPS;
  bool good = after.wall_contacts == 2 && after.costs.overflows == 1;
  for (int k = 0; k < 2; k++) {
    const double ratio = dot(after.grains[k].velocity, down) / sliding_speed;
    printf("A rolling ball has %.4f of the sliding acceleration, and 5/7 is 0.7143.\n", ratio);
    good &= fabs(ratio - 5.0 / 7) < 1e-3;
  }
  simulation_destroy(sim);
  return good;
}

/* The energy is measured from the bottom of the drum, and only while the ball is in flight. */
static bool keeps_its_energy_in_a_drum(void) {
  enum { RADIUS = 6, SAMPLES = 200, SAMPLE_STEPS = 500 };
  stl_mesh mesh = make_drum(48, 0);
  centre_and_scale(&mesh, RADIUS);
  const abut_wall drum = wall_of(&mesh);
  dem_params params = one_ball;
  params.restitution = 1;
  params.stiffness = 2e4;
  const grain ball = {
      .position = {2, 0, 0}, .velocity = {3, 1, 1}, .radius = 1, .inverse_mass = 0.25};
  const double start = dot(ball.velocity, ball.velocity) / 2 + params.gravity * RADIUS;

  simulation *sim = simulation_create(&params, &ball, &drum);
  double drift = 0;
  int32_t in_flight = 0;
  for (int k = 0; k < SAMPLES; k++) {
    const snapshot now = simulation_advance(sim, SAMPLE_STEPS);
    const grain *g = now.grains;
    if (now.wall_contacts) continue;
    const double energy =
        dot(g->velocity, g->velocity) / 2 + params.gravity * (g->position.z + RADIUS);
    drift = fmax(drift, fabs(energy / start - 1));
    in_flight++;
  }
  printf("An elastic ball in a faceted drum keeps its energy within %.2f%%.\n", 100 * drift);
  simulation_destroy(sim);
  free(mesh.vertices);
  return drift < 0.01 && in_flight > SAMPLES / 2;
}

int main(void) {
  const bool rolls = rolls_down_an_incline();
  return keeps_its_energy_in_a_drum() && rolls ? 0 : 1;
}
