// A graph fixes the size of each launch. So each kernel has threads for the most work that there
// can be, and reads from device memory how much there is.
#include "../backend/launch.cuh"
#include "loops.h"

static __global__ void move_grains_kernel(dem_state w) {
  if (thread_index() < w.now->live) move_grain(&w, thread_index());
}

static __global__ void clear_ghosts_kernel(dem_state w) {
  if (thread_index() < w.ghost_count) clear_ghost(&w, thread_index());
}

static __global__ void apply_contacts_kernel(dem_state w) {
  if (thread_index() < w.pairs.summary->count) apply_contact(&w, thread_index());
}

static __global__ void apply_wall_contacts_kernel(dem_state w) {
  if (thread_index() < w.wall_contacts.summary->count) apply_wall_contact(&w, thread_index());
}

static __global__ void end_step_kernel(dem_state w) {
  if (thread_index() == 0) end_step(&w);
}

void run_move_grains(const dem_state *w) { launch(move_grains_kernel, w->params.count, *w); }
void run_clear_ghosts(const dem_state *w) { launch(clear_ghosts_kernel, w->ghost_count, *w); }
void run_apply_contacts(const dem_state *w) { launch(apply_contacts_kernel, w->capacity, *w); }
void run_apply_wall_contacts(const dem_state *w) {
  launch(apply_wall_contacts_kernel, w->wall_capacity, *w);
}
void run_end_step(const dem_state *w) { launch(end_step_kernel, 1, *w); }
