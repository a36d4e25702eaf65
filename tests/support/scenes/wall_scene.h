/* A wall scene holds walls for the oracle, as float64 host arrays. */
#ifndef TESTS_WALL_SCENE_H
#define TESTS_WALL_SCENE_H

#include "scene.h"

#include <abut/abut.h>
#include <stdbool.h>

typedef point triangle[3];
typedef double pose[3][4];

typedef struct {
  int32_t kind; /* ABUT_WALL_* */
  triangle *triangles;
  int64_t count;
  point origin, direction;
  double radius;
} surface;

enum { MAX_SURFACES = 40 };

typedef struct {
  surface surfaces[MAX_SURFACES];
  pose poses[MAX_SURFACES];
  uint32_t *categories, *masks; /* may be null */
  int count;
  double feature_angle; /* in degrees; 0 means 14 */
} wall_scene;

/* Returns a scene with these surfaces, each where it was given. */
wall_scene *wall_scene_of(const surface *surfaces, int count);
#define WALLS(...)                                                                                 \
  wall_scene_of((surface[]){__VA_ARGS__}, (int)(sizeof((surface[]){__VA_ARGS__}) / sizeof(surface)))

surface mesh_of(const double *coordinates, int64_t triangles);
#define MESH(...)                                                                                  \
  mesh_of((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / (sizeof(triangle)))
surface plane_of(const point origin, const point normal);

/* This is the square from (0, 0, z) to (side, side, z), as two triangles. */
surface square(double side, double z);

/* A floor at z = 0 for x < 0 meets a ramp that rises at so many degrees. Both are 40 across. */
surface valley(double degrees);

/* A cone has its tip at the origin, and rises at so many degrees to a radius of 10. */
surface cone(int facets, double degrees);

/* A tube lies along y, from -length to length. */
surface tube(int facets, double radius, double length);

/* Cuts each triangle in four, at random points of its edges, so many times over. That leaves
 * vertices in the middle of other triangles' edges. */
surface cut_again(surface mesh, int times);

/* Returns a surface of any kind that passes through the cube from -2 to 2. A mesh may have slivers,
 * cracks, repeated triangles and ones with no area. */
surface random_surface(bool only_meshes);

/* Sets a pose that turns by so many radians about a unit axis, and then moves by `by`. */
void set_pose(pose to, const point axis, double radians, const point by);
void random_pose(pose to, double distance);

#endif
