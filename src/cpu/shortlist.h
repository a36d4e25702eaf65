/* A group of consecutive places lies along a row of cells, so its stencils are a few runs together.
 * Those are copied side by side, each moved to its periodic image. Every member then scans the same
 * whole vectors, and meets neither a face nor a branch that it could not foresee.
 *
 * A member also meets candidates from beyond its own stencil. They are out of its reach, provided
 * that no bucket is listed twice in one image: see abut_level.longest_row. */
#ifndef ABUT_CPU_SHORTLIST_H
#define ABUT_CPU_SHORTLIST_H

#include "displacement.h"
#include "vector_sieve.h"

/* A group goes on from its usual size to the end of a bucket, which costs no more candidates. */
enum { USUAL_GROUP = 8, LARGEST_GROUP = 32, MOST_LISTED = 2048, READ_AHEAD = 48 };

typedef struct group {
  uint32_t begin, end; /* places */
  uint32_t bucket;     /* of the first */
  uint32_t stretch;    /* from there to that of the last */
  uint32_t edge;       /* of them all */
} group;

/* The members themselves come first. */
typedef struct shortlist {
  PAGE_ALIGNED float x[MOST_LISTED + 2 * LANES];
  float y[MOST_LISTED + 2 * LANES], z[MOST_LISTED + 2 * LANES], radius[MOST_LISTED + 2 * LANES];
  int32_t index[MOST_LISTED + 2 * LANES];
  int32_t image[MOST_LISTED + 2 * LANES]; /* short images, if the group is at an edge */
  uint32_t count;                         /* over MOST_LISTED if they did not fit */
  group group;
} shortlist;

ABUT_INLINE columns columns_of_list(const shortlist *list) {
  return (columns){list->x, list->y, list->z, list->radius};
}

ABUT_INLINE uint32_t end_of_same(const uint8_t *edges, uint32_t begin, uint32_t end) {
  uint64_t next[2];
  memcpy(next, edges + begin, sizeof next);
  if (end - begin <= sizeof next && !(next[0] | next[1])) return end;
  uint32_t place = begin + 1;
  while (place < end && edges[place] == edges[begin]) ++place;
  return place;
}

/* Forms a group of places from `begin` and before `end`. */
ABUT_INLINE group form_group(const abut_hashed *grid, const abut_level *level, uint32_t begin,
                             uint32_t end) {
  group g = {.begin = begin, .bucket = grid->buckets[begin]};
  const uint32_t farthest = g.bucket + (uint32_t)(level->longest_row - 2 * level->span[0] - 1);
  const uint32_t usual = grid->buckets[ABUT_MIN(begin + USUAL_GROUP, end) - 1];
  end = ABUT_MIN(end, begin + LARGEST_GROUP);
  g.end = ABUT_MIN(end, grid->view.starts[ABUT_MIN(usual, farthest) + 1]);
  if (grid->edges) {
    g.edge = grid->edges[begin];
    g.end = end_of_same(grid->edges, begin, g.end);
  }
  g.stretch = grid->buckets[g.end - 1] - g.bucket;
  return g;
}

/* The rows of a stencil make more streams than the processor follows by itself. */
ABUT_INLINE void prefetch_copies(const abut_view *view, bool sized, size_t place) {
  __builtin_prefetch(view->x + place + READ_AHEAD);
  __builtin_prefetch(view->y + place + READ_AHEAD);
  __builtin_prefetch(view->z + place + READ_AHEAD);
  __builtin_prefetch(view->order + place + READ_AHEAD);
  if (sized) __builtin_prefetch(view->radius + place + READ_AHEAD);
}

/* Lists places from `count` on, and returns the new count. `moved` is null if no run is. */
ABUT_INLINE uint32_t list_places(shortlist *list, uint32_t count, const abut_view *view, bool sized,
                                 uint32_t begin, uint32_t end, const displacement *moved) {
  const uint32_t total = count + (end - begin);
  if (total > MOST_LISTED) return MOST_LISTED + 1;
  size_t from = begin, to = count;
  do {
    floats x = load(view->x + from), y = load(view->y + from), z = load(view->z + from);
    prefetch_copies(view, sized, from);
    if (moved) {
      x += moved->by[0], y += moved->by[1], z += moved->by[2];
      store_ints(list->image + to, broadcast_int(moved->image.all));
    }
    store(list->x + to, x);
    store(list->y + to, y);
    store(list->z + to, z);
    if (sized) store(list->radius + to, load(view->radius + from));
    store_ints(list->index + to, load_ints(view->order + from));
    to += LANES;
  } while ((from += LANES) < end);
  return total;
}

/* The stencils' rows are at fixed offsets from the group's bucket. Returns false if one wraps. */
ABUT_INLINE bool list_plain_rows(shortlist *list, const abut_view *view, const abut_level *level,
                                 const group *g, bool half, bool sized) {
  const uint32_t *starts = view->starts + level->first;
  const uint32_t mask = level->mask, cells = 2 * (uint32_t)level->span[0] + 1 + g->stretch;
  const int rows = 1 + level->forward_rows * (half ? 1 : 2);
  uint32_t count = 0;
  for (int row = 0; row < rows; ++row) {
    const uint32_t key = (g->bucket + level->rows[row]) & mask;
    if (key + cells - 1 > mask) return false;
    __builtin_prefetch(starts + key + READ_AHEAD);
    count = list_places(list, count, view, sized, row ? starts[key] : g->begin, starts[key + cells],
                        NULL);
  }
  if (!half) {
    const uint32_t behind = starts[(g->bucket + level->rows[0]) & mask];
    count = list_places(list, count, view, sized, behind, g->begin, NULL);
  }
  list->count = count;
  return true;
}

ABUT_INLINE void list_moved(shortlist *list, const abut_view *view, uint32_t begin, uint32_t end,
                            const displacement *moved) {
  list->count = list_places(list, list->count, view, view->radius, begin, end, moved);
}

/* Lists a row from the cell at offset `at`. Faces and the end of the table split it into runs. */
ABUT_INLINE void list_split_row(shortlist *list, const abut_view *view, const abut_level *level,
                                const group *g, int32_t at[3], bool half) {
  const abut_window window = abut_window_of_stencil(level, g->bucket, g->edge);
  do {
    uint32_t key = window.key + abut_key(level, (uint32_t)at[0], (uint32_t)at[1], (uint32_t)at[2]);
    int32_t image[3];
    const int32_t last = abut_cross_faces(&window, level->period, at, image, &key);
    const displacement moved = displace(view->plan, image);
    for (uint32_t left = (uint32_t)(last + 1 - at[0]) + g->stretch; left;) {
      key &= level->mask;
      const uint32_t cells = ABUT_MIN(left, level->mask + 1 - key);
      const uint32_t *starts = view->starts + level->first + key;
      uint32_t begin = starts[0];
      if (!moved.image.all && begin <= g->begin && g->begin < starts[cells]) {
        if (!half) list_moved(list, view, begin, g->begin, &moved);
        begin = g->end;
      }
      list_moved(list, view, begin, starts[cells], &moved);
      key += cells;
      left -= cells;
    }
    at[0] = last + 1;
  } while (at[0] <= window.high[0]);
}

static void list_split_rows(shortlist *list, const abut_view *view, const abut_level *level,
                            group g, bool half) {
  const int32_t *span = level->span;
  list->count = 0;
  list_moved(list, view, g.begin, g.end, &(displacement){{0, 0, 0}, {.all = 0}});
  for (int32_t z = half ? 0 : -span[2]; z <= span[2]; ++z) {
    for (int32_t y = half && !z ? 0 : -span[1]; y <= span[1]; ++y) {
      int32_t at[3] = {half && !y && !z ? 0 : -span[0], y, z};
      list_split_row(list, view, level, &g, at, half);
    }
  }
}

/* Fills the last vector up with points out of reach. */
ABUT_INLINE void pad_list(shortlist *list, bool sized) {
  const uint32_t count = list->count;
  store(list->x + count, broadcast(INFINITY));
  store(list->y + count, broadcast(0));
  store(list->z + count, broadcast(0));
  if (sized) store(list->radius + count, broadcast(0));
}

ABUT_INLINE void list_candidates(shortlist *list, const abut_view *view, const abut_level *level,
                                 group g, bool half, bool sized) {
  list->group = g;
  if (g.edge || !list_plain_rows(list, view, level, &g, half, sized))
    list_split_rows(list, view, level, g, half);
  pad_list(list, sized);
}

#endif
