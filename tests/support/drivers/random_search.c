#include "random_search.h"

#include "support/fixtures/guarded_buffers.h"
#include "support/fixtures/handles.h"
#include "support/fixtures/test_allocator.h"
#include "support/harness/check.h"
#include "support/harness/random.h"
#include "support/harness/runner.h"
#include "support/harness/scope.h"
#include "support/scenes/random_scene.h"

#include <inttypes.h>

typedef struct {
  random_search_spec spec;
  abut_grid *grid;
  int32_t index_base;
  bool reserved;
  int64_t slots;       /* The latest build has this many. */
  int64_t spare_slots; /* A reserved grid has this many more slots than its build uses. */
  abut_ticket *ticket;
  abut_result *reused; /* Every scene reuses this result, to show that it keeps no stale data. */
  outputs reused_outputs;
} fixture;

static scene_spec random_spec(random_search_spec t) {
  scene_spec w;
  w.count = (int64_t)log_uniform((double)t.min_count + 1, (double)t.max_count + 2) - 1;
  w.type = one_in(2) ? ABUT_FLOAT32 : ABUT_FLOAT64;
  w.filtered = t.filters && !one_in(8);
  w.molecular = w.ghost_count = t.molecular;
  return w;
}

static abut_pairs read_by_random_method(const fixture *fx, abut_result *result, outputs asked,
                                        abut_status status) {
  abut_pairs pairs = {.size = sizeof pairs};
  int64_t way = below(4);
  note("read through %s", way == 0 ? "abut_result_wait" : way == 1 ? "a ticket" : "a fetch");
  if (way > 1) return fetched(result, status);
  if (way == 1) {
    OK(abut_readback, result, fx->ticket, NULL, NULL);
    RETURNS(status, abut_ticket_pairs, fx->ticket, &pairs);
    return pairs;
  }
  RETURNS(status, abut_result_wait, result, &pairs);
  EQUAL(pairs.memory, memory_kind(IN_DEVICE));
  return padded_to_host(&pairs, asked.width);
}

static void search_growing(const fixture *fx, const abut_search_options *options,
                           abut_result *result, outputs asked, const expected_pairs *expected,
                           int64_t rows) {
  OK(abut_search, fx->grid, options, result);
  abut_pairs pairs = read_by_random_method(fx, result, asked, ABUT_OK);
  EQUAL(pairs.rows, rows);
  expect_pairs(&pairs, asked, expected);
}

static void search_reserved(const fixture *fx, const abut_search_options *options, outputs asked,
                            const expected_pairs *expected, int64_t rows) {
  const int64_t reserved_rows = options->queries ? rows : fx->slots + fx->spare_slots;
  int64_t needed = entries_in(expected, asked);
  int64_t capacity =
      ONE_OF(int64_t, needed, needed, needed + 100, needed - (needed > 0), needed / 3);
  if (asked.width) capacity = (rows ? rows : reserved_rows) * asked.width;
  uint32_t owned = ONE_OF(uint32_t, 0, ~0u, (uint32_t)random_bits());
  note("reserved result: capacity %" PRId64 " for %" PRId64 ", caller-owned arrays 0x%x", capacity,
       needed, owned);
  guarded_buffers *own = guarded_buffers_new(asked, capacity, reserved_rows, owned);
  abut_result *result = new_result(fx->grid, asked);
  OK(abut_result_reserve, fx->grid, options, &own->buffers, result);
  if (capacity >= needed || asked.layout == ABUT_LAYOUT_COUNTS) {
    search_growing(fx, options, result, asked, expected, rows);
  } else {
    ENQUEUES(ABUT_ERROR_CAPACITY, abut_search, fx->grid, options, result);
    abut_pairs pairs = read_by_random_method(fx, result, asked, ABUT_ERROR_CAPACITY);
    EQUAL(last_error.needed, needed);
    expect_failed(&pairs, asked, ABUT_ERROR_CAPACITY);
    EQUAL(pairs.summary->needed, needed);
  }
  expect_guards_intact(own, result);
}

/* Searches into padded rows that are too short, which must give the width that is needed. */
static void search_too_narrow(const fixture *fx, const abut_search_options *options, outputs asked,
                              int32_t longest) {
  asked.width = one_in(2) ? longest - 1 : 1 + (int32_t)below(longest - 1);
  note("with a width of %d for %d", asked.width, longest);
  abut_result *result = new_result(fx->grid, asked);
  if (longest % 2) OK(abut_result_reserve, fx->grid, options, NULL, result);
  ENQUEUES(ABUT_ERROR_CAPACITY, abut_search, fx->grid, options, result);
  abut_pairs pairs = read_by_random_method(fx, result, asked, ABUT_ERROR_CAPACITY);
  EQUAL(last_error.needed, longest);
  expect_failed(&pairs, asked, ABUT_ERROR_CAPACITY);
  EQUAL(pairs.summary->needed, longest);
}

static const expected_pairs *random_search(const fixture *fx, const expected_pairs *built,
                                           abut_search_options *options) {
  const expected_pairs *expected = NULL;
  scene_spec wanted = random_spec(fx->spec);
  if (fx->spec.queries) expected = random_queries(built, wanted, fx->index_base);
  if (!expected && one_in(2)) return built;
  if (!expected) expected = random_variation(built);
  options->reach = &expected->setup.reach;
  options->ghosts = expected->setup.ghosts;
  note_reach(options->ghosts ? "searched, with ghosts once" : "searched", *options->reach);
  if (!expected->setup.queries) return expected;
  input_layout f = random_layout(wanted.count, wanted.type, fx->index_base);
  note_scene("queries", expected->setup.queries);
  note_layout("queries", f);
  options->queries = &input_new(expected->setup.queries, f)->particles;
  return expected;
}

static void search_once(const fixture *fx, const expected_pairs *built) {
  scope outer = scope_open();
  abut_search_options options = {.size = sizeof options};
  const expected_pairs *expected = random_search(fx, built, &options);
  int64_t rows = options.queries ? options.queries->count : fx->slots;
  if (!options.queries && built->setup.particles->ghost_count)
    rows = owned_count(built->setup.particles);
  outputs asked = random_outputs(&expected->setup, fx->index_base);
  if (fx->spec.molecular) vary_outputs(&asked, expected);
  bool reuse = one_in(4) && expected->setup.reach.kind != ABUT_REACH_GATHER;
  if (reuse) asked = fx->reused_outputs;
  note_outputs(asked);
  if (one_in(6)) options.max_pairs = entries_in(expected, asked);
  if (options.max_pairs) note("max_pairs is just enough");
  if (asked.width && asked.flags & ABUT_LIST_FULL && longest_row(expected) > 1 && one_in(3))
    search_too_narrow(fx, &options, asked, longest_row(expected));
  if (reuse)
    search_growing(fx, &options, fx->reused, asked, expected, rows);
  else if (fx->reserved ? !one_in(4) : one_in(8))
    search_reserved(fx, &options, asked, expected, rows);
  else
    search_growing(fx, &options, new_result(fx->grid, asked), asked, expected, rows);
  scope_close(outer);
}

static void build_and_search(fixture *fx, const expected_pairs *built, scene_spec wanted) {
  const scene *s = built->setup.particles;
  abut_reach reach = built->setup.reach;
  bool implied =
      reach.cutoffs || reach.kind == (reach.cutoff == 0 ? ABUT_REACH_CONTACT : ABUT_REACH_CUTOFF);
  if (one_in(2) && implied) reach.kind = ABUT_REACH_AUTO;
  input_layout f = random_layout(s->count, wanted.type, fx->index_base);
  note_scene("particles", s);
  note_layout("particles", f);
  note_reach(fx->reserved ? "reserved and built" : "built", reach);
  input *in = input_new(s, f);
  abut_particles capacity_desc = in->particles;
  capacity_desc.count += fx->spare_slots;
  if (fx->reserved) OK(abut_grid_reserve, fx->grid, &capacity_desc, &reach);
  OK(abut_build, fx->grid, &in->particles, &reach);
  input_check_and_poison(in);
  fx->slots = in->particles.count;
  for (int k = 0; k < fx->spec.searches; k++) search_once(fx, built);
}

void run_random_searches(random_search_spec t) {
  scene_spec wanted = random_spec(t);
  const expected_pairs *built = random_scene(wanted);
  abut_grid_options options = random_grid_options(built);
  note_grid(&options);
  if (one_in(4)) {
    note("with the caller's allocators");
    use_test_allocator(test_allocator_new(), &options);
  }
  fixture fx = {.spec = t, .grid = new_grid(options), .index_base = options.index_base};
  fx.reserved = one_in(3);
  if (fx.reserved && one_in(2))
    fx.spare_slots = (int64_t)log_uniform(1, (double)full_or_quick(100000, 3000));
  if (fx.spare_slots) note("with %" PRId64 " spare slots", fx.spare_slots);
  fx.ticket = new_ticket(fx.grid, one_in(2) ? ABUT_TICKET_OVERLAP : 0);
  fx.reused_outputs = random_outputs(&built->setup, fx.index_base);
  fx.reused = new_result(fx.grid, fx.reused_outputs);
  for (int k = 0; k < t.scenes; k++) {
    scope outer = scope_open();
    note("scene %d on this grid", k);
    if (k > 0) {
      wanted = random_spec(t);
      built = random_scene(wanted);
    }
    build_and_search(&fx, built, wanted);
    scope_close(outer);
  }
}
