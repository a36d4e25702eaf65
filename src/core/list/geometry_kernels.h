/* The kernels that compute each entry's shift, vector, distance, overlap and touching flag. */
#ifndef ABUT_CORE_LIST_GEOMETRY_KERNELS_H
#define ABUT_CORE_LIST_GEOMETRY_KERNELS_H

#include "core/list/list.h"
#include "core/runtime/error_flag.h"
#include "core/search/image.h"
#include <abut/detail/box.h>
#include <abut/detail/compiler.h>
#include <abut/detail/nearest_image.h>
#include <abut/detail/pair_rule.h>
#include <abut/detail/particles.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct abut_geometry_args {
  abut_list list;
  abut_particle_data from, to;
  abut_rule rule;
  const abut_box *box;
  const int32_t
      *image_flags; /* [particle][3] in a periodic refresh; if null, wrap as a build does */
  bool refreshing;
} abut_geometry_args;

/* Returns true if a refresh finds that particle i no longer exists. */
ABUT_INLINE bool abut_has_gone(const abut_particle_data *particles, int32_t i) {
  return i >= particles->count || !abut_is_active(particles, i);
}

/* This is all the geometry of one entry. That of a slot with the filler is all zeros. */
typedef struct abut_entry_geometry {
  abut_separation separation;
  double contact_distance;
} abut_entry_geometry;

/* Returns true if each entry's image is in `list.images`. Otherwise it is the nearest one. */
ABUT_INLINE bool abut_has_stored_images(const abut_geometry_args *args) {
  return args->list.images && (args->refreshing || !args->list.state->without_images);
}

/* Gives the pair rule's separation in the nearest image. Even a shift of zero has its translation
 * added, since that decides the sign of a component that is zero. */
ABUT_INLINE void abut_separate_in_nearest(const abut_box *box, bool periodic,
                                          const abut_point *from, const abut_point *to,
                                          abut_separation *separation) {
  const int32_t no_flags[3] = {0, 0, 0};
  int32_t shift[3] = {0, 0, 0};
  double d[3];
  ABUT_EACH_AXIS(k) d[k] = to->x[k] - from->x[k];
  if (periodic)
    ABUT_EACH_AXIS(k) shift[k] = (int32_t)abut_round_down(0.5 - abut_fractional(box, d, k));
  abut_separate_wrapped(box, periodic, from, no_flags, to, no_flags, shift, separation);
}

/* Returns the separation of the entry (i, j) in `slot`, whose particles are `from` and `to`.
 * `stored` is abut_has_stored_images. */
ABUT_INLINE abut_separation abut_separation_of(const abut_geometry_args *args, bool stored,
                                               int64_t slot, int32_t i, int32_t j,
                                               const abut_point *from, const abut_point *to) {
  const abut_list *list = &args->list;
  abut_separation separation;
  int32_t image[3];
  if (stored) abut_unpack_image(list->images[slot], image);
  if (!stored)
    abut_separate_in_nearest(args->box, list->images, from, to, &separation);
  else if (!args->image_flags)
    abut_separate(args->box, true, from, to, image, &separation);
  else if (!abut_separate_wrapped(args->box, true, from, args->image_flags + 3 * (int64_t)i, to,
                                  args->image_flags + 3 * (int64_t)j, image, &separation))
    abut_set_error(&list->state->status.pending, abut_error_flag(ABUT_CAUSE_SHIFT, ABUT_MIN(i, j)));
  return separation;
}

/* Stores the fields that have one number for each entry. */
ABUT_INLINE void abut_store_scalars(const abut_list *list, int64_t slot,
                                    const abut_entry_geometry *geometry) {
  const double squared = geometry->separation.squared;
  if (list->touching) list->touching[slot] = abut_within(squared, geometry->contact_distance);
  if (!list->distance && !list->overlap && !list->distance32 && !list->overlap32) return;
  const double distance = sqrt(squared), overlap = geometry->contact_distance - distance;
  if (list->distance) list->distance[slot] = distance;
  if (list->overlap) list->overlap[slot] = overlap;
  if (list->distance32) list->distance32[slot] = (float)distance;
  if (list->overlap32) list->overlap32[slot] = (float)overlap;
}

ABUT_INLINE void abut_store_geometry(const abut_list *list, int64_t slot,
                                     const abut_entry_geometry *geometry) {
  ABUT_EACH_AXIS(k) {
    if (list->shift) list->shift[3 * slot + k] = geometry->separation.shift[k];
    if (list->vector) list->vector[3 * slot + k] = geometry->separation.vector[k];
    if (list->vector32) list->vector32[3 * slot + k] = (float)geometry->separation.vector[k];
  }
  abut_store_scalars(list, slot, geometry);
}

/* Returns true if the list is periodic, and its only geometry is the shifts. */
ABUT_INLINE bool abut_has_only_shifts(const abut_list *list) {
  return list->images && list->shift && !list->vector && !list->vector32 && !list->distance &&
         !list->distance32 && !list->overlap && !list->overlap32 && !list->touching;
}

/* Computes and stores the geometry in `slot`. If a refresh finds that one of the entry's particles
 * has gone, the entry keeps its old geometry and is marked as not touching. */
ABUT_INLINE void abut_compute_geometry(const abut_geometry_args *args, int64_t slot) {
  const abut_list *list = &args->list;
  const int32_t i = abut_list_row(list, slot);
  abut_entry_geometry geometry = ABUT_ZEROED;
  if (i >= 0) {
    const int32_t j = list->j[slot] - list->base;
    if (args->refreshing && (abut_has_gone(&args->from, i) || abut_has_gone(&args->to, j))) {
      if (list->touching) list->touching[slot] = 0;
      return;
    }
    const abut_point from = abut_get_point(&args->from, i), to = abut_get_point(&args->to, j);
    geometry.separation =
        abut_separation_of(args, abut_has_stored_images(args), slot, i, j, &from, &to);
    geometry.contact_distance = abut_contact_distance(&args->rule, from.radius, to.radius);
  }
  abut_store_geometry(list, slot, &geometry);
}

/* Stores the image of an entry that the search left without one. `from` and `to` must be the
 * particles of the build. */
ABUT_INLINE void abut_store_nearest_image(const abut_geometry_args *args, int64_t slot) {
  const abut_list *list = &args->list;
  const abut_point from = abut_get_point(&args->from, list->i[slot] - list->base),
                   to = abut_get_point(&args->to, list->j[slot] - list->base);
  int32_t from_flags[3], to_flags[3], image[3];
  abut_separation nearest;
  abut_separate_nearest(args->box, from.x, to.x, &nearest);
  abut_image_flags(args->box, from.x, from_flags);
  abut_image_flags(args->box, to.x, to_flags);
  ABUT_EACH_AXIS(k) image[k] = nearest.shift[k] + (to_flags[k] - from_flags[k]);
  list->images[slot] = abut_pack_image(image);
}

#endif
