#include "core/tree/tree_build.h"

#include "core/build/particle_store.h"
#include "core/runtime/bits.h"
#include "core/runtime/call_scope.h"
#include "core/runtime/device_count.h"
#include "core/runtime/timer.h"
#include "core/tree/node_kernels.h"
#include "core/tree/tree.h"
#include <abut/detail/compiler.h>
#include <stdint.h>

enum { MAX_ROUNDS = 16 };

static int64_t nodes_in_level(int32_t count, int level) {
  return abut_divide_up(count, INT64_C(1) << ABUT_TREE_BITS * level);
}

/* The flag that follows the bounds is zeroed with them. */
static int64_t bounds_bytes(int32_t count) {
  return nodes_in_level(count, 1) * (int64_t)sizeof(abut_segment_bounds) + 8;
}

/* A growing build allocates this only once it has found a large system. */
static void allocate_sorting(abut_call *call, abut_buffer *buffer, abut_order_args *args) {
  const int32_t count = args->members.tree.count;
  const int64_t words = abut_aligned(4 * (int64_t)count),
                bounds = abut_aligned(bounds_bytes(count));
  abut_key_sort_args *sort = &args->sort;
  if (!abut_ok(call)) return;
  sort->count = count;
  sort->bits = ABUT_PLACE_BITS + abut_highest_bit((uint32_t)count) + 1;
  if (abut_backend_of(call)->key_sort_scratch)
    sort->scratch_bytes = abut_backend_of(call)->key_sort_scratch(call, count);
  char *memory = abut_array(call, buffer, 5 * words + bounds + sort->scratch_bytes, 1);
  if (!memory) return;
  sort->keys[0] = (uint64_t *)memory;
  sort->keys[1] = (uint64_t *)(memory + 2 * words);
  sort->indices[0] = (int32_t *)(memory + 4 * words);
  sort->indices[1] = args->members.tree.order;
  args->bounds = (abut_segment_bounds *)(memory + 5 * words);
  args->is_unsorted = (uint32_t *)(args->bounds + nodes_in_level(count, 1));
  sort->scratch = memory + 5 * words + bounds;
}

/* Each column ends with room for a vector load that starts at its last element. */
static abut_tree allocate_tree(abut_call *call, abut_buffer *buffers,
                               const abut_ingest_args *ingest) {
  const abut_particles *given = &ingest->from;
  const int32_t count = ingest->to.count;
  abut_tree tree = {.count = count,
                    .system_count = (int32_t)ABUT_MAX(given->system_count, 1),
                    .point_stride = (nodes_in_level(count, 1) + 1) * ABUT_TREE_WIDTH};
  for (int level = 1; level < ABUT_TREE_LEVELS; ++level) {
    tree.first_node[level] = (int32_t)tree.node_stride;
    tree.node_stride += nodes_in_level(count, level + 1) * ABUT_TREE_WIDTH;
  }
  tree.node_stride += ABUT_TREE_WIDTH;
  tree.systems =
      abut_array(call, &buffers[ABUT_TREE_SYSTEMS], tree.system_count, sizeof *tree.systems);
  tree.starts = abut_array(call, &buffers[ABUT_TREE_STARTS], tree.system_count + 1, 4);
  tree.system_of =
      abut_array_if(call, given->system_count, &buffers[ABUT_TREE_SYSTEM_OF], count, 4);
  tree.image_flags = abut_array_if(call, given->periodic || given->periodic_axes,
                                   &buffers[ABUT_TREE_IMAGE_FLAGS], count, 12);
  tree.order = abut_array(call, &buffers[ABUT_TREE_ORDER], tree.point_stride, 4);
  tree.points = abut_array(call, &buffers[ABUT_TREE_POINTS], tree.point_stride,
                           ingest->to.has_radii ? 32 : 24);
  tree.nodes = abut_array(call, &buffers[ABUT_TREE_NODES], tree.node_stride * ABUT_TREE_COLUMNS, 8);
  tree.piles = abut_array(call, &buffers[ABUT_TREE_PILES], tree.node_stride, 4);
  if (abut_ok(call)) tree.largest_radius = &ingest->stats->radius;
  return tree;
}

abut_order_args abut_prepare_tree(abut_call *call, abut_buffer buffers[ABUT_TREE_BUFFERS],
                                  const abut_ingest_args *ingest, const abut_box_input *box,
                                  bool has_reach) {
  const abut_tree tree = allocate_tree(call, buffers, ingest);
  abut_order_args args = {.members = {.ingest = *ingest,
                                      .tree = tree,
                                      .system_of = tree.system_of,
                                      .starts = tree.starts,
                                      .has_reach = has_reach,
                                      .box = *box}};
  args.state = abut_array(call, &buffers[ABUT_TREE_STATE], 1, sizeof *args.state);
  args.sort.segments = abut_array(call, &buffers[ABUT_TREE_SEGMENTS], tree.count, 4);
  if (args.state) args.members.error_flag = &args.state->setup_error;
  if (call->mode != ABUT_CALL_GROWING && tree.count > ABUT_SMALL_SYSTEM)
    allocate_sorting(call, &buffers[ABUT_TREE_SORTING], &args);
  return args;
}

static bool can_ask_back_end(const abut_call *call) {
  return !abut_is_asynchronous(call) && !call->dry_run;
}

/* Returns a flag in the back end's memory, or true if the call may not wait for it. */
static bool may_be_set(abut_call *call, const uint32_t *flag) {
  uint32_t value = 1;
  if (can_ask_back_end(call)) abut_copy_now(call, &value, flag, sizeof value);
  return value && abut_ok(call);
}

static void sort_segments(abut_call *call, abut_order_args *args) {
  const int32_t count = args->members.tree.count, all_bits = args->sort.bits;
  /* A call that cannot ask a device whether another round would help takes two, or one if its
   * systems are small on average, and so may need none. */
  const int rounds = can_ask_back_end(call)
                         ? MAX_ROUNDS
                         : 1 + (count / args->members.tree.system_count > ABUT_SMALL_SYSTEM);
  for (int round = 0; round < rounds; ++round) {
    abut_begin_stage(call, ABUT_STAGE_KEYS);
    ABUT_RUN(call, zero, args->bounds, bounds_bytes(count));
    ABUT_FOR_EACH(call, abut_measure_segments, args, abut_exactly(nodes_in_level(count, 1)));
    ABUT_FOR_EACH(call, abut_make_key, args, abut_exactly(count));
    if (!may_be_set(call, args->is_unsorted)) return;
    abut_begin_stage(call, ABUT_STAGE_SORT);
    args->sort.bits = round || args->members.tree.system_count > 1 ? all_bits : ABUT_PLACE_BITS;
    ABUT_RUN(call, sort_keys, &args->sort);
    ABUT_FOR_EACH(call, abut_gather_particle, args, abut_exactly(count));
  }
}

static void bound_nodes(abut_call *call, const abut_order_args *order) {
  const abut_tree *tree = &order->members.tree;
  abut_node_args args = {*tree, order->members.ingest.to, &order->state->params,
                         &order->state->has_large_system, 1};
  abut_begin_stage(call, ABUT_STAGE_GATHER);
  for (; args.level < ABUT_TREE_LEVELS &&
         nodes_in_level(tree->count, args.level - 1) > ABUT_TREE_WIDTH;
       ++args.level)
    ABUT_FOR_EACH(call, abut_bound_node, &args,
                  abut_exactly(nodes_in_level(tree->count, args.level)));
}

void abut_enqueue_tree(abut_call *call, abut_buffer buffers[ABUT_TREE_BUFFERS],
                       abut_order_args *args) {
  const abut_member_args *members = &args->members;
  const int32_t count = members->tree.count;
  ABUT_RUN(call, zero, args->state, sizeof *args->state);
  abut_enqueue_ingest(call, &members->ingest);
  ABUT_FOR_EACH(call, abut_set_up_system, members, abut_exactly(members->tree.system_count));
  if (members->system_of)
    ABUT_FOR_EACH(call, abut_assign_system, members, abut_exactly(count + INT64_C(1)));
  ABUT_FOR_EACH(call, abut_wrap_particle, args, abut_exactly(ABUT_MAX(count, 1)));
  ABUT_ONCE(call, abut_publish_tree, args);
  if (count <= ABUT_SMALL_SYSTEM ||
      (members->system_of && !may_be_set(call, &args->state->has_large_system)))
    return;
  if (call->mode == ABUT_CALL_GROWING) allocate_sorting(call, &buffers[ABUT_TREE_SORTING], args);
  if (!abut_ok(call)) return;
  sort_segments(call, args);
  bound_nodes(call, args);
}

void abut_empty_tree(abut_call *call, const abut_order_args *args) {
  const abut_tree *tree = &args->members.tree;
  ABUT_RUN(call, zero, tree->systems, tree->system_count * (int64_t)sizeof *tree->systems);
  ABUT_RUN(call, zero, tree->starts, 4 * (tree->system_count + INT64_C(1)));
  ABUT_RUN(call, zero, args->members.ingest.stats, sizeof *args->members.ingest.stats);
}
