/* cpu.c and cuda.cu each run the kernels of a DEM step, for mpi_dem.c. */
#ifndef BENCH_MPI_LOOPS_H
#define BENCH_MPI_LOOPS_H

#include "../verlet/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Applies the contacts of a list of `data->count` particles with up to `capacity` entries. */
void run_contacts(const verlet_data *data, int64_t capacity);
void run_integrate(const verlet_data *data);
void run_reverse(const verlet_data *data);

#ifdef __cplusplus
}
#endif

#endif
