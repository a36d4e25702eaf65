// Replaces LAMMPS's Neighbor by a subclass that offers each pair list to abut first.
#include "install.hpp"
#include "pair_list.hpp"

#include <comm.h>
#include <library.h>

#include <algorithm>
#include <typeinfo>
#include <utility>

using namespace LAMMPS_NS;
using namespace LAMMPS_NS::NeighConst;

namespace abut_lammps {
namespace {

// LAMMPS does not install the header of NPair, which alone holds a list's own cutoff. An NPair
// starts with these members, and `configure` checks the first of them.
struct PairStyle : Pointers {
  int style_number;
  void *bins, *stencil;
  bigint last_build;
  double cutoff;
};

class AbutNeighbor final : public Neighbor {
public:
  // The copy takes over the arrays of `stock`, and with them all that the input has set so far.
  // Lists may point into `stock` until the next run, so it stays, but frees nothing.
  explicit AbutNeighbor(Neighbor *stock) : Neighbor(*stock), replaced(stock) {
    stock->*&AbutNeighbor::copymode = 1;
  }

  void init() override {
    Neighbor::init();
    offered.resize(nlist);
    for (int index = 0; index < nlist; index++) configure(index);
  }

  void build(int topology) override {
    std::vector<int> remaining;
    for (int k = 0; k < npair_perpetual; k++)
      if (!build_by_abut(plist[k])) remaining.push_back(plist[k]);

    // LAMMPS's own build does the rest: it notes the positions, derives lists from abut's, and
    // lists the bonds. It bins the atoms only if one of its lists will read the bins.
    if (style != NSQ && last_setup_bins < 0) setup_bins();
    const bool binned = std::any_of(lists, lists + nlist, [&](const NeighList *list) {
      return list->bin_method && !(is_offered(list->index) && offered[list->index].by_abut);
    });
    const Override<int *> those_lists(plist, remaining.data());
    const Override<int> their_count(npair_perpetual, static_cast<int>(remaining.size()));
    const Override<int> bin_count(nbin, binned ? nbin : 0);
    Neighbor::build(topology);
  }

private:
  // Gives a member another value until the end of a scope, which an error may leave early.
  template <typename Type>
  struct Override {
    Type &member, saved;
    Override(Type &target, Type value) : member(target), saved(std::exchange(target, value)) {}
    ~Override() { member = saved; }
  };

  struct Offer {
    PairList list;
    bool by_abut = false; // Once abut declines a list, it is not asked again in that run.
    std::string logged;
  };

  bool is_offered(int index) const { return index < static_cast<int>(offered.size()); }

  void configure(int index) {
    const NeighList &list = *lists[index];
    Offer &offer = offered[index];
    offer.by_abut = false;
    const int bits = list.pair_method ? pairmasks[list.pair_method - 1] : 0;
    if (!bits || list.copy || list.listskip || list.listfull) return; // It needs no search.
    const auto &pair_style = *reinterpret_cast<const PairStyle *>(neigh_pair[index]);
    if (list.occasional) return log(index, "it is only occasional");
    if (pair_style.style_number != list.pair_method) return log(index, "its cutoff is unknown");
    offer.list.configure(*lmp, bits, pair_style.cutoff);
    offer.by_abut = true;
  }

  // abut and LAMMPS share out the pairs with ghosts differently, so all ranks use the same one.
  bool build_by_abut(int index) {
    if (!is_offered(index) || !offered[index].by_abut) return false;
    std::string refusal = offered[index].list.build(*lmp, *lists[index]);
    int refusing_rank = refusal.empty() ? nprocs : me;
    if (nprocs > 1) MPI_Allreduce(MPI_IN_PLACE, &refusing_rank, 1, MPI_INT, MPI_MIN, world);
    offered[index].by_abut = refusing_rank == nprocs;
    if (refusing_rank > 0 && refusing_rank < nprocs) {
      refusal.resize(sizeof(abut_error::message));
      MPI_Bcast(refusal.data(), static_cast<int>(refusal.size()), MPI_CHAR, refusing_rank, world);
      refusal.erase(refusal.find('\0'));
    }
    log(index, refusal);
    return offered[index].by_abut;
  }

  // Says who builds a list, unless the log already says so. LAMMPS numbers its lists from 1.
  void log(int index, const std::string &refusal) {
    const std::string name = "neighbor list " + std::to_string(index + 1);
    const std::string line = refusal.empty()
                                 ? "abut builds " + name + "\n"
                                 : "abut leaves " + name + " to LAMMPS: " + refusal + "\n";
    if (me == 0 && line != std::exchange(offered[index].logged, line)) utils::logmesg(lmp, line);
  }

  std::unique_ptr<Neighbor> replaced;
  std::vector<Offer> offered; // These have the same indices as `lists`.
};

} // namespace

void install(LAMMPS &lammps) {
  const auto decline = [&](const std::string &reason) {
    if (lammps_extract_setting(&lammps, "world_rank") == 0)
      utils::logmesg(&lammps, "abut is off: " + reason + "\n");
  };
  // Until LAMMPS is known to match its headers, only its functions are safe to use.
  const int version = lammps_version(&lammps);
  if (version != ABUT_LAMMPS_VERSION)
    return decline("it was compiled for LAMMPS " + std::to_string(ABUT_LAMMPS_VERSION) +
                   ", and this is " + std::to_string(version));
  if (lammps_extract_setting(&lammps, "tagint") != sizeof(tagint) ||
      lammps_extract_setting(&lammps, "bigint") != sizeof(bigint))
    return decline("it was compiled for a LAMMPS with other sizes of integers");

  const Neighbor &present = *lammps.neighbor;
  if (typeid(present) == typeid(Neighbor))
    lammps.neighbor = new AbutNeighbor(lammps.neighbor);
  else if (typeid(present) != typeid(AbutNeighbor))
    decline("another package builds the neighbor lists");
}

} // namespace abut_lammps
