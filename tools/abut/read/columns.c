#include "read/columns.h"

struct heading {
  struct span name, unit;
  /* The key is the letters and digits in lower case: "Points:0 (m)" gives "points0". */
  char key[24];
  int column;
};

/* Each of these two styles is followed by its unwrapped form. */
enum { STYLE_X = 1, STYLE_XS = 3 };

/* The first of these styles that a file has in full is used. */
static const struct style {
  const char *keys[3];
  bool is_scaled;
} styles[] = {
    {.keys = {"pos0", "pos1", "pos2"}},
    [STYLE_X] = {.keys = {"x", "y", "z"}},
    {.keys = {"xu", "yu", "zu"}},
    [STYLE_XS] = {.keys = {"xs", "ys", "zs"}, .is_scaled = true},
    {.keys = {"xsu", "ysu", "zsu"}, .is_scaled = true},
    {.keys = {"points0", "points1", "points2"}},
    {.keys = {"pointsx", "pointsy", "pointsz"}},
    {.keys = {"posx", "posy", "posz"}},
    {.keys = {"xpos", "ypos", "zpos"}},
    {.keys = {"positionx", "positiony", "positionz"}},
    {.keys = {"position0", "position1", "position2"}},
    {.keys = {"positions0", "positions1", "positions2"}},
    {.keys = {"coordinates0", "coordinates1", "coordinates2"}},
};

static const struct synonym {
  const char *key;
  enum role role;
  bool is_diameter, is_tentative;
} synonyms[] = {
    {.key = "radius", .role = ROLE_SIZE},
    {.key = "radii", .role = ROLE_SIZE},
    {.key = "diameter", .role = ROLE_SIZE, .is_diameter = true},
    {.key = "r", .role = ROLE_SIZE},
    {.key = "id", .role = ROLE_ID},
    {.key = "particleid", .role = ROLE_ID},
    {.key = "particleidentifier", .role = ROLE_ID},
    {.key = "idp", .role = ROLE_ID, .is_tentative = true},
    {.key = "particle", .role = ROLE_ID, .is_tentative = true},
    {.key = "type", .role = ROLE_TYPE},
    {.key = "element", .role = ROLE_ELEMENT},
    {.key = "species", .role = ROLE_ELEMENT},
    {.key = "timestep", .role = ROLE_FRAME},
    {.key = "frame", .role = ROLE_FRAME},
};

/* Splits "x (mm)" or "x [mm]". "Points[0]" has an index, not a unit. */
static struct span remove_unit(struct span *name) {
  bool is_round = span_ends_with(*name, ")");
  const char *open = span_find(*name, is_round ? '(' : '[');
  if (!open || is_digit(open[1]) || (!is_round && !span_ends_with(*name, "]"))) return span_of("");
  struct span unit = {open + 1, name->end - 1};
  name->end = open;
  return span_trim(unit);
}

void add_heading(struct buffer *headings, struct span name, int component, int column) {
  struct heading heading = {.name = name, .column = column};
  heading.unit = remove_unit(&name);
  size_t size = 0;
  for (const char *c = name.begin; c < name.end && size < sizeof heading.key - 2; c++) {
    char letter = lower_case(*c);
    if (is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter & 0x80))
      heading.key[size++] = letter;
  }
  if (component >= 0) heading.key[size] = (char)('0' + component);
  buffer_add(headings, &heading, sizeof heading);
}

int add_headings(struct buffer *headings, struct span words) {
  int count = 0;
  for (struct span word; !span_is_empty(word = span_next_word(&words));)
    add_heading(headings, word, -1, count++);
  return count;
}

struct resolver {
  const struct heading *headings;
  size_t count;
  const struct heading *matched[ROLE_COUNT]; /* These headings were chosen by their key. */
  struct columns *columns;
  struct location location;
  struct failure *failure;
};

static struct resolver resolver_of(const struct buffer *headings) {
  return (struct resolver){.headings = (const void *)headings->data,
                           .count = headings->size / sizeof(struct heading)};
}

static const struct heading *find_key(const struct resolver *resolver, const char *key,
                                      size_t from) {
  for (size_t k = from; k < resolver->count; k++)
    if (strcmp(resolver->headings[k].key, key) == 0) return &resolver->headings[k];
  return NULL;
}

/* The exact spelling wins, so that z and Z can be told apart. */
static const struct heading *find_name(const struct resolver *resolver, struct span name) {
  for (size_t k = 0; k < resolver->count; k++) {
    const struct heading *heading = &resolver->headings[k];
    if (span_equals_exactly(heading->name, name)) return heading;
  }
  struct buffer wanted = {0};
  add_heading(&wanted, name, -1, 0);
  const struct heading *found = find_key(resolver, resolver_of(&wanted).headings->key, 0);
  buffer_free(&wanted);
  return found;
}

static const struct style *find_style(const struct resolver *resolver, int axes) {
  for (int k = 0; k < COUNT_OF(styles); k++) {
    int axis = 0;
    while (axis < axes && find_key(resolver, styles[k].keys[axis], 0)) axis++;
    if (axis == axes) return &styles[k];
  }
  return NULL;
}

/* Takes each axis either wrapped or unwrapped, which LAMMPS lets its user choose. */
static const struct style *find_mixed_style(const struct resolver *resolver, int axes,
                                            struct style *mixed) {
  for (const struct style *wrapped = &styles[STYLE_X]; wrapped <= &styles[STYLE_XS]; wrapped += 2) {
    *mixed = *wrapped;
    int found = 0;
    for (int axis = 0; axis < axes; axis++) {
      if (!find_key(resolver, mixed->keys[axis], 0)) mixed->keys[axis] = wrapped[1].keys[axis];
      found += find_key(resolver, mixed->keys[axis], 0) != NULL;
    }
    if (found == axes) return mixed;
  }
  return NULL;
}

static const struct heading *find_any_z(const struct resolver *resolver) {
  const struct heading *found = NULL;
  for (int k = 0; k < COUNT_OF(styles) && !found; k++)
    found = find_key(resolver, styles[k].keys[2], 0);
  return found;
}

bool names_coordinates(const struct buffer *headings, const struct column_choices *choices) {
  struct resolver resolver = resolver_of(headings);
  struct span x = choices->of[ROLE_X].name;
  return x.begin ? find_name(&resolver, x) != NULL : find_style(&resolver, 2) != NULL;
}

static bool is_taken(const struct columns *columns, int column) {
  for (int role = 0; role < ROLE_COUNT; role++)
    if (columns->of[role] == column) return true;
  return false;
}

static bool apply_choice(struct resolver *resolver, enum role role, struct column_choice choice) {
  int column = choice.number - 1;
  if (choice.name.begin) {
    const struct heading *heading = find_name(resolver, choice.name);
    if (!heading)
      return FAIL(resolver->failure, resolver->location, "there is no column named %s",
                  quoted(choice.name).text);
    column = heading->column;
  }
  if (column >= resolver->columns->count)
    return FAIL(resolver->failure, resolver->location, "--columns asks for column %d of only %d",
                column + 1, resolver->columns->count);
  if (column != NO_COLUMN && is_taken(resolver->columns, column))
    return FAIL(resolver->failure, resolver->location, "--columns uses column %d twice",
                column + 1);
  resolver->columns->of[role] = column;
  return true;
}

static bool apply_key(struct resolver *resolver, enum role role, const char *key) {
  const struct heading *heading = find_key(resolver, key, 0);
  if (!heading || is_taken(resolver->columns, heading->column)) return true;
  const struct heading *other = find_key(resolver, key, (size_t)(heading - resolver->headings) + 1);
  if (other && find_key(resolver, key, (size_t)(other - resolver->headings) + 1))
    return FAIL(resolver->failure, resolver->location,
                "three columns are named %s; choose one with --columns",
                quoted(heading->name).text);
  if (other) resolver->columns->repeat_of[role] = other->column;
  resolver->columns->of[role] = heading->column;
  resolver->matched[role] = heading;
  return true;
}

static bool apply_style(struct resolver *resolver, bool z_is_given) {
  struct style mixed;
  const struct style *style = z_is_given ? NULL : find_style(resolver, 3);
  if (!style && !z_is_given) style = find_mixed_style(resolver, 3, &mixed);
  const struct heading *mismatched_z = style || z_is_given ? NULL : find_any_z(resolver);
  if (!style) style = find_style(resolver, 2);
  if (!style) style = find_mixed_style(resolver, 2, &mixed);
  resolver->columns->mixes_wrapping = style == &mixed;
  if (!style)
    return FAIL(resolver->failure, resolver->location,
                "no columns are named x and y; say which to use, as in --columns x=2,y=3,z=4");
  if (mismatched_z)
    return FAIL(resolver->failure, resolver->location,
                "the coordinates are of mixed kinds, %s and %s; choose three with --columns",
                style->keys[0], quoted(mismatched_z->name).text);
  resolver->columns->is_scaled = style->is_scaled;
  for (int axis = 0; axis < (z_is_given ? 2 : 3); axis++)
    if (!apply_key(resolver, axis, style->keys[axis])) return false;
  return true;
}

static bool apply_synonyms(struct resolver *resolver, const struct column_choices *choices) {
  bool r_is_red = find_key(resolver, "g", 0) && find_key(resolver, "b", 0);
  for (int k = 0; k < COUNT_OF(synonyms); k++) {
    enum role role = synonyms[k].role;
    if (choices->of[role].is_given || resolver->matched[role] || choices->unwanted & 1U << role ||
        (r_is_red && strcmp(synonyms[k].key, "r") == 0))
      continue;
    if (!apply_key(resolver, role, synonyms[k].key)) return false;
    if (!resolver->matched[role]) continue;
    resolver->columns->is_diameter |= synonyms[k].is_diameter;
    resolver->columns->id_is_tentative |= synonyms[k].is_tentative;
  }
  return true;
}

/* A capital T is more often a temperature than a time. */
static void find_time(struct resolver *resolver) {
  const struct heading *step = find_key(resolver, "step", 0), *t = find_key(resolver, "t", 0);
  const struct heading *time = step ? step : find_key(resolver, "time", 0);
  if (!time && t && *t->name.begin == 't') time = t;
  if (time && !is_taken(resolver->columns, time->column)) resolver->columns->time = time->column;
  resolver->columns->time_is_step = step != NULL;
}

static bool check_units(const struct resolver *resolver) {
  const struct heading *x = resolver->matched[ROLE_X];
  for (int role = ROLE_Y; x && !span_is_empty(x->unit) && role <= ROLE_SIZE; role++) {
    const struct heading *other = resolver->matched[role];
    if (other && !span_is_empty(other->unit) && !span_equals(other->unit, x->unit))
      return FAIL(resolver->failure, resolver->location,
                  "columns %s and %s are in different units, and abut converts none",
                  quoted(x->name).text, quoted(other->name).text);
  }
  return true;
}

bool resolve_columns(const struct buffer *headings, int count, const struct column_choices *choices,
                     struct location location, struct columns *columns, struct failure *failure) {
  struct resolver resolver = resolver_of(headings);
  resolver.columns = columns;
  resolver.location = location;
  resolver.failure = failure;
  *columns = (struct columns){.count = count,
                              .is_scaled = choices->is_scaled,
                              .is_diameter = choices->is_diameter,
                              .time = NO_COLUMN};
  for (int role = 0; role < ROLE_COUNT; role++)
    columns->of[role] = columns->repeat_of[role] = NO_COLUMN;
  for (int role = 0; role < ROLE_COUNT; role++)
    if (choices->of[role].is_given && !apply_choice(&resolver, role, choices->of[role]))
      return false;
  if (!choices->of[ROLE_X].is_given && !apply_style(&resolver, choices->of[ROLE_Z].is_given))
    return false;
  if (columns->of[ROLE_X] == NO_COLUMN || columns->of[ROLE_Y] == NO_COLUMN)
    return FAIL(failure, location, "--columns leaves no column for x or y");
  if (!apply_synonyms(&resolver, choices)) return false;
  if (!choices->of[ROLE_FRAME].is_given && columns->of[ROLE_FRAME] == NO_COLUMN)
    find_time(&resolver);
  return check_units(&resolver);
}

bool resolve_unnamed_columns(int count, const struct column_choices *choices,
                             struct location location, struct columns *columns,
                             struct failure *failure) {
  static const char *const usual[] = {"", "", "x y", "x y z", "x y z radius"};
  bool is_usual = count >= 2 && count < COUNT_OF(usual);
  if (!is_usual && !choices->of[ROLE_X].is_given)
    return FAIL(failure, location,
                "there are %d columns with no names; say what they are, as in --columns id,-,x,y,z",
                count);
  struct buffer headings = {0};
  if (!choices->of[ROLE_X].is_given) add_headings(&headings, span_of(usual[count]));
  bool ok = resolve_columns(&headings, count, choices, location, columns, failure);
  buffer_free(&headings);
  return ok;
}
