/* The layout of a built grid, which is a cell list whose cells are hashed into a table.
 *
 * The key of cell (cx, cy, cz) is cx + A*cy + B*cz, and its bucket is the key modulo the table's
 * size, a power of two. The particles are sorted by bucket, and a particle's position in that order
 * is its sorted index. A cell row is a line of cells along x. Its buckets are consecutive, so its
 * particles are too. Distant cells may share a bucket; the distance test rejects their particles.
 *
 * A cell's stencil is the block of cells around it that can hold its particles' neighbours. */
#ifndef ABUT_DETAIL_GRID_H
#define ABUT_DETAIL_GRID_H

#include "box.h"
#include "compiler.h"
#include "pair_rule.h"
#include "particles.h"
#include <stdbool.h>
#include <stdint.h>

/* A stencil has 3 x 3 cell rows. ABUT_NO_BOUNDARY is the distance, in cells, to a periodic face
 * that is absent or too far away to matter. */
enum { ABUT_MAX_LEVELS = 16, ABUT_MAX_CELL_ROWS = 9, ABUT_NO_BOUNDARY = 1 << 30 };

/* A size class holds the particles within a factor of two in reach, and a level up to three
 * consecutive classes. */
enum { ABUT_CLASSES_IN_LEVEL = 3, ABUT_SIZE_CLASSES = ABUT_CLASSES_IN_LEVEL * ABUT_MAX_LEVELS };

/* A cell is split along x into at most this many parts. */
enum { ABUT_MAX_SPLIT = 3 };

/* A level holds the particles of about one size, and has its own cell size and its own part of the
 * table. No two cells of a stencil share a bucket unless they lie in different images. */
typedef struct abut_level {
  uint32_t first, mask;   /* Its buckets are first .. first + mask. */
  uint32_t stride[3];     /* 1, A and B */
  uint32_t key_period[3]; /* cells * stride: how much the key changes across the box */
  int32_t span[3];        /* the cells that a stencil extends to each side of its centre */
  /* Adding rows[r] to a particle's bucket gives the key of the first cell in cell row r of its
   * stencil. Row 0 is the particle's own. The next `forward_rows` are those that a half list
   * searches, and their opposites follow. */
  uint32_t rows[ABUT_MAX_CELL_ROWS];
  int32_t forward_rows;
  int32_t capped_cells[3]; /* `cells`, capped at ABUT_NO_BOUNDARY */
  int32_t longest_row; /* the most cells that a stencil's rows can have without sharing a bucket */
  int32_t count;       /* of particles */
  float radius32;      /* `radius`, scaled like the float32 positions */
  int64_t cells[3];    /* across the box; 0 on open axes */
  double lowest[3], highest[3]; /* the range of cell coordinates; -2^60 to 2^60 on open axes */
  double scale[3];              /* cells per unit length */
  double radius;                /* the largest radius in the level */
} abut_level;

/* A reach bound says how far apart two particles of given radii can be, and still be a pair. Levels
 * and cells are made from the bound alone, and only the pair test reads the rule. So a new kind of
 * reach needs only to give a bound, in abut_bound_of, for the build and the traversal to serve it.
 */
typedef struct abut_reach_bound {
  abut_rule formula; /* one of the four formulas of abut_reach, applied to the stored radii */
} abut_reach_bound;

ABUT_INLINE abut_reach_bound abut_bound_of(const abut_rule *rule) {
  abut_reach_bound bound = {*rule};
  if (rule->kind == ABUT_REACH_TYPES) {
    bound.formula.kind = ABUT_REACH_CONTACT;
    bound.formula.cutoff = 0;
  }
  return bound;
}

ABUT_INLINE double abut_bound_between(const abut_reach_bound *bound, double ri, double rj) {
  return abut_formula_reach(&bound->formula, ri, rj);
}

/* Returns the bound between two particles of the same radius, which sets the size of their cells.
 */
ABUT_INLINE double abut_own_reach(const abut_reach_bound *bound, double radius) {
  return abut_bound_between(bound, radius, radius);
}

/* The grid parameters are all that a build chooses from its input. They lie in the back end's
 * memory and are computed there, so a replayed CUDA graph chooses them afresh. */
typedef struct abut_grid_params {
  uint64_t error_flag;        /* 0 if the build succeeded */
  int32_t count, level_count; /* of active particles, and of levels */
  abut_rule rule;
  abut_box box;
  double reach;  /* the largest R between any two particles */
  double extent; /* the largest absolute coordinate */
  /* Float64 rounding displaces a wrapped position x by less than tolerance + relative_tolerance *
   * |x|, and one of the grid's own particles by less than `tolerance` alone. */
  double tolerance, relative_tolerance;
  /* A particle's float32 position is (wrapped position - origin) * unit, rounded to float32. `unit`
   * is a power of two, so the scaling is exact, and it brings the largest R to between 1 and 2. */
  double origin[3], unit;
  float rounding, tolerance32;   /* the relative and the absolute error of a float32 position */
  float box32[3][3], box32_size; /* the scaled box vectors, and the sum of their magnitudes */
  int32_t first_filtered;  /* No filter separates two particles whose indices are below this. */
  bool shift_may_overflow; /* A pair's shift might not fit in 32 bits. */
  /* The fast traversals apply only to a single-wrap grid, in which no stencil crosses a periodic
   * face twice, the largest R is positive and no shift can overflow. */
  bool single_wrap;
  bool nearest_images; /* Every pair of the grid's particles lies in its nearest image. */
  bool keeps_layout;   /* On CUDA, the build has binned in the cells of the one before it. */
  uint8_t unused[14];  /* keeps `levels` where programs built with version 1 of the view read it */
  abut_level levels[ABUT_MAX_LEVELS]; /* the coarsest first */
  abut_reach_bound bound;
  /* This copy serves code that is not inlined, and so cannot read a kernel's arguments. */
  abut_particle_data particles;
  const void *updated_list; /* the state of the result whose abut_update made this build, or null */
  uint32_t has_fewer_live;  /* An update has found one of the particles beyond the live count. */
  int32_t isa;              /* ABUT_ISA_*, on the CPU: the loops that serve its visits */
  uint8_t level_of_class[ABUT_SIZE_CLASSES]; /* indexed by size class; see abut_size_class */
  /* On the CPU, two particles whose indices differ by more than this exclude each other either in
   * both their rows or in neither. */
  int32_t one_sided_span;
  int32_t only_tags;        /* On the CPU, this says that no exclusion drops its pair. */
  int32_t first_ghost;      /* No ghost has a lower index. */
  uint32_t used_categories; /* On CUDA, each bit that any particle's category has. */
} abut_grid_params;

/* A view is what a search reads of a built grid. */
typedef struct abut_view {
  const abut_grid_params *params;
  const uint32_t *starts;          /* the first sorted index of each bucket, and then the total */
  const int32_t *order;            /* the particle at each sorted index */
  const float *x, *y, *z, *radius; /* in float32, by sorted index; `radius` may be null */
  abut_particle_data particles;
} abut_view;

ABUT_INLINE bool abut_has_sorted_index(const abut_grid_params *params, int32_t sorted_index) {
  return !params->error_flag && (uint32_t)sorted_index < (uint32_t)params->count;
}

/* Returns the cell coordinate, a whole number, of a component along a normal. Rounding can leave a
 * wrapped position just outside a periodic box, and it is then given the outermost cell. */
ABUT_INLINE double abut_cell(const abut_level *level, bool periodic, double along, int axis) {
  const double cell = abut_round_down(abut_multiply(along, level->scale[axis]));
  if (!periodic) return cell;
  const double inside = ABUT_MAX(cell, level->lowest[axis]);
  return ABUT_MIN(inside, level->highest[axis]);
}

/* Returns a cell's key. Its bucket is level->first + (key & level->mask). */
ABUT_INLINE uint32_t abut_key(const abut_level *level, uint32_t x, uint32_t y, uint32_t z) {
  return x + y * level->stride[1] + z * level->stride[2];
}

ABUT_INLINE float abut_float32_position(const abut_grid_params *params,
                                        const abut_wrapped_position *wrapped, int axis) {
  return (float)abut_multiply(abut_add(wrapped->position[axis], -params->origin[axis]),
                              params->unit);
}

/* Scales a length like the float32 positions. The result is clamped so that it stays finite, and
 * multiplying it by zero gives zero. */
ABUT_INLINE float abut_float32_length(const abut_grid_params *params, double length) {
  const double scaled = length * params->unit, capped = ABUT_MIN(scaled, 1e30);
  return (float)ABUT_MAX(capped, -1e30);
}

#endif
