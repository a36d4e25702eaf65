/* Says which of the two traversals serves a search, and declares their launches. Each source file
 * that instantiates one takes long to compile, so there are several. */
#pragma once

#include "core/backend.h"
#include "core/runtime/call.h"
#include "core/search/search_args.h"

namespace abut {

/* The fast traversal stores no images, so it serves a list that needs them only if each is the
 * nearest. */
__device__ __forceinline__ bool takes_fast_traversal(const abut_search_args &args) {
  return *args.fit_stencils & (!args.needs_images || *args.nearest_images);
}

void launch_fast_traversal(abut_call *call, const abut_search_args &args,
                           const abut_append_output &output);
void launch_fast_traversal(abut_call *call, const abut_search_args &args,
                           const abut_count_output &output);
void launch_fast_traversal(abut_call *call, const abut_search_args &args,
                           const abut_fill_output &output);
void launch_fast_padded(abut_call *call, const abut_search_args &args,
                        const abut_fill_output &output);

/* `Output` is the output struct of the append, count or fill pass. */
template <typename Output>
void launch_general_traversal(abut_call *call, const abut_search_args &args, const Output &output);

} // namespace abut
