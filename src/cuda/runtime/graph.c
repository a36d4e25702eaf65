/* Implements core/runtime/graph.h with CUDA's graphs and their conditional nodes. */
#include "core/runtime/graph.h"
#include "core/runtime/call.h"
#include "cuda/functions.h"
#include "cuda/runtime/check.h"
#include "cuda/runtime/conditional.h"
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#if ABUT_HAS_CONDITIONAL_NODES

/* CUDA 13 gave the plain names to the functions that take edge data. */
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#undef cudaStreamUpdateCaptureDependencies
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

/* This describes the graph that a stream is being captured into, and the nodes that the next one
 * must follow. */
typedef struct capture {
  cudaGraph_t graph;
  const cudaGraphNode_t *nodes;
  const cudaGraphEdgeData *edges;
  size_t count;
} capture;

static bool find_capture(abut_call *call, capture *found) {
  enum cudaStreamCaptureStatus status;
  return abut_ok(call) &&
         abut_cuda_check(call,
                         cudaStreamGetCaptureInfo(call->stream, &status, NULL, &found->graph,
                                                  &found->nodes, &found->edges, &found->count),
                         "cudaStreamGetCaptureInfo");
}

static uint64_t create_condition(abut_call *call) {
  capture outer;
  cudaGraphConditionalHandle condition = 0;
  if (find_capture(call, &outer))
    abut_cuda_check(
        call,
        cudaGraphConditionalHandleCreate(&condition, outer.graph, 0, cudaGraphCondAssignDefault),
        "cudaGraphConditionalHandleCreate");
  return condition;
}

/* Directs the work to a stream whose capture has begun, and ends that capture. Returns its graph.
 */
static cudaGraph_t capture_work(abut_call *call, void *stream, abut_work work) {
  void *const callers_stream = call->stream;
  const bool was_capturing = call->capturing;
  cudaGraph_t graph = NULL;
  call->stream = stream;
  call->capturing = true;
  work.enqueue(call, work.data);
  abut_cuda_check(call, cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  call->stream = callers_stream;
  call->capturing = was_capturing;
  return graph;
}

static void capture_if(abut_call *call, uint64_t condition, void *idle_stream, abut_work work) {
  struct cudaGraphNodeParams params = {
      .type = cudaGraphNodeTypeConditional,
      .conditional = {.handle = condition, .type = cudaGraphCondTypeIf, .size = 1}};
  capture outer;
  cudaGraphNode_t node;
  if (find_capture(call, &outer) &&
      abut_cuda_check(
          call,
          cudaGraphAddNode(&node, outer.graph, outer.nodes, outer.edges, outer.count, &params),
          "adding a conditional node") &&
      abut_cuda_check(call,
                      cudaStreamUpdateCaptureDependencies(call->stream, &node, NULL, 1,
                                                          cudaStreamSetCaptureDependencies),
                      "cudaStreamUpdateCaptureDependencies") &&
      abut_cuda_check(call,
                      cudaStreamBeginCaptureToGraph(idle_stream, params.conditional.phGraph_out[0],
                                                    NULL, NULL, 0, cudaStreamCaptureModeRelaxed),
                      "cudaStreamBeginCaptureToGraph"))
    capture_work(call, idle_stream, work);
}

static void destroy(void *executable) { (void)abut_cuda_failed(cudaGraphExecDestroy(executable)); }

/* Updating an executable graph is much quicker than making one, but fails if its shape differs. */
static void record(abut_call *call, void *idle_stream, abut_work work, void **executable) {
  if (!abut_ok(call) ||
      !abut_cuda_check(call, cudaStreamBeginCapture(idle_stream, cudaStreamCaptureModeRelaxed),
                       "cudaStreamBeginCapture"))
    return;
  cudaGraph_t graph = capture_work(call, idle_stream, work);
  cudaGraphExecUpdateResultInfo outcome;
  if (*executable &&
      (!abut_ok(call) || abut_cuda_failed(cudaGraphExecUpdate(*executable, graph, &outcome)))) {
    destroy(*executable);
    *executable = NULL;
  }
  cudaGraphExec_t made = NULL;
  if (abut_ok(call) && !*executable &&
      abut_cuda_check(call, cudaGraphInstantiate(&made, graph, 0), "cudaGraphInstantiate"))
    *executable = made;
  if (graph) (void)abut_cuda_failed(cudaGraphDestroy(graph));
}

static void launch(abut_call *call, void *executable) {
  if (abut_ok(call))
    abut_cuda_check(call, cudaGraphLaunch(executable, call->stream), "cudaGraphLaunch");
}

const abut_graphs *abut_cuda_graphs(void) {
  static const abut_graphs graphs = {.create_condition = create_condition,
                                     .capture_if = capture_if,
                                     .record = record,
                                     .launch = launch,
                                     .destroy = destroy};
  int driver = 0;
  (void)abut_cuda_failed(cudaDriverGetVersion(&driver));
  /* The variable exists for compute-sanitizer, which reports false errors in conditional nodes. */
  const bool refused = getenv("ABUT_NO_CONDITIONAL_NODES");
  return driver >= ABUT_CONDITIONAL_NODES_VERSION && !refused ? &graphs : NULL;
}

#else

const abut_graphs *abut_cuda_graphs(void) { return NULL; }

#endif
