/* These functions generate geometry that is hard for a neighbour search, but within its limits. */
#ifndef TESTS_RANDOM_SCENE_H
#define TESTS_RANDOM_SCENE_H

#include "support/fixtures/input.h"
#include "support/oracle/compare.h"

typedef struct {
  int64_t count;
  int32_t type;
  bool filtered;
  bool molecular;   /* The scene may have cutoffs by type, and exclusions by id or with tags. */
  bool ghost_count; /* Its last particles may be ghosts by a count. */
} scene_spec;

/* Generates a scene and a reach, and returns them with their expected pairs. */
expected_pairs *random_scene(scene_spec wanted);

/* Returns another search that the same build allows: with a smaller reach, another kind of reach,
 * or ABUT_GHOSTS_ONCE. */
expected_pairs *random_variation(const expected_pairs *built);

/* Returns a search of the same build with queries, or null if none was found within the limits. */
expected_pairs *random_queries(const expected_pairs *built, scene_spec wanted, int32_t index_base);

/* Gives a scene ids and some of the filters. Its exclusions name particles below `targets`. */
void add_random_filters(scene *s, int64_t targets);

/* Turns a scene's exclusions, if it has any, into ones by id or with tags, or both. */
void vary_exclusions(scene *s, const scene *targets);

/* Makes the outputs padded or gives them tags or float32 geometry, or leaves them alone. */
void vary_outputs(outputs *o, const expected_pairs *expected);

/* These functions use as many random numbers on each back end, so a seed gives both the same
 * geometry. */
abut_grid_options random_grid_options(const expected_pairs *built);
input_layout random_layout(int64_t count, int32_t type, int32_t index_base);
outputs random_outputs(const search_case *setup, int32_t index_base);

double largest_reach(const search_case *setup);
double images_in_reach(const search_case *setup);
void random_direction(int dimensions, point direction);

#endif
