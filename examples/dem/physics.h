/* This file models grains and one wall, with linear springs, dashpots and Coulomb friction. The
 * CPU's loops and the GPU's kernels both call its functions. */
#ifndef DEM_PHYSICS_H
#define DEM_PHYSICS_H

#include "vec.h"

#include <abut/geometry.h>
#include <stdbool.h>

typedef struct dem_params {
  double dt, gravity;
  double stiffness, restitution, friction, rolling_friction;
  double side;      /* Unless this is 0, the box has this side, and is periodic along x and y. */
  double wall_spin; /* The wall turns about the y axis at this angular speed. */
  int32_t count;
  int32_t layer_size, layer_steps; /* `layer_size` grains are inserted every `layer_steps` steps. */
} dem_params;

typedef struct grain {
  vec position;
  double radius, inverse_mass;
  vec velocity, spin;
  vec force, torque;
  int32_t contacts; /* The wall does not count. */
} grain;

typedef struct step_counters {
  int64_t step;
  int64_t begun, ended; /* These count the events since the start. */
  int32_t live;         /* This many grains have been inserted. abut reads it as its live count. */
  bool is_stalled;      /* The update failed, so the grains have moved but lack their loads. */
  double wall_pose[3][4];
  int64_t abut_nanoseconds;
} step_counters;

/* All pointers are to the back end's memory. */
typedef struct dem_state {
  dem_params params;
  step_counters *now;
  grain *grains;
  int64_t ghost_count;             /* Over MPI, ghosts follow the rank's `params.count` grains. */
  int64_t capacity, wall_capacity; /* The two lists have room for this many entries. */
  abut_pairs pairs, wall_contacts;
  abut_geometry_view geometry;
  abut_events events, wall_events; /* Each history row is a vec: the contact's tangential spring. */
} dem_state;

typedef struct load {
  vec force;             /* This force acts on grain a, and its opposite on b. */
  vec torque_per_radius; /* Times a grain's radius, this is the friction's torque on that grain. */
  vec rolling;           /* This torque acts on grain a, and its opposite on b. */
} load;

/* Returns the load of one contact, whose `normal` points from a to b. The dashpot may pull, which
 * makes the restitution exact. A factor of 2/7 gives the tangential spring the period of the normal
 * one. */
PHYSICS load contact_load(const dem_params *params, const grain *a, const grain *b, vec normal,
                          double overlap, vec *spring) {
  const double decay = log(params->restitution), mass = 1 / (a->inverse_mass + b->inverse_mass);
  const double damping = -2 * decay * sqrt(params->stiffness * mass / (PI * PI + decay * decay));
  const vec rim_spin = plus(times(a->radius, a->spin), times(b->radius, b->spin));
  const vec motion = plus(minus(a->velocity, b->velocity), cross(rim_spin, normal));
  const vec slip = minus(motion, times(dot(motion, normal), normal));
  const double normal_force = params->stiffness * overlap + damping * dot(motion, normal);

  *spring = plus(minus(*spring, times(dot(*spring, normal), normal)), times(params->dt, slip));
  vec tangential = times(-2.0 / 7, plus(times(params->stiffness, *spring), times(damping, slip)));
  const double compression = fmax(normal_force, 0.0), size = sqrt(dot(tangential, tangential));
  if (size > params->friction * compression) { /* The contact slides. */
    tangential = times(params->friction * compression / size, tangential);
    *spring = times(-3.5 / params->stiffness, tangential);
  }

  /* Resistance to rolling fades out below a slow spin, so that it cannot chatter. */
  const vec roll = minus(a->spin, b->spin);
  const double arm = b->radius > 0 ? fmin(a->radius, b->radius) : a->radius;
  const double rolling_factor =
      params->rolling_friction * arm * compression / sqrt(dot(roll, roll) + 0.1);
  const load on_a = {minus(tangential, times(normal_force, normal)), cross(normal, tangential),
                     times(-rolling_factor, roll)};
  return on_a;
}

/* Applies the last step's loads, and starts this step's with gravity. */
PHYSICS void move_grain(const dem_state *w, int64_t i) {
  if (w->now->is_stalled) return;
  const dem_params *params = &w->params;
  grain *g = &w->grains[i];
  const double inverse_inertia = 2.5 * g->inverse_mass / (g->radius * g->radius);
  g->velocity = plus(g->velocity, times(params->dt * g->inverse_mass, g->force));
  g->spin = plus(g->spin, times(params->dt * inverse_inertia, g->torque));
  g->position = plus(g->position, times(params->dt, g->velocity));
  if (params->side > 0) {
    g->position.x -= params->side * floor(g->position.x / params->side);
    g->position.y -= params->side * floor(g->position.y / params->side);
  }
  g->force = vec_of(0, 0, -params->gravity / g->inverse_mass);
  g->torque = vec_of(0, 0, 0);
  g->contacts = 0;
}

/* A ghost collects only the loads of this rank's contacts, which then go to its owner. */
PHYSICS void clear_ghost(const dem_state *w, int64_t ghost) {
  grain *g = &w->grains[w->params.count + ghost];
  g->force = g->torque = vec_of(0, 0, 0);
}

/* A step applies its loads only if neither list has overflowed. */
PHYSICS bool has_both_lists(const dem_state *w) {
  return w->pairs.summary->status == ABUT_OK && w->wall_contacts.summary->status == ABUT_OK;
}

PHYSICS abut_sphere64 sphere_of(const grain *g) {
  const abut_sphere64 sphere = {{g->position.x, g->position.y, g->position.z}, g->radius};
  return sphere;
}

PHYSICS void add_contact(grain *g, vec force, vec torque) {
  accumulate(&g->force, force);
  accumulate(&g->torque, torque);
  increment(&g->contacts);
}

/* The list also holds pairs that are within the skin but apart. Such a pair has its spring zeroed,
 * so that its next contact starts afresh. */
PHYSICS void apply_contact(const dem_state *w, int64_t slot) {
  const int32_t i = w->pairs.i[slot], j = w->pairs.j[slot];
  grain *a = &w->grains[i], *b = &w->grains[j];
  vec *spring = (vec *)w->events.history + slot;
  abut_geometry64 pair;
  const bool touches =
      abut_entry_geometry64(&w->geometry, i, j, sphere_of(a), sphere_of(b), &pair) == ABUT_TOUCHING;
  w->events.contacts[slot] = touches;
  if (!touches) *spring = vec_of(0, 0, 0);
  if (!touches || !has_both_lists(w)) return;
  const double distance = sqrt(pair.distance_squared), overlap = a->radius + b->radius - distance;
  const vec normal = times(1 / distance, vec_at(pair.vector));
  const load on_a = contact_load(&w->params, a, b, normal, overlap, spring);
  add_contact(a, on_a.force, plus(times(a->radius, on_a.torque_per_radius), on_a.rolling));
  add_contact(b, times(-1, on_a.force),
              minus(times(b->radius, on_a.torque_per_radius), on_a.rolling));
}

/* The wall acts as a grain with no radius, which no force moves. The list of wall contacts has no
 * margin, so every entry touches. */
PHYSICS void apply_wall_contact(const dem_state *w, int64_t slot) {
  if (!has_both_lists(w)) return;
  const abut_pairs *contacts = &w->wall_contacts;
  grain *g = &w->grains[contacts->i[slot]];
  const vec zero = vec_of(0, 0, 0), spin = vec_of(0, w->params.wall_spin, 0);
  const vec point = vec_at(contacts->point + 3 * slot),
            normal = vec_at(contacts->normal + 3 * slot);
  const grain wall = {point, 0, 0, cross(spin, point), spin, zero, zero, 0};
  const load on_g = contact_load(&w->params, g, &wall, times(-1, normal), contacts->overlap[slot],
                                 (vec *)w->wall_events.history + slot);
  accumulate(&g->force, on_g.force);
  accumulate(&g->torque, plus(times(g->radius, on_g.torque_per_radius), on_g.rolling));
}

/* Counts the step and its events, turns the wall, and inserts a layer if one is due. A step that
 * lacks a list stalls: later replays move nothing, until one has both lists and ends it. */
PHYSICS void end_step(const dem_state *w) {
  step_counters *now = w->now;
  if (w->pairs.summary->status == ABUT_OK) {
    now->begun += w->events.summary->begun_count;
    now->ended += w->events.summary->ended_count;
  }
  now->is_stalled = !has_both_lists(w);
  if (now->is_stalled) return;
  const double angle = w->params.wall_spin * w->params.dt * (double)++now->step;
  now->wall_pose[0][0] = now->wall_pose[2][2] = cos(angle);
  now->wall_pose[0][2] = sin(angle);
  now->wall_pose[2][0] = -now->wall_pose[0][2];
  const int64_t entered = (now->step / w->params.layer_steps + 1) * w->params.layer_size;
  now->live = entered < w->params.count ? (int32_t)entered : w->params.count;
}

#endif
