#include "base/number.h"
#include "options.h"
#include "read/format.h"

#include <abut/abut.h>
#include <getopt.h>

static const char *const command_names[] = {"pairs", "events", "stats", "info", ""};

const char *command_name(enum command command) { return command_names[command]; }

/* ---- Each of these functions is false if its text is not what the option takes. ---- */

static bool parse_length(struct span text, double *length) {
  return parse_real(text, '.', length) && *length >= 0;
}

static bool parse_count(struct span text, int64_t *count) {
  return parse_integer(text, '.', count) && *count > 0;
}

/* Takes A-B=R, or A:B=R for names that hold a hyphen. */
static bool set_type_cutoff(struct options *options, struct span text) {
  struct type_names *types = &options->read.types;
  struct span pair = span_next_part(&text, '=');
  int a = add_type_name(types, span_trim(span_next_part(&pair, span_find(pair, ':') ? ':' : '-')));
  int b = add_type_name(types, span_trim(pair));
  double cutoff;
  if (a < 0 || b < 0 || !parse_length(span_trim(text), &cutoff)) return false;
  if (options->listed_cutoffs[a] >> b & 1 && options->type_cutoffs[a][b] != cutoff) return false;
  options->type_cutoffs[b][a] = options->type_cutoffs[a][b] = cutoff;
  options->listed_cutoffs[a] |= UINT64_C(1) << b;
  options->listed_cutoffs[b] |= UINT64_C(1) << a;
  types->with_cutoffs |= options->listed_cutoffs[a] | options->listed_cutoffs[b];
  return true;
}

static bool set_cutoff(struct options *options, struct span text) {
  options->has_cutoff = true;
  if (!span_find(text, '=')) return parse_length(text, &options->cutoff);
  while (!span_is_empty(text))
    if (!set_type_cutoff(options, span_next_part(&text, ','))) return false;
  return true;
}

static bool select_types(struct options *options, struct span text) {
  do {
    int index = add_type_name(&options->read.types, span_trim(span_next_part(&text, ',')));
    if (index < 0) return false;
    options->read.types.selected |= UINT64_C(1) << index;
  } while (!span_is_empty(text));
  return true;
}

static bool add_wall(struct options *options, struct span text) {
  if (options->wall_count == MAX_WALLS || span_is_empty(text)) return false;
  options->walls[options->wall_count++] = text.begin;
  return true;
}

static bool set_radius(struct options *options, struct span text) {
  return options->has_radius = parse_length(text, &options->radius);
}

static bool set_margin(struct options *options, struct span text) {
  return parse_real(text, '.', &options->margin);
}

static bool set_max_pairs(struct options *options, struct span text) {
  return parse_count(text, &options->max_pairs);
}

static bool set_threads(struct options *options, struct span text) {
  return parse_count(text, &options->threads) && options->threads <= 1024;
}

static bool set_cell_size(struct options *options, struct span text) {
  return parse_length(text, &options->cell_size);
}

static bool set_table_size(struct options *options, struct span text) {
  return parse_count(text, &options->table_size);
}

static bool set_backend(struct options *options, struct span text) {
  options->backend = span_is(text, "cpu")    ? ABUT_BACKEND_CPU
                     : span_is(text, "cuda") ? ABUT_BACKEND_CUDA
                                             : ABUT_BACKEND_AUTO;
  return options->backend != ABUT_BACKEND_AUTO || span_is(text, "auto");
}

static bool set_decimal(struct options *options, struct span text) {
  options->read.mark = span_is(text, "comma") ? ',' : '.';
  return span_is(text, "comma") || span_is(text, "point");
}

static bool set_input_format(struct options *options, struct span text) {
  options->read.format = format_named(text.begin);
  return options->read.format != NULL;
}

static bool set_frames(struct options *options, struct span text) {
  struct read_options *read = &options->read;
  bool is_range = span_find(text, ':') != NULL;
  int64_t *const bounds[] = {&read->first, &read->stop, &read->step};
  for (int k = 0; k < COUNT_OF(bounds); k++) {
    struct span part = span_next_part(&text, ':');
    if (span_is_empty(part) && (is_range || k)) continue;
    if (!parse_integer(part, '.', bounds[k]) || *bounds[k] == INT64_MAX) return false;
  }
  if (!is_range) read->stop = read->first + 1;
  return span_is_empty(text) && read->first >= 0 && read->stop > read->first && read->step > 0;
}

static bool set_box(struct options *options, struct span text) {
  double values[9];
  int count = 0;
  while (!span_is_empty(text = span_trim(text))) {
    if (count == COUNT_OF(values)) return false;
    const char *end = scan_real(text.begin, '.', &values[count++]);
    if (!end || (end < text.end && *end != ',' && !is_blank(*end))) return false;
    text.begin = end + (end < text.end);
  }
  if (count == 0 || (count > 4 && count < 9)) return false;
  int axes = count == 2 || count == 4 ? 2 : 3;
  struct box *box = &options->read.box;
  *box = (struct box){.is_given = true, .periodic = (1U << axes) - 1};
  for (int k = 0; k < axes; k++) {
    if (count > 3)
      memcpy(box->vectors[k], values + k * axes, (size_t)axes * sizeof *values);
    else if ((box->vectors[k][k] = values[k % count]) <= 0)
      return false;
  }
  return true;
}

static bool set_periodic(struct options *options, struct span text) {
  options->read.periodic_is_given = true;
  options->read.periodic = 0;
  if (span_is(text, "none")) return true;
  for (const char *c = text.begin; c < text.end; c++) {
    if (lower_case(*c) >= 'x' && lower_case(*c) <= 'z')
      options->read.periodic |= 1U << (lower_case(*c) - 'x');
    else if (*c != ',')
      return false;
  }
  return options->read.periodic != 0;
}

static bool add_output(struct options *options, struct span text) {
  if (options->output_count == MAX_OUTPUTS || span_is_empty(text)) return false;
  options->outputs[options->output_count++] = text.begin;
  return true;
}

/* ---- This table gives each option its parser. ---- */

#define FLAG(member) NULL, NULL, offsetof(struct options, member)

enum { OPTION_OUTPUT, OPTION_HELP, OPTION_COLUMNS };

static const struct known_option {
  const char *name, *takes; /* An option that takes nothing sets the member at the offset `flag`. */
  bool (*set)(struct options *options, struct span text);
  size_t flag;
} known_options[] = {
    [OPTION_OUTPUT] = {"output", "a file name, up to 8 times", add_output, 0},
    [OPTION_HELP] = {"help", FLAG(wants_help)},
    [OPTION_COLUMNS] = {"columns", "a list such as x=2,y=3,z=4", NULL, 0},
    {"cutoff",
     "a distance that is not negative, such as 2.5, or a list for up to 64 types, such as "
     "O-O=3.5,O-H=1.2, with one distance for each pair (O-H and H-O are the same)",
     set_cutoff, 0},
    {"radius", "a radius that is not negative, such as 0.5", set_radius, 0},
    {"margin", "a distance, such as 0.01", set_margin, 0},
    {"types", "up to 64 types or elements, such as 1,2 or O", select_types, 0},
    {"wall", "an STL file, up to 64 times", add_wall, 0},
    {"max-pairs", "a positive whole number", set_max_pairs, 0},
    {"backend", "auto, cpu or cuda", set_backend, 0},
    {"threads", "a whole number from 1 to 1024", set_threads, 0},
    {"cell-size", "a distance that is not negative", set_cell_size, 0},
    {"table-size", "a positive whole number", set_table_size, 0},
    {"frames", "a frame, or FIRST:STOP:STEP counted from 0 with FIRST below STOP", set_frames, 0},
    {"box", "1, 2 or 3 positive lengths, or the 4 or 9 numbers of the box vectors", set_box, 0},
    {"periodic", "axes such as xy, or none", set_periodic, 0},
    {"decimal", "point or comma", set_decimal, 0},
    {"input-format", "dump, xyz, table or npy", set_input_format, 0},
    {"keep-order", FLAG(keeps_order)},
    {"join", FLAG(read.joins_files)},
    {"skip-cut-frames", FLAG(read.skips_cut_frames)},
    {"version", FLAG(wants_version)},
};

/* getopt_long returns this plus an option's index, which no character can be mistaken for. */
enum { FIRST_LONG_OPTION = 256, OPERAND = 1 };

/* Applies what getopt_long has made of `word`. */
static bool apply_option(int code, const char *word, struct options *options,
                         struct failure *failure) {
  bool lacks_value = code == ':';
  if (lacks_value) code = optopt;
  int index = code == 'o' || code == 'O' ? OPTION_OUTPUT
              : code == 'h'              ? OPTION_HELP
                                         : code - FIRST_LONG_OPTION;
  struct span rest = span_of(word), name = span_next_part(&rest, '='), bare = name;
  /* An abbreviation is refused, since any new option could make it ambiguous. */
  if (index < 0 || (span_skip(&bare, "--") && !span_is(bare, known_options[index].name)))
    return FAIL_USAGE(failure, "there is no option %s", quoted(span_of(word)).text);
  const struct known_option *option = &known_options[index];
  if (!option->takes) return *((bool *)((char *)options + option->flag)) = true;
  if (lacks_value) return FAIL_USAGE(failure, "%s needs %s", word, option->takes);
  struct span value = span_is(name, "-o") && *name.end ? rest : span_of(optarg);
  if (index == OPTION_COLUMNS)
    return parse_column_choices(value.begin, &options->read.columns, failure);
  return option->set(options, value) || FAIL_USAGE(failure, "--%s needs %s, not %s", option->name,
                                                   option->takes, quoted(value).text);
}

static bool set_command(struct options *options, const char *word, struct failure *failure) {
  if (!strcmp(word, "help")) return options->wants_help = true;
  for (options->command = 0; options->command < COMMAND_NONE; options->command++)
    if (!strcmp(word, command_names[options->command])) return true;
  return FAIL_USAGE(failure, "there is no command %s; there are pairs, events, stats and info",
                    quoted(span_of(word)).text);
}

static bool add_operand(struct options *options, char *word, struct failure *failure) {
  if (options->command == COMMAND_NONE) return set_command(options, word, failure);
  options->inputs[options->input_count++] = word;
  return true;
}

static bool check_options(const struct options *options, int word_count, struct failure *failure) {
  if (options->command == COMMAND_NONE)
    return FAIL_USAGE(failure, "give a command: pairs, events, stats or info");
  if (options->command == COMMAND_INFO)
    return word_count == 2 || FAIL_USAGE(failure, "info takes no arguments");
  if (!options->input_count)
    return FAIL_USAGE(failure, "give a file to read, or - for standard input");
  if (options->has_cutoff && options->has_radius)
    return FAIL_USAGE(failure, "give --cutoff or --radius, not both");
  if (options->command == COMMAND_STATS && options->output_count)
    return FAIL_USAGE(failure, "stats takes no -o; its table goes to standard output");
  if (options->command == COMMAND_STATS && options->wall_count)
    return FAIL_USAGE(failure, "stats takes no --wall; it describes only the particles' hash");
  if (options->read.box.is_given && options->read.periodic & ~options->read.box.periodic)
    return FAIL_USAGE(failure, "--periodic includes z, but --box has only two axes");
  return true;
}

bool parse_arguments(int argc, char **argv, struct options *options, struct failure *failure) {
  *options = (struct options){.command = COMMAND_NONE, .inputs = argv};
  options->read.stop = INT64_MAX;
  options->read.step = 1;
  struct option table[COUNT_OF(known_options) + 1] = {{0}};
  for (int k = 0; k < COUNT_OF(known_options); k++)
    table[k] = (struct option){known_options[k].name,
                               known_options[k].takes ? required_argument : no_argument, NULL,
                               FIRST_LONG_OPTION + k};
  while (optind < argc) {
    char *word = argv[optind];
    /* The names of options may be in any letter case. */
    for (char *c = word; word[0] == '-' && word[1] == '-' && *c && *c != '='; c++)
      *c = lower_case(*c);
    int code = getopt_long(argc, argv, "-:ho:O:", table, NULL);
    if (code == -1) break;
    if (code == OPERAND ? !add_operand(options, word, failure)
                        : !apply_option(code, word, options, failure))
      return false;
  }
  for (; optind < argc; optind++)
    if (!add_operand(options, argv[optind], failure)) return false;
  return options->wants_help || options->wants_version || check_options(options, argc, failure);
}
