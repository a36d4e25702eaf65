#include "runner.h"

#include "check.h"
#include "random.h"
#include "scope.h"
#include "support/fixtures/device.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BAD_USAGE = 2, SKIPPED = 77, FAILURES_PER_CASE = 6, QUICK_DIVISOR = 16 };

/* A case that runs for longer than this is taken to hang. Concurrent tests share the GPU, which
 * makes a case with many waits several times slower. */
enum { CPU_SECONDS = 300, CUDA_SECONDS = 120 };

#define PROGRESS_FILE "ABUT_TEST_PROGRESS_FILE"

int32_t test_backend;
bool test_quick;

/* The child process shares this record with its supervisor, which reads it if the child dies. */
typedef struct {
  int index, seed, failures;
  char notes[NOTES_BYTES];
} progress;

/* A quick run on CUDA has no time limit, since compute-sanitizer's slowdown is unpredictable. */
void allow_seconds(unsigned seconds) {
  if (!(test_quick && on_cuda())) alarm(seconds);
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void skip(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("skipped: ");
  vprintf(format, arguments);
  printf("\n");
  va_end(arguments);
  exit(SKIPPED);
}

static void require_backend(void) {
  const char *reason = on_cuda() ? why_no_device() : NULL;
  if (reason) skip("%s", reason);
}

static void run_once(char **argv, const test_case *test, int seed) {
  scope outer = scope_open();
  note("repeat with: %s%s %s %s %d", test_quick ? "ABUT_TEST_QUICK=1 " : "", argv[0], argv[1],
       test->name, seed);
  random_seed((uint64_t)seed);
  allow_seconds(on_cuda() ? CUDA_SECONDS : CPU_SECONDS);
  test->run();
  scope_close(outer);
}

static void run_from(char **argv, const test_case *cases, int count, progress *at) {
  require_backend();
  notes_keep_in(at->notes);
  for (; at->index < count; at->index++, at->seed = 1, at->failures = 0) {
    const test_case *test = &cases[at->index];
    if (test->only && test->only != test_backend) continue;
    int seeds = test_quick ? (test->seeds + QUICK_DIVISOR - 1) / QUICK_DIVISOR : test->seeds;
    double start = seconds_now();
    for (; at->seed <= seeds && at->failures < FAILURES_PER_CASE; at->seed++)
      run_once(argv, test, at->seed);
    printf("%-6s %s (%d of %d seeds run, %.2f s)\n", at->failures ? "FAILED" : "ok", test->name,
           at->seed - 1, seeds, seconds_now() - start);
  }
}

static progress *map_progress(int file) {
  progress *at = mmap(NULL, sizeof *at, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(at != MAP_FAILED);
  return at;
}

/* Runs the cases in a child process, and restarts it after each failure. The child is spawned,
 * because the library uses only one thread in a forked process. */
static int supervise(char **argv, int count) {
  FILE *shared = tmpfile();
  CHECK(shared && ftruncate(fileno(shared), sizeof(progress)) == 0);
  char number[16];
  snprintf(number, sizeof number, "%d", fileno(shared));
  setenv(PROGRESS_FILE, number, 1);
  progress *at = map_progress(fileno(shared));
  at->seed = 1;
  for (int exit_status = EXIT_SUCCESS;; exit_status = EXIT_FAILURE, at->seed++, at->failures++) {
    pid_t child;
    int status = 0;
    CHECK(posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child);
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == EXIT_SUCCESS) return exit_status;
    if (code == SKIPPED && exit_status == EXIT_SUCCESS) return SKIPPED;
    if (code != CHECK_FAILED)
      printf("FAILURE: %s\n%s", code < 0 ? strsignal(WTERMSIG(status)) : "the process exited",
             at->notes);
    if (at->index == count || at->failures > FAILURES_PER_CASE) return EXIT_FAILURE;
  }
}

static int run_named(int argc, char **argv, const test_case *test) {
  int first = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1;
  int last = argc > 3 ? (int)strtol(argv[argc - 1], NULL, 10) : test->seeds;
  if (first > last) {
    fprintf(stderr, "nothing to run: the first seed, %d, is after the last, %d\n", first, last);
    return BAD_USAGE;
  }
  require_backend();
  for (int seed = first; seed <= last; seed++) run_once(argv, test, seed);
  printf("ok     %s (seeds %d to %d)\n", test->name, first, last);
  return EXIT_SUCCESS;
}

static int usage(const char *program, const test_case *cases, int count) {
  fprintf(stderr, "usage: %s cpu|cuda [CASE [FIRST_SEED [LAST_SEED]]]\n", program);
  for (int k = 0; k < count; k++) fprintf(stderr, "  %s\n", cases[k].name);
  return BAD_USAGE;
}

bool quick_is_requested(void) {
  const char *quick = getenv("ABUT_TEST_QUICK");
  return quick && strcmp(quick, "1") == 0;
}

int run_cases(int argc, char **argv, const test_case *cases, int count) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc > 1 && strcmp(argv[1], "cpu") == 0) test_backend = ABUT_BACKEND_CPU;
  if (argc > 1 && strcmp(argv[1], "cuda") == 0) test_backend = ABUT_BACKEND_CUDA;
  if (!test_backend || argc > 5) return usage(argv[0], cases, count);
  test_quick = quick_is_requested();

  if (argc > 2) {
    for (int k = 0; k < count; k++)
      if (strcmp(argv[2], cases[k].name) == 0) return run_named(argc, argv, &cases[k]);
    return usage(argv[0], cases, count);
  }
  static progress own = {.seed = 1};
  const char *file = getenv(PROGRESS_FILE);
  if (!file && !test_quick) return supervise(argv, count);
  run_from(argv, cases, count, file ? map_progress((int)strtol(file, NULL, 10)) : &own);
  return EXIT_SUCCESS;
}
