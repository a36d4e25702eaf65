// Declares the two ways in which LAMMPS keeps pairs out of a list, or marks them in it.
#ifndef ABUT_LAMMPS_EXCLUSIONS_HPP
#define ABUT_LAMMPS_EXCLUSIONS_HPP

#include <abut/abut.h>
#include <atom.h>
#include <domain.h>
#include <neighbor.h>

#include <vector>

namespace abut_lammps {

// Applies `special_bonds`, whose level is 1 for a 1-2 pair, 2 for a 1-3 pair and 3 for a 1-4 pair.
class SpecialBonds {
public:
  // The list ignores special bonds unless they `apply`.
  void configure(const LAMMPS_NS::Neighbor &neighbor, bool apply);

  // Gives `atoms` the special partners of its first `rows` atoms, as exclusions by id. In a box
  // that is `narrow`, it only tags the pairs, and `resolve_images` must follow the search.
  void describe(const LAMMPS_NS::Atom &atom, int rows, bool narrow, abut_particles &atoms);

  // Makes ordinary pairs of partners that are more than half the box apart in row `i`, and removes
  // the other partners that LAMMPS leaves out. It returns the new length of the row.
  int resolve_images(const LAMMPS_NS::Atom &atom, LAMMPS_NS::Domain &domain, int i, int *row,
                     int length) const;

private:
  enum Treatment { REMOVE = 0, ORDINARY = 1, MARK = 2 }; // These are LAMMPS's own values.
  int treatment[4] = {ORDINARY, ORDINARY, ORDINARY, ORDINARY};
  std::vector<int64_t> offsets, partners;
  std::vector<uint8_t> tags;
};

// Applies `neigh_modify exclude` to finished rows. A pair is excluded if any one of the input's
// rules matches, and groups may overlap, so the rules do not reduce to abut's masks and bodies.
class GroupExclusions {
public:
  // Rules on types count only `with_types`, since a table of cutoffs expresses them better.
  void configure(const LAMMPS_NS::Neighbor &neighbor, int type_count, bool with_types);

  bool may_exclude(const LAMMPS_NS::Atom &atom, int i) const {
    return (atom.mask[i] & group_bits) || !excluded_types.empty();
  }

  // Removes the excluded pairs from row `i`, and returns its new length.
  int filter(const LAMMPS_NS::Atom &atom, int i, int *row, int length) const;

private:
  enum Molecules { ANY, SAME, DIFFERENT };
  struct Rule {
    int bit_of_i, bit_of_j;
    Molecules molecules;
  };

  bool excludes(const LAMMPS_NS::Atom &atom, int i, int j) const;

  std::vector<Rule> rules;
  int group_bits = 0; // These are the bits of all the groups in the rules.
  std::vector<std::vector<int>> excluded_types;
};

} // namespace abut_lammps

#endif
