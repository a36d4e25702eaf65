/* The options hold what the command line asks for. */
#ifndef ABUT_COMMAND_OPTIONS_H
#define ABUT_COMMAND_OPTIONS_H

#include "read/frame.h"

enum command { COMMAND_PAIRS, COMMAND_EVENTS, COMMAND_STATS, COMMAND_INFO, COMMAND_NONE };

enum { MAX_OUTPUTS = 8, MAX_WALLS = 64 };

struct options {
  enum command command;
  bool wants_help, wants_version;

  char **inputs; /* The paths are stored in argv. */
  int input_count;
  bool keeps_order;
  struct read_options read;

  const char *outputs[MAX_OUTPUTS];
  int output_count;

  bool has_cutoff, has_radius;
  double cutoff, radius, margin;
  /* Entry [a][b] holds if bit b of listed_cutoffs[a] is set. Other pairs of types have `cutoff`. */
  double type_cutoffs[MAX_TYPE_NAMES][MAX_TYPE_NAMES];
  uint64_t listed_cutoffs[MAX_TYPE_NAMES];
  const char *walls[MAX_WALLS];
  int wall_count;
  int64_t max_pairs;
  int32_t backend;
  int64_t threads; /* With 0 threads, the library's default applies. */
  double cell_size;
  int64_t table_size;
};

/* Returns the cutoff between two type indices, either of which may be that of the unnamed types. */
static inline double cutoff_between(const struct options *options, int a, int b) {
  int named = options->read.types.count;
  bool is_listed = a < named && b < named && options->listed_cutoffs[a] >> b & 1;
  return is_listed ? options->type_cutoffs[a][b] : options->cutoff;
}

/* Fills in `options` and reorders `argv`, which must outlive them. */
bool parse_arguments(int argc, char **argv, struct options *options, struct failure *failure);

const char *command_name(enum command command);
void print_help(enum command command);
void print_info(void);

/* Runs pairs, events or stats. */
bool run_pipeline(struct options *options, struct failure *failure);

#endif
