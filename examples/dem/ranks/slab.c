/* This file holds one rank's time step and its calls to abut, for both back ends. */
#include "slab.h"

#include "../../backend/backend.h"
#include "../handles.h"
#include "../loops.h"

#include <stddef.h>

slab slab_create(const dem_params *params, const abut_wall *wall) {
  const abut_grid_options where = grid_options();
  slab s = {.w = first_state(params)};
  CHECK(abut_mpi_create(MPI_COMM_WORLD, &where, &s.domain, &error));
  abut_grid *grid = abut_mpi_grid(s.domain);
  s.list = create_list(grid);
  s.tracker = create_tracker(grid);
  s.wall_search = create_wall_search(grid, wall, s.w.now);
  return s;
}

void slab_destroy(slab *s) {
  destroy_wall_search(&s->wall_search);
  abut_tracker_destroy(s->tracker);
  abut_result_destroy(s->list);
  abut_mpi_destroy(s->domain);
  backend_free(s->w.now);
  backend_free(s->w.grains);
  backend_free(s->ids);
}

/* A domain's grid holds ghosts too, so a plain grid puts the owned grains in cell order. */
static void reorder(slab *s) {
  const abut_grid_options where = grid_options();
  const abut_particles owned = particles_of(s->w.grains, s->ids, s->w.params.count);
  const abut_particle_array arrays[] = {{s->w.grains, sizeof(grain)}, {s->ids, sizeof(int64_t)}};
  abut_grid *grid;
  CHECK(abut_grid_create(&where, &grid, &error));
  CHECK(abut_build(grid, &owned, &reach, &error));
  CHECK(abut_reorder(grid, arrays, 2, &error));
  abut_grid_destroy(grid);
}

void slab_set_grains(slab *s, const grain_record *records, int32_t count) {
  s->room = count + 1;
  grain *grains = zeros((size_t)s->room, sizeof *grains);
  int64_t *ids = zeros((size_t)s->room, sizeof *ids);
  for (int32_t i = 0; i < count; i++) {
    grains[i] = records[i].state;
    ids[i] = records[i].id;
  }
  backend_free(s->w.grains);
  backend_free(s->ids);
  s->w.grains = backend_upload(grains, (size_t)s->room, sizeof *grains);
  s->ids = backend_upload(ids, (size_t)s->room, sizeof *ids);
  s->w.params.count = s->w.params.layer_size = count;
  backend_copy(&s->w.now->live, &count, 1, sizeof count);
  free(grains);
  free(ids);
  reorder(s);
}

grain_record *slab_get_grains(const slab *s) {
  const size_t count = (size_t)s->w.params.count;
  grain_record *records = zeros(count, sizeof *records);
  grain *grains = zeros(count, sizeof *grains);
  int64_t *ids = zeros(count, sizeof *ids);
  backend_copy(grains, s->w.grains, count, sizeof *grains);
  backend_copy(ids, s->ids, count, sizeof *ids);
  for (size_t i = 0; i < count; i++) records[i] = (grain_record){ids[i], grains[i]};
  free(grains);
  free(ids);
  return records;
}

static void make_room_for_ghosts(slab *s) {
  abut_mpi_halo halo = {.size = sizeof halo};
  CHECK(abut_mpi_view_halo(s->domain, &halo, &error));
  s->w.ghost_count = halo.ghost_count;
  if (halo.owned_count + halo.ghost_count <= s->room) return;
  s->room = halo.owned_count + 2 * halo.ghost_count;
  grain *grains = backend_zeros((size_t)s->room, sizeof *grains);
  backend_copy(grains, s->w.grains, (size_t)halo.owned_count, sizeof *grains);
  backend_free(s->w.grains);
  s->w.grains = grains;
}

/* The handles grow as needed, so any update may move their arrays. */
static void update(slab *s) {
  dem_state *w = &s->w;
  const abut_particles owned = particles_of(w->grains, s->ids, w->params.count);
  const abut_mpi_search_options options = {.size = sizeof options, .walls = &s->wall_search};
  CHECK(abut_mpi_update(s->domain, &owned, &reach, &options, s->list, s->tracker, &error));
  CHECK(abut_result_wait(s->list, &w->pairs, &error));
  CHECK(abut_result_geometry(s->list, &w->geometry, &error));
  CHECK(abut_tracker_view(s->tracker, &w->events, &error));
  CHECK(abut_result_wait(s->wall_search.result, &w->wall_contacts, &error));
  CHECK(abut_tracker_view(s->wall_search.tracker, &w->wall_events, &error));
  w->capacity = w->pairs.count;
  w->wall_capacity = w->wall_contacts.count;
  make_room_for_ghosts(s);
}

/* Starts to exchange the members of each grain from the offset `begin` up to `end`. */
static void begin_exchange(const slab *s, int32_t operation, size_t begin, size_t end) {
  const abut_mpi_rows rows = {(char *)s->w.grains + begin, (int64_t)(end - begin), sizeof(grain)};
  const abut_mpi_exchange exchange = {.size = sizeof exchange,
                                      .arrays = &rows,
                                      .count = 1,
                                      .memory = backend().memory,
                                      .operation = operation,
                                      .type = ABUT_FLOAT64};
  CHECK(abut_mpi_begin_exchange(s->domain, &exchange, &error));
}

/* Each exchange overlaps with work that does not need its rows. */
void slab_step(slab *s) {
  run_move_grains(&s->w);
  update(s);

  begin_exchange(s, ABUT_MPI_SHARE, offsetof(grain, position), offsetof(grain, force));
  run_clear_ghosts(&s->w);
  run_apply_wall_contacts(&s->w);
  CHECK(abut_mpi_end_exchange(s->domain, &error));
  run_apply_contacts(&s->w);

  begin_exchange(s, ABUT_MPI_SUM, offsetof(grain, force), offsetof(grain, contacts));
  CHECK(abut_track(abut_mpi_grid(s->domain), s->list, s->tracker, &error));
  run_end_step(&s->w);
  CHECK(abut_mpi_end_exchange(s->domain, &error));
}
