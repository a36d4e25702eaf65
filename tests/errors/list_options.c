/* Cutoffs by type, exclusions by id, tags, ghost counts and padded rows refuse what they cannot
 * do, and name the cause. */
#include <abut/neighbours.h>

#include "support/harness/test.h"

static const outputs padded = {
    .layout = ABUT_LAYOUT_PADDED, .flags = ABUT_LIST_FULL, .width = 2, .filler = -1};

static scene *typed_line(void) {
  scene *s = ON_X(0, 1, 2, 3);
  s->types = NEW(int32_t, 4);
  s->types[1] = s->types[2] = 1;
  return s;
}

static void tables_of_cutoffs(void) {
  abut_grid *grid = default_grid();
  const abut_particles *line = plain_input(typed_line());
  double table[] = {1, 2, 2, 0};
  abut_reach reach = type_reach(table, 2, 0);
  const double bad[] = {-1, NAN, INFINITY, 2.5};
  for (int k = 0; k < LENGTH(bad); k++) {
    table[2] = bad[k];
    REFUSED_FOR(k < 3 ? "negative" : "symmetric", abut_build, grid, line, &reach);
  }
  table[1] = table[2] = 1e16;
  RETURNS(ABUT_ERROR_LIMIT, abut_build, grid, line, &reach);
  table[1] = table[2] = 2;
  reach.type_count = 257;
  RETURNS(ABUT_ERROR_LIMIT, abut_build, grid, line, &reach);
  reach.type_count = 0;
  REFUSED_FOR("type_count", abut_build, grid, line, &reach);
  reach.type_count = 1;
  RETURNS(ABUT_ERROR_DATA, abut_build, grid, line, &reach);
  ERROR_NAMES(1, "type");
  REFUSED_FOR("types", abut_build, grid, plain_input(ON_X(0, 1)), &reach);
  reach.kind = ABUT_REACH_CUTOFF;
  REFUSED_FOR("ABUT_REACH_TYPES", abut_build, grid, line, &reach);
  expect_usable(grid);
}

static void a_search_and_a_reserved_grid_keep_the_table(void) {
  const double table[] = {1, 1.5, 1.5, 0}, other[] = {1, 1.25, 1.25, 0};
  const search_case setup = {.particles = typed_line(), .reach = type_reach(table, 2, 0)};
  const abut_particles *line = plain_input(setup.particles);
  const abut_reach changed = type_reach(other, 2, 0), wider = type_reach(table, 2, 1);
  abut_grid *grid = default_grid();
  abut_result *result = new_result(grid, (outputs){0});
  OK(abut_grid_reserve, grid, line, &setup.reach);
  OK(abut_build, grid, line, &setup.reach);
  REFUSED_FOR("table", abut_build, grid, line, &changed);
  abut_search_options options = {.size = sizeof options, .reach = &changed};
  REFUSED_FOR("table", abut_search, grid, &options, result);
  options.reach = &wider;
  REFUSED_FOR("exceeds", abut_search, grid, &options, result);
  abut_view view;
  RETURNS(ABUT_ERROR_VERSION, abut_grid_view_checked, grid, 1, &view);
  EQUAL(expect_search(grid, (outputs){0}, oracle(setup)).count, 2);
}

static void exclusions_and_ghost_counts(void) {
  abut_grid *grid = default_grid();
  const abut_reach reach = cutoff_reach(1.5, 0);
  scene *s = ON_X(0, 1, 2);
  s->exclusion_offsets = (int64_t[]){0, 0, 1, 1};
  s->excluded_ids = (int64_t[]){0};
  s->exclusion_tags = (uint8_t[]){4};
  abut_particles particles = *plain_input(s);
  RETURNS(ABUT_ERROR_DATA, abut_build, grid, &particles, &reach);
  ERROR_NAMES(1, "tag");
  particles.exclusions = (const int32_t *)particles.excluded_ids;
  REFUSED_FOR("not both", abut_build, grid, &particles, &reach);
  particles = *plain_input(ON_X(0, 1, 2));
  particles.ghost_count = 4;
  REFUSED_FOR("ghost_count", abut_build, grid, &particles, &reach);
  particles.ghost_count = 1;
  OK(abut_build, grid, &particles, &reach);
  REFUSED_FOR("ghost_count", abut_reorder, grid, NULL, 0);
  const abut_search_options options = {.size = sizeof options, .queries = &particles};
  REFUSED_FOR("ghost_count", abut_search, grid, &options, new_result(grid, (outputs){0}));
}

static void combinations_of_outputs(void) {
  const struct {
    abut_result_options options;
    const char *words;
  } refused[] = {{{.layout = ABUT_LAYOUT_PADDED}, "width"},
                 {{.layout = ABUT_LAYOUT_CSR, .width = 8}, "ABUT_LAYOUT_PADDED"},
                 {{.flags = ABUT_LIST_COLUMN_MAJOR}, "ABUT_LAYOUT_PADDED"},
                 {{.layout = ABUT_LAYOUT_PADDED,
                   .flags = ABUT_LIST_COLUMN_MAJOR | ABUT_LIST_SORTED,
                   .width = 8},
                  "sorted"},
                 {{.flags = ABUT_LIST_TAGS_IN_J, .fields = ABUT_FIELD_SHIFT}, "geometry"},
                 {{.layout = ABUT_LAYOUT_COUNTS, .fields = ABUT_FIELD_TAG}, "no list"}};
  abut_grid *grid = default_grid();
  for (int k = 0; k < LENGTH(refused); k++) {
    abut_result_options options = refused[k].options;
    abut_result *result;
    options.size = sizeof options;
    REFUSED_FOR(refused[k].words, abut_result_create, grid, &options, &result);
  }
}

static void uses_of_a_padded_list(void) {
  abut_grid *grid = default_grid();
  const abut_particles *line = plain_input(ON_X(0, 1, 2));
  const abut_reach reach = cutoff_reach(1.5, 0);
  outputs asked = padded;
  asked.flags = 0, asked.fields = ABUT_FIELD_DISTANCE;
  abut_result *result = new_result(grid, asked);
  OK(abut_build, grid, line, &reach);
  OK(abut_search, grid, NULL, result);
  REFUSED_FOR("padded", abut_track, grid, result, new_tracker(grid, 0));
  REFUSED_FOR("padded", abut_refresh, grid, line, result);
  REFUSED_FOR("padded", abut_update, grid, line, &reach, NULL, result, NULL);
  RETURNS(ABUT_ERROR_CAPACITY, abut_search, grid, NULL, reserved_result(grid, padded, 5, 0));
  EQUAL(last_error.needed_particles, 3);
}

TEST_MAIN(CASE(tables_of_cutoffs), CASE(a_search_and_a_reserved_grid_keep_the_table),
          CASE(exclusions_and_ghost_counts), CASE(combinations_of_outputs),
          CASE(uses_of_a_padded_list))
