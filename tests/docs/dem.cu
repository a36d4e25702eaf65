#include "dem.h"
#include "device.h"

static __device__ void apply_contact(int32_t, int32_t, const float *vector, float, float *spring) {
  spring[0] += vector[0];
}

#include "dem/__global__.inc"

void replay_steps(void *callers_stream, int capacity, abut_pairs pairs, abut_geometry_view view,
                  abut_events events, const abut_sphere32 *spheres) {
  auto *const stream = static_cast<cudaStream_t>(callers_stream);
  cudaGraph_t graph = nullptr;
#include "dem/cudaStreamBeginCapture.inc"
  replay_twice(graph, stream);
}
