/* The wall rule of docs/walls.md, for one sphere.
 *
 * A sphere may be near thousands of elements, so they are never sorted, and need not be stored.
 * Instead each pass over them picks one: first the starter of each contact in turn, and then for
 * each contact the foot that its move violates most. Only a point that would be picked is tested
 * for being a foot. Ties go by the rule's order, so the outcome does not depend on the order in
 * which elements are met. Most spheres are near a few, which the first pass keeps for the others.
 */
#ifndef ABUT_CORE_WALLS_WALL_RULE_H
#define ABUT_CORE_WALLS_WALL_RULE_H

#include "core/walls/least_move.h"
#include "core/walls/near_iterator.h"
#include "core/walls/wall_query.h"
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* These are fractions of the radius: how close to an earlier element a point is no foot, and how
 * far a move may violate a foot. */
#define ABUT_FOOT_TOLERANCE 0x1p-20
#define ABUT_MOVE_TOLERANCE 0x1p-44

/* With a feature angle of 10 degrees or more, no sphere can have this many contacts. */
enum { ABUT_MAX_WALL_CONTACTS = 128 };

typedef struct abut_wall_contact {
  abut_near_point first_foot;
  double height;
} abut_wall_contact;

/* This is the work on one sphere. The caller sets the members up to `max_leaves`. The lanes of a
 * team share `contacts`, and each has its own `kept`. */
typedef struct abut_sphere_search {
  const abut_placed_walls *walls;
  abut_wall_query query;
  abut_near_point *kept;
  abut_wall_contact *contacts;
  int32_t max_kept, max_contacts;
  int32_t max_leaves; /* The search gives up beyond this many. */

  int32_t near_count; /* The near points are all in `kept` unless this exceeds `max_kept`. */
  int32_t contact_count;
} abut_sphere_search;

/* A pick is the best near point so far. It has the highest score, and then comes first. */
typedef struct abut_pick {
  abut_near_point point;
  double score; /* negative if there is none */
} abut_pick;

ABUT_INLINE bool abut_beats(const abut_near_point *point, double score, const abut_pick *best) {
  return score >= 0 &&
         (score != best->score ? score > best->score : abut_precedes(point, &best->point));
}

/* Gives every lane of a team the best of their picks. */
ABUT_INLINE void abut_share_pick(abut_pick *best, bool team) {
#ifdef __CUDA_ARCH__
  for (int distance = 16; team && distance; distance /= 2) {
    uint64_t words[sizeof *best / 8];
    abut_pick other;
    memcpy(words, best, sizeof words);
    for (uint64_t &word : words) word = __shfl_xor_sync(~0U, word, distance);
    memcpy(&other, words, sizeof words);
    if (abut_beats(&other.point, other.score, best)) *best = other;
  }
#endif
  (void)best;
  (void)team;
}

/* Returns true unless a near point lies on an earlier element. */
ABUT_OUT_OF_LINE bool abut_is_foot(const abut_placed_walls *walls, abut_wall_query query,
                                   abut_near_point point) {
  const double no_offset[3] = {0, 0, 0};
  double offset[3];
  ABUT_EACH_AXIS(k) offset[k] = -point.distance * point.normal[k];
  abut_near_iterator it = abut_begin_near(offset, ABUT_FOOT_TOLERANCE * query.radius);
  for (bool found; abut_next_element(&it, walls, &query, false, &found);) {
    if (!found) continue;
    const abut_closest_point closest =
        abut_closest_from(&walls->set, it.wall, it.element, it.local, no_offset);
    const abut_near_point other = {abut_distance_of(&closest),
                                   {0, 0, 0},
                                   it.wall,
                                   it.element,
                                   {it.shift[0], it.shift[1], it.shift[2]}};
    if (abut_precedes(&other, &point)) return false;
  }
  return true;
}

/* Returns the first contact whose normal is within 2A of a point's, or the number of contacts. */
ABUT_INLINE int32_t abut_contact_of(const abut_sphere_search *search,
                                    const abut_near_point *point) {
  int32_t contact = 0;
  while (contact < search->contact_count &&
         abut_dot(point->normal, search->contacts[contact].first_foot.normal) <
             search->walls->set.merging_cosine)
    ++contact;
  return contact;
}

ABUT_INLINE double abut_height_of(const abut_sphere_search *search, const abut_near_point *point) {
  double height = INFINITY;
  for (int32_t contact = 0; contact < search->contact_count; ++contact) {
    const abut_near_point *foot = &search->contacts[contact].first_foot;
    const double above = foot->distance - point->distance * abut_dot(point->normal, foot->normal);
    height = ABUT_MIN(height, above);
  }
  return height - search->query.radius * search->walls->set.least_height;
}

/* A pass looks for the starter of the next contact if `contact` is the number of contacts. If not,
 * it looks for the member of that contact which the move x violates most. */
typedef struct abut_pass_goal {
  int32_t contact;
  double x[3];
} abut_pass_goal;

ABUT_INLINE void abut_consider(const abut_sphere_search *search, const abut_pass_goal *goal,
                               const abut_near_point *point, abut_pick *best) {
  const double radius = search->query.radius;
  double score = 0;
  if (goal->contact < search->contact_count) {
    score = radius - point->distance - abut_dot(point->normal, goal->x);
    if (!(score > ABUT_MOVE_TOLERANCE * radius) ||
        !abut_precedes(&search->contacts[goal->contact].first_foot, point))
      return;
  } else if (!(abut_height_of(search, point) > 0)) {
    return;
  }
  if (abut_beats(point, score, best) && abut_contact_of(search, point) == goal->contact &&
      abut_is_foot(search->walls, search->query, *point)) {
    best->point = *point;
    best->score = score;
  }
}

ABUT_OUT_OF_LINE abut_pick abut_pick_from_walls(abut_sphere_search search, abut_pass_goal goal,
                                                bool team) {
  const double no_offset[3] = {0, 0, 0};
  abut_pick best = ABUT_ZEROED;
  best.score = -1;
  abut_near_iterator it = abut_begin_near(no_offset, search.query.reach);
  for (bool found; abut_next_element(&it, search.walls, &search.query, team, &found);) {
    if (!found) continue;
    const abut_near_point point = abut_near_point_of(&it, search.walls);
    abut_consider(&search, &goal, &point, &best);
  }
  return best;
}

ABUT_INLINE abut_pick abut_run_pass(const abut_sphere_search *search, const abut_pass_goal *goal,
                                    bool team) {
  abut_pick best = ABUT_ZEROED;
  best.score = -1;
  if (search->near_count > search->max_kept)
    best = abut_pick_from_walls(*search, *goal, team);
  else
    for (int32_t k = 0; k < search->near_count; ++k)
      abut_consider(search, goal, &search->kept[k], &best);
  abut_share_pick(&best, team);
  return best;
}

/* Keeps the near points, and picks the first, which is always a foot. Returns false if it gives
 * up. */
ABUT_INLINE bool abut_run_first_pass(abut_sphere_search *search, bool team, abut_pick *first) {
  const double no_offset[3] = {0, 0, 0};
  first->score = -1;
  search->near_count = 0;
  abut_near_iterator it = abut_begin_near(no_offset, search->query.reach);
  for (bool found; abut_next_element(&it, search->walls, &search->query, team, &found);) {
    if (it.leaves > search->max_leaves) return false;
    if (!found) continue;
    const abut_near_point point = abut_near_point_of(&it, search->walls);
    if (search->near_count < search->max_kept) search->kept[search->near_count] = point;
    search->near_count += search->near_count <= search->max_kept;
    if (!abut_beats(&point, 0, first)) continue;
    first->point = point;
    first->score = 0;
  }
#ifdef __CUDA_ARCH__
  if (team && __any_sync(~0U, search->near_count > search->max_kept))
    search->near_count = search->max_kept + 1;
#endif
  abut_share_pick(first, team);
  return true;
}

/* Finds each contact's first foot. Returns false if the leaves or the contacts are too many. */
ABUT_INLINE bool abut_find_contacts(abut_sphere_search *search, bool team) {
  abut_pick starter = ABUT_ZEROED;
  search->contact_count = 0;
  if (!abut_run_first_pass(search, team, &starter)) return false;
  while (starter.score >= 0) {
    if (search->contact_count == search->max_contacts) return false;
    const abut_wall_contact contact = {starter.point, abut_height_of(search, &starter.point)};
    if (!abut_rank_in(team)) search->contacts[search->contact_count] = contact;
#ifdef __CUDA_ARCH__
    if (team) __syncwarp();
#endif
    const abut_pass_goal goal = {++search->contact_count, {0, 0, 0}};
    starter = abut_run_pass(search, &goal, team);
  }
  return true;
}

/* Returns a contact's normal, and its overlap as the depth. */
ABUT_INLINE abut_constraint abut_resolve_contact(const abut_sphere_search *search, int32_t index,
                                                 bool team) {
  const abut_wall_contact *contact = &search->contacts[index];
  const double radius = search->query.radius, *normal = contact->first_foot.normal;
  abut_constraint resolved = {{normal[0], normal[1], normal[2]},
                              radius - contact->first_foot.distance};
  if (!(resolved.depth > 0)) return resolved;
  abut_pass_goal goal = {index, {0, 0, 0}};
  ABUT_EACH_AXIS(k) goal.x[k] = resolved.depth * normal[k];
  abut_least_move move;
  move.count = 0;
  for (bool has_grown = true; has_grown;) {
    const abut_pick foot = abut_run_pass(search, &goal, team);
    if (foot.score < 0) break;
    if (!move.count) move.active[move.count++] = resolved;
    ABUT_EACH_AXIS(k) move.x[k] = goal.x[k];
    const abut_constraint added = {
        {foot.point.normal[0], foot.point.normal[1], foot.point.normal[2]},
        radius - foot.point.distance};
    has_grown = abut_add_constraint(&move, &added, ABUT_MOVE_TOLERANCE * radius);
    ABUT_EACH_AXIS(k) goal.x[k] = move.x[k];
  }
  if (move.count) {
    resolved.depth = sqrt(abut_dot(goal.x, goal.x));
    ABUT_EACH_AXIS(k) resolved.normal[k] = goal.x[k] / resolved.depth;
  }
  resolved.depth = ABUT_MIN(resolved.depth, contact->height);
  return resolved;
}

#endif
