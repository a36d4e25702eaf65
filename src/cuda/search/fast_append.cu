/* The instances of the fast traversal for the append pass. */
#include "cuda/search/fast_traversal.cuh"

void abut::launch_fast_traversal(abut_call *call, const abut_search_args &args,
                                 const abut_append_output &output) {
  launch_search<append_buffer<false>>(call, args, output);
}
