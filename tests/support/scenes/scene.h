/* A scene holds particles for the oracle, as float64 host arrays with indices from 0. */
#ifndef TESTS_SCENE_H
#define TESTS_SCENE_H

#include <abut/abut.h>

typedef double point[3];

/* z is 0 in 2D, and the box vectors of open axes are 0. Arrays other than x may be null. */
typedef struct {
  int64_t count;
  int32_t dimensions;
  uint32_t periodic;
  point box[3];
  point *x;
  double *radii;
  int64_t *ids;
  uint8_t *roles;
  uint32_t *categories, *masks;
  int64_t *bodies;
  int64_t *exclusion_offsets;
  int32_t *exclusions;
  int64_t *excluded_ids; /* If set, the library is given these in place of `exclusions`. */
  uint8_t *exclusion_tags;
  int32_t *types;
  int64_t ghost_count;
} scene;

/* These functions create scenes in open 3D space. */
scene *scene_new(int64_t count); /* All its particles are at the origin. */
scene *scene_on_x(const double *x, int64_t count);
#define ON_X(...) scene_on_x((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / 8)
/* The particles are uniformly random in [0, side)^3. */
scene *scene_gas(int64_t count, double side);
scene *scene_lattice(int64_t nx, int64_t ny, int64_t nz, double spacing);

scene *scene_copy(const scene *from);

/* These functions change a scene in place and return it. */
scene *in_box(scene *s, double side, uint32_t periodic);
scene *in_cube(scene *s, double side);
scene *with_radii(scene *s, double low, double high);
scene *scaled(scene *s, double factor);
/* Rounds the positions and radii to the ABUT_FLOAT* type. */
scene *rounded(scene *s, int32_t type);

/* Adds `boxes` times a box vector to a position. */
void move_by_box(const scene *s, point x, int axis, double boxes);

static inline int64_t owned_count(const scene *s) { return s->count - s->ghost_count; }
static inline int role_of(const scene *s, int64_t i) {
  if (s->roles && s->roles[i]) return s->roles[i];
  return i < owned_count(s) ? ABUT_ROLE_OWNED : ABUT_ROLE_GHOST;
}
static inline int64_t id_of(const scene *s, int64_t i, int32_t index_base) {
  return s->ids ? s->ids[i] : i + index_base;
}
static inline double radius_of(const scene *s, int64_t i) { return s->radii ? s->radii[i] : 0; }

static inline abut_reach cutoff_reach(double cutoff, double margin) {
  return (abut_reach){
      .size = sizeof(abut_reach), .kind = ABUT_REACH_CUTOFF, .cutoff = cutoff, .margin = margin};
}

static inline abut_reach radius_reach(int32_t kind, double margin) {
  return (abut_reach){.size = sizeof(abut_reach), .kind = kind, .margin = margin};
}

static inline abut_reach type_reach(const double *cutoffs, int64_t type_count, double margin) {
  return (abut_reach){.size = sizeof(abut_reach),
                      .kind = ABUT_REACH_TYPES,
                      .margin = margin,
                      .cutoffs = cutoffs,
                      .type_count = type_count};
}

void note_scene(const char *label, const scene *s);
void note_reach(const char *label, abut_reach reach);

#endif
