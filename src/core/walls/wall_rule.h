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

#include "core/runtime/atomics.h"
#include "core/walls/candidates.h"
#include "core/walls/least_move.h"
#include "core/walls/near_point.h"
#include "core/walls/team.h"
#include "core/walls/wall_query.h"
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

/* This is the work on one sphere. The caller sets the members up to `team_count`. The lanes of a
 * team share the arrays. */
typedef struct abut_sphere_search {
  const abut_placed_walls *walls;
  abut_wall_query query;
  abut_near_point *kept;
  abut_wall_contact *contacts;
  int32_t max_kept, max_contacts;
  int32_t *team_count; /* A team counts its near points here, from 0. */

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
  for (int distance = ABUT_TEAM_SIZE / 2; team && distance; distance /= 2) {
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

/* These two return true unless a near point lies on an earlier element. Such an element has a near
 * point too, so the first looks only among those, and the second serves if they were not all kept.
 */
ABUT_OUT_OF_LINE bool abut_is_foot_among(const abut_placed_walls *walls, abut_wall_query query,
                                         abut_near_point point, const abut_near_point *kept,
                                         int32_t count) {
  double offset[3];
  ABUT_EACH_AXIS(k) offset[k] = -point.distance * point.normal[k];
  for (const abut_near_point *other = kept; other < kept + count; ++other) {
    if (!abut_precedes(other, &point)) continue;
    const abut_wall_candidate whole = {other->wall, other->element, other->image, 0, 1};
    const abut_closest_point to_point = abut_closest_on(walls, &query, &whole, offset);
    if (abut_distance_of(&to_point) < ABUT_FOOT_TOLERANCE * query.radius) return false;
  }
  return true;
}

ABUT_OUT_OF_LINE bool abut_is_foot(const abut_placed_walls *walls, abut_wall_query query,
                                   abut_near_point point) {
  const double tolerance = ABUT_FOOT_TOLERANCE * query.radius;
  abut_wall_candidate batch[ABUT_WALL_BATCH];
  double offset[3];
  ABUT_EACH_AXIS(k) offset[k] = -point.distance * point.normal[k];
  for (abut_candidate_cursor at = abut_before_first_wall(); !abut_is_past_walls(&at, walls);) {
    const int32_t count =
        abut_gather_candidates(&at, walls, &query, offset, tolerance, false, batch);
    for (const abut_wall_candidate *other = batch; other < batch + count; ++other) {
      const abut_closest_point to_centre = abut_closest_on(walls, &query, other, NULL);
      const abut_near_point its_own = {
          abut_distance_of(&to_centre), {0, 0, 0}, other->wall, other->element, other->image};
      if (!abut_precedes(&its_own, &point)) continue;
      const abut_closest_point to_point = abut_closest_on(walls, &query, other, offset);
      if (abut_distance_of(&to_point) < tolerance) return false;
    }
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

/* Returns what a near point would score if it were a foot, or -1 if the pass has no use for it. */
ABUT_INLINE double abut_score_of(const abut_sphere_search *search, const abut_pass_goal *goal,
                                 const abut_near_point *point) {
  const double radius = search->query.radius;
  double score = 0;
  if (goal->contact < search->contact_count) {
    score = radius - point->distance - abut_dot(point->normal, goal->x);
    if (!(score > ABUT_MOVE_TOLERANCE * radius) ||
        !abut_precedes(&search->contacts[goal->contact].first_foot, point))
      return -1;
  } else if (!(abut_height_of(search, point) > 0)) {
    return -1;
  }
  return abut_contact_of(search, point) == goal->contact ? score : -1;
}

ABUT_INLINE void abut_consider(const abut_sphere_search *search, const abut_pass_goal *goal,
                               const abut_near_point *point, abut_pick *best) {
  const double score = abut_score_of(search, goal, point);
  if (!abut_beats(point, score, best)) return;
  if (search->near_count > search->max_kept
          ? !abut_is_foot(search->walls, search->query, *point)
          : !abut_is_foot_among(search->walls, search->query, *point, search->kept,
                                search->near_count))
    return;
  best->point = *point;
  best->score = score;
}

ABUT_INLINE abut_pick abut_no_pick(void) {
  const abut_pick none = {{0, {0, 0, 0}, 0, 0, 0}, -1};
  return none;
}

ABUT_OUT_OF_LINE abut_pick abut_pick_from_walls(abut_sphere_search search, abut_pass_goal goal,
                                                bool team) {
  const abut_wall_query *query = &search.query;
  abut_wall_candidate batch[ABUT_WALL_BATCH];
  abut_pick best = abut_no_pick();
  for (abut_candidate_cursor at = abut_before_first_wall();
       !abut_is_past_walls(&at, search.walls);) {
    const int32_t count =
        abut_gather_candidates(&at, search.walls, query, NULL, query->reach, team, batch);
    for (int32_t k = 0; k < count; ++k) {
      abut_near_point point;
      if (abut_examine(search.walls, query, batch[k], &point))
        abut_consider(&search, &goal, &point, &best);
    }
  }
  return best;
}

/* An only near point is the first contact's first foot, so no later pass can pick it. */
ABUT_INLINE abut_pick abut_run_pass(const abut_sphere_search *search, const abut_pass_goal *goal,
                                    bool team) {
  const uint32_t lanes = abut_running_lanes(team);
  abut_pick best = abut_no_pick();
  if (search->near_count > search->max_kept)
    best = abut_pick_from_walls(*search, *goal, team);
  else if (search->near_count > 1)
    for (int32_t k = abut_rank_in(team); k < search->near_count; k += team ? ABUT_TEAM_SIZE : 1)
      abut_consider(search, goal, &search->kept[k], &best);
  abut_converge(lanes);
  abut_share_pick(&best, team);
  return best;
}

/* Keeps the near points, and picks the first, which is always a foot. Returns false if it gives
 * up after `max_batches`, of which 0 means no limit. */
ABUT_INLINE bool abut_run_first_pass(abut_sphere_search *search, bool team, int32_t max_batches,
                                     abut_pick *first) {
  const uint32_t lanes = abut_running_lanes(team);
  const abut_wall_query *query = &search->query;
  abut_wall_candidate batch[ABUT_WALL_BATCH];
  abut_candidate_cursor at = abut_before_first_wall();
  int32_t batches = 0, near_count = 0;
  do {
    const int32_t count =
        abut_gather_candidates(&at, search->walls, query, NULL, query->reach, team, batch);
    ABUT_UNROLL(1) for (int32_t k = 0; k < count; ++k) {
      abut_near_point point;
      if (!abut_examine(search->walls, query, batch[k], &point)) continue;
      if (team && near_count <= search->max_kept)
        near_count = abut_atomic_add32(search->team_count, 1);
      if (near_count < search->max_kept) search->kept[near_count] = point;
      near_count += near_count <= search->max_kept;
      if (!abut_beats(&point, 0, first)) continue;
      first->point = point;
      first->score = 0;
    }
  } while (!abut_is_past_walls(&at, search->walls) && ++batches != max_batches);
  abut_converge(lanes);
  search->near_count = abut_max_in(team, near_count);
  abut_share_pick(first, team);
  return abut_is_past_walls(&at, search->walls);
}

/* Finds each contact's first foot. Returns false if the contacts are too many. */
ABUT_INLINE bool abut_find_contacts(abut_sphere_search *search, bool team) {
  abut_pick starter = abut_no_pick();
  search->contact_count = 0;
  abut_run_first_pass(search, team, 0, &starter);
  while (starter.score >= 0) {
    if (search->contact_count == search->max_contacts) return false;
    const abut_wall_contact contact = {starter.point, abut_height_of(search, &starter.point)};
    if (!abut_rank_in(team)) search->contacts[search->contact_count] = contact;
    if (team) abut_converge(abut_running_lanes(team));
    const abut_pass_goal goal = {++search->contact_count, {0, 0, 0}};
    starter = abut_run_pass(search, &goal, team);
  }
  return true;
}

ABUT_INLINE abut_constraint abut_constraint_of(const abut_near_point *point, double radius) {
  const double *normal = point->normal;
  const abut_constraint own = {{normal[0], normal[1], normal[2]}, radius - point->distance};
  return own;
}

/* Returns the goal of the first pass over a contact's members, whose move is the first foot's own.
 */
ABUT_INLINE abut_pass_goal abut_goal_of_contact(const abut_sphere_search *search, int32_t index) {
  const abut_near_point *foot = &search->contacts[index].first_foot;
  abut_pass_goal goal = {index, {0, 0, 0}};
  ABUT_EACH_AXIS(k) goal.x[k] = (search->query.radius - foot->distance) * foot->normal[k];
  return goal;
}

/* Most spheres have no contact, or one that its first foot decides alone. This finds those with
 * little code and few registers, and returns false for any other. */
ABUT_INLINE bool abut_find_lone_contact(abut_sphere_search *search, int32_t max_batches) {
  abut_pick first = abut_no_pick();
  bool is_lone = abut_run_first_pass(search, false, max_batches, &first) &&
                 search->near_count <= search->max_kept;
  search->contacts->first_foot = first.point;
  search->contact_count = 1;
  const abut_pass_goal members = abut_goal_of_contact(search, 0), starters = {1, {0, 0, 0}};
  ABUT_UNROLL(1)
  for (int32_t k = 0; is_lone && search->near_count > 1 && k < search->near_count; ++k) {
    const abut_near_point point = search->kept[k];
    is_lone = abut_score_of(search, &starters, &point) < 0 &&
              (first.point.distance >= search->query.radius ||
               abut_score_of(search, &members, &point) < 0);
  }
  search->contact_count = first.score >= 0;
  return is_lone;
}

/* Returns a contact's normal, and its overlap as the depth. */
ABUT_INLINE abut_constraint abut_resolve_contact(const abut_sphere_search *search, int32_t index,
                                                 bool team) {
  const abut_wall_contact *contact = &search->contacts[index];
  const double radius = search->query.radius;
  abut_constraint resolved = abut_constraint_of(&contact->first_foot, radius);
  if (!(resolved.depth > 0)) return resolved;
  abut_pass_goal goal = abut_goal_of_contact(search, index);
  abut_least_move move;
  move.count = 0;
  for (bool has_grown = true; has_grown;) {
    const abut_pick foot = abut_run_pass(search, &goal, team);
    if (foot.score < 0) break;
    if (!move.count) move.active[move.count++] = resolved;
    ABUT_EACH_AXIS(k) move.x[k] = goal.x[k];
    const abut_constraint added = abut_constraint_of(&foot.point, radius);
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
