#include "device.h"
#include "md.h"

static __device__ double force_over_distance(double squared) { return 8 / squared; }

#include "molecular/__global__.inc"

void replay_steps(void *callers_stream, int count, abut_pairs list, abut_geometry_view view,
                  const void *positions, void *forces) {
  auto *const stream = static_cast<cudaStream_t>(callers_stream);
  const auto *x = static_cast<const double3 *>(positions);
  auto *force = static_cast<double3 *>(forces);
  cudaGraph_t graph = nullptr;
#include "molecular/cudaStreamBeginCapture.inc"
  replay_twice(graph, stream);
}
