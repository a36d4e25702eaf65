/* The instances of the fast traversal for the count pass. */
#include "cuda/search/fast_traversal.cuh"

void abut::launch_fast_traversal(abut_call *call, const abut_search_args &args,
                                 const abut_count_output &output) {
  if (output.distance_tests)
    launch_search<count_buffer<true>, /*MayBeSlow=*/true>(call, args, output);
  else
    launch_search<count_buffer<false>>(call, args, output);
}
