// Defines how one of LAMMPS's pair lists is described to abut, and filled from its result.
#include "pair_list.hpp"

#include <comm.h>
#include <group.h>

#include <algorithm>
#include <cmath>
#include <map>

using namespace LAMMPS_NS;
using namespace LAMMPS_NS::NeighConst;

namespace abut_lammps {
namespace {

constexpr size_t MAX_TYPES = 256;

// A granular list sets these bits in a pair that may have history. Since 2022 they leave room for
// special bonds, which such a list ignored before.
#ifdef HISTBITS
constexpr int HISTORY_BITS = 1 << HISTBITS;
constexpr bool GRANULAR_LISTS_HAVE_BONDS = true;
#else
constexpr int HISTORY_BITS = static_cast<int>(3U << SBBITS);
constexpr bool GRANULAR_LISTS_HAVE_BONDS = false;
#endif

// Returns true if `comm_modify reduce/multi` is on. LAMMPS keeps the flag in a protected member.
bool has_one_sided_halo(const Comm &comm) {
  struct Access : Comm {
    static auto flag() { return &Access::multi_reduce; }
  };
  return comm.*Access::flag();
}

// Says why a list of this style cannot be built by abut, or returns an empty string.
std::string check_style(const LAMMPS &lammps, int style, double cutoff, bool newton) {
  if (style & NP_GHOST) return "it has rows for ghost atoms";
  if (style & NP_RESPA) return "it is split for rRESPA";
  if (style & (NP_ONESIDE | NP_BOND | NP_SSA | NP_INTEL | NP_KOKKOS_HOST | NP_KOKKOS_DEVICE))
    return "its style has a layout of its own";
  if (lammps.atom->molecular == Atom::TEMPLATE) return "its bonds are in molecule templates";
  if (!newton) return {};

  // Two ranks agree by the atoms' ids on which of them lists a pair, so both must see the pair.
  const Comm &comm = *lammps.comm;
  const double halo = comm.mode == Comm::SINGLE
                          ? std::max(comm.cutghostuser, lammps.neighbor->cutneighmax)
                          : lammps.neighbor->cutneighmin;
  if (!lammps.atom->tag_enable) return "newton is on, and the atoms have no ids";
  if (has_one_sided_halo(comm)) return "comm_modify reduce/multi makes the halo one-sided";
  if (cutoff > halo) return "its cutoff is beyond the halo";
  return {};
}

// LAMMPS lists a pair at exactly the cutoff, and abut only nearer ones.
double just_beyond(double squared) {
  double cutoff = std::sqrt(squared);
  while (squared > 0 && cutoff * cutoff <= squared) cutoff = std::nextafter(cutoff, HUGE_VAL);
  return cutoff;
}

// Returns the least distance between two periodic faces of the box.
double least_height(const Domain &domain) {
  const double *inverse = domain.h_inv;
  const bool tilted = domain.triclinic;
  const double heights[3] = {
      tilted ? 1 / std::hypot(inverse[0], inverse[5], inverse[4]) : domain.xprd,
      tilted ? 1 / std::hypot(inverse[1], inverse[3]) : domain.yprd, domain.zprd};
  double least = HUGE_VAL;
  for (int axis = 0; axis < domain.dimension; axis++)
    if (domain.periodicity[axis]) least = std::min(least, heights[axis]);
  return least;
}

// Returns true if the atoms of a two-dimensional molecular system differ in z, as rigid bodies may.
// LAMMPS then takes bonded atoms that are over half the thin box apart in z for far images too.
bool leaves_plane(const Atom &atom, const Domain &domain) {
  return domain.dimension == 2 && atom.molecular == Atom::MOLECULAR &&
         std::any_of(atom.x, atom.x + atom.nlocal + atom.nghost,
                     [&](const double *x) { return x[2] != atom.x[0][2]; });
}

} // namespace

void PairList::configure(LAMMPS &lammps, int style, double cutoff) {
  const Neighbor &neighbor = *lammps.neighbor;
  full = style & NP_FULL;
  newton = !full && !(style & NP_NEWTOFF);
  by_size = style & NP_SIZE;
  include_bit = neighbor.includegroup ? lammps.group->bitmask[neighbor.includegroup] : 0;
  special_bonds.configure(neighbor, lammps.atom->molecular == Atom::MOLECULAR &&
                                        (!by_size || GRANULAR_LISTS_HAVE_BONDS));
  group_exclusions.configure(neighbor, lammps.atom->ntypes, by_size);

  reach = {};
  reach.size = sizeof reach;
  reach.kind = ABUT_REACH_CONTACT;
  reach.margin = by_size ? neighbor.skin : 0;
  refusal = check_style(lammps, style, cutoff, newton);
  if (refusal.empty() && !by_size) refusal = set_cutoffs(lammps, cutoff);
}

// Types with the same cutoffs share a row of the table. Most force fields then need no table.
std::string PairList::set_cutoffs(const LAMMPS &lammps, double cutoff) {
  const Neighbor &neighbor = *lammps.neighbor;
  const int type_count = lammps.atom->ntypes;
  const auto squared = [&](int a, int b) {
    if (neighbor.nex_type && neighbor.ex_type[a][b]) return 0.0;
    return cutoff > 0 ? cutoff * cutoff : neighbor.cutneighsq[a][b];
  };

  std::map<std::vector<double>, int32_t> rows;
  std::vector<int> distinct;
  table_row.assign(type_count + 1, 0);
  for (int a = 1; a <= type_count; a++) {
    std::vector<double> row(type_count);
    for (int b = 1; b <= type_count; b++) row[b - 1] = squared(a, b);
    const auto [found, is_new] = rows.emplace(std::move(row), distinct.size());
    if (is_new) distinct.push_back(a);
    table_row[a] = found->second;
  }
  if (distinct.size() > MAX_TYPES) return "more than 256 atom types have cutoffs of their own";

  cutoffs.clear();
  for (const int a : distinct)
    for (const int b : distinct) cutoffs.push_back(just_beyond(squared(a, b)));
  if (distinct.size() == 1) {
    reach.kind = ABUT_REACH_CUTOFF;
    reach.cutoff = cutoffs[0];
  } else {
    reach.kind = ABUT_REACH_TYPES;
    reach.cutoffs = cutoffs.data();
    reach.type_count = static_cast<int64_t>(distinct.size());
  }
  return {};
}

abut_particles PairList::describe_atoms(const LAMMPS &lammps, int rows) {
  const Atom &atom = *lammps.atom;
  const int count = atom.nlocal + atom.nghost;
  abut_particles atoms{};
  atoms.size = sizeof atoms;
  atoms.count = count;
  atoms.ghost_count = count - rows;
  atoms.x = atom.x[0];
  if (by_size) atoms.radii = atom.radius;
  if (newton || atom.molecular == Atom::MOLECULAR) {
    ids.assign(atom.tag, atom.tag + count);
    atoms.ids = ids.data();
  }
  if (reach.kind == ABUT_REACH_TYPES) {
    types.resize(count);
    for (int i = 0; i < count; i++) types[i] = table_row[atom.type[i]];
    atoms.types = types.data();
  }
  if (include_bit) {
    roles.assign(count, ABUT_ROLE_OWNED);
    for (int i = rows; i < count; i++) {
      const bool included = i >= atom.nlocal && (atom.mask[i] & include_bit);
      roles[i] = included ? ABUT_ROLE_GHOST : ABUT_ROLE_INACTIVE;
    }
    atoms.roles = roles.data();
  }
  return atoms;
}

double PairList::largest_reach(const abut_particles &atoms) const {
  if (!by_size) return *std::max_element(cutoffs.begin(), cutoffs.end());
  const auto *radii = static_cast<const double *>(atoms.radii);
  return 2 * *std::max_element(radii, radii + atoms.count) + reach.margin;
}

bool PairList::search(const abut_particles &atoms, abut_result_options options, int threads,
                      abut_pairs &pairs, abut_error &error) {
  if (!grid || threads != grid_threads) {
    abut_grid_options wanted{};
    wanted.size = sizeof wanted;
    wanted.backend = ABUT_BACKEND_CPU;
    wanted.threads = grid_threads = threads;
    abut_grid *made = nullptr;
    const bool failed = abut_grid_create(&wanted, &made, &error);
    grid.reset(made);
    if (failed) return false;
  }
  if (!result || options.flags != result_options.flags || options.fields != result_options.fields) {
    result_options = options;
    abut_result *made = nullptr;
    const bool failed = abut_result_create(grid.get(), &options, &made, &error);
    result.reset(made);
    if (failed) return false;
  }
  abut_search_options ghosts{};
  ghosts.size = sizeof ghosts;
  ghosts.ghosts = newton ? ABUT_GHOSTS_ONCE : ABUT_GHOSTS_ALWAYS;
  pairs.size = sizeof pairs;
  return !abut_build(grid.get(), &atoms, &reach, &error) &&
         !abut_search(grid.get(), &ghosts, result.get(), &error) &&
         !abut_result_fetch(result.get(), &pairs, &error);
}

std::string PairList::build(LAMMPS &lammps, NeighList &list) {
  if (!refusal.empty()) return refusal;
  const Atom &atom = *lammps.atom;
  const int rows = include_bit ? atom.nfirst : atom.nlocal;
  list.grow(atom.nlocal, atom.nlocal + atom.nghost);
  list.inum = rows;
  list.gnum = 0;
  if (rows == 0) return {};

  abut_particles atoms = describe_atoms(lammps, rows);
  const double height = least_height(*lammps.domain), longest = largest_reach(atoms);
  // The sign of a coordinate chooses between an atom's two opposite images, and a tilted box
  // rounds the coordinates of ghosts.
  if (newton && lammps.domain->triclinic && height <= longest)
    return "an atom may reach its own image in a triclinic box";
  const bool narrow = height <= 2 * longest || leaves_plane(atom, *lammps.domain);
  special_bonds.describe(atom, rows, narrow, atoms);

  abut_result_options options{};
  options.size = sizeof options;
  options.layout = ABUT_LAYOUT_CSR;
  options.flags = (full ? ABUT_LIST_FULL : 0) | (atoms.exclusion_tags ? ABUT_LIST_TAGS_IN_J : 0);
  abut_pairs pairs{};
  abut_error error;
  if (!search(atoms, options, lammps.comm->nthreads, pairs, error)) return error.message;

  // LAMMPS writes to its rows, which is safe because abut never reads a list after a search unless
  // it is asked to refresh or track it.
  int *entries = const_cast<int *>(pairs.j), longest_row = 0;
  for (int i = 0; i < rows; i++) {
    int *row = entries + pairs.offsets[i];
    int length = static_cast<int>(pairs.offsets[i + 1] - pairs.offsets[i]);
    if (narrow && atoms.exclusion_tags)
      length = special_bonds.resolve_images(atom, *lammps.domain, i, row, length);
    if (group_exclusions.may_exclude(atom, i))
      length = group_exclusions.filter(atom, i, row, length);
    list.ilist[i] = i;
    list.firstneigh[i] = row;
    list.numneigh[i] = length;
    longest_row = std::max(longest_row, length);
  }
  // Fixes size their pages by this limit.
  if (longest_row > lammps.neighbor->oneatom) return "a row is longer than neigh_modify one allows";

  for (int i = 0; by_size && list.history && i < rows; i++) {
    for (int *j = list.firstneigh[i], *end = j + list.numneigh[i]; j < end; j++) {
      const double *a = atom.x[i], *b = atom.x[*j & NEIGHMASK];
      const double dx = a[0] - b[0], dy = a[1] - b[1], dz = a[2] - b[2];
      const double contact = atom.radius[i] + atom.radius[*j & NEIGHMASK];
      *j |= dx * dx + dy * dy + dz * dz < contact * contact ? HISTORY_BITS : 0;
    }
  }
  return {};
}

} // namespace abut_lammps
