/* The table of the vectorised loops. This file is compiled once for each instruction set, and
 * simd/dispatch.c picks one of the tables at run time. */
#include "cpu/build/binning.h"
#include "cpu/build/input_stats.h"
#include "cpu/list/cached_fill.h"
#include "cpu/list/geometry.h"
#include "cpu/list/row_indices.h"
#include "cpu/list/row_sort.h"
#include "cpu/list/tags.h"
#include "cpu/search/search.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/simd.h"

const abut_loops THIS_TABLE(loops) = {.find_min_max = find_min_max,
                                      .bin_in_level = bin_in_level,
                                      .search = search,
                                      .fill_from_cache = fill_from_cache,
                                      .sort_rows = sort_rows,
                                      .expand_row_indices = expand_row_indices,
                                      .compute_geometry = compute_geometry,
                                      .tag_rows = tag_rows};
