/* The union of the ranks' pair lists is the oracle's list. A pair that joins two ranks is listed
 * once, or twice with ABUT_MPI_BOTH_RANKS. */
#include "ranks.h"

#include "support/fixtures/handles.h"
#include "support/scenes/random_scene.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  abut_mpi_domain *domain;
  const expected_pairs *expected;
  const int *owners;
  int32_t *whole_indices; /* each local particle's index in the whole scene */
  int32_t base;
} union_check;

static void destroy_result(void *result) { abut_result_destroy(result); }

static abut_pairs search(const union_check *r, uint32_t list_flags, uint32_t flags) {
  abut_result_options wanted = {
      .size = sizeof wanted, .flags = list_flags, .fields = ABUT_FIELD_SHIFT | ABUT_FIELD_TAG};
  abut_mpi_search_options options = {
      .size = sizeof options, .reach = &r->expected->setup.reach, .flags = flags};
  abut_result *result;
  OK(abut_result_create, abut_mpi_grid(r->domain), &wanted, &result);
  OK(abut_mpi_search, r->domain, &options, defer(destroy_result, result));
  return fetched(result, ABUT_OK);
}

static void count_pair(const union_check *r, const abut_pairs *found, int64_t k, bool reversed,
                       int *seen) {
  int32_t i = r->whole_indices[found->i[k] - r->base], j = r->whole_indices[found->j[k] - r->base];
  pair key = {.i = reversed ? j : i, .j = reversed ? i : j};
  for (int a = 0; a < 3; a++) key.shift[a] = found->shift[3 * k + a] * (reversed ? -1 : 1);
  const pair *all = r->expected->pairs;
  const pair *match = all ? bsearch(&key, all, r->expected->count, sizeof key, compare_pairs) : all;
  if (!match) FAIL("rank %d lists (%d, %d), which is no pair", rank, key.i, key.j);
  CHECK(r->owners[i] == rank || r->owners[j] == rank);
  EQUAL(found->tag[k], match->tag);
  seen[match - all]++;
}

static abut_pairs expect_union(const union_check *r, uint32_t list_flags, uint32_t flags) {
  abut_pairs found = search(r, list_flags, flags);
  int *seen = NEW(int, r->expected->count + 1);
  for (int64_t k = 0; k < found.count; k++) {
    count_pair(r, &found, k, false, seen);
    if (!(list_flags & ABUT_LIST_FULL)) count_pair(r, &found, k, true, seen);
  }
  MPI_Allreduce(MPI_IN_PLACE, seen, (int)r->expected->count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int64_t k = 0; k < r->expected->count; k++) {
    const pair *p = &r->expected->pairs[k];
    int times = flags & ABUT_MPI_BOTH_RANKS && r->owners[p->i] != r->owners[p->j] ? 2 : 1;
    if (seen[k] != times) FAIL("(%d, %d) is listed %d times, not %d", p->i, p->j, seen[k], times);
  }
  return found;
}

/* Learns each ghost's index in the whole scene through abut_mpi_share, and checks the halo's arrays
 * against that particle. */
static void identify_ghosts(union_check *r) {
  const scene *whole = r->expected->setup.particles;
  abut_mpi_halo halo = halo_of(r->domain);
  const abut_particles *local = halo.particles;
  EQUAL(local->count, halo.owned_count + halo.ghost_count);
  CHECK(local->count <= whole->count);
  OK(abut_mpi_share, r->domain, r->whole_indices, sizeof *r->whole_indices);
  for (int64_t n = halo.owned_count; n < local->count; n++) {
    int32_t i = r->whole_indices[n];
    EQUAL(local->ids[n], id_of(whole, i, 0));
    EQUAL(halo.owners[n - halo.owned_count], r->owners[i]);
    CHECK(r->owners[i] != rank && role_of(whole, i) == ABUT_ROLE_OWNED);
    for (int64_t k = 0, at = n * local->dimensions; k < local->dimensions; k++, at++)
      CHECK(whole->x[i][k] == (local->type == ABUT_FLOAT32 ? ((const float *)local->x)[at]
                                                           : ((const double *)local->x)[at]));
  }
}

/* Each pair adds to the rows of both its particles, as a force would, on whichever rank lists it.
 * abut_mpi_sum must then give each owner its total. */
static void expect_sums(const union_check *r, const abut_pairs *half) {
  abut_mpi_halo halo = halo_of(r->domain);
  int64_t rows = halo.particles->count;
  double(*doubles)[2] = scoped_array(rows, sizeof *doubles);
  float *floats = NEW(float, rows);
  for (int64_t k = 0; k < half->count; k++) {
    const int32_t ends[2] = {half->i[k] - r->base, half->j[k] - r->base};
    for (int e = 0; e < 2; e++) {
      doubles[ends[e]][0]++;
      doubles[ends[e]][1] += r->whole_indices[ends[1 - e]];
      floats[ends[e]]++;
    }
  }
  OK(abut_mpi_sum, r->domain, doubles, ABUT_FLOAT64, 2);
  OK(abut_mpi_sum, r->domain, floats, ABUT_FLOAT32, 1);
  int64_t(*sums)[2] = scoped_array(r->expected->setup.particles->count, sizeof *sums);
  for (const pair *p = r->expected->pairs; p != r->expected->pairs + r->expected->count; p++) {
    sums[p->i][0]++;
    sums[p->i][1] += p->j;
  }
  for (int64_t n = 0; n < halo.owned_count; n++) {
    EQUAL((int64_t)doubles[n][0], sums[r->whole_indices[n]][0]);
    EQUAL((int64_t)doubles[n][1], sums[r->whole_indices[n]][1]);
    EQUAL((int64_t)floats[n], sums[r->whole_indices[n]][0]);
  }
}

/* A rank with only the smallest particles can be beyond a limit that the whole scene is within. */
static bool beyond_limits_somewhere(abut_grid *grid, const abut_particles *own, abut_reach reach) {
  int refused = abut_build(grid, own, &reach, NULL) == ABUT_ERROR_LIMIT;
  MPI_Allreduce(MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return refused;
}

static void expect_answer(abut_mpi_domain *domain, const expected_pairs *expected,
                          const int *owners, input_layout f) {
  scope inner = scope_open();
  const scene *whole = expected->setup.particles;
  note("rank %d of %d", rank, ranks);
  union_check r = {domain, expected, owners, NULL, f.index_base};
  scene *part = own_part(whole, r.owners, &r.whole_indices);
  f.capacity += f.capacity ? part->count : 0;
  input *given = input_new(part, f);
  abut_particles owned = given->particles;
  if (owned.count == 0) owned.x = owned.y = owned.z = owned.radii = owned.ids = NULL;
  const abut_reach *reach = &expected->setup.reach;
  if (CALL(abut_mpi_build, domain, &owned, reach) != ABUT_OK) {
    note("%s", last_error.message);
    EQUAL(last_error.status, ABUT_ERROR_LIMIT);
    CHECK(beyond_limits_somewhere(abut_mpi_grid(domain), &owned, *reach));
    scope_close(inner);
    return;
  }
  input_check_and_poison(given);

  identify_ghosts(&r);
  expect_union(&r, ABUT_LIST_FULL, 0);
  expect_union(&r, ABUT_LIST_FULL, ABUT_MPI_BOTH_RANKS);
  if (expected->setup.reach.kind != ABUT_REACH_GATHER) {
    abut_pairs half = expect_union(&r, 0, 0);
    expect_sums(&r, &half);
  }
  scope_close(inner);
}

/* Changes what a rank may not pass, and gives ids that do not follow the indices. */
static scene *made_distributable(const scene *drawn) {
  scene *s = scene_copy(drawn);
  s->ids = NEW(int64_t, s->count);
  for (int64_t i = 0; i < s->count; i++) {
    s->ids[i] = (int64_t)((uint64_t)i * 0x9e3779b97f4a7c15u);
    if (role_of(s, i) == ABUT_ROLE_GHOST) s->roles[i] = ABUT_ROLE_OWNED;
  }
  const int64_t exclusions = s->exclusion_offsets ? s->exclusion_offsets[s->count] : 0;
  if (s->exclusion_offsets) s->excluded_ids = NEW(int64_t, exclusions);
  for (int64_t e = 0; e < exclusions; e++) s->excluded_ids[e] = s->ids[s->exclusions[e]];
  return s;
}

void expect_union_of_a_random_scene(double max_count) {
  input_layout f = {.type = ONE_OF(int32_t, ABUT_FLOAT32, ABUT_FLOAT64)};
  f.index_base = (int32_t)below(2);
  f.arrangement = (arrangement)below(ARRANGEMENTS);
  f.capacity = one_in(5) ? 3 : 0;
  scene_spec wanted = {.count = (int64_t)log_uniform(1, max_count), .type = f.type};
  wanted.filtered = one_in(2);
  wanted.molecular = one_in(2);
  f.where = one_in(2) ? IN_HOST : IN_DEVICE;
  f.box_where = one_in(2) ? IN_HOST : IN_DEVICE;
  search_case setup = random_scene(wanted)->setup;
  setup.particles = made_distributable(setup.particles);
  note_scene("whole", setup.particles);
  note_reach("reach", setup.reach);
  expect_answer(new_domain((abut_grid_options){.index_base = f.index_base}), oracle(setup),
                decompose(setup.particles, (decomposition)below(DECOMPOSITIONS), (int)below(2)), f);
}

void union_of_random_scenes(void) { expect_union_of_a_random_scene(1500); }

static void expect_answer_everywhere(const scene *s, abut_reach reach) {
  const expected_pairs *expected = oracle((search_case){.particles = s, .reach = reach});
  CHECK(expected->count > s->count);
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  for (int kind = 0; kind < DECOMPOSITIONS; kind++)
    expect_answer(domain, expected, decompose(s, (decomposition)kind, (int)below(2)),
                  (input_layout){.where = IN_DEVICE});
}

void union_with_an_empty_rank_and_mixed_radii(void) {
  scene *s = with_radii(in_cube(scene_gas(6000, 24), 24), 0.05, 0.8);
  for (int i = 0; i < 4; i++) s->radii[i] = 5;
  expect_answer_everywhere(s, radius_reach(ABUT_REACH_CONTACT, 0.1));
}

void union_of_no_particles_by_the_default_reach(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  const abut_particles none = {.size = sizeof none};
  const abut_reach skin = {.size = sizeof skin, .margin = 0.1};
  const abut_reach contact = radius_reach(ABUT_REACH_CONTACT, 0);
  const abut_mpi_search_options options = {.size = sizeof options, .reach = &contact};
  abut_result *result = new_result(abut_mpi_grid(domain), (outputs){0});
  OK(abut_mpi_build, domain, &none, &skin);
  OK(abut_mpi_search, domain, &options, result);
  EQUAL(fetched(result, ABUT_OK).count, 0);
}

/* Rounding alone decides each pair, so a halo one ulp too thin loses some. */
void union_of_a_lattice_at_the_cutoff(void) {
  scene *s = in_cube(scene_lattice(16, 16, 16, 0.1), 1.6);
  for (int64_t i = 0; i < s->count; i++) move_by_box(s, s->x[i], (int)(i % 2), 1000);
  expect_answer_everywhere(s, cutoff_reach(0.1, 0));
}

/* The domain assumes that the other ranks are where they were at its previous build. */
void union_as_the_ranks_drift_into_each_other(void) {
  scene *s = with_radii(scene_gas(3000, 20), 0.3, 0.6);
  if (one_in(2)) in_cube(s, 20);
  const int *owners = decompose(s, ONE_OF(decomposition, SLABS, PATCHES), 0);
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  for (int step = 0; step < 4; step++) {
    for (int64_t i = 0; i < s->count; i++) s->x[i][i % 3] += step * uniform(-0.7, 0.7);
    s->radii[below(s->count)] = 0.6 + step;
    const search_case setup = {.particles = s, .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
    expect_answer(domain, oracle(setup), owners, (input_layout){.where = IN_DEVICE});
  }
}

/* Two communicators search at once. Each rank has one particle, which touches the next rank's. */
void union_on_a_part_of_the_world(void) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  abut_grid_options options = {.size = sizeof options, .backend = test_backend};
  abut_mpi_domain *domain;
  OK(abut_mpi_create, half, &options, &domain);
  scene *one = ON_X(0.4 * rank);
  one->ids = (int64_t[]){rank};
  abut_reach reach = cutoff_reach(1, 0);
  OK(abut_mpi_build, domain, host_input(one), &reach);
  EQUAL(halo_of(domain).ghost_count, (rank >= 2) + (rank + 2 < ranks));
  abut_mpi_destroy(domain);
  MPI_Comm_free(&half);
}
