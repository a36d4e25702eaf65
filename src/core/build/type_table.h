/* A grid's copy of the table of cutoffs by type, and what it derives from that table.
 *
 * The copy is one block in the back end's memory, to which abut_rule.cutoffs points. The float64
 * table comes first, then a radius for each type, and then the table in float32. */
#ifndef ABUT_CORE_BUILD_TYPE_TABLE_H
#define ABUT_CORE_BUILD_TYPE_TABLE_H

#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include <abut/detail/compiler.h>
#include <abut/detail/pair_rule.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Within these limits on a cutoff, and the upper one on the margin, a scaled radius is a normal
 * float32, and so keeps its type. */
#define ABUT_MIN_TYPE_CUTOFF 1e-15
#define ABUT_MAX_TYPE_CUTOFF 1e15

typedef struct abut_type_table {
  abut_buffer on_host, in_backend; /* the same block twice */
  int32_t type_count;              /* 0 if there is no table */
} abut_type_table;

ABUT_INLINE const float *abut_type_radii(const abut_rule *rule) {
  return (const float *)(rule->cutoffs + (ptrdiff_t)rule->type_count * rule->type_count);
}

/* Returns one type's row of the float32 table. It has minus infinity where the cutoff is 0, so that
 * no margin gives those types a reach. ABUT_MAX_TYPES numbers can be read from any row. */
ABUT_INLINE const float *abut_cutoffs32(const abut_rule *rule, int32_t type) {
  return abut_type_radii(rule) + (ptrdiff_t)(type + 1) * rule->type_count;
}

/* Returns true if the table has these cutoffs, which lie in host memory. */
bool abut_table_has(const abut_type_table *table, const double *cutoffs, int32_t type_count);

/* Replaces the table with the caller's, which has been checked, and waits for the copy. */
void abut_set_type_table(abut_call *call, abut_type_table *table, const double *cutoffs,
                         int32_t type_count);

void abut_release_type_table(const abut_context *context, abut_type_table *table);

#endif
