/* The table of functions that each back end fills. A flow is the host code in core that sequences
 * one public call, and it does all its work on particles and pairs through this table. On a device,
 * each function enqueues its work and returns. */
#ifndef ABUT_CORE_BACKEND_H
#define ABUT_CORE_BACKEND_H

#include "core/kernel_list.h"
#include "core/runtime/device_count.h"
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct abut_append_output;
struct abut_build_args;
struct abut_call;
struct abut_cell_list;
struct abut_cell_list_arrays;
struct abut_copy_list;
struct abut_count_output;
struct abut_fill_output;
struct abut_finalize_args;
struct abut_ingest_args;
struct abut_key_sort_args;
struct abut_list;
struct abut_scan_args;
struct abut_search_args;
struct abut_tree_pass;
struct abut_tuning;
struct abut_wall_pass;
#define ABUT_DECLARE_ARGS(function, args) struct args;
ABUT_KERNELS(ABUT_DECLARE_ARGS)
#undef ABUT_DECLARE_ARGS

/* Each member runs one kernel of kernel_list.h on `count` elements. */
typedef struct abut_launchers {
#define ABUT_LAUNCHER(function, args)                                                              \
  void (*function)(struct abut_call *, const struct args *, abut_device_count count); /* NOLINT */
  ABUT_KERNELS(ABUT_LAUNCHER)
#undef ABUT_LAUNCHER
} abut_launchers;

typedef struct abut_backend {
  int32_t kind;                     /* ABUT_BACKEND_* */
  const struct abut_device *device; /* null on the CPU */
  const struct abut_tuning *tuning;
  const abut_launchers *for_each;

  /* These functions enqueue nothing. The last five return how many bytes a step needs. */
  int32_t (*choose_sort)(int32_t wanted, const struct abut_build_args *args);
  int64_t (*build_scratch)(struct abut_call *call, const struct abut_build_args *args,
                           int32_t sort);
  int64_t (*search_scratch)(struct abut_call *call, int64_t rows, bool has_query_points);
  int64_t (*sort_scratch)(int64_t entries); /* may be null */
  int64_t (*scan_scratch)(struct abut_call *call, int64_t count);
  int64_t (*key_sort_scratch)(struct abut_call *call, int32_t count); /* may be null */

  /* These functions are in the back end's runtime/. `copy` works between any two memories. */
  void (*zero)(struct abut_call *call, void *to, int64_t bytes);
  void (*copy)(struct abut_call *call, void *to, const void *from, int64_t bytes);
  void (*copy_arrays)(struct abut_call *call, const struct abut_copy_list *copies);
  void (*scan)(struct abut_call *call, const struct abut_scan_args *args);

  /* These functions are in build/. `build` includes the ingest of its particles. */
  void (*ingest)(struct abut_call *call, const struct abut_ingest_args *args);
  void (*build)(struct abut_call *call, const struct abut_build_args *args,
                const struct abut_cell_list_arrays *arrays);

  /* This function is in build/, or null. It fills the `filters` of a cell list. */
  void (*sort_filters)(struct abut_call *call, const struct abut_build_args *args,
                       const struct abut_cell_list *list);

  /* This function is in search/, or null. It may sort the ingested query points before the passes,
   * in a part of the search's scratch that it then takes out of `search`. */
  void (*order_queries)(struct abut_call *call, const struct abut_ingest_args *queries,
                        struct abut_search_args *search);

  /* This function is in search/, or null. It estimates a search's entries from a sample of its
   * queries, or returns 0 if there are too few. */
  int64_t (*estimate_entries)(struct abut_call *call, const struct abut_search_args *search);

  /* These functions are in search/. They are the same traversal with three kinds of output. */
  void (*append_pairs)(struct abut_call *call, const struct abut_search_args *search,
                       const struct abut_append_output *output);
  void (*count_rows)(struct abut_call *call, const struct abut_search_args *search,
                     const struct abut_count_output *output);
  void (*fill_rows)(struct abut_call *call, const struct abut_search_args *search,
                    const struct abut_fill_output *output);

  /* These functions are in list/. */
  void (*finalize_search)(struct abut_call *call, const struct abut_finalize_args *args);
  void (*expand_row_indices)(struct abut_call *call, const struct abut_list *list);
  void (*check_update)(struct abut_call *call, const struct abut_update_args *args);
  /* On a device, the geometry of a search needs no row indices, and writes any that the list has.
   */
  void (*compute_geometry)(struct abut_call *call, const struct abut_geometry_args *args,
                           abut_device_count entries);
  void (*tag_entries)(struct abut_call *call, const struct abut_tag_args *args,
                      abut_device_count entries);

  /* This function is in history/, or null. It matches the contacts that need no table lookup. */
  void (*match_sequentially)(struct abut_call *call, const struct abut_track_args *args);

  /* These functions are in tree/. */
  void (*sort_keys)(struct abut_call *call, const struct abut_key_sort_args *args);
  void (*search_tree)(struct abut_call *call, const struct abut_tree_pass *pass);

  /* This function is in walls/. */
  void (*search_walls)(struct abut_call *call, const struct abut_wall_pass *pass);
} abut_backend;

#ifdef __cplusplus
}
#endif

#endif
