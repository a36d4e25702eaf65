#include "device.h"
#include "sph.h"

static __device__ float weight(float squared) { return 1 - squared; }

#include "sph/__global__.inc"

void replay_steps(void *callers_stream, int count, float (*positions)[3], float (*velocities)[3],
                  float *mass, float *density) {
  auto *const stream = static_cast<cudaStream_t>(callers_stream);
  const abut_particle_array arrays[] = {
      {positions, sizeof *positions}, {velocities, sizeof *velocities}, {mass, sizeof *mass}};
  abut_visitor visitor;
  cudaGraph_t graph = nullptr;
#include "sph/cudaStreamBeginCapture.inc"
  replay_twice(graph, stream);
}
