#include "../../examples/backend/launch.cuh"
#include "loops.h"

namespace {

__global__ void contacts_kernel(const verlet_data data) {
  dem_entry(&data, static_cast<int32_t>(thread_index()));
}

__global__ void integrate_kernel(const verlet_data data) {
  if (thread_index() < data.count) integrate(&data, static_cast<int32_t>(thread_index()));
}

__global__ void reverse_kernel(const verlet_data data) {
  if (thread_index() < data.count) reverse(&data, static_cast<int32_t>(thread_index()));
}

} // namespace

void run_contacts(const verlet_data *data, int64_t capacity) {
  launch(contacts_kernel, capacity, *data);
}

void run_integrate(const verlet_data *data) { launch(integrate_kernel, data->count, *data); }
void run_reverse(const verlet_data *data) { launch(reverse_kernel, data->count, *data); }
