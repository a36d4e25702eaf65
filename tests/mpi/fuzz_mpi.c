/* This libFuzzer target uses its input as the random choices of an MPI test. The fuzzer runs on
 * rank 0, which sends each input to the other ranks. */
#include "moving_grains.h"

#include <stdlib.h>

enum { MAX_BYTES = 4096, NO_MORE_INPUT = -1 };

static void search(void) { expect_union_of_a_random_scene(60); }
static void steps(void) { advance(new_run(any_flags(), NULL), 8, 2); }

static void (*const drivers[])(void) = {search,
                                        steps,
                                        a_checkpoint_restores_on_any_ranks,
                                        running_out_of_memory_loses_no_history,
                                        a_bad_particle_loses_no_history,
                                        any_sequence_of_calls_keeps_the_history,
                                        an_exchange_shares_and_sums_members};

/* Runs rank 0's input on every rank. Returns false if there is no more. */
static bool run_together(const uint8_t *bytes, int count) {
  static uint8_t shared[MAX_BYTES];
  for (int k = 0; k < count; k++) shared[k] = bytes[k];
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (count == NO_MORE_INPUT) return false;
  MPI_Bcast(shared, count, MPI_BYTE, 0, MPI_COMM_WORLD);
  scope outer = scope_open();
  random_seed(0);
  random_use_bytes(shared, (size_t)count);
  drivers[below(LENGTH(drivers))]();
  scope_close(outer);
  return true;
}

static void finish(void) {
  if (rank == 0) run_together(NULL, NO_MORE_INPUT);
  MPI_Finalize();
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  test_backend = ABUT_BACKEND_CPU;
  abort_on_failure = true;
  start_mpi(argc, argv);
  CHECK(atexit(finish) == 0);
  if (rank == 0) return 0;
  while (run_together(NULL, 0)) {
  }
  exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  run_together(bytes, count < MAX_BYTES ? (int)count : MAX_BYTES);
  return 0;
}
