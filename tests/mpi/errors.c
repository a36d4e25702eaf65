/* A failure on one rank is the same failure on all, and no rank is left waiting. */
#include "ranks.h"

#include "support/fixtures/handles.h"
#include "support/fixtures/test_allocator.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const abut_reach contact = {.size = sizeof contact, .kind = ABUT_REACH_CONTACT};

static bool is_last(void) { return rank == ranks - 1; }

static scene *small_part(decomposition kind) {
  scene *whole = with_radii(in_cube(scene_gas(600, 12), 12), 0.2, 0.6);
  return own_part(whole, decompose(whole, kind, 0), NULL);
}

static void expect_last_rank_blamed(int64_t index, const char *words) {
  char start[32];
  snprintf(start, sizeof start, "rank %d: ", ranks - 1);
  if (strstr(last_error.message, start) != last_error.message) FAIL("%s", last_error.message);
  ERROR_NAMES(index, words);
}

static abut_result *result_for(abut_mpi_domain *domain) {
  return new_result(abut_mpi_grid(domain), (outputs){0});
}

static void expect_working(abut_mpi_domain *domain) {
  OK(abut_mpi_build, domain, host_input(small_part(SLABS)), &contact);
  abut_result *result = result_for(domain);
  OK(abut_mpi_search, domain, NULL, result);
  CHECK(fetched(result, ABUT_OK).count > 0);
}

static void expect_bad_value(abut_mpi_domain *domain, decomposition kind, bool radius, double bad) {
  scene *part = small_part(kind);
  if (is_last()) *(radius ? &part->radii[5] : &part->x[5][1]) = bad;
  RETURNS(ABUT_ERROR_DATA, abut_mpi_build, domain, host_input(part), &contact);
  expect_last_rank_blamed(5, radius ? "radius" : "position|coordinate");
}

void bad_data_reaches_every_rank(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  for (int kind = SLABS; kind <= ROUND_ROBIN; kind++) {
    expect_bad_value(domain, (decomposition)kind, false, NAN);
    expect_bad_value(domain, (decomposition)kind, false, -INFINITY);
    expect_bad_value(domain, (decomposition)kind, true, -0.01);
    expect_bad_value(domain, (decomposition)kind, true, INFINITY);
  }
  abut_result *result = result_for(domain);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_search, domain, NULL, result);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_share, domain, &rank, 1);
  expect_working(domain);

  abut_mpi_search_options few = {.size = sizeof few, .max_pairs = is_last()};
  RETURNS(ABUT_ERROR_MAX_PAIRS, abut_mpi_search, domain, &few, result);
  expect_last_rank_blamed(-1, "max_pairs");
  EQUAL(abut_mpi_search(domain, &few, result, NULL), ABUT_ERROR_MAX_PAIRS);

  last_error = (abut_error){.status = ABUT_ERROR_CAPACITY,
                            .index = 3,
                            .needed = 9,
                            .needed_particles = 4,
                            .message = "own"};
  abut_status own = is_last() ? ABUT_ERROR_CAPACITY : ABUT_OK;
  EQUAL(abut_mpi_agree(domain, own, &last_error), ABUT_ERROR_CAPACITY);
  expect_last_rank_blamed(3, "own");
  CHECK(last_error.needed == 9 && last_error.needed_particles == 4);
  OK(abut_mpi_agree, domain, ABUT_OK);
}

/* The last rank alone makes a change to good particles `p` or to their `reach`. */
#define REFUSES(status, words, change)                                                             \
  do {                                                                                             \
    abut_particles p = *good;                                                                      \
    abut_reach reach = contact;                                                                    \
    if (is_last()) (change);                                                                       \
    RETURNS(status, abut_mpi_build, domain, &p, &reach);                                           \
    ERROR_NAMES(last_error.index, words);                                                          \
  } while (0)

void bad_arguments_reach_every_rank(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  const abut_particles *good = host_input(small_part(SLABS));
  uint8_t *roles = NEW(uint8_t, good->count);
  roles[2] = ABUT_ROLE_GHOST;
  REFUSES(ABUT_ERROR_ARGUMENT, "ids", p.ids = NULL);
  REFUSES(ABUT_ERROR_ARGUMENT, "null", p.x = NULL);
  REFUSES(ABUT_ERROR_ARGUMENT, "negative", p.count = -1);
  REFUSES(ABUT_ERROR_ARGUMENT, "size", p.size = 0);
  REFUSES(ABUT_ERROR_ARGUMENT, "box", p.box = NULL);
  REFUSES(ABUT_ERROR_ARGUMENT, "dimensions", p.dimensions = 7);
  REFUSES(ABUT_ERROR_ARGUMENT, "device|address", p.memory = ABUT_MEMORY_DEVICE);
  REFUSES(ABUT_ERROR_ARGUMENT, "exclusions", p.exclusions = (const int32_t *)p.ids);
  REFUSES(ABUT_ERROR_LIMIT, "2^31", p.count = INT64_C(1) << 31);
  REFUSES(ABUT_ERROR_DATA, "ghost", p.roles = roles);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_build, domain, is_last() ? NULL : good, &contact);
  abut_particles points = *good;
  points.radii = NULL;
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_build, domain, &points, NULL);
  ERROR_NAMES(-1, "radii");
  expect_working(domain);

  double *rows = NEW(double, halo_of(domain).particles->count);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_share, domain, is_last() ? NULL : rows, 8);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_sum, domain, rows, is_last() ? 5 : ABUT_FLOAT64, 1);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_search, domain, NULL,
          is_last() ? NULL : result_for(domain));
  struct {
    abut_mpi_search_options known;
    int64_t later;
  } search = {{.size = sizeof search, .unused = is_last()}, 0};
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_search, domain, &search.known, result_for(domain));
  search.known.unused = 0;
  OK(abut_mpi_search, domain, &search.known, result_for(domain));
  search.later = is_last();
  RETURNS(ABUT_ERROR_VERSION, abut_mpi_search, domain, &search.known, result_for(domain));

  abut_grid_options options = {.size = sizeof options, .backend = is_last() ? 99 : test_backend};
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_create, MPI_COMM_WORLD, &options, &domain);
  CHECK(!domain);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_create, MPI_COMM_NULL, NULL, &domain);
}

void ranks_that_differ_are_told(void) {
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  expect_working(domain);
  if (ranks == 1) return;
  double *rows = NEW(double, 2 * halo_of(domain).particles->count);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_share, domain, rows, 8 + is_last());
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_sum, domain, rows, ABUT_FLOAT64, 1 + is_last());
  abut_mpi_search_options options = {.size = sizeof options, .flags = is_last()};
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_search, domain, &options, result_for(domain));

  const abut_particles *good = host_input(small_part(SLABS));
  const double larger[9] = {13, 0, 0, 0, 12, 0, 0, 0, 12};
  REFUSES(ABUT_ERROR_ARGUMENT, "differ in their margin", reach.margin = 0.1);
  REFUSES(ABUT_ERROR_ARGUMENT, "differ in their kind", reach.kind = ABUT_REACH_LARGEST);
  REFUSES(ABUT_ERROR_ARGUMENT, "differ in their box", p.box = larger);
  REFUSES(ABUT_ERROR_ARGUMENT, "differ in their periodic", p.periodic = ABUT_PERIODIC_X);
  REFUSES(ABUT_ERROR_ARGUMENT, "differ in their floating", p.type = ABUT_FLOAT32);
  REFUSES(ABUT_ERROR_ARGUMENT, "give radii", p.radii = NULL);
  REFUSES(ABUT_ERROR_ARGUMENT, "give bodies", p.bodies = p.ids);
}

static abut_status whole_step(const abut_grid_options *options, const abut_particles *owned) {
  double rows[600][80] = {{0}};
  abut_mpi_domain *domain = NULL;
  abut_result *result = NULL;
  abut_status status = CALL(abut_mpi_create, MPI_COMM_WORLD, options, &domain);
  if (status) return status;
  status = CALL(abut_result_create, abut_mpi_grid(domain), NULL, &result);
  status = abut_mpi_agree(domain, status, &last_error);
  if (!status) status = CALL(abut_mpi_build, domain, owned, &contact);
  if (!status) status = CALL(abut_mpi_search, domain, NULL, result);
  if (!status) status = CALL(abut_mpi_sum, domain, rows, ABUT_FLOAT64, 40);
  const abut_mpi_exchange wanted = {
      .size = sizeof wanted, .arrays = &(abut_mpi_rows){rows, sizeof *rows, 0}, .count = 1};
  if (!status) status = CALL(abut_mpi_update, domain, owned, &contact, NULL, result, NULL);
  if (!status) status = CALL(abut_mpi_begin_exchange, domain, &wanted);
  if (!status) status = CALL(abut_mpi_end_exchange, domain);
  if (status) EQUAL(abut_mpi_build(domain, owned, &contact, NULL), ABUT_OK);
  abut_result_destroy(result);
  abut_mpi_destroy(domain);
  return status;
}

/* Round-robin ownership takes the exact halo, so every allocation of a build is reached. */
void any_allocation_may_fail(void) {
  const abut_particles *owned = host_input(small_part(ROUND_ROBIN));
  int64_t refused = 0;
  for (abut_status status = ABUT_ERROR_MEMORY; status; refused++) {
    scope attempt = scope_open();
    test_allocator *allocator = test_allocator_new();
    allocator->refuse_from = refused;
    allocator->refuse_to = refused + is_last();
    abut_grid_options options = {.size = sizeof options, .backend = test_backend, .threads = 1};
    use_test_allocator(allocator, &options);
    status = whole_step(&options, owned);
    if (is_last()) EQUAL(status, allocator->refusals ? ABUT_ERROR_MEMORY : ABUT_OK);
    if (status) expect_last_rank_blamed(-1, "memory|allocate");
    scope_close(attempt);
  }
  CHECK(refused > 20);
}
