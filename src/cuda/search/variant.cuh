/* A variant says which features one instance of the fast traversal is compiled for. */
#pragma once

#include "core/build/binning.h"

namespace abut {

/* These say how the prefilter finds R: it is one cutoff, a formula of radii, or in a table. */
enum class reach_form { cutoff, radii, types };

/* With `Extras`, the search may have filters or query points. */
template <bool Periodic, reach_form Reach, bool Extras>
struct search_variant {
  static constexpr reach_form reach = Reach;
  static constexpr bool periodic = Periodic, has_radii = Reach != reach_form::cutoff,
                        has_extras = Extras;

  /* Returns the variant of the code that the back ends share. */
  __device__ static constexpr abut_variant shared() { return {Periodic, has_radii || Extras}; }
};

} // namespace abut
