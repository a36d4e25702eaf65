/* This file joins a dump that LAMMPS split by processor, as a % in the dump's name asks. Each file
 * is a whole dump of some of the particles, at one timestep or at many. */
#include "read/trajectory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

struct dump_file {
  char *path;
  int64_t timestep;
  int position;
  struct stat status;
};

static int by_timestep(const void *first, const void *second) {
  const struct dump_file *a = first, *b = second;
  return a->timestep != b->timestep ? (a->timestep > b->timestep) - (a->timestep < b->timestep)
                                    : a->position - b->position;
}

static bool read_start(struct dump_file *file, const struct read_options *options,
                       struct failure *failure) {
  if (strcmp(file->path, "-") == 0 || !stat_input(file->path, &file->status) ||
      !S_ISREG(file->status.st_mode))
    return FAIL_USAGE(
        failure, "--join reads each file twice, so it cannot take a pipe; save the dump to a file");
  const atomic_bool cancelled = false;
  struct reader reader;
  bool ok = reader_open(&reader, file->path, options, &cancelled, failure) &&
            read_first_timestep(&reader, &file->timestep);
  if (!ok && reader.source.stream.failure.code) *failure = reader.source.stream.failure;
  if (ok ? reader.source.unterminated && source_is_at_end(&reader.source)
         : failure->code == FAILURE_CUT_OFF) {
    file->timestep = NO_TIMESTEP;
    *failure = (struct failure){0};
    ok = true;
  }
  reader_close(&reader);
  return ok;
}

/* The usual limit of 1,024 open files is below the number of processors of a large run. */
static void allow_many_open_files(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool sort_by_first_timestep(char **paths, int count, const struct read_options *options,
                            int64_t *timesteps, struct failure *failure) {
  struct dump_file *files = allocate_zeroed((size_t)count, sizeof *files);
  bool ok = true;
  for (int k = 0; k < count; k++) {
    files[k] = (struct dump_file){.path = paths[k], .position = k};
    ok = ok && read_start(&files[k], options, failure);
  }
  qsort(files, (size_t)count, sizeof *files, by_timestep);
  for (int k = 0; k < count; k++) {
    paths[k] = files[k].path;
    timesteps[k] = files[k].timestep;
    for (int other = k - 1; ok && other >= 0 && timesteps[other] == timesteps[k]; other--)
      if (files[other].status.st_ino == files[k].status.st_ino &&
          files[other].status.st_dev == files[k].status.st_dev)
        ok = FAIL_USAGE(failure, "%s and %s are the same file; give --join each part once",
                        paths[other], paths[k]);
  }
  free(files);
  allow_many_open_files();
  return ok;
}

static int by_timestep_and_file(const void *first, const void *second) {
  const struct copy *a = first, *b = second;
  if (a->timestep != b->timestep) return a->timestep > b->timestep ? 1 : -1;
  return a->file != b->file ? a->file - b->file : (a->index > b->index) - (a->index < b->index);
}

/* Takes one timestep's copies. If each file has as many, they match in order. Otherwise a killed
 * run reached only some of the files, and only the last copies match. */
static void match_timestep(const struct copy *copies, size_t count, struct reader *readers,
                           int reader_count) {
  size_t *ends = allocate_zeroed((size_t)reader_count, sizeof *ends);
  for (size_t k = 0; k < count; k++) ends[copies[k].file] = k + 1;
  size_t runs = ends[0];
  for (int k = 1; k < reader_count && runs; k++)
    if (ends[k] != ends[k - 1] + ends[0]) runs = ends[k] ? 1 : 0;
  for (size_t back = 1; back <= runs; back++) {
    bool is_whole = true;
    for (int k = 0; k < reader_count; k++) is_whole &= copies[ends[k] - back].is_whole;
    for (int k = 0; k < reader_count; k++)
      readers[k].is_joined.data[copies[ends[k] - back].index] = (char)is_whole;
  }
  free(ends);
}

void match_copies(struct buffer *copies, struct reader *readers, int reader_count) {
  struct copy *all = (void *)copies->data;
  size_t count = copies->size / sizeof *all;
  if (count) qsort(all, count, sizeof *all, by_timestep_and_file);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && all[end].timestep == all[first].timestep) end++;
    match_timestep(all + first, end - first, readers, reader_count);
  }
}

static void add_part(struct frame *frame, const struct frame_header *header) {
  struct part part = {{header->location.file, header->first_row}, header->rows};
  buffer_add(&frame->parts, &part, sizeof part);
}

bool join_part(struct frame *frame, const struct frame_header *part, struct failure *failure) {
  struct frame_header *whole = &frame->header;
  const struct columns *a = &whole->columns, *b = &part->columns;
  if (part->timestep != whole->timestep)
    return FAIL(failure, part->location,
                "this frame has timestep %" PRId64 ", but that of %s has %" PRId64
                "; --join needs the files of one run, or --skip-cut-frames if it was restarted",
                part->timestep, whole->location.file, whole->timestep);
  bool is_same = a->count == b->count && !memcmp(a->of, b->of, sizeof a->of) &&
                 a->is_scaled == b->is_scaled && a->is_diameter == b->is_diameter;
  for (int k = 0; k < 9; k++)
    is_same &= whole->box.vectors[k / 3][k % 3] == part->box.vectors[k / 3][k % 3];
  if (!is_same)
    return FAIL(
        failure, part->location,
        "the box or the columns differ from those of %s; --join needs the files of one dump",
        whole->location.file);
  if (!frame->parts.size) add_part(frame, whole);
  add_part(frame, part);
  whole->rows += part->rows;
  return whole->rows <= INT32_MAX ||
         FAIL(failure, part->location, "the frame has more than %" PRId32 " rows", INT32_MAX);
}
