/* Searches a small system whose pairs all have one reach. The system's particles are listed once,
 * in every periodic image that lies within reach of the box. Each of them then scans that one list
 * in float32, which is several times as fast as a scan of each image in float64. */
#ifndef ABUT_CPU_TREE_IMAGE_LIST_H
#define ABUT_CPU_TREE_IMAGE_LIST_H

#include "core/list/geometry_kernels.h"
#include "core/list/pass_output.h"
#include "core/runtime/bits.h"
#include "core/search/image.h"
#include "core/tree/tree.h"
#include "core/tree/tree_query.h"
#include "cpu/simd/simd.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A system that is wider than MAX_REACHES would leave too many
 * of its pairs to float64. */
enum { MAX_LISTED = 8192, MAX_REACHES = 64 };

/* The low byte of a member is its particle's place in the system. The other three are its image. */
_Static_assert(ABUT_SMALL_SYSTEM <= 256, "a place fits in a byte");

/* The members are in ascending order of particle and then image. Their positions are in units of
 * the reach, from one of the system's particles. */
typedef struct image_list {
  float x[3][MAX_LISTED + LANES];
  int32_t members[MAX_LISTED + LANES];
  int32_t hits[MAX_LISTED + LANES];   /* the members in the current row */
  int16_t primary[ABUT_SMALL_SYSTEM]; /* the member that is each active particle itself */
  const abut_box *box;                /* of the listed system, or null */
  int32_t first, count;               /* the system's first particle; the members, or -1 */
} image_list;

/* Finds the images of a wrapped position that lie within a distance of the box. Returns false if
 * they do not fit in bytes. */
ABUT_INLINE bool images_near_box(const abut_box *box, const double x[3], double distance,
                                 abut_image_range *range) {
  ABUT_EACH_AXIS(k) {
    range->low[k] = range->high[k] = 0;
    if (!abut_is_periodic(box, k)) continue;
    const double fraction = abut_fractional(box, x, k), boxes = distance * box->inverse_height[k];
    if (!(boxes < INT8_MAX - 2)) return false;
    range->low[k] = -(int32_t)(boxes + fraction);
    range->high[k] = (int32_t)(boxes + 1 - fraction);
  }
  return true;
}

/* Adds a particle's images to the list. `x` is its position and `vectors` are the box's, in the
 * list's units. Returns false if they do not fit. */
ABUT_INLINE bool list_images(image_list *list, int32_t place, const double x[3],
                             double vectors[3][3], abut_image_range range) {
  int32_t count = list->count, sizes[3];
  ABUT_EACH_AXIS(k) sizes[k] = range.high[k] - range.low[k] + 1;
  if (count + sizes[0] * sizes[1] * sizes[2] > MAX_LISTED) return false;
  list->primary[place] =
      (int16_t)(count - (range.low[0] * sizes[1] + range.low[1]) * sizes[2] - range.low[2]);
  for (int32_t a = range.low[0]; a <= range.high[0]; ++a)
    for (int32_t b = range.low[1]; b <= range.high[1]; ++b)
      for (int32_t c = range.low[2]; c <= range.high[2]; ++c, ++count) {
        ABUT_EACH_AXIS(k)
        list->x[k][count] =
            (float)(x[k] + a * vectors[0][k] + b * vectors[1][k] + c * vectors[2][k]);
        list->members[count] = (int32_t)((uint32_t)place | (uint32_t)(uint8_t)a << 8 |
                                         (uint32_t)(uint8_t)b << 16 | (uint32_t)c << 24);
      }
  list->count = count;
  return true;
}

/* Lists the system of a query. Returns false if it does not suit a list. */
static bool list_system(image_list *list, const abut_tree_pass *pass,
                        const abut_tree_query *query) {
  const abut_tree *tree = &pass->tree;
  const int32_t system = abut_system_in(pass->system_of, query->at.i);
  const int32_t first = list->first = tree->starts[system], end = tree->starts[system + 1];
  const double reach = query->largest_reach, tolerance = abut_tolerance_of(query, reach);
  if (end - first > ABUT_SMALL_SYSTEM || !abut_suits_image_list(query, reach)) return false;
  double vectors[3][3];
  ABUT_EACH_AXIS(a) {
    const int32_t image[3] = {a == 0, a == 1, a == 2};
    abut_translation(query->box, image, vectors[a]);
    ABUT_EACH_AXIS(k) vectors[a][k] /= reach;
    if (abut_max_norm(vectors[a]) > MAX_REACHES) return false;
  }
  list->count = 0;
  for (int32_t at = first; at < end; ++at) {
    double wrapped[3], x[3];
    abut_image_range range;
    ABUT_EACH_AXIS(k) wrapped[k] = tree->points[at + k * tree->point_stride];
    if (wrapped[0] == INFINITY) continue;
    ABUT_EACH_AXIS(k) x[k] = (wrapped[k] - query->wrapped[k]) / reach;
    if (!(abut_max_norm(x) <= MAX_REACHES) ||
        !images_near_box(query->box, wrapped, reach + 4 * tolerance, &range) ||
        !list_images(list, at - first, x, vectors, range))
      return false;
  }
  ABUT_EACH_AXIS(k) store(list->x[k] + list->count, broadcast(INFINITY));
  store_ints(list->members + list->count, broadcast_int(0));
  return true;
}

/* Returns true if the list holds the query's system, and can give its row. */
ABUT_INLINE bool prepare_image_list(image_list *list, const abut_tree_pass *pass,
                                    const abut_tree_query *query) {
  if (query->self < 0 || query->needs_pair_test || pass->search.rule.kind != ABUT_REACH_CUTOFF)
    return false;
  if (list->box != query->box && !list_system(list, pass, query)) list->count = -1;
  list->box = query->box;
  return list->count >= 0;
}

/* Returns the number of a particle's entries, or -1 if float32 cannot decide them all. With
 * `stores_hits` their members go to `hits`. */
ABUT_INLINE int32_t scan_image_list(const image_list *list, int32_t place, bool half,
                                    bool stores_hits, int32_t *hits) {
  const int32_t own = list->primary[place];
  vfloat centre[3];
  float magnitude = 0;
  ABUT_EACH_AXIS(k) {
    centre[k] = broadcast(list->x[k][own]);
    magnitude = ABUT_MAX(magnitude, fabsf(list->x[k][own]));
  }
  const float bound = abut_image_list_error_bound(magnitude);
  const vfloat outer = broadcast(-1 - bound);
  const vint own_member = broadcast_int(list->members[own]);
  vint least_certain = {0};
  uint32_t count = 0;
  for (int32_t at = half ? own : 0, end = list->count; at < end; at += LANES) {
    vfloat sum = outer;
    ABUT_EACH_AXIS(k) {
      const vfloat d = load(list->x[k] + at) - centre[k];
      sum = multiply_add(d, d, sum);
    }
    /* As integers, the negative residuals that are nearest to zero are the least. */
    least_certain = vmini(least_certain, (vint)sum);
    const vint members = load_ints(list->members + at);
    const uint32_t mask = sign_mask(stores_hits ? (vint)sum & (members != own_member) : (vint)sum);
    if (stores_hits) compress(hits + count, members, mask);
    count += count_lanes(mask);
  }
  if (sign_mask(least_certain <= (vint)broadcast(-2 * bound))) return -1;
  return (int32_t)count - !stores_hits;
}

ABUT_INLINE void image_of_member(int32_t member, int32_t image[3]) {
  ABUT_EACH_AXIS(k) image[k] = (int32_t)((uint32_t)member << (16 - 8 * k)) >> 24;
}

/* Writes the shifts of a whole row with a stride of 1, and zeros in any slots beyond its hits. */
ABUT_INLINE void write_member_shifts(const abut_tree_pass *pass, const image_list *list, int32_t i,
                                     abut_slots room, const int32_t *hits, int32_t count) {
  const int32_t *flags = pass->tree.image_flags + 3 * (int64_t)list->first;
  int32_t *shift = pass->list.shift + 3 * room.first, own[3];
  memcpy(own, flags + 3 * (i - list->first), sizeof own);
  for (int32_t hit = 0; hit < count; ++hit, shift += 3) {
    int32_t image[3];
    const int32_t *other = flags + 3 * (hits[hit] & 0xFF);
    image_of_member(hits[hit], image);
    ABUT_EACH_AXIS(k) shift[k] = (int32_t)((int64_t)image[k] + own[k] - other[k]);
  }
  if (room.count > count) memset(shift, 0, 3 * (size_t)(room.count - count) * sizeof *shift);
}

/* Counts or fills a particle's row, and returns its length, or -1 if rows.h must search it. It sets
 * `has_geometry` if it has written the row's geometry too. */
static int64_t search_image_list(image_list *list, const abut_tree_pass *pass, int32_t i,
                                 bool *has_geometry) {
  const bool half = pass->search.list_kind == ABUT_KIND_HALF_BY_INDEX;
  if (pass->kind == ABUT_TREE_COUNT)
    return scan_image_list(list, i - list->first, half, false, NULL);
  const abut_fill_output *fill = &pass->fill;
  const abut_slots room = abut_room_in_row(fill, i);
  const int64_t stride = abut_entry_stride(&fill->padding);
  int32_t *hits = list->hits, *j = fill->j + room.first;
  const int32_t count = scan_image_list(list, i - list->first, half, true, hits),
                first = list->first + fill->base;
  if (count < 0 || count > room.count) return count;
  for (int32_t hit = 0; stride == 1 && hit < count; hit += LANES)
    store_first(j + hit, (load_ints(hits + hit) & 0xFF) + first, (uint32_t)(count - hit));
  for (int32_t hit = 0; stride != 1 && hit < count; ++hit)
    j[hit * stride] = (hits[hit] & 0xFF) + first;

  *has_geometry = pass->fills_geometry && pass->tree.image_flags && stride == 1 &&
                  abut_has_only_shifts(&pass->list);
  if (*has_geometry) write_member_shifts(pass, list, i, room, hits, count);
  for (int32_t hit = 0; fill->images && !*has_geometry && hit < count; ++hit) {
    int32_t image[3];
    image_of_member(hits[hit], image);
    fill->images[room.first + hit * stride] = abut_pack_image(image);
  }
  return count;
}

#endif
