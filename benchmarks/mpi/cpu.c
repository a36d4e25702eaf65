#include "loops.h"

void run_contacts(const verlet_data *data, int64_t capacity) {
  const verlet_data copy = *data;
  (void)capacity;
#pragma omp parallel for schedule(static) firstprivate(copy) if (data->shares_forces)
  for (int32_t i = 0; i < data->count; i++) dem_row(&copy, i);
}

void run_integrate(const verlet_data *data) {
  const verlet_data copy = *data;
#pragma omp parallel for schedule(static) firstprivate(copy) if (data->shares_forces)
  for (int32_t i = 0; i < data->count; i++) integrate(&copy, i);
}

void run_reverse(const verlet_data *data) {
  for (int32_t i = 0; i < data->count; i++) reverse(data, i);
}
