// Defines how special bonds and `neigh_modify exclude` act on a list.
#include "exclusions.hpp"

#include <algorithm>

using namespace LAMMPS_NS;

namespace abut_lammps {

static_assert(SBBITS == 30, "abut puts a pair's tag in bits 30 and 31");

void SpecialBonds::configure(const Neighbor &neighbor, bool apply) {
  for (int level = 1; level <= 3; level++)
    treatment[level] = apply ? neighbor.special_flag[level] : ORDINARY;
}

void SpecialBonds::describe(const Atom &atom, int rows, bool narrow, abut_particles &atoms) {
  if (std::count(treatment, treatment + 4, ORDINARY) == 4) return;
  offsets.resize(atoms.count + 1);
  int64_t count = 0;
  for (int i = 0; i < rows; i++) {
    const int *level_ends = atom.nspecial[i];
    if (static_cast<int64_t>(partners.size()) < count + level_ends[2]) {
      partners.resize(2 * (count + level_ends[2]));
      tags.resize(partners.size());
    }
    offsets[i] = count;
    for (int k = 0; k < level_ends[2]; k++) {
      const int level = 1 + (k >= level_ends[0]) + (k >= level_ends[1]);
      partners[count] = atom.special[i][k];
      tags[count] = narrow || treatment[level] == MARK ? level : 0;
      count += treatment[level] != ORDINARY;
    }
  }
  if (count == 0) return;
  std::fill(offsets.begin() + rows, offsets.end(), count);

  atoms.exclusion_offsets = offsets.data();
  atoms.excluded_ids = partners.data();
  atoms.exclusion_count = count;
  if (narrow || std::count(treatment, treatment + 4, MARK)) atoms.exclusion_tags = tags.data();
}

int SpecialBonds::resolve_images(const Atom &atom, Domain &domain, int i, int *row,
                                 int length) const {
  int kept = 0;
  for (int k = 0; k < length; k++) {
    const int j = row[k] & NEIGHMASK, level = row[k] >> SBBITS & 3;
    const double *a = atom.x[i], *b = atom.x[j];
    if (level && domain.minimum_image_check(a[0] - b[0], a[1] - b[1], a[2] - b[2]))
      row[kept++] = j;
    else if (treatment[level] != REMOVE)
      row[kept++] = row[k];
  }
  return kept;
}

void GroupExclusions::configure(const Neighbor &neighbor, int type_count, bool with_types) {
  *this = {};
  for (int k = 0; k < neighbor.nex_group; k++) {
    rules.push_back({neighbor.ex1_bit[k], neighbor.ex2_bit[k], ANY});
    if (neighbor.ex1_bit[k] != neighbor.ex2_bit[k])
      rules.push_back({neighbor.ex2_bit[k], neighbor.ex1_bit[k], ANY});
  }
  for (int k = 0; k < neighbor.nex_mol; k++) {
    const int bit = neighbor.ex_mol_bit[k];
    rules.push_back({bit, bit, neighbor.ex_mol_intra[k] ? SAME : DIFFERENT});
  }
  for (const Rule &rule : rules) group_bits |= rule.bit_of_i;
  for (int type = 1; with_types && neighbor.nex_type && type <= type_count; type++)
    excluded_types.emplace_back(neighbor.ex_type[type] + 1,
                                neighbor.ex_type[type] + 1 + type_count);
}

bool GroupExclusions::excludes(const Atom &atom, int i, int j) const {
  if (!excluded_types.empty() && excluded_types[atom.type[i] - 1][atom.type[j] - 1]) return true;
  return std::any_of(rules.begin(), rules.end(), [&](const Rule &rule) {
    return (atom.mask[i] & rule.bit_of_i) && (atom.mask[j] & rule.bit_of_j) &&
           (rule.molecules == ANY ||
            (atom.molecule[i] == atom.molecule[j]) == (rule.molecules == SAME));
  });
}

int GroupExclusions::filter(const Atom &atom, int i, int *row, int length) const {
  const auto excluded = [&](int entry) { return excludes(atom, i, entry & NEIGHMASK); };
  return static_cast<int>(std::remove_if(row, row + length, excluded) - row);
}

} // namespace abut_lammps
