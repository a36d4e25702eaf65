/* These cases test abut_refresh: the new geometry of a Verlet list, and when a rebuild is due. */
#include "support/oracle/refresh.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/scenes/moving_scene.h"
#include "support/scenes/random_scene.h"

static const outputs half_list = {.fields = PAIR_FIELDS};

typedef struct {
  abut_grid *grid;
  abut_result *result;
  outputs asked;
  abut_reach reach;
  verlet_list searched;
} fixture;

static verlet_list verlet_list_of(const abut_pairs *found, outputs asked) {
  return (verlet_list){found->count, listed_pairs(found, asked), scoped_array(found->rows, 12)};
}

static fixture search(const scene *s, abut_reach reach) {
  fixture fx = {
      .grid = new_grid(backend_variant((int)below(6))), .asked = half_list, .reach = reach};
  if (reach.kind == ABUT_REACH_GATHER) fx.asked.flags = ABUT_LIST_FULL;
  fx.result = new_result(fx.grid, fx.asked);
  build_scene(fx.grid, s, reach);
  OK(abut_search, fx.grid, NULL, fx.result);
  abut_pairs found = fetched(fx.result, ABUT_OK);
  EQUAL(found.rebuild_due, 0);
  fx.searched = verlet_list_of(&found, fx.asked);
  return fx;
}

static bool rebuild_due_after(const fixture *fx, const scene *now) {
  OK(abut_refresh, fx->grid, plain_input(now), fx->result);
  return fetched(fx->result, ABUT_OK).rebuild_due;
}

static void a_shrinking_box(void) {
  scene *s = in_cube(ON_X(0, 8), 10);
  fixture fx = search(s, cutoff_reach(1, 0.5));
  EQUAL(fx.searched.count, 0);
  CHECK(!rebuild_due_after(&fx, s));
  CHECK(!rebuild_due_after(&fx, in_cube(s, 9.99)));
  CHECK(rebuild_due_after(&fx, in_cube(s, 8.5)));
  build_scene(fx.grid, s, fx.reach);
  OK(abut_search, fx.grid, NULL, fx.result);
  abut_pairs found = fetched(fx.result, ABUT_OK);
  CHECK(found.count == 1 && found.touching[0] && !found.rebuild_due);
}

/* Two particles start just out of reach, across a face or not. Then they use up a share of the
 * skin, through a random mix of the motion of each, the growth of each, and a change of the box. */
static void the_skin_is_used_up(void) {
  abut_reach reach = radius_reach(ABUT_REACH_CUTOFF + (int32_t)below(4), log_uniform(1e-3, 0.9));
  scene *s = with_radii(in_box(scene_new(2), 10, (uint32_t)below(8)), 0.1, 1);
  if (reach.kind == ABUT_REACH_CUTOFF) reach.cutoff = 1;
  point toward, shares = {0};
  random_direction(3, toward);
  double separation =
      reach_without_margin(reach, s->radii[0], s->radii[1]) + 1.000001 * reach.margin;
  int axis = (int)below(3), boxes = s->periodic >> axis & 1 ? ONE_OF(int, 0, 1, -1, 40) : 0;
  for (int k = 0; k < 3; k++)
    s->x[0][k] = uniform(-1, 1), s->x[1][k] = s->x[0][k] + separation * toward[k];
  move_by_box(s, s->x[1], axis, boxes);
  note_scene("particles", s);
  note_reach("built", reach);
  fixture fx = search(s, reach);
  shares[0] = one_in(2) ? uniform(0, 1) : 0;
  shares[1] = reach.kind != ABUT_REACH_CUTOFF && one_in(2) ? uniform(0, 1) : 0;
  shares[2] = boxes && one_in(2) ? uniform(0, 1) : 0;
  if (shares[1] + shares[2] == 0) shares[0] = 1;
  double first = ONE_OF(double, 0, 0.5, 0.5, 1);
  for (int closed = 0; closed < 2; closed++) {
    double used = (closed ? 1.001 : 1e-4) * reach.margin / (shares[0] + shares[1] + shares[2]);
    scene *now = scene_copy(s);
    for (int k = 0; k < 3; k++) {
      now->x[0][k] += first * shares[0] * used * toward[k];
      now->x[1][k] -= (1 - first) * shares[0] * used * toward[k];
      if (boxes) now->box[axis][k] += shares[2] * used * toward[k] / boxes;
    }
    now->radii[0] += shares[1] * used * (reach.kind == ABUT_REACH_CONTACT ? first : 1);
    now->radii[1] += shares[1] * used * (reach.kind == ABUT_REACH_CONTACT ? 1 - first : 1);
    note("motion %g, growth %g, box %g", shares[0] * used, shares[1] * used, shares[2] * used);
    EQUAL(rebuild_due_after(&fx, now), closed);
  }
}

/* The particles are scaled with the box, as under a barostat, so their fractional coordinates stay
 * the same. */
static void the_box_is_squeezed(void) {
  abut_reach reach = cutoff_reach(1, uniform(0.05, 0.5));
  scene *s = in_cube(scene_gas(2, 10), 10);
  point toward;
  random_direction(3, toward);
  for (int k = 0; k < 3; k++) s->x[1][k] = s->x[0][k] + 1.0001 * (1 + reach.margin) * toward[k];
  fixture fx = search(s, reach);
  for (int closed = 0; closed < 2; closed++) {
    double shrink = (closed ? 1.01 : 0.3) * reach.margin / (1 + reach.margin);
    scene *now = scene_copy(s);
    double *vectors[] = {now->x[0], now->x[1], now->box[0], now->box[1], now->box[2]};
    for (int v = 0; v < LENGTH(vectors); v++) {
      double along = dot(vectors[v], toward);
      for (int k = 0; k < 3; k++) vectors[v][k] -= shrink * along * toward[k];
    }
    EQUAL(rebuild_due_after(&fx, now), closed);
  }
}

static void a_failed_refresh_reports_no_pairs_and_keeps_the_list(void) {
  search_case setup = {.particles = scene_gas(300, 6), .reach = cutoff_reach(1, 0.2)};
  scene *bad = scene_copy(setup.particles);
  bad->x[200][2] = INFINITY;
  abut_grid *grid = default_grid();
  build_scene(grid, setup.particles, setup.reach);
  for (int32_t layout = ABUT_LAYOUT_PAIRS; layout <= ABUT_LAYOUT_CSR; layout++) {
    outputs o = {layout, 0, ALL_FIELDS, .index_base = 0};
    abut_result *result = new_result(grid, o);
    OK(abut_search, grid, NULL, result);
    for (int k = 0; k < 2; k++)
      RETURNS(ABUT_ERROR_DATA, abut_refresh, grid, plain_input(bad), result);
    abut_pairs found = fetched(result, ABUT_ERROR_DATA);
    expect_failed(&found, o, ABUT_ERROR_DATA);
    OK(abut_refresh, grid, plain_input(setup.particles), result);
    found = fetched(result, ABUT_OK);
    expect_pairs(&found, o, oracle(setup));
  }
}

static void the_margin_of_the_search_counts(void) {
  fixture fx = search(ON_X(0, 1.2), cutoff_reach(1, 2));
  abut_reach narrow = cutoff_reach(1, 0.1);
  abut_search_options options = {.size = sizeof options, .reach = &narrow};
  OK(abut_search, fx.grid, &options, fx.result);
  CHECK(!rebuild_due_after(&fx, ON_X(0.04, 1.16)));
  CHECK(rebuild_due_after(&fx, ON_X(0.11, 1.09)));
  fx = search(ON_X(0, 0.9), cutoff_reach(1, -0.2));
  CHECK(rebuild_due_after(&fx, ON_X(0, 0.9)));
}

static void changed_ids_filters_or_count_need_a_rebuild(void) {
  scene *s = scene_gas(700, 8);
  s->ids = NEW(int64_t, s->count), s->bodies = NEW(int64_t, s->count);
  s->categories = NEW(uint32_t, s->count), s->masks = NEW(uint32_t, s->count);
  s->roles = NEW(uint8_t, s->count);
  for (int i = 0; i < s->count; i++)
    s->ids[i] = s->bodies[i] = i, s->categories[i] = s->masks[i] = 1;
  s->roles[5] = ABUT_ROLE_INACTIVE;
  for (int change = 0; change < 8; change++) {
    note("change %d", change);
    fixture fx = search(s, cutoff_reach(1, 0.5));
    CHECK(!rebuild_due_after(&fx, s));
    scene *now = scene_copy(s);
    if (change == 0) now->ids[699] += (int64_t)1 << 32;
    if (change == 1) now->bodies[300] = -1;
    if (change == 2) now->categories[0] = 3;
    if (change == 3) now->masks[64] = 3;
    if (change == 4) now->roles[5] = ABUT_ROLE_OWNED;
    if (change == 5) now->roles[6] = ABUT_ROLE_INACTIVE;
    if (change == 6) now->roles[6] = ABUT_ROLE_GHOST;
    if (change == 7) now->count--;
    CHECK(rebuild_due_after(&fx, now));
  }
  fixture fx = search(ON_X(0, 5), cutoff_reach(1, 0.5));
  CHECK(rebuild_due_after(&fx, ON_X(0, 5, 0.5)));
}

static void misuse_is_refused(void) {
  scene *s = ON_X(0, 0.5);
  fixture fx = search(s, cutoff_reach(1, 0.5));
  const abut_particles *unlike[] = {plain_input(in_cube(ON_X(0, 0.5), 9)),
                                    &input_new(s, (input_layout){.type = ABUT_FLOAT32})->particles};
  for (int k = 0; k < LENGTH(unlike); k++)
    RETURNS(ABUT_ERROR_ARGUMENT, abut_refresh, fx.grid, unlike[k], fx.result);
  const void *zeros = to_device(NEW(int64_t, 2), 2 * sizeof(int64_t));
  abut_particles more[6];
  for (int k = 0; k < LENGTH(more); k++) more[k] = *plain_input(s);
  more[0].live_count = zeros, more[1].ids = zeros, more[2].roles = zeros;
  more[3].categories = zeros, more[4].masks = zeros, more[5].bodies = zeros;
  for (int k = 0; k < LENGTH(more); k++)
    RETURNS(ABUT_ERROR_ARGUMENT, abut_refresh, fx.grid, &more[k], fx.result);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_refresh, fx.grid, plain_input(s),
          new_result(fx.grid, half_list));
  CHECK(!rebuild_due_after(&fx, s));
  RETURNS(ABUT_ERROR_DATA, abut_refresh, fx.grid, plain_input(ON_X(0, NAN)), fx.result);
  ERROR_NAMES(1, "nan|finite");
  OK(abut_search, fx.grid, NULL, fx.result);
  CHECK(!rebuild_due_after(&fx, s));
  build_scene(fx.grid, s, fx.reach);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_refresh, fx.grid, plain_input(s), fx.result);
}

/* Moves and wraps the particles. Returns null if a move is so large that the image is ambiguous. */
static scene *displaced(const scene *s, double step, int32_t type, int32_t (*image_flags)[3]) {
  scene *now = scene_copy(s);
  point dual[3], moved;
  dual_vectors(s, dual);
  for (int64_t i = 0; i < s->count; i++) {
    random_direction(s->dimensions, moved);
    for (int k = 0; k < 3; k++) now->x[i][k] += step * moved[k];
    for (int a = 0; a < 3; a++) {
      image_flags[i][a] = s->periodic >> a & 1 ? ONE_OF(int, 0, 0, 0, 1, -1, 3) : 0;
      move_by_box(s, now->x[i], a, image_flags[i][a]);
    }
  }
  rounded(now, type);
  for (int64_t i = 0; i < s->count; i++) {
    for (int k = 0; k < 3; k++) moved[k] = now->x[i][k] - s->x[i][k];
    for (int a = 0; a < 3; a++)
      if (fabs(dot(moved, dual[a]) - image_flags[i][a]) > 0.4) return NULL;
  }
  return now;
}

static void random_geometry(void) {
  scene_spec wanted = {.count = (int64_t)log_uniform(2, 1500)};
  wanted.type = one_in(2), wanted.filtered = one_in(3);
  wanted.molecular = one_in(3);
  const expected_pairs *built = random_scene(wanted);
  search_case setup = built->setup;
  abut_grid_options options = random_grid_options(built);
  outputs o = random_outputs(&setup, options.index_base);
  if (o.layout == ABUT_LAYOUT_COUNTS) o.layout = ABUT_LAYOUT_CSR;
  if (setup.particles->periodic) o.fields |= ABUT_FIELD_SHIFT;
  input *in =
      input_new(setup.particles, random_layout(wanted.count, wanted.type, options.index_base));
  note_scene("particles", setup.particles), note_layout("particles", in->layout);
  note_grid(&options), note_reach("built", setup.reach), note_outputs(o);
  abut_grid *grid = new_grid(options);
  OK(abut_build, grid, &in->particles, &setup.reach);
  abut_result *result = one_in(2) ? new_result(grid, o)
                                  : reserved_result(grid, o, built->count, ABUT_RESERVE_REFRESH);
  OK(abut_search, grid, NULL, result);
  abut_pairs found = fetched(result, ABUT_OK);
  expect_pairs(&found, o, built);
  verlet_list searched = verlet_list_of(&found, o);
  double scale = setup.reach.margin > 0 ? setup.reach.margin : 0.1 * fabs(largest_reach(&setup));
  for (int k = 0; k < 3; k++) {
    setup.particles =
        displaced(built->setup.particles, 0.3 * k * scale, wanted.type, searched.image_flags);
    if (!setup.particles) continue;
    note("after steps of %g", 0.3 * k * scale);
    input_update(in, setup.particles);
    OK(abut_refresh, grid, &in->particles, result);
    found = fetched(result, ABUT_OK);
    expect_refreshed(&found, o, searched, setup);
  }
  note("searching the same build again");
  OK(abut_search, grid, NULL, result);
  found = fetched(result, ABUT_OK);
  EQUAL(found.rebuild_due, 0);
  expect_pairs(&found, o, built);
}

/* Each step is that of a DEM code: it refreshes, searches again if a rebuild is due, and tracks the
 * contacts. */
static void a_run_with_events(void) {
  moving_scene *c = moving_scene_new(200, (uint32_t)below(8));
  scene *s = c->scene;
  fixture fx = search(s, radius_reach(ABUT_REACH_CONTACT, 0.2));
  abut_tracker *tracker = new_tracker(fx.grid, ABUT_TRACK_TOUCHING);
  contacts before = {0, NEW(id_pair, 20 * c->capacity)};
  int64_t steps = full_or_quick(200, 20), searches = 0;
  for (int64_t step = 0; step < steps; step++) {
    move_particles(c, 0.01);
    shift_by_box_vectors(c, fx.searched.image_flags);
    for (int k = 0; k < 3; k++) s->box[k][k] *= 1 - 1e-5;
    if (step % 50 == 15) add_and_remove(c);
    bool due = rebuild_due_after(&fx, s);
    if (due) build_scene(fx.grid, s, fx.reach);
    if (due) OK(abut_search, fx.grid, NULL, fx.result);
    abut_pairs found = fetched(fx.result, ABUT_OK);
    if (due) fx.searched = verlet_list_of(&found, fx.asked), searches++;
    scope outer = scope_open();
    note("step %" PRId64 ", after %" PRId64 " searches", step, searches);
    expect_refreshed(&found, fx.asked, fx.searched,
                     (search_case){.particles = s, .reach = fx.reach});
    contacts now = contacts_in(&found, fx.asked, s, true);
    OK(abut_track, fx.grid, fx.result, tracker);
    expect_tracked(tracker, before, now, 0);
    keep_contacts(&before, now);
    scope_close(outer);
  }
  CHECK(searches > 0 && searches < steps / 4);
}

TEST_MAIN(CASE(a_shrinking_box), SEEDED(the_skin_is_used_up, 150), SEEDED(the_box_is_squeezed, 12),
          CASE(a_failed_refresh_reports_no_pairs_and_keeps_the_list),
          CASE(the_margin_of_the_search_counts), CASE(changed_ids_filters_or_count_need_a_rebuild),
          CASE(misuse_is_refused), SEEDED(random_geometry, 80), SEEDED(a_run_with_events, 3))
