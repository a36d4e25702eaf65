/* Makes each of the library's MPI calls fail in turn. The functions here replace MPI's own, which
 * they reach through the profiling interface (PMPI). */
#include "ranks.h"

#include "support/fixtures/handles.h"

#include "support/fixtures/test_allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ABORTED = 42 }; /* A child process exits with this status from MPI_Abort. */

static struct {
  int countdown;      /* The recoverable call that brings this to 0 fails. */
  const char *failed; /* This is the name of that call. */
  bool fork_at_fatal; /* Each fatal call fails in a child process, and succeeds in this one. */
  bool in_child;      /* This process is such a child. */
  bool fail_sends;    /* MPI_Isend fails in this process. */
  int fatal_calls;    /* This many children have aborted as they should. */
  int collectives;
  int comms, handlers; /* These count the MPI objects that were made and not yet freed. */
} mock;

/* A recoverable call is one whose failure the library returns, or can ignore. */
static bool recoverable_call_fails(const char *name) {
  if (mock.in_child) _exit(EXIT_FAILURE);
  if (mock.countdown == 0 || --mock.countdown > 0) return false;
  mock.failed = name;
  return true;
}

/* A fatal call is one whose failure must end the job. The child that sees the failure has to name
 * the call on its standard error, and reach MPI_Abort before any other MPI call. */
static bool fatal_call_fails(const char *name) {
  if (mock.in_child) _exit(EXIT_FAILURE);
  if (!mock.fork_at_fatal) return false;
  int ends[2], status;
  CHECK(pipe(ends) == 0);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    return mock.in_child = true;
  }
  close(ends[1]);
  CHECK(waitpid(child, &status, 0) == child);
  char printed[512] = {0};
  CHECK(read(ends[0], printed, sizeof printed - 1) >= 0);
  close(ends[0]);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != ABORTED || !strstr(printed, name))
    FAIL("a failure of %s did not end the job, or did not say why: \"%s\"", name, printed);
  mock.fatal_calls++;
  return false;
}

int MPI_Abort(MPI_Comm comm, int code) {
  if (mock.in_child) _exit(ABORTED);
  return PMPI_Abort(comm, code);
}

#define REPLACE(fails, name, parameters, ...)                                                      \
  int name parameters { return fails(#name) ? MPI_ERR_OTHER : P##name(__VA_ARGS__); }

static bool send_fails(const char *name) { return mock.fail_sends || fatal_call_fails(name); }

static bool collective_fails(const char *name) {
  mock.collectives++;
  return fatal_call_fails(name);
}

int collective_calls(void) { return mock.collectives; }

// clang-format off
REPLACE(recoverable_call_fails, MPI_Initialized, (int *flag), flag)
REPLACE(recoverable_call_fails, MPI_Finalized, (int *flag), flag)
REPLACE(recoverable_call_fails, MPI_Comm_test_inter, (MPI_Comm comm, int *flag), comm, flag)
REPLACE(fatal_call_fails, MPI_Comm_rank, (MPI_Comm comm, int *out), comm, out)
REPLACE(fatal_call_fails, MPI_Comm_size, (MPI_Comm comm, int *out), comm, out)
REPLACE(collective_fails, MPI_Allreduce,
        (const void *in, void *out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        in, out, n, type, op, comm)
REPLACE(collective_fails, MPI_Bcast, (void *data, int n, MPI_Datatype type, int root, MPI_Comm comm),
        data, n, type, root, comm)
REPLACE(collective_fails, MPI_Alltoall,
        (const void *in, int n, MPI_Datatype a, void *out, int m, MPI_Datatype b, MPI_Comm comm),
        in, n, a, out, m, b, comm)
REPLACE(collective_fails, MPI_Allgather,
        (const void *in, int n, MPI_Datatype a, void *out, int m, MPI_Datatype b, MPI_Comm comm),
        in, n, a, out, m, b, comm)
REPLACE(send_fails, MPI_Isend,
        (const void *in, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *r),
        in, n, type, to, tag, comm, r)
REPLACE(fatal_call_fails, MPI_Irecv,
        (void *out, int n, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *r),
        out, n, type, from, tag, comm, r)
REPLACE(fatal_call_fails, MPI_Waitall, (int n, MPI_Request r[], MPI_Status *statuses), n, r, statuses)
REPLACE(fatal_call_fails, MPI_Wait, (MPI_Request *r, MPI_Status *status), r, status)
REPLACE(fatal_call_fails, MPI_Get_count, (const MPI_Status *status, MPI_Datatype type, int *n),
        status, type, n)
// clang-format on

int MPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handler) {
  if (recoverable_call_fails(__func__)) return MPI_ERR_OTHER;
  mock.handlers++;
  return PMPI_Comm_get_errhandler(comm, handler);
}

/* The calls below take effect even when they fail, so that the job can go on. */
static int code_of(const char *name, int code) {
  return recoverable_call_fails(name) ? MPI_ERR_OTHER : code;
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  const int code = code_of(__func__, MPI_SUCCESS);
  /* Only a call that restores the caller's handler does so: the library cannot repeat it. */
  if (code == MPI_SUCCESS || handler != MPI_ERRORS_RETURN) PMPI_Comm_set_errhandler(comm, handler);
  return code;
}

int MPI_Errhandler_free(MPI_Errhandler *handler) {
  mock.handlers--;
  return code_of(__func__, PMPI_Errhandler_free(handler));
}

int MPI_Comm_free(MPI_Comm *comm) {
  mock.comms--;
  return code_of(__func__, PMPI_Comm_free(comm));
}

/* As in MPI, a failure goes to the communicator's error handler, which may end the job. */
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy) {
  CHECK(PMPI_Comm_dup(comm, copy) == MPI_SUCCESS);
  if (!recoverable_call_fails(__func__)) {
    mock.comms++;
    return MPI_SUCCESS;
  }
  PMPI_Comm_free(copy);
  PMPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
  return MPI_ERR_OTHER;
}

static void expect_world_handler(MPI_Errhandler expected) {
  MPI_Errhandler actual;
  PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &actual);
  CHECK(actual == expected);
  PMPI_Errhandler_free(&actual);
}

/* Creates and destroys a domain while the n-th recoverable call fails, on every rank or on the last
 * alone. Returns the name of that call, or null if there are fewer calls. */
static const char *create_with_failure(int n, bool everywhere, MPI_Errhandler handler) {
  scope attempt = scope_open();
  note("call %d fails on %s", n, everywhere ? "every rank" : "the last rank");
  abut_grid_options options = {.size = sizeof options, .backend = test_backend, .threads = 1};
  use_test_allocator(test_allocator_new(), &options);
  mock.comms = mock.handlers = 0;
  mock.failed = NULL;
  mock.countdown = everywhere || rank == ranks - 1 ? n : 0;
  abut_mpi_domain *domain;
  const abut_status status = CALL(abut_mpi_create, MPI_COMM_WORLD, &options, &domain);
  if (mock.failed) ERROR_NAMES(-1, mock.failed);
  int failed = mock.failed != NULL;
  PMPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  EQUAL(status, failed ? ABUT_ERROR_UNAVAILABLE : ABUT_OK);
  EQUAL(domain == NULL, failed);
  abut_mpi_destroy(domain);
  mock.countdown = 0;
  EQUAL(mock.comms, 0);
  EQUAL(mock.handlers, 0);
  expect_world_handler(handler);
  scope_close(attempt);
  return mock.failed;
}

static void fail_each_recoverable_call(MPI_Errhandler handler) {
  /* The first calls ask whether the communicator can be used at all, and tell no other rank. */
  enum { LOCAL_CALLS = 3, CALLS = 9 };
  PMPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (int n = 1; n <= CALLS; n++) {
    CHECK(create_with_failure(n, true, handler));
    if (n > LOCAL_CALLS) create_with_failure(n, false, handler);
  }
  CHECK(!create_with_failure(CALLS + 1, true, handler));
}

/* Round-robin ownership takes the exact halo, so these calls reach every kind of message. */
static void send_every_message(void) {
  const scene *whole = in_cube(scene_gas(300, 8), 8);
  const abut_particles *owned = host_input(own_part(whole, decompose(whole, ROUND_ROBIN, 0), NULL));
  const abut_reach reach = cutoff_reach(1, 0);
  double *rows = NEW(double, whole->count);
  abut_mpi_domain *domain = new_domain((abut_grid_options){0});
  OK(abut_mpi_build, domain, owned, &reach);
  OK(abut_mpi_share, domain, rows, sizeof *rows);
  OK(abut_mpi_sum, domain, rows, ABUT_FLOAT64, 1);
  const abut_mpi_exchange wanted = {
      .size = sizeof wanted, .arrays = &(abut_mpi_rows){rows, sizeof *rows, 0}, .count = 1};
  OK(abut_mpi_begin_exchange, domain, &wanted);
  OK(abut_mpi_end_exchange, domain);
  abut_result *list = new_result(abut_mpi_grid(domain), (outputs){0});
  abut_tracker *tracker = new_tracker(abut_mpi_grid(domain), 0);
  OK(abut_tracker_restore, tracker, ABUT_MEMORY_HOST, (int64_t[]){-1 - rank, -9}, 1);
  OK(abut_mpi_search, domain, NULL, list);
  OK(abut_mpi_track, domain, list, tracker);
  RETURNS(ABUT_ERROR_ARGUMENT, abut_mpi_search, domain, NULL, NULL);
}

void any_mpi_call_may_fail(void) {
  fail_each_recoverable_call(MPI_ERRORS_RETURN);
  fail_each_recoverable_call(MPI_ERRORS_ARE_FATAL);

  mock.fork_at_fatal = rank == ranks - 1;
  send_every_message();
  if (mock.in_child) _exit(EXIT_FAILURE);
  if (mock.fork_at_fatal) CHECK(mock.fatal_calls > (ranks > 1 ? 40 : 10));
  mock.fork_at_fatal = false;
}

void fail_a_send(void) {
  test_backend = ABUT_BACKEND_CPU;
  PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  mock.fail_sends = rank == ranks - 1;
  send_every_message();
  FAIL("every call returned");
}
