/* This header declares the CPU's entries in the back end's table of functions, grouped by the file
 * that defines them. core/backend.h says what they do. */
#ifndef ABUT_CPU_FUNCTIONS_H
#define ABUT_CPU_FUNCTIONS_H

#include "core/backend.h"
#include <stdbool.h>
#include <stdint.h>

/* for_each.c */
extern const abut_launchers abut_cpu_for_each;

/* runtime/copy.c */
void abut_cpu_zero(struct abut_call *call, void *to, int64_t bytes);
void abut_cpu_copy(struct abut_call *call, void *to, const void *from, int64_t bytes);
void abut_cpu_copy_arrays(struct abut_call *call, const struct abut_copy_list *copies);

/* runtime/scan.c */
int64_t abut_cpu_scan_scratch(struct abut_call *call, int64_t count);
void abut_cpu_scan(struct abut_call *call, const struct abut_scan_args *args);

/* build/ingest.c */
void abut_cpu_ingest(struct abut_call *call, const struct abut_ingest_args *args);

/* build/grid_params.c, which ingests the particles first */
void abut_cpu_grid_params(struct abut_call *call, const struct abut_build_args *args,
                          void *scratch);

/* build/counting_sort.c */
int64_t abut_cpu_build_scratch(struct abut_call *call, const struct abut_build_args *args,
                               int32_t sort);
void abut_cpu_counting_sort(struct abut_call *call, const struct abut_build_args *args,
                            const struct abut_cell_list_arrays *arrays);

/* search/passes.c */
int64_t abut_cpu_search_scratch(struct abut_call *call, int64_t rows, bool has_query_points);
void abut_cpu_order_queries(struct abut_call *call, const struct abut_ingest_args *queries,
                            struct abut_search_args *search);
int64_t abut_cpu_estimate_entries(struct abut_call *call, const struct abut_search_args *search);
void abut_cpu_append_pairs(struct abut_call *call, const struct abut_search_args *search,
                           const struct abut_append_output *output);
void abut_cpu_count_rows(struct abut_call *call, const struct abut_search_args *search,
                         const struct abut_count_output *output);
void abut_cpu_fill_rows(struct abut_call *call, const struct abut_search_args *search,
                        const struct abut_fill_output *output);

/* list/padding.c */
void abut_cpu_pad_rows(struct abut_call *call, const struct abut_fill_output *output, int32_t rows);

/* list/status.c */
void abut_cpu_finalize_search(struct abut_call *call, const struct abut_finalize_args *args);

/* list/update_check.c */
void abut_cpu_check_update(struct abut_call *call, const struct abut_update_args *args);

/* history/sequential_match.c */
void abut_cpu_match_sequentially(struct abut_call *call, const struct abut_track_args *args);

/* tree/key_sort.c */
void abut_cpu_sort_keys(struct abut_call *call, const struct abut_key_sort_args *args);

/* tree/passes.c */
void abut_cpu_search_tree(struct abut_call *call, const struct abut_tree_pass *pass);

/* walls/passes.c */
void abut_cpu_search_walls(struct abut_call *call, const struct abut_wall_pass *pass);

#endif
