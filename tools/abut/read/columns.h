/* A file's headings and --columns decide which column holds what. */
#ifndef ABUT_COMMAND_COLUMNS_H
#define ABUT_COMMAND_COLUMNS_H

#include "base/buffer.h"
#include "base/failure.h"

enum role {
  ROLE_X,
  ROLE_Y,
  ROLE_Z,
  ROLE_SIZE,
  ROLE_ID,
  ROLE_TYPE,
  ROLE_ELEMENT,
  ROLE_FRAME,
  ROLE_COUNT
};

enum { NO_COLUMN = -1, MAX_COLUMNS = 1 << 20 };

/* A choice is what --columns says of one role. A zeroed choice leaves the role to the headings. */
struct column_choice {
  bool is_given;
  int number;       /* The column's number counts from 1. */
  struct span name; /* The name applies if there is no number, and is empty for "none". */
};

struct column_choices {
  struct column_choice of[ROLE_COUNT];
  bool is_scaled, is_diameter;
  unsigned unwanted; /* Bit k is set if the command has no use for role k. */
};

struct columns {
  int of[ROLE_COUNT]; /* Each role's column counts from 0, or is NO_COLUMN. */
  int count;
  bool is_scaled;      /* The coordinates are fractions of the box vectors. */
  bool is_diameter;    /* The column of ROLE_SIZE holds diameters. */
  bool mixes_wrapping; /* Some coordinates are unwrapped and others are not, as in xu yu z. */
  /* The id's heading has other meanings too, so the column counts only if it holds distinct ids. */
  bool id_is_tentative;
  /* This column of times or steps may divide a table into frames, or is NO_COLUMN. */
  int time;
  bool time_is_step;
  int repeat_of[ROLE_COUNT]; /* A later column has the role's heading too, or this is NO_COLUMN. */
};

/* Adds the text of --columns, which must outlive `choices`. */
bool parse_column_choices(const char *text, struct column_choices *choices,
                          struct failure *failure);

/* Appends to a buffer of headings. `component` is an index within a vector such as pos, or -1. */
void add_heading(struct buffer *headings, struct span name, int component, int column);

/* Appends a heading for each word, and returns how many. */
int add_headings(struct buffer *headings, struct span words);

/* True if the headings name an x and a y. */
bool names_coordinates(const struct buffer *headings, const struct column_choices *choices);

bool resolve_columns(const struct buffer *headings, int count, const struct column_choices *choices,
                     struct location location, struct columns *columns, struct failure *failure);

/* Takes columns with no headings as x, y, z and the radius. More columns need --columns. */
bool resolve_unnamed_columns(int count, const struct column_choices *choices,
                             struct location location, struct columns *columns,
                             struct failure *failure);

const char *role_name(enum role role);

#endif
