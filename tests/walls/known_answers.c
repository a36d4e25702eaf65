/* Small inputs that wall contacts in other programs get wrong. Each runs as it is given, and with
 * its triangles cut again. */
#include "support/fixtures/wall_handles.h"
#include "support/harness/test.h"

/* Each contact is a normal and an overlap. */
static void expect_contacts(wall_scene *w, const point centre, double radius,
                            const double *contacts, int64_t count) {
  for (int cuts = 0; cuts < 3; cuts++) {
    scope outer = scope_open();
    note("at (%g %g %g), after %d cuts", centre[0], centre[1], centre[2], cuts);
    wall_scene cut = *w;
    for (int k = 0; k < w->count; k++)
      if (w->surfaces[k].count) cut.surfaces[k] = cut_again(w->surfaces[k], 2 * cuts);
    abut_grid *grid = default_grid();
    const abut_wall_search search = new_wall_search(grid, &cut);
    const abut_pairs found = contacts_of_ball(grid, &search, centre, radius);
    EQUAL(found.count, count);
    for (int64_t c = 0; c < count; c++) {
      for (int k = 0; k < 3; k++) CHECK(fabs(found.normal[3 * c + k] - contacts[4 * c + k]) < 1e-6);
      CHECK(fabs(found.overlap[c] - contacts[4 * c + 3]) < 1e-6 * radius);
    }
    scope_close(outer);
  }
}
#define EXPECT(w, x, y, z, radius, ...)                                                            \
  expect_contacts(w, (point){x, y, z}, radius, (double[]){__VA_ARGS__},                            \
                  sizeof((double[]){__VA_ARGS__}) / (4 * sizeof(double)))

static void a_flat_surface_gives_one_contact(void) {
  wall_scene *w = WALLS(square(2, 0));
  EXPECT(w, 1, 1, 0.375, 0.5, 0, 0, 1, 0.125);
  EXPECT(w, 1.25, 1, 0.375, 0.5, 0, 0, 1, 0.125);
  EXPECT(w, 1.25, 1, -0.375, 0.5, 0, 0, -1, 0.125);
  EXPECT(WALLS(cone(96, 0)), 0, 0, 0.375, 0.5, 0, 0, 1, 0.125);
}

static void a_facet_ends_at_its_edge(void) {
  EXPECT(WALLS(square(2, 0)), 2.24, 1, 0.32, 0.5, 0.6, 0, 0.8, 0.1);
  expect_contacts(WALLS(square(2, 0)), (point){2.6, 1, 0.1}, 0.5, NULL, 0);
}

static void corners_and_slots_give_two(void) {
  EXPECT(WALLS(MESH(0, 0, 0, 0, 4, 0, 4, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 4)), 0.375, 1, 0.25, 0.5, //
         0, 0, 1, 0.25, 1, 0, 0, 0.125);
  EXPECT(WALLS(square(2, 0), square(2, 1)), 1, 0.5, 0.45, 0.6, 0, 0, 1, 0.15, 0, 0, -1, 0.05);
}

static void a_thin_plate_hides_its_far_skin(void) {
  EXPECT(WALLS(square(2, 0), square(2, -0.01)), 1, 0.5, 0.4, 0.5, 0, 0, 1, 0.1);
}

static void a_triangle_with_no_area_is_a_segment(void) {
  EXPECT(WALLS(MESH(0, 0, 0, 4, 3, 0, 4, 3, 0)), 3, 1, 0, 1.25, 0.6, -0.8, 0, 0.25);
  EXPECT(WALLS(MESH(0, 0, 0, 4, 3, 0, 2, 1.5, 0)), 4.8, 3.6, 0, 1.25, 0.8, 0.6, 0, 0.25);
  EXPECT(WALLS(MESH(1, 1, 1, 1, 1, 1, 1, 1, 1)), 1, 1, 2, 1.25, 0, 0, 1, 0.25);
}

/* Returns the x at which a centre is 0.9 above the floor, and so far from the ramp's plane. */
static double beside_ramp(double degrees, double distance) {
  return (0.9 * cos(degrees * M_PI / 180) - distance) / sin(degrees * M_PI / 180);
}

static void a_shallow_valley_gives_one(void) {
  const double steep = 40 * M_PI / 180;
  EXPECT(WALLS(valley(10)), beside_ramp(10, 0.92), 0, 0.9, 1, 0, 0, 1, 0.1);
  EXPECT(WALLS(valley(20)), beside_ramp(20, 0.92), 0, 0.9, 1, 0, 0, 1, 0.1);
  EXPECT(WALLS(valley(40)), beside_ramp(40, 0.92), 0, 0.9, 1, 0, 0, 1, 0.1, //
         -sin(steep), 0, cos(steep), 0.08);
  EXPECT(WALLS(valley(20)), beside_ramp(20, 0.9), 0, 0.9, 1, -0.173648, 0, 0.984808, 0.101543);
}

static void a_centre_on_the_wall_gets_its_own_normal(void) {
  const surface pipe = {.kind = ABUT_WALL_CYLINDER, .direction = {0, 0, 2}, .radius = 3};
  EXPECT(WALLS(MESH(0, 0, 0, 0, 4, 0, 4, 0, 0)), 1, 1, 0, 0.5, 0, 0, -1, 0.5);
  EXPECT(WALLS(plane_of((point){0, 5, 0}, (point){0, -2, 0})), 1, 5, 1, 0.5, 0, -1, 0, 0.5);
  EXPECT(WALLS(pipe), 0, 3, 7, 0.5, 0, 1, 0, 0.5);
  EXPECT(WALLS(pipe), 0, 0, 7, 3.5, -1, 0, 0, 0.5);
}

static void a_sphere_that_only_meets_a_wall_does_not_touch(void) {
  const wall_scene *scenes[] = {WALLS(square(2, 0)), WALLS(plane_of((point){0}, (point){0, 0, 1}))};
  abut_grid *grid = default_grid();
  for (int k = 0; k < LENGTH(scenes); k++) {
    const abut_wall_search search = new_wall_search(grid, scenes[k]);
    EQUAL(contacts_of_ball(grid, &search, (point){1.5, 1, 0.3}, 0.3).count, 0);
    EQUAL(contacts_of_ball(grid, &search, (point){1.5, 1, nextafter(0.3, 0)}, 0.3).count, 1);
  }
}

static void size_and_distance_do_not_matter(void) {
  EXPECT(WALLS(square(1e6, 0)), 999999, 999999.125, 0.375, 0.5, 0, 0, 1, 0.125);
  EXPECT(WALLS(square(2e-120, 0)), 1e-120, 1.5e-120, 0.375e-120, 0.5e-120, 0, 0, 1, 0.125e-120);
  EXPECT(WALLS(square(2e120, 0)), 1e120, 1.5e120, 0.375e120, 0.5e120, 0, 0, 1, 0.125e120);
  EXPECT(WALLS(square(2, 1e12)), 1, 1.25, 1e12 + 0.375, 0.5, 0, 0, 1, 0.125);
  EXPECT(WALLS(square(1e-3, 0)), 0, 0, 1e6 - 100, 1e6, 0, 0, 1, 100);
}

static void a_mesh_repeats_with_the_box(void) {
  scene *s = with_radii(in_box(scene_new(2), 2, ABUT_PERIODIC_X | ABUT_PERIODIC_Y), 0.5, 0.5);
  memcpy(s->x, (point[]){{0, 2, 0.375}, {-7.5, 11, -0.25}}, 2 * sizeof(point));
  abut_grid *grid = default_grid();
  const abut_wall_search search = new_wall_search(grid, WALLS(square(2, 0)));
  const abut_pairs found = wall_contacts(grid, &search, s);
  EQUAL(found.count, 2);
  CHECK(found.overlap[0] == 0.125 && found.overlap[1] == 0.25 && found.normal[5] == -1);
  CHECK(found.shift[3] == -4 && found.shift[4] == 5 && found.point[3] == -7.5);
  CHECK(found.local_point[3] == 0.5 && found.local_point[4] == 1);
}

TEST_MAIN(CASE(a_flat_surface_gives_one_contact), CASE(a_facet_ends_at_its_edge),
          CASE(corners_and_slots_give_two), CASE(a_thin_plate_hides_its_far_skin),
          CASE(a_triangle_with_no_area_is_a_segment), CASE(a_shallow_valley_gives_one),
          CASE(a_centre_on_the_wall_gets_its_own_normal),
          CASE(a_sphere_that_only_meets_a_wall_does_not_touch),
          CASE(size_and_distance_do_not_matter), CASE(a_mesh_repeats_with_the_box))
