/* The one interface through which the search kernels write. A kernel is a template over a buffer
 * class, of which there is one for each pass: append_buffer, count_buffer and fill_buffer. A thread
 * has one buffer, and takes one query i at a time.
 *
 * Each class names three types, from which it is constructed:
 *
 * - `output` is the pass's struct in core/list/pass_output.h.
 * - `shared_storage` is declared by the kernel once for each block, in shared memory.
 * - `local_storage` is declared by the kernel once for each thread.
 *
 * Five constants let a kernel drop the code that its pass does not need:
 *
 * - `half_list_only` says that the list's kind is always ABUT_KIND_HALF.
 * - `is_count_pass` says that the hits are only counted.
 * - `is_padded` says that the pass fills a padded list.
 * - `writes_count_cache` and `reads_count_cache` say how the pass uses count_cache.cuh.
 *
 * A lane may call these functions alone:
 *
 * - `share_queries()` says that other threads search for the same queries.
 * - `begin_row(exists, i)` starts a query. A lane without one passes false.
 * - `add(mask, first, image)` takes the hits among the 32 sorted indices from `first` on.
 * - `add_reverse_pairs(mask, first, query)` adds the query to the rows of such hits.
 * - `note_distance_tests(count)` records that so many candidates were prefiltered.
 * - `is_full()` says that a flush or a drain must come before the next `add`.
 * - `has_limit()` says that the pass may stop once its total exceeds a limit.
 * - `is_over_limit()` reads the total from device memory, and compares it with that limit.
 *
 * All the lanes of a warp must call these together:
 *
 * - `flush(i)` makes room, by writing out all or nearly all the hits.
 * - `drain(i)` writes out all the hits, and adds them to the total if the pass has one.
 * - `end_row(exists, i, has_radii)` drains, and in a count or a padded fill records the row's
 *   length. If the flag is false, no other query can have added to the row.
 * - `warp_is_over_limit()` says what the warp knows of the limit without reading the total. */
#pragma once

#include "cuda/list/append_buffer.cuh"
#include "cuda/list/count_buffer.cuh"
#include "cuda/list/fill_buffer.cuh"
#include "cuda/list/padding.cuh"
