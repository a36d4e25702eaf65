#include "walls.h"

#include "support/harness/check.h"
#include "support/harness/scope.h"

#include <math.h>
#include <stdlib.h>

typedef long double real;
typedef struct {
  real x, y, z;
} vector;

static vector from(const double *v) { return (vector){v[0], v[1], v[2]}; }
static vector plus(vector a, real times, vector b) {
  return (vector){a.x + times * b.x, a.y + times * b.y, a.z + times * b.z};
}
static vector minus(vector a, vector b) { return plus(a, -1, b); }
static real dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static real norm(vector a) { return sqrtl(dot(a, a)); }
static vector unit(vector a) { return plus((vector){0}, 1 / norm(a), a); }
static vector cross(vector a, vector b) {
  return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static void store(point to, vector v) {
  to[0] = (double)v.x, to[1] = (double)v.y, to[2] = (double)v.z;
}

/* An element is in the world's frame. A plane or a cylinder has a point and a direction. */
typedef struct {
  int32_t kind, wall, triangle, shift[3];
  vector corners[3];
  real radius;
  vector q, n; /* its closest point to the particle, and the normal there */
  real distance;
} element;

static vector on_segment(vector a, vector b, vector p) {
  const vector edge = minus(b, a);
  if (dot(edge, edge) == 0) return a;
  return plus(a, fminl(fmaxl(dot(minus(p, a), edge) / dot(edge, edge), 0), 1), edge);
}

/* Every candidate is a point of the triangle, so rounding cannot make one too near. */
static vector on_triangle(const vector corners[3], vector p) {
  const vector u = minus(corners[1], corners[0]), v = minus(corners[2], corners[0]);
  const vector n = cross(u, v), w = minus(p, corners[0]);
  const real b = dot(cross(w, v), n) / dot(n, n), c = dot(cross(u, w), n) / dot(n, n);
  vector best = b >= 0 && c >= 0 && b + c <= 1 ? plus(plus(corners[0], b, u), c, v) : corners[0];
  for (int k = 0; k < 3; k++) {
    const vector q = on_segment(corners[k], corners[(k + 1) % 3], p);
    if (dot(minus(p, q), minus(p, q)) < dot(minus(p, best), minus(p, best))) best = q;
  }
  return best;
}

static vector closest(const element *e, vector p) {
  if (e->kind == ABUT_WALL_MESH) return on_triangle(e->corners, p);
  const vector axis = e->corners[1];
  const real along = dot(minus(p, e->corners[0]), axis);
  if (e->kind == ABUT_WALL_PLANE) return plus(p, -along, axis);
  const vector on_axis = plus(e->corners[0], along, axis);
  return plus(on_axis, e->radius, unit(minus(p, on_axis)));
}

static vector turned(const wall_scene *w, int wall, const point v) {
  const double(*rows)[4] = w->poses[wall];
  return (vector){dot(from(rows[0]), from(v)), dot(from(rows[1]), from(v)),
                  dot(from(rows[2]), from(v))};
}

static vector placed(const wall_scene *w, const scene *s, int wall, const int32_t shift[3],
                     const point local) {
  const double(*rows)[4] = w->poses[wall];
  vector v = plus(turned(w, wall, local), 1, (vector){rows[0][3], rows[1][3], rows[2][3]});
  for (int k = 0; k < 3; k++) v = plus(v, shift[k], from(s->box[k]));
  return v;
}

void place_on_wall(const wall_scene *w, const scene *s, int wall, const int32_t shift[3],
                   const point local, point to) {
  store(to, placed(w, s, wall, shift, local));
}

/* This is the work on one sphere. */
typedef struct {
  vector p;
  real radius, reach, rounding;
  element *near;
  int64_t count, room;
  bool is_borderline;
} sphere;

/* Returns true if a < b, and notes if they are too close to be sure. */
static bool is_less(sphere *ball, real a, real b, real error) {
  ball->is_borderline |= fabsl(a - b) <= error;
  return a < b;
}

static void add_if_near(sphere *ball, element e) {
  e.q = closest(&e, ball->p);
  e.distance = norm(minus(ball->p, e.q));
  if (!is_less(ball, e.distance, ball->reach, ball->rounding)) return;
  ball->is_borderline |= e.distance < ball->radius / 1000;
  e.n = unit(minus(ball->p, e.q));
  if (ball->count == ball->room) {
    element *more = NEW(element, ball->room = 4 * ball->room + 8);
    for (int64_t k = 0; k < ball->count; k++) more[k] = ball->near[k];
    ball->near = more;
  }
  ball->near[ball->count++] = e;
}

/* Moves a shift to the image of a point that is nearest the sphere, one box vector at a time. */
static void approach(const sphere *ball, const scene *s, vector at, int32_t shift[3]) {
  for (int round = 0; round < 90; round++) {
    const vector v = from(s->box[round % 3]);
    const real boxes = dot(v, v) > 0 ? roundl(dot(minus(ball->p, at), v) / dot(v, v)) : 0;
    at = plus(at, boxes, v);
    shift[round % 3] += (int32_t)boxes;
  }
}

static void add_mesh(sphere *ball, const wall_scene *w, const scene *s, int wall, int images) {
  const surface *mesh = &w->surfaces[wall];
  const int across = 2 * images + 1;
  int32_t centre[3] = {0};
  if (mesh->count) approach(ball, s, placed(w, s, wall, centre, mesh->triangles[0][0]), centre);
  for (int image = 0; image < across * across * across; image++) {
    const int steps[3] = {image % across - images, image / across % across - images,
                          image / across / across - images};
    element e = {.wall = wall};
    bool exists = true;
    for (int k = 0; k < 3; k++) {
      e.shift[k] = centre[k] + steps[k];
      exists &= s->periodic >> k & 1 || !steps[k];
    }
    for (; exists && e.triangle < mesh->count; e.triangle++) {
      for (int v = 0; v < 3; v++)
        e.corners[v] = placed(w, s, wall, e.shift, mesh->triangles[e.triangle][v]);
      add_if_near(ball, e);
    }
  }
}

static int in_rule_order(const void *first, const void *second) {
  const element *a = first, *b = second;
  if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
  return a->wall != b->wall ? a->wall - b->wall : a->triangle - b->triangle;
}

static bool is_foot(sphere *ball, const element *e) {
  const real tolerance = ldexpl(ball->radius, -20);
  for (const element *earlier = ball->near; earlier < e; earlier++) {
    if (is_less(ball, norm(minus(e->q, closest(earlier, e->q))), tolerance, ball->rounding))
      return false;
    /* Rounding may swap two such points, and then decides which is the foot or starts a contact. */
    ball->is_borderline |= e->distance - earlier->distance < ball->rounding &&
                           norm(minus(e->q, earlier->q)) > tolerance;
  }
  return true;
}

typedef struct {
  const element **feet;
  int count;
  real height;
} contact;

/* Returns the shortest x that meets up to three feet with equality. Where fewer are given, the
 * missing equations keep x in the span of their normals. */
static vector meet(const sphere *ball, const element *a, const element *b, const element *c) {
  if (!b) return plus((vector){0}, ball->radius - a->distance, a->n);
  const vector rows[3] = {a->n, b->n, c ? c->n : unit(cross(a->n, b->n))};
  const real depths[3] = {ball->radius - a->distance, ball->radius - b->distance,
                          c ? ball->radius - c->distance : 0};
  vector x = {0};
  for (int k = 0; k < 3; k++)
    x = plus(x, depths[k] / dot(rows[0], cross(rows[1], rows[2])),
             cross(rows[(k + 1) % 3], rows[(k + 2) % 3]));
  return x;
}

static void try_move(const sphere *ball, const contact *group, vector x, vector *best) {
  if (!(dot(x, x) < dot(*best, *best))) return;
  for (int f = 0; f < group->count; f++)
    if (dot(x, group->feet[f]->n) < ball->radius * (1 - 1e-16L) - group->feet[f]->distance) return;
  *best = x;
}

static vector least_move(const sphere *ball, const contact *group) {
  const element **feet = group->feet;
  vector best = {INFINITY, 0, 0};
  for (int a = 0; a < group->count; a++) {
    try_move(ball, group, meet(ball, feet[a], NULL, NULL), &best);
    for (int b = 0; b < a; b++) {
      try_move(ball, group, meet(ball, feet[a], feet[b], NULL), &best);
      for (int c = 0; c < b; c++)
        try_move(ball, group, meet(ball, feet[a], feet[b], feet[c]), &best);
    }
  }
  CHECK(isfinite(best.x));
  return best;
}

static int64_t group_feet(sphere *ball, real angle, contact *contacts) {
  int64_t count = 0;
  for (int64_t k = 0; k < ball->count; k++) {
    const element *e = &ball->near[k];
    if (!is_foot(ball, e)) continue;
    contact *group = contacts;
    real height = INFINITY;
    for (; group < contacts + count; group++) {
      const element *first = group->feet[0];
      if (is_less(ball, cosl(2 * angle), dot(e->n, first->n), 1e-6L)) break;
      height =
          fminl(height, dot(minus(e->q, first->q), first->n) - ball->radius * (1 - cosl(angle)));
    }
    if (group == contacts + count) {
      if (!is_less(ball, 0, height, ball->radius * 1e-6L)) continue;
      contacts[count++] = (contact){NEW(const element *, ball->count), 0, height};
    }
    group->feet[group->count++] = e;
  }
  return count;
}

static wall_entry entry_of(const element *e, vector normal, real overlap) {
  wall_entry entry = {
      e->wall, e->triangle, {e->shift[0], e->shift[1], e->shift[2]}, .overlap = (double)overlap};
  store(entry.at, e->q);
  store(entry.normal, normal);
  return entry;
}

static bool admits(const wall_scene *w, const scene *s, int wall, int64_t i) {
  return (w->categories ? w->categories[wall] : ~0U) & (s->masks ? s->masks[i] : ~0U) &&
         (w->masks ? w->masks[wall] : ~0U) & (s->categories ? s->categories[i] : ~0U);
}

expected_walls expect_walls_at(const wall_scene *w, const scene *s, int64_t i, double margin,
                               int images, double rounding) {
  sphere ball = {from(s->x[i]), s->radii[i], s->radii[i] + margin, rounding, NULL, 0, 0, false};
  for (int wall = 0; wall < w->count && role_of(s, i) == ABUT_ROLE_OWNED; wall++) {
    const surface *given = &w->surfaces[wall];
    element e = {given->kind, wall, ABUT_NO_TRIANGLE, .radius = given->radius};
    if (!admits(w, s, wall, i)) continue;
    if (given->kind == ABUT_WALL_MESH) {
      add_mesh(&ball, w, s, wall, s->periodic ? images : 0);
      continue;
    }
    e.corners[0] = placed(w, s, wall, e.shift, given->origin);
    e.corners[1] = unit(turned(w, wall, given->direction));
    add_if_near(&ball, e);
  }
  if (ball.count) qsort(ball.near, (size_t)ball.count, sizeof *ball.near, in_rule_order);

  contact *contacts = NEW(contact, ball.count);
  const real degrees = w->feature_angle ? w->feature_angle : 14;
  expected_walls expected = {NEW(wall_entry, ball.count), NEW(wall_entry, ball.count), ball.count,
                             group_feet(&ball, degrees * acosl(-1) / 180, contacts), false};
  for (int64_t k = 0; k < ball.count; k++)
    expected.near_points[k] =
        entry_of(&ball.near[k], ball.near[k].n, ball.radius - ball.near[k].distance);
  for (int64_t k = 0; k < expected.contact_count; k++) {
    const element *first = contacts[k].feet[0];
    if (!is_less(&ball, first->distance, ball.radius, rounding)) {
      expected.contacts[k] = entry_of(first, first->n, ball.radius - first->distance);
      continue;
    }
    const vector x = least_move(&ball, &contacts[k]);
    expected.contacts[k] = entry_of(first, unit(x), fminl(norm(x), contacts[k].height));
  }
  expected.is_borderline = ball.is_borderline;
  return expected;
}
