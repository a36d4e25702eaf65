// This program melts a periodic Lennard-Jones crystal on the GPU, with its step as one graph. The
// list has full rows, so each thread sums its own atom's force and needs no atomic operation. The
// program fails unless the energy is conserved.
#include "backend/launch.cuh"
#include "lennard_jones.h"

#include <vector>

namespace {

// A row of this liquid has about 78 entries. dem/simulation.c shows how to go on after an
// overflow.
constexpr int64_t capacity = 100 * ATOMS;
constexpr int log_steps = 10;

// All pointers are to device memory.
struct md_state {
  double side;
  atom *atoms;
  energies *atom_energies;
  abut_pairs rows;
  abut_geometry_view view;
};

struct simulation {
  md_state state;
  double box[9];
  abut_particles particles;
  abut_reach reach;
  abut_grid *grid;
  abut_result *list;
};

__global__ void kick_atoms(md_state md) {
  const auto i = static_cast<int32_t>(thread_index());
  if (i >= ATOMS) return;
  double force[3] = {0, 0, 0}, energy = 0;
  for (int64_t slot = md.rows.offsets[i]; slot < md.rows.offsets[i + 1]; slot++) {
    abut_geometry64 geometry;
    if (!is_within_cutoff(&md.view, md.atoms, i, md.rows.j[slot], &geometry)) continue;
    const interaction pair = interact(&geometry);
    energy += 0.5 * pair.energy;
    for (int k = 0; k < 3; k++) force[k] += pair.force[k];
  }
  md.atom_energies[i] = {energy, kick(&md.atoms[i], force)};
}

__global__ void drift_atoms(md_state md) {
  if (thread_index() < ATOMS) drift(&md.atoms[thread_index()], md.side);
}

void step(void *data) {
  const simulation &sim = *static_cast<simulation *>(data);
  CHECK(abut_update(sim.grid, &sim.particles, &sim.reach, nullptr, sim.list, nullptr, &error));
  launch(kick_atoms, ATOMS, sim.state);
  launch(drift_atoms, ATOMS, sim.state);
}

// Returns one of abut's structs with its defaults.
template <typename T>
T defaults() {
  T value{};
  value.size = sizeof value;
  return value;
}

void create_atoms(simulation &sim) {
  std::vector<atom> crystal(ATOMS);
  const std::vector<energies> none(ATOMS);
  make_crystal(crystal.data());
  sim.state.atoms = static_cast<atom *>(backend_upload(crystal.data(), ATOMS, sizeof(atom)));
  sim.state.atom_energies =
      static_cast<energies *>(backend_upload(none.data(), ATOMS, sizeof(energies)));
  sim.state.side = sim.box[0] = sim.box[4] = sim.box[8] = box_side();

  sim.particles = defaults<abut_particles>();
  sim.particles.count = ATOMS;
  sim.particles.memory = ABUT_MEMORY_DEVICE;
  sim.particles.x = sim.state.atoms->x;
  sim.particles.stride = sizeof(atom);
  sim.particles.periodic = ABUT_PERIODIC_XYZ;
  sim.particles.box = sim.box;
}

// Reserved handles neither allocate nor wait, so they can be captured, and their views last.
void create_list(simulation &sim) {
  sim.reach = defaults<abut_reach>();
  sim.reach.cutoff = cutoff;
  sim.reach.margin = skin;
  auto where = defaults<abut_grid_options>();
  where.backend = ABUT_BACKEND_CUDA;
  where.stream = stream();
  CHECK(abut_grid_create(&where, &sim.grid, &error));
  CHECK(abut_grid_reserve(sim.grid, &sim.particles, &sim.reach, &error));

  auto full_rows = defaults<abut_result_options>();
  full_rows.layout = ABUT_LAYOUT_CSR;
  full_rows.flags = ABUT_LIST_FULL;
  auto room = defaults<abut_buffers>();
  room.capacity = capacity;
  room.flags = ABUT_RESERVE_UPDATE;
  CHECK(abut_result_create(sim.grid, &full_rows, &sim.list, &error));
  CHECK(abut_result_reserve(sim.grid, nullptr, &room, sim.list, &error));
  sim.state.rows = defaults<abut_pairs>();
  CHECK(abut_result_view(sim.list, &sim.state.rows, &error));
  CHECK(abut_result_geometry(sim.list, &sim.state.view, &error));
}

energies total_energies(const md_state &md) {
  std::vector<energies> each(ATOMS);
  backend_copy(each.data(), md.atom_energies, ATOMS, sizeof(energies));
  energies total{};
  for (const energies &own : each) {
    total.potential += own.potential;
    total.kinetic += own.kinetic;
  }
  return total;
}

} // namespace

int main() {
  simulation sim{};
  create_atoms(sim);
  create_list(sim);
  recorded_step *graph = record_step(step, &sim);
  const abut_particle_array atoms = {sim.state.atoms, sizeof(atom)};

  energy_log history{};
  const double start = seconds_now();
  for (int done = 0; done <= STEPS; done += log_steps) {
    replay_step(graph, done == 0 ? 1 : log_steps);
    auto rows = defaults<abut_pairs>();
    CHECK(abut_result_wait(sim.list, &rows, &error)); // Any of those steps may have failed.
    log_energy(&history, done, total_energies(sim.state), rows.rebuilds);
    if (done % REORDER_STEPS == 0) CHECK(abut_reorder(sim.grid, &atoms, 1, &error));
  }
  printf("A step took %.0f microseconds.\n", 1e6 * (seconds_now() - start) / (STEPS + 1));

  destroy_step(graph);
  abut_result_destroy(sim.list);
  abut_grid_destroy(sim.grid);
  backend_free(sim.state.atoms);
  backend_free(sim.state.atom_energies);
  return report_conservation(&history) ? 0 : 1;
}
