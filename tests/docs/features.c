/* Checks the first table of features.md on the CPU. For each row, it makes the calls of each column
 * but MPI's, and expects them to be refused exactly where the cell starts with "No". */
#include "expect.h"

#include <abut/visit.h>
#include <string.h>

typedef struct feature {
  const char *name; /* the text that only its row holds */
  abut_particles particles;
  abut_reach reach;
  abut_result_options outputs;
  abut_search_options options;
} feature;

enum { SEARCH, UPDATE, REFRESH, TRACKER, VISIT, REORDER, WALLS, COLUMNS };

static const double x[2][3] = {{0, 0, 0}, {0.5, 0, 0}}, radii[] = {0.5, 0.5}, cutoffs[] = {1};
static const double box[9] = {9, 0, 0, 0, 9, 0, 0, 0, 9};
static const int64_t zero_words[3], ids[] = {1, 2};
static const int32_t types[2];
static const uint32_t bits[] = {1, 1};
static const uint8_t roles[2];
static const abut_particles queries = {.size = sizeof queries, .count = 2, .x = x, .radii = radii};

static const feature features[] = {
    {"| One cutoff", .reach = {.cutoff = 1}},
    {"| A gather", .reach = {.kind = ABUT_REACH_GATHER}, .outputs = {.flags = ABUT_LIST_FULL}},
    {"| [Cutoffs by type", {.types = types}, .reach = {.cutoffs = cutoffs, .type_count = 1}},
    {"| A periodic box", .particles = {.box = box, .periodic = ABUT_PERIODIC_X}},
    {"| Two dimensions", .particles = {.dimensions = 2}},
    {"| [Roles", .particles = {.roles = roles, .masks = bits, .bodies = ids}},
    {"| [Exclusions by index", .particles = {.exclusion_offsets = zero_words, .exclusions = types}},
    {"| [Exclusions by id", .particles = {.exclusion_offsets = zero_words, .excluded_ids = ids}},
    {"| [A `ghost_count`", .particles = {.ghost_count = 1}},
    {"| [Queries", .options = {.queries = &queries}},
    {"| [A batch", .particles = {.systems = zero_words, .system_count = 1}},
    {"| [The k nearest", .reach = {.kind = ABUT_REACH_NEAREST},
     .outputs = {.layout = ABUT_LAYOUT_PADDED, .width = 2}},
    {"| A half list", .outputs = {.layout = ABUT_LAYOUT_CSR}},
    {"| A full list", .outputs = {.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_FULL}},
    {"| [Padded rows", .outputs = {.layout = ABUT_LAYOUT_PADDED, .width = 2}},
    {"| Only counts", .outputs = {.layout = ABUT_LAYOUT_COUNTS}},
    {"| [Tags in", .outputs = {.layout = ABUT_LAYOUT_CSR, .flags = ABUT_LIST_TAGS_IN_J}},
};

static abut_status track(abut_grid *grid, const abut_result *result) {
  abut_tracker *tracker;
  CHECK(abut_tracker_create(grid, NULL, &tracker, &error));
  const abut_status status = abut_track(grid, result, tracker, NULL);
  abut_tracker_destroy(tracker);
  return status;
}

static abut_status search_walls(abut_grid *grid, const abut_particles *particles) {
  const abut_wall plane = {.size = sizeof plane, .kind = ABUT_WALL_PLANE, .direction = {0, 0, 1}};
  const abut_walls_options set = {.size = sizeof set, .walls = &plane, .count = 1};
  const abut_result_options layout = {.size = sizeof layout, .layout = ABUT_LAYOUT_WALL_CONTACTS};
  abut_walls *walls;
  CHECK(abut_walls_create(grid, &set, &walls, &error));
  abut_wall_search search = {.size = sizeof search, .walls = walls};
  CHECK(abut_result_create(grid, &layout, &search.result, &error));
  const abut_status status = abut_search_walls(grid, particles, &search, NULL);
  abut_result_destroy(search.result);
  abut_walls_destroy(walls);
  return status;
}

/* The grid has been built and searched with the feature. */
static abut_status call(int column, const feature *f, abut_grid *grid, abut_result *result) {
  int64_t data[2] = {0};
  const abut_particle_array array = {data, sizeof *data};
  abut_visitor visitor;
  switch (column) {
  case UPDATE:
    return abut_update(grid, &f->particles, &f->reach, &f->options, result, NULL, NULL);
  case REFRESH:
    return abut_refresh(grid, &f->particles, result, NULL);
  case TRACKER:
    return track(grid, result);
  case VISIT:
    return abut_grid_visitor(grid, &visitor, NULL);
  case REORDER:
    return abut_reorder(grid, &array, 1, NULL);
  case WALLS:
    return search_walls(grid, &f->particles);
  default:
    return ABUT_OK;
  }
}

static abut_status status_of(int column, feature f) {
  const abut_grid_options options = {
      .size = sizeof options, .backend = ABUT_BACKEND_CPU, .flags = ABUT_GRID_VISITS};
  f.particles.size = sizeof f.particles, f.reach.size = sizeof f.reach;
  f.outputs.size = sizeof f.outputs, f.options.size = sizeof f.options;
  f.particles.count = 2, f.particles.x = x, f.particles.radii = radii, f.particles.ids = ids;
  abut_grid *grid;
  abut_result *result;
  CHECK(abut_grid_create(&options, &grid, &error));
  CHECK(abut_result_create(grid, &f.outputs, &result, &error));
  CHECK(abut_build(grid, &f.particles, &f.reach, &error));
  CHECK(abut_search(grid, &f.options, result, &error));
  const abut_status status = call(column, &f, grid, result);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
  return status;
}

/* Returns how many of the row's cells are wrong. An empty cell makes no claim. */
static int check_row(const char *row, const feature *f) {
  int wrong = 0;
  for (int column = 0; column < COLUMNS; column++) {
    row = strchr(row + 1, '|');
    EXPECT(row);
    if (row[2] == '|') continue;
    const abut_status expected = strncmp(row, "| No", 4) ? ABUT_OK : ABUT_ERROR_ARGUMENT;
    const abut_status status = status_of(column, *f);
    if (status == expected) continue;
    fprintf(stderr, "%s: column %d gives %s\n", f->name, column + 1, abut_status_name(status));
    wrong++;
  }
  return wrong;
}

int main(void) {
  static char text[1 << 16];
  FILE *page = fopen(PAGE, "r");
  EXPECT(page && fread(text, 1, sizeof text - 1, page) && !fclose(page));
  int wrong = 0;
  for (size_t k = 0; k < sizeof features / sizeof *features; k++) {
    const char *row = strstr(text, features[k].name);
    EXPECT(row);
    wrong += check_row(row, &features[k]);
  }
  return wrong != 0;
}
