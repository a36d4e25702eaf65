/* The two steps of the flow that builds a grid as a tree. core/build/build.c runs them. */
#ifndef ABUT_CORE_TREE_TREE_BUILD_H
#define ABUT_CORE_TREE_TREE_BUILD_H

#include "core/build/box_setup.h"
#include "core/build/ingest_kernels.h"
#include "core/runtime/buffer.h"
#include "core/runtime/call.h"
#include "core/tree/order_kernels.h"
#include <stdbool.h>

enum {
  ABUT_TREE_STATE,
  ABUT_TREE_SYSTEMS,
  ABUT_TREE_STARTS,
  ABUT_TREE_SYSTEM_OF,
  ABUT_TREE_IMAGE_FLAGS,
  ABUT_TREE_ORDER,
  ABUT_TREE_POINTS,
  ABUT_TREE_NODES,
  ABUT_TREE_PILES,
  ABUT_TREE_SEGMENTS,
  ABUT_TREE_SORTING,
  ABUT_TREE_BUFFERS
};

/* Allocates all that a build is sure to need, and enqueues nothing. */
abut_order_args abut_prepare_tree(abut_call *call, abut_buffer buffers[ABUT_TREE_BUFFERS],
                                  const abut_ingest_args *ingest, const abut_box_input *box,
                                  bool has_reach);

void abut_enqueue_tree(abut_call *call, abut_buffer buffers[ABUT_TREE_BUFFERS],
                       abut_order_args *args);

/* Makes a prepared tree hold only empty, open systems, since queries may precede a build. */
void abut_empty_tree(abut_call *call, const abut_order_args *args);

#endif
