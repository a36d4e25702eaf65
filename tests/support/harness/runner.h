/* Runs the cases of a test program:
 *
 *     PROGRAM cpu|cuda [CASE [FIRST_SEED [LAST_SEED]]]
 *
 * A failed check ends its process. So that the other cases still run, even after a crash, a hang or
 * a poisoned CUDA context, they run in a child that is restarted at the next case. With a CASE, or
 * with ABUT_TEST_QUICK=1 for compute-sanitizer, there is no child and the first failure is the end.
 */
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include <abut/abut.h>
#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct {
  const char *name;
  void (*run)(void);
  int seeds;    /* The case runs once with each seed from 1 to this. */
  int32_t only; /* If this is not 0, the case runs only on that back end. */
} test_case;

// clang-format off
#define CASE(function) {#function, function, 1, 0}
#define SEEDED(function, seeds) {#function, function, seeds, 0}
#define CPU_CASE(function) {#function, function, 1, ABUT_BACKEND_CPU}
#define CUDA_CASE(function) {#function, function, 1, ABUT_BACKEND_CUDA}
// clang-format on

#define TEST_MAIN(...)                                                                             \
  int main(int argc, char **argv) {                                                                \
    static const test_case cases[] = {__VA_ARGS__};                                                \
    return run_cases(argc, argv, cases, LENGTH(cases));                                            \
  }

int run_cases(int argc, char **argv, const test_case *cases, int count);

/* Returns the value that run_cases will give to test_quick. */
bool quick_is_requested(void);

extern int32_t test_backend;
extern bool test_quick;

static inline bool on_cuda(void) { return test_backend == ABUT_BACKEND_CUDA; }
static inline int64_t full_or_quick(int64_t full, int64_t quick) {
  return test_quick ? quick : full;
}

/* Prints the reason, and ends the program with the status that CTest shows as a skip. */
__attribute__((noreturn, format(printf, 1, 2))) void skip(const char *format, ...);

/* Gives the current case this long from now, before it is taken to hang. */
void allow_seconds(unsigned seconds);

/* Returns the time on a monotonic clock. */
double seconds_now(void);

#endif
