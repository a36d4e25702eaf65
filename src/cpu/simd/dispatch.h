/* The table of the loops that are compiled once for each instruction set, and the choice among
 * those tables at run time. loops.c fills the table. */
#ifndef ABUT_CPU_SIMD_DISPATCH_H
#define ABUT_CPU_SIMD_DISPATCH_H

#include "core/runtime/call.h"
#include "cpu/runtime/parallel_for.h"
#include <abut/abut.h>
#include <abut/detail/grid.h>
#include <abut/detail/particles.h>
#include <stdint.h>

struct abut_cell_list_arrays;

/* These are the extreme values in one chunk of particles. */
typedef struct abut_min_max {
  double coordinate; /* the largest absolute coordinate */
  double min_radius, max_radius;
} abut_min_max;

/* A parallel loop over the rows of a list takes this many rows in a chunk. */
enum { ABUT_ROW_CHUNK = 1024 };

typedef struct abut_loops {
  abut_min_max (*find_min_max)(const abut_particle_data *particles, abut_chunk chunk);
  void (*bin_in_level)(const abut_grid_params *params, const abut_level *level,
                       const abut_particle_data *particles, const struct abut_cell_list_arrays *to,
                       abut_chunk chunk);
  abut_worker *search;             /* over queries, given an abut_cpu_pass */
  abut_worker *fill_from_cache;    /* over queries, given an abut_cpu_pass */
  abut_worker *sort_rows;          /* over rows, given an abut_fill_output */
  abut_worker *expand_row_indices; /* over rows, given an abut_list */
  abut_worker *compute_geometry;   /* over entries, given an abut_geometry_args */
  abut_worker *tag_rows;           /* over rows, given an abut_tag_args */
} abut_loops;

extern const abut_loops abut_portable_loops, abut_avx2_loops, abut_avx512_loops;

/* These are workers over particles, given an abut_wall_pass. wall_loops.c defines them. */
extern abut_worker *const abut_portable_wall_search, *const abut_avx2_wall_search,
                                                         *const abut_avx512_wall_search;

/* These are workers over items, given an abut_tree_pass. tree_loops.c defines them. */
extern abut_worker *const abut_portable_tree_search, *const abut_avx2_tree_search,
                                                         *const abut_avx512_tree_search;

/* Yields the address of the table abut_ISA_name, for an ABUT_ISA_*. */
#ifdef __x86_64__
#define ABUT_TABLE_FOR(isa, name)                                                                  \
  ((isa) == ABUT_ISA_AVX512 ? &abut_avx512_##name                                                  \
   : (isa) == ABUT_ISA_AVX2 ? &abut_avx2_##name                                                    \
                            : &abut_portable_##name)
#else
#define ABUT_TABLE_FOR(isa, name) ((void)(isa), &abut_portable_##name)
#endif

/* Returns the best ABUT_ISA_* that this processor has. */
int32_t abut_cpu_best_isa(void);

/* Returns the loops for the call's instruction set. */
const abut_loops *abut_cpu_loops(const abut_call *call);

#endif
