/* Lets the scan of a candidate list test cutoffs by type. It looks up each candidate's cutoff to
 * the query's type, and the prefilter then reads those in place of the radii. */
#ifndef ABUT_CPU_SEARCH_TYPE_CUTOFFS_H
#define ABUT_CPU_SEARCH_TYPE_CUTOFFS_H

#include "core/build/type_table.h"
#include "core/search/prefilter_setup.h"
#include "core/search/search_args.h"
#include "cpu/search/candidate_list.h"
#include "cpu/search/candidate_scan.h"
#include "cpu/simd/simd.h"
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/prefilter.h>
#include <stddef.h>
#include <stdint.h>

typedef struct candidate_cutoffs {
  float values[ARRAY_LENGTH];
  int32_t type; /* for which they were looked up in the current list, or -1 */
} candidate_cutoffs;

/* A short row of the table is permuted in registers, which is faster than a gather. */
ABUT_INLINE void look_up_cutoffs(float *to, const candidate_list *list, const float *row,
                                 int32_t type_count) {
  const vint first_types = (vint)load(row);
  for (size_t at = 0, count = list->count; at < count; at += LANES) {
    const vint types = (vint)load(list->radius + at) & (ABUT_MAX_TYPES - 1);
    vint cutoffs = pick_lanes(first_types, types);
    if (type_count > LANES) {
      int32_t indices[LANES];
      store_ints(indices, types);
      cutoffs = gather_ints(row, indices);
    }
    store(to + at, (vfloat)cutoffs);
  }
}

/* Makes a query, which has the prefilter of the reach bound, test the table's cutoffs. */
ABUT_INLINE void use_cutoffs(cluster_particle *query, candidate_cutoffs *cutoffs,
                             const candidate_list *list, const abut_search_args *args) {
  const int32_t type = abut_type_of(list->radius[query->entry]);
  if (type != cutoffs->type)
    look_up_cutoffs(cutoffs->values, list, abut_cutoffs32(&args->rule, type),
                    args->rule.type_count);
  cutoffs->type = type;
  abut_prefilter terms;
  abut_prefilter_take_cutoffs(&terms, args);
  query->prefilter.weight = broadcast(terms.weight);
  query->prefilter.add = broadcast(terms.add);
  query->radii = cutoffs->values;
}

#endif
