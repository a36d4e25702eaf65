/* One grid builds scenes of every kind. It serves a half list with a tracker, a padded list, a
 * ticket and visits. */
#include "sequences.h"

#include "search/iterator_checks.h"
#include "support/fixtures/failing_calls.h"
#include "support/fixtures/prepared_search.h"
#include "support/harness/test.h"
#include "support/oracle/events.h"
#include "support/oracle/nearest.h"
#include "support/scenes/moving_scene.h"

#include <abut/geometry.h>

enum { SCENES = 5, PARTICLES = 60, MAX_SLOTS = PARTICLES * (PARTICLES - 1) / 2, SPARE_BYTES = 80 };

typedef struct {
  abut_result *result;
  outputs asked;
  const prepared_search *listed; /* The result should hold this, unless it is null. */
  bool searched;             /* The result holds a search of the latest build, with no queries. */
  bool may_be_stale;         /* An update of the other list may have rebuilt the grid since. */
  abut_status search_status; /* That search ended with this status. */
  bool reserved;             /* The result may have been reserved. */
} list;

typedef struct {
  failing_calls calls;
  abut_grid *grid, *query_grid;
  list half, padded;
  abut_tracker *tracker;
  abut_ticket *ticket;
  prepared_search scenes[SCENES], queries[SCENES];
  const prepared_search *built; /* This is null unless the grid holds a good build. */
  bool has_cells;               /* The latest build or reserve was of a kind that has cells. */
  bool has_visits;
  contacts previous;
  /* Each flag is set once its handle may have been reserved. */
  bool grid_reserved, tracker_reserved;
} fixture;

/* A reserved handle may refuse other arrays, or more particles, than it was reserved for. On CUDA
 * it may also return ABUT_OK for a step that then fails. */
static status_set also_if_reserved(bool reserved) {
  if (!reserved) return 0;
  return only(ABUT_ERROR_ARGUMENT) | only(ABUT_ERROR_CAPACITY) | also_if(on_cuda(), ABUT_OK);
}

/* Makes a call in which an allocation may fail, as CALL_FAILING does. */
#define TRY_CALL(allowed, ...)                                                                     \
  (fx->calls.until_failure = one_in(4) ? below(12) : -1,                                           \
   CALL_FAILING(&fx->calls, allowed, __VA_ARGS__))

/* A call that waits must return its step's failure, or else the first that was not cleared. */
#define WAITS(outputs, ...)                                                                        \
  do {                                                                                             \
    const abut_status returned = CALL(__VA_ARGS__);                                                \
    CHECK((outputs).summary);                                                                      \
    const abut_status latest = (outputs).summary->status;                                          \
    check_status(__FILE__, __LINE__, #__VA_ARGS__, returned,                                       \
                 latest ? latest : (outputs).summary->first_failure);                              \
  } while (0)

static bool changed_nothing(abut_status status) {
  return status == ABUT_ERROR_ARGUMENT ||
         (status == ABUT_ERROR_CAPACITY && last_error.needed_particles);
}

static const prepared_search *any_scene(const fixture *fx) { return &fx->scenes[below(SCENES)]; }

static list *any_list(fixture *fx) { return one_in(3) ? &fx->padded : &fx->half; }

static int64_t any_capacity(void) { return ONE_OF(int64_t, MAX_SLOTS, MAX_SLOTS, 60, 0); }

/* Returns the outputs of the latest step, whether or not it failed. */
static abut_pairs latest_pairs(const list *l) {
  abut_pairs pairs = {.size = sizeof pairs};
  WAITS(pairs, abut_result_fetch, l->result, &pairs);
  return pairs;
}

static void expect_listed(const list *l, const abut_pairs *pairs) {
  if (pairs->summary->status)
    EQUAL(pairs->count, 0);
  else if (l->listed)
    expect_prepared(pairs, l->asked, l->listed);
}

/* ---- Building ---- */

static void replace_build(fixture *fx, const prepared_search *chosen, bool is_built) {
  fx->built = is_built && chosen->expected ? chosen : NULL;
  fx->has_cells = has_cells(chosen->kind);
  fx->half.searched = fx->padded.searched = false;
}

static void build(fixture *fx) {
  const prepared_search *chosen = any_scene(fx);
  const status_set allowed =
      only(chosen->expected ? ABUT_OK : ABUT_ERROR_DATA) | also_if_reserved(fx->grid_reserved);
  abut_status status = TRY_CALL(allowed, abut_build, fx->grid, chosen->input, &chosen->setup.reach);
  if (!changed_nothing(status)) replace_build(fx, chosen, status == ABUT_OK);
}

static void reserve_grid(fixture *fx) {
  const prepared_search *chosen = any_scene(fx);
  fx->grid_reserved = true;
  TRY_CALL(only(ABUT_OK), abut_grid_reserve, fx->grid, chosen->input, &chosen->setup.reach);
  replace_build(fx, chosen, false);
}

/* Without a good build the grid is unbuilt, empty after a reserve, or holds a failed build. */
static status_set also_if_unbuilt(const fixture *fx) {
  return fx->built ? 0 : only(ABUT_OK) | only(ABUT_ERROR_ARGUMENT) | only(ABUT_ERROR_DATA);
}

/* Returns the statuses of a call that needs cells, and nothing else. */
static status_set cell_statuses(const fixture *fx) {
  return fx->has_cells ? only(ABUT_OK) | also_if_unbuilt(fx) : only(ABUT_ERROR_ARGUMENT);
}

/* ---- Searching ---- */

static bool suits(const list *l, const prepared_search *search) {
  return search->kind != NEAREST || l->asked.layout == ABUT_LAYOUT_PADDED;
}

/* Returns the statuses of a search with good data. */
static status_set listing_statuses(const list *l, const prepared_search *search,
                                   int64_t max_pairs) {
  if (!suits(l, search)) return only(ABUT_ERROR_ARGUMENT);
  if (search->kind == NEAREST) return only(ABUT_OK) | also_if(max_pairs, ABUT_ERROR_MAX_PAIRS);
  const bool stops = max_pairs && entries_in(search->expected, l->asked) > max_pairs;
  const bool overflows = l->asked.width && longest_row(search->expected) > l->asked.width;
  return also_if(stops, ABUT_ERROR_MAX_PAIRS) | also_if(overflows, ABUT_ERROR_CAPACITY) |
         also_if(!stops && !overflows, ABUT_OK);
}

static const prepared_search *own_queries(const fixture *fx) {
  return fx->built ? &fx->queries[fx->built - fx->scenes] : NULL;
}

/* Another scene's queries may not suit the build, and their pairs are not known. */
static status_set search_statuses(const fixture *fx, const list *l, const prepared_search *wanted,
                                  int64_t max_pairs) {
  const status_set others = also_if_unbuilt(fx) | also_if_reserved(l->reserved);
  if (!fx->built) return others;
  if (wanted == fx->built || wanted == own_queries(fx))
    return others | listing_statuses(l, wanted, max_pairs);
  const bool may_be_refused = wanted->kind != fx->built->kind || !suits(l, wanted);
  return others | also_if(may_be_refused, ABUT_ERROR_ARGUMENT) |
         (wanted->expected ? only(ABUT_OK) | also_if(max_pairs, ABUT_ERROR_MAX_PAIRS) |
                                 also_if(l->asked.width, ABUT_ERROR_CAPACITY)
                           : only(ABUT_ERROR_DATA));
}

static void search_into(fixture *fx, list *l) {
  abut_search_options options = {.size = sizeof options, .max_pairs = one_in(8) ? 20 : 0};
  const prepared_search *queries = one_in(12)  ? &fx->queries[below(SCENES)]
                                   : one_in(8) ? own_queries(fx)
                                               : NULL;
  const prepared_search *wanted = queries ? queries : fx->built;
  if (queries) options.queries = queries->input;
  const status_set allowed = search_statuses(fx, l, wanted, options.max_pairs);
  if (changed_nothing(TRY_CALL(allowed, abut_search, fx->grid, &options, l->result))) return;
  const abut_pairs pairs = latest_pairs(l);
  l->listed = !queries || queries == own_queries(fx) ? wanted : NULL;
  l->searched = !queries;
  l->may_be_stale = false;
  l->search_status = pairs.summary->status;
  if (!fx->built) EQUAL(pairs.count, 0);
  if (!l->reserved)
    REFUSED_FOR("not been updated", abut_result_geometry, l->result, &(abut_geometry_view){0});
}

static void search(fixture *fx) { search_into(fx, any_list(fx)); }

/* Returns true if the list may serve a refresh or a tracker. */
static bool is_current(const fixture *fx, const list *l) {
  return l == &fx->half && l->searched && fx->has_cells;
}

static status_set refresh_statuses(const fixture *fx, const list *l,
                                   const prepared_search *chosen) {
  if (!is_current(fx, l)) return only(ABUT_ERROR_ARGUMENT);
  const abut_status own = chosen->expected ? ABUT_OK : ABUT_ERROR_DATA;
  return only(l->search_status ? l->search_status : own) |
         also_if(!chosen->expected, ABUT_ERROR_DATA) |
         also_if(chosen != fx->built || l->may_be_stale, ABUT_ERROR_ARGUMENT) |
         also_if_reserved(l->reserved);
}

static void refresh(fixture *fx) {
  list *l = one_in(8) ? &fx->padded : &fx->half;
  const prepared_search *chosen = fx->built && !one_in(4) ? fx->built : any_scene(fx);
  const status_set allowed = refresh_statuses(fx, l, chosen);
  abut_status status = TRY_CALL(allowed, abut_refresh, fx->grid, chosen->input, l->result);
  if (changed_nothing(status) || status == ABUT_ERROR_MEMORY) return;
  l->listed = chosen == fx->built ? chosen : NULL;
}

/* After an update has run out of memory, the grid may hold any build or none. */
static void build_again(fixture *fx) {
  OK(abut_build, fx->grid, fx->scenes[0].input, &fx->scenes[0].setup.reach);
  replace_build(fx, &fx->scenes[0], true);
}

static status_set update_statuses(const fixture *fx, const list *l, const prepared_search *chosen) {
  if (!has_cells(chosen->kind) || (l->asked.width && l->asked.fields))
    return only(ABUT_ERROR_ARGUMENT);
  return (chosen->expected ? listing_statuses(l, chosen, 0) : only(ABUT_ERROR_DATA)) |
         also_if_reserved(fx->grid_reserved || l->reserved);
}

/* An update with no tracker stands for a build and a search, even where it keeps the list. */
static void update(fixture *fx) {
  list *l = any_list(fx), *other = l == &fx->half ? &fx->padded : &fx->half;
  const prepared_search *chosen = any_scene(fx);
  const abut_status status = TRY_CALL(update_statuses(fx, l, chosen), abut_update, fx->grid,
                                      chosen->input, &chosen->setup.reach, NULL, l->result, NULL);
  if (changed_nothing(status)) return;
  const bool may_keep_build = chosen == fx->built || !chosen->input->count;
  const bool other_searched = other->searched && may_keep_build;
  replace_build(fx, chosen, true);
  other->searched = other->may_be_stale = other_searched;
  l->searched = true;
  l->may_be_stale = false;
  l->search_status = latest_pairs(l).summary->status;
  l->listed = fx->built;
  if (status != ABUT_ERROR_MEMORY) return;
  EQUAL(l->search_status, ABUT_ERROR_MEMORY);
  build_again(fx);
}

/* A result or a tracker can only be reserved on a grid that is built or reserved. */
static status_set reserve_statuses(const fixture *fx) {
  return only(ABUT_OK) | also_if(!fx->built, ABUT_ERROR_ARGUMENT);
}

static void reserve_result(fixture *fx) {
  list *l = any_list(fx);
  abut_buffers buffers = {.size = sizeof buffers, .capacity = any_capacity()};
  if (fx->has_cells || one_in(4)) buffers.flags = (uint32_t)below(4);
  const bool is_refused = (buffers.flags && !fx->has_cells) || (fx->built && !suits(l, fx->built));
  const status_set allowed = is_refused ? only(ABUT_ERROR_ARGUMENT) : reserve_statuses(fx);
  if (changed_nothing(TRY_CALL(allowed, abut_result_reserve, fx->grid, NULL, &buffers, l->result)))
    return;
  *l = (list){.result = l->result, .asked = l->asked, .reserved = true};
}

/* ---- Using the cell order ---- */

/* A reorder moves nothing unless it succeeds on a good build. */
static void reorder(fixture *fx) {
  scope checks = scope_open();
  const int64_t width = 1 + below(SPARE_BYTES), bytes = width * PARTICLES;
  uint8_t *expected = NEW(uint8_t, bytes);
  for (int64_t i = 0; i < PARTICLES; i++) memset(expected + i * width, (int)i, (size_t)width);
  const abut_particle_array array = {to_device(expected, bytes), width};
  const bool may_be_refused = fx->built && (fx->built->kind == MOLECULAR || !fx->built->input->ids);
  const status_set allowed = cell_statuses(fx) | also_if(may_be_refused, ABUT_ERROR_ARGUMENT) |
                             also_if(fx->grid_reserved, ABUT_ERROR_ARGUMENT);
  if (TRY_CALL(allowed, abut_reorder, fx->grid, &array, 1) == ABUT_OK && fx->built) {
    abut_cells cells = {.size = sizeof cells};
    OK(abut_grid_cells, fx->grid, &cells);
    const int32_t *order = to_host(cells.order, 4 * cells.count);
    for (int64_t i = 0; i < cells.count; i++) memset(expected + i * width, order[i], (size_t)width);
  }
  CHECK(memcmp(to_host(array.data, bytes), expected, (size_t)bytes) == 0);
  scope_close(checks);
}

/* A grid with no good build refuses a visit, or has no particles to visit. */
static void visit_neighbours(fixture *fx) {
  const status_set allowed = fx->has_visits ? cell_statuses(fx) : only(ABUT_ERROR_ARGUMENT);
  const prepared_search *queries = one_in(3) ? own_queries(fx) : NULL;
  if (TRY_CALL(allowed, abut_grid_visitor, fx->grid, &(abut_visitor){0})) {
    int32_t rows = -1;
    const abut_row_block block = {.size = sizeof block, .offsets = (int64_t[2]){0}};
    RETURNS(ABUT_ERROR_ARGUMENT, abut_visit_rows, fx->grid, NULL, 1, 1, &block, &rows);
    EQUAL(rows, 0);
    RETURNS(ABUT_ERROR_ARGUMENT, abut_grid_query_visitor, fx->grid, fx->query_grid,
            &(abut_query_visitor){0});
    return;
  }
  scope checks = scope_open();
  const expected_pairs none = {.setup = {.particles = scene_new(0), .reach = cutoff_reach(1, 0)}};
  if (queries) OK(abut_build, fx->query_grid, queries->input, &queries->setup.reach);
  const visit_way way = on_cuda() ? ONE_OF(visit_way, BY_VISIT32, BY_VISIT64)
                                  : ONE_OF(visit_way, BY_VISIT32, BY_VISIT64, BY_ROWS32, BY_ROWS64);
  expect_visit(way, visitors_of(fx->grid, queries ? fx->query_grid : NULL),
               queries     ? queries->expected
               : fx->built ? fx->built->expected
                           : &none,
               PARTICLES);
  scope_close(checks);
}

/* ---- Tracking ---- */

static void expect_step_tracked(fixture *fx) {
  abut_events events = {.size = sizeof events};
  WAITS(events, abut_tracker_fetch, fx->tracker, &events);
  if (events.summary->status) {
    CHECK(events.count == 0 && events.begun_count == 0 && events.ended_count == 0);
    expect_carried(fx->tracker, fx->previous, fx->previous);
    return;
  }
  const outputs asked = fx->half.asked;
  abut_pairs pairs = latest_pairs(&fx->half);
  contacts now = contacts_in(&pairs, asked, fx->built ? fx->built->setup.particles : NULL, false);
  expect_events(&events, fx->previous, now, asked.index_base);
  expect_carried(fx->tracker, fx->previous, now);
  keep_contacts(&fx->previous, now);
}

/* Tracking passes on the failure of the list's latest search or refresh. */
static status_set track_statuses(const fixture *fx, const list *l) {
  if (!is_current(fx, l)) return only(ABUT_ERROR_ARGUMENT);
  return only(latest_pairs(l).summary->status) | also_if(l->may_be_stale, ABUT_ERROR_ARGUMENT) |
         also_if_reserved(fx->tracker_reserved);
}

static void track(fixture *fx) {
  const list *l = one_in(12) ? &fx->padded : &fx->half;
  const status_set allowed = track_statuses(fx, l);
  if (changed_nothing(TRY_CALL(allowed, abut_track, fx->grid, l->result, fx->tracker))) return;
  scope checks = scope_open();
  expect_step_tracked(fx);
  scope_close(checks);
}

static void reserve_tracker(fixture *fx) {
  fx->tracker_reserved = true;
  TRY_CALL(reserve_statuses(fx) | also_if(!fx->has_cells, ABUT_ERROR_ARGUMENT),
           abut_tracker_reserve, fx->grid, event_buffers_for(any_capacity()), fx->tracker);
}

static void restore(fixture *fx) {
  contacts *kept = &fx->previous;
  int64_t count = below(kept->count + 1);
  const status_set allowed = only(ABUT_OK) | also_if(fx->tracker_reserved, ABUT_ERROR_CAPACITY);
  if (!TRY_CALL(allowed, abut_tracker_restore, fx->tracker, ABUT_MEMORY_HOST, kept->ids[0], count))
    kept->count = count;
}

/* ---- Whole sequences ---- */

static void read_back(fixture *fx) {
  const list *l = any_list(fx);
  abut_pairs pairs = {.size = sizeof pairs};
  if (one_in(4)) TRY_CALL(only(ABUT_OK), abut_ticket_reserve, l->result, fx->tracker, fx->ticket);
  if (one_in(2)) TRY_CALL(only(ABUT_OK), abut_readback_events, fx->tracker, fx->ticket, NULL, NULL);
  if (TRY_CALL(only(ABUT_OK), abut_readback, l->result, fx->ticket, NULL, NULL)) return;
  WAITS(pairs, abut_ticket_pairs, fx->ticket, &pairs);
  expect_listed(l, &pairs);
}

static void inspect_and_clear(fixture *fx) {
  const abut_statistic *statistics;
  int32_t count;
  TRY_CALL(cell_statuses(fx), abut_grid_statistics, fx->grid, &statistics, &count);
  OK(abut_result_clear, fx->half.result);
  OK(abut_result_clear, fx->padded.result);
  OK(abut_tracker_clear, fx->tracker);
}

static void whole_step(fixture *fx) { build(fx), search_into(fx, &fx->half), track(fx); }

static void expect_handle_contents(const fixture *fx) {
  scope checks = scope_open();
  const abut_pairs half = latest_pairs(&fx->half), padded = latest_pairs(&fx->padded);
  expect_listed(&fx->half, &half);
  expect_listed(&fx->padded, &padded);
  int64_t *saved = NEW(int64_t, 2 * MAX_SLOTS), count;
  OK(abut_tracker_save, fx->tracker, ABUT_MEMORY_HOST, saved, MAX_SLOTS, &count);
  EQUAL(count, fx->previous.count);
  CHECK(memcmp(saved, fx->previous.ids, (size_t)count * sizeof(id_pair)) == 0);
  scope_close(checks);
}

static void recover(fixture *fx) {
  const prepared_search *chosen = &fx->scenes[0];
  abut_result *result = fx->half.result;
  abut_buffers buffers = {.size = sizeof buffers, .capacity = MAX_SLOTS};
  OK(abut_grid_reserve, fx->grid, chosen->input, &chosen->setup.reach);
  OK(abut_result_reserve, fx->grid, NULL, &buffers, result);
  OK(abut_tracker_reserve, fx->grid, event_buffers_for(MAX_SLOTS), fx->tracker);
  OK(abut_build, fx->grid, chosen->input, &chosen->setup.reach);
  OK(abut_search, fx->grid, NULL, result);
  OK(abut_track, fx->grid, result, fx->tracker);
  OK(abut_tracker_wait, fx->tracker, &(abut_events){.size = sizeof(abut_events)});
  fx->built = fx->half.listed = chosen;
  expect_step_tracked(fx);
  expect_handle_contents(fx);
}

/* The scenes differ in their counts, and sometimes in their arrays, box and kind. The first has
 * cells. The last has a NaN, and so do its queries. */
static void prepare_scenes(fixture *fx, int32_t index_base) {
  moving_scene *c = moving_scene_new(PARTICLES, ONE_OF(uint32_t, 0, ABUT_PERIODIC_XYZ));
  const search_kind usual = one_in(2) ? PLAIN : (search_kind)below(SEARCH_KINDS);
  for (int k = 0; k < SCENES; k++) {
    move_particles(c, 0.1);
    add_and_remove(c);
    scene *s = scene_copy(c->scene), *points = with_radii(scene_gas(20, c->side), 0.1, 0.5);
    if (one_in(6)) s->ids = NULL;
    if (one_in(6)) in_box(s, c->side, ABUT_PERIODIC_X);
    if (k == SCENES - 1)
      s->x[0][1] = points->x[0][1] = NAN;
    else if (one_in(3))
      s->count = below(3) * 10;
    search_kind kind = one_in(4) ? (search_kind)below(SEARCH_KINDS) : usual;
    if (k == 0 && !has_cells(kind)) kind = PLAIN;
    note("scene %d is of kind %d, with %" PRId64 " particles", k, (int)kind, s->count);
    const input_layout f = {.index_base = index_base,
                            .where = ONE_OF(memory_space, IN_DEVICE, IN_DEVICE, IN_HOST)};
    fx->scenes[k] = prepare_build(kind, s, f);
    fx->queries[k] = prepare_queries(&fx->scenes[k], points, f);
  }
}

/* The narrower padded rows are too short for most scenes. */
static void create_lists(fixture *fx, int32_t index_base) {
  outputs *half = &fx->half.asked, *padded = &fx->padded.asked;
  half->layout = (int32_t)below(2);
  half->flags = one_in(2) ? ABUT_LIST_SORTED : 0;
  half->fields = ONE_OF(uint32_t, 0, ALL_FIELDS, ALL_FIELDS | FLOAT32_FIELDS | ABUT_FIELD_TAG);
  half->index_base = index_base;
  *padded = rows_of_width(ONE_OF(int32_t, 4, 28, 28), index_base);
  padded->flags = ABUT_LIST_FULL;
  if (one_in(2)) padded->fields = 0;
  note_outputs(*half), note_outputs(*padded);
  fx->half.result = new_result(fx->grid, *half);
  fx->padded.result = new_result(fx->grid, *padded);
}

void run_list_sequence(int calls) {
  static void (*const actions[])(fixture *) = {
      whole_step,        whole_step, build,   search,       search,         refresh,
      refresh,           track,      restore, reserve_grid, reserve_result, reserve_tracker,
      inspect_and_clear, read_back,  update,  update,       reorder,        visit_neighbours};
  abut_grid_options options = backend_variant((int)below(9));
  options.index_base = (int32_t)below(2);
  fixture fx = {.query_grid = new_grid(options), .has_cells = true, .has_visits = !one_in(4)};
  fx.calls = new_failing_calls(&options);
  if (fx.has_visits) options.flags = ABUT_GRID_VISITS;
  prepare_scenes(&fx, options.index_base);
  fx.grid = new_grid(options);
  create_lists(&fx, options.index_base);
  fx.tracker = new_tracker(fx.grid, 0);
  fx.ticket = new_ticket(fx.grid, one_in(2) ? ABUT_TICKET_OVERLAP : 0);
  fx.previous.ids = NEW(id_pair, MAX_SLOTS);
  for (int k = 0; k < calls; k++) {
    actions[below(LENGTH(actions))](&fx);
    expect_handle_contents(&fx);
  }
  recover(&fx);
}
