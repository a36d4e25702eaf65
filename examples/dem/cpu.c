#include "loops.h"

void run_move_grains(const dem_state *w) {
  for (int32_t i = 0; i < w->now->live; i++) move_grain(w, i);
}

void run_clear_ghosts(const dem_state *w) {
  for (int64_t ghost = 0; ghost < w->ghost_count; ghost++) clear_ghost(w, ghost);
}

void run_apply_contacts(const dem_state *w) {
  for (int64_t slot = 0; slot < w->pairs.summary->count; slot++) apply_contact(w, slot);
}

void run_apply_wall_contacts(const dem_state *w) {
  for (int64_t slot = 0; slot < w->wall_contacts.summary->count; slot++)
    apply_wall_contact(w, slot);
}

void run_end_step(const dem_state *w) { end_step(w); }
