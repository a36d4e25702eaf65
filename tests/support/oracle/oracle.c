#include "oracle.h"

#include "support/harness/check.h"
#include "support/harness/scope.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_PAIRS_OF_PARTICLES = 200 * 200 };

static double largest_cutoff(abut_reach reach) {
  double largest = 0;
  for (int64_t k = 0; k < reach.type_count * reach.type_count; k++)
    if (reach.cutoffs[k] > largest) largest = reach.cutoffs[k];
  return largest;
}

double reach_without_margin(abut_reach reach, double ri, double rj) {
  switch (reach.kind) {
  case ABUT_REACH_TYPES:
    return largest_cutoff(reach);
  case ABUT_REACH_CUTOFF:
    return reach.cutoff;
  case ABUT_REACH_CONTACT:
    return ri + rj;
  case ABUT_REACH_LARGEST:
    return ri > rj ? ri : rj;
  case ABUT_REACH_GATHER:
    return ri;
  default:
    FAIL("the oracle needs to be told the kind of reach");
  }
}

double contact_between(const search_case *setup, int64_t i, int64_t j) {
  const scene *from = rows_of(setup), *to = setup->particles;
  const abut_reach *reach = &setup->reach;
  if (reach->kind == ABUT_REACH_TYPES)
    return reach->cutoffs[from->types[i] * reach->type_count + to->types[j]];
  return reach_without_margin(*reach, radius_of(from, i), radius_of(to, j));
}

bool apply_pair_rule(const search_case *setup, pair *p) {
  const scene *from = rows_of(setup), *to = setup->particles;
  const int32_t *s = p->shift;
  for (int k = 0; k < 3; k++)
    p->vector[k] = (to->x[p->j][k] - from->x[p->i][k]) +
                   ((s[0] * to->box[0][k] + s[1] * to->box[1][k]) + s[2] * to->box[2][k]);
  double squared = dot(p->vector, p->vector);
  double without_margin = contact_between(setup, p->i, p->j);
  double reach = without_margin + setup->reach.margin;
  p->distance = sqrt(squared);
  p->overlap = without_margin - p->distance;
  p->touching = without_margin > 0 && squared < without_margin * without_margin;
  if (setup->reach.kind == ABUT_REACH_TYPES && without_margin == 0) return false;
  return reach > 0 && squared < reach * reach;
}

/* Returns a set with bit t for each tag t with which i of `s` lists the grid's particle j. */
static unsigned listed_tags(const search_case *setup, const scene *s, int32_t i, int32_t j) {
  unsigned tags = 0;
  if (!s->exclusion_offsets) return 0;
  for (int64_t k = s->exclusion_offsets[i]; k < s->exclusion_offsets[i + 1]; k++)
    if (s->excluded_ids ? s->excluded_ids[k] == id_of(setup->particles, j, setup->index_base)
                        : s->exclusions[k] == j)
      tags |= 1u << (s->exclusion_tags ? s->exclusion_tags[k] : 0);
  return tags;
}

static uint32_t bits_of(const uint32_t *bits, int32_t i) { return bits ? bits[i] : UINT32_MAX; }

static bool this_rank_lists(int64_t owned, int64_t ghost, const point vector, double to_ghost) {
  if (owned != ghost) return (owned ^ ghost) & 1 ? owned < ghost : owned > ghost;
  for (int k = 0; k < 3; k++)
    if (vector[k] != 0) return vector[k] * to_ghost > 0;
  return false;
}

/* Says whether the pair passes, and sets its tag. */
static bool passes_filters(const search_case *setup, pair *p) {
  const scene *a = rows_of(setup), *b = setup->particles;
  int32_t i = p->i, j = p->j;
  if (role_of(a, i) == ABUT_ROLE_INACTIVE || role_of(b, j) == ABUT_ROLE_INACTIVE) return false;
  if (!(bits_of(a->categories, i) & bits_of(b->masks, j))) return false;
  if (!(bits_of(b->categories, j) & bits_of(a->masks, i))) return false;
  if (a->bodies && b->bodies && a->bodies[i] >= 0 && a->bodies[i] == b->bodies[j]) return false;
  unsigned tags = listed_tags(setup, a, i, j) | (setup->queries ? 0 : listed_tags(setup, b, j, i));
  if (tags & 1) return false;
  p->tag = tags & 2 ? 1 : tags & 4 ? 2 : tags & 8 ? 3 : 0;
  bool ghost_i = role_of(a, i) == ABUT_ROLE_GHOST, ghost_j = role_of(b, j) == ABUT_ROLE_GHOST;
  if (ghost_i == ghost_j) return !ghost_i;
  if (setup->ghosts == ABUT_GHOSTS_ALWAYS) return true;
  int64_t id_i = id_of(a, i, setup->index_base), id_j = id_of(b, j, setup->index_base);
  return ghost_j ? this_rank_lists(id_i, id_j, p->vector, 1)
                 : this_rank_lists(id_j, id_i, p->vector, -1);
}

void oracle_try(expected_pairs *found, int32_t i, int32_t j, const int32_t shift[3]) {
  pair p = {.i = i, .j = j, .shift = {shift[0], shift[1], shift[2]}};
  if (!found->setup.queries && i == j && !shift[0] && !shift[1] && !shift[2]) return;
  if (!apply_pair_rule(&found->setup, &p) || !passes_filters(&found->setup, &p)) return;
  if (found->count == found->capacity) {
    found->capacity *= 2;
    pair *larger = realloc(found->pairs, (size_t)found->capacity * sizeof p);
    CHECK(larger);
    found->pairs = larger;
  }
  found->pairs[found->count++] = p;
}

static void remove_component(long double v[3], const long double along[3]) {
  long double product = 0, length = 0;
  for (int k = 0; k < 3; k++) {
    product += v[k] * along[k];
    length += along[k] * along[k];
  }
  for (int k = 0; length > 0 && k < 3; k++) v[k] -= product / length * along[k];
}

void dual_vectors(const scene *s, point dual[3]) {
  for (int a = 0; a < 3; a++) {
    long double v[3][3], length = 0;
    for (int k = 0; k < 9; k++) v[k / 3][k % 3] = s->box[(a + k / 3) % 3][k % 3];
    remove_component(v[1], v[2]);
    remove_component(v[0], v[2]);
    remove_component(v[0], v[1]);
    for (int k = 0; k < 3; k++) length += v[0][k] * v[0][k];
    for (int k = 0; k < 3; k++) dual[a][k] = length > 0 ? (double)(v[0][k] / length) : 0;
  }
}

static void try_every_image(expected_pairs *found, point dual[3], int32_t i, int32_t j) {
  const search_case *setup = &found->setup;
  const scene *from = rows_of(setup), *to = setup->particles;
  double reach = contact_between(setup, i, j) + setup->reach.margin;
  if (reach <= 0) return;
  point d = {from->x[i][0] - to->x[j][0], from->x[i][1] - to->x[j][1], from->x[i][2] - to->x[j][2]};
  int32_t low[3], high[3], s[3];
  for (int a = 0; a < 3; a++) {
    double half_width = reach * sqrt(dot(dual[a], dual[a])) + 0.01;
    low[a] = (int32_t)ceil(dot(d, dual[a]) - half_width);
    high[a] = (int32_t)floor(dot(d, dual[a]) + half_width);
  }
  for (s[0] = low[0]; s[0] <= high[0]; s[0]++)
    for (s[1] = low[1]; s[1] <= high[1]; s[1]++)
      for (s[2] = low[2]; s[2] <= high[2]; s[2]++) oracle_try(found, i, j, s);
}

void try_every_pair(expected_pairs *found) {
  point dual[3];
  dual_vectors(found->setup.particles, dual);
  for (int32_t i = 0; i < rows_of(&found->setup)->count && found->count <= found->limit; i++)
    for (int32_t j = 0; j < found->setup.particles->count; j++) try_every_image(found, dual, i, j);
}

static void free_pairs(void *found) { free(((expected_pairs *)found)->pairs); }

expected_pairs *oracle_by(oracle_method *method, search_case setup, int64_t limit) {
  expected_pairs *found = defer(free_pairs, NEW(expected_pairs, 1));
  *found = (expected_pairs){
      .setup = setup, .pairs = malloc(sizeof(pair)), .capacity = 1, .limit = limit};
  CHECK(found->pairs);
  method(found);
  return found->count > limit ? NULL : found;
}

expected_pairs *oracle_within(search_case setup, int64_t limit) {
  bool few = setup.particles->count * rows_of(&setup)->count <= FEW_PAIRS_OF_PARTICLES;
  return oracle_by(few ? try_every_pair : try_through_tree, setup, limit);
}

expected_pairs *oracle(search_case setup) { return oracle_within(setup, INT64_MAX); }

int compare_pairs(const void *a, const void *b) {
  const pair *p = a, *q = b;
  if (p->i != q->i) return p->i < q->i ? -1 : 1;
  if (p->j != q->j) return p->j < q->j ? -1 : 1;
  for (int k = 0; k < 3; k++)
    if (p->shift[k] != q->shift[k]) return p->shift[k] < q->shift[k] ? -1 : 1;
  return 0;
}

bool in_half_list(const pair *p) {
  pair itself = {.i = p->i, .j = p->i};
  return compare_pairs(p, &itself) > 0;
}
