/* Declares the functions that the CUDA back end's source files share, grouped by the file that
 * defines them. Most are entries of the table that core/backend.h describes. */
#ifndef ABUT_CUDA_FUNCTIONS_H
#define ABUT_CUDA_FUNCTIONS_H

#include "core/backend.h"
#include "core/runtime/device.h"
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct abut_graphs;
struct abut_particle_data;

/* for_each.cu */
extern const abut_launchers abut_cuda_for_each;

/* runtime/device.c */
extern const abut_device abut_cuda_device;

/* runtime/graph.c */
/* Returns null if the toolkit or the driver has no conditional nodes, or the user refuses them. */
const struct abut_graphs *abut_cuda_graphs(void);

/* runtime/copy.cu */
void abut_cuda_zero(struct abut_call *call, void *to, int64_t bytes);
void abut_cuda_copy(struct abut_call *call, void *to, const void *from, int64_t bytes);
void abut_cuda_copy_arrays(struct abut_call *call, const struct abut_copy_list *copies);
/* Gives the virtual architecture of the kernels that the current device would run, such as 90. */
cudaError_t abut_cuda_kernel_version(int *version);

/* runtime/scan.cu */
int64_t abut_cuda_scan_scratch(struct abut_call *call, int64_t count);
void abut_cuda_scan(struct abut_call *call, const struct abut_scan_args *args);
/* These two serve the scan that turns the buckets' counts into their starts, in place. */
int64_t abut_cuda_table_scratch(struct abut_call *call, uint32_t buckets);
void abut_cuda_scan_table(struct abut_call *call, uint32_t *starts, uint32_t buckets,
                          void *scratch);

/* build/ingest.cu */
void abut_cuda_ingest(struct abut_call *call, const struct abut_ingest_args *args);

/* build/occupancy.cu */
void abut_cuda_find_crowded_levels(struct abut_call *call, const struct abut_build_args *args);

/* build/grid_params.cu */
/* Returns true for particles that have only positions, in three dimensions. */
bool abut_cuda_has_only_positions(const struct abut_build_args *args);
/* Ingests the particles, and then chooses the grid parameters. */
void abut_cuda_grid_params(struct abut_call *call, const struct abut_build_args *args);

/* build/ingest_fused.cu */
/* Does the same in one kernel, for particles that have only positions, in three dimensions. */
void abut_cuda_ingest_fused(struct abut_call *call, const struct abut_build_args *args);

/* build/counting_sort.cu; each sort includes the ingest and the grid parameters */
bool abut_cuda_fits_counting_sort(const struct abut_build_args *args);
int64_t abut_cuda_counting_scratch(const struct abut_build_args *args);
void abut_cuda_counting_sort(struct abut_call *call, const struct abut_build_args *args,
                             const struct abut_cell_list_arrays *arrays);

/* build/radix_sort.cu */
int64_t abut_cuda_radix_scratch(struct abut_call *call, const struct abut_build_args *args);
void abut_cuda_radix_sort(struct abut_call *call, const struct abut_build_args *args,
                          const struct abut_cell_list_arrays *arrays);

/* build/sort_filters.cu */
void abut_cuda_sort_filters(struct abut_call *call, const struct abut_build_args *args,
                            const struct abut_cell_list *list);

/* search/query_points.cu */
int64_t abut_cuda_search_scratch(struct abut_call *call, int64_t rows, bool has_query_points);
void abut_cuda_order_queries(struct abut_call *call, const struct abut_ingest_args *queries,
                             struct abut_search_args *search);

/* search/passes.cu */
/* Returns the bytes that a build should set aside for the count cache of later searches. */
int64_t abut_cuda_count_cache_bytes(const struct abut_particle_data *particles);
void abut_cuda_append_pairs(struct abut_call *call, const struct abut_search_args *search,
                            const struct abut_append_output *output);
void abut_cuda_count_rows(struct abut_call *call, const struct abut_search_args *search,
                          const struct abut_count_output *output);
void abut_cuda_fill_rows(struct abut_call *call, const struct abut_search_args *search,
                         const struct abut_fill_output *output);

/* list/status.cu */
void abut_cuda_finalize_search(struct abut_call *call, const struct abut_finalize_args *args);

/* list/update_check.cu */
void abut_cuda_check_update(struct abut_call *call, const struct abut_update_args *args);

/* list/geometry.cu */
void abut_cuda_compute_geometry(struct abut_call *call, const struct abut_geometry_args *args,
                                abut_device_count slots);

/* list/padding.cu */
void abut_cuda_pad_rows(struct abut_call *call, const struct abut_search_args *search,
                        const struct abut_fill_output *output);

/* list/entries.cu */
void abut_cuda_tag_entries(struct abut_call *call, const struct abut_tag_args *args,
                           abut_device_count slots);
void abut_cuda_expand_row_indices(struct abut_call *call, const struct abut_list *list);

/* list/row_sort.cu */
int64_t abut_cuda_sort_scratch(int64_t entries);
void abut_cuda_sort_rows(struct abut_call *call, const struct abut_search_args *search,
                         const struct abut_fill_output *output);

/* tree/key_sort.cu */
int64_t abut_cuda_key_sort_scratch(struct abut_call *call, int32_t count);
void abut_cuda_sort_keys(struct abut_call *call, const struct abut_key_sort_args *args);

/* tree/passes.cu */
void abut_cuda_search_tree(struct abut_call *call, const struct abut_tree_pass *pass);

/* walls/passes.cu */
void abut_cuda_search_walls(struct abut_call *call, const struct abut_wall_pass *pass);

#ifdef __cplusplus
}
#endif

#endif
