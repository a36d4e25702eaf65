/* These cases test the support code: the oracle's tree misses no pair, and random scenes contain
 * hard pairs. */
#include "support/harness/test.h"
#include "support/scenes/random_scene.h"

static void expect_both_methods_agree(const expected_pairs *expected) {
  if (!expected) return;
  const expected_pairs *brute = oracle_by(try_every_pair, expected->setup, INT64_MAX);
  const expected_pairs *tree = oracle_by(try_through_tree, expected->setup, INT64_MAX);
  EQUAL(tree->count, brute->count);
  for (int64_t k = 0; k < brute->count; k++)
    EQUAL(compare_pairs(&tree->pairs[k], &brute->pairs[k]), 0);
}

static void the_tree_finds_what_brute_force_finds(void) {
  scene_spec wanted = {.count = (int64_t)log_uniform(1, 400), .molecular = true};
  wanted.type = one_in(2);
  wanted.filtered = one_in(4);
  const expected_pairs *built = random_scene(wanted);
  note_scene("particles", built->setup.particles);
  expect_both_methods_agree(built);
  expect_both_methods_agree(random_queries(built, wanted, 0));
}

static void random_scenes_hold_hard_pairs(void) {
  int64_t empty = 0, near_the_reach = 0, shifted = 0, own_images = 0, coincident = 0;
  for (int k = 0; k < 200; k++) {
    scope outer = scope_open();
    const expected_pairs *expected = random_scene((scene_spec){.count = 50, .type = k % 2});
    empty += expected->count == 0;
    for (const pair *p = expected->pairs; p < expected->pairs + expected->count; p++) {
      near_the_reach += p->overlap + expected->setup.reach.margin < 1e-14 * p->distance;
      shifted += p->shift[0] || p->shift[1] || p->shift[2];
      own_images += p->i == p->j;
      coincident += p->distance == 0;
    }
    scope_close(outer);
  }
  CHECK(empty < 40);
  CHECK(near_the_reach > 100 && shifted > 100 && own_images > 100 && coincident > 100);
}

TEST_MAIN(SEEDED(the_tree_finds_what_brute_force_finds, 150), CASE(random_scenes_hold_hard_pairs))
