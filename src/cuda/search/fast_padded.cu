/* The instances of the fast traversal for the fill of padded rows. */
#include "cuda/search/fast_traversal.cuh"

void abut::launch_fast_padded(abut_call *call, const abut_search_args &args,
                              const abut_fill_output &output) {
  launch_search<fill_buffer<false, /*Padded=*/true>>(call, args, output);
}
