/* These cases test calls from the caller's own threads, and the threads that the library starts. */
#include "support/drivers/random_search.h"
#include "support/harness/test.h"

#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_searches(uint64_t seed) {
  scope outer = scope_open();
  note("in the thread with seed %" PRIu64, seed);
  random_seed(seed);
  for (int64_t left = full_or_quick(4, 1); left > 0; left--) {
    scope one = scope_open();
    run_random_searches((random_search_spec){.min_count = 20,
                                             .max_count = full_or_quick(6000, 300),
                                             .scenes = 1,
                                             .searches = 3,
                                             .filters = one_in(3)});
    scope_close(one);
  }
  scope_close(outer);
}

static void *run_thread(void *seed) {
  run_searches(*(uint64_t *)seed);
  return NULL;
}

static int threads_alive(void) {
  DIR *tasks = opendir("/proc/self/task");
  CHECK(tasks);
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

/* This case comes first, while there are no other threads. If it fails, no other test is
 * parallel. */
static void the_threads_asked_for_are_used(void) {
  int before = threads_alive(), default_threads = omp_get_max_threads();
  search_case setup = {.particles = scene_gas(60000, 50), .reach = cutoff_reach(1, 0)};
  const expected_pairs *expected = oracle(setup);
  for (int threads = 1; threads <= 7; threads += 6) {
    abut_grid *grid = new_grid((abut_grid_options){.threads = threads});
    build_scene(grid, setup.particles, setup.reach);
    expect_search(grid, (outputs){0}, expected);
    new_ticket(grid, 0);
    int started = threads_alive() - before;
    CHECK(threads == 1 ? started == 0 : started >= 6);
  }
  EQUAL(omp_get_max_threads(), default_threads);
}

/* Smaller scenes leave the scan and the tracker on one thread, where no race can be seen. */
static void every_stage_runs_in_parallel(void) {
  const int64_t side = full_or_quick(50, 10), contacts = 3 * side * side * (side - 1);
  scene *s = with_radii(scene_lattice(side, side, side, 1), 0.51, 0.7);
  s->ids = NEW(int64_t, s->count);
  for (int64_t i = 0; i < s->count; i++) s->ids[i] = i;
  abut_grid *grid = new_grid((abut_grid_options){.threads = 4});
  abut_tracker *tracker = new_tracker(grid, 0);
  for (int step = 0; step < 3; step++) {
    outputs asked = {step % 2, step == 1 ? ABUT_LIST_SORTED : 0, ALL_FIELDS, .index_base = 0};
    abut_result *result = new_result(grid, asked);
    abut_events events = {.size = sizeof events};
    build_scene(grid, s, radius_reach(ABUT_REACH_CONTACT, 0));
    OK(abut_search, grid, NULL, result);
    OK(abut_refresh, grid, plain_input(s), result);
    OK(abut_track, grid, result, tracker);
    OK(abut_tracker_wait, tracker, &events);
    EQUAL(events.count, contacts);
    EQUAL(events.begun_count + events.ended_count, step ? 0 : contacts);
  }
}

static void eight_threads_with_their_own_handles(void) {
  pthread_t threads[8];
  uint64_t seeds[8];
  for (int k = 0; k < LENGTH(threads); k++) {
    seeds[k] = (uint64_t)below(1000000);
    CHECK(pthread_create(&threads[k], NULL, run_thread, &seeds[k]) == 0);
  }
  for (int k = 0; k < LENGTH(threads); k++) CHECK(pthread_join(threads[k], NULL) == 0);
}

static void *search_on_this_thread(void *grid) {
  scope outer = scope_open();
  expect_usable(grid);
  scope_close(outer);
  return NULL;
}

/* Long sorted rows with mixed radii in a periodic box use the most stack. */
static void *search_with_deepest_stack(void *grid) {
  scope outer = scope_open();
  random_seed(1);
  search_case setup = {.particles = in_cube(with_radii(scene_gas(400, 6), 0.1, 1.4), 6),
                       .reach = radius_reach(ABUT_REACH_CONTACT, 0)};
  const expected_pairs *expected = oracle(setup);
  build_scene(grid, setup.particles, setup.reach);
  for (int k = 0; k < 8; k++)
    expect_search(grid, (outputs){k % 2, (uint32_t)k / 2, k % 3 ? 0 : ALL_FIELDS, .index_base = 0},
                  expected);
  EQUAL(2 * (int64_t)statistic(grid, "pairs"), expected->count);
  scope_close(outer);
  return NULL;
}

static void a_handle_passes_between_threads(void) {
  abut_grid *grid = default_grid();
  for (int k = 0; k < 3; k++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, search_on_this_thread, grid) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    expect_usable(grid);
  }
}

/* Searches on the given stack in a child process, and returns true if the child succeeded. */
static bool search_on_stack(abut_grid *grid, char *stack, size_t bytes) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_attr_t attributes;
    pthread_t thread;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    _exit(pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, bytes) ||
          pthread_create(&thread, &attributes, search_with_deepest_stack, grid) ||
          pthread_join(thread, NULL));
  }
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  return status == 0;
}

/* With too little stack a search must hit the guard page, and not write to the memory below it. */
static void on_small_stacks(void) {
  /* The manual promises that 64 KB is enough. */
  enum { KB = 1024, BELOW = 256 * KB, GUARD = 64 * KB, ENOUGH = 64 * KB };
  if (SANITIZED) return;
  char *memory =
      mmap(NULL, BELOW + GUARD + ENOUGH, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED && mprotect(memory + BELOW, GUARD, PROT_NONE) == 0);
  for (int k = 0; k < backend_variant_count(); k++) {
    abut_grid *grid = new_grid(backend_variant(k));
    for (size_t bytes = 16 * KB; bytes < ENOUGH; bytes += 4 * KB)
      search_on_stack(grid, memory + BELOW + GUARD, bytes);
    CHECK(search_on_stack(grid, memory + BELOW + GUARD, ENOUGH));
  }
  for (int at = 0; at < BELOW; at++) EQUAL(memory[at], 0);
  munmap(memory, BELOW + GUARD + ENOUGH);
}

/* A reserved result has scratch memory for each thread of its grid, and may be used with a grid
 * that has more threads. */
static void more_threads_than_were_reserved_for(void) {
  search_case setup = {.particles = scene_gas(20000, 27), .reach = cutoff_reach(1, 0)};
  const expected_pairs *expected = oracle(setup);
  abut_grid *few = new_grid((abut_grid_options){.threads = 2});
  abut_grid *many = new_grid((abut_grid_options){.threads = 7});
  build_scene(few, setup.particles, setup.reach);
  build_scene(many, setup.particles, setup.reach);
  abut_result *result = reserved_result(few, (outputs){0}, expected->count, 0);
  OK(abut_search, many, NULL, result);
  abut_pairs pairs = fetched(result, ABUT_OK);
  expect_pairs(&pairs, (outputs){0}, expected);
}

static void inside_the_callers_parallel_region(void) {
  uint64_t seed = (uint64_t)below(1000000);
#pragma omp parallel num_threads(3)
  run_searches(seed + (uint64_t)omp_get_thread_num());
}

/* The grid expects seven threads and gets one. A work-sharing loop of the library's that bound
 * itself to the caller's team would hang here. */
static void from_one_thread_of_a_parallel_region(void) {
  search_case setup = {.particles = scene_gas(full_or_quick(40000, 2000), 35),
                       .reach = cutoff_reach(1, 0)};
  const expected_pairs *expected = oracle(setup);
  abut_grid *grid = new_grid((abut_grid_options){.threads = 7});
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    scope outer = scope_open();
    build_scene(grid, setup.particles, setup.reach);
    for (int k = 0; k < 6; k++)
      expect_search(
          grid,
          (outputs){k % 3, k < 3 ? 0 : ABUT_LIST_SORTED, ABUT_FIELD_INVOLVED, .index_base = 0},
          expected);
    scope_close(outer);
  }
}

TEST_MAIN(CPU_CASE(the_threads_asked_for_are_used), CPU_CASE(every_stage_runs_in_parallel),
          CASE(eight_threads_with_their_own_handles), CASE(a_handle_passes_between_threads),
          CPU_CASE(on_small_stacks), CPU_CASE(more_threads_than_were_reserved_for),
          CASE(inside_the_callers_parallel_region), CASE(from_one_thread_of_a_parallel_region))
