// This method makes TreeNSearch's full list on one thread. The points are first put in its own Z
// order, which is not timed.
extern "C" {
#include "../harness/method.h"
}

#include <TreeNSearch>

#include <vector>

namespace {

// These settings suit the scenes of equal radii.
constexpr float cutoffs_per_cell = 1.5F;
constexpr int points_per_leaf = 300;

struct peer {
  std::vector<float> xyz;
  tns::TreeNSearch search;
};

peer *&peer_in(void *state) { return *static_cast<peer **>(state); }

bool open_peer(void *state, bench_case *parsed) {
  const scene_header &header = parsed->scene.header;
  if (parsed->output != OUTPUT_CSR || header.real_bytes != 4 || header.periodic ||
      parsed->scene.radii)
    return bench_fail("TreeNSearch only gives full lists, for one cutoff in float32 in open space");
  const auto *const given = static_cast<const float *>(parsed->scene.xyz);
  auto &[xyz, search] = *(peer_in(state) = new peer);
  xyz.assign(given, given + 3 * header.count);
  search.set_n_threads(1);
  search.set_search_radius(header.cutoff);
  search.set_cell_size(cutoffs_per_cell * header.cutoff);
  search.set_recursion_cap(points_per_leaf);
  search.add_point_set(xyz.data(), static_cast<int>(header.count));
  search.set_all_searches(true);
  search.prepare_zsort();
  search.apply_zsort(0, xyz.data(), 3);
  return true;
}

bool step_peer(void *state) {
  peer_in(state)->search.run();
  return true;
}

bool inspect_peer(void *state, bench_report *report) {
  const tns::TreeNSearch &search = peer_in(state)->search;
  int64_t entries = 0;
  for (int i = 0; i < search.get_total_n_points(); i++)
    entries += search.get_neighborlist(0, 0, i).size();
  report->pairs = entries / 2;
  report_float32_total(report);
  return true;
}

void close_peer(void *state) { delete peer_in(state); }

} // namespace

const bench_method method_treensearch = {3,       sizeof(void *), open_peer, step_peer,
                                         nullptr, inspect_peer,   close_peer};
