// Declares the class that fills one of LAMMPS's pair lists from a search by abut.
#ifndef ABUT_LAMMPS_PAIR_LIST_HPP
#define ABUT_LAMMPS_PAIR_LIST_HPP

#include "exclusions.hpp"

#include <abut/abut.h>
#include <lammps.h>
#include <neigh_list.h>

#include <memory>
#include <string>
#include <vector>

namespace abut_lammps {

class PairList {
public:
  // Takes the settings of the run that is about to start. `style` holds the NP_* bits of the style
  // that LAMMPS chose for the list, and `cutoff` is the list's own, with the skin, or else 0.
  void configure(LAMMPS_NS::LAMMPS &lammps, int style, double cutoff);

  // Points the list at rows that last until the next call. It returns an empty string, or else says
  // why LAMMPS must build the list.
  std::string build(LAMMPS_NS::LAMMPS &lammps, LAMMPS_NS::NeighList &list);

private:
  std::string set_cutoffs(const LAMMPS_NS::LAMMPS &lammps, double cutoff);
  abut_particles describe_atoms(const LAMMPS_NS::LAMMPS &lammps, int rows);
  double largest_reach(const abut_particles &atoms) const;
  bool search(const abut_particles &atoms, abut_result_options options, int threads,
              abut_pairs &pairs, abut_error &error);

  std::string refusal; // This says why the settings of the run need LAMMPS's own code.
  bool full = false, newton = false, by_size = false;
  int include_bit = 0; // Only atoms with this group bit take part, unless it is 0.
  abut_reach reach{};
  std::vector<double> cutoffs;
  std::vector<int32_t> table_row; // Each LAMMPS type has this row in `cutoffs`.
  SpecialBonds special_bonds;
  GroupExclusions group_exclusions;

  std::vector<int64_t> ids;
  std::vector<int32_t> types;
  std::vector<uint8_t> roles;
  std::unique_ptr<abut_grid, decltype(&abut_grid_destroy)> grid{nullptr, abut_grid_destroy};
  std::unique_ptr<abut_result, decltype(&abut_result_destroy)> result{nullptr, abut_result_destroy};
  abut_result_options result_options{};
  int grid_threads = 0;
};

} // namespace abut_lammps

#endif
