/* This libFuzzer target runs one reader, FUZZ_FORMAT, or all of them behind the detection of the
 * format and gzip. The input's size picks the options, so that any real file is a seed. */
#include "read/trajectory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition) {
  if (!condition) abort();
}

static struct read_options options_for(size_t size) {
  static const char *const columns[] = {"", "", "", "id,x,y,z", "xs=a,ys=b,diameter=1", "z=none"};
  struct read_options options = {
      .format = format_named(FUZZ_FORMAT), .stop = INT64_MAX, .step = 1 + (size % 5 == 0)};
  struct failure failure;
  require(parse_column_choices(columns[size % COUNT_OF(columns)], &options.columns, &failure));
  options.skips_cut_frames = size % 11 == 0;
  if (size % 13 == 0) {
    add_type_name(&options.types, span_of("1"));
    add_type_name(&options.types, span_of("O"));
    options.types.with_cutoffs = 3;
    options.types.selected = size % 4;
  }
  return options;
}

static void check_parsed(const struct frame *frame) {
  require(frame->count >= 0 && frame->count <= frame->header.rows);
  for (int64_t i = 0; i < frame->count; i++) {
    for (int axis = 0; axis < 3; axis++)
      require(frame->header.columns.is_scaled || isfinite(frame->positions[i][axis]));
    require(!frame->radii || (isfinite(frame->radii[i]) && frame->radii[i] >= 0));
    require(!frame->type_indices || (frame->type_indices[i] >= 0 && frame->type_indices[i] <= 2));
    require(!frame->types || !span_find(frame->types[i], '\n'));
    require(!frame->elements || !span_find(frame->elements[i], '\n'));
  }
  require(frame_location_of(frame, frame->count - 1).line <=
          frame->header.first_row + frame->header.rows + frame->header.location.line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static FILE *file;
  if (!file) file = tmpfile();
  require(file && pwrite(fileno(file), data, size, 0) == (ssize_t)size);
  require(ftruncate(fileno(file), (off_t)size) == 0);
  char *path = new_string("/dev/fd/%d", fileno(file));

  struct read_options options = options_for(size);
  /* Some inputs are joined with themselves, as if two processors had written them. */
  char *paths[] = {path, path};
  int64_t timesteps[2];
  options.joins_files = size % 17 == 0;
  struct trajectory trajectory = {.paths = paths,
                                  .path_count = 1 + options.joins_files,
                                  .options = &options,
                                  .first_timesteps = options.joins_files ? timesteps : NULL};
  struct frame frame = {0};
  struct failure failure = {0};
  int frames = 0;
  bool is_ready =
      !options.joins_files || sort_by_first_timestep(paths, 2, &options, timesteps, &failure);
  for (; is_ready && trajectory_next(&trajectory, &frame, &failure); frames++) {
    if (!frame_parse(&frame, &options, 1 + (size % 7 == 0), &failure)) break;
    check_parsed(&frame);
  }
  require(failure.code ? failure.message[0] != '\0' : frames > 0);
  trajectory_close(&trajectory);
  frame_free(&frame);
  free(path);
  return 0;
}
