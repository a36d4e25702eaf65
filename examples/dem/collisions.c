/* Checks the physics on collisions of two balls, whose outcomes are known. */
#include "simulation.h"

#include <stdbool.h>

typedef struct rebound {
  double normal, tangential; /* These are the normal and tangential coefficients of restitution. */
  bool one_contact, one_overflow;
} rebound;

/* Two unequal balls meet across a periodic face, at speed 1, with their surfaces slipping. Their
 * contact lasts for about 1000 steps. During it the arrays are reordered, and two more balls are
 * inserted, whose entry overflows the list. */
static rebound collide(double restitution, double slip) {
  const dem_params params = {.dt = 2e-5,
                             .stiffness = 1e4,
                             .restitution = restitution,
                             .friction = 0.6,
                             .side = 10,
                             .count = 4,
                             .layer_size = 2,
                             .layer_steps = 500};
  const grain balls[4] = {{.position = {9.2, 5, 5},
                           .velocity = {1, 0, 0},
                           .spin = {0, 0, slip},
                           .radius = 1,
                           .inverse_mass = 0.25},
                          {.position = {0.701, 5, 5}, .radius = 0.5, .inverse_mass = 2},
                          {.position = {4, 2, 2}, .radius = 0.5, .inverse_mass = 2},
                          {.position = {5.01, 2, 2}, .radius = 0.5, .inverse_mass = 2}};
  simulation *sim = simulation_create(&params, balls, NULL);
  const snapshot after = simulation_advance(sim, 1300);
  const grain *a = &after.grains[0], *b = &after.grains[1];
  const vec motion = minus(a->velocity, b->velocity);
  const rebound found = {.normal = -motion.x,
                         .tangential =
                             -(motion.y + a->radius * a->spin.z + b->radius * b->spin.z) / slip,
                         .one_contact = after.now.begun == 1 && after.now.ended == 1,
                         .one_overflow = after.costs.overflows == 1};
  simulation_destroy(sim);
  return found;
}

/* The tangential spring has the normal one's period, so an elastic contact that sticks reverses
 * the slip as well. That needs the spring's history to last through the whole contact. */
int main(void) {
  bool good = true;
  const double restitutions[] = {0.3, 0.7, 1};
  for (int k = 0; k < 3; k++) {
    const double set = restitutions[k];
    const rebound found = collide(set, 0.1);
    printf("restitution %.1f: normal %.4f, tangential %.4f\n", set, found.normal, found.tangential);
    good &= found.one_contact && found.one_overflow && fabs(found.normal - set) < 2e-3;
    if (set == 1) good &= fabs(found.tangential - set) < 1e-2;
  }
  return good ? 0 : 1;
}
