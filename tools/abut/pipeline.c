/* Workers process the frames. Each worker is a thread that reads a frame, parses, searches and
 * renders it, and writes it in its turn. Reading and writing are done by one worker at a time, and
 * the rest by all at once. A worker holds one frame, so memory does not grow with the number of
 * frames. */
#include "base/early_exit.h"
#include "read/trajectory.h"
#include "search.h"
#include "write/writer.h"

#include <stdlib.h>
#include <unistd.h>

/* Large frames get fewer workers with more threads each, so that the frames in memory take about
 * this many bytes. */
static const double memory_budget = 2e9;

struct pipeline {
  struct options *options;
  int64_t *first_timesteps; /* Each input has one if they are joined. */
  int threads;
  /* Each worker may use this many threads. The number never falls once the workers have started. */
  atomic_int worker_threads;

  pthread_mutex_t reading; /* This mutex guards the next three members. */
  struct trajectory trajectory;
  int64_t next_turn;
  bool input_has_ended;

  struct search search;

  struct ordered_lock writing; /* This lock guards the next three members. */
  struct writer writer;
  struct failure *failure; /* Only the first failure in the order of the frames is kept. */
  double largest_frame;    /* The largest frame so far took this many bytes. */
};

struct worker {
  struct pipeline *pipeline;
  int number;
  struct frame frame;
  struct searcher searcher;
  struct frame_result result;
  struct rendering rendering;
  struct failure failure;
};

/* Returns false if there is neither a frame nor a failure to pass on. */
static bool take_frame(struct worker *worker, int64_t *turn) {
  struct pipeline *pipeline = worker->pipeline;
  pthread_mutex_lock(&pipeline->reading);
  bool has_frame = !pipeline->input_has_ended &&
                   trajectory_next(&pipeline->trajectory, &worker->frame, &worker->failure);
  pipeline->input_has_ended = !has_frame;
  bool has_turn = has_frame || worker->failure.code;
  if (has_turn) *turn = pipeline->next_turn++;
  pthread_mutex_unlock(&pipeline->reading);
  return has_turn;
}

static void analyse_frame(struct worker *worker, int64_t turn, int threads) {
  struct pipeline *pipeline = worker->pipeline;
  if (worker->failure.code ||
      !frame_parse(&worker->frame, &pipeline->options->read, threads, &worker->failure))
    search_skip(&pipeline->search, turn);
  else if (search_frame(&pipeline->search, &worker->searcher, turn, threads, &worker->frame,
                        &worker->result, &worker->failure))
    writer_render(&pipeline->writer, &worker->result, &worker->rendering);
}

static double bytes_held(const struct worker *worker) {
  /* The bytes of a pair include its copies in a result and in a ticket. */
  enum { GRID_BYTES = 120, PAIR_BYTES = 72 };
  double pairs = worker->result.pairs.i ? (double)worker->result.pairs.count : 0;
  return (double)(worker->frame.text.size + worker->frame.storage.size +
                  rendering_size(&worker->rendering)) +
         (double)worker->frame.count * GRID_BYTES + pairs * PAIR_BYTES;
}

static int threads_for_a_worker(const struct pipeline *pipeline) {
  /* Stats search one frame at a time, so that no other frame disturbs the timings. */
  if (pipeline->options->command == COMMAND_STATS) return pipeline->threads;
  int threads = 1 + (int)(pipeline->largest_frame * pipeline->threads / memory_budget);
  int half = pipeline->threads > 1 ? pipeline->threads / 2 : 1;
  return threads < half ? threads : half;
}

static void write_frame(struct worker *worker, int64_t turn) {
  struct pipeline *pipeline = worker->pipeline;
  ordered_lock_acquire(&pipeline->writing, turn);
  if (!pipeline->failure->code) {
    if (!worker->failure.code &&
        writer_write(&pipeline->writer, &worker->result, &worker->rendering, &worker->failure)) {
      if (bytes_held(worker) > pipeline->largest_frame)
        pipeline->largest_frame = bytes_held(worker);
      pipeline->worker_threads = threads_for_a_worker(pipeline);
    }
    *pipeline->failure = worker->failure;
    if (worker->failure.code) pipeline->trajectory.cancelled = true;
  }
  ordered_lock_release(&pipeline->writing);
}

static bool run_frame(struct worker *worker) {
  int threads = worker->pipeline->worker_threads;
  int64_t turn = 0;
  if ((worker->number + 1) * threads > worker->pipeline->threads || !take_frame(worker, &turn))
    return false;
  analyse_frame(worker, turn, threads);
  write_frame(worker, turn);
  return !worker->failure.code;
}

static void *run_worker(void *argument) {
  struct worker *worker = argument;
  while (!worker->failure.code && run_frame(worker)) continue;
  frame_free(&worker->frame);
  searcher_free(&worker->searcher);
  rendering_free(&worker->rendering);
  return NULL;
}

/* The first frame runs alone on every thread: it may be the only one, and it shows how large they
 * are. */
static void run_workers(struct pipeline *pipeline) {
  struct worker *workers = allocate_zeroed((size_t)pipeline->threads, sizeof *workers);
  for (int k = 0; k < pipeline->threads; k++)
    workers[k] = (struct worker){.pipeline = pipeline, .number = k};
  pipeline->worker_threads = pipeline->threads;
  run_frame(workers);
  run_in_parallel(run_worker, workers, sizeof *workers,
                  pipeline->threads / pipeline->worker_threads);
  free(workers);
}

/* Finds a missing file before hours go into the others, and totals their sizes. */
static bool check_inputs(struct trajectory *trajectory, struct failure *failure) {
  bool sizes_are_known = true;
  for (int k = 0; k < trajectory->path_count; k++) {
    const char *path = trajectory->paths[k];
    struct stat status;
    if (!stat_input(path, &status) || (strcmp(path, "-") != 0 && access(path, R_OK) != 0))
      return fail_system(failure, input_name(path), "open");
    if (S_ISDIR(status.st_mode))
      return FAIL(failure, ((struct location){path, 0}), "this is a folder; give the files in it");
    sizes_are_known &= S_ISREG(status.st_mode);
    trajectory->size += status.st_size;
  }
  if (!sizes_are_known) trajectory->size = 0;
  return true;
}

static void order_inputs(struct options *options) {
  const char *ambiguous =
      options->keeps_order ? NULL : sort_numerically(options->inputs, options->input_count);
  if (ambiguous)
    report((struct location){ambiguous, 0},
           "note: the files are sorted by whole numbers, so 0.25 comes after 0.5; if these are "
           "fractions, list the files in order and give --keep-order");
}

static bool plan_joining(struct pipeline *pipeline, struct failure *failure) {
  struct options *options = pipeline->options;
  if (!options->read.joins_files) return true;
  pipeline->trajectory.first_timesteps = pipeline->first_timesteps =
      allocate_zeroed((size_t)options->input_count, sizeof *pipeline->first_timesteps);
  return sort_by_first_timestep(options->inputs, options->input_count, &options->read,
                                pipeline->first_timesteps, failure);
}

static void choose_what_to_read(struct options *options, unsigned needs) {
  struct read_options *read = &options->read;
  read->has_walls = options->wall_count > 0;
  read->needs_radii = !options->has_radius && (!options->has_cutoff || read->has_walls);
  if (!(needs & NEEDS_PARTICLES) && !read->types.count)
    read->columns.unwanted = 1U << ROLE_TYPE | 1U << ROLE_ELEMENT;
  if (options->has_radius || (!read->needs_radii && !(needs & NEEDS_PARTICLES)))
    read->columns.unwanted |= 1U << ROLE_SIZE;
}

static int default_threads(void) {
  abut_system_info system = {.size = sizeof system};
  return abut_get_system_info(&system, NULL) == ABUT_OK && system.threads > 0 ? system.threads : 1;
}

/* OpenMP binds the first thread to one place before main, and the workers would inherit that. */
static void check_binding(int threads) {
  const char *binding = getenv("OMP_PROC_BIND");
  if (threads > 1 && (binding ? !span_is(span_of(binding), "false") : getenv("OMP_PLACES") != NULL))
    report((struct location){0},
           "note: OpenMP's binding confines the threads to one core; for speed, "
           "set OMP_PROC_BIND=false");
}

bool run_pipeline(struct options *options, struct failure *failure) {
  struct pipeline pipeline = {.options = options,
                              .threads =
                                  options->threads ? (int)options->threads : default_threads(),
                              .reading = PTHREAD_MUTEX_INITIALIZER,
                              .trajectory = {.paths = options->inputs,
                                             .path_count = options->input_count,
                                             .options = &options->read},
                              .writing = ORDERED_LOCK_INITIALIZER,
                              .failure = failure};
  watch_for_early_exit(temp_files_discard_all, pipeline.threads);
  order_inputs(options);
  check_binding(pipeline.threads);
  if (writer_plan(&pipeline.writer, options, failure) &&
      check_inputs(&pipeline.trajectory, failure) && plan_joining(&pipeline, failure) &&
      writer_open(&pipeline.writer, failure) &&
      search_open(&pipeline.search, options, pipeline.writer.needs, failure)) {
    choose_what_to_read(options, pipeline.writer.needs);
    run_workers(&pipeline);
  }
  writer_close(&pipeline.writer, failure);
  search_close(&pipeline.search);
  trajectory_close(&pipeline.trajectory);
  free(pipeline.first_timesteps);
  allow_normal_exit();
  return !failure->code;
}
