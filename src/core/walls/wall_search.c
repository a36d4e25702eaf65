/* The flow of a search of walls. It reads the caller's particles in place and needs no build.
 * Within an update it also has a skin, which wall_skin.h describes. */
#include "core/walls/wall_search.h"

#include "core/build/particle_store.h"
#include "core/list/list.h"
#include "core/runtime/bits.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/scan.h"
#include "core/runtime/step_handle.h"
#include "core/runtime/timer.h"
#include "core/walls/pose_kernels.h"
#include "core/walls/wall_pass.h"
#include "core/walls/wall_skin.h"
#include "core/walls/wall_tracker.h"
#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct wall_search {
  const abut_wall_request *request;
  abut_result *result;
  abut_wall_pass pass;
  abut_placement *placements;
  abut_box_input box;
  void *scan_scratch;
  bool sorted;
} wall_search;

static void allocate_entries(abut_call *call, wall_search *s) {
  abut_allocate_list(call, s->result, (abut_list_needs){.row_offsets = s->sorted}, &s->pass.list);
}

/* Returns the width of the skin, or 0. The update's check must bound the growth of the radii. */
static double skin_width(const abut_wall_request *request) {
  if (!request->pairs || !request->search.walls->set.count) return 0;
  const abut_rule *rule = &request->grid->rule;
  const bool uses_radii = rule->kind != ABUT_REACH_CUTOFF && rule->kind != ABUT_REACH_TYPES;
  return uses_radii ? ABUT_MAX(rule->margin, 0.0) : 0;
}

/* The room for leaves is a guess, and any particle that finds none left searches the trees. Only a
 * reserve allocates it before it is needed. */
static void prepare_skin(abut_call *call, wall_search *s) {
  const abut_wall_request *request = s->request;
  const abut_walls *walls = request->search.walls;
  const int64_t count = request->particles.count;
  const double width = skin_width(request);
  abut_buffer *buffer = &s->result->buffers[ABUT_RESULT_KEPT_LEAVES];
  const int64_t wanted = ABUT_MIN(24 * ABUT_MIN(s->pass.list.capacity, count), 4 * count + 4096);
  if (call->mode == ABUT_CALL_RESERVING || (call->mode == ABUT_CALL_GROWING && width > 0))
    abut_array_if(call, walls->has_mesh, buffer, ABUT_MIN(wanted, INT32_MAX),
                  sizeof(abut_tree_node));
  if (!abut_ok(call) || width == 0) return;
  const abut_view *view = &request->grid->cell_list.view;
  s->pass.skin = (abut_wall_skin){.width = width,
                                  .pairs = request->pairs->list.state,
                                  .params = view->params,
                                  .references = view->particles,
                                  .key = {(uintptr_t)request->pairs->list.state, walls->serial,
                                          abut_bits_of(request->search.margin),
                                          (uintptr_t)buffer->data, (uint64_t)buffer->bytes},
                                  .placements = s->placements + walls->set.count,
                                  .first_leaves = s->pass.selected + count,
                                  .leaves = buffer->data,
                                  .leaf_capacity = (int32_t)ABUT_MIN(
                                      buffer->bytes / (int64_t)sizeof(abut_tree_node), INT32_MAX)};
}

/* Allocates all that a search needs, and enqueues nothing. Only a growing list allocates later. */
static wall_search prepare(abut_call *call, const abut_wall_request *request) {
  abut_result *result = request->search.result;
  abut_buffer *buffers = result->buffers;
  const abut_wall_set *set = &request->search.walls->set;
  const int64_t count = request->particles.count;
  const bool on_device = abut_backend_of(call)->device,
             is_new = !buffers[ABUT_RESULT_WALL_STEP].data;
  wall_search s = {.request = request,
                   .result = result,
                   .sorted = result->options.flags & ABUT_LIST_SORTED,
                   .pass = {.particles = request->particles,
                            .margin = request->search.margin,
                            .list = result->list,
                            .lists_near_points = result->options.layout == ABUT_LAYOUT_NEAR_WALLS,
                            .reserved = result->step.reserved}};
  abut_wall_pass *pass = &s.pass;
  pass->list.rows = pass->list.owned_rows = (int32_t)count;
  /* A first guess at the capacity usually saves a second pass. */
  if (!pass->list.capacity && call->mode == ABUT_CALL_GROWING) pass->list.capacity = count / 8;
  abut_prepare_staging(call, &result->store, &request->particles);
  allocate_entries(call, &s);
  s.placements =
      abut_array(call, &buffers[ABUT_RESULT_PLACEMENTS], set->count, 2 * sizeof *s.placements);
  pass->selected = abut_array_if(call, on_device || request->pairs || result->step.reserved,
                                 &buffers[ABUT_RESULT_SEARCH_SCRATCH], count, on_device ? 12 : 8);
  if (pass->selected) pass->set_aside = pass->selected + 2 * count;
  prepare_skin(call, &s);
  if (s.sorted && abut_ok(call))
    s.scan_scratch = abut_array(call, &buffers[ABUT_RESULT_SCAN_SCRATCH],
                                abut_backend_of(call)->scan_scratch(call, count), 1);
  pass->step = abut_array(call, &buffers[ABUT_RESULT_WALL_STEP], 1, sizeof *pass->step);
  if (is_new) ABUT_RUN(call, zero, pass->step, sizeof *pass->step);
  if (abut_ok(call))
    pass->walls =
        (abut_placed_walls){*set, s.placements, &pass->step->box, request->particles.periodic};
  return s;
}

/* Poses in host memory reach a device in the kernel's arguments, a few walls at a time. */
static void place_walls(abut_call *call, const wall_search *s) {
  static const double identity[ABUT_POSE_NUMBERS] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  const abut_wall_search *search = &s->request->search;
  const int32_t count = search->walls->set.count;
  abut_pose_args args = {.walls = search->walls->set,
                         .box = s->box,
                         .step = s->pass.step,
                         .placements = s->placements,
                         .skin = s->pass.skin,
                         .margin = search->margin};
  if (search->pose_memory == ABUT_MEMORY_DEVICE || !abut_backend_of(call)->device)
    args.poses = search->poses;
  do {
    const int32_t taken = args.poses ? count : ABUT_MIN(count - args.first, ABUT_POSES_IN_ARGS);
    for (size_t k = 0; !args.poses && k < (size_t)taken; ++k)
      memcpy(args.values + ABUT_POSE_NUMBERS * k,
             search->poses ? search->poses + ABUT_POSE_NUMBERS * (args.first + k) : identity,
             sizeof identity);
    ABUT_FOR_EACH(call, abut_place_wall, &args, abut_exactly(ABUT_MAX(taken, 1)));
    args.first += taken;
  } while (args.first < count);
}

/* These kernels have nothing to do while the previous step's selection is kept. */
static void select_with_skin(abut_call *call, const abut_wall_pass *pass) {
  const abut_wall_skin_state *state = &pass->step->skin;
  const int64_t count = pass->particles.count;
  ABUT_FOR_EACH(
      call, abut_select_reference, pass,
      abut_up_to(ABUT_MAX(count, pass->walls.set.count), (const int64_t *)&state->references));
  ABUT_FOR_EACH(call, abut_keep_leaves, pass, abut_up_to(count, (const int64_t *)&state->selected));
}

/* Runs an append or a count, and publishes its total. Returns true if a growing list has had to
 * grow. */
static bool find_entries(abut_call *call, wall_search *s) {
  abut_list *list = &s->pass.list;
  s->pass.kind = s->sorted ? ABUT_WALL_COUNT : ABUT_WALL_APPEND;
  place_walls(call, s);
  if (abut_ok(call) && (s->pass.skin.width > 0 || call->dry_run)) select_with_skin(call, &s->pass);
  if (s->sorted) ABUT_RUN(call, zero, list->lengths, 4 * (int64_t)list->rows);
  ABUT_RUN(call, search_walls, &s->pass);
  ABUT_ONCE(call, abut_finalize_walls, &s->pass);
  if (s->pass.reserved) return false;
  abut_download_state(call, &s->result->step);
  const abut_summary *summary = &s->result->host_state.summary;
  const int64_t needed = ABUT_MAX(summary->count, summary->needed);
  if (!abut_ok(call) || needed <= list->capacity) return false;
  list->capacity = needed + needed / 8;
  allocate_entries(call, s);
  return true;
}

static void enqueue(abut_call *call, wall_search *s) {
  abut_begin_stage(call, ABUT_STAGE_WALLS);
  if (find_entries(call, s) && !s->sorted) find_entries(call, s);
  if (!s->sorted) return;
  const abut_scan_args scan = {.sizes = s->pass.list.lengths,
                               .offsets = s->pass.list.offsets,
                               .count = s->pass.list.rows,
                               .scratch = s->scan_scratch};
  ABUT_RUN(call, scan, &scan);
  s->pass.kind = ABUT_WALL_FILL;
  ABUT_RUN(call, search_walls, &s->pass);
}

static void check_memory(abut_call *call, const abut_wall_request *request) {
  const abut_wall_search *search = &request->search;
  abut_check_particle_memory(call, &request->particles);
  if (search->pose_memory == ABUT_MEMORY_DEVICE)
    abut_require_addressable(call, search->poses, sizeof(double), "search->poses");
  else
    abut_require_on_host(call, search->poses, "search->poses");
}

void abut_run_wall_search(abut_call *call, const abut_wall_request *request) {
  abut_result *result = request->search.result;
  abut_tracker *tracker = request->search.tracker;
  const abut_box_input box = abut_read_box(call, &request->particles);
  check_memory(call, request);
  wall_search s = prepare(call, request);
  if (!abut_ok(call) && call->status != ABUT_ERROR_MEMORY) return;

  s.box = box;
  abut_begin_staging(call, &result->store, &s.pass.particles);
  enqueue(call, &s);
  result->step.stream = call->stream;
  result->list = s.pass.list;
  if (call->status == ABUT_ERROR_MEMORY) abut_result_fail_for_memory(call, result);
  result->wall_ids = s.pass.particles.ids;
  if (tracker) abut_track_walls(call, &request->search);
  abut_end_staging(call, &result->store, &request->particles);
  /* A tracker takes on any failure of the search, and may add one of its own. */
  abut_finish_step(call, tracker ? &tracker->step : &result->step);
}

void abut_reserve_wall_search(abut_call *call, const abut_wall_request *request, int64_t capacity) {
  abut_result *result = request->search.result;
  result->step.reserved = true;
  result->step.reserved_particles = request->particles.count;
  result->list.capacity = capacity;
  wall_search s = prepare(call, request);
  ABUT_DRY_RUN(call, enqueue(call, &s));
  ABUT_DRY_RUN(call, abut_clear_step(call, &result->step));
  result->step.stream = call->stream;
  result->list = s.pass.list;
}
